//! The operations that an expression is made of, and what each means for numbers.

use std::hash::{Hash, Hasher};
use std::mem::discriminant;
use std::sync::Arc;

use super::{Lookup, special};

/// A node of a [`Graph`](super::Graph). It compares greater than all of its operands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Expr(pub u32);

impl Expr {
    /// The number 0, which is the first node of every graph.
    pub const ZERO: Self = Self(0);

    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// A partial derivative, as sorted coordinate indices with repeats. The default is the value itself.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Derivative(Vec<usize>);

impl Derivative {
    pub fn from_axes(axes: impl IntoIterator<Item = impl std::borrow::Borrow<usize>>) -> Self {
        let mut axes: Vec<usize> = axes.into_iter().map(|axis| *axis.borrow()).collect();
        axes.sort_unstable();
        Self(axes)
    }

    pub fn axes(&self) -> &[usize] {
        &self.0
    }

    pub fn order(&self) -> usize {
        self.0.len()
    }

    /// This derivative, taken once more along `coordinate`.
    pub fn with(&self, coordinate: usize) -> Self {
        Self::from_axes(self.0.iter().chain([&coordinate]))
    }
}

/// Lower orders come first.
impl Ord for Derivative {
    fn cmp(&self, other: &Self) -> std::cmp::Ordering {
        (self.order(), &self.0).cmp(&(other.order(), &other.0))
    }
}

impl PartialOrd for Derivative {
    fn partial_cmp(&self, other: &Self) -> Option<std::cmp::Ordering> {
        Some(self.cmp(other))
    }
}

#[derive(Clone, Debug)]
pub enum Node {
    Number(f64),
    /// A constant that keeps its name when printed.
    Named(String, f64),
    Coordinate(usize),
    /// The outward normal's component along a coordinate.
    Normal(usize),
    Field(usize, Derivative),
    /// A trained number.
    Unknown(usize),
    /// An opaque placeholder, such as an argument of a kernel.
    Input(usize),
    /// A value elsewhere or an integral: see [`Graph::joined`](super::Graph::joined).
    Joined(usize),
    /// Data that come with each point, such as an observed value or a node of a quadrature, by
    /// their position among the points' columns. It is constant along every coordinate.
    Column(usize),
    Add(Expr, Expr),
    Sub(Expr, Expr),
    Mul(Expr, Expr),
    Div(Expr, Expr),
    Neg(Expr),
    Powi(Expr, i32),
    Unary(Unary, Expr),
    Binary(Binary, Expr, Expr),
    /// The second operand where the first is not zero, else the third.
    Select(Expr, Expr, Expr),
    Table(Arc<Lookup>),
}

impl Node {
    pub fn operands(&self) -> impl DoubleEndedIterator<Item = Expr> + use<> {
        let mut arguments = Vec::new();
        let operands = match *self {
            Self::Number(_)
            | Self::Joined(_)
            | Self::Named(..)
            | Self::Coordinate(_)
            | Self::Column(_)
            | Self::Normal(_)
            | Self::Field(..)
            | Self::Unknown(_)
            | Self::Input(_) => [None; 3],
            Self::Neg(a) | Self::Powi(a, _) | Self::Unary(_, a) => [Some(a), None, None],
            Self::Add(a, b)
            | Self::Sub(a, b)
            | Self::Mul(a, b)
            | Self::Div(a, b)
            | Self::Binary(_, a, b) => [Some(a), Some(b), None],
            Self::Select(c, a, b) => [Some(c), Some(a), Some(b)],
            Self::Table(ref lookup) => {
                arguments.clone_from(&lookup.arguments);
                [None; 3]
            }
        };
        operands.into_iter().flatten().chain(arguments)
    }

    /// What tells two nodes of one kind apart, but for names and derivatives. Numbers count by
    /// their bits, so that NaN equals itself.
    fn key(&self) -> (u64, u32) {
        let pair = |a: Expr, b: Expr| u64::from(a.0) << 32 | u64::from(b.0);
        match *self {
            Self::Number(value) | Self::Named(_, value) => (value.to_bits(), 0),
            Self::Coordinate(i)
            | Self::Column(i)
            | Self::Normal(i)
            | Self::Field(i, _)
            | Self::Unknown(i)
            | Self::Input(i)
            | Self::Joined(i) => (i as u64, 0),
            Self::Add(a, b) | Self::Sub(a, b) | Self::Mul(a, b) | Self::Div(a, b) => {
                (pair(a, b), 0)
            }
            Self::Neg(a) => (0, a.0),
            Self::Powi(a, exponent) => (exponent as u64, a.0),
            Self::Unary(op, a) => (op as u64, a.0),
            Self::Binary(op, a, b) => (pair(a, b), op as u32),
            Self::Select(c, a, b) => (pair(a, b), c.0),
            Self::Table(_) => (0, 0),
        }
    }
}

impl PartialEq for Node {
    fn eq(&self, other: &Self) -> bool {
        let rest_agrees = || match (self, other) {
            (Self::Named(a, _), Self::Named(b, _)) => a == b,
            (Self::Field(_, a), Self::Field(_, b)) => a == b,
            (Self::Table(a), Self::Table(b)) => a == b,
            _ => true,
        };
        discriminant(self) == discriminant(other) && self.key() == other.key() && rest_agrees()
    }
}

impl Eq for Node {}

impl Hash for Node {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (discriminant(self), self.key()).hash(state);
        match self {
            Self::Named(name, _) => name.hash(state),
            Self::Field(_, derivative) => derivative.hash(state),
            Self::Table(lookup) => {
                (lookup.table.name(), &lookup.derivative, &lookup.arguments).hash(state);
            }
            _ => {}
        }
    }
}

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize, serde::Deserialize,
)]
pub enum Unary {
    Sin,
    Cos,
    Tan,
    Asin,
    Acos,
    Atan,
    Sinh,
    Cosh,
    Tanh,
    Sech,
    Exp,
    Log,
    Sqrt,
    Abs,
    Sign,
    Erf,
    Erfc,
    Gamma,
    Not,
}

impl Unary {
    /// The elementary functions, which a spec calls by their [`name`](Self::name).
    pub const FUNCTIONS: [Self; 17] = [
        Self::Sin,
        Self::Cos,
        Self::Tan,
        Self::Asin,
        Self::Acos,
        Self::Atan,
        Self::Sinh,
        Self::Cosh,
        Self::Tanh,
        Self::Sech,
        Self::Exp,
        Self::Log,
        Self::Sqrt,
        Self::Abs,
        Self::Sign,
        Self::Erf,
        Self::Erfc,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::Sin => "sin",
            Self::Cos => "cos",
            Self::Tan => "tan",
            Self::Asin => "asin",
            Self::Acos => "acos",
            Self::Atan => "atan",
            Self::Sinh => "sinh",
            Self::Cosh => "cosh",
            Self::Tanh => "tanh",
            Self::Sech => "sech",
            Self::Exp => "exp",
            Self::Log => "log",
            Self::Sqrt => "sqrt",
            Self::Abs => "abs",
            Self::Sign => "sign",
            Self::Erf => "erf",
            Self::Erfc => "erfc",
            Self::Gamma => "gamma",
            Self::Not => "not",
        }
    }

    #[inline]
    pub fn eval(self, x: f64) -> f64 {
        match self {
            Self::Sin => x.sin(),
            Self::Cos => x.cos(),
            Self::Tan => x.tan(),
            Self::Asin => x.asin(),
            Self::Acos => x.acos(),
            Self::Atan => x.atan(),
            Self::Sinh => x.sinh(),
            Self::Cosh => x.cosh(),
            Self::Tanh => x.tanh(),
            Self::Sech => x.cosh().recip(),
            Self::Exp => x.exp(),
            Self::Log => x.ln(),
            Self::Sqrt => x.sqrt(),
            Self::Abs => x.abs(),
            Self::Sign if x == 0.0 => 0.0,
            Self::Sign => x.signum(),
            Self::Erf => libm::erf(x),
            Self::Erfc => libm::erfc(x),
            Self::Gamma => libm::tgamma(x),
            Self::Not => f64::from(x == 0.0),
        }
    }
}

/// Comparisons and connectives give 1 for true and 0 for false.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize, serde::Deserialize,
)]
pub enum Binary {
    Pow,
    Atan2,
    Min,
    Max,
    /// The floored remainder, which has the sign of the divisor.
    Mod,
    Less,
    LessEqual,
    And,
    Or,
    /// These five take a constant whole order first.
    BesselJ,
    BesselY,
    BesselI,
    BesselK,
    Polygamma,
}

impl Binary {
    pub fn name(self) -> &'static str {
        match self {
            Self::Pow => "^",
            Self::Atan2 => "atan2",
            Self::Min => "min",
            Self::Max => "max",
            Self::Mod => "mod",
            Self::Less => "<",
            Self::LessEqual => "<=",
            Self::And => "and",
            Self::Or => "or",
            Self::BesselJ => "besselj",
            Self::BesselY => "bessely",
            Self::BesselI => "besseli",
            Self::BesselK => "besselk",
            Self::Polygamma => "polygamma",
        }
    }

    #[inline]
    pub fn eval(self, a: f64, b: f64) -> f64 {
        match self {
            Self::Pow => a.powf(b),
            Self::Atan2 => a.atan2(b),
            // `f64::min` alone would hide a NaN.
            Self::Min | Self::Max if a.is_nan() || b.is_nan() => f64::NAN,
            Self::Min => a.min(b),
            Self::Max => a.max(b),
            Self::Mod => a - b * (a / b).floor(),
            Self::Less => f64::from(a < b),
            Self::LessEqual => f64::from(a <= b),
            Self::And => f64::from(a != 0.0 && b != 0.0),
            Self::Or => f64::from(a != 0.0 || b != 0.0),
            Self::BesselJ => libm::jn(a as i32, b),
            Self::BesselY => libm::yn(a as i32, b),
            Self::BesselI => special::bessel_i(a as i32, b),
            Self::BesselK => special::bessel_k(a as i32, b),
            Self::Polygamma => special::polygamma(a as i32, b),
        }
    }
}
