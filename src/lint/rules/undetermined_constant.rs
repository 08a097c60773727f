//! Finds a field to which any constant, or any function of time, can be added without changing a
//! residual. Its level is then left to the random start. Fields that only meet in differences, as at
//! an interface, are shifted together. It stays silent if a reaction or Robin term, a pin, a mean, an
//! observation, a traction or an `ansatz` fixes the level, and for fields listed in `up_to_constant`.
//!
//! ```pde
//! space x in [0, 1]
//! field u
//! equation -u_xx = cos(pi*x)
//! boundary dn(u) = 0
//! ```
//!
//! Fix the mean, or the value at one point.
//!
//! ```pde
//! space x in [0, 1]
//! field u
//! equation -u_xx = cos(pi*x)
//! boundary dn(u) = 0
//! condition mean(u) = 0
//! ```

use std::collections::BTreeMap;

use rustc_hash::FxHashSet;

use crate::analysis::orders::{self, Place, Read, Row, Slopes};
use crate::analysis::symbol::CANCELLED;
use crate::diagnostic::{Diagnostic, Fix, Span};
use crate::geometry::Kind;
use crate::lint::blocks::{Groups, fields_where};
use crate::lint::{Subject, given, phrases};
use crate::problem::{Problem, TermKind, Truth};
use crate::symbolic::Expr;

const POINTS: usize = 16;
/// The rows that are sampled. Any others count as fixing their fields.
const MAX_SAMPLED: usize = 64;

pub fn check(subject: &mut Subject) -> Vec<Diagnostic> {
    let Some(mut rows) = orders::rows(&mut subject.problem) else {
        return Vec::new();
    };
    let exempt = exempt(&subject.problem, &rows);
    let mut sets: Vec<_> = free_sets(subject, &mut rows, &exempt, false)
        .into_iter()
        .map(|set| (set, false))
        .collect();
    if subject.problem.coordinates[0].kind == Kind::Time {
        let in_time = free_sets(subject, &mut rows, &exempt, true);
        let shifting: FxHashSet<usize> = in_time.iter().flatten().copied().collect();
        sets.retain(|(set, _)| !shifting.contains(&set[0]));
        // The level of a field that evolves is its start, of which another rule speaks.
        if !sets.is_empty() && !super::missing_initial::check(subject).is_empty() {
            sets.clear();
        }
        sets.extend(in_time.into_iter().map(|set| (set, true)));
    }
    let mut declared: BTreeMap<Span, (Vec<usize>, bool)> = BTreeMap::new();
    for (set, in_time) in sets {
        let entry = declared
            .entry(subject.problem.fields[set[0]].span)
            .or_insert((Vec::new(), in_time));
        entry.0.extend(set);
    }
    let finding = |(span, (fields, in_time)): (Span, (Vec<usize>, bool))| {
        warning(subject, &fields, in_time).at(span)
    };
    declared.into_iter().map(finding).collect()
}

/// The fields that an `ansatz` or `up_to_constant` speaks of.
fn exempt(problem: &Problem, rows: &[Row]) -> FxHashSet<usize> {
    let mut exempt = orders::with_ansatz(problem, rows);
    let forms = exempt
        .iter()
        .filter_map(|&field| Some(problem.trial.forms[field]?.value));
    let quantities = problem.truths.iter().flat_map(|truth| match truth {
        Truth::Exact(exact) => std::slice::from_ref(&exact.quantity),
        Truth::Table(table) => &table.quantities,
        Truth::Spectral(spectral) => &spectral.quantities,
    });
    let listed = quantities.filter(|it| it.up_to_constant).map(|it| it.expr);
    let roots: Vec<Expr> = forms.chain(listed).collect();
    for e in problem.graph.reachable(&roots) {
        exempt.extend(problem.graph.field_read(e).map(|read| read.0));
    }
    exempt
}

/// The sets of fields that can be shifted as one: by a constant, or `in_time` by a function of time
/// that is 0 at each time that a condition names.
fn free_sets(
    subject: &mut Subject,
    rows: &mut [Row],
    exempt: &FxHashSet<usize>,
    in_time: bool,
) -> Vec<Vec<usize>> {
    let (mut held, mut groups) = (exempt.clone(), Groups::new(subject.problem.fields.len()));
    let read = orders::sorted(rows.iter().flat_map(Row::fields));
    let mut differences = Vec::new();
    if in_time {
        let graph = &subject.problem.graph;
        held.extend(read.iter().filter(|&&field| graph.lacks(field, 0)));
    }
    let moves = |read: &Read| read.derivative.order() == if in_time { read.time } else { 0 };
    for row in rows {
        let is_instant = row.kind == TermKind::Initial
            || row.kind == TermKind::Condition
                && !given::has_free(&subject.problem, row, Kind::Time)
                && row.reads.iter().all(|read| read.place != Place::Integrated);
        if in_time && is_instant {
            continue;
        }
        let moved: Vec<&Read> = row.reads.iter().filter(|read| moves(read)).collect();
        let is_plain = |read: &&Read| match read.place {
            Place::Integrated => false,
            Place::Elsewhere(_) if in_time => read.time == 0 && is_now(&subject.problem, read),
            _ => read.time == 0,
        };
        if moved.len() > 1 && row.kind != TermKind::Observation && moved.iter().all(is_plain) {
            differences.push(row);
        } else {
            held.extend(moved.iter().map(|read| read.field));
        }
    }
    let is_loose = |read: &Read| moves(read) && !held.contains(&read.field);
    differences.retain(|row| row.reads.iter().any(is_loose));
    for (index, row) in differences.into_iter().enumerate() {
        let fields = fields_where(&row.reads, moves);
        if index < MAX_SAMPLED && cancels(subject, row, moves) {
            groups.join(fields);
        } else {
            held.extend(fields);
        }
    }
    let held: FxHashSet<usize> = held.into_iter().map(|field| groups.of(field)).collect();
    let mut sets: BTreeMap<usize, Vec<usize>> = BTreeMap::new();
    for field in read {
        sets.entry(groups.of(field)).or_default().push(field);
    }
    sets.retain(|group, _| !held.contains(group));
    sets.into_values().collect()
}

/// Whether a value elsewhere is taken at the time of the point itself.
fn is_now(problem: &Problem, read: &Read) -> bool {
    use crate::symbolic::{Joined, Node};
    matches!(problem.graph.joined(read.leaf), Some(Joined::Read(read))
        if read.point[0].is_some_and(|at| *problem.graph.node(at) == Node::Coordinate(0)))
}

/// Whether the slopes in the values that move sum to 0, though each of them matters.
fn cancels(subject: &mut Subject, row: &mut Row, moves: impl Fn(&Read) -> bool) -> bool {
    orders::linearise(&mut subject.problem, [&mut *row]);
    let Ok(points) = subject.problem.terms[row.term].fixed_sample(POINTS) else {
        return false;
    };
    let slopes = Slopes::at(&subject.problem, [&*row], &points);
    let moved = || row.reads.iter().filter(|read| moves(read));
    let sums_to_zero = |point: usize| {
        let parts = || moved().map(|read| slopes.of(read, point));
        parts().sum::<f64>().abs() <= CANCELLED * 1e-3 * parts().map(f64::abs).sum::<f64>()
    };
    (0..points.count).all(sums_to_zero)
        && moved().all(|read| (0..points.count).any(|point| slopes.of(read, point) != 0.0))
}

fn warning(subject: &Subject, fields: &[usize], in_time: bool) -> Diagnostic {
    let (problem, name) = (&subject.problem, phrases::name_of(subject, fields));
    let first = problem.fields[fields[0]].span;
    let others: String = fields
        .iter()
        .map(|&field| &problem.fields[field])
        .filter(|field| field.span != first)
        .take(3)
        .map(|field| format!(" and `{}`", field.name))
        .collect();
    let shift = if in_time {
        "function of time"
    } else {
        "constant"
    };
    let message = format!(
        "adding any {shift} to `{name}`{others} changes no residual, so the level is left to chance"
    );
    let time = &problem.coordinates[0];
    let line = match problem.coordinates.iter().any(|it| it.kind == Kind::Space) {
        true => format!("condition mean({name}) = 0"),
        false => format!("condition {name}({} = {}) = 0", time.name, time.lo),
    };
    let end = subject.text.trim_end().len();
    Diagnostic::warning("undetermined-constant", message)
        .help(format!("fix it, as in `{line}`"))
        .fix(Fix::add_line(end, &line))
}

#[cfg(test)]
mod tests {
    use crate::lint::tests::Cases;

    const RULE: Cases = Cases::of("undetermined-constant");
    const SQUARE: Cases = RULE.after("space x, y in [0, 1]; ");
    const POISSON: Cases = RULE.after("space x, y in [0, 1]; field u; equation laplacian(u) = x; ");
    const FLOW: Cases = RULE.after("space x, y in [0, 1]; time t in [0, 1]; field w[2]; field p; equation w_t + grad(p) = laplacian(w); equation div(w) = 0; initial w = 0; ");
    const LAYERS: Cases = RULE.after("space x, y in [0, 1]; shape l = rectangle([0, 0], [0.5, 1]); shape r = box - l; field a in l; field b in r; equation laplacian(a) = 1; equation laplacian(b) = 0; interface dn(a) = 3*(b - a) between l, r; ");

    #[test]
    fn fires_where_nothing_fixes_the_level() {
        let warning = LAYERS.fires("boundary dn(a) = 0", "field a");
        assert_eq!(
            warning.message,
            "adding any constant to `a` and `b` changes no residual, so the level is left to chance"
        );
        POISSON.fires("condition u(x = 0) = u(x = 1)", "field u");
        POISSON.fires("const h = 0; boundary dn(u) + h*u = 0", "field u");
        SQUARE.fires(
            "field w[2]; equation laplacian(w) = [x, y]; boundary dn(w) = 0",
            "field w",
        );
        FLOW.fires("boundary w = 0", "field p");
        FLOW.fires(
            "boundary w = 0; condition p(t = 0, x = 0, y = 0) = 0",
            "field p",
        );
    }

    #[test]
    fn is_silent_where_something_does() {
        POISSON.silent([
            "boundary dn(u) + 1e-20*u = 0",
            "boundary dn(u) = if(x < 1e-6, u, 0)",
            "condition u(x = 0, y = 0) = 0",
            "condition u(x = 0) = -u(x = 1)",
            "condition mean(u) = 0",
            "ansatz u = x*net(u)",
            "exact u = x^3/6 { up_to_constant = [u] }",
        ]);
        LAYERS.silent(["boundary b = 0"]);
        FLOW.silent(["boundary dn(w) = p*n"]);
        FLOW.silent(["boundary w = 0; condition p(x = 0, y = 0) = 0"]);
    }
}
