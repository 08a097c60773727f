//! What `auto` delivers with no settings: right answers, honest verdicts, and fits with standard errors.

use std::fs;
use std::path::Path;
use std::process::{Command, Output};

use serde_json::Value;
use tempfile::TempDir;

struct Run {
    folder: TempDir,
    output: Output,
    summary: Value,
}

fn pdec(folder: &TempDir, line: &str) -> Output {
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
    fn with(spec: &str, data: &str, flags: &str) -> Self {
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
    fn of(spec: &str, flags: &str) -> Self {
        Self::with(spec, "", flags)
    }

    #[track_caller]
    fn number(&self, path: &str) -> f64 {
        self.summary
            .pointer(path)
            .and_then(Value::as_f64)
            .unwrap_or_else(|| panic!("{path}: {}", self.summary))
    }

    #[track_caller]
    fn is_near(&self, path: &str, value: f64, share: f64) {
        assert!(
            (self.number(path) / value - 1.0).abs() < share,
            "{path} is not {value}: {}",
            self.summary
        );
    }

    #[track_caller]
    fn ends(&self, verdict: &str, status: i32, advice: &str) {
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

const ROD: &str =
    "space x in [0, 1]; field u; equation -u_xx = 400*sin(20*x); boundary u = sin(20*x)";

/// Asked for the error on its `# goal` line, each must reach three times that by its closed form.
#[test]
fn each_problem_meets_the_tolerance_that_it_claims() {
    let (root, mut missed) = (
        Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/problems"),
        Vec::new(),
    );
    for path in root.read_dir().unwrap().map(|entry| entry.unwrap().path()) {
        let spec = fs::read_to_string(&path).unwrap();
        let goal = spec
            .split("# goal ")
            .nth(1)
            .unwrap()
            .split(' ')
            .next()
            .unwrap();
        let run = Run::of(&spec, &format!("--tolerance {goal} --steps 20000"));
        let errors = run.summary["errors"].as_object().unwrap().values();
        let error = errors
            .map(|it| it["rel_l2_centred"].as_f64().unwrap())
            .reduce(f64::max)
            .unwrap();
        if run.summary["verdict"] != "solved" || error > 3.0 * goal.parse::<f64>().unwrap() {
            missed.push(format!("{path:?}: {}", run.summary));
        }
    }
    assert!(missed.is_empty(), "{missed:#?}");
}

#[test]
fn a_blow_up_fails_and_says_when() {
    let run = Run::of(
        "time t in [0, 3]; field y; equation y_t = 1 + y^2; initial y = 0; output early = y(t = 1)",
        "",
    );
    run.ends("failed", 3, "t = 1.57");
    run.is_near("/outputs/early", 1f64.tan(), 1e-5);
    let warnings = pdec(&run.folder, "eval run --grid 3").stderr;
    assert!(String::from_utf8_lossy(&warnings).contains("`failed`"));
}

#[test]
fn what_is_left_free_is_named() {
    Run::of(
        "time t in [0, 1]; field a, b; equation a_t = a*b; initial a = 1; initial b = 1",
        "",
    )
    .ends("undetermined", 3, "`b`");
    let resonant = "space x in [0, pi]; field u; equation u_xx + u = sin(2*x); boundary u = 0";
    Run::of(resonant, "").ends("undetermined", 3, "`u`");
    Run::of(resonant, "--steps 9").ends("undetermined", 0, "`u`");
}

#[test]
fn what_a_lint_knows_counts() {
    let inflow =
        "time t in [0, 1]; space x in [0, 1]; field u; equation u_t + u_x = 0; initial u = x";
    Run::of(inflow, "").ends("undetermined", 3, "uncovered-boundary");
    let switch =
        "space x in [0, 1]; field u; equation diff(if(u > 0.5, 10, 1)*u_x, x) = 0; boundary u = x";
    Run::of(switch, "").ends("unverified", 0, "misses the jump");
}

#[test]
fn an_unknown_on_its_bound_says_so_and_the_others_are_fitted() {
    let spec = "time t in [0, 3]; unknown a = 0; unknown b = 0.5 in [0, 1]; field y; equation y_t = b; initial y = a; observe y from \"a.csv\"";
    let run = Run::with(spec, "t,y\n0,0.1\n1,1.9\n2,4.2\n3,5.8\n", "");
    run.ends("solved", 0, "`b` ends on a bound");
    run.is_near("/unknowns/a", 1.5, 1e-6);
}

#[test]
fn conditions_that_contradict_each_other_fail() {
    Run::of(
        "space x in [0, 1]; field u; equation u_x = 1; boundary u = 0",
        "",
    )
    .ends("failed", 3, "is met worst near x = ");
    Run::of(
        "space x in [0, pi]; field u; equation u_xx + u = sin(x); boundary u = 0",
        "",
    )
    .ends("failed", 3, "");
}

#[test]
fn the_estimate_never_sees_the_truth_and_follows_a_networks_error() {
    for flags in [
        "--steps 3",
        "--optimizer lm --steps 12",
        "--optimizer scaled-muon --steps 400",
    ] {
        let (blind, told) = (
            Run::of(ROD, flags),
            Run::of(&format!("{ROD}; exact u = sin(20*x)"), flags),
        );
        assert_eq!(
            blind.summary["estimated_errors"],
            told.summary["estimated_errors"]
        );
        let ratio = told.number("/estimated_errors/u") / told.number("/errors/u/rel_l2_centred");
        assert!((0.1..10.0).contains(&ratio), "{flags}: {}", told.summary);
    }
}

#[test]
fn a_network_that_misses_growth_is_not_called_solved() {
    let spec = "time t in [0, 40]; field y; equation y_t = y*(1 - y); initial y = 1e-6";
    Run::of(spec, "--optimizer lm --steps 30").ends("failed", 0, "`auto`");
}

#[test]
fn a_tolerance_ends_a_networks_training() {
    let run = Run::of(ROD, "--optimizer lm --tolerance 1e-2 --steps 500");
    run.ends("solved", 0, "");
    assert!(run.number("/steps") < 60.0, "{}", run.summary);
}

#[test]
fn a_march_that_is_resumed_ends_on_the_same_bits() {
    let spec = "time t in [0, 1]; space x in [-1, 1]; field u; equation u_t + u*u_x = u_xx/20; initial u = -sin(pi*x); boundary u = 0";
    let (whole, halves) = (Run::of(spec, "--steps 40"), Run::of(spec, "--steps 7"));
    assert!(
        pdec(&halves.folder, "resume run --steps 33")
            .status
            .success()
    );
    let values = |run: &Run| pdec(&run.folder, "eval run --grid 9").stdout;
    assert_eq!(values(&whole), values(&halves));
}

#[test]
fn patches_take_other_optimizers_engines_and_precisions() {
    let spec = "space x in [0, 1]; field u; equation -u_xx = 4*sin(2*x); boundary u = sin(2*x); exact u = sin(2*x)";
    for (flags, most) in [
        ("--engine plain --steps 3", 1e-9),
        ("--precision f32 --optimizer lm --steps 3", 1e-4),
        ("--optimizer lbfgs --steps 400", 1e-5),
        ("--optimizer kfac --steps 30", 1e-5),
    ] {
        let run = Run::of(spec, &format!("--network patches {flags}"));
        assert!(
            run.number("/errors/u/rel_l2") < most,
            "{flags}: {}",
            run.summary
        );
    }
}

#[test]
fn poles_and_narrow_kernels_are_summed_exactly() {
    let spec = "space x in [0, 1] periodic; field u
        equation u = cos(2*pi*x) + integral(exp(-(s/0.03)^2)*u(x = x + s), s in [-0.5, 0.5])
        output top = u(x = 0); output beta = integral((s - 2)^-0.95*(3 - s)^-0.6, s in [2, 3])/gamma(0.05)/gamma(0.4)*gamma(0.45)";
    let (run, pi) = (Run::of(spec, ""), std::f64::consts::PI);
    run.is_near(
        "/outputs/top",
        1.0 / (1.0 - 0.03 * pi.sqrt() * (-(0.03 * pi).powi(2)).exp()),
        1e-8,
    );
    run.is_near("/outputs/beta", 1.0, 1e-8);
    fs::write(
        run.folder.path().join("b.pde"),
        spec.replace(';', "\n").replace("-0.95", "-1.5"),
    )
    .unwrap();
    assert!(String::from_utf8_lossy(&pdec(&run.folder, "check b.pde").stderr).contains("diverges"));
}

/// With `y = a + b·t` the fit is a straight line, whose standard errors are in every textbook.
#[test]
fn a_fit_has_the_standard_errors_of_a_regression() {
    let (times, values) = (
        [0.0, 1.0, 2.0, 3.0, 4.0, 5.0],
        [1.1, 2.7, 5.3, 6.8, 9.4, 10.7],
    );
    let data: String = times
        .iter()
        .zip(values)
        .map(|(t, y)| format!("{t},{y},0.5\n"))
        .collect();
    let (mean, spread) = (values.iter().sum::<f64>() / 6.0, 17.5_f64);
    let slope = times
        .iter()
        .zip(values)
        .map(|(t, y)| (t - 2.5) * y)
        .sum::<f64>()
        / spread;
    let misfit: f64 = times
        .iter()
        .zip(values)
        .map(|(t, y)| (y - mean - slope * (t - 2.5)).powi(2))
        .sum();
    let spec = "time t in [0, 5]; unknown a = 0; unknown b = 30 { log }; field y; equation y_t = b; initial y = a; output middle = y(t = 2.5); observe y from \"a.csv\"";
    for (option, sigma) in [
        ("", (misfit / 4.0).sqrt()),
        (" { sigma = 0.2 }", 0.2),
        (" { sigma = \"sd\" }", 0.5),
    ] {
        let run = Run::with(&format!("{spec}{option}"), &format!("t,y,sd\n{data}"), "");
        run.ends("solved", 0, "");
        run.is_near("/unknowns/b", slope, 1e-6);
        run.is_near("/standard_errors/b", sigma / spread.sqrt(), 1e-4);
        run.is_near("/standard_errors/middle", sigma / 6f64.sqrt(), 1e-4);
        run.is_near("/correlations/a/b", -2.5 / (55.0_f64 / 6.0).sqrt(), 1e-4);
        run.is_near("/reduced_chi_squared", misfit / 4.0 / sigma / sigma, 1e-4);
    }
    let run = Run::with(
        &format!("{spec} {{ sigma = 0.01 }}"),
        &format!("t,y,sd\n{data}"),
        "",
    );
    run.ends("solved", 0, "does not fit");
}

#[test]
fn data_that_fix_only_a_ratio_give_it_and_name_its_parts() {
    let data: String = (1..9)
        .map(|k| {
            format!(
                "{},0.5,{}\n",
                0.1 * f64::from(k),
                (-0.2 * f64::from(k)).exp()
            )
        })
        .collect();
    let spec = "time t in [0, 1]; space x in [0, 1]; unknown k = 1; unknown C = 2; field T; equation C*T_t = k*T_xx
        initial T = sin(pi*x); boundary T = 0; observe T from \"a.csv\"; output rate = pi^2*k/C";
    let run = Run::with(spec, &format!("t,x,T\n{data}"), "");
    run.ends("undetermined", 3, "`k`, `C`");
    run.is_near("/outputs/rate", 2.0, 1e-6);
}
