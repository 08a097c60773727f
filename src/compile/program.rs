//! The Program: what every engine runs.
//!
//! All values are arrays of `rows × points`, one array for each derivative channel of each layer.
//! Every row of an array is written once, before it is read, and no step mixes two points, so an
//! engine may cut the points into tiles as it likes.

use std::ops::Range;
use std::sync::Arc;

use crate::network::Block;
use crate::problem::Gathering;
use crate::symbolic::{Binary, Evaluator, Unary};

/// An index into [`Pass::arrays`].
pub type Array = usize;

/// Given by the caller: the known columns, then one row for each join.
pub const INPUT: Array = 0;
/// What the forward steps leave: one row for each output.
pub const OUTPUT: Array = 1;
/// Given by the caller to the reverse steps: the adjoint of [`OUTPUT`].
pub const SEED: Array = 2;
/// What the reverse steps leave: one row for each join.
pub const JOIN_ADJOINT: Array = 3;

#[derive(Clone)]
pub struct Program {
    /// A pass comes after every pass that it joins.
    pub passes: Vec<Pass>,
    pub groups: Vec<Group>,
    /// The layout of the flat weight vector.
    pub blocks: Vec<Block>,
    /// The entries of the matrices that are not trained.
    pub fixed: Vec<f64>,
}

impl Program {
    /// The length of the flat weight vector.
    pub fn size(&self) -> usize {
        self.blocks.iter().map(Block::size).sum()
    }
}

/// Terms that share one point set and one pass.
#[derive(Clone, Debug)]
pub struct Group {
    pub pass: usize,
    /// Indices into the problem's terms.
    pub terms: Vec<usize>,
    /// For each output of the pass, the term that it is a residual of.
    pub output_terms: Vec<usize>,
}

#[derive(Clone)]
pub struct Pass {
    /// Gives the first rows of [`INPUT`] from the points: all that depends on nothing trained.
    pub known: Evaluator,
    pub joins: Vec<Join>,
    /// The number of rows of each array.
    pub arrays: Vec<usize>,
    pub forward: Vec<Step>,
    /// May read every array of the forward steps.
    pub reverse: Vec<Step>,
}

impl Pass {
    pub fn outputs(&self) -> usize {
        self.arrays[OUTPUT]
    }

    /// The floating-point operations that one point costs in matrix products, forward and reverse.
    pub fn product_flops(&self) -> usize {
        let steps = self.forward.iter().chain(&self.reverse);
        steps
            .map(|step| match step {
                Step::Product(dense) | Step::Pullback(dense) | Step::WeightGradient(dense) => {
                    let columns: usize = dense.links.iter().map(|link| link.columns.len()).sum();
                    2 * dense.matrix.rows * columns
                }
                Step::Kernel(_) | Step::ScalarGradient { .. } => 0,
            })
            .sum()
    }
}

/// An input row that is a weighted sum, over gathered points, of another pass's one output.
#[derive(Clone)]
pub struct Join {
    pub pass: usize,
    pub gathering: Arc<Gathering>,
}

#[derive(Clone, Debug)]
pub enum Step {
    Kernel(Kernel),
    /// `outer = W[:, columns] · inner` for each link; the first link also takes the bias.
    Product(Dense),
    /// `inner = Wᵀ · outer` for each link. Here `columns` is whole and `inner` a whole array.
    Pullback(Dense),
    /// `dW[:, columns] += outer · innerᵀ` for each link; `db +=` the first link's row sums of `outer`.
    WeightGradient(Dense),
    /// The gradient of one trained scalar grows by the sum of `adjoint` over rows and points.
    ScalarGradient {
        weight: usize,
        adjoint: Array,
    },
}

/// One matrix applied to several channels.
#[derive(Clone, Debug)]
pub struct Dense {
    pub matrix: Matrix,
    /// Where the `matrix.rows` biases start in the weights.
    pub bias: Option<usize>,
    pub links: Vec<Link>,
}

/// A row-major matrix in the weights or, if `fixed`, in [`Program::fixed`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Matrix {
    pub fixed: bool,
    pub offset: usize,
    pub rows: usize,
    pub columns: usize,
}

/// One channel on the two sides of a matrix.
#[derive(Clone, Debug)]
pub struct Link {
    /// `columns.len()` rows on the side that the matrix reads.
    pub inner: Slice,
    /// The matrix columns that meet `inner`; the channel is zero at the others.
    pub columns: Range<usize>,
    /// A whole array of `matrix.rows` rows.
    pub outer: Array,
}

/// The rows of an array from `first` on; whoever uses it knows how many.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Slice {
    pub array: Array,
    pub first: usize,
}

impl Slice {
    pub fn whole(array: Array) -> Self {
        Self { array, first: 0 }
    }
}

/// A straight-line tape, run for each of `rows × points` entries.
#[derive(Clone, Debug)]
pub struct Kernel {
    pub rows: usize,
    pub tape: Vec<Instruction>,
    /// The tape positions to keep, and where. A position may stand here more than once.
    pub stores: Vec<(usize, Slice)>,
}

/// Operands are earlier positions on the tape.
#[derive(Clone, Copy, Debug)]
pub enum Instruction {
    Load(Operand),
    Number(f64),
    Add(usize, usize),
    Sub(usize, usize),
    Mul(usize, usize),
    Div(usize, usize),
    Neg(usize),
    Unary(Unary, usize),
    Binary(Binary, usize, usize),
    /// The second operand where the first is not zero, else the third.
    Select(usize, usize, usize),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Operand {
    /// Row `r` of the kernel reads row `first + r`.
    Rows(Slice),
    /// Every row of the kernel reads row `first`.
    Row(Slice),
    /// One entry of the weights.
    Weight(usize),
}
