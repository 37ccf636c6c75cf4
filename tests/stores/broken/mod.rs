//! The conformance suite can fail: each store here breaks one rule, and a named case catches it.

mod schedules;
mod tasks;

use taskwheel::testing::conformance::{Report, Suite};

use self::{
    schedules::{BrokenSchedules, ScheduleFlaw},
    tasks::{Broken, Flaw},
};

#[track_caller]
fn assert_caught(flaw: impl std::fmt::Debug, report: &Report, lesson: &str) {
    let is_taught = report.failures().any(|(_, reason)| reason.contains(lesson));
    assert!(
        is_taught,
        "{flaw:?} must fail with {lesson:?}, but:\n{report}"
    );
}

macro_rules! catches {
    ($($flaw:ident => $case:ident, $lesson:literal;)+) => {
        [$(($flaw, stringify!($case), $lesson)),+]
    };
}

#[tokio::test(start_paused = true)]
async fn each_flaw_of_a_task_store_is_caught_and_explained() {
    use Flaw::*;
    for (flaw, case, lesson) in catches! {
        ForgetsKeys => racing_inserts_of_one_key_add_one_task, "exactly one is new";
        FoldsCase => keys_and_kinds_are_compared_byte_for_byte, "byte for byte";
        InsertsBackwards => an_insert_answers_for_each_task_in_order, "its own batch";
        RewritesPayloads => a_task_comes_back_as_it_was_enqueued, "byte for byte";
        IgnoresPriority => claims_go_by_priority_then_time_then_id, "by priority";
        IgnoresDelay => no_task_is_claimed_before_it_is_due, "must wait";
        IgnoresBytes => a_claim_keeps_within_its_limits, "`bytes`";
        HidesBacklog => a_claim_keeps_within_its_limits, "must say so";
        AlwaysSaysDue => no_task_is_claimed_before_it_is_due, "nothing remains";
        CriesWolf => a_consumer_neither_hoards_nor_spins, "must sleep";
        ClaimsTooMany => racing_claims_never_share_a_task, "more than its count";
        ClaimsTwice => racing_claims_never_share_a_task, "exactly once";
        ChargesSnoozes => each_outcome_is_recorded, "uses an attempt";
        ChargesSnoozes => snoozing_and_stopping_use_no_attempt, "use an attempt";
        IgnoresTokens => a_claim_is_settled_only_once, "`Stale`";
        IgnoresTokens => a_stale_worker_changes_nothing, "`Stale`";
        ForgetsSettles => a_claim_is_settled_only_once, "`AlreadySettled`";
        IgnoresAbandoned => an_abandoned_claim_is_handed_back, "abandoned token";
        IgnoresAbandoned => lost_answers_lose_no_task_and_repeat_none, "by its token";
        RevivesLeases => a_lease_lives_only_while_it_is_renewed, "must not open";
        NeverRenews => a_handler_that_outlasts_many_leases_runs_once, "second consumer";
        ExpiresEarly => a_worker_that_is_cut_off_stops_before_another_starts, "whole `ttl`";
        NeverRecovers => recovery_takes_each_lost_task_once, "its limit";
        NeverGivesUp => suspects_go_one_at_a_time_and_fail_in_the_end, "and then fails";
        NeverGivesUp => a_task_that_kills_its_process_fails_alone, "must end";
        TrustsSuspects => suspects_go_one_at_a_time_and_fail_in_the_end, "passes over";
        PrunesKeys => pruning_follows_the_retention, "`finished` is for";
        IgnoresVersions => a_cursor_moves_only_by_compare_and_set, "`Conflict`";
        IgnoresVersions => racing_fires_add_one_task, "exclude each other";
        IgnoresGuards => guards_see_the_unfinished_tasks_of_their_schedule, "`Guard::Skip`";
        IgnoresGuards => a_replacing_fire_cancels_the_earlier_tasks, "`Guard::Replace`";
        IgnoresSerialKeys => a_serial_key_runs_one_task_at_a_time_in_order, "only the oldest";
        IgnoresSerialKeys => busy_serial_keys_keep_their_order_and_strand_nothing, "one at a time";
        DropsMetadata => metadata_reaches_the_claim, "unchanged";
        DropsCheckpoints => a_checkpoint_is_fenced_and_reaches_the_next_claim, "`Error::Stale`";
        HidesFeatures => a_checkpoint_is_fenced_and_reaches_the_next_claim, "`Error::Unsupported`";
        Panics => a_key_stays_taken_in_every_status, "panic: a bug";
        Hangs => a_key_stays_taken_in_every_status, "hangs";
    } {
        let suite = Suite::task_store(|| async { Broken::new(flaw) });
        assert_caught(flaw, &suite.only(case).run().await, lesson);
    }
}

#[tokio::test(start_paused = true)]
async fn each_flaw_of_a_schedule_store_is_caught_and_explained() {
    use ScheduleFlaw::*;
    for (flaw, case, lesson) in catches! {
        DropsAField => a_schedule_comes_back_as_it_was_saved, "every field";
        HidesDisabled => every_edit_is_seen_and_outlives_a_redeploy, "must show";
        SwapsBlindly => a_swap_needs_the_current_schedule, "only if";
        KeepsItsRevision => every_edit_is_seen_and_outlives_a_redeploy, "`revision`";
    } {
        let suite = Suite::schedule_store(|| async { BrokenSchedules::new(flaw) });
        assert_caught(flaw, &suite.only(case).run().await, lesson);
    }
}

#[tokio::test(start_paused = true)]
async fn a_store_with_no_optional_feature_passes_and_its_skips_are_named() {
    let suite = Suite::task_store(|| async { Broken::new(Flaw::LacksFeatures) });
    let report = suite.run().await;
    assert_eq!(report.failures().count(), 0, "{report}");
    let mut lacking: Vec<_> = report.skipped().map(|(_, feature)| feature).collect();
    lacking.sort_unstable();
    lacking.dedup();
    assert_eq!(
        lacking,
        [
            "a registry of schedulers",
            "backfills",
            "checkpoints",
            "expiry",
            "failure hooks",
            "fixed delays",
            "imports",
            "key policies",
            "metadata",
            "outputs",
            "partitions",
            "payload retention",
            "serial keys",
            "workflows"
        ]
    );
}
