//! The domain, and the regions that statements make of it. Each is cut to the shapes `within`.
//!
//! Errors carry no span; the caller knows which clause they belong to.

use std::sync::Arc;

use super::cut::Cut;
use super::region::{Claim, Claimed, Part, Placed, Region, Side, empty, no_rest, unless_covered};
use super::selection::{BoundaryPiece, Selection};
use super::shape::Shape;
use super::solid::Form;
use super::surface::Surface;
use super::volume::Volume;
use super::{Coordinate, Points};
use crate::diagnostic::Result;
use crate::random::Random;
use crate::symbolic::Interval;

/// Points tried around one that lies on a surface, enough to find the inside of a sharp corner.
const NEIGHBOURS: usize = 1024;

#[derive(Clone)]
pub struct Domain {
    coordinates: Arc<[Coordinate]>,
    /// The box of the space intervals.
    pub enclosure: Shape,
    shape: Shape,
}

impl Domain {
    /// The whole box.
    pub fn new(coordinates: &[Coordinate]) -> Self {
        let enclosure = Region::interior(coordinates).enclosure();
        Self {
            coordinates: coordinates.into(),
            shape: enclosure.clone(),
            enclosure,
        }
    }

    pub fn cut_to(mut self, shape: Shape) -> Result<Self> {
        self.shape = self.narrowed(&[shape]);
        self.interior(&[]).map_err(|_| {
            empty("the domain is empty")
                .help("compare the shape with the `space` intervals, to which it is cut")
        })?;
        Ok(self)
    }

    pub fn dimension(&self) -> usize {
        self.enclosure.bounds.len()
    }

    fn narrowed(&self, within: &[Shape]) -> Shape {
        let shapes = within.iter().filter(|&shape| *shape != self.enclosure);
        shapes.fold(self.shape.clone(), |so_far, shape| so_far.cut(shape))
    }

    /// At all times.
    pub fn interior(&self, within: &[Shape]) -> Placed {
        self.filled(Region::interior(&self.coordinates), within)
    }

    /// At the start time.
    pub fn initial(&self, within: &[Shape]) -> Placed {
        self.filled(Region::initial(&self.coordinates)?, within)
    }

    fn filled(&self, mut region: Region, within: &[Shape]) -> Placed {
        let shape = self.narrowed(within);
        if shape == self.enclosure {
            return Ok(region);
        }
        region.cut =
            Volume::new(shape, &self.enclosure.bounds).map(|volume| Cut::Volume(volume).into());
        match region.cut.is_some() {
            true => region.sampled(),
            false => Err(empty("no part of the domain lies in this region")
                .help("compare its shapes with the domain; do they have the same unit?")
                .into()),
        }
    }

    /// What `on COORDINATE = value` names.
    pub fn plane(&self, coordinate: usize, value: f64) -> Result<BoundaryPiece> {
        if self.shape == self.enclosure {
            Side::at(&self.coordinates, coordinate, value)?;
        } else if let Some(error) = Side::obstacle(&self.coordinates[coordinate], value) {
            return Err(error);
        }
        Ok(BoundaryPiece::Plane { coordinate, value })
    }

    /// The sides of the box that some pieces are, if nothing is cut.
    fn sides(&self, pieces: &[BoundaryPiece], within: &[Shape]) -> Option<Vec<Side>> {
        let mut sides = Vec::new();
        for piece in pieces {
            match piece {
                &BoundaryPiece::Plane { coordinate, value } => {
                    sides.push(Side::at(&self.coordinates, coordinate, value).ok()?)
                }
                BoundaryPiece::Surface(shape) if *shape == self.enclosure => {
                    sides.extend(Side::all(&self.coordinates))
                }
                _ => return None,
            }
        }
        (self.narrowed(within) == self.enclosure).then_some(sides)
    }

    /// The whole boundary. Of the sides of the box that are none by default, it has those `named`.
    fn whole_boundary(&self, named: &[BoundaryPiece], within: &[Shape]) -> Selection {
        let whole = Region::interior(&self.coordinates);
        let mut walls = Side::all(&self.coordinates);
        for piece in named {
            if let &BoundaryPiece::Plane { coordinate, value } = piece {
                walls.extend(Side::at(&self.coordinates, coordinate, value));
            }
        }
        let sides = whole
            .space
            .clone()
            .flat_map(|coordinate| [false, true].map(|upper| Side { coordinate, upper }));
        Selection {
            except: sides
                .filter(|side| !walls.contains(side))
                .map(|side| whole.plane(side))
                .collect(),
            ..Selection::between(self.narrowed(within), self.shape.complement())
        }
    }

    fn surface(&self, selection: Selection) -> Option<Region> {
        let mut region = Region::new(&self.coordinates, Part::Boundary(Vec::new()));
        region.cut = Some(region.surface(selection)?.into());
        Some(region)
    }

    /// The boundary `on` some pieces; with none, all of it.
    pub fn boundary(&self, on: &[BoundaryPiece], within: &[Shape]) -> Result<Region> {
        match self.sides(on, within) {
            Some(_) if on.is_empty() => {
                return Region::boundary(&self.coordinates, &Side::all(&self.coordinates));
            }
            Some(sides) => return Region::boundary(&self.coordinates, &sides),
            None => {}
        }
        let selection = Selection {
            on: on.to_vec(),
            ..self.whole_boundary(on, within)
        };
        self.surface(selection).ok_or_else(|| {
            empty("no boundary lies here").help(
                "a surface is boundary where the domain lies on exactly one side of it; \
                 where two shapes meet inside the domain, write `interface`",
            )
        })
    }

    /// `on rest`: the pieces named beside it, and every boundary point outside the `taken` regions,
    /// which come from statements with an `on` or a `where` and no `rest` of their own.
    pub fn rest(&self, named: &[BoundaryPiece], within: &[Shape], taken: &[&Region]) -> Placed {
        if let Some(sides) = self.sides(named, within)
            && taken.iter().all(|other| other.cut.is_none())
        {
            return Region::rest(&self.coordinates, &sides, taken);
        }
        let (mut selection, mut claims) = (self.whole_boundary(named, within), Vec::new());
        for other in taken {
            let mut claimed = other.selection();
            claimed.except.extend_from_slice(named);
            if other.filters.is_empty() {
                selection.taken.push(claimed);
            } else {
                claims.push(Claim {
                    part: Claimed::Selection(claimed),
                    filters: other.filters.clone(),
                });
            }
        }
        let region = self
            .surface(selection)
            .map(|region| Region { claims, ..region });
        region
            .ok_or_else(no_rest)?
            .sampled()
            .map_err(unless_covered)
    }

    /// Where `first` ends and `second` begins. Each shape `beside` must lie on a side of it.
    pub fn interface(&self, [first, second]: &[Shape; 2], beside: &[Shape]) -> Result<Region> {
        let only = |own: &Shape, other: &Shape| self.shape.cut(own).cut(&other.complement());
        let selection = Selection {
            beside: beside.to_vec(),
            ..Selection::between(only(first, second), only(second, first))
        };
        self.surface(selection).ok_or_else(|| {
            empty("these shapes do not meet in the domain")
                .help("they must touch along a surface; if one holds the other, subtract it, as in `box - core`")
        })
    }
}

impl Region {
    fn enclosure(&self) -> Shape {
        Shape::of(Form::Cuboid, self.extent[self.space.clone()].to_vec())
    }

    fn plane(&self, Side { coordinate, upper }: Side) -> BoundaryPiece {
        let Interval { lo, hi } = self.extent[coordinate];
        BoundaryPiece::Plane {
            coordinate,
            value: if upper { hi } else { lo },
        }
    }

    /// What a boundary region lies on.
    fn selection(&self) -> Selection {
        if let Some(Cut::Surface(surface)) = self.cut.as_deref() {
            return surface.selection.clone();
        }
        let enclosure = self.enclosure();
        Selection {
            on: self.sides().iter().map(|&side| self.plane(side)).collect(),
            ..Selection::between(enclosure.clone(), enclosure.complement())
        }
    }

    fn surface(&self, selection: Selection) -> Option<Cut> {
        let tolerances = self.axes.iter().map(Coordinate::tolerance).collect();
        let surface = Surface::new(
            selection,
            &self.extent[self.space.clone()],
            self.space.start,
            tolerances,
        );
        Some(Cut::Surface(surface?.into()))
    }

    /// Its space part, even if that is the box or some of its sides.
    pub(super) fn as_cut(&self) -> Result<Arc<Cut>> {
        let cut = match (&self.cut, &self.part) {
            (Some(cut), _) => return Ok(cut.clone()),
            _ if self.space.is_empty() => None,
            (_, Part::Boundary(_)) => self.surface(self.selection()),
            _ => Volume::new(self.enclosure(), &self.extent[self.space.clone()]).map(Cut::Volume),
        };
        cut.map(Arc::new)
            .ok_or_else(|| empty("this region has no extent in space"))
    }

    /// For each point, whether its place in space is in the region, or as near as rounding explains.
    /// A periodic coordinate wraps. A surface stands for the whole box, and `where` is not applied.
    pub fn contains(&self, points: &Points) -> Vec<bool> {
        let shape = match self.cut.as_deref() {
            Some(Cut::Volume(volume)) => Some(&volume.shape),
            _ => None,
        };
        let mut cell = vec![Interval::UNIT; self.axes.len()];
        let mut contains = |row: usize| {
            let columns = self
                .axes
                .iter()
                .zip(&points.coordinates[self.space.clone()]);
            for (side, (axis, column)) in cell.iter_mut().zip(columns) {
                let (whole, mut x) = (Interval::new(axis.lo, axis.hi), column[row]);
                let is_inside = whole.grown(axis.tolerance()).touches(Interval::new(x, x));
                if !is_inside && axis.periodic {
                    x = axis.lo + (x - axis.lo).rem_euclid(whole.length());
                } else if !is_inside {
                    return false;
                }
                *side = Interval::new(x, x)
                    .grown(2.0 * axis.tolerance())
                    .within(whole);
            }
            shape.is_none_or(|shape| shape.covers(&cell).unwrap_or_else(|| enters(shape, &cell)))
        };
        (0..points.count).map(&mut contains).collect()
    }

    /// The points that it [`contains`](Self::contains).
    pub fn rows_inside(&self, points: &Points) -> Vec<usize> {
        let inside = self.contains(points);
        (0..points.count).filter(|&row| inside[row]).collect()
    }
}

/// Whether some volume of the cell is in the shape. Where surfaces coincide, touching them is not enough.
fn enters(shape: &Shape, cell: &[Interval]) -> bool {
    let (mut point, mut random) = (vec![0.0; cell.len()], Random::new(0));
    (0..NEIGHBOURS).any(|_| {
        point
            .iter_mut()
            .zip(cell)
            .for_each(|(x, side)| *x = side.at(random.uniform()));
        shape.holds(&point)
    })
}
