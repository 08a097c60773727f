//! The trial solution: the trained numbers, the networks, and how their outputs become the fields.

mod centre;
mod forms;
mod groups;
mod hard;
mod laws;
mod lifting;
mod sampled;
mod unknowns;

use std::collections::BTreeMap;

use super::{Checker, Field, Problem, Support, Term, TermKind};
use crate::diagnostic::Span;
use crate::symbolic::{Derivative, Expr, Graph, Node};

pub(super) use forms::net_argument;
pub use groups::NetworkGroup;
pub(super) use hard::without_hard;
pub use laws::{LAW, Law};
pub use unknowns::{Unknown, WAVES};

/// While a spec is read, `net(u)` is the field `NET + u`.
pub(super) const NET: usize = usize::MAX / 2;

#[derive(Clone, Default)]
pub struct Trial {
    pub unknowns: Vec<Unknown>,
    /// One for each network. Every field is in exactly one.
    pub groups: Vec<NetworkGroup>,
    /// One for each field; none where the field is its network's output.
    pub forms: Vec<Option<Form>>,
    pub guesses: Vec<Guess>,
    /// The terms that the forms meet by construction.
    pub hard: Vec<usize>,
    pub peaks: Peaks,
    pub laws: Vec<Law>,
    /// Whether a shape or a place reads an unknown. The problem then holds for one value of it: see [`Problem::placed_at`].
    pub is_shaped: bool,
}

/// The sampled maxima that scale the envelopes of hard conditions, the ranges and sizes of laws, the
/// lengths of unbounded coordinates and the unknowns that shapes are drawn with, by name. The weights mean
/// nothing without them, so a model file holds them.
pub type Peaks = BTreeMap<String, f64>;

/// A field in terms of the networks' outputs.
#[derive(Clone, Copy)]
pub struct Form {
    /// Here field `k` stands for output `k`, and input 0 for the onset of [`Trial::expand`].
    pub value: Expr,
    /// Whether the output is the logarithm of the field, or a part of that.
    pub positive: bool,
}

/// `guess u = ...`, for one component.
#[derive(Clone, Copy)]
pub struct Guess {
    pub field: usize,
    pub value: Expr,
    pub span: Span,
}

impl Checker<'_> {
    /// Gives each unknown its value, and each field its network.
    pub(super) fn trial(&mut self, fields: &[Field]) -> Trial {
        Trial {
            unknowns: self.unknowns(),
            groups: self.groups(fields),
            forms: vec![None; fields.len()],
            peaks: self.options.peaks.clone(),
            ..Trial::default()
        }
    }
}

impl Problem {
    /// The problem of fitting fields to known values, with a term for each pair. `graph` holds
    /// this problem's graph and the values.
    pub fn fitting(&self, graph: &mut Graph, known: &[(usize, Expr)]) -> Self {
        let term = |&(field, value): &(usize, Expr)| {
            let leaf = graph.field(field, Derivative::default());
            Term {
                kind: TermKind::Equation,
                residuals: vec![graph.sub(leaf, value)],
                region: self.home_of([field]),
                support: Support::Region,
                ..self.terms[0].clone()
            }
        };
        let terms = known.iter().map(term).collect();
        Self {
            terms,
            graph: graph.clone(),
            ..self.clone()
        }
    }
}

impl Trial {
    /// Rewrites expressions so that a field leaf means a derivative of the network's output.
    ///
    /// `onset` is the rate at which the networks take over from hard initial data. At 0 those
    /// data are not built in, as suits every window of time but the first.
    pub fn expand(&self, graph: &mut Graph, roots: &[Expr], onset: f64) -> Vec<Expr> {
        graph.substitute(roots, |graph, e| {
            let Node::Field(field, derivative) = graph.node(e).clone() else {
                return None;
            };
            let form = (*self.forms.get(field)?)?;
            let (placeholder, onset) = (graph.input(0), graph.number(onset));
            let value = graph.substitute(&[form.value], |_, e| (e == placeholder).then_some(onset));
            let value = graph.fold_constants(&value)[0];
            Some((derivative.axes().iter()).fold(value, |e, &axis| graph.diff(e, axis)))
        })
    }

    /// The unknowns that the spec names, with their places among all.
    pub fn named_unknowns(&self) -> impl Iterator<Item = (usize, &Unknown)> {
        self.unknowns
            .iter()
            .enumerate()
            .filter(|it| it.1.wave.is_none())
    }

    /// The expressions with each unknown at its first guess.
    pub fn at_guesses(&self, graph: &mut Graph, roots: &[Expr]) -> Vec<Expr> {
        graph.substitute_within(roots, &mut |graph, e| match *graph.node(e) {
            Node::Unknown(index) => Some(graph.number(self.unknowns[index].guess)),
            _ => None,
        })
    }
}
