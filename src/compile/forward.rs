//! Drafts the forward steps: the channels through each layer of the network, then R.

use rustc_hash::FxHashMap;

use super::Ansatz;
use super::builder::{Builder, PendingStep};
use super::jets::{Algebra, Jet};
use super::planner::{Channel, ChannelPlan};
use super::program::{Dense, INPUT, Link, Matrix, OUTPUT, Operand, Slice};
use crate::geometry::Coordinate;
use crate::network::{Layer, Network, Pointwise};
use crate::symbolic::{Derivative, Expr, Graph, Node};

/// A layer's result.
struct Value {
    rows: usize,
    /// For each channel that is not zero: the rows where it is not, and where they are kept.
    channels: Vec<Option<(std::ops::Range<usize>, Slice)>>,
}

/// Runs the networks that the plan reads, and gives what R loads for each field and unknown.
pub fn trained_leaves(
    graph: &mut Graph,
    builder: &mut Builder,
    ansatz: &Ansatz,
    coordinates: &[Coordinate],
    plan: &ChannelPlan,
) -> FxHashMap<Expr, Expr> {
    let index: FxHashMap<&Derivative, usize> = (plan.channels.iter().enumerate())
        .map(|(i, channel)| (&channel.pivot, i))
        .collect();
    let (mut loads, mut fields) = (FxHashMap::default(), Vec::new());
    for e in graph.reachable(&plan.outputs) {
        match *graph.node(e) {
            Node::Field(field, ref derivative) => fields.push((e, field, index[derivative])),
            Node::Unknown(unknown) => {
                let weight = Operand::Weight(ansatz.first_unknown() + unknown);
                loads.insert(e, builder.load(graph, weight));
            }
            _ => {}
        }
    }
    let mut fixed = 0;
    for own in &ansatz.networks {
        let row = |&(e, field, channel): &(Expr, usize, usize)| {
            Some((e, own.fields.binary_search(&field).ok()?, channel))
        };
        let read: Vec<_> = fields.iter().filter_map(row).collect();
        if let Some(last) = read.iter().map(|&(_, _, channel)| channel).max() {
            // A coefficient or a source needs none of the other fields' derivatives.
            let channels = &plan.channels[..if last == 0 { 1 } else { plan.channels.len() }];
            let value = network(graph, builder, own, fixed, coordinates, channels);
            for (e, first, channel) in read {
                let load = match value.channels[channel] {
                    Some((_, slice)) => builder.load(graph, Operand::Row(Slice { first, ..slice })),
                    None => graph.number(0.0),
                };
                loads.insert(e, load);
            }
        }
        fixed += own.frequencies.len();
    }
    loads
}

/// The network's output in every channel. Its frequencies start at `fixed` in the fixed matrices.
fn network(
    graph: &mut Graph,
    builder: &mut Builder,
    network: &Network,
    fixed: usize,
    coordinates: &[Coordinate],
    channels: &[Channel],
) -> Value {
    let algebra = Algebra::new(graph, channels, |graph, e| builder.load_known(graph, e));
    let mut values: Vec<Value> = Vec::new();
    for layer in &network.layers {
        let value = match layer {
            Layer::Features => features(graph, builder, network, coordinates, channels),
            Layer::Phases { input } => {
                let (rows, columns) = (network.design.frequencies(), values[*input].rows);
                product(
                    builder,
                    Matrix {
                        fixed: true,
                        offset: fixed,
                        rows,
                        columns,
                    },
                    None,
                    &values[*input],
                )
            }
            &Layer::Dense {
                input,
                matrix,
                bias,
                gain: None,
            } => {
                let bias = network.blocks[bias].offset;
                product(
                    builder,
                    trained(network, matrix),
                    Some(bias),
                    &values[input],
                )
            }
            &Layer::Dense {
                input,
                matrix,
                bias,
                gain: Some(gain),
            } => {
                // A block of one column, times a row of ones, gives each row of a kernel its own weight.
                let mut ones = Value {
                    rows: 1,
                    channels: vec![None; channels.len()],
                };
                ones.channels[0] = Some((0..1, builder.known_rows(&[graph.number(1.0)])));
                let inputs = [(matrix, &values[input]), (gain, &ones), (bias, &ones)]
                    .map(|(block, input)| product(builder, trained(network, block), None, input));
                map(
                    graph,
                    builder,
                    network,
                    &algebra,
                    &inputs.each_ref(),
                    &[Pointwise::Affine],
                )
            }
            Layer::Map { inputs, parts } => {
                let inputs: Vec<&Value> = inputs.iter().map(|&input| &values[input]).collect();
                map(graph, builder, network, &algebra, &inputs, parts)
            }
        };
        values.push(value);
    }
    values.swap_remove(values.len() - 1)
}

/// Channels differentiate by the coordinates scaled to [−1, 1], so that their size does not depend
/// on the spec's units.
fn features(
    graph: &mut Graph,
    builder: &mut Builder,
    network: &Network,
    coordinates: &[Coordinate],
    channels: &[Channel],
) -> Value {
    let formulas: Vec<Expr> = network
        .features
        .iter()
        .map(|feature| feature.formula(graph, coordinates))
        .collect();
    let (mut on_axis, mut on_several) = (vec![Vec::new(); coordinates.len()], Vec::new());
    for (row, feature) in network.features.iter().enumerate() {
        feature
            .axis()
            .filter(|_| feature.centre().is_none())
            .map_or(&mut on_several, |axis| &mut on_axis[axis])
            .push(row);
    }
    let zero = graph.number(0.0);
    let mut slices = vec![Some((0..formulas.len(), builder.known_rows(&formulas)))];
    for channel in &channels[1..] {
        let mut rows = vec![zero; formulas.len()];
        for (derivative, &coefficient) in &channel.operator {
            let axes = derivative.axes();
            let halves = axes
                .iter()
                .map(|&axis| (coordinates[axis].hi - coordinates[axis].lo) / 2.0);
            let unit = graph.number(halves.product());
            for &row in on_axis[axes[0]].iter().chain(&on_several) {
                let slope = axes
                    .iter()
                    .fold(formulas[row], |e, &axis| graph.diff(e, axis));
                let slope = graph.mul(unit, slope);
                let term = graph.mul(coefficient, slope);
                rows[row] = graph.add(rows[row], term);
            }
        }
        let span = rows
            .iter()
            .position(|&row| row != zero)
            .zip(rows.iter().rposition(|&row| row != zero));
        slices.push(
            span.map(|(first, last)| (first..last + 1, builder.known_rows(&rows[first..=last]))),
        );
    }
    Value {
        rows: formulas.len(),
        channels: slices,
    }
}

fn trained(network: &Network, block: usize) -> Matrix {
    let block = &network.blocks[block];
    Matrix {
        fixed: false,
        offset: block.offset,
        rows: block.rows,
        columns: block.columns,
    }
}

fn product(builder: &mut Builder, matrix: Matrix, bias: Option<usize>, input: &Value) -> Value {
    let mut links = Vec::new();
    let each = |channel: &Option<_>| {
        let (columns, inner) = channel.clone()?;
        let outer = builder.array(matrix.rows);
        links.push(Link {
            inner,
            columns,
            outer,
        });
        Some((0..matrix.rows, Slice::whole(outer)))
    };
    let channels = input.channels.iter().map(each).collect();
    builder.drafts.push(PendingStep::Product(Dense {
        matrix,
        bias,
        links,
    }));
    Value {
        rows: matrix.rows,
        channels,
    }
}

fn map(
    graph: &mut Graph,
    builder: &mut Builder,
    network: &Network,
    algebra: &Algebra,
    inputs: &[&Value],
    parts: &[Pointwise],
) -> Value {
    let (rows, zero) = (inputs[0].rows, graph.number(0.0));
    let mut leaves: Vec<(Expr, Jet)> = Vec::new();
    for input in inputs {
        let mut jet = Jet::new();
        for channel in &input.channels {
            jet.push(match channel {
                Some((span, slice)) => {
                    let slice = fill_out(graph, builder, rows, span, *slice);
                    builder.load(graph, Operand::Rows(slice))
                }
                None => zero,
            });
        }
        leaves.push((jet[0], jet));
    }
    let values: Vec<Expr> = leaves.iter().map(|(leaf, _)| *leaf).collect();
    let mut jets = Vec::new();
    for part in parts {
        let scalar = |graph: &mut Graph, block: usize| {
            builder.load(graph, Operand::Weight(network.blocks[block].offset))
        };
        let formula = part.formula(graph, &values, scalar);
        jets.push(algebra.apply(graph, formula, &leaves));
    }
    let (mut stores, all) = (Vec::new(), rows * parts.len());
    let each = |channel: usize| {
        let array = jets
            .iter()
            .any(|jet| jet[channel] != zero)
            .then(|| builder.array(all))?;
        stores.extend(jets.iter().enumerate().map(|(part, jet)| {
            (
                jet[channel],
                Slice {
                    array,
                    first: part * rows,
                },
            )
        }));
        Some((0..all, Slice::whole(array)))
    };
    let channels = (0..inputs[0].channels.len()).map(each).collect();
    builder.drafts.push(PendingStep::Kernel { rows, stores });
    Value {
        rows: all,
        channels,
    }
}

/// All rows of a channel of the features, whose zero rows were left out.
fn fill_out(
    graph: &mut Graph,
    builder: &mut Builder,
    rows: usize,
    span: &std::ops::Range<usize>,
    slice: Slice,
) -> Slice {
    if span.len() == rows {
        return slice;
    }
    let mut whole = vec![graph.number(0.0); rows];
    whole[span.clone()].copy_from_slice(&builder.known[slice.first..][..span.len()]);
    builder.known_rows(&whole)
}

/// R: the outputs, from the network's channels, the known columns and the joins.
///
/// `joins` are the leaves that stand for the joins.
pub fn outputs(
    graph: &mut Graph,
    builder: &mut Builder,
    outputs: &[Expr],
    trained: &FxHashMap<Expr, Expr>,
    joins: &[Expr],
) {
    let nodes: Vec<Expr> = graph
        .reachable(outputs)
        .into_iter()
        .filter(|&e| graph.holds_field(e))
        .collect();
    let mut read: FxHashMap<Expr, Expr> = FxHashMap::default();
    let mut operands: Vec<Expr> = nodes
        .iter()
        .flat_map(|&node| graph.children(node))
        .collect();
    operands.extend(outputs);
    for e in operands {
        if !graph.holds_field(e) {
            read.insert(e, builder.load_known(graph, e));
        }
    }
    for node in nodes {
        let rewritten = match (
            joins.iter().position(|&join| join == node),
            graph.node(node),
        ) {
            (Some(join), _) => {
                let first = builder.known.len() + join;
                builder.load(
                    graph,
                    Operand::Row(Slice {
                        array: INPUT,
                        first,
                    }),
                )
            }
            (None, Node::Field(..) | Node::Unknown(_)) => trained[&node],
            _ => {
                let children: Vec<Expr> = graph
                    .children(node)
                    .into_iter()
                    .map(|child| read[&child])
                    .collect();
                graph.rebuild(node, &children)
            }
        };
        read.insert(node, rewritten);
    }
    let stores = outputs.iter().enumerate().map(|(first, e)| {
        (
            read[e],
            Slice {
                array: OUTPUT,
                first,
            },
        )
    });
    builder.drafts.push(PendingStep::Kernel {
        rows: 1,
        stores: stores.collect(),
    });
}
