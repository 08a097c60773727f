//! The `pdec` command. Nothing outside this folder prints or exits.

mod allocator;
mod bench;
mod check;
mod completions;
mod console;
mod eval;
mod explain;
mod export;
mod flags;
mod fmt;
mod formats;
mod lsp;
mod model;
mod new;
mod ntk;
mod output;
mod ranks;
mod reference;
mod resume;
mod rewrite;
mod run;
mod scaling;
mod signals;
mod spec;
mod sweep;
mod watch;

use std::ffi::OsString;
use std::process::ExitCode;

use clap::{Parser, Subcommand};

pub use allocator::Allocator;

use crate::cluster;
use crate::spec::{Failure, builtin};

/// Compiles a PDE in a text file to a trained physics-informed network
#[derive(Parser)]
#[command(name = "pdec", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Check, compile and train a spec, and write a run folder
    Run(run::Args),
    /// Report the errors and warnings of specs, without training
    #[command(visible_alias = "lint")]
    Check(check::Args),
    /// Show what the compiler makes of each term
    Explain(explain::Args),
    /// Serve an editor, by the Language Server Protocol
    Lsp(lsp::Args),
    /// Evaluate a trained model
    Eval(eval::Args),
    /// Write a trained model as an ONNX file
    Export(export::Args),
    /// Time one gradient and one whole step
    Bench(run::Args),
    /// Measure the tangent kernel and the residual's Hessian over widths and seeds
    Ntk(ntk::Args),
    /// Go on from a run's last checkpoint
    Resume(resume::Args),
    /// Train a grid of runs, and write a table and plots
    Sweep(sweep::Args),
    #[command(hide = true)]
    SweepRun(sweep::child::Args),
    /// Solve a periodic evolution problem with the spectral solver
    Reference(reference::Args),
    /// Fit a scaling law to a sweep, and test it on the wider runs
    Scaling(scaling::Args),
    /// Write out a built-in spec, or list them
    New(new::Args),
    /// Format specs
    Fmt(fmt::Args),
    /// Print a completion script for a shell
    Completions(completions::Args),
}

/// The exit statuses, which scripts rely on.
#[derive(Clone, Copy)]
enum Exit {
    Done = 0,
    Failed = 1,
    Usage = 2,
    Unsolved = 3,
    Interrupted = 130,
}

type Result<T> = std::result::Result<T, Failure>;

/// Runs the command that the process's arguments name.
pub fn main() -> ExitCode {
    ExitCode::from(execute(std::env::args_os().collect()))
}

/// The same inside another program, such as Python. `launcher` is the command line that starts it again.
pub fn main_within(launcher: Vec<OsString>, arguments: Vec<OsString>) -> u8 {
    let _ = sweep::child::LAUNCHER.set(launcher);
    execute([vec!["pdec".into()], arguments].concat())
}

fn execute(arguments: Vec<OsString>) -> u8 {
    allocator::spare_address_space();
    allocator::report_refused_stacks();
    signals::survive_long_files();
    // Under `mpirun`, rank 0 speaks for all, and its status is the job's.
    let command = match Cli::try_parse_from(arguments) {
        Ok(cli) => cli.command,
        Err(_) if cluster::rank() > 0 => return Exit::Done as u8,
        Err(error) => error.exit(),
    };
    let exit = match cluster::join() {
        Ok(_membership) => reported(dispatch(command)),
        Err(_) if cluster::rank() > 0 => Exit::Done,
        Err(error) => reported(Err(error.into())),
    };
    exit as u8
}

fn dispatch(command: Command) -> Result<Exit> {
    match command {
        Command::Run(args) => ranks::together(|| run::run(&args)),
        Command::Resume(args) => ranks::together(|| resume::resume(&args)),
        Command::Sweep(args) => sweep::sweep(&args),
        _ if cluster::rank() > 0 => Ok(Exit::Done),
        Command::Check(args) => check::check(&args),
        Command::Explain(args) => explain::explain(&args),
        Command::Lsp(_) => lsp::serve(),
        Command::Eval(args) => eval::eval(&args),
        Command::Export(args) => export::export(&args),
        Command::Bench(args) => bench::bench(&args),
        Command::Ntk(args) => ntk::ntk(&args),
        Command::SweepRun(args) => sweep::child::sweep_run(&args),
        Command::Reference(args) => reference::reference(&args),
        Command::Scaling(args) => scaling::scaling(&args),
        Command::New(args) => new::new(&args),
        Command::Fmt(args) => fmt::fmt(&args),
        Command::Completions(args) => completions::completions(&args),
    }
}

fn reported(outcome: Result<Exit>) -> Exit {
    outcome.unwrap_or_else(|failure| {
        console::report(&failure.source, &failure.diagnostics);
        if failure.is_usage {
            Exit::Usage
        } else {
            Exit::Failed
        }
    })
}
