//! The learning rate, as a function of the share of a stage's budget that is spent.

use crate::settings::Schedule;

/// Where the Scaled Muon paper's schedule ends.
const FINAL_RATE: f64 = 1e-8;
/// The factor by which `exponential` falls over a stage.
const EXPONENTIAL_FALL: f64 = 1e-3;

/// `libm` gives the same bits on every platform.
pub fn rate(schedule: Schedule, peak: f64, spent: f64) -> f64 {
    peak * match schedule {
        Schedule::Piecewise => {
            let decayed = ((spent - 0.2) / 0.6).clamp(0.0, 1.0);
            libm::pow((FINAL_RATE / peak).min(1.0), decayed)
        }
        Schedule::Cosine => 0.5 + 0.5 * libm::cos(std::f64::consts::PI * spent),
        Schedule::Exponential => libm::pow(EXPONENTIAL_FALL, spent),
        Schedule::Constant => 1.0,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn schedules_pass_through_their_defining_points() {
        for (schedule, spent, expected) in [
            (Schedule::Piecewise, 0.2, 1e-2),
            (Schedule::Piecewise, 0.5, 1e-5),
            (Schedule::Piecewise, 0.8, 1e-8),
            (Schedule::Piecewise, 1.0, 1e-8),
            (Schedule::Cosine, 0.0, 1e-2),
            (Schedule::Cosine, 0.5, 5e-3),
            (Schedule::Exponential, 1.0, 1e-5),
            (Schedule::Constant, 0.9, 1e-2),
        ] {
            let found = rate(schedule, 1e-2, spent);
            assert!(
                (found / expected - 1.0).abs() < 1e-12,
                "{schedule} at {spent}: {found}"
            );
        }
        assert_eq!(rate(Schedule::Piecewise, 1e-10, 0.9), 1e-10);
    }
}
