//! Fits the networks to the spec's guesses, or to another run, before training.

use candle_core::Tensor;

use super::tuning::*;
use super::{Plan, Stream};
use crate::compile::{self, Ansatz};
use crate::diagnostic::{Diagnostic, Result};
use crate::engine::Loss;
use crate::network::Block;
use crate::optim;
use crate::problem::Problem;
use crate::settings::{Optimizer, Precision, Sampler, Stage};
use crate::symbolic::Evaluator;

/// The unknowns keep their own guesses.
pub fn fit(plan: &Plan, problem: &Problem, ansatz: &Ansatz, weights: &mut [f64]) -> Result<()> {
    let guesses = &problem.trial.guesses;
    if guesses.is_empty() {
        return Ok(());
    }
    let known: Vec<_> = guesses.iter().map(|it| (it.field, it.value)).collect();
    let fitting = problem.fitting(&mut problem.graph.clone(), &known);
    let program = compile::training(&fitting, ansatz)?;
    let mut loss = Loss::new(program.clone(), &plan.engine, Precision::F64)?;
    let sizes = guesses.iter().map(|it| plan.scaling.fields[it.field].scale);
    loss.set_weights(&sizes.map(|size| size.powi(-2)).collect::<Vec<_>>());
    let mut random = Stream::Fit.open(plan.seed);
    for (index, group) in program.groups.iter().enumerate() {
        let region = &fitting.terms[group.terms[0]].region;
        let points = region.sample(GUESS_POINTS, Sampler::Lhs, &mut random)?;
        for guess in group.terms.iter().map(|&term| &guesses[term]) {
            let values = points.evaluate(&Evaluator::new(&problem.graph, &[guess.value]));
            if !values[0].iter().all(|value| value.is_finite()) {
                let message = "this guess is not finite everywhere in the domain";
                let error = Diagnostic::error("not-finite", message).at(guess.span);
                return Err(error.help("keep each operation inside its domain"));
            }
        }
        loss.set_points(index, &points)?;
    }
    descend(
        plan,
        (&mut loss, &program.blocks),
        weights,
        ansatz.first_unknown(),
    )
}

/// Fits the fields that the model of `--from` has too, and takes its unknowns.
pub fn follow(plan: &Plan, problem: &Problem, ansatz: &Ansatz, weights: &mut [f64]) -> Result<()> {
    let Some(start) = &plan.start else {
        return Ok(());
    };
    weights[ansatz.first_unknown()..].copy_from_slice(&start.unknowns(problem, ansatz)?);
    let (mut graph, fields) = (
        problem.graph.clone(),
        Vec::from_iter((0..problem.fields.len()).filter(|&field| start.has(problem, field))),
    );
    let known = Vec::from_iter(
        fields
            .iter()
            .enumerate()
            .map(|(column, &field)| (field, graph.column(column))),
    );
    let fitting = problem.fitting(&mut graph, &known);
    let program = compile::training(&fitting, ansatz)?;
    let mut loss = Loss::new(program.clone(), &plan.engine, Precision::F64)?;
    loss.set_weights(&Vec::from_iter(
        fields
            .iter()
            .map(|&field| plan.scaling.fields[field].scale.powi(-2)),
    ));
    for (index, group) in program.groups.iter().enumerate() {
        let mut points = fitting.terms[group.terms[0]].region.sample(
            GUESS_POINTS,
            Sampler::Lhs,
            &mut Stream::Fit.open(plan.seed),
        )?;
        let columns = fields
            .iter()
            .map(|&field| {
                Ok(start
                    .values(problem, field, &points)?
                    .unwrap_or(vec![0.0; points.count]))
            })
            .collect::<Result<Vec<_>>>()?;
        points.coordinates.extend(columns);
        loss.set_points(index, &points)?;
    }
    descend(
        plan,
        (&mut loss, &program.blocks),
        weights,
        ansatz.first_unknown(),
    )
}

/// Lowers a loss by the first `count` weights.
fn descend(
    plan: &Plan,
    (loss, blocks): (&mut Loss, &[Block]),
    weights: &mut [f64],
    count: usize,
) -> Result<()> {
    let (optimizer, steps) = match weights.len() {
        ..=GUESS_LM_WEIGHTS => (Optimizer::Lm, GUESS_LM_STEPS),
        _ => (Optimizer::Lbfgs, GUESS_LBFGS_STEPS),
    };
    let stage = Stage {
        optimizer,
        ..Stage::default()
    };
    let mut fitted = Tensor::new(&*weights, &plan.engine.device)?;
    let mut optimizer = optim::build(&stage, blocks, &fitted)?;
    let mut failed = false;
    for _ in 0..steps {
        let step = optimizer.step(loss, &mut fitted, 0.0)?;
        // After one failure a quasi-Newton method starts afresh, which may still help.
        let is_stuck = std::mem::replace(&mut failed, !step.succeeded) && failed;
        if is_stuck || step.loss(loss)? < GUESS_LOSS {
            break;
        }
    }

    weights[..count].copy_from_slice(&fitted.to_vec1()?[..count]);
    Ok(())
}
