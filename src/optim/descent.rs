//! The step of the optimizers that have a rate. It looks at no number, so a GPU never waits for it.

use candle_core::Tensor;

use super::{Optimizer, Step};
use crate::device::{Operands, Replay};
use crate::diagnostic::Result;
use crate::engine::Objective;
use crate::linalg::weighted_sum;
use crate::network::Block;

/// A way from gradients to directions. Its operands are the tensors that [`Rule::direction`] reads.
pub trait Rule: Operands + Send {
    /// Counts a step, before its direction.
    fn begin(&mut self) -> Result<()> {
        Ok(())
    }

    /// Takes in a gradient, and gives what a unit learning rate would subtract. It may change
    /// nothing but the operands, and must launch the same work every time.
    fn direction(&mut self, blocks: &[Block], gradient: &Tensor) -> Result<Tensor>;

    /// Work that only some steps do.
    fn end(&mut self) -> Result<()> {
        Ok(())
    }

    fn save(&self) -> Result<Vec<(String, Tensor)>>;

    fn load(&mut self, state: &[(String, Tensor)]) -> Result<()>;
}

pub struct Descent<R> {
    rule: R,
    replay: Replay,
}

impl<R: Rule + 'static> Descent<R> {
    pub fn by(rule: R) -> Box<dyn Optimizer> {
        let replay = Replay::default();
        Box::new(Self { rule, replay })
    }
}

#[derive(Clone)]
struct WithGradient<R>(R, Tensor);

impl<R: Operands> Operands for WithGradient<R> {
    fn tensors(&mut self) -> Vec<&mut Tensor> {
        let mut tensors = self.0.tensors();
        tensors.push(&mut self.1);
        tensors
    }
}

impl<R: Rule> Optimizer for Descent<R> {
    fn step(
        &mut self,
        objective: &mut dyn Objective,
        weights: &mut Tensor,
        rate: f64,
    ) -> Result<Step> {
        let gradient = objective.gradient(weights)?;
        self.rule.begin()?;
        let mut work = |WithGradient(mut rule, gradient): WithGradient<R>| {
            let direction = rule.direction(objective.blocks(), &gradient)?;
            let state = rule.tensors().into_iter().map(|tensor| tensor.clone());
            Ok([direction].into_iter().chain(state).collect())
        };
        let operands = WithGradient(self.rule.clone(), gradient);
        let mut state = self.replay.run(weights.device(), operands, &mut work)?;
        let direction = state.remove(0);
        for (tensor, new) in self.rule.tensors().into_iter().zip(state) {
            *tensor = new;
        }
        self.rule.end()?;
        *weights = weighted_sum(1.0, weights, -rate, &direction)?;
        Ok(Step {
            loss: None,
            succeeded: true,
        })
    }

    fn save(&self) -> Result<Vec<(String, Tensor)>> {
        self.rule.save()
    }

    fn load(&mut self, state: &[(String, Tensor)]) -> Result<()> {
        self.rule.load(state)
    }
}
