//! The features that a task can use, and how it uses each.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use taskwheel::{chrono::DateTime, prelude::*};

use self::Feature::*;

pub(super) const SHARDS: u32 = 2;
const MOMENT: Duration = Duration::from_millis(5);
const HOUR: Duration = Duration::from_secs(3600);

macro_rules! features {
    ($($feature:ident)+) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
        pub(super) enum Feature { $($feature),+ }

        const FEATURES: &[Feature] = &[$($feature),+];
    };
}

// The rows are options of the task, settings of its kind, and things that its handler does.
features! {
    Key Unique Replace Debounce Throttle SerialKey Partition Expiry After Shards Imported Child
    Limits PartitionLimits Hook Batch
    Retry Checkpoint Step Sleep Signal Children
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(super) enum Ending {
    Success,
    Failure,
    Expiry,
}

/// Two features, and how a task that uses them is to end. It is that task's payload.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(super) struct Case {
    pair: [Feature; 2],
    pub(super) ending: Ending,
}

impl Feature {
    fn is_policy(self) -> bool {
        matches!(self, Unique | Replace | Debounce | Throttle)
    }

    /// What an error calls it.
    pub(super) fn word(self) -> String {
        match self {
            SerialKey => "serial_key".to_owned(),
            Imported => "another system".to_owned(),
            other => format!("{other:?}").to_lowercase(),
        }
    }
}

impl Case {
    pub(super) fn all() -> impl Iterator<Item = Self> {
        let with_later = |at: usize| FEATURES[at + 1..].iter().map(move |&it| [FEATURES[at], it]);
        let endings = [Ending::Success, Ending::Failure, Ending::Expiry];
        let pairs = (0..FEATURES.len()).flat_map(with_later);
        pairs.flat_map(move |pair| endings.map(|ending| Self { pair, ending }))
    }

    pub(super) fn has(self, feature: Feature) -> bool {
        self.pair.contains(&feature)
    }

    pub(super) fn words(self) -> [String; 2] {
        self.pair.map(Feature::word)
    }

    /// Whether its enqueue, or its spawn, is to be refused.
    pub(super) fn is_refused(self) -> bool {
        let excludes = |one: Feature, other: Feature| match one {
            Child => other.is_policy() || matches!(other, Key | After),
            _ => {
                one.is_policy()
                    && (other.is_policy()
                        || matches!(other, Key | SerialKey | After | Shards | Imported))
            }
        };
        let [a, b] = self.pair;
        excludes(a, b) || excludes(b, a)
    }

    /// An enqueue does not know the handler, so these are refused only when they run.
    pub(super) fn waits_in_a_batch(self) -> bool {
        self.has(Batch)
            && [Step, Sleep, Signal, Children]
                .iter()
                .any(|&it| self.has(it))
    }

    /// How many tasks two enqueues of it make.
    pub(super) fn tasks_of_two(self) -> usize {
        if self.pair.iter().any(|&it| it.is_policy() || it == Key) {
            1
        } else {
            2
        }
    }

    /// Cases share a kind if they give it the same settings.
    pub(super) fn kind(self) -> String {
        let settings = [Limits, PartitionLimits, Hook, Batch]
            .into_iter()
            .filter(|&it| self.has(it));
        format!("kind{:?}", Vec::from_iter(settings))
    }

    pub(super) fn limits(self) -> KindLimits {
        let (mut limits, rate) = (KindLimits::new(), Rate::per_second(1000));
        if self.has(Limits) {
            limits = limits.concurrency(20).rate(rate);
        }
        if self.has(PartitionLimits) {
            limits = limits.partition_concurrency(20).partition_rate(rate);
        }
        limits
    }

    /// `target` is a task that will succeed.
    pub(super) fn task(self, target: TaskId) -> NewTask {
        let name = format!("{self:?}");
        let apply = |task: NewTask, feature| match feature {
            Key => task.key(&name),
            Unique => task.unique(&name),
            Replace => task.replace(&name),
            Debounce => task.debounce(&name, MOMENT, MOMENT * 2),
            Throttle => task.throttle(&name, MOMENT),
            SerialKey => task.serial_key(&name).continue_on_failure(),
            Partition => task.partition(format!("{:?}", self.ending)),
            Expiry => task.expires_in(HOUR),
            After => task.after([target]),
            Shards => task.shards(SHARDS),
            Imported => task.attempts_used(1).last_error("elsewhere"),
            _ => task,
        };
        let task = self
            .pair
            .into_iter()
            .fold(NewTask::new(self.kind(), self), apply);
        match self.ending {
            Ending::Expiry => task.expires_at(DateTime::UNIX_EPOCH),
            _ => task,
        }
    }

    /// Does the handler's part, and calls `await_signal` just before it waits for a signal.
    pub(super) async fn work(
        self,
        task: &TaskContext,
        await_signal: impl Fn(),
    ) -> Result<(), TaskError> {
        for feature in self.pair {
            match feature {
                Checkpoint => task.save_checkpoint(1).await?,
                Step => task.step("step", async || Ok(())).await?,
                Sleep => task.sleep("sleep", MOMENT).await?,
                Signal => {
                    await_signal();
                    task.signal::<()>("signal", HOUR).await?;
                }
                Children => {
                    let children = task
                        .spawn_all("children", [NewTask::new("other", ())])
                        .await?;
                    assert_eq!(children.join().await?.succeeded(), 1);
                }
                _ => {}
            }
        }
        // This comes last, since a wait gives the task fresh attempts.
        match self.has(Retry) && task.attempt() == 1 {
            true => Err("not yet".into()),
            false => Ok(()),
        }
    }
}
