//! `sweep` and `scaling`, from outside.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::thread::sleep;
use std::time::Duration;

use serde_json::{Value, json};
use tempfile::TempDir;

/// A negative `k` fails at the first step.
const SPEC: &str = "const k = 1\nspace x in [0, 1]\nfield u\nequation u_x = sqrt(k + x)\nboundary u = 0 on x = 0\n";
const FLAGS: &str = "optimizer: adam, network: mlp, depth: 2, points: 8, threads: 1";

fn study(flags: &str, rest: &str) -> TempDir {
    let folder = TempDir::new().unwrap();
    fs::create_dir(folder.path().join("in")).unwrap();
    fs::write(folder.path().join("in/a.pde"), SPEC).unwrap();
    write_sweep(&folder, flags, rest);
    folder
}

fn write_sweep(folder: &TempDir, flags: &str, rest: &str) {
    let text = format!("spec: a.pde\nflags: {{{FLAGS}, {flags}}}\n{rest}\n");
    fs::write(folder.path().join("in/a.yaml"), text).unwrap();
}

fn start(folder: &TempDir, line: &str) -> Child {
    let mut command = Command::new(env!("CARGO_BIN_EXE_pdec"));
    command
        .current_dir(folder)
        .args(line.split(' '))
        .arg("--json");
    command
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap()
}

/// The JSON and the standard error of a command that must end with `status`.
#[track_caller]
fn end(child: Child, status: i32) -> (Value, String) {
    let output = child.wait_with_output().unwrap();
    let notes = String::from_utf8(output.stderr).unwrap();
    assert_eq!(output.status.code(), Some(status), "{notes}");
    (
        serde_json::from_slice(&output.stdout).unwrap_or_default(),
        notes,
    )
}

fn column(result: &Value, key: &str) -> Value {
    let rows = result["runs"].as_array().unwrap().iter();
    rows.map(|row| row[key].clone()).collect()
}

#[test]
fn only_what_is_new_is_trained_and_a_failure_is_a_row() {
    let folder = study("steps: 12", "grid: {set: {k: [-2, 1]}, width: [4]}");
    let sweep = |status| end(start(&folder, "sweep in/a.yaml"), status);
    let (first, notes) = sweep(1);
    assert!(notes.starts_with("2 runs"), "{notes}");
    assert_eq!(column(&first, "status"), json!(["failed", "finished"]));
    assert!(
        first["runs"][0]["reason"]
            .as_str()
            .unwrap()
            .contains("sqrt")
    );
    assert!(
        end(start(&folder, "scaling in/a.yaml"), 1)
            .1
            .contains("two widths")
    );

    write_sweep(
        &folder,
        "steps: 12, set: {k: 1}",
        "grid: {seed: [0], width: [4, 8]}",
    );
    assert!(
        end(start(&folder, "scaling in/a.yaml"), 1)
            .1
            .contains("as it is now")
    );
    let (grown, notes) = sweep(0);
    assert!(notes.contains("1 to do and 1 done"), "{notes}");
    assert_eq!(grown["runs"][0]["seconds"], first["runs"][1]["seconds"]);
    let (scaling, _) = end(start(&folder, "scaling in/a.yaml"), 0);
    assert_eq!(scaling["fits"][0]["fitted_widths"], json!([4, 8]));
    for name in [
        "results.csv",
        "error.png",
        "loss.png",
        "time.png",
        "scaling.png",
    ] {
        assert!(
            folder.path().join("runs/a-sweep").join(name).exists(),
            "{name}"
        );
    }

    fs::write(
        folder.path().join("in/a.pde"),
        SPEC.replace("sqrt(k", "sqrt(-2*k"),
    )
    .unwrap();
    assert_eq!(column(&sweep(1).0, "status"), json!(["failed", "failed"]));
    assert!(!folder.path().join("runs/a-sweep/error.png").exists());
}

#[test]
fn shards_counted_from_zero_or_one_cover_each_run_once() {
    let folder = study("steps: 1", "grid: {set: {k: [-2, -3, -4]}}");
    let shard = |index, out| {
        start(
            &folder,
            &format!("sweep in/a.yaml --shard {index}/2 --out {out}"),
        )
    };
    for (index, out, values) in [
        (0, "a", json!([-2, -4])),
        (1, "b", json!([-3])),
        (2, "c", json!([-2, -4])),
    ] {
        assert_eq!(column(&end(shard(index, out), 1).0, "k"), values);
    }
    for child in [shard(1, "both"), shard(2, "both")] {
        end(child, 1);
    }
    let table = fs::read_to_string(folder.path().join("both/results.csv")).unwrap();
    assert_eq!(table.lines().count(), 4);
    end(shard(3, "d"), 2);
}

#[test]
fn a_bad_combination_is_found_before_anything_is_written() {
    for (grid, place) in [
        ("width: [4, 0]", "a.yaml:3:8"),
        ("set: {k: [1, 1/0]}", "a.yaml:3:14"),
    ] {
        let folder = study("steps: 1", &format!("grid: {{{grid}}}"));
        let (_, notes) = end(start(&folder, "sweep in/a.yaml"), 1);
        assert!(notes.contains(place), "{notes}");
        assert!(!folder.path().join("runs").exists());
    }
}

/// Waits until the only run of the sweep in `out` has logged an update of this step.
fn reach(out: &Path, step: usize, sweep: &mut Child) -> PathBuf {
    loop {
        for run in fs::read_dir(out.join("runs"))
            .into_iter()
            .flatten()
            .flatten()
        {
            let rows = fs::read_to_string(run.path().join("updates.csv")).unwrap_or_default();
            if rows.contains(&format!("\n{step},")) {
                return run.path();
            }
        }
        assert!(sweep.try_wait().unwrap().is_none());
        sleep(Duration::from_millis(5));
    }
}

#[cfg(unix)]
#[test]
fn an_interrupted_and_killed_sweep_ends_on_the_bits_of_a_plain_run() {
    let folder = study("width: 4, steps: 3000", "update_norms: true");
    let (line, out) = ("sweep in/a.yaml --out s", folder.path().join("s"));
    let mut sweep = start(&folder, line);
    let run = reach(&out, 1, &mut sweep);
    let signal = format!("kill -INT {}", sweep.id());
    assert!(
        Command::new("sh")
            .args(["-c", &signal])
            .status()
            .unwrap()
            .success()
    );
    assert_eq!(end(sweep, 130).0["status"], "interrupted");
    let mut sweep = start(&folder, line);
    sleep(Duration::from_millis(100));
    let _ = sweep.kill();
    sweep.wait().unwrap();
    let (result, _) = end(start(&folder, line), 0);

    let flags = FLAGS.replace(':', "").replace(", ", " --");
    let (plain, _) = end(
        start(
            &folder,
            &format!("run in/a.pde --{flags} --width 4 --steps 3000"),
        ),
        0,
    );
    assert_eq!(result["runs"][0]["loss"], plain["loss"]);

    let read = |name| fs::read_to_string(run.join(name)).unwrap();
    let (history, updates) = (read("history.csv"), read("updates.csv"));
    let step = |row: &str| row.split(',').next().unwrap().to_owned();
    let mut steps: Vec<_> = history.lines().skip(1).map(step).collect();
    steps.dedup();
    let last: Vec<_> = updates
        .lines()
        .filter(|row| row.contains(",last,"))
        .collect();
    let logged: Vec<_> = last.iter().map(|row| step(row)).collect();
    assert!(logged.len() > 200 && logged.is_sorted_by(|a, b| (a.len(), a) < (b.len(), b)));
    assert!(logged.iter().all(|step| steps.contains(step)));
    // Adam's first step moves each of the four weights by the rate: 2·rate over rate·√(1/4).
    let relative: f64 = last[0].rsplit(',').next().unwrap().parse().unwrap();
    assert!((relative - 4.0).abs() < 0.01, "{relative}");
}

#[test]
fn text_in_the_table_is_no_formula() {
    let grid = "grid: {set: {k: ['-1+2', -1.5]}, config: ['=2+3.yaml']}";
    let folder = study("steps: 1, width: 2", grid);
    fs::write(folder.path().join("in/=2+3.yaml"), "seed: 1").unwrap();
    end(start(&folder, "sweep in/a.yaml --out out"), 1);
    let table = fs::read_to_string(folder.path().join("out/results.csv")).unwrap();
    let cells: Vec<_> = table.split([',', '\n']).collect();
    for cell in ["'-1+2", "-1.5", "'=2+3.yaml"] {
        assert!(cells.contains(&cell), "{table}");
    }
}

#[test]
fn a_sweep_replaces_no_file_that_it_reads() {
    for (name, content, statement, grid) in [
        (
            "results.csv",
            "x,u\n0,0\n",
            "observe u from \"results.csv\"",
            "seed: [1]",
        ),
        (
            "scaling.png",
            "x,u\n0,0\n",
            "reference from \"scaling.png\"",
            "seed: [1]",
        ),
        ("sweep.json", "{\"seed\": 1}", "", "config: [sweep.json]"),
    ] {
        let folder = study("steps: 1", &format!("grid: {{{grid}}}"));
        let inside = folder.path().join("in");
        fs::write(inside.join("a.pde"), format!("{SPEC}{statement}")).unwrap();
        fs::write(inside.join(name), content).unwrap();
        let (_, notes) = end(start(&folder, "sweep in/a.yaml --out in --force"), 1);
        assert!(
            notes.contains("error[overwrite]") && notes.contains(name),
            "{notes}"
        );
        assert_eq!(fs::read_to_string(inside.join(name)).unwrap(), content);
    }
}
