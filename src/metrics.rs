//! Every metric's name, labels and meaning. Without the `metrics` feature, recording does nothing.
#![cfg_attr(not(feature = "metrics"), allow(dead_code, unused_variables))]

use std::time::Duration;

/// Declares a function that registers a metric, with its help text, and answers with its handle.
macro_rules! metrics {
    ($($kind:ident $function:ident($($value:ident as $label:literal),*) = $name:literal $help:literal;)+) => {$(
        pub(crate) fn $function($($value: &str),*) -> $kind {
            $kind {
                #[cfg(feature = "metrics")]
                handle: $kind::register($name, $help, vec![$(::metrics::Label::new($label, $value.to_owned())),*]),
            }
        }
    )+};
}

metrics! {
    Counter runs(kind as "kind", outcome as "outcome") = "taskwheel_runs_total"
        "Runs of handlers, by how they ended.";
    Counter batches(kind as "kind") = "taskwheel_batches_total"
        "Batches that a batch handler ran.";
    Counter batch_splits(kind as "kind") = "taskwheel_batch_split_tasks_total"
        "Tasks that must run in a smaller batch, since theirs failed as a whole.";
    Histogram run_duration(kind as "kind") = "taskwheel_run_duration_seconds"
        "How long a handler ran.";
    Histogram run_wait(kind as "kind") = "taskwheel_run_wait_seconds"
        "How long a task was due before its handler started.";
    Gauge backlog(kind as "kind") = "taskwheel_backlog_tasks"
        "Tasks that are due and not claimed, in the whole store.";
    Gauge oldest_due_age(kind as "kind") = "taskwheel_oldest_due_age_seconds"
        "How long the oldest due task has been due, in the whole store.";
    Gauge oldest_blocked_age(kind as "kind") = "taskwheel_oldest_blocked_age_seconds"
        "How long the oldest task that waits for another has been due, in the whole store.";
    Gauge retrying(kind as "kind") = "taskwheel_retrying_tasks"
        "Tasks that wait to retry after a failed attempt, in the whole store.";
    Gauge parked(kind as "kind") = "taskwheel_parked_tasks"
        "Tasks that wait for a sleep, a signal or other tasks, in the whole store.";
    Gauge last_failure(kind as "kind") = "taskwheel_last_failure_timestamp_seconds"
        "When a task last failed for good, in the whole store, as Unix time.";
    Gauge set_aside() = "taskwheel_set_aside_tasks"
        "Tasks that the database refuses to change, in the whole store, counted up to 1,000.";
    Counter replacements() = "taskwheel_replacements_total"
        "Enqueues that gave a waiting task their payload, by a key policy.";
    Counter expirations() = "taskwheel_expirations_total"
        "Tasks that failed, since they did not start before their expiry.";
    Counter recoveries() = "taskwheel_recoveries_total"
        "Tasks taken back from expired leases.";
    Counter store_errors(place as "loop") = "taskwheel_store_errors_total"
        "Calls to the store, the schedule source or a broker that failed or timed out.";
    Gauge last_progress(place as "loop") = "taskwheel_last_progress_timestamp_seconds"
        "When a loop last finished a round, as Unix time.";
    Counter messages(source as "source", outcome as "outcome") = "taskwheel_intake_messages_total"
        "Messages that an intake took from a broker, by what became of them.";
    Counter fires(kind as "kind") = "taskwheel_schedule_fires_total"
        "Tasks that the scheduler enqueued.";
    Counter skips(kind as "kind", reason as "reason") = "taskwheel_schedule_skips_total"
        "Fires that the overlap or the misfire policy skipped.";
    Histogram lateness() = "taskwheel_schedule_lateness_seconds"
        "How long after its instant a schedule fired.";
    Gauge invalid_schedules() = "taskwheel_invalid_schedules"
        "Schedules that have a mistake, and do not fire.";
}

/// Declares a handle, which goes on recording to the recorder that it was registered with.
macro_rules! handle {
    ($kind:ident, $register:ident, $describe:ident) => {
        #[derive(Debug)]
        pub(crate) struct $kind {
            #[cfg(feature = "metrics")]
            handle: ::metrics::$kind,
        }

        #[cfg(feature = "metrics")]
        impl $kind {
            fn register(
                name: &'static str,
                help: &'static str,
                labels: Vec<::metrics::Label>,
            ) -> ::metrics::$kind {
                ::metrics::$describe!(name, help);
                ::metrics::$register!(name, labels)
            }
        }
    };
}

handle!(Counter, counter, describe_counter);
handle!(Gauge, gauge, describe_gauge);
handle!(Histogram, histogram, describe_histogram);

impl Counter {
    pub(crate) fn add(&self, count: usize) {
        #[cfg(feature = "metrics")]
        self.handle.increment(count as u64);
    }
}

impl Gauge {
    pub(crate) fn set(&self, value: f64) {
        #[cfg(feature = "metrics")]
        self.handle.set(value);
    }

    pub(crate) fn set_to_now(&self) {
        #[cfg(feature = "metrics")]
        self.set(chrono::Utc::now().timestamp_millis() as f64 / 1000.0);
    }
}

impl Histogram {
    pub(crate) fn record(&self, duration: Duration) {
        #[cfg(feature = "metrics")]
        self.handle.record(duration);
    }
}
