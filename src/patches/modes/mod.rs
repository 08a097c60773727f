//! Eigenvalues and their modes, in rounds of solving, estimating and refining.
//!
//! The terms read `A u = μ B u`, where μ is the eigenvalue or its square. On each mesh, `pencil` factors
//! `A − σ B` at a shift σ, and `krylov` finds the modes nearest to it.

mod krylov;
mod layers;
mod pencil;

use std::time::Instant;

use serde::{Deserialize, Serialize};

use super::estimate::Estimate;
use super::mesh::Mesh;
use super::refine::{Change, Spectrum as Decay};
use super::system::System;
use super::{End, Limits, Progress, Report, Setup, Solution, Workshop};
use crate::diagnostic::Result;
use crate::linalg::lanes::{add_scaled, inner};
use crate::plan::tuning::design::*;
use crate::plan::tuning::patches as usual;
use crate::problem::Spectrum;
use krylov::Pair;
use pencil::Pencil;

#[derive(Clone, Serialize, Deserialize)]
pub struct Modes {
    pub mesh: Mesh,
    changes: Vec<Change>,
    scales: Vec<f64>,
    /// The last ones, each with its μ: those asked for, ascending, and then the spare ones.
    found: Vec<(f64, Solution)>,
    shift: Option<f64>,
    rounds: usize,
    /// The last indicator, and the lowest estimate with the rounds since it.
    indicated: f64,
    best: f64,
    idle_rounds: usize,
}

impl Setup {
    fn spectrum(&self) -> &Spectrum {
        self.problem
            .spectrum
            .as_ref()
            .expect("only a spectrum has modes")
    }

    /// Where a field is complex, each mode comes with its multiple by i.
    fn copies(&self) -> usize {
        1 + usize::from(self.problem.fields.iter().any(|field| field.imaginary))
    }
}

impl Spectrum {
    fn eigenvalue(&self, value: f64) -> f64 {
        if self.is_squared {
            value.max(0.0).sqrt()
        } else {
            value
        }
    }

    fn linear(&self, eigenvalue: f64) -> f64 {
        if self.is_squared {
            eigenvalue * eigenvalue
        } else {
            eigenvalue
        }
    }

    /// What puts the wanted ones first.
    fn rank(&self, value: f64) -> f64 {
        self.near
            .map_or(value, |near| (self.eigenvalue(value) - near).abs())
    }

    /// The shift for eigenvalues like these, which ascend.
    fn shift(&self, values: &[f64], old: f64, round: usize) -> f64 {
        let [first, .., last] = values[..] else {
            return old;
        };
        let range = (last - first).max(CLUSTER * (first - old).abs());
        let Some(near) = self.near.map(|near| self.linear(near)) else {
            return first - (CLEARANCE * range).max(APPROACH * (first - old));
        };
        let wide = values
            .windows(2)
            .filter(|pair| pair[1] - pair[0] > CLUSTER * range);
        let gaps = wide.map(|pair| pair[0] + PLACES_IN_GAP[round % 2] * (pair[1] - pair[0]));
        let outside = [first - CLEARANCE * range, last + CLEARANCE * range]
            .into_iter()
            .filter(|_| !(first..=last).contains(&near));
        gaps.chain(outside)
            .min_by(|a, b| (a - near).abs().total_cmp(&(b - near).abs()))
            .unwrap_or(old)
    }
}

impl Modes {
    pub fn new(setup: &Setup) -> Self {
        Self {
            mesh: setup.first_mesh(setup.extent, setup.first_degrees()),
            changes: Vec::new(),
            scales: vec![1.0; setup.fields()],
            found: Vec::new(),
            shift: None,
            rounds: 0,
            indicated: 1.0,
            best: f64::MAX,
            idle_rounds: 0,
        }
    }

    pub fn is_sound(&self, setup: &Setup) -> bool {
        setup.problem.spectrum.is_some()
            && setup.admits(&self.mesh, &self.changes)
            && self.scales.len() == setup.fields()
            && self.found.iter().all(|it| it.1.fits(setup))
    }

    pub fn wanted(&self, setup: &Setup) -> Vec<Solution> {
        self.found
            .iter()
            .take(setup.spectrum().count)
            .map(|it| it.1.clone())
            .collect()
    }

    /// The pairs near a shift that suits them, with the wanted ones first. For the lowest, the shift comes up
    /// from below, so that it passes none. Also says whether it has come to rest.
    fn search<'a>(
        &mut self,
        shop: &'a mut Workshop,
        (system, has_layers): (&'a System, bool),
        limits: &Limits,
    ) -> Result<Option<(Pencil<'a>, Vec<Pair>, bool)>> {
        let setup = shop.setup.clone();
        let (spectrum, mut pencil) = (
            setup.spectrum(),
            Pencil::new(shop, system, self.scales.clone()),
        );
        let mut count = setup.copies()
            * (spectrum.count + SPARE_MODES + (SPARE_SHARE * spectrum.count as f64) as usize);
        let mut starts = Vec::from_iter(self.found.iter().map(|it| it.1.on(&setup, &system.space)));
        let mut shift = match (self.shift, spectrum.near) {
            (Some(shift), _) => shift,
            (None, Some(near)) if near != 0.0 => {
                spectrum.linear(near) * (1.0 - CLUSTER * PLACES_IN_GAP[0])
            }
            (None, near) => {
                pencil.far_below(has_layers && near.is_none())?
                    * if near.is_some() { ITERATION_SHARE } else { 1.0 }
            }
        };
        for attempt in 1.. {
            let (is_first, is_last) = (self.shift.is_none(), attempt == MOST_SHIFTS);
            let tolerance = if is_first {
                ITERATION_SHARE
            } else {
                (ITERATION_SHARE * self.indicated.min(1.0)).max(ROUNDING)
            };
            let Some(mut pairs) = pencil
                .factor(shift, limits)?
                .then(|| {
                    krylov::nearest(
                        &mut pencil,
                        &starts,
                        count,
                        (tolerance, if is_first { 0 } else { RESTARTS }, limits),
                    )
                })
                .transpose()?
                .flatten()
            else {
                break;
            };
            pairs.sort_by(|a, b| a.value.total_cmp(&b.value));
            let values = Vec::from_iter(pairs.iter().map(|it| it.value));
            let (next, reach) = (
                spectrum.shift(&values, shift, self.rounds),
                values
                    .iter()
                    .map(|it| (it - shift).abs())
                    .fold(0.0, f64::max),
            );
            pairs.sort_by(|a, b| spectrum.rank(a.value).total_cmp(&spectrum.rank(b.value)));
            let wanted = &pairs[..pairs.len().min(setup.copies() * spectrum.count)];
            let is_settled =
                match (spectrum.near, wanted.last()) {
                    (_, None) => true,
                    // All that are nearer to `near` than the last wanted one must be within reach of the shift.
                    (Some(near), Some(last)) => {
                        [-1.0, 1.0].iter().all(|sign| {
                            (spectrum.linear(
                                (near + sign * spectrum.rank(last.value))
                                    .max(if spectrum.is_squared { 0.0 } else { f64::MIN }),
                            ) - shift)
                                .abs()
                                <= reach * (1.0 + SAME)
                        }) && (!is_first || attempt > 1)
                            || pairs.len() < count
                    }
                    (None, _) => {
                        shift < values[0] && (values[0] - shift) * CLEARANCE <= values[0] - next
                    }
                };
            if is_settled || is_last {
                self.shift = Some(next);
                return Ok(Some((pencil, pairs, is_settled)));
            }
            count += if spectrum.near.is_some() && attempt > 1 {
                setup.copies() * SPARE_MODES
            } else {
                0
            };
            (shift, starts) = (next, pairs.into_iter().map(|it| it.weights).collect());
        }
        Ok(None)
    }

    pub fn round(
        &mut self,
        shop: &mut Workshop,
        report: &mut Report,
        limits: &Limits,
    ) -> Result<Progress> {
        let Some(mut system) = shop.affordable((&self.mesh, &self.changes), limits)? else {
            return Ok((Some(End::Unaffordable), None));
        };
        let mut has_layers = false;
        for _ in (0..MOST_HALVINGS).take_while(|_| self.rounds == 0) {
            let changes = layers::changes(shop, &system)?;
            if changes.is_empty() {
                break;
            }
            let Some(finer) = shop.affordable((&system.space.mesh, &changes), limits)? else {
                break;
            };
            (system, has_layers) = (finer, true);
        }
        let (setup, clock, tolerance, noise, mut next) = (
            &*shop.setup.clone(),
            Instant::now(),
            shop.tolerance,
            shop.noise,
            self.clone(),
        );
        let (spectrum, space) = (setup.spectrum(), &system.space);
        let Some((mut pencil, pairs, is_settled)) =
            next.search(shop, (&system, has_layers), limits)?
        else {
            return Ok((
                Some(if limits.says_stop() {
                    End::Stopped
                } else {
                    End::Diverged
                }),
                None,
            ));
        };
        let mut pairs =
            pencil.orthonormal(pairs, WITHIN_ERRORS * self.indicated.min(CLUSTER * CLUSTER));
        let count = spectrum.count.min(pairs.len());
        pairs[..count].sort_by(|a, b| a.value.total_cmp(&b.value));
        let (mut decays, mut total, mut scales) = (
            vec![Decay::default(); space.leaves.len()],
            None::<Estimate>,
            vec![0.0; setup.fields()],
        );
        let mut indicators = Vec::new();
        for pair in &pairs[..count] {
            let (estimate, own) = pencil.estimate(pair)?;
            space.add_spectra(
                setup,
                &pair.weights,
                |field, _| own[field].powi(-2),
                &mut decays,
            );
            let largest = own.iter().copied().fold(0.0, f64::max);
            add_scaled(&mut scales, (largest * count as f64).recip(), &own);
            indicators.push(estimate.total());
            match &mut total {
                Some(total) => add_scaled(&mut total.blocks, 1.0, &estimate.blocks),
                None => total = Some(estimate),
            }
        }
        let (indicated, shift) = (indicators.iter().copied().fold(0.0, f64::max), pencil.shift);
        let moved = self.moved(&pencil, &pairs, count);
        let calibration = if self.found.is_empty() {
            usual::MOST_CALIBRATION
        } else {
            (moved / (self.indicated - indicated).max(self.indicated / 2.0))
                .clamp(usual::LEAST_CALIBRATION, usual::MOST_CALIBRATION)
        };
        let imaginary = pairs[..count]
            .iter()
            .map(|it| (it.imaginary / (it.value - shift)).abs())
            .fold(0.0, f64::max);
        let unsettled = pairs[..count]
            .iter()
            .map(|it| it.residual)
            .fold(0.0, f64::max);
        let is_whole = count == spectrum.count && is_settled;
        let error = if is_whole {
            (calibration * indicated)
                .max(imaginary)
                .max(unsettled)
                .min(1.0)
        } else {
            1.0
        };
        let share_of_change = (error / moved).min(1.0);
        let eigenvalue = |(index, pair): (usize, &Pair)| {
            let before = self.found.get(index).map_or(pair.value, |it| it.0);
            let gap = (share_of_change * (pair.value - before)).hypot(error * (pair.value - shift));
            (
                spectrum.eigenvalue(pair.value),
                spectrum.eigenvalue(pair.value + gap)
                    - spectrum.eigenvalue(pair.value - gap).max(
                        2.0 * spectrum.eigenvalue(pair.value)
                            - spectrum.eigenvalue(pair.value + gap),
                    ),
            )
        };
        let eigenvalues = Vec::from_iter(
            pairs[..count]
                .iter()
                .enumerate()
                .map(eigenvalue)
                .map(|(value, width)| (value, width / 2.0)),
        );
        let is_complex =
            imaginary > WITHIN_ERRORS * calibration * indicated && imaginary > tolerance;
        let is_negative = spectrum.is_squared
            && pairs[..count]
                .iter()
                .any(|it| it.value < -WITHIN_ERRORS * error * (it.value - shift).abs());
        let cause = match () {
            () if !is_settled && spectrum.near.is_none() => {
                Some("there is no lowest eigenvalue; check the signs, or state `near`")
            }
            () if is_complex => {
                Some("some of these eigenvalues are complex, and only real ones can be found")
            }
            () if is_negative => Some("the square of an eigenvalue is negative; check the signs"),
            () => None,
        };
        let Some(total) = total else {
            return Ok((Some(End::Diverged), None));
        };
        *report = Report {
            errors: vec![if is_negative { 1.0 } else { error }; setup.fields()],
            share_of_change,
            fault: system.fault(setup, &total),
            eigenvalues,
            cause: cause.map(str::to_owned),
            ..Report::new(&total)
        };
        let errors = if is_whole {
            system.blamed(&decays, &total)
        } else {
            vec![1.0; decays.len()]
        };
        let enough = (usual::ROUND_GAIN * inner(&errors, &errors).sqrt()).max(
            if is_whole && error > tolerance {
                tolerance / calibration / 2.0
            } else {
                0.0
            },
        );
        next.changes = system.changes_for(setup, &decays, &errors, enough);
        next.found = pairs
            .into_iter()
            .map(|pair| {
                (
                    pair.value,
                    pencil.solution(pair.weights, spectrum.eigenvalue(pair.value)),
                )
            })
            .collect();
        next.idle_rounds = if error < self.best / usual::IDLE_GAIN {
            0
        } else {
            self.idle_rounds + 1
        };
        next.best = if next.idle_rounds == 0 {
            error
        } else {
            self.best
        };
        let patience = if error < 1e3 * noise || cause.is_some() {
            usual::IDLE_ROUNDS_AT_NOISE
        } else {
            usual::IDLE_ROUNDS
        };
        let end = match error <= tolerance && self.rounds > 0 {
            true => Some(End::Converged),
            false => {
                (next.idle_rounds >= patience || next.changes.is_empty()).then_some(End::Stalled)
            }
        };
        shop.note_speed(&system, 1, clock.elapsed().as_secs_f64());
        *self = Self {
            mesh: system.space.mesh,
            scales,
            rounds: self.rounds + 1,
            indicated,
            ..next
        };
        Ok((end, Some(self.found[0].1.clone())))
    }

    /// How far the last round's modes lie from those of like eigenvalues now.
    fn moved(&self, pencil: &Pencil, pairs: &[Pair], count: usize) -> f64 {
        let now = Vec::from_iter(pairs.iter().flat_map(|pair| {
            pencil
                .with_copies(&pair.weights)
                .into_iter()
                .map(|it| (pair.value, pencil.samples(&it)))
        }));
        let of = |((value, mode), pair): (&(f64, Solution), &Pair)| {
            let mut rest = pencil.samples(&mode.on(pencil.setup(), &pencil.system.space));
            let reach =
                (CLUSTER * (pair.value - pencil.shift).abs()).max((value - pair.value).abs());
            let alike = Vec::from_iter(
                now.iter()
                    .filter(|it| (it.0 - pair.value).abs() <= reach)
                    .map(|it| &it.1),
            );
            // Modes of two eigenvalues need not be orthogonal.
            for own in alike.iter().cycle().take(4 * alike.len()) {
                let share = inner(own, &rest);
                add_scaled(&mut rest, -share, own);
            }
            inner(&rest, &rest).sqrt()
        };
        self.found
            .iter()
            .zip(&pairs[..count])
            .map(of)
            .fold(f64::MIN_POSITIVE, f64::max)
    }
}
