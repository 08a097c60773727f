//! Searches a term's region and its fields' ranges for a point at which an expression changes state.

use rustc_hash::FxHashMap;

use super::reach::Reach;
use super::samples::{NEGLIGIBLE, figure};

use crate::geometry::Points;
use crate::problem::{Problem, Term};
use crate::random::Random;
use crate::symbolic::{Evaluator, Expr, Interval, Node};

pub const SAMPLES: usize = 64;
/// The sizes of the fields in successive trials, since nothing tells their units.
const SIZES: [f64; 8] = [1.0, 1e3, 1.0, 1e-3, 30.0, 1e6, 1e12, 1e-9];
/// The most coordinates that a search moves along, and the most lines that it bisects.
const AXES: usize = 8;
const LINES: usize = 12;
/// Enough to reach neighbouring numbers along a coordinate, and over the wider range of a field.
const HALVINGS: [usize; 2] = [60, 110];
/// Nearer than this share of an interval to its end, a point is on the edge.
const EDGE: f64 = 2e-7;
const SHOWN_CHARACTERS: usize = 60;
/// The size assumed for a field when a message rounds its value to 0.
const NOMINAL_SIZE: f64 = 1e-3;

/// Points, each with a value for every trained leaf.
#[derive(Clone)]
pub struct Trials {
    pub points: Points,
    trained: Vec<(Node, Vec<f64>)>,
}

/// Pairs of trials at the ends of lines, and next to each other on either side of a change.
pub struct Crossings {
    pub ends: [Trials; 2],
    pub sides: [Trials; 2],
}

impl Trials {
    pub fn values(&self, problem: &Problem, roots: &[Expr]) -> Vec<Vec<f64>> {
        self.run(&Evaluator::new(&problem.graph, roots))
    }

    fn run(&self, evaluator: &Evaluator) -> Vec<Vec<f64>> {
        let trained: FxHashMap<_, _> = self.trained.iter().map(|it| (&it.0, &it.1[..])).collect();
        evaluator.run(self.points.count, |leaf| {
            (trained.get(leaf).copied()).unwrap_or_else(|| self.points.column(leaf))
        })
    }

    pub fn select(&self, rows: &[usize]) -> Self {
        let pick = |(leaf, it): &(Node, Vec<f64>)| {
            (leaf.clone(), rows.iter().map(|&row| it[row]).collect())
        };
        Self {
            points: self.points.select(rows),
            trained: self.trained.iter().map(pick).collect(),
        }
    }

    fn columns(&mut self) -> impl Iterator<Item = &mut Vec<f64>> {
        (self.points.coordinates.iter_mut()).chain(self.trained.iter_mut().map(|(_, it)| it))
    }

    /// "x = 0.5, u = -1", for the first few leaves under `e`.
    pub fn place(&self, problem: &Problem, e: Expr, row: usize) -> String {
        let (graph, axes) = (&problem.graph, &problem.coordinates);
        let mut leaves = graph.reachable(&[e]);
        leaves.retain(|&e| graph.value(e).is_none() && graph.children(e).is_empty());
        leaves.truncate(4);
        let one = |(&leaf, values): (&Expr, Vec<f64>)| {
            let size = match *graph.node(leaf) {
                Node::Coordinate(axis) => axes.get(axis).map_or(0.0, |it| it.hi - it.lo),
                Node::Column(_) => 0.0,
                _ => NOMINAL_SIZE,
            };
            let is_zero = values[row].abs() < NEGLIGIBLE * size;
            let value = if is_zero { 0.0 } else { values[row] };
            format!("{} = {}", spelled(problem, leaf), figure(value))
        };
        let values = self.values(problem, &leaves);
        Vec::from_iter(leaves.iter().zip(values).map(one)).join(", ")
    }
}

pub struct Search<'a> {
    pub term: &'a Term,
    pub reach: &'a Reach,
    pub hull: Vec<Interval>,
    pub samples: Points,
}

impl<'a> Search<'a> {
    pub fn new(term: &'a Term, reach: &'a Reach) -> Option<Self> {
        let (samples, hull) = (term.fixed_sample(SAMPLES).ok()?, term.hull());
        Some(Self {
            term,
            reach,
            hull,
            samples,
        })
    }

    /// The first few coordinates that `e` reads.
    pub fn axes(&self, problem: &Problem, e: Expr) -> Vec<usize> {
        let axis = |e| match *problem.graph.node(e) {
            Node::Coordinate(axis) if self.hull.get(axis)?.length() > 0.0 => Some(axis),
            _ => None,
        };
        let axes = problem.graph.reachable(&[e]).into_iter().filter_map(axis);
        let is_list = self.term.listed().is_some();
        axes.take(if is_list { 0 } else { AXES }).collect()
    }

    /// The samples, repeated if there are few, and then those `targets` that lie well inside. A
    /// target has a value for each of `axes`.
    pub fn trials(
        &self,
        problem: &Problem,
        roots: &[Expr],
        axes: &[usize],
        targets: &[Vec<f64>],
    ) -> Trials {
        let cycle = |count| Vec::from_iter((0..count).map(|row| row % self.samples.count));
        let mut points = self.samples.select(&cycle(SAMPLES));
        if !axes.is_empty() && !targets.is_empty() {
            let mut moved = self.samples.select(&cycle(targets.len()));
            for (row, target) in targets.iter().enumerate() {
                axes.iter()
                    .zip(target)
                    .for_each(|(&axis, &to)| self.slide(&mut moved, row, axis, to));
            }
            points.append(moved.select(&self.well_inside(problem, &moved, axes)));
        }
        let (graph, mut random) = (&problem.graph, Random::new(0));
        let leaves = graph.trained_leaves(roots);
        let column = |leaf: Expr| {
            let range = self.reach.of(graph, leaf);
            let value = |row: usize| {
                let step = random.normal() * SIZES[row % SIZES.len()];
                match (range.lo.is_finite(), range.hi.is_finite()) {
                    (true, true) if row < 2 => range.at([EDGE, 1.0 - EDGE][row]),
                    (true, true) => range.at(random.uniform()),
                    (true, false) => range.lo + step.abs(),
                    (false, true) => range.hi - step.abs(),
                    (false, false) => step,
                }
            };
            (
                graph.node(leaf).clone(),
                (0..points.count).map(value).collect(),
            )
        };
        let trained = leaves.into_iter().map(column).collect();
        Trials { points, trained }
    }

    /// Targets at the corners of the region's box, just inside it.
    pub fn corners(&self, axes: &[usize]) -> Vec<Vec<f64>> {
        let corner = |bits: usize| {
            let at = |(k, &axis): (usize, &usize)| {
                self.hull[axis].at([EDGE, 1.0 - EDGE][(bits >> (k % 4)) & 1])
            };
            axes.iter().enumerate().map(at).collect()
        };
        (0..1 << axes.len().min(4)).map(corner).collect()
    }

    pub fn slide(&self, points: &mut Points, row: usize, axis: usize, to: f64) {
        if self.hull[axis].length() > 0.0 && self.term.region.slides(points, row, axis) {
            points.coordinates[axis][row] = to;
        }
    }

    /// Looks along the first coordinates too, since a line may graze the edge of a shape.
    pub fn well_inside(&self, problem: &Problem, points: &Points, axes: &[usize]) -> Vec<usize> {
        let others = (0..problem.coordinates.len().min(4)).filter(|axis| !axes.contains(axis));
        self.term.rows_well_inside(
            points,
            &axes.iter().copied().chain(others).collect::<Vec<_>>(),
        )
    }

    /// Where `state` changes inside the region, on lines from the trials along which `axis` and
    /// the trained leaves that `moves` accepts vary.
    pub fn crossings(
        &self,
        problem: &Problem,
        trials: &Trials,
        state: Expr,
        axis: Option<usize>,
        moves: impl Fn(&Node) -> bool,
    ) -> Crossings {
        let count = trials.points.count;
        // Three lines from each trial: to either end, and to another trial with fields as large.
        let rows: Vec<usize> = (0..3 * count).map(|line| count - 1 - line / 3).collect();
        let other = |line: usize| (rows[line] + SIZES.len() * (1 + line % 3)) % SAMPLES;
        let from = trials.select(&rows);
        let mut to = from.clone();
        for (line, axis) in (0..rows.len()).filter_map(|line| Some((line, axis?))) {
            let (side, column) = (self.hull[axis], &trials.points.coordinates[axis]);
            let targets = [column[other(line)], side.at(EDGE), side.at(1.0 - EDGE)];
            self.slide(&mut to.points, line, axis, targets[line % 3]);
        }
        for ((leaf, column), (_, own)) in to.trained.iter_mut().zip(&trials.trained) {
            if moves(leaf) {
                *column = (0..rows.len()).map(|line| own[other(line)]).collect();
            }
        }
        let evaluator = Evaluator::new(&problem.graph, &[state]);
        let states = |trials: &Trials| trials.run(&evaluator).remove(0);
        let (first, last) = (states(&from), states(&to));
        let is_stuck = |line| {
            axis.is_some_and(|axis| {
                from.points.coordinates[axis][line] == to.points.coordinates[axis][line]
            })
        };
        let mut lines: Vec<usize> = (0..rows.len()).collect();
        lines.retain(|&line| (first[line] - last[line]).abs() > 0.0 && !is_stuck(line));
        let lines: Vec<usize> = (lines.iter().copied().step_by(lines.len() / LINES + 1)).collect();

        let ends = [from.select(&lines), to.select(&lines)];
        let [mut before, mut after] = ends.clone();
        let mut middle = before.clone();
        let halvings = HALVINGS[usize::from(problem.graph.holds_field(state))];
        for _ in (0..halvings).take_while(|_| !lines.is_empty()) {
            for (middle, (a, b)) in middle.columns().zip(before.columns().zip(after.columns())) {
                (0..lines.len()).for_each(|k| middle[k] = a[k] + (b[k] - a[k]) / 2.0);
            }
            let found = states(&middle);
            for (middle, (a, b)) in middle.columns().zip(before.columns().zip(after.columns())) {
                for (k, &line) in lines.iter().enumerate() {
                    *(if found[k] == first[line] {
                        &mut a[k]
                    } else {
                        &mut b[k]
                    }) = middle[k];
                }
            }
        }
        let kept = match axis {
            Some(axis) => self.well_inside(problem, &before.points, &[axis]),
            None => (0..lines.len()).collect(),
        };
        Crossings {
            ends: ends.map(|it| it.select(&kept)),
            sides: [before, after].map(|it| it.select(&kept)),
        }
    }
}

/// `e` in the spec's names, cut short if long.
pub fn spelled(problem: &Problem, e: Expr) -> String {
    let mut text = problem.graph.print(e, |leaf| problem.leaf_name(leaf));
    if let Some((cut, _)) = text.char_indices().nth(SHOWN_CHARACTERS) {
        text.replace_range(cut.., "...");
    }
    text
}
