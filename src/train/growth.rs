//! When a network should grow, and how it does so without changing its function.
//!
//! A step of Levenberg-Marquardt costs the cube of the network's size. So the coarse shape of a
//! solution is learnt by a small network, and a larger one only refines it.

use candle_core::{DType, Device, Tensor};

use super::judge::Record;
use super::model::Window;
use crate::compile::Ansatz;
use crate::diagnostic::Result;
use crate::network::Design;
use crate::problem::Problem;
use crate::random::Random;

/// Steps between reviews.
pub const REVIEW: usize = 20;
/// A network has stalled when its best loss falls by less than this factor between reviews.
const STALLED: f64 = 1.5;
/// The steps that the larger network must still get: after a stall, and without one.
const FEWEST_STEPS: f64 = 80.0;
const PLENTY_OF_STEPS: f64 = 400.0;
/// Two matrices of this size squared fit in the solver's memory.
const MOST_WEIGHTS: usize = 8000;
/// A step budget does not say how long its user will wait.
const MOST_WEIGHTS_UNTIMED: usize = 2500;

pub enum Verdict {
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
}

impl Review<'_> {
    pub fn verdict(&self, problem: &Problem) -> Verdict {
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
        // Digits that come cheaply are worth having, and a last half digit that does not is not.
        if (within(1.0) && self.gain < 4.0) || (within(4.0) && self.gain < STALLED) {
            return Verdict::Converged;
        }
        if within(1.0) {
            return Verdict::GoOn;
        }
        let Some(network) = self.network else {
            return Verdict::GoOn;
        };
        let larger = larger(&network.design);
        let size = Ansatz::size_of(problem, &larger);
        let step_seconds = seconds / steps as f64 * (size as f64 / network.size() as f64).powf(2.5);
        let (most, steps_left) = match self.seconds_left {
            Some(seconds) => (MOST_WEIGHTS, seconds / step_seconds),
            None => (MOST_WEIGHTS_UNTIMED, f64::INFINITY),
        };
        let affordable = self.gain < STALLED && steps >= 2 * REVIEW && steps_left >= FEWEST_STEPS;
        let cheap = steps >= 6 * REVIEW && steps_left >= PLENTY_OF_STEPS;
        if size <= most && size > network.size() && (affordable || cheap) {
            Verdict::Grow(larger)
        } else {
            Verdict::GoOn
        }
    }
}

/// About 1.6 times the weights.
fn larger(design: &Design) -> Design {
    let wider = |width: usize| (width as f64 * 1.27).ceil() as usize;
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
