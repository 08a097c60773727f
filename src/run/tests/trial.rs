//! Unknowns, several networks, and what is built into a field.

use candle_core::{Device, Tensor};

use super::*;
use crate::compile;
use crate::engine::{Loss, Objective};
use crate::model::{Evaluation, Window};
use crate::network::Design;
use crate::random::Random;
use crate::settings::{Precision, Sampler};

const MIXED: &str = "time t in [0, 1]
space x in [0, 2]
field u, v
field k(x) { positive }
field f { network = source }
unknown D = 0.3 in [0, 1]
unknown c = 0
ansatz v = x*net(v) + c*u_x
equation u_t = D*diff(k*u_x, x) + f + c
equation v_t = u*v
initial u = D*sin(pi*x) { hard }
boundary u = 0 { hard }
network source: mlp { depth = 1, fourier = { features = 3 } }
";

fn untrained(text: &str) -> (Plan, Window) {
    let job = job(text, "{threads: 1, optimizer: lm}");
    let plan = Plan::new(&job.problem, &job.settings).unwrap();
    let window = plan.untrained().unwrap();
    (plan, window)
}

/// The values of expressions at points of a term's region.
fn values(problem: &Problem, window: &Window, term: usize, texts: &[&str]) -> Vec<Vec<f64>> {
    let mut problem = problem.clone();
    let lowered = texts
        .iter()
        .map(|text| problem.expression(text).unwrap()[0].1);
    let expressions: Vec<_> = lowered.collect();
    let region = &problem.terms[term].region;
    let points = region.sample(20, Sampler::Uniform, &mut Random::new(5));
    let windows = std::slice::from_ref(window);
    Evaluation::new(&Engine::on_cpu())
        .evaluate(&problem, windows, &expressions, &points.unwrap())
        .unwrap()
}

#[test]
fn the_gradient_of_every_block_matches_differences() {
    let (plan, window) = untrained(MIXED);
    assert_eq!(window.ansatz.networks.len(), 3);
    let program = compile::training(&plan.problem, &window.ansatz).unwrap();
    let mut random = Random::new(1);
    let mut start = window.weights.to_vec1::<f64>().unwrap();
    start.iter_mut().for_each(|it| *it += 0.1 * random.normal());
    for engine in &cpu_engines() {
        let mut loss = Loss::new(program.clone(), engine, Precision::F64).unwrap();
        for (index, group) in program.groups.iter().enumerate() {
            let region = &plan.problem.terms[group.terms[0]].region;
            let points = region.sample(6, Sampler::Uniform, &mut random).unwrap();
            loss.set_points(index, &points).unwrap();
        }
        let tensor = |weights: &[f64]| Tensor::new(weights, &Device::Cpu).unwrap();
        let gradient = loss.gradient(&tensor(&start)).unwrap();
        let value = loss.last_value().unwrap();
        let gradient = gradient.to_vec1::<f64>().unwrap();
        for block in &program.blocks {
            let [below, above] = [-1e-6, 1e-6].map(|step| {
                let mut weights = start.clone();
                weights[block.offset] += step;
                loss.value(&tensor(&weights)).unwrap()
            });
            let (found, expected) = (gradient[block.offset], (above - below) / 2e-6);
            let allowed = 1e-6 * expected.abs() + 1e-8 * value;
            assert!(
                found != 0.0 && (found - expected).abs() < allowed,
                "{}: {found}, not {expected}",
                block.name
            );
        }
    }
}

#[test]
fn growth_widens_every_network_and_changes_no_value() {
    let (plan, window) = untrained(MIXED);
    let wider = Design {
        width: plan.design.width + 3,
        ..plan.design.clone()
    };
    let grown = growth::grow(&plan.problem, &window, &wider, &mut Random::new(2)).unwrap();
    assert!((grown.ansatz.networks.iter()).all(|network| network.design.width == wider.width));
    let texts = ["D", "k", "diff(2*k, t)", "u_xx", "v", "f"];
    let [old, new] = [&window, &grown].map(|window| values(&plan.problem, window, 0, &texts));
    assert!((old[0][0] - 0.3).abs() < 1e-14);
    assert!(old[1].iter().all(|&k| k > 0.0) && old[2].iter().all(|&slope| slope == 0.0));
    for (old, new) in old.concat().iter().zip(new.concat()) {
        assert!((old - new).abs() < 1e-12, "{old} became {new}");
    }
}

#[test]
fn hard_conditions_hold_before_any_training() {
    let plate = "space x, y in [-1, 1]\nfield u\nequation u = 0\n";
    let string = "time t in [1, 2]\nspace x in [0, 1]\nfield u\nequation u = 0\n";
    let cases: [(&str, &str, &[&str]); 6] = [
        (
            string,
            "initial u = x { hard }\ninitial u_t = x^2 { hard }\ninitial 2*u_tt = 0 { hard }\nboundary u = x*t { hard }",
            &["u - x", "u_t - x^2", "u_tt", "u - x*t"],
        ),
        (
            plate,
            "boundary u = y^2 on x = -1, x = 1 { hard }\nboundary u = x^4 on rest { hard }",
            &["u - y^2", "u - x^4"],
        ),
        (
            plate,
            "shape hole = ellipse([0.2, 0], [0.3, 0.5])\ndomain box - hole\nboundary u = x on hole { hard }\nboundary u = exp(y) on rest { hard }",
            &["u - x", "u - exp(y)"],
        ),
        (
            plate,
            "domain polygon([[-1, -1], [1, 0], [0, 1]])\nboundary u = x*y { hard }",
            &["u - x*y"],
        ),
        (
            plate,
            "domain rectangle([0, 0], [1, 1]) - disk([0, 0], 0.5)\nboundary u = 0 on x = 0 { hard }\nboundary u = 1 on y = 0 { hard }",
            &["u", "u - 1"],
        ),
        (
            "space x in [0, 1]\nfield u { positive }\nequation u = 1\n",
            "boundary u = 2 + x { hard }",
            &["u - 2 - x"],
        ),
    ];
    for (start, conditions, gaps) in cases {
        let (plan, window) = untrained(&format!("{start}{conditions}"));
        for (index, gap) in gaps.iter().enumerate() {
            let found = values(&plan.problem, &window, index + 1, &[gap]).concat();
            assert!(found.iter().all(|it| it.abs() < 1e-11), "{gap}: {found:?}");
        }
        let mut other = window.clone();
        other.weights = (&window.weights + 0.1).unwrap();
        let inside = |window| values(&plan.problem, window, 0, &["u"]);
        assert_ne!(inside(&window), inside(&other));
    }
}

#[test]
fn what_cannot_be_built_is_named() {
    let start = "time t in [0, 1]\nspace x, y in [0, 1]\nfield u\nfield k(x)\nequation u_t = k\n";
    for (lines, words) in [
        ("boundary dn(u) = 0 { hard }", "flux"),
        ("equation u = 0 { hard }", "only an `initial`"),
        ("boundary u^2 = 1 { hard }", "not solved for `u`"),
        ("boundary u = 0 { hrad }", "unknown option"),
        ("initial u = abs(x - 0.5) { hard }", "kink"),
        ("initial u_t = 0 { hard }", "lower derivatives"),
        ("initial u = 0 where x < 0.5 { hard }", "only a part"),
        ("boundary u = 0 where x < 0.5 { hard }", "only a part"),
        ("initial u = 1 { hard }\nboundary u = 0 { hard }", "corner"),
        (
            "boundary u = 1 on y = 1 { hard }\nboundary u = 0 on rest { hard }",
            "corner",
        ),
        (
            "domain box - rectangle([0.5, 0.5], [1, 1])\nboundary u = 0 { hard }",
            "points inward",
        ),
        (
            "domain disk([0.5, 0.5], 0.4)\nboundary u = cos(atan2(y - 0.5, x - 0.5)) { hard }",
            "singular",
        ),
        (
            "ansatz u = net(u)\nboundary u = 0 { hard }",
            "has an ansatz",
        ),
        ("ansatz u = x*u", "defined by itself"),
        ("ansatz k = y*net(k)", "which it lacks"),
        ("equation net(u) = 0", "only an `ansatz`"),
        ("equation k_t = 0", "does not depend on"),
        ("guess u = k", "must be known"),
        ("unknown D = 2 in [0, 1]", "outside"),
        ("unknown D = 2\nexact u = D*x", "no true value"),
        ("unknown D = 2\nexact D = x", "must be constant"),
        ("field f { network = small }", "no network is called"),
    ] {
        let source = Source::new("test.pde", format!("{start}{lines}"));
        let errors = problem::load(&source, &LoadOptions::default()).err();
        let errors = errors.unwrap_or_default();
        assert!(
            errors.len() == 1 && errors[0].message.contains(words),
            "{lines}: {errors:?}"
        );
    }
}

#[test]
fn a_guess_picks_the_eigenvalue() {
    let folder = tempfile::tempdir().unwrap();
    let text = include_str!("../../../examples/eigenmode.pde");
    let summary = train(&job(text, "{ steps: 30, threads: 1 }"), folder.path());
    let (found, expected) = (summary.unknowns.0[0].1, 4.0 * std::f64::consts::PI.powi(2));
    assert!((found / expected - 1.0).abs() < 1e-2, "{found}");
    let mut model = crate::run::load_model(folder.path()).unwrap();
    let lambda = model.problem.expression("lambda").unwrap()[0].1;
    let stored = model.evaluate(&[lambda], &Points::new(vec![vec![0.5]]));
    assert!((stored.unwrap()[0][0] - found).abs() < 1e-12);
}

#[test]
fn later_windows_start_from_the_last_and_not_from_hard_data() {
    let folder = tempfile::tempdir().unwrap();
    let text = DECAY.replace("u = 1", "u = 1 { hard }") + "train lm { steps = 30, windows = 2 }";
    let summary = train(&job(&text, "threads: 1"), folder.path());
    assert!(summary.errors.0[0].1.rel_l2 < 1e-3, "{summary:?}");
}
