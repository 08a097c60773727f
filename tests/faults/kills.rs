//! A run that is killed and resumed ends as an unbroken one does.

use std::fs;
use std::thread::sleep;
use std::time::Duration;

use serde_json::Value;

use crate::support::*;

const OFTEN: &str = "--checkpoint-every 1ms --out run";

/// The model, the summary and the history, without what the clock gives.
fn outcome(folder: &Folder) -> (Vec<u8>, Value, Vec<String>) {
    let mut summary: Value = serde_json::from_slice(&folder.read(SUMMARY)).unwrap();
    summary["seconds"].take();
    let without_seconds = |row: &str| {
        let cells: Vec<_> = row.split(',').collect();
        [&cells[..1], &cells[2..]].concat().join(",")
    };
    let history = folder.text("run/history.csv");
    let rows = history.lines().map(without_seconds).collect();
    (folder.read(MODEL), summary, rows)
}

/// Kills a run as its folder appears, at seeded steps, and in its final save. Gives the unbroken run's words.
#[track_caller]
fn survives(spec: &str, run: &str, status: i32) -> Said {
    let (whole, broken) = (Folder::with(spec), Folder::with(spec));
    let run = format!("{run} {OFTEN} --json");
    let said = whole.ends(status, &run);
    let go_on = || {
        if broken.has(CHECKPOINT) {
            "resume run"
        } else {
            &run
        }
    };

    let mut dice = Dice(spec.len() as u64 + run.len() as u64);
    let mut rows = [(); 4].map(|()| 2 + dice.below(whole.rows() - 2));
    rows.sort_unstable();
    broken.start("", go_on()).runs_until(|| broken.has("run"));
    for row in rows {
        let mut process = broken.start("", go_on());
        process.runs_until(|| broken.rows() > row);
        sleep(Duration::from_micros(dice.below(2000) as u64));
    }
    broken.start("", go_on()).runs_until(|| broken.has(MODEL));
    broken.ends(status, go_on());
    let (expected, found) = (outcome(&whole), outcome(&broken));
    assert_eq!((expected.1, expected.2), (found.1, found.2), "{spec}{run}");
    assert!(expected.0 == found.0, "the models differ: {spec}{run}");
    said
}

#[test]
fn every_optimizer_ends_on_the_same_bits() {
    for optimizer in "auto lm ssbroyden lbfgs kfac soap scaled-muon muon adam".split(' ') {
        survives(
            DECAY,
            &format!("{TINY} --optimizer {optimizer} --steps 24"),
            0,
        );
    }
}

#[test]
fn stages_windows_and_moving_weights_end_on_the_same_bits() {
    let spec = "time t in [0, 1]\nfield u\nequation u_t = -u { sampler = adaptive }\ninitial u = 1
train adam { steps = 16, balance = gradient, causal = { chunks = 4 }, windows = 2 }
train lbfgs { steps = 8, causal = { chunks = 4 } }
train lm { steps = 16, balance = ntk, batch = 8 }\n";
    survives(spec, TINY, 0).says("window 2");
}

#[test]
fn a_growing_network_with_an_unknown_ends_on_the_same_bits() {
    let spec = "time t in [0, 1]\nfield u\nunknown k = 2\nequation u_t = -k*u + sign(t - 0.4)
initial u = 1\ncondition u(t = 1) = 0.6\n";
    let said = survives(
        spec,
        "run a.pde --depth 1 --points 32 --threads 2 --steps 130",
        0,
    );
    assert!(said.err.matches("network mlp").count() > 1, "{said:?}");
}

#[test]
fn setbacks_end_on_the_same_bits() {
    let run = format!("{TINY} --optimizer adam --steps 40");
    survives(DECAY, &format!("{run} --lr 1e30"), 1).says("(3 of 3)");
    // Few points fall where this source is not finite.
    let spec = DECAY.replace("-u", "-u + sqrt(abs(t - 0.5) - 0.0006)");
    survives(&spec, &run, 0).says("(1 of 3)");
}

#[test]
fn resuming_a_finished_run_only_mends_its_files() {
    let spec = format!("{DECAY}train lm {{ steps = 500, tolerance = 0.1 }}");
    let folder = Folder::with(&spec);
    let summary = folder.ends(0, &format!("{TINY} --out run --json")).json();
    assert_eq!(summary["stopped_by"], "converged");
    let files = folder.files();
    assert_eq!(folder.ends(0, "resume run --json").json(), summary);
    folder
        .ends(0, "resume ./run --checkpoint-every 5s")
        .says("has finished");
    assert!(folder.files() == files);

    fs::remove_file(folder.path(SUMMARY)).unwrap();
    folder.ends(0, "resume run");
    folder.write(MODEL, "");
    folder.ends(0, "resume run").says("written again");
    for name in [MODEL, SUMMARY, "run/history.csv"] {
        assert!(folder.read(name) == files[&folder.path(name)], "{name}");
    }
}

#[test]
fn a_killed_extension_leaves_no_old_result() {
    let folder = Folder::trained();
    let before = folder.ends(0, "eval run --grid 3").out;
    let mut process = folder.start("", "resume run --steps 1000000000 --checkpoint-every 1ms");
    process.reaches(|| folder.rows() > 10);
    let early = folder.read(CHECKPOINT);
    process.reaches(|| folder.read(CHECKPOINT) != early);
    drop(process);
    let results = [MODEL, SUMMARY, "run/solution.png", "run/report.html"];
    assert!(!results.iter().any(|name| folder.has(name)));
    assert_ne!(folder.ends(0, "eval run --grid 3").out, before);
}

#[test]
fn short_stages_do_not_put_off_the_checkpoint() {
    let spec = format!("{DECAY}train adam {{ time = 50, windows = 1000 }}");
    let folder = Folder::with(&spec);
    let mut process = folder.start("", &format!("{TINY} --checkpoint-every 200ms --out run"));
    process.reaches(|| folder.rows() > 1);
    let second_window = |bytes: Vec<u8>| String::from_utf8_lossy(&bytes).contains("window2.");
    process.reaches(|| second_window(folder.read(CHECKPOINT)));
    assert!(!folder.has(MODEL));
}

#[test]
fn a_run_killed_before_its_first_checkpoint_starts_again() {
    let folder = Folder::with(DECAY);
    fs::create_dir(folder.path("run")).unwrap();
    folder.write("run/.lock", "");
    let hash = crc32fast::hash(b"checkpoint.safetensors");
    let draft = format!("run/.pdec-{hash:08x}-abcdef.partial");
    folder.write(&draft, "half");
    folder
        .ends(1, "resume run")
        .says("before its first checkpoint");
    folder.ends(0, &format!("{TINY} --steps 1 --out run"));
    assert!(!folder.has(&draft));
}
