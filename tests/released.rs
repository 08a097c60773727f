//! The runs in `fixtures/released/`, which every later release must evaluate and resume.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;
use tempfile::TempDir;

const CHECKPOINT: &str = "checkpoint.safetensors";

fn runs() -> Vec<PathBuf> {
    let folders = |path: PathBuf| {
        let entries = path.read_dir().unwrap().map(|entry| entry.unwrap().path());
        entries.filter(|path| path.is_dir())
    };
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/released");
    let runs: Vec<_> = folders(root).flat_map(folders).collect();
    assert!(runs.len() >= 25, "{runs:?}");
    runs
}

/// The standard output of a command that must succeed on `path`, a file or a copy of `run`.
#[track_caller]
fn pdec(run: &Path, path: &Path, line: &str) -> String {
    let output = Command::new(env!("CARGO_BIN_EXE_pdec"))
        .args(line.split(' '))
        .arg(path)
        .output()
        .unwrap();
    let notes = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success(), "{run:?}: {line}\n{notes}");
    String::from_utf8(output.stdout).unwrap()
}

/// The header, and the numbers under each name.
fn columns(csv: &str) -> (&str, Vec<Vec<f64>>) {
    let mut lines = csv.lines();
    let header = lines.next().unwrap();
    let mut columns = Vec::new();
    for line in lines {
        columns.resize(line.split(',').count(), Vec::new());
        for (column, cell) in columns.iter_mut().zip(line.split(',')) {
            // A field has no value outside its own shape.
            column.push(match cell {
                "" => f64::NAN,
                _ => cell.parse().unwrap(),
            });
        }
    }
    (header, columns)
}

/// Each column must agree with the run's `values.csv` to 1e-12 of its largest value.
#[track_caller]
fn gives_the_values_of(run: &Path, model: &Path) {
    let stored = fs::read_to_string(run.join("values.csv")).unwrap();
    let printed = pdec(run, model, "eval --grid 6");
    let (expected, found) = (columns(&stored), columns(&printed));
    let shape = |(_, columns): &(_, Vec<Vec<f64>>)| (columns.len(), columns[0].len());
    assert_eq!(expected.0, found.0, "{run:?}");
    assert_eq!(shape(&expected), shape(&found), "{run:?}");
    for (expected, found) in expected.1.iter().zip(&found.1) {
        let largest = expected.iter().fold(0.0, |most, it| it.abs().max(most));
        for (a, b) in expected.iter().zip(found) {
            let agree = (a - b).abs() <= 1e-12 * largest || (a.is_nan() && b.is_nan());
            assert!(agree, "{run:?}: {b} is not {a}");
        }
    }
}

#[test]
fn every_model_gives_its_values() {
    for run in runs() {
        gives_the_values_of(&run, &run.join("model.safetensors"));
    }
}

#[test]
fn every_checkpoint_resumes() {
    for run in runs() {
        let copy = TempDir::new().unwrap();
        fs::copy(run.join(CHECKPOINT), copy.path().join(CHECKPOINT)).unwrap();
        let resume = |budget: &str| -> Value {
            // Whatever this machine has at the paths of the stored specs is no part of the test.
            let line = format!("resume --stored-spec --device cpu --json{budget}");
            serde_json::from_str(&pdec(&run, copy.path(), &line)).unwrap()
        };
        // These runs have ended, so this only writes the model again, in today's format.
        let before = resume("");
        gives_the_values_of(&run, copy.path());
        // A run in windows takes no further budget.
        if run.ends_with("windows") {
            continue;
        }
        let after = resume(" --steps 1");
        let steps = |summary: &Value| summary["steps"].as_u64().unwrap();
        assert_eq!(steps(&after), steps(&before) + 1, "{run:?}");
        let loss = |summary: &Value| summary["loss"].as_f64().unwrap();
        assert!(loss(&after) < 10.0 * loss(&before), "{run:?}: {after}");
    }
}
