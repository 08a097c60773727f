//! From what the user asks for to chunks of rows.

use std::path::Path;

use rustc_hash::FxHashSet;

use super::grid::{Grid, Line};
use super::probes::Probes;
use super::{CHUNK, Chunk, Format, Layout, Rows, usage};
use crate::diagnostic::{Diagnostic, Result};
use crate::geometry::{Kind, Points, Region};
use crate::model::{Model, Values};
use crate::problem::Problem;
use crate::random::Random;
use crate::settings::Sampler;
use crate::symbolic::{Derivative, Expr, Node};

/// The most numbers in a chunk.
const CHUNK_VALUES: usize = 1 << 19;
/// The first chunk is small, so that a fault or a closed pipe shows at once.
const FIRST_CHUNK: usize = 1 << 12;

/// The flags of `eval`, in the problem's terms.
pub struct Query<'a> {
    /// None stands for every field and output.
    pub quantities: Vec<(String, Expr)>,
    /// One for each coordinate.
    pub fixed: Vec<Option<f64>>,
    pub at: Option<&'a Path>,
    pub grid: Option<usize>,
    pub times: Option<usize>,
    pub shaped: bool,
    pub uncertainty: bool,
    /// That of the file, if there is one.
    pub format: Option<Format>,
}

pub struct Tabulation<'a> {
    pub layout: Layout,
    /// The rows given so far.
    pub count: usize,
    /// What the user should be told about the file of points.
    pub notes: Vec<String>,
    values: Values<'a>,
    places: Places,
    /// For each coordinate, whether it has a column. No quantity depends on one that has none.
    shown: Vec<bool>,
    /// The rows of the next chunk, unless it is the last or has too many columns.
    size: usize,
}

enum Places {
    /// With the domain.
    Grid(Box<(Grid, Region)>),
    Listed(Box<Probes>),
}

impl<'a> Tabulation<'a> {
    pub fn new(model: &'a mut Model, query: &Query) -> Result<Self> {
        let band = model
            .assessment
            .fit
            .band
            .clone()
            .filter(|_| query.uncertainty);
        if query.uncertainty && band.is_none() {
            return Err(usage(
                "this model has no standard errors",
                "they come from a fit to noisy data that is left to `auto`",
            ));
        }
        let problem = &mut model.problem;
        if query.uncertainty && problem.trial.is_shaped {
            return Err(usage(
                "where an unknown moves a shape or a place, only the spec's own outputs have standard errors",
                "add an `output`, and run it again",
            ));
        }
        check_times(problem, query)?;
        let (mut names, expressions) = quantities(problem, query);
        names.extend(Vec::from_iter(
            names
                .iter()
                .filter(|_| query.uncertainty)
                .map(|name| format!("se({name})")),
        ));
        let mut shown = vec![true; problem.coordinates.len()];
        let mut notes = Vec::new();
        let (places, counts, rows): (_, Vec<_>, _) = if let Some(path) = query.at {
            let mut probes = Probes::open(path, problem, &query.fixed)?;
            notes.append(&mut probes.notes);
            let mut counts: Vec<_> = query.fixed.iter().map(|at| at.map(|_| 1)).collect();
            if query.format == Some(Format::Pvd) && problem.coordinates[0].kind == Kind::Time {
                counts[0] = Some(probes.sort_by_time(problem)?);
            }
            (Places::Listed(probes.into()), counts, Rows::Listed)
        } else {
            let stated = stated_lines(problem, query);
            shown = stated.iter().map(Option::is_some).collect();
            let domain = problem.home(&[]);
            let lines = complete(stated, problem, &domain, &expressions, query)?;
            let counts = lines.iter().map(|line| Some(line.count)).collect();
            let rows = if query.shaped {
                Rows::Shaped
            } else {
                Rows::Grid
            };
            let grid = Grid::new(&lines)?;
            (Places::Grid((grid, domain).into()), counts, rows)
        };
        let mut layout = Layout::new(problem, counts, names, rows);
        layout.names = keep(&shown, layout.names);
        layout.axes = keep(&shown, layout.axes);
        if let Some(format) = query.format {
            format.check(&layout)?;
        }
        let is_placeless = problem
            .coordinates
            .iter()
            .zip(&shown)
            .all(|(axis, shown)| axis.kind != Kind::Space || !shown);
        let mut values = model.prepare(&expressions, band);
        values.is_placeless = is_placeless;
        Ok(Self {
            layout,
            count: 0,
            notes,
            values,
            places,
            shown,
            size: FIRST_CHUNK,
        })
    }

    pub fn next_chunk(&mut self) -> Result<Option<Chunk>> {
        let Some((points, nodes)) = self.next_points()? else {
            return match self.count {
                0 if self.shown.contains(&false) => Err(needs_points("")),
                0 => Err(usage(
                    "no point asked for lies in the domain",
                    "a model says nothing about points outside its domain",
                )),
                _ => Ok(None),
            };
        };
        let values = self.values.at(&points)?;
        self.count += points.count;
        let mut columns = keep(&self.shown, points.coordinates);
        columns.extend(values);
        Ok(Some(Chunk { columns, nodes }))
    }

    fn next_points(&mut self) -> Result<Option<(Points, Vec<usize>)>> {
        let width = self.shown.len() + self.layout.names.len();
        let most = self.size.min(CHUNK_VALUES / width).max(1);
        self.size = CHUNK.min(2 * self.size);
        let (grid, domain) = match &mut self.places {
            Places::Listed(probes) => return probes.take(self.values.problem(), most),
            Places::Grid(both) => &mut **both,
        };
        while let Some((points, nodes)) = grid.take(most) {
            if self.layout.rows == Rows::Shaped {
                return Ok(Some((points, nodes)));
            }
            let rows = self.values.rows_inside(domain, &points)?;
            if !rows.is_empty() {
                let nodes = rows.iter().map(|&row| nodes[row]).collect();
                return Ok(Some((points.select(&rows), nodes)));
            }
        }
        Ok(None)
    }

    /// About the values given so far.
    pub fn warnings(&self) -> Vec<Diagnostic> {
        // The integral may stand in the spec or in any of the expressions.
        let unsettled = self.values.problem().graph.unsettled();
        let unsettled = unsettled.map(|warning| Diagnostic {
            span: None,
            ..warning
        });
        self.on_axis().into_iter().chain(unsettled).collect()
    }

    /// About the quantities that have had no value on the axis.
    fn on_axis(&self) -> Option<Diagnostic> {
        let names = self.layout.names[self.layout.axes.len()..].iter();
        let singular = (names.zip(&self.values.singular)).filter(|(_, singular)| **singular);
        let names: Vec<_> = singular.map(|(name, _)| format!("`{name}`")).collect();
        let message = format!("NaN stands for {} exactly on the axis", names.join(", "));
        let help =
            "a division by the distance from the axis has no value there; read it just beside";
        (!names.is_empty()).then(|| Diagnostic::warning("on-axis", message).help(help))
    }
}

/// Drops the items that `shown` marks false.
fn keep<T>(shown: &[bool], mut items: Vec<T>) -> Vec<T> {
    let mut shown = shown.iter();
    items.retain(|_| shown.next() != Some(&false));
    items
}

/// The same name is the same quantity, and a file cannot hold it twice.
fn quantities(problem: &mut Problem, query: &Query) -> (Vec<String>, Vec<Expr>) {
    let mut all = query.quantities.clone();
    if all.is_empty() {
        for (index, field) in problem.fields.iter().enumerate() {
            let e = problem.graph.field(index, Derivative::default());
            all.push((field.name.clone(), e));
        }
        let outputs = problem.outputs.iter();
        all.extend(outputs.map(|output| (output.name.clone(), output.expr)));
    }
    let coordinates = problem.coordinates.iter();
    let mut seen: FxHashSet<_> = coordinates.map(|axis| axis.name.clone()).collect();
    all.retain(|(name, _)| seen.insert(name.clone()));
    all.into_iter().unzip()
}

fn check_times(problem: &Problem, query: &Query) -> Result<()> {
    let message = match query.times {
        Some(_) if problem.coordinates[0].kind != Kind::Time => "this problem has no time",
        Some(_) if query.fixed[0].is_some() => "`--fix` holds the time",
        _ => return Ok(()),
    };
    Err(usage(message, "leave out `--times`"))
}

fn stated_lines(problem: &Problem, query: &Query) -> Vec<Option<Line>> {
    let axes = problem.coordinates.iter().zip(&query.fixed);
    axes.map(|(axis, fixed)| {
        let times = query.times.filter(|_| axis.kind == Kind::Time);
        let spread = times.or(query.grid).map(|count| Line::along(axis, count));
        fixed.map(Line::fixed).or(spread)
    })
    .collect()
}

/// Holds each coordinate that is not stated at some point of the domain, if nothing depends on it.
fn complete(
    stated: Vec<Option<Line>>,
    problem: &mut Problem,
    domain: &Region,
    expressions: &[Expr],
    query: &Query,
) -> Result<Vec<Line>> {
    if let Some(lines) = stated.iter().cloned().collect() {
        return Ok(lines);
    }
    if matches!(query.format, Some(Format::Vtu | Format::Pvd)) {
        return Err(needs_points(""));
    }
    // `expressions` lacks the quantities that are coordinates.
    let mut roots = expressions.to_vec();
    roots.extend(query.quantities.iter().map(|(_, e)| *e));
    for leaf in problem.graph.free_leaves(&roots) {
        if let Node::Coordinate(axis) = *problem.graph.node(leaf)
            && stated[axis].is_none()
        {
            let name = &problem.coordinates[axis].name;
            return Err(needs_points(&format!(": the values depend on `{name}`")));
        }
    }
    let anywhere = problem.stated_points(&domain.sample(1, Sampler::Lhs, &mut Random::new(0))?);
    let lines = stated.into_iter().zip(anywhere.coordinates);
    Ok((lines.map(|(line, at)| line.unwrap_or(Line::fixed(at[0])))).collect())
}

fn needs_points(reason: &str) -> Diagnostic {
    usage(
        format!("`eval` needs points{reason}"),
        "give `--at POINTS_FILE` or `--grid N`, or `--fix` every coordinate",
    )
}
