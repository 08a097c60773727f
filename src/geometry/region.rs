//! Parts of the box that terms hold on. A region that exists has points: its constructors check.
//!
//! Errors carry no span; the caller knows which clause they belong to.

use super::bounds::{self, Interval};
use super::{Coordinate, Kind, Points};
use crate::diagnostic::{Diagnostic, Result};
use crate::symbolic::{Evaluator, Expr, Graph};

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
        if axis.kind != Kind::Space {
            let error = Diagnostic::error(
                "empty-region",
                format!("`{name}` is not a space coordinate, so it has no boundary"),
            );
            return Err(match axis.kind {
                Kind::Time => error.help("a condition at the start time is written with `initial`"),
                _ => error,
            });
        }
        if axis.periodic {
            return Err(empty(format!(
                "`{name}` is periodic, so its ends are not boundary"
            ))
            .help("every field is already periodic there: remove this condition, or `periodic`"));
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

    pub(super) fn outward(self) -> f64 {
        if self.upper { 1.0 } else { -1.0 }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Region {
    pub(super) part: Part,
    /// The whole box.
    pub(super) extent: Vec<Interval>,
    /// The box that candidates are drawn from: `extent`, cut to what the filters allow.
    pub(super) bounds: Vec<Interval>,
    /// The coordinates whose logarithms are spread evenly.
    pub(super) logarithmic: Vec<usize>,
    /// `where` conditions, all of which must hold.
    filters: Vec<Evaluator>,
    /// Pieces of sides that `on rest` leaves to other statements.
    claims: Vec<Claim>,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Part {
    Interior,
    /// The lower side of the time coordinate. It has no normal.
    Initial(Side),
    /// Sorted, without repeats.
    Boundary(Vec<Side>),
}

#[derive(Clone, Debug, PartialEq)]
struct Claim {
    sides: Vec<Side>,
    filters: Vec<Evaluator>,
}

impl Region {
    fn new(coordinates: &[Coordinate], part: Part) -> Self {
        let extent: Vec<Interval> = coordinates
            .iter()
            .map(|axis| Interval::new(axis.lo, axis.hi))
            .collect();
        Self {
            part,
            bounds: extent.clone(),
            extent,
            logarithmic: (0..coordinates.len())
                .filter(|&axis| coordinates[axis].log)
                .collect(),
            filters: Vec::new(),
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
            empty("`initial` needs a time coordinate").help("declare one, as in `time t in [0, 1]`")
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
            return Err(empty("the domain has no boundary").help(if has_space {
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

    /// `on rest`: the sides named beside it, and every boundary point outside the `taken` regions,
    /// which come from statements with an `on` or a `where` and no `rest` of their own.
    pub fn rest(coordinates: &[Coordinate], named: &[Side], taken: &[&Region]) -> Result<Self> {
        let mut sides = Side::all(coordinates);
        let mut region = Self::boundary(coordinates, &sides)?;
        for other in taken {
            let mut claimed = other.sides().to_vec();
            claimed.retain(|side| !named.contains(side));
            if other.filters.is_empty() {
                sides.retain(|side| claimed.binary_search(side).is_err());
            } else {
                region.claims.push(Claim {
                    sides: claimed,
                    filters: other.filters.clone(),
                });
            }
        }
        let left = !sides.is_empty();
        region.part = Part::Boundary(sides);
        if left && region.has_points() {
            Ok(region)
        } else {
            Err(empty("no boundary is left for `rest`")
                .help("the other `boundary` statements already cover all of it"))
        }
    }

    /// `where condition`. The condition reads coordinates, and on a boundary the normal.
    pub fn filtered(mut self, graph: &Graph, condition: Expr) -> Result<Self> {
        bounds::narrow(graph, condition, &mut self.bounds);
        self.filters.push(Evaluator::new(graph, &[condition]));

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
        let has_measure = match &mut self.part {
            Part::Interior => flat.is_empty(),
            Part::Initial(side) => survives(side),
            Part::Boundary(sides) => {
                sides.retain(survives);
                !sides.is_empty()
            }
        };
        if !has_measure {
            return Err(empty("this condition leaves the region empty")
                .help("compare it with the intervals of the coordinates"));
        }
        if !self.has_points() {
            return Err(no_point_found());
        }
        Ok(self)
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

    /// The sides that a boundary region lies on. Other regions have none.
    pub fn sides(&self) -> &[Side] {
        match &self.part {
            Part::Boundary(sides) => sides,
            Part::Interior | Part::Initial(_) => &[],
        }
    }

    /// Whether some candidates may have to be rejected.
    pub(super) fn rejects(&self) -> bool {
        !(self.filters.is_empty() && self.claims.is_empty())
    }

    /// The rows of `candidates` that lie in the region.
    pub(super) fn accepted(&self, candidates: &Points) -> Vec<usize> {
        let mut keep = passes(&self.filters, candidates);
        for claim in &self.claims {
            let claimed = passes(&claim.filters, candidates);
            for side in &claim.sides {
                for (row, &normal) in candidates.normals[side.coordinate].iter().enumerate() {
                    keep[row] &= !(claimed[row] && normal == side.outward());
                }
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

fn empty(message: impl Into<String>) -> Diagnostic {
    Diagnostic::error("empty-region", message)
}

pub(super) fn no_point_found() -> Diagnostic {
    empty("no point was found in this region").help(
        "it is empty, or too small a share of the domain to sample; check the `where` condition",
    )
}
