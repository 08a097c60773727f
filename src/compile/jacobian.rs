//! Passes that read the Jacobian off the reverse steps.
//!
//! Seeded at one output, the reverse steps leave each layer's inputs `H` and adjoints `G` for every
//! point and channel, and that point's row of the Jacobian is `Σ_c G_c ⊗ H_c`. A derived pass runs
//! the forward and the reverse steps as its forward steps, and in place of each weight gradient
//! writes something of `G` and `H` to its output. So every engine can run it as it is.

use std::ops::Range;

use super::program::*;

/// What a derived pass gives for each point, above the adjoints of the joins.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Reading {
    /// The point's row of the Jacobian: one output for each weight.
    Row,
    /// The row times a direction, which follows the weights in the same vector: one output.
    Along,
    /// `G` and `H` themselves, as [`Derived::layers`] lays them out.
    Factors,
}

/// A derived pass's input has one more row than its original's: the seed.
pub struct Derived {
    pub pass: usize,
    /// The outputs before those of the joins.
    pub rows: usize,
    pub layers: Vec<Factor<Range<usize>>>,
}

/// One layer's part of some rows of the Jacobian. A trained scalar is a layer with only a bias.
#[derive(Clone, Debug)]
pub struct Factor<T> {
    pub matrix: Matrix,
    /// The first channel's adjoint is the biases' part.
    pub bias: Option<usize>,
    pub channels: Vec<FactorChannel<T>>,
}

#[derive(Clone, Debug)]
pub struct FactorChannel<T> {
    /// `G`: `matrix.rows × points`.
    pub adjoint: T,
    /// `H`: `columns.len() × points`. The other columns' inputs are zero.
    pub input: T,
    pub columns: Range<usize>,
}

/// A Program of derived passes, and their list by original pass and output.
pub fn derive(program: &Program, reading: Reading) -> (Program, Vec<Vec<Derived>>) {
    let mut fixed = program.fixed.clone();
    let widest = program
        .blocks
        .iter()
        .map(|block| block.rows.max(block.columns))
        .max()
        .unwrap_or(1);
    fixed.extend(std::iter::repeat_n(1.0, widest));
    let mut passes = Vec::new();
    let mut derive = |pass: &Pass, output| {
        let mut deriver = Deriver {
            arrays: pass.arrays.clone(),
            steps: Vec::new(),
            size: program.size(),
            ones: program.fixed.len(),
            written: Vec::new(),
            summands: Vec::new(),
            layers: Vec::new(),
        };
        let rows = deriver.run(pass, output, reading);
        let Deriver {
            arrays,
            steps,
            layers,
            ..
        } = deriver;
        passes.push(Pass {
            known: pass.known.clone(),
            joins: Vec::new(),
            arrays,
            forward: steps,
            reverse: Vec::new(),
        });
        Derived {
            pass: passes.len() - 1,
            rows,
            layers,
        }
    };
    let derived = program
        .passes
        .iter()
        .map(|pass| {
            (0..pass.outputs())
                .map(|output| derive(pass, output))
                .collect()
        })
        .collect();
    (
        Program {
            passes,
            groups: Vec::new(),
            blocks: program.blocks.clone(),
            fixed,
        },
        derived,
    )
}

struct Deriver {
    arrays: Vec<usize>,
    steps: Vec<Step>,
    /// The number of weights.
    size: usize,
    /// Where a row of ones starts in the fixed matrices.
    ones: usize,
    /// The output rows that have been written.
    written: Vec<Range<usize>>,
    /// Arrays of one row that add up to [`Reading::Along`].
    summands: Vec<Array>,
    layers: Vec<Factor<Range<usize>>>,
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
    /// Returns the number of outputs before those of the joins.
    fn run(&mut self, pass: &Pass, seeded: usize, reading: Reading) -> usize {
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

impl Pass {
    fn weight_gradients(&self) -> impl Iterator<Item = &Dense> {
        self.reverse.iter().filter_map(|step| match step {
            Step::WeightGradient(dense) => Some(dense),
            _ => None,
        })
    }

    /// The numbers in one point's [`Reading::Factors`], trained scalars aside.
    pub fn factor_values(&self) -> usize {
        self.weight_gradients().map(Dense::factor_values).sum()
    }

    /// The multiplications in the inner product of two rows, when it is taken from their factors.
    pub fn factor_products(&self) -> usize {
        self.weight_gradients()
            .map(|dense| dense.links.len() * dense.factor_values())
            .sum()
    }
}

impl Dense {
    fn factor_values(&self) -> usize {
        self.links
            .iter()
            .map(|link| self.matrix.rows + link.columns.len())
            .sum()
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
