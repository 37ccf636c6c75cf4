//! The examples `service` and `order`, started as their users would.

use std::{
    env,
    io::{BufRead, BufReader, Lines},
    process::{Child, ChildStdout, Command, Stdio},
};

use crate::{
    rig::{Cluster, eventually, exited, signal},
    support::Database,
};

sql_tests! { two_instances_share_the_work_and_stop_on_sigterm: [sqlite, postgres, mysql, mariadb] }

const TOKEN: &str = "0123456789abcdef";

struct Instance {
    child: Child,
    output: Lines<BufReader<ChildStdout>>,
    address: String,
}

fn start_example(name: &str, argument: &str) -> (Child, Lines<BufReader<ChildStdout>>) {
    let test = env::current_exe().unwrap();
    let child = Command::new(test.ancestors().nth(2).unwrap().join("examples").join(name))
        .arg(argument)
        .env("ADMIN_TOKEN", TOKEN)
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn();
    // A plain `cargo test` builds the examples, and one with `--test` does not.
    let mut child = child.expect("run `cargo build --all-features --examples` first");
    let output = BufReader::new(child.stdout.take().unwrap()).lines();
    (child, output)
}

#[test]
fn an_order_that_is_killed_in_each_step_is_charged_once_and_refunded_once() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("shop.db").display().to_string();
    for moment in ["Booking the charge", "Packing", "Booking the refund"] {
        let (mut child, mut output) = start_example("order", &file);
        let has_come = output.any(|line| line.unwrap().starts_with(moment));
        child.kill().unwrap();
        child.wait().unwrap();
        assert!(has_come, "it ended before {moment:?}");
    }
    let (mut child, output) = start_example("order", &file);
    let last = output.last().unwrap().unwrap();
    assert!(child.wait().unwrap().success());
    assert_eq!(last, "The order was refunded. Payments: [2500, -2500]");
}

impl Instance {
    fn start(url: &str) -> Self {
        let (child, mut output) = start_example("service", url);
        let address = output.next().unwrap().unwrap().replace("Dashboard: ", "");
        Self {
            child,
            output,
            address,
        }
    }

    fn get(&self, path: &str) -> String {
        self.get_with(TOKEN, path)
    }

    /// Empty after an error status.
    fn get_with(&self, token: &str, path: &str) -> String {
        let agent = ureq::Agent::from(ureq::Agent::config_builder().proxy(None).build());
        let request = agent.get(format!("{}{path}", self.address));
        let response = request
            .header("Authorization", format!("Bearer {token}"))
            .call();
        response
            .and_then(|response| response.into_body().read_to_string())
            .unwrap_or_default()
    }
}

impl Drop for Instance {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

async fn two_instances_share_the_work_and_stop_on_sigterm(database: &Database) {
    let mut instances = [(); 2].map(|()| Instance::start(database.url()));
    let cluster = Cluster::on(database).await;
    cluster
        .execute("UPDATE taskwheel_schedules SET cron = '* * * * * *' WHERE name = 'greeting'")
        .await;
    cluster.execute(r#"INSERT INTO taskwheel_tasks (kind, task_key, payload) VALUES ('greet', 'greet-ada', '"Ada"')"#).await;
    let has_fired = async || {
        cluster
            .count("schedule_name = 'greeting' AND status = 'succeeded'")
            .await
            > 0
    };
    eventually("a fire", has_fired).await;
    cluster.drained().await;

    let mut greetings = Vec::new();
    for instance in &mut instances {
        eventually("good health", async || {
            instance.get("health").contains(r#""healthy":true"#)
        })
        .await;
        assert!(
            instance
                .get("metrics")
                .contains("taskwheel_last_progress_timestamp_seconds")
        );
        assert!(instance.get("api/tasks").contains("greet-ada"));
        assert_eq!(instance.get_with("wrong", "api/tasks"), "");
        signal(&instance.child, "TERM");
        assert!(exited(&mut instance.child).await.success());
        greetings.extend(instance.output.by_ref().map(Result::unwrap));
    }
    assert_eq!(
        greetings
            .iter()
            .filter(|line| *line == "Hello, Ada")
            .count(),
        1
    );
    assert_eq!(
        greetings.len() as i64,
        cluster.count("status = 'succeeded'").await
    );
}
