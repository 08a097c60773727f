//! Shapes that vary, optima, eigenvalues, point sources, unbounded space and warm starts.

use std::fs;
use std::path::Path;

use crate::run::{Run, pdec};

fn example(name: &str) -> String {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("examples/design");
    fs::read_to_string(folder.join(name).with_extension("pde")).unwrap()
}

/// The `# value` lines are closed forms.
#[test]
fn each_form_gives_its_closed_form() {
    let (root, mut missed) = (
        Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/design"),
        Vec::new(),
    );
    for path in root.read_dir().unwrap().map(|entry| entry.unwrap().path()) {
        let spec = fs::read_to_string(&path).unwrap();
        let run = Run::of(&spec, "--tolerance 1e-4 --steps 2000");
        for line in spec
            .lines()
            .filter_map(|line| line.strip_prefix("# value "))
        {
            let (name, value) = line.split_once(" = ").unwrap();
            let found = match name.trim_end_matches(']').split_once('[') {
                Some((name, index)) => {
                    &run.summary["eigenvalues"][name][index.parse::<usize>().unwrap() - 1]
                }
                None => run.summary["unknowns"]
                    .get(name)
                    .unwrap_or(&run.summary["outputs"][name]),
            };
            let error = found.as_f64().unwrap_or(0.0) / value.parse::<f64>().unwrap() - 1.0;
            if run.summary["verdict"] != "solved" || error.abs() > 5e-4 {
                missed.push(format!("{path:?}, {name}: {}", run.summary));
            }
        }
    }
    assert!(missed.is_empty(), "{missed:#?}");
}

#[test]
fn a_constraint_that_binds_is_named() {
    let run = Run::of(&example("optimum"), "--steps 100");
    run.is_near("/unknowns/L", 0.04 * (500.0 - 313.0) / (10.0 * 20.0), 1e-5);
    assert_eq!(run.summary["active_constraints"][0], "safe");
    Run::of(&example("optimum").replace("313", "294"), "").ends("failed", 3, "safe");
}

#[test]
fn eval_reads_the_true_coordinates_of_a_family() {
    let run = Run::of(&example("family"), "--tolerance 1e-7 --steps 100");
    let values = run.values("--fix L=1.5 --grid 5 --expr T --expr heat_L");
    assert_eq!(values["x"], serde_json::json!([0.0, 0.5, 1.0, 1.5]));
    assert!((values["T"][2].as_f64().unwrap() - 0.5f64.cosh() / 1.5f64.cosh()).abs() < 1e-6);
    assert!((values["heat_L"][0].as_f64().unwrap() - 1.5f64.cosh().powi(-2)).abs() < 1e-5);
}

#[test]
fn each_mode_has_unit_norm_and_a_run_goes_on() {
    let string = "space x in [0, pi]; field u; eigenvalue k { count = 3 }; equation -u_xx = k*u; boundary u = 0";
    let run = Run::of(string, "--steps 1");
    assert!(pdec(&run.folder, "resume run --steps 5").status.success());
    let values = run.values("--mode 3 --fix x=0.3 --expr abs(u) --expr k");
    let peak = (2.0 / std::f64::consts::PI).sqrt();
    assert!((values["abs(u)"][0].as_f64().unwrap() - peak * 0.9f64.sin()).abs() < 1e-6);
    assert!((values["k"][0].as_f64().unwrap() - 9.0).abs() < 1e-7);
    assert_eq!(
        pdec(&run.folder, "eval run --mode 4 --grid 2")
            .status
            .code(),
        Some(2)
    );
}

#[test]
fn a_change_of_topology_is_refused() {
    let spec = "parameter R in [0.5, 1.2]; space x, y in [-1, 1]; domain box - disk([0, 0], R); field u; equation laplacian(u) = 1; boundary u = 0";
    assert!(Run::refusal(spec, "", "").contains("topology"));
}

/// Bratu's problem has two solutions, with the peaks 2 log(cosh(θ/4)) where θ = √(2 rate) cosh(θ/4).
#[test]
fn a_warm_start_keeps_to_its_branch() {
    let run = Run::of(
        &format!("{}guess T = 8*x*(1 - x)", example("sweep")),
        "--steps 9",
    );
    fs::write(run.folder.path().join("b.pde"), example("sweep")).unwrap();
    let theta = (0..200).fold(9.0, |theta: f64, _| 4.0 * (theta / 5f64.sqrt()).acosh());
    for (out, flags) in [
        ("patches", "--steps 9"),
        (
            "network",
            "--optimizer lm --width 8 --points 64 --steps 150",
        ),
    ] {
        let output = pdec(
            &run.folder,
            &format!("run b.pde --set rate=2.5 --from run --out {out} --threads 1 --json {flags}"),
        );
        let summary: serde_json::Value = serde_json::from_slice(&output.stdout).unwrap();
        let peak = summary["outputs"]["peak"].as_f64().unwrap();
        assert!(
            (peak - 2.0 * (theta / 4.0).cosh().ln()).abs() < 1e-3,
            "{summary}"
        );
    }
}
