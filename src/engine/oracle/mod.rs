//! What every engine must compute, worked out one point and one derivative at a time in f64.
//!
//! The networks are written again from their definitions. Nothing here uses the layers, the channel
//! planner, the generated kernels or symbolic derivatives of a network.

mod agreement;
mod dual;

use std::f64::consts::{FRAC_1_SQRT_2, PI};

use crate::compile::Ansatz;
use crate::geometry::Points;
use crate::problem::Problem;
use crate::settings::{Activation, Init, NetworkKind};
use crate::symbolic::{Evaluator, Expr, Node};
use dual::Dual;

pub struct Oracle<'a> {
    pub problem: &'a Problem,
    pub ansatz: &'a Ansatz,
    pub weights: &'a [f64],
}

impl Oracle<'_> {
    /// One column for each expression.
    pub fn evaluate(&self, expressions: &[Expr], points: &Points) -> Vec<Vec<f64>> {
        let evaluator = Evaluator::new(&self.problem.graph, expressions);
        let point = |row: usize| {
            points
                .coordinates
                .iter()
                .map(|column| column[row])
                .collect::<Vec<_>>()
        };
        let column = |leaf: &Node| match leaf {
            Node::Field(field, derivative) => (0..points.count)
                .map(|row| self.derivative(*field, derivative.axes(), &point(row)))
                .collect(),
            _ => points.column(leaf).to_vec(),
        };
        let columns: std::collections::HashMap<&Node, Vec<f64>> = evaluator
            .leaves()
            .iter()
            .map(|leaf| (leaf, column(leaf)))
            .collect();
        evaluator.run(points.count, |leaf| &columns[leaf])
    }

    pub fn derivative(&self, field: usize, axes: &[usize], point: &[f64]) -> f64 {
        let mut features = Vec::new();
        for (axis, coordinate) in self.problem.coordinates.iter().enumerate() {
            let (lo, hi) = (coordinate.lo, coordinate.hi);
            let unit = Dual::coordinate(point[axis], axis, axes)
                .affine(2.0 / (hi - lo), (lo + hi) / (lo - hi));
            if coordinate.periodic {
                let angle = unit.affine(PI, 0.0);
                features.extend([angle.cos(), angle.sin()]);
            } else {
                features.push(unit);
            }
        }
        let scale = self.ansatz.scales[field];
        self.network(features)[field]
            .affine(scale.scale, scale.offset)
            .derivative()
    }

    fn network(&self, mut x: Vec<Dual>) -> Vec<Dual> {
        let network = &self.ansatz.network;
        if !network.frequencies.is_empty() {
            let phases = product(&network.frequencies, &x);
            x = phases
                .iter()
                .map(Dual::cos)
                .chain(phases.iter().map(Dual::sin))
                .collect();
        }
        let embedding = x.clone();
        let gates = (network.design.kind != NetworkKind::Mlp)
            .then(|| ["gate_u", "gate_v"].map(|name| self.layer(name, &embedding)));
        let gated = |name: &str, x: &[Dual]| {
            let h = self.layer(name, x);
            let Some([u, v]) = &gates else { return h };
            (0..h.len())
                .map(|i| &(&h[i] * &u[i]) + &(&h[i].affine(-1.0, 1.0) * &v[i]))
                .collect()
        };
        for level in 1..=network.design.depth {
            x = if network.design.kind == NetworkKind::Pirate {
                let f = gated(&format!("block{level}.f"), &x);
                let g = gated(&format!("block{level}.g"), &f);
                let h = self.layer(&format!("block{level}.h"), &g);
                let alpha = self.block(&format!("block{level}.alpha"))[0];
                h.iter()
                    .zip(&x)
                    .map(|(h, x)| &h.affine(alpha, 0.0) + &x.affine(1.0 - alpha, 0.0))
                    .collect()
            } else {
                gated(&format!("layer{level}"), &x)
            };
        }
        self.dense("output", &x)
    }

    fn layer(&self, name: &str, x: &[Dual]) -> Vec<Dual> {
        let activate = |z: &Dual| match self.ansatz.network.design.activation {
            Activation::Tanh => z.affine(2.0, 0.0).logistic().affine(2.0, -1.0),
            Activation::Sin => z.sin(),
            Activation::Gelu => z * &z.affine(FRAC_1_SQRT_2, 0.0).erf().affine(0.5, 0.5),
            Activation::Swish => z * &z.logistic(),
            Activation::Relu => z.affine(f64::from(z.value() > 0.0), 0.0),
        };
        self.dense(name, x).iter().map(activate).collect()
    }

    fn dense(&self, name: &str, x: &[Dual]) -> Vec<Dual> {
        let factor = match self.ansatz.network.design.init {
            Init::Xavier => 1.0,
            Init::Ntk => (x.len() as f64).sqrt().recip(),
        };
        let sums = product(self.block(&format!("{name}.weight")), x);
        sums.iter()
            .zip(self.block(&format!("{name}.bias")))
            .map(|(sum, &bias)| sum.affine(factor, bias))
            .collect()
    }

    fn block(&self, name: &str) -> &[f64] {
        let block = self
            .ansatz
            .network
            .blocks
            .iter()
            .find(|block| block.name == name);
        &self.weights[block
            .unwrap_or_else(|| panic!("the network has no block `{name}`"))
            .range()]
    }
}

/// A row-major matrix times a vector.
fn product(matrix: &[f64], x: &[Dual]) -> Vec<Dual> {
    let dot = |row: &[f64]| {
        row.iter()
            .zip(x)
            .fold(x[0].affine(0.0, 0.0), |sum, (&w, x)| {
                &sum + &x.affine(w, 0.0)
            })
    };
    matrix.chunks(x.len()).map(dot).collect()
}
