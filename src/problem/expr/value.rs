//! What an expression stands for: real scalar nodes of the graph, arranged by rank.

use std::fmt;
use std::sync::Arc;

use super::complex::Complex;
use crate::symbolic::Expr;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Rank {
    /// True or false, as `x < 1`.
    Condition,
    Scalar,
    Vector(usize),
    /// Rows and columns.
    Matrix(usize, usize),
    /// A square matrix of axisymmetric or radial space. One more entry follows its rows: the
    /// diagonal one of the direction around the axis, which no coordinate follows.
    Hooped(usize),
}

impl Rank {
    pub fn size(self) -> usize {
        match self {
            Rank::Condition | Rank::Scalar => 1,
            Rank::Vector(length) => length,
            Rank::Matrix(rows, columns) => rows.saturating_mul(columns),
            Rank::Hooped(side) => side * side + 1,
        }
    }

    /// The rows and columns of a matrix.
    pub fn sides(self) -> Option<(usize, usize)> {
        match self {
            Rank::Matrix(rows, columns) => Some((rows, columns)),
            Rank::Hooped(side) => Some((side, side)),
            _ => None,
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
            Rank::Hooped(side) => write!(f, "a {side} by {side} matrix with a hoop entry"),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Value {
    pub rank: Rank,
    /// Row by row; never empty. A complex value has two for each entry, the real part first, so
    /// whatever is linear and real treats all parts alike.
    pub parts: Arc<[Expr]>,
}

impl Value {
    pub fn new(rank: Rank, parts: impl IntoIterator<Item = Expr>) -> Self {
        let parts: Arc<[Expr]> = parts.into_iter().collect();
        debug_assert!([rank.size(), 2 * rank.size()].contains(&parts.len()));
        Self { rank, parts }
    }

    pub fn scalar(e: Expr) -> Self {
        Self::new(Rank::Scalar, [e])
    }

    /// Unless it is `complex`, the imaginary parts are dropped.
    pub fn of_entries(
        rank: Rank,
        complex: bool,
        entries: impl IntoIterator<Item = Complex>,
    ) -> Self {
        let parts = |z: Complex| [z.re, z.im].into_iter().take(1 + usize::from(complex));
        Self::new(rank, entries.into_iter().flat_map(parts))
    }

    pub fn is_complex(&self) -> bool {
        self.parts.len() > self.rank.size()
    }

    pub fn entry(&self, index: usize) -> Complex {
        match self.is_complex() {
            true => Complex::new(self.parts[2 * index], self.parts[2 * index + 1]),
            false => Complex::real(self.parts[index]),
        }
    }

    pub fn entries(&self) -> impl Iterator<Item = Complex> {
        (0..self.rank.size()).map(|index| self.entry(index))
    }

    /// The same value, with imaginary parts if it has them or is to be `complex`.
    pub fn widened(&self, complex: bool) -> Self {
        match complex && !self.is_complex() {
            true => Self::of_entries(self.rank, true, self.entries()),
            false => self.clone(),
        }
    }

    /// The same value as a real one, if no entry has an imaginary part.
    pub fn narrowed(&self) -> Option<Self> {
        let is_real = self.entries().all(|z| z.im == Expr::ZERO);
        is_real.then(|| Self::of_entries(self.rank, false, self.entries()))
    }

    pub fn map(&self, f: impl FnMut(Expr) -> Expr) -> Self {
        Self::new(self.rank, self.parts.iter().copied().map(f))
    }

    /// Combines two values of one rank, part by part.
    pub fn zip(&self, other: &Self, mut f: impl FnMut(Expr, Expr) -> Expr) -> Self {
        let (a, b) = (
            self.widened(other.is_complex()),
            other.widened(self.is_complex()),
        );
        let pairs = a.parts.iter().zip(b.parts.iter());
        Self::new(self.rank, pairs.map(|(&a, &b)| f(a, b)))
    }

    /// Each part with its name, given that of the whole: `w[1]`, `real(psi)`.
    pub fn components(&self, name: &str) -> Vec<(String, Expr)> {
        let entry = |i: usize| match (self.rank, self.rank.sides()) {
            (Rank::Vector(_), _) => format!("{name}[{}]", i + 1),
            (_, Some((rows, columns))) if i == rows * columns => format!("hoop({name})"),
            (_, Some((_, columns))) => format!("{name}[{}][{}]", i / columns + 1, i % columns + 1),
            (_, None) => name.to_owned(),
        };
        let name_of = |i: usize| match self.is_complex() {
            true => format!("{}({})", ["real", "imag"][i % 2], entry(i / 2)),
            false => entry(i),
        };
        let parts = self.parts.iter().enumerate();
        parts.map(|(i, &part)| (name_of(i), part)).collect()
    }
}
