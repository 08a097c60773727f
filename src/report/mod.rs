//! The picture and the page of a run, and charts of numbers.

mod axes;
pub mod chart;
mod comparison;
mod figure;
mod heat;
mod lines;
pub mod page;
mod slice;
pub mod summary;
#[cfg(test)]
mod tests;

use std::iter::zip;

use crate::diagnostic::Result;
use crate::problem::Problem;
use crate::reference::{Model, Reference, Samples, Target};
use crate::symbolic::{Derivative, Expr};
use axes::Axis;
use comparison::Comparison;
use figure::{Panel, Row};
use heat::{Heat, Scale};
use lines::{Ink, Lines, Series};
use slice::Slice;

const MAX_ROWS: usize = 8;

/// Draws every field, beside its truth and error where there is a truth, as a PNG file.
pub fn solution(problem: &Problem, reference: &Reference, model: &mut Model) -> Result<Vec<u8>> {
    let quantities = quantities(problem, reference);
    let mut rows = Vec::new();
    for quantity in quantities.iter().take(MAX_ROWS) {
        rows.push(row(problem, quantity, model)?);
    }
    if let Some(last) = rows.last_mut().filter(|_| quantities.len() > MAX_ROWS) {
        last.remarks
            .push(format!("{} more not shown", quantities.len() - MAX_ROWS));
    }
    figure::png(&rows)
}

/// Something to draw, and its truth.
struct Quantity<'a> {
    name: String,
    expr: Expr,
    target: Option<&'a Target>,
}

impl<'a> Quantity<'a> {
    /// Its truth, if that is known only at points.
    fn table(&self) -> Option<&'a Samples> {
        let target = self.target.filter(|target| target.exact.is_none());
        target.map(|target| &target.samples)
    }
}

/// The fields, in their order, then the outputs that vary and the `let`s that have a truth.
fn quantities<'a>(problem: &Problem, reference: &'a Reference) -> Vec<Quantity<'a>> {
    // Fields are leaves that every equation has already put into the graph.
    let mut graph = problem.graph.clone();
    let fields = problem.fields.iter().enumerate();
    let mut named: Vec<(&str, Expr)> = fields
        .map(|(index, field)| (&*field.name, graph.field(index, Derivative::default())))
        .collect();
    let outputs = problem.outputs.iter().filter(|output| !output.is_number);
    named.extend(outputs.map(|output| (output.name.as_str(), output.expr)));
    for target in &reference.targets {
        if named.iter().all(|(name, _)| *name != target.name) {
            named.push((&target.name, target.expr));
        }
    }
    let quantity = |(name, expr): (&str, Expr)| Quantity {
        name: name.to_owned(),
        expr,
        target: reference.targets.iter().find(|target| target.name == name),
    };
    named.into_iter().map(quantity).collect()
}

fn row(problem: &Problem, quantity: &Quantity, model: &mut Model) -> Result<Row> {
    let Quantity { expr, target, .. } = *quantity;
    let mut slice = Slice::new(&problem.coordinates);
    let home = problem.home(&[expr]);
    if !problem.has_chart() {
        slice.meet(&home)?;
    }
    let mut remarks = Vec::new();
    let tabulated = quantity.table().map(|table| {
        slice.move_to(table).unwrap_or_else(|| {
            remarks.push("the reference's points are projected onto the plane".to_string());
            table.clone()
        })
    });
    remarks.splice(0..0, slice.caption());
    let grid = slice.grid();
    let fixed = problem.fixed_points(&grid, model)?;
    let inside = home.rows_inside(&fixed);
    let points = fixed.select(&inside);
    let mut shown = Samples {
        values: model(&[expr], &points)?.concat(),
        points,
    };

    let mut comparison = None;
    if let Some(target) = target {
        let tabulated = match tabulated {
            Some(truth) => Some((model(&[expr], &truth.points)?.concat(), truth)),
            None => None,
        };
        comparison = Some(Comparison::new(target, &mut shown, tabulated, &mut remarks));
        let rel_l2 = target.errors(model)?.rel_l2;
        if rel_l2.is_finite() {
            remarks.insert(0, format!("relative L2 error {}", axes::small(rel_l2)));
        }
    }

    // The grid is drawn whole, with blanks outside the domain.
    let is_exact = target.is_some_and(|target| target.exact.is_some());
    let on_grid = comparison.iter_mut().filter(|_| is_exact);
    let on_grid = on_grid.flat_map(|both| [&mut both.truth, &mut both.error]);
    for samples in on_grid.chain([&mut shown]) {
        let mut values = vec![f64::NAN; grid.count];
        for (&row, &value) in inside.iter().zip(&samples.values) {
            values[row] = value;
        }
        (samples.points, samples.values) = (grid.clone(), values);
    }
    let panels = match slice.free[..] {
        [x, y] => heat_maps(&slice, [x, y], &shown, comparison),
        _ => curves(&slice, &shown, comparison),
    };
    Ok(Row {
        name: quantity.name.clone(),
        remarks,
        panels,
    })
}

fn curves(slice: &Slice, shown: &Samples, comparison: Option<Comparison>) -> Vec<Panel> {
    let series = |label: &str, ink, samples: &Samples| Series {
        label: label.to_string(),
        ink,
        points: zip(
            samples.points.coordinates[0].clone(),
            samples.values.clone(),
        )
        .collect(),
    };
    let panel = |title: String, series| {
        Panel::Lines(Lines {
            title,
            x: slice.axis(0),
            series,
        })
    };
    let model = series("model", Ink::Model, shown);
    let Some(both) = comparison else {
        return vec![panel("model".to_string(), vec![model])];
    };
    let truth = series(both.title, Ink::Truth, &both.truth);
    let error = series("error", Ink::Error, &both.error);
    vec![
        panel(String::new(), vec![truth, model]),
        panel(both.error_title(), vec![error]),
    ]
}

fn heat_maps(
    slice: &Slice,
    [x, y]: [usize; 2],
    shown: &Samples,
    comparison: Option<Comparison>,
) -> Vec<Panel> {
    let panel = |title: &str, samples: &Samples, scale: Scale| {
        let columns = &samples.points.coordinates;
        Panel::Heat(Heat {
            title: title.to_string(),
            axes: [slice.axis(x), slice.axis(y)],
            to_scale: slice.is_spatial(),
            surface: heat::Surface::new(&columns[x], &columns[y], &samples.values),
            scale,
        })
    };
    let truth = comparison
        .iter()
        .flat_map(|comparison| &comparison.truth.values);
    let scale = Scale::Sequential(Axis::spanning(shown.values.iter().chain(truth).copied()));
    let mut panels = vec![panel("model", shown, scale.clone())];
    if let Some(both) = comparison {
        let both_signs = both.error.values.iter().flat_map(|&value| [value, -value]);
        let signed = Scale::Diverging(Axis::spanning(both_signs));
        panels.push(panel(both.title, &both.truth, scale));
        panels.push(panel(&both.error_title(), &both.error, signed));
    }
    panels
}
