//! What the common suite does not reach: every function, tiles, and the kernels of real specs.

use std::fs;
use std::path::{Path, PathBuf};

use rayon::prelude::*;

use super::*;
use crate::compile::{self, Ansatz, Instruction, Operand, Pass, Reading, Slice, Step};
use crate::device::cuda::{compile as nvrtc, source_for};
use crate::diagnostic::Source;
use crate::engine::Engine;
use crate::engine::runner::Runner;
use crate::engine::tests::case::Case;
use crate::engine::tests::{FLOW, design};
use crate::network::Design;
use crate::problem::{self, LoadOptions};
use crate::random::Random;
use crate::settings::Precision;
use crate::symbolic::{Binary, Evaluator, Graph, Unary};

fn gpu() -> &'static Gpu {
    Gpu::open(0).unwrap()
}

fn numbers(tensor: &Tensor) -> Vec<f64> {
    let flat = tensor.flatten_all().unwrap();
    flat.to_dtype(DType::F64).unwrap().to_vec1().unwrap()
}

#[test]
fn every_operation_matches_the_host() {
    use Binary::*;
    const NUMBERS: [f64; 4] = [-1.25e-7, f64::INFINITY, f64::NEG_INFINITY, f64::NAN];
    let samples = [
        -30.5,
        -3.0,
        -1.0,
        -0.625,
        0.0,
        0.0009765625,
        0.25,
        1.0,
        2.125,
        7.0,
        19.5,
        f64::NAN,
    ];
    let pairs = |firsts: &[f64]| -> Vec<[f64; 2]> {
        firsts
            .iter()
            .flat_map(|&a| samples.map(|b| [a, b]))
            .collect()
    };
    let binary = |ops: &[Binary]| {
        ops.iter()
            .map(|&op| Instruction::Binary(op, 0, 1))
            .collect::<Vec<_>>()
    };
    let unary = Unary::FUNCTIONS
        .into_iter()
        .chain([Unary::Gamma, Unary::Not]);
    let mut plain = binary(&[Pow, Atan2, Min, Max, Mod, Less, LessEqual, And, Or]);
    plain.extend(
        unary
            .map(|op| Instruction::Unary(op, 1))
            .chain(NUMBERS.map(Instruction::Number)),
    );
    let mut smooth = pairs(&[0.0, 1.0, 3.0]);
    smooth.retain(|&[_, x]| x > 0.0 || x.fract() != 0.0);
    let bessel = binary(&[BesselJ, BesselY, BesselI, BesselK]);
    for (operations, points) in [
        (plain, pairs(&samples)),
        (bessel, pairs(&[-3.0, 0.0, 1.0, 2.0])),
        (binary(&[Polygamma]), smooth),
    ] {
        let row = |array, first| Slice { array, first };
        let loads = [0, 1].map(|first| Instruction::Load(Operand::Rows(row(INPUT, first))));
        let kernel = compile::Kernel {
            rows: 1,
            tape: [&loads[..], &operations].concat(),
            stores: (0..operations.len())
                .map(|index| (2 + index, row(OUTPUT, index)))
                .collect(),
        };
        let pass = Pass {
            known: Evaluator::new(&Graph::default(), &[]),
            joins: Vec::new(),
            arrays: vec![2, operations.len(), 0, 0],
            forward: vec![Step::Kernel(kernel)],
            reverse: Vec::new(),
        };
        let program = Program {
            passes: vec![pass],
            groups: Vec::new(),
            blocks: Vec::new(),
            fixed: Vec::new(),
        };
        for (dtype, tolerance, huge) in [(DType::F64, 1e-11, 1e300), (DType::F32, 1e-5, 1e37)] {
            let input =
                Tensor::from_vec(points.concat(), (points.len(), 2), gpu().device()).unwrap();
            let input = input.t().unwrap().to_dtype(dtype).unwrap();
            let weights = Tensor::zeros(1, dtype, gpu().device()).unwrap();
            let found = Fused::new(gpu(), &program, dtype)
                .unwrap()
                .forward(0, &weights, &input);
            for (operation, found) in operations
                .iter()
                .zip(numbers(&found.unwrap()).chunks(points.len()))
            {
                for (&[a, b], &found) in points.iter().zip(found) {
                    let expected = match *operation {
                        Instruction::Unary(op, _) => op.eval(b),
                        Instruction::Binary(op, ..) => op.eval(a, b),
                        Instruction::Number(value) => value,
                        _ => unreachable!(),
                    };
                    let close = (found - expected).abs() <= tolerance * expected.abs() + 1.0 / huge;
                    let overflows =
                        expected.abs() > huge && found.abs() > huge && found * expected > 0.0;
                    assert!(
                        close && expected.is_finite()
                            || overflows
                            || found.is_nan() && expected.is_nan(),
                        "{operation:?} of {a} and {b} in {dtype:?} is {found}, not {expected}"
                    );
                }
            }
        }
    }
}

#[test]
fn tiles_of_any_size_give_the_whole() {
    let spec = "space x in [0, 1]\nfield u\nunknown k = 2\nequation u_xx + k*u*u(x = 0.5) = x";
    let case = Case::new(spec, design(2), 2);
    let program = compile::training(&case.problem, &case.ansatz).unwrap();
    let (pass, points) = (program.groups[0].pass, case.points(0, 75));
    let mut runner = Runner::new(program.clone(), &Engine::on_cpu(), Precision::F64).unwrap();
    let weights = Tensor::new(&case.weights[..], &Device::Cpu).unwrap();
    let input = runner
        .input(&runner.batch(pass, &points).unwrap(), &weights)
        .unwrap();
    let factors = input.narrow(0, 0, 1).unwrap().cos().unwrap();
    let results = |backend: &mut dyn Backend, device: &Device| {
        let [weights, input, factors] =
            [&weights, &input, &factors].map(|x| x.to_device(device).unwrap());
        let found = backend
            .backward(pass, &weights, &input, Seed::TimesOutput(&factors))
            .unwrap();
        [found.output, found.gradient, found.join_adjoint.unwrap()]
            .map(|x| numbers(&x))
            .concat()
    };
    let on_cpu = Engine::on_cpu().backend(&runner.program, Precision::F64);
    let expected = results(&mut *on_cpu.unwrap(), &Device::Cpu);
    let mut engine = Fused::new(gpu(), &program, DType::F64).unwrap();
    for points in [0, 7, 40, 75] {
        engine.tile_numbers = points * engine.plans[pass].lines;
        for (found, expected) in results(&mut engine, gpu().device()).iter().zip(&expected) {
            assert!(
                (found - expected).abs() < 1e-10 * (1.0 + expected.abs()),
                "tiles of {points}"
            );
        }
    }
}

#[test]
fn a_hidden_layer_takes_one_product_and_no_kernel_of_its_own() {
    let [(kernels, products), (more_kernels, more_products)] = [3, 5].map(|depth| {
        let case = Case::new(FLOW, Design { depth, ..design(3) }, 0);
        let plans = CudaPasses::new(&compile::training(&case.problem, &case.ansatz).unwrap());
        let actions = plans
            .passes
            .iter()
            .flat_map(|plan| plan.forward.iter().chain(&plan.reverse));
        let products = actions.filter(|action| {
            matches!(
                action,
                Action::Product(_) | Action::Pullback(_) | Action::WeightGradient(_)
            )
        });
        (plans.names().len(), products.count())
    });
    assert_eq!((more_kernels, more_products), (kernels, products + 2 * 3));
}

#[test]
fn widths_share_their_kernels() {
    let [narrow, wide] = [5, 9].map(|width| {
        let case = Case::new(FLOW, Design { width, ..design(3) }, 0);
        let training = compile::training(&case.problem, &case.ansatz).unwrap();
        let derived = [Reading::Row, Reading::Along, Reading::Factors]
            .map(|reading| compile::derive(&training, reading).0);
        Vec::from_iter(
            derived
                .iter()
                .chain([&training])
                .map(|it| CudaPasses::new(it).source(DType::F64)),
        )
    });
    assert!(narrow == wide);
}

/// Assembles PTX for an H100, and prints the kernels that spill registers.
fn assemble(name: &str, ptx: &str) {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("a.ptx"), ptx).unwrap();
    let done = std::process::Command::new("ptxas")
        .args(["-arch=sm_90", "--warn-on-spills", "a.ptx"])
        .current_dir(&folder)
        .output()
        .unwrap();
    let log = String::from_utf8_lossy(&done.stderr);
    assert!(done.status.success(), "{name}: {log}");
    println!(
        "ptxas: {name}: {} kernels, {} spill\n{log}",
        ptx.matches(".entry ").count(),
        log.matches("spilled").count()
    );
}

/// Training and the Jacobian, with each kind of network in turn. Prints how many it compiled.
#[test]
fn the_kernels_of_every_shipped_spec_compile() {
    let (mut kernels, mut specs) = (0, Vec::new());
    for library in [&ROWS, &crate::linalg::KERNELS] {
        for dtype in [DType::F32, DType::F64] {
            assemble("a library", &nvrtc(&source_for(dtype, library.0)).unwrap());
            kernels += library.names().count();
        }
    }
    for folder in ["specs", "examples"] {
        let files = fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join(folder)).unwrap();
        specs.extend(files.map(|file| file.unwrap().path()));
    }
    specs.retain(|path| path.extension().is_some_and(|extension| extension == "pde"));
    specs.sort();
    let compile = |(seed, path): (usize, &PathBuf)| {
        let (seed, mut kernels) = (seed as u64, 0);
        let source = Source::new("spec", fs::read_to_string(path).unwrap());
        let options = LoadOptions {
            folder: path.parent().unwrap().to_owned(),
            ..LoadOptions::default()
        };
        let problem = problem::load(&source, &options).unwrap();
        let scaling = crate::analysis::Scaling::choose(&problem).unwrap();
        let ansatz = Ansatz::new(&problem, &design(seed), &scaling, &mut Random::new(seed));
        let training = compile::training(&problem, &ansatz).unwrap();
        let jacobian = compile::derive(&training, Reading::Row).0;
        for (program, dtype) in [(training, DType::F32), (jacobian, DType::F64)] {
            let plans = CudaPasses::new(&program);
            let ptx =
                nvrtc(&plans.source(dtype)).unwrap_or_else(|error| panic!("{path:?}: {error:?}"));
            assert_eq!(ptx.matches(".entry ").count(), plans.names().len());
            kernels += plans.names().len();
            if path.parent().unwrap().ends_with("specs") {
                assemble(
                    &format!("{:?} in {dtype:?}", path.file_stem().unwrap()),
                    &ptx,
                );
            }
        }
        kernels
    };
    kernels += specs.par_iter().enumerate().map(compile).sum::<usize>();
    println!("NVRTC compiled {kernels} kernels for {} specs", specs.len());
}
