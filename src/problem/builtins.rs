//! The names that need no declaration.

use crate::symbolic::{Binary, Unary};

#[derive(Clone, Copy, PartialEq)]
pub enum Builtin {
    Pi,
    Normal,
    Function(Function),
    /// In the language, but not yet in the compiler; with a way around.
    Unsupported(&'static str),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Function {
    Unary(Unary),
    Binary(Binary),
    If,
    Diff,
    Laplacian,
    NormalDerivative,
    Dot,
    Sum,
    Product,
    Exact,
}

const NAMED: [(&str, Builtin); 14] = [
    ("pi", Builtin::Pi),
    ("n", Builtin::Normal),
    ("atan2", Builtin::Function(Function::Binary(Binary::Atan2))),
    ("min", Builtin::Function(Function::Binary(Binary::Min))),
    ("max", Builtin::Function(Function::Binary(Binary::Max))),
    ("mod", Builtin::Function(Function::Binary(Binary::Mod))),
    ("if", Builtin::Function(Function::If)),
    ("diff", Builtin::Function(Function::Diff)),
    ("laplacian", Builtin::Function(Function::Laplacian)),
    ("dn", Builtin::Function(Function::NormalDerivative)),
    ("dot", Builtin::Function(Function::Dot)),
    ("sum", Builtin::Function(Function::Sum)),
    ("product", Builtin::Function(Function::Product)),
    ("exact", Builtin::Function(Function::Exact)),
];

const UNSUPPORTED: [(&[&str], &str); 8] = [
    (
        &[
            "grad",
            "div",
            "curl",
            "cross",
            "transpose",
            "trace",
            "identity",
        ],
        "write the components out, as `[u_x, u_y]` for a gradient",
    ),
    (&["norm"], "write `sqrt(dot(w, w))`"),
    (
        &["integral", "mean"],
        "write the integral in closed form, or as a `sum`",
    ),
    (
        &["gamma", "besselj", "bessely", "besseli", "besselk"],
        "write its value or a series; for a constant of this name, declare it with `const`",
    ),
    (
        &["im", "real", "imag", "conj"],
        "use one field for the real part and one for the imaginary part",
    ),
    (&["random_fourier"], "write a `sum` of sines and cosines"),
    (
        &["net"],
        "state the conditions with `initial` and `boundary`",
    ),
    (
        &[
            "box",
            "interval",
            "rectangle",
            "cuboid",
            "disk",
            "ball",
            "ellipse",
            "cylinder",
            "polygon",
            "stl",
        ],
        "narrow a condition with `where`",
    ),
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
    let unsupported = || UNSUPPORTED.iter().find(|entry| entry.0.contains(&name));
    (unary.map(|op| Builtin::Function(Function::Unary(op))))
        .or_else(|| named().map(|entry| entry.1))
        .or_else(|| unsupported().map(|entry| Builtin::Unsupported(entry.1)))
}

pub fn names() -> impl Iterator<Item = &'static str> {
    let unary = Unary::FUNCTIONS.into_iter().map(Unary::name);
    unary.chain(NAMED.into_iter().map(|entry| entry.0))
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
            Self::Unary(_) | Self::Laplacian | Self::NormalDerivative | Self::Exact => (1, 1),
            Self::Binary(Binary::Min | Binary::Max) | Self::Diff => (2, usize::MAX),
            Self::Binary(_) | Self::Dot | Self::Sum | Self::Product => (2, 2),
            Self::If => (3, 3),
        }
    }

    /// A model call.
    pub fn usage(self, name: &str) -> String {
        let arguments = match self {
            Self::Unary(_) => "a",
            Self::Binary(Binary::Atan2) => "y, x",
            Self::Binary(_) | Self::Dot => "a, b",
            Self::If => "x < 1, a, b",
            Self::Diff => "u, x)`, `diff(u, x, 2)` or `diff(u, x, y",
            Self::Laplacian | Self::NormalDerivative | Self::Exact => "u",
            Self::Sum | Self::Product => "i in 1..3, x[i]^2",
        };
        format!("write `{name}({arguments})`")
    }
}
