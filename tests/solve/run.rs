//! A run of the command in a folder of its own.

use std::fs;
use std::process::{Command, Output};

use serde_json::Value;
use tempfile::TempDir;

pub struct Run {
    pub folder: TempDir,
    pub output: Output,
    pub summary: Value,
}

pub fn pdec(folder: &TempDir, line: &str) -> Output {
    let mut command = Command::new(env!("CARGO_BIN_EXE_pdec"));
    command
        .args(line.split_whitespace())
        .current_dir(folder)
        .output()
        .unwrap()
}

impl Run {
    /// `;` ends a line of the spec, and `data` is `a.csv`.
    #[track_caller]
    pub fn with(spec: &str, data: &str, flags: &str) -> Self {
        let folder = TempDir::new().unwrap();
        fs::write(folder.path().join("a.pde"), spec.replace(';', "\n")).unwrap();
        fs::write(folder.path().join("a.csv"), data).unwrap();
        let output = pdec(
            &folder,
            &format!("run a.pde --out run --json --threads 1 --device cpu {flags}"),
        );
        let summary =
            serde_json::from_slice(&output.stdout).unwrap_or_else(|_| panic!("{spec}\n{output:?}"));
        Self {
            folder,
            output,
            summary,
        }
    }

    #[track_caller]
    pub fn of(spec: &str, flags: &str) -> Self {
        Self::with(spec, "", flags)
    }

    #[track_caller]
    pub fn number(&self, path: &str) -> f64 {
        self.summary
            .pointer(path)
            .and_then(Value::as_f64)
            .unwrap_or_else(|| panic!("{path}: {}", self.summary))
    }

    #[track_caller]
    pub fn is_near(&self, path: &str, value: f64, share: f64) {
        assert!(
            (self.number(path) / value - 1.0).abs() < share,
            "{path} is not {value}: {}",
            self.summary
        );
    }

    #[track_caller]
    pub fn ends(&self, verdict: &str, status: i32, advice: &str) {
        assert_eq!(
            (self.summary["verdict"].as_str(), self.output.status.code()),
            (Some(verdict), Some(status)),
            "{}",
            self.summary
        );
        assert_eq!(self.summary["converged"], verdict == "solved");
        assert!(
            self.summary["advice"]
                .as_str()
                .unwrap_or("")
                .contains(advice),
            "{}",
            self.summary
        );
    }
}

impl Run {
    /// The columns that `eval` prints, by name.
    #[track_caller]
    pub fn values(&self, flags: &str) -> Value {
        let output = pdec(&self.folder, &format!("eval run {flags}"));
        assert!(output.status.success(), "{output:?}");
        let text = String::from_utf8(output.stdout).unwrap();
        let rows = Vec::from_iter(text.lines().map(|line| Vec::from_iter(line.split(','))));
        let column =
            |at: usize| Vec::from_iter(rows[1..].iter().map(|row| row[at].parse::<f64>().unwrap()));
        rows[0]
            .iter()
            .enumerate()
            .map(|(at, name)| (*name, column(at)))
            .collect()
    }

    /// What is said against a spec.
    pub fn refusal(spec: &str, data: &str, flags: &str) -> String {
        let folder = TempDir::new().unwrap();
        fs::write(folder.path().join("a.pde"), spec.replace(';', "\n")).unwrap();
        fs::write(folder.path().join("a.csv"), data).unwrap();
        let output = pdec(&folder, &format!("run a.pde --out run --steps 1 {flags}"));
        assert!(!output.status.success(), "{spec}");
        Vec::from_iter(String::from_utf8_lossy(&output.stderr).split_whitespace()).join(" ")
    }
}
