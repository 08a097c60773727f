//! Tells a slab's error in time from its error in space.

use crate::patches::Setup;
use crate::patches::newton::Solved;
use crate::patches::refine::Change;
use crate::patches::system::System;
use crate::plan::tuning::march::*;

/// A slab's errors, and what would bring them to the aim.
pub struct Errors {
    pub in_time: f64,
    pub in_space: f64,
    pub stretch: f64,
    pub changes: Vec<Change>,
}

impl Errors {
    /// Each box's error is its own in space, and the slab's in time.
    pub fn new(
        setup: &Setup,
        system: &System,
        solved: &Solved,
        tolerance: f64,
        is_rough: bool,
    ) -> Self {
        let (mut spectra, mut errors) = system.indicators(setup, solved);
        let mut in_time: f64 = 0.0;
        for (spectrum, error) in spectra.iter_mut().zip(&mut errors) {
            let share = if spectrum.tail() > 0.0 {
                spectrum.outer[0] / spectrum.tail()
            } else {
                1.0
            };
            in_time = in_time.hypot(*error * share.sqrt());
            *error *= (1.0 - share).sqrt();
            (spectrum.outer[0], spectrum.is_fixed[0]) = (0.0, true);
        }
        let order = f64::from(system.space.leaves[0].degrees[0]) * ORDER_SHARE;
        let stretch = (AIM * tolerance / in_time)
            .powf(order.recip())
            .clamp(LEAST_STRETCH, MOST_STRETCH);
        let in_space = errors.iter().map(|it| it * it).sum::<f64>().sqrt();
        // A slab that is far too long spoils the spectra in space too.
        let refines = in_space > tolerance / 2.0
            && (in_time <= tolerance
                || in_space > SPACE_FIRST * in_time
                || is_rough && in_space > in_time);
        let changes = if refines {
            system.changes_for(setup, &spectra, &errors, AIM * tolerance)
        } else {
            Vec::new()
        };
        Self {
            in_time,
            in_space,
            stretch,
            changes,
        }
    }
}
