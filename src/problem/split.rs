//! A term as `r = R(Φ[u], x)`: Φ lists the derivatives read, and R holds all the nonlinearity.

use std::fmt;

use rustc_hash::FxHashMap;

use super::{Problem, Term};
use crate::diagnostic::{Diagnostic, Result, Span};
use crate::symbolic::{Degrees, Derivative, Expr, Graph, Joined, Node};

const MAX_GRADIENT_BYTES: usize = 16 << 20;

pub struct Split {
    /// The derivatives read, by field, then order, then coordinates.
    pub phi: Vec<(usize, Derivative)>,
    /// The values elsewhere and the integrals read, which follow `phi`.
    pub joined: Vec<Expr>,
    /// The graph that `r` lives in; there `Input(i)` stands for `phi[i]`.
    pub graph: Graph,
    pub r: Vec<Expr>,
    pub class: Class,
    /// R's degree as a polynomial in Φ, if it is one.
    pub degree: Option<u64>,
    inputs: Vec<Expr>,
    span: Span,
}

impl Split {
    /// ∇R as text: for each component of R, its slope in each entry of Φ.
    pub fn gradient(&mut self, print: impl Fn(&Graph, Expr) -> String) -> Result<Vec<Vec<String>>> {
        let check = |bytes: usize| {
            if bytes <= MAX_GRADIENT_BYTES {
                return Ok(());
            }
            let message =
                format!("∇R takes {bytes} bytes or more to write out; the limit is 16 MiB");
            let help = "`--format dot` shows R as a graph";
            Err(Diagnostic::error("limit", message).at(self.span).help(help))
        };
        // No entry is shorter than a digit and its separator.
        let mut bytes = self.r.len() * self.inputs.len() * "0, ".len();
        check(bytes)?;
        let mut rows = Vec::new();
        for &r in &self.r {
            let mut row = Vec::new();
            for slope in self.graph.slopes(r, &self.inputs) {
                let text = print(&self.graph, slope);
                bytes += text.len().saturating_sub(1);
                check(bytes)?;
                row.push(text);
            }
            rows.push(row);
        }
        Ok(rows)
    }
}

/// How a term depends on its derivatives of highest order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Class {
    Linear,
    /// Linearly, with known coefficients.
    Semilinear,
    /// Linearly, with coefficients that hold lower derivatives.
    Quasilinear,
    Nonlinear,
}

impl fmt::Display for Class {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Class::Linear => "linear",
            Class::Semilinear => "semilinear",
            Class::Quasilinear => "quasilinear",
            Class::Nonlinear => "nonlinear",
        })
    }
}

impl Problem {
    pub fn split(&self, term: &Term) -> Split {
        let mut graph = self.graph.clone();
        let mut leaves: Vec<_> = (graph.reachable(&term.residuals).into_iter())
            .filter_map(|e| match graph.node(e) {
                Node::Field(field, derivative) => Some(((*field, derivative.clone()), e)),
                _ => None,
            })
            .collect();
        leaves.sort();
        let joined = graph.joined_leaves(&term.residuals);
        let inputs: Vec<Expr> = (0..leaves.len() + joined.len())
            .map(|i| graph.input(i))
            .collect();
        let input_of: FxHashMap<Expr, Expr> = leaves
            .iter()
            .map(|leaf| leaf.1)
            .chain(joined.iter().copied())
            .zip(inputs.clone())
            .collect();
        let r = graph.substitute(&term.residuals, |_, e| input_of.get(&e).copied());
        let (class, degree) = classify(&self.graph, &term.residuals);
        let phi = leaves.into_iter().map(|leaf| leaf.0).collect();
        Split {
            phi,
            joined,
            graph,
            r,
            inputs,
            span: term.span,
            class,
            degree,
        }
    }

    /// `u_xx`, or `diff(u, x[1], x[1])` where no suffix spells it.
    pub fn derivative_name(&self, field: usize, derivative: &Derivative) -> String {
        let field = &self.fields[field].name;
        let axes = derivative.axes().iter();
        let axes: Vec<&str> = axes
            .map(|&axis| self.coordinates[axis].name.as_str())
            .collect();
        let suffixed = format!("{field}_{}", axes.concat());
        if axes.is_empty() {
            field.clone()
        } else if axes.iter().all(|axis| !axis.contains('_'))
            && self.scope.derivative(&suffixed).is_some()
        {
            suffixed
        } else {
            format!("diff({field}, {})", axes.join(", "))
        }
    }
}

/// The worst class and the highest degree among the components.
fn classify(graph: &Graph, residuals: &[Expr]) -> (Class, Option<u64>) {
    let mut worst = (Class::Linear, Some(0));
    for &residual in residuals {
        let nodes = graph.reachable_within(&[residual], |e| graph.holds_field(e));
        let order = |e: Expr| Some(graph.field_read(e)?.1.order());
        let highest = nodes.iter().filter_map(|&e| order(e)).max();
        let in_all = degrees(graph, &nodes, |_| true);
        let in_highest = degrees(graph, &nodes, |e| order(e) == highest);
        // A coefficient of the highest derivatives that holds a field.
        let has_field_factor = |&e: &Expr| {
            let scaled_by = |a, b| in_highest.of(a) != Some(0) && in_all.of(b) != Some(0);
            match *graph.node(e) {
                Node::Mul(a, b) => scaled_by(a, b) || scaled_by(b, a),
                Node::Div(a, b) => scaled_by(a, b),
                Node::Select(c, a, b) => scaled_by(a, c) || scaled_by(b, c),
                _ => false,
            }
        };
        let class = match (in_all.of(residual), in_highest.of(residual)) {
            (Some(0 | 1), _) => Class::Linear,
            (_, Some(0 | 1)) if nodes.iter().any(has_field_factor) => Class::Quasilinear,
            (_, Some(0 | 1)) => Class::Semilinear,
            _ => Class::Nonlinear,
        };
        let degree = worst.1.zip(in_all.of(residual)).map(|(a, b)| a.max(b));
        worst = (worst.0.max(class), degree);
    }
    worst
}

/// `counts` picks the fields that are the polynomial's variables.
fn degrees(graph: &Graph, nodes: &[Expr], counts: impl Fn(Expr) -> bool) -> Degrees {
    Degrees::new(graph, nodes, |degrees, e| match graph.joined(e) {
        Some(Joined::Integral(integral)) => degrees.of(integral.body),
        _ => Some((graph.field_read(e).is_some() && counts(e)).into()),
    })
}
