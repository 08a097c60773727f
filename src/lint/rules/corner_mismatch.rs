//! At the start, the initial value of a field differs from its boundary value, or its initial rate
//! from the rate of its boundary value. The solution then has a jump or a kink in that corner. A
//! smooth network cannot follow it, and the error spreads from there.
//!
//! The rule is silent for gaps below 1e-3 of the field's size, for Neumann and Robin data, for data
//! that hold an `unknown`, and for corners between two parts of the boundary. If the jump is meant,
//! as in a sudden start, put `# allow: corner-mismatch` on the `initial` statement.
//!
//! ```pde
//! time  t in [0, 1]
//! space x in [0, 1]
//! field u
//! equation u_t = 0.1*u_xx
//! initial  u = 1
//! boundary u = 0
//! ```
//!
//! Let the boundary value start from the initial one:
//!
//! ```pde
//! time  t in [0, 1]
//! space x in [0, 1]
//! field u
//! equation u_t = 0.1*u_xx
//! initial  u = 1
//! boundary u = exp(-50*t)
//! ```

use std::collections::BTreeMap;

use rustc_hash::FxHashSet;

use crate::analysis::samples::{NUDGE, at_place, figures, known_values, largest, nudged, rounding};
use crate::analysis::stated::{Claim, claims};
use crate::diagnostic::Diagnostic;
use crate::geometry::{Kind, Points};
use crate::lint::Subject;
use crate::lint::subject::statement_at;
use crate::problem::{Problem, TermKind, Tolerance};
use crate::symbolic::{Derivative, Expr, Node};

const MOST_PAIRS: usize = 1024;
/// Time is the first coordinate.
const TIME: usize = 0;

/// A stated value of a field, or of one of its derivatives by time.
struct Datum {
    claim: Claim,
    order: usize,
    value: Expr,
    points: Points,
}

pub fn check(subject: &mut Subject) -> Vec<Diagnostic> {
    if subject.problem.coordinates[TIME].kind != Kind::Time {
        return Vec::new();
    }
    let (mut found, mut blamed, mut budget) = (Vec::new(), FxHashSet::default(), 0..MOST_PAIRS);
    for (field, [starts, walls]) in data(subject) {
        for start in starts.iter().filter(|_| !walls.is_empty()) {
            let all = starts.iter().chain(&walls);
            let scale = scale(&mut subject.problem, all, start.order);
            for (wall, _) in walls.iter().zip(&mut budget) {
                let terms = [start.claim.term, wall.claim.term];
                if wall.order > start.order || terms.iter().any(|term| blamed.contains(term)) {
                    continue;
                }
                if let Some(gap) = gap(&mut subject.problem, start, wall, scale) {
                    blamed.extend(terms);
                    found.extend(warning(subject, field, [start, wall], gap));
                }
            }
        }
    }
    // A condition that should not be there has its own warning.
    if !found.is_empty() {
        let extra = super::extra_initial::check(subject);
        let statement = |warning: &Diagnostic| statement_at(subject.spec, warning.span?);
        let extra: FxHashSet<_> = extra.iter().map(statement).collect();
        found.retain(|warning| !extra.contains(&statement(warning)));
    }
    found
}

/// For each field, its data at the start and those on the boundary.
fn data(subject: &mut Subject) -> BTreeMap<usize, [Vec<Datum>; 2]> {
    let mut data = BTreeMap::<usize, [Vec<Datum>; 2]>::new();
    for claim in claims(&mut subject.problem) {
        let problem = &mut subject.problem;
        let Some(value) = claim.form.value(&mut problem.graph) else {
            continue;
        };
        let Node::Field(field, by) = problem.graph.node(claim.form.leaves[0]).clone() else {
            continue;
        };
        let is_side = |axis: usize, at: f64| {
            let own = &problem.coordinates[axis];
            own.kind == Kind::Space && !own.periodic && [own.lo, own.hi].contains(&at)
        };
        let is_wall = match (problem.terms[claim.term].kind, &claim.pins[..]) {
            _ if by.axes().iter().any(|&axis| axis != TIME) => continue,
            (TermKind::Initial, _) => false,
            (TermKind::Boundary, _) => true,
            (_, &[(TIME, at)]) if at == problem.coordinates[TIME].lo => false,
            (_, &[(axis, at)]) if is_side(axis, at) => true,
            _ => continue,
        };
        data.entry(field).or_default()[usize::from(is_wall)].push(Datum {
            points: claim.points(&subject.problem),
            order: by.order(),
            claim,
            value,
        });
    }
    data
}

/// The size of a field's derivative of this order by time, as far as its data tell.
fn scale<'a>(problem: &mut Problem, data: impl Iterator<Item = &'a Datum>, order: usize) -> f64 {
    let span = problem.coordinates[TIME].hi - problem.coordinates[TIME].lo;
    let size = |datum: &Datum| {
        let own = largest(&known_values(&problem.graph, &[datum.value], &datum.points)[0]);
        own * span.powi(datum.order as i32 - order as i32)
    };
    data.map(size).fold(0.0, f64::max)
}

/// The two values where they differ most, and that place.
fn gap(
    problem: &mut Problem,
    start: &Datum,
    wall: &Datum,
    scale: f64,
) -> Option<([f64; 2], String)> {
    let graph = &mut problem.graph;
    let rate = (wall.order..start.order).fold(wall.value, |e, _| graph.diff(e, TIME));
    let scale = scale.max(largest(&known_values(graph, &[rate], &wall.points)[0]));
    let difference = graph.sub(start.value, rate);
    let roots = [start.value, rate, rounding(graph, difference)];

    let time = &problem.coordinates[TIME];
    let mut corner = wall.points.clone();
    corner.coordinates[TIME].fill(time.lo + NUDGE * (time.hi - time.lo));
    corner = corner.select(&wall.claim.rows(problem, &corner));
    corner.coordinates[TIME].fill(time.lo);
    corner = corner.select(&start.claim.rows(problem, &nudged(problem, &corner, -1.0)));

    // Data that switch exactly in the corner may agree there, or just beside it.
    let beside = nudged(problem, &corner, -1.0);
    let [at, beside] =
        [&corner, &beside].map(|points| known_values(&problem.graph, &roots, points));
    let size = |values: &[Vec<f64>], row: usize| (values[0][row] - values[1][row]).abs();
    let differs = |values: &[Vec<f64>], row: usize| {
        Tolerance::WARNING.clashes(size(values, row) - values[2][row], scale)
    };
    let rows = (0..corner.count).filter(|&row| differs(&at, row) && differs(&beside, row));
    let row = rows.max_by(|&a, &b| size(&at, a).total_cmp(&size(&at, b)))?;
    let place = at_place(problem, &corner, row, 0..problem.coordinates.len());
    Some(([at[0][row], at[1][row]], place))
}

fn warning(
    subject: &Subject,
    field: usize,
    [start, wall]: [&Datum; 2],
    ([initial, boundary], place): ([f64; 2], String),
) -> Option<Diagnostic> {
    let problem = &subject.problem;
    let written = subject.condition(problem.terms[start.claim.term].span)?;
    let name = problem.derivative_name(field, &Derivative::from_axes(vec![TIME; start.order]));
    let line = subject.line_of(problem.terms[wall.claim.term].span);
    let [initial, boundary] = figures(initial, boundary);
    let message = format!(
        "`{name}` starts as {initial}{place}, but the boundary data of line {line} make it {boundary}"
    );
    let help = "make the two agree there, as with boundary data that rise from the initial ones; \
                if the jump is meant, add `# allow: corner-mismatch`";
    let warning = Diagnostic::warning("corner-mismatch", message);
    Some(warning.at(written.sides()).help(help))
}

#[cfg(test)]
mod tests {
    use crate::lint::tests::Cases;

    const RULE: Cases = Cases::of("corner-mismatch");
    const ROD: Cases =
        RULE.after("time t in [0, 1]\nspace x in [0, 1]\nfield u\nequation u_tt = u_xx\n");
    const DISK: Cases = RULE.after("time t in [2, 3]\nspace x, y in [-1, 1]\ndomain disk(0, 1)\nfield w[2]\nequation w_t = laplacian(w)\n");

    #[test]
    fn names_both_values() {
        let spec = ROD.spec("initial u = 0\ninitial u_t = 0\nboundary u = sin(3*t) on x = 1");
        assert_eq!(
            RULE.fires(&spec, "u_t = 0").message,
            "`u_t` starts as 0 at t = 0, x = 1, but the boundary data of line 7 make it 3"
        );
    }

    #[test]
    fn finds_gaps_in_any_form() {
        ROD.fires_at_marks([
            "$initial 1e-9*x - 2*u = 0\nboundary u = 0",
            "$initial u = 1\nboundary u = 0 on x = 0\nboundary u = 2 on x = 1",
            "$initial u = 1\ncondition u(x = 0) = t",
            "$condition u(t = 0) = 1\nboundary u = 0 where t < 0.5",
        ]);
        DISK.fires_at_marks(["$initial w = [x, y]\nboundary w = 0"]);
    }

    #[test]
    fn spares_data_that_agree_and_other_kinds() {
        ROD.silent([
            "initial u = 0\nboundary u = sin(pi*x)",
            "initial u = exp(-50*(x - 0.5)^2)\nboundary u = 0",
            "initial u = 0\ninitial u_t = 0\nboundary u = 1 - cos(t)",
            "initial u = 0\nboundary dn(u) = 1",
            "initial u = 0\nboundary dn(u) + u = 1",
            "unknown a = 1\ninitial u = 0\nboundary u = a",
            "initial u = 0\nboundary u = 1 where t > 0.5",
            "initial u = if(0 < x < 0.5, 1, 0)\nboundary u = 1 - x",
            "initial u = 1 where x < 0.5\ninitial u = 0 where x > 0.5\nboundary u = 1 - x",
        ]);
        DISK.silent(["initial w = [1 - x^2 - y^2, 1]\nboundary w = [0, t - 1]"]);
    }
}
