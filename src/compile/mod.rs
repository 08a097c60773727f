//! Problem + network → Program: scaling, channels, kernels and the reverse pass.

mod ansatz;
mod builder;
mod forward;
mod jacobian;
mod jets;
mod planner;
mod pointwise;
mod program;
mod reverse;

use rustc_hash::FxHashMap;

use crate::diagnostic::Result;
use crate::problem::{Gathering, Problem, Term};
use crate::symbolic::{Evaluator, Expr, Graph, Node};
use builder::{Builder, PendingStep};

pub use ansatz::Ansatz;
pub use jacobian::{Derived, Factor, FactorChannel, Reading, derive};
pub use pointwise::{OnPatches, given_leaves, pointwise};
pub use program::*;

/// The residuals of every term, with reverse steps.
pub fn training(problem: &Problem, ansatz: &Ansatz) -> Result<Program> {
    let mut compiler = Compiler::new(problem, ansatz);
    for terms in groups(problem) {
        let each = |&term: &usize| {
            problem.terms[term]
                .residuals
                .iter()
                .map(move |&residual| (term, residual))
        };
        let (output_terms, residuals): (Vec<usize>, Vec<Expr>) =
            terms.iter().flat_map(each).unzip();
        let pass = compiler
            .pass(&residuals, true)
            .map_err(|error| error.at(problem.terms[terms[0]].span))?;
        compiler.program.groups.push(Group {
            pass,
            terms,
            output_terms,
        });
    }
    Ok(compiler.program)
}

/// A last pass that gives the values of some expressions of the model.
pub fn evaluation(problem: &Problem, ansatz: &Ansatz, expressions: &[Expr]) -> Result<Program> {
    let mut compiler = Compiler::new(problem, ansatz);
    compiler.pass(expressions, false)?;
    Ok(compiler.program)
}

/// The terms that can share points, because they ask for the same ones.
pub fn groups(problem: &Problem) -> Vec<Vec<usize>> {
    let mut groups: Vec<Vec<usize>> = Vec::new();
    for (index, term) in problem.terms.iter().enumerate() {
        let alike = |other: &Term| {
            other.region == term.region
                && other.support == term.support
                && other.points == term.points
                && other.sampler == term.sampler
                && other.batch == term.batch
        };
        match groups
            .iter_mut()
            .find(|group| alike(&problem.terms[group[0]]))
        {
            Some(group) => group.push(index),
            None => groups.push(vec![index]),
        }
    }
    groups
}

/// A term's channels and its expanded residuals, which live in `graph`.
fn plan(
    problem: &Problem,
    graph: &mut Graph,
    term: &Term,
) -> Result<(planner::ChannelPlan, Vec<Expr>)> {
    let residuals = graph.fold_constants(&term.residuals);
    // The onset only scales time, so any that is not 0 gives the same channels.
    let residuals = problem.trial.expand(graph, &residuals, 1.0);
    let plan = planner::plan(graph, &residuals, problem.coordinates.len());
    Ok((plan.map_err(|error| error.at(term.span))?, residuals))
}

pub fn count_channels(problem: &Problem, term: &Term) -> Result<usize> {
    let (plan, _) = plan(problem, &mut problem.graph.clone(), term)?;
    Ok(plan.channels.len())
}

/// The operators that a term needs carried through the network, written on the first field that it reads.
pub fn channels(problem: &Problem, term: &Term) -> Result<Vec<String>> {
    let mut graph = problem.graph.clone();
    let (plan, residuals) = plan(problem, &mut graph, term)?;
    // Channels carry every field, and are named after the one with the highest derivative.
    let field_of = |e| {
        if let Node::Field(field, derivative) = graph.node(e) {
            Some((std::cmp::Reverse(derivative.order()), *field))
        } else {
            None
        }
    };
    let field = graph
        .reachable(&residuals)
        .into_iter()
        .filter_map(field_of)
        .min()
        .map_or(0, |(_, field)| field);
    let name = |node: &Node| match node {
        Node::Field(field, derivative) => problem.derivative_name(*field, derivative),
        Node::Unknown(index) => problem.trial.unknowns[*index].name.clone(),
        Node::Coordinate(axis) => problem.coordinates[*axis].name.clone(),
        Node::Normal(axis) => format!("n_{}", problem.coordinates[*axis].name),
        _ => String::new(),
    };
    let mut names = Vec::new();
    for channel in plan.channels {
        let mut sum = graph.number(0.0);
        for (derivative, coefficient) in channel.operator {
            let leaf = graph.field(field, derivative);
            let term = graph.mul(coefficient, leaf);
            sum = graph.add(sum, term);
        }
        names.push(graph.print(sum, name));
    }
    Ok(names)
}

/// Adds passes to a Program.
pub struct Compiler<'a> {
    problem: &'a Problem,
    ansatz: &'a Ansatz,
    pub graph: Graph,
    pub program: Program,
    /// For each pass, the expressions in `graph` that [`Pass::known`] evaluates.
    pub known: Vec<Vec<Expr>>,
}

impl<'a> Compiler<'a> {
    pub fn new(problem: &'a Problem, ansatz: &'a Ansatz) -> Self {
        let networks = ansatz.networks.iter();
        let fixed = networks.flat_map(|network| network.frequencies.clone());
        let (blocks, fixed) = (ansatz.blocks(), fixed.collect());
        let program = Program {
            passes: Vec::new(),
            groups: Vec::new(),
            blocks,
            fixed,
        };
        Self {
            problem,
            ansatz,
            graph: problem.graph.clone(),
            program,
            known: Vec::new(),
        }
    }

    /// Compiles one pass, after those that it joins, and returns its index.
    pub fn pass(&mut self, outputs: &[Expr], with_reverse: bool) -> Result<usize> {
        let (mut joins, mut joined) = (Vec::new(), Vec::new());
        for gathering in Gathering::all(self.problem, &mut self.graph, outputs) {
            joined.push(gathering.leaf);
            joins.push(Join {
                pass: self.pass(&[gathering.body], with_reverse)?,
                gathering: gathering.into(),
            });
        }
        let (graph, coordinates) = (&mut self.graph, &self.problem.coordinates);
        let outputs = graph.fold_constants(outputs);
        let outputs = self.ansatz.substitute(graph, &outputs, self.problem);
        let plan = planner::plan(graph, &outputs, coordinates.len())?;

        let mut builder = Builder::new(outputs.len(), joins.len());
        let trained = forward::trained_leaves(graph, &mut builder, self.ansatz, coordinates, &plan);
        forward::outputs(graph, &mut builder, &plan.outputs, &trained, &joined);
        builder.arrays[INPUT] = builder.known.len() + joins.len();

        let reverse = if with_reverse {
            reverse::steps(graph, &mut builder)
        } else {
            Vec::new()
        };
        let (forward, known) = (
            forward_steps(graph, &builder),
            Evaluator::new(graph, &builder.known),
        );
        self.known.push(builder.known);
        self.program.passes.push(Pass {
            known,
            joins,
            arrays: builder.arrays,
            forward,
            reverse,
        });
        Ok(self.program.passes.len() - 1)
    }
}

fn forward_steps(graph: &Graph, builder: &Builder) -> Vec<Step> {
    let steps = builder.drafts.iter().map(|draft| match draft {
        PendingStep::Kernel { rows, stores } => {
            Step::Kernel(builder.kernel(graph, *rows, stores, &FxHashMap::default()))
        }
        PendingStep::Product(dense) => Step::Product(dense.clone()),
    });
    steps.collect()
}
