//! Finds a field that is of order k in time but has fewer than k conditions at fixed times, in all of
//! the domain or in a part. Many solutions then fit, and training ends at any of them. Coupled fields
//! are counted together. It stays silent for algebraic fields such as a pressure, for terminal and
//! time-periodic `condition`s, for observed fields, and where an `ansatz` fixes the start.
//!
//! ```pde
//! time  t in [0, 1]
//! space x in [0, 1]
//! field u
//! equation u_tt = 4*u_xx
//! initial  u = sin(pi*x)
//! boundary u = 0
//! ```
//!
//! Give each derivative below the highest.
//!
//! ```pde
//! time  t in [0, 1]
//! space x in [0, 1]
//! field u
//! equation u_tt = 4*u_xx
//! initial  u = sin(pi*x)
//! initial  u_t = 0
//! boundary u = 0
//! ```

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::analysis::orders::{self, Read, Row, Slopes};
use crate::diagnostic::{Diagnostic, Fix};
use crate::geometry::Kind;
use crate::lint::blocks::Block;
use crate::lint::given::{self, Given, STEP, at_time};
use crate::lint::{Subject, demand, phrases};
use crate::problem::TermKind;
use crate::symbolic::Derivative;

const POINTS: usize = 128;

/// A derivative that nothing gives.
struct Gap {
    /// The components that lack it.
    fields: Vec<usize>,
    derivative: usize,
    /// The equation that differentiates the first of them most, and that derivative.
    term: usize,
    order: usize,
    highest: String,
    conditions: usize,
    point: usize,
}

pub fn check(subject: &mut Subject) -> Vec<Diagnostic> {
    find(subject).unwrap_or_default()
}

fn find(subject: &mut Subject) -> Option<Vec<Diagnostic>> {
    let time =
        Some(subject.problem.coordinates[0].clone()).filter(|axis| axis.kind == Kind::Time)?;
    let mut rows = orders::rows(&mut subject.problem)?;
    rows.retain(|row| row.kind != TermKind::Boundary);
    let given = Given::new(subject, &rows);
    rows.retain(|row| match row.kind {
        TermKind::Condition => given::is_at_fixed_times(&subject.problem, row),
        kind => matches!(kind, TermKind::Equation | TermKind::Initial),
    });
    orders::linearise(&mut subject.problem, &mut rows);
    let problem = &subject.problem;
    let points = problem.home_of([]).fixed_sample(POINTS).ok()?;
    let after = |steps: f64| time.lo + steps * STEP * (time.hi - time.lo);
    let (start, soon) = (at_time(&points, time.lo), at_time(&points, after(1.0)));
    let (sites, points) = orders::sites(&problem.terms, &start, |term| match term.kind {
        TermKind::Equation => term.region.picks(&soon),
        TermKind::Initial => term.region.picks(&start),
        TermKind::Condition => (0..start.count).collect(),
        _ => Vec::new(),
    });
    let [one, two] = [1.0, 2.0]
        .map(|steps| Slopes::at(&subject.problem, &rows, &at_time(&points, after(steps))));

    let (mut gaps, mut whole) = (BTreeMap::new(), FxHashSet::default());
    for site in &sites {
        let slope = |read: &Read| one.of(read, site.point);
        let mut conditions: FxHashMap<usize, Vec<&Row>> = FxHashMap::default();
        let stated = [TermKind::Initial, TermKind::Condition].map(|kind| site.rows(&rows, kind));
        for row in stated.concat() {
            for group in orders::sorted(row.reads.iter().map(|read| given.group[read.field])) {
                conditions.entry(group).or_default().push(row);
            }
        }
        for block in Block::split(problem, &site.rows(&rows, TermKind::Equation)) {
            let (orders, need) = demand::in_time(&block, |read| slope(read) != 0.0);
            // At a singular point, as in Bessel's equation, smoothness is a condition.
            let is_singular = block.local().any(|read| {
                let (one, two) = (slope(read), two.of(read, site.point));
                demand::vanishes(two, one)
                    || orders.get(&read.field) == Some(&read.time) && demand::vanishes(one, two)
            });
            let need = if is_singular { need / 2 } else { need };
            let conditions = conditions
                .get(&given.group[block.all[0]])
                .map_or(&[][..], Vec::as_slice);
            let built_in: usize = block.all.iter().map(|&field| given.built_in(field)).sum();
            let supplied =
                built_in + orders::rank(conditions, |read| block.holds(read.field), slope);
            if supplied >= need || given.is_observed(&block) {
                whole.extend(block.all);
            } else if let Some(gap) = gap(subject, &block, &orders, conditions, &given, site.point)
            {
                gaps.entry(block.all[0]).or_insert(gap);
            }
        }
    }
    let mut seen = FxHashSet::default();
    let gaps = gaps
        .into_values()
        .filter(|gap| seen.insert(problem.fields[gap.fields[0]].span));
    let finding = |gap: Gap| {
        let is_partial = whole.contains(&gap.fields[0]);
        let place = is_partial
            .then(|| phrases::spell(problem, &points, gap.point, |kind| kind != Kind::Time));
        warning(subject, &gap, place)
    };
    Some(gaps.map(finding).collect())
}

/// The first derivative of a block that no condition reads.
fn gap(
    subject: &Subject,
    block: &Block,
    orders: &FxHashMap<usize, usize>,
    conditions: &[&Row],
    given: &Given,
    point: usize,
) -> Option<Gap> {
    let reads = conditions.iter().flat_map(|row| &row.reads);
    let set: FxHashSet<_> = reads.map(|read| (read.field, read.time)).collect();
    let unset = |field: usize| {
        (given.built_in(field)..*orders.get(&field)?).find(|&order| !set.contains(&(field, order)))
    };
    let mut fields = block.fields.clone();
    fields.retain(|&field| unset(field).is_some());
    if fields.is_empty() {
        // Each is read, but by too few conditions.
        fields.push(*orders.keys().max()?);
    }
    let (field, order) = (fields[0], orders[&fields[0]]);
    let is_highest = |read: &&Read| read.field == field && read.time == order;
    let mut rows = block.rows.iter();
    let (row, read) = rows.find_map(|row| Some((row, row.local().find(is_highest)?)))?;
    let own = orders::rank(conditions, |read| read.field == field, |_| 1.0) + given.built_in(field);
    Some(Gap {
        derivative: unset(field).unwrap_or(order - 1),
        fields,
        term: row.term,
        order,
        highest: subject.problem.derivative_name(field, &read.derivative),
        conditions: own.min(order - 1),
        point,
    })
}

fn warning(subject: &Subject, gap: &Gap, place: Option<String>) -> Diagnostic {
    let (problem, name) = (&subject.problem, phrases::name_of(subject, &gap.fields));
    let field = gap.fields[0];
    let wanted = problem.derivative_name(field, &Derivative::from_axes(vec![0; gap.derivative]));
    let wanted = wanted.replacen(&problem.fields[field].name, name, 1);
    let count = phrases::counted(gap.conditions, "initial condition");
    let at = place
        .as_ref()
        .map_or(String::new(), |place| format!(" at {place}"));
    let message = format!(
        "`{name}` is of order {} in time but has {count}{at}",
        gap.order
    );
    let warning = Diagnostic::warning("missing-initial", message)
        .at(phrases::place_of(subject, gap.term, &gap.highest))
        .label(format!("needs `{wanted}` at the start"));
    if place.is_some() {
        return warning.help(format!(
            "make the `initial` statements of `{wanted}` cover the whole domain"
        ));
    }
    let line = format!("initial {wanted} = 0");
    let start = problem.terms[gap.term].span.end;
    let end = subject.text[start..]
        .find('\n')
        .map_or(subject.text.len(), |at| start + at);
    warning
        .help(format!("add its value, as in `{line}`"))
        .fix(Fix::add_line(end, &line))
}

#[cfg(test)]
mod tests {
    use crate::lint::tests::Cases;

    const RULE: Cases = Cases::of("missing-initial");
    const ROD: Cases = RULE.after("time t in [0, 1]; space x in [0, 1]; ");

    #[test]
    fn fires_where_the_start_is_open() {
        let warning = ROD.fires(
            "field u; let v = u_t; equation v_t = u_xx; initial u = x",
            "equation",
        );
        assert_eq!(
            warning.message,
            "`u` is of order 2 in time but has one initial condition"
        );
        assert_eq!(
            warning.help.unwrap(),
            "add its value, as in `initial u_t = 0`"
        );
        for rest in [
            "field u; equation 1e-12*u_t = u_xx; condition u(x = 0) = u(x = 1)",
            "field u; equation u_t = u_xx; initial u = 1 where x < 0.5",
            "field u; equation u_tt = u_xx; initial u = 1 where x < 0.5; initial u = 0 where x >= 0.5",
            "field u; equation u_tt = u_xx; ansatz u = x + t*net(u)",
            "field u; equation u_t = u_xx; ansatz u = x*(1 - x)*net(u)",
            "field u, v; equation u_t = v; equation v_t = u_xx; initial u = x",
            "field u, v; equation u_t = v; equation v_t = u_xx; initial u + v = x",
            "field w[3]; equation w_t = w_xx",
            "field z { complex }; equation im*z_t = z_xx; initial real(z) = x",
            "space y in [0, 1]; field w[2], p; equation w_t + grad(p) = laplacian(w); equation div(w) = 0; initial w[1] = y; condition mean(p) = 0",
        ] {
            ROD.fires(rest, "_t");
        }
    }

    #[test]
    fn is_silent_where_something_else_fixes_it() {
        ROD.silent([
            "field u; equation u_t + u_xx = 0; condition u(t = 1) = x",
            "field u; equation u_tt = u_xx; initial u = x; condition u(t = 1) = 0",
            "field u; equation u_t = u_xx + 1; condition u(t = 0) = u(t = 1)",
            "field u; equation u_tt = u_xx; ansatz u = x + t^2*net(u)",
            "field u; equation u_t + u_xx = 0; ansatz u = x + (1 - t)*net(u)",
            "field u; equation u_t = u_xx; condition u = x*t where x < 0.2",
            "const m = 0; field u; equation m*u_tt + u_t = u_xx; initial u = x",
            "field u, v; equation u_t = v; equation v_t = u_xx; initial u = x; initial u_t = 0",
            "field u, a; equation u_t = u_xx; equation a = u_tt; initial u = x",
            "field u; let r = u_t - u_xx; equation r = 0; equation r_t = 0; initial u = x",
            "field w, p; equation w_xx = p_x; equation w_xt + p_t = p_xx; initial p = 1",
            "field a, b, f; equation a_tt = f*a; equation b_tt = f*b - 1; equation a^2 + b^2 = 1; initial a = 0.5; initial a_t = 0",
            "shape l = interval(0, 0.5); shape r = box - l; field a in l; field b in r; equation a_t = a_xx; equation b_t = b_xx; interface a = b between l, r; initial a = 1; initial b = 1",
        ]);
    }
}
