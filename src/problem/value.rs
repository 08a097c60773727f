//! What an expression stands for: scalar nodes of the graph, arranged by rank.

use std::fmt;
use std::sync::Arc;

use crate::symbolic::Expr;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Rank {
    /// True or false, as `x < 1`.
    Condition,
    Scalar,
    Vector(usize),
    /// Rows and columns.
    Matrix(usize, usize),
}

impl Rank {
    pub fn size(self) -> usize {
        match self {
            Rank::Condition | Rank::Scalar => 1,
            Rank::Vector(length) => length,
            Rank::Matrix(rows, columns) => rows * columns,
        }
    }
}

impl fmt::Display for Rank {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Rank::Condition => write!(f, "a comparison"),
            Rank::Scalar => write!(f, "a scalar"),
            Rank::Vector(length) => write!(f, "a vector of length {length}"),
            Rank::Matrix(rows, columns) => write!(f, "a {rows} by {columns} matrix"),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Value {
    pub rank: Rank,
    /// Row by row; never empty.
    pub parts: Arc<[Expr]>,
}

impl Value {
    pub fn new(rank: Rank, parts: impl IntoIterator<Item = Expr>) -> Self {
        let parts: Arc<[Expr]> = parts.into_iter().collect();
        debug_assert_eq!(parts.len(), rank.size());
        Self { rank, parts }
    }

    pub fn scalar(e: Expr) -> Self {
        Self::new(Rank::Scalar, [e])
    }

    pub fn map(&self, f: impl FnMut(Expr) -> Expr) -> Self {
        Self::new(self.rank, self.parts.iter().copied().map(f))
    }

    /// Combines two values of one rank, component by component.
    pub fn zip(&self, other: &Self, mut f: impl FnMut(Expr, Expr) -> Expr) -> Self {
        let pairs = self.parts.iter().zip(other.parts.iter());
        Self::new(self.rank, pairs.map(|(&a, &b)| f(a, b)))
    }

    /// Each component with its name, given that of the whole: `w[1]`, `w[2]`.
    pub fn components(&self, name: &str) -> Vec<(String, Expr)> {
        let name_of = |i: usize| match self.rank {
            Rank::Condition | Rank::Scalar => name.to_owned(),
            Rank::Vector(_) => format!("{name}[{}]", i + 1),
            Rank::Matrix(_, columns) => format!("{name}[{}][{}]", i / columns + 1, i % columns + 1),
        };
        let parts = self.parts.iter().enumerate();
        parts.map(|(i, &part)| (name_of(i), part)).collect()
    }
}
