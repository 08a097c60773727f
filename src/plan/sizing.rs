//! Sizes the network, the batch and the learning rate for the budget.

use super::analyse::Facts;
use super::cost::{self, Processor, Size};
use super::tuning::*;
use super::{Allowance, points, precision};
use crate::diagnostic::Result;
use crate::network::Design;
use crate::settings::Settings;

pub struct Sizing {
    pub design: Design,
    pub size: Size,
    /// The points of each term.
    pub points: Vec<usize>,
    /// The steps that each stage is expected to take in one window.
    pub steps: Vec<f64>,
    /// Whether any stage is expected to end by time.
    timed: bool,
}

/// The largest rung of the ladder for which the budget has enough steps.
pub fn choose(
    facts: &Facts,
    settings: &Settings,
    processor: Processor,
    design: impl Fn(Rung) -> Design,
) -> Result<Sizing> {
    let columns = cost::columns(&facts.problem, &facts.channels);
    let on = |rung| Sizing::new(facts, settings, processor, &columns, rung, design(rung));
    let more = (facts.problem.coordinates.len() as f64 / FEW_STEPS_COORDINATES).max(1.0);
    let mut chosen = on(LADDER[0])?;
    let nearly_all = (NEARLY_FREE * chosen.steps.iter().sum::<f64>()).max(LADDER[1].steps);
    for (index, &rung) in LADDER.iter().enumerate().skip(1) {
        let pays = |sizing: &Sizing| match sizing.timed {
            true => sizing.steps.iter().sum::<f64>() >= more * rung.steps.min(nearly_all),
            false => index <= UNTIMED_RUNG,
        };
        match on(rung).ok().filter(pays) {
            Some(sizing) => chosen = sizing,
            None => break,
        }
    }
    Ok(chosen)
}

impl Sizing {
    fn new(
        facts: &Facts,
        settings: &Settings,
        processor: Processor,
        columns: &[usize],
        rung: Rung,
        design: Design,
    ) -> Result<Self> {
        let problem = &facts.problem;
        let size = Size::of(&design, problem)?;
        let points: Vec<usize> = (problem.terms.iter().zip(&facts.options))
            .map(|(term, stated)| {
                (stated.points).unwrap_or(points::first_order(problem, term, rung))
            })
            .collect();
        let each = points.iter().zip(columns);
        let columns = each
            .map(|(&points, &columns)| points as f64 * columns as f64)
            .sum();

        let (mut steps, mut timed, mut start) = (Vec::new(), false, 0.0);
        for (index, stage) in settings.stages.iter().enumerate() {
            let each =
                cost::step_seconds(size, columns, stage.optimizer, precision(stage), processor);
            let allowance = Allowance::of(settings, index, start);
            let by_steps = allowance.steps.map_or(f64::INFINITY, |steps| steps as f64);
            let by_time = (allowance.seconds).map_or(f64::INFINITY, |seconds| seconds / each);
            timed |= by_time < by_steps;
            start += each * by_steps.min(by_time);
            steps.push(by_steps.min(by_time) / settings.windows() as f64);
        }
        Ok(Self {
            design,
            size,
            points,
            steps,
            timed,
        })
    }
}

/// The peak rate, rounded to two digits for `config.yaml`.
pub fn learning_rate(steps: f64, coordinates: usize) -> f64 {
    let rate = (RATE * (RATE_STEPS / steps).sqrt()).clamp(LEAST_RATE, MOST_RATE);
    let rate = rate * (FULL_RATE_COORDINATES / coordinates as f64).min(1.0);
    let scale = 10f64.powi(1 - rate.log10().floor() as i32);
    (rate * scale).round() / scale
}
