//! `pdec eval`: the values of a trained model.

use std::path::PathBuf;

use serde_json::json;

use super::flags::assignment;
use super::output::{self, failure};
use super::{Exit, Failure, Result, console, model};
use crate::diagnostic::{Diagnostic, Source};
use crate::files;
use crate::problem::Problem;
use crate::results::{self, Csv, Json, Query, Tabulation, Writer, outside};
use crate::symbolic::Expr;

#[derive(clap::Args)]
pub struct Args {
    /// A run folder or a model file
    run: PathBuf,
    /// Evaluate at the points of this file, which has a column for each coordinate
    #[arg(long, value_name = "POINTS_FILE", conflicts_with = "grid")]
    at: Option<PathBuf>,
    /// Evaluate on a grid of N points along each coordinate, the ends included; 1 gives the middle
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    grid: Option<u32>,
    /// Evaluate at N times, the ends included [default: as many as --grid says]
    #[arg(long, value_name = "N", conflicts_with = "at")]
    #[arg(value_parser = clap::value_parser!(u32).range(1..))]
    times: Option<u32>,
    /// Hold a coordinate at one value (repeatable)
    #[arg(long, value_name = "NAME=VALUE", value_parser = assignment)]
    fix: Vec<(String, String)>,
    /// An expression to evaluate, such as u_x (repeatable) [default: every field and output]
    #[arg(long, value_name = "E", allow_hyphen_values = true)]
    expr: Vec<String>,
    /// A .csv, .npz, .vtu or .pvd file to write [default: CSV on standard output]
    #[arg(long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Give the arrays of a .npz file the shape of the grid, with NaN outside the domain
    #[arg(long, requires = "grid", requires = "output", conflicts_with = "at")]
    shaped: bool,
    /// Add the standard error of each value, as se(NAME), for a model that was fitted to data
    #[arg(long)]
    uncertainty: bool,
    /// The mode of an eigenvalue problem, counted from 1 [default: 1]
    #[arg(long, value_name = "N")]
    mode: Option<usize>,

    /// Print the result as JSON
    #[arg(long)]
    json: bool,
}

pub fn eval(args: &Args) -> Result<Exit> {
    if let (Some(at), Some(output)) = (&args.at, &args.output)
        && files::is_same(at, output)
    {
        let message = "`--output` would replace the file that `--at` reads";
        return Err(usage(message.to_owned(), "choose another name"));
    }
    let target = args.output.as_deref().map(output::target).transpose()?;
    let mut model = model::load(&args.run, args.mode, args.output.as_deref())?;
    let mut quantities = Vec::new();
    for text in &args.expr {
        quantities.extend(expression(&mut model.problem, "--expr", text)?);
    }
    let query = Query {
        quantities,
        fixed: fixed_values(&mut model.problem, &args.fix)?,
        at: args.at.as_deref(),
        grid: args.grid.map(|count| count as usize),
        times: args.times.map(|count| count as usize),
        shaped: args.shaped,
        uncertainty: args.uncertainty,
        format: target.as_ref().map(|target| target.format),
    };
    let mut table = Tabulation::new(&mut model, &query).map_err(failure)?;
    table.notes.iter().for_each(|note| console::note(note));

    if let Some((target, path)) = target.zip(args.output.as_ref()) {
        let mut file = target.open(&table.layout).map_err(failure)?;
        while let Some(chunk) = table.next_chunk().map_err(failure)? {
            file.push(&chunk)?;
        }
        file.finish()?;
        if args.json {
            console::json(&json!({ "points": table.count, "output": path.display().to_string() }))?;
        }
    } else {
        print(&mut table, args.json)?;
    }
    console::report(&Source::default(), &table.warnings());
    Ok(Exit::Done)
}

fn print(table: &mut Tabulation, json: bool) -> Result<()> {
    let mut outcome = Ok(());
    console::output(|out| {
        let mut writer: Box<dyn Writer + '_> = match json {
            true => Box::new(Json::new(out, &table.layout)),
            false => Box::new(Csv::new(out, &table.layout)),
        };
        loop {
            match table.next_chunk() {
                Ok(Some(chunk)) => writer.push(&chunk)?,
                Ok(None) => return writer.finish(),
                Err(error) => {
                    outcome = Err(failure(error));
                    return Ok(());
                }
            }
        }
    })?;
    outcome
}

fn usage(message: String, help: &str) -> Failure {
    failure(results::usage(message, help))
}

/// The named components of the argument of `flag`.
fn expression(problem: &mut Problem, flag: &str, text: &str) -> Result<Vec<(String, Expr)>> {
    let is_list = |error: &Diagnostic| {
        let rest = error.span.and_then(|span| text.get(span.start..));
        error.code == "syntax" && rest.is_some_and(|rest| rest.starts_with(','))
    };
    let advise = |error: Diagnostic| match is_list(&error) {
        true => error.help(format!("repeat `{flag}` for each")),
        false => error,
    };
    (problem.expression(text).map_err(advise)).map_err(Failure::within(&Source::new(flag, text)))
}

/// The value of each coordinate that `--fix` holds.
fn fixed_values(problem: &mut Problem, fix: &[(String, String)]) -> Result<Vec<Option<f64>>> {
    let mut fixed = vec![None; problem.coordinates.len()];
    for (name, text) in fix {
        let names = problem.coordinates.iter().map(|axis| &axis.name);
        let Some(index) = names.clone().position(|known| known == name) else {
            let message = format!("`--fix` takes a coordinate, and `{name}` is none");
            return Err(Failure::usage(
                Diagnostic::error("usage", message).suggest(name, names),
            ));
        };
        if text.contains(',') && text.contains('=') && !text.contains('(') {
            let help = "repeat the flag, as in `--fix t=1 --fix x=0.5`";
            return Err(usage("`--fix` holds one coordinate".to_owned(), help));
        }
        let components = expression(problem, "--fix", text).map_err(Failure::into_usage)?;
        let value = match components.as_slice() {
            [(_, e)] => problem.graph.value(*e).filter(|value| value.is_finite()),
            _ => None,
        };
        let Some(value) = value else {
            let message = format!("cannot fix `{name}` at `{text}`");
            return Err(usage(message, "give one finite number"));
        };
        if let Some(fault) = outside(problem, index, value) {
            let help = "a model says nothing about points outside its domain";
            return Err(usage(fault, help));
        }
        if fixed[index].replace(value).is_some() {
            let message = format!("`{name}` is fixed twice");
            return Err(usage(message, "`--at` takes any set of points"));
        }
    }
    Ok(fixed)
}
