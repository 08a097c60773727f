//! Two `initial`, `boundary` or `condition` statements give one quantity different values in the
//! same place. No solution meets both, so training settles on a blend of the two. The usual cause is
//! a `boundary` without `on`, which holds on the whole boundary.
//!
//! The rule is silent where the two meet only at a corner or an edge, where their data agree to 1e-6
//! of their size, and where they state different quantities, such as `u` and `dn(u)`.
//!
//! ```pde
//! space x, y in [0, 1]
//! field u
//! equation laplacian(u) = 0
//! boundary u = 0
//! boundary u = sin(pi*x) on y = 1
//! ```
//!
//! Give each statement its own part:
//!
//! ```pde
//! space x, y in [0, 1]
//! field u
//! equation laplacian(u) = 0
//! boundary u = 0 on rest
//! boundary u = sin(pi*x) on y = 1
//! ```

use std::cell::OnceCell;
use std::collections::BTreeSet;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::analysis::samples::{at_place, axes_of, figures, known_values, largest, rounding};
use crate::analysis::stated::{Claim, claims};
use crate::diagnostic::{Diagnostic, Span};
use crate::geometry::{Kind, Points};
use crate::lint::Subject;
use crate::lint::fix::replacing;
use crate::problem::{Problem, TermKind};
use crate::symbolic::Expr;
use crate::syntax::ast::Condition;

const TOLERANCE: f64 = 1e-6;
const MOST_PAIRS: usize = 2048;

pub fn check(subject: &mut Subject) -> Vec<Diagnostic> {
    let claims = claims(&mut subject.problem);
    let points = vec![OnceCell::<Points>::new(); claims.len()];
    let (mut found, mut blamed) = (Vec::new(), FxHashSet::default());
    for pair in pairs(&subject.problem, &claims) {
        let terms = pair.map(|claim| claims[claim].term);
        if terms.iter().any(|term| blamed.contains(term)) {
            continue;
        }
        let [a, b] = pair.map(|index| {
            let sample = || claims[index].points(&subject.problem);
            (&claims[index], points[index].get_or_init(sample))
        });
        let problem = &mut subject.problem;
        let reversed = |(quantity, [b, a], place): Clash| (quantity, [a, b], place);
        if let Some(clash) = clash(problem, a, b).or_else(|| clash(problem, b, a).map(reversed)) {
            blamed.extend(terms);
            found.extend(warning(subject, terms, clash));
        }
    }
    found
}

/// The claims of different statements that share a leaf, the earlier first.
fn pairs(problem: &Problem, claims: &[Claim]) -> Vec<[usize; 2]> {
    let (mut pairs, mut readers) = (Vec::new(), FxHashMap::<Expr, Vec<usize>>::default());
    for (later, claim) in claims.iter().enumerate() {
        let mut earlier = BTreeSet::new();
        for &leaf in &claim.form.leaves {
            let readers = readers.entry(leaf).or_default();
            earlier.extend(readers.iter().copied());
            readers.push(later);
        }
        let may_overlap = |&other: &usize| {
            let [a, b] = [claims[other].term, claim.term].map(|term| problem.terms[term].kind);
            claims[other].term != claim.term && (a == b || [a, b].contains(&TermKind::Condition))
        };
        earlier.retain(may_overlap);
        pairs.extend(earlier.into_iter().map(|other| [other, later]));
        if pairs.len() > MOST_PAIRS {
            break;
        }
    }
    pairs
}

/// The quantity's name, its two values, and the place.
type Clash = (String, [f64; 2], String);

/// The worst disagreement at those points of `a` where `b` holds too.
fn clash(
    problem: &mut Problem,
    (a, own): (&Claim, &Points),
    (b, others): (&Claim, &Points),
) -> Option<Clash> {
    let shared = overlap(problem, a, own, b)?;
    let leaves = BTreeSet::from_iter(a.form.leaves.iter().chain(&b.form.leaves).copied());
    let count = leaves.len();
    // The slope in each of the leaves, the data, and their rounding.
    let roots = [a, b].map(|Claim { form, .. }| {
        let slopes: FxHashMap<_, _> = form.leaves.iter().zip(&form.slopes).collect();
        let slope = |leaf| slopes.get(leaf).map_or(Expr::ZERO, |&&slope| slope);
        let rest = [form.data, rounding(&mut problem.graph, form.data)];
        leaves.iter().map(slope).chain(rest).collect::<Vec<_>>()
    });
    let values = |side: usize, points| known_values(&problem.graph, &roots[side], points);
    let pivot = |columns: &[Vec<f64>], row: usize| {
        (0..count).max_by(|&i, &j| columns[i][row].abs().total_cmp(&columns[j][row].abs()))
    };
    let mut stated = Vec::new();
    for (side, points) in [own, others].into_iter().enumerate() {
        let columns = values(side, points);
        let value = |row| Some(columns[count][row] / columns[pivot(&columns, row)?][row]);
        stated.extend((0..points.count).filter_map(value));
    }
    let (scale, p, q) = (largest(&stated), values(0, &shared), values(1, &shared));
    let disagreement = |row: usize| {
        let pivot = pivot(&p, row)?;
        let (unit_p, unit_q) = (p[pivot][row], q[pivot][row]);
        let scaled = |k: usize| (p[k][row] / unit_p, q[k][row] / unit_q);
        let same = (0..count)
            .map(scaled)
            .all(|(p, q)| (p - q).abs() <= 1e-9 * p.abs());
        let ((first, second), noise) = (scaled(count), scaled(count + 1));
        let gap = (first - second).abs();
        let differs = gap.is_finite() && gap > TOLERANCE * scale + noise.0.abs() + noise.1.abs();
        (same && differs).then_some((gap, row, pivot, [-first, -second]))
    };
    let clashes: Vec<_> = (0..shared.count).filter_map(disagreement).collect();
    // One point of many may lie on the seam between the two.
    if clashes.len() < own.count.min(2) {
        return None;
    }
    let &(_, row, pivot, values) = clashes.iter().max_by(|a, b| a.0.total_cmp(&b.0))?;
    let is_alone = (0..count).all(|k| k == pivot || p[k][row] == 0.0);
    let read = problem.graph.field_read(*leaves.iter().nth(pivot)?);
    let quantity = match read.filter(|_| is_alone) {
        Some((field, by)) => format!("`{}`", problem.derivative_name(field, by)),
        None => "the same quantity".to_owned(),
    };
    let mut axes = BTreeSet::from_iter(axes_of(problem, &problem.terms[a.term]));
    axes.extend(a.pins.iter().map(|pin| pin.0));
    Some((quantity, values, at_place(problem, &shared, row, axes)))
}

/// Those of the points of `a` where `b` holds, if there are any.
fn overlap(problem: &Problem, a: &Claim, points: &Points, b: &Claim) -> Option<Points> {
    let shared = |points: &Points| {
        let rows = b.rows(problem, points);
        (!rows.is_empty()).then(|| points.select(&rows))
    };
    if !points.normals.is_empty() || !problem.terms[b.term].region.is_surface() {
        return shared(points);
    }
    // A `condition` has no normals, but lies on a boundary only across a coordinate that it pins.
    let in_space = |pin: &&(usize, f64)| problem.coordinates[pin.0].kind == Kind::Space;
    let across = a.pins.iter().filter(in_space).take(3);
    let mut normals = across.flat_map(|pin| [(pin.0, -1.0), (pin.0, 1.0)]);
    normals.find_map(|(axis, outward)| {
        let mut turned = points.clone();
        turned.normals = vec![vec![0.0; points.count]; problem.coordinates.len()];
        turned.normals[axis].fill(outward);
        shared(&turned)
    })
}

fn warning(subject: &Subject, terms: [usize; 2], clash: Clash) -> Option<Diagnostic> {
    let [earlier, later] = terms.map(|term| &subject.problem.terms[term]);
    let first = subject.condition(earlier.span)?;
    let second = subject.condition(later.span)?;
    let (quantity, [there, here], place) = clash;
    let [there, here] = figures(there, here);
    let line = subject.line_of(earlier.span);
    let message = format!("{quantity} must be {here} by this statement and {there} by line {line}");
    let warning = Diagnostic::warning("conflicting-conditions", message)
        .at(second.sides())
        .label(format!("both hold{place}"));
    let is_whole = |condition: &Condition| condition.region.is_none() && condition.filter.is_none();
    let on_boundary = [earlier.kind, later.kind] == [TermKind::Boundary; 2];
    let (whole, which) = match (is_whole(first), is_whole(second)) {
        (true, false) if on_boundary => (first, format!("line {line}")),
        (false, true) if on_boundary => (second, "this statement".to_owned()),
        _ => {
            let help =
                "remove one of the two, or give each its own part with `on`, `in` or `where`";
            return Some(warning.help(help));
        }
    };
    let end = Span::new(whole.rhs.span.end, whole.rhs.span.end);
    let help = format!("{which} holds on the whole boundary; add `on rest` to it");
    let fix = replacing(format!("Add `on rest` to {which}"), end, " on rest");
    Some(warning.help(help).fix(fix))
}

#[cfg(test)]
mod tests {
    use crate::lint::tests::Cases;

    const RULE: Cases = Cases::of("conflicting-conditions");
    const PLATE: Cases = RULE.after("space x, y in [0, 1]\nfield u\nequation laplacian(u) = 1\n");
    const ROD: Cases =
        RULE.after("time t in [0, 1]\nspace x in [0, 1]\nfield u\nequation u_t = u_xx\n");
    const HOLE: &str = "shape hole = disk([0.5, 0.5], 0.2)\ndomain box - hole\n";

    #[test]
    fn names_both_values_and_offers_rest() {
        let spec =
            PLATE.spec("boundary u = 0\nboundary 2*u - 6 = 0 on y = 1\nboundary u = 1 on y = 0");
        let warning = RULE.fires(&spec, "y = 1");
        assert_eq!(
            warning.message,
            "`u` must be 3 by this statement and 0 by line 4"
        );
        let (at, text) = &warning.fix.unwrap().edits[0];
        RULE.silent([&[&spec[..at.start], text, &spec[at.end..]].concat()]);
    }

    #[test]
    fn finds_overlaps_in_any_form() {
        PLATE.fires_at_marks([
            "boundary dn(u) = 1\n$boundary u_x = 1 on x = 0",
            "boundary dn(u) + u = 1\n$boundary 2*u = 1 - 2*dn(u) on x = 0",
            "boundary u = 0 where x < 0.6\n$boundary u = 1e-12 where x > 0.5",
            "boundary u = 0\n$condition u(x = 0) = 1",
            "boundary u = 0\n$condition u(x = 0.3, y = 1) = 1",
            "condition integral(u) = 0\n$condition 2*integral(u) = 1",
            &format!("{HOLE}boundary u = 0\n$boundary u = 1 on hole"),
        ]);
        ROD.fires_at_marks([
            "initial u = 0\n$initial u = x where x > 0.9",
            "initial u = 0\n$condition u(t = 0) = x",
        ]);
    }

    #[test]
    fn spares_corners_equal_data_and_other_quantities() {
        PLATE.silent([
            "boundary u = 0 on rest\nboundary u = 1 on y = 1",
            "boundary u = 0 on x = 0\nboundary u = 1 on y = 1",
            "boundary u = 0 on rest\nboundary u = 1 where y > 0.5",
            "boundary u = 0\nboundary u = sin(pi*x) on x = 1",
            "boundary u = 0\nboundary dn(u) = 1",
            "boundary u + dn(u) = 0\nboundary u - dn(u) = 1",
            "boundary u = 0\ncondition u(x = 0.5, y = 0.5) = 1",
            "boundary u = 0 on y = 0\ncondition u(x = 0) = 1",
            "condition integral(u) = 0\ncondition integral(x*u) = 1",
            "condition integral(u, on x = 0) = 0\ncondition integral(u, on x = 1) = 1",
            "unknown a = 1\nboundary u = 0\nboundary u = a on x = 0",
            &format!("{HOLE}boundary u = 0 on rest\nboundary u = 1 on hole"),
        ]);
        ROD.silent([
            "initial u = 1\nboundary u = 0",
            "initial u = 1\ncondition u(t = 1) = 0",
            "initial u = 1 where x <= 0.5\ninitial u = 0 where x >= 0.5",
            "boundary u = 1 where t < 0.5\nboundary u = 0 where t >= 0.5",
        ]);
    }
}
