//! The lists of cases, and the macros that make tests of them.

/// Calls `$then!` with its arguments and the cases of one suite, by the module that holds them.
#[doc(hidden)]
#[macro_export]
macro_rules! __conformance_cases {
    (task_store, $($then:ident)::+ ! $arguments:tt) => {
        $($then)::+! { $arguments
            enqueueing: [
                an_insert_answers_for_each_task_in_order
                keys_and_kinds_are_compared_byte_for_byte
                a_key_stays_taken_in_every_status
                racing_inserts_of_one_key_add_one_task
                a_task_comes_back_as_it_was_enqueued
            ]
            claiming: [
                claims_go_by_priority_then_time_then_id
                no_task_is_claimed_before_it_is_due
                a_claim_keeps_within_its_limits
                racing_claims_never_share_a_task
            ]
            settling: [
                each_outcome_is_recorded
                a_claim_is_settled_only_once
                an_abandoned_claim_is_handed_back
            ]
            leases: [
                a_lease_lives_only_while_it_is_renewed
                a_stale_worker_changes_nothing
                recovery_takes_each_lost_task_once
                suspects_go_one_at_a_time_and_fail_in_the_end
            ]
            pruning: [pruning_follows_the_retention]
            firing: [
                a_cursor_moves_only_by_compare_and_set
                racing_fires_add_one_task
                guards_see_the_unfinished_tasks_of_their_schedule
                several_schedulers_fire_each_instant_once
            ]
            scheduling: [
                an_edit_around_a_fire_causes_no_extra_fire
                a_month_of_downtime_is_made_up_within_bounds
                daylight_saving_skips_no_day_and_repeats_no_daily_fire
                a_scheduler_record_comes_back_as_it_was_saved
            ]
            calendars: [
                a_fixed_delay_knows_its_newest_task_and_pruning_spares_it
                a_fixed_delay_fires_once_after_each_run
                a_backfill_runs_each_instant_once_in_order_beside_the_fires
            ]
            serial_keys: [
                a_serial_key_runs_one_task_at_a_time_in_order
                a_failed_head_holds_its_line_unless_it_is_a_schedules
                busy_serial_keys_keep_their_order_and_strand_nothing
                a_replacing_fire_cancels_the_earlier_tasks
            ]
            key_policies: [
                a_unique_key_is_taken_until_its_task_ends
                a_task_takes_one_key_at_most
                the_tasks_of_one_insert_take_their_keys_in_order
                racing_replacements_leave_one_task_for_each_key
                racing_enqueues_of_a_running_key_add_one_successor
            ]
            expiry: [
                no_run_starts_after_the_expiry_and_a_running_one_is_left
                an_expired_task_makes_no_duplicate_of_a_unique_key
            ]
            workflows: [
                a_step_is_written_once_and_only_by_its_owner
                a_filled_step_is_not_run_again_and_gives_fresh_attempts
                a_run_that_a_timer_woke_keeps_its_backoff
                a_signal_wakes_its_task_whenever_it_comes
                a_parked_task_keeps_its_place_in_line_and_its_key
            ]
            partitions: [
                partitions_take_turns_whatever_their_backlogs
                racing_claims_give_even_shares
                within_a_partition_priority_and_time_decide
                partitions_go_with_lines_policies_and_workflows
            ]
            dependencies: [a_dependent_runs_once_all_its_targets_have_succeeded]
            hooks: [
                each_way_to_fail_for_good_calls_one_hook
                a_failed_task_is_kept_until_its_hook_ends
            ]
            importing: [
                imported_history_takes_its_keys_and_never_runs
                an_imported_task_keeps_its_time_and_its_attempts
                an_import_stops_at_a_bad_task_and_is_safe_to_repeat
            ]
            payloads: [history_that_comes_after_a_prune_is_emptied_by_the_next]
            features: [
                a_checkpoint_is_fenced_and_reaches_the_next_claim
                a_changed_checkpoint_starts_the_count_of_crashes_again
                metadata_reaches_the_claim
                a_handler_may_set_an_output
                a_handler_knows_when_its_task_was_enqueued
            ]
            consuming: [
                a_consumer_outlives_its_handlers_and_counts_their_attempts
                snoozing_and_stopping_use_no_attempt
                the_longest_waits_never_wrap_into_the_past
                a_new_kind_gets_the_next_free_slot
                a_consumer_neither_hoards_nor_spins
                a_handler_that_outlasts_many_leases_runs_once
            ]
            batching: [
                no_task_of_a_batch_fails_because_of_a_neighbour
                a_batch_gathers_tasks_from_several_claims
            ]
            surviving: [
                lost_answers_lose_no_task_and_repeat_none
                a_worker_that_is_cut_off_stops_before_another_starts
                an_expired_lease_is_not_taken_for_an_empty_queue
                a_task_that_kills_its_process_fails_alone
            ]
        }
    };
    (task_admin, $($then:ident)::+ ! $arguments:tt) => {
        $($then)::+! { $arguments
            admin: [
                a_task_is_found_whole_and_listed_in_brief
                a_list_is_filtered_and_paged
                statistics_count_each_task_once
                a_series_is_worked_out_from_the_tasks
                only_live_consumers_are_listed
            ]
            progress: [
                progress_shows_only_while_its_claim_owns_the_task
                a_handlers_progress_reaches_the_store
            ]
            admin_changes: [
                each_action_applies_only_to_its_statuses
                a_retried_task_starts_afresh_and_fences_its_old_claim
                a_bulk_change_takes_all_that_match_and_no_other
                a_cancel_reaches_the_running_handler
                retries_racing_enqueues_of_the_key_leave_one_task
                a_cancel_racing_a_claim_is_never_lost
                a_line_goes_on_when_its_head_is_cancelled_or_deleted
            ]
            held_lines: [
                a_held_line_is_listed_and_moves_when_an_operator_acts
                a_head_that_crashes_too_often_holds_its_line_and_is_not_pruned
            ]
            admin_search: [
                each_count_of_pending_tasks_has_its_list
                parked_tasks_and_their_relatives_are_counted_and_found
                tasks_are_found_by_time_of_finish_and_by_error
            ]
            key_policies: [
                a_replacement_takes_the_place_of_the_waiting_task
                a_running_task_gets_one_successor_and_gives_way_to_it
                a_debounce_waits_for_quiet_but_not_for_ever
                a_throttle_keeps_starts_a_period_apart
                cancelling_a_key_reaches_every_task_that_holds_it
                operators_find_every_task_of_a_key_and_retry_only_the_latest
                a_key_returns_to_its_last_run_when_the_successor_is_deleted
                only_a_pending_task_is_rescheduled
            ]
            expiry: [
                expired_tasks_use_no_rate_and_end_whatever_holds_them
                a_retry_clears_only_an_expiry_that_has_passed
            ]
            hooks: [a_hook_is_called_for_each_failure_until_it_is_cleared]
            importing: [
                history_is_listed_and_counted_by_its_own_times
                imported_failures_hold_no_line_and_can_be_retried
            ]
            payloads: [the_payloads_of_old_successes_are_emptied]
            workflows: [a_timer_outlasts_other_wakes_and_a_timeout_is_recorded]
            children: [
                a_join_returns_once_all_children_have_ended
                a_retry_of_a_parent_retries_its_children_and_waits_again
                a_retry_of_a_parent_waits_for_a_child_that_is_stopping
                a_parent_that_is_cancelled_as_it_parks_keeps_no_timer
                a_cancelled_parent_ends_only_after_its_children
                a_cancelled_parent_waits_for_a_child_that_was_retried_alone
                children_end_with_a_failed_parent_and_outlive_any_other
                each_shard_runs_once_and_the_parent_fails_if_one_does
            ]
            dependencies: [
                a_failure_cancels_a_chain_and_a_retry_runs_it_in_order
                after_finished_runs_on_any_end_and_leaves_its_targets_alone
            ]
            partitions: [
                no_partition_runs_more_than_its_limit
                a_partitions_rate_outlasts_its_backlog
                a_claim_says_what_remains_in_held_partitions
                a_partition_is_not_held_for_a_task_that_was_moved
                an_operator_pauses_counts_and_cancels_a_partition
                partitions_whose_tasks_are_gone_delay_no_other
                a_partition_forgets_a_parked_task_that_is_cancelled
            ]
            admin_kinds: [
                a_paused_kind_is_enqueued_but_not_claimed
                a_declaration_never_undoes_an_edit
                declared_limits_are_merged_by_field
                racing_claims_reach_the_concurrency_limit_and_never_pass_it
                a_crash_leaks_no_slot
                a_rate_spaces_the_starts_of_all_consumers
            ]
        }
    };
    (schedule_store, $($then:ident)::+ ! $arguments:tt) => {
        $($then)::+! { $arguments
            schedules: [
                a_schedule_comes_back_as_it_was_saved
                a_calendar_is_kept_or_refused_by_name
                a_swap_needs_the_current_schedule
                every_edit_is_seen_and_outlives_a_redeploy
                a_declaration_is_merged_by_field
                an_edit_need_not_name_the_dialect_of_a_cron_that_it_keeps
            ]
        }
    };
}

#[doc(hidden)]
#[macro_export]
macro_rules! __conformance_tests {
    (
        ($suite:ident $attributes:tt { $(let $name:pat = $value:expr;)* $store:expr })
        $($topic:ident: [$($case:ident)*])*
    ) => {
        // The tests share one function, so that the store's set-up is compiled only once.
        fn __run_case(case: &str) {
            $crate::testing::conformance::block_on(async {
                $(let $name = $value;)*
                let suite = $crate::testing::conformance::Suite::$suite(|| async { $store });
                suite.only(case).run().await.assert_passed();
            });
        }

        $($($crate::__conformance_tests! { @test $case $attributes })*)*
    };
    (@test $case:ident [$($attribute:tt)*]) => {
        #[test]
        $($attribute)*
        fn $case() {
            __run_case(stringify!($case));
        }
    };
}

/// Makes a module with a `#[test]` for each case of [`Suite::task_store`].
///
/// The module's body makes a fresh store, and may `.await`. What its `let` statements bind lives
/// until the case is over. The attributes go on every test.
///
/// ```
/// use taskwheel::{MemoryStore, testing::conformance::task_store_tests};
///
/// task_store_tests! {
///     mod in_memory { MemoryStore::new() }
/// }
///
/// task_store_tests! {
///     #[ignore = "needs a disk"]
///     mod on_disk {
///         let folder = tempfile::tempdir().unwrap();
///         MyStore::open(folder.path()).await
///     }
/// }
/// ```
///
/// [`Suite::task_store`]: crate::testing::conformance::Suite::task_store
#[doc(hidden)]
#[macro_export]
macro_rules! __task_store_tests {
    ($($module:tt)+) => { $crate::__conformance_module! { task_store $($module)+ } };
}

/// Makes a module with a `#[test]` for each case of [`Suite::task_admin`], in the way of
/// [`task_store_tests!`](crate::testing::conformance::task_store_tests).
///
/// [`Suite::task_admin`]: crate::testing::conformance::Suite::task_admin
#[doc(hidden)]
#[macro_export]
macro_rules! __task_admin_tests {
    ($($module:tt)+) => { $crate::__conformance_module! { task_admin $($module)+ } };
}

/// Makes a module with a `#[test]` for each case of [`Suite::schedule_store`], in the way of
/// [`task_store_tests!`](crate::testing::conformance::task_store_tests).
///
/// [`Suite::schedule_store`]: crate::testing::conformance::Suite::schedule_store
#[doc(hidden)]
#[macro_export]
macro_rules! __schedule_store_tests {
    ($($module:tt)+) => { $crate::__conformance_module! { schedule_store $($module)+ } };
}

#[doc(hidden)]
#[macro_export]
macro_rules! __conformance_module {
    ($suite:ident $(#[$attribute:meta])* mod $module:ident $body:tt) => {
        #[cfg(test)]
        mod $module {
            #[allow(unused_imports)]
            use {super::*, $crate::__conformance_tests as tests};

            $crate::__conformance_cases! { $suite, tests!($suite [$(#[$attribute])*] $body) }
        }
    };
}

/// Runs a test on two threads, so that its races are real.
pub fn block_on(test: impl Future<Output = ()>) {
    let mut builder = tokio::runtime::Builder::new_multi_thread();
    let runtime = builder.worker_threads(2).enable_all().build();
    runtime.expect("a runtime for the test").block_on(test);
}
