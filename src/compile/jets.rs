//! Carries the channels through a pointwise formula: Leibniz's and Faà di Bruno's rules for
//! whatever operators the planner chose.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::planner::Channel;
use crate::symbolic::{Derivative, Expr, Graph, Node};

/// A quantity's expression in each channel, the value first.
pub type Jet = Vec<Expr>;

pub struct Algebra {
    /// For each channel `L`, the `(c, i, j)` of `L(fg) = f·Lg + g·Lf + Σ c·Bᵢf·Bⱼg`.
    cross: Vec<Vec<(Expr, usize, usize)>>,
    order: usize,
}

impl Algebra {
    /// `load` turns a coefficient into what a kernel can read.
    pub fn new(
        graph: &mut Graph,
        channels: &[Channel],
        mut load: impl FnMut(&mut Graph, Expr) -> Expr,
    ) -> Self {
        let index: FxHashMap<&Derivative, usize> = channels
            .iter()
            .enumerate()
            .map(|(i, channel)| (&channel.pivot, i))
            .collect();
        let mut cross = vec![Vec::new(); channels.len()];
        for (channel, terms) in channels.iter().zip(&mut cross) {
            for (derivative, &coefficient) in &channel.operator {
                for ((left, right), ways) in splits(derivative) {
                    if let (Some(&i), Some(&j)) = (index.get(&left), index.get(&right)) {
                        let (ways, coefficient) = (graph.number(ways), load(graph, coefficient));
                        terms.push((graph.mul(ways, coefficient), i, j));
                    }
                }
            }
        }
        let derivatives = channels.iter().flat_map(|channel| channel.operator.keys());
        Self {
            cross,
            order: derivatives.map(Derivative::order).max().unwrap_or(0),
        }
    }

    /// The jet of `formula`, given the jets of those of its leaves that vary. The formula is a
    /// sum or product of functions of one such leaf each.
    pub fn apply(&self, graph: &mut Graph, formula: Expr, leaves: &[(Expr, Jet)]) -> Jet {
        let nodes = graph.reachable(&[formula]);
        let varying: Vec<_> = leaves
            .iter()
            .filter(|(leaf, _)| nodes.contains(leaf))
            .collect();
        match (&varying[..], graph.node(formula).clone()) {
            ([], _) => {
                let mut jet = vec![graph.number(0.0); self.cross.len()];
                jet[0] = formula;
                jet
            }
            ([(leaf, jet)], _) => self.compose(graph, formula, *leaf, jet),
            (_, Node::Mul(a, b)) => {
                let (a, b) = (self.apply(graph, a, leaves), self.apply(graph, b, leaves));
                self.multiply(graph, &a, &b)
            }
            (_, Node::Add(a, b) | Node::Sub(a, b)) => {
                let (a, b) = (self.apply(graph, a, leaves), self.apply(graph, b, leaves));
                a.iter()
                    .zip(b)
                    .map(|(&a, b)| graph.rebuild(formula, &[a, b]))
                    .collect()
            }
            (_, node) => unreachable!("no layer applies {node:?} to two inputs"),
        }
    }

    fn multiply(&self, graph: &mut Graph, a: &Jet, b: &Jet) -> Jet {
        let mut product = self.cross_terms(graph, a, b, 1.0);
        product[0] = graph.mul(a[0], b[0]);
        for channel in 1..product.len() {
            for (left, right) in [(a[0], b[channel]), (a[channel], b[0])] {
                let term = graph.mul(left, right);
                product[channel] = graph.add(product[channel], term);
            }
        }
        product
    }

    /// `f(z + ε) = Σ f⁽ᵏ⁾(z)·εᵏ/k!`, where ε is the jet less its value.
    fn compose(&self, graph: &mut Graph, formula: Expr, leaf: Expr, jet: &Jet) -> Jet {
        let at_value =
            |graph: &mut Graph, e| graph.substitute(&[e], |_, e| (e == leaf).then_some(jet[0]))[0];
        let mut result = vec![graph.number(0.0); jet.len()];
        result[0] = at_value(graph, formula);
        let (mut derivative, mut power) = (formula, jet.clone());
        for k in 1..=self.order {
            derivative = graph.partial(derivative, leaf);
            if k > 1 {
                power = self.cross_terms(graph, &power, jet, 1.0 / k as f64);
            }
            let slope = at_value(graph, derivative);
            for channel in 1..jet.len() {
                let term = graph.mul(slope, power[channel]);
                result[channel] = graph.add(result[channel], term);
            }
        }
        result
    }

    /// `factor` times the product of two jets without their values, with one multiplication for
    /// each distinct coefficient.
    fn cross_terms(&self, graph: &mut Graph, a: &Jet, b: &Jet, factor: f64) -> Jet {
        let mut jet = Vec::with_capacity(self.cross.len());
        for terms in &self.cross {
            let mut by_coefficient: BTreeMap<Expr, Vec<Expr>> = BTreeMap::new();
            for &(coefficient, i, j) in terms.iter().filter(|&&(_, i, j)| a != b || i <= j) {
                let factor = graph.number(if a == b && i < j {
                    2.0 * factor
                } else {
                    factor
                });
                let coefficient = graph.mul(factor, coefficient);
                by_coefficient
                    .entry(coefficient)
                    .or_default()
                    .push(graph.mul(a[i], b[j]));
            }
            let mut total = graph.number(0.0);
            for (coefficient, products) in by_coefficient {
                let sum = graph.sum(products);
                let term = graph.mul(coefficient, sum);
                total = graph.add(total, term);
            }
            jet.push(total);
        }
        jet
    }
}

/// Each way to share a derivative between two factors, with its binomial coefficient.
fn splits(derivative: &Derivative) -> BTreeMap<(Derivative, Derivative), f64> {
    let axes = derivative.axes();
    let mut splits = BTreeMap::new();
    for subset in 1..(1usize << axes.len()) - 1 {
        let side = |bit| {
            (0..axes.len())
                .filter(|i| subset >> i & 1 == bit)
                .map(|i| axes[i])
                .collect::<Vec<_>>()
        };
        *splits
            .entry((
                Derivative::from_axes(side(1)),
                Derivative::from_axes(side(0)),
            ))
            .or_insert(0.0) += 1.0;
    }
    splits
}
