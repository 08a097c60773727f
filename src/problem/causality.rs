//! Whether a problem can be solved from its start onward.

use super::{Gathering, Problem, Support, Term, TermKind};
use crate::geometry::{Kind, Points};
use crate::symbolic::{Expr, Graph};

const POINTS: usize = 64;
const ORDER: usize = 4;

impl Problem {
    /// Whether it has a start, and nothing in it ties a time to a later one.
    pub fn marches(&self) -> bool {
        let (time, mut graph) = (&self.coordinates[0], self.graph.clone());
        let has = |kind: TermKind| self.terms.iter().any(|term| term.kind == kind);
        let mut looks_back = |term: &Term| {
            let is_timed = match &term.support {
                Support::Region => true,
                Support::Free { axes, .. } => axes.contains(&0),
                Support::Listed(_) => false,
            };
            let is_local = graph.joined_leaves(&term.residuals).is_empty();
            let mut reads_no_later = |points: Points| {
                reads_until(
                    self,
                    &mut graph,
                    &term.residuals,
                    &points,
                    &points.coordinates[0],
                )
            };
            is_timed && (is_local || term.fixed_sample(POINTS).is_ok_and(&mut reads_no_later))
        };
        time.kind == Kind::Time
            && !time.periodic
            && has(TermKind::Initial)
            && has(TermKind::Equation)
            && self.trial.unknowns.is_empty()
            && (0..self.fields.len()).all(|field| !self.graph.lacks(field, 0))
            && self.terms.iter().all(&mut looks_back)
    }
}

/// Whether the roots read no field later than the given time, at each point.
fn reads_until(
    problem: &Problem,
    graph: &mut Graph,
    roots: &[Expr],
    points: &Points,
    times: &[f64],
) -> bool {
    Gathering::all(problem, graph, roots)
        .into_iter()
        .all(|gathering| {
            let Ok(gathered) = gathering.gather(points, &gathering.used(points), ORDER) else {
                return false;
            };
            // A value that all points share is read by the first time too.
            let (is_shared, start) = (
                gathered.points.count == gathered.nodes,
                problem.coordinates[0].lo,
            );
            let until = |node: usize| {
                if is_shared {
                    start
                } else {
                    times[node / gathered.nodes]
                }
            };
            let until: Vec<f64> = (0..gathered.points.count).map(until).collect();
            let reads_here = !graph.field_leaves(&[gathering.body]).is_empty();
            let each = gathered.points.coordinates[0]
                .iter()
                .zip(&until)
                .zip(&gathered.weights);
            let slack = problem.coordinates[0].tolerance();
            each.into_iter().all(|((read, until), &weight)| {
                !reads_here || weight == 0.0 || *read <= until + slack
            }) && reads_until(problem, graph, &[gathering.body], &gathered.points, &until)
        })
}
