//! The children that one call spawned, and how far their ends have been counted.

use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};

use super::TaskId;

/// The children of one `spawn_all`.
///
/// Their ends are counted in order, so the counts stop at the first child that has not ended. No
/// child writes to them, and so no two children wait for each other.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Children {
    /// Their ids, as runs of a first id, a stride and a length. Usually there is one run.
    ids: Vec<(i64, i64, u32)>,
    /// Those counted that succeeded.
    pub succeeded: usize,
    /// Those counted that failed.
    pub failed: usize,
    /// Those counted that were cancelled or deleted.
    pub cancelled: usize,
    /// What the parent is doing to them, and to how many it has done that.
    pub(crate) cascade: Option<(Cascade, usize)>,
}

/// What a parent does to all of its children.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Cascade {
    Cancel,
    Retry,
}

impl Children {
    /// The children with these ids, none of which has ended.
    pub fn new(ids: impl IntoIterator<Item = TaskId>) -> Self {
        let (mut runs, mut last) = (Vec::<(i64, i64, u32)>::new(), 0);
        for id in ids.into_iter().map(TaskId::get) {
            let gap = id.wrapping_sub(std::mem::replace(&mut last, id));
            match runs.last_mut() {
                Some((_, stride, length)) if *length == 1 || *stride == gap => {
                    (*stride, *length) = (gap, *length + 1);
                }
                _ => runs.push((id, 1, 1)),
            }
        }
        Self {
            ids: runs,
            ..Self::default()
        }
    }

    /// How many there are.
    pub fn total(&self) -> usize {
        self.ids.iter().map(|&(.., length)| length as usize).sum()
    }

    /// Their ids in the order spawned, without the first `skipped`.
    pub fn ids_from(&self, mut skipped: usize) -> impl Iterator<Item = TaskId> + use<'_> {
        self.ids.iter().flat_map(move |&(first, stride, length)| {
            let start = skipped.min(length as usize);
            skipped -= start;
            let id = move |at: i64| TaskId::new(first.wrapping_add(stride.wrapping_mul(at)));
            (start as i64..length.into()).map(id)
        })
    }

    /// From the lowest of their ids to the highest. No other child of their parent lies between.
    pub fn id_range(&self) -> Option<RangeInclusive<TaskId>> {
        let ends = self.ids.iter().flat_map(|&(first, stride, length)| {
            let last = first.wrapping_add(stride.wrapping_mul(i64::from(length) - 1));
            [first, last].map(TaskId::new)
        });
        Some(ends.clone().min()?..=ends.max()?)
    }

    /// How many ends have been counted.
    pub fn counted(&self) -> usize {
        (self.succeeded.saturating_add(self.failed)).saturating_add(self.cancelled)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ids_come_back_in_order_from_any_place_and_even_ones_take_one_run() {
        let uneven = [3, 4, 5, 9, 20, 31, 32, 7].map(TaskId::new);
        let children = Children::new(uneven);
        for skipped in 0..=uneven.len() {
            assert_eq!(
                Vec::from_iter(children.ids_from(skipped)),
                uneven[skipped..]
            );
        }
        let even = Children::new((1..=100_000).map(|at| TaskId::new(at * 7)));
        assert_eq!((even.total(), even.ids.len()), (100_000, 1));
    }
}
