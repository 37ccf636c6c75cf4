//! `taskwheel kinds`.

use std::iter::once;

use clap::{ArgGroup, Subcommand};
use taskwheel::{
    Error, TaskAdmin, TaskStoreExt,
    frontend::{LimitsEdit, List, every_kind, restoring_limits},
    store::KindChange,
};

use crate::{
    database::Database,
    failure::Outcome,
    output::{self, Cell, Output},
};

#[derive(Subcommand)]
pub(crate) enum Kinds {
    /// List every kind that has a task, a consumer or a limit
    List,
    /// Stop every consumer from starting its tasks; enqueueing goes on
    Pause {
        /// The kind
        kind: String,
    },
    /// Let consumers start its tasks again
    Resume {
        /// The kind
        kind: String,
    },
    /// Set or lift its limits; one that is not named stays as it is
    #[command(group = ArgGroup::new("limits").required(true).multiple(true))]
    Limit {
        /// The kind
        kind: String,
        /// The most tasks that may run at once, or none
        #[arg(long, value_name = "N", group = "limits")]
        concurrency: Option<String>,
        /// How often one may start, such as 50/s or 100/5m, or none
        #[arg(long, group = "limits")]
        rate: Option<String>,
        /// The most tasks of each partition that may run at once, or none
        #[arg(long, value_name = "N", group = "limits")]
        partition_concurrency: Option<String>,
        /// How often a task of each partition may start, or none
        #[arg(long, value_name = "RATE", group = "limits")]
        partition_rate: Option<String>,
    },
    /// Add a task of another kind whenever one of its tasks fails for good
    Hook {
        /// The kind
        kind: String,
        /// The kind of the task to add
        #[arg(required_unless_present = "clear")]
        hook_kind: Option<String>,
        /// Add no such task any more
        #[arg(long, conflicts_with = "hook_kind")]
        clear: bool,
    },
    /// Hand its limits back to the code that declares them
    Restore {
        /// The kind
        kind: String,
        /// concurrency, rate, partition_concurrency or partition_rate [default: all]
        #[arg(value_name = "FIELD")]
        fields: Vec<String>,
    },
}

impl Kinds {
    pub(crate) async fn run(self, database: &mut Database, out: Output) -> Outcome {
        let change = match self {
            Self::List => return list(database, out).await,
            Self::Hook {
                kind, hook_kind, ..
            } => return hook(&kind, hook_kind, database, out).await,
            Self::Pause { kind } => KindChange::new(kind).paused(true),
            Self::Resume { kind } => KindChange::new(kind).paused(false),
            Self::Limit {
                kind,
                concurrency,
                rate,
                partition_concurrency,
                partition_rate,
            } => {
                let typed = [&concurrency, &rate, &partition_concurrency, &partition_rate];
                LimitsEdit::parse(typed.map(Option::as_deref))?.of_kind(&kind)
            }
            Self::Restore { kind, fields } => {
                let fields = Vec::from_iter(fields.iter().map(String::as_str));
                restoring_limits(&database.open().await?, &kind, &fields).await?
            }
        };
        change.validate()?;
        let (store, kind) = (database.open_or_create().await?, change.kind());
        store.change_kind(&change).await?;
        note_if_unused(&store, kind).await;
        let state = store.kind_state(kind).await?;
        let word = if state.paused { "paused" } else { "active" };
        out.say(
            &state,
            format_args!("Kind {kind:?}: {word}, {}.", state.limits),
        )
    }
}

async fn hook(
    kind: &str,
    hook_kind: Option<String>,
    database: &mut Database,
    out: Output,
) -> Outcome {
    let store = database.open_or_create().await?;
    match hook_kind {
        Some(hook_kind) => store.set_failure_hook(kind, &hook_kind).await?,
        None => store.clear_failure_hook(kind).await?,
    }
    let state = store.kind_state(kind).await?;
    for named in once(&state.kind).chain(&state.failure_hook) {
        note_if_unused(&store, named).await;
    }
    let hook = (state.failure_hook.as_ref())
        .map_or("no task".to_owned(), |it| format!("a task of {it:?}"));
    out.say(
        &state,
        format_args!("Kind {:?}: a final failure adds {hook}.", state.kind),
    )
}

/// This comes after a change, which must not wait for or depend on a look through the tasks.
async fn note_if_unused(store: &impl TaskAdmin, kind: &str) {
    if matches!(is_in_use(store, kind).await, Ok(false)) {
        output::note(format_args!(
            "no task or live consumer has the kind {kind:?}: check its spelling"
        ));
    }
}

async fn is_in_use(store: &impl TaskAdmin, kind: &str) -> Result<bool, Error> {
    let consumers = store.consumers().await?;
    let mut handled = consumers.iter().flat_map(|consumer| &consumer.kinds);
    Ok(handled.any(|known| known == kind) || store.statistics().await?.kind(kind).is_some())
}

async fn list(database: &mut Database, out: Output) -> Outcome {
    let items = every_kind(&database.open().await?).await?;
    let list = List { items };
    if list.items.is_empty() {
        return out.say(&list, "No kind has a task, a consumer or a limit.");
    }
    let rows = list.items.iter().map(|state| {
        [
            Cell::new(&state.kind),
            if state.paused {
                Cell::new("paused").wary()
            } else {
                Cell::new("active")
            },
            Cell::number(state.consumers),
            Cell::number(state.processing),
            Cell::number(taskwheel::frontend::text::or_blank(
                state.limits.concurrency,
            )),
            Cell::maybe(state.limits.rate),
            Cell::maybe(state.of_each_partition()),
            Cell::maybe(state.overridden()).wary(),
            Cell::maybe(state.failure_hook.as_ref()),
        ]
    });
    let titles = [
        "KIND",
        "STATE",
        "CONSUMERS",
        "PROCESSING",
        "CONCURRENCY",
        "RATE",
        "EACH PARTITION",
        "IN THE CODE",
        "FAILURE HOOK",
    ];
    out.answer(&list, |text| text.table(titles, rows))
}
