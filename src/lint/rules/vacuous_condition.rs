//! Finds a condition whose residual no field and no `unknown` can change. It is always true or
//! never true, so it teaches the network nothing. Often a name was mistyped, or the condition
//! follows from how a `let` is built.
//!
//! The rule stays silent for a condition on `unknown`s alone, for one that is `hard`, and for a
//! vector with one component that matters.
//!
//! ```pde
//! space x in [0, 1]
//! field u
//! let g = 1 + x
//! equation u_xx = 1
//! boundary u = 0
//! boundary g = 1 + x
//! ```
//!
//! Remove the statement, or write it for a field.
//!
//! ```pde
//! space x in [0, 1]
//! field u
//! let g = 1 + x
//! equation u_xx = 1
//! boundary u = g
//! ```

use crate::analysis::reach::vanishes;
use crate::analysis::samples::rounding;
use crate::diagnostic::Diagnostic;
use crate::lint::Subject;
use crate::problem::{Term, TermKind};
use crate::symbolic::{Binary, Expr, Graph, Node, Unary};

/// With more trained leaves than this, a residual is taken to depend on one.
const LEAVES: usize = 256;
const POINTS: usize = 8;

pub fn check(subject: &mut Subject) -> Vec<Diagnostic> {
    let terms = std::mem::take(&mut subject.problem.terms);
    let mut found = Vec::new();
    for (index, term) in terms.iter().enumerate() {
        let is_hard = subject.problem.trial.hard.binary_search(&index).is_ok();
        if is_hard
            || term.kind == TermKind::Observation
            || !term.residuals.iter().all(|&e| is_fixed(subject, term, e))
        {
            continue;
        }
        let label = &term.label;
        let (message, help) = match term.residuals.iter().all(|&e| is_zero(subject, term, e)) {
            true => (
                format!("`{label}` holds whatever the fields are, so it trains nothing"),
                "remove it, or check its names and derivatives",
            ),
            false => (
                format!("`{label}` depends on no field and no `unknown`, so it trains nothing"),
                "write it for a field, or declare what is sought with `field` or `unknown`",
            ),
        };
        let warning = Diagnostic::warning("vacuous-condition", message);
        found.push(warning.at(term.span).help(help));
    }
    subject.problem.terms = terms;
    found
}

/// Whether nothing that is trained changes a residual.
fn is_fixed(subject: &mut Subject, term: &Term, residual: Expr) -> bool {
    let graph = &mut subject.problem.graph;
    let mut trained = graph.reachable_through(&[residual], |e| graph.holds_field(e));
    // A step changes the residual without giving it a slope.
    let is_step = |&e: &Expr| has_plateau(graph, e) && !matches!(graph.node(e), Node::Select(..));
    if trained.iter().any(is_step) {
        return vanishes(graph, term, residual);
    }
    trained.retain(|&e| graph.node(e).operands().next().is_none());
    trained.len() <= LEAVES
        && trained.into_iter().all(|leaf| {
            let slope = subject.problem.graph.partial(residual, leaf);
            is_zero(subject, term, slope)
        })
}

/// Whether an operation can be constant over a stretch, exactly or by rounding.
fn has_plateau(graph: &Graph, e: Expr) -> bool {
    use {Binary::*, Unary::*};
    matches!(
        graph.node(e),
        Node::Select(..)
            | Node::Table(_)
            | Node::Unary(Abs | Sign | Tanh | Erf | Erfc, _)
            | Node::Binary(Min | Max | Mod | Less | LessEqual, ..)
    )
}

/// Whether `e` cancels to rounding at random values, which shows it only for smooth functions, or
/// else is proved to be zero.
fn is_zero(subject: &mut Subject, term: &Term, e: Expr) -> bool {
    let graph = &mut subject.problem.graph;
    if let Some(value) = graph.value(e).filter(|_| graph.children(e).is_empty()) {
        return value == 0.0;
    }
    // A factor may vanish on one piece of a surface, and all the points may lie there.
    let on_surface = matches!(term.kind, TermKind::Boundary | TermKind::Interface);
    let is_rough = |e| {
        has_plateau(graph, e)
            || on_surface && matches!(graph.node(e), Node::Coordinate(_) | Node::Normal(_))
    };
    let is_smooth = !graph.reachable(&[e]).into_iter().any(is_rough);
    let error = rounding(graph, e);
    let Ok(points) = term.fixed_sample(POINTS) else {
        return false;
    };
    // A single listed point is tried with several values of the fields.
    let rows: Vec<_> = (0..POINTS).map(|row| row % points.count).collect();
    let points = points.select(&rows);
    let columns = subject.values(&[e, error], &points);
    let is_small = |(value, error): (&f64, &f64)| value.abs() <= *error && error.is_finite();
    let cancels = is_smooth && columns[1].iter().all(|&error| error > 0.0);
    columns[0].iter().zip(&columns[1]).all(is_small)
        && (cancels || vanishes(&mut subject.problem.graph, term, e))
}

#[cfg(test)]
mod tests {
    use crate::lint::tests::Cases;

    const RULE: Cases = Cases::of("vacuous-condition");
    const START: Cases = RULE.after("space x, y, z in [0, 1]\nfield u, w[3], k(x)\nunknown c = 1\nconst none = 0\nequation laplacian(u) = 1\n");

    #[test]
    fn a_residual_that_nothing_changes_fires() {
        for statement in [
            "equation u_xy = u_yx",
            "equation div(curl(exp(u)*w)) = 0",
            "equation curl(grad(u^3)) = 0",
            "equation diff(u^2/2, x) = u*u_x",
            "equation (u + 1)^2 = u^2 + 2*u",
            "equation sin(u)^2 + cos(u)^2 = 1",
            "equation none*u = 0",
            "equation diff(x*k, y) = 0",
            "equation if(x > 2, u, 0) = 0",
            "boundary x = 1",
            "boundary sin(pi*x)*u = 0 on x = 0, x = 1",
            "boundary x*u = 0 on x = 0",
            "boundary n[1]*u = 0 on y = 0, z = 1",
            "condition u(x = 0) = u(x = 0)",
        ] {
            START.fires(statement, statement);
        }
        let found = START.fires("equation mass: div(curl(w)) = 0", "mass");
        assert_eq!(
            found.message,
            "`mass` holds whatever the fields are, so it trains nothing"
        );
    }

    #[test]
    fn a_live_residual_is_silent() {
        START.silent([
            "condition c = 2",
            "boundary u = 0 { hard }",
            "equation [u - u, u] = 0",
            "equation 1e-40*u_x + u = u",
            "equation max(u - 1e3, 0) = 0",
            "equation sign(u) = 1",
            "equation tanh(1e9*u) = 1",
            "equation if(abs(x - 0.3) < 1e-9, u, 0) = 0",
            "equation exp(-1e9*(x - 0.3)^2)*u = 0",
            "equation (1 + tanh(1e4*(x - 0.999)))*u = 0",
            "boundary x*u = 0",
            "condition integral(u) = 0",
            "boundary u = 0\nansatz u = x*(1 - x)*net(u)",
            "condition u(x = 0) = u(x = 1)",
        ]);
        let strip = "space x in [-1, 1]\nspace y in [0, 1e4]\nfield u\n";
        RULE.silent([&format!("{strip}boundary (x^2 - 1)*u = 0")]);
    }
}
