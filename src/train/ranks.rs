//! Tells the other ranks what rank 0 trains, so that they can evaluate their shares of its losses.

use candle_core::{Device, Tensor};
use serde::{Deserialize, Serialize};

use super::Event;
use super::windows::WindowProblem;
use crate::cluster::{self, Answer, Packet};
use crate::compile::{self, Ansatz};
use crate::diagnostic::{Diagnostic, Result};
use crate::engine::{Loss, Shares};
use crate::model::{Embedded, SpecText, Window};
use crate::plan::{Plan, in_pool};
use crate::settings::{Precision, Settings};

/// What a trainer's program follows from, beside the plan.
#[derive(Serialize, Deserialize)]
pub struct Recipe {
    pub ansatz: Ansatz,
    pub weights: usize,
    /// The ends of the earlier windows, and of this one.
    pub earlier: Vec<Option<f64>>,
    pub until: Option<f64>,
    pub precision: Precision,
}

impl Recipe {
    fn loss(self, plan: &Plan) -> Result<Loss> {
        // A piece reads only where the earlier windows end.
        let weights = Tensor::new(&[0.0], &Device::Cpu)?;
        let window = |&until| Window {
            ansatz: self.ansatz.clone(),
            weights: weights.clone(),
            until,
        };
        let earlier: Vec<_> = self.earlier.iter().map(window).collect();
        let whole = plan.sized_for(self.weights);
        let piece = WindowProblem::new(&whole, &plan.scaling, &earlier, self.until);
        let program = compile::training(&piece.problem, &self.ansatz)?;
        Loss::new(program, &plan.engine, self.precision)
    }
}

/// Has the other ranks make the same plan, each for its own cores and device. They read no file.
pub fn brief(spec: &SpecText, plan: &Plan, tell: &mut dyn FnMut(Event)) -> Result<()> {
    if cluster::team() == 1 {
        return Ok(());
    }
    let names: Vec<_> = spec.inputs.keys().collect();
    let mut job = Packet::of(&(
        spec,
        plan.fallback.as_ref().unwrap_or(&plan.settings),
        names,
    ));
    spec.inputs.values().for_each(|bytes| job.put_bytes(bytes));
    let (counts, replies) = cluster::ask(job, |_| Packet::default(), |_, _| Ok(report(plan)))?;
    tell(Event::Note(format!(
        "{} ranks, with {} threads and {} GPUs in all",
        replies.len(),
        counts[0],
        counts[1]
    )));
    for (rank, mut reply) in replies.into_iter().enumerate().skip(1) {
        if let Some(message) = reply.take::<Option<String>>()? {
            let warning = Diagnostic::warning("device", format!("on rank {rank}: {message}"));
            tell(Event::Warning(warning));
        }
    }
    Ok(())
}

fn report(plan: &Plan) -> Answer {
    let own = Packet::of(&plan.warning.as_ref().map(|warning| &warning.message));
    let sum = vec![plan.threads as f64, f64::from(!plan.engine.device.is_cpu())];
    Answer { sum, own }
}

/// All that a rank other than 0 does in a run. Its errors go to rank 0.
pub fn assist(embedded: Embedded) {
    let mut planned = Err(cluster::mismatch());
    let briefed = cluster::answer(|job, _| {
        planned = plan(job, embedded);
        planned.as_ref().map(report).map_err(Clone::clone)
    });
    if !briefed {
        return;
    }
    let served = planned.and_then(|plan| {
        in_pool(plan.threads, || {
            let mut shares = Shares::default();
            let open = |packet: &mut Packet| packet.take::<Recipe>()?.loss(&plan);
            while cluster::answer(|common, own| shares.answer(common, own, open)) {}
            Ok(())
        })
    });
    if let Err(error) = served {
        while cluster::answer(|_, _| Err(error.clone())) {}
    }
}

fn plan(mut job: Packet, embedded: Embedded) -> Result<Plan> {
    let (mut spec, settings, names): (SpecText, Settings, Vec<String>) = job.take()?;
    for name in names {
        spec.inputs.insert(name, job.bytes()?.into());
    }
    Plan::new(&spec.load(embedded)?, &settings)
}
