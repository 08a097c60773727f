//! Numerical questions about known expressions, which may hold unknowns.

use super::Trial;
use crate::geometry::Points;
use crate::symbolic::{Binary, Evaluator, Expr, Graph, Node, Unary};

/// Walls that meet at a sharp angle take this many projections to agree.
const PROJECTIONS: usize = 200;

pub struct Sampled<'a> {
    pub graph: &'a mut Graph,
    pub trial: &'a Trial,
}

impl Sampled<'_> {
    /// Each unknown is a little off its guess, where data may agree by chance.
    pub fn values(&mut self, e: Expr, points: &Points) -> Vec<f64> {
        let known = self.graph.substitute(&[e], |graph, e| {
            let &Node::Unknown(index) = graph.node(e) else {
                return None;
            };
            let guess = self.trial.unknowns[index].guess;
            let size = if guess == 0.0 { 1.0 } else { guess };
            Some(graph.number(guess + 1e-3 * size / (index as f64 + 2.0).sqrt()))
        });
        points
            .evaluate(&Evaluator::new(self.graph, &known))
            .concat()
    }

    /// Whether some operation in `e` takes different branches at different points.
    pub fn has_kink(&mut self, e: Expr, points: &Points) -> bool {
        let zero = self.graph.number(0.0);
        self.graph.reachable(&[e]).into_iter().any(|e| {
            let branch = match *self.graph.node(e) {
                Node::Select(condition, ..) => condition,
                Node::Unary(Unary::Abs | Unary::Sign, a) => {
                    self.graph.binary(Binary::Less, a, zero)
                }
                Node::Binary(Binary::Min | Binary::Max, a, b) => {
                    self.graph.binary(Binary::Less, a, b)
                }
                Node::Binary(Binary::Mod, a, b) => {
                    let multiple = self.graph.sub(a, e);
                    self.graph.div(multiple, b)
                }
                _ => return false,
            };
            let taken = self.values(branch, points);
            taken.iter().any(|value| (value - taken[0]).abs() > 0.5)
        })
    }

    /// Points where both functions vanish, found by Newton steps onto each in turn.
    pub fn common_zeros(
        &mut self,
        levels: [Expr; 2],
        axes: &[usize],
        mut points: Points,
    ) -> Points {
        let jets = levels.map(|level| {
            let slopes = axes.iter().map(|&axis| self.graph.diff(level, axis));
            let roots: Vec<Expr> = [level].into_iter().chain(slopes).collect();
            Evaluator::new(self.graph, &roots)
        });
        for jet in jets.iter().cycle().take(PROJECTIONS) {
            let columns = points.evaluate(jet);
            for row in 0..points.count {
                let square: f64 = columns[1..].iter().map(|slope| slope[row].powi(2)).sum();
                // A level that flattens out would send a full step far past its zero.
                let step = columns[0][row].clamp(-0.3, 0.3) / square;
                for (&axis, slope) in axes.iter().zip(&columns[1..]) {
                    points.coordinates[axis][row] -= step * slope[row];
                }
            }
        }
        let [a, b] = levels.map(|level| self.values(level, &points));
        let met = (0..points.count).filter(|&row| a[row].abs() + b[row].abs() < 1e-12);
        points.select(&met.collect::<Vec<_>>())
    }
}
