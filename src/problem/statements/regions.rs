//! `in`, `on` and `between`: where a condition holds.

use crate::diagnostic::{Diagnostic, Span};
use crate::geometry::{BoundaryPiece, Domain, EMPTY, Placed, Region, Shape};
use crate::problem::expr::lowering::Lowering;
use crate::problem::fault::{Check, fail};
use crate::problem::{Checker, TermKind};
use crate::syntax::ast::{self, Condition, ExprKind, Part};

/// What a region clause names.
#[derive(Default)]
pub struct Placement {
    within: Option<Shape>,
    between: Option<[Shape; 2]>,
    on: Vec<(BoundaryPiece, Span)>,
    pub rest: Option<Span>,
    span: Option<Span>,
}

impl Placement {
    pub fn inside(shape: Shape) -> Self {
        Self {
            within: Some(shape),
            ..Self::default()
        }
    }

    pub fn pieces(&self) -> Vec<BoundaryPiece> {
        self.on.iter().map(|(piece, _)| piece.clone()).collect()
    }

    /// Whether some part after `on` may hold a point.
    pub fn picks_some(&self, domain: &Domain, homes: &[Shape]) -> bool {
        let parts = self.on.len() + usize::from(self.rest.is_some());
        let picks = |(piece, _): &(BoundaryPiece, Span)| alone(domain, piece, homes).is_ok();
        parts > 1 && (self.rest.is_some() || self.on.iter().any(picks))
    }

    /// The region of a statement whose fields live on `homes`. For `rest` it is the whole boundary.
    pub fn region(
        &self,
        domain: &Domain,
        kind: TermKind,
        homes: &[Shape],
        keyword: Span,
    ) -> Placed {
        let build = |homes: &[Shape]| {
            let span = self.span.unwrap_or(keyword);
            let within = [homes, self.within.as_slice()].concat();
            match (kind, &self.between) {
                (_, Some(shapes)) => Ok(domain
                    .interface(shapes, homes)
                    .map_err(|error| error.at(span))?),
                (TermKind::Initial, _) => domain.initial(&within).map_err(|error| error.at(span)),
                (TermKind::Boundary, _) => {
                    // Refuse any empty piece, even if the others are not empty.
                    for (piece, span) in &self.on {
                        let alone = alone(domain, piece, homes).map_err(|error| error.at(*span))?;
                        if self.on.len() == 1 && self.rest.is_none() {
                            return Ok(alone);
                        }
                    }
                    let on = if self.rest.is_some() {
                        Vec::new()
                    } else {
                        self.pieces()
                    };
                    domain
                        .boundary(&on, homes)
                        .map_err(|error| error.at(keyword).into())
                }
                _ => domain.interior(&within).map_err(|error| error.at(span)),
            }
        };
        build(homes).or_else(|error| {
            build(&[])?;
            let span = Diagnostic::from(error).span.unwrap_or(keyword);
            let help =
                "a field holds only in its own shape; fields on two shapes meet in an `interface`";
            let message = "there is no place here where all of this statement's fields live";
            Err(Diagnostic::error(EMPTY, message).at(span).help(help).into())
        })
    }
}

fn alone(domain: &Domain, piece: &BoundaryPiece, homes: &[Shape]) -> Result<Region, Diagnostic> {
    if let &BoundaryPiece::Plane { coordinate, value } = piece {
        domain.plane(coordinate, value)?;
    }
    domain.boundary(std::slice::from_ref(piece), homes)
}

impl Checker<'_> {
    pub fn placement(
        &mut self,
        condition: &Condition,
        kind: TermKind,
        keyword: Span,
    ) -> Check<Placement> {
        const BETWEEN: &str = "end it with `between first, second`, where `n` points from the first shape into the second";
        let span = condition.region.as_ref().map(|clause| clause.span);
        let misplaced = |message, help| fail("region", span.unwrap_or(keyword), message, help);
        let mut placement = Placement::default();
        match (condition.region.as_ref().map(|clause| &clause.value), kind) {
            (Some(ast::Region::Between(first, second)), TermKind::Interface) => {
                placement.between = Some([self.shape(first)?, self.shape(second)?]);
            }
            (_, TermKind::Interface) => {
                return misplaced("an `interface` holds `between` two shapes", BETWEEN);
            }
            (None, _) => {}
            (Some(ast::Region::On(parts)), TermKind::Boundary) => {
                for part in parts {
                    if let Part::Surface(shape) = part {
                        self.read_meshes(shape);
                    }
                }
                placement = self.lowering()?.parts(parts)?;
            }
            (Some(ast::Region::On(_)), _) => {
                return misplaced(
                    "only a `boundary` holds `on` a side",
                    "write `boundary`, or narrow this one with `where`",
                );
            }
            (Some(ast::Region::Between(..)), _) => {
                return misplaced(
                    "only an `interface` holds `between` shapes",
                    "write `interface`, or narrow this one with `in`",
                );
            }
            (Some(ast::Region::In(_)), TermKind::Boundary) => {
                return misplaced(
                    "a `boundary` holds `on` a side, not `in` a shape",
                    "write `on x = 0`, or narrow it with `where`",
                );
            }
            (Some(ast::Region::In(shape)), _) => placement.within = Some(self.shape(shape)?),
        }
        Ok(Placement { span, ..placement })
    }
}

impl<'a> Lowering<'a> {
    /// What follows `on`.
    pub fn parts(&mut self, parts: &'a [Part]) -> Check<Placement> {
        let mut placement = Placement::default();
        for part in parts {
            match part {
                Part::Rest(span) => placement.rest = Some(*span),
                Part::Plane { coordinate, value } => placement.on.push((
                    self.plane(coordinate, value)?,
                    coordinate.span.to(value.span),
                )),
                Part::Surface(e) => placement.on.push((self.surface(e)?, e.span)),
            }
        }
        Ok(placement)
    }

    /// `hole` or `section[2]`
    fn surface(&mut self, e: &'a ast::Expr) -> Check<BoundaryPiece> {
        let ExprKind::Index { base, indices } = &e.kind else {
            return Ok(BoundaryPiece::Surface(self.shape(e)?));
        };
        let polygon = self.shape(base)?;
        let ([index], count @ 1..) = (indices.as_slice(), polygon.edges()) else {
            let help = "name a flat piece as in `on x = 0`, or narrow the surface with `where`";
            return fail(
                "index",
                e.span,
                "only a polygon has numbered edges, each with one number",
                help,
            );
        };
        self.reads(index)?;
        let number = self.whole(index, "an edge's number")?;
        if !(1..=count as i64).contains(&number) {
            let help =
                format!("edges count from 1 to {count}, each starting at the vertex of its number");
            return fail(
                "index",
                index.span,
                format!("this polygon has no edge {number}"),
                help,
            );
        }
        Ok(BoundaryPiece::Edge(polygon, number as usize - 1))
    }

    /// `coordinate = value`
    fn plane(&mut self, coordinate: &'a ast::Expr, value: &'a ast::Expr) -> Check<BoundaryPiece> {
        self.reads(coordinate)?;
        let named = self.value(coordinate)?;
        let Some(axis) = self.axis(&named) else {
            let help = "write `on x = 0`, or `on x[1] = 0` for a vector of coordinates";
            return fail(
                "region",
                coordinate.span,
                "`on` needs a single coordinate here",
                help,
            );
        };
        if let Some(sign) = self.infinity(value) {
            return Ok(BoundaryPiece::Plane {
                coordinate: axis,
                value: self.far_end(Some(axis), sign, value.span)?,
            });
        }
        self.reads(value)?;
        let place = self.scalar(value, "the position of a side")?;
        let (place, at) = self.at_rest(place, value.span)?;
        let is_followed = match &self.scope.chart {
            Some(chart) => chart.keeps_plane(self.graph, axis, (place, at)),
            None => self.graph.value(place).is_some(),
        };
        if !is_followed {
            return fail(
                "region",
                value.span,
                "no side of the domain stays at this place",
                "write it as the shape does, as in `domain interval(0, s)` and `on x = s`",
            );
        }
        Ok(BoundaryPiece::Plane {
            coordinate: axis,
            value: at,
        })
    }
}
