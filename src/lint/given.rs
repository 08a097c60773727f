//! What holds a field besides `initial` and `boundary`: observations, `condition`s and its `ansatz`.

use rustc_hash::{FxHashMap, FxHashSet};

use super::Subject;
use super::blocks::{Block, Groups};
use crate::analysis::orders::{self, Place, Read, Row};
use crate::geometry::{Kind, Points};
use crate::problem::{Problem, TermKind};
use crate::symbolic::{Derivative, Expr, Node};

/// A step off an end, as a share of the interval. A power of the distance shows over two of them.
pub const STEP: f64 = 1e-5;
/// This many `condition`s at single points count as observations.
const MANY_POINTS: usize = 16;
/// More conditions than any field needs.
pub const PLENTY: usize = 1 << 16;

pub struct Given {
    /// The lowest field that each field is coupled to.
    pub group: Vec<usize>,
    observed: FxHashSet<usize>,
    /// For each field with an `ansatz`, its slope in its network's output, if that is all it reads.
    factors: FxHashMap<usize, Option<Expr>>,
    /// The conditions that each `ansatz` builds in at the start and at the end.
    built_in: FxHashMap<usize, [usize; 2]>,
    /// For each group, whether it has data at the start, at the end, and at any other time.
    times: FxHashMap<usize, [bool; 3]>,
}

impl Given {
    pub fn new(subject: &mut Subject, rows: &[Row]) -> Self {
        let problem = &mut subject.problem;
        let mut groups = Groups::coupled(problem, rows);
        let group = Vec::from_iter((0..problem.fields.len()).map(|field| groups.of(field)));
        let stated = orders::with_ansatz(problem, rows).into_iter();
        let mut given = Self {
            observed: observed(problem, rows, &group),
            factors: stated.map(|it| (it, factor(problem, it))).collect(),
            group,
            built_in: FxHashMap::default(),
            times: FxHashMap::default(),
        };
        if subject.problem.coordinates[0].kind == Kind::Time {
            given.find_times(subject, rows);
        }
        given
    }

    fn find_times(&mut self, subject: &Subject, rows: &[Row]) {
        let problem = &subject.problem;
        let time = &problem.coordinates[0];
        if !self.factors.is_empty()
            && let Ok(points) = problem.home_of([]).fixed_sample(1)
        {
            let length = time.hi - time.lo;
            let orders = [(time.lo, length), (time.hi, -length)].map(|(end, inward)| {
                let near = [1.0, 2.0].map(|steps| at_time(&points, end + steps * STEP * inward));
                self.ansatz_orders(subject, &near)
            });
            for &field in self.factors.keys() {
                let counts = orders.each_ref().map(|orders| orders[&field][0]);
                let times = self.times.entry(self.group[field]).or_default();
                for end in [0, 1] {
                    times[end] |= (1..PLENTY).contains(&counts[end]);
                }
                self.built_in.insert(field, counts);
            }
        }
        for row in rows {
            let is_slice = row.kind == TermKind::Condition && is_at_fixed_times(problem, row);
            if !is_slice && row.kind != TermKind::Initial {
                continue;
            }
            for read in &row.reads {
                let when = match read.fixed(0) {
                    _ if read.place == Place::Here => 0,
                    Some(t) if (t - time.lo).abs() <= time.tolerance() => 0,
                    Some(t) if (t - time.hi).abs() <= time.tolerance() => 1,
                    _ => 2,
                };
                self.times.entry(self.group[read.field]).or_default()[when] = true;
            }
        }
    }

    /// The rows that read a field of a group.
    pub fn rows_of<'a>(&self, group: usize, rows: &'a [Row]) -> Vec<&'a Row> {
        let is_own = |row: &&Row| row.reads.iter().any(|it| self.group[it.field] == group);
        rows.iter().filter(is_own).collect()
    }

    pub fn is_observed(&self, block: &Block) -> bool {
        self.observed.contains(&self.group[block.all[0]])
    }

    /// The conditions in time that a field's `ansatz` builds in.
    pub fn built_in(&self, field: usize) -> usize {
        self.built_in
            .get(&field)
            .map_or(0, |[start, end]| start + end)
    }

    /// 1 if all data of a block are at the start, and −1 if they are at the end.
    pub fn direction(&self, block: &Block) -> Option<f64> {
        match self.times.get(&self.group[block.all[0]])? {
            [true, false, false] => Some(1.0),
            [false, true, false] => Some(-1.0),
            _ => None,
        }
    }

    /// For each field with an `ansatz` and each point, how many derivatives it fixes there: the
    /// order to which the network's factor vanishes. `near` are one and two steps off the points.
    pub fn ansatz_orders(
        &self,
        subject: &Subject,
        near: &[Points; 2],
    ) -> FxHashMap<usize, Vec<usize>> {
        let orders = |factor: Expr| {
            let [one, two] = near
                .each_ref()
                .map(|points| subject.values(&[factor], points).remove(0));
            let order = |(one, two): (f64, f64)| match (two / one).abs().log2() {
                power if power.is_finite() => (power - 0.1).ceil().max(0.0) as usize,
                _ => PLENTY,
            };
            one.into_iter().zip(two).map(order).collect()
        };
        let each = |(&field, factor): (&usize, &Option<Expr>)| match *factor {
            Some(factor) => (field, orders(factor)),
            None => (field, vec![PLENTY; near[0].count]),
        };
        self.factors.iter().map(each).collect()
    }
}

pub fn at_time(points: &Points, time: f64) -> Points {
    let mut moved = points.clone();
    moved.coordinates[0].fill(time);
    moved
}

/// How many space coordinates a read fixes, and how many there are.
pub fn fixed_in_space(problem: &Problem, read: &Read) -> (usize, usize) {
    let axes = problem.coordinates.iter().enumerate();
    let space = axes.filter(|(_, axis)| axis.kind == Kind::Space);
    space.fold((0, 0), |(fixed, all), (axis, _)| {
        (fixed + usize::from(read.fixed(axis).is_some()), all + 1)
    })
}

/// Whether a read fixes a space coordinate at an end of its interval.
pub fn is_at_an_end(problem: &Problem, read: &Read) -> bool {
    problem.coordinates.iter().enumerate().any(|(axis, it)| {
        let is_end = |at: f64| (at - it.lo).min(it.hi - at) <= it.tolerance();
        it.kind == Kind::Space && read.fixed(axis).is_some_and(is_end)
    })
}

/// Whether a `condition` is one for each place in space, with time not free.
pub fn is_at_fixed_times(problem: &Problem, row: &Row) -> bool {
    let covers_space = |read: &Read| fixed_in_space(problem, read).0 == 0;
    !has_free(problem, row, Kind::Time)
        && row.reads.iter().any(covers_space)
        && (has_free(problem, row, Kind::Space) || fixed_in_space(problem, &row.reads[0]).1 == 0)
}

/// Whether some coordinate of a kind varies over a `condition`.
pub fn has_free(problem: &Problem, row: &Row, kind: Kind) -> bool {
    use crate::problem::Support;
    let is_of_kind = |axis: usize| problem.coordinates[axis].kind == kind;
    match &problem.terms[row.term].support {
        Support::Listed(_) => false,
        Support::Free { axes, .. } => axes.iter().copied().any(is_of_kind),
        // With shapes, the region keeps coordinates that no residual reads.
        Support::Region => (0..problem.coordinates.len()).any(|axis| {
            is_of_kind(axis) && row.reads.iter().any(|read| read.fixed(axis).is_none())
        }),
    }
}

/// The groups that have data inside the domain: a file, or `condition`s that amount to one.
fn observed(problem: &Problem, rows: &[Row], group: &[usize]) -> FxHashSet<usize> {
    let (mut observed, mut points) = (FxHashSet::default(), FxHashMap::<usize, usize>::default());
    let has_time = problem.coordinates[0].kind == Kind::Time;
    for row in rows {
        let groups = orders::sorted(row.reads.iter().map(|read| group[read.field]));
        if row.kind == TermKind::Observation {
            observed.extend(groups);
            continue;
        }
        let is_inside =
            |read: &Read| read.place != Place::Integrated && !is_at_an_end(problem, read);
        if row.kind != TermKind::Condition || !row.reads.iter().all(is_inside) {
            continue;
        }
        let (fixed, space) = fixed_in_space(problem, &row.reads[0]);
        let is_spread =
            (fixed < space || space == 0) && (!has_time || has_free(problem, row, Kind::Time));
        for group in groups {
            let count = points.entry(group).or_default();
            *count += 1;
            if is_spread || *count >= MANY_POINTS {
                observed.insert(group);
            }
        }
    }
    observed
}

fn factor(problem: &mut Problem, field: usize) -> Option<Expr> {
    let (form, graph) = (problem.trial.forms[field]?.value, &mut problem.graph);
    let output = graph.field(field, Derivative::default());
    let is_other = |&e: &Expr| e != output && matches!(graph.node(e), Node::Field(..));
    match graph.reachable(&[form]).iter().any(is_other) {
        true => None,
        false => Some(graph.partial(form, output)),
    }
}
