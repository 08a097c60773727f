//! Finds an `initial` that sets a derivative which the equations already fix: that of order k or
//! above, for a field of order k in time. The two pull against each other, and neither is met. It
//! stays silent if `exact` satisfies the data, if there is an `unknown` for each such condition, and
//! if the condition stands in for that of a coupled field.
//!
//! ```pde
//! time  t in [0, 1]
//! space x in [0, 1]
//! field u
//! equation u_t = u_xx
//! initial  u = sin(pi*x)
//! initial  u_t = 0
//! boundary u = 0
//! ```
//!
//! Remove the condition, or mend the order of the equation.
//!
//! ```pde
//! time  t in [0, 1]
//! space x in [0, 1]
//! field u
//! equation u_t = u_xx
//! initial  u = sin(pi*x)
//! boundary u = 0
//! ```

use rustc_hash::FxHashMap;

use crate::analysis::orders::{self, Place, Read, Row};
use crate::analysis::samples::largest;
use crate::diagnostic::Diagnostic;
use crate::geometry::Kind;
use crate::lint::blocks::Block;
use crate::lint::given::{self, Given};
use crate::lint::solution::Solution;
use crate::lint::{Subject, demand, phrases};
use crate::problem::TermKind;
use crate::symbolic::Expr;

const POINTS: usize = 32;
/// The systems with a surplus that are looked at.
const MAX_BLOCKS: usize = 32;

pub fn check(subject: &mut Subject) -> Vec<Diagnostic> {
    if subject.problem.coordinates[0].kind != Kind::Time {
        return Vec::new();
    }
    let rows = orders::rows(&mut subject.problem).unwrap_or_default();
    let equations = Vec::from_iter(rows.iter().filter(|row| row.kind == TermKind::Equation));
    let mut in_time: FxHashMap<usize, usize> = FxHashMap::default();
    for read in equations.iter().flat_map(|row| &row.reads) {
        // A history or a memory needs the start of a field that has no derivative.
        let own = read.time.max(usize::from(read.place != Place::Here));
        let order = in_time.entry(read.field).or_default();
        *order = own.max(*order);
    }
    let is_surplus = |read: &Read| {
        in_time
            .get(&read.field)
            .is_some_and(|&order| read.time >= order)
            && !subject.problem.graph.lacks(read.field, 0)
    };
    let (mut surplus, mut needed) = (Vec::new(), Vec::new());
    for row in rows.iter().filter(|row| row.kind == TermKind::Initial) {
        match row.local().find(|read| is_surplus(read)) {
            Some(read) => surplus.push((row, read)),
            None => needed.push(row),
        }
    }
    if surplus.is_empty() {
        return Vec::new();
    }
    let given = Given::new(subject, &rows);
    let blocks = Block::split(&subject.problem, &equations);
    let groups = orders::sorted(surplus.iter().map(|(_, read)| given.group[read.field]));
    let mut guilty = Vec::new();
    for group in groups.into_iter().take(MAX_BLOCKS) {
        let is_own = |read: &Read| given.group[read.field] == group;
        let own = given.rows_of(group, &rows);
        let surplus: Vec<_> = surplus.iter().filter(|(_, read)| is_own(read)).collect();
        let in_group = |&field: &usize| given.group[field] == group;
        let fields: Vec<usize> = (0..given.group.len()).filter(in_group).collect();
        let blocks = blocks.iter().filter(|block| in_group(&block.all[0]));
        let need: usize = blocks.map(|block| demand::in_time(block, |_| true).1).sum();
        let is_slice = |row: &&&Row| {
            row.kind == TermKind::Condition && given::is_at_fixed_times(&subject.problem, row)
        };
        let needed = needed.iter().filter(|row| row.reads.iter().any(is_own));
        let built_in: usize = fields.iter().map(|&field| given.built_in(field)).sum();
        let supplied = different(needed.copied()) + own.iter().filter(is_slice).count() + built_in;
        let may_stand_in = fields.len() > 1 || surplus.iter().all(|(row, _)| row.reads.len() > 1);
        let equations = own.iter().filter(|row| row.kind == TermKind::Equation);
        let mut free = orders::sorted(own.iter().flat_map(|row| &row.unknowns)).len()
            + fields.len().saturating_sub(equations.count());
        if may_stand_in {
            free += need.saturating_sub(supplied);
        }
        if different(surplus.iter().map(|&&(row, _)| row)) > free {
            guilty.extend(surplus);
        }
    }
    guilty.sort_by_key(|(row, _)| row.term);
    let mut found = Vec::new();
    for rows in guilty.chunk_by(|a, b| a.0.term == b.0.term) {
        if let Some((row, read)) = rows.iter().find(|(row, _)| !meets_exact(subject, row)) {
            found.push(warning(subject, row, read, in_time[&read.field]));
        }
    }
    found
}

/// The number of rows, where pieces that set the same derivatives count once.
fn different<'a>(rows: impl Iterator<Item = &'a Row>) -> usize {
    let mut most: FxHashMap<Vec<Expr>, usize> = FxHashMap::default();
    for row in rows {
        let leaves: Vec<Expr> = row.reads.iter().map(|read| read.leaf).collect();
        let room = leaves.len();
        let count = most.entry(leaves).or_default();
        *count = room.min(*count + 1);
    }
    most.values().sum()
}

/// Whether `exact` satisfies a row at the start, to 1e-6 of the size that it has at later times.
fn meets_exact(subject: &mut Subject, row: &Row) -> bool {
    let problem = &mut subject.problem;
    let Some(solution) = Solution::of(problem) else {
        return false;
    };
    let residual = solution.put_plainly(problem, &[row.residual]);
    let data = problem.graph.substitute(&[row.residual], |graph, e| {
        graph.field_read(e).map(|_| Expr::ZERO)
    });
    if problem.graph.holds_field(residual[0]) {
        return false;
    }
    let (problem, roots) = (&subject.problem, [residual[0], data[0]]);
    let later = problem.home_of(row.fields()).fixed_sample(POINTS);
    let (Some(start), Ok(later)) = (problem.terms[row.term].fixed_sample(POINTS).ok(), later)
    else {
        return true;
    };
    let scale = largest(subject.values(&roots, &later).iter().flatten());
    largest(&subject.values(&residual, &start)[0]) <= 1e-6 * scale
}

fn warning(subject: &Subject, row: &Row, read: &Read, order: usize) -> Diagnostic {
    let problem = &subject.problem;
    let field = &problem.fields[read.field].name;
    let name = problem.derivative_name(read.field, &read.derivative);
    let message = match order {
        0 => format!(
            "no equation differentiates `{field}` in time, so they already fix `{name}` at the start"
        ),
        _ => format!(
            "`{field}` is of order {order} in time, so the equations already fix `{name}` at the start"
        ),
    };
    Diagnostic::warning("extra-initial", message)
        .at(phrases::place_of(subject, row.term, &name))
        .help(format!("remove the condition on `{name}`, or see whether an equation lacks a derivative in time"))
}

#[cfg(test)]
mod tests {
    use crate::lint::tests::Cases;

    const RULE: Cases = Cases::of("extra-initial");
    const ROD: Cases = RULE.after("time t in [0, 1]; space x in [0, 1]; ");

    #[test]
    fn fires_for_what_the_equations_fix() {
        let warning = ROD.fires(
            "field u; equation u_tt = u_xx; initial u = x; initial u_tt = 1",
            "u_tt = 1",
        );
        assert_eq!(
            warning.message,
            "`u` is of order 2 in time, so the equations already fix `u_tt` at the start"
        );
        for rest in [
            "field w[2]; equation w_t = w_xx; initial w = 0; initial extra: diff(w, t) = [1, 1]",
            "field u, q; equation u_t = q_x; equation q = u_x; initial u = x; initial extra: q = 0",
            "field u; equation u_t = u_xx; ansatz u = x + t*net(u); initial extra: u_t = 1",
            "field u; equation u_t = u_xx; initial u = sin(x); initial extra: u_t = 0; exact u = exp(-t)*sin(x)",
        ] {
            ROD.fires(rest, "extra");
        }
    }

    #[test]
    fn is_silent_where_the_condition_has_a_use() {
        ROD.silent([
            "field u; equation u_t = u_xx; initial u = 1 where x < 0.5; initial u = 0 where x >= 0.5",
            "field u; equation u_t = u_xx; initial u = sin(x); initial u_t = -sin(x); exact u = exp(-t)*sin(x)",
            "field u; unknown k = 1; equation u_t = k*u_xx; initial u = sin(x); initial u_t = -sin(x)",
            "field u; field f(x); equation u_t = u_xx + f; initial u = sin(x); initial u_t = 0",
            "field u; equation u_t = u_xx; initial u = sin(x); condition u_t(t = 0) = 0",
            "field u, v; equation u_t = v; equation v_t = u_xx; initial u = x; initial u_t = 0",
            "field psi, w; equation w_t = w_xx; equation psi_xx = w; initial psi = x^3",
        ]);
    }
}
