//! Which problems patches can take, and which they take best.

use super::{Problem, Term, TermKind};
use crate::geometry::Kind;
use crate::geometry::implicit::AXES;
use crate::settings::{NetworkSettings, Precision, Settings, Stage};

impl Problem {
    /// Whether patches can solve it in a reasonable time.
    pub fn fits_patches(&self) -> bool {
        self.coordinates.len() <= AXES
            && self.trial.groups.len() <= u64::BITS as usize
            && !self.terms.iter().any(|term| term.region.is_intricate())
    }

    /// Whether `auto` tries patches first. A network is better for families of parameters, and for
    /// shapes with thousands of facets. Past two coordinates, terms that read far from their point fill the factors.
    pub fn suits_patches(&self, stated: &Settings) -> bool {
        let is_open = |stage: &Stage| {
            let mut rest = stage.clone();
            (rest.steps, rest.time, rest.tolerance, rest.windows) = (None, None, None, None);
            rest.precision.take_if(|it| *it == Precision::F64);
            rest == Stage::default()
        };

        let is_local = |term: &Term| {
            self.coordinates
                .iter()
                .filter(|axis| !axis.is_listed())
                .count()
                <= 2
                || term.kind != TermKind::Equation
                || self.graph.joined_leaves(&term.residuals).is_empty()
        };
        let is_fit = self.is_fit();
        let suits = |term: &Term| (is_fit || term.kind != TermKind::Observation) && is_local(term);
        stated.network == NetworkSettings::default()
            && self.fits_patches()
            && stated.stages.len() <= 1
            && stated.stages.iter().all(is_open)
            && self.misfit_patches(stated).is_none()
            && (is_fit
                || self.trial.unknowns.is_empty()
                    && self.coordinates.iter().all(|axis| {
                        axis.kind != Kind::Parameter
                            || axis.is_listed()
                            || self.has_chart() && self.coordinates.len() < AXES
                    }))
            && self.terms.iter().all(suits)
    }
}
