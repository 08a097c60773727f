//! From a syntax tree to a checked [`Problem`]: names, ranks, regions, and each term's Φ and R.

use std::path::PathBuf;

use crate::data;
use crate::diagnostic::{Diagnostic, Source, Span};
use crate::geometry::{Coordinate, Region};
use crate::settings::{Sampler, Settings};
use crate::symbolic::{Derivative, Expr, Graph};

/// A spec with every name resolved and every rule of the language checked.
#[derive(Clone)]
pub struct Problem {
    pub graph: Graph,
    /// Time first, then space as declared. A vector gives one entry a component: `x[1]`, `x[2]`.
    pub coordinates: Vec<Coordinate>,
    pub fields: Vec<Field>,
    pub terms: Vec<Term>,
    pub truths: Vec<Truth>,
    /// What the spec's `network` and `train` statements say.
    pub settings: Settings,
}

/// An unknown scalar function of all the coordinates.
#[derive(Clone, Debug)]
pub struct Field {
    pub name: String,
    pub span: Span,
    pub offset: Option<f64>,
    pub scale: Option<f64>,
}

/// One term of the loss: `weight * mean(Σ residuals²)` over points of `region`.
#[derive(Clone)]
pub struct Term {
    pub label: String,
    pub span: Span,
    pub kind: TermKind,
    /// `lhs - rhs`, one entry a component.
    pub residuals: Vec<Expr>,
    pub region: Region,
    pub weight: Option<f64>,
    pub points: Option<usize>,
    pub sampler: Option<Sampler>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TermKind {
    Equation,
    Initial,
    Boundary,
}

/// What a trained model is compared with. It never steers training.
#[derive(Clone)]
pub enum Truth {
    Exact(Exact),
    Table(Table),
}

/// `exact u = ...`
#[derive(Clone)]
pub struct Exact {
    pub quantity: Quantity,
    /// An expression of the coordinates alone.
    pub value: Expr,
    pub span: Span,
}

/// `reference u, v from "file" { ... }`. The file is not opened here.
#[derive(Clone)]
pub struct Table {
    /// Its coordinates are the problem's, in order.
    pub request: data::Request,
    /// One for each of `request.values`.
    pub quantities: Vec<Quantity>,
    /// The file's name in the spec.
    pub span: Span,
}

/// A field or a scalar `let` that a truth gives values for.
#[derive(Clone, Debug)]
pub struct Quantity {
    pub name: String,
    /// The model's value of it.
    pub expr: Expr,
}

/// A term as `r = R(Φ[u], x)`.
pub struct Split {
    /// The derivatives read, by field, then order, then coordinates.
    pub phi: Vec<(usize, Derivative)>,
    /// The graph that `r` and `grad_r` live in; there `Input(i)` stands for `phi[i]`.
    pub graph: Graph,
    pub r: Vec<Expr>,
    /// `grad_r[component][i]` is the slope of `r[component]` in `phi[i]`.
    pub grad_r: Vec<Vec<Expr>>,
    pub class: Class,
    /// R's degree as a polynomial in Φ, if it is one.
    pub degree: Option<u64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Class {
    Linear,
    Semilinear,
    Quasilinear,
    Nonlinear,
}

#[derive(Clone, Debug, Default)]
pub struct LoadOptions {
    /// The folder that the spec's data files are relative to.
    pub folder: PathBuf,
    /// Data files that are part of the binary, by the name that a built-in spec gives them.
    pub embedded: &'static [(&'static str, &'static [u8])],
    /// The spec comes from a stored model, so its `reference` files need not exist.
    pub stored: bool,
    /// `--set NAME=VALUE`.
    pub set: Vec<(String, String)>,
}

/// Checks a spec, and reports every statement that is wrong.
pub fn load(source: &Source, options: &LoadOptions) -> Result<Problem, Vec<Diagnostic>> {
    todo!()
}

impl Problem {
    /// The named components of an expression in the spec's own names, for `eval --expr`.
    pub fn expression(&mut self, text: &str) -> Result<Vec<(String, Expr)>, Diagnostic> {
        todo!()
    }

    pub fn split(&self, term: &Term) -> Split {
        todo!()
    }

    /// `u_xx`, or `diff(u, x[1], x[1])` where no suffix spells it.
    pub fn derivative_name(&self, field: usize, derivative: &Derivative) -> String {
        todo!()
    }
}
