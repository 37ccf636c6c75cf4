//! Tasks that a database's own constraints refuse, and the failed tasks that take their place.

use std::time::Duration;

use taskwheel::{Intake, Message, MessageSource, RejectedMessage, Trouble, prelude::*};

use super::{Running, tasks};
use crate::support::{Database, Server};

sql_tests! { a_refused_task_fails_alone_and_is_diagnosed: [sqlite, postgres, mysql, mariadb] }

struct Once(Vec<Message>);

#[async_trait]
impl MessageSource for Once {
    fn name(&self) -> &str {
        "once"
    }

    async fn receive(&mut self, _: usize, _: Duration) -> Result<Vec<Message>, BoxError> {
        Ok(std::mem::take(&mut self.0))
    }

    async fn acknowledge(&mut self) -> Result<(), BoxError> {
        Ok(())
    }
}

async fn a_refused_task_fails_alone_and_is_diagnosed(database: &Database) {
    let store = database.store().await;
    let allowed = |row| format!("{row}priority = 0 AND {row}payload NOT LIKE '%banned%'");
    let rule = match database.server() {
        Server::Sqlite => format!(
            "CREATE TRIGGER own_rule BEFORE INSERT ON taskwheel_tasks WHEN NOT ({}) \
             BEGIN SELECT RAISE(ABORT, 'own_rule'); END",
            allowed("NEW.")
        ),
        _ => format!(
            "ALTER TABLE taskwheel_tasks ADD CONSTRAINT own_rule CHECK ({})",
            allowed("")
        ),
    };
    database.run_script(&rule).await;
    let bodies = ["first", "urgent\0", "second", "banned", "third"];
    let message = |(at, body): (usize, &str)| Message::new(body).with_id(at.to_string());
    let source = Once(bodies.into_iter().enumerate().map(message).collect());
    let intake = Running::start(Intake::new(source, store.clone(), |message| {
        let text = message.text()?;
        Ok(NewTask::new("job", text).priority(text.starts_with("urgent").into()))
    }));
    intake.has_stored(5).await;
    intake.stop().await;

    let tasks = tasks(&store).await;
    let statuses = Vec::from_iter(tasks.iter().map(|task| task.status));
    let (good, bad) = (Status::Pending, Status::Failed);
    assert_eq!(statuses, [good, bad, good, bad, good]);
    // The rule refuses the second's body in a failed task too.
    for (task, body, is_cut) in [(&tasks[1], "urgent\0", false), (&tasks[3], "", true)] {
        assert!(task.last_error.as_ref().unwrap().contains("own_rule"));
        let kept: RejectedMessage = serde_json::from_str(&task.payload).unwrap();
        assert_eq!(
            (kept.message().text().unwrap(), kept.is_cut()),
            (body, is_cut)
        );
    }
    let diagnosis = Operations::new(store).diagnose().await.unwrap();
    let is_about_them = |finding: &taskwheel::Finding| {
        finding.trouble == Trouble::Failing && finding.to_string().contains(RejectedMessage::KIND)
    };
    assert!(
        diagnosis.findings.iter().any(is_about_them),
        "{diagnosis:?}"
    );
}

#[tokio::test]
async fn only_a_sqlite_database_in_memory_is_volatile() {
    let file = Database::fresh(Server::Sqlite).await;
    for (url, is_volatile) in [("sqlite::memory:", true), (file.url(), false)] {
        let store = taskwheel::connect(url).await.unwrap();
        assert_eq!(store.capabilities().volatile, is_volatile, "{url}");
    }
}
