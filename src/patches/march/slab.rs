//! One slab of time: it is solved, and then accepted, or shortened or refined and tried again.

use serde::{Deserialize, Serialize};

use super::course::{Attempt, Course, Task};
use super::slab_errors::Errors;
use crate::diagnostic::Result;
use crate::patches::coarsen::Coarsening;
use crate::patches::mesh::Mesh;
use crate::patches::newton::{Linearised, Newton, Outcome, Solved};

use crate::patches::space::Space;
use crate::patches::system::{Shift, System};
use crate::patches::{Limits, Setup, Solution, Workshop};
use crate::plan::tuning::march::*;
use crate::plan::tuning::patches::MOST_FACTORISATIONS;
use crate::symbolic::Interval;

/// Where a march by slabs stands.
#[derive(Clone, Serialize, Deserialize)]
pub struct Slabs {
    /// The next slab's mesh, and the last try at it.
    pub mesh: Mesh,
    tried: Option<Solution>,
    /// The tries since the last slab.
    tries: usize,
    /// The length and the error in time of the last of those.
    last_try: Option<(f64, f64)>,
    scales: Vec<f64>,
    /// The least scales of the next slab, so that a field that passes through 0 is not measured by that.
    fading: Vec<f64>,

    /// Whether slabs have crowded towards some time.
    is_crowded: bool,
    onset: Onset,
    factored: Option<Factored>,
}

/// The start, or the last time at which the data jumped. Data that clash there leave a layer in
/// which no relative accuracy can be had, and which soon fades.
#[derive(Clone, Default, Serialize, Deserialize)]
struct Onset {
    time: f64,
    /// The end and the scales of the first try. A thin layer must not be measured by its own spread.
    outlook: Option<(f64, Vec<f64>)>,
    /// Whether a shorter slab has proved hardly better.
    is_rough: bool,
    /// The share of what the last slab leaves unmet that the next one meets. Below 1, it eases a clash in.
    easing: f64,
}

/// What made the factors that are kept for the next slab, so that a resumed run can make them again.
#[derive(Clone, Serialize, Deserialize)]
struct Factored {
    mesh: Mesh,
    outline: Vec<usize>,
    earlier_slabs: usize,
    at: (Vec<f64>, Vec<f64>),
}

impl Onset {
    fn at(time: f64) -> Self {
        Self {
            time,
            easing: 1.0,
            ..Self::default()
        }
    }
}

impl Slabs {
    /// Tighter tolerances are met sooner by higher degrees.
    pub fn new(setup: &Setup, tolerance: f64) -> Self {
        let (digits, mut degrees) = (-tolerance.log10(), setup.first_degrees());
        let [least, per_digit] = TIME_DEGREE[setup.varying - 1];
        if setup.varying > 2 {
            let more = (SPACE_DEGREE_PER_DIGIT * digits) as u8;
            degrees[1..]
                .iter_mut()
                .filter(|it| **it > 0)
                .for_each(|it| *it = (*it + more).min(setup.last_degree(false)));
        }
        degrees[0] =
            (least + per_digit * digits).round() as u8 + 2 * setup.orders[0].saturating_sub(1);
        let mut own = Self {
            mesh: setup.opening_mesh(
                FIRST_SLAB * setup.extent[0].length(),
                degrees,
                AIM * tolerance,
            ),
            tried: None,
            tries: 0,
            last_try: None,
            scales: vec![1.0; setup.fields()],
            fading: Vec::new(),
            is_crowded: false,
            onset: Onset::at(setup.extent[0].lo),
            factored: None,
        };
        own.span(setup, own.onset.time, own.mesh.extent[0].length());
        own
    }

    fn now(&self) -> f64 {
        self.mesh.extent[0].lo
    }

    pub fn is_sound(&self, setup: &Setup, course: &Course) -> bool {
        let is_whole = |it: &Factored| {
            it.mesh.is_sound(setup.dimension)
                && it.at.1.len() == setup.fields()
                && course
                    .slabs
                    .get(it.earlier_slabs)
                    .is_some_and(|slab| slab.weights.len() == it.at.0.len())
        };
        self.tried.iter().all(|it| it.fits(setup))
            && self.factored.iter().all(is_whole)
            && self.scales.len() == setup.fields()
    }

    /// Gives the next slab about this length. It ends where the data jump, and leaves no sliver before that.
    fn span(&mut self, setup: &Setup, start: f64, length: f64) {
        let next = setup.next_stop(start);
        let count = ((next - start) / length / STRETCH).ceil();
        let end = if count <= 1.0 {
            next
        } else {
            start + length.min((next - start) / 2.0)
        };
        self.mesh.extent[0] = Interval::new(start, end);
    }

    /// The time from the onset to the next slab's end, as a share of all.
    fn age(&self, setup: &Setup) -> f64 {
        (self.mesh.extent[0].hi - self.onset.time) / setup.extent[0].length()
    }

    /// The system of the next slab, shortened until it follows what moves in the data.
    fn system(&mut self, course: &Course, shop: &Workshop) -> Result<System> {
        let (setup, mut mesh) = (&*shop.setup, self.mesh.clone());
        while !setup.follow_features_in_space(&mut mesh) {
            self.span(setup, self.now(), self.mesh.extent[0].length() / 2.0);
            mesh = self.mesh.clone();
        }
        let mut system = System::new(setup, Space::new(setup, mesh), &course.slabs, &shop.engine)?;
        self.is_crowded |= self.mesh.extent[0].length() < CROWDED * (self.now() - self.onset.time);
        let floor = if setup.varying > 1 {
            FLOOR
        } else if self.is_crowded {
            FLOOR_AT_A_ZERO
        } else {
            FLOOR_ON_A_LINE
        };
        system.floors = course.peaks.iter().map(|peak| floor * peak).collect();
        let outlook = self
            .onset
            .outlook
            .iter()
            .filter(|it| self.now() < it.0 && self.onset.is_rough);
        for scales in outlook
            .map(|it| &it.1)
            .chain((setup.varying > 1).then_some(&self.fading))
        {
            (system.floors.iter_mut().zip(scales))
                .for_each(|(floor, scale)| *floor = floor.max(*scale));
        }
        Ok(system)
    }

    /// The last slab's factors, if this one is so like it that they may serve.
    fn kept(
        &self,
        course: &Course,
        shop: &mut Workshop,
        newton: &Newton,
    ) -> Result<Option<Linearised>> {
        let (kept, mesh) = (shop.kept.take(), &newton.system.space.mesh);
        let is_alike = |it: &&Factored| {
            let ratio = mesh.extent[0].length() / it.mesh.extent[0].length();
            it.mesh.nodes == mesh.nodes
                && ratio.max(ratio.recip()) < ALIKE
                && it.outline == newton.system.outline()
        };
        let Some(own) = self.factored.as_ref().filter(is_alike) else {
            return Ok(None);
        };
        if kept.is_some() {
            return Ok(kept);
        }
        let space = Space::new(newton.setup, own.mesh.clone());
        let system = &System::new(
            newton.setup,
            space,
            &course.slabs[..own.earlier_slabs],
            &shop.engine,
        )?;
        let state = system.evaluate(newton.setup, &own.at.0, &mut shop.engine)?;
        Ok(Newton { system, ..*newton }.linearise(&state, &own.at.0, &own.at.1))
    }

    fn solve(
        &self,
        course: &Course,
        shop: &mut Workshop,
        system: &System,
        tolerance: f64,
        limits: &Limits,
    ) -> Result<Outcome> {
        let setup = &*shop.setup.clone();
        let held = |earlier: Option<&Solution>| {
            earlier.map_or_else(
                || shop.start(&system.space, false),
                |it| it.held_on(setup, &system.space),
            )
        };
        let first = held(self.tried.as_ref().or(course.slabs.last()));
        let at_rest = (self.onset.easing < 1.0).then(|| held(course.slabs.last()));
        let at_rest = at_rest
            .map(|it| system.evaluate(setup, &it, &mut shop.engine))
            .transpose()?;
        let (shift, least): (Shift, _) = (
            at_rest
                .as_ref()
                .map(|state| (state, 1.0 - self.onset.easing)),
            shop.noise * LEAST_NEWTON_SHARE,
        );
        let newton = Newton {
            setup,
            system,
            shift,
            limits,
            tolerance: (NEWTON_SHARE * tolerance).max(least),
            noise: (STALLED_NEWTON_SHARE * tolerance).max(least / NEWTON_SHARE),
            most_factorisations: MOST_FACTORISATIONS / 2,
            data: 0.0,
        };
        let kept = self.kept(course, shop, &newton)?;
        newton.solve(first, &self.scales, kept, &mut shop.engine)
    }

    pub fn attempt(
        &mut self,
        course: &mut Course,
        shop: &mut Workshop,
        task: Task,
    ) -> Result<Attempt> {
        let (overall, limits) = (task.tolerance, task.limits);
        let (system, setup) = (self.system(course, shop)?, &*shop.setup.clone());
        if !limits.admit(&system) {
            return Ok(Attempt::Unaffordable);
        }
        let (time, age) = (self.mesh.extent[0], self.age(setup));
        let tolerance = if self.onset.is_rough {
            (overall / age.powf(AGE_POWER)).min(overall.max(LOOSEST))
        } else {
            overall
        };
        let is_shortest =
            time.length() <= SHORTEST * (time.lo.abs() + SHORTEST * setup.extent[0].length());
        let solved = match self.solve(course, shop, &system, tolerance, limits)? {
            Outcome::Solved(solved) => *solved,
            Outcome::Stopped => return Ok(Attempt::Stopped),
            Outcome::Diverged => {
                (self.tried, self.factored) = (None, None);
                if age <= INSTANT * overall && self.onset.easing > LEAST_EASING && setup.varying > 1
                {
                    self.onset.easing *= AFTER_DIVERGENCE;
                    self.onset.is_rough = true;
                } else if is_shortest {
                    return Ok(Attempt::Blocked);
                } else {
                    self.tries += 1;
                    self.span(setup, time.lo, time.length() * AFTER_DIVERGENCE);
                }
                return Ok(Attempt::Rejected);
            }
        };
        if course.may_be_free() && self.onset.easing == 1.0 {
            course.free = Some(system.free(setup, &solved, &mut shop.engine)?);
        }
        let Errors {
            in_time,
            in_space,
            mut stretch,
            changes,
        } = Errors::new(setup, &system, &solved, tolerance, self.onset.is_rough);
        let solution = Solution {
            patches: system.space.patches.clone(),
            weights: solved.weights.clone(),
        };
        (self.mesh, self.tries) = (system.space.mesh.refined(&changes), self.tries + 1);
        self.scales.clone_from(&solved.scales);
        let power = self.power_of_length(in_time).filter(|_| setup.varying > 1);
        let is_onset = time.lo == self.onset.time && setup.varying > 1;
        if is_onset {
            self.onset
                .outlook
                .get_or_insert_with(|| (time.hi, solved.scales.clone()));
            if !self.onset.is_rough
                && power.is_some_and(|it| it < ROUGH_POWER)
                && in_time > tolerance
            {
                // They were chosen for a tolerance that no longer holds.
                (self.onset.is_rough, self.mesh) = (true, system.space.mesh.clone());
            }
            if self.onset.is_rough {
                stretch = stretch.min(
                    (tolerance / in_time / ALIKE)
                        .powf(ROUGH_POWER.recip())
                        .max(LEAST_STRETCH),
                );
            }
        }
        // What the last slab left unmet is a clash too, which no shorter slab can mend.
        let is_futile = !is_onset && power.is_some_and(|it| it < FUTILE_POWER) && in_time < LOOSEST;
        stretch = if is_futile { AFTER_REJECTION } else { stretch };
        if is_shortest && self.is_stuck(course, in_time) {
            return Ok(Attempt::Blocked);
        }
        let is_good =
            is_futile || in_time <= tolerance && (in_space <= tolerance || changes.is_empty());
        if !is_good && !is_shortest && self.tries < MOST_TRIES {
            self.span(
                setup,
                time.lo,
                time.length() * if in_time > tolerance { stretch } else { 1.0 },
            );
            (self.tried, self.factored) = (Some(solution), None);
            return Ok(Attempt::Rejected);
        }
        let stretch = if is_shortest {
            stretch.max(1.0)
        } else {
            stretch
        };
        course.is_rough = self.onset.is_rough;
        self.advance(
            setup,
            (&system, &solved, &solution),
            (tolerance, stretch),
            course.slabs.len(),
        );
        course
            .sums
            .add_slab(setup, &system.space, &solved.weights, task.earlier);
        course
            .sums
            .add_terms(setup, &system, &solved.estimate, time.length());
        course.note_scales(&solved.scales);
        course.slabs.push(solution);
        shop.work += solved.factorisations as f64 * system.pattern.flops;
        shop.kept = self.factored.is_some().then_some(solved.linear);
        Ok(Attempt::Accepted)
    }

    /// The power of the length that the error in time has gone with since the last try, if that tells.
    fn power_of_length(&mut self, error: f64) -> Option<f64> {
        let length = self.mesh.extent[0].length();
        let (longer, before) = self.last_try.replace((length, error))?;
        (before < ROUGH_ERROR && length < ROUGH_SHORTENING * longer)
            .then(|| (error / before).ln() / (length / longer).ln())
    }

    /// Of a slab of the least length: whether the march has met a singularity.
    fn is_stuck(&self, course: &Course, error: f64) -> bool {
        let (time, back) = (
            self.mesh.extent[0],
            course.slabs.len().checked_sub(MOST_SHORTEST),
        );
        let creeps = |it: usize| {
            course.slabs[it].patches.extent[0].lo
                > time.lo - 2.0 * MOST_SHORTEST as f64 * time.length()
        };
        error > LOOSEST && time.lo > self.onset.time || back.is_some_and(creeps)
    }

    /// Lays out the slab after one that is accepted.
    fn advance(
        &mut self,
        setup: &Setup,
        (system, solved, solution): (&System, &Solved, &Solution),

        (tolerance, mut stretch): (f64, f64),
        earlier_slabs: usize,
    ) {
        let (mesh, time) = (&system.space.mesh, self.mesh.extent[0]);
        let allowed = COARSENING * tolerance / (system.space.parts.len() as f64).sqrt();
        let coarser = Coarsening {
            setup,
            solution,
            scales: &solved.scales,
            allowed,
            changes: &[],
        }
        .of(&self.mesh);
        if self.tries > 1 && !self.onset.is_rough
            || solved.factorisations > 2
            || self.onset.easing < 1.0
        {
            stretch = stretch.min(AFTER_REJECTION);
        }
        // Factors that serve again save more than a slightly coarser mesh or a slightly longer slab would.
        let keeps = system.pattern.flops > WORTH_KEEPING * solved.weights.len() as f64
            && self.mesh.nodes == mesh.nodes
            && coarser.size() as f64 * ALIKE > mesh.size() as f64
            && stretch < ALIKE * ALIKE;
        if !keeps {
            (self.mesh, self.factored) = (coarser, None);
        } else if solved.factorisations > 0 {
            let (outline, at) = (system.outline(), solved.linear.at.clone());
            self.factored = Some(Factored {
                mesh: mesh.clone(),
                outline,
                earlier_slabs,
                at,
            });
        }
        let stretch = if keeps && stretch * STRETCH > 1.0 {
            1.0
        } else {
            stretch
        };
        self.onset.easing = (self.onset.easing * FASTER_EASING).min(1.0);
        if setup.jumps().any(|at| at == time.hi) {
            self.onset = Onset::at(time.hi);
        }
        self.span(setup, time.hi, time.length() * stretch);

        (self.tried, self.tries, self.last_try) = (None, 0, None);
        self.fading = solved.scales.iter().map(|scale| FADING * scale).collect();
    }
}
