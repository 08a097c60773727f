use super::{expression, name, term, upright};
use crate::problem::Problem;
use crate::spec::fixtures::load_in;

fn load(equation: &str) -> Problem {
    let spec = format!(
        "const nu = 0.1\ntime t in [0, 1]\nspace x, y in [0, 1]\nfield u\n\
         table k(x, y) from \"data/source.csv\" {{ columns = {{ k = \"heat\" }} }}\nequation {equation}"
    );
    load_in("examples", &spec).unwrap()
}

#[test]
fn names() {
    for (text, expected) in [
        ("nu", r"\nu"),
        ("ν", r"\nu"),
        ("Re", r"\mathrm{Re}"),
        ("c_p", "c_{p}"),
        ("lambda12", r"\lambda_{12}"),
        ("k_steel[2]", r"k_{\mathrm{steel},2}"),
        ("imag(s[1][2])", r"\operatorname{Im}(s_{1,2})"),
        ("heat_flux", r"\mathrm{heat\_flux}"),
        ("a__b", r"\mathrm{a\_\_b}"),
        ("a_", r"\mathrm{a\_}"),
        ("Δt", r"\mathrm{\Delta{}t}"),
        ("é", r"\mathrm{\text{é}}"),
    ] {
        assert_eq!(name(text), expected);
    }
    assert_eq!(upright(r"a #\{$%"), r"\mathrm{a\ \#\backslash{}\{\$\%}");
}

#[test]
fn forms() {
    let mut problem = load("u_t = nu*u_xx");
    assert_eq!(
        term(&problem, &problem.terms[0]),
        [r"\frac{\partial u}{\partial t} - \nu \, \frac{\partial^{2} u}{\partial x^{2}} = 0"]
    );
    for (text, expected) in [
        (
            "u_xxy",
            r"\frac{\partial^{3} u}{\partial x^{2} \, \partial y}",
        ),
        ("u_x^2", r"\left(\frac{\partial u}{\partial x}\right)^{2}"),
        ("u_x*u_x", r"\left(\frac{\partial u}{\partial x}\right)^{2}"),
        ("u/x/x/x", r"\frac{u}{x^{3}}"),
        ("u_x/nu", r"\frac{1}{\nu} \, \frac{\partial u}{\partial x}"),
        ("(x + 1)/(-2*y)", r"-\frac{x + 1}{2 \, y}"),
        ("(x^2)^(y/2)", r"\left(x^{2}\right)^{\frac{y}{2}}"),
        ("2.5e-7*abs(x)", r"2.5 \cdot 10^{-7} \, \left|x\right|"),
        ("x - (y - sqrt(t))", r"x - \left(y - \sqrt{t}\right)"),
        ("u(x = 1)", r"u\left(x = 1\right)"),
        (
            "u_x(x = 1)",
            r"\left.\frac{\partial u}{\partial x}\right|_{x = 1}",
        ),
        (
            "integral(u(x = s), s in [0, 1])",
            r"\int_{0}^{1} u\left(x = s\right) \, \mathrm{d}s",
        ),
        (
            "integral(u)",
            r"\int_{\Omega} u \, \mathrm{d}x \, \mathrm{d}y",
        ),
        ("integral(u, on x = 0)", r"\int_{\Gamma} u \, \mathrm{d}S"),
        ("diff(k, y)", r"\partial_{2} k\left(x, y\right)"),
        (
            "if(x < 1, u, if(y <= 1, 2, 0))",
            r"\begin{cases} u & \text{if } x < 1 \\ 2 & \text{if } y \le 1 \\ 0 & \text{otherwise} \end{cases}",
        ),
    ] {
        let e = problem.expression(text).unwrap()[0].1;
        assert_eq!(expression(&problem, &problem.graph, e), expected);
    }
}

#[test]
fn a_text_that_is_cut_short_stays_balanced() {
    let problem = load("u = 0");
    let mut graph = problem.graph.clone();
    let mut e = graph.coordinate(1);
    for _ in 0..200 {
        let square = graph.powi(e, 2);
        e = graph.div(square, e);
    }
    let text = expression(&problem, &graph, e);
    assert!(text.contains(r"\dots") && text.len() < 1 << 17);
    for (open, close) in [("{", "}"), (r"\left", r"\right")] {
        assert_eq!(text.matches(open).count(), text.matches(close).count());
    }
}

#[test]
fn plain_text_spells_a_tables_derivative_as_a_spec_does() {
    let mut problem = load("u = k");
    for (text, expected) in [
        ("k_xy", "diff(k(x, y), x, y)"),
        ("k_y(x = 0.5)", "diff(k(0.5, y), y)"),
        ("k_x(x = 0.5)", "∂1 k(0.5, y)"),
    ] {
        let e = problem.expression(text).unwrap()[0].1;
        let printed = problem.graph.print(e, |leaf| problem.leaf_name(leaf));
        assert_eq!(printed, expected);
    }
}
