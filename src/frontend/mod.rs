//! What HTTP and the command have in common, so that they read the same input and give the same
//! answers. It is public only because a binary is a crate of its own, and any release may change it.

#![allow(missing_docs, reason = "it is no part of the API")]

mod answers;
mod backfill;
mod calls;
mod count;
mod draft;
mod edit;
mod kinds;
mod limits;
mod moment;
mod partitions;
mod past;
mod search;
mod selection;
mod shown;
mod signal;
pub mod text;

pub(crate) use self::{answers::version, edit::present, search::exact};
pub use self::{
    answers::{Changed, List, RunNow, Versioned},
    backfill::BackfillRequest,
    calls::{change_all, change_one, check_import, check_task, is_any_stopping, now},
    count::{parse_count, parse_optional_count},
    draft::Draft,
    edit::{ScheduleEdit, check_schedule},
    kinds::{KindRow, every_kind, restoring_limits},
    limits::LimitsEdit,
    moment::parse_time,
    partitions::PartitionRow,
    search::{Found, Search, SearchContext, parse_ids},
    selection::{Selection, change_selected},
    shown::Shown,
    signal::{Signal, Signalled},
};
pub use crate::duration::parse_duration;
