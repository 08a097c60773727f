//! How often the terms differentiate the networks.

use rustc_hash::FxHashMap;

use crate::problem::{Problem, Term};
use crate::symbolic::{Expr, Joined};

pub struct Highest {
    pub order: usize,
    /// The field whose network is differentiated.
    pub output: usize,
    /// The derivative as the term reads it.
    pub name: String,
}

/// For each term, the derivative of highest order of a network's output that it needs, among the
/// outputs that `counts` accepts. An `ansatz` may raise the order.
pub fn highest(problem: &mut Problem, counts: impl Fn(usize) -> bool) -> Vec<Option<Highest>> {
    type Top = Option<(usize, usize, Expr)>;
    let all = problem.terms.iter().flat_map(|term| &term.residuals);
    let roots = problem
        .graph
        .fold_constants(&all.copied().collect::<Vec<_>>());
    let graph = &problem.graph;
    let trained = |roots: &[Expr]| graph.reachable_within(roots, |e| graph.holds_field(e));
    let mut raised: FxHashMap<usize, Option<(usize, usize)>> = FxHashMap::default();
    let mut output_of = |field: usize| {
        *raised.entry(field).or_insert_with(|| {
            match problem.trial.forms.get(field).copied().flatten() {
                Some(form) => (trained(&[form.value]).into_iter())
                    .filter_map(|e| graph.field_read(e))
                    .filter(|&(output, _)| counts(output))
                    .map(|(output, derivative)| (derivative.order(), output))
                    .max(),
                None => counts(field).then_some((0, field)),
            }
        })
    };
    let mut tops: FxHashMap<Expr, Top> = FxHashMap::default();
    for e in trained(&roots) {
        let top = match (graph.field_read(e), graph.joined(e)) {
            (Some((field, derivative)), _) => {
                output_of(field).map(|(more, output)| (derivative.order() + more, output, e))
            }
            (_, Some(Joined::Integral(integral))) => tops.get(&integral.body).copied().flatten(),
            _ => graph
                .node(e)
                .operands()
                .filter_map(|operand| *tops.get(&operand)?)
                .max(),
        };
        tops.insert(e, top);
    }
    let mut roots = roots.iter();
    let of_term = |term: &Term| {
        let own = roots.by_ref().take(term.residuals.len());
        let (order, output, leaf) = own.filter_map(|root| *tops.get(root)?).max()?;
        let (field, derivative) = graph.field_read(leaf)?;
        Some(Highest {
            order,
            output,
            name: problem.derivative_name(field, derivative),
        })
    };
    problem.terms.iter().map(of_term).collect()
}
