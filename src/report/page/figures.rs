//! Samples the fields and the residuals, as finely as the page's size and the model's cost allow.

use rustc_hash::FxHashSet;
use serde_json::{Value, json};

use super::lattice::Lattice;
use super::layer::{Layer, Sites};
use super::table::Selection;
use super::{Model, Rival, Run, left_out};
use crate::diagnostic::{Diagnostic, Result};
use crate::geometry::{Kind, Region};
use crate::problem::{Problem, TermKind};
use crate::reference::Samples;
use crate::report::comparison::Comparison;
use crate::report::{Quantity, quantities};
use crate::symbolic::Expr;

/// In each of the two sections.
const MAX_FIGURES: usize = 24;
/// Values in all panels, at 2.7 bytes each.
const MAX_VALUES: usize = 850_000;
/// Coordinates of all the points of one lattice.
const MAX_COORDINATES: usize = 1 << 21;
/// Points of one lattice, and operations for all: at least, for each second of training, and at most.
const POINTS: [f64; 3] = [15e3, 35e3, 120e3];
const FLOPS: [f64; 3] = [4e9, 1e9, 1e11];
/// A figure that can afford no more points than this is left out.
const MIN_POINTS: usize = 8;

/// Quantities that share their points, and so a pass through the network.
struct Sheet<'a> {
    quantities: Vec<Quantity<'a>>,
    region: Region,
    varying: Vec<usize>,
    is_residual: bool,
    remark: Option<&'static str>,
}

/// The sections on the solution and on the residuals.
pub fn sample(run: &Run, model: &mut Model, mut rival: Option<Rival>) -> [Value; 2] {
    let mut problem = run.problem.clone();
    let mut shown = quantities(&problem, run.reference);
    add_moduli(&mut problem, &mut shown);
    let mut counts = [shown.len(), 0];
    let mut sheets: Vec<Sheet> = Vec::new();
    for quantity in shown.into_iter().take(MAX_FIGURES) {
        let region = problem.home(&[quantity.expr]);
        let sheet = Sheet::new(&mut problem, vec![quantity], region);
        match sheets.last_mut().filter(|last| last.has_points_of(&sheet)) {
            Some(last) => last.quantities.extend(sheet.quantities),
            None => sheets.push(sheet),
        }
    }
    let terms = run.problem.terms.iter().zip(run.stated);
    for (term, stated) in terms.filter(|it| it.0.kind == TermKind::Equation) {
        let component = |(&expr, number): (&Expr, usize)| Quantity {
            name: match term.residuals.len() {
                1 => term.label.clone(),
                _ => format!("{}[{number}]", term.label),
            },
            expr,
            target: None,
        };
        let room = MAX_FIGURES.saturating_sub(counts[1]);
        let components = term.residuals.iter().zip(1..).take(room).map(component);
        counts[1] += term.residuals.len();
        if room > 0 {
            sheets.push(Sheet {
                is_residual: true,
                remark: (term.residuals != *stated)
                    .then_some("damped near its singular points, as in training"),
                ..Sheet::new(&mut problem, components.collect(), term.region.clone())
            });
        }
    }

    let quantities = sheets.iter().flat_map(|sheet| &sheet.quantities);
    let estimates = rival.as_ref().map_or(0, |_| counts[0].min(MAX_FIGURES));
    let panels = estimates
        + quantities
            .map(|it| it.target.map_or(1, |_| 3))
            .sum::<usize>();
    let room = (MAX_VALUES / panels.max(1)).min(MAX_COORDINATES / problem.coordinates.len());
    let [points, flops] =
        [POINTS, FLOPS].map(|[least, rate, most]| (least + rate * run.summary.seconds).min(most));
    let flops = flops / sheets.len() as f64;
    let mut sections = [Vec::new(), Vec::new()];
    for sheet in &sheets {
        let affordable = flops / sheet.cost(&problem, run.summary.parameters as f64);
        let count = room.min(affordable.min(points) as usize);
        let figures = sheet
            .figures(
                &problem,
                count,
                run.until,
                model,
                rival.as_mut().filter(|_| !sheet.is_residual),
            )
            .unwrap_or_else(|error| {
                let remark = format!("not drawn: {}", error.message);
                let figure = |it: &Quantity| json!({ "name": it.name, "remarks": [remark] });
                sheet.quantities.iter().map(figure).collect()
            });
        sections[usize::from(sheet.is_residual)].extend(figures);
    }
    [0, 1].map(|at| json!({ "figures": sections[at], "remark": left_out(counts[at], MAX_FIGURES) }))
}

/// The fields of a later mode of an eigenvalue problem.
pub fn mode(run: &Run, number: usize, model: &mut Model) -> Vec<Value> {
    let (mut problem, count) = (run.problem.clone(), run.problem.fields.len());
    let shown =
        quantities(&problem, run.reference)
            .into_iter()
            .take(if number * count > MAX_FIGURES {
                0
            } else {
                count
            });
    let figures = |quantity: Quantity| {
        let (name, region) = (
            format!("{}, mode {number}", quantity.name),
            problem.home(&[quantity.expr]),
        );
        let sheet = Sheet::new(
            &mut problem,
            vec![Quantity {
                name,
                target: None,
                ..quantity
            }],
            region,
        );
        sheet
            .figures(&problem, POINTS[0] as usize, None, model, None)
            .unwrap_or_default()
    };
    shown.flat_map(figures).collect()
}

/// Puts `abs(psi)` after the parts of each complex field.
fn add_moduli(problem: &mut Problem, shown: &mut Vec<Quantity>) {
    let fields = problem.fields.iter().enumerate().take(MAX_FIGURES);
    for (index, field) in fields.rev().filter(|it| it.1.imaginary) {
        let modulus = Quantity {
            name: field.name.replacen("imag", "abs", 1),
            expr: problem
                .graph
                .length(&[shown[index - 1].expr, shown[index].expr]),
            target: None,
        };
        shown.insert(index + 1, modulus);
    }
}

impl<'a> Sheet<'a> {
    fn new(problem: &mut Problem, mut quantities: Vec<Quantity<'a>>, region: Region) -> Self {
        for quantity in &mut quantities {
            quantity.expr = problem.graph.with_fixed_nodes(&[quantity.expr])[0];
        }
        let mut varying = Vec::from_iter(quantities.iter().flat_map(|it| problem.axes_of(it.expr)));
        varying.sort_unstable();
        varying.dedup();
        if varying.is_empty() {
            varying.push(0);
        }
        Self {
            quantities,
            region,
            varying,
            is_residual: false,
            remark: None,
        }
    }

    fn table(&self) -> Option<&'a Samples> {
        self.quantities.iter().find_map(Quantity::table)
    }

    fn has_points_of(&self, other: &Self) -> bool {
        let tables = self.table().zip(other.table());
        (&self.region, &self.varying) == (&other.region, &other.varying)
            && tables.is_none_or(|(a, b)| a.points == b.points)
    }

    /// An estimate of the operations for one point.
    fn cost(&self, problem: &Problem, weights: f64) -> f64 {
        let roots = expressions(&self.quantities);
        let mut graph = problem.graph.clone();
        let gathered = problem.gathered_points(&mut graph, &roots) as f64;
        let nodes = graph.reachable(&roots);
        let reads = nodes.iter().filter_map(|&e| graph.field_read(e));
        let derivatives: FxHashSet<_> = reads
            .map(|read| read.1)
            .filter(|by| by.order() > 0)
            .collect();
        let channels = 1 + derivatives
            .iter()
            .map(|by| by.order())
            .fold(derivatives.len(), usize::max);
        // The root of the weights stands for the number of activations.
        let pass = 2.0 * weights + 100.0 * weights.sqrt();
        let passes = (channels as f64 + gathered) * self.table().map_or(1.0, |_| 2.0);
        pass * passes + 100.0 * nodes.len() as f64
    }

    fn figures(
        &self,
        problem: &Problem,
        count: usize,
        until: Option<f64>,
        model: &mut Model,
        rival: Option<&mut Rival>,
    ) -> Result<Vec<Value>> {
        if count <= MIN_POINTS {
            return Err(Diagnostic::error("limit", "it costs too much to evaluate"));
        }
        let mut hull = problem.view_of(&self.region);
        if let Some(until) = until.filter(|&until| until > hull[0].lo) {
            hull[0].hi = hull[0].hi.min(until);
        }
        if !self.is_residual {
            super::view::crop(
                problem,
                &mut hull,
                &self.varying,
                &expressions(&self.quantities),
                model,
            )?;
        }
        let mut lattice = Lattice::new(&problem.coordinates, &self.varying, &hull, count);
        if self.is_residual {
            lattice.inset();
        }
        let table = self.table();
        let selection = table.map(|table| Selection::new(&mut lattice, &table.points));
        let mut fixed = |lattice: &Lattice| {
            problem.fixed_points(&lattice.points(), &mut |expressions, points| {
                model(problem, expressions, points)
            })
        };
        let (mut points, mut nodes) = (fixed(&lattice)?, Vec::new());
        // Something that lacks a space coordinate has no place in the region.
        if self.lacks_space(problem) {
            nodes.extend(0..points.count);
        } else {
            nodes = self.region.rows_on(&points);
        }
        if nodes.is_empty() {
            lattice.move_into(&self.region)?;
            points = fixed(&lattice)?;
            nodes = self.region.rows_on(&points);
        }
        let is_cut = nodes.len() < points.count;
        let outline =
            (is_cut && !problem.has_chart()).then(|| lattice.outline(&self.region, &hull));
        if is_cut {
            points = points.select(&nodes);
        }

        let roots = expressions(&self.quantities);
        let columns = model(problem, &roots, &points)?;
        let others =
            rival.and_then(|(read, share)| Some((read(problem, &roots, &points).ok()?, *share)));
        let mut estimates = others
            .iter()
            .flat_map(|(others, share)| {
                others.iter().zip(&columns).map(|(other, own)| {
                    let distances =
                        Vec::from_iter(own.iter().zip(other).map(|(a, b)| *share * (a - b).abs()));
                    Layer::new(
                        "estimated error",
                        false,
                        &lattice,
                        Sites::Nodes(&nodes),
                        &distances,
                    )
                })
            })
            .collect::<Vec<_>>()
            .into_iter();
        let at_table = match table.zip(selection.as_ref()) {
            Some((table, chosen)) => model(problem, &roots, &table.points.select(&chosen.rows))?,
            None => vec![Vec::new(); roots.len()],
        };
        let mut shown = Samples {
            points,
            values: Vec::new(),
        };
        let mut figures = Vec::new();
        for ((quantity, values), at_table) in self.quantities.iter().zip(columns).zip(at_table) {
            shown.values = values;
            let mut remarks = Vec::from_iter(lattice.caption());
            remarks.extend(self.remark.map(str::to_owned));
            let mut layers = Vec::new();
            if let Some(target) = quantity.target {
                let chosen = selection.as_ref().zip(quantity.table());
                let tabulated =
                    chosen.map(|(chosen, table)| (at_table, table.select(&chosen.rows)));
                let both = Comparison::new(target, &mut shown, tabulated, &mut remarks);
                let (mut lattice, mut sites) = (&lattice, Sites::Nodes(&nodes));
                if let Some((chosen, _)) = chosen {
                    let remark = "the reference's points are projected onto the nearest slice";
                    remarks.extend(chosen.projected.then(|| remark.to_owned()));
                    let dots = Sites::Dots(&both.truth.points);
                    lattice = &chosen.lattice;
                    sites = chosen.nodes.as_deref().map_or(dots, Sites::Nodes);
                }
                let (truth, error) = (&both.truth.values, &both.error.values);
                layers.push(Layer::new(both.title, false, lattice, sites, truth));
                layers.push(Layer::new(&both.error_title(), true, lattice, sites, error));
            }
            let (signed, sites) = (self.is_residual, Sites::Nodes(&nodes));
            let title = if signed { "residual" } else { "model" };
            layers.insert(0, Layer::new(title, signed, &lattice, sites, &shown.values));
            if shown.values.iter().any(|value| !value.is_finite()) {
                remarks.push("magenta marks values that are not finite".to_owned());
            }
            figures.push(json!({
                "name": quantity.name,
                "remarks": remarks,
                "axes": lattice.describe_axes(problem.has_chart()),
                "free": lattice.free,
                "polar": lattice.polar(problem.angles()),
                "outline": outline,
                "layers": layers,
                "estimate": estimates.next(),
            }));
        }
        Ok(figures)
    }

    fn lacks_space(&self, problem: &Problem) -> bool {
        let mut coordinates = problem.coordinates.iter().enumerate();
        coordinates
            .any(|(c, axis)| axis.kind == Kind::Space && self.varying.binary_search(&c).is_err())
    }
}

fn expressions(quantities: &[Quantity]) -> Vec<Expr> {
    quantities.iter().map(|quantity| quantity.expr).collect()
}
