//! The observed points over the fit with its band, the misfits, and the unknown functions.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::Run;
use super::lattice::thinned;
use crate::diagnostic::Result;
use crate::geometry::Points;
use crate::problem::{Law, Problem, Support, TermKind};
use crate::report::axes::rounded;
use crate::symbolic::{Derivative, Expr, Interval};

const MAX_FIGURES: usize = 12;
/// Readings at more places than this are drawn against their fitted values.
const MAX_CURVES: usize = 7;
const MAX_DOTS: usize = 1500;
const KNOTS: usize = 161;

/// Gives an expression's standard errors, if there are any, and its values.
type Model<'a> = dyn FnMut(&Problem, Expr, &Points) -> Result<(Option<Vec<f64>>, Vec<f64>)> + 'a;

/// Figures of one or two charts each. One that cannot be evaluated is left out.
pub fn fit(run: &Run, model: &mut Model) -> Vec<Value> {
    let (mut problem, mut figures) = (run.problem.clone(), Vec::new());
    let terms = run
        .problem
        .terms
        .iter()
        .zip(run.stated)
        .filter(|it| it.0.kind == TermKind::Observation);
    let quantities =
        terms.flat_map(|(term, stated)| stated.iter().enumerate().map(move |it| (term, it)));
    for (term, (index, &residual)) in quantities.take(MAX_FIGURES) {
        if let (Support::Listed(list), Some(name)) = (&term.support, term.observed.get(index)) {
            let readings = Readings {
                problem: &problem,
                list,
                column: problem.coordinates.len() + 2 * index,
                residual,
                name,
            };
            figures.extend(readings.charts(model).map(
                |charts| json!({ "name": format!("{name} in {}", term.label), "charts": charts }),
            ));
        }
    }
    for Law {
        name,
        value,
        argument,
        range,
        ..
    } in run
        .problem
        .trial
        .laws
        .iter()
        .filter(|it| it.first.is_some())
        .take(MAX_FIGURES)
    {
        let (axis, Some(range)) = (problem.coordinates.len(), range) else {
            continue;
        };
        let column = problem.graph.column_at(axis);
        let value = problem
            .graph
            .substitute(&[*value], |_, e| (e == *argument).then_some(column))[0];
        let label = problem
            .graph
            .field_read(*argument)
            .map_or("", |read| &run.problem.fields[read.0].name);
        let through = Vec::from_iter(problem.coordinates.iter().map(|it| it.lo).chain([0.0]));
        figures.extend(
            curve(&problem, value, (&through, axis, *range), model)
                .map(|own| function(name, label, own)),
        );
    }
    let fields = problem
        .unknown_fields()
        .filter(|_| problem.is_observed())
        .unwrap_or_default();
    for field in fields.into_iter().take(MAX_FIGURES) {
        let &[axis] = &problem.arguments_of(field)[..] else {
            continue;
        };
        let (value, own) = (
            problem.graph.field(field, Derivative::default()),
            &problem.coordinates[axis],
        );
        let line = problem.home_of([field]).fixed_sample(1).and_then(|point| {
            curve(
                &problem,
                value,
                (
                    &point.coordinates.concat(),
                    axis,
                    problem.home_of([field]).hull()[axis],
                ),
                model,
            )
        });
        figures.extend(line.map(|line| function(&problem.fields[field].name, &own.name, line)));
    }
    figures
}

fn function(name: &str, argument: &str, mut line: Value) -> Value {
    (line["name"], line["colour"]) = (name.into(), "curve0".into());
    json!({ "name": name, "charts": [{ "x": argument, "y": name, "series": [line] }] })
}

/// An expression along one column of a point.
fn curve(
    problem: &Problem,
    value: Expr,
    (through, axis, range): (&[f64], usize, Interval),
    model: &mut Model,
) -> Result<Value> {
    let mut columns = Vec::from_iter(through.iter().map(|&at| vec![at; KNOTS]));
    columns[axis] = (0..KNOTS)
        .map(|knot| range.at(knot as f64 / (KNOTS - 1) as f64))
        .collect();
    let points = Points::new(columns);
    let (errors, values) = model(problem, value, &points)?;
    Ok(
        json!({ "places": [short(&points.coordinates[axis])], "values": short(&values), "errors": errors.map(|it| short(&it)) }),
    )
}

/// With the digits that a plot can show.
fn short(values: &[f64]) -> Vec<f64> {
    values
        .iter()
        .map(|value| format!("{value:.6e}").parse().unwrap_or(*value))
        .collect()
}

/// One quantity of one `observe`, whose values stand in `column` of the list.
struct Readings<'a> {
    problem: &'a Problem,
    list: &'a Points,
    column: usize,
    residual: Expr,
    name: &'a str,
}

impl Readings<'_> {
    fn charts(&self, model: &mut Model) -> Result<[Value; 2]> {
        let (axes, given) = (
            &self.problem.coordinates,
            &self.list.coordinates[self.column + 1],
        );
        let mut points = self.list.select(&thinned(
            &Vec::from_iter((0..self.list.count).filter(|&row| given[row] > 0.0)),
            MAX_DOTS,
        ));
        let observed = points.coordinates[self.column].clone();
        // With a reading of 0 and a `sigma` of 1, the residual is the quantity itself.
        (points.coordinates.iter_mut().enumerate().skip(axes.len()))
            .for_each(|(at, own)| own.fill(f64::from(at != self.column)));
        let fitted = model(self.problem, self.residual, &points)?.1;
        let misfits = Vec::from_iter(
            observed
                .iter()
                .zip(&fitted)
                .map(|(observed, fitted)| observed - fitted),
        );
        let groups = |axis: usize| {
            let mut groups = BTreeMap::<Vec<u64>, Vec<usize>>::new();
            for row in 0..points.count {
                let others = (0..axes.len())
                    .filter(|&it| it != axis)
                    .map(|it| points.coordinates[it][row].to_bits());
                groups.entry(others.collect()).or_default().push(row);
            }
            groups
        };
        let each = (0..axes.len().min(MAX_CURVES))
            .filter(|&axis| !axes[axis].is_listed())
            .map(|axis| (axis, groups(axis)));
        let dots = |name: &str, colour: &str, places: &[f64], values: &[f64]| json!({ "name": name, "colour": colour, "scattered": true, "places": [short(places)], "values": short(values) });
        let chart =
            |x: &str, y: &str, series: Vec<Value>| json!({ "x": x, "y": y, "series": series });
        let Some((axis, groups)) = each
            .min_by_key(|it| it.1.len())
            .filter(|it| it.1.len() <= MAX_CURVES)
        else {
            let (ends, label) = (
                Interval::spanning(fitted.iter().copied()),
                format!("fitted {}", self.name),
            );
            let line = json!({ "name": "fit", "colour": "text", "places": [[ends.lo, ends.hi]], "values": [ends.lo, ends.hi] });
            return Ok([
                chart(
                    &label,
                    self.name,
                    vec![dots("observed", "curve0", &fitted, &observed), line],
                ),
                chart(
                    &label,
                    "misfit",
                    vec![dots("observed − fitted", "curve0", &fitted, &misfits)],
                ),
            ]);
        };
        let (mut above, mut below) = (Vec::new(), Vec::new());
        for (index, rows) in groups.values().enumerate() {
            let (through, colour) = (
                points.select(&rows[..1]).coordinates.concat(),
                format!("curve{index}"),
            );
            let others = (0..axes.len())
                .filter(|&it| it != axis)
                .map(|it| format!("{} = {}", axes[it].name, rounded(through[it], 4)));
            let name = Some(Vec::from_iter(others).join(", "))
                .filter(|it| !it.is_empty())
                .unwrap_or("observed".to_owned());
            let pick = |all: &[f64]| Vec::from_iter(rows.iter().map(|&row| all[row]));
            let places = pick(&points.coordinates[axis]);
            let range = if axis == 0 {
                Interval::new(axes[0].lo, axes[0].hi)
            } else {
                Interval::spanning(places.iter().copied())
            };
            let mut line = curve(self.problem, self.residual, (&through, axis, range), model)?;
            line["colour"] = colour.as_str().into();
            above.extend([line, dots(&name, &colour, &places, &pick(&observed))]);
            below.push(dots(&name, &colour, &places, &pick(&misfits)));
        }
        Ok([
            chart(&axes[axis].name, self.name, above),
            chart(&axes[axis].name, "observed − fitted", below),
        ])
    }
}
