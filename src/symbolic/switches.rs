//! Where an expression jumps or has a kink.

use std::f64::consts::PI;

use super::{Binary, Expr, Graph, Node, Unary};

impl Graph {
    /// The functions that are 0 there, operands first. A table with more than `most_knots` along an axis counts as smooth.
    pub fn switches(&mut self, roots: &[Expr], most_knots: usize) -> Vec<Expr> {
        let mut found = Vec::new();
        for e in self.reachable(roots) {
            match self.node(e).clone() {
                Node::Unary(Unary::Abs | Unary::Sign, a) => found.push(a),
                Node::Binary(
                    Binary::Less | Binary::LessEqual | Binary::Min | Binary::Max,
                    a,
                    b,
                ) => found.push(self.sub(a, b)),
                Node::Binary(Binary::Mod, a, b) => {
                    let turns = self.div(a, b);
                    let angle = self.scale(PI, turns);
                    found.push(self.unary(Unary::Sin, angle));
                }
                Node::Table(lookup) => {
                    let axes = lookup
                        .table
                        .spline()
                        .into_iter()
                        .flat_map(|spline| spline.axes);
                    for (axis, &argument) in axes.zip(&lookup.arguments) {
                        let is_followed = axis.degree <= 1 && axis.knots.len() <= most_knots;
                        for &knot in axis.knots.iter().filter(|_| is_followed) {
                            let knot = self.number(knot);
                            found.push(self.sub(argument, knot));
                        }
                    }
                }
                _ => {}
            }
        }
        found
    }
}
