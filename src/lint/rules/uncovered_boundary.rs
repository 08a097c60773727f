//! Finds a piece of the boundary with too few conditions: fewer than m for a field of order 2m in
//! space, or none where transport flows in. Many solutions then fit, and training ends at any of them.
//! Coupled fields are counted together, so a pressure needs none of its own. It stays silent at
//! outflow, on periodic sides, axes and interfaces, where diffusion vanishes, for observed fields,
//! where a `condition` or an `ansatz` covers the piece, and for a 1-D problem with all its conditions
//! at one end.
//!
//! ```pde
//! space x, y in [0, 1]
//! field u
//! equation -laplacian(u) = 1
//! boundary u = 0 on x = 0, x = 1, y = 0
//! ```
//!
//! State a condition there. No side is insulated by default.
//!
//! ```pde
//! space x, y in [0, 1]
//! field u
//! equation -laplacian(u) = 1
//! boundary u = 0 on x = 0, x = 1, y = 0
//! boundary dn(u) = 0 on rest
//! ```

mod survey;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::analysis::orders::{self, Row};
use crate::diagnostic::Diagnostic;
use crate::geometry::{Kind, Region};
use crate::lint::given::Given;
use crate::lint::{Subject, phrases};
use crate::problem::{Problem, TermKind};
use survey::{Tally, is_line, pieces, spare_conditions, survey};

pub fn check(subject: &mut Subject) -> Vec<Diagnostic> {
    find(subject).unwrap_or_default()
}

fn find(subject: &mut Subject) -> Option<Vec<Diagnostic>> {
    let pieces = pieces(&subject.problem)?;
    let mut rows = orders::rows(&mut subject.problem)?;
    let given = Given::new(subject, &rows);
    let is_local = |row: &&mut Row| matches!(row.kind, TermKind::Equation | TermKind::Boundary);
    orders::linearise(&mut subject.problem, rows.iter_mut().filter(is_local));
    let mut tallies: BTreeMap<usize, Vec<Tally>> = BTreeMap::new();
    for (piece, (_, region)) in pieces.iter().enumerate() {
        for tally in survey(subject, &rows, &given, (piece, region)).unwrap_or_default() {
            let group = given.group[tally.fields[0]];
            tallies.entry(group).or_default().push(tally);
        }
    }
    let mut seen = FxHashSet::default();
    let finding = |(group, tallies): (usize, Vec<Tally>)| {
        let spare = spare_conditions(&subject.problem, &rows, &given, group);
        let short = shortfall(&subject.problem, &tallies, spare)?;
        let is_new = seen.insert(subject.problem.fields[short[0].fields[0]].span);
        is_new.then(|| warning(subject, &pieces, &tallies, &short))
    };
    Some(tallies.into_iter().filter_map(finding).collect())
}

/// The tallies of a group that fall short, if any do.
fn shortfall<'a>(problem: &Problem, tallies: &'a [Tally], spare: usize) -> Option<Vec<&'a Tally>> {
    let short = |test: &dyn Fn(&Tally) -> bool| {
        let short: Vec<_> = tallies.iter().filter(|tally| test(tally)).collect();
        (!short.is_empty()).then_some(short)
    };
    // A steady equation that is not elliptic has a space coordinate for its time.
    let has_sign = |sign: f64| tallies.iter().any(|it| sign * it.demand.leading > 0.0);
    if has_sign(1.0) && has_sign(-1.0) && !is_line(problem) {
        return None;
    }
    if is_line(problem) {
        // The worst tally of each block at each end.
        let mut ends: FxHashMap<(usize, usize), &Tally> = FxHashMap::default();
        let is_named = |tally: &&Tally| !tally.demand.is_singular || tally.supplied > 0;
        let pieces = orders::sorted(tallies.iter().map(|tally| tally.piece));
        for tally in tallies
            .iter()
            .filter(|it| pieces.len() <= 2 && is_named(it))
        {
            let worst = ends.entry((tally.piece, tally.term)).or_insert(tally);
            if tally.supplied < worst.supplied {
                *worst = tally;
            }
        }
        // At a singular end, smoothness does what a condition on the slope would.
        let supplied = |tally: &Tally| {
            tally.supplied + usize::from(tally.demand.is_singular && !tally.has_flux)
        };
        let supplied = spare + ends.values().map(|tally| supplied(tally)).sum::<usize>();
        let order: usize = ends.values().map(|tally| tally.demand.order).sum();
        let inflow: usize = ends.values().map(|tally| tally.demand.inflow).sum();
        let is_steady = problem.coordinates[0].kind != Kind::Time;
        // A parameter may move a condition from one end to the other, so the worst need not coincide.
        let surplus = |piece: &usize| {
            let here = tallies.iter().filter(|tally| tally.piece == *piece);
            let over = |tally: &Tally| {
                let worst = ends.get(&(tally.piece, tally.term))?;
                tally.supplied.checked_sub(worst.supplied)
            };
            here.filter_map(over).max().unwrap_or(0)
        };
        let moved = match is_steady && pieces.len() == 2 {
            true => pieces.iter().map(surplus).min().unwrap_or(0),
            false => 0,
        };
        if supplied + moved >= order / 2 + inflow
            && (inflow == 0 || spare > 0)
            && (pieces.len() <= 2 || spare > 0)
        {
            return None;
        }
        if is_steady
            && let Some(odd) =
                short(&|tally| !tally.demand.is_singular && 2 * tally.supplied < tally.demand.order)
        {
            return short(&|tally| tally.supplied < tally.need()).or(Some(odd)
                .filter(|_| pieces.len() == 2)
                .map(|odd| odd[..1].to_vec()));
        }
    }
    let is_open =
        |sign: f64| short(&|tally| sign * tally.demand.drift > 0.0 && tally.supplied == 0);
    short(&|tally| tally.supplied < tally.need()).or_else(|| is_open(1.0).and(is_open(-1.0)))
}

fn warning(
    subject: &Subject,
    pieces: &[(Option<String>, Region)],
    tallies: &[Tally],
    short: &[&Tally],
) -> Diagnostic {
    let count = |piece: usize, term: usize, all: &mut dyn Iterator<Item = &Tally>| {
        all.filter(|tally| (tally.piece, tally.term) == (piece, term))
            .count()
    };
    let is_whole = |tally: &&&Tally| {
        pieces[tally.piece].0.is_some()
            && count(tally.piece, tally.term, &mut short.iter().copied())
                == count(tally.piece, tally.term, &mut tallies.iter())
    };
    let first = short.iter().find(is_whole).unwrap_or(&short[0]);
    let alike = short
        .iter()
        .filter(is_whole)
        .filter(|tally| (tally.term, tally.supplied) == (first.term, first.supplied));
    let whole = orders::sorted(alike.map(|tally| tally.piece));
    let names: Vec<&str> = whole
        .iter()
        .filter_map(|&piece| pieces[piece].0.as_deref())
        .collect();
    let (place, on) = match names.join(", ") {
        names if names.is_empty() => (format!("at {}", first.place), "rest".to_owned()),
        names => (format!("on `{names}`"), names),
    };
    let name = phrases::name_of(subject, &first.fields);
    let need = first.need().max(first.supplied + 1);
    let has = phrases::counted(first.supplied, "boundary condition");
    let why = if first.demand.inflow > 0 || first.demand.drift != 0.0 {
        ", where the flow enters,"
    } else {
        ""
    };
    let message = match first.is_system {
        true => format!("the system of `{name}` has {has} {place}{why} but needs {need}"),
        false => format!("`{name}` has {has} {place}{why} but needs {need}"),
    };
    let example = if first.supplied > 0 && !first.has_flux && !first.is_system {
        format!("dn({name})")
    } else {
        name.to_owned()
    };
    Diagnostic::warning("uncovered-boundary", message)
        .at(phrases::place_of(subject, first.term, &first.highest))
        .help(format!(
            "add a condition there, as in `boundary {example} = 0 on {on}`"
        ))
}
