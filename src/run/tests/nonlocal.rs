//! Values elsewhere, integrals, conditions, observations and outputs.

use std::f64::consts::{E, PI};

use super::*;
use crate::problem::{LoadOptions, Support};
use crate::random::Random;
use crate::settings::Sampler;
use crate::symbolic::Evaluator;

const PLANE: &str = "time t in [0, 1]\nspace x in [0, 1]\nspace y in [0, 2] periodic\nfield u\n";
const TINY: &str = "width: 4, depth: 1, points: 16, threads: 1";

fn close(found: f64, expected: f64, tolerance: f64, what: &str) {
    let error = (found - expected).abs() / expected.abs().max(1.0);
    assert!(error <= tolerance, "{what}: {found} for {expected}");
}

fn point(coordinates: &[f64]) -> Points {
    Points::new(coordinates.iter().map(|&at| vec![at]).collect())
}

fn job_in(folder: &Path, text: &str, yaml: &str) -> Job {
    let path = |name: &str| folder.join(name).display().to_string();
    let mut job = job(&text.replace("probes.csv", &path("probes.csv")), yaml);
    job.spec.inputs = job.problem.inputs.clone();
    job
}

#[test]
fn known_integrals_have_their_closed_forms() {
    let (t, x): (f64, f64) = (0.7, 0.3);
    let known = "let bump = y*(2 - y)\nlet wave = sin(x*t)\nequation u = 0";
    let mut problem = job(&format!("{PLANE}{known}"), "{}").problem;
    for (text, expected, tolerance) in [
        (
            "integral(exp(-s^2), s in [0, x])",
            PI.sqrt() / 2.0 * libm::erf(x),
            1e-13,
        ),
        (
            "diff(integral(s*x, s in [x, x^2]), x)",
            2.5 * x.powi(4) - 1.5 * x * x,
            1e-13,
        ),
        (
            "integral(integral(r*s, r in [0, s]), s in [0, t])",
            t.powi(4) / 8.0,
            1e-13,
        ),
        (
            "integral(abs(x - s)*exp(s), s in [1, 0])",
            1.0 + (1.0 + E) * x - 2.0 * x.exp(),
            1e-13,
        ),
        (
            "diff(integral(min(x, s)*exp(s), s in [0, 1]), x, 2)",
            -x.exp(),
            1e-13,
        ),
        (
            "mean(if(x < s < t, 1, 0), s in [0, 2])",
            (t - x) / 2.0,
            1e-13,
        ),
        (
            "integral(s/sqrt(t - s), s in [0, t])",
            4.0 / 3.0 * t.powf(1.5),
            1e-6,
        ),
        (
            "integral(log(abs(x - s)), s in [0, 1])",
            x * x.ln() + t * t.ln() - 1.0,
            1e-10,
        ),
        (
            "integral(wave, x in [0, x])",
            (1.0 - (x * t).cos()) / t,
            1e-13,
        ),
        ("mean(t*x*y)", t / 2.0, 1e-13),
        ("integral(x*y, in disk([0.5, 1], 0.25))", PI / 32.0, 1e-10),
        ("integral(x*y*n[1], on x = 0, x = 1)", 2.0, 1e-13),
        ("wave_x(x = t, t = x)", x * (x * t).cos(), 1e-13),
        ("bump(y = y - 3)", 0.75, 1e-13),
    ] {
        let e = problem.expression(text).unwrap()[0].1;
        let found = point(&[t, x, 1.5]).evaluate(&Evaluator::new(&problem.graph, &[e]));
        close(found[0][0], expected, tolerance, text);
    }
}

/// These hold for any smooth field, so the model needs no training.
#[test]
fn a_model_obeys_the_theorems_of_calculus() {
    let root = tempfile::tempdir().unwrap();
    let spec = "time t in [0, 1]\nspace x, y in [0, 1]\nshape hole = disk([0.5, 0.5], 0.2)
domain box - hole\nfield u\nequation u_t = u_xx\ninitial u = x*y
output inside = integral(u_x)(t = 0.9)\noutput through = integral(u*n[1], on box, hole)(t = 0.9)
output slope = u_x
train adam { windows = 2 }";
    let yaml = format!("{{{TINY}, steps: 2}}");
    let outputs = train(&job(spec, &yaml), root.path()).outputs.0;
    assert_eq!(
        [&outputs[0].0, &outputs[outputs.len() - 1].0],
        ["inside", "through"]
    );
    close(outputs[0].1, outputs[1].1, 1e-9, "the divergence theorem");

    let mut model = crate::run::load_model(root.path()).unwrap();
    let mut value = |text: &str, at: [f64; 3]| {
        let e = model.problem.expression(text).unwrap()[0].1;
        model.evaluate(&[e], &point(&at)).map(|found| found[0][0])
    };
    let here = [0.4, 0.6, 0.1];
    for (text, plain, there) in [
        ("u_x(t = t + 0.5, y = 0.9)", "u_x", [0.9, 0.6, 0.9]),
        ("diff(u(x = x^2), x)", "1.2*u_x", [0.4, 0.36, 0.1]),
        ("integral(u_t(t = s), s in [0, t]) + u(t = 0)", "u", here),
        ("diff(integral(u^2, x in [0, x]), x)", "u^2", here),
        ("if(t < 0.5, u, u(t = t - 0.5))", "u", here),
    ] {
        close(
            value(text, here).unwrap(),
            value(plain, there).unwrap(),
            1e-10,
            text,
        );
    }
    assert_eq!(value("u(y = 0.5)", here).unwrap_err().code, "outside");
}

#[test]
fn a_condition_holds_over_its_free_coordinates() {
    let conditions = "condition u(x = 0, y = 0, t = 1) = 0\ncondition mean(u) = 0 where t > 0.5
condition u(x = 0) = u(x = 1)\ncondition u = mean(u)";
    let terms = job(&format!("{PLANE}{conditions}"), "{}").problem.terms;
    let draw = |term: usize| {
        terms[term]
            .sample(4, Sampler::Grid, &mut Random::new(0))
            .unwrap()
    };
    assert_eq!(
        terms
            .iter()
            .map(|term| term.dimension())
            .collect::<Vec<_>>(),
        [0, 1, 2, 3]
    );
    assert_eq!(draw(0).count, 1);
    assert_eq!(draw(1).coordinates[0], [0.5625, 0.6875, 0.8125, 0.9375]);
    assert_eq!(draw(2).coordinates[2], [0.5, 1.5, 0.5, 1.5]);
    assert_eq!(terms[3].support, Support::Region);
}

#[test]
fn mistakes_are_refused_at_their_place() {
    for (statement, code, place) in [
        (
            "equation u_t = u(t = t - 0.01)",
            "outside",
            "u(t = t - 0.01)",
        ),
        (
            "output q = integral(u(x = s), s in [0, 2])",
            "outside",
            "u(x = s)",
        ),
        ("boundary u(x = 0) = 0", "pinned", "u(x = 0)"),
        ("initial u(t = 0) = 0", "pinned", "u(t = 0)"),
        ("condition u(z = 0) = 0", "unknown-name", "z"),
        ("condition u(x = 0, 1) = 0", "arguments", "1"),
        ("condition u(x = 0, x = 1) = 0", "duplicate", "x = 1"),
        ("condition u(x = u_t) = 0", "not-known", "u_t"),
        (
            "condition u(x = 0) = 0 where x > 0.5",
            "region",
            "where x > 0.5",
        ),
        ("condition integral(u, on rest) = 0", "region", "rest"),
        ("condition integral(dn(u)) = 0", "normal", "dn"),
        ("condition mean(u, 1) = 0", "arguments", "mean(u, 1)"),
        (
            "initial u = 0 { quadrature = 8 }",
            "unused-option",
            "initial u = 0 { quadrature = 8 }",
        ),
        ("output flux = dn(u)", "normal", "dn"),
    ] {
        let text = format!("{PLANE}equation u_t = 0\n{statement}");
        let errors = problem::load(&Source::new("test.pde", &text), &LoadOptions::default());
        let errors = errors.err().expect(statement);
        let span = errors[0].span.unwrap();
        assert_eq!(
            (errors.len(), errors[0].code, &text[span.start..span.end]),
            (1, code, place)
        );
    }
}

#[test]
fn observations_drop_empty_cells_and_travel_with_the_model() {
    let root = tempfile::tempdir().unwrap();
    let (file, out) = (root.path().join("probes.csv"), root.path().join("run"));
    let spec = format!("{HEAT}let q = u_x\nobserve u, q from \"probes.csv\" where x < 2");
    fs::write(
        &file,
        "t,x,u,q\n0.1,0.2,1,\n0.5,0.5,,\n0.3,7,1,1\n0.9,0.4,2,3\n",
    )
    .unwrap();
    let job = job_in(root.path(), &spec, &format!("{{{TINY}, steps: 1}}"));
    assert!(job.problem.notes[1].contains("dropped 2 of 3 values of `q`"));
    let summary = train(&job, &out);

    fs::write(&file, "t,x,u,q\n0.1,0.2,1,1\n0.3,1.5,1,1\n").unwrap();
    let errors = problem::load(&job.spec.source(), &LoadOptions::default())
        .err()
        .unwrap();
    assert!(errors[0].message.contains("row 3 is outside"), "{errors:?}");
    fs::remove_file(&file).unwrap();
    let mut model = crate::run::load_model(&out).unwrap();
    let read = ["u", "q"].map(|name| model.problem.expression(name).unwrap()[0].1);
    let found = model
        .evaluate(&read, &Points::new(vec![vec![0.1, 0.9], vec![0.2, 0.4]]))
        .unwrap();
    let misses = [found[0][0] - 1.0, found[0][1] - 2.0, found[1][1] - 3.0];
    let (label, loss) = &summary.losses.0[3];
    close(
        *loss,
        misses.iter().map(|miss| miss * miss).sum::<f64>() / 2.0,
        1e-12,
        label,
    );
}

#[test]
fn every_optimizer_takes_joins_and_resumes_on_the_same_bits() {
    let root = tempfile::tempdir().unwrap();
    let rows = (0..40).map(|row| format!("{},0.5,1\n", f64::from(row) / 40.0));
    fs::write(
        root.path().join("probes.csv"),
        format!("t,x,u\n{}", rows.collect::<String>()),
    )
    .unwrap();
    let spec = "time t in [0, 1]\nspace x in [0, 1]\nfield u
equation u_t = if(t < 0.5, 0, integral(sqrt(s - 0.5)*u(t = s - 0.5), s in [0.5, t])) { quadrature = 4 }
condition u(x = 0, t = 0) = 1\ncondition mean(u^2) = u(x = 1) { points = 4, quadrature = 4 }
observe u from \"probes.csv\" { points = 8, sampler = adaptive }";
    let stages = [
        "adam",
        "kfac",
        "lbfgs",
        "lm { batch = 8 }",
        "lm { solver = dual }",
        "lm { solver = lsmr }",
    ];
    for (index, stage) in stages.into_iter().enumerate() {
        let job = job_in(
            root.path(),
            &format!("{spec}\ntrain {stage}"),
            &format!("{{{TINY}, steps: 3}}"),
        );
        let summary = train(&job, &root.path().join(index.to_string()));
        assert!(
            summary.status == Status::Finished && summary.loss.is_finite(),
            "{stage}"
        );
    }
    let job = job_in(
        root.path(),
        spec,
        &format!("{{{TINY}, optimizer: lm, steps: 4}}"),
    );
    let (whole, broken) = (root.path().join("whole"), root.path().join("broken"));
    train(&job, &whole);
    watched(Some(""), |control| run(&job, Some(&broken), false, control))
        .0
        .unwrap();
    go_on(&broken, None, &Resumption::default());
    assert_eq!(weights(&whole), weights(&broken));
}

#[test]
fn a_volterra_equation_is_solved() {
    let root = tempfile::tempdir().unwrap();
    let spec =
        "time t in [0, 1]\nfield y\nequation y_t = -integral(y, t in [0, t]) { quadrature = 6 }
condition y(t = 0) = 1\nexact y = cos(t)\noutput area = integral(y, t in [0, 1])";
    let summary = train(
        &job(spec, "{width: 5, depth: 1, threads: 1, steps: 30}"),
        root.path(),
    );
    assert!(summary.errors.0[0].1.rel_l2 < 1e-3, "{summary:?}");
    close(summary.outputs.0[0].1, 1f64.sin(), 1e-3, "the area");
}
