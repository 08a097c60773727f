//! One suite for every engine: values, losses and gradients against an independent oracle.

pub mod case;
mod channels;
mod jacobian;
mod oracle;
mod specs;
mod taylor;

use case::Case;
use taylor::Basis;

use crate::diagnostic::Source;
use crate::network::{Design, Fourier, Sines};
use crate::problem::{self, LoadOptions, Problem};
use crate::settings::{Activation, Init, NetworkKind};

const KINDS: [NetworkKind; 3] = [
    NetworkKind::Mlp,
    NetworkKind::ModifiedMlp,
    NetworkKind::Pirate,
];
const ACTIVATIONS: [Activation; 5] = [
    Activation::Tanh,
    Activation::Sin,
    Activation::Gelu,
    Activation::Swish,
    Activation::Relu,
];

const LINE: &str = "time t in [0, 2]\nspace x in [-1, 2]\nfield u { offset = 0.1, scale = 0.8 }\n";
const RING: &str =
    "time t in [0, 1]\nspace x in [0, 3] periodic\nfield u { offset = 0, scale = 1 }\n";
const PLANE: &str = "space x in [0, 1]\nspace y in [-1, 2]\nfield u { offset = 0, scale = 2 }\n";
pub const FLOW: &str = "time t in [0, 1]
    space x, y in [0, 2] periodic
    field u, v, p { offset = 0, scale = 1 }
    equation u_t + u*u_x + v*u_y + p_x = 0.1*(u_xx + u_yy)
    equation v_t + u*v_x + v*v_y + p_y = 0.1*(v_xx + v_yy)
    equation u_x + v_y = 0";

pub fn load(spec: &str) -> Problem {
    let loaded = problem::load(&Source::new("test.pde", spec), &LoadOptions::default());
    loaded.unwrap_or_else(|errors| panic!("{spec}\n{errors:?}"))
}

/// Any fifteen seeds in a row give every network with every activation.
pub fn design(seed: u64) -> Design {
    let n = seed as usize;
    let kind = KINDS[n % 3];
    Design {
        kind,
        width: [4, 3, 7, 5][n % 4],
        depth: 1 + n / 2 % 2,
        activation: ACTIVATIONS[n % 5],
        fourier: (kind == NetworkKind::Pirate || n % 7 < 3).then_some(Fourier {
            features: 3,
            scale: 0.7,
        }),
        sines: (n % 13 > 9).then(|| Sines {
            width: 4,
            scale: vec![0.8],
            singular_points: Vec::new(),
        }),
        factorize: n % 4 == 1,
        init: if n % 11 < 3 { Init::Ntk } else { Init::Xavier },
    }
}

/// Checks a spec with each kind of network.
fn check(spec: &str) {
    for seed in [0, 1, 2] {
        Case::new(spec, design(seed), seed).check_loss(5);
    }
}

#[test]
fn the_oracle_agrees_with_finite_differences() {
    const STEP: f64 = 1e-5;
    let axes = [0, 1].map(|first| [0, 1].map(|last| vec![0, first, last, 1]));
    let mut wanted = axes.concat();
    wanted.extend([vec![0; 4], vec![1; 4]]);
    wanted.iter_mut().for_each(|axes| axes.sort());
    let basis = Basis::spanning(wanted.clone());
    let close =
        |exact: f64, difference: f64| (exact - difference).abs() < 1e-6 * (1.0 + exact.abs());
    for seed in 0..15 {
        let spec = format!("{RING}equation u_t*exp(u) + u_xx^3/(2 + cos(u)) = tanh(u_x)");
        let case = Case::new(&spec, design(seed), seed);
        let oracle = case.oracle(&case.direction);

        // Each derivative is the slope of the one below it, down to the value.
        for axes in wanted
            .iter()
            .flat_map(|axes| (1..=4).map(|order| &axes[..order]))
        {
            let (&last, lower) = axes.split_last().unwrap();
            let at = |shift: f64, axes: &[usize]| {
                let mut x = [0.3, 1.1];
                x[last] += shift;
                oracle.fields(&basis, &x)[0].derivative(axes)
            };
            let difference = (at(STEP, lower) - at(-STEP, lower)) / (2.0 * STEP);
            assert!(
                close(at(0.0, axes), difference),
                "{:?}, {axes:?}",
                design(seed)
            );
        }

        let points = case.points(0, 2);
        let loss = |shift: f64| {
            let moved: Vec<_> = case
                .weights
                .iter()
                .zip(&case.direction)
                .map(|(w, d)| w + shift * d)
                .collect();
            oracle::Oracle {
                weights: &moved,
                ..oracle
            }
            .loss(&case.problem.terms[0].residuals, &points)
        };
        let difference = (loss(0.1 * STEP).value - loss(-0.1 * STEP).value) / (0.2 * STEP);
        assert!(close(loss(0.0).slope, difference), "{:?}", design(seed));
    }
}

#[test]
fn generated_specs() {
    for seed in 0..45 {
        Case::new(&specs::generate(seed), design(seed), seed).check_loss(1 + seed as usize % 6);
    }
}

#[test]
fn collapsed_operators() {
    check(&format!(
        "{LINE}equation u_t + u*u_x = 0.1*u_xx\ninitial u = sin(x)\nboundary u = 0"
    ));
    check(&format!(
        "{RING}equation u_tt = 4*u_xx\ninitial u = cos(x)\ninitial u_t = 0"
    ));
    check(&format!(
        "{RING}equation u_t + u*u_x + u_xx + 0.1*u_xxxx = 0"
    ));
    check(&format!(
        "{PLANE}equation laplacian(laplacian(u)) = 1\nboundary dn(u) = 0\nboundary laplacian(u) = x"
    ));
    check(FLOW);
    check(
        "space x[6] in [0, 1]\nfield u { offset = 0, scale = 1 }\nequation laplacian(u) = x[2]\nboundary u = 1",
    );
    check(
        "time t in [0, 1]\nfield u { offset = 0, scale = 1 }\nequation u_tttt + abs(u_t) = u\ninitial u = 1",
    );
}

#[test]
fn variable_coefficients() {
    check(&format!(
        "{PLANE}equation diff((1 + x*y^2)*u_x, x) + diff(x*u_y, y) = 1\nboundary dn(u) + x*u = y"
    ));
    check(&format!(
        "{PLANE}equation (1 + x)*u_xxxx + y*u_xxyy = u*u_xy\nboundary dn(dn(u)) = u"
    ));
    check(&format!(
        "{PLANE}equation laplacian(exp(x - y)*laplacian(u)) = 1"
    ));
    check(&format!(
        "{LINE}equation if(x < 0.5, 0, t)*u_xx + sin(x)*u_xt = u_t"
    ));
}

#[test]
fn nonlinear_conditions_and_chosen_scales() {
    check(
        "const c = 0.7
        time t in [0, 2]
        space x in [-1, 2]
        space y in [1, 5] periodic
        field u { offset = 0.5, scale = 2 }
        field v
        equation u_txy/(2 + sin(v_xx)) + c*u_yy = u^3
        equation cos(t + y)*(v_t - u_xxy) = v*sin(x)^2 + 1
        initial tanh(c*u_t + v_y) = exp(u)
        boundary dn(v) = u_t*v_y + x*u",
    );
    check(
        "space x[6] in [0, 1]\nfield u\nequation -laplacian(u) = sum(i in 1..6, x[i]^2)\nboundary u = 1",
    );
}

#[test]
fn an_untaken_branch_leaks_nothing() {
    check(&format!(
        "{LINE}equation u_t = if(x > 0.5, sqrt(x - 0.5)*u_xx, u_x)"
    ));
    check(&format!(
        "{LINE}equation u_t = if(x > 0.5, sqrt((x - 0.5)*exp(u)), u_x)"
    ));
    check(&format!(
        "{LINE}equation u_t = if(u > 5, sqrt(u - 5), u_xx)"
    ));
    check(&format!(
        "{LINE}equation abs(u_t) = if(u > 0, sqrt(u), u^2)"
    ));
}

#[test]
fn terms_that_read_little() {
    check(&format!("{LINE}equation u = x"));
    check(&format!("{LINE}equation u_xxx = 0"));
    check(&format!(
        "{LINE}field v {{ offset = 0, scale = 1 }}\nequation u_t = v\ninitial v = 0"
    ));
}

#[test]
fn point_counts_around_the_sizes_of_vectors_and_tiles() {
    let spec = format!("{LINE}equation u_t + u*u_x = 0");
    for (seed, count) in (0..).zip([15, 16, 17, 63, 64, 65, 129, 257, 1031]) {
        Case::new(
            &spec,
            Design {
                width: 3,
                depth: 1,
                ..design(seed)
            },
            seed,
        )
        .check_loss(count);
    }
}

#[test]
fn widths_around_the_sizes_of_product_blocks() {
    let spec = format!("{RING}equation u_t = u_xx + u^2");
    for (seed, width) in (0..).zip([33, 1, 13, 70, 17, 2]) {
        Case::new(
            &spec,
            Design {
                width,
                depth: 2,
                ..design(seed)
            },
            seed,
        )
        .check_loss(19);
    }
}

#[test]
fn expressions_of_a_model() {
    for seed in 0..3 {
        let mut case = Case::new(FLOW, design(seed), seed);
        case.check_values("[u, v_x - u_y, p_xxt, x*u^2, t, 2]", 37);
    }
}

/// The fused engine takes the widest instruction set unless the environment names another, so the
/// rest of this suite runs again in a process of its own for each of the narrower ones.
#[test]
#[cfg(not(feature = "cuda"))]
fn narrower_instruction_sets() {
    #[cfg(target_arch = "x86_64")]
    let sets = [
        ("portable", is_x86_feature_detected!("avx2")),
        ("avx2", is_x86_feature_detected!("avx512f")),
    ];
    #[cfg(not(target_arch = "x86_64"))]
    let sets: [(&str, bool); 0] = [];
    for (name, _) in sets.into_iter().filter(|&(_, has_wider)| has_wider) {
        let run = std::process::Command::new(std::env::current_exe().unwrap())
            .args(["engine::tests::", "--skip", "narrower_instruction_sets"])
            .env("PDEC_SIMD", name)
            .output()
            .unwrap();
        let report = String::from_utf8_lossy(&run.stdout);
        assert!(
            run.status.success() && report.contains("generated_specs ... ok"),
            "{name}: {report}"
        );
    }
}
