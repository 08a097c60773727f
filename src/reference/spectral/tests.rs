//! The solver against closed forms and other people's solutions.

use std::path::Path;

use super::{Solution, Solver};
use crate::data;
use crate::diagnostic::Diagnostic;
use crate::problem::{Problem, Truth};
use crate::reference::Errors;
use crate::spec::fixtures::load_in;
use crate::symbolic::Evaluator;

const LINE: &str = "time t in [0, 1]\nspace x in [-pi, pi] periodic\n";
const PLANE: &str =
    "time t in [0, 0.5]\nspace x in [0, 2*pi] periodic\nspace y in [-pi, pi] periodic\n";
const SMALL: &str = "reference spectral { modes = 16, points = 6, times = 3 }";

fn load(text: &str) -> Result<Problem, Diagnostic> {
    load_in("", text).map_err(|errors| errors[0].clone())
}

fn solver(problem: &Problem) -> Solver<'_> {
    let wanted = problem.truths.iter().find_map(|truth| match truth {
        Truth::Spectral(truth) => Some(truth.wanted),
        _ => None,
    });
    Solver::new(problem, wanted.unwrap()).unwrap()
}

fn solve(text: &str) -> Result<Solution, Diagnostic> {
    Ok(solver(&load(text)?).solve_in(None, &mut |_| ())?.0)
}

/// The distance from the spec's `exact` or `reference from`, and the solver's own estimate.
fn distance(text: &str) -> (f64, f64) {
    let problem = load(text).unwrap_or_else(|error| panic!("{text}\n{}", error.message));
    let solver = solver(&problem);
    let (solution, _) = solver.solve_in(None, &mut |_| ()).unwrap();
    let points = solver.points();
    let mut truth = Vec::new();
    for stated in &problem.truths {
        match stated {
            Truth::Exact(exact) => {
                truth.extend(points.evaluate(&Evaluator::new(&problem.graph, &[exact.value])));
            }
            Truth::Table(table) => {
                let table = data::read(&table.request).unwrap();
                let place = |columns: &[Vec<f64>], row: usize| {
                    [0, 1].map(|axis| (columns[axis][row] * 1e6).round() as i64)
                };
                let rows = (0..table.count).map(|row| (place(&table.coordinates, row), row));
                let rows: std::collections::BTreeMap<_, _> = rows.collect();
                for values in table.values.iter().flatten() {
                    let value = |point| values[rows[&place(&points.coordinates, point)]];
                    truth.push((0..points.count).map(value).collect());
                }
            }
            Truth::Spectral(_) => {}
        }
    }
    assert_eq!(truth.len(), solution.fields.len());
    let estimate = solution.error();
    let pairs: Vec<_> = solution
        .fields
        .into_iter()
        .zip(truth)
        .map(Into::into)
        .collect();
    (Errors::between(&pairs).rel_l2, estimate)
}

fn assert_exact(head: &str, bodies: &[&str]) {
    for body in bodies {
        let (found, estimate) = distance(&format!("{head}{}\n{SMALL}", body.replace("; ", "\n")));
        assert!(
            found < 1e-8 && estimate < 1e-7,
            "{body}: {found} {estimate}"
        );
    }
}

#[test]
fn a_pulse_between_the_first_steps_is_not_missed() {
    for (source, sum) in [
        ("exp(-((t - 0.3037)/2e-4)^2)/2e-4", "sqrt(pi)"),
        ("if(0.3037 < t < 0.3047, 1000, 0)", "1"),
    ] {
        let (found, _) = distance(&format!(
            "{LINE}field u\nequation u_t = {source}\ninitial u = 0\nexact u = if(t > 0.4, {sum}, 0)\n\
             reference spectral {{ modes = 8, points = 4, times = 3 }}"
        ));
        assert!(found < 2e-2, "{source}: {found}");
    }
}

#[test]
fn closed_forms_on_a_line() {
    assert_exact(
        LINE,
        &[
            "field u; equation u_xx/2 = 2*u_t; initial 2*u = sin(2*x); exact u = sin(2*x)*exp(-t)/2",
            "field u; equation u_t + u_xxx = 0; initial u = cos(x); exact u = cos(x + t)",
            "field u; equation u_t - u_xxt + u_x = 0; initial u = cos(x); exact u = cos(x - t/2)",
            "field u; equation u_t = cos(16*pi*t); initial u = 1; exact u = 1 + sin(16*pi*t)/16/pi",
            "field u; equation u_t = u*(1 - u); initial u = 1/2; exact u = 1/(1 + exp(-t))",
            "field u; equation u_tt = 4*u_xx; initial u = sin(x); initial u_t = 1 - 2*cos(x); \
         exact u = sin(x - 2*t) + t",
            "field u; let r(w) = diff(w, t, 2) + diff(w, t)*w - diff(w, x, 2) + sin(w); \
         equation r(u) = r(exact(u)); initial u = 0; initial u_t = cos(x); exact u = cos(x)*sin(t)",
            "field u; let r(w) = diff(w, t) - diff((2 + cos(x) + w^2/9)*diff(w, x), x); \
         equation r(u) = r(exact(u)); initial u = sin(x); exact u = sin(x + t)",
            "field h { complex }; equation im*h_t + h_xx + abs(h)^2*h = 0; initial h = exp(2*im*x); \
         exact h = exp(im*(2*x - 3*t))",
            "field a, b; equation a_t + b_t = a_x + b_x; equation a_t = b_x; initial a + b = sin(x); \
         initial a = b; exact a = sin(x + t)/2; exact b = sin(x + t)/2",
            "field u, m; equation u_t = m_xx; equation m = sin(x) - u_xx; initial u = 0; \
         exact u = sin(x)*(exp(-t) - 1); exact m = sin(x)*exp(-t)",
        ],
    );
}

#[test]
fn taylor_green_in_a_mean_flow_however_it_is_written() {
    let exact = "let X = x - t - t^2/2; let Y = y + t/2; let F = exp(-t/5); \
        let U = 1 + t + sin(X)*cos(Y)*F; let V = -1/2 - cos(X)*sin(Y)*F; \
        let P = (cos(2*X) + cos(2*Y))*F^2/4";
    assert_exact(
        PLANE,
        &[
            &format!(
                "{exact}; field u, v, p; equation u_t + u*u_x + v*u_y = -p_x + laplacian(u)/10 + 1; \
             equation u_x = -v_y; equation 0 = v_t + diff(u*v, x) + diff(v^2 + p, y) - laplacian(v)/10; \
             initial u = U; initial v = V; condition mean(p) = 0; exact u = U; exact v = V; exact p = P"
            ),
            &format!(
                "{exact}; field p, w[2]; let stress = 100*(grad(w) + transpose(grad(w))) - p*identity; \
             equation 1000*(w_t + grad(w)*w - [1, 0]) = div(stress); equation div(w) = 0; \
             initial w = [U, V]; exact p = 1000*P; exact w = [U, V]"
            ),
            "field w, s; let S = sin(x + t) + cos(2*y); let W = -laplacian(S); \
         equation w_t + s_y*w_x - s_x*w_y = W_t + S_y*W_x - S_x*W_y; equation laplacian(s) = -w; \
         initial w = W; exact w = W; exact s = S",
        ],
    );
}

#[test]
fn three_dimensions_keep_their_axes() {
    let (found, _) = distance(&format!(
        "{PLANE}space z in [0, 1] periodic\nfield u\nequation u_t + u_x + 2*u_y + u_z/pi = 0\n\
         initial u = exact(u)\nexact u = sin(x - t)*cos(2*y - 4*t) + sin(2*pi*z - y)\n\
         reference spectral {{ modes = 8, points = 5, times = 2 }}"
    ));
    assert!(found < 1e-12, "{found}");
}

#[test]
fn allen_cahn_is_within_its_estimate() {
    let spec = include_str!("../../../specs/allen_cahn.pde").replace("\"ref", "\"specs/ref");
    let options = "{ modes = 512, times = 21 }";
    let (found, estimate) = distance(&format!("{spec}reference spectral {options}"));
    assert!(found < 3e-5 && found < estimate, "{found} {estimate}");
}

#[test]
fn published_solutions_are_met() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../shared/data/raissi");
    if !folder.exists() {
        return eprintln!("skipped: there is no {}", folder.display());
    }
    let kdv = "time t in [0, 0.5]\nspace x in [-1, 1] periodic\nfield u\n\
        equation u_t + u*u_x + 0.0025*u_xxx = 0\ninitial u = cos(pi*x)";
    let nls = "time t in [0, pi/2]\nspace x in [-5, 5] periodic\nfield u { complex }\n\
        equation im*u_t + u_xx/2 + abs(u)^2*u = 0\ninitial u = 2*sech(x)";
    for (name, spec, bound) in [("KdV", kdv, 1e-5), ("NLS", nls, 1e-4)] {
        let (found, _) = distance(&format!(
            "{spec}\nreference from \"../shared/data/raissi/{name}.mat\" \
             {{ columns = {{ t = \"tt\", u = \"uu\" }} }}\n\
             reference spectral {{ modes = 192, points = 256, times = 11 }}"
        ));
        assert!(found < bound, "{name}: {found}");
    }
}

#[test]
fn a_poor_solution_is_never_silent() {
    let solved = |head, body: &str| solve(&format!("{head}{}\n{SMALL}", body.replace("; ", "\n")));
    for body in [
        "field u; equation u_t + u*u_x = 0; initial u = 2*sin(x)",
        "field u; equation u_t = u_x; initial u = x",
        "field u; equation u_t = u_x; initial u = 1 + cos(20*x)",
    ] {
        assert!(solved(LINE, body).unwrap().warning().is_some(), "{body}");
    }
    let refused = |head, body, expected| {
        let message = solved(head, body).err().unwrap().message;
        assert!(message.contains(expected), "{body}: {message}");
    };
    let body = "field u; equation u_t = u^2; initial u = 2";
    refused(LINE, body, "blows up near t = 5.0");
    let body = "field u; equation u_t = log(u); initial u = sin(x)";
    refused(LINE, body, "an equation is not finite");
    let body = "field u, s; equation u_t = s_x; equation s_xx = u; initial u = 1";
    refused(LINE, body, "`equation_2`");
    let body = "field w[2], p; equation w_t = -grad(p); equation mass: div(w) = 0; initial w = [sin(x), 0]";
    refused(PLANE, body, "do not meet `mass`");
}

#[test]
fn other_forms_are_refused_at_the_statement() {
    let heat = "equation u_t = u_xx; initial u = sin(x)";
    let refused = |body: &str, expected| {
        let text = format!("{SMALL}\n{LINE}field u\n{}", body.replace("; ", "\n"));
        let Diagnostic { message, span, .. } = load(&text).err().unwrap();
        assert!(message.contains(expected), "{body}: {message}");
        assert_eq!(span.unwrap().start, 0);
    };
    for (added, expected) in [
        ("space y in [0, 1]", "`y` is not periodic"),
        ("parameter a in [0, 1]", "`a` is a `parameter`"),
        ("unknown a = 1", "an `unknown`"),
        ("equation u = 0 where x > 0", "only a part"),
        ("equation u_t = 0", "equations (2) differ"),
        ("condition mean(u) = 1", "neither an equation"),
        ("initial u = 0", "exactly once"),
        ("initial u_t = 0", "sets `u_t`"),
    ] {
        refused(&format!("{heat}; {added}"), expected);
    }
    for (equation, expected) in [
        ("u_xx = u", "no equation has a derivative by time"),
        ("u*u_t = 1", "`u_t` has no constant factor"),
        ("u_t = mean(u)", "its integral"),
        ("u_tt = u_xx; initial u = 1", "`u_t` has no `initial`"),
        ("u_t = 1; initial u^2 = 1", "not of the form"),
        ("u_xt = u", "wave with [0] periods"),
    ] {
        refused(&format!("equation {equation}"), expected);
    }
    let body = "field m; equation u_t = m^2; equation m = u^2";
    refused(body, "`m` is read outside");
    for (options, expected) in [
        ("{ modes = 1e9 }", "from 8 to 65536"),
        ("{ modes = 2.5 }", "a whole number"),
        ("{ times = 1 }", "from 2 to"),
        ("{ points = 65536, times = 1000 }", "20 million"),
        ("{ at = 1 }", "no option `at`"),
        ("\nreference spectral", "already stated"),
    ] {
        let heat = heat.replace("; ", "\n");
        let text = format!("{LINE}field u\n{heat}\nreference spectral {options}");
        let message = load(&text).err().unwrap().message;
        assert!(message.contains(expected), "{options}: {message}");
    }
}

#[test]
fn the_cache_follows_what_the_solution_depends_on() {
    let folder = tempfile::tempdir().unwrap();
    let spec = format!(
        "{LINE}field u\nequation u_t = 2*u_xx + 3*integral(cos(x - s), s in [0, 5])\n\
         initial u = sin(4*x) {{ weight = 7 }}\n{SMALL}"
    );
    let get = |text: &str| {
        let problem = load(text).unwrap();
        let solved = solver(&problem).solve_in(Some(folder.path()), &mut |_| ());
        let (solution, cached) = solved.unwrap();
        (solution.fields, cached)
    };
    let (first, cached) = get(&spec);
    assert!(!cached);
    assert_eq!(get(&spec.replace("= 7", "= 8")), (first.clone(), true));
    for (old, new) in [
        ("2*u", "u"),
        ("3*i", "i"),
        ("5]", "4]"),
        ("4*x", "x"),
        ("1]", "2]"),
        ("= 16", "= 8"),
    ] {
        let (changed, cached) = get(&spec.replace(old, new));
        assert!(!cached && changed != first, "{old}");
    }
}
