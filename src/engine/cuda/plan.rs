//! A Program as launches on lines of the arena, and the source of their kernels. No GPU is needed for this.

use std::collections::HashMap;
use std::ops::Range;

use candle_core::DType;

use super::layout::{Layout, Lines};
use super::print;
use crate::compile::{Dense, Instruction, Kernel, Matrix, OUTPUT, Pass, Program, Slice, Step};
use crate::device::cuda::source_for;
use crate::engine::placement::PORTS;

pub enum Action {
    Tape {
        /// An index into [`CudaPasses::names`].
        kernel: usize,
        /// Where its part of [`CudaPasses::table`] starts.
        table: usize,
        rows: usize,
        /// It runs this many times at once, each with the next so many entries of the table.
        copies: usize,
        entries: usize,
    },
    /// `outer = W · inner`.
    Product(Channels),
    /// `inner = Wᵀ · outer`.
    Pullback(Channels),
    /// `dW += outer · innerᵀ`.
    WeightGradient(Channels),
    /// Adds a weight to each row, from `offset` on.
    Bias {
        lines: Lines,
        rows: usize,
        offset: usize,
    },
    /// Adds each row's sum to the gradient, from `offset` on.
    BiasGradient {
        lines: Lines,
        rows: usize,
        offset: usize,
    },
    /// Adds the sum of all rows to one entry of the gradient.
    ScalarGradient {
        lines: Lines,
        rows: usize,
        offset: usize,
    },
}

/// Channels that lie side by side on both sides of a matrix, and meet the same columns of it.
pub struct Channels {
    pub matrix: Matrix,
    pub columns: Range<usize>,
    pub inner: Lines,
    pub outer: Lines,
    pub count: usize,
}

pub struct CudaPass {
    pub forward: Vec<Action>,
    pub reverse: Vec<Action>,
    /// The lines of `INPUT`, `OUTPUT`, `SEED` and `JOIN_ADJOINT`.
    pub ports: [Range<usize>; 4],
    pub lines: usize,
    /// The numbers after the last line, where a scalar's gradient is summed.
    pub spare: usize,
}

#[derive(Default)]
pub struct CudaPasses {
    pub passes: Vec<CudaPass>,
    pub table: Vec<u32>,
    /// Each distinct kernel's body, with its index.
    bodies: HashMap<String, usize>,
}

impl CudaPasses {
    pub fn new(program: &Program) -> Self {
        let mut plans = Self::default();
        plans.passes = program.passes.iter().map(|pass| plans.pass(pass)).collect();
        plans
    }

    pub fn names(&self) -> Vec<String> {
        (0..self.bodies.len())
            .map(|index| format!("tape{index}"))
            .collect()
    }

    pub fn source(&self, dtype: DType) -> String {
        let mut bodies: Vec<_> = self.bodies.iter().collect();
        bodies.sort_by_key(|&(_, index)| index);
        let named = self.names().into_iter().zip(bodies);
        let kernels = named.map(|(name, (body, _))| format!("TAPE({name})\n{body}}}\n"));
        source_for(
            dtype,
            &(include_str!("prelude.cu").to_owned() + &kernels.collect::<String>()),
        )
    }

    fn pass(&mut self, pass: &Pass) -> CudaPass {
        let layout = Layout::new(pass);
        let mut lower = |steps: &[Step]| -> Vec<Action> {
            steps
                .iter()
                .flat_map(|step| self.step(step, pass, &layout))
                .collect()
        };
        let (forward, reverse) = (lower(&pass.forward), lower(&pass.reverse));
        let summed = reverse.iter().map(|action| match action {
            Action::ScalarGradient { rows, .. } => *rows,
            _ => 0,
        });
        CudaPass {
            spare: summed.max().unwrap_or(0),
            forward,
            reverse,
            ports: PORTS.map(|port| {
                let first = layout.of(Slice::whole(port)).first;
                first..first + pass.arrays[port]
            }),
            lines: layout.lines,
        }
    }

    fn tapes(&mut self, whole: &Kernel, layout: &Layout) -> Vec<Action> {
        let mut actions = Vec::new();
        for piece in pieces(whole).unwrap_or_else(|| vec![whole.clone()]) {
            let (table, next) = (self.table.len(), self.bodies.len());
            let own = *self
                .bodies
                .entry(print::body(&piece, layout, &mut self.table))
                .or_insert(next);
            match actions.last_mut() {
                Some(Action::Tape { kernel, copies, .. }) if *kernel == own => *copies += 1,
                _ => actions.push(Action::Tape {
                    kernel: own,
                    table,
                    rows: piece.rows,
                    copies: 1,
                    entries: self.table.len() - table,
                }),
            }
        }
        actions
    }

    fn step(&mut self, step: &Step, pass: &Pass, layout: &Layout) -> Vec<Action> {
        let biased = |dense: &Dense| {
            let lines = layout.of(Slice::whole(dense.links.first()?.outer));
            Some((lines, dense.matrix.rows, dense.bias?))
        };
        match step {
            Step::Kernel(kernel) => self.tapes(kernel, layout),
            Step::Product(dense) => {
                let bias = biased(dense).map(|(lines, rows, offset)| Action::Bias {
                    lines,
                    rows,
                    offset,
                });
                channels(dense, layout)
                    .map(Action::Product)
                    .chain(bias)
                    .collect()
            }
            Step::Pullback(dense) => channels(dense, layout).map(Action::Pullback).collect(),
            Step::WeightGradient(dense) => {
                let bias = biased(dense).map(|(lines, rows, offset)| Action::BiasGradient {
                    lines,
                    rows,
                    offset,
                });
                let trained = channels(dense, layout).filter(|_| !dense.matrix.fixed);
                trained.map(Action::WeightGradient).chain(bias).collect()
            }
            &Step::ScalarGradient { weight, adjoint } => vec![Action::ScalarGradient {
                lines: layout.of(Slice::whole(adjoint)),
                rows: pass.arrays[adjoint],
                offset: weight,
            }],
        }
    }
}

/// A kernel for each store, if the tape is one sum of products after another that share nothing.
///
/// A layer's part of the Jacobian has such a sum for each neuron. In one text, that would be compiled again for each width.
fn pieces(kernel: &Kernel) -> Option<Vec<Kernel>> {
    let mut start = 0;
    let piece = |&(last, slice): &(usize, Slice)| {
        let own = |position: usize| position.checked_sub(start);
        let moved = |instruction: &Instruction| {
            Some(match *instruction {
                Instruction::Load(operand) => Instruction::Load(operand),
                Instruction::Add(a, b) => Instruction::Add(own(a)?, own(b)?),
                Instruction::Mul(a, b) => Instruction::Mul(own(a)?, own(b)?),
                _ => return None,
            })
        };
        let tape = kernel
            .tape
            .get(start..=last)?
            .iter()
            .map(moved)
            .collect::<Option<_>>()?;
        let stores = vec![(own(last).filter(|_| slice.array == OUTPUT)?, slice)];
        start = last + 1;
        Some(Kernel {
            rows: kernel.rows,
            tape,
            stores,
        })
    };
    kernel.stores.iter().map(piece).collect()
}

fn channels(dense: &Dense, layout: &Layout) -> impl Iterator<Item = Channels> {
    let mut runs: Vec<Channels> = Vec::new();
    for link in &dense.links {
        let (inner, outer) = (layout.of(link.inner), layout.of(Slice::whole(link.outer)));
        let continues = |run: &&mut Channels| {
            let follows = |start: Lines, next: Lines| {
                run.count < start.step
                    && next
                        == Lines {
                            first: start.first + run.count,
                            ..start
                        }
            };
            run.columns == link.columns && follows(run.inner, inner) && follows(run.outer, outer)
        };
        match runs.last_mut().filter(continues) {
            Some(run) => run.count += 1,
            None => runs.push(Channels {
                matrix: dense.matrix,
                columns: link.columns.clone(),
                inner,
                outer,
                count: 1,
            }),
        }
    }
    runs.into_iter()
}
