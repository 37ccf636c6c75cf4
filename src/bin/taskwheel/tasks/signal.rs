//! `taskwheel tasks signal`.

use clap::Args;
use taskwheel::frontend::{Signal, Signalled};

use crate::{
    database::Database,
    failure::{Failure, Outcome},
    output::Output,
};

#[derive(Args)]
#[command(
    override_usage = "taskwheel tasks signal <ID> <NAME> [VALUE]\n       taskwheel tasks signal --kind <KIND> --key <K> <NAME> [VALUE]"
)]
pub(crate) struct SendSignal {
    /// The task's id, the signal's name, and its value as JSON [default: null]
    #[arg(
        value_name = "ID NAME VALUE",
        required = true,
        allow_negative_numbers = true
    )]
    words: Vec<String>,
    /// The task's kind, with --key, in place of an id
    #[arg(long, requires = "key")]
    kind: Option<String>,
    /// Its key
    #[arg(long, value_name = "K", requires = "kind")]
    key: Option<String>,
}

impl SendSignal {
    pub(super) async fn run(self, database: &mut Database, out: Output) -> Outcome {
        let (Self { kind, key, .. }, mut words) = (&self, self.words.iter().cloned());
        let id = kind.is_none().then(|| words.next()).flatten();
        let id = id.map(|id| id.parse()).transpose()?;
        let (Some(name), value, None) = (words.next(), words.next(), words.next()) else {
            return Err(Failure::misuse(
                "give the task, the signal's name, and at most one value, quoted for the shell",
            ));
        };
        let signal = Signal {
            id,
            kind: kind.clone(),
            key: key.clone(),
            name,
            value,
        };
        let sent = signal.send(&database.open().await?).await;
        let sent = sent.map_err(Failure::with_quoting_hint)?;
        let (name, task) = (signal.name.trim(), sent.task);
        let sentence = match sent.accepted {
            true if sent.awaited => format!("Sent the signal {name:?} to task {task}."),
            true => format!(
                "Sent the signal {name:?} to task {task}. {}.",
                Signalled::NOT_AWAITED
            ),
            false => format!("Nothing was sent to task {task}: {}.", Signalled::TOO_LATE),
        };
        out.say(&sent, sentence)
    }
}
