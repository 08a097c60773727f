//! A fit's standard errors in the spec's own names, and what speaks against it.

use crate::diagnostic::Result;
use crate::linalg::lanes::add_scaled;
use crate::model::Uncertainty;
use crate::patches::{Solution, Statistics};
use crate::plan::tuning::fit::{CHI_DEVIATIONS, LEAST_CHI};
use crate::problem::Problem;

/// The share of a deviation over which a number's slope is taken.
const STEP: f64 = 1e-4;

/// `numbers` gives a solution's unknowns, and then its outputs that are numbers. Also gives any doubt.
pub fn uncertainty(
    problem: &Problem,
    statistics: &Statistics,
    solution: &Solution,
    numbers: &mut dyn FnMut(&Solution) -> Result<Vec<f64>>,
) -> Result<(Uncertainty, Option<String>)> {
    let (mut changes, unknowns) = (Vec::<Vec<f64>>::new(), &problem.trial.unknowns);
    for deviation in statistics
        .deviations
        .iter()
        .filter(|it| it.len() == solution.weights.len())
    {
        // Near a bound, a weight's deviation is far longer than its value's.
        let step = STEP
            / deviation[solution.patches.size..]
                .iter()
                .fold(1.0, |most, it| it.abs().max(most))
                .min(STEP.powi(-2));
        let mut at = |step: f64| {
            let mut moved = solution.clone();
            add_scaled(&mut moved.weights, step, deviation);
            numbers(&moved)
        };
        changes.push(
            at(step)?
                .iter()
                .zip(at(-step)?)
                .map(|(after, before)| (after - before) / (2.0 * step))
                .collect(),
        );
    }
    let covariance = |a: usize, b: usize| changes.iter().map(|it| it[a] * it[b]).sum::<f64>();
    let outputs = problem
        .outputs
        .iter()
        .filter(|it| it.is_number)
        .map(|it| &it.name);
    let is_known = statistics.degrees_of_freedom > 0
        || statistics.levels.iter().all(|it| it.estimate.is_none());
    let names = unknowns
        .iter()
        .map(|it| &it.name)
        .chain(outputs)
        .cloned()
        .enumerate();
    let names = Vec::from_iter(names.filter(|it| {
        is_known
            && !statistics.free.contains(&it.0)
            && !statistics.held.contains(&it.0)
            && covariance(it.0, it.0).is_finite()
    }));
    let fitted = || {
        names
            .iter()
            .filter(|it| it.0 < unknowns.len() && covariance(it.0, it.0) > 0.0)
    };
    let row = |a: usize| {
        fitted()
            .map(|(b, name)| {
                (
                    name.clone(),
                    covariance(a, *b) / covariance(a, a).sqrt() / covariance(*b, *b).sqrt(),
                )
            })
            .collect()
    };
    let mut noise: Vec<(String, f64)> = Vec::new();
    for level in &statistics.levels {
        let name = problem.terms[level.term]
            .observed
            .get(level.residual)
            .cloned()
            .unwrap_or_default();
        noise.extend(
            level
                .estimate
                .filter(|_| noise.iter().all(|it| it.0 != name))
                .map(|it| (name, it)),
        );
    }
    let freedom = statistics.degrees_of_freedom as f64;
    let reduced = (freedom > 0.0).then(|| statistics.chi_squared / freedom);

    let mut doubts = Vec::new();
    if let Some(reduced) =
        reduced.filter(|&it| it > LEAST_CHI.max(1.0 + CHI_DEVIATIONS * (2.0 / freedom).sqrt()))
    {
        doubts.push(format!(
            "the model does not fit: the misfit is {:.1} times the stated `sigma`",
            reduced.sqrt()
        ));
    } else if let Some(level) = statistics.levels.iter().find(|it| it.has_pattern) {
        doubts.push(format!(
            "the model does not fit: the misfit of `{}` has a pattern, which noise would not",
            problem.terms[level.term].label
        ));
    }
    let held = statistics.held.iter().filter_map(|&it| unknowns.get(it));
    doubts.extend(
        held.map(|it| format!("`{}` ends on a bound, so it has no standard error", it.name)),
    );
    doubts.extend((!statistics.is_settled).then(|| "the fit has not settled".to_owned()));
    let uncertainty = Uncertainty {
        standard_errors: names
            .iter()
            .map(|(at, name)| (name.clone(), covariance(*at, *at).sqrt()))
            .collect(),
        correlations: fitted()
            .map(|(at, name)| (name.clone(), row(*at)))
            .collect(),
        noise,
        reduced_chi_squared: reduced,
    };
    Ok((uncertainty, (!doubts.is_empty()).then(|| doubts.join("; "))))
}
