//! `A − μ B` on one mesh.

use super::krylov::Pair;
use crate::diagnostic::Result;
use crate::geometry::Points;
use crate::linalg::lanes::{add_scaled, inner};
use crate::patches::estimate::Estimate;
use crate::patches::newton::{Linearised, Newton};
use crate::patches::system::{State, System};
use crate::patches::{Limits, Setup, Solution, Workshop};
use crate::plan::tuning::design::*;
use crate::random::Random;
use crate::symbolic::Evaluator;

pub struct Pencil<'a> {
    shop: &'a mut Workshop,
    pub system: &'a System,
    scales: Vec<f64>,
    pub shift: f64,
    linear: Option<Linearised>,
    /// For each polynomial, the root of the true volume that each of its nodes stands for, times its field's scale.
    roots: Vec<Vec<f64>>,
}

impl<'a> Pencil<'a> {
    pub fn new(shop: &'a mut Workshop, system: &'a System, scales: Vec<f64>) -> Self {
        let (setup, mut problem) = (&*shop.setup, shop.setup.problem.clone());
        let density = problem.density();
        let density = Evaluator::new(&problem.graph, &[density]);
        let roots = system
            .space
            .polynomials(setup)
            .map(|(_, field, _, volume)| {
                let each = Points::from_rows(&volume.points, setup.dimension)
                    .evaluate(&density)
                    .concat()
                    .into_iter()
                    .zip(&volume.projector.weights);
                each.map(|(density, weight)| {
                    (density * weight * volume.measure).sqrt() * setup.ansatz.scales[field].scale
                })
                .collect()
            });
        Self {
            roots: roots.collect(),
            shop,
            system,
            scales,
            shift: 0.0,
            linear: None,
        }
    }

    pub fn setup(&self) -> &Setup {
        &self.shop.setup
    }

    pub fn size(&self) -> usize {
        self.system.space.patches.size
    }

    pub fn solution(&self, mut weights: Vec<f64>, eigenvalue: f64) -> Solution {
        let setup = self.setup();
        weights.truncate(self.size());
        weights.push(
            setup
                .ansatz
                .weight_of(&setup.problem, setup.spectrum().unknown, eigenvalue),
        );
        Solution {
            patches: self.system.space.patches.clone(),
            weights,
        }
    }

    /// The states at μ = 0 and at some μ of the shift's size, and that μ.
    fn states(&mut self, weights: &[f64]) -> Result<(State, State, f64)> {
        let (setup, unit) = (
            &*self.shop.setup.clone(),
            Some(self.shift.abs())
                .filter(|it| it.is_normal())
                .unwrap_or(1.0),
        );
        let mut at = |value: f64| {
            let weights = self
                .solution(weights.to_vec(), setup.spectrum().eigenvalue(value))
                .weights;
            self.system.evaluate(setup, &weights, &mut self.shop.engine)
        };
        Ok((at(0.0)?, at(unit)?, unit))
    }

    fn state(&mut self, weights: &[f64], value: f64) -> Result<State> {
        let (mut state, other, unit) = self.states(weights)?;
        state
            .0
            .iter_mut()
            .zip(&other.0)
            .for_each(|(own, other)| own.blend(other, value / unit));
        Ok(state)
    }

    pub fn noise(&self, random: &mut Random) -> Vec<f64> {
        let (setup, mut weights) = (self.setup(), vec![0.0; self.size()]);
        for (_, field, polynomial, volume) in self.system.space.polynomials(setup) {
            volume.projector.fit(
                polynomial,
                &Vec::from_iter(
                    volume
                        .points
                        .iter()
                        .map(|_| self.scales[field] * random.normal()),
                ),
                &mut weights,
            );
        }
        weights
    }

    /// A value below the lowest eigenvalue: the lowest potential, which is `A 1/B 1`, less a typical `A/B` for noise.
    /// With layers, that is taken in the box where it is largest.
    pub fn far_below(&mut self, has_layers: bool) -> Result<f64> {
        let (setup, system, mut ratios) = (
            &*self.shop.setup.clone(),
            self.system,
            [Vec::new(), Vec::new()],
        );
        for (weights, ratios) in [
            system.space.fit(setup, |_, points| vec![1.0; points.len()]),
            self.noise(&mut Random::new(0)),
        ]
        .iter()
        .zip(&mut ratios)
        {
            let (rest, loaded, unit) = self.states(weights)?;
            for block in &system.blocks {
                let [own, other] =
                    [&rest, &loaded].map(|state| system.at_nodes(block, state, None).concat());
                ratios.push(Vec::from_iter(
                    own.iter()
                        .zip(other)
                        .filter(|it| (it.0 - it.1).abs() > DEPENDENT * it.0.abs())
                        .map(|(own, other)| unit * own / (own - other))
                        .filter(|it| it.is_normal()),
                ));
            }
        }
        let [potentials, sizes] = ratios;
        let median = |mut sizes: Vec<f64>| {
            sizes.sort_by(|a, b| a.abs().total_cmp(&b.abs()));
            sizes.get(sizes.len() / 2).map(|it| it.abs())
        };
        let typical = match has_layers {
            true => sizes.into_iter().filter_map(median).reduce(f64::max),
            false => median(sizes.concat()),
        };
        Ok(potentials.concat().into_iter().fold(0.0, f64::min) - typical.unwrap_or(1.0))
    }

    /// Says whether it was not stopped.
    pub fn factor(&mut self, shift: f64, limits: &Limits) -> Result<bool> {
        self.shift = shift;
        let rest = vec![0.0; self.size() + 1];
        let state = self.state(&rest, shift)?;
        let newton = Newton {
            setup: self.setup(),
            system: self.system,
            shift: None,
            limits,
            tolerance: 0.0,
            noise: 0.0,
            most_factorisations: 1,
            data: 0.0,
        };
        self.linear = newton.linearise(&state, &rest, &self.scales);
        Ok(self.linear.is_some())
    }

    /// `(A − σ B)⁻¹ B`, whose eigenvalues are `1/(μ − σ)`.
    pub fn apply(&mut self, weights: &[f64]) -> Result<Vec<f64>> {
        let ((rest, loaded, unit), size) = (self.states(weights)?, self.size());
        let Some(linear) = &self.linear else {
            return Ok(vec![0.0; size]);
        };
        let rows = self.system.rows(&rest, Some((&loaded, 1.0)), &linear.rows);
        Ok(linear.factors.solve(&rows)[..size]
            .iter()
            .map(|it| it / unit)
            .collect())
    }

    /// A vector whose length is the fields' norm over the mesh.
    pub fn coordinates(&self, weights: &[f64]) -> Vec<f64> {
        let (setup, space) = (self.setup(), &self.system.space);
        space
            .polynomials(setup)
            .flat_map(|(_, field, polynomial, volume)| {
                let factor = space.share(setup, field, volume).sqrt() / self.scales[field];
                volume
                    .projector
                    .spectrum(polynomial, weights)
                    .into_iter()
                    .map(move |it| factor * it)
            })
            .collect()
    }

    /// One whose length is their norm over the true domain, in the spec's units.
    pub fn samples(&self, weights: &[f64]) -> Vec<f64> {
        let each = self.system.space.polynomials(self.setup()).zip(&self.roots);
        each.flat_map(|((_, _, polynomial, volume), roots)| {
            let values =
                crate::network::patches::Basis::new(polynomial, &volume.points, Default::default())
                    .values(weights, Default::default());
            values
                .into_iter()
                .zip(roots)
                .map(|(value, root)| value * root)
        })
        .collect()
    }

    /// A mode and, where fields are complex, its multiple by i.
    pub fn with_copies(&self, weights: &[f64]) -> Vec<Vec<f64>> {
        let (setup, mut all) = (self.setup(), vec![weights.to_vec(); self.setup().copies()]);
        let polynomials = &self.system.space.patches.polynomials;
        for (index, own) in polynomials
            .iter()
            .enumerate()
            .filter(|it| setup.problem.fields[it.0 % setup.fields()].imaginary)
        {
            for (real, imaginary) in polynomials[index - 1]
                .iter()
                .zip(own)
                .flat_map(|(real, imaginary)| real.range().zip(imaginary.range()))
            {
                (all[1][real], all[1][imaginary]) = (-weights[imaginary], weights[real]);
            }
        }
        all
    }

    /// Gives each mode the norm 1 and a positive peak, makes those of a multiple eigenvalue orthogonal, and drops mere copies.
    pub fn orthonormal(&self, pairs: Vec<Pair>, same: f64) -> Vec<Pair> {
        let mut kept = Vec::new();
        let mut taken: Vec<(f64, Vec<f64>, Vec<f64>)> = Vec::new();
        for mut pair in pairs {
            let mut samples = self.samples(&pair.weights);
            let (before, reach) = (
                inner(&samples, &samples),
                same.max(SAME) * (pair.value - self.shift).abs(),
            );
            let alike =
                Vec::from_iter(taken.iter().filter(|it| (it.0 - pair.value).abs() <= reach));
            for (_, weights, own) in &alike {
                let share = inner(own, &samples);
                add_scaled(&mut samples, -share, own);
                add_scaled(&mut pair.weights, -share, weights);
            }
            let square = inner(&samples, &samples);
            if self.setup().copies() > 1 && square < CLUSTER * before {
                continue;
            }
            let peak = samples
                .iter()
                .zip(self.roots.iter().flatten())
                .map(|(sample, root)| sample / root)
                .filter(|it| it.is_finite())
                .max_by(|a, b| a.abs().total_cmp(&b.abs()));
            let factor = peak.unwrap_or(1.0).signum() / square.sqrt();
            pair.weights.iter_mut().for_each(|it| *it *= factor);
            taken.extend(self.with_copies(&pair.weights).into_iter().map(|own| {
                let samples = self.samples(&own);
                (pair.value, own, samples)
            }));
            kept.extend(factor.is_finite().then_some(pair));
        }
        kept
    }

    /// Where a mode's error comes from, and its fields' scales.
    pub fn estimate(&mut self, pair: &Pair) -> Result<(Estimate, Vec<f64>)> {
        let (state, setup) = (self.state(&pair.weights, pair.value)?, &*self.shop.setup);
        let scales = self
            .system
            .scales(setup, &state, &pair.weights, &self.scales);
        let estimate = match &self.linear {
            Some(linear) => Estimate::new(
                setup,
                self.system,
                (&state, None),
                &linear.rows,
                &linear.factors,
                &scales,
            ),
            None => Estimate::local(setup, self.system, &state, &scales),
        };
        Ok((estimate, scales))
    }
}
