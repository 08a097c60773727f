//! One spec for each heuristic of the planner, against its closed form.
//!
//! The bits of a run differ between instruction sets, so each budget ends where the error has about
//! levelled off, and each row may miss its measured error by a factor of ten.

use std::fs;
use std::process::Command;
use std::thread;

use serde_json::Value;
use tempfile::TempDir;

const MARGIN: f64 = 10.0;

struct Row {
    heuristic: &'static str,
    flags: &'static str,
    /// The largest relative error of any field or unknown, as measured.
    reaches: f64,
    spec: &'static str,
}

const TABLE: &[Row] = &[
    Row {
        heuristic: "scales of fields and terms in SI units",
        flags: "--optimizer lm --steps 50",
        reaches: 2.2e-10,
        spec: "
            const L = 2e-3
            const a = 16/(7900*500)
            time t in [0, 0.1]
            space x in [0, L]
            field T
            equation 7900*500*T_t = 16*T_xx + 2e8
            initial T = exact(T)
            boundary T = 600
            exact T = 600 + 2e8*x*(L - x)/32 + 20*sin(pi*x/L)*exp(-a*pi^2*t/L^2)",
    },
    Row {
        heuristic: "sines at the frequency of the source",
        flags: "--optimizer lm --steps 50",
        reaches: 1.4e-9,
        spec: "
            space x in [0, 1]
            field u
            equation -u_xx = (16*pi)^2*sin(16*pi*x)
            boundary u = 0
            exact u = sin(16*pi*x)",
    },
    Row {
        heuristic: "growth of a network that is too small",
        flags: "--optimizer lm --steps 280 --depth 1",
        reaches: 3.1e-9,
        spec: "
            space x, y in [0, 1]
            field u
            equation laplacian(u) = 0
            boundary u = exact(u)
            exact u = log((x + 0.2)^2 + (y + 0.2)^2)",
    },
    Row {
        heuristic: "a kink in the initial data",
        flags: "--optimizer lm --steps 60",
        reaches: 1.6e-7,
        spec: "
            time t in [0, 0.1]
            space x in [-1, 1]
            field u
            equation u_t = u_xx
            initial u = abs(x)
            boundary u = exact(u)
            let s = 2*sqrt(t + 1e-30)
            exact u = x*erf(x/s) + s/sqrt(pi)*exp(-(x/s)^2)",
    },
    Row {
        heuristic: "a jump in the boundary values at a corner",
        flags: "--optimizer lm --steps 50",
        reaches: 2.3e-9,
        spec: "
            space x, y in [0, 1]
            field T
            equation laplacian(T) = 0
            boundary cold: T = 0 on y = 0
            boundary hot: T = 1 on x = 0
            boundary far: T = exact(T) on rest
            exact T = 2/pi*atan2(y, x)",
    },
    Row {
        heuristic: "a corner that turns inward",
        flags: "--optimizer lm --steps 40",
        reaches: 5.8e-4,
        spec: "
            space x, y in [-1, 1]
            domain box - rectangle([-1, -1], [0, 0])
            field u
            equation laplacian(u) = 0
            boundary u = exact(u)
            exact u = (x^2 + y^2)^(1/3)*cos(2/3*atan2(y - x, x + y))",
    },
    Row {
        heuristic: "a pole in a coefficient",
        flags: "--optimizer lm --steps 50",
        reaches: 9.1e-7,
        spec: "
            space r in [0, 1]
            space a in [0, 2*pi] periodic
            coordinates polar(r, a)
            field u
            equation laplacian(u) = 0
            boundary u = cos(a) + sin(2*a)/2
            exact u = r*cos(a) + r^2*sin(2*a)/2",
    },
    Row {
        heuristic: "fields that an interface ties together",
        flags: "--optimizer lm --steps 45 --depth 2",
        reaches: 3.8e-12,
        spec: "
            space x in [0, 0.02]
            shape inner = interval(0, 0.01)
            shape outer = interval(0.01, 0.02)
            field A in inner
            field B in outer
            equation -2*A_xx = 1e6 in inner
            equation B_xx = 0 in outer
            interface A = B between inner, outer
            interface 2*dn(A) = 200*dn(B) between inner, outer
            boundary dn(A) = 0 on x = 0
            boundary B = 900 on x = 0.02
            exact A = 900.5 + 2.5e5*(1e-4 - x^2)
            exact B = 900 + 50*(0.02 - x)",
    },
    Row {
        heuristic: "hard conditions",
        flags: "--optimizer lm --steps 55",
        reaches: 5.9e-10,
        spec: "
            time t in [0, 1]
            space x in [0, 1]
            field u
            equation u_tt = u_xx
            initial u = sin(pi*x) { hard }
            initial u_t = 0 { hard }
            boundary u = 0 { hard }
            exact u = sin(pi*x)*cos(pi*t)",
    },
    Row {
        heuristic: "the scale of an unknown",
        flags: "--optimizer lm --steps 50",
        reaches: 3.5e-10,
        spec: "
            time t in [0, 2000]
            field c
            unknown k = 3e-4
            equation c_t = -k*c
            initial c = 5e-6
            condition c(t = 1000) = 5e-6*exp(-1)
            exact c = 5e-6*exp(-t/1000)
            exact k = 1e-3",
    },
    Row {
        heuristic: "a normalisation, and a guess",
        flags: "--optimizer lm --steps 50",
        reaches: 5.0e-11,
        spec: "
            space x in [0, 1]
            field u
            unknown lambda = 8
            equation -u_xx = lambda*u
            boundary u = 0
            condition integral(u^2) = 1
            guess u = 4*x*(1 - x)
            exact u = sqrt(2)*sin(pi*x)
            exact lambda = pi^2",
    },
    Row {
        heuristic: "the network, points and rate of a first-order stage",
        flags: "--optimizer scaled-muon --steps 1200",
        reaches: 2.7e-6,
        spec: "
            space x in [0, 1]
            field u
            equation -u_xx = (3*pi)^2*sin(3*pi*x)
            boundary u = 0
            exact u = sin(3*pi*x)",
    },
    Row {
        heuristic: "more weight on early times where a reaction amplifies errors",
        flags: "--optimizer scaled-muon --steps 1000",
        reaches: 6.4e-3,
        spec: "
            time t in [0, 3]
            field y
            equation y_t = y*(1 - y)
            initial y = 0.1
            exact y = 1/(1 + 9*exp(-t))",
    },
    Row {
        heuristic: "the network and rate for many coordinates",
        flags: "--optimizer scaled-muon --steps 3000",
        reaches: 1.6e-3,
        spec: "
            space x[8] in [0, 1]
            field u
            equation laplacian(u) = 16
            boundary u = exact(u)
            exact u = dot(x, x)",
    },
];

/// The largest relative error of any field or unknown. One that is not finite counts as infinite.
fn error(row: &Row) -> f64 {
    let folder = TempDir::new().unwrap();
    let lines: Vec<_> = row.spec.lines().map(str::trim).collect();
    fs::write(folder.path().join("a.pde"), lines.join("\n")).unwrap();
    let output = Command::new(env!("CARGO_BIN_EXE_pdec"))
        .args("run a.pde --seed 0 --threads 1 --device cpu --json".split(' '))
        .args(row.flags.split(' '))
        .current_dir(&folder)
        .output()
        .unwrap();
    let notes = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success(), "{}\n{notes}", row.heuristic);
    let summary: Value = serde_json::from_slice(&output.stdout).unwrap();
    let entries = |key: &str| summary[key].as_object().unwrap().values();
    let fields = entries("errors").map(|errors| &errors["rel_l2"]);
    let errors = fields.chain(entries("unknown_errors"));
    let errors = errors.map(|error| error.as_f64().unwrap_or(f64::INFINITY));
    errors.reduce(f64::max).expect(row.heuristic)
}

/// With `--nocapture` it prints each row's error.
#[test]
fn each_heuristic_keeps_its_digits() {
    let runs: Vec<_> = TABLE
        .iter()
        .map(|row| thread::spawn(|| error(row)))
        .collect();
    let mut missed = Vec::new();
    for (row, run) in TABLE.iter().zip(runs) {
        let error = run.join().unwrap_or(f64::INFINITY);
        println!("{error:.1e} for {:.1e}: {}", row.reaches, row.heuristic);
        if error > MARGIN * row.reaches {
            missed.push(row.heuristic);
        }
    }
    assert!(missed.is_empty(), "{missed:#?}");
}
