//! A few lines of a spec, and a snapshot of the terms or the errors that they give.

mod values;

use std::fmt::Write;

use insta::assert_snapshot;

use super::*;
use crate::random::Random;
use crate::symbolic::Node;

const LINE: &str = "space x in [0, 1]\nfield u\n";
const HEAT: &str = "time t in [0, 1]\nspace x in [0, 1]\nfield u\n";
const PLATE: &str = "space x, y in [0, 1]\nfield u, v\n";
const CUBE: &str = "space x[3] in [0, 1]\nfield u\n";

/// Each case, added to `start`, and what comes of it. A line `--set a=1` is that flag.
fn check(start: &str, cases: &[&str]) -> String {
    let mut out = format!("{start}\n");
    for case in cases {
        for line in case.lines() {
            writeln!(out, "> {line}").unwrap();
        }
        let text = format!("{start}{case}");
        match try_load(&text) {
            Ok(problem) => {
                (problem.omitted.iter()).for_each(|it| quote(&it.finding, &text, &mut out));
                describe(&problem, &mut out)
            }
            Err(errors) => errors
                .iter()
                .for_each(|error| quote(error, &text, &mut out)),
        }
        out.push('\n');
    }
    out
}

fn try_load(text: &str) -> Result<Problem, Vec<Diagnostic>> {
    let flags = text
        .lines()
        .filter_map(|line| line.strip_prefix("--set ")?.split_once('='));
    let options = LoadOptions {
        set: flags
            .map(|(name, value)| (name.into(), value.into()))
            .collect(),
        embedded: &[("truth.csv", b"")],
        ..LoadOptions::default()
    };
    load(
        &Source::new("test.pde", text.replace("--set", "#-set")),
        &options,
    )
}

fn quote(error: &Diagnostic, text: &str, out: &mut String) {
    let place = error.span.map_or("", |span| &text[span.start..span.end]);
    let help = error.help.as_ref().expect("every error has a suggestion");
    writeln!(
        out,
        "{}[{}] at `{place}`: {error}\n  help: {help}",
        error.severity, error.code
    )
    .unwrap();
}

fn show(problem: &Problem, graph: &Graph, expressions: &[Expr]) -> String {
    let name = |node: &Node| match node {
        Node::Coordinate(axis) => problem.coordinates[*axis].name.clone(),
        Node::Normal(axis) => format!("n_{}", problem.coordinates[*axis].name),
        Node::Field(field, by) => problem.derivative_name(*field, by),
        Node::Unknown(index) => problem.trial.unknowns[*index].name.clone(),
        Node::Input(index) => format!("z{}", index + 1),
        _ => unreachable!(),
    };
    let texts: Vec<_> = expressions.iter().map(|&e| graph.print(e, name)).collect();
    texts.join(", ")
}

fn describe(problem: &Problem, out: &mut String) {
    for term in &problem.terms {
        let super::split::Split { class, degree, .. } = problem.split(term);
        let residuals = show(problem, &problem.graph, &term.residuals);
        write!(
            out,
            "{}: {residuals}  ({class}, degree {degree:?})",
            term.label
        )
        .unwrap();
        for side in term.region.sides() {
            let end = if side.upper { '+' } else { '-' };
            write!(out, " {}{end}", problem.coordinates[side.coordinate].name).unwrap();
        }
        if let options @ ((Some(_), ..) | (_, Some(_), _)) =
            (term.weight, term.points, term.sampler)
        {
            write!(out, " {options:?}").unwrap();
        }
        out.push('\n');
    }
    for truth in &problem.truths {
        match truth {
            Truth::Exact(Exact {
                quantity, value, ..
            }) => {
                writeln!(
                    out,
                    "exact {}: {}",
                    quantity.name,
                    show(problem, &problem.graph, &[*value])
                )
            }
            Truth::Spectral(truth) => writeln!(out, "spectral {:?}", truth.wanted),
            Truth::Table(table) => {
                let r = &table.request;
                writeln!(
                    out,
                    "reference {:?} {:?} {:?} {:?}",
                    r.values, r.columns, r.at, r.axes
                )
            }
        }
        .unwrap();
    }
}

/// The value of an expression that must be constant.
fn value_of(spec: &str, expression: &str) -> f64 {
    let mut problem = try_load(&format!("{LINE}equation u = 0\n{spec}"))
        .ok()
        .unwrap();
    let components = problem.expression(expression).unwrap();
    problem.graph.value(components[0].1).unwrap()
}

fn only_error(text: &str) -> Diagnostic {
    let mut errors = try_load(text).err().unwrap();
    assert_eq!(errors.len(), 1, "{errors:?}");
    errors.remove(0)
}

#[test]
fn names() {
    assert_snapshot!(check(
        HEAT,
        &[
            "equation u_t = f_x\nlet f = k*u^2\nconst k = 2*h\nconst h = 1",
            "let g(x, b) = x*b_0*b\nconst b_0 = 2\nequation g(u, u_x) = g(t, 3)",
            "const n = 3\nconst gamma = 2\nboundary dn(u) = n*gamma",
            "const c_p = 1\nconst c = 2\nconst c_x = 3\nequation u_xt = c_p*c_x*u_tx^2",
            "equation u_xx = diff(exact(u), x, 2)\nexact u = x^3",
            "const sin = 1\nequation u = sin(x)",
            "const visc = 1\nequation u_t = vsic*u_xx\ninitial u = ln(x)\nboundary u = e^t",
            "equation u_t = u_yy\nequation ut = 0\nequation u_x_x = 0\nequation w_x = 0\nequation u = pix",
            "const u = 1\nlet f = 1\nlet f = 2\nlet g(a, a) = a",
            "let u_x = 1\nlet f = x\nconst f_tt = 2\nfield u_t\nequation u_x = f_tt",
            "let f(u) = u_x\nlet g(a) = a + missing\nequation u = g + 1",
            "let g(a) = a\nequation u = g(1, 2)\nequation g_x = 0\nequation u = g(a = 1)",
            "space xx in [0, 1]\nequation u_xx = 0\nequation u_tx = 0",
            "equation u(x, t) = 0\nequation x(1 - x) = u\nequation u = sin\nequation u = atan2(x)",
        ]
    ));
}

#[test]
fn definitions() {
    assert_snapshot!(check(
        LINE,
        &[
            "let c = b\nconst a = b + a\nconst b = 1/a\nequation u = c",
            "let f(a) = g(a)\nlet g(a) = f(a)\nlet h = h_x\nequation u = 0",
            "exact u = f\nlet f = exact(u)\nequation u = f",
            "let f = sin(x)\nconst a = 2*f\nconst b = u_x\nconst c = a + b\nequation u = c",
            "let twice(a) = 2*a\nconst a = twice(3)\nequation u = a",
            "const a = 1/0\nconst b = sqrt(-1)\nconst c = exp(1000)\nequation u = a + (-8)^0.5",
            "const k = 0\nequation u = if(k > 0, x/k, 1)",
            "exact u = u_x\nexact w = 1\nexact u = 2\nequation u = 0",
            "equation u = exact(u)\nequation u = exact(u_x)\nequation u = exact(2*u)",
            "const k = (1\nlet f = k*x\nequation u_xx = f\nboundary u = missing\nu_x = 0",
        ]
    ));
}

#[test]
fn set() {
    assert_eq!(
        value_of("const a = 1\nconst b = 2*a\n--set a=1/4", "b"),
        0.5
    );
    assert_eq!(value_of("const a = 1\nconst b = 2\n--set a=3*b", "a"), 6.0);
    assert_snapshot!(check(
        &format!("{LINE}const nu = 1\nconst Re = 1/nu\nequation u = Re\n"),
        &[
            "--set mu=1",
            "--set x=1",
            "--set nu=2x",
            "--set nu=x",
            "--set nu=fast",
            "--set nu=0",
            "--set nu=Re",
        ]
    ));
}

#[test]
fn no_statement_hides_that_coordinates_are_missing() {
    for statement in [
        "observe u from \"truth.csv\"",
        "observe u from \"truth.csv\" where 1 < 2",
        "table k from \"truth.csv\"",
        "reference u from \"truth.csv\"",
        "reference spectral",
        "equation u = 1",
        "exact u = 1",
    ] {
        let errors = try_load(&format!("field u\n{statement}")).err().unwrap();
        let messages: Vec<_> = errors.iter().map(|error| &error.message).collect();
        assert_eq!(messages, ["the spec has no coordinate"], "{statement}");
    }
}

#[test]
fn domains() {
    assert_snapshot!(check(
        "field u\n",
        &[
            "",
            "space x in [0, 1]",
            "space x[d] in [0, L]\nconst d = 2\nconst L = 3\nboundary u = 0 on x[d] = L",
            "space x in [1, 0]\nspace y in [1, 1]\nspace z in [0, x]\nboundary u = 0 on x = 5",
            "space x[0] in [0, 1]\nspace y[1.5] in [0, 1]\nspace z[5000] in [0, 1]\nequation laplacian(u) = x[1]",
            "time t in [0, 1]\ntime s in [0, 1]\nequation u_t = 0",
            "time t in [0, 1] periodic\nspace x in [0, 1] { periodic }",
            "time t in [0, 1]\nequation laplacian(u) = 0\nboundary u = 0",
            "space x in [0, 1] periodic\nboundary u = 0\nboundary u = 0 on x = 0\ninitial u = 0",
            "tiem t in [0, 1]\nequation u_t = u\ninitial u = t",
        ]
    ));
}

#[test]
fn ranks() {
    assert_snapshot!(check(
        CUBE,
        &[
            "equation laplacian(u) = dot(x, x) + sum(i in 1..3, diff(u, x[i]))",
            "equation [[1, 2], [3, 4]]*[u, x[1]]/2 + 0 = 0",
            "equation u = sum(i in 1..3, if(i < 3, x[i + 1], 0)) + product(i in 2..3, x[i])",
            "boundary dot(n, x)*u = 1 on x[1] = 0",
            "let hot = 0 < x[1] <= 0.5 or not x[2] > 0.1\nequation u = if(hot, 1, 0)",
            "equation u = x\nequation u + x = 0\nequation u = x*x\nequation u = x^2\nequation u = sin(x)",
            "equation u = x[0]\nequation u = x[4]\nequation u = x[1.5]\nequation u = x[u]\nequation u[1] = 0",
            "equation u_x = 0\nequation diff(u, x) = 0\nequation diff(u, x[1], -1) = 0\nequation diff(u, 2) = 0",
            "equation u = dot(x, [1, 2])\nequation u = dot(u, u)\nequation [u, x] = 0\nexact u = x",
            "equation u = (x[1] < 1)\nequation u = if(x[1], 1, 0)\nequation u = if(u < 1, x, 1)",
            "equation u = sum(i in 3..1, i)\nequation u = sum(x)\nequation u = sum(i in 1..u, i)",
            "let f(a) = a[2]\nequation u = f(x) + f(1)\nequation u = f(2)",
        ]
    ));
}

#[test]
fn conditions() {
    assert_snapshot!(check(
        PLATE,
        &[
            "equation u = 0\nequation equation_2: u = 1\nequation u = 2\nequation u: v = 0",
            "boundary u = 0 on rest\nboundary u = 1 on x = 0, y = 1\nboundary v = 0 on x = 1\nboundary u_x = 0",
            "boundary [u, v] = 0 on rest\nboundary dn(v) = 1 where y < 0.001 and n[2] < 0",
            "const w = 5\nconst lhs = 1\nequation u = 0 { weight = 2*w, points = 1e3, sampler = lhs }",
            "equation a: u = 0\nboundary a: u = 0",
            "boundary u = 0 on x = 0.5\nboundary u = 0 on u = 0\nboundary u = 0 on x = y\nboundary u = 0 on left",
            "equation u = 0 on x = 0\nboundary u = 0 in box\nboundary u(x = 0) = 0",
            "boundary u = 0 on box\nboundary u = 1 on rest",
            "equation u = 0 where v > 0\nequation u = 0 where x\nequation u = 0 where x > 2",
            "let flux = dn(u)\nequation flux = 0\nequation u = n\nexact u = n[1]",
            "equation u = 0 { wieght = 1 }\nequation u = 0 { weight = x + 1 }\nequation u = 0 { points = 1e9 }",
            "field w { scale = 0 }\nfield p { ofset = 1 }\nconst a = 1 { log }",
            "network mlp\nnetwork pirate\ntrain adma\ntrain adam { lr = 2*rate }",
        ]
    ));
}

#[test]
fn classes() {
    assert_snapshot!(check(
        HEAT,
        &[
            "equation u_t = sin(x)*u_xx + if(x < 0.5, u, 2)/t",
            "equation u_t = u_xx + u - u^3",
            "equation u_t = u_xx + exp(u)",
            "equation u_t + u*u_x = 0",
            "equation u_t = diff(u^2*u_x, x)",
            "equation u_t = u_xx/(1 + u_x^2)",
            "equation u_tt*u_xx = u_xt^2",
            "equation u_t = abs(u_x)",
            "equation [u_t - u^2, u_xx] = 0",
        ]
    ));
}

#[test]
fn references() {
    assert_snapshot!(check(
        &format!("{HEAT}equation u = 0\n"),
        &[
            "reference from \"truth.csv\" { columns = { u = \"usol\", x = 1 }, axes = [x, t] }",
            "let q = u_x\nreference q from \"truth.csv\" { at = { t = 1/2 } }",
            "reference from \"absent.csv\"\nreference w from \"truth.csv\"\nreference u, u from \"truth.csv\"",
            "reference from \"truth.csv\" { colums = { u = 1 } }\nreference from \"truth.csv\" { columns = { u = 0 } }",
            "reference from \"truth.csv\" { at = { t = 2 } }\nreference from \"truth.csv\" { axes = [x, y] }",
        ]
    ));
    let stored = LoadOptions {
        stored: true,
        ..LoadOptions::default()
    };
    let text = format!("{LINE}equation u = 0\nreference from \"absent.csv\"");
    assert!(load(&Source::new("test.pde", text), &stored).is_ok());
}

#[test]
fn split_orders_phi_and_differentiates_r() {
    let text = "const nu = 0.01\nspace x in [-1, 1]\ntime t in [0, 1]\nfield u\nequation u_t + u*u_x = nu*u_xx";
    let problem = try_load(text).ok().unwrap();
    let mut split = problem.split(&problem.terms[0]);
    let phi: Vec<_> = split
        .phi
        .iter()
        .map(|(field, by)| problem.derivative_name(*field, by))
        .collect();
    assert_eq!(phi, ["u", "u_t", "u_x", "u_xx"]);
    assert_eq!(show(&problem, &split.graph, &split.r), "z1*z3 + z2 - nu*z4");
    let gradient = split.gradient(|graph, e| show(&problem, graph, &[e]));
    assert_eq!(gradient.unwrap(), [["z3", "1", "z1", "-nu"]]);
    assert_eq!((split.class, split.degree), (Class::Semilinear, Some(2)));
}

#[test]
fn rest_leaves_out_what_where_picks() {
    let text = format!("{PLATE}boundary u = 0 on rest\nboundary u = 1 on y = 1 where x < 0.5");
    let problem = try_load(&text).ok().unwrap();
    let points = problem.terms[0]
        .region
        .sample(400, Sampler::Uniform, &mut Random::new(1))
        .unwrap();
    let (x, y) = (&points.coordinates[0], &points.coordinates[1]);
    let on_top: Vec<f64> = (0..points.count)
        .filter(|&i| y[i] == 1.0)
        .map(|i| x[i])
        .collect();
    assert!(!on_top.is_empty() && on_top.iter().all(|&x| x >= 0.5));
}

#[test]
fn expressions_after_training() {
    let mut problem = try_load(&format!(
        "{PLATE}let f(a) = a[1]\nlet w = [u, v]\nequation u = 0"
    ))
    .ok()
    .unwrap();
    let names: Vec<_> = problem
        .expression("2*w")
        .unwrap()
        .into_iter()
        .map(|part| part.0)
        .collect();
    assert_eq!(names, ["(2*w)[1]", "(2*w)[2]"]);
    assert_eq!(
        problem.expression("1 + f(2)").unwrap_err().span,
        Some(Span::new(4, 8))
    );
    assert_eq!(problem.expression("dn(u)").unwrap_err().code, "normal");
}

#[test]
fn the_longest_chains_fit_the_stack() {
    let chain = |first: &str, link: fn(usize) -> String, length: usize| {
        (2..=length).rev().map(link).collect::<String>() + first
    };
    let plain = |i| format!("let a{i} = a{} + 1\n", i - 1);
    assert_eq!(value_of(&chain("let a1 = 1", plain, 4096), "a4096"), 4096.0);
    let calling = |i| format!("let f{i}(a) = 1 + abs((f{0}(a) + f{0}(a))/2)\n", i - 1);
    assert_eq!(
        value_of(&chain("let f1(a) = a", calling, 4096), "f4096(1)"),
        4096.0
    );
    let nested = format!("{}1{}", "abs(0 + 1*".repeat(250), ")".repeat(250));
    assert_eq!(value_of("", &nested), 1.0);

    let too_long = only_error(&format!("{LINE}{}", chain("let a1 = 1", plain, 5000)));
    assert_eq!(
        too_long.message,
        "`a4097` ends a chain of 4097 `let`s; the limit is 4096"
    );
    assert_eq!(
        only_error(&chain("let a1 = a5000", plain, 5000)).code,
        "cycle"
    );
}

#[test]
fn limits() {
    let biharmonic = "space x[4096] in [0, 1]\nfield u\nequation laplacian(laplacian(u)) = 0";
    assert_eq!(only_error(biharmonic).code, "limit");
    assert_eq!(value_of("", "sum(i in 1..1000, sum(j in 1..1000, 1))"), 1e6);
    assert_snapshot!(check(
        LINE,
        &[
            "equation u_xxxxxxxx = 0",
            "equation u_xxxxxxxxx = 0\nequation laplacian(diff(u, x, 7)) = 0\nequation diff(x, x, 1e9) = u",
            "equation u = sum(i in 1..1e12, i)\nequation u = sum(i in 1..2000, sum(j in 1..1000, 1))",
        ]
    ));
}

#[test]
fn runaway_expressions_are_refused_before_they_are_built() {
    const TERM: &str = "sin(i*x)*cos(i*x + 1)*exp(x/i)";
    for sum in [
        format!("sum(i in 1..999999, {TERM})"),
        format!("sum(j in 0..999, sum(i in 1000*j + 1..1000*j + 999, {TERM}))"),
    ] {
        let text = format!("{LINE}equation u = {sum}");
        let error = only_error(&text);
        assert_eq!(error.code, "limit");
        // Only a forecast sees this far past the limit.
        let size = error
            .message
            .split(' ')
            .find_map(|word| word.parse::<usize>().ok());
        assert!(size > Some(8_000_000), "{}", error.message);
    }
    let costly_start = format!("sum(j in 1..400000, g(min(j, 20000)))\nlet g(i) = {TERM}");
    assert!(try_load(&format!("{LINE}equation u = {costly_start}")).is_ok());

    let level = |i| format!("let f{i}(a) = f{0}(sin(a))*f{0}(cos(a))\n", i - 1);
    let tree: String = (1..40).map(level).collect();
    let spec = |root| format!("{LINE}let f0(a) = a\n{tree}equation u = {root}(x)");
    assert!(
        only_error(&spec("f39"))
            .message
            .starts_with("this call leads to")
    );
    assert!(try_load(&spec("f15")).is_ok());
}
