//! Every instruction set and precision against naive loops and libm.

use super::simd::{Simd, without_subnormals};
use super::vector::Real;
use super::worker::Seeding;
use super::{Fused, Results};
use crate::compile::{
    Dense, INPUT, Instruction, JOIN_ADJOINT, Kernel, Link, Matrix, OUTPUT, Operand, Pass, Program,
    SEED, Slice, Step,
};
use crate::random::Random;
use crate::symbolic::{Binary, Evaluator, Graph, Unary};

/// A pass with its numbers, all of which `f32` holds exactly.
struct Case {
    arrays: Vec<usize>,
    forward: Vec<Step>,
    reverse: Vec<Step>,
    weights: Vec<f64>,
    input: Vec<f64>,
    seed: Vec<f64>,
}

impl Case {
    fn pointwise(
        rows: usize,
        inputs: usize,
        tape: Vec<Instruction>,
        keep: &[usize],
        input: Vec<f64>,
    ) -> Self {
        let slice = |index: usize| Slice {
            array: OUTPUT,
            first: index * rows,
        };
        let stores = keep
            .iter()
            .enumerate()
            .map(|(index, &position)| (position, slice(index)))
            .collect();
        Self {
            arrays: vec![inputs, keep.len() * rows, 0, 0],
            forward: vec![Step::Kernel(Kernel { rows, tape, stores })],
            reverse: Vec::new(),
            weights: vec![0.75],
            input,
            seed: Vec::new(),
        }
    }

    fn run<T: Real>(&self, simd: Simd) -> Results<f64> {
        let pass = Pass {
            known: Evaluator::new(&Graph::default(), &[]),
            joins: Vec::new(),
            arrays: self.arrays.clone(),
            forward: self.forward.clone(),
            reverse: self.reverse.clone(),
        };
        let program = Program {
            passes: vec![pass],
            groups: Vec::new(),
            blocks: Vec::new(),
            fixed: Vec::new(),
        };
        let narrow = |values: &[f64]| {
            values
                .iter()
                .map(|&value| T::narrow(value))
                .collect::<Vec<_>>()
        };
        let widen = |values: Vec<T>| values.into_iter().map(T::widen).collect();
        let seed = Seeding {
            values: &narrow(&self.seed),
            times_output: false,
        };
        let points = self.input.len() / self.arrays[INPUT];
        let mut engine = Fused::<T>::new(&program, simd);
        let mut evaluate = || {
            engine
                .evaluate(
                    0,
                    &narrow(&self.weights),
                    points,
                    &narrow(&self.input),
                    Some(seed),
                )
                .unwrap()
        };
        // The second evaluation meets what the first left in the buffers.
        evaluate();
        let Results {
            output,
            gradient,
            join_adjoint,
        } = evaluate();
        Results {
            output: widen(output),
            gradient: widen(gradient),
            join_adjoint: widen(join_adjoint),
        }
    }

    /// Calls `check` with the results, the machine epsilon and a label.
    fn on_every_engine(&self, check: impl Fn(Results<f64>, f64, &str)) {
        for simd in Simd::available() {
            check(
                self.run::<f32>(simd),
                f32::EPSILON.into(),
                &format!("{simd:?}, f32"),
            );
            check(
                self.run::<f64>(simd),
                f64::EPSILON,
                &format!("{simd:?}, f64"),
            );
        }
    }
}

fn numbers(random: &mut Random, count: usize) -> Vec<f64> {
    (0..count)
        .map(|_| f64::from((2.0 * random.uniform() - 1.0) as f32))
        .collect()
}

fn rows_from(array: usize, first: usize) -> Instruction {
    Instruction::Load(Operand::Rows(Slice { array, first }))
}

/// Equal within `tolerance(expected)`; infinities and NaN must match.
fn assert_close(actual: &[f64], expected: &[f64], tolerance: impl Fn(f64) -> f64, label: &str) {
    assert_eq!(actual.len(), expected.len(), "{label}");
    for (index, (&a, &e)) in actual.iter().zip(expected).enumerate() {
        let close = a == e
            || (a.is_nan() && e.is_nan())
            || (e.is_finite() && (a - e).abs() <= tolerance(e));
        assert!(close, "{label}: entry {index} is {a:e}, not {e:e}");
    }
}

/// Copies `rows` rows between each pair of slices.
fn copy(rows: usize, pairs: impl Iterator<Item = (Slice, Slice)>) -> Step {
    let (tape, stores) = pairs
        .enumerate()
        .map(|(i, (from, to))| (rows_from(from.array, from.first), (i, to)))
        .unzip();
    Step::Kernel(Kernel { rows, tape, stores })
}

/// One layer, whose last channel meets only some of the columns.
fn check_layer(rows: usize, columns: usize, channels: usize, points: usize) {
    let mut random = Random::new(1);
    let met = |channel: usize| {
        if channel == channels {
            columns / 3..columns
        } else {
            0..columns
        }
    };
    let (bias, scalar) = (1 + rows * columns, 0);
    let dense = |links: Vec<Link>| Dense {
        matrix: Matrix {
            fixed: false,
            offset: 1,
            rows,
            columns,
        },
        bias: Some(bias),
        links,
    };
    let outer = |channel: usize| 4 + channel;
    let part = |array, first| Slice { array, first };
    let links = || {
        (0..=channels).map(|c| Link {
            inner: part(INPUT, c * columns),
            columns: met(c),
            outer: outer(c),
        })
    };
    let pulled = Link {
        inner: Slice::whole(JOIN_ADJOINT),
        columns: 0..columns,
        outer: outer(0),
    };
    let all = channels + 1;
    let case = Case {
        arrays: [
            vec![all * columns, all * rows, all * rows, columns],
            vec![rows; all],
        ]
        .concat(),
        forward: vec![
            Step::Product(dense(links().collect())),
            copy(
                rows,
                (0..all).map(|c| (Slice::whole(outer(c)), part(OUTPUT, c * rows))),
            ),
        ],
        reverse: vec![
            copy(
                rows,
                (0..all).map(|c| (part(SEED, c * rows), Slice::whole(outer(c)))),
            ),
            Step::Pullback(dense(vec![pulled])),
            Step::WeightGradient(dense(links().collect())),
            Step::ScalarGradient {
                weight: scalar,
                adjoint: outer(0),
            },
        ],
        weights: numbers(&mut random, bias + rows),
        input: numbers(&mut random, all * columns * points),
        seed: numbers(&mut random, all * rows * points),
    };

    let mut output = vec![0.0; case.seed.len()];
    let mut gradient = vec![0.0; case.weights.len()];
    let mut join_adjoint = vec![0.0; columns * points];
    for (index, &seed) in case.seed.iter().enumerate() {
        let (channel, row, point) = (index / points / rows, index / points % rows, index % points);
        for (k, column) in met(channel).enumerate() {
            let (entry, inner) = (
                1 + row * columns + column,
                case.input[(channel * columns + k) * points + point],
            );
            output[index] += case.weights[entry] * inner;
            gradient[entry] += seed * inner;
            if channel == 0 {
                join_adjoint[column * points + point] += case.weights[entry] * seed;
            }
        }
        if channel == 0 {
            output[index] += case.weights[bias + row];
            gradient[bias + row] += seed;
            gradient[scalar] += seed;
        }
    }
    case.on_every_engine(|results, epsilon, label| {
        let label = format!("{rows} × {columns}, {label}");
        let tolerance = |_| epsilon * 4.0 * (rows + columns + all * points) as f64;
        assert_close(&results.output, &output, tolerance, &label);
        assert_close(&results.gradient, &gradient, tolerance, &label);
        assert_close(&results.join_adjoint, &join_adjoint, tolerance, &label);
    });
}

#[test]
fn products_match_naive_loops() {
    for (rows, columns) in [
        (1, 1),
        (1, 20),
        (20, 2),
        (3, 9),
        (4, 33),
        (5, 64),
        (20, 20),
        (67, 97),
    ] {
        for (channels, points) in [(1, 1), (3, 150), (8, 65)] {
            check_layer(rows, columns, channels, points);
        }
    }
}

#[test]
fn products_larger_than_the_caches_match_naive_loops() {
    check_layer(530, 270, 2, 9);
}

#[test]
fn functions_are_within_a_few_ulp_of_libm() {
    let mut random = Random::new(2);
    let mut input = Vec::new();
    for scale in [1e-20, 1e-3, 0.5, 3.0, 7.0, 25.0, 80.0, 5e3, 1e7, 1e30] {
        input.extend(
            numbers(&mut random, 512)
                .iter()
                .map(|x| f64::from((scale * x) as f32)),
        );
    }
    input.extend([0.0, f64::INFINITY, f64::NEG_INFINITY, f64::NAN]);
    for unary in Unary::FUNCTIONS {
        let tape = vec![rows_from(INPUT, 0), Instruction::Unary(unary, 0)];
        Case::pointwise(1, 1, tape, &[1], input.clone()).on_every_engine(
            |results, epsilon, label| {
                let single = epsilon > f64::EPSILON;
                let round = |value: f64| {
                    if single {
                        f64::from(value as f32)
                    } else {
                        value
                    }
                };
                let smallest = if single {
                    f32::MIN_POSITIVE.into()
                } else {
                    f64::MIN_POSITIVE
                };
                let expected: Vec<_> = input.iter().map(|&x| round(unary.eval(x))).collect();
                let ulps = if unary == Unary::Erf { 8.0 } else { 3.0 };
                let tolerance = |value: f64| ulps * epsilon * value.abs() + smallest;
                assert_close(
                    &results.output,
                    &expected,
                    tolerance,
                    &format!("{unary:?}, {label}"),
                );
            },
        );
    }
}

#[test]
fn random_tapes_match_a_scalar_interpreter() {
    let (rows, points) = (37, 5);
    for seed in 0..40 {
        let mut random = Random::new(seed);
        let mut tape = vec![
            rows_from(INPUT, 0),
            rows_from(INPUT, rows),
            Instruction::Load(Operand::Row(Slice {
                array: INPUT,
                first: 3,
            })),
            Instruction::Load(Operand::Weight(0)),
            Instruction::Number(-0.5),
        ];
        for length in tape.len()..40 {
            let [a, b, c] = [4, 4, length].map(|reach| length - 1 - random.below(reach));
            tape.push(match random.below(12) {
                0 | 1 => Instruction::Add(a, c),
                2 | 3 => Instruction::Sub(a, b),
                4..=7 => Instruction::Mul(a, c),
                8 => Instruction::Neg(a),
                9 => Instruction::Binary(Binary::Less, random.below(5), random.below(5)),
                10 => Instruction::Binary(Binary::Max, a, c),
                _ => Instruction::Div(a, 3),
            });
            if let Instruction::Binary(Binary::Less, ..) = tape[length - 1] {
                tape[length] = Instruction::Select(length - 1, b, c);
            }
        }
        let keep = [39, 38, 39, 2, 4, random.below(40), random.below(40)];
        let input = numbers(&mut random, 2 * rows * points);
        let mut expected = vec![0.0; keep.len() * rows * points];
        for entry in 0..rows * points {
            let mut values: Vec<f64> = Vec::new();
            for &instruction in &tape {
                values.push(match instruction {
                    Instruction::Load(Operand::Rows(slice)) => input[slice.first * points + entry],
                    Instruction::Load(Operand::Row(slice)) => {
                        input[slice.first * points + entry % points]
                    }
                    Instruction::Load(Operand::Weight(_)) => 0.75,
                    Instruction::Number(value) => value,
                    Instruction::Add(a, b) => values[a] + values[b],
                    Instruction::Sub(a, b) => values[a] - values[b],
                    Instruction::Mul(a, b) => values[a] * values[b],
                    Instruction::Div(a, b) => values[a] / values[b],
                    Instruction::Neg(a) => -values[a],
                    Instruction::Unary(unary, a) => unary.eval(values[a]),
                    Instruction::Binary(binary, a, b) => binary.eval(values[a], values[b]),
                    Instruction::Select(test, yes, no) => {
                        values[if values[test] != 0.0 { yes } else { no }]
                    }
                });
            }
            for (index, &position) in keep.iter().enumerate() {
                expected[index * rows * points + entry] = values[position];
            }
        }
        Case::pointwise(rows, 2 * rows, tape, &keep, input).on_every_engine(
            |results, epsilon, label| {
                let tolerance = |value: f64| 500.0 * epsilon * (1.0 + value.abs());
                assert_close(
                    &results.output,
                    &expected,
                    tolerance,
                    &format!("seed {seed}, {label}"),
                );
            },
        );
    }
}

#[test]
fn lanes_past_the_last_point_add_nothing() {
    // At a lane of zeros this adjoint would be 0/0.
    let tape = vec![
        rows_from(SEED, 0),
        rows_from(INPUT, 0),
        Instruction::Div(0, 1),
    ];
    let case = Case {
        arrays: vec![1, 1, 1, 1],
        forward: vec![copy(
            1,
            [(Slice::whole(INPUT), Slice::whole(OUTPUT))].into_iter(),
        )],
        reverse: vec![
            Step::Kernel(Kernel {
                rows: 1,
                tape,
                stores: vec![(2, Slice::whole(JOIN_ADJOINT))],
            }),
            Step::ScalarGradient {
                weight: 0,
                adjoint: JOIN_ADJOINT,
            },
        ],
        weights: vec![0.0],
        input: vec![1.0, 2.0, 4.0],
        seed: vec![1.0; 3],
    };
    case.on_every_engine(|results, _, label| assert_eq!(results.gradient, [1.75], "{label}"));
}

#[test]
fn subnormals_come_back_after_an_evaluation() {
    without_subnormals(|| ());
    assert_ne!((std::hint::black_box(f32::MIN_POSITIVE) / 2.0).to_bits(), 0);
}

#[test]
fn an_unknown_instruction_set_is_refused() {
    assert!(Simd::named("portable").is_ok());
    assert!(
        Simd::named("avx3")
            .unwrap_err()
            .message
            .contains("PDEC_SIMD is `avx3`")
    );
}
