//! The progress that handlers report.

use taskwheel::Progress;

use crate::rig::*;

fn counting(rig: &Rig) -> taskwheel::HandlerFn {
    rig.handler("job", |task| async move {
        for done in 0..100 {
            task.set_progress(done, 100);
            sleep(ms(70)).await;
        }
        Ok(())
    })
}

#[tokio::test(start_paused = true)]
async fn the_latest_progress_is_saved_once_a_second_until_the_run_ends() {
    let rig = Rig::new();
    let _consumer = rig.consumer().handler(counting(&rig)).start();
    for start in [0, 60_000] {
        rig.until(ms(start)).await;
        let id = rig.add(task("job")).await;
        for (at, done) in [
            (900, Some(0)),
            (1100, Some(14)),
            (2900, Some(28)),
            (7100, None),
        ] {
            rig.until(ms(start + at)).await;
            assert_eq!(
                rig.find(id).await.progress,
                done.map(|done| Progress::new(done, 100))
            );
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_store_without_progress_is_named_in_the_log_and_harms_no_task() {
    let (rig, logs) = (Rig::new(), Logs::capture());
    rig.add_many(2, task("job")).await;
    let counts = rig
        .flaky()
        .consumer()
        .handler(counting(&rig))
        .run_until_idle()
        .await;
    assert_eq!(counts.unwrap().succeeded, 2);
    assert_eq!(logs.saying("the store does not support progress").len(), 1);
}

#[test]
fn progress_is_never_more_than_all() {
    let shown = [(5, 3), (0, 0), (999, 1000), (u64::MAX / 4, u64::MAX)];
    let percents = shown.map(|(done, total)| Progress::new(done, total).percent());
    assert_eq!(percents, [100, 0, 99, 49]);
    assert_eq!(Progress::new(5, 3), Progress::new(3, 3));
}
