//! `pdec reference`: the spectral solution of a periodic problem.

use std::path::PathBuf;

use serde_json::json;

use super::flags::Constants;
use super::output::{self, failure};
use super::{Exit, Failure, Result, console, spec};
use crate::diagnostic::Diagnostic;
use crate::files;
use crate::problem::{Truth, Wanted};
use crate::reference::spectral::Solver;
use crate::results::{CHUNK, Chunk, Layout, Rows};

#[derive(clap::Args)]
pub struct Args {
    /// A .pde file, or the name of a built-in spec
    spec: PathBuf,
    #[command(flatten)]
    constants: Constants,
    /// A .csv, .npz, .vtu or .pvd file to write the solution to
    #[arg(long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Fourier modes along each axis
    #[arg(long, value_name = "N")]
    modes: Option<usize>,
    /// Points of the result along each axis
    #[arg(long, value_name = "N")]
    points: Option<usize>,
    /// Times of the result, both ends included
    #[arg(long, value_name = "N")]
    times: Option<usize>,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
}

pub fn reference(args: &Args) -> Result<Exit> {
    let loaded = spec::load(&args.spec, args.constants.by_name())?;
    files::spare(&loaded.files(), args.output.clone()).map_err(Failure::usage)?;
    let (source, problem) = (loaded.source, loaded.problem);
    let statement = problem.truths.iter().find_map(|truth| match truth {
        Truth::Spectral(truth) => Some(truth),
        _ => None,
    });
    let stated = statement.map(|truth| truth.wanted).unwrap_or_default();
    let wanted = Wanted {
        modes: args.modes.or(stated.modes),
        points: args.points.or(stated.points),
        times: args.times.or(stated.times),
    };
    let placed = |diagnostic| Diagnostic {
        span: statement.map(|truth| truth.span),
        ..diagnostic
    };
    // The spec's own options have been checked, so only a flag can be past a limit.
    let solver = Solver::new(&problem, wanted).map_err(|error| match error.code {
        "limit" => Failure::usage(error),
        _ => error.into(),
    })?;
    let open = |path| {
        let (times, side) = (solver.resolution.times, solver.resolution.points);
        let counts = std::iter::once(times).chain(std::iter::repeat(side));
        let fields = problem.fields.iter().map(|field| field.name.clone());
        let layout = Layout::new(&problem, counts.map(Some), fields, Rows::Grid);
        output::target(path)?.open(&layout).map_err(failure)
    };
    let file = args.output.as_deref().map(open).transpose()?;
    let solved = solver.solve(&mut console::note).map_err(placed);
    let (solution, cached) = solved.map_err(Failure::within(&source))?;
    let warning = solution.warning().map(placed);
    console::report(&source, warning.as_slice());

    let points = solver.points();
    if let Some(mut file) = file {
        for start in (0..points.count).step_by(CHUNK) {
            let rows = start..points.count.min(start + CHUNK);
            let columns = points.coordinates.iter().chain(&solution.fields);
            file.push(&Chunk {
                columns: columns.map(|all| all[rows.clone()].to_vec()).collect(),
                nodes: rows.collect(),
            })?;
        }
        file.finish()?;
    }
    let output = args.output.as_ref().map(|path| path.display().to_string());
    if args.json {
        console::json(&json!({
            "modes": solver.resolution.modes,
            "steps": solution.steps,
            "error": solution.error(),
            "time_error": solution.time_error,
            "space_error": solution.space_error,
            "resolved": warning.is_none(),
            "cached": cached,
            "points": points.count,
            "output": output,
        }))?;
    } else {
        console::output(|out| {
            writeln!(out, "{}", solver.describe(&solution))?;
            output.map_or(Ok(()), |name| writeln!(out, "wrote {name}"))
        })?;
    }
    Ok(Exit::Done)
}
