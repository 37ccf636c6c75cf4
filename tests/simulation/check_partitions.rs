//! What must hold of each partition's limits and pauses.

use crate::{
    check_tasks::{at_most, evenly_spaced},
    ensure,
    history::History,
    partitions::{LARGE, PACE, SLOW, USUAL, is_in},
};

pub(crate) fn check(history: &History) -> Result<(), String> {
    for (name, limit) in [("", 1), (USUAL, 1), (LARGE, 2)] {
        at_most(limit, &history.runs_where(|task| is_in(task, name)))
            .map_err(|fault| format!("in the partition {name:?}: {fault}"))?;
    }
    evenly_spaced(history, PACE, |task| is_in(task, SLOW))
        .map_err(|fault| format!("against its partition's rate: {fault}"))?;
    for (name, pause) in &history.pauses {
        let mut claims = history.claims.iter();
        let claim = claims
            .find(|&&(at, id)| pause.start < at && at < pause.end && is_in(history.task(id), name));
        ensure!(claim.is_none(), "{claim:?} came while {name:?} was paused");
    }
    Ok(())
}
