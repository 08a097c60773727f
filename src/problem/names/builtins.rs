//! The names that need no declaration.

use crate::symbolic::{Binary, Unary};

#[derive(Clone, Copy, PartialEq)]
pub enum Builtin {
    Pi,
    /// The imaginary unit.
    Im,
    Infinity,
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
    Maximum,
    Minimum,
    Delta,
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
    ("inf", Builtin::Infinity),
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
    ("maximum", Builtin::Function(Function::Maximum)),
    ("minimum", Builtin::Function(Function::Minimum)),
    ("delta", Builtin::Function(Function::Delta)),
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

impl Builtin {
    /// What it stands for, in a sentence.
    pub fn meaning(self) -> &'static str {
        use {Algebra as A, Function as F, Operator as O};
        let function = match self {
            Self::Pi => return "The number π.",
            Self::Im => return "The imaginary unit.",
            Self::Infinity => return "Infinity, as an end of space.",
            Self::Normal => return "The outward unit normal, in a `boundary` or an `interface`.",
            Self::Identity => return "The identity matrix, with a row for each space coordinate.",
            Self::Function(function) => function,
        };
        match function {
            F::Unary(Unary::Sin) => "The sine of an angle in radians.",
            F::Unary(Unary::Cos) => "The cosine of an angle in radians.",
            F::Unary(Unary::Tan) => "The tangent of an angle in radians.",
            F::Unary(Unary::Asin) => "The inverse sine, in radians.",
            F::Unary(Unary::Acos) => "The inverse cosine, in radians.",
            F::Unary(Unary::Atan) => "The inverse tangent, in radians.",
            F::Unary(Unary::Sinh) => "The hyperbolic sine.",
            F::Unary(Unary::Cosh) => "The hyperbolic cosine.",
            F::Unary(Unary::Tanh) => "The hyperbolic tangent.",
            F::Unary(Unary::Sech) => "The hyperbolic secant, `1/cosh(a)`.",
            F::Unary(Unary::Exp) => "The exponential function.",
            F::Unary(Unary::Log) => "The natural logarithm.",
            F::Unary(Unary::Sqrt) => "The square root.",
            F::Unary(Unary::Abs) => "The absolute value.",
            F::Unary(Unary::Sign) => "The sign: −1, 0 or 1 for a real number.",
            F::Unary(Unary::Erf) => "The error function.",
            F::Unary(Unary::Erfc) => "The complementary error function, `1 - erf(a)`.",
            F::Unary(Unary::Gamma) => "The gamma function.",
            F::Binary(Binary::Atan2) => "The angle of the point (x, y), from −π to π.",
            F::Binary(Binary::Min) => "The least of two or more values.",
            F::Binary(Binary::Max) => "The greatest of two or more values.",
            F::Binary(Binary::Mod) => "The remainder of `a/b`, with the sign of `b`.",
            F::Bessel(Binary::BesselJ) => "Bessel's function of the first kind, of a whole order.",
            F::Bessel(Binary::BesselY) => "Bessel's function of the second kind, of a whole order.",
            F::Bessel(Binary::BesselI) => "The modified Bessel function I, of a whole order.",
            F::Bessel(Binary::BesselK) => "The modified Bessel function K, of a whole order.",
            F::Unary(_) | F::Binary(_) | F::Bessel(_) => "A function of scalars.",
            F::If => "`a` where the test holds, and else `b`.",
            F::Diff => "A derivative of any expression.",
            F::Operator(O::Grad) => "The gradient in space: `grad(w)[i][j]` is ∂wᵢ/∂xⱼ.",
            F::Operator(O::Div) => "The divergence of a vector, or of each row of a matrix.",
            F::Operator(O::Curl) => "The curl. In 2-D it turns a vector into a scalar, and back.",
            F::Operator(O::Laplacian) => "The divergence of the gradient in space.",
            F::Operator(O::NormalDerivative) => "The derivative along the outward unit normal.",
            F::Algebra(A::Norm) => "The root of the sum of the squared sizes of all entries.",
            F::Algebra(A::Transpose) => "The transpose of a matrix.",
            F::Algebra(A::Trace) => "The sum of a matrix's diagonal.",
            F::Algebra(A::Hoop) => "A matrix's diagonal entry for the direction around the axis.",
            F::Algebra(A::Real) => "The real part.",
            F::Algebra(A::Imag) => "The imaginary part.",
            F::Algebra(A::Conj) => "The complex conjugate.",
            F::Dot => "The scalar product. It does not conjugate.",
            F::Cross => "The cross product, which in 2-D is a scalar.",
            F::RandomFourier => "A smooth random function of space, with mean 0 and variance 1.",
            F::Sum => "A sum over whole numbers. Both ends count.",
            F::Product => "A product over whole numbers. Both ends count.",
            F::Integral => "An integral, by default over the domain.",
            F::Mean => "An integral divided by its measure, by default over the domain.",
            F::Maximum => "The highest value, by default in the domain.",
            F::Minimum => "The lowest value, by default in the domain.",
            F::Delta => "Dirac's delta: a unit source where its argument is 0.",
            F::Exact => "The expression that `exact` states for a field.",
            F::Net => "In an `ansatz`, the output of a field's network.",
        }
    }
}

impl Function {
    /// Whether it ranges over a part of space or an interval.
    pub fn ranges(self) -> bool {
        matches!(
            self,
            Self::Integral | Self::Mean | Self::Maximum | Self::Minimum
        )
    }

    /// The least and the most arguments.
    pub fn arity(self) -> (usize, usize) {
        match self {
            Self::Unary(_) | Self::Operator(_) | Self::Algebra(_) | Self::Delta | Self::Exact => {
                (1, 1)
            }
            Self::Bessel(_) | Self::Cross => (2, 2),
            Self::RandomFourier => (0, 2),
            Self::Binary(Binary::Min | Binary::Max) | Self::Diff => (2, usize::MAX),
            Self::Binary(_) | Self::Dot | Self::Sum | Self::Product => (2, 2),
            Self::If => (3, 3),
            Self::Integral | Self::Mean | Self::Maximum | Self::Minimum => (1, 2),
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
            Self::Delta => "x - 0.5",
            Self::Maximum | Self::Minimum => {
                "u)`, or add `in SHAPE`, `on PART` or `t in [a, b]`, as in `maximum(u, on x = 0"
            }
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
