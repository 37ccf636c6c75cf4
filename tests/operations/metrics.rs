//! What a real Prometheus exporter shows of a consumer and a scheduler.

use std::{
    io::Write,
    process::{Command, Stdio},
};

use metrics_exporter_prometheus::PrometheusBuilder;
use taskwheel::{Intake, Message, MessageSource};

use super::*;

const MANUAL: &str = include_str!("../../docs/operations.md");

struct Failing;

#[async_trait]
impl ScheduleSource for Failing {
    async fn schedules(&self) -> Result<Vec<Schedule>, BoxError> {
        Err("no such table".into())
    }
}

/// A broker that delivers these messages once.
struct Delivering(Vec<Message>);

#[async_trait]
impl MessageSource for Delivering {
    fn name(&self) -> &str {
        "orders"
    }

    async fn receive(&mut self, _: usize, wait: Duration) -> Result<Vec<Message>, BoxError> {
        sleep(wait).await;
        Ok(std::mem::take(&mut self.0))
    }

    async fn acknowledge(&mut self) -> Result<(), BoxError> {
        Ok(())
    }
}

/// The exporter's page after a little of everything has happened.
async fn scrape() -> String {
    let recorder = PrometheusBuilder::new()
        .set_buckets(&[1.0, 60.0])
        .unwrap()
        .build_recorder();
    let _installed = ::metrics::set_default_local_recorder(&recorder);
    let store = MemoryStore::new();
    store
        .enqueue_all([task("mail").key("secret-key"), task("mail")])
        .await
        .unwrap();
    enqueue(&store, NewTask::new("mail", "undecodable").max_attempts(1)).await;
    enqueue(&store, task("unhandled")).await;
    let line = vec![task("in-line").serial_key("ada"); 2];
    store.enqueue_all(line).await.unwrap();
    let gone = enqueue(&store, task("gone")).await;
    claim_and_die(&store, "mail").await;

    start(Consumer::new(store.clone()).handler(taking("mail", 2 * SECOND))).await;
    store.enqueue_all(vec![task("bulk"); 3]).await.unwrap();
    let moved = task("moved").replace("k").delay(Duration::from_secs(3600));
    store.enqueue_all(vec![moved; 2]).await.unwrap();
    let bulk = batch_fn("bulk", async |batch: TaskBatch<()>| match batch.len() {
        1 => Ok(()),
        _ => Err(TaskError::permanent("too many")),
    });
    start(Consumer::new(store.clone()).batch_handler(bulk)).await;
    tokio::spawn(Operations::new(store.clone()).record_backlog(SECOND));
    let broker = Delivering(vec![Message::new("null").with_id("1"); 3]);
    tokio::spawn(Intake::new(broker, store.clone(), |_| Ok(task("order"))).run(pending::<()>()));
    let source = [
        Schedule::new("tick", "@every 1s"),
        Schedule::new("bad", "nonsense"),
    ];
    DynamicScheduler::new(Failing, store.clone())
        .run(sleep(Duration::from_millis(1)))
        .await
        .unwrap();
    DynamicScheduler::new(source, store.clone())
        .run(sleep(5 * SECOND))
        .await
        .unwrap();
    store.delete_task(gone).await.unwrap();
    sleep(2 * SECOND).await;
    recorder.handle().render()
}

fn metric_names(text: &str) -> std::collections::BTreeSet<&str> {
    let words = text.split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
    let names = words.filter(|word| word.starts_with("taskwheel_") && *word != "taskwheel_tasks");
    let suffixes = ["_bucket", "_sum", "_count"];
    names
        .map(|name| {
            suffixes
                .iter()
                .find_map(|end| name.strip_suffix(end))
                .unwrap_or(name)
        })
        .collect()
}

#[tokio::test(start_paused = true)]
async fn each_metric_counts_what_happened() {
    let page = scrape().await;
    let value = |series: &str| -> f64 {
        let mut lines = page.lines();
        let value = lines.find_map(|line| line.strip_prefix(&format!("taskwheel_{series} ")));
        value
            .unwrap_or_else(|| panic!("no {series} in:\n{page}"))
            .parse()
            .unwrap()
    };
    let exact = [
        (r#"runs_total{kind="mail",outcome="succeeded"}"#, 2.0),
        (r#"runs_total{kind="mail",outcome="failed"}"#, 1.0),
        (r#"runs_total{kind="mail",outcome="lost"}"#, 0.0),
        (r#"run_duration_seconds_sum{kind="mail"}"#, 4.0),
        (r#"run_wait_seconds_sum{kind="mail"}"#, 93.0),
        (r#"backlog_tasks{kind="unhandled"}"#, 1.0),
        (r#"backlog_tasks{kind="gone"}"#, 0.0),
        (r#"oldest_blocked_age_seconds{kind="unhandled"}"#, 0.0),
        (r#"batches_total{kind="bulk"}"#, 4.0),
        (r#"batch_split_tasks_total{kind="bulk"}"#, 3.0),
        (
            r#"intake_messages_total{source="orders",outcome="duplicate"}"#,
            2.0,
        ),
        ("recoveries_total", 1.0),
        ("replacements_total", 1.0),
        (r#"store_errors_total{loop="scheduler"}"#, 1.0),
        (r#"store_errors_total{loop="claim"}"#, 0.0),
        (r#"schedule_fires_total{kind="tick"}"#, 1.0),
        ("schedule_lateness_seconds_count", 1.0),
        ("invalid_schedules", 1.0),
    ];
    for (series, expected) in exact {
        assert_eq!(value(series), expected, "{series}");
    }
    assert!(value(r#"schedule_skips_total{kind="tick",reason="overlap"}"#) >= 3.0);
    assert!(value(r#"oldest_due_age_seconds{kind="unhandled"}"#) > 36.0);
    assert!(value(r#"oldest_blocked_age_seconds{kind="in-line"}"#) > 36.0);
    assert!(value(r#"last_progress_timestamp_seconds{loop="lease"}"#) > 1.7e9);
    assert!(!page.contains("secret-key"));
    assert_eq!(metric_names(&page), metric_names(MANUAL));
}

#[tokio::test(start_paused = true)]
#[ignore = "needs promtool, from Debian's prometheus package"]
async fn promtool_accepts_the_metrics_and_the_manuals_rules() {
    let rules = MANUAL
        .split("```yaml\n")
        .nth(1)
        .unwrap()
        .split("```")
        .next()
        .unwrap();
    promtool(&["check", "metrics"], &scrape().await);
    let report = promtool(&["check", "rules", "/dev/stdin"], rules);
    assert_has(
        report,
        &format!("{} rules found", rules.matches("- alert:").count()),
    );
}

fn promtool(arguments: &[&str], input: &str) -> String {
    let mut command = Command::new("promtool");
    command
        .args(arguments)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped());
    let mut child = command.spawn().expect("promtool is not installed");
    child
        .stdin
        .take()
        .unwrap()
        .write_all(input.as_bytes())
        .unwrap();
    let output = child.wait_with_output().unwrap();
    let report = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    assert!(output.status.success(), "{report}");
    report
}

#[tokio::test(start_paused = true)]
async fn a_superseded_run_is_counted_as_failed() {
    let recorder = PrometheusBuilder::new().build_recorder();
    let _installed = ::metrics::set_default_local_recorder(&recorder);
    for overlap in [Overlap::Skip, Overlap::Replace] {
        let (store, kind) = (MemoryStore::new(), overlap.as_str());
        let schedule = Schedule::new(kind, "@daily").overlap(overlap);
        let handler = handler_fn(kind, |_: Task<()>| async {
            Err(std::io::Error::other("no printer").into())
        });
        start(Consumer::new(store.clone()).handler(handler)).await;
        for _ in 0..3 {
            store.fire_now(&schedule).await.unwrap();
            sleep(Duration::from_millis(10)).await;
        }
        let counted = format!(r#"taskwheel_runs_total{{kind="{kind}",outcome="failed"}} 2"#);
        assert_has(recorder.handle().render(), &counted);
    }
}

#[tokio::test(start_paused = true)]
async fn a_task_that_its_crashes_fail_is_counted_and_diagnosed() {
    let recorder = PrometheusBuilder::new().build_recorder();
    let _installed = ::metrics::set_default_local_recorder(&recorder);
    let store = MemoryStore::new();
    enqueue(&store, task("mail")).await;
    claim_and_die(&store, "mail").await;
    let other = Consumer::new(store.clone()).handler(taking("sms", SECOND));
    start(other.max_recoveries(0)).await;
    let operations = Operations::new(store);
    tokio::spawn(operations.record_backlog(SECOND));
    sleep(10 * SECOND).await;

    let page = recorder.handle().render();
    assert_has(
        &page,
        r#"taskwheel_runs_total{kind="mail",outcome="failed"} 1"#,
    );
    let gauge = r#"taskwheel_last_failure_timestamp_seconds{kind="mail"}"#;
    assert!(
        page.contains(gauge) && !page.contains(&format!("{gauge} 0")),
        "{page}"
    );
    let findings = operations.diagnose().await.unwrap().findings;
    assert_has(&findings[0], "may crash its process");
}

/// Lets a run fail and two tasks expire, and checks that each counts once.
async fn count_failures(store: impl TaskStore) {
    let recorder = PrometheusBuilder::new().build_recorder();
    let _installed = ::metrics::set_default_local_recorder(&recorder);
    let expired = task("mail").expires_in(Duration::ZERO);
    let tasks = [task("mail"), expired.clone(), expired];
    store.enqueue_all(tasks).await.unwrap();
    let handler = handler_fn("mail", |_: Task<()>| async {
        Err(TaskError::permanent("no address"))
    });
    let consumer = Consumer::new(store).handler(handler);
    consumer.run_until_idle().await.unwrap();
    let counted = r#"taskwheel_runs_total{kind="mail",outcome="failed"} 3"#;
    assert_has(recorder.handle().render(), counted);
}

#[tokio::test]
async fn an_expired_task_is_counted_as_failed() {
    count_failures(MemoryStore::new()).await;
    #[cfg(feature = "sqlite")]
    count_failures(SqliteStore::connect("sqlite::memory:").await.unwrap()).await;
}
