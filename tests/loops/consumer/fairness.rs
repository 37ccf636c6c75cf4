//! How slots are shared between kinds.

use crate::rig::*;

#[tokio::test(start_paused = true)]
async fn a_new_kind_gets_the_next_free_slot_from_slow_tasks() {
    for hints in [true, false] {
        let rig = Rig::new();
        rig.add_many(1000, task("slow").priority(100)).await;
        let flaky = if hints {
            rig.flaky()
        } else {
            rig.flaky().without_hints()
        };
        let consumer = flaky.consumer().handler(rig.slow("slow", secs(10)));
        let _consumer = consumer.handler(rig.quick("rare")).start();
        sleep(secs(5)).await;
        rig.add(task("rare")).await;
        sleep(secs(6)).await;
        let next = &rig.runs()[32];
        assert_eq!((next.kind.as_str(), next.started), ("rare", secs(10)));
    }
}

#[tokio::test(start_paused = true)]
async fn a_new_kind_does_not_wait_behind_a_flood_of_fast_tasks() {
    let rig = Rig::new();
    rig.add_many(20_000, task("flood")).await;
    let consumer = rig.consumer().handler(rig.slow("flood", ms(2)));
    let consumer = consumer.handler(rig.quick("rare")).start();
    sleep(ms(301)).await;
    assert!(consumer.queued() > 100);
    rig.add(task("rare")).await;
    sleep(ms(200)).await;
    assert_within(rig.runs_of("rare")[0].started, ms(301), ms(304));
}

#[tokio::test(start_paused = true)]
async fn a_fast_kind_keeps_its_half_of_the_slots_beside_a_slow_one() {
    let rig = Rig::new();
    rig.add_many(1000, task("slow")).await;
    rig.add_many(5000, task("fast")).await;
    let consumer = rig.consumer().handler(rig.slow("slow", secs(1)));
    let _consumer = consumer
        .handler(rig.slow("fast", ms(10)))
        .concurrency(8)
        .start();
    sleep(ms(4995)).await;
    assert_eq!(rig.peak("slow"), 4);
    assert_within(rig.runs_of("fast").len(), 4 * 500, 4 * 510);
}

#[tokio::test(start_paused = true)]
async fn with_one_slot_kinds_take_turns() {
    let rig = Rig::new();
    let mut consumer = rig.consumer().concurrency(1);
    for kind in ["a", "b", "c"] {
        rig.add_many(3, task(kind)).await;
        consumer = consumer.handler(rig.slow(kind, secs(1)));
    }
    consumer.run_until_idle().await.unwrap();
    assert_eq!(rig.each(|run| run.kind.clone()).concat(), "abcabcabc");
}

#[tokio::test(start_paused = true)]
async fn a_handlers_own_limit_is_reached_never_passed_and_leaves_the_rest_to_others() {
    for duration in [ms(5), secs(2)] {
        let rig = Rig::new();
        rig.add_many(60, task("narrow")).await;
        rig.add_many(60, task("wide")).await;
        let narrow = rig
            .slow("narrow", duration)
            .settings(HandlerSettings::new().concurrency(2));
        let consumer = rig
            .consumer()
            .handler(narrow)
            .handler(rig.slow("wide", duration));
        consumer.concurrency(10).run_until_idle().await.unwrap();
        assert_eq!((rig.peak("narrow"), rig.peak("wide")), (2, 8));
        assert_eq!(rig.starts().last(), Some(&(duration * 29)));
    }
}

#[tokio::test(start_paused = true)]
async fn a_backlog_behind_a_full_handler_is_neither_fetched_nor_asked_about_again_and_again() {
    let rig = Rig::new();
    let flaky = rig.flaky();
    rig.add_many(100, task("narrow")).await;
    let narrow = rig
        .stuck("narrow")
        .settings(HandlerSettings::new().concurrency(2));
    let _consumer = flaky
        .consumer()
        .handler(narrow)
        .handler(rig.quick("other"))
        .start();
    sleep(MINUTE).await;
    assert_eq!(flaky.claim_sizes(), [2]);
    assert_within(flaky.calls(Call::Claim), 60, 63);
}
