//! The sizes of unknowns, and of the networks' outputs inside the fields' forms.

use super::probe::{SampledResidual, rms};
use super::{Scale, Sizes};
use crate::diagnostic::Result;
use crate::problem::{Problem, Term};
use crate::symbolic::{Derivative, Evaluator, Expr, Graph, Node};

/// Enough for a root mean square that is right to a few percent.
const POINTS: usize = 512;

/// Residuals that equate each field to its guess, or to the known part of its ansatz.
pub fn hints(problem: &Problem, graph: &mut Graph) -> Result<Vec<SampledResidual>> {
    let mut known: Vec<(usize, Expr)> = (problem.trial.guesses.iter())
        .map(|guess| (guess.field, guess.value))
        .collect();
    for (field, form) in problem.trial.forms.iter().enumerate() {
        if form.is_some_and(|form| !form.positive) {
            let value = written_out(problem, graph, field, 0.0);
            let (zero, slope) = (graph.number(0.0), own_slope(graph, value, field));
            let at_rest = graph.substitute(&[value], |graph, e| {
                matches!(graph.node(e), Node::Field(..)).then_some(zero)
            })[0];
            known
                .extend((!graph.holds_field(slope) && at_rest != zero).then_some((field, at_rest)));
        }
    }
    if known.is_empty() {
        return Ok(Vec::new());
    }
    SampledResidual::all(&problem.fitting(graph, &known), graph)
}

/// A field in terms of the outputs, with the unknowns at their guesses.
fn written_out(problem: &Problem, graph: &mut Graph, field: usize, onset: f64) -> Expr {
    let leaf = graph.field(field, Derivative::default());
    let value = problem.trial.expand(graph, &[leaf], onset);
    problem.trial.at_guesses(graph, &value)[0]
}

fn own_slope(graph: &mut Graph, value: Expr, field: usize) -> Expr {
    let output = graph.field(field, Derivative::default());
    graph.partial(value, output)
}

/// Each output is scaled so that it moves its field by the field's own scale. An output on which
/// its field does not depend linearly stays as it is.
pub fn outputs(
    problem: &Problem,
    graph: &mut Graph,
    fields: &[Scale],
    onset: f64,
) -> Result<Vec<Scale>> {
    let mut outputs = fields.to_vec();
    for (field, form) in problem.trial.forms.iter().enumerate() {
        let (Some(form), Scale { offset, scale }) = (form, fields[field]) else {
            continue;
        };
        let mut value = written_out(problem, graph, field, onset);
        let mut output = Scale { offset: 0.0, scale };
        let own = graph.field(field, Derivative::default());
        if value == own {
            continue;
        }
        if form.positive {
            let level = if offset > 0.0 { offset } else { scale };
            value = graph.children(value).first().copied().unwrap_or(value);
            output.scale = (scale / level).min(1.0);
            if value == own {
                output.offset = level.ln();
            }
        }
        let slope = own_slope(graph, value, field);
        if graph.holds_field(slope) {
            output.scale = 1.0;
        } else {
            let region = problem.home_of([field]);
            let points = region.fixed_sample(POINTS)?;
            let size = rms(&points.evaluate(&Evaluator::new(graph, &[slope]))[0]);
            output.scale /= if size.is_normal() { size } else { 1.0 };
        }
        outputs[field] = output;
    }
    Ok(outputs)
}

/// Each unknown's scale: the magnitude of its guess or, if that is 0, the least value at which it
/// changes some residual by that residual's typical size.
pub fn unknowns(
    problem: &Problem,
    graph: &mut Graph,
    probes: &[SampledResidual],
    sizes: &Sizes,
) -> Result<Vec<f64>> {
    let typical = |probe: &SampledResidual| rms(&sizes.typical(probe).0);
    let mut scales = Vec::new();
    for (index, unknown) in problem.trial.unknowns.iter().enumerate() {
        if let Some(scale) = unknown
            .scale
            .or(Some(unknown.guess.abs()))
            .filter(|&it| it > 0.0)
        {
            scales.push(scale);
            continue;
        }
        let (leaf, mut sloped) = (graph.unknown(index), problem.clone());
        for Term { residuals, .. } in &mut sloped.terms {
            residuals
                .iter_mut()
                .for_each(|e| *e = graph.partial(*e, leaf));
        }
        sloped.graph = graph.clone();
        let slopes = SampledResidual::all(&sloped, graph)?;
        let ratios =
            (probes.iter().zip(&slopes)).map(|(probe, slope)| typical(probe) / typical(slope));
        let least = ratios.filter(|ratio| ratio.is_normal()).reduce(f64::min);
        scales.push(
            least
                .or(unknown.bounds.map(|(lo, hi)| hi - lo))
                .unwrap_or(1.0),
        );
    }
    Ok(scales)
}
