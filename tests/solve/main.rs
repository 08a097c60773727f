//! What `auto` delivers with no settings: right answers, honest verdicts, and fits with standard errors.

mod design;
mod fits;
mod run;

use std::fs;
use std::path::Path;

use run::{Run, pdec};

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
fn conditions_that_contradict_each_other_fail() {
    // A slight contradiction limits the digits, however fine the mesh.
    let slight = "space x in [0, 1]; field u; equation u_x = 1; boundary u = 0.99*x";
    Run::of(slight, "").ends("rough", 0, "agree");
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
    for (space, [all, first]) in [("x", [40, 7]), ("x, y", [9, 4])] {
        let spec = format!(
            "time t in [0, 1]; space {space} in [-1, 1]; field u; equation u_t + u*u_x = laplacian(u)/5; initial u = -sin(pi*x); boundary u = 0 on x = -1, x = 1"
        );
        let spec = spec
            + if space == "x" {
                ""
            } else {
                "; boundary dn(u) = 0 on rest"
            };
        let [whole, halves] = [all, first].map(|steps| Run::of(&spec, &format!("--steps {steps}")));
        assert!(
            pdec(
                &halves.folder,
                &format!("resume run --steps {}", all - first)
            )
            .status
            .success()
        );
        assert_eq!(whole.values("--grid 9"), halves.values("--grid 9"));
    }
}

#[test]
fn a_shock_does_not_overshoot() {
    let spec = "time t in [0, 1]; space x in [-1, 2]; field u; equation u_t + diff(u^2/2, x) = 0; initial u = if(x < 0, 2, 0); boundary u = if(x < 0, 2, 0)";
    let values = Run::of(spec, "--tolerance 0.09 --steps 2000").values("--grid 1501 --fix t=0.8");
    for (x, u) in values["x"]
        .as_array()
        .unwrap()
        .iter()
        .zip(values["u"].as_array().unwrap())
    {
        let (x, u) = (x.as_f64().unwrap(), u.as_f64().unwrap());
        assert!(
            (-0.04..2.04).contains(&u) && ((x - 0.8).abs() < 0.02 || (u > 1.0) == (x < 0.8)),
            "{u} at {x}"
        );
    }
}

#[test]
fn windows_end_slabs() {
    let spec = "time t in [0, 6]; field y; equation y_t = y*(1 - y); initial y = 0.01; exact y = 1/(1 + 99*exp(-t)); train auto { windows = 7 }";
    let run = Run::of(spec, "");
    run.ends("solved", 0, "");
    assert!(run.number("/errors/y/rel_l2") < 1e-10, "{}", run.summary);
}

/// With k = 1 + T, the potential T + T²/2 is linear in x.
#[test]
fn a_known_law_is_read_at_its_field() {
    let rows: String = (0..9)
        .map(|k| f64::from(k) / 4.0)
        .map(|t| format!("{t},{}\n", 1.0 + t + t * t * t))
        .collect();
    let spec = "space x in [0, 1]; field T; table k(T) from \"a.csv\"; equation diff(k*T_x, x) = 0
        output flux = (k*T_x)(x = 0.3); output hot = k(T = 1.1); boundary T = ";
    let run = Run::with(&format!("{spec} 2*x"), &format!("T,k\n{rows}"), "");
    run.ends("solved", 0, "");
    run.is_near("/outputs/flux", 2.0 + 2.0 + 4.0, 1e-7);
    run.is_near("/outputs/hot", 2.1 + 1.331, 1e-12);
    Run::with(&format!("{spec} 3*x"), &format!("T,k\n{rows}"), "").ends(
        "unverified",
        0,
        "add rows",
    );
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

#[test]
fn integrals_follow_the_jumps_of_a_solution_and_own_their_error() {
    let dose = "time t in [0, 100]; field c; equation c_t = -5*c + delta(t - 33.3); initial c = 0
        output all = integral(c, t in [0, 100]); output so_far = integral(c(t = s), s in [0, t])";
    let run = Run::of(dose, "--tolerance 1e-8");
    run.is_near("/outputs/all", 0.2, 1e-7);
    assert!(
        (run.values("--grid 3 --expr so_far")["so_far"][1]
            .as_f64()
            .unwrap()
            - 0.2)
            .abs()
            < 1e-7
    );

    let wall = "space x, y in [0, 1]; field u; let k = if(x < 0.3, 1, 100); equation div(k*grad(u)) = 0
        boundary u = 1 - x on x = 0, x = 1; boundary dn(u) = 0 on rest
        output drop = integral(u_x); output along = integral(u_x, on y = 0); output step = integral(if(u > 0.5, 1, 0))";
    let run = Run::of(wall, "--steps 3");
    run.is_near("/outputs/drop", -1.0, 1e-9);
    run.is_near("/outputs/along", -1.0, 1e-9);
    let (off, stated) = (
        (run.number("/outputs/step") - 0.307 / 2.0).abs(),
        run.number("/output_errors/step"),
    );
    assert!(off < 10.0 * stated && stated < 0.02, "{}", run.summary);

    // The mean of u is 0.3 + mean/2.
    let mixed = "space x in [0, 1]; field u; equation u = if(x < 0.3, 1, 0) + integral(u)/2; output top = u(x = 0.1)";
    Run::of(mixed, "--steps 3").is_near("/outputs/top", 1.3, 1e-9);
}
