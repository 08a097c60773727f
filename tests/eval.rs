//! `pdec eval` as a process: its memory, its signals and its files. tests/outside reads the formats.
#![cfg(target_os = "linux")]

use std::fs;
use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};
use std::thread::sleep;
use std::time::Duration;

use tempfile::TempDir;

const PLATE: &str = "time t in [0, 1]
space x, y in [0, 1]
domain box - disk([1, 1], 0.3)
unknown k = 0.5
field u
equation u_t = k*laplacian(u)
initial u = x
boundary u = x
output heat = integral(u(t = 0))
";

/// A working folder with the run `r` in it.
struct Folder(TempDir);

impl Folder {
    fn new(spec: &str) -> Self {
        let folder = Self(TempDir::new().unwrap());
        fs::write(folder.0.path().join("a.pde"), spec).unwrap();
        let small = "--network mlp --width 2 --depth 1 --points 16 --optimizer adam --steps 1";
        folder.ends(0, &format!("run a.pde {small} --out r"));
        folder
    }

    fn command(&self, line: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_pdec"));
        command.current_dir(self.0.path()).args(line.split(' '));
        command.env("RAYON_NUM_THREADS", "2");
        command
    }

    /// Standard output, or for a failure standard error.
    #[track_caller]
    fn ends(&self, status: i32, line: &str) -> String {
        let output = self.command(line).output().unwrap();
        assert_eq!(output.status.code(), Some(status), "{line}: {output:?}");
        assert!(status == 0 || output.stdout.is_empty(), "{line}");
        let text = if status == 0 {
            output.stdout
        } else {
            output.stderr
        };
        String::from_utf8(text).unwrap()
    }

    fn files(&self) -> Vec<String> {
        let entries = fs::read_dir(self.0.path()).unwrap();
        let mut names: Vec<_> = entries
            .map(|entry| entry.unwrap().file_name().into_string().unwrap())
            .collect();
        names.sort();
        names
    }

    /// The most bytes that a command has held, as last seen while it ran.
    fn peak(&self, line: &str) -> usize {
        let mut child = self.command(line).stdout(Stdio::null()).spawn().unwrap();
        let mut peak = 0;
        while child.try_wait().unwrap().is_none() {
            let status = fs::read_to_string(format!("/proc/{}/status", child.id()));
            let kilobytes = status.ok().and_then(|status| {
                let rest = status.split_once("VmHWM:")?.1;
                rest.split_whitespace().next()?.parse::<usize>().ok()
            });
            peak = peak.max(1024 * kilobytes.unwrap_or(0));
            sleep(Duration::from_millis(2));
        }
        assert!(child.wait().unwrap().success() && peak > 0);
        peak
    }
}

#[test]
fn memory_does_not_follow_the_number_of_points() {
    let folder = Folder::new("space x in [0, 1]\nfield u\nequation u_xx = 1\nboundary u = 0\n");
    let more: String = (2..8).map(|factor| format!(" --expr {factor}*u")).collect();
    let peak = |points| folder.peak(&format!("eval r --grid {points}{more} --output a.vtu"));
    let (few, many) = (peak(250_000), peak(1_000_000));
    // The further points' seven columns take 42 MB.
    assert!(many < few + 15_000_000, "{few} and {many} bytes");
    let size = fs::metadata(folder.0.path().join("a.vtu")).unwrap().len();
    assert!(size > 80_000_000);
}

#[test]
fn rows_are_the_same_across_chunks_and_numbers_need_no_points() {
    let folder = Folder::new(PLATE);
    let table = folder.ends(0, "eval r --grid 25 --expr u_x --output a.csv --json");
    let csv = fs::read_to_string(folder.0.path().join("a.csv")).unwrap();
    let rows: Vec<&str> = csv.lines().collect();
    assert!(table.contains(&format!("\"points\": {}", rows.len() - 1)));
    assert!((14_000..25 * 25 * 25).contains(&rows.len()));
    let picked: Vec<&str> = rows.iter().copied().step_by(1023).collect();
    fs::write(folder.0.path().join("a.csv"), picked.join("\n")).unwrap();
    let again = folder.ends(0, "eval r --at a.csv --expr u_x");
    assert_eq!(again.lines().collect::<Vec<_>>(), picked);

    let summary = fs::read(folder.0.path().join("r/summary.json")).unwrap();
    let summary: serde_json::Value = serde_json::from_slice(&summary).unwrap();
    let (k, heat) = (&summary["unknowns"]["k"], &summary["outputs"]["heat"]);
    let numbers = folder.ends(0, "eval r --expr k --expr heat");
    assert_eq!(numbers, format!("k,heat\n{k},{heat}\n"));
    let series = folder.ends(0, "eval r --times 3 --expr integral(u)");
    assert!(series.starts_with("t,integral(u)\n0.0,") && series.lines().count() == 4);
    assert!(folder.ends(2, "eval r --expr integral(u)").contains("`t`"));
    assert!(folder.ends(2, "eval r --expr k --expr y").contains("`y`"));
}

#[test]
fn faults_and_signals_leave_the_old_files() {
    let folder = Folder::new(PLATE);
    fs::write(folder.0.path().join("a.csv"), "old").unwrap();
    fs::create_dir(folder.0.path().join("b_0900.vtu")).unwrap();
    let before = folder.files();
    // Each of these would take minutes if its fault were found late.
    for (status, flags, words) in [
        (2, "--grid 1000 --output a.txt", "which format"),
        (1, "--grid 1000 --output no/a.csv", "cannot write"),
        (1, "--grid 1000 --output c.csv/", "a folder"),
        (1, "--grid 1000 --output b.pvd", "b_0900.vtu"),
        (2, "--grid 1000 --shaped --output a.csv", ".npz"),
        (1, "--grid 1001 --output a.csv", "1001^3 points"),
        (1, "--grid 99 --times 10001 --output a.pvd", "10000 files"),
        (2, "--grid 9 --times 3 --fix t=0", "--times"),
    ] {
        let error = folder.ends(status, &format!("eval r {flags}"));
        assert!(error.contains(words), "{flags}: {error}");
    }
    let late = "eval r --grid 20 --expr u(t=2*t) --output a.csv";
    assert!(folder.ends(1, late).contains("outside"));

    let mut command = folder.command("eval r --grid 1000 --output a.csv");
    let mut child = command.spawn().unwrap();
    let has_rows = |name: &String| {
        let about = fs::metadata(folder.0.path().join(name));
        !before.contains(name) && about.is_ok_and(|about| about.len() > 0)
    };
    while !folder.files().iter().any(has_rows) {
        assert!(child.try_wait().unwrap().is_none());
        sleep(Duration::from_millis(2));
    }
    let interrupt = format!("kill -INT {}", child.id());
    Command::new("sh")
        .args(["-c", &interrupt])
        .status()
        .unwrap();
    assert_eq!(child.wait().unwrap().code(), Some(130));
    assert_eq!(folder.files(), before);
    assert_eq!(fs::read(folder.0.path().join("a.csv")).unwrap(), b"old");

    for line in ["eval r --grid 1000", "eval r --grid 1000 --json"] {
        let mut command = folder.command(line);
        command.stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command.spawn().unwrap();
        let first = BufReader::new(child.stdout.take().unwrap()).lines().next();
        assert!(first.is_some());
        let output = child.wait_with_output().unwrap();
        assert!(
            output.status.success() && !String::from_utf8_lossy(&output.stderr).contains("error[")
        );
    }
}
