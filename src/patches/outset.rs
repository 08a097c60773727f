//! The first mesh: it follows the features, and resolves the waves and the outflow layers that the
//! equations' coefficients foretell. A least-squares fit that misses those is wrong everywhere, so
//! no local indicator could find them.

use super::Setup;
use super::mesh::{Mesh, Node};
use crate::analysis::Scale;
use crate::geometry::implicit::{AXES, Cell, Point, halves, lattice};
use crate::geometry::{Kind, Points};
use crate::network::patches::Degrees;
use crate::plan::tuning::patches::*;
use crate::problem::TermKind;
use crate::symbolic::{Derivative, Evaluator, Expr};

/// For one field in one equation, the known slopes in `u`, `u_x` and `u_xx` along an axis.
struct Symbol {
    axis: usize,
    slopes: Evaluator,
}

impl Setup {
    fn symbols(&self) -> Vec<Symbol> {
        let (problem, mut symbols) = (&self.problem, Vec::new());
        let mut graph = problem.graph.clone();
        let equations = problem
            .terms
            .iter()
            .filter(|term| term.kind == TermKind::Equation);
        for &residual in equations.flat_map(|term| &term.residuals) {
            let residual = problem.trial.at_guesses(&mut graph, &[residual])[0];
            for leaf in graph.field_leaves(&[residual]) {
                let Some((field, &[axis, again])) =
                    graph.field_read(leaf).map(|it| (it.0, it.1.axes()))
                else {
                    continue;
                };
                if axis != again || problem.coordinates[axis].kind != Kind::Space {
                    continue;
                }
                let leaves = [0, 1, 2]
                    .map(|order| graph.field(field, Derivative::from_axes(vec![axis; order])));
                let mut slopes = graph.slopes(residual, &leaves);
                slopes
                    .iter_mut()
                    .filter(|it| graph.holds_field(**it))
                    .for_each(|it| *it = Expr::ZERO);
                symbols.push(Symbol {
                    axis,
                    slopes: Evaluator::new(&graph, &slopes),
                });
            }
        }
        symbols
    }

    /// The median over a box of something that the three slopes give.
    fn typical(&self, symbol: &Symbol, cell: &Cell, of: impl Fn([f64; 3]) -> f64) -> f64 {
        let inside = self
            .flattened(*cell)
            .map(|side| side.grown(-0.07 * side.length()));
        let points: Vec<Point> = lattice(&inside, &Vec::from_iter(0..self.dimension), 4);
        let slopes = Points::from_rows(&points, self.dimension).evaluate(&symbol.slopes);
        let each = (0..points.len()).map(|row| of([0, 1, 2].map(|order| slopes[order][row])));
        let mut values: Vec<f64> = each.filter(|value| value.is_finite()).collect();
        values.sort_by(f64::total_cmp);
        values.get(values.len() / 2).copied().unwrap_or(0.0)
    }

    pub fn first_degrees(&self) -> Degrees {
        let least = |axis: usize| self.orders[axis] + DEGREE_OVER_ORDER;
        std::array::from_fn(|axis| {
            if axis < self.dimension && !self.is_listed(axis) {
                FIRST_DEGREE[self.rank - 1].max(least(axis))
            } else {
                0
            }
        })
    }

    /// Splits leaves until they follow the features.
    pub fn follow_features(&self, mesh: &mut Mesh) {
        let is_used = |cell: &Cell| self.homes.iter().any(|home| !home.misses(cell));
        mesh.split_all(usize::MAX, |cell| {
            self.features.plane_in(cell).filter(|_| is_used(cell))
        });
        mesh.split_all(mesh.nodes.len() + MOST_FEATURE_BOXES, |cell| {
            let axis = is_used(cell).then(|| {
                self.features
                    .axis_to_halve(&self.flattened(*cell), &self.extent)
            })??;
            Some((axis, cell[axis].at(0.5)))
        });
    }

    /// The same for a slab. Says whether that was enough, or the slab must be shorter.
    pub fn follow_features_in_space(&self, mesh: &mut Mesh) -> bool {
        self.follow_features(mesh);
        !mesh.is_split_along(0)
    }

    /// The first mesh of a march. It ends before anything in the data happens.
    pub fn opening_mesh(&self, length: f64, degrees: Degrees, allowed: f64) -> Mesh {
        let mut extent = self.extent;
        extent[0].hi = extent[0].lo + length;
        let mut mesh = self.first_mesh(extent, degrees);
        while mesh.is_split_along(0) {
            extent[0].hi = mesh
                .leaves()
                .iter()
                .map(|leaf| leaf.cell[0].hi)
                .fold(extent[0].hi, f64::min);
            mesh = self.first_mesh(extent, degrees);
        }
        self.follow_start(&mut mesh, degrees, allowed);
        mesh
    }

    pub fn first_mesh(&self, extent: Cell, mut degrees: Degrees) -> Mesh {
        let symbols = self.symbols();
        let mut wavenumbers = [0.0_f64; AXES];
        for symbol in &symbols {
            let own = self.typical(symbol, &extent, |[a, _, c]| (a / c).max(0.0).sqrt());
            wavenumbers[symbol.axis] = wavenumbers[symbol.axis].max(own);
        }
        let radians = |cell: &Cell, axis: usize| wavenumbers[axis] * cell[axis].length() / 2.0;
        let wave_degree = WAVE_DEGREE[self.rank - 1];
        for axis in (0..AXES)
            .filter(|&axis| radians(&extent, axis) > RADIANS_PER_DEGREE * f64::from(wave_degree))
        {
            degrees[axis] = degrees[axis].max(wave_degree);
        }
        let mut mesh = Mesh::new(extent, degrees);
        self.follow_features(&mut mesh);
        let is_used = |cell: &Cell| self.homes.iter().any(|home| !home.misses(cell));
        mesh.split_all(mesh.nodes.len() + MOST_FEATURE_BOXES, |cell| {
            let most = self.last_degree(self.is_cut(cell));
            let excess = |axis: usize| {
                radians(cell, axis) / (RADIANS_PER_DEGREE * f64::from(degrees[axis].clamp(1, most)))
            };
            let axis = (0..self.dimension).max_by(|&a, &b| excess(a).total_cmp(&excess(b)))?;
            let pieces = excess(axis).ceil();
            (pieces > 1.0 && is_used(cell))
                .then(|| (axis, cell[axis].at((pieces / 2.0).floor() / pieces)))
        });
        mesh.split_all(mesh.nodes.len() + MOST_FEATURE_BOXES, |cell| {
            symbols
                .iter()
                .find_map(|symbol| self.layer_in(symbol, cell, degrees))
        });
        for leaf in mesh.leaves() {
            let most = self.last_degree(self.is_cut(&leaf.cell));
            mesh.nodes[leaf.node] = Node::Leaf(leaf.degrees.map(|degree| degree.min(most)));
        }
        mesh
    }

    /// Halves boxes until they follow the initial data, which is far cheaper than finding that out by slabs.
    fn follow_start(&self, mesh: &mut Mesh, degrees: Degrees, allowed: f64) {
        let misfit = |cell: &Cell| {
            let of = |(start, own): (&Option<Evaluator>, &Scale)| {
                let values = |start, points: &[Point]| {
                    Points::from_rows(points, self.dimension)
                        .evaluate(start)
                        .concat()
                };
                start.as_ref().map_or(0.0, |it| {
                    self.misfit(cell, degrees, cell[0].lo, |points| values(it, points)) / own.scale
                })
            };
            self.starts
                .iter()
                .zip(&self.ansatz.scales)
                .map(of)
                .fold(0.0, f64::max)
        };
        mesh.split_all(mesh.nodes.len() + MOST_START_BOXES, |cell| {
            let after = |axis: usize| {
                halves(cell, axis, cell[axis].at(0.5))
                    .iter()
                    .map(|half| misfit(half).powi(2))
                    .sum::<f64>()
            };
            let is_plain = !self.is_cut(cell) && self.homes.iter().all(|home| !home.misses(cell));
            let axes = (1..self.dimension)
                .filter(|&axis| is_plain && !self.is_listed(axis) && misfit(cell) > allowed);
            let axis = axes
                .map(|axis| (after(axis), axis))
                .min_by(|a, b| a.0.total_cmp(&b.0))?
                .1;
            Some((axis, cell[axis].at(0.5)))
        });
    }

    pub fn is_cut(&self, cell: &Cell) -> bool {
        self.features
            .levels
            .iter()
            .any(|level| level.0.crosses(&self.flattened(*cell)))
    }

    /// Where to cut a box whose side on the boundary has an outflow layer too thin for it.
    fn layer_in(&self, symbol: &Symbol, cell: &Cell, degrees: Degrees) -> Option<(usize, f64)> {
        let (axis, side) = (symbol.axis, cell[symbol.axis]);
        let ends = [
            (side.lo, self.extent[axis].lo, -1.0),
            (side.hi, self.extent[axis].hi, 1.0),
        ];
        let is_open =
            !self.periodic[axis] && side.length() > THINNEST * self.extent[axis].length() / GRADING;
        ends.into_iter()
            .filter(|end| is_open && end.0 == end.1)
            .find_map(|(end, _, outward)| {
                let mut face = *cell;
                face[axis] = crate::symbolic::Interval::point(end);
                let rate = outward * self.typical(symbol, &face, |[_, b, c]| -b / c);
                (rate * side.length() > LAYER_WIDTHS * f64::from(degrees[axis]))
                    .then(|| (axis, end - outward * GRADING * side.length()))
            })
    }
}
