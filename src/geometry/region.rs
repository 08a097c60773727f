//! Parts of the domain that terms hold on. A region that exists has points: its constructors check.
//!
//! Errors carry no span; the caller knows which clause they belong to.

use std::ops::Range;
use std::sync::Arc;

use super::cut::Cut;
use super::selection::Selection;
use super::{Coordinate, Kind, Points};
use crate::diagnostic::{Diagnostic, Result, Span};
use crate::symbolic::{Evaluator, Expr, Formula, Graph, Interval, Node, Ranges};

/// The code of the error for a region without points.
pub const EMPTY: &str = "empty-region";
/// Operations on intervals that may go into proving a region empty.
const PROOF_BUDGET: usize = 20_000;
const FEW_SIDES: usize = 20;

/// A flat side of the box: where one coordinate is at one of its ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Side {
    pub coordinate: usize,
    pub upper: bool,
}

impl Side {
    /// The side that `on COORDINATE = value` names.
    pub fn at(coordinates: &[Coordinate], coordinate: usize, value: f64) -> Result<Self> {
        let axis = &coordinates[coordinate];
        let Coordinate { name, lo, hi, .. } = axis;
        if let Some(error) = Self::obstacle(axis, value) {
            return Err(error);
        }
        let upper = [false, true]
            .into_iter()
            .zip([lo, hi])
            .find(|&(_, end)| (value - end).abs() <= axis.tolerance());
        upper
            .map(|(upper, _)| Self { coordinate, upper })
            .ok_or_else(|| {
                empty(format!("no boundary lies in the plane `{name} = {value}`")).help(format!(
                    "the sides are at `{name} = {lo}` and `{name} = {hi}`"
                ))
            })
    }

    /// Why no domain has a boundary in the plane where `axis` has this value.
    pub(super) fn obstacle(axis: &Coordinate, value: f64) -> Option<Diagnostic> {
        let name = &axis.name;
        if axis.kind != Kind::Space {
            let error = Diagnostic::error(
                "region",
                format!("`{name}` is not a space coordinate, so it has no boundary"),
            );
            return Some(match axis.kind {
                Kind::Time => error.help("a condition at the start time is written with `initial`"),
                _ => error,
            });
        }
        let is_inside = (value - axis.lo).min(axis.hi - value) > axis.tolerance();
        (axis.periodic && !is_inside).then(|| {
            empty(format!(
                "`{name}` is periodic, so its ends are not boundary"
            ))
            .help("every field is already periodic there: remove this condition, or `periodic`")
        })
    }

    /// The whole boundary: both ends of every space coordinate that is not periodic.
    pub fn all(coordinates: &[Coordinate]) -> Vec<Self> {
        let walled = coordinates
            .iter()
            .enumerate()
            .filter(|(_, axis)| axis.kind == Kind::Space && !axis.periodic);
        walled
            .flat_map(|(coordinate, _)| [false, true].map(|upper| Self { coordinate, upper }))
            .filter(|side| !coordinates[side.coordinate].poles[usize::from(side.upper)])
            .collect()
    }

    /// The outward normal's component along a coordinate.
    pub fn normal(self, axis: usize) -> f64 {
        if axis == self.coordinate {
            self.outward()
        } else {
            0.0
        }
    }

    pub(super) fn outward(self) -> f64 {
        if self.upper { 1.0 } else { -1.0 }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Region {
    pub(super) part: Part,
    /// The indices of the space coordinates, and those coordinates.
    pub(super) space: Range<usize>,
    pub(super) axes: Arc<[Coordinate]>,
    /// The part of space, where shapes have a say in it.
    pub(super) cut: Option<Arc<Cut>>,
    /// The whole box.
    pub(super) extent: Vec<Interval>,
    /// The box that candidates are drawn from: `extent`, cut to what the filters allow.
    pub(super) bounds: Vec<Interval>,
    /// The coordinates whose logarithms are spread evenly.
    pub(super) logarithmic: Vec<usize>,
    /// Those that take only some values, with those.
    pub(super) listed: Vec<(usize, Vec<f64>)>,
    /// `where` conditions, all of which must hold.
    pub(super) filters: Vec<Evaluator>,
    /// Those of them that read only coordinates.
    pub(super) tests: Vec<Formula>,
    /// Pieces of the boundary that `on rest` leaves to other statements.
    pub(super) claims: Vec<Claim>,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Part {
    Interior,
    /// The lower side of the time coordinate. It has no normal.
    Initial(Side),
    /// Sorted, without repeats. A region with a cut has none.
    Boundary(Vec<Side>),
}

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Claim {
    pub part: Claimed,
    pub filters: Vec<Evaluator>,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Claimed {
    Sides(Vec<Side>),
    Selection(Selection),
}

impl Region {
    pub(super) fn new(coordinates: &[Coordinate], part: Part) -> Self {
        let extent: Vec<Interval> = coordinates
            .iter()
            .map(|axis| Interval::new(axis.lo, axis.hi))
            .collect();
        let is_space = |axis: &&Coordinate| axis.kind == Kind::Space;
        let axes: Arc<[Coordinate]> = coordinates.iter().filter(is_space).cloned().collect();
        let first = coordinates
            .iter()
            .take_while(|axis| !is_space(axis))
            .count();
        Self {
            part,
            space: first..first + axes.len(),
            axes,
            cut: None,
            bounds: extent.clone(),
            extent,
            logarithmic: (0..coordinates.len())
                .filter(|&axis| coordinates[axis].log)
                .collect(),
            listed: coordinates
                .iter()
                .map(|axis| axis.values.clone())
                .enumerate()
                .filter(|it| !it.1.is_empty())
                .collect(),
            filters: Vec::new(),
            tests: Vec::new(),
            claims: Vec::new(),
        }
    }

    /// Inside the domain, at all times.
    pub fn interior(coordinates: &[Coordinate]) -> Self {
        Self::new(coordinates, Part::Interior)
    }

    /// The domain at the start time.
    pub fn initial(coordinates: &[Coordinate]) -> Result<Self> {
        let time = coordinates.iter().position(|axis| axis.kind == Kind::Time);
        let coordinate = time.ok_or_else(|| {
            Diagnostic::error("region", "`initial` needs a time coordinate").help("declare one, as in `time t in [0, 1]`; for a value at an end of space, write `boundary u = 1 on x = 0`")
        })?;
        Ok(Self::new(
            coordinates,
            Part::Initial(Side {
                coordinate,
                upper: false,
            }),
        ))
    }

    /// The union of `sides`, at all times. [`Side::all`] gives the whole boundary.
    pub fn boundary(coordinates: &[Coordinate], sides: &[Side]) -> Result<Self> {
        if sides.is_empty() {
            let has_space = coordinates.iter().any(|axis| axis.kind == Kind::Space);
            return Err(Diagnostic::error(if has_space { EMPTY } else { "region" }, "the domain has no boundary").help(if has_space {
                "every space coordinate is periodic, so no boundary condition is needed"
            } else {
                "there is no `space` coordinate; a condition at the start time is written with `initial`"
            }));
        }
        let mut sides = sides.to_vec();
        sides.sort_unstable();
        sides.dedup();
        Ok(Self::new(coordinates, Part::Boundary(sides)))
    }

    /// [`Domain::rest`](super::Domain::rest) on the box.
    pub(super) fn rest(coordinates: &[Coordinate], named: &[Side], taken: &[&Region]) -> Placed {
        let mut sides = Side::all(coordinates);
        let mut region = Self::boundary(coordinates, &sides)?;
        for other in taken {
            let mut claimed = other.sides().to_vec();
            claimed.retain(|side| !named.contains(side));
            if other.filters.is_empty() {
                sides.retain(|side| claimed.binary_search(side).is_err());
            } else {
                region.claims.push(Claim {
                    part: Claimed::Sides(claimed),
                    filters: other.filters.clone(),
                });
            }
        }
        if sides.is_empty() {
            return Err(no_rest().into());
        }
        region.part = Part::Boundary(sides);
        region.sampled().map_err(unless_covered)
    }

    /// `where condition`. The condition reads coordinates, and on a boundary the normal.
    pub fn filtered(mut self, graph: &Graph, condition: Expr) -> Placed {
        graph.narrow(condition, &mut self.bounds);
        self.filters.push(Evaluator::new(graph, &[condition]));
        self.tests
            .extend(Formula::new(&mut graph.clone(), condition));

        let flat: Vec<usize> = (0..self.bounds.len())
            .filter(|&axis| self.bounds[axis].length() <= 0.0)
            .collect();
        let (extent, bounds) = (&self.extent, &self.bounds);
        let survives = |side: &Side| {
            let (whole, allowed) = (extent[side.coordinate], bounds[side.coordinate]);
            let gap = if side.upper {
                whole.hi - allowed.hi
            } else {
                allowed.lo - whole.lo
            };
            // The bounds are rounded, so a near miss is left for the filter to judge.
            let slack = 1e-9 * whole.length();
            gap <= slack
                && allowed.length() >= -slack
                && flat.iter().all(|&axis| axis == side.coordinate)
        };
        let window = &self.bounds[self.space.clone()];
        let mut cut_survives = true;
        if let Some(cut) = self
            .cut
            .as_ref()
            .filter(|_| *window != extent[self.space.clone()])
        {
            self.cut = cut.narrowed(window).map(Arc::new);
            cut_survives = self.cut.is_some();
        }
        let has_measure = cut_survives
            && match &mut self.part {
                Part::Boundary(_) if self.cut.is_some() => {
                    flat.iter().all(|axis| self.space.contains(axis))
                }
                Part::Interior => flat.is_empty(),
                Part::Initial(side) => survives(side),
                Part::Boundary(sides) => {
                    sides.retain(survives);
                    !sides.is_empty()
                }
            };
        if !has_measure || self.never_meets(graph, condition) {
            return Err(empty("no part of it passes this test")
                .help("compare it with the intervals of the coordinates")
                .into());
        }
        self.sampled()
    }

    pub(super) fn sampled(self) -> Placed {
        self.has_points()
            .then_some(self)
            .ok_or_else(|| RegionError::NoPointFound(no_point_found()))
    }

    /// Whether intervals prove that no point satisfies `condition`.
    fn never_meets(&self, graph: &Graph, condition: Expr) -> bool {
        let is_outside = |cell: &[Interval]| match self.cut.as_deref() {
            Some(Cut::Volume(volume)) => {
                volume.shape.covers(&cell[self.space.clone()]) == Some(false)
            }
            _ => false,
        };
        let mut ranges = Ranges::new(graph, &[condition]);
        self.hulls().iter().all(|(side, hull)| {
            let normal = |e| match (graph.node(e), side) {
                (&Node::Normal(axis), Some(side)) => Interval::point(side.normal(axis)),
                _ => Interval::ALL,
            };
            ranges.everywhere(hull, normal, PROOF_BUDGET, |ranges, cell| {
                ranges.of(condition) == Interval::ZERO || is_outside(cell)
            })
        })
    }

    /// The region between two times, if it has points there. An initial region moves to `start`.
    pub fn during(&self, start: f64, end: f64) -> Option<Self> {
        let (mut region, allowed) = (self.clone(), self.bounds[0]);
        region.extent[0] = Interval::new(start, end);
        region.bounds[0] = match self.part {
            Part::Initial(_) => region.extent[0],
            _ => Interval::new(allowed.lo.max(start), allowed.hi.min(end)),
        };
        (region.bounds[0].length() > 0.0 && region.has_points()).then_some(region)
    }

    /// The number of coordinates that vary over the region, time included.
    pub fn dimension(&self) -> usize {
        self.extent.len() - usize::from(self.part != Part::Interior)
    }

    /// The sides that a region on the boundary of an uncut box lies on. Other regions have none.
    pub fn sides(&self) -> &[Side] {
        match &self.part {
            Part::Boundary(sides) => sides,
            Part::Interior | Part::Initial(_) => &[],
        }
    }

    /// A box that holds the region.
    pub fn hull(&self) -> Vec<Interval> {
        let mut hull = self.bounds.clone();
        if let Some(Cut::Volume(volume)) = self.cut.as_deref() {
            for (side, bound) in hull[self.space.clone()]
                .iter_mut()
                .zip(&*volume.shape.bounds)
            {
                *side = side.within(*bound);
            }
        }
        match (&self.part, self.sides()) {
            (&Part::Initial(side), _) | (_, &[side]) => self.flattened(hull, side),
            _ => hull,
        }
    }

    /// Boxes that together hold the region: one for each of its sides, if it has a few.
    pub fn hulls(&self) -> Vec<(Option<Side>, Vec<Interval>)> {
        let on = |&side: &Side| (Some(side), self.flattened(self.hull(), side));
        match self.sides().len() {
            1..=FEW_SIDES => self.sides().iter().map(on).collect(),
            _ => vec![(None, self.hull())],
        }
    }

    fn flattened(&self, mut hull: Vec<Interval>, side: Side) -> Vec<Interval> {
        let Interval { lo, hi } = self.extent[side.coordinate];
        hull[side.coordinate] = Interval::point(if side.upper { hi } else { lo });
        hull
    }

    /// Whether some candidates may have to be rejected.
    pub(super) fn rejects(&self) -> bool {
        !(self.cut.is_none() && self.filters.is_empty() && self.claims.is_empty())
    }

    /// The rows of `candidates` that lie in the region.
    pub fn accepted(&self, candidates: &Points) -> Vec<usize> {
        let mut keep = passes(&self.filters, candidates);
        for claim in &self.claims {
            let claimed = passes(&claim.filters, candidates);
            match (&claim.part, self.cut.as_deref()) {
                (Claimed::Sides(sides), _) => {
                    for side in sides {
                        for (row, &normal) in candidates.normals[side.coordinate].iter().enumerate()
                        {
                            keep[row] &= !(claimed[row] && normal == side.outward());
                        }
                    }
                }
                (Claimed::Selection(selection), Some(Cut::Surface(surface))) => {
                    let mut probe = surface.probe();
                    for row in (0..candidates.count).filter(|&row| claimed[row]) {
                        probe.move_to(candidates, row);
                        keep[row] &= !selection.picks(&probe);
                    }
                }
                (Claimed::Selection(_), _) => {}
            }
        }
        (0..candidates.count).filter(|&row| keep[row]).collect()
    }
}

fn passes(filters: &[Evaluator], points: &Points) -> Vec<bool> {
    let mut passes = vec![true; points.count];
    for truth in filters.iter().flat_map(|filter| points.evaluate(filter)) {
        for (passes, truth) in passes.iter_mut().zip(truth) {
            *passes &= truth != 0.0;
        }
    }
    passes
}

pub(super) fn no_rest() -> Diagnostic {
    empty("no boundary is left for `rest`")
        .help("the other `boundary` statements already cover all of it")
}

/// Why sampling found no point for `rest`.
pub(super) fn unless_covered(_: RegionError) -> RegionError {
    let help = "the other `boundary` statements seem to cover all of the boundary";
    RegionError::NoPointFound(no_point_found().help(help))
}

pub type Placed = std::result::Result<Region, RegionError>;

#[derive(Debug)]
pub enum RegionError {
    /// The region is invalid, or is proved [`EMPTY`].
    Certain(Diagnostic),
    /// Sampling found no point, though there may be some.
    NoPointFound(Diagnostic),
}

impl RegionError {
    pub fn at(self, span: Span) -> Self {
        match self {
            Self::Certain(error) => Self::Certain(error.at(span)),
            Self::NoPointFound(error) => Self::NoPointFound(error.at(span)),
        }
    }
}

impl From<Diagnostic> for RegionError {
    fn from(error: Diagnostic) -> Self {
        Self::Certain(error)
    }
}

impl From<RegionError> for Diagnostic {
    fn from(error: RegionError) -> Self {
        let (RegionError::Certain(error) | RegionError::NoPointFound(error)) = error;
        error
    }
}

pub(super) fn empty(message: impl Into<String>) -> Diagnostic {
    Diagnostic::error(EMPTY, message)
}

pub(super) fn no_point_found() -> Diagnostic {
    empty("no point found in this region").help(
        "it may have none, or be too small a share of the domain to sample; check its shapes and its `where`",
    )
}
