//! Fits, held to closed forms and to the textbook's regression.

use std::f64::consts::PI;
use std::fs;

use crate::run::Run;

/// Rows at `count` places from 0 to 1, with a noise of about this size that is the same on any machine.
fn readings(count: usize, noise: f64, row: impl Fn(f64) -> (String, f64)) -> String {
    let mut state = 12345_u64;
    let mut uniform = || {
        state = state
            .wrapping_mul(6364136223846793005)
            .wrapping_add(1442695040888963407);
        (state >> 11) as f64 / (1_u64 << 53) as f64
    };
    let line = |k: usize| {
        let (place, value) = row((k as f64 + 0.5) / count as f64);
        format!(
            "{place},{}\n",
            value + noise * ((0..12).map(|_| uniform()).sum::<f64>() - 6.0)
        )
    };
    (0..count).map(line).collect()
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
#[test]
fn an_unknown_on_its_bound_says_so_and_the_others_are_fitted() {
    let spec = "time t in [0, 3]; unknown a = 0; unknown b = 0.5 in [0, 1]; field y; equation y_t = b; initial y = a; observe y from \"a.csv\"";
    let run = Run::with(spec, "t,y\n0,0.1\n1,1.9\n2,4.2\n3,5.8\n", "");
    run.ends("solved", 0, "`b` ends on a bound");
    run.is_near("/unknowns/a", 1.5, 1e-6);
}

#[test]
fn a_prior_is_one_more_reading() {
    let spec = "time t in [0, 1]; unknown a[2] = 0 { prior = [1, 0.5] }; field y; equation y_t = a[2]; initial y = a[1]; observe y from \"a.csv\" { sigma = 0.25 }";
    let run = Run::with(spec, "t,y\n0,3\n", "");
    run.is_near("/unknowns/a[1]", (3.0 * 16.0 + 4.0) / 20.0, 1e-7);
    run.is_near("/standard_errors/a[1]", 20f64.sqrt().recip(), 1e-4);
    run.is_near("/standard_errors/a[2]", 0.5, 1e-4);
    let band = run.values("--fix t=1 --uncertainty")["se(y)"][0]
        .as_f64()
        .unwrap();
    assert!((band - 0.3f64.sqrt()).abs() < 1e-5, "{band}");
    let history = fs::read_to_string(run.folder.path().join("run/history.csv")).unwrap();
    assert!(history.lines().next().unwrap().ends_with("error,a[1],a[2]"));
    assert!(
        fs::read_to_string(run.folder.path().join("run/report.html"))
            .unwrap()
            .contains("id=\"fit\"")
    );
    assert!(Run::refusal(spec, "t,y\n0,3\n", "--optimizer adam").contains("`prior`"));
}

#[test]
fn experiments_share_their_unknowns() {
    let data = readings(12, 0.0, |s| {
        let (q, t) = (if s < 0.5 { 2.0 } else { 7.0 }, 2.0 * s % 1.0);
        (format!("{t},{q}"), q / 3.0 * (1.0 - (-3.0 * t).exp()))
    });
    let spec = "time t in [0, 1]; parameter q = [7, 2]; unknown h = 1; field T; equation T_t = q - h*T; initial T = 0; observe T from \"a.csv\"";
    let run = Run::with(spec, &format!("t,q,T\n{data}"), "");
    run.is_near("/unknowns/h", 3.0, 1e-7);
    assert_eq!(
        run.values("--grid 5 --fix t=1")["q"],
        serde_json::json!([2.0, 7.0])
    );
    assert!(Run::refusal(spec, "t,q,T\n0.5,3,1\n", "").contains("outside"));
}

#[test]
fn an_unknown_moves_a_jump() {
    let data = readings(20, 0.0, |s| {
        (
            format!("{}", 4.0 * s),
            (-0.7 * (4.0 * s - 1.37).max(0.0)).exp(),
        )
    });
    let spec = "time t in [0, 4]; unknown onset = 2; unknown rate = 1; field y; equation y_t = if(t > onset, -rate*y, 0); initial y = 1; observe y from \"a.csv\"";
    let run = Run::with(spec, &format!("t,y\n{data}"), "");
    run.ends("solved", 0, "");
    run.is_near("/unknowns/onset", 1.37, 1e-6);
    run.is_near("/unknowns/rate", 0.7, 1e-6);
    let spec = "space x in [0, 1]; unknown a = 0.8; field u; equation u_xx = if(x < a, 2, 0); boundary [u, u_x] = 0 on x = 0; boundary u = 0.64 on x = 1";
    Run::of(spec, "").is_near("/unknowns/a", 0.4, 1e-6);
}

#[test]
fn conditions_stand_for_data() {
    let spec = "time t in [0, 1]; unknown a = 1; unknown b = 3; field y; equation a*y_t = -b*y; initial y = 1; condition y(t = 1) = exp(-2); output rate = b/a";
    let run = Run::of(spec, "");
    run.ends("undetermined", 3, "`a`, `b`");
    run.is_near("/outputs/rate", 2.0, 1e-6);
}

/// A plate's lowest mode fades at the rate 2π²k.
#[test]
fn a_fit_in_a_plane_marches() {
    let data = readings(10, 0.0, |t| {
        (format!("{t},0.5,0.5"), (-2.0 * PI * PI * 0.1 * t).exp())
    });
    let spec = "time t in [0, 1]; space x, y in [0, 1]; unknown k = 0.3; field T; equation T_t = k*laplacian(T)
        initial T = sin(pi*x)*sin(pi*y); boundary T = 0; observe T from \"a.csv\"";
    let run = Run::with(
        spec,
        &format!("t,x,y,T\n{data}"),
        "--tolerance 5e-4 --steps 10",
    );
    run.ends("solved", 0, "");
    run.is_near("/unknowns/k", 0.1, 2e-3);
}

#[test]
fn an_unknown_field_is_smoothed_and_says_how_well_it_is_known() {
    let spec = "space x in [0, 1]; field u, f; equation -u_xx = f; boundary u = 0; observe u from \"a.csv\"; exact f = (pi^2 - 1)*exp(x)*sin(pi*x) - 2*pi*exp(x)*cos(pi*x)";
    let data = |noise: f64| {
        "x,u\n".to_owned() + &readings(60, noise, |x| (format!("{x}"), x.exp() * (PI * x).sin()))
    };
    let run = Run::with(spec, &data(1e-3), "");
    run.ends("rough", 0, "readings");
    let (error, estimate) = (
        run.number("/errors/f/rel_l2_centred"),
        run.number("/estimated_errors/f"),
    );
    assert!(
        error < 0.05 && (0.2..5.0).contains(&(error / estimate)),
        "{}",
        run.summary
    );
    let run = Run::with(spec, &data(0.0), "");
    assert!(
        run.number("/errors/f/rel_l2_centred") < 1e-4,
        "{}",
        run.summary
    );
}

/// With k = 40·(1 + T/100), the potential T + T²/200 is linear in x.
#[test]
fn an_unknown_law_is_found_in_its_own_units() {
    let data = readings(50, 0.02, |x| {
        (format!("{x}"), 100.0 * ((1.0 + 3.0 * x).sqrt() - 1.0))
    });
    let spec = "space x in [0, 1]; field T; field k(T) { positive }; equation diff(k*T_x, x) = 0; boundary T = 0 on x = 0
        boundary k*T_x = 6000 on x = 1; observe T from \"a.csv\"; output warm = k(T = 50)";
    let run = Run::with(spec, &format!("x,T\n{data}"), "");
    run.ends("solved", 0, "");
    assert!(
        (run.number("/outputs/warm") - 60.0).abs() < 4.0 * run.number("/standard_errors/warm"),
        "{}",
        run.summary
    );
    assert!(
        run.number("/standard_errors/warm") < 0.2
            && run.summary["unknowns"] == serde_json::json!({}),
        "{}",
        run.summary
    );
    assert!(
        (run.values("--expr k(T=50)")["k(T=50)"][0].as_f64().unwrap()
            - run.number("/outputs/warm"))
        .abs()
            < 1e-9
    );
}

#[test]
fn what_a_fit_cannot_mean_is_refused() {
    for (line, said) in [
        ("parameter q = [1, 1]", "listed twice"),
        ("parameter q = [1]", "one value"),
        ("parameter q = [1, 2]; output d = u_q", "derivative"),
        (
            "parameter q = [1, 2]; output d = u(q = 3)",
            "only the values",
        ),
        ("unknown a[2] = [1, 2, 3]", "a vector of length 2"),
        ("unknown a[1e9] = 0", "limit"),
        (
            "unknown a = 1 { prior = [1, 0] }",
            "positive standard deviation",
        ),
        ("field k(u, x)", "one real scalar field"),
        ("field k(u)", "range = [0, 1]"),
        ("field k(u) { range = [1, 0] }", "least and the greatest"),
        ("field k(x) { range = [0, 1] }", "only a law"),
        (
            "field k(u) { range = [0, 1] }; output d = u_x(u = 1)",
            "no function of the value",
        ),
    ] {
        let said_so = Run::refusal(
            &format!("space x in [0, 1]; field u; equation u_xx = 1; boundary u = 0; {line}"),
            "",
            "",
        );
        assert!(said_so.contains(said), "{line}: {said_so}");
    }
}

#[test]
fn an_equation_is_not_met_by_shrinking_all_its_coefficients() {
    let data = readings(40, 0.4, |s| {
        (format!("{}", 12.0 * s), 21.0 + 69.0 * (-3.6 * s).exp())
    });
    for [h, m] in [[1.0, 2.0], [3.0, 1.0], [0.1, 5.0]] {
        let spec = format!("time t in [0, 12]; unknown h = {h}; unknown m = {m}; unknown A = 10; field y
            equation m*y_t = -h*(y - A); initial y = 90; observe y from \"a.csv\"; output rate = h/m");
        let run = Run::with(&spec, &format!("t,y\n{data}"), "");
        run.ends("undetermined", 3, "`h`, `m`");
        run.is_near("/outputs/rate", 0.3, 0.02);
        run.is_near("/noise/y", 0.4, 0.3);
    }
}
