//! A problem with terminal conditions, as one that runs forward from its end.

use super::{Problem, Support, Term, TermKind};
use crate::geometry::Kind;
use crate::symbolic::{Derivative, Expr, Graph, Joined, Node};

const POINTS: usize = 16;

impl Problem {
    /// The same problem with time mirrored about its middle, if it can then march.
    pub fn mirrored(&self) -> Option<Self> {
        let time = &self.coordinates[0];
        let is_plain = time.kind == Kind::Time
            && self.trial.forms.iter().all(Option::is_none)
            && self.terms.iter().all(|term| term.kind != TermKind::Initial);
        let mut problem = is_plain.then(|| self.clone())?;
        problem.is_mirrored = true;
        let sum = time.lo + time.hi;
        for term in &mut problem.terms {
            let graph = &mut problem.graph;
            if term.kind == TermKind::Condition {
                term.residuals = self.at_end(graph, &term.residuals)?;
                term.region = self.scope.shapes.domain().ok()?.initial(&[]).ok()?;
                (term.kind, term.support) = (TermKind::Initial, Support::Region);
            }
            let is_local = graph
                .reachable(&term.residuals)
                .iter()
                .all(|&e| graph.joined(e).is_none());
            let is_lasting = term.region.tests().iter().all(|test| !test.reads(0));
            if !is_local
                || !is_lasting
                || term.support != Support::Region
                || diffuses_forward(graph, term)
            {
                return None;
            }
            term.residuals = graph.mirrored(&term.residuals, sum);
        }
        for guess in &mut problem.trial.guesses {
            guess.value = problem.graph.mirrored(&[guess.value], sum)[0];
        }
        problem.marches().then_some(problem)
    }

    /// Residuals that read fields only at the last time, with those as fields at their own point.
    fn at_end(&self, graph: &mut Graph, residuals: &[Expr]) -> Option<Vec<Expr>> {
        let mut is_terminal = graph
            .field_leaves(residuals)
            .iter()
            .all(|&e| graph.joined(e).is_some());
        let local = graph.substitute(residuals, |graph, e| {
            let Joined::Read(read) = graph.joined(e)?.clone() else {
                return None;
            };
            let is_own = |(axis, at): (usize, &Option<Expr>)| match at {
                Some(at) if axis == 0 => graph.value(*at) == Some(self.coordinates[0].hi),
                Some(at) => *graph.node(*at) == Node::Coordinate(axis),
                None => true,
            };
            is_terminal &= read.point.iter().enumerate().all(is_own);
            Some(graph.field(read.field, read.derivative))
        });
        is_terminal.then_some(local)
    }
}

/// Whether an equation smooths a field as time goes on. No march can undo that.
fn diffuses_forward(graph: &mut Graph, term: &Term) -> bool {
    let Ok(points) = term.fixed_sample(POINTS) else {
        return true;
    };
    let mut products = Vec::new();
    for &residual in term
        .residuals
        .iter()
        .filter(|_| term.kind == TermKind::Equation)
    {
        for leaf in graph.field_leaves(&[residual]) {
            let Some((field, &[axis, again])) =
                graph.field_read(leaf).map(|it| (it.0, it.1.axes()))
            else {
                continue;
            };
            let rate = graph.field(field, Derivative::from_axes([0]));
            let slopes = graph.slopes(residual, &[rate, leaf]);
            products.extend((axis == again && axis > 0).then(|| graph.mul(slopes[0], slopes[1])));
        }
    }
    products.retain(|&e| !graph.holds_field(e));
    let values = points.evaluate(&crate::symbolic::Evaluator::new(graph, &products));
    values.concat().iter().any(|&it| it < 0.0)
}
