//! `pdec run`: check, compile, train, and write a run folder.

use std::path::PathBuf;

use super::flags::{Constants, Tuning};
use super::watch::Watch;
use super::{Exit, Failure, Result, console, model, signals};
use crate::lint;
use crate::plan::Start;

#[derive(clap::Args)]
pub struct Args {
    /// A .pde file, or the name of a built-in spec
    pub spec: PathBuf,
    #[command(flatten)]
    pub constants: Constants,
    /// The run folder [default: a new one under runs/]
    #[arg(long, value_name = "DIR")]
    pub out: Option<PathBuf>,
    /// Start from the solution of this run folder or model file
    #[arg(long, value_name = "RUN")]
    pub from: Option<PathBuf>,

    /// Replace an earlier run in that folder
    #[arg(long)]
    pub force: bool,
    #[command(flatten)]
    pub watch: Watch,
    #[command(flatten)]
    pub tuning: Tuning,
}

pub fn run(args: &Args) -> Result<Exit> {
    signals::end_at_once("interrupted before training; nothing was written".to_owned())?;
    let (mut job, source) = args.tuning.job(&args.spec, &args.constants)?;
    if let Some(run) = &args.from {
        job.start =
            Some(Start::new(model::load(run, None, None)?, &job.problem).map_err(Failure::usage)?);
    }
    job.warnings = lint::warnings(&source, &job.problem);
    console::report(&source, &job.warnings);
    args.watch.train(&source, |control| {
        crate::run::run(&job, args.out.as_deref(), args.force, control)
    })
}
