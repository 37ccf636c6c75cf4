//! The example `service`, started as its users would.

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

impl Instance {
    fn start(url: &str) -> Self {
        let program = env::current_exe()
            .unwrap()
            .ancestors()
            .nth(2)
            .unwrap()
            .join("examples/service");
        let child = Command::new(program)
            .arg(url)
            .env("ADMIN_TOKEN", TOKEN)
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn();
        // A plain `cargo test` builds the examples, and one with `--test` does not.
        let mut child = child.expect("run `cargo build --all-features --example service` first");
        let mut output = BufReader::new(child.stdout.take().unwrap()).lines();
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
