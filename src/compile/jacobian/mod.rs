//! Passes that read the Jacobian off the reverse steps.
//!
//! Seeded at one output, the reverse steps leave each layer's inputs `H` and adjoints `G` for every
//! point and channel, and that point's row of the Jacobian is `Σ_c G_c ⊗ H_c`. A derived pass runs
//! the forward and the reverse steps as its forward steps, and in place of each weight gradient
//! writes something of `G` and `H` to its output. So every engine can run it as it is.

mod deriver;

use std::ops::Range;

use super::program::*;
use deriver::Deriver;

/// What a derived pass gives for each point, above the adjoints of the joins.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Reading {
    /// The point's row of the Jacobian: one output for each weight.
    Row,
    /// The row times a direction, which follows the weights in the same vector: one output.
    Along,
    /// `G` and `H` themselves, as [`Derived::layers`] lays them out.
    Factors,
}

/// A derived pass's input has one more row than its original's: the seed.
pub struct Derived {
    pub pass: usize,
    /// The outputs before those of the joins.
    pub rows: usize,
    pub layers: Vec<Factor<Range<usize>>>,
}

/// One layer's part of some rows of the Jacobian. A trained scalar is a layer with only a bias.
#[derive(Clone, Debug)]
pub struct Factor<T> {
    pub matrix: Matrix,
    /// The first channel's adjoint is the biases' part.
    pub bias: Option<usize>,
    pub channels: Vec<FactorChannel<T>>,
}

#[derive(Clone, Debug)]
pub struct FactorChannel<T> {
    /// `G`: `matrix.rows × points`.
    pub adjoint: T,
    /// `H`: `columns.len() × points`. The other columns' inputs are zero.
    pub input: T,
    pub columns: Range<usize>,
}

/// A Program of derived passes, and their list by original pass and output.
pub fn derive(program: &Program, reading: Reading) -> (Program, Vec<Vec<Derived>>) {
    let mut fixed = program.fixed.clone();
    let widest = program
        .blocks
        .iter()
        .map(|block| block.rows.max(block.columns))
        .max()
        .unwrap_or(1);
    fixed.extend(std::iter::repeat_n(1.0, widest));
    let mut passes = Vec::new();
    let mut derive = |pass: &Pass, output| {
        let mut deriver = Deriver::new(program, pass);
        let rows = deriver.run(pass, output, reading);
        let Deriver {
            arrays,
            steps,
            layers,
            ..
        } = deriver;
        passes.push(Pass {
            known: pass.known.clone(),
            joins: Vec::new(),
            arrays,
            forward: steps,
            reverse: Vec::new(),
        });
        Derived {
            pass: passes.len() - 1,
            rows,
            layers,
        }
    };
    let derived = program
        .passes
        .iter()
        .map(|pass| {
            (0..pass.outputs())
                .map(|output| derive(pass, output))
                .collect()
        })
        .collect();
    (
        Program {
            passes,
            groups: Vec::new(),
            blocks: program.blocks.clone(),
            fixed,
        },
        derived,
    )
}

impl Pass {
    fn weight_gradients(&self) -> impl Iterator<Item = &Dense> {
        self.reverse.iter().filter_map(|step| match step {
            Step::WeightGradient(dense) => Some(dense),
            _ => None,
        })
    }

    /// The numbers in one point's [`Reading::Factors`], trained scalars aside.
    pub fn factor_values(&self) -> usize {
        self.weight_gradients().map(Dense::factor_values).sum()
    }

    /// The multiplications in the inner product of two rows, when it is taken from their factors.
    pub fn factor_products(&self) -> usize {
        self.weight_gradients()
            .map(|dense| dense.links.len() * dense.factor_values())
            .sum()
    }
}

impl Dense {
    fn factor_values(&self) -> usize {
        self.links
            .iter()
            .map(|link| self.matrix.rows + link.columns.len())
            .sum()
    }
}
