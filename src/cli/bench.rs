//! `pdec bench`: the median time of one gradient and of one whole step.

use super::run::Args;
use super::{Exit, Failure, Result, console};
use crate::diagnostic::Diagnostic;
use crate::train::{self, Event};

pub fn bench(args: &Args) -> Result<Exit> {
    let (job, source) = args.tuning.job(&args.spec, &args.constants)?;
    if args.out.is_some()
        || args.from.is_some()
        || args.force
        || args.tuning.process.checkpoint_every.is_some()
    {
        let message = "`bench` makes no run, so `--from`, `--out`, `--force` and \
                       `--checkpoint-every` have no effect";
        console::report(&source, &[Diagnostic::warning("unused-option", message)]);
    }
    let mut show = |event| match event {
        Event::Note(line) if !args.watch.quiet => console::note(&line),
        Event::Warning(warning) => console::report(&source, &[warning]),
        _ => {}
    };
    let timing =
        train::bench(&job.problem, &job.settings, &mut show).map_err(Failure::within(&source))?;
    if args.watch.json {
        console::json(&timing)?;
    } else {
        console::output(|out| {
            writeln!(out, "loss and gradient  {:.3} ms", timing.gradient_ms)?;
            writeln!(out, "whole step         {:.3} ms", timing.step_ms)?;
            if let Some(milliseconds) = timing.algebra_ms {
                writeln!(out, "its bare algebra   {milliseconds:.3} ms")?;
            }
            writeln!(out, "weights            {}", timing.parameters)
        })?;
    }
    Ok(Exit::Done)
}
