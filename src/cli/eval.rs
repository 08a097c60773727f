//! `pdec eval`: the values of a trained model.

use std::path::{Path, PathBuf};

use serde_json::{Map, json};

use super::flags::assignment;
use super::{Exit, Failure, Result, console};
use crate::data;
use crate::diagnostic::{Diagnostic, Source};
use crate::geometry::{Coordinate, Points};
use crate::problem::Problem;
use crate::symbolic::{Derivative, Expr};
use crate::train::Model;

/// The most numbers in the table of a grid, which is held in memory.
const MAX_GRID_VALUES: f64 = 2e8;

#[derive(clap::Args)]
pub struct Args {
    /// A run folder or a model file
    run: PathBuf,
    /// Evaluate at the points of this file, which has a column for each coordinate
    #[arg(long, value_name = "POINTS_FILE", conflicts_with = "grid")]
    at: Option<PathBuf>,
    /// Evaluate on a grid of N points along each coordinate, the ends included
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    grid: Option<u32>,
    /// Hold a coordinate at one value (repeatable)
    #[arg(long, value_name = "NAME=VALUE", value_parser = assignment)]
    fix: Vec<(String, String)>,
    /// An expression to evaluate, such as u_x (repeatable) [default: every field]
    #[arg(long, value_name = "E", allow_hyphen_values = true)]
    expr: Vec<String>,
    /// A .csv or .npz file to write [default: CSV on standard output]
    #[arg(long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
}

pub fn eval(args: &Args) -> Result<Exit> {
    let real = |path: &Option<PathBuf>| path.as_ref()?.canonicalize().ok();
    if real(&args.at).is_some_and(|points| Some(points) == real(&args.output)) {
        let message = "`--output` would replace the file that `--at` reads";
        return Err(usage(message.to_owned(), "choose another name"));
    }
    let mut model = Model::load(&args.run)?;
    let (names, exprs): (Vec<_>, Vec<_>) = quantities(&mut model.problem, &args.expr)?
        .into_iter()
        .unzip();
    let fixed = fixed_values(&mut model.problem, &args.fix)?;
    let axes = model.problem.coordinates.clone();
    let coordinates = match (&args.at, args.grid) {
        (Some(file), _) => file_points(file, &model.problem, &fixed)?,
        (None, Some(size)) => grid_points(size as usize, &axes, &fixed, exprs.len())?,
        (None, None) if !fixed.contains(&None) => grid_points(1, &axes, &fixed, exprs.len())?,
        (None, None) => {
            let help = "give `--at POINTS_FILE` or `--grid N`, or `--fix` every coordinate";
            return Err(usage("`eval` needs points".to_owned(), help));
        }
    };
    let points = Points::new(coordinates);
    let points = points.select(&model.problem.home(&[]).rows_inside(&points));
    if points.count == 0 {
        let help = "a model says nothing about points outside its domain";
        return Err(usage(
            "no point asked for lies in the domain".to_owned(),
            help,
        ));
    }
    let values = evaluate_at_home(&mut model, &exprs, &points)?;

    let names = axes
        .iter()
        .map(|axis| &axis.name)
        .chain(&names)
        .map(String::as_str);
    let mut columns: Vec<(&str, &[f64])> = Vec::new();
    for (name, column) in names.zip(points.coordinates.iter().chain(&values)) {
        // The same name is the same quantity, and a file cannot hold it twice.
        if columns.iter().all(|(earlier, _)| *earlier != name) {
            columns.push((name, column));
        }
    }
    write(args, points.count, &columns)?;
    Ok(Exit::Done)
}

/// A column for each expression, with NaN where one of its fields does not live.
fn evaluate_at_home(model: &mut Model, exprs: &[Expr], points: &Points) -> Result<Vec<Vec<f64>>> {
    let homes: Vec<_> = exprs.iter().map(|&e| model.problem.home(&[e])).collect();
    let mut columns = Vec::new();
    for run in homes.chunk_by(|a, b| a == b) {
        let (rows, exprs) = (
            run[0].rows_inside(points),
            &exprs[columns.len()..][..run.len()],
        );
        for values in model.evaluate(exprs, &points.select(&rows))? {
            let mut column = vec![f64::NAN; points.count];
            rows.iter()
                .zip(values)
                .for_each(|(&row, value)| column[row] = value);
            columns.push(column);
        }
    }
    Ok(columns)
}

fn write(args: &Args, count: usize, columns: &[(&str, &[f64])]) -> Result<()> {
    match (&args.output, args.json) {
        (None, false) => console::output(|out| data::write_csv(out, columns)),
        (None, true) => {
            let named = columns
                .iter()
                .map(|(name, values)| (name.to_string(), json!(values)));
            console::json(&json!({ "points": count, "columns": named.collect::<Map<_, _>>() }))
        }
        (Some(path), false) => Ok(data::write(path, columns)?),
        (Some(path), true) => {
            data::write(path, columns)?;
            console::json(&json!({ "points": count, "output": path.display().to_string() }))
        }
    }
}

fn usage(message: String, help: &str) -> Failure {
    Failure::usage(Diagnostic::error("usage", message).help(help))
}

/// The named components of the argument of `flag`.
fn expression(problem: &mut Problem, flag: &str, text: &str) -> Result<Vec<(String, Expr)>> {
    problem
        .expression(text)
        .map_err(Failure::within(&Source::new(flag, text)))
}

fn quantities(problem: &mut Problem, texts: &[String]) -> Result<Vec<(String, Expr)>> {
    let mut all = Vec::new();
    for text in texts {
        all.extend(expression(problem, "--expr", text)?);
    }
    if texts.is_empty() {
        for (index, field) in problem.fields.iter().enumerate() {
            all.push((
                field.name.clone(),
                problem.graph.field(index, Derivative::default()),
            ));
        }
        let outputs = problem.outputs.iter();
        all.extend(outputs.map(|output| (output.name.clone(), output.expr)));
    }
    Ok(all)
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
        let value = match expression(problem, "--fix", text)?.as_slice() {
            [(_, e)] => problem.graph.value(*e).filter(|value| value.is_finite()),
            _ => None,
        };
        let Some(value) = value else {
            return Err(usage(
                format!("cannot fix `{name}` at `{text}`"),
                "give one finite number",
            ));
        };
        if let Some(fault) = outside(&problem.coordinates[index], value) {
            return Err(usage(
                fault,
                "a model says nothing about points outside its domain",
            ));
        }
        if fixed[index].replace(value).is_some() {
            return Err(usage(
                format!("`{name}` is fixed twice"),
                "`--at` takes any set of points",
            ));
        }
    }
    Ok(fixed)
}

/// What is wrong with a value of a coordinate, if anything. A periodic one takes any.
fn outside(axis: &Coordinate, value: f64) -> Option<String> {
    let Coordinate { name, lo, hi, .. } = axis;
    let slack = axis.tolerance();
    let inside = axis.periodic || (lo - slack..=hi + slack).contains(&value);
    (!inside).then(|| format!("{name} = {value} lies outside [{lo}, {hi}]"))
}

fn file_points(path: &Path, problem: &Problem, fixed: &[Option<f64>]) -> Result<Vec<Vec<f64>>> {
    let axes = &problem.coordinates;
    let names = axes.iter().map(|axis| axis.name.clone());
    let file = data::File::Path(path.to_owned());
    let mut request = data::Request::new(file, names.clone().collect(), Vec::new());
    request.at = names
        .zip(fixed)
        .filter_map(|(name, value)| Some((name, (*value)?)))
        .collect();
    let table = data::read(&request)?;
    table.notes.iter().for_each(|note| console::note(note));
    for point in 0..table.count {
        let mut columns = axes.iter().zip(&table.coordinates);
        if let Some(fault) = columns.find_map(|(axis, column)| outside(axis, column[point])) {
            let message = format!("`{}`, {}: {fault}", path.display(), table.place(point));
            return Err(Diagnostic::error("data", message).into());
        }
    }
    let points = Points::new(table.coordinates.clone());
    problem.check_inside(&points, |point| {
        format!("`{}`, {}", path.display(), table.place(point))
    })?;
    Ok(points.coordinates)
}

/// A column for each coordinate, of which the last runs fastest.
fn grid_points(
    size: usize,
    axes: &[Coordinate],
    fixed: &[Option<f64>],
    quantities: usize,
) -> Result<Vec<Vec<f64>>> {
    let free = fixed.iter().filter(|value| value.is_none()).count();
    let count = (size as f64).powi(free as i32);
    if count * (axes.len() + quantities) as f64 > MAX_GRID_VALUES {
        let message =
            format!("a grid of {size}^{free} points is past the limit of {MAX_GRID_VALUES} values");
        let help = "lower `--grid`, hold coordinates with `--fix`, or use `--at`";
        return Err(Diagnostic::error("limit", message).help(help).into());
    }
    let count = count as usize;
    let mut stride = count;
    let column = |(axis, fixed): (&Coordinate, &Option<f64>)| {
        if let Some(value) = fixed {
            return vec![*value; count];
        }
        stride /= size;
        let along = |node| {
            if size == 1 {
                0.5
            } else {
                node as f64 / (size - 1) as f64
            }
        };
        let shares = (0..count).map(|point| along(point / stride % size));
        shares
            .map(|share| axis.lo * (1.0 - share) + axis.hi * share)
            .collect()
    };
    Ok(axes.iter().zip(fixed).map(column).collect())
}
