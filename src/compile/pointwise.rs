//! Passes for patches, whose derivatives are sums of known polynomials and need no channels.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::builder::Builder;
use super::{Ansatz, INPUT, Pass, forward, forward_steps};
use crate::network::patches::{Degrees, orders};
use crate::problem::Problem;
use crate::symbolic::{Evaluator, Expr, Graph, Node};

/// A pass with no network, whose input has a row for each of the `given` leaves after its known
/// rows. Also gives the expressions of those.
pub fn pointwise(graph: &mut Graph, outputs: &[Expr], given: &[Expr]) -> (Pass, Vec<Expr>) {
    let mut builder = Builder::new(outputs.len(), 0);
    forward::outputs(graph, &mut builder, outputs, &FxHashMap::default(), given);
    builder.arrays[INPUT] = builder.known.len() + given.len();
    let pass = Pass {
        known: Evaluator::new(graph, &builder.known),
        forward: forward_steps(graph, &builder),
        joins: Vec::new(),
        arrays: builder.arrays,
        reverse: Vec::new(),
    };
    (pass, builder.known)
}

/// A pointwise pass for some expressions of a model on patches.
pub struct OnPatches {
    pub graph: Graph,
    pub pass: Pass,
    pub known: Vec<Expr>,
    /// Its given rows: the derivatives of each field that is read, and then the unknowns.
    pub reads: Reads,
    pub unknowns: Vec<usize>,
}

impl OnPatches {
    pub fn new(problem: &Problem, ansatz: &Ansatz, expressions: &[Expr]) -> Self {
        let mut graph = problem.graph.clone();
        let outputs = graph.fold_constants(expressions);
        let outputs = ansatz.substitute(&mut graph, &outputs, problem);
        let (given, reads, unknowns) = given_leaves(&graph, &outputs);
        let (pass, known) = pointwise(&mut graph, &outputs, &given);
        Self {
            graph,
            pass,
            known,
            reads,
            unknowns,
        }
    }
}

/// The fields and unknowns that some expressions read, in the order of [`OnPatches`].
pub fn given_leaves(graph: &Graph, roots: &[Expr]) -> (Vec<Expr>, Reads, Vec<usize>) {
    let (mut fields, mut unknowns) = (BTreeMap::<usize, Vec<_>>::new(), Vec::new());
    for e in graph.trained_leaves(roots) {
        match graph.node(e) {
            Node::Field(field, derivative) => fields
                .entry(*field)
                .or_default()
                .push((e, orders(derivative))),
            &Node::Unknown(index) => unknowns.push((e, index)),
            _ => {}
        }
    }
    let given = (fields.values().flatten().map(|it| it.0))
        .chain(unknowns.iter().map(|it| it.0))
        .collect();
    let reads = fields
        .iter()
        .map(|(&field, all)| (field, all.iter().map(|it| it.1).collect()));
    (
        given,
        reads.collect(),
        unknowns.iter().map(|it| it.1).collect(),
    )
}

/// Fields, each with some of its derivatives.
pub type Reads = Vec<(usize, Vec<Degrees>)>;
