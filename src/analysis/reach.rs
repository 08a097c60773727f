//! The values that fields and unknowns can reach, and proofs by intervals that something is zero.

use crate::diagnostic::Span;
use crate::problem::{Problem, Support, Term};
use crate::symbolic::{Expr, Graph, Interval, Joined, Node, Ranges, Unary};
use crate::syntax::ast::{self, ExprKind, StatementKind};

const POSITIVE: Interval = Interval::new(f64::MIN_POSITIVE, f64::INFINITY);
/// Operations on intervals that may go into one proof.
pub const PROOF_BUDGET: usize = 2000;

/// One component of an `ansatz`.
pub struct Ansatz {
    pub field: usize,
    /// In the networks' outputs.
    pub value: Expr,
    pub span: Span,
}

pub fn ansatzes(spec: &ast::Spec, problem: &mut Problem) -> Vec<Ansatz> {
    let mut found = Vec::new();
    for statement in &spec.statements {
        let StatementKind::Ansatz { name, value } = &statement.kind else {
            continue;
        };
        let (kind, span) = (ExprKind::Name(name.text.clone()), value.span);
        for leaf in problem.components_of(&ast::Expr { kind, span }) {
            if let Some((field, _)) = problem.graph.field_read(leaf)
                && let Some(form) = problem.trial.forms[field]
            {
                found.push(Ansatz {
                    field,
                    value: form.value,
                    span,
                });
            }
        }
    }
    found
}

/// The range of each field and each unknown.
pub struct Reach {
    fields: Vec<Interval>,
    unknowns: Vec<Interval>,
}

impl Reach {
    /// Where a field leaf stands for a network's output.
    pub fn of_outputs(problem: &Problem) -> Self {
        let bounds = problem.trial.unknowns.iter().map(|unknown| unknown.bounds);
        Self {
            fields: vec![Interval::ALL; problem.fields.len()],
            unknowns: (bounds.map(|it| it.map_or(Interval::ALL, |(lo, hi)| Interval::new(lo, hi))))
                .collect(),
        }
    }

    pub fn new(problem: &Problem, ansatzes: &[Ansatz]) -> Self {
        let (outputs, graph) = (Self::of_outputs(problem), &problem.graph);
        let mut fields = outputs.fields.clone();
        for (range, form) in fields.iter_mut().zip(&problem.trial.forms) {
            if form.is_some_and(|form| form.positive) {
                *range = POSITIVE;
            }
        }
        let axes = problem.coordinates.iter();
        let whole: Vec<_> = axes.map(|axis| Interval::new(axis.lo, axis.hi)).collect();
        for ansatz in ansatzes {
            fields[ansatz.field] = graph.range(ansatz.value, &whole, |e| outputs.of(graph, e));
        }
        Self { fields, ..outputs }
    }

    /// An integral counts as positive unless it is linear in a field that may be negative, since
    /// its integrand's sign may depend on variables whose ranges are not at hand.
    pub fn of(&self, graph: &Graph, leaf: Expr) -> Interval {
        match (graph.node(leaf), graph.field_read(leaf), graph.joined(leaf)) {
            (&Node::Unknown(index), ..) => self.unknowns[index],
            (_, Some((field, derivative)), _) if derivative.order() == 0 => self.fields[field],
            (_, _, Some(Joined::Integral(integral))) if graph.holds_field(leaf) => {
                let is_linear = |e| match *graph.node(e) {
                    Node::Mul(a, b) => !(graph.holds_field(a) && graph.holds_field(b)),
                    Node::Add(..) | Node::Sub(..) | Node::Neg(_) => true,
                    _ => graph.field_read(e).is_some() && self.of(graph, e).lo < 0.0,
                };
                let nodes = graph.reachable_through(&[integral.body], |e| graph.holds_field(e));
                if nodes.into_iter().all(is_linear) {
                    Interval::ALL
                } else {
                    POSITIVE
                }
            }
            _ => Interval::ALL,
        }
    }
}

/// Whether intervals prove that `e` is 0 all over a term's region, whatever the fields are.
pub fn vanishes(graph: &mut Graph, term: &Term, e: Expr) -> bool {
    if let Some(value) = graph.value(e) {
        return value == 0.0;
    }
    let hulls = match term.support {
        Support::Region => term.region.hulls(),
        _ => vec![(None, term.hull())],
    };
    hulls.iter().all(|(side, hull)| {
        let pinned = graph.substitute(&[e], |graph, e| match *graph.node(e) {
            Node::Normal(axis) => side.map(|side| graph.number(side.normal(axis))),
            Node::Coordinate(axis) | Node::Column(axis) => {
                let flat = hull.get(axis).filter(|it| it.length() == 0.0)?;
                Some(graph.named("", flat.lo))
            }
            _ => None,
        });
        // `sin(pi)` is meant to be 0.
        let e = graph.substitute(&pinned, |graph, e| match *graph.node(e) {
            Node::Unary(Unary::Sin | Unary::Cos, angle) => {
                let rounding = 4.0 * f64::EPSILON * graph.value(angle)?.abs();
                (graph.value(e)?.abs() <= rounding).then_some(Expr::ZERO)
            }
            _ => None,
        })[0];
        let is_zero = |it: &Ranges, _: &[Interval]| it.of(e) == Interval::ZERO && !it.may_be_nan(e);
        Ranges::new(graph, &[e]).everywhere(hull, |_| Interval::ALL, PROOF_BUDGET, is_zero)
    })
}
