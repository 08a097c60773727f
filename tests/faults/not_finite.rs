//! Losses that are not finite.

use crate::support::*;

#[test]
fn the_first_step_names_term_operation_and_point() {
    let spec = "time t in [200, 300]\nfield u\nequation u_t = -u\n";
    for (statement, words) in [
        (
            "initial start: u = log(-1 - u^2)",
            "`start` is not finite at the first step: `log(-1 - u^2)` is NaN at t = 200",
        ),
        ("equation huge: u_t = 1e40 { weight = 1 }", "overflows f32"),
    ] {
        let folder = Folder::with(&format!("{spec}{statement}"));
        let said = folder.ends(1, &format!("{TINY} --precision f32 --out run"));
        said.says(words).says("a.pde:");
        assert!(!folder.has("run"));
    }
}

#[test]
fn a_diverging_run_goes_back_three_times_and_keeps_its_best_model() {
    let folder = Folder::with(DECAY);
    let line = format!("{TINY} --optimizer adam --lr 1e30 --steps 100 --out run --json");
    let said = folder.ends(1, &line);
    assert_eq!(said.err.matches("half the rate").count(), 3, "{said:?}");
    assert_eq!(said.json()["status"], "diverged");
    let values = folder.ends(0, "eval run --fix t=0.5 --json").json();
    assert!(values["columns"]["u"][0].as_f64().unwrap().abs() < 100.0);
    let files = folder.files();
    folder.ends(1, "resume run").says("cannot go on");
    assert!(folder.files() == files);
}

#[test]
fn json_holds_null_for_a_loss_that_is_not_finite() {
    // No point of the one step falls where the source is not finite, and the summary's do.
    let spec = DECAY.replace("-u", "sqrt(abs(t - 0.25) - 0.2) { sampler = grid }");
    let line = "run a.pde --optimizer adam --width 4 --points 1 --steps 1 --json";
    let summary = Folder::with(&spec).ends(1, line).json();
    assert_eq!(summary["status"], "diverged");
    assert_eq!(summary.get("loss"), Some(&serde_json::Value::Null));
}
