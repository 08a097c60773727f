//! Runs that need more memory than they may have. Only Linux tells how much that is.
#![cfg(target_os = "linux")]

use crate::support::*;

const CAP: &str = "ulimit -v 400000";
const RUN: &str = "run a.pde --steps 1 --device cpu --out run";

#[test]
fn what_cannot_fit_is_refused_with_need_supply_and_option() {
    let folder = Folder::with(DECAY);
    for optimizer in "auto lm ssbroyden lbfgs kfac soap scaled-muon muon adam".split(' ') {
        for (option, value) in [("width", 9000), ("depth", 500_000), ("points", 100_000_000)] {
            let line = format!("{RUN} --threads 2 --optimizer {optimizer} --{option} {value}");
            let said = folder.ends_after(CAP, 1, &line);
            said.says("needs about").says("410 MB is available");
            said.says(&format!("`{option}`"));
        }
    }
    for (status, flag, words) in [
        (1, "--width 100000", "the limit is 1 billion"),
        (1, "--depth 1e15", "the limit is 1 billion"),
        (2, "--points 100000001", "limit of 100000000"),
        (1, "--threads 1024", "threads`"),
    ] {
        (folder.ends_after(CAP, status, &format!("{RUN} {flag}"))).says(words);
    }
    assert!(!folder.has("run"));
}

#[test]
fn the_nodes_of_integrals_count() {
    let spec = "space x in [0, 1]\nfield u\nequation u = integral(x*u(x = s*x), s in [0, 1]) + 1\n";
    let line = format!("{RUN} --threads 1 --optimizer adam --width 2 --points 500000");
    let said = Folder::with(spec).ends_after(CAP, 1, &line);
    said.says("needs about").says("`points`");
}

#[test]
fn lm_goes_matrix_free_unless_its_solver_is_stated() {
    // The first loss is exactly zero, so the step ends before any solver works.
    let spec = "time t in [0, 1]\nfield u\nequation max(u, 1000) = 1000\n";
    let folder = Folder::with(spec);
    let line = format!("{RUN} --threads 2 --network mlp --width 60 --depth 2 --points 4000");
    let said = folder.ends_after(CAP, 0, &format!("{line} --optimizer lm --json"));
    assert_eq!(said.says("solver = lsmr").json()["parameters"], 3841);
    let config = folder.text("run/config.yaml");
    assert!(
        config.contains("lsmr") && config.contains("4000"),
        "{config}"
    );

    folder.write("a.pde", format!("{spec}train lm {{ solver = primal }}"));
    folder.ends_after(CAP, 1, &line).says("matrices take");
}

#[test]
fn memory_that_runs_out_unforeseen_is_an_error_too() {
    let folder = Folder::with(DECAY);
    let header = r#"{"__metadata__":{"format_version":"2","checksum":"","pdec":""},"a":{"data_offsets":[0,9000000000]}}"#;
    folder.write(
        "model",
        [&(header.len() as u64).to_le_bytes(), header.as_bytes()].concat(),
    );
    let model = std::fs::File::options()
        .append(true)
        .open(folder.path("model"));
    model.unwrap().set_len(1 << 30).unwrap();
    (folder.ends_after("ulimit -v 300000", 1, "eval model --grid 2")).says("out of memory");
}

#[test]
fn a_stack_that_does_not_fit_is_an_error_too() {
    let folder = Folder::with(DECAY);
    // The parser's stack takes 32 MB, so some of these limits leave room for the code alone.
    let refused = (20..400).step_by(10).filter(|megabytes| {
        let cap = format!("ulimit -v {megabytes}000");
        let output = folder.command(&cap, "check a.pde").output().unwrap();
        let said = String::from_utf8_lossy(&output.stderr);
        let is_refused = said.contains("a stack is needed");
        assert!(!said.contains("panicked"), "{cap}: {said}");
        assert!(!is_refused || output.status.code() == Some(1), "{cap}");
        is_refused
    });
    assert!(refused.count() > 0);
}
