//! Writes the steps of one derived pass.

use std::ops::Range;

use super::{Factor, FactorChannel, Reading};
use crate::compile::program::*;

pub struct Deriver {
    pub arrays: Vec<usize>,
    pub steps: Vec<Step>,
    /// The number of weights.
    size: usize,
    /// Where a row of ones starts in the fixed matrices.
    ones: usize,
    /// The output rows that have been written.
    written: Vec<Range<usize>>,
    /// Arrays of one row that add up to [`Reading::Along`].
    summands: Vec<Array>,
    pub layers: Vec<Factor<Range<usize>>>,
}

/// A sum of products; a product of one factor is a copy, and an empty sum is zero.
type Polynomial = Vec<Vec<Operand>>;

fn rows(array: Array) -> Operand {
    Operand::Rows(Slice::whole(array))
}

fn output(first: usize) -> Slice {
    Slice {
        array: OUTPUT,
        first,
    }
}

impl Deriver {
    pub fn new(program: &Program, pass: &Pass) -> Self {
        Self {
            arrays: pass.arrays.clone(),
            steps: Vec::new(),
            size: program.size(),
            ones: program.fixed.len(),
            written: Vec::new(),
            summands: Vec::new(),
            layers: Vec::new(),
        }
    }

    /// Returns the number of outputs before those of the joins.
    pub fn run(&mut self, pass: &Pass, seeded: usize, reading: Reading) -> usize {
        let moved = [OUTPUT, SEED, JOIN_ADJOINT].map(|port| self.array(pass.arrays[port]));
        let rename = |array| {
            [OUTPUT, SEED, JOIN_ADJOINT]
                .iter()
                .position(|&port| port == array)
                .map_or(array, |port| moved[port])
        };
        let seed = Operand::Row(Slice {
            array: INPUT,
            first: pass.arrays[INPUT],
        });
        let seeds = (0..pass.outputs()).map(|first| {
            (
                if first == seeded {
                    vec![vec![seed]]
                } else {
                    Vec::new()
                },
                Slice {
                    array: rename(SEED),
                    first,
                },
            )
        });
        self.kernel(1, seeds.collect());

        for step in pass.forward.iter().chain(&pass.reverse) {
            let layer = match step.renamed(rename) {
                Step::WeightGradient(dense) => dense,
                Step::ScalarGradient { weight, adjoint } => Dense {
                    matrix: Matrix {
                        fixed: false,
                        offset: weight,
                        rows: 1,
                        columns: 0,
                    },
                    bias: Some(weight),
                    links: vec![Link {
                        inner: Slice::whole(INPUT),
                        columns: 0..0,
                        outer: self.sum_rows(adjoint),
                    }],
                },
                step => {
                    self.steps.push(step);
                    continue;
                }
            };
            match reading {
                Reading::Row => self.row(&layer),
                Reading::Along => self.along(&layer),
                Reading::Factors => self.factors(&layer),
            }
        }

        let count = match reading {
            Reading::Row => self.zero_the_rest(),
            Reading::Along => {
                let sum = self
                    .summands
                    .iter()
                    .map(|&array| vec![rows(array)])
                    .collect();
                self.write(1, vec![(sum, 0)]);
                1
            }
            Reading::Factors => self.end(),
        };
        self.write(
            pass.joins.len(),
            vec![(vec![vec![rows(rename(JOIN_ADJOINT))]], count)],
        );
        self.arrays[..4].copy_from_slice(&[pass.arrays[INPUT] + 1, count + pass.joins.len(), 0, 0]);
        count
    }

    fn row(
        &mut self,
        Dense {
            matrix,
            bias,
            links,
        }: &Dense,
    ) {
        if let &Some(bias) = bias {
            self.write(matrix.rows, vec![(vec![vec![rows(links[0].outer)]], bias)]);
        }
        let mut cuts: Vec<usize> = links
            .iter()
            .flat_map(|link| [link.columns.start, link.columns.end])
            .collect();
        cuts.sort_unstable();
        cuts.dedup();
        for cut in cuts.windows(2) {
            let meeting: Vec<&Link> = links
                .iter()
                .filter(|link| link.columns.contains(&cut[0]))
                .collect();
            let entries = (0..matrix.rows).map(|row| {
                let product = |link: &&Link| {
                    let first = link.inner.first + cut[0] - link.columns.start;
                    vec![
                        Operand::Row(Slice {
                            array: link.outer,
                            first: row,
                        }),
                        Operand::Rows(Slice {
                            first,
                            ..link.inner
                        }),
                    ]
                };
                (
                    meeting.iter().map(product).collect(),
                    matrix.offset + row * matrix.columns + cut[0],
                )
            });
            self.write(cut[1] - cut[0], entries.collect());
        }
    }

    fn zero_the_rest(&mut self) -> usize {
        let mut written = std::mem::take(&mut self.written);
        written.sort_by_key(|range| range.start);
        written.push(self.size..self.size);
        let mut next = 0;
        for range in written {
            self.write(range.start - next, vec![(Vec::new(), next)]);
            next = range.end;
        }
        self.size
    }

    /// `Σ_c G_c · (V H_c)`, where `V` is the direction's part for this layer.
    fn along(&mut self, dense: &Dense) {
        let Dense {
            matrix,
            bias,
            links,
        } = dense;
        let sum = match *bias {
            Some(scalar) if matrix.columns == 0 => vec![vec![
                rows(links[0].outer),
                Operand::Weight(self.size + scalar),
            ]],
            _ => {
                let changes: Vec<Link> = links
                    .iter()
                    .map(|link| Link {
                        outer: self.array(matrix.rows),
                        ..link.clone()
                    })
                    .collect();
                let sum = links
                    .iter()
                    .zip(&changes)
                    .map(|(link, change)| vec![rows(link.outer), rows(change.outer)])
                    .collect();
                self.steps.push(Step::Product(Dense {
                    matrix: Matrix {
                        offset: self.size + matrix.offset,
                        ..*matrix
                    },
                    bias: bias.map(|bias| self.size + bias),
                    links: changes,
                }));
                sum
            }
        };
        let products = self.array(matrix.rows);
        self.kernel(matrix.rows, vec![(sum, Slice::whole(products))]);
        let summand = self.sum_rows(products);
        self.summands.push(summand);
    }

    fn factors(&mut self, dense: &Dense) {
        let mut copy = |count: usize, from: Slice| {
            let first = self.end();
            self.write(count, vec![(vec![vec![Operand::Rows(from)]], first)]);
            first..first + count
        };
        let channels = dense.links.iter().map(|link| FactorChannel {
            adjoint: copy(dense.matrix.rows, Slice::whole(link.outer)),
            input: copy(link.columns.len(), link.inner),
            columns: link.columns.clone(),
        });
        let channels = channels.collect();
        self.layers.push(Factor {
            matrix: dense.matrix,
            bias: dense.bias,
            channels,
        });
    }

    fn sum_rows(&mut self, array: Array) -> Array {
        let (columns, sum) = (self.arrays[array], self.array(1));
        self.steps.push(Step::Product(Dense {
            matrix: Matrix {
                fixed: true,
                offset: self.ones,
                rows: 1,
                columns,
            },
            bias: None,
            links: vec![Link {
                inner: Slice::whole(array),
                columns: 0..columns,
                outer: sum,
            }],
        }));
        sum
    }

    fn array(&mut self, rows: usize) -> Array {
        self.arrays.push(rows);
        self.arrays.len() - 1
    }

    fn end(&self) -> usize {
        self.written.last().map_or(0, |range| range.end)
    }

    /// Writes `count` output rows from each of the given rows on.
    fn write(&mut self, count: usize, entries: Vec<(Polynomial, usize)>) {
        if count > 0 {
            self.written
                .extend(entries.iter().map(|&(_, first)| first..first + count));
            self.kernel(
                count,
                entries
                    .into_iter()
                    .map(|(sum, first)| (sum, output(first)))
                    .collect(),
            );
        }
    }

    fn kernel(&mut self, rows: usize, entries: Vec<(Polynomial, Slice)>) {
        let mut tape = Vec::new();
        let mut push = |instruction| {
            tape.push(instruction);
            tape.len() - 1
        };
        let mut stores = Vec::new();
        for (polynomial, slice) in entries {
            let mut sum = None;
            for factors in polynomial {
                let loads: Vec<usize> = factors
                    .into_iter()
                    .map(|operand| push(Instruction::Load(operand)))
                    .collect();
                let product = loads
                    .into_iter()
                    .reduce(|a, b| push(Instruction::Mul(a, b)));
                sum = sum
                    .into_iter()
                    .chain(product)
                    .reduce(|a, b| push(Instruction::Add(a, b)));
            }
            stores.push((sum.unwrap_or_else(|| push(Instruction::Number(0.0))), slice));
        }
        self.steps.push(Step::Kernel(Kernel { rows, tape, stores }));
    }
}

impl Step {
    fn renamed(&self, rename: impl Fn(Array) -> Array) -> Self {
        let mut step = self.clone();
        let mut arrays: Vec<&mut Array> = Vec::new();
        match &mut step {
            Step::Kernel(Kernel { tape, stores, .. }) => {
                arrays.extend(stores.iter_mut().map(|(_, slice)| &mut slice.array));
                for instruction in tape {
                    if let Instruction::Load(Operand::Row(slice) | Operand::Rows(slice)) =
                        instruction
                    {
                        arrays.push(&mut slice.array);
                    }
                }
            }
            Step::Product(dense) | Step::Pullback(dense) | Step::WeightGradient(dense) => {
                arrays.extend(
                    dense
                        .links
                        .iter_mut()
                        .flat_map(|link| [&mut link.inner.array, &mut link.outer]),
                );
            }
            Step::ScalarGradient { adjoint, .. } => arrays.push(adjoint),
        }
        arrays.into_iter().for_each(|array| *array = rename(*array));
        step
    }
}
