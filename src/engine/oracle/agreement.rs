//! One suite for all engines: residuals against the oracle, gradients against its finite differences.

use candle_core::{DType, Device, Tensor};

use super::Oracle;
use crate::compile::{self, Ansatz, Group};
use crate::diagnostic::Source;
use crate::engine::{Loss, Objective, Sampling, dtype};
use crate::geometry::Points;
use crate::network::{Design, Fourier, Network};
use crate::problem::{self, LoadOptions, Problem};
use crate::random::Random;
use crate::settings::{Activation, EngineKind, Init, NetworkKind, Precision, Sampler};

const KINDS: [NetworkKind; 3] = [
    NetworkKind::Mlp,
    NetworkKind::ModifiedMlp,
    NetworkKind::Pirate,
];
const SMOOTH: [Activation; 4] = [
    Activation::Tanh,
    Activation::Sin,
    Activation::Gelu,
    Activation::Swish,
];

struct Case {
    /// The spec and the network, for a failure's message.
    title: String,
    problem: Problem,
    ansatz: Ansatz,
    weights: Vec<f64>,
}

impl Case {
    fn new(spec: &str, design: &Design, random: &mut Random) -> Self {
        let title = format!("{spec}\n{design:?}");
        let problem = problem::load(&Source::new("case.pde", spec), &LoadOptions::default())
            .unwrap_or_else(|errors| panic!("{title}\n{errors:?}"));
        let network = Network::new(design, &problem.coordinates, problem.fields.len(), random);
        // Biases and pirate's α start at zero, which would hide whole layers.
        let weights = network
            .initial_weights(random)
            .iter()
            .map(|weight| weight + 0.3 * random.normal())
            .collect();
        Self {
            title,
            ansatz: Ansatz {
                network,
                scales: crate::compile::Scaling::choose(&problem).unwrap().fields,
            },
            problem,
            weights,
        }
    }

    fn oracle<'a>(&'a self, weights: &'a [f64]) -> Oracle<'a> {
        Oracle {
            problem: &self.problem,
            ansatz: &self.ansatz,
            weights,
        }
    }

    fn loss(&self, weights: &[f64], batches: &[(Group, Points)]) -> f64 {
        let terms = batches
            .iter()
            .flat_map(|(group, points)| group.terms.iter().map(move |&term| (term, points)));
        let each = |(term, points): (usize, &Points)| {
            let residuals = self
                .oracle(weights)
                .evaluate(&self.problem.terms[term].residuals, points)
                .concat();
            term_weight(term) * residuals.iter().map(|r| r * r).sum::<f64>() / points.count as f64
        };
        terms.map(each).sum()
    }

    /// For each block of weights, a random direction in it and the loss's slope that way.
    fn slopes(&self, batches: &[(Group, Points)], random: &mut Random) -> Vec<(Vec<f64>, f64)> {
        let each = |block: &crate::network::Block| {
            let mut direction = vec![0.0; self.weights.len()];
            direction[block.range()].fill_with(|| random.normal() / (block.size() as f64).sqrt());
            let moved = |step: f64| {
                let weights: Vec<f64> = self
                    .weights
                    .iter()
                    .zip(&direction)
                    .map(|(w, d)| w + step * d)
                    .collect();
                self.loss(&weights, batches)
            };
            let slope = (moved(1e-6) - moved(-1e-6)) / 2e-6;
            (direction, slope)
        };
        self.ansatz.network.blocks.iter().map(each).collect()
    }

    fn check(&self, count: usize, random: &mut Random) {
        let program = compile::training(&self.problem, &self.ansatz).unwrap();
        let draw = |group: &Group| {
            (
                group.clone(),
                self.problem.terms[group.terms[0]]
                    .region
                    .sample(count, Sampler::Uniform, random)
                    .unwrap(),
            )
        };
        let batches: Vec<(Group, Points)> = program.groups.iter().map(draw).collect();
        let expected_loss = self.loss(&self.weights, &batches);
        let (directions, expected_slopes): (Vec<_>, Vec<_>) =
            self.slopes(&batches, random).into_iter().unzip();
        let (first, points) = (
            &self.problem.terms[batches[0].0.terms[0]].residuals,
            &batches[0].1,
        );
        let expected_residuals = self.oracle(&self.weights).evaluate(first, points).concat();

        for engine in [EngineKind::Plain, EngineKind::Fused] {
            for (precision, tolerance) in [(Precision::F64, 1e-10), (Precision::F32, 1e-3)] {
                let agree = |what: &str, found: &[f64], expected: &[f64], tolerance: f64| {
                    let size = expected
                        .iter()
                        .fold(1e-9, |size, value| value.abs().max(size));
                    let close = found
                        .iter()
                        .zip(expected)
                        .all(|(a, b)| (a - b).abs() <= tolerance * size);
                    assert!(
                        close && found.len() == expected.len(),
                        "{}\n{engine:?} {precision:?} {what}:\n{found:?}\n{expected:?}",
                        self.title
                    );
                };
                let weights = Tensor::new(&self.weights[..], &Device::Cpu)
                    .unwrap()
                    .to_dtype(dtype(precision))
                    .unwrap();
                let mut sampling =
                    Sampling::new(&self.problem, &self.ansatz, first, engine, precision).unwrap();
                agree(
                    "residuals",
                    &sampling.at(&weights, points).unwrap().concat(),
                    &expected_residuals,
                    tolerance,
                );

                let mut loss = Loss::new(program.clone(), engine, precision).unwrap();
                loss.set_weights(
                    &(0..self.problem.terms.len())
                        .map(term_weight)
                        .collect::<Vec<_>>(),
                );
                for (group, (_, points)) in batches.iter().enumerate() {
                    loss.set_points(group, points).unwrap();
                }
                let (value, gradient) = loss.gradient(&weights).unwrap();
                agree(
                    "loss",
                    &[value, loss.value(&weights).unwrap()],
                    &[expected_loss; 2],
                    tolerance,
                );
                let gradient: Vec<f64> = gradient.to_dtype(DType::F64).unwrap().to_vec1().unwrap();
                let slopes: Vec<f64> = directions
                    .iter()
                    .map(|d| d.iter().zip(&gradient).map(|(d, g)| d * g).sum())
                    .collect();
                agree("slopes", &slopes, &expected_slopes, tolerance.max(1e-6));
            }
        }
    }
}

fn term_weight(term: usize) -> f64 {
    0.5 + term as f64
}

fn pick<T: Copy>(options: &[T], random: &mut Random) -> T {
    options[random.below(options.len())]
}

fn design(kind: NetworkKind, random: &mut Random) -> Design {
    let fourier = Fourier {
        features: 1 + random.below(3),
        scale: 0.5,
    };
    Design {
        kind,
        width: 2 + random.below(4),
        depth: 1 + random.below(2),
        activation: pick(&SMOOTH, random),
        fourier: pick(&[None, Some(fourier)], random),
        sines: None,
        factorize: false,
        init: pick(&[Init::Xavier, Init::Ntk], random),
    }
}

/// A sum of linear and nonlinear terms in derivatives up to `order`, with constant and varying coefficients.
fn expression(order: usize, random: &mut Random) -> String {
    let derivative = |random: &mut Random| {
        let field = pick(&["u", "u", "v"], random);
        let suffix: String = (0..random.below(order + 1))
            .map(|_| pick(&['t', 'x', 'x', 'y'], random))
            .collect();
        if suffix.is_empty() {
            field.to_owned()
        } else {
            format!("{field}_{suffix}")
        }
    };
    let term = |random: &mut Random| {
        let (a, b) = (derivative(random), derivative(random));
        let coefficient = pick(&["1", "0.3", "c", "x", "cos(t + y)", "(1 + x*y)"], random);
        match random.below(8) {
            0 => format!("{a}*{b}"),
            1 => format!("tanh({coefficient}*{a} + {b})"),
            2 => format!("{a}/(2 + sin({b}))"),
            3 => format!("if(x > 0.5, sqrt(x - 0.5)*{a}, {b})"),
            4 => format!("{coefficient}*({a} - {b})"),
            _ => format!("{coefficient}*{a}"),
        }
    };
    (0..2 + random.below(3))
        .map(|_| term(random))
        .collect::<Vec<_>>()
        .join(" + ")
}

fn generated_spec(order: usize, random: &mut Random) -> String {
    let periodic = pick(&["", "periodic"], random);
    let [first, second, start, wall] = [order, order, 1, 1].map(|order| expression(order, random));
    format!(
        "const c = 0.7\ntime t in [0, 2]\nspace x in [-1, 2]\nspace y in [1, 5] {periodic}\n\
         field u {{ offset = 0.5, scale = 2 }}\nfield v\n\
         equation {first} = u^3\nequation {second} = v*sin(x)^2 + 1\ninitial {start} = exp(u)\nboundary dn(v) = {wall}\n"
    )
}

#[test]
fn the_oracle_agrees_with_finite_differences() {
    let random = &mut Random::new(1);
    for kind in KINDS {
        for activation in SMOOTH {
            let case = Case::new(
                &generated_spec(1, random),
                &Design {
                    activation,
                    ..design(kind, random)
                },
                random,
            );
            let (oracle, point, axes) = (case.oracle(&case.weights), [0.7, 0.2, 2.5], [1, 2, 1, 0]);
            for order in 0..axes.len() {
                let moved = |step: f64| {
                    let mut point = point;
                    point[axes[order]] += step;
                    oracle.derivative(0, &axes[..order], &point)
                };
                let (found, expected) = (
                    oracle.derivative(0, &axes[..=order], &point),
                    (moved(1e-5) - moved(-1e-5)) / 2e-5,
                );
                assert!(
                    (found - expected).abs() < 1e-6 * (1.0 + expected.abs()),
                    "{}\n{found}, not {expected}",
                    case.title
                );
            }
        }
    }
}

#[test]
fn engines_agree_with_the_oracle_on_generated_specs() {
    let random = &mut Random::new(2);
    for order in [1, 2, 2, 2, 3, 3, 4, 4] {
        for kind in KINDS {
            Case::new(
                &generated_spec(order, random),
                &design(kind, random),
                random,
            )
            .check(3, random);
        }
    }
}

#[test]
fn engines_agree_with_the_oracle_on_collapsed_operators() {
    let specs = [
        "time t in [0, 1]\nspace x in [-1, 1] periodic\nfield u\nequation u_t - 0.01*u_xx + 5*u^3 - 5*u = 0\ninitial u = x^2*cos(pi*x)",
        "time t in [0, 1]\nspace x in [0, 1]\nfield u\nequation u_tt = 4*u_xx\ninitial u = sin(pi*x)\ninitial u_t = 0\nboundary u = 0",
        "space x, y in [0, 3]\nfield u\nequation laplacian(laplacian(u)) = 1\nboundary dn(u) = 0\nboundary laplacian(u) = 0",
        "space x, y in [0, 3]\nfield u\nequation (1 + x)*u_xxxx + y*u_xxyy + sin(x)*u_xy = u*u_y\nboundary dn(dn(u)) = u",
        "space x[6] in [0, 1]\nfield u\nequation -laplacian(u) = sum(i in 1..6, x[i]^2)\nboundary u = 1",
        "time t in [0, 1]\nspace x, y in [0, 2]\nfield u, v, p\nequation u_t + u*u_x + v*u_y + p_x = 0.1*laplacian(u)\n\
         equation v_t + u*v_x + v*v_y + p_y = 0.1*laplacian(v)\nequation u_x + v_y = 0",
        "time t in [0, 1]\nfield u\nequation u_tttt + abs(u_t) = if(u > 0, sqrt(u), u^2)\ninitial u = 1",
    ];
    let random = &mut Random::new(3);
    for spec in specs {
        for kind in KINDS {
            Case::new(spec, &design(kind, random), random).check(3, random);
        }
    }
}

#[test]
fn engines_agree_with_the_oracle_for_every_activation_and_across_tiles() {
    let spec = "time t in [0, 1]\nspace x in [-1, 1]\nfield u\nequation u_t + u*u_x = 0.1*u_xx";
    let random = &mut Random::new(4);
    for kind in KINDS {
        for activation in SMOOTH.into_iter().chain([Activation::Relu]) {
            Case::new(
                spec,
                &Design {
                    activation,
                    ..design(kind, random)
                },
                random,
            )
            .check(1, random);
        }
    }
    Case::new(
        spec,
        &Design {
            width: 19,
            depth: 2,
            ..design(NetworkKind::Mlp, random)
        },
        random,
    )
    .check(333, random);
}
