//! A working folder, and the processes that run in it.

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;
use std::process::{Child, Command, Output, Stdio};
use std::thread::sleep;
use std::time::Duration;

use serde_json::Value;
use tempfile::TempDir;

pub const DECAY: &str = "time t in [0, 1]\nfield u\nequation u_t = -u\ninitial u = 1\n";
pub const TINY: &str = "run a.pde --width 4 --depth 2 --points 16 --threads 2 --device cpu";
/// Flags for a run that only a signal ends.
pub const ENDLESS: &str = "--optimizer adam --steps 1000000000 --checkpoint-every 10ms --out run";
pub const MODEL: &str = "run/model.safetensors";
pub const CHECKPOINT: &str = "run/checkpoint.safetensors";
pub const SUMMARY: &str = "run/summary.json";

/// Holds a spec as `a.pde`.
pub struct Folder(TempDir);

impl Folder {
    pub fn with(spec: &str) -> Self {
        let folder = Self(TempDir::new().unwrap());
        folder.write("a.pde", spec);
        folder
    }

    /// Also holds a finished run in `run`.
    pub fn trained() -> Self {
        let folder = Self::with(DECAY);
        folder.ends(0, &format!("{TINY} --optimizer adam --steps 3 --out run"));
        folder
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn has(&self, name: &str) -> bool {
        self.path(name).exists()
    }

    #[track_caller]
    pub fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    /// Empty if there is no such file yet.
    pub fn text(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap_or_default()
    }

    pub fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        fs::write(self.path(name), bytes).unwrap();
    }

    /// Every file of `run`.
    pub fn files(&self) -> BTreeMap<PathBuf, Vec<u8>> {
        let paths = (self.path("run").read_dir().unwrap()).map(|entry| entry.unwrap().path());
        paths
            .map(|path| (path.clone(), fs::read(path).unwrap()))
            .collect()
    }

    pub fn rows(&self) -> usize {
        self.text("run/history.csv").lines().count()
    }

    /// `pdec` with these arguments, after the shell has run `setup`.
    pub fn command(&self, setup: &str, line: &str) -> Command {
        let mut command = Command::new("sh");
        command
            .args(["-c", &format!("set -e\n{setup}\nexec \"$0\" {line}")])
            .arg(env!("CARGO_BIN_EXE_pdec"))
            .current_dir(self.0.path())
            .stdin(Stdio::null());
        command
    }

    #[track_caller]
    pub fn ends(&self, status: i32, line: &str) -> Said {
        self.ends_after("", status, line)
    }

    #[track_caller]
    pub fn ends_after(&self, setup: &str, status: i32, line: &str) -> Said {
        let said = Said::of(line, self.command(setup, line).output().unwrap());
        said.has_status(status)
    }

    /// What it prints goes to `out.txt` and `err.txt`.
    pub fn start(&self, setup: &str, line: &str) -> Process<'_> {
        let file = |name| fs::File::create(self.path(name)).unwrap();
        let mut command = self.command(setup, line);
        command.stdout(file("out.txt")).stderr(file("err.txt"));
        Process(command.spawn().unwrap(), self)
    }

    /// An endless run that has taken some steps.
    pub fn training(&self, setup: &str) -> Process<'_> {
        let mut process = self.start(setup, &format!("{TINY} {ENDLESS} --json"));
        process.reaches(|| self.rows() > 3);
        process
    }
}

/// Is killed when it is dropped.
pub struct Process<'a>(Child, &'a Folder);

impl Process<'_> {
    /// Waits until `condition` holds or the process ends, and says whether it still runs.
    pub fn runs_until(&mut self, mut condition: impl FnMut() -> bool) -> bool {
        while self.0.try_wait().unwrap().is_none() {
            if condition() {
                return true;
            }
            sleep(Duration::from_micros(500));
        }
        false
    }

    #[track_caller]
    pub fn reaches(&mut self, condition: impl FnMut() -> bool) {
        assert!(self.runs_until(condition), "{}", self.1.text("err.txt"));
    }

    pub fn signal(&self, name: &str) {
        let kill = format!("kill -s {name} {}", self.0.id());
        let status = Command::new("sh").args(["-c", &kill]).status();
        assert!(status.unwrap().success());
    }

    /// Lets it write no file past this size from now on. False on a system without `prlimit`.
    pub fn limit_files(&self, bytes: usize) -> bool {
        let flags = [format!("--pid={}", self.0.id()), format!("--fsize={bytes}")];
        let status = Command::new("prlimit").args(flags).status();
        status.map(|status| assert!(status.success())).is_ok()
    }

    #[track_caller]
    pub fn ends(mut self, status: i32) -> Said {
        let output = Output {
            status: self.0.wait().unwrap(),
            stdout: self.1.read("out.txt"),
            stderr: self.1.read("err.txt"),
        };
        Said::of("", output).has_status(status)
    }
}

impl Drop for Process<'_> {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

#[derive(Debug)]
pub struct Said {
    pub line: String,
    pub status: Option<i32>,
    pub out: String,
    pub err: String,
}

impl Said {
    pub fn of(line: &str, output: Output) -> Self {
        let [out, err] = [output.stdout, output.stderr].map(|it| String::from_utf8(it).unwrap());
        Self {
            line: line.to_owned(),
            status: output.status.code(),
            out,
            err,
        }
    }

    #[track_caller]
    fn has_status(self, status: i32) -> Self {
        assert_eq!(self.status, Some(status), "{}\n{}", self.line, self.err);
        self
    }

    /// Standard error holds these words, however its lines are broken.
    #[track_caller]
    pub fn says(&self, words: &str) -> &Self {
        let text = self.err.split_whitespace().collect::<Vec<_>>().join(" ");
        assert!(text.contains(words), "no `{words}` in {self:?}");
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.out).unwrap()
    }
}

/// Knuth's linear congruential generator.
pub struct Dice(pub u64);

impl Dice {
    pub fn below(&mut self, bound: usize) -> usize {
        self.0 = (self.0.wrapping_mul(6364136223846793005)).wrapping_add(1442695040888963407);
        (self.0 >> 33) as usize % bound
    }
}
