//! When a network should grow, and how it does so without changing its function.
//!
//! A step of Levenberg-Marquardt costs the cube of the network's size. So the coarse shape of a
//! solution is learnt by a small network, and a larger one only refines it.

use candle_core::{DType, Device, Tensor};

use super::validation::Record;
use crate::compile::Ansatz;
use crate::diagnostic::Result;
use crate::model::Window;
use crate::network::Design;
use crate::plan::tuning::*;
use crate::problem::Problem;
use crate::random::Random;

pub enum Decision {
    GoOn,
    Grow(Design),
    Converged,
}

/// What a review knows.
pub struct Review<'a> {
    pub record: Record,
    /// The factor by which the best loss fell since the last one.
    pub gain: f64,
    pub tolerance: Option<f64>,
    /// The network, if it may grow.
    pub network: Option<&'a Ansatz>,
    /// None where steps bound the stage, whose course must then not depend on a clock.
    pub seconds_left: Option<f64>,
    /// What the device has room and time for.
    pub most_weights: usize,
}

impl Review<'_> {
    pub fn decide(&self, problem: &Problem) -> Decision {
        let Record {
            residual,
            steps,
            seconds,
            ..
        } = self.record;
        let within = |factor: f64| {
            self.tolerance
                .is_some_and(|tolerance| residual <= factor * tolerance)
        };
        // Stop once within the tolerance, unless the loss still falls quickly. Also stop if it
        // stalls just outside the tolerance.
        if (within(1.0) && self.gain < STILL_GAINING)
            || (within(NEARLY_WITHIN) && self.gain < STALLED)
        {
            return Decision::Converged;
        }
        if within(1.0) {
            return Decision::GoOn;
        }
        let Some(network) = self.network else {
            return Decision::GoOn;
        };
        let larger = larger(&network.design);
        let size = Ansatz::size_of(problem, &larger);
        let step_seconds =
            seconds / steps as f64 * (size as f64 / network.size() as f64).powf(STEP_COST_POWER);
        let (most, steps_left) = match self.seconds_left {
            Some(seconds) => (self.most_weights, seconds / step_seconds),
            None => (MOST_WEIGHTS_UNTIMED, f64::INFINITY),
        };
        let affordable =
            self.gain < STALLED && steps >= STEPS_BEFORE_STALL && steps_left >= FEWEST_STEPS_LEFT;
        let cheap = steps >= STEPS_BEFORE_GROWTH && steps_left >= PLENTY_OF_STEPS_LEFT;
        if size <= most && size > network.size() && (affordable || cheap) {
            Decision::Grow(larger)
        } else {
            Decision::GoOn
        }
    }
}

fn larger(design: &Design) -> Design {
    let wider = |width: usize| (width as f64 * WIDENING).ceil() as usize;
    let mut design = design.clone();
    design.width = wider(design.width);
    if let Some(sines) = &mut design.sines {
        sines.width = wider(sines.width);
    }
    design
}

/// New neurons read the layer below with random weights, and no old neuron reads them yet.
pub fn grow(
    problem: &Problem,
    window: &Window,
    design: &Design,
    random: &mut Random,
) -> Result<Window> {
    let old = &window.ansatz;
    let mut ansatz = old.redesigned(problem, design, random);
    for (new, old) in ansatz.networks.iter_mut().zip(&old.networks) {
        new.frequencies.clone_from(&old.frequencies);
    }
    let (mut weights, known) = (
        ansatz.initial_weights(random),
        window.weights.to_dtype(DType::F64)?.to_vec1::<f64>()?,
    );
    for (new, old) in ansatz.blocks().iter().zip(&old.blocks()) {
        for (row, values) in weights[new.range()]
            .chunks_mut(new.columns)
            .zip(known[old.range()].chunks(old.columns))
        {
            row[..old.columns].copy_from_slice(values);
            row[old.columns..].fill(0.0);
        }
    }
    Ok(Window {
        ansatz,
        weights: Tensor::new(weights, &Device::Cpu)?,
        until: window.until,
    })
}
