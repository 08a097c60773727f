//! From a syntax tree to a checked [`Problem`]: names, ranks, regions, and each term's Φ and R.
//!
//! `names` enters and orders the declarations, `expr` lowers expressions, and `statements` and
//! `sources` read the other statements.

mod backward;
mod causality;
mod chart;
mod clash;
mod deltas;
mod design;
mod evolution;
mod expr;
mod fault;
mod fits;
mod gathering;
mod names;
mod patches;
mod places;
mod queries;
mod sources;
mod split;
mod statements;
mod support;
#[cfg(test)]
mod tests;
mod trial;

use std::path::PathBuf;
use std::sync::Arc;

use crate::data;
use crate::diagnostic::{Diagnostic, Source, Span};
use crate::geometry::{Coordinate, Region};
use crate::settings::{Sampler, Settings};
use crate::symbolic::{Expr, Graph};
use crate::syntax::{self, ast};
pub use chart::DRAWN_AT;
pub use clash::Tolerance;
pub use design::{Goal, Spectrum};
pub use evolution::{Evolution, Read, Resolution, Wanted};
pub use expr::angles::Angles;
use expr::lowering::Lowering;
pub use expr::nonlocal::Output;
use fault::{Check, Fault, Faults, fail};
pub use gathering::{Gathering, Reader};
pub use names::scope::Kind as NameKind;
use names::scope::Scope;
pub use queries::reads::NamesRead;
pub use queries::survey::{Names, Survey};
pub use queries::vocabulary;
pub use sources::inputs::Inputs;
pub use split::Class;
pub use statements::empty_regions::Omitted;
pub use support::Support;
pub use trial::{Guess, LAW, Law, NetworkGroup, Peaks, Trial, Unknown, WAVES};

/// A spec with every name resolved and every rule of the language checked.
#[derive(Clone)]
pub struct Problem {
    pub graph: Graph,
    /// Time, then space as declared, then parameters. A vector gives one entry a component: `x[1]`, `x[2]`.
    pub coordinates: Vec<Coordinate>,
    pub fields: Vec<Field>,
    pub terms: Vec<Term>,
    /// The statements that have no term, since their regions have no point.
    pub omitted: Vec<Omitted>,
    pub truths: Vec<Truth>,
    pub outputs: Vec<Output>,
    pub trial: Trial,
    pub goal: Option<Goal>,
    pub spectrum: Option<Spectrum>,
    /// Each term's residuals in the spec's own coordinates, where the domain has a chart.
    written: Vec<Vec<Expr>>,
    /// What the spec's `network` and `train` statements say.
    pub settings: Settings,
    pub inputs: Inputs,
    /// What the user should be told about the inputs, such as cells that were dropped.
    pub notes: Vec<String>,
    scope: Arc<Scope>,
    /// What it was made from.
    origin: Option<Arc<(ast::Spec, LoadOptions)>>,
    /// Whether it is [`Problem::mirrored`].
    pub is_mirrored: bool,
}

/// An unknown real scalar function: one component of a declared field.
#[derive(Clone, Debug)]
pub struct Field {
    /// `u`, `w[1]` or `real(psi)`.
    pub name: String,
    /// Whether it is the imaginary part of a complex entry, whose real part comes just before.
    pub imaginary: bool,
    /// False for a component of a vector or a matrix.
    pub scalar: bool,
    pub span: Span,
    pub offset: Option<f64>,
    pub scale: Option<f64>,
}

impl Field {
    /// The name of the whole.
    pub fn declared(&self) -> &str {
        sources::columns::declared(&self.name)
    }
}

/// One term of the loss: `weight * mean(Σ residuals²)` over points of `region`.
#[derive(Clone)]
pub struct Term {
    pub label: String,
    pub span: Span,
    pub kind: TermKind,
    /// `lhs - rhs`, one entry a component.
    pub residuals: Vec<Expr>,
    pub region: Region,
    /// [`Term::sample`] draws from this.
    pub support: Support,
    /// The names of the quantities of an observation.
    pub observed: Vec<String>,
    pub weight: Option<f64>,
    pub points: Option<usize>,
    pub batch: Option<usize>,
    pub sampler: Option<Sampler>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TermKind {
    Equation,
    Initial,
    Boundary,
    Interface,
    Condition,
    Observation,
}

/// What a trained model is compared with. It never steers training.
#[derive(Clone)]
pub enum Truth {
    Exact(Exact),
    Table(Box<TruthFile>),
    Spectral(Spectral),
}

/// `exact u = ...`
#[derive(Clone)]
pub struct Exact {
    pub quantity: Quantity,
    /// An expression of the coordinates alone.
    pub value: Expr,
    pub span: Span,
}

/// `reference u, v from "file" { ... }`. The file is not opened here.
#[derive(Clone)]
pub struct TruthFile {
    /// Its coordinates are the problem's, in order.
    pub request: data::Request,
    /// One for each of `request.values`.
    pub quantities: Vec<Quantity>,
    /// The file's name in the spec, and where that stands.
    pub name: String,
    pub span: Span,
}

/// `reference spectral { ... }`. Nothing is solved here.
#[derive(Clone)]
pub struct Spectral {
    pub wanted: Wanted,
    /// One for each of the problem's fields.
    pub quantities: Vec<Quantity>,
    pub span: Span,
}

/// One component of a field or a `let` that a truth gives values for.
#[derive(Clone, Debug)]
pub struct Quantity {
    pub name: String,
    /// The name of the field or `let`.
    pub whole: String,
    /// The model's value of it.
    pub expr: Expr,
    pub up_to_constant: bool,
    pub up_to_sign: bool,
}

#[derive(Clone, Debug, Default)]
pub struct LoadOptions {
    /// The folder that the spec's data files are relative to.
    pub folder: PathBuf,
    /// Data files that are part of the binary, by the name that a built-in spec gives them.
    pub embedded: &'static [(&'static str, &'static [u8])],
    /// The spec comes from a stored model, so its `reference` files need not exist.
    pub stored: bool,
    /// The files that came with a stored model, or that a program gave in memory.
    pub inputs: Inputs,
    /// Those of a stored model, which are then not sampled again.
    pub peaks: Peaks,
    /// `--set NAME=VALUE`.
    pub set: Vec<(String, String)>,
    /// The values at which the unknowns are held, if they are.
    pub fixed: Vec<f64>,
}

/// Checks a spec, and reports every statement that is wrong.
pub fn load(source: &Source, options: &LoadOptions) -> Result<Problem, Vec<Diagnostic>> {
    syntax::with_deep_stack(|| check(source, options))
}

fn check(source: &Source, options: &LoadOptions) -> Result<Problem, Vec<Diagnostic>> {
    let (spec, errors) = syntax::parse(&source.text);
    build(&spec, options, errors)
}

fn build(
    spec: &ast::Spec,
    options: &LoadOptions,
    errors: Vec<Diagnostic>,
) -> Result<Problem, Vec<Diagnostic>> {
    let (mut problem, verdict) = draft(Checker::new(spec, options, errors.clone()));
    let with = |peaks: Peaks| {
        let mut options = options.clone();
        options.peaks.extend(peaks);
        options
    };
    if problem.lacks_reaches() {
        // The shapes must lie in the box before there are any terms to measure.
        let roomy = with(problem.reaches());
        let (mut problem, _) = draft(Checker::new(spec, &roomy, errors.clone()));
        return build(spec, &with(problem.reaches()), errors);
    }
    verdict?;
    problem.check_complete(spec).map_err(|error| vec![error])?;
    let measured = problem.measure_laws().map_err(|error| vec![error])?;
    if !measured.is_empty() {
        return build(spec, &with(measured), errors);
    }
    problem.check_design().map_err(|error| vec![error])?;
    problem.check_tables().map_err(|error| vec![error])?;
    problem.check_all_reads()?;
    problem.smooth_centres();
    if !options.stored {
        let checked = problem.check_settings(&problem.settings, Some(spec));
        checked.map_err(|error| vec![error])?;
        problem.check_spectral().map_err(|error| vec![error])?;
    }
    if problem.coordinates.len() <= crate::geometry::implicit::AXES {
        let options = LoadOptions {
            inputs: problem.inputs.clone(),
            ..options.clone()
        };
        problem.origin = Some(Arc::new((spec.clone(), options)));
    }
    Ok(problem)
}

/// What the sound statements say, and the faults of the others.
fn draft(mut checker: Checker) -> (Problem, Result<(), Vec<Diagnostic>>) {
    checker.declare();
    let order = checker.order_definitions();
    // The sizes of coordinates are constants, and the other definitions read coordinates.
    checker.evaluate_constants(&order);
    let coordinates = checker.coordinates();
    let fields = checker.fields();
    let mut trial = checker.trial(&fields);
    checker.set_rest(&trial, &fields);
    checker.shapes(&order, coordinates.as_deref(), &fields);
    checker.tables(coordinates.as_deref());
    checker.laws(&mut trial);
    checker.evaluate_variables(&order);
    let mut terms = checker.terms(coordinates.as_deref());
    let written = checker.place_terms(&mut terms);
    let mut truths = checker.truths(coordinates.as_deref());
    let mut outputs = checker.outputs();
    checker.place_results(&mut truths, &mut outputs);
    let (goal, spectrum) = (checker.goal(), checker.spectrum());
    trial.is_shaped = checker.scope.shapes.rest.is_shaped();
    checker.forms(&mut trial, (&fields, &terms), coordinates.as_deref());
    let settings = checker.settings();
    checker.refuse_idle_networks(&trial.groups);

    checker.graph.share();
    let Checker {
        graph,
        scope,
        faults,
        inputs,
        notes,
        omitted,
        ..
    } = checker;
    let verdict = match faults.0.is_empty() {
        true => Ok(()),
        false => Err(faults.sorted()),
    };
    let problem = Problem {
        graph,
        coordinates: coordinates.unwrap_or_default(),
        fields,
        terms,
        omitted,
        truths,
        outputs,
        trial,
        goal,
        spectrum,
        written,
        settings,
        inputs,
        notes,
        scope: Arc::new(scope),
        origin: None,
        is_mirrored: false,
    };
    (problem, verdict)
}

/// A problem in the making. Each step goes on past a wrong statement and records its fault.
struct Checker<'a> {
    spec: &'a ast::Spec,
    options: &'a LoadOptions,
    graph: Graph,
    scope: Scope,
    faults: Faults,
    inputs: Inputs,
    notes: Vec<String>,
    omitted: Vec<Omitted>,
}

impl<'a> Checker<'a> {
    fn new(spec: &'a ast::Spec, options: &'a LoadOptions, errors: Vec<Diagnostic>) -> Self {
        Self {
            spec,
            options,
            graph: Graph::new(),
            scope: Scope::default(),
            faults: Faults(errors),
            inputs: options.inputs.clone(),
            notes: Vec::new(),
            omitted: Vec::new(),
        }
    }

    fn lowering(&mut self) -> Check<Lowering<'_>> {
        Lowering::new(&mut self.graph, &self.scope)
    }
}

impl Problem {
    /// The named components of an expression in the spec's own names, for `eval --expr`.
    /// An error points into `text`.
    pub fn expression(&mut self, text: &str) -> Result<Vec<(String, Expr)>, Diagnostic> {
        let e = syntax::parse_expression(text)?;
        let lowered = Lowering::new(&mut self.graph, &self.scope).and_then(|mut lowering| {
            if let Some(name) = lowering.reads(&e)?.normal {
                let message = format!(
                    "`{}` needs the normal, which exists only on a boundary",
                    name.text
                );
                return fail(
                    "normal",
                    name.span,
                    message,
                    "write a derivative along a coordinate, as `u_x`",
                );
            }
            lowering.outside_spec = true;
            let value = lowering.numeric(&e)?;
            Ok(expr::value::Value::new(
                value.rank,
                lowering.mapped(&value.parts),
            ))
        });
        let name = match &e.kind {
            ast::ExprKind::Sum(..) | ast::ExprKind::Product(..) | ast::ExprKind::Negate(_) => {
                format!("({})", text.trim())
            }
            _ => text.trim().to_owned(),
        };
        match lowered {
            Ok(value) if value.rank == expr::value::Rank::Scalar => {
                Ok(value.components(text.trim()))
            }
            Ok(value) => Ok(value.components(&name)),
            Err(Fault::New(error)) => Err(*error),
            Err(Fault::Known) => {
                Err(Diagnostic::error("value", "this cannot be evaluated").at(e.span))
            }
        }
    }

    /// The problem's graph, grown by each term's residuals with their derivatives marked: see
    /// [`Graph::outermost`]. The spec is lowered once more for that.
    pub fn divergence_form(&self) -> Result<(Graph, Vec<Vec<Expr>>), Diagnostic> {
        let lowered = self.origin.as_deref().map(|(spec, options)| {
            let mut checker = Checker {
                graph: self.graph.clone(),
                ..Checker::new(spec, options, Vec::new())
            };
            checker.graph.mark_derivatives();
            syntax::with_deep_stack(|| draft(checker).0)
        });
        // The label of a term that the spec does not state is no name.
        let has_all = |marked: &Self| {
            let mut stated = self
                .terms
                .iter()
                .filter(|term| term.kind == TermKind::Equation && !term.label.contains(' '));
            stated.all(|term| marked.terms.iter().any(|it| it.label == term.label))
        };
        let Some(Self {
            mut graph, terms, ..
        }) = lowered.filter(has_all)
        else {
            let message = "the divergence form of these equations cannot be found";
            return Err(Diagnostic::error("patches", message).help("state another `network`"));
        };
        let sum = self.coordinates[0].lo + self.coordinates[0].hi;
        let marked = |own: &Term| {
            let stated = terms
                .iter()
                .find(|it| it.kind == TermKind::Equation && it.label == own.label);
            match stated {
                Some(stated) if self.is_mirrored => graph.mirrored(&stated.residuals, sum),
                stated => stated.unwrap_or(own).residuals.clone(),
            }
        };
        let marked = self.terms.iter().map(marked).collect();
        Ok((graph, marked))
    }

    fn check_complete(&self, spec: &ast::Spec) -> Result<(), Diagnostic> {
        let (what, help) = if self.fields.is_empty() {
            ("field", "declare the unknown function, as in `field u`")
        } else if self.coordinates.is_empty() {
            (
                "coordinate",
                "declare one, as in `space x in [0, 1]` or `time t in [0, 1]`",
            )
        } else if self.terms.is_empty() && self.omitted.is_empty() {
            ("equation", "add one, as in `equation u_xx = 1`")
        } else {
            return Ok(());
        };
        let end = spec
            .statements
            .last()
            .map_or(Span::default(), |last| last.span);
        Err(
            Diagnostic::error("incomplete", format!("the spec has no {what}"))
                .at(end)
                .help(help),
        )
    }
}
