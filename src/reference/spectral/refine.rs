//! Halves the time step until the solution has settled, and estimates its error.

use std::time::Instant;

use super::galerkin::{Galerkin, March};
use super::pulses::Pulses;
use super::{Note, Solution, transform};
use crate::diagnostic::{Diagnostic, Result};
use crate::problem::{Evolution, Read, Resolution};
use crate::symbolic::Evaluator;

/// The change under a halved step that is small enough.
const TOLERANCE: f64 = 1e-8;
/// The share of a source that the steps may get wrong. It falls slowly at a jump in time.
const MAX_MISSED: f64 = 1e-4;
/// Two marches of a few steps could agree by chance.
const MIN_STEPS: usize = 40;
/// From then on, each march is announced.
const QUIET_SECONDS: f64 = 3.0;
/// The limits of one march. The work counts transformed values.
const MAX_STEPS: usize = 1 << 20;
const MAX_WORK: f64 = 1e10;

pub fn solve(
    evolution: &Evolution,
    resolution: Resolution,
    quadratic: bool,
    note: Note,
) -> Result<Solution> {
    let clock = Instant::now();
    let fine = Galerkin::new(evolution, resolution, quadratic)?;
    let halved = Resolution {
        modes: resolution.modes / 2,
        ..resolution
    };
    let coarse = Galerkin::new(evolution, halved, quadratic)?;
    let time = &evolution.coordinates[0];
    let start = transform::grid(&evolution.coordinates, resolution.points, time.lo);
    let start = start.evaluate(&Evaluator::new(&evolution.graph, &evolution.initial));

    let pulses = Pulses::new(evolution, resolution.times);
    let mut previous: Option<Solution> = None;
    // The share of the time that each of the last marches lasted, if they failed.
    let mut lasted: Vec<f64> = Vec::new();
    let first = MIN_STEPS.div_ceil(resolution.times - 1).next_power_of_two();
    let mut substeps = first;
    loop {
        let steps = substeps * (resolution.times - 1);
        let is_last = substeps > first
            && (2 * steps > MAX_STEPS || 2.0 * steps as f64 * fine.work() > MAX_WORK);
        if clock.elapsed().as_secs_f64() > QUIET_SECONDS {
            note(&format!(
                "spectral reference: trying {steps} steps; fewer `modes` take less time"
            ));
        }
        match fine.march(substeps) {
            Ok(mut march) => {
                // The data themselves, so that what the modes miss of them counts as an error.
                for (field, values) in march.fields.iter_mut().enumerate() {
                    if let Some(state) = evolution.state(Read::value(field)) {
                        let given = values.iter_mut().zip(&start[state]);
                        let given = given.filter(|(_, given)| given.is_finite());
                        given.for_each(|(value, given)| *value = *given);
                    }
                }
                let mut solution = Solution {
                    steps,
                    time_error: f64::INFINITY,
                    space_error: f64::INFINITY,
                    misfit: misfit(evolution, &march)?,
                    fields: march.fields,
                };
                let before = previous.as_ref().map_or(f64::INFINITY, |it| it.time_error);
                if let Some(previous) = previous {
                    solution.time_error = distance(&solution.fields, &previous.fields);
                }
                let change = solution.time_error;
                let missed = pulses.missed(substeps);
                if is_last || (change <= 1e-4 && missed <= MAX_MISSED) {
                    if let Ok(coarse) = coarse.march(substeps) {
                        solution.space_error = distance(&solution.fields, &coarse.fields);
                    }
                    let is_rounding = change < 1e-6 && change > before / 1.2;
                    if is_last
                        || is_rounding
                        || change <= TOLERANCE.max(solution.space_error / 100.0)
                    {
                        solution.time_error = change.max(missed);
                        return Ok(solution);
                    }
                }
                previous = Some(solution);
                lasted.clear();
            }
            Err(taken) => {
                let share = taken as f64 / steps as f64;
                let at = time.lo + share * (time.hi - time.lo);
                // An unstable step fails after a few steps. A singularity stays where it is.
                let agree = |earlier: &&f64| (**earlier - share).abs() < 0.02 * share;
                if taken >= 256 && lasted.iter().rev().take_while(agree).count() >= 2 {
                    let message = format!("the solution blows up near {} = {at:.3e}", time.name);
                    return Err(Diagnostic::error("spectral", message)
                        .help("check the signs in the equations, or end the time sooner"));
                }
                if is_last {
                    let message = format!(
                        "the solution is not finite past {} = {at:.3e}, even with {steps} steps",
                        time.name
                    );
                    return Err(Diagnostic::error("spectral", message).help(
                        "it blows up, or terms outside the linear part are too stiff for so many `modes`",
                    ));
                }
                previous = None;
                lasted.push(share);
            }
        }
        substeps *= 2;
    }
}

/// The worst relative residual of an equation that the data must meet by themselves.
fn misfit(evolution: &Evolution, march: &March) -> Result<f64> {
    let mut worst: f64 = 0.0;
    for (equation, [residual, size]) in evolution.equations.iter().zip(&march.misfits) {
        let misfit = (residual / size).sqrt();
        if misfit > 1e-2 {
            let label = &equation.label;
            let message = format!("the data do not meet `{label}`: they miss it by {misfit:.1e}");
            return Err(Diagnostic::error("spectral", message).help(
                "a first velocity must have no divergence, and the source of a Poisson equation no mean",
            ));
        }
        worst = worst.max(misfit);
    }
    Ok(worst)
}

/// The worst relative L2 distance of a field. One that is all but 0 beside the others is measured
/// against a millionth of the largest.
fn distance(fields: &[Vec<f64>], others: &[Vec<f64>]) -> f64 {
    use crate::reference::measure::{norm, worse};
    let sizes: Vec<f64> = fields.iter().map(|it| norm(it.iter().copied())).collect();
    let floor = (1e-6 * sizes.iter().copied().fold(0.0, f64::max)).max(f64::MIN_POSITIVE);
    let pairs = fields.iter().zip(others).zip(sizes);
    pairs
        .map(|((a, b), size)| norm(a.iter().zip(b).map(|(a, b)| a - b)) / size.max(floor))
        .fold(0.0, worse)
}
