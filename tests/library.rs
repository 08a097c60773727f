//! The public API, as a program outside the crate uses it.

use std::f64::consts::PI;
use std::ops::ControlFlow::{Break, Continue};

use pdec::{Model, Spec, Status};
use tempfile::tempdir;

const WAVE: &str = "const k = 1\r\nspace x in [0, 1]\r\nfield u\r\nequation u_xx = -k*pi^2*sin(pi*x)\r\n\
                    boundary u = 0\r\nexact u = k*sin(pi*x)\r\noutput area = integral(u)\r\n";

fn spec() -> Spec {
    Spec::from_text(WAVE).unwrap().option("threads", 1)
}

#[test]
fn a_spec_is_set_trained_and_evaluated() {
    let (folder, mut calls) = (tempdir().unwrap(), 0);
    let spec = spec().config("set: {k: 5}\nsteps: 40").set("k", "1 + 1");
    let summary = spec.option("optimizer", "lm").train(&folder, |_| {
        calls += 1;
        Continue(())
    });
    let summary = summary.unwrap();
    assert!(calls > 0 && summary.warnings.is_empty());
    assert_eq!((summary.status, summary.steps), (Status::Finished, 40));
    assert!(summary.errors["u"] < 1e-4, "{summary:?}");
    assert!((summary.outputs["area"] - 4.0 / PI).abs() < 1e-3);

    let mut model = Model::load(&summary.folder).unwrap();
    assert_eq!(model.coordinates(), [("x", 0.0..=1.0)]);
    let slopes = model.evaluate("u_x", &[("x", &[0.25, 7.0])]).unwrap();
    assert!((slopes[0] - 2.0 * PI * (PI / 4.0).cos()).abs() < 1e-3 && slopes[1].is_nan());
    assert!(model.evaluate("u", &[("x", &[])]).unwrap().is_empty());
    let one: &[f64] = &[0.5];
    for (expression, points, complaint) in [
        ("v", &[("x", one)][..], "`v`"),
        ("[u, u]", &[("x", one)], "2 components"),
        ("u", &[("y", one)], "no coordinate"),
        ("u", &[("x", one), ("x", one)], "twice"),
        ("u", &[], "no `x`"),
    ] {
        let error = model.evaluate(expression, points).unwrap_err().to_string();
        assert!(error.contains(complaint), "{error}");
    }
}

#[test]
fn a_callback_stops_a_run_and_its_folder_is_kept() {
    let (folder, spec) = (tempdir().unwrap(), spec().option("time", "1h"));
    let summary = spec.train(&folder, |_| Break(())).unwrap();
    assert_eq!((summary.status, summary.steps), (Status::Interrupted, 0));
    let again = spec.train(&folder, |_| Break(()));
    assert_eq!(again.unwrap_err().code(), "folder-not-empty");
    Model::load(&folder).unwrap();
}

#[test]
fn mistakes_are_errors_and_warnings() {
    assert!(Spec::load("burgers").unwrap().check().unwrap().is_empty());
    assert_eq!(Spec::load("no such.pde").unwrap_err().code(), "io");
    for (spec, complaint) in [
        (spec().set("q", 1), "`q`"),
        (spec().option("wdith", 8), "did you mean `width`"),
        (
            spec().config("\nterms: {start: {weight: 2}}"),
            "config.yaml:2",
        ),
        (Spec::from_text("\nspace x in [0, 1").unwrap(), "spec.pde:2"),
    ] {
        let error = spec.check().unwrap_err().to_string();
        assert!(error.contains(complaint), "{error}");
    }
    let open_ended = Spec::from_text(&WAVE.replace("u = 0", "u = 0 on x = 0")).unwrap();
    assert_eq!(open_ended.check().unwrap()[0].code(), "uncovered-boundary");
}

#[test]
fn a_run_in_memory_reads_given_data_and_survives_as_bytes() {
    let text = "time t in [0, 1]\nunknown k = 1\nfield y\nequation y_t = k\ninitial y = 0\nobserve y from \"y.csv\"";
    let spec = Spec::from_text(text)
        .unwrap()
        .data("y.csv", "t,y\n0.5,1.5\n1,3");
    let mut run = spec.solve(&false.into(), |_| ()).unwrap();
    assert!((run.summary().unknowns["k"] - 3.0).abs() < 1e-9);
    let mut again = pdec::Run::from_bytes(&run.to_bytes()).unwrap();
    assert!(again.report().unwrap().contains("id=\"fit\""));
    let values = again
        .model()
        .unwrap()
        .evaluate("y", &[("t", &[0.25])])
        .unwrap();
    assert!((values[0] - 0.75).abs() < 1e-9);
}
