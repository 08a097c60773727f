//! Which fields must be smooth on the axis of curvilinear coordinates.
//!
//! A network is bounded, which is all that an equation of second order asks there. One of fourth
//! order also has bounded solutions that hide a load on the axis, as `r²·log(r)` does in a plane.

use rustc_hash::FxHashSet;

use super::NetworkGroup;
use crate::geometry::{Centre, Coordinate};
use crate::problem::{Problem, TermKind};
use crate::symbolic::{Derivative, Evaluator, Expr, Node, has_pole};

const ORDER: usize = 4;
/// The fraction of the radius at which coefficients are tested for a pole.
const NEAR_AXIS: f64 = 1e-3;
/// A value for everything else, at which a coefficient is unlikely to vanish.
const GENERIC: f64 = 0.37;

impl Problem {
    /// Gives such fields a network of their own, with a [`Centre`].
    pub(in crate::problem) fn smooth_centres(&mut self) {
        let Some(centre) = self.centre() else {
            return;
        };
        let smooth = self.smooth_fields(centre.radius);
        for group in std::mem::take(&mut self.trial.groups) {
            let reads = |axis: &usize| group.arguments.as_ref().is_none_or(|it| it.contains(axis));
            let centre = Centre {
                colatitude: centre.colatitude.filter(reads),
                azimuth: centre.azimuth.filter(reads),
                ..centre
            };
            // The tip of a wedge is a corner of the boundary.
            let is_inside = (centre.azimuth).is_none_or(|axis| self.coordinates[axis].periodic);
            let (near, others) = (group.fields.iter())
                .partition::<Vec<usize>, _>(|field| is_inside && smooth.contains(field));
            for (fields, centre) in [(near, Some(centre)), (others, None)] {
                if !fields.is_empty() {
                    self.trial.groups.push(NetworkGroup {
                        fields,
                        centre,
                        ..group.clone()
                    });
                }
            }
        }
    }

    fn centre(&self) -> Option<Centre> {
        let (radius, angles) = (self.scope.frame.as_ref()?.radius, self.angles());
        match *self.graph.node(radius) {
            Node::Coordinate(radius) if self.coordinates[radius].poles[0] => Some(Centre {
                radius,
                colatitude: angles.and_then(|angles| angles.colatitude),
                azimuth: angles.map(|angles| angles.azimuth),
            }),
            _ => None,
        }
    }

    /// The scalars whose equations are of fourth order or more in the radius.
    fn smooth_fields(&self, radius: usize) -> FxHashSet<usize> {
        let equations = self.terms.iter().filter(|it| it.kind == TermKind::Equation);
        let mut smooth = FxHashSet::default();
        for &residual in equations.flat_map(|term| &term.residuals) {
            for leaf in self.graph.reachable(&[residual]) {
                if let Node::Field(field, derivative) = self.graph.node(leaf)
                    && derivative.axes() == [radius; ORDER]
                    && self.fields[*field].scalar
                    && !self.is_mode(residual, *field, leaf, radius)
                {
                    smooth.insert(*field);
                }
            }
        }
        smooth
    }

    /// Whether the field's own coefficient has a pole beside that of its derivative `leaf`. It is
    /// then the amplitude of an angular mode or a vector's component, which may be odd in the radius.
    fn is_mode(&self, residual: Expr, field: usize, leaf: Expr, radius: usize) -> bool {
        let mut graph = self.graph.clone();
        let value = graph.field(field, Derivative::default());
        let slopes = graph.slopes(residual, &[value, leaf]);
        let slopes = Evaluator::new(&graph, &slopes);
        has_pole(NEAR_AXIS, |distance| {
            let place = |(index, axis): (usize, &Coordinate)| {
                let fraction = if index == radius { distance } else { GENERIC };
                [axis.lo + fraction * (axis.hi - axis.lo)]
            };
            let places: Vec<[f64; 1]> = self.coordinates.iter().enumerate().map(place).collect();
            let slopes = slopes.run(1, |leaf| match *leaf {
                Node::Coordinate(axis) => &places[axis],
                _ => &[GENERIC],
            });
            (slopes[0][0] / slopes[1][0]).abs()
        })
    }
}
