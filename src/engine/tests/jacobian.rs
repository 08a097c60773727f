//! Every reading of the Jacobian, against one that the oracle finds a column at a time.

use candle_core::{DType, Device, Tensor};

use super::oracle::Sloped;
use super::{Case, FLOW, KINDS, LINE, PLANE, design};
use crate::compile::{self, Factor, Reading};
use crate::engine::jacobian::{Jacobian, Rows, kernel_of_factors};
use crate::engine::runner::Runner;
use crate::engine::{Loss, Objective, Seed};
use crate::geometry::Points;
use crate::linalg::Symmetric;
use crate::network::Design;
use crate::symbolic::{Evaluator, Expr};

type Compare<'a> = &'a dyn Fn(&str, f64, f64, f64);

fn numbers(tensor: &Tensor) -> Vec<f64> {
    let flat = tensor.flatten_all().unwrap();
    flat.to_dtype(DType::F64).unwrap().to_vec1().unwrap()
}

fn like(weights: &Tensor, values: &[f64]) -> Tensor {
    let tensor = Tensor::new(values, weights.device()).unwrap();
    tensor.to_dtype(weights.dtype()).unwrap()
}

fn entries(matrix: &Symmetric) -> Vec<f64> {
    matrix.entries().unwrap().concat()
}

fn agree(compare: Compare, name: &str, found: &[f64], expected: &[f64]) {
    assert_eq!(found.len(), expected.len(), "{name}");
    let largest = expected.iter().fold(0.0, |most, x| x.abs().max(most));
    for (&found, &expected) in found.iter().zip(expected) {
        compare(name, found, expected, largest);
    }
}

/// Residuals and their Jacobian.
struct Expected {
    residuals: Vec<f64>,
    /// `Jᵀ`.
    columns: Tensor,
}

impl Expected {
    /// `along` gives the residuals with their slopes in one direction.
    fn new(size: usize, along: impl Fn(&[f64]) -> Vec<Sloped>) -> Self {
        let column = |weight: usize| -> Vec<f64> {
            let unit: Vec<f64> = (0..size).map(|i| f64::from(i == weight)).collect();
            along(&unit).iter().map(|r| r.slope).collect()
        };
        Self {
            residuals: along(&vec![0.0; size]).iter().map(|r| r.value).collect(),
            columns: Tensor::new((0..size).map(column).collect::<Vec<_>>(), &Device::Cpu).unwrap(),
        }
    }

    fn rows(&self) -> Tensor {
        self.columns.t().unwrap()
    }
}

fn times(matrix: &Tensor, vector: &[f64]) -> Vec<f64> {
    let column = like(matrix, vector).unsqueeze(1).unwrap();
    numbers(&matrix.matmul(&column).unwrap())
}

fn square(matrix: &Tensor) -> Vec<f64> {
    numbers(&matrix.matmul(&matrix.t().unwrap()).unwrap())
}

/// Something other than 1 for each index.
fn varied(count: usize) -> Vec<f64> {
    (0..count).map(|i| 1.2 + (i as f64).sin()).collect()
}

/// Appends a chunk's rows `Σ_c G_c ⊗ H_c`.
fn expand(factors: &[Factor<Tensor>], size: usize, rows: &mut Vec<f64>) {
    let (first, points) = (rows.len(), factors[0].channels[0].adjoint.dim(1).unwrap());
    rows.resize(first + points * size, 0.0);
    for Factor {
        matrix,
        bias,
        channels,
    } in factors
    {
        for (index, channel) in channels.iter().enumerate() {
            let input = (!channel.columns.is_empty()).then(|| numbers(&channel.input));
            let input = input.unwrap_or_default();
            for (entry, adjoint) in numbers(&channel.adjoint).into_iter().enumerate() {
                let (neuron, point) = (entry / points, entry % points);
                let row = &mut rows[first + point * size..];
                if let (0, Some(bias)) = (index, bias) {
                    row[bias + neuron] += adjoint;
                }
                for (k, column) in channel.columns.clone().enumerate() {
                    row[matrix.offset + neuron * matrix.columns + column] +=
                        adjoint * input[k * points + point];
                }
            }
        }
    }
}

/// Says whether `kernel` took its factor form.
fn check(spec: &str, design: Design, count: usize) -> bool {
    let case = Case::new(spec, design, 7);
    let program = compile::training(&case.problem, &case.ansatz).unwrap();
    let (terms, size) = (&case.problem.terms, case.weights.len());
    let (term_weights, point_weights) = (varied(terms.len()), varied(count));
    let expected = Expected::new(size, |direction| {
        let mut rows = Vec::new();
        for group in &program.groups {
            let points = case.points(group.terms[0], count);
            for &term in &group.terms {
                let residuals = case
                    .oracle(direction)
                    .evaluate(&terms[term].residuals, &points);
                for (r, weight) in residuals.iter().flatten().zip(point_weights.iter().cycle()) {
                    let scale = (term_weights[term] * weight / count as f64).sqrt();
                    rows.push(Sloped {
                        value: scale * r.value,
                        slope: scale * r.slope,
                    });
                }
            }
        }
        rows
    });
    let by_factors = std::cell::Cell::new(false);
    case.on_every_engine(|engine, precision, weights, compare| {
        let agree =
            |name, found: Vec<f64>, expected: Vec<f64>| agree(compare, name, &found, &expected);
        let mut loss = Loss::new(program.clone(), engine, precision).unwrap();
        loss.set_weights(&term_weights);
        for (index, group) in program.groups.iter().enumerate() {
            loss.set_points(index, &case.points(group.terms[0], count))
                .unwrap();
            loss.set_point_weights(index, point_weights.clone());
        }
        let (rows, vector) = (expected.rows(), varied(loss.rows()));
        agree(
            "r",
            numbers(&loss.residuals(weights).unwrap()),
            expected.residuals.clone(),
        );
        let half = (loss.gradient(weights).unwrap() * 0.5).unwrap();
        agree(
            "Jᵀr",
            numbers(&half),
            times(&expected.columns, &expected.residuals),
        );
        let pulled = loss.pullback(weights, &like(weights, &vector)).unwrap();
        agree("Jᵀv", numbers(&pulled), times(&expected.columns, &vector));
        let pushed = loss.pushforward(weights, &like(weights, &case.direction));
        agree(
            "Jv",
            numbers(&pushed.unwrap()),
            times(&rows, &case.direction),
        );
        agree(
            "JᵀJ",
            entries(&loss.gram(weights).unwrap()),
            square(&expected.columns),
        );
        agree(
            "JJᵀ",
            entries(&loss.kernel(weights).unwrap()),
            square(&rows),
        );
        by_factors.set(loss.kernel_cost().products < size);

        let (mut expanded, mut chunks) = (Vec::new(), Vec::new());
        let mut visit = |_, factors: &[Factor<Tensor>]| {
            expand(factors, size, &mut expanded);
            chunks.push((factors[0].channels[0].adjoint.dim(1)?, factors.to_vec()));
            Ok(())
        };
        loss.factors(weights, &mut visit).unwrap();
        agree("factors", expanded, numbers(&rows));
        agree(
            "JJᵀ of factors",
            entries(&kernel_of_factors(&chunks, weights.device()).unwrap()),
            square(&rows),
        );
    });
    by_factors.get()
}

fn small(seed: u64) -> Design {
    Design {
        width: 3,
        depth: 1,
        ..design(seed)
    }
}

#[test]
fn every_network_with_weighted_terms_and_points() {
    let burgers =
        format!("{LINE}equation u_t + u*u_x = 0.1*u_xx\ninitial u = sin(x)\nboundary u = 0");
    let robin = format!("{PLANE}equation x*u_xx + u_yy = u^2\nboundary dn(u) + u = y");
    for seed in 0..KINDS.len() as u64 {
        assert!(!check(
            &burgers,
            Design {
                depth: 2,
                ..small(seed)
            },
            3
        ));
        check(&robin, small(seed + 3), 2);
        check(FLOW, small(seed + 10), 2);
    }
}

#[test]
fn a_wide_network_takes_its_kernel_from_factors() {
    let spec = format!("{LINE}equation sin(u) = x\ninitial u = 1");
    let wide = Design {
        width: 24,
        depth: 2,
        ..small(0)
    };
    assert!(check(&spec, wide, 3));
}

#[test]
fn points_across_tiles() {
    check(&format!("{LINE}equation u_t = u*u_x"), small(3), 131);
}

/// The residual is `(u_t + S)·S`, where `S` is a weighted sum of `u·u_xx` at two other points.
#[test]
fn joins() {
    // Gauss's rule of two nodes on [0, t].
    let nodes = ["t*(1 - 1/sqrt(3))/2", "t*(1 + 1/sqrt(3))/2"];
    let cases = [
        (
            "integral(x*(u*u_xx)(t = s), s in [0, t])",
            "t/2*x",
            ["x", "x"],
            nodes,
        ),
        ("2*(u*u_xx)(t = t/2)", "1", ["x", "x"], ["t/2", "t/2"]),
        (
            "2*(u*u_xx)(x = 0.25, t = 0.5)",
            "1",
            ["0.25", "0.25"],
            ["0.5", "0.5"],
        ),
        (
            "integral(integral((u*u_xx)(t = s), r in [0, x]), s in [0, t])",
            "t/2*x",
            ["x", "x"],
            nodes,
        ),
    ];
    for (seed, (joined, weight, xs, ts)) in (0..).zip(cases) {
        let option = if joined.contains("integral") {
            "{ quadrature = 2 }"
        } else {
            ""
        };
        let spec = format!(
            "time t in [0, 1]\nspace x in [0, 1]\nfield u\nlet S = {joined}\nequation (u_t + S)*S = 0 {option}"
        );
        let mut case = Case::new(&spec, small(seed), seed);
        let mut lower = |text: &str| case.problem.expression(text).unwrap()[0].1;
        let [summand, rate, weight] = ["u*u_xx", "u_t", weight].map(&mut lower);
        let places = [0, 1].map(|node| [lower(ts[node]), lower(xs[node])]);
        let points = case.points(0, 5);
        let known = |roots: &[Expr]| points.evaluate(&Evaluator::new(&case.problem.graph, roots));
        let (weight, places) = (
            known(&[weight]).concat(),
            places.map(|place| Points::new(known(&place))),
        );
        let expected = Expected::new(case.weights.len(), |direction| {
            let oracle = case.oracle(direction);
            let [a, b] = places
                .each_ref()
                .map(|place| oracle.evaluate(&[summand], place).concat());
            let each = |(i, rate): (usize, &Sloped)| {
                let sum = weight[i] * (a[i].value + b[i].value);
                let slope = weight[i] * (a[i].slope + b[i].slope);
                Sloped {
                    value: (rate.value + sum) * sum,
                    slope: rate.slope * sum + (rate.value + 2.0 * sum) * slope,
                }
            };
            oracle.evaluate(&[rate], &points)[0]
                .iter()
                .enumerate()
                .map(each)
                .collect()
        });

        let program = compile::training(&case.problem, &case.ansatz).unwrap();
        case.on_every_engine(|engine, precision, weights, compare| {
            let ones = like(weights, &[1.0; 5]).unsqueeze(0).unwrap();
            let mut runner = Runner::new(program.clone(), engine, precision).unwrap();
            let batch = runner.batch(program.groups[0].pass, &points).unwrap();
            let found = runner.forward(&batch, weights).unwrap();
            agree(compare, "r", &numbers(&found), &expected.residuals);
            let reverse = runner
                .backward(&batch, weights, Seed::Given(&ones))
                .unwrap();
            let pulled = times(&expected.columns, &[1.0; 5]);
            agree(compare, "Jᵀv", &numbers(&reverse.gradient), &pulled);

            let rows = Rows {
                batch: &batch,
                output: 0,
                scale: ones,
            };
            let mut read = |reading, extended: &Tensor| {
                let mut chunks = Vec::new();
                let mut visit = |_: &compile::Derived, chunk| {
                    chunks.push(chunk);
                    Ok(())
                };
                Jacobian::default()
                    .read(&mut runner, reading, [weights, extended], &rows, &mut visit)
                    .unwrap();
                numbers(&Tensor::cat(&chunks, 1).unwrap())
            };
            agree(
                compare,
                "J",
                &read(Reading::Row, weights),
                &numbers(&expected.columns),
            );
            let extended = like(weights, &[&case.weights[..], &case.direction].concat());
            let pushed = times(&expected.rows(), &case.direction);
            agree(compare, "Jv", &read(Reading::Along, &extended), &pushed);
        });
    }
}
