//! Finds the corners of a plane domain at which the solution is singular: where boundary values
//! jump, and where the boundary turns inward.

use crate::analysis::SingularPoint;
use crate::diagnostic::Result;
use crate::geometry::{Kind, Points};
use crate::problem::{Problem, Term, TermKind, Tolerance};
use crate::symbolic::{Evaluator, Graph, Node};

/// Points for all boundary terms together.
const POINTS: usize = 2400;
/// The cosine of the least turn that makes a corner.
const TURN: f64 = 0.85;
/// More would crowd the network's inputs.
const MOST: usize = 8;
/// Corners within this fraction of the box are one corner, found twice.
const SAME_CORNER: f64 = 1e-2;
/// Samples farther apart than this fraction of the box have a stretch without data between them.
const NEIGHBOURS: f64 = 0.03;
/// Neighbours are examined for a jump if they differ by this fraction of the field's scale.
const LEAST_JUMP: f64 = 0.1;
/// Each side's data are read this fraction of the way from the jump to its sample.
const BESIDE: f64 = 1e-4;
/// They place a jump to 1e-12 of the distance between two samples.
const BISECTIONS: usize = 40;

type Vector = [f64; 2];

fn dot(a: Vector, b: Vector) -> f64 {
    a[0] * b[0] + a[1] * b[1]
}

fn from_to(a: Vector, b: Vector) -> Vector {
    [b[0] - a[0], b[1] - a[1]]
}

struct Sample {
    term: usize,
    at: Vector,
    normal: Vector,
    /// What the term states for each field; NaN where it states nothing.
    values: Vec<f64>,
}

/// A boundary term's values, at the last time and the last parameter values.
struct Reader {
    axes: [usize; 2],
    fields: Vec<usize>,
    evaluator: Evaluator,
}

impl Reader {
    fn new(graph: &mut Graph, term: &Term, axes: [usize; 2]) -> Self {
        let (fields, values): (Vec<_>, Vec<_>) = term
            .residuals
            .iter()
            .filter_map(|&residual| graph.stated_value(residual))
            .unzip();
        Self {
            axes,
            fields,
            evaluator: Evaluator::new(graph, &values),
        }
    }

    fn read(&self, problem: &Problem, term: usize, mut points: Points) -> Vec<Sample> {
        for (column, axis) in points.coordinates.iter_mut().zip(&problem.coordinates) {
            if axis.kind != Kind::Space {
                column.fill(axis.hi);
            }
        }
        let columns = points.evaluate(&self.evaluator);
        let sample = |point: usize| {
            let mut values = vec![f64::NAN; problem.fields.len()];
            self.fields
                .iter()
                .zip(&columns)
                .for_each(|(&field, column)| values[field] = column[point]);
            let of =
                |leaf: fn(usize) -> Node| self.axes.map(|axis| points.column(&leaf(axis))[point]);
            Sample {
                term,
                at: of(Node::Coordinate),
                normal: of(Node::Normal),
                values,
            }
        };
        (0..points.count).map(sample).collect()
    }
}

pub fn singular_points(
    problem: &Problem,
    graph: &mut Graph,
    scales: &[f64],
) -> Result<Vec<SingularPoint>> {
    let space: Vec<usize> = (0..problem.coordinates.len())
        .filter(|&axis| problem.coordinates[axis].kind == Kind::Space)
        .collect();
    let Ok(axes) = <[usize; 2]>::try_from(space) else {
        return Ok(Vec::new());
    };
    let is_boundary = |term: &&Term| term.kind == TermKind::Boundary;
    let terms: Vec<&Term> = problem.terms.iter().filter(is_boundary).collect();
    let (mut readers, mut samples) = (Vec::new(), Vec::new());
    for (index, term) in terms.iter().enumerate() {
        let points = term.region.fixed_sample(POINTS.div_ceil(terms.len()))?;
        let reader = Reader::new(graph, term, axes);
        samples.extend(reader.read(problem, index, points.clone()));
        readers.push((reader, points.select(&[0])));
    }

    let size = axes.map(|axis| problem.coordinates[axis].hi - problem.coordinates[axis].lo);
    let mut places: Vec<Vector> = Vec::new();
    let mut add = |place: Vector| {
        let apart =
            |other: &Vector| (0..2).any(|i| (place[i] - other[i]).abs() > SAME_CORNER * size[i]);
        if places.iter().all(apart) {
            places.push(place);
        }
    };
    for here in &samples {
        if let Some(next) = following(&samples, here, |_| true)
            .filter(|next| dot(from_to(here.at, next.at), here.normal) > 0.0)
        {
            corner(here, next).into_iter().for_each(&mut add);
        }
        let scales = scales.iter().enumerate();
        for (field, scale) in scales.filter(|it| here.values[it.0].is_finite()) {
            let Some(next) = following(&samples, here, |other| other.values[field].is_finite())
            else {
                continue;
            };
            let gap = from_to(here.at, next.at);
            let jump = (next.values[field] - here.values[field]).abs();
            if jump < LEAST_JUMP * scale || (0..2).any(|i| gap[i].abs() > NEIGHBOURS * size[i]) {
                continue;
            }
            // To tell a jump from steep data, compare both sides' formulas where they meet.
            let value = |sample: &Sample, at: Vector| {
                let (reader, template) = &readers[sample.term];
                let mut point = template.clone();
                (0..2).for_each(|i| point.coordinates[axes[i]][0] = at[i]);
                reader.read(problem, sample.term, point)[0].values[field]
            };
            let along = |from: Vector, to: Vector, share: f64| {
                [0, 1].map(|i| from[i] + share * (to[i] - from[i]))
            };
            let place = corner(here, next).unwrap_or_else(|| {
                let (mut lo, mut hi) = (here.at, next.at);
                for _ in 0..BISECTIONS {
                    let middle = along(lo, hi, 0.5);
                    let is_before = match here.term == next.term {
                        true => (value(here, middle) - here.values[field]).abs() < jump / 2.0,
                        false => holds(terms[here.term], &readers[here.term].1, axes, middle),
                    };
                    *if is_before { &mut lo } else { &mut hi } = middle;
                }
                lo
            });
            let [before, after] =
                [here, next].map(|side| value(side, along(place, side.at, BESIDE)));
            if Tolerance::CORNER.clashes((after - before).abs(), *scale) {
                add(place);
            }
        }
    }
    places.truncate(MOST);
    Ok(places
        .into_iter()
        .map(|place| SingularPoint {
            at: vec![(axes[0], place[0]), (axes[1], place[1])],
            spread: None,
        })
        .collect())
}

/// Whether a place on the boundary belongs to the term.
fn holds(term: &Term, template: &Points, axes: [usize; 2], at: Vector) -> bool {
    let mut point = template.clone();
    (0..2).for_each(|i| point.coordinates[axes[i]][0] = at[i]);
    !term.region.accepted(&point).is_empty()
}

/// The nearest sample ahead, walking with the domain on the left.
fn following<'a>(
    samples: &'a [Sample],
    here: &Sample,
    counts: impl Fn(&Sample) -> bool,
) -> Option<&'a Sample> {
    let tangent = [-here.normal[1], here.normal[0]];
    let ahead = samples
        .iter()
        .map(|other| (other, from_to(here.at, other.at)))
        .filter(|&(other, gap)| dot(gap, tangent) > 0.0 && counts(other));
    ahead
        .min_by(|a, b| dot(a.1, a.1).total_cmp(&dot(b.1, b.1)))
        .map(|(other, _)| other)
}

/// Where the two samples' tangents cross, if the boundary turns between them.
fn corner(a: &Sample, b: &Sample) -> Option<Vector> {
    let (tangent, gap) = ([-a.normal[1], a.normal[0]], from_to(a.at, b.at));
    let distance = dot(gap, b.normal) / dot(tangent, b.normal);
    let meets = dot(a.normal, b.normal).abs() < TURN && distance.powi(2) < 4.0 * dot(gap, gap);
    meets.then(|| [0, 1].map(|i| a.at[i] + distance * tangent[i]))
}
