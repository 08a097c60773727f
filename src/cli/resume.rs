//! `pdec resume`: go on from a run's last checkpoint.

use std::path::PathBuf;

use serde::Serialize;

use super::flags::{self, Process};
use super::watch::{Watch, how_to_resume};
use super::{Exit, Failure, Result, builtin, signals};
use crate::run::{self, Checkpoint, Resumption};
use crate::settings::Settings;

#[derive(clap::Args)]
pub struct Args {
    /// A run folder
    run: PathBuf,
    /// Go on with the spec and data that the run has stored, though their files have changed
    #[arg(long)]
    stored_spec: bool,
    #[command(flatten)]
    changes: Changes,
    #[command(flatten)]
    watch: Watch,
}

#[derive(clap::Args, Serialize)]
struct Changes {
    /// Take this many more steps
    #[arg(long, value_name = "N", allow_negative_numbers = true)]
    steps: Option<String>,
    /// Train for this much longer, such as 90s or 5m
    #[arg(long, allow_negative_numbers = true)]
    time: Option<String>,
    #[command(flatten)]
    #[serde(flatten)]
    process: Process,
}

pub fn resume(args: &Args) -> Result<Exit> {
    let advice = how_to_resume(&args.run);
    signals::end_at_once(format!(
        "interrupted before training; nothing has changed\n{advice}"
    ))?;
    let mut stated = Settings::default();
    flags::overrides(&args.changes)?
        .apply(&mut stated)
        .map_err(Failure::usage)?;
    let steps = stated.stages.first().and_then(|stage| stage.steps);
    let resumption = Resumption {
        steps: steps.map(|steps| steps as u64),
        seconds: stated.time,
        threads: stated.threads,
        device: stated.device,
        checkpoint_every: stated.checkpoint_every,
        embedded: builtin::DATA,
    };
    let checkpoint = Checkpoint::load(&args.run)?;
    if !args.stored_spec {
        checkpoint.require_unedited()?;
    }
    let source = checkpoint.source();
    args.watch.train(&source, |control| {
        run::resume(checkpoint, &resumption, control)
    })
}
