//! The `pdec` command from outside: flags in; output, files and exit statuses out.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::{Value, json};
use tempfile::TempDir;

const HEAT: &str = "const k = 0.5
time t in [0, 1]
space x in [0, 1]
field u
equation u_t = k*u_xx
initial u = sin(pi*x)
boundary u = 0
exact u = sin(pi*x)*exp(-k*pi^2*t)
";
const SMALL: &str = "--network mlp --width 12 --depth 2 --points 64 --threads 1";

/// An empty working folder with `heat.pde` in it.
struct Folder(TempDir);

impl Folder {
    fn new() -> Self {
        let folder = Self(TempDir::new().unwrap());
        folder.write("heat.pde", HEAT);
        folder
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn write(&self, name: &str, text: &str) {
        fs::write(self.path(name), text).unwrap();
    }

    fn command(&self, line: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_pdec"));
        command
            .current_dir(self.0.path())
            .args(line.split_whitespace());
        command
    }

    /// Standard output and standard error of a command that must end with `status`.
    #[track_caller]
    fn ends(&self, status: i32, line: &str) -> (String, String) {
        let output = self.command(line).output().unwrap();
        let [out, err] = [output.stdout, output.stderr].map(|b| String::from_utf8(b).unwrap());
        assert_eq!(
            output.status.code(),
            Some(status),
            "pdec {line}\n{out}{err}"
        );
        assert!(!err.contains('\x1b'), "colour outside a terminal: {err}");
        (out, err)
    }

    #[track_caller]
    fn json(&self, line: &str) -> Value {
        serde_json::from_str(&self.ends(0, &format!("{line} --json")).0).unwrap()
    }

    #[track_caller]
    fn refuses(&self, status: i32, line: &str, words: &str) {
        let (out, err) = self.ends(status, line);
        assert!(
            out.is_empty() && err.contains(words),
            "pdec {line}\n{out}{err}"
        );
    }

    #[track_caller]
    fn train(&self, flags: &str) -> Value {
        self.json(&format!("run heat.pde {SMALL} {flags}"))
    }

    /// A model's values with every digit, which stand for its weights.
    #[track_caller]
    fn values(&self, run: &str) -> String {
        self.ends(0, &format!("eval {run} --grid 5")).0
    }
}

fn rows(csv: &str) -> Vec<Vec<f64>> {
    let numbers = |line: &str| line.split(',').map(|cell| cell.parse().unwrap()).collect();
    csv.lines().skip(1).map(numbers).collect()
}

#[test]
fn a_run_learns_the_solution_and_fills_its_folder() {
    let folder = Folder::new();
    let summary = folder.train("--optimizer scaled-muon --lr 0.01 --steps 4000");
    assert_eq!(summary["status"], "finished");
    assert_eq!(summary["stopped_by"], "steps");
    assert_eq!(summary["steps"], 4000);
    assert_eq!(
        summary["parameters"],
        (2 * 12 + 12) + (12 * 12 + 12) + (12 + 1)
    );
    assert!(
        summary["errors"]["u"]["rel_l2"].as_f64().unwrap() < 0.01,
        "{summary}"
    );

    let out = summary["out"].as_str().unwrap();
    assert!(Path::new(out).starts_with("runs"));
    let files =
        "model.safetensors checkpoint.safetensors config.yaml history.csv solution.png report.html";
    for file in files.split(' ') {
        assert!(folder.path(out).join(file).is_file(), "no {file}");
    }
    let saved = fs::read(folder.path(out).join("summary.json")).unwrap();
    assert_eq!(serde_json::from_slice::<Value>(&saved).unwrap(), summary);

    let table = folder.values(out);
    assert_eq!(
        (table.lines().next(), table.lines().count()),
        (Some("t,x,u"), 26)
    );
    for row in rows(&table) {
        let pi = std::f64::consts::PI;
        let exact = (pi * row[1]).sin() * (-0.5 * pi * pi * row[0]).exp();
        assert!((row[2] - exact).abs() < 0.02, "{row:?}");
    }
}

#[test]
fn the_written_config_repeats_the_run() {
    let folder = Folder::new();
    folder.train("--steps 20 --seed 3 --set k=0.25 --out first");
    folder.json("run heat.pde --config first/config.yaml --out again");
    assert_eq!(folder.values("first"), folder.values("again"));
    folder.json("run heat.pde --config first/config.yaml --seed 4 --out other");
    assert_ne!(folder.values("first"), folder.values("other"));
}

#[test]
fn the_truth_does_not_steer_training() {
    let folder = Folder::new();
    folder.train("--steps 20 --out with");
    folder.write("heat.pde", HEAT.split("exact").next().unwrap());
    assert_eq!(
        folder.train("--steps 20 --out without")["errors"],
        json!({})
    );
    assert_eq!(folder.values("with"), folder.values("without"));
}

#[test]
fn a_time_budget_ends_a_run() {
    assert_eq!(
        Folder::new().train("--optimizer adam --time 200ms")["stopped_by"],
        "time"
    );
}

#[test]
fn quiet_leaves_only_the_result() {
    let (out, err) = Folder::new().ends(0, &format!("run heat.pde {SMALL} --steps 2 --quiet"));
    assert!(
        out.contains("relative L2 error of u") && err.is_empty(),
        "{out}{err}"
    );
}

#[test]
fn quiet_still_tells_of_data_left_out() {
    let folder = Folder::new();
    folder.write("o.csv", "x,u\n0,1\n0.5,\n#1,2\n");
    folder.write(
        "a.pde",
        "space x in [0, 1]\nfield u\nequation u_x = 1\nobserve u from \"o.csv\"",
    );
    let (out, err) = folder.ends(0, "run a.pde --steps 1 --quiet --out r");
    assert!(out.contains("after 1 step in"), "{out}");
    assert!(
        err.contains("skipped row 4") && err.contains("dropped 1 of 2"),
        "{err}"
    );
    let (_, err) = folder.ends(1, "eval r --grid 2 --expr u,u_x");
    assert!(err.contains("repeat `--expr`"), "{err}");
}

#[test]
fn an_integral_that_does_not_settle_is_a_warning() {
    let folder = Folder::new();
    let spec = "space x in [0, 1]\nfield u\nequation u = x\noutput peak = integral(exp(-s^2), s in [-1000, 1000])\n";
    folder.write("a.pde", spec);
    let line = "run a.pde --steps 1 --quiet --out r --force";
    // Every node of the coarse rules misses this peak, whose area is √π.
    let (out, err) = folder.ends(0, line);
    assert!(out.contains("peak = 1.772") && err.is_empty(), "{out}{err}");
    for e in [
        "integral(sin(5000*x)^2*u^2)",
        "integral(sin(1000*pi*s)^2, s in [0, 1])",
    ] {
        folder.write("a.pde", &format!("{spec}output rough = {e}"));
        let (_, err) = folder.ends(0, line);
        assert!(
            err.contains("not settled") && err.contains("a.pde:5:"),
            "{err}"
        );
        assert!(
            folder
                .ends(0, "eval r --expr rough")
                .1
                .contains("not settled")
        );
    }
}

#[test]
fn built_in_specs_train_and_resume_anywhere() {
    let folder = Folder::new();
    for name in ["allen_cahn.pde", "burgers", "wave", "poisson100d"] {
        let line = format!("run {name} --width 8 --points 16 --steps 2 --out runs/{name}");
        let (out, err) = folder.ends(0, &line);
        assert!(
            err.contains("built-in") && out.contains("relative L2 error of u"),
            "{out}{err}"
        );
    }
    let extended = folder.json("resume runs/burgers --steps 3");
    assert_eq!(extended["steps"], 5);
    assert!(extended["errors"]["u"]["rel_l2"].is_f64(), "{extended}");

    folder.write("wave", "nonsense");
    folder.ends(1, "check wave");
    folder.refuses(1, "run burger", "did you mean the built-in spec `burgers`?");
}

#[test]
fn eval_differentiates_a_lone_model_file() {
    let folder = Folder::new();
    folder.train("--steps 20 --precision f64 --out run");
    fs::rename(folder.path("run/model.safetensors"), folder.path("model")).unwrap();
    fs::remove_file(folder.path("heat.pde")).unwrap();
    folder.write("points.csv", "x\n0.29999\n0.3\n0.30001\n");
    let line = "eval model --at points.csv --fix t=1/2 --expr u --expr u_x";
    let (table, _) = folder.ends(0, line);
    assert!(table.starts_with("t,x,u,u_x\n0.5,"), "{table}");
    let at = rows(&table);
    assert!(
        ((at[2][2] - at[0][2]) / 2e-5 - at[1][3]).abs() < 1e-6,
        "{table}"
    );

    folder.ends(0, &format!("{line} --output values.csv"));
    assert_eq!(
        fs::read_to_string(folder.path("values.csv")).unwrap(),
        table
    );
    let one = folder.json("eval model --fix t=0.5 --fix x=0.3");
    assert!((one["columns"]["u"][0].as_f64().unwrap() - at[1][2]).abs() < 1e-12);

    folder.write("far.csv", "t,x\n0,0\n0,7\n");
    folder.refuses(1, "eval model --at far.csv", "x = 7 lies outside");
    folder.refuses(
        1,
        "eval model --at far.csv --fix t=0",
        "leave out `--fix t=",
    );
    folder.refuses(2, "eval model --at far.csv --output ./far.csv", "replace");
    folder.refuses(2, "eval model --fix t=0,x=0", "repeat the flag");
    folder.refuses(1, "run run", "this is a run folder");
    folder.refuses(1, "eval model --grid 100000", "limit");
    folder.refuses(1, "eval model --grid 2 --expr w", "`w`");
    folder.refuses(1, "eval points.csv --grid 2", "points.csv");
    folder.refuses(2, "eval model --grid 2 --fix t=3", "outside");
    folder.refuses(2, "eval model --grid 2 --fix y=0", "coordinate");
    folder.refuses(2, "eval model", "--grid");
}

#[test]
fn check_places_each_error_of_each_file() {
    let folder = Folder::new();
    assert_eq!(folder.json("lint heat.pde")["diagnostics"], json!([]));
    folder.write("bad.pde", &HEAT.replace("u = 0", "u = 0 { wieght = 2 }"));
    let (out, _) = folder.ends(1, "check bad.pde heat.pde absent.pde --json");
    let found = serde_json::from_str::<Value>(&out).unwrap();
    let first = json!({"file": "bad.pde", "line": 7, "column": 18, "severity": "error",
        "code": "unknown-option", "message": "unknown option `wieght`",
        "help": "did you mean `weight`?", "fixable": false});
    assert_eq!(found["diagnostics"][0], first);
    assert_eq!(found["diagnostics"][1]["file"], "absent.pde");
    folder.refuses(1, "run bad.pde", "bad.pde:7:18");
    assert!(!folder.path("runs").exists());
}

#[test]
fn every_shipped_spec_passes_check() {
    let folder = Folder::new();
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let files = ["specs", "examples", "examples/design"]
        .iter()
        .flat_map(|name| root.join(name).read_dir().unwrap());
    let paths = files.map(|file| file.unwrap().path());
    let specs = paths.filter(|path| path.extension().is_some_and(|extension| extension == "pde"));
    let output = folder
        .command("check --deny-warnings")
        .args(specs)
        .output()
        .unwrap();
    assert!(
        output.status.success(),
        "{}",
        String::from_utf8_lossy(&output.stderr)
    );

    let files = ["heat.pde", "settings.yaml"].map(|name| root.join("examples").join(name));
    let mut run = folder.command("run --steps 2");
    let output = run
        .arg(&files[0])
        .arg("--config")
        .arg(&files[1])
        .output()
        .unwrap();
    assert!(
        output.status.success(),
        "{}",
        String::from_utf8_lossy(&output.stderr)
    );
}

#[test]
fn explain_gives_class_and_channels() {
    let folder = Folder::new();
    for (name, class, degree, channels) in [
        ("allen_cahn", "semilinear", 3, 3),
        ("burgers", "semilinear", 2, 3),
        ("wave", "linear", 1, 4),
        ("poisson100d", "linear", 1, 102),
    ] {
        let term = &folder.json(&format!("explain {name}"))["terms"][0];
        let found = json!([
            term["label"],
            term["class"],
            term["degree"],
            term["channels"]
        ]);
        assert_eq!(
            found,
            json!(["equation", class, degree, channels]),
            "{name}"
        );
    }
    let phi = &folder.json("explain burgers")["terms"][0]["phi"];
    assert_eq!(*phi, json!(["u", "u_t", "u_x", "u_xx"]));
    assert!(
        folder
            .ends(0, "explain burgers")
            .0
            .contains("initial: linear, degree 1, weight 100")
    );
}

#[test]
fn bench_times_without_writing() {
    let folder = Folder::new();
    let timing = folder.json("bench heat.pde --network mlp --depth 5 --width 20 --points 64");
    assert_eq!(timing["parameters"], 1761);
    assert!(timing["gradient_ms"].is_f64() && timing["step_ms"].is_f64());
    assert!(!folder.path("runs").exists());
}

#[test]
fn bad_flags_are_usage_errors_and_bad_files_are_failures() {
    let folder = Folder::new();
    folder.refuses(2, "run heat.pde --optimizer adan", "did you mean `adam`?");
    folder.refuses(
        2,
        "run heat.pde --optimizer lm --lr 0.1",
        "does not use `lr`",
    );
    folder.refuses(2, "run heat.pde --lr -1", "positive");
    folder.refuses(2, "run heat.pde --time soon", "90s");
    folder.refuses(2, "run heat.pde --set k", "NAME=VALUE");
    folder.refuses(1, "run heat.pde --set kk=1", "`kk`");
    folder.write("typo.yaml", "seed: 1\nterms:\n  intial: {points: 8}\n");
    folder.refuses(1, "run heat.pde --config typo.yaml", "typo.yaml:3:3");
    folder.refuses(1, "resume nowhere", "nowhere");
    assert!(!folder.path("runs").exists());
}

#[test]
fn a_run_goes_on_without_a_boundary_that_holds_nowhere() {
    let folder = Folder::new();
    folder.write("empty.pde", &format!("{HEAT}boundary u = 1 on x = 0.5\n"));
    let (_, err) = folder.ends(
        0,
        &format!("run empty.pde --optimizer adam --steps 1 {SMALL}"),
    );
    assert!(err.contains("warning[empty-region]"), "{err}");
}

#[test]
fn an_equation_that_holds_nowhere_stops_a_run() {
    let folder = Folder::new();
    let nothing_left = "space x in [0, 1]\nfield u\nboundary u = 1 on x = 0.5\n";
    for (spec, why) in [
        (
            &*format!("{HEAT}equation u = 1 where x > 2\n"),
            "cannot leave out an equation",
        ),
        (nothing_left, "no condition is left"),
    ] {
        folder.write("empty.pde", spec);
        folder.refuses(1, "run empty.pde --steps 1 --out run", why);
        assert!(!folder.path("run").exists());
    }
}
