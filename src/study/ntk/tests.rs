use candle_core::Device;

use super::*;
use crate::random::Random;
use crate::spec::fixtures::load_in;

const WAVE: &str = include_str!("../../../examples/papers/ntk_wave.pde");
const BURGERS: &str = include_str!("../../../examples/papers/ntk_burgers.pde");
const LINE: &str = "space x in [0, 2]\nfield u\nboundary u = x\n";

fn load(text: &str) -> Problem {
    load_in("", text).unwrap()
}

fn options(widths: &[usize], seeds: usize, steps: usize) -> Options {
    Options {
        widths: widths.to_vec(),
        seeds,
        points: 8,
        steps: Some(steps),
        lr: None,
    }
}

fn study(text: &str, options: Options) -> Result<Report> {
    Study::new(&load(text), options)?.run(&mut |_| {})
}

fn dense_norm(rows: &[Vec<f64>]) -> f64 {
    let values = spectral::eigenvalues(rows).unwrap();
    values.iter().fold(0.0, |most, it| it.abs().max(most))
}

#[test]
fn the_factors_give_the_kernel_of_the_jacobian() {
    let named = format!("{BURGERS}network pirate {{ blocks = 1, init = ntk }}");
    let specs = [
        WAVE,
        BURGERS,
        &named,
        include_str!("../../../examples/system.pde"),
        include_str!("../../../examples/inverse.pde"),
        include_str!("../../../examples/integral.pde"),
        include_str!("../../../examples/delay.pde"),
        include_str!("../../../examples/hard.pde"),
        include_str!("../../../examples/coefficient.pde"),
    ];
    for text in specs {
        let setup = Setup::new(&load(text), 6).unwrap();
        let (ansatz, weights) = setup.draw(5, 0).unwrap();
        let mut factors = Factors::if_affordable(&setup, &ansatz).unwrap().unwrap();
        let of_phi = factors.phi.kernel(&weights).unwrap();
        let found = factors.kernel(&weights, &of_phi).unwrap();
        let mut residuals = setup.residuals(&ansatz).unwrap();
        let expected = residuals.kernel(&weights).unwrap();
        let miss = (found - &expected).unwrap().to_vec2().unwrap();
        let size = dense_norm(&expected.to_vec2().unwrap());
        assert!(size > 0.0 && dense_norm(&miss) < 1e-12 * size, "{text}");
    }
}

/// `u`, `u_x` and `u_xx` of the paper's network (5) on [0, 2], whose input is `x − 1`.
fn jet(weights: &[f64], x: f64) -> [f64; 3] {
    let width = weights.len() / 3;
    let mut jet = [weights[3 * width], 0.0, 0.0];
    for neuron in 0..width {
        let [w, b, a] = [0, 1, 2].map(|block| weights[block * width + neuron]);
        let (tanh, a) = ((w * (x - 1.0) + b).tanh(), a / (width as f64).sqrt());
        let slope = a * w * (1.0 - tanh * tanh);
        jet = [
            jet[0] + a * tanh,
            jet[1] + slope,
            jet[2] - 2.0 * w * tanh * slope,
        ];
    }
    jet
}

fn slope(weights: &[f64], index: usize, of: &dyn Fn(&[f64]) -> f64) -> f64 {
    let at = |step: f64| {
        let mut moved = weights.to_vec();
        moved[index] += step;
        of(&moved)
    };
    (at(1e-4) - at(-1e-4)) / 2e-4
}

#[test]
fn kernel_and_hessian_are_those_of_the_papers_formulas() {
    type Outer = fn([f64; 3]) -> f64;
    // A linear residual couples only the weights of one neuron, and is linear in the last layer.
    let cases: [(&str, Outer, f64); 2] = [
        ("u_xx = 500", |[_, _, u_xx]| u_xx, 6.0 * 8.0),
        ("u*u_x = 500", |[u, u_x, _]| u * u_x, 19.0 * 19.0 - 1.0),
    ];
    for (equation, outer, nonzero) in cases {
        let text = format!("{LINE}equation {equation} {{ weight = 7 }}");
        let setup = Setup::new(&load(&text), 3).unwrap();
        let (ansatz, tensor) = setup.draw(6, 1).unwrap();
        let weights: Vec<f64> = tensor.to_vec1().unwrap();
        let all = || 0..weights.len();

        let mut rows = Vec::new();
        for (outer, (_, points)) in [|it: [f64; 3]| it[0], outer].iter().zip(&setup.groups) {
            for &x in &points.coordinates[0] {
                let row = all().map(|i| slope(&weights, i, &|at| outer(jet(at, x))));
                rows.push(row.collect::<Vec<_>>());
            }
        }
        assert_eq!(rows.len(), 2 + 3);
        let jacobian = Tensor::new(rows, &Device::Cpu).unwrap();
        let expected = jacobian.matmul(&jacobian.t().unwrap()).unwrap();
        let found = setup.residuals(&ansatz).unwrap().kernel(&tensor).unwrap();
        assert!(spectral::distance(&found, &expected).unwrap() < 1e-5);

        let x = setup.first_equation().1.coordinates[0][0];
        let entry = |i, j| slope(&weights, i, &|at| slope(at, j, &|at| outer(jet(at, x))));
        let dense: Vec<Vec<f64>> = (all().map(|i| all().map(|j| entry(i, j)).collect())).collect();
        let mut hessian = Hessian::new(&setup, &ansatz).unwrap();
        let ratio = hessian.norm(&tensor).unwrap() / dense_norm(&dense);
        assert!((ratio - 1.0).abs() < 1e-5, "{equation}: {ratio}");
        let found = (1.0 - hessian.sparsity(&tensor).unwrap()) * 19.0 * 19.0;
        assert_eq!(found.round(), nonzero, "{equation}");
    }
}

#[test]
fn the_damped_spectrum_is_that_of_the_matrix() {
    let mut random = Random::new(3);
    let entries: Vec<f64> = (0..5 * 3).map(|_| random.normal()).collect();
    let jacobian = Tensor::from_vec(entries, (5, 3), &Device::Cpu).unwrap();
    let transposed = jacobian.t().unwrap().contiguous().unwrap();
    let spectrum = Spectrum::of(&jacobian.matmul(&transposed).unwrap(), 0.1).unwrap();
    let mut gram = crate::linalg::Symmetric::zeros(3, &Device::Cpu).unwrap();
    gram.add_square(&transposed).unwrap();
    let factor = gram.cholesky(spectrum.lambda).unwrap().unwrap();
    let column = |row| {
        let solved = factor.solve(&jacobian.get(row).unwrap()).unwrap();
        let column = jacobian.matmul(&solved.unsqueeze(1).unwrap()).unwrap();
        column.flatten_all().unwrap().to_vec1().unwrap()
    };
    let expected = spectral::eigenvalues(&(0..5).map(column).collect::<Vec<_>>()).unwrap();
    for (found, expected) in spectrum.damped.iter().zip(expected.iter().rev()) {
        assert!((found - expected).abs() < 1e-12);
    }
}

#[test]
fn the_norm_sees_negative_and_close_eigenvalues() {
    let diagonal: Vec<f64> = (0..500)
        .map(|i| 0.9 - 1.9 * (i as f64 / 499.0).powi(8))
        .collect();
    let diagonal = Tensor::new(diagonal, &Device::Cpu).unwrap();
    let norm = spectral::norm_of(500, |vector| Ok((vector * &diagonal)?)).unwrap();
    assert!((norm - 1.0).abs() < 1e-6, "{norm}");
    assert_eq!(
        spectral::norm_of(9, |it| Ok(it.zeros_like()?)).unwrap(),
        0.0
    );
}

#[test]
fn only_a_linear_equation_settles_with_width() {
    let sizes = |equation: &str| {
        let text = format!("{LINE}equation {equation}");
        let report = study(&text, options(&[16, 512], 4, 4)).unwrap();
        [0, 1].map(|index| {
            let it = &report.widths[index];
            assert!(it.course.is_sorted_by(|a, b| a.loss.mean > b.loss.mean));
            let spread = it.kernel_norm.std.unwrap() / it.kernel_norm.mean;
            [spread, it.drift.mean, it.hessian_norm.mean]
        })
    };
    let ([narrow, wide], [_, nonlinear]) = (sizes("u_x = 1"), sizes("u*u_x = 1"));
    for ((narrow, wide), nonlinear) in narrow.into_iter().zip(wide).zip(nonlinear) {
        assert!(1.5 * wide < narrow, "{narrow} {wide}");
        assert!(1.5 * wide < nonlinear, "{wide} {nonlinear}");
    }
}

#[test]
fn a_step_follows_the_gradient_of_the_papers_loss() {
    // The loss is (1 − k)²/2 in the weight of the unknown, which a step of 0.1 shrinks by 0.9².
    let text = "space x in [0, 1]\nfield u\nunknown k = 0 { scale = 1 }\n\
                equation u = 0 { weight = 1e-30 }\ncondition k = 1";
    let mut options = options(&[2], 1, 3);
    options.lr = Some(0.1);
    let report = study(text, options).unwrap();
    let course = &report.widths[0].course;
    assert_eq!(course.len(), 4);
    for moment in course {
        assert!((moment.loss.mean - 0.5 * 0.81f64.powi(moment.step as i32)).abs() < 1e-12);
    }
}

#[test]
fn what_cannot_be_studied_is_refused() {
    let code = |text: &str, options| study(text, options).err().unwrap().code;
    let usual = || options(&[4], 1, 20);
    assert_eq!(code(LINE, usual()), "incomplete");
    let root = format!("{LINE}equation u_x = sqrt(u - 50)");
    assert_eq!(code(&root, usual()), "not-finite");
    let (lr, points) = (Some(100.0), 4000);
    assert_eq!(code(WAVE, Options { lr, ..usual() }), "diverged");
    assert_eq!(code(WAVE, Options { points, ..usual() }), "limit");
    assert_eq!(code(WAVE, options(&[4, 1 << 40], 1, 0)), "limit");
}
