//! A network's error: its distance from the solution on patches, which refine until that is plain.
//!
//! So the estimate sees all that the problem amplifies, and whatever the network's points miss.

use candle_core::DType;

use super::advice::{Findings, numbers};
use crate::compile::Ansatz;
use crate::diagnostic::Result;
use crate::engine::Engine;
use crate::geometry::{Kind, Points};
use crate::linalg::lanes::rms;
use crate::model::{Evaluation, NO_DIGIT, Window};
use crate::patches::{End, Limits, Posed, Solver};
use crate::plan::Plan;
use crate::plan::tuning::audit::*;
use crate::plan::tuning::patches::TOLERANCE;
use crate::problem::Problem;
use crate::settings::Precision;
use crate::symbolic::{Derivative, Expr};

pub struct Audit {
    problem: Problem,
    ansatz: Ansatz,
    solver: Solver,
    is_started: bool,
    has_ended: bool,
    /// Each field, and points of its home.
    samples: Vec<(Expr, Points)>,
    /// Of the network, and of the patches.
    evaluations: [Evaluation; 2],
}

/// The values without the mean of each run of this length.
fn centred(values: &[f64], run: usize) -> Vec<f64> {
    let of = |run: &[f64]| {
        let mean = run.iter().sum::<f64>() / run.len() as f64;
        Vec::from_iter(run.iter().map(|it| it - mean))
    };
    values.chunks(run).flat_map(of).collect()
}

impl Audit {
    pub fn new(plan: &Plan) -> Result<Self> {
        let (mut problem, ansatz) = (plan.as_stated(), plan.bare_patches());
        let engine = Engine {
            kind: plan.engine.kind,
            ..Engine::on_cpu()
        };
        // Without observations, the network's own solution is a start from which all can be solved for at once.
        let mut posed = if problem.is_observed() {
            Posed::new(plan, &ansatz)?
        } else {
            Posed::plain(plan)
        };
        posed
            .weights
            .iter_mut()
            .for_each(|it| *it = f64::from(*it > 0.0));
        let solver = Solver::new(&posed, (&engine, Precision::F64), Some(TOLERANCE))?;
        let mut samples = Vec::new();
        for field in 0..problem.fields.len() {
            let mut points = problem.home_of([field]).fixed_sample(POINTS)?;
            if solver.floats()[field] && problem.coordinates[0].kind == Kind::Time {
                // A level that is free at each time is taken out at each time.
                let times = points.coordinates[0].clone();
                points.coordinates[0] = (0..points.count)
                    .map(|row| times[row / POINTS_AT_ONE_TIME])
                    .collect();
            }
            samples.push((problem.graph.field(field, Derivative::default()), points));
        }
        let evaluations = [&engine; 2].map(Evaluation::new);
        Ok(Self {
            problem,
            ansatz,
            solver,
            is_started: false,
            has_ended: false,
            samples,
            evaluations,
        })
    }

    /// Refines within the limits, and until it has done `work` operations in all.
    pub fn examine(&mut self, model: &[Window], limits: &Limits, work: f64) -> Result<Findings> {
        let (problem, mut values) = (&self.problem, Vec::<Vec<f64>>::new());
        for (field, points) in &self.samples {
            values.push(
                self.evaluations[0]
                    .evaluate(problem, model, &[*field], points)?
                    .concat(),
            );
        }
        if !std::mem::replace(&mut self.is_started, true) {
            let last = &model[model.len() - 1];
            let weights: Vec<f64> = last.weights.to_dtype(DType::F64)?.to_vec1()?;
            let read = &mut |field: usize, points: &Points| {
                Ok(self.evaluations[0]
                    .evaluate(problem, model, &[self.samples[field].0], points)?
                    .pop())
            };
            self.solver
                .start_from(read, &weights[last.ansatz.first_unknown()..], None)?;
        }
        let mut compared = None;
        let mut findings = Findings::default();
        loop {
            let own = self.solver.report.error().filter(|&it| it < NO_DIGIT);
            if own.is_some() && own != compared {
                (findings, compared) = (self.compare(&values)?, own);
            }
            let is_plain = own
                .zip(findings.error())
                .is_some_and(|(own, all)| own * MARGIN < all)
                && self.solver.earlier.is_some();
            if is_plain || self.has_ended || limits.says_stop() || self.solver.work() > work {
                break;
            }
            match self.solver.step(limits)? {
                Some(End::Stopped | End::Unaffordable) => break,
                end => self.has_ended = end.is_some(),
            }
        }
        let (report, fields) = (&self.solver.report, self.problem.fields.len());
        let is_observed = self.problem.is_observed();
        if is_observed && report.free.iter().any(|&it| it < fields) {
            let cause = "the equations alone leave the fields free here, and no estimate covers what the data then decide";
            return Ok(Findings {
                cause: Some(cause.to_owned()),
                ..Findings::default()
            });
        }
        findings.free = report.undetermined();
        findings.has_no_rival = self.has_ended && compared.is_none() && !is_observed;
        findings.cause =
            super::patches::blow_up(&self.problem, &self.solver).filter(|_| self.has_ended);
        if findings.cause.is_some() {
            findings.errors = vec![1.0; fields];
        } else if let Some(own) = compared {
            let patches = self.window();
            findings.rival =
                (!self.solver.floats().contains(&true)).then(|| (patches[0].clone(), 1.0));
            let network = numbers(&self.problem, &mut self.evaluations[0], model)?;
            let each =
                network
                    .iter()
                    .zip(numbers(&self.problem, &mut self.evaluations[1], &patches)?);
            findings.output_errors = each
                .map(|(network, patches)| (network - patches).hypot(own * patches))
                .collect();
            findings.add_doubts(&self.evaluations[0].doubts);
        }
        Ok(findings)
    }

    fn window(&self) -> [Window; 1] {
        [self.solver.solution.window(&self.ansatz)]
    }

    fn compare(&mut self, network: &[Vec<f64>]) -> Result<Findings> {
        let (patches, mut findings, mut worst) = (self.window(), Findings::default(), 0.0);
        for (field, (expr, points)) in self.samples.iter().enumerate() {
            let truth = self.evaluations[1]
                .evaluate(&self.problem, &patches, &[*expr], points)?
                .concat();
            let mut gaps = Vec::from_iter(network[field].iter().zip(&truth).map(|(a, b)| a - b));
            let floats = self.solver.floats()[field];
            let run = if floats && self.problem.coordinates[0].kind == Kind::Time {
                POINTS_AT_ONE_TIME
            } else {
                points.count
            };
            gaps = if floats { centred(&gaps, run) } else { gaps };
            let (own, spread) = (self.solver.report.errors[field], rms(&centred(&truth, run)));
            let level = rms(&truth).max(self.ansatz.scales[field].scale);
            let size = if spread > CONSTANT * level {
                spread
            } else {
                level
            };
            findings
                .errors
                .push((rms(&gaps) / size).hypot(own).min(f64::MAX));
            let row = (0..points.count)
                .max_by(|&a, &b| gaps[a].abs().total_cmp(&gaps[b].abs()))
                .unwrap_or(0);
            if gaps[row].abs() / size > worst {
                (worst, findings.place) = (
                    gaps[row].abs() / size,
                    Some(points.select(&[row]).rows(points.coordinates.len())[0]),
                );
            }
        }
        Ok(findings)
    }
}
