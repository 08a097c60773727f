//! What each of the processes that `mpirun` starts does.

use super::{Exit, Result, builtin, signals};
use crate::{cluster, train};

/// Rank 0 does the command, with the others' help. It alone reports, also their errors.
pub fn together(command: impl FnOnce() -> Result<Exit>) -> Result<Exit> {
    cluster::lead(command, || {
        // Rank 0 needs this rank until it has saved the run.
        let _ = signals::catch();
        train::assist(builtin::DATA);
        Ok(Exit::Done)
    })
}
