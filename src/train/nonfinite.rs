//! Finds the term, the operation and the point behind a loss or gradient that is not finite.

use candle_core::{DType, Tensor};

use super::trainer::Trainer;
use crate::diagnostic::{Diagnostic, Result};
use crate::engine::Objective;
use crate::geometry::Points;
use crate::model::{Evaluation, Window};
use crate::plan::Plan;
use crate::problem::{Problem, Term, TermKind};
use crate::settings::Precision;
use crate::symbolic::{Evaluator, Expr, Node};

/// The most coordinates that a message lists, and the longest expression that it quotes.
const SHOWN_COORDINATES: usize = 8;
const SHOWN_CHARACTERS: usize = 160;

pub fn all_finite(tensor: &Tensor) -> Result<bool> {
    // Zero times a finite number is zero, so this sum cannot overflow.
    Ok((tensor * 0.0)?
        .sum_all()?
        .to_dtype(DType::F64)?
        .to_scalar::<f64>()?
        .is_finite())
}

/// Fails if the first step could not be taken.
pub fn check_start(plan: &Plan, trainer: &mut Trainer, window: &Window) -> Result<()> {
    trainer.points.fill(&mut trainer.loss, 0, &window.weights)?;
    let gradient = trainer.loss.gradient(&window.weights)?;
    if trainer.loss.last_value()?.is_finite() && all_finite(&gradient)? {
        Ok(())
    } else {
        Err(explain(plan, trainer, window, 0)?)
    }
}

/// Why step number `step` fails from the window's weights.
pub fn explain(plan: &Plan, trainer: &Trainer, window: &Window, step: usize) -> Result<Diagnostic> {
    let when = if step == 0 {
        "at the first step".to_owned()
    } else {
        format!("at step {}", step + 1)
    };
    let piece = &trainer.piece;
    let mut problem = piece.problem.clone();
    let mut evaluation = Evaluation::new(&plan.engine);
    let mut largest: Option<(f64, &Term, String)> = None;
    for (index, term) in piece.problem.terms.iter().enumerate() {
        if term.kind == TermKind::Initial && !piece.carried.is_empty() {
            continue;
        }
        let points = trainer.points.of_term(index, step)?;
        let graph = &mut problem.graph;
        let leaves = graph.trained_leaves(&term.residuals);
        let one = graph.number(1.0);
        let seeds: Vec<_> = term
            .residuals
            .iter()
            .map(|&residual| (residual, one))
            .collect();
        let roots = [term.residuals.clone(), graph.adjoints(&seeds, &leaves)].concat();

        let windows = std::slice::from_ref(window);
        let columns = evaluation.evaluate(&problem, windows, &roots, &points)?;
        for (number, (&root, column)) in roots.iter().zip(&columns).enumerate() {
            let Some(at) = column.iter().position(|value| !value.is_finite()) else {
                continue;
            };
            let point = points.select(&[at]);
            let fields = evaluation.evaluate(&problem, windows, &leaves, &point)?;
            let what = if number < term.residuals.len() {
                "the term"
            } else {
                "the slope of the term"
            };
            let message = format!(
                "{what} `{}` is not finite {when}: {} at {}",
                term.label,
                blame(&problem, root, &point, &leaves, &fields),
                place(&problem, &point)
            );
            let help =
                "keep the operation inside its domain, for example with `if`, `max` or `where`";
            return Ok(Diagnostic::error("not-finite", message)
                .at(term.span)
                .help(help));
        }
        for column in &columns[..term.residuals.len()] {
            let peak = column
                .iter()
                .map(|value| value.abs())
                .enumerate()
                .max_by(|a, b| a.1.total_cmp(&b.1));
            if let Some((at, size)) =
                peak.filter(|peak| largest.as_ref().is_none_or(|most| peak.1 > most.0))
            {
                largest = Some((size, term, place(&problem, &points.select(&[at]))));
            }
        }
    }

    let mut message = format!(
        "the loss or its gradient overflows {} {when}",
        trainer.precision
    );
    let mut span = None;
    if let Some((size, term, place)) = largest {
        message += &format!(
            ": the largest residual is {size:.3e}, of `{}` at {place}",
            term.label
        );
        span = Some(term.span);
    }
    let help = match trainer.precision {
        Precision::F32 => "rescale the problem or its weights, or use `--precision f64`",
        Precision::F64 => "rescale the problem or its weights",
    };
    Ok(Diagnostic {
        span,
        ..Diagnostic::error("not-finite", message).help(help)
    })
}

/// The operation under `root` that makes a value that is not finite out of finite ones.
fn blame(
    problem: &Problem,
    root: Expr,
    point: &Points,
    leaves: &[Expr],
    fields: &[Vec<f64>],
) -> String {
    let graph = &problem.graph;
    let nodes = graph.reachable(&[root]);
    let values = Evaluator::new(graph, &nodes).run(1, |node| {
        let field = leaves.iter().position(|&leaf| graph.node(leaf) == node);
        field.map_or_else(|| point.column(node), |field| &fields[field])
    });
    let value = |e: Expr| {
        nodes
            .binary_search(&e)
            .map_or(f64::NAN, |index| values[index][0])
    };
    let mut culprit = root;
    loop {
        let read = match *graph.node(culprit) {
            Node::Select(condition, a, b) => vec![if value(condition) != 0.0 { a } else { b }],
            _ => graph.children(culprit),
        };
        match read
            .into_iter()
            .find(|&operand| !value(operand).is_finite())
        {
            Some(operand) => culprit = operand,
            None => break,
        }
    }
    if let Node::Table(lookup) = graph.node(culprit) {
        let arguments: Vec<f64> = lookup.arguments.iter().map(|&e| value(e)).collect();
        return format!("{}; the term is", lookup.table.outside(&arguments));
    }
    let mut text = graph.print(culprit, |leaf| problem.leaf_name(leaf));
    if let Some((cut, _)) = text.char_indices().nth(SHOWN_CHARACTERS) {
        text.replace_range(cut.., "...");
    }
    format!(
        "`{text}` is {}",
        if value(culprit).is_nan() {
            "NaN"
        } else {
            "infinite"
        }
    )
}

fn place(problem: &Problem, point: &Points) -> String {
    let named = problem.coordinates.iter().zip(&point.coordinates);
    // Single precision prints enough digits to find the place.
    let mut parts: Vec<_> = (named.take(SHOWN_COORDINATES))
        .map(|(coordinate, column)| format!("{} = {:?}", coordinate.name, column[0] as f32))
        .collect();
    if problem.coordinates.len() > SHOWN_COORDINATES {
        parts.push("...".to_owned());
    }
    parts.join(", ")
}
