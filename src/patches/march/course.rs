//! One pass through time, by slabs or by steps.

use serde::{Deserialize, Serialize};

use super::slab::Slabs;
use super::steps::Steps;
use super::sums::Sums;
use crate::diagnostic::Result;
use crate::patches::mesh::Mesh;
use crate::patches::space::Space;
use crate::patches::{Limits, Setup, Solution, Workshop};
use crate::plan::tuning::march::SHORTEST;
use crate::symbolic::Interval;

/// What a pass has found so far.
#[derive(Clone, Serialize, Deserialize)]
pub struct Course {
    /// In order.
    pub slabs: Vec<Solution>,
    pub sums: Sums,
    /// The largest scale that each field has had.
    pub peaks: Vec<f64>,
    /// What every try at the start has found free.
    pub free: Option<Vec<usize>>,
    /// Whether the data have clashed at the last onset.
    pub is_rough: bool,
}

/// What takes a course further.
#[derive(Clone, Serialize, Deserialize)]
pub enum Front {
    Slabs(Box<Slabs>),
    Steps(Box<Steps>),
}

/// What an attempt is asked for.
#[derive(Clone, Copy)]
pub struct Task<'a> {
    pub tolerance: f64,
    pub limits: &'a Limits<'a>,
    /// The solution of the pass before.
    pub earlier: Option<&'a Solution>,
}

pub enum Attempt {
    Accepted,
    Rejected,
    /// No slab, however short, has a solution.
    Blocked,
    Unaffordable,
    Stopped,
}

impl Course {
    pub fn new(setup: &Setup) -> Self {
        Self {
            slabs: Vec::new(),
            sums: Sums::new(setup),
            peaks: vec![0.0; setup.fields()],
            free: None,
            is_rough: false,
        }
    }

    pub fn now(&self, setup: &Setup) -> f64 {
        self.slabs
            .last()
            .map_or(setup.extent[0].lo, |it| it.patches.extent[0].hi)
    }

    pub fn note_scales(&mut self, scales: &[f64]) {
        self.peaks
            .iter_mut()
            .zip(scales)
            .for_each(|(peak, scale)| *peak = peak.max(*scale));
    }

    /// Whether the start has yet to show that the fields are determined.
    pub fn may_be_free(&self) -> bool {
        self.slabs.is_empty() && self.free.as_ref().is_none_or(|it| !it.is_empty())
    }

    pub fn is_sound(&self, setup: &Setup) -> bool {
        let Sums {
            fields,
            losses,
            residuals,
            ..
        } = &self.sums;
        self.slabs.iter().all(|it| it.fits(setup))
            && [fields.len(), self.peaks.len()] == [setup.fields(); 2]
            && [losses.len(), residuals.len()] == [setup.problem.terms.len(); 2]
    }

    /// The slabs so far, and then their last state held on this mesh.
    pub fn held(&self, setup: &Setup, mut mesh: Mesh) -> Option<Solution> {
        let last = self.slabs.last()?;
        mesh.extent[0] = Interval::new(self.now(setup), setup.extent[0].hi);
        let space = Space::new(setup, mesh);
        let rest = Solution {
            weights: last.held_on(setup, &space),
            patches: space.patches,
        };
        Some(Solution::stack(&[&self.slabs[..], &[rest]].concat()))
    }
}

impl Setup {
    /// The times at which the data jump or kink.
    pub fn jumps(&self) -> impl Iterator<Item = f64> {
        self.features
            .planes
            .iter()
            .filter(|plane| plane.axis == 0)
            .map(|plane| plane.at())
    }

    /// The first time after this one that no slab may pass.
    pub fn next_stop(&self, now: f64) -> f64 {
        let windows =
            (1..self.windows).map(|it| self.extent[0].at(it as f64 / self.windows as f64));
        let stops = self.jumps().chain(
            windows.filter(|&at| self.jumps().all(|it| (it - at).abs() > SHORTEST * at.abs())),
        );
        stops
            .filter(|&at| at > now)
            .fold(self.extent[0].hi, f64::min)
    }
}

impl Front {
    pub fn new(setup: &Setup, tolerance: f64) -> Self {
        match setup.steps {
            true => Self::Steps(Steps::new(setup, tolerance).into()),
            false => Self::Slabs(Slabs::new(setup, tolerance).into()),
        }
    }

    pub fn mesh(&self) -> &Mesh {
        match self {
            Self::Slabs(own) => &own.mesh,
            Self::Steps(own) => &own.mesh,
        }
    }

    pub fn is_sound(&self, setup: &Setup, course: &Course) -> bool {
        self.mesh().is_sound(setup.dimension)
            && match self {
                Self::Slabs(own) => own.is_sound(setup, course),
                Self::Steps(own) => own.is_sound(setup),
            }
    }

    /// One that is stopped changes nothing.
    pub fn attempt(
        &mut self,
        course: &mut Course,
        shop: &mut Workshop,
        task: Task,
    ) -> Result<Attempt> {
        match self {
            Self::Slabs(own) => own.attempt(course, shop, task),
            Self::Steps(own) => {
                let slabs = std::mem::take(&mut course.slabs);
                let (before, count) = ((own.clone(), course.clone()), slabs.len());
                course.slabs = slabs;
                let attempt = own.attempt(course, shop, task)?;
                if matches!(attempt, Attempt::Stopped | Attempt::Unaffordable) {
                    let mut slabs = std::mem::take(&mut course.slabs);
                    slabs.truncate(count);
                    (*own, *course) = before;
                    course.slabs = slabs;
                }
                Ok(attempt)
            }
        }
    }
}
