//! Counts, at points of each piece of the boundary, the conditions that are needed and given.

use rustc_hash::FxHashSet;

use crate::analysis::orders::{self, Place, Read, Row, Slopes};
use crate::geometry::{BoundaryPiece, Kind, Points, Region};
use crate::lint::blocks::{Block, fields_where};
use crate::lint::demand::{Demand, Edge};
use crate::lint::given::{self, Given, PLENTY, STEP};
use crate::lint::{Subject, phrases};
use crate::problem::{Problem, TermKind};
use crate::symbolic::Node;

const POINTS: usize = 64;
/// The most sides and named shapes that are sampled one by one, and the most blocks at a point.
const MAX_PIECES: usize = 16;
const MAX_BLOCKS: usize = 64;

/// What a block needs and has at one point.
pub struct Tally {
    pub piece: usize,
    pub place: String,
    pub demand: Demand,
    pub supplied: usize,
    /// Whether a condition there reads a derivative.
    pub has_flux: bool,
    /// The fields to name, and an equation with the derivative that makes the demand.
    pub fields: Vec<usize>,
    pub term: usize,
    pub highest: String,
    pub is_system: bool,
}

impl Tally {
    pub fn need(&self) -> usize {
        if self.demand.is_singular {
            0
        } else {
            self.demand.order / 2 + self.demand.inflow
        }
    }
}

/// The parts of the boundary that `on` can name, and the whole if they may leave some out.
pub fn pieces(problem: &Problem) -> Option<Vec<(Option<String>, Region)>> {
    let (domain, mut named) = (problem.domain()?, Vec::new());
    for (coordinate, axis) in problem.coordinates.iter().enumerate() {
        for (value, is_pole) in [axis.lo, axis.hi].into_iter().zip(axis.poles) {
            // The centre of a radial problem may hold all of its conditions.
            if axis.kind == Kind::Space && !axis.periodic && (!is_pole || domain.dimension() == 1) {
                let piece = BoundaryPiece::Plane { coordinate, value };
                named.push((format!("{} = {value}", axis.name), piece));
            }
        }
    }
    let is_box = problem.home_of([]) == Region::interior(&problem.coordinates);
    let shapes = problem
        .named_shapes()
        .filter(|_| !is_box && domain.dimension() > 1);
    named.extend(
        shapes.map(|(name, shape)| (name.to_owned(), BoundaryPiece::Surface(shape.clone()))),
    );
    let is_complete = is_box && named.len() <= MAX_PIECES;
    if is_box && !is_complete {
        named.clear();
    }
    named.truncate(MAX_PIECES);
    let region = |(name, piece)| Some((Some(name), domain.boundary(&[piece], &[]).ok()?));
    let mut pieces: Vec<_> = named.into_iter().filter_map(region).collect();
    if !is_complete {
        pieces.extend(domain.boundary(&[], &[]).ok().map(|whole| (None, whole)));
    }
    (!pieces.is_empty()).then_some(pieces)
}

fn inward(problem: &Problem, points: &Points, steps: f64) -> Points {
    let mut moved = points.clone();
    let columns = moved.coordinates.iter_mut().zip(&points.normals);
    for ((column, normals), axis) in columns.zip(&problem.coordinates) {
        for (at, normal) in column.iter_mut().zip(normals) {
            *at -= steps * STEP * (axis.hi - axis.lo) * normal;
        }
    }
    moved
}

pub fn survey(
    subject: &Subject,
    rows: &[Row],
    given: &Given,
    (piece, region): (usize, &Region),
) -> Option<Vec<Tally>> {
    let problem = &subject.problem;
    let count = POINTS.max(region.sides().len().min(4 * POINTS));
    let all = region.fixed_sample(count).ok()?;
    let inside = inward(problem, &all, 1.0);
    let (sites, points) = orders::sites(&problem.terms, &all, |term| match term.kind {
        TermKind::Equation => term.region.picks(&inside),
        TermKind::Boundary => term.region.picks(&all),
        _ => Vec::new(),
    });
    let near = [1.0, 2.0].map(|steps| inward(problem, &points, steps));
    let of_kind = |kind| rows.iter().filter(move |row| row.kind == kind);
    let slopes = |kind, points| Slopes::at(problem, of_kind(kind), points);
    let on_edge = slopes(TermKind::Boundary, &points);
    let slopes = near.each_ref().map(|near| slopes(TermKind::Equation, near));
    let built_in = given.ansatz_orders(subject, &near);
    // In a steady 1-D problem the spare ones are counted once for both ends.
    let mut remote = Vec::from_iter(rows);
    remote.retain(|row| holds_at_all_times(problem, row) && !is_spare(problem, row));
    let mut tallies = Vec::new();
    for site in &sites {
        let (point, conditions) = (site.point, site.rows(rows, TermKind::Boundary));
        let normal = points.normals.iter().map(|column| column[point]).collect();
        let edge = Edge {
            problem,
            slopes: &slopes,
            point,
            normal,
        };
        let blocks = Block::split(problem, &site.rows(rows, TermKind::Equation));
        for block in blocks.iter().take(MAX_BLOCKS) {
            if !block.is_square(problem) || given.is_observed(block) {
                continue;
            }
            let Some(demand) = edge.demand(block, given.direction(block)) else {
                continue;
            };
            let is_held = |read: &Read| block.holds(read.field);
            let mut own = conditions.clone();
            own.retain(|row| row.reads.iter().any(is_held));
            let lands_here = |read: &Read| is_held(read) && lands_at(problem, read, &points, point);
            let lands = |row: &&&Row| {
                site.terms.binary_search(&row.term).is_err() && row.reads.iter().any(lands_here)
            };
            let by_ansatz = |field| Some(built_in.get(field)?[point]);
            let mut supplied = orders::rank(&own, is_held, |read| on_edge.of(read, point))
                + remote.iter().filter(lands).count()
                + block.all.iter().filter_map(by_ansatz).sum::<usize>();
            if is_customary(problem, block, &own) {
                supplied += PLENTY;
            }
            let (fields, row, read) = culprits(block, &own)?;
            tallies.push(Tally {
                piece,
                place: phrases::spell(problem, &points, point, |kind| kind != Kind::Parameter),
                demand,
                supplied,
                has_flux: own.iter().flat_map(|it| &it.reads).any(|it| it.space > 0),
                fields,
                term: row.term,
                highest: problem.derivative_name(read.field, &read.derivative),
                is_system: block.fields.len() > 1,
            });
        }
    }
    Some(tallies)
}

fn holds_at_all_times(problem: &Problem, row: &Row) -> bool {
    let is_steady = problem.coordinates[0].kind != Kind::Time;
    row.kind == TermKind::Boundary
        || row.kind == TermKind::Condition
            && (is_steady || given::has_free(problem, row, Kind::Time))
}

pub fn is_line(problem: &Problem) -> bool {
    problem
        .domain()
        .is_some_and(|domain| domain.dimension() == 1)
}

/// Whether a row is a `condition` of a 1-D problem that can stand in at either end.
fn is_spare(problem: &Problem, row: &Row) -> bool {
    let is_at_an_end = |read: &Read| given::is_at_an_end(problem, read);
    let is_steady = problem.coordinates[0].kind != Kind::Time;
    row.kind == TermKind::Condition
        && is_line(problem)
        && (is_steady || !row.reads.iter().any(is_at_an_end))
}

/// How many such rows a group has, less one for each `unknown` that an integral among them fixes.
pub fn spare_conditions(problem: &Problem, rows: &[Row], given: &Given, group: usize) -> usize {
    let mut own = given.rows_of(group, rows);
    let unknowns = orders::sorted(own.iter().flat_map(|row| &row.unknowns)).len();
    own.retain(|row| holds_at_all_times(problem, row) && is_spare(problem, row));
    let is_integral = |row: &&&Row| row.reads.iter().any(|read| read.place == Place::Integrated);
    own.len() - own.iter().filter(is_integral).count().min(unknowns)
}

/// Whether a value elsewhere can be that at a point.
fn lands_at(problem: &Problem, read: &Read, points: &Points, point: usize) -> bool {
    let axes = problem.coordinates.iter().zip(&points.coordinates);
    matches!(read.place, Place::Elsewhere(_))
        && axes.enumerate().all(|(axis, (it, column))| {
            read.fixed(axis)
                .is_none_or(|at| (at - column[point]).abs() <= it.tolerance())
        })
}

/// Whether a viscous flow has an outlet that gives only the pressure, or a wall that gives only the
/// normal velocity. Both are usual, and leave the rest to the smoothness of the network.
fn is_customary(problem: &Problem, block: &Block, conditions: &[&Row]) -> bool {
    let reads = || block.local();
    let is_pressure =
        |field: usize| reads().all(|read| read.field != field || read.time == 0 && read.space < 2);
    let is_outlet = |row: &&Row| {
        row.reads
            .iter()
            .all(|read| block.fields.contains(&read.field) && is_pressure(read.field))
    };
    let is_slip = |row: &&Row| {
        let has_normal = |read: &Read| {
            (problem.graph.reachable(&[read.slope]).iter())
                .any(|&e| matches!(problem.graph.node(e), Node::Normal(_)))
        };
        let is_normal_part = |read: &Read| read.derivative.order() == 0 && has_normal(read);
        row.reads.len() > 1 && row.reads.iter().all(is_normal_part)
    };
    !conditions.is_empty()
        && block.fields.iter().any(|&field| is_pressure(field))
        && reads().any(|read| read.space > 1)
        && (conditions.iter().all(is_outlet) || conditions.iter().any(is_slip))
}

/// The fields of highest order, preferring those that no condition reads, and where the first has it.
fn culprits<'a>(block: &Block<'a>, conditions: &[&Row]) -> Option<(Vec<usize>, &'a Row, &'a Read)> {
    let set: FxHashSet<usize> = conditions.iter().flat_map(|row| row.fields()).collect();
    let reads = || (block.rows.iter()).flat_map(|&row| row.local().map(move |read| (row, read)));
    let merit = |read: &Read| (read.space.min(2), !set.contains(&read.field), read.space);
    let best = block.local().map(merit).max()?;
    let fields = fields_where(block.local(), |read| merit(read) == best);
    let (row, read) = reads().find(|(_, read)| read.field == fields[0] && merit(read) == best)?;
    Some((fields, row, read))
}
