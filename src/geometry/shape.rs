//! Shapes: solids, and their unions, differences and intersections.
//!
//! Errors carry no span; the caller knows which expression they belong to.

use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::facets::{Mesh, Polygon};
use super::solid::{Cylinder, Ellipsoid, Form, Solid};
use super::tree::around;
use super::vector::{minus, norm, unit};
use crate::diagnostic::{Diagnostic, Result};
use crate::symbolic::Interval;

/// A shape is no deeper than brackets may nest, so it may be walked by recursion.
const MAX_DEPTH: usize = 256;
const MAX_SOLIDS: usize = 4096;
/// So few solids are tested faster than they are sorted out.
pub(super) const FEW_SOLIDS: usize = 16;

/// A set of points in the space coordinates. It is cheap to clone.
#[derive(Clone, Debug, PartialEq)]
pub struct Shape {
    node: Arc<Node>,
    pub(super) bounds: Arc<[Interval]>,
    solids: usize,
    depth: usize,
}

#[derive(Debug, PartialEq)]
enum Node {
    Solid(Arc<Solid>),
    Union(Vec<Shape>),
    Intersection(Vec<Shape>),
    Complement(Shape),
}

pub(super) fn invalid(message: impl Into<String>) -> Diagnostic {
    Diagnostic::error("shape", message)
}

fn check_radius(radius: f64) -> Result<()> {
    match radius > 0.0 {
        true => Ok(()),
        false => Err(invalid(format!("a radius must be positive, not {radius}"))
            .help("give the centre first, then the size")),
    }
}

impl Shape {
    pub(super) fn of(form: Form, bounds: Vec<Interval>) -> Self {
        Self {
            bounds: bounds.as_slice().into(),
            node: Node::Solid(Solid { form, bounds }.into()).into(),
            solids: 1,
            depth: 0,
        }
    }

    fn checked(form: Form, bounds: Vec<Interval>) -> Result<Self> {
        if bounds.iter().all(|side| side.length().powi(4).is_normal()) {
            return Ok(Self::of(form, bounds));
        }
        Err(invalid("this shape is too thin or too large to compute with").help("use other units"))
    }

    /// In any dimension.
    pub fn cuboid(lo: &[f64], hi: &[f64]) -> Result<Self> {
        let bounds: Vec<_> = lo
            .iter()
            .zip(hi)
            .map(|(&lo, &hi)| Interval::new(lo, hi))
            .collect();
        if let Some(Interval { lo, hi }) = bounds.iter().find(|side| side.lo >= side.hi) {
            let message = format!("this shape runs from {lo} to {hi}, so it is empty");
            return Err(invalid(message).help("give the lower end of every coordinate first"));
        }
        Self::checked(Form::Cuboid, bounds)
    }

    /// Above three dimensions the radii must be equal.
    pub fn ellipsoid(centre: Vec<f64>, radii: Vec<f64>) -> Result<Self> {
        radii.iter().copied().try_for_each(check_radius)?;
        let round = Ellipsoid { centre, radii };
        match round.bounds() {
            bounds if bounds.len() == 1 => Self::checked(Form::Cuboid, bounds),
            bounds => Self::checked(Form::Ellipsoid(round.into()), bounds),
        }
    }

    pub fn cylinder(base: [f64; 3], top: [f64; 3], radius: f64) -> Result<Self> {
        check_radius(radius)?;
        if base == top {
            return Err(invalid("the base and the top of this cylinder coincide")
                .help("give the centres of its two ends"));
        }
        let (axis, height) = (unit(minus(top, base)), norm(&minus(top, base)));
        let cylinder = Cylinder {
            base,
            axis,
            height,
            radius,
        };
        Self::checked(Form::Cylinder(cylinder), cylinder.bounds([0.0, height]))
    }

    pub fn polygon(vertices: Vec<[f64; 2]>) -> Result<Self> {
        let bounds = around(&vertices).to_vec();
        Self::checked(Form::Polygon(Polygon::new(vertices)?), bounds)
    }

    /// From the contents of an STL file.
    pub fn stl(bytes: &[u8]) -> Result<Self> {
        let mesh = Mesh::new(super::stl::triangles(bytes)?)?;
        let bounds = around(mesh.triangles.as_flattened()).to_vec();
        Self::checked(Form::Mesh(mesh), bounds)
    }

    pub fn plus(&self, other: &Self) -> Result<Self> {
        self.joined(other, true).limited()
    }

    pub fn and(&self, other: &Self) -> Result<Self> {
        self.cut(other).limited()
    }

    pub fn minus(&self, other: &Self) -> Result<Self> {
        self.cut(&other.complement()).limited()
    }

    pub(super) fn cut(&self, other: &Self) -> Self {
        self.joined(other, false)
    }

    pub(super) fn complement(&self) -> Self {
        Self {
            node: Node::Complement(self.clone()).into(),
            bounds: vec![Interval::ALL; self.bounds.len()].into(),
            solids: self.solids,
            depth: self.depth + 1,
        }
    }

    fn joined(&self, other: &Self, union: bool) -> Self {
        let mut members = Vec::new();
        for shape in [self, other] {
            match (&*shape.node, union) {
                (Node::Union(own), true) | (Node::Intersection(own), false) => {
                    members.extend_from_slice(own)
                }
                _ => members.push(shape.clone()),
            }
        }
        let axes = self.bounds.iter().zip(other.bounds.iter());
        Self {
            bounds: axes
                .map(|(a, &b)| if union { a.hull(b) } else { a.within(b) })
                .collect(),
            solids: self.solids + other.solids,
            depth: 1 + members.iter().map(|member| member.depth).max().unwrap_or(0),
            node: Arc::new(if union {
                Node::Union(members)
            } else {
                Node::Intersection(members)
            }),
        }
    }

    fn limited(self) -> Result<Self> {
        let message = if self.solids > MAX_SOLIDS {
            format!(
                "this shape joins {} simple ones; the limit is {MAX_SOLIDS}",
                self.solids
            )
        } else if self.depth > MAX_DEPTH {
            format!(
                "this shape nests {} levels deep; the limit is {MAX_DEPTH}",
                self.depth
            )
        } else {
            return Ok(self);
        };
        Err(Diagnostic::error("limit", message).help("use a `polygon` or an `stl` file"))
    }

    /// The polygon that this is, if it is one.
    pub(super) fn as_polygon(&self) -> Option<&Polygon> {
        match &*self.node {
            Node::Solid(solid) => match &solid.form {
                Form::Polygon(polygon) => Some(polygon),
                _ => None,
            },
            _ => None,
        }
    }

    /// The number of a polygon's edges. Other shapes have none.
    pub fn edges(&self) -> usize {
        self.as_polygon()
            .map_or(0, |polygon| polygon.vertices.len())
    }

    /// Whether something lies in the shape, given that for each solid, in Kleene's three-valued logic.
    pub(super) fn decide(&self, solid: &impl Fn(&Solid) -> Option<bool>) -> Option<bool> {
        let (members, deciding) = match &*self.node {
            Node::Solid(own) => return solid(own),
            Node::Complement(shape) => return shape.decide(solid).map(|inside| !inside),
            Node::Union(members) => (members, true),
            Node::Intersection(members) => (members, false),
        };
        let mut verdict = Some(!deciding);
        for member in members {
            match member.decide(solid) {
                Some(inside) if inside == deciding => return Some(deciding),
                Some(_) => {}
                None => verdict = None,
            }
        }
        verdict
    }

    /// A shape that is the same in the cell, without the members that have no say there.
    pub(super) fn near(&self, cell: &[Interval]) -> Self {
        let kept = |members: &[Self], deciding: bool| {
            let members = members
                .iter()
                .filter(|member| member.covers(cell) != Some(!deciding));
            members.map(|member| member.near(cell)).collect::<Vec<_>>()
        };
        let node = match &*self.node {
            _ if self.solids <= FEW_SOLIDS => return self.clone(),
            Node::Solid(_) => return self.clone(),
            Node::Complement(shape) => Node::Complement(shape.near(cell)),
            Node::Union(members) => Node::Union(kept(members, true)),
            Node::Intersection(members) => Node::Intersection(kept(members, false)),
        };
        let solids = match &node {
            Node::Solid(_) => 1,
            Node::Complement(shape) => shape.solids,
            Node::Union(members) | Node::Intersection(members) => {
                members.iter().map(|member| member.solids).sum()
            }
        };
        Self {
            node: node.into(),
            solids,
            ..self.clone()
        }
    }

    pub fn bounds(&self) -> &[Interval] {
        &self.bounds
    }

    pub fn holds(&self, point: &[f64]) -> bool {
        self.decide(&|solid| Some(solid.holds(point))) == Some(true)
    }

    pub(super) fn covers(&self, cell: &[Interval]) -> Option<bool> {
        self.decide(&|solid| solid.covers(cell))
    }
}

/// The solids of some shapes, each once.
pub(super) fn solids<'a>(shapes: impl IntoIterator<Item = &'a Shape>) -> Vec<Arc<Solid>> {
    let mut pending: Vec<&Shape> = shapes.into_iter().collect();
    let (mut found, mut seen) = (Vec::new(), FxHashSet::default());
    while let Some(shape) = pending.pop() {
        match &*shape.node {
            Node::Solid(solid) => {
                found.extend(seen.insert(Arc::as_ptr(solid)).then(|| solid.clone()))
            }
            Node::Union(members) | Node::Intersection(members) => pending.extend(members),
            Node::Complement(shape) => pending.push(shape),
        }
    }
    found
}
