//! Cuts a problem into stretches of time, each of which starts from where the last one ended.
//!
//! Time is the first coordinate.

use std::collections::BTreeSet;
use std::f64::consts::PI;

use crate::analysis::Scaling;
use crate::geometry::Region;
use crate::model::Window;
use crate::model::narrowed;
use crate::problem::{Problem, Support, Term, TermKind};
use crate::symbolic::{Binary, Derivative, Expr, Node};

/// The problem of one window. It has the terms of the whole, in their order.
pub struct WindowProblem {
    pub problem: Problem,
    /// What the window before gives the initial terms. They read it as coordinates past the
    /// problem's own.
    pub carried: Vec<Expr>,
}

impl WindowProblem {
    pub fn new(whole: &Problem, scaling: &Scaling, earlier: &[Window], until: Option<f64>) -> Self {
        let mut piece = Self {
            problem: narrowed(whole, earlier.last(), until),
            carried: Vec::new(),
        };
        if piece.problem.coordinates != whole.coordinates {
            piece.narrow_regions();
        }
        if !earlier.is_empty() {
            piece.carry(whole, scaling);
        }
        piece
    }

    fn narrow_regions(&mut self) {
        let Problem {
            graph,
            coordinates,
            terms,
            ..
        } = &mut self.problem;
        let (start, end) = (coordinates[0].lo, coordinates[0].hi);
        for term in terms {
            if term.narrow_to(start, end) {
                continue;
            }
            // A term that holds only at other times keeps its place, with a residual of zero.
            let (t, before) = (graph.coordinate(0), graph.number(2.0 * start - end));
            let never = graph.binary(Binary::Less, t, before);
            let (field, zero) = (graph.field(0, Derivative::default()), graph.number(0.0));
            term.residuals = vec![graph.select(never, field, zero)];
            term.region = Region::interior(coordinates);
            term.support = Support::Region;
        }
    }

    /// Each initial term matches what it read. The first also takes what no term read of each
    /// field's time derivatives below its order.
    fn carry(&mut self, whole: &Problem, scaling: &Scaling) {
        let mut unread = BTreeSet::new();
        for (field, order) in whole
            .terms
            .iter()
            .flat_map(|term| time_derivatives(whole, term))
        {
            unread.extend((0..order).map(|lower| (field, lower)));
        }
        let initial = || {
            whole
                .terms
                .iter()
                .enumerate()
                .filter(|(_, term)| term.kind == TermKind::Initial)
        };
        for read in initial().flat_map(|(_, term)| time_derivatives(whole, term)) {
            unread.remove(&read);
        }
        let time = &whole.coordinates[0];
        let rate = scaling.wavenumbers[0].max(PI / (time.hi - time.lo));
        let graph = &mut self.problem.graph;
        for (index, term) in initial() {
            let mut matched = time_derivatives(whole, term);
            matched.append(&mut unread);
            let residual = |(field, order): (usize, usize)| {
                let value = graph.field(field, Derivative::from_axes(vec![0; order]));
                let given = graph.column(self.carried.len());
                self.carried.push(value);
                // The term keeps its scale, so that its weight still suits it.
                let size = scaling.fields[field].scale * rate.powi(order as i32);
                let difference = graph.sub(value, given);
                graph.scale(scaling.terms[index] / size, difference)
            };
            self.problem.terms[index].residuals = matched.into_iter().map(residual).collect();
        }
    }
}

/// Each field that a term reads, with how often it is differentiated by time.
fn time_derivatives(problem: &Problem, term: &Term) -> BTreeSet<(usize, usize)> {
    let read = |e| match problem.graph.node(e) {
        Node::Field(field, derivative) => Some((
            *field,
            derivative.axes().iter().filter(|&&axis| axis == 0).count(),
        )),
        _ => None,
    };
    problem
        .graph
        .reachable(&term.residuals)
        .into_iter()
        .filter_map(read)
        .collect()
}
