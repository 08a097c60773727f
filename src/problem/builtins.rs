//! The names that need no declaration.

use crate::symbolic::{Binary, Unary};

#[derive(Clone, Copy, PartialEq)]
pub enum Builtin {
    Pi,
    /// The imaginary unit.
    Im,
    Normal,
    Identity,
    Function(Function),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Function {
    Unary(Unary),
    Binary(Binary),
    If,
    Diff,
    Bessel(Binary),
    Operator(Operator),
    Algebra(Algebra),
    Dot,
    Cross,
    RandomFourier,
    Sum,
    Product,
    Integral,
    Mean,
    Exact,
    Net,
}

/// A derivative over the space coordinates.
#[derive(Clone, Copy, PartialEq)]
pub enum Operator {
    Grad,
    Div,
    Curl,
    Laplacian,
    NormalDerivative,
}

/// A function of a whole vector or matrix.
#[derive(Clone, Copy, PartialEq)]
pub enum Algebra {
    Norm,
    Transpose,
    Trace,
    Hoop,
    Real,
    Imag,
    Conj,
}

const fn operator(op: Operator) -> Builtin {
    Builtin::Function(Function::Operator(op))
}

const fn algebra(op: Algebra) -> Builtin {
    Builtin::Function(Function::Algebra(op))
}

const fn bessel(op: Binary) -> Builtin {
    Builtin::Function(Function::Bessel(op))
}

const NAMED: &[(&str, Builtin)] = &[
    ("pi", Builtin::Pi),
    ("n", Builtin::Normal),
    ("atan2", Builtin::Function(Function::Binary(Binary::Atan2))),
    ("min", Builtin::Function(Function::Binary(Binary::Min))),
    ("max", Builtin::Function(Function::Binary(Binary::Max))),
    ("mod", Builtin::Function(Function::Binary(Binary::Mod))),
    ("if", Builtin::Function(Function::If)),
    ("diff", Builtin::Function(Function::Diff)),
    ("im", Builtin::Im),
    ("identity", Builtin::Identity),
    ("gamma", Builtin::Function(Function::Unary(Unary::Gamma))),
    ("besselj", bessel(Binary::BesselJ)),
    ("bessely", bessel(Binary::BesselY)),
    ("besseli", bessel(Binary::BesselI)),
    ("besselk", bessel(Binary::BesselK)),
    ("grad", operator(Operator::Grad)),
    ("div", operator(Operator::Div)),
    ("curl", operator(Operator::Curl)),
    ("laplacian", operator(Operator::Laplacian)),
    ("dn", operator(Operator::NormalDerivative)),
    ("norm", algebra(Algebra::Norm)),
    ("transpose", algebra(Algebra::Transpose)),
    ("trace", algebra(Algebra::Trace)),
    ("hoop", algebra(Algebra::Hoop)),
    ("real", algebra(Algebra::Real)),
    ("imag", algebra(Algebra::Imag)),
    ("conj", algebra(Algebra::Conj)),
    ("random_fourier", Builtin::Function(Function::RandomFourier)),
    ("cross", Builtin::Function(Function::Cross)),
    ("dot", Builtin::Function(Function::Dot)),
    ("sum", Builtin::Function(Function::Sum)),
    ("integral", Builtin::Function(Function::Integral)),
    ("mean", Builtin::Function(Function::Mean)),
    ("product", Builtin::Function(Function::Product)),
    ("net", Builtin::Function(Function::Net)),
    ("exact", Builtin::Function(Function::Exact)),
];

/// What other languages call a built-in.
const ALIASES: [(&str, &str); 14] = [
    ("ln", "log(a)"),
    ("log10", "log(a)/log(10)"),
    ("log2", "log(a)/log(2)"),
    ("pow", "a^b"),
    ("e", "exp(1)"),
    ("arcsin", "asin(a)"),
    ("arccos", "acos(a)"),
    ("arctan", "atan(a)"),
    ("sgn", "sign(a)"),
    ("heaviside", "if(a < 0, 0, 1)"),
    ("lap", "laplacian(u)"),
    ("Δ", "laplacian(u)"),
    ("d", "diff(u, x)"),
    ("D", "diff(u, x)"),
];

pub fn find(name: &str) -> Option<Builtin> {
    let unary = Unary::FUNCTIONS.into_iter().find(|op| op.name() == name);
    let named = || NAMED.iter().find(|entry| entry.0 == name);
    (unary.map(|op| Builtin::Function(Function::Unary(op))))
        .or_else(|| named().map(|entry| entry.1))
}

pub fn names() -> impl Iterator<Item = &'static str> {
    let unary = Unary::FUNCTIONS.into_iter().map(Unary::name);
    unary.chain(NAMED.iter().map(|entry| entry.0))
}

/// This language's spelling of a foreign name, which is `called` or stands alone.
pub fn respell(name: &str, called: bool) -> Option<&'static str> {
    let alias = ALIASES.iter().find(|entry| entry.0 == name)?;
    (called != (name == "e")).then_some(alias.1)
}

impl Function {
    /// The least and the most arguments.
    pub fn arity(self) -> (usize, usize) {
        match self {
            Self::Unary(_) | Self::Operator(_) | Self::Algebra(_) | Self::Exact => (1, 1),
            Self::Bessel(_) | Self::Cross => (2, 2),
            Self::RandomFourier => (0, 2),
            Self::Binary(Binary::Min | Binary::Max) | Self::Diff => (2, usize::MAX),
            Self::Binary(_) | Self::Dot | Self::Sum | Self::Product => (2, 2),
            Self::If => (3, 3),
            Self::Integral | Self::Mean => (1, 2),
            Self::Net => (1, 1),
        }
    }

    /// A model call.
    pub fn usage(self, name: &str) -> String {
        let arguments = match self {
            Self::Unary(_) | Self::Algebra(_) => "a",
            Self::Bessel(_) => "0, x",
            Self::RandomFourier => "seed = 1, modes = 4",
            Self::Binary(Binary::Atan2) => "y, x",
            Self::Binary(_) | Self::Dot | Self::Cross => "a, b",
            Self::Net => "u",
            Self::If => "x < 1, a, b",
            Self::Integral | Self::Mean => {
                "u)`, or add `in SHAPE`, `on PART` or `s in [a, b]`, as in `integral(s^2, s in [0, 1]"
            }
            Self::Diff => "u, x)`, `diff(u, x, 2)` or `diff(u, x, y",
            Self::Operator(_) | Self::Exact => "u",
            Self::Sum | Self::Product => "i in 1..3, x[i]^2",
        };
        format!("write `{name}({arguments})`")
    }
}
