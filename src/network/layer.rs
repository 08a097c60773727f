//! The pieces that networks are made of.

use std::f64::consts::FRAC_1_SQRT_2;

use serde::{Deserialize, Serialize};

use crate::settings::Activation;
use crate::symbolic::{Binary, Expr, Graph, Unary};

/// `input` and `inputs` are indices of earlier layers; `matrix` and `bias` are indices of blocks.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Layer {
    Features,
    /// The fixed frequencies times the input.
    Phases {
        input: usize,
    },
    Dense {
        input: usize,
        matrix: usize,
        bias: usize,
        /// A block with a factor for each row of the matrix.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        gain: Option<usize>,
    },
    /// Each part maps the inputs entry by entry; the parts' rows are stacked.
    Map {
        inputs: Vec<usize>,
        parts: Vec<Pointwise>,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Pointwise {
    Cos,
    /// `σ(z)`
    Activate(Activation),
    /// `σ(z) − v`: the difference of the two gates.
    ActivateLess(Activation),
    /// `v + σ(z)·d`, which is `σ(z)·U + (1 − σ(z))·V` for `d = U − V`.
    Gate(Activation),
    /// `x + α·(σ(z) − x)`, with α in the given block.
    Mix(Activation, usize),
    Scale(f64),
    /// `g·z + b`
    Affine,
}

impl Pointwise {
    /// `scalar` gives the expression for a block of one trained number.
    pub fn formula(
        self,
        graph: &mut Graph,
        inputs: &[Expr],
        scalar: impl FnOnce(&mut Graph, usize) -> Expr,
    ) -> Expr {
        let z = inputs[0];
        match self {
            Self::Cos => graph.unary(Unary::Cos, z),
            Self::Scale(factor) => graph.scale(factor, z),
            Self::Affine => {
                let scaled = graph.mul(inputs[1], z);
                graph.add(scaled, inputs[2])
            }
            Self::Activate(activation) => activate(graph, activation, z),
            Self::ActivateLess(activation) => {
                let h = activate(graph, activation, z);
                graph.sub(h, inputs[1])
            }
            Self::Gate(activation) => {
                let h = activate(graph, activation, z);
                let gated = graph.mul(h, inputs[2]);
                graph.add(inputs[1], gated)
            }
            Self::Mix(activation, alpha) => {
                let (h, alpha) = (activate(graph, activation, z), scalar(graph, alpha));
                let change = graph.sub(h, inputs[1]);
                let change = graph.mul(alpha, change);
                graph.add(inputs[1], change)
            }
        }
    }
}

fn activate(graph: &mut Graph, activation: Activation, z: Expr) -> Expr {
    // z·(1 + step(slope·z))/2. The logistic function is written with tanh, which cannot overflow.
    let ramp = |graph: &mut Graph, step, slope| {
        let argument = graph.scale(slope, z);
        let (step, one) = (graph.unary(step, argument), graph.number(1.0));
        let (gate, half) = (graph.add(one, step), graph.scale(0.5, z));
        graph.mul(half, gate)
    };
    match activation {
        Activation::Tanh => graph.unary(Unary::Tanh, z),
        Activation::Sin => graph.unary(Unary::Sin, z),
        Activation::Gelu => ramp(graph, Unary::Erf, FRAC_1_SQRT_2),
        Activation::Swish => ramp(graph, Unary::Tanh, 0.5),
        Activation::Relu => {
            let zero = graph.number(0.0);
            let positive = graph.binary(Binary::Less, zero, z);
            graph.select(positive, z, zero)
        }
    }
}
