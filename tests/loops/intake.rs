//! The intake, over a broker that a test scripts.

use std::{collections::VecDeque, future::pending, sync::Arc};

use parking_lot::Mutex;
use taskwheel::{Intake, IntakeHandle, Message, MessageSource, RejectedMessage, Trouble};

use crate::rig::*;

/// Delivers again, after a close, whatever was not acknowledged.
#[derive(Clone, Default)]
struct Broker(Arc<Mutex<State>>);

#[derive(Default)]
struct State {
    messages: VecDeque<Message>,
    /// How many of the first messages are received and not acknowledged.
    held: usize,
    /// The size of each batch that it gave.
    batches: Vec<usize>,
    receives: usize,
    closes: usize,
    /// What befalls the next calls.
    receive_faults: VecDeque<Fault>,
    acknowledge_faults: VecDeque<Fault>,
}

impl Broker {
    fn with(bodies: impl IntoIterator<Item = impl Into<Vec<u8>>>) -> Self {
        let broker = Self::default();
        for (at, body) in bodies.into_iter().enumerate() {
            broker.send(Message::new(body).with_id(at.to_string()));
        }
        broker
    }

    fn of_numbers(count: usize) -> Self {
        Self::with((0..count).map(|number| number.to_string()))
    }

    fn send(&self, message: Message) {
        self.0.lock().messages.push_back(message);
    }

    fn len(&self) -> usize {
        self.0.lock().messages.len()
    }

    fn intake<S: TaskStore>(&self, store: S) -> Intake<Self, S> {
        Intake::new(self.clone(), store, |message| match message.text()? {
            "panic" => panic!("a bug in the mapping"),
            "after" => Ok(task("job").after([TaskId::new(999)])),
            "keyed" => Ok(task("job").key("own")),
            "unique" => Ok(task("job").unique("own")),
            _ => Ok(NewTask::new("job", message.json::<serde_json::Value>()?)),
        })
    }
}

async fn suffer(fault: Option<Fault>) -> Result<(), BoxError> {
    match fault {
        None => Ok(()),
        Some(Fault::Hang) => pending().await,
        Some(Fault::Panic) => panic!("a bug in the client"),
        Some(Fault::FailWith(error)) => Err(error.into()),
        Some(_) => Err("broken pipe".into()),
    }
}

#[async_trait]
impl MessageSource for Broker {
    fn name(&self) -> &str {
        "orders"
    }

    async fn receive(&mut self, most: usize, _: Duration) -> Result<Vec<Message>, BoxError> {
        self.0.lock().receives += 1;
        let fault = self.0.lock().receive_faults.pop_front();
        suffer(fault).await?;
        let state = &mut *self.0.lock();
        assert_eq!(
            state.held, 0,
            "a batch was neither acknowledged nor given up"
        );
        state.held = most.min(state.messages.len());
        state.batches.extend((state.held > 0).then_some(state.held));
        Ok(state.messages.iter().take(most).cloned().collect())
    }

    async fn acknowledge(&mut self) -> Result<(), BoxError> {
        let fault = self.0.lock().acknowledge_faults.pop_front();
        suffer(fault).await?;
        let state = &mut *self.0.lock();
        state.messages.drain(..std::mem::take(&mut state.held));
        Ok(())
    }

    async fn close(&mut self) {
        let mut state = self.0.lock();
        state.held = 0;
        state.closes += 1;
    }
}

async fn tasks(rig: &Rig) -> Vec<TaskRecord> {
    let mut tasks = Vec::new();
    for task in rig.list(TaskFilter::new()).await {
        tasks.push(rig.find(task.id).await);
    }
    tasks
}

/// Those enqueued, the duplicates and those rejected.
fn counts(intake: &IntakeHandle) -> (u64, u64, u64) {
    let counts = intake.counts();
    (counts.enqueued, counts.duplicates, counts.rejected)
}

#[tokio::test(start_paused = true)]
async fn messages_become_tasks_in_order_with_one_insert_for_each_batch() {
    let (rig, broker) = (Rig::new(), Broker::of_numbers(3000));
    let store = rig.flaky();
    let intake = broker.intake(store.clone()).start();
    run_ready_work().await;
    for (number, task) in tasks(&rig).await.into_iter().enumerate() {
        assert_eq!(task.payload, number.to_string());
        assert_eq!(task.key, Some(format!("orders:{number}")));
    }
    assert_eq!((counts(&intake), broker.len()), ((3000, 0, 0), 0));
    assert_eq!(broker.0.lock().batches, [16, 64, 256, 1000, 1000, 664]);
    assert_eq!(store.calls(Call::Insert), 6);
    assert!(intake.health().is_healthy());
}

#[tokio::test(start_paused = true)]
async fn large_messages_come_in_small_batches() {
    let body = format!("\"{}\"", "x".repeat(500_000));
    let (store, broker) = (Rig::new().flaky(), Broker::with(vec![body; 32]));
    let intake = broker.intake(store.clone()).start();
    run_ready_work().await;
    assert_eq!(counts(&intake), (32, 0, 0));
    assert_eq!(broker.0.lock().batches, [16, 8, 8]);
    assert_eq!(store.calls(Call::Insert), 4);
}

#[tokio::test(start_paused = true)]
async fn a_redelivery_is_a_duplicate_whether_its_task_is_good_or_failed() {
    for fault in [Fault::Fail, Fault::Panic, Fault::Hang] {
        let (rig, broker) = (Rig::new(), Broker::with(["1", "{"]));
        broker.0.lock().acknowledge_faults.push_back(fault);
        let intake = broker.intake(rig.store.clone()).start();
        sleep(MINUTE).await;
        assert_eq!((counts(&intake), broker.len()), ((1, 2, 1), 0));
        assert_eq!(tasks(&rig).await.len(), 2);
    }
}

#[tokio::test(start_paused = true)]
async fn an_insert_whose_reply_is_lost_adds_nothing_twice() {
    let (rig, broker) = (Rig::new(), Broker::with(["1", "{"]));
    let store = rig.flaky();
    store.times(2, Call::Insert, Fault::LoseReply);
    let _intake = broker.intake(store).start();
    sleep(secs(1)).await;
    assert_eq!((tasks(&rig).await.len(), broker.len()), (2, 0));
}

#[tokio::test(start_paused = true)]
async fn a_bad_message_is_a_failed_task_with_its_reason_and_delays_no_other() {
    let oversized = format!("\"{}\"", "é".repeat(600_000));
    let bodies: [&[u8]; _] = [
        b"1",
        b"{",
        b"\xff\0",
        b"",
        b"panic",
        oversized.as_bytes(),
        b"2",
    ];
    let (rig, broker, logs) = (Rig::new(), Broker::with(bodies), Logs::capture());
    broker.send(
        Message::new("3")
            .with_id("a\0b")
            .with_field("tenant", "acme"),
    );
    let intake = broker.intake(rig.store.clone()).start();
    run_ready_work().await;
    assert_eq!((counts(&intake), broker.len()), ((2, 0, 6), 0));
    assert!(intake.health().is_healthy());

    let mut failed = tasks(&rig).await;
    failed.retain(|task| task.status == Status::Failed);
    let reasons = [
        "cannot map the message: cannot decode the body: it is not JSON",
        "the body is not text",
        "the body is empty",
        "panicked: a bug in the mapping",
        "cannot store the message's task: invalid payload",
        "it holds a NUL",
    ];
    assert_eq!(failed.len(), reasons.len());
    let mut kept = Vec::new();
    for (task, reason) in failed.iter().zip(reasons) {
        assert_eq!(task.kind, RejectedMessage::KIND);
        assert_eq!(task.finished_at, Some(rig.start));
        assert_says(task.last_error.as_ref().unwrap(), reason);
        kept.push(serde_json::from_str::<RejectedMessage>(&task.payload).unwrap());
    }
    assert_eq!(kept[1].message(), Message::new(*b"\xff\0").with_id("2"));
    assert_eq!(kept[5].message().field("tenant").unwrap(), "acme");
    assert!(kept[4].is_cut() && oversized.starts_with(kept[4].message().text().unwrap()));
    assert_within(failed[4].payload.len(), (1 << 20) - 10, 1 << 20);
    assert_eq!(logs.saying("task failed").len(), 6);
}

#[tokio::test(start_paused = true)]
async fn a_message_needs_an_id_a_key_or_leave_to_run_twice() {
    for (at_least_once, expected) in [(false, (2, 2, 2)), (true, (4, 2, 0))] {
        let (rig, broker) = (Rig::new(), Broker::default());
        for body in ["keyed", "keyed", "unique", "unique", "1"] {
            broker.send(Message::new(body));
        }
        broker.send(Message::new("1").with_id(""));
        let intake = broker.intake(rig.store.clone());
        let intake = if at_least_once {
            intake.at_least_once()
        } else {
            intake
        }
        .start();
        run_ready_work().await;
        assert_eq!(counts(&intake), expected);
        let last = tasks(&rig).await.pop().unwrap();
        let names_the_remedy = |error: String| error.contains("Intake::at_least_once()");
        assert_eq!(
            last.last_error.is_some_and(names_the_remedy),
            !at_least_once
        );
    }
}

#[tokio::test(start_paused = true)]
async fn a_task_that_the_store_refuses_fails_alone() {
    async fn reason(rig: &Rig, store: impl TaskStore, body: &str) -> String {
        let intake = Broker::with(["1", body, "2"]).intake(store).start();
        run_ready_work().await;
        assert_eq!(counts(&intake), (2, 0, 1));
        tasks(rig).await.remove(1).last_error.unwrap()
    }
    let (rig, other) = (Rig::new(), Rig::new());
    assert_says(reason(&rig, rig.store.clone(), "after").await, "999");
    // This wrapper passes no key policies on.
    let lacking = reason(&other, other.flaky(), "unique").await;
    assert_says(lacking, "does not support key policies");
}

#[tokio::test(start_paused = true)]
async fn the_mappings_key_takes_the_place_of_the_id() {
    let broker = Broker::with(["keyed", "keyed", "unique", "unique"]);
    let intake = broker.intake(Rig::new().store).start();
    run_ready_work().await;
    assert_eq!(counts(&intake), (2, 2, 0));
}

#[tokio::test(start_paused = true)]
async fn while_the_store_is_down_one_batch_is_held_and_no_more_is_received() {
    let refusal = Fault::FailWith(Error::invalid("task", "a trigger refuses them all"));
    for fault in [Fault::Fail, Fault::Hang, Fault::Panic, refusal] {
        let (rig, broker) = (Rig::new(), Broker::of_numbers(100));
        let store = rig.flaky();
        store.always(Call::Insert, fault);
        let intake = broker.intake(store.clone()).start();
        sleep(HOUR).await;
        assert_says(
            intake.health(),
            "unhealthy; intake \"orders\": cannot store tasks",
        );
        assert_eq!((broker.len(), counts(&intake)), (100, (0, 0, 0)));
        let calls = |state: &State| (state.receives, state.closes);
        assert_eq!(calls(&broker.0.lock()), (1, 0));

        store.clear();
        sleep(MINUTE).await;
        assert_eq!((broker.len(), counts(&intake)), (0, (100, 0, 0)));
        assert!(intake.health().is_healthy());
        let payloads = tasks(&rig).await.into_iter().map(|task| task.payload);
        assert!(payloads.eq((0..100).map(|number| number.to_string())));
    }
}

#[tokio::test(start_paused = true)]
async fn an_intake_that_starts_during_an_outage_receives_nothing() {
    let (store, broker) = (Rig::new().flaky(), Broker::of_numbers(1));
    store.everywhere(Fault::Fail);
    let intake = broker.intake(store.clone()).start();
    sleep(HOUR).await;
    assert_says(intake.health(), "cannot reach the store");
    assert_eq!(broker.0.lock().receives, 0);
    store.clear();
    sleep(secs(3)).await;
    assert_eq!(broker.len(), 0);
}

#[tokio::test(start_paused = true)]
async fn a_broker_that_fails_is_closed_reported_and_tried_again_at_a_gentle_pace() {
    for (fault, report) in [
        (Fault::Fail, "cannot receive messages: broken pipe"),
        (Fault::Panic, "a bug in the client"),
        (Fault::Hang, "no answer in 30s"),
    ] {
        let (rig, broker) = (Rig::new(), Broker::of_numbers(1));
        broker.0.lock().receive_faults = vec![fault; 1000].into();
        let intake = broker.intake(rig.store.clone()).start();
        sleep(MINUTE).await;
        let operations = Operations::new(rig.store.clone()).intake(intake.clone());
        assert_says(operations.health(), report);
        let diagnosis = operations.diagnose().await.unwrap();
        assert_eq!(diagnosis.findings[0].trouble, Trouble::Stuck);
        assert_within(broker.0.lock().closes, 1, 50);

        broker.0.lock().receive_faults.clear();
        sleep(MINUTE).await;
        assert!(operations.health().is_healthy());
        assert_eq!(broker.len(), 0);
    }
}

#[tokio::test(start_paused = true)]
async fn an_idle_source_is_polled_ten_times_a_second_and_the_store_not_at_all() {
    let (store, broker) = (Rig::new().flaky(), Broker::default());
    let intake = broker.intake(store.clone()).start();
    sleep(secs(10) - ms(1)).await;
    assert_eq!(broker.0.lock().receives, 100);
    assert_eq!(store.take_calls(), [(Call::Cursors, 1)]);
    let handle = intake.clone();
    assert_eq!(intake.stop().await, Duration::ZERO);
    assert_eq!(broker.0.lock().closes, 1);
    assert_says(handle.health(), "it has stopped");
}

#[tokio::test(start_paused = true)]
async fn a_stop_finishes_the_batch_in_hand_unless_that_takes_five_seconds() {
    for (delay, left, took) in [(secs(3), 84, secs(2)), (secs(20), 100, secs(5))] {
        let (store, broker) = (Rig::new().flaky(), Broker::of_numbers(100));
        store.always(Call::Insert, Fault::Delay(delay));
        let intake = broker.intake(store).start();
        sleep(secs(1)).await;
        assert_eq!(intake.stop().await, took);
        assert_eq!(broker.len(), left);
        assert_eq!(broker.0.lock().closes, 1);
    }
}

#[tokio::test(start_paused = true)]
async fn a_mistake_in_the_setup_ends_it_only_at_the_start() {
    let (store, broker) = (Rig::new().flaky(), Broker::default());
    let mistake = || Fault::FailWith(Error::Schema("no tables".to_owned()));
    store.times(1, Call::Cursors, mistake());
    let ended = broker.intake(store.clone()).run(pending::<()>()).await;
    assert!(matches!(ended, Err(Error::Schema(_))));

    let intake = broker.intake(store.clone()).start();
    run_ready_work().await;
    store.times(3, Call::Insert, mistake());
    broker.0.lock().receive_faults.push_back(mistake());
    broker.send(Message::new("1").with_id("1"));
    sleep(secs(5)).await;
    assert_eq!(counts(&intake), (1, 0, 0));
}

#[cfg(feature = "metrics")]
#[tokio::test(start_paused = true)]
async fn messages_and_errors_are_counted_in_the_metrics() {
    let recorder = metrics_exporter_prometheus::PrometheusBuilder::new().build_recorder();
    let _installed = metrics::set_default_local_recorder(&recorder);
    let broker = Broker::with(["1", "2", "{"]);
    broker.0.lock().acknowledge_faults.push_back(Fault::Fail);
    let _intake = broker.intake(Rig::new().store).start();
    sleep(secs(1)).await;
    for line in [
        r#"taskwheel_intake_messages_total{source="orders",outcome="enqueued"} 2"#,
        r#"taskwheel_intake_messages_total{source="orders",outcome="duplicate"} 3"#,
        r#"taskwheel_intake_messages_total{source="orders",outcome="rejected"} 1"#,
        r#"taskwheel_runs_total{kind="taskwheel:intake",outcome="failed"} 1"#,
        r#"taskwheel_store_errors_total{loop="intake"} 1"#,
    ] {
        assert_says(recorder.handle().render(), line);
    }
}
