//! Lays a pass out in the arena. Every row and weight that a step touches is checked here, once, which is what lets
//! the steps run without checks.

use std::collections::BTreeMap;
use std::ops::Range;

use super::gradient::Pair;
use super::product::Channel;
use super::tape::{Scratch, Tape};
use super::weights::Packing;
use crate::compile::{Dense, Matrix, Pass, Slice, Step};
use crate::engine::placement::{PORTS, place};

/// The bytes of one neuron in a tile, over its channels.
const TILE_BYTES: usize = 768;
/// Beyond this, every tile fetches the weights and their gradient from the last-level cache.
const CACHED_WEIGHT_BYTES: usize = 1 << 20;

/// A step on rows of the arena.
pub enum Action {
    Kernel(Tape),
    Product {
        /// An index into [`FusedPass::packings`].
        packing: usize,
        bias: Option<usize>,
        channels: Vec<Channel>,
    },
    /// Adds to `rows × columns` entries of the gradient, from `offset` on.
    OuterProduct {
        pairs: Vec<Pair>,
        rows: usize,
        columns: usize,
        offset: usize,
        stride: usize,
    },
    /// Adds the sum of each row to the gradient, from `offset` on.
    RowSums {
        first: usize,
        rows: usize,
        offset: usize,
        stride: usize,
    },
}

pub struct FusedPass {
    pub forward: Vec<Action>,
    pub reverse: Vec<Action>,
    /// Those of the forward steps come first.
    pub packings: Vec<Packing>,
    pub forward_packings: usize,
    pub scratch: Scratch,
    /// The arena rows of `INPUT`, `OUTPUT`, `SEED` and `JOIN_ADJOINT`.
    pub ports: [Range<usize>; 4],
    /// Rows in a block.
    pub rows: usize,
    /// Points in a block.
    pub lanes: usize,
    /// Blocks in a full tile.
    pub blocks: usize,
    /// The most columns of an outer product.
    pub widest: usize,
}

impl FusedPass {
    pub fn new<T>(pass: &Pass, lanes: usize) -> Self {
        let (arrays, rows) = place_arrays(pass);
        let mut plan = Self {
            forward: Vec::new(),
            reverse: Vec::new(),
            packings: Vec::new(),
            forward_packings: 0,
            scratch: Scratch::default(),
            ports: PORTS.map(|array| arrays[array].clone()),
            rows,
            lanes,
            blocks: tile_blocks::<T>(pass, lanes),
            widest: 0,
        };
        plan.forward = plan.lower::<T>(&pass.forward, &arrays);
        plan.forward_packings = plan.packings.len();
        plan.reverse = plan.lower::<T>(&pass.reverse, &arrays);
        plan
    }

    fn lower<T>(&mut self, steps: &[Step], arrays: &[Range<usize>]) -> Vec<Action> {
        let locate = |slice: Slice, rows: usize| {
            let array = &arrays[slice.array];
            assert!(
                slice.first + rows <= array.len(),
                "a step reaches past its array"
            );
            array.start + slice.first
        };
        let pairs = |dense: &Dense| -> Vec<(Pair, Range<usize>)> {
            let Matrix { rows, columns, .. } = dense.matrix;
            let links = dense.links.iter();
            links
                .map(|link| {
                    assert!(
                        link.columns.end <= columns,
                        "a link reaches past its matrix"
                    );
                    let outer = locate(Slice::whole(link.outer), rows);
                    (
                        Pair {
                            outer,
                            inner: locate(link.inner, link.columns.len()),
                        },
                        link.columns.clone(),
                    )
                })
                .collect()
        };
        let mut actions = Vec::new();
        for step in steps {
            match step {
                Step::Kernel(kernel) => {
                    actions.push(Action::Kernel(Tape::new::<T>(
                        kernel,
                        self.lanes,
                        &mut self.scratch,
                        locate,
                    )));
                }
                Step::Product(dense) => actions.push(Action::Product {
                    packing: self.packing(dense.matrix, false),
                    bias: dense.bias,
                    channels: (pairs(dense).into_iter())
                        .map(|(pair, columns)| Channel {
                            from: pair.inner,
                            columns,
                            to: pair.outer,
                        })
                        .collect(),
                }),
                Step::Pullback(dense) => actions.push(Action::Product {
                    packing: self.packing(dense.matrix, true),
                    bias: None,
                    channels: (pairs(dense).into_iter())
                        .map(|(pair, columns)| {
                            assert_eq!(columns.len(), dense.matrix.columns, "a pullback is whole");
                            Channel {
                                from: pair.outer,
                                columns: 0..dense.matrix.rows,
                                to: pair.inner,
                            }
                        })
                        .collect(),
                }),
                Step::WeightGradient(dense) => {
                    self.weight_gradient(dense, pairs(dense), &mut actions)
                }
                &Step::ScalarGradient { weight, adjoint } => actions.push(Action::RowSums {
                    first: arrays[adjoint].start,
                    rows: arrays[adjoint].len(),
                    offset: weight,
                    stride: 0,
                }),
            }
        }
        actions
    }

    /// Channels that meet the same columns share one outer product.
    fn weight_gradient(
        &mut self,
        dense: &Dense,
        pairs: Vec<(Pair, Range<usize>)>,
        actions: &mut Vec<Action>,
    ) {
        let Matrix {
            fixed,
            offset,
            rows,
            columns: stride,
        } = dense.matrix;
        if let (Some(offset), Some((pair, _))) = (dense.bias, pairs.first()) {
            actions.push(Action::RowSums {
                first: pair.outer,
                rows,
                offset,
                stride: 1,
            });
        }
        let mut groups = BTreeMap::<_, Vec<Pair>>::new();
        for (pair, columns) in pairs.into_iter().filter(|_| !fixed) {
            groups
                .entry((columns.start, columns.len()))
                .or_default()
                .push(pair);
        }
        for ((first, columns), pairs) in groups {
            self.widest = self.widest.max(columns);
            actions.push(Action::OuterProduct {
                pairs,
                rows,
                columns,
                offset: offset + first,
                stride,
            });
        }
    }

    fn packing(&mut self, matrix: Matrix, transposed: bool) -> usize {
        let same = |packing: &Packing| packing.matrix == matrix && packing.transposed == transposed;
        self.packings.iter().position(same).unwrap_or_else(|| {
            let start = self.packings.last().map_or(0, |last| last.range().end);
            self.packings.push(Packing {
                matrix,
                transposed,
                start,
            });
            self.packings.len() - 1
        })
    }
}

/// A tile is as small as can be, to stay in the cache, while each weight that it fetches still serves many columns.
fn tile_blocks<T>(pass: &Pass, lanes: usize) -> usize {
    let (mut channels, mut weights) = (3, 0);
    for step in &pass.forward {
        if let Step::Product(Dense { matrix, links, .. }) = step {
            channels = links.len().max(channels);
            weights += matrix.rows * matrix.columns;
        }
    }
    let cached = weights * size_of::<T>() <= CACHED_WEIGHT_BYTES;
    let bytes = if cached { TILE_BYTES } else { 2 * TILE_BYTES };
    (bytes / (size_of::<T>() * channels * lanes)).max(1)
}

/// The rows of each array, and their total.
fn place_arrays(pass: &Pass) -> (Vec<Range<usize>>, usize) {
    let (firsts, total) = place(pass, |array| array, &pass.arrays);
    let rows =
        |(first, rows): (Option<usize>, &usize)| first.map_or(0..0, |first| first..first + rows);
    (
        firsts.into_iter().zip(&pass.arrays).map(rows).collect(),
        total,
    )
}
