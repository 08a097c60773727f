//! Data, a source or a coefficient has different values at the two ends of a periodic coordinate.
//! The ends are one place, so the problem has a jump there that its formulas do not show.
//!
//! The rule is silent for gaps below 1e-3 of that quantity's size, as with the tails of a pulse, and
//! where only the slopes differ. It looks at whole conditions, so not at `output`s, at integrands or
//! at the pieces of a periodic sum.
//!
//! ```pde
//! time  t in [0, 1]
//! space x in [0, 1] periodic
//! field u
//! equation u_t = 0.1*u_xx
//! initial  u = cos(pi*x)
//! ```
//!
//! Give the data a whole number of periods, or change the interval:
//!
//! ```pde
//! time  t in [0, 1]
//! space x in [0, 1] periodic
//! field u
//! equation u_t = 0.1*u_xx
//! initial  u = cos(2*pi*x)
//! ```

use crate::analysis::samples::{
    MOST_TERMS, NUDGE, affordable, at_place, axes_read, figure, figures, largest, rounding, rows_in,
};
use crate::diagnostic::Diagnostic;
use crate::geometry::{Coordinate, Points};
use crate::lint::Subject;
use crate::problem::{Term, TermKind};
use crate::symbolic::{Expansion, Expr, Graph, Node};

const TOLERANCE: f64 = 1e-3;
/// For the size of a quantity, and for its values at the ends.
const POINTS: [usize; 2] = [256, 48];
/// The pairs of a residual and a coordinate that are tried.
const MOST_TRIES: usize = 64;

/// The two values of a coefficient or, with no leaf, of the data.
struct Jump {
    leaf: Option<Expr>,
    values: [f64; 2],
    place: String,
}

pub fn check(subject: &mut Subject) -> Vec<Diagnostic> {
    if !subject.problem.coordinates.iter().any(|axis| axis.periodic) {
        return Vec::new();
    }
    let (mut found, mut budget) = (Vec::new(), 0..MOST_TRIES);
    let terms = Vec::from_iter(subject.problem.terms.iter().take(MOST_TERMS).cloned());
    for term in terms.iter().filter(|term| term.listed().is_none()) {
        found.extend(term.residuals.iter().find_map(|&residual| {
            let problem = &mut subject.problem;
            let mut axes = axes_read(&mut problem.graph, &[residual]);
            axes.retain(|&axis| problem.coordinates[axis].periodic);
            axes.into_iter().zip(&mut budget).find_map(|(axis, _)| {
                let jump = jump(subject, term, residual, axis)?;
                warning(subject, term, axis, jump)
            })
        }));
    }
    found
}

fn jump(subject: &mut Subject, term: &Term, residual: Expr, axis: usize) -> Option<Jump> {
    let graph = &mut subject.problem.graph;
    let form = Expansion::of(graph, residual);
    let count = form.leaves.len();
    // Each is judged by its own size. The whole stands in for data that have no value at Φ = 0.
    let parts = [&form.slopes[..], &[graph.neg(form.data), residual]].concat();
    let mut outside = parts.clone();
    for (k, part) in outside.iter_mut().enumerate().take(count) {
        *part = outside_flux(graph, &form, k, axis);
    }
    let noise: Vec<Expr> = parts.iter().map(|&part| rounding(graph, part)).collect();

    let subject = &*subject;
    let has_integral = subject.problem.graph.integral_depth(&[form.data]) > 0;
    let wanted = POINTS.map(|count| if has_integral { count / 8 } else { count });
    let [spread, seam] =
        wanted.map(|count| term.fixed_sample(affordable(&subject.problem, count)).ok());
    let Coordinate { lo, hi, .. } = subject.problem.coordinates[axis];
    let step = NUDGE * (hi - lo);
    let moved = |points: &Points, to: f64| {
        let mut points = points.clone();
        points.coordinates[axis].fill(to);
        points
    };
    let mut seam = seam?;
    for end in [lo + step, hi - step] {
        seam = seam.select(&rows_in(term, &moved(&seam, end)));
    }
    let at = |roots: &[Expr], to: f64| subject.values(roots, &moved(&seam, to));
    let (low, high) = (at(&parts, lo), at(&parts, hi));
    let inside = subject.values(&parts, &spread?);
    let size = |k: usize| largest(inside[k].iter().chain(&low[k]).chain(&high[k]));
    let limits: Vec<f64> = (0..parts.len()).map(|k| TOLERANCE * size(k)).collect();
    let gap = |k: usize, row: usize| (low[k][row] - high[k][row]).abs();
    let mut gaps: Vec<(usize, usize)> = (0..parts.len())
        .flat_map(|k| (0..seam.count).map(move |row| (k, row)))
        .filter(|&(k, row)| gap(k, row).is_finite() && gap(k, row) > limits[k])
        .collect();
    if gaps.is_empty() {
        return None;
    }

    let mut excuse = |low: &[Vec<f64>], high: &[Vec<f64>]| {
        gaps.retain(|&(k, row)| {
            let gap = (low[k][row] - high[k][row]).abs();
            gap > limits[k] || gap.is_nan()
        })
    };
    // A switch exactly at an end; a periodic formula with a jump there; a kink under a derivative.
    let after = at(&parts, lo + step);
    excuse(&after, &at(&parts, hi - step));
    excuse(&after, &at(&parts, hi + step));
    excuse(&at(&outside, lo), &at(&outside, hi));
    let (noise_low, noise_high) = (at(&noise, lo), at(&noise, hi));
    // A factor of the whole condition changes nothing.
    let is_multiple = |row: usize| {
        let mut factors = (0..count).map(|k| low[k][row] / high[k][row]);
        factors
            .find(|factor| factor.is_normal())
            .is_some_and(|factor| {
                (0..parts.len()).all(|k| (low[k][row] - factor * high[k][row]).abs() <= limits[k])
            })
    };
    gaps.retain(|&(k, row)| {
        gap(k, row) > noise_low[k][row] + noise_high[k][row]
            && !is_multiple(row)
            && (k <= count || !gap(count, row).is_finite())
    });
    let first = gaps.first()?.0;
    let rows = gaps.iter().filter(|gap| gap.0 == first).map(|gap| gap.1);
    let row = rows.max_by(|&a, &b| gap(first, a).total_cmp(&gap(first, b)))?;
    // The data as the value of the first leaf, whichever side they were written on.
    let sign = if first == count && count > 0 {
        low[0][row].signum()
    } else {
        1.0
    };
    let others = (0..subject.problem.coordinates.len()).filter(|&other| other != axis);
    Some(Jump {
        leaf: form.leaves.get(first).copied(),
        values: [sign * low[first][row], sign * high[first][row]],
        place: at_place(&subject.problem, &seam, row, others),
    })
}

/// A slope, less what it gets from writing out a flux: `(k·u_x)_x` gives `u_x` the slope `k_x`.
fn outside_flux(graph: &mut Graph, form: &Expansion, k: usize, axis: usize) -> Expr {
    let Node::Field(field, by) = graph.node(form.leaves[k]).clone() else {
        return form.slopes[k];
    };
    let higher = graph.field(field, by.with(axis));
    match form.leaves.binary_search(&higher) {
        Ok(higher) => {
            let inner = graph.diff(form.slopes[higher], axis);
            graph.sub(form.slopes[k], inner)
        }
        Err(_) => form.slopes[k],
    }
}

fn warning(subject: &Subject, term: &Term, axis: usize, jump: Jump) -> Option<Diagnostic> {
    let problem = &subject.problem;
    let sides = subject.condition(term.span)?.sides();
    let what = match jump.leaf.map(|leaf| problem.graph.field_read(leaf)) {
        Some(Some((field, by))) => format!(
            "the coefficient of `{}` is",
            problem.derivative_name(field, by)
        ),
        Some(None) => "a coefficient is".to_owned(),
        None if term.kind == TermKind::Equation => "the source is".to_owned(),
        None => "the data are".to_owned(),
    };
    let Coordinate { name, lo, hi, .. } = &problem.coordinates[axis];
    let is_signed = jump.leaf.is_some() && jump.values.iter().all(|&value| value <= 0.0);
    let [low, high] = jump
        .values
        .map(|value| if is_signed { -value } else { value });
    let ([low, high], lo, hi) = (figures(low, high), figure(*lo), figure(*hi));
    let message = format!(
        "`{name}` is periodic, but {what} {low} at {name} = {lo} and {high} at {name} = {hi}"
    );
    let help = format!(
        "fit a whole number of periods into [{lo}, {hi}], or remove `periodic` and state boundary conditions"
    );
    let warning = Diagnostic::warning("not-periodic", message).at(sides);
    Some(
        warning
            .label(format!("the ends differ{}", jump.place))
            .help(help),
    )
}

#[cfg(test)]
mod tests {
    use crate::lint::tests::Cases;

    const RULE: Cases = Cases::of("not-periodic");
    const RING: Cases =
        RULE.after("time t in [0, 1]\nspace x in [-1, 1] periodic\nspace y in [0, 1]\nfield u\n");

    #[test]
    fn names_both_ends() {
        let warning = RING.fires("equation u_t = (2 + x)*u_xx", "equation");
        assert_eq!(
            warning.message,
            "`x` is periodic, but the coefficient of `u_xx` is 1 at x = -1 and 3 at x = 1"
        );
    }

    #[test]
    fn finds_data_sources_and_coefficients() {
        for statement in [
            "initial u = 1e-12*x",
            "initial u = if(x < 0, 1, 0)",
            "initial [u, u_t] = [x, x]",
            "boundary dn(u) = t*sin(x) on y = 0",
            "equation u_t = u_xx + 1e-9*x*y",
            "equation u_t = u_xx + x*u^3",
            "equation u_t = div((2 + x)*grad(u))",
            "equation u_t = u_xx/u + x",
        ] {
            RING.fires(statement, statement);
        }
    }

    #[test]
    fn spares_what_closes_up() {
        RING.silent([
            "initial u = x^2*cos(pi*x)",
            "initial u = exp(-40*(x - 0.3)^2)",
            "initial u = sign(sin(pi*x))",
            "initial u = (x + sin(pi*x))*2 - 2*x",
            "initial exp(x)*u = exp(x)*cos(pi*x)",
            "initial u = x where x < 0",
            "boundary u = sin(pi*y)*x",
            "equation u_t = div((1 + x^2)*grad(u))",
            "equation u_t = u_xx + integral(x*u)\noutput moment = x*u",
        ]);
    }
}
