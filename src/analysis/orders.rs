//! Each residual as a row: which derivatives it reads, where, and with what slopes.

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};

use super::samples::possible_values;
use crate::geometry::{Kind, Points};
use crate::problem::{Problem, Term, TermKind};
use crate::symbolic::{Derivative, Expr, Joined, Node};

/// Past this many nodes in all rows, or this many terms, the rules that need rows stay silent.
const MAX_NODES: usize = 400_000;
const MAX_TERMS: usize = 2048;
/// Points kept for each different set of terms that hold.
const ALIKE: usize = 6;

pub struct Read {
    pub leaf: Expr,
    pub field: usize,
    pub derivative: Derivative,
    /// Its orders in time and in space.
    pub time: usize,
    pub space: usize,
    pub place: Place,
    /// The residual's slope in it, once the rows are linearised.
    pub slope: Expr,
}

#[derive(PartialEq)]
pub enum Place {
    Here,
    /// The value of each coordinate that is fixed.
    Elsewhere(Vec<Option<f64>>),
    Integrated,
}

impl Read {
    pub fn fixed(&self, axis: usize) -> Option<f64> {
        match &self.place {
            Place::Elsewhere(point) => point[axis],
            _ => None,
        }
    }
}

/// One component of a term.
pub struct Row {
    pub term: usize,
    pub kind: TermKind,
    pub residual: Expr,
    pub reads: Vec<Read>,
    pub unknowns: Vec<usize>,
}

impl Row {
    pub fn local(&self) -> impl Iterator<Item = &Read> {
        self.reads.iter().filter(|read| read.place == Place::Here)
    }

    /// The fields that it reads, ascending.
    pub fn fields(&self) -> Vec<usize> {
        sorted(self.reads.iter().map(|read| read.field))
    }
}

/// Every row that reads a field.
pub fn rows(problem: &mut Problem) -> Option<Vec<Row>> {
    if problem.terms.len() > MAX_TERMS {
        return None;
    }
    let all = problem.terms.iter().flat_map(|term| &term.residuals);
    // A term whose factor is a constant 0 has no order.
    let folded = problem
        .graph
        .fold_constants(&all.copied().collect::<Vec<_>>());
    let owners = (problem.terms.iter().enumerate())
        .flat_map(|(index, term)| term.residuals.iter().map(move |_| (index, term.kind)));
    let (graph, mut rows, mut visited) = (&problem.graph, Vec::new(), 0);
    for ((term, kind), residual) in owners.zip(folded) {
        let outer = graph.reachable_through(&[residual], |e| graph.holds_field(e));
        let bodies = outer.iter().filter_map(|&e| match graph.joined(e)? {
            Joined::Integral(integral) => Some(integral.body),
            Joined::Read(_) => None,
        });
        let inner = graph.reachable_within(&bodies.collect::<Vec<_>>(), |e| graph.holds_field(e));
        visited += outer.len() + inner.len();
        if visited > MAX_NODES {
            return None;
        }
        let (mut reads, mut unknowns) = (Vec::new(), Vec::new());
        for (position, &leaf) in outer.iter().chain(&inner).enumerate() {
            if let Node::Unknown(index) = *graph.node(leaf) {
                unknowns.push(index);
            }
            let Some((field, derivative)) = graph.field_read(leaf) else {
                continue;
            };
            let order = |kind| {
                let axes = derivative.axes().iter();
                axes.filter(|&&axis| problem.coordinates[axis].kind == kind)
                    .count()
            };
            let place = match graph.joined(leaf) {
                _ if position >= outer.len() => Place::Integrated,
                Some(Joined::Read(read)) => {
                    Place::Elsewhere(read.point.iter().map(|&at| graph.value(at?)).collect())
                }
                _ => Place::Here,
            };
            reads.push(Read {
                leaf,
                field,
                derivative: derivative.clone(),
                time: order(Kind::Time),
                space: order(Kind::Space),
                place,
                slope: Expr::ZERO,
            });
        }
        if !reads.is_empty() {
            rows.push(Row {
                term,
                kind,
                residual,
                reads,
                unknowns,
            });
        }
    }
    Some(rows)
}

/// Fills in the slopes.
pub fn linearise<'a>(problem: &mut Problem, rows: impl IntoIterator<Item = &'a mut Row>) {
    for row in rows {
        let leaves = sorted(row.reads.iter().map(|read| read.leaf));
        let slopes = problem.graph.slopes(row.residual, &leaves);
        for read in &mut row.reads {
            read.slope = slopes[leaves.partition_point(|&leaf| leaf < read.leaf)];
        }
    }
}

/// The slopes of some rows at some points.
pub struct Slopes(pub FxHashMap<Expr, Vec<f64>>);

impl Slopes {
    pub fn at<'a>(
        problem: &Problem,
        rows: impl IntoIterator<Item = &'a Row>,
        points: &Points,
    ) -> Self {
        let roots = Self::roots(rows);
        let columns = possible_values(problem, &roots, points);
        Self(roots.into_iter().zip(columns).collect())
    }

    pub fn roots<'a>(rows: impl IntoIterator<Item = &'a Row>) -> Vec<Expr> {
        sorted(
            rows.into_iter()
                .flat_map(|row| &row.reads)
                .map(|read| read.slope),
        )
    }

    pub fn of(&self, read: &Read, point: usize) -> f64 {
        self.0[&read.slope][point]
    }
}

/// A point, and the terms that hold there, ascending.
pub struct Site {
    pub point: usize,
    pub terms: Vec<usize>,
}

impl Site {
    pub fn rows<'a>(&self, rows: &'a [Row], kind: TermKind) -> Vec<&'a Row> {
        let holds = |row: &&Row| row.kind == kind && self.terms.binary_search(&row.term).is_ok();
        rows.iter().filter(holds).collect()
    }
}

/// A few of `count` points for each set of terms, and those points. `picks` gives a term's own.
pub fn sites(
    terms: &[Term],
    points: &Points,
    picks: impl Fn(&Term) -> Vec<usize>,
) -> (Vec<Site>, Points) {
    let mut holding = vec![Vec::new(); points.count];
    for (index, term) in terms.iter().enumerate() {
        for point in picks(term) {
            holding[point].push(index);
        }
    }
    let mut alike: BTreeMap<Vec<usize>, Vec<usize>> = BTreeMap::new();
    for (point, terms) in holding.into_iter().enumerate() {
        alike.entry(terms).or_default().push(point);
    }
    let (mut sites, mut kept) = (Vec::new(), Vec::new());
    for (terms, all) in alike {
        for &point in all.iter().step_by(all.len().div_ceil(ALIKE)) {
            sites.push(Site {
                point: kept.len(),
                terms: terms.clone(),
            });
            kept.push(point);
        }
    }
    (sites, points.select(&kept))
}

/// The rank of some rows' slopes in the reads that count. A row that cannot be judged adds one.
pub fn rank(rows: &[&Row], counts: impl Fn(&Read) -> bool, slope: impl Fn(&Read) -> f64) -> usize {
    const MAX_ROWS: usize = 64;
    let reading = |row: &&&Row| row.reads.iter().any(&counts);
    let rows: Vec<&&Row> = rows.iter().filter(reading).collect();
    if rows.len() < 2 || rows.len() > MAX_ROWS {
        return rows.len();
    }
    let reads = rows
        .iter()
        .flat_map(|row| &row.reads)
        .filter(|read| counts(read));
    let leaves = sorted(reads.map(|read| read.leaf));
    let dense = |row: &&&Row| {
        let mut dense = vec![0.0; leaves.len()];
        for read in &row.reads {
            if let Ok(column) = leaves.binary_search(&read.leaf) {
                dense[column] = slope(read);
            }
        }
        dense
    };
    let mut matrix: Vec<Vec<f64>> = rows.iter().map(dense).collect();
    matrix.retain(|row| row.iter().all(|x| x.is_finite()) && row.iter().any(|&x| x != 0.0));
    rows.len() - matrix.len() + super::symbol::rank(matrix)
}

/// The fields that have an `ansatz`.
pub fn with_ansatz(problem: &Problem, rows: &[Row]) -> FxHashSet<usize> {
    let is_hard = |row: &&Row| problem.trial.hard.contains(&row.term);
    let hard: FxHashSet<usize> = rows.iter().filter(is_hard).flat_map(Row::fields).collect();
    let forms = problem.trial.forms.iter().enumerate();
    let stated = forms
        .filter(|(field, form)| form.is_some_and(|form| !form.positive) && !hard.contains(field));
    stated.map(|(field, _)| field).collect()
}

/// Ascending, without repeats.
pub fn sorted<T: Ord>(items: impl IntoIterator<Item = T>) -> Vec<T> {
    let mut items: Vec<T> = items.into_iter().collect();
    items.sort_unstable();
    items.dedup();
    items
}
