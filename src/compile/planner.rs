//! Chooses the derivative channels that a pass carries through the network.
//!
//! The channels are a basis, in reduced echelon form, of the operators that R reads and of every
//! derivative of their symbols. So each channel has a *pivot*: a derivative that it holds with
//! coefficient 1 and no other channel holds. Nothing that R reads can tell two functions apart
//! that agree on all channels, so we may pretend that each pivot equals its channel and that every
//! other derivative is zero. That one substitution rewrites R, and gives the product rule.
//!
//! An operator with variable coefficients may have no derivative whose coefficient is never zero.
//! It gets as its pivot the derivative along a made-up axis, on which nothing depends.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::{FxHashMap, FxHashSet};

use crate::diagnostic::{Diagnostic, Result};
use crate::symbolic::{Derivative, Expr, Graph, Node};

const MAX_CHANNELS: usize = 16_384;

/// `Σ coefficient · derivative`; the coefficients depend on nothing trained.
pub type Operator = BTreeMap<Derivative, Expr>;

pub struct Channel {
    pub pivot: Derivative,
    /// Without the made-up pivot, if it has one.
    pub operator: Operator,
}

pub struct ChannelPlan {
    /// The first is the value.
    pub channels: Vec<Channel>,
    /// The outputs, in which a field's derivative at a pivot stands for that whole channel and no
    /// other derivative is left.
    pub outputs: Vec<Expr>,
}

/// `outputs` must have their constants folded; `axes` is the number of coordinates.
pub fn plan(graph: &mut Graph, outputs: &[Expr], axes: usize) -> Result<ChannelPlan> {
    let nodes = graph.reachable(outputs);
    let varies = |&node: &Expr| {
        graph.holds_field(node) && is_linear(graph, node, true) != is_linear(graph, node, false)
    };
    let has_choice = nodes.iter().any(varies);
    let constant = plan_with(graph, outputs, axes, false);
    if !has_choice {
        return constant;
    }
    match (constant, plan_with(graph, outputs, axes, true)) {
        (Ok(constant), Ok(variable)) if constant.channels.len() <= variable.channels.len() => {
            Ok(constant)
        }
        (_, Ok(variable)) => Ok(variable),
        (constant, Err(_)) => constant,
    }
}

/// `variable` says whether a known function of the coordinates may be an operator's coefficient.
fn plan_with(
    graph: &mut Graph,
    outputs: &[Expr],
    axes: usize,
    variable: bool,
) -> Result<ChannelPlan> {
    let nodes = graph.reachable(outputs);
    let mut roots: BTreeSet<Expr> = outputs.iter().copied().collect();
    for &node in &nodes {
        if !is_linear(graph, node, variable) {
            roots.extend(graph.children(node));
        }
    }
    roots.retain(|&root| graph.holds_field(root));

    let mut basis = Basis::default();
    let one = graph.number(1.0);
    basis.close(graph, &monomial(one, Derivative::default()))?;
    let mut varying = Vec::new();
    for root in roots {
        for (field, operator) in linear_part(graph, root, variable) {
            if operator
                .values()
                .all(|&coefficient| graph.value(coefficient).is_some())
            {
                basis.close(graph, &operator)?;
                continue;
            }
            for derivative in operator.keys() {
                for axis in distinct(derivative) {
                    basis.close(graph, &monomial(one, without(derivative, axis)))?;
                }
            }
            varying.push((root, field, operator));
        }
    }

    let mut channels = basis.channels;
    let mut made_up: FxHashMap<Expr, Vec<Expr>> = FxHashMap::default();
    let (constants, pivots) = (channels.len(), basis.pivots);
    let mut indices: FxHashMap<Operator, usize> = FxHashMap::default();
    for (root, field, operator) in varying {
        let rest = reduce(graph, &operator, &channels, &pivots);
        if rest.is_empty() {
            continue;
        }
        let next = channels.len() - constants;
        let index = *indices.entry(rest.clone()).or_insert(next);
        let pivot = Derivative::default().with(axes + index);
        made_up
            .entry(root)
            .or_default()
            .push(graph.field(field, pivot.clone()));
        if index == next {
            check_room(&channels)?;
            channels.push(Channel {
                pivot,
                operator: rest,
            });
        }
    }

    let mut plain: FxHashMap<Expr, Expr> = FxHashMap::default();
    let read = |graph: &mut Graph, plain: &FxHashMap<Expr, Expr>, e: Expr| {
        let extra = made_up.get(&e).into_iter().flatten();
        extra.fold(plain[&e], |sum, &leaf| graph.add(sum, leaf))
    };
    for &node in &nodes {
        let rewritten = match graph.node(node) {
            _ if !graph.holds_field(node) => node,
            Node::Field(_, derivative) if pivots.contains_key(derivative) => node,
            Node::Field(..) => graph.number(0.0),
            _ => {
                let linear = is_linear(graph, node, variable);
                let mut children: Vec<Expr> = graph.children(node).into_iter().collect();
                for child in &mut children {
                    *child = if linear {
                        plain[child]
                    } else {
                        read(graph, &plain, *child)
                    };
                }
                graph.rebuild(node, &children)
            }
        };
        plain.insert(node, rewritten);
    }
    let outputs = outputs
        .iter()
        .map(|&output| read(graph, &plain, output))
        .collect();
    Ok(ChannelPlan { channels, outputs })
}

/// Refuses to add one more channel to these.
fn check_room(channels: &[Channel]) -> Result<()> {
    if channels.len() < MAX_CHANNELS {
        return Ok(());
    }
    let count = channels.len() + 1;
    let message =
        format!("this needs {count} derivative channels or more; the limit is {MAX_CHANNELS}");
    Err(Diagnostic::error("limit", message).help("lower the order or the dimension"))
}

/// Whether the node is a linear function of those of its children that hold a field.
fn is_linear(graph: &Graph, node: Expr, variable: bool) -> bool {
    let coefficient = |e| graph.value(e).is_some() || (variable && !graph.holds_field(e));
    match *graph.node(node) {
        Node::Add(..) | Node::Sub(..) | Node::Neg(_) | Node::Field(..) => true,
        Node::Mul(a, b) => coefficient(a) || coefficient(b),
        Node::Div(_, b) => coefficient(b),
        _ => false,
    }
}

/// The operator on each field that `root` reaches through linear nodes alone.
fn linear_part(graph: &mut Graph, root: Expr, variable: bool) -> BTreeMap<usize, Operator> {
    let mut operators: BTreeMap<usize, Operator> = BTreeMap::new();
    let mut pending = BTreeMap::from([(root, graph.number(1.0))]);
    while let Some((node, factor)) = pending.pop_last() {
        if !is_linear(graph, node, variable) || graph.value(factor) == Some(0.0) {
            continue;
        }
        let parts = match graph.node(node).clone() {
            Node::Field(field, derivative) => {
                operators
                    .entry(field)
                    .or_default()
                    .insert(derivative, factor);
                continue;
            }
            Node::Add(a, b) => vec![(a, factor), (b, factor)],
            Node::Sub(a, b) => vec![(a, factor), (b, graph.neg(factor))],
            Node::Neg(a) => vec![(a, graph.neg(factor))],
            Node::Mul(a, b) if graph.holds_field(a) => vec![(a, graph.mul(factor, b))],
            Node::Mul(a, b) => vec![(b, graph.mul(factor, a))],
            Node::Div(a, b) => vec![(a, graph.div(factor, b))],
            _ => continue,
        };
        for (child, factor) in parts {
            if graph.holds_field(child) {
                let sum = pending
                    .get(&child)
                    .map_or(factor, |&earlier| graph.add(earlier, factor));
                pending.insert(child, sum);
            }
        }
    }
    operators
}

/// Constant-coefficient operators whose span holds every derivative of their symbols.
#[derive(Default)]
struct Basis {
    channels: Vec<Channel>,
    pivots: FxHashMap<Derivative, usize>,
    /// The derivatives that some channel holds beside its pivot, or once did.
    followers: FxHashSet<Derivative>,
}

impl Basis {
    /// Recursion goes no deeper than the operator's order.
    fn close(&mut self, graph: &mut Graph, operator: &Operator) -> Result<()> {
        if reduce(graph, operator, &self.channels, &self.pivots).is_empty() {
            return Ok(());
        }
        for lower in symbol_derivatives(graph, operator).values() {
            self.close(graph, lower)?;
        }
        let mut rest = reduce(graph, operator, &self.channels, &self.pivots);
        let size = |e: Expr| graph.value(e).map_or(0.0, f64::abs);
        let largest = rest
            .iter()
            .rev()
            .max_by(|a, b| size(*a.1).total_cmp(&size(*b.1)));
        let Some((pivot, lead)) = largest.map(|(pivot, &lead)| (pivot.clone(), lead)) else {
            return Ok(());
        };
        check_room(&self.channels)?;
        for coefficient in rest.values_mut() {
            *coefficient = graph.div(*coefficient, lead);
        }
        if self.followers.contains(&pivot) {
            for channel in &mut self.channels {
                if let Some(&factor) = channel.operator.get(&pivot) {
                    subtract(graph, &mut channel.operator, factor, &rest);
                }
            }
        }
        self.followers.extend(
            rest.keys()
                .filter(|&derivative| *derivative != pivot)
                .cloned(),
        );
        self.pivots.insert(pivot.clone(), self.channels.len());
        self.channels.push(Channel {
            pivot,
            operator: rest,
        });
        Ok(())
    }
}

/// What is left of an operator once the channels with the given pivots are taken out of it.
fn reduce(
    graph: &mut Graph,
    operator: &Operator,
    channels: &[Channel],
    pivots: &FxHashMap<Derivative, usize>,
) -> Operator {
    let mut rest = operator.clone();
    for (derivative, &factor) in operator {
        if let Some(&channel) = pivots.get(derivative) {
            subtract(graph, &mut rest, factor, &channels[channel].operator);
            rest.remove(derivative);
        }
    }
    rest
}

fn subtract(graph: &mut Graph, from: &mut Operator, factor: Expr, operator: &Operator) {
    for (derivative, &coefficient) in operator {
        let part = graph.mul(factor, coefficient);
        let old = from.remove(derivative).unwrap_or_else(|| graph.number(0.0));
        let new = graph.sub(old, part);
        let rounding = 8.0 * f64::EPSILON * graph.value(old).map_or(0.0, f64::abs);
        if graph.value(new).is_none_or(|value| value.abs() > rounding) {
            from.insert(derivative.clone(), new);
        }
    }
}

/// The derivative of the operator's symbol along each axis.
fn symbol_derivatives(graph: &mut Graph, operator: &Operator) -> BTreeMap<usize, Operator> {
    let mut lower: BTreeMap<usize, Operator> = BTreeMap::new();
    for (derivative, &coefficient) in operator {
        for axis in distinct(derivative) {
            let power = derivative
                .axes()
                .iter()
                .filter(|&&other| other == axis)
                .count();
            let power = graph.number(power as f64);
            lower
                .entry(axis)
                .or_default()
                .insert(without(derivative, axis), graph.mul(power, coefficient));
        }
    }
    lower
}

fn distinct(derivative: &Derivative) -> Vec<usize> {
    let mut axes = derivative.axes().to_vec();
    axes.dedup();
    axes
}

fn without(derivative: &Derivative, axis: usize) -> Derivative {
    let mut axes = derivative.axes().to_vec();
    if let Some(place) = axes.iter().position(|&other| other == axis) {
        axes.remove(place);
    }
    Derivative::from_axes(axes)
}

fn monomial(one: Expr, derivative: Derivative) -> Operator {
    Operator::from([(derivative, one)])
}
