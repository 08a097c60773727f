//! Runs one model on every engine, and compares each with the oracle.

use candle_core::{DType, Tensor};

use super::oracle::{Oracle, Sloped};
use crate::compile::{self, Ansatz};
use crate::engine::{Engine, Loss, Objective, Sampling, dtype};
use crate::geometry::Points;
use crate::network::{Block, Design, Role};
use crate::problem::Problem;
use crate::random::Random;
use crate::settings::{EngineKind, Precision, Sampler};

pub struct Case {
    pub problem: Problem,
    pub weights: Vec<f64>,
    /// A random change of the weights.
    pub direction: Vec<f64>,
    pub ansatz: Ansatz,
    seed: u64,
    description: String,
}

impl Case {
    pub fn new(spec: &str, design: Design, seed: u64) -> Self {
        let problem = super::load(spec);
        let mut random = Random::new(seed);
        let scaling = crate::analysis::Scaling::choose(&problem).unwrap();
        let ansatz = Ansatz::new(&problem, &design, &scaling, &mut random);
        let mut weights = ansatz.initial_weights(&mut random);
        // These start at zero, which would hide whole layers.
        for block in ansatz
            .blocks()
            .iter()
            .filter(|block| matches!(block.role, Role::Bias | Role::Scalar))
        {
            weights[block.range()].fill_with(|| 0.4 * random.normal());
        }
        Self {
            direction: weights.iter().map(|_| random.normal()).collect(),
            weights,
            ansatz,
            problem,
            seed,
            description: format!("{spec}\n{design:?}, seed {seed}"),
        }
    }

    pub fn oracle<'a>(&'a self, direction: &'a [f64]) -> Oracle<'a> {
        Oracle {
            problem: &self.problem,
            network: &self.ansatz.networks[0],
            scales: &self.ansatz.scales,
            weights: &self.weights,
            direction,
        }
    }

    pub fn points(&self, term: usize, count: usize) -> Points {
        let mut random = Random::stream(self.seed, term as u64);
        self.problem.terms[term]
            .region
            .sample(count, Sampler::Uniform, &mut random)
            .unwrap()
    }

    /// Checks each term's loss, the total, and the gradient along a direction in each block.
    pub fn check_loss(&self, count: usize) {
        let program = compile::training(&self.problem, &self.ansatz).unwrap();
        let terms = &self.problem.terms;
        let points: Vec<_> = program
            .groups
            .iter()
            .map(|group| self.points(group.terms[0], count))
            .collect();
        let term_weights: Vec<f64> = (0..terms.len()).map(|term| 0.5 + term as f64).collect();
        let expect = |block: &Block| -> Vec<Sloped> {
            let mut direction = vec![0.0; self.weights.len()];
            direction[block.range()].copy_from_slice(&self.direction[block.range()]);
            let of_term = |term| {
                let group = program
                    .groups
                    .iter()
                    .position(|group| group.terms.contains(&term));
                self.oracle(&direction)
                    .loss(&terms[term].residuals, &points[group.unwrap()])
            };
            (0..terms.len()).map(of_term).collect()
        };
        let expected: Vec<_> = program.blocks.iter().map(expect).collect();
        let total = |terms: &[Sloped], part: fn(&Sloped) -> f64| -> f64 {
            terms
                .iter()
                .zip(&term_weights)
                .map(|(term, weight)| weight * part(term))
                .sum()
        };
        let expected_loss = total(&expected[0], |term| term.value);
        let steepest = expected
            .iter()
            .map(|terms| total(terms, |term| term.slope.abs()))
            .fold(0.0, f64::max);

        self.on_every_engine(|engine, precision, weights, compare| {
            let mut loss = Loss::new(program.clone(), engine, precision).unwrap();
            loss.set_weights(&term_weights);
            // Whatever an evaluation at other points and weights leaves behind must not count.
            for (index, group) in program.groups.iter().enumerate() {
                loss.set_points(index, &self.points(group.terms[0], count + 20))
                    .unwrap();
            }
            loss.gradient(&weights.cos().unwrap()).unwrap();
            for (group, points) in points.iter().enumerate() {
                loss.set_points(group, points).unwrap();
            }

            // A GPU records the third gradient of a kind, and must then take in new weights.
            if engine.kind == EngineKind::Fused && !engine.device.is_cpu() {
                (0..3).for_each(|_| drop(loss.gradient(&weights.sin().unwrap()).unwrap()));
            }
            let gradient = loss.gradient(weights).unwrap();
            assert!(crate::device::take_warning(&engine.device).is_none());
            compare("loss", loss.last_value().unwrap(), expected_loss, 0.0);
            for ((term, &found), expected) in terms.iter().zip(loss.term_losses()).zip(&expected[0])
            {
                compare(&term.label, found, expected.value, 0.01);
            }
            let gradient = gradient
                .to_dtype(DType::F64)
                .unwrap()
                .to_vec1::<f64>()
                .unwrap();
            for (block, expected) in program.blocks.iter().zip(&expected) {
                let slope = block.range().map(|i| gradient[i] * self.direction[i]).sum();
                compare(
                    &block.name,
                    slope,
                    total(expected, |term| term.slope),
                    0.1 * steepest,
                );
            }
            compare(
                "loss without gradient",
                loss.value(weights).unwrap(),
                expected_loss,
                0.0,
            );
        });
    }

    /// Checks the components of an expression at points of the first term.
    pub fn check_values(&mut self, expression: &str, count: usize) {
        let (names, expressions): (Vec<_>, Vec<_>) = self
            .problem
            .expression(expression)
            .unwrap()
            .into_iter()
            .unzip();
        let points = self.points(0, count);
        let expected = self.oracle(&self.direction).evaluate(&expressions, &points);
        self.on_every_engine(|engine, precision, weights, compare| {
            let mut sampling =
                Sampling::new(&self.problem, &self.ansatz, &expressions, engine, precision)
                    .unwrap();
            let found = sampling.at(weights, &points).unwrap();
            for (row, name) in names.iter().enumerate() {
                for (point, expected) in expected[row].iter().enumerate() {
                    compare(name, found[row][point], expected.value, 1.0);
                }
            }
        });
    }

    /// `compare(name, found, expected, floor)` allows rounding errors in `|expected| + floor`.
    pub fn on_every_engine(
        &self,
        test: impl Fn(&Engine, Precision, &Tensor, &dyn Fn(&str, f64, f64, f64)),
    ) {
        for kind in [EngineKind::Plain, EngineKind::Fused] {
            for (precision, tolerance) in [(Precision::F64, 1e-11), (Precision::F32, 2e-4)] {
                let engine = Engine::under_test(kind);
                let weights = Tensor::new(&self.weights[..], &engine.device).unwrap();
                let weights = weights.to_dtype(dtype(precision)).unwrap();
                test(
                    &engine,
                    precision,
                    &weights,
                    &|name, found, expected, floor| {
                        assert!(
                            (found - expected).abs() <= tolerance * (expected.abs() + floor),
                            "{kind:?} in {precision:?} gives {found} for `{name}`, the oracle {expected}\n{}",
                            self.description
                        );
                    },
                );
            }
        }
    }
}
