//! The pieces of a statement that differ between the databases.

use std::fmt::{self, Write};

/// The first of the private-use characters that stand for fragments until a statement is rendered.
const FIRST_MARK: u32 = 0xE000;

macro_rules! fragments {
    ($($(#[$doc:meta])* $name:ident = $standard:literal,)+) => {
        /// What `{Name}` stands for in [`sql!`](super::sql).
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub(crate) enum Fragment {
            $($(#[$doc])* $name,)+
        }

        impl Fragment {
            const ALL: &[Self] = &[$(Self::$name),+];

            /// Its text on PostgreSQL, and wherever a dialect has no text of its own.
            pub(crate) fn standard(self) -> &'static str {
                match self {
                    $(Self::$name => $standard,)+
                }
            }
        }
    };
}

fragments! {
    /// The time of the statement. PostgreSQL's `now()` stands still during a caller's transaction.
    Now = "statement_timestamp()",
    Lock = "FOR UPDATE",
    LockOrSkip = "FOR UPDATE SKIP LOCKED",
    /// Ends a read that must see rows that are newer than a caller's snapshot.
    ReadLatest = "",
    /// `{StepOf} time {InStepsOf} seconds` is the number of whole steps from 1970 to that time.
    StepOf = "FLOOR(date_part('epoch',",
    InStepsOf = "))::BIGINT /",
    /// Ends the assignments of a success, where the task's row names the session that wrote it.
    MarkSessionInRow = "",
    /// Does the same for a step. Its mark outlasts its commit, so each differs from the last in the
    /// bits above the session's 32.
    MarkStepInRow = "",
    /// The mark in the task's row.
    SessionMark = "CAST(NULL AS BIGINT)",
    /// Ends the assignments of a claim, so that no mark of an earlier run's step is left.
    UnmarkSessionInRow = "",
    /// Ends the statement of a success, where a lock on the token names the session that wrote it.
    MarkSessionByLock = "RETURNING pg_advisory_xact_lock_shared(token)",
    DeleteTasksWhere = "DELETE FROM taskwheel_tasks WHERE",
    DeleteNudgesWhere = "DELETE FROM taskwheel_nudges WHERE",
    DeleteKeysWhere = "DELETE FROM taskwheel_keys WHERE",
    DeleteStepsWhere = "DELETE FROM taskwheel_steps WHERE",
    DeleteDependenciesWhere = "DELETE FROM taskwheel_dependencies WHERE",
    DeleteReviewsWhere = "DELETE FROM taskwheel_reviews WHERE",
    DeleteArrivalsWhere = "DELETE FROM taskwheel_arrivals WHERE",
    DeletePartitionsWhere = "DELETE FROM taskwheel_partitions WHERE",
    /// `{InsertNew} table … {UnlessTaken}` passes over the rows whose primary key is taken.
    InsertNew = "INSERT INTO",
    UnlessTaken = "ON CONFLICT DO NOTHING",
    /// When a task is or was due. One with a partition keeps that apart while it is pending.
    DueAt = "COALESCE(queue_run_at, run_at)",
    /// The earliest expiry of any task.
    FirstExpiry = "taskwheel_first_expiry()",
    /// The duration of a task's key policy, to take from a time.
    PolicySpan = "policy_micros * INTERVAL '1 microsecond'",

    // These are expressions that an index holds. MySQL has a generated column for each.
    Bytes = "(octet_length(payload) + COALESCE(octet_length(checkpoint), 0))",
    Rank = "(0 - priority)",
    Keyed = "num_nonnulls(task_key)",
    FinalStatus = "status",
    LiveSchedule = "schedule_name",
    LineKey = "serial_key",
    HeadKey = "serial_key",
    /// `blocked`, in a form that fits only the index of the partitions' queues.
    QueueBlocked = "(blocked + 0)",
    /// An arrival's id, in a form that fits only the index by kind.
    ArrivalOrder = "(id + 0)",

    // These conditions choose, or avoid, a partial index.
    IsProcessing = "status = 'processing'",
    IsPending = "status = 'pending'",
    InQueue = "queue_state IS NOT NULL",
    IsCancelled = "cancel_requested = 1",
    IsLive = "schedule_name IS NOT NULL AND finished_at IS NULL",
    IsHead = "serial_key IS NOT NULL AND blocked = 0 AND finished_at IS NULL",
    InKeyIndex = "task_key IS NOT NULL",
    InExpiryIndex = "expires_at IS NOT NULL",
    InFinishedIndex = "finished_at IS NOT NULL",

    // These follow the table's name, and force an index on a database that can be told.
    ById = "",
    ByKey = "",
    ByReady = "",
    ByBlocked = "",
    ByRunning = "",
    ByCancelled = "",
    ByFinished = "",
    ByExpiry = "",
    BySchedule = "",
    ByLive = "",
    ByLine = "",
    ByHead = "",
    ByQueue = "",
    ByPartition = "",
    ByTurn = "",
    ByHeld = "",
    ByArrivalKind = "",
    ByNudgeKind = "",
    ByPolicyKey = "",
    ByKeyTask = "",
}

impl Fragment {
    /// The fragment that displays as `mark`.
    pub(super) fn marked_by(mark: char) -> Option<Self> {
        let index = u32::from(mark).checked_sub(FIRST_MARK)?;
        Self::ALL.get(index as usize).copied()
    }
}

impl fmt::Display for Fragment {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_char(char::from_u32(FIRST_MARK + *self as u32).ok_or(fmt::Error)?)
    }
}
