//! `mlp`, `modified-mlp` and `pirate`.

use super::{Block, Design, Layer, Pointwise, Role};
use crate::settings::{Activation, Init, NetworkKind};

/// A layer's index and its number of rows.
#[derive(Clone, Copy)]
struct Value {
    layer: usize,
    rows: usize,
}

struct Builder<'a> {
    design: &'a Design,
    layers: Vec<Layer>,
    blocks: Vec<Block>,
    /// The layer that holds the features or their Fourier embedding.
    embedding: usize,
}

pub fn build(design: &Design, features: usize, outputs: usize) -> (Vec<Layer>, Vec<Block>) {
    let mut net = Builder {
        design,
        layers: Vec::new(),
        blocks: Vec::new(),
        embedding: 0,
    };
    let mut x = net.push(Layer::Features, features);
    if design.frequencies() > 0 {
        let phases = net.push(Layer::Phases { input: x.layer }, design.frequencies());
        x = net.map(
            &[phases],
            &[Pointwise::Cos, Pointwise::Activate(Activation::Sin)],
        );
        net.embedding = x.layer;
    }
    if let Some(sines) = &design.sines {
        let phases = net.affine("sines", x, sines.width, Role::Input);
        x = net.map(&[phases], &[Pointwise::Activate(Activation::Sin)]);
    }
    let last = match design.kind {
        NetworkKind::Mlp => net.mlp(x),
        NetworkKind::ModifiedMlp => net.modified_mlp(x),
        NetworkKind::Pirate => net.pirate(x),
        NetworkKind::Patches => unreachable!("patches have no layers"),
    };
    net.dense("output", last, outputs, Role::Output);
    (net.layers, net.blocks)
}

impl Builder<'_> {
    fn mlp(&mut self, mut x: Value) -> Value {
        for layer in 1..=self.design.depth {
            let z = self.hidden(&format!("layer{layer}"), x);
            x = self.map(&[z], &[Pointwise::Activate(self.design.activation)]);
        }
        x
    }

    fn modified_mlp(&mut self, mut x: Value) -> Value {
        let gates = self.gates(x);
        for layer in 1..=self.design.depth {
            x = self.gated(&format!("layer{layer}"), x, gates);
        }
        x
    }

    fn pirate(&mut self, mut x: Value) -> Value {
        let gates = self.gates(x);
        for block in 1..=self.design.depth {
            let f = self.gated(&format!("block{block}.f"), x, gates);
            let g = self.gated(&format!("block{block}.g"), f, gates);
            let z = self.dense(&format!("block{block}.h"), g, x.rows, Role::Hidden);
            let alpha = self.block(format!("block{block}.alpha"), Role::Scalar, 1, 1);
            x = self.map(&[z, x], &[Pointwise::Mix(self.design.activation, alpha)]);
        }
        x
    }

    /// `V` and `U − V`.
    fn gates(&mut self, x: Value) -> [Value; 2] {
        let (u, v) = (self.hidden("gate_u", x), self.hidden("gate_v", x));
        let v = self.map(&[v], &[Pointwise::Activate(self.design.activation)]);
        [
            v,
            self.map(&[u, v], &[Pointwise::ActivateLess(self.design.activation)]),
        ]
    }

    fn gated(&mut self, name: &str, x: Value, [v, difference]: [Value; 2]) -> Value {
        let z = self.hidden(name, x);
        self.map(
            &[z, v, difference],
            &[Pointwise::Gate(self.design.activation)],
        )
    }

    fn hidden(&mut self, name: &str, x: Value) -> Value {
        let role = match x.layer {
            0 => Role::Input,
            layer if layer == self.embedding => Role::Embedded,
            _ => Role::Hidden,
        };
        self.dense(name, x, self.design.width, role)
    }

    fn dense(&mut self, name: &str, mut x: Value, rows: usize, role: Role) -> Value {
        if self.design.init == Init::Ntk {
            x = self.map(&[x], &[Pointwise::Scale((x.rows as f64).sqrt().recip())]);
        }
        self.affine(name, x, rows, role)
    }

    fn affine(&mut self, name: &str, x: Value, rows: usize, role: Role) -> Value {
        let matrix = self.block(format!("{name}.weight"), role, rows, x.rows);
        let bias = self.block(format!("{name}.bias"), Role::Bias, rows, 1);
        let gain = self
            .design
            .factorize
            .then(|| self.block(format!("{name}.gain"), Role::Bias, rows, 1));
        self.push(
            Layer::Dense {
                input: x.layer,
                matrix,
                bias,
                gain,
            },
            rows,
        )
    }

    fn map(&mut self, inputs: &[Value], parts: &[Pointwise]) -> Value {
        let rows = inputs[0].rows * parts.len();
        let inputs = inputs.iter().map(|value| value.layer).collect();
        self.push(
            Layer::Map {
                inputs,
                parts: parts.to_vec(),
            },
            rows,
        )
    }

    fn push(&mut self, layer: Layer, rows: usize) -> Value {
        self.layers.push(layer);
        Value {
            layer: self.layers.len() - 1,
            rows,
        }
    }

    fn block(&mut self, name: String, role: Role, rows: usize, columns: usize) -> usize {
        let offset = self.blocks.last().map_or(0, |block| block.range().end);
        self.blocks.push(Block {
            name,
            role,
            offset,
            rows,
            columns,
        });
        self.blocks.len() - 1
    }
}
