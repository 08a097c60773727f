//! The size of each field, from the balance of the equations.

use std::collections::BTreeSet;
use std::f64::consts::PI;

use super::probe::{SampledResidual, mean, of_kind, resting, rms};
use crate::geometry::{Coordinate, Kind};
use crate::problem::{Problem, TermKind};
use crate::random::Random;
use crate::symbolic::Derivative;

/// Two estimates of a size that differ by less than this factor agree.
const ROUGHLY: f64 = 4.0;

pub struct Sizes {
    pub offsets: Vec<f64>,
    /// Each field's magnitude, or 0 until it is estimated.
    pub scales: Vec<f64>,
    /// What a derivative along each coordinate multiplies the shortest wave by.
    pub rates: Vec<f64>,
    /// The same for the longest wave that fits the domain.
    slow_rates: Vec<f64>,
    /// The shortest wave's share of each field's size.
    detail: Vec<f64>,
    /// Each field's own index, or that of its real part: a source drives both parts of a complex field.
    real: Vec<usize>,
}

fn rate(rates: &[f64], derivative: &Derivative) -> f64 {
    derivative.axes().iter().map(|&axis| rates[axis]).product()
}

impl Sizes {
    pub fn new(
        problem: &Problem,
        offsets: Vec<f64>,
        scales: Vec<f64>,
        wavenumbers: &[f64],
    ) -> Self {
        let slowest =
            |axis: &Coordinate| if axis.periodic { 2.0 * PI } else { PI } / (axis.hi - axis.lo);
        let slow_rates: Vec<f64> = problem.coordinates.iter().map(slowest).collect();
        let rates = wavenumbers.iter().zip(&slow_rates);
        Self {
            rates: rates.map(|(fast, slow)| fast.max(*slow)).collect(),
            slow_rates,
            detail: vec![1.0; scales.len()],
            real: (problem.fields.iter().enumerate())
                .map(|(index, field)| index - usize::from(field.imaginary))
                .collect(),
            offsets,
            scales,
        }
    }

    /// What a derivative multiplies the size of a field by.
    fn rate(&self, field: usize, derivative: &Derivative) -> f64 {
        let fast = self.detail[field] * rate(&self.rates, derivative);
        fast.max(rate(&self.slow_rates, derivative))
    }

    /// A change of phase mixes the two parts of a complex field, so they have one size.
    pub fn pair(&mut self) {
        for field in (0..self.scales.len()).filter(|&field| self.real[field] != field) {
            let scale = self.scales[field - 1].max(self.scales[field]);
            self.scales[field - 1..=field].fill(scale);
        }
    }

    /// The residual and its slopes in a typical state.
    pub fn typical(&self, probe: &SampledResidual) -> (Vec<f64>, Vec<Vec<f64>>) {
        let mut random = Random::new(0);
        probe.at(|field, derivative| {
            let size = self.scales[field] * self.rate(field, derivative);
            resting(&self.offsets, field, derivative) + size * (2.0 * random.uniform() - 1.0)
        })
    }

    /// How much the residual moves with each entry of its Φ, for a field of scale 1, in a typical state.
    fn parts(&self, probe: &SampledResidual) -> Vec<f64> {
        let (_, slopes) = self.typical(probe);
        slopes
            .iter()
            .zip(&probe.phi)
            .map(|(slope, (field, derivative))| rms(slope) * self.rate(*field, derivative))
            .collect()
    }

    /// The square of the probe's residual if its fields were wrong by their own size.
    pub fn square(&self, probe: &SampledResidual) -> f64 {
        let parts = self.parts(probe).into_iter().zip(&probe.phi);
        let square: f64 = parts
            .map(|(part, (field, _))| (part * self.scales[*field]).powi(2))
            .sum();
        if probe.kind != TermKind::Condition {
            return square;
        }
        // A condition such as `integral(u^2) = 1` must not let the zero field pass, however
        // small a part of the domain the solution fills.
        let (missed, slopes) = probe.at(|_, _| 0.0);
        match rms(&missed) {
            missed if missed > 0.0 && slopes.iter().all(|slope| rms(slope) == 0.0) => {
                square.min((ROUGHLY * missed).powi(2))
            }
            _ => square,
        }
    }

    pub fn growth(&self, problem: &Problem, probes: &[SampledResidual]) -> f64 {
        let time = &problem.coordinates[0];
        let starts = (problem.terms.iter()).any(|term| term.kind == TermKind::Initial);
        if time.kind != Kind::Time || !starts {
            return 0.0;
        }
        let mut fastest: f64 = 0.0;
        for probe in of_kind(probes, TermKind::Equation) {
            let mut random = Random::new(0);
            let (_, slopes) = probe.at(|field, derivative| match derivative.order() {
                0 => self.offsets[field] + self.scales[field] * (2.0 * random.uniform() - 1.0),
                _ => 0.0,
            });
            let place = |field, axes: &[usize]| probe.position(field, axes);
            let changing = probe.phi.iter().filter(|read| read.1.axes() == [0]);
            for &(field, _) in changing.filter(|read| place(read.0, &[0, 0]).is_none()) {
                if let (Some(value), Some(rate)) = (place(field, &[]), place(field, &[0])) {
                    let rates = slopes[value]
                        .iter()
                        .zip(&slopes[rate])
                        .map(|(value, rate)| (-value / rate).max(0.0));
                    fastest = fastest.max(mean(rates));
                }
            }
        }
        fastest * (time.hi - time.lo)
    }

    /// The scale at which the field balances the probe's known part and, if `others`, its other fields.
    fn balancing(&self, probe: &SampledResidual, field: usize, others: bool) -> f64 {
        let (known, _) = probe.at_rest(&self.offsets);
        let (mut own, mut rest) = (0.0, rms(&known));
        for (part, (other, _)) in self.parts(probe).into_iter().zip(&probe.phi) {
            if *other == field || (!others && self.real[*other] == self.real[field]) {
                own += part;
            } else if others {
                rest = rest.hypot(part * self.scales[*other]);
            }
        }
        let linear = Some(rest / own).filter(|scale| scale.is_normal());
        linear.map_or(0.0, |scale| self.held_back(probe, field, scale, rest))
    }

    /// `scale`, or the lower one at which the field's nonlinear reaction terms alone balance `rest`.
    fn held_back(&self, probe: &SampledResidual, field: usize, scale: f64, rest: f64) -> f64 {
        let Some(place) = probe.position(field, &[]) else {
            return scale;
        };
        let slopes = |size: f64| {
            let (_, mut slopes) = probe.at(|other, derivative| match derivative.order() {
                0 if other == field => self.offsets[other] + size,
                0 => self.offsets[other],
                _ => 0.0,
            });
            slopes.swap_remove(place)
        };
        let resting = slopes(0.0);
        let fits = |size: &f64| {
            let changes = slopes(*size).into_iter().zip(&resting);
            size * mean(changes.map(|(slope, resting)| (slope - resting).abs())) <= ROUGHLY * rest
        };
        let halves = std::iter::successors(Some(scale), |size| Some(size / 2.0));
        halves
            .take(f64::MANTISSA_DIGITS as usize)
            .find(fits)
            .unwrap_or(scale)
    }

    /// The size of the longest wave that the probe's source raises, if that source has mostly one sign.
    /// Even a narrow source of that kind raises the field all over the domain.
    fn spreading(&self, probe: &SampledResidual, field: usize) -> f64 {
        let (known, _) = probe.at_rest(&self.offsets);
        let net = mean(known.iter().copied()).abs();
        if 2.0 * net <= mean(known.iter().map(|value| value.abs())) {
            return 0.0;
        }
        let reads = self.typical(probe).1.into_iter().zip(&probe.phi);
        let own: f64 = (reads.filter(|(_, read)| self.real[read.0] == self.real[field]))
            .map(|(slope, (_, derivative))| rms(&slope) * rate(&self.slow_rates, derivative))
            .sum();
        let linear = Some(net / own).filter(|scale| scale.is_normal());
        linear.map_or(0.0, |scale| self.held_back(probe, field, scale, net))
    }

    /// Estimates each field's magnitude by balancing its terms against the source terms. A field
    /// without data or a source, such as a pressure, is balanced against the other fields.
    pub fn balance(&mut self, problem: &Problem, probes: &[SampledResidual]) {
        let fields = 0..self.scales.len();
        let mut readers = vec![Vec::new(); fields.len()];
        for probe in probes {
            for field in BTreeSet::from_iter(probe.phi.iter().map(|read| read.0)) {
                readers[field].push(probe);
            }
        }
        let reading = |field: usize| readers[field].iter().copied();
        let drives = |probe: &&SampledResidual, field: usize| {
            let highest = probe.phi.iter().map(|read| read.1.order()).max();
            (probe.phi.iter()).any(|read| read.0 == field && Some(read.1.order()) == highest)
        };
        for field in fields.clone() {
            let driven = || reading(field).filter(|probe| drives(probe, field));
            let is_stated = problem.fields[field].scale.is_some();
            let of_data = if is_stated { 0.0 } else { self.scales[field] };
            let sourced = driven().map(|probe| self.balancing(probe, field, false));
            let fine = sourced.fold(of_data, f64::max);
            let spread = driven().map(|probe| self.spreading(probe, field));
            let broad = spread.fold(0.0, f64::max);
            let is_broad = broad > ROUGHLY * fine;
            if !is_stated {
                self.scales[field] = if is_broad { broad } else { fine };
            }
            if is_broad && ROUGHLY * broad > self.scales[field] {
                self.detail[field] = fine / broad;
            }
        }
        self.pair();
        let mut open: BTreeSet<usize> = fields.filter(|&field| self.scales[field] == 0.0).collect();
        // A field that found no balance is tried again only when a neighbour has got a size.
        let mut untried = open.clone();
        while let Some(&first) = open.first() {
            let (field, scale) = match untried.pop_first() {
                Some(field) => {
                    let scales = reading(field).map(|probe| self.balancing(probe, field, true));
                    (field, scales.fold(0.0, f64::max))
                }
                None if self.offsets[first] == 0.0 => (first, 1.0),
                None => (first, self.offsets[first].abs()),
            };
            if scale != 0.0 {
                self.scales[field] = scale;
                open.remove(&field);
                let neighbours = reading(field).flat_map(|probe| &probe.phi);
                untried.extend(neighbours.map(|read| read.0).filter(|it| open.contains(it)));
            }
        }
    }
}
