//! The random streams of a run.

use crate::random::Random;

/// The uses of random numbers. Each has its own stream, so that none shifts another's draws.
#[derive(Clone, Copy)]
pub enum Stream {
    Frequencies,
    Weights,
    Fit,
    /// The points of one group of terms at one step. No generator then has state to save.
    Points {
        step: usize,
        group: usize,
    },
    /// Which of a larger set of points the step takes.
    Choice {
        step: usize,
        group: usize,
    },
    /// A group's points for validating a stage, and for the run's summary.
    Validation(usize),
    Summary(usize),
    /// The new neurons of a network that grows at this step.
    Growth(usize),
}

impl Stream {
    pub fn open(self, seed: u64) -> Random {
        let (kind, group, step) = match self {
            Stream::Frequencies => (0, 0, 0),
            Stream::Weights => (0, 0, 1),
            Stream::Fit => (0, 0, 2),
            Stream::Points { step, group } => (0, group, 3 + step),
            Stream::Choice { step, group } => (1, group, step),
            Stream::Validation(group) => (2, group, 0),
            Stream::Summary(group) => (3, group, 0),
            Stream::Growth(step) => (4, 0, step),
        };
        Random::stream(
            seed ^ (group as u64).rotate_right(24),
            kind << 56 | step as u64,
        )
    }
}
