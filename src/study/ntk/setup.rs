//! The problem as the paper states it: fixed points, bare residuals, and networks as they are drawn.

use candle_core::{Device, Tensor};

use super::spectral;
use crate::analysis::{Scale, Scaling};
use crate::compile::{self, Ansatz};
use crate::diagnostic::{Diagnostic, Result};
use crate::engine::{Engine, Loss, Objective};
use crate::geometry::Points;
use crate::network::Design;
use crate::plan::{Need, Size, channels};
use crate::problem::{Problem, Term, TermKind};
use crate::random::Random;
use crate::settings::{
    Activation, Init, NetworkKind, NetworkSettings, Optimizer, Precision, Sampler, Solver, Stage,
};

/// K is dense, and all its eigenvalues are found.
const MOST_ROWS: usize = 4096;
/// The draws that find the few points of a region without extent, such as the ends of an interval.
const ISOLATED_DRAWS: usize = 64;

pub struct Setup {
    /// It has no term that holds by construction.
    pub problem: Problem,
    /// The terms that share points, and those points.
    pub groups: Vec<(Vec<usize>, Points)>,
    equation: usize,
    scaling: Scaling,
}

/// The terms of a problem on fixed points.
pub struct Residuals {
    /// It has the weights that the spec states.
    pub loss: Loss,
    /// The points of each term.
    counts: Vec<f64>,
}

impl Setup {
    /// Each equation gets `points`, and each other term half as many.
    pub fn new(problem: &Problem, points: usize) -> Result<Self> {
        problem.check_trainable()?;
        let mut scaling = Scaling::choose(problem)?;
        let each = (scaling.outputs.iter_mut().zip(&problem.fields)).zip(&problem.trial.forms);
        for ((output, field), _) in each.filter(|(_, form)| form.is_none()) {
            *output = Scale {
                offset: field.offset.unwrap_or(0.0),
                scale: field.scale.unwrap_or(1.0),
            };
        }
        let mut problem = problem.clone();
        let hard = std::mem::take(&mut problem.trial.hard);
        let terms = std::mem::take(&mut problem.terms).into_iter().enumerate();
        for (_, mut term) in terms.filter(|(index, _)| !hard.contains(index)) {
            (term.sampler, term.batch) = (None, None);
            term.points = Some(match term.kind {
                TermKind::Equation => points,
                _ => points.div_ceil(2),
            });
            problem.terms.push(term);
        }
        let mut kinds = problem.terms.iter().map(|term| term.kind);
        let Some(equation) = kinds.position(|kind| kind == TermKind::Equation) else {
            let message = "the spec has no `equation` to take the Hessian of";
            return Err(Diagnostic::error("incomplete", message).help("add one"));
        };
        let mut groups = Vec::new();
        for (index, terms) in compile::groups(&problem).into_iter().enumerate() {
            let term = &problem.terms[terms[0]];
            let points = sample(term, &mut Random::stream(0, 2 + index as u64));
            let points = points.map_err(|error| error.at(term.span))?;
            for &term in &terms {
                problem.terms[term].points = Some(points.count);
            }
            groups.push((terms, points));
        }
        let setup = Self {
            problem,
            groups,
            equation,
            scaling,
        };
        let rows = setup.rows(&setup.problem);
        if rows > MOST_ROWS {
            let message = format!("the kernel would have {rows} rows; the limit is {MOST_ROWS}");
            return Err(Diagnostic::error("limit", message).help("lower `--points`"));
        }
        Ok(setup)
    }

    /// The side of the kernel of a problem whose terms have their points.
    pub fn rows(&self, problem: &Problem) -> usize {
        let rows = |term: &Term| term.points.unwrap_or(0) * term.residuals.len();
        problem.terms.iter().map(rows).sum()
    }

    /// The first equation, and its first point.
    pub fn first_equation(&self) -> (&Term, Points) {
        let points = self.points_of(self.equation).select(&[0]);
        (&self.problem.terms[self.equation], points)
    }

    fn points_of(&self, term: usize) -> &Points {
        let group = self.groups.iter().position(|it| it.0.contains(&term));
        &self.groups[group.unwrap_or(0)].1
    }

    /// What a reader of the spec would not expect.
    pub fn remarks(&self) -> Vec<&'static str> {
        let (problem, design) = (&self.problem, self.design(1));
        let is_xavier = Ansatz::designs(problem, &design).any(|it| it.1.init != Init::Ntk);
        let mut remarks = Vec::new();
        if is_xavier {
            remarks.push("the spec's network has no `init = ntk`, so its kernel need not have a limit in the width");
        }
        if !problem.settings.stages.is_empty() || !problem.trial.guesses.is_empty() {
            remarks.push(
                "the study descends from random weights, without the spec's `train` and `guess`",
            );
        }
        remarks
    }

    /// The spec's network, or else the paper's.
    pub fn design(&self, width: usize) -> Design {
        let paper = Design {
            kind: NetworkKind::Mlp,
            width,
            depth: 1,
            activation: Activation::Tanh,
            fourier: None,
            sines: None,
            init: Init::Ntk,
            factorize: false,
        };
        match &self.problem.settings.network {
            stated if *stated == NetworkSettings::default() => paper,
            stated => paper.beside(&NetworkSettings {
                width: Some(width),
                ..stated.clone()
            }),
        }
    }

    /// Refuses a width at which the kernel of `problem` has no room.
    pub fn check_fits(&self, problem: &Problem, width: usize) -> Result<()> {
        let stage = Stage {
            optimizer: Optimizer::Lm,
            solver: Some(Solver::Dual),
            precision: Some(Precision::F64),
            ..Stage::default()
        };
        let (channels, threads) = (channels(problem)?, rayon::current_num_threads());
        Size::of(&self.design(width), &widened(problem, width))
            .and_then(|size| {
                Need::estimate(problem, &channels, size, &stage, threads, &Device::Cpu)
                    .check(&Device::Cpu)
            })
            .map_err(|error| error.help("lower `--widths` or `--points`"))
    }

    /// A network and its weights. No layer is fitted to the data, since the theory needs them random.
    pub fn draw(&self, width: usize, seed: usize) -> Result<(Ansatz, Tensor)> {
        let stream = |id| Random::stream(seed as u64 ^ (width as u64).rotate_left(32), id);
        let (problem, design) = (widened(&self.problem, width), self.design(width));
        let ansatz = Ansatz::new(&problem, &design, &self.scaling, &mut stream(0));
        let weights = Tensor::new(ansatz.initial_weights(&mut stream(1)), &Device::Cpu)?;
        Ok((ansatz, weights))
    }

    pub fn residuals(&self, ansatz: &Ansatz) -> Result<Residuals> {
        Residuals::new(&self.problem, ansatz, |term| self.points_of(term))
    }

    /// The largest eigenvalue of the loss's Gauss-Newton matrix, which bounds a stable rate.
    pub fn sharpness(&self, residuals: &mut Residuals, weights: &Tensor) -> Result<f64> {
        let loss = &mut residuals.loss;
        loss.value(weights)?;
        let mut sizes = loss.term_losses().to_vec();
        let norm = spectral::norm(&dense_kernel(loss, weights)?)?;
        if !norm.is_finite() {
            sizes = loss.kernel_traces(weights)?;
        }
        if let Some(term) = sizes.iter().position(|size| !size.is_finite()) {
            let term = &self.problem.terms[term];
            let message = format!(
                "`{}` or its slope is not finite for a random network",
                term.label
            );
            return Err(Diagnostic::error("not-finite", message).at(term.span).help(
                "here a field starts near 0 with either sign; give it an `offset` and a `scale`, or make it `positive`",
            ));
        }
        if !norm.is_normal() {
            let message = format!("the norm of the kernel is {norm}");
            return Err(Diagnostic::error("not-finite", message)
                .help("give the fields a `scale` at which the residuals depend on them"));
        }
        Ok(norm)
    }
}

impl Residuals {
    /// `points` gives those of a term.
    pub fn new<'a>(
        problem: &Problem,
        ansatz: &Ansatz,
        points: impl Fn(usize) -> &'a Points,
    ) -> Result<Self> {
        let program = compile::training(problem, ansatz)?;
        let leaders: Vec<usize> = program.groups.iter().map(|it| it.terms[0]).collect();
        let mut loss = Loss::new(program, &Engine::on_cpu(), Precision::F64)?;
        for (group, term) in leaders.into_iter().enumerate() {
            loss.set_points(group, points(term))?;
        }
        let weights = problem.terms.iter().map(|term| term.weight.unwrap_or(1.0));
        loss.set_weights(&weights.collect::<Vec<_>>());
        let counts = (0..problem.terms.len()).map(|term| points(term).count as f64);
        Ok(Self {
            loss,
            counts: counts.collect(),
        })
    }

    /// The paper's `JJᵀ`, in which a row is the gradient of one residual with no factor.
    pub fn kernel(&mut self, weights: &Tensor) -> Result<Tensor> {
        let stated = self.loss.weights().to_vec();
        self.loss.set_weights(&self.counts);
        let kernel = dense_kernel(&mut self.loss, weights);
        self.loss.set_weights(&stated);
        kernel
    }
}

fn dense_kernel(loss: &mut Loss, weights: &Tensor) -> Result<Tensor> {
    Ok(Tensor::new(loss.kernel(weights)?.entries()?, &Device::Cpu)?)
}

/// The named networks take the width too.
fn widened(problem: &Problem, width: usize) -> Problem {
    let mut problem = problem.clone();
    for network in problem.settings.networks.values_mut() {
        network.width = Some(width);
    }
    problem
}

/// No point comes twice, since its copy would add an eigenvalue of zero.
fn sample(term: &Term, random: &mut Random) -> Result<Points> {
    if term.dimension() > 0 || term.listed().is_some() {
        return term.sample(term.points.unwrap_or(1), Sampler::Lhs, random);
    }
    let points = term.sample(ISOLATED_DRAWS, Sampler::Lhs, random)?;
    let columns = || points.coordinates.iter().chain(&points.normals);
    let is_new = |&row: &usize| !(0..row).any(|old| columns().all(|it| it[old] == it[row]));
    Ok(points.select(&(0..points.count).filter(is_new).collect::<Vec<_>>()))
}
