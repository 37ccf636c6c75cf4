//! `taskwheel partitions`.

use clap::{ArgGroup, Args, Subcommand};
use taskwheel::{
    TaskAdmin,
    frontend::{LimitsEdit, List, PartitionRow, text},
    store::PartitionChange,
};

use crate::{
    database::Database,
    failure::Outcome,
    output::{self, Cell, Output},
};

#[derive(Subcommand)]
pub(crate) enum Partitions {
    /// List the partitions of a kind, those with the most due tasks first
    List {
        /// The kind
        kind: String,
        /// The most to list, up to 1000
        #[arg(long, value_name = "N", default_value_t = PartitionRow::DEFAULT_LIMIT)]
        limit: usize,
    },
    /// Stop every consumer from starting its tasks; enqueueing goes on
    Pause(Named),
    /// Let consumers start its tasks again
    Resume(Named),
    /// Give it limits of its own; one that is not named keeps the value that is in force
    #[command(group = ArgGroup::new("limits").required(true).multiple(true))]
    Limit {
        #[command(flatten)]
        named: Named,
        /// The most of its tasks that may run at once, or none
        #[arg(long, value_name = "N", group = "limits")]
        concurrency: Option<String>,
        /// How often one may start, such as 50/s or 100/5m, or none
        #[arg(long, group = "limits")]
        rate: Option<String>,
    },
    /// Let it follow the limits that its kind has for each partition again
    Restore(Named),
}

#[derive(Args)]
pub(crate) struct Named {
    /// The kind
    kind: String,
    /// The partition
    partition: String,
}

impl Partitions {
    pub(crate) async fn run(self, database: &mut Database, out: Output) -> Outcome {
        let store = database.open().await?;
        let edit = |named: Named| PartitionChange::new(named.kind, named.partition);
        let change = match self {
            Self::List { kind, limit } => return list(&store, &kind, limit, out).await,
            Self::Pause(named) => edit(named).paused(true),
            Self::Resume(named) => edit(named).paused(false),
            Self::Restore(named) => edit(named).limits(None),
            Self::Limit {
                named,
                concurrency,
                rate,
            } => {
                let limits =
                    LimitsEdit::parse([concurrency.as_deref(), rate.as_deref(), None, None])?;
                limits
                    .of_partition(&store, &named.kind, &named.partition)
                    .await?
            }
        };
        store.change_partition(&change).await?;
        let (kind, name) = (&change.kind, &change.partition);
        let row = PartitionRow::read(&store, kind, name).await?;
        if row.summary.pending + row.summary.processing == 0 {
            output::note(format_args!(
                "no unfinished {kind:?} task has the partition {name:?}: check the spelling"
            ));
        }
        let word = if row.summary.paused {
            "paused"
        } else {
            "active"
        };
        out.say(
            &row,
            format_args!("Partition {name:?} of {kind:?}: {word}, {}.", row.limits()),
        )
    }
}

async fn list(store: &dyn TaskAdmin, kind: &str, limit: usize, out: Output) -> Outcome {
    let list = List {
        items: PartitionRow::busiest(store, kind, limit).await?,
    };
    if list.items.is_empty() {
        return out.say(
            &list,
            "No partition of this kind has an unfinished task, a pause or limits of its own.",
        );
    }
    let rows = list.items.iter().map(|row| {
        let summary = &row.summary;
        let own = summary.limits.map_or("", |_| " (its own)");
        [
            Cell::new(&summary.partition),
            if summary.paused {
                Cell::new("paused").wary()
            } else {
                Cell::new("active")
            },
            Cell::number(summary.due),
            Cell::maybe(summary.oldest_due_age.as_ref().map(text::duration)),
            Cell::number(summary.pending),
            Cell::number(summary.processing),
            Cell::new(format!("{}{own}", row.limits())),
        ]
    });
    let titles = [
        "PARTITION",
        "STATE",
        "DUE",
        "OLDEST DUE",
        "PENDING",
        "PROCESSING",
        "LIMITS",
    ];
    out.answer(&list, |text| text.table(titles, rows))
}
