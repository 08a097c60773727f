//! What the engines must give, found one point at a time in f64.
//!
//! Nothing here comes from the compiler or from a network's graph of layers: the architectures are
//! written out from their definitions, and every derivative is carried on its own.

use std::collections::HashMap;
use std::f64::consts::{FRAC_1_SQRT_2, PI};

use super::taylor::{Basis, Series};
use crate::analysis::Scale;
use crate::geometry::Points;
use crate::network::Network;
use crate::problem::Problem;
use crate::settings::{Activation, Init, NetworkKind};
use crate::symbolic::{Expr, Node, Unary};

/// The Taylor variable that moves the weights along [`Oracle::direction`]. It sorts last.
const ALONG: usize = usize::MAX;

/// A model with the weights `weights + ε · direction`.
#[derive(Clone, Copy)]
pub struct Oracle<'a> {
    pub problem: &'a Problem,
    pub network: &'a Network,
    pub scales: &'a [Scale],
    pub weights: &'a [f64],
    pub direction: &'a [f64],
}

/// A number, and its derivative by ε.
#[derive(Clone, Copy, Default)]
pub struct Sloped {
    pub value: f64,
    pub slope: f64,
}

impl Oracle<'_> {
    /// The mean over the points of the sum of the squared residuals.
    pub fn loss(&self, residuals: &[Expr], points: &Points) -> Sloped {
        let mut loss = Sloped::default();
        for residual in self.evaluate(residuals, points).iter().flatten() {
            loss.value += residual.value * residual.value / points.count as f64;
            loss.slope += 2.0 * residual.value * residual.slope / points.count as f64;
        }
        loss
    }

    /// Each expression at each point.
    pub fn evaluate(&self, expressions: &[Expr], points: &Points) -> Vec<Vec<Sloped>> {
        let graph = &self.problem.graph;
        let nodes = graph.reachable(expressions);
        let along = |axes: &[usize]| [axes, &[ALONG]].concat();
        let jets = Basis::spanning(nodes.iter().filter_map(|&e| match graph.node(e) {
            Node::Field(_, derivative) => Some(along(derivative.axes())),
            _ => None,
        }));
        let duals = Basis::spanning([vec![ALONG]]);
        let mut results = vec![Vec::new(); expressions.len()];
        for point in 0..points.count {
            let x: Vec<f64> = points
                .coordinates
                .iter()
                .map(|column| column[point])
                .collect();
            let fields = self.fields(&jets, &x);
            let mut known = HashMap::new();
            for &e in &nodes {
                let value = match *graph.node(e) {
                    Node::Number(value) | Node::Named(_, value) => duals.constant(value),
                    Node::Coordinate(axis) | Node::Column(axis) => duals.constant(x[axis]),
                    Node::Normal(axis) => duals.constant(points.normals[axis][point]),
                    Node::Field(field, ref derivative) => {
                        let (field, axes) = (&fields[field], derivative.axes());
                        duals.line(
                            field.derivative(axes),
                            ALONG,
                            field.derivative(&along(axes)),
                        )
                    }
                    ref operation => operate(operation, &duals, &known),
                };
                known.insert(e, value);
            }
            for (result, e) in results.iter_mut().zip(expressions) {
                result.push(Sloped {
                    value: known[e].value(),
                    slope: known[e].derivative(&[ALONG]),
                });
            }
        }
        results
    }

    /// The series of every field about the point `x`.
    pub fn fields<'b>(&self, basis: &'b Basis, x: &[f64]) -> Vec<Series<'b>> {
        let design = &self.network.design;
        let layer = |name: &str, x: &[Series<'b>]| -> Vec<_> {
            self.dense(basis, name, x)
                .iter()
                .map(|z| activate(design.activation, z))
                .collect()
        };
        let mut h = self.embed(basis, x);
        if design.sines.is_some() {
            h = self
                .dense(basis, "sines", &h)
                .iter()
                .map(Series::sin)
                .collect();
        }
        let gates =
            (design.kind != NetworkKind::Mlp).then(|| (layer("gate_u", &h), layer("gate_v", &h)));
        let gated = |name: &str, x: &[Series<'b>]| -> Vec<_> {
            let (u, v) = gates.as_ref().unwrap();
            layer(name, x)
                .iter()
                .enumerate()
                .map(|(i, h)| blend(h, &u[i], &v[i]))
                .collect()
        };
        for level in 1..=design.depth {
            h = match design.kind {
                NetworkKind::Patches => unreachable!("patches have no layers"),
                NetworkKind::Mlp => layer(&format!("layer{level}"), &h),
                NetworkKind::ModifiedMlp => gated(&format!("layer{level}"), &h),
                NetworkKind::Pirate => {
                    let name = |part| format!("block{level}.{part}");
                    let new = layer(&name("h"), &gated(&name("g"), &gated(&name("f"), &h)));
                    let (alpha, change) = self.block(&name("alpha"));
                    let alpha = basis.line(alpha[0], ALONG, change[0]);
                    new.iter()
                        .zip(&h)
                        .map(|(new, old)| blend(&alpha, new, old))
                        .collect()
                }
            };
        }
        let outputs = self.dense(basis, "output", &h);
        let fields = outputs.iter().zip(self.scales);
        fields
            .map(|(raw, field)| raw.affine(field.scale, field.offset))
            .collect()
    }

    /// The coordinates scaled to [−1, 1] or put on a circle, then their Fourier features, if any.
    fn embed<'b>(&self, basis: &'b Basis, x: &[f64]) -> Vec<Series<'b>> {
        let mut inputs = Vec::new();
        for (axis, coordinate) in self.problem.coordinates.iter().enumerate() {
            let slope = 2.0 / (coordinate.hi - coordinate.lo);
            let scaled = basis.line(slope * (x[axis] - coordinate.lo) - 1.0, axis, slope);
            if coordinate.periodic {
                inputs.extend([scaled.affine(PI, 0.0).cos(), scaled.affine(PI, 0.0).sin()]);
            } else {
                inputs.push(scaled);
            }
        }
        if self.network.frequencies.is_empty() {
            return inputs;
        }
        let phases = product(basis, &self.network.frequencies, &inputs);
        phases
            .iter()
            .map(Series::cos)
            .chain(phases.iter().map(Series::sin))
            .collect()
    }

    fn dense<'b>(&self, basis: &'b Basis, name: &str, x: &[Series<'b>]) -> Vec<Series<'b>> {
        let scale = match self.network.design.init {
            Init::Ntk if name != "sines" => (x.len() as f64).sqrt().recip(),
            _ => 1.0,
        };
        let (matrix, matrix_change) = self.block(&format!("{name}.weight"));
        let (bias, bias_change) = self.block(&format!("{name}.bias"));
        let (sums, changes) = (product(basis, matrix, x), product(basis, matrix_change, x));
        let epsilon = basis.line(0.0, ALONG, 1.0);
        let row = |i: usize| {
            let bias = basis.line(bias[i], ALONG, bias_change[i]);
            let mut sum = epsilon.times(&changes[i]).plus(1.0, &sums[i]);
            if self.network.design.factorize {
                let (gain, change) = self.block(&format!("{name}.gain"));
                sum = sum.times(&basis.line(gain[i], ALONG, change[i]));
            }
            bias.plus(scale, &sum)
        };
        (0..bias.len()).map(row).collect()
    }

    /// A block's weights, and its part of the direction.
    fn block(&self, name: &str) -> (&[f64], &[f64]) {
        let block = self
            .network
            .blocks
            .iter()
            .find(|block| block.name == name)
            .expect(name);
        (&self.weights[block.range()], &self.direction[block.range()])
    }
}

/// A row-major matrix times a vector.
fn product<'b>(basis: &'b Basis, matrix: &[f64], x: &[Series<'b>]) -> Vec<Series<'b>> {
    let dot = |row: &[f64]| {
        row.iter()
            .zip(x)
            .fold(basis.constant(0.0), |sum, (&w, x)| sum.plus(w, x))
    };
    matrix.chunks(x.len()).map(dot).collect()
}

/// `share · a + (1 − share) · b`.
fn blend<'b>(share: &Series<'b>, a: &Series<'b>, b: &Series<'b>) -> Series<'b> {
    share.times(a).plus(1.0, &share.affine(-1.0, 1.0).times(b))
}

fn activate<'b>(activation: Activation, z: &Series<'b>) -> Series<'b> {
    match activation {
        Activation::Tanh => z.tanh(),
        Activation::Sin => z.sin(),
        Activation::Gelu => z.times(&z.affine(FRAC_1_SQRT_2, 0.0).erf().affine(0.5, 0.5)),
        Activation::Swish => z.times(&z.logistic()),
        Activation::Relu => z.affine(f64::from(z.value() > 0.0), 0.0),
    }
}

/// One operation of a residual. A function that is not listed must not depend on the weights.
fn operate<'b>(node: &Node, basis: &'b Basis, known: &HashMap<Expr, Series<'b>>) -> Series<'b> {
    match node {
        Node::Add(a, b) => known[a].clone().plus(1.0, &known[b]),
        Node::Sub(a, b) => known[a].clone().plus(-1.0, &known[b]),
        Node::Mul(a, b) => known[a].times(&known[b]),
        Node::Div(a, b) => known[a].times(&known[b].pow(-1.0)),
        Node::Neg(a) => known[a].affine(-1.0, 0.0),
        Node::Powi(a, power) => known[a].pow(f64::from(*power)),
        Node::Select(condition, a, b) => known[if known[condition].value() != 0.0 {
            a
        } else {
            b
        }]
        .clone(),
        Node::Unary(Unary::Sin, a) => known[a].sin(),
        Node::Unary(Unary::Cos, a) => known[a].cos(),
        Node::Unary(Unary::Exp, a) => known[a].exp(),
        Node::Unary(Unary::Tanh, a) => known[a].tanh(),
        Node::Unary(Unary::Sqrt, a) => known[a].pow(0.5),
        Node::Unary(Unary::Abs, a) => known[a].affine(known[a].value().signum(), 0.0),
        Node::Unary(function, a) => basis.constant(function.eval(known[a].value())),
        Node::Binary(function, a, b) => {
            basis.constant(function.eval(known[a].value(), known[b].value()))
        }
        leaf => unreachable!("{leaf:?}"),
    }
}
