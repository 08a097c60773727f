//! Generates the reverse steps from the drafted forward ones.

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};

use super::builder::{Builder, PendingStep};
use super::program::{Array, Dense, INPUT, JOIN_ADJOINT, Link, OUTPUT, Operand, SEED, Slice, Step};
use crate::symbolic::{Expr, Graph, Node};

struct Sweep<'a> {
    graph: &'a mut Graph,
    builder: &'a mut Builder,
    /// The arrays that depend on trained values.
    trained: FxHashSet<Array>,
    /// For each array, those whose sum is its adjoint so far.
    adjoints: FxHashMap<Array, Vec<Array>>,
    steps: Vec<Step>,
}

/// The drafts gain stores for the costly values that their adjoints need again.
pub fn steps(graph: &mut Graph, builder: &mut Builder) -> Vec<Step> {
    let mut drafts = std::mem::take(&mut builder.drafts);
    let adjoints = FxHashMap::from_iter([(OUTPUT, vec![SEED])]);
    let mut sweep = Sweep {
        graph,
        builder,
        trained: FxHashSet::default(),
        adjoints,
        steps: Vec::new(),
    };
    for draft in &drafts {
        sweep.mark_trained(draft);
    }
    for draft in drafts.iter_mut().rev() {
        match draft {
            PendingStep::Kernel { rows, stores } => sweep.kernel(*rows, stores),
            PendingStep::Product(dense) => sweep.product(dense),
        }
    }
    let steps = sweep.steps;
    builder.drafts = drafts;
    steps
}

impl Sweep<'_> {
    fn mark_trained(&mut self, draft: &PendingStep) {
        match draft {
            PendingStep::Kernel { stores, .. } if !self.trained_leaves(stores).is_empty() => {
                self.trained
                    .extend(stores.iter().map(|(_, slice)| slice.array));
            }
            PendingStep::Product(dense) if !dense.matrix.fixed => {
                self.trained
                    .extend(dense.links.iter().map(|link| link.outer));
            }
            _ => {}
        }
    }

    fn trained_leaves(&self, stores: &[(Expr, Slice)]) -> Vec<(Expr, Operand)> {
        let roots: Vec<Expr> = stores.iter().map(|&(e, _)| e).collect();
        let nodes = self.graph.reachable(&roots).into_iter();
        let leaves = nodes.filter_map(|e| Some((e, self.builder.operand(self.graph, e)?)));
        let trained = |operand: &Operand| match *operand {
            Operand::Weight(_) => true,
            Operand::Row(Slice {
                array: INPUT,
                first,
            }) => first >= self.builder.known.len(),
            Operand::Row(slice) | Operand::Rows(slice) => self.trained.contains(&slice.array),
        };
        leaves.filter(|(_, operand)| trained(operand)).collect()
    }

    /// Rows of an array's adjoint so far.
    fn adjoint(&mut self, slice: Slice) -> Expr {
        let parts = self.adjoints.get(&slice.array).cloned().unwrap_or_default();
        let load = |array| {
            self.builder
                .load(self.graph, Operand::Rows(Slice { array, ..slice }))
        };
        let parts: Vec<Expr> = parts.into_iter().map(load).collect();
        self.graph.sum(parts)
    }

    fn kernel(&mut self, rows: usize, stores: &mut Vec<(Expr, Slice)>) {
        let leaves = self.trained_leaves(stores);
        let seeds: Vec<(Expr, Expr)> = stores
            .iter()
            .map(|&(e, slice)| (e, self.adjoint(slice)))
            .collect();
        let targets: Vec<Expr> = leaves.iter().map(|&(e, _)| e).collect();
        let adjoints = self.graph.adjoints(&seeds, &targets);

        let (mut results, mut scalars) = (Vec::new(), Vec::new());
        let mut pieces: BTreeMap<Array, FxHashMap<usize, Expr>> = BTreeMap::new();
        if stores.iter().any(|(_, slice)| slice.array == OUTPUT)
            && self.builder.arrays[JOIN_ADJOINT] > 0
        {
            pieces.entry(INPUT).or_default();
        }
        for ((_, operand), adjoint) in leaves.into_iter().zip(adjoints) {
            match operand {
                _ if self.graph.value(adjoint) == Some(0.0) => {}
                Operand::Weight(weight) => {
                    let array = self.builder.array(rows);
                    results.push((adjoint, Slice::whole(array)));
                    scalars.push(Step::ScalarGradient {
                        weight,
                        adjoint: array,
                    });
                }
                // Only R, which has one row, reads a single row of a trained array.
                Operand::Row(slice) | Operand::Rows(slice) => {
                    let skipped = if slice.array == INPUT {
                        self.builder.known.len()
                    } else {
                        0
                    };
                    pieces
                        .entry(slice.array)
                        .or_default()
                        .insert(slice.first - skipped, adjoint);
                }
            }
        }
        for (array, pieces) in pieces {
            let total = if array == INPUT {
                JOIN_ADJOINT
            } else {
                self.builder.array(self.builder.arrays[array])
            };
            for first in (0..self.builder.arrays[total]).step_by(rows) {
                let earlier = self.adjoint(Slice { array, first });
                let sum = pieces
                    .get(&first)
                    .map_or(earlier, |&piece| self.graph.add(earlier, piece));
                results.push((
                    sum,
                    Slice {
                        array: total,
                        first,
                    },
                ));
            }
            self.adjoints.insert(array, vec![total]);
        }
        if !results.is_empty() {
            let stored = self.keep(rows, stores, &results);
            self.steps.push(Step::Kernel(
                self.builder.kernel(self.graph, rows, &results, &stored),
            ));
            self.steps.extend(scalars);
        }
    }

    /// What an adjoint kernel loads from its forward kernel: the outputs, and the elementary
    /// functions, for which stores are added. Arithmetic is cheaper to repeat than to keep.
    fn keep(
        &mut self,
        rows: usize,
        stores: &mut Vec<(Expr, Slice)>,
        results: &[(Expr, Slice)],
    ) -> FxHashMap<Expr, Slice> {
        let roots = |stores: &[(Expr, Slice)]| stores.iter().map(|&(e, _)| e).collect::<Vec<_>>();
        let mut stored: FxHashMap<Expr, Slice> = stores.iter().copied().collect();
        let needed = self.graph.reachable(&roots(results));
        for e in self.graph.reachable(&roots(stores)) {
            let costly = matches!(self.graph.node(e), Node::Unary(..));
            if costly && !stored.contains_key(&e) && needed.binary_search(&e).is_ok() {
                let slice = Slice::whole(self.builder.array(rows));
                stores.push((e, slice));
                stored.insert(e, slice);
            }
        }
        stored
    }

    fn product(&mut self, dense: &Dense) {
        if dense.matrix.fixed {
            return;
        }
        // Only kernels read a product, and each leaves one array that holds the whole adjoint.
        let with_adjoint = |link: &Link| {
            Some(Link {
                outer: self.adjoints.get(&link.outer)?[0],
                ..link.clone()
            })
        };
        let links: Vec<Link> = dense.links.iter().filter_map(with_adjoint).collect();
        if links.is_empty() {
            return;
        }
        let bias = dense
            .bias
            .filter(|_| self.adjoints.contains_key(&dense.links[0].outer));
        self.steps.push(Step::WeightGradient(Dense {
            matrix: dense.matrix,
            bias,
            links: links.clone(),
        }));

        let mut links = links;
        links.retain(|link| self.trained.contains(&link.inner.array));
        for link in &mut links {
            let part = self.builder.array(dense.matrix.columns);
            self.adjoints
                .entry(link.inner.array)
                .or_default()
                .push(part);
            link.inner = Slice::whole(part);
        }
        if !links.is_empty() {
            self.steps.push(Step::Pullback(Dense {
                matrix: dense.matrix,
                bias: None,
                links,
            }));
        }
    }
}
