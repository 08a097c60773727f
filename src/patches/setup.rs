//! A problem as patches see it: its kernels, its conditions between patches, and its features.

use super::continuity::{self, Condition};
use super::features::{Features, cell_of};
use super::kernel::Kernel;
use super::posed::Posed;
use super::projection::Projectors;
use super::viscosity::viscous;
use crate::compile::{Ansatz, Pass};
use crate::diagnostic::Result;
use crate::geometry::Region;
use crate::geometry::implicit::{AXES, Cell};
use crate::network::patches::{Degrees, highest};
use crate::problem::{Problem, TermKind};
use crate::symbolic::{Evaluator, Expr, Graph, Interval, Node};

pub struct Setup {
    pub problem: Problem,
    /// The scales and the unknowns. It has no patches.
    pub ansatz: Ansatz,
    pub dimension: usize,
    /// The number of coordinates that are not listed, and of the axes along which one solve has polynomials.
    pub varying: usize,
    pub rank: usize,
    /// Whether a march takes steps, and not slabs.
    pub steps: bool,
    pub extent: Cell,
    pub periodic: [bool; AXES],
    /// The distinct regions that fields live on, and each field's.
    pub homes: Vec<Region>,
    pub home_of: Vec<usize>,
    /// Whether a field is like a pressure: the equations hold only its derivatives in space, and are not its alone.
    pub is_multiplier: Vec<bool>,
    /// Whether such a field's level is left free by every term.
    pub floats: Vec<bool>,
    /// Whether an observation reads a field.
    pub is_observed: Vec<bool>,
    /// Where each solve holds the unknowns, since a fit, an optimum or an eigenvalue sets them: as in [`Posed`].
    pub fit: Option<Vec<f64>>,
    pub features: Features,
    /// One for each term, and then those between patches.
    pub forms: Vec<Form>,
    /// The highest derivatives in the equations.
    pub orders: Degrees,
    pub projectors: Projectors,
    /// What each field starts from: its guess, or its initial data.
    pub starts: Vec<Option<Evaluator>>,
    /// The initial conditions that state a field's value.
    pub stated: Vec<Stated>,
    /// As in [`Posed`].
    pub windows: usize,
    /// Whether it is a system of conservation laws, which gets a viscosity: see [`viscous`].
    pub is_viscous: bool,
    pub viscosity: f64,
    pub weights: Vec<f64>,
}

pub struct Stated {
    pub term: usize,
    pub field: usize,
    pub value: Evaluator,
}

/// Residuals that hold on some kind of place.
pub struct Form {
    pub kernel: Kernel,
    /// The factor of its rows. A term of weight 0 has none.
    pub weight: f64,
    /// What it asks between two patches, unless it is a term.
    pub continuity: Option<Condition>,
}

impl Setup {
    /// Also gives the passes of the kernels.
    pub fn new(posed: &Posed, viscosity: f64) -> Result<(Self, Vec<Pass>)> {
        let Posed {
            problem,
            ansatz,
            weights,
            ..
        } = posed;
        let (mut graph, mut marked) = problem.divergence_form()?;
        let (stated, mut problem) = (problem, problem.clone());
        let is_viscous =
            problem.marches() && viscous(&mut problem, &mut graph, &mut marked, viscosity);
        problem.resolve_deltas(&mut graph, &mut marked);
        let problem = &problem;
        let (mut forms, mut passes) = (Vec::new(), Vec::new());
        for (index, term) in problem.terms.iter().enumerate() {
            let kernel = Kernel::of(problem, ansatz, &mut graph, &term.residuals, &mut passes);
            let weight = if problem.trial.hard.contains(&index) {
                0.0
            } else {
                weights[index].sqrt()
            };
            forms.push(Form {
                kernel,
                weight,
                continuity: None,
            });
        }
        // A kink that has been differentiated away still stands in what must not jump.
        let mut featured = problem.clone();
        for condition in continuity::conditions(problem, &mut graph, &marked) {
            for &term in &condition.terms {
                featured.terms[term]
                    .residuals
                    .extend(condition.parts.iter().map(|part| part.operand));
            }
            let jump = jump(problem, ansatz, &mut graph, &condition);
            let kernel = Kernel::new(problem, ansatz, &mut graph, &[jump], &mut passes);
            forms.push(Form {
                kernel,
                weight: 1.0,
                continuity: Some(condition),
            });
        }

        let (mut homes, mut home_of) = (Vec::new(), Vec::new());
        let axes = || 0..problem.coordinates.len();
        for field in 0..problem.fields.len() {
            let lacks_space = axes().any(|axis| {
                graph.lacks(field, axis)
                    && problem.coordinates[axis].kind == crate::geometry::Kind::Space
            });
            let home = if lacks_space {
                Region::interior(&problem.coordinates)
            } else {
                problem.home_of([field])
            };
            home_of.push(
                homes
                    .iter()
                    .position(|known| *known == home)
                    .unwrap_or(homes.len()),
            );
            homes.extend((home_of[field] == homes.len()).then_some(home));
        }
        let sides: Vec<_> = (problem
            .coordinates
            .iter()
            .map(|axis| Interval::new(axis.lo, axis.hi)))
        .collect();
        let readers = forms.iter().flat_map(|form| &form.kernel.readers);
        let only_sloped = |field: usize, kind: Option<TermKind>| {
            let terms = problem
                .terms
                .iter()
                .filter(|term| kind.is_none_or(|it| it == term.kind));
            let roots: Vec<Expr> = terms.flat_map(|term| term.residuals.clone()).collect();
            let nodes = graph.reachable_within(&roots, |_| true).into_iter();
            let reads: Vec<_> = nodes.filter_map(|e| graph.field_read(e)).collect();
            let is_slope = |axes: &[usize]| {
                !axes.is_empty()
                    && axes
                        .iter()
                        .all(|&axis| problem.coordinates[axis].kind == crate::geometry::Kind::Space)
            };
            let mut own = reads.iter().filter(|read| read.0 == field).peekable();
            own.peek().is_some() && own.all(|read| is_slope(read.1.axes()))
        };
        let shares_an_equation = |field: usize| {
            let equations = problem
                .terms
                .iter()
                .filter(|term| term.kind == TermKind::Equation);
            equations.flat_map(|term| &term.residuals).any(|&residual| {
                let read = Vec::from_iter(
                    graph
                        .field_leaves(&[residual])
                        .into_iter()
                        .filter_map(|e| Some(graph.field_read(e)?.0)),
                );
                read.contains(&field)
                    && read
                        .iter()
                        .any(|&other| problem.fields[other].span != problem.fields[field].span)
            })
        };
        let fields = || 0..problem.fields.len();
        let is_multiplier = Vec::from_iter(
            fields().map(|it| only_sloped(it, Some(TermKind::Equation)) && shares_an_equation(it)),
        );
        let observed = problem
            .terms
            .iter()
            .filter(|term| term.kind == TermKind::Observation);
        let observed = graph.field_leaves(&Vec::from_iter(
            observed.flat_map(|term| term.residuals.clone()),
        ));
        let is_observed = Vec::from_iter(fields().map(|field| {
            observed
                .iter()
                .any(|&e| graph.field_read(e).is_some_and(|read| read.0 == field))
        }));
        let floats = fields()
            .map(|it| is_multiplier[it] && only_sloped(it, None))
            .collect();
        featured.graph = graph.clone();
        let varying = problem
            .coordinates
            .iter()
            .filter(|axis| !axis.is_listed())
            .count();
        let (starts, values) = starts(problem, &mut graph);
        let mut setup = Self {
            varying,
            rank: varying,
            steps: false,
            stated: values,
            windows: posed.windows,
            is_multiplier,
            floats,
            is_observed,
            fit: posed.fit.clone(),
            problem: stated.clone(),
            ansatz: ansatz.clone(),
            dimension: sides.len(),
            extent: cell_of(&sides),
            periodic: std::array::from_fn(|axis| {
                problem.coordinates.get(axis).is_some_and(|it| it.periodic)
            }),
            features: Features::find(&featured, &cell_of(&sides), &homes),
            orders: highest(readers.flat_map(|reader| &reader.derivatives)),
            projectors: Projectors::default(),
            starts,
            is_viscous,
            viscosity,
            weights: weights.to_vec(),
            homes,
            home_of,
            forms,
        };
        setup.steps = setup.can_step();
        setup.rank -= usize::from(setup.steps);
        Ok((setup, passes))
    }

    /// Whether an axis has only some values. Each has boxes of its own, of degree 0 along it.
    pub fn is_listed(&self, axis: usize) -> bool {
        self.problem
            .coordinates
            .get(axis)
            .is_some_and(|it| it.is_listed())
    }

    /// A box with no extent along such axes.
    pub fn flattened(&self, mut cell: Cell) -> Cell {
        for (side, axis) in cell
            .iter_mut()
            .zip(&self.problem.coordinates)
            .filter(|it| it.1.is_listed())
        {
            let own = axis.values.iter().find(|&&value| side.contains(value));
            *side = Interval::point(own.copied().unwrap_or(side.lo));
        }
        cell
    }

    pub fn posed(&self) -> Posed {
        Posed {
            problem: self.problem.clone(),
            ansatz: self.ansatz.clone(),
            weights: self.weights.clone(),
            fit: self.fit.clone(),
            windows: self.windows,
        }
    }

    pub fn is_fit(&self) -> bool {
        self.fit.is_some() && self.problem.goal.is_none() && self.problem.spectrum.is_none()
    }

    /// Whether some unknowns are the coefficients of an unknown function.
    pub fn has_waves(&self) -> bool {
        self.problem
            .trial
            .unknowns
            .iter()
            .any(|it| it.wave.is_some())
    }

    pub fn fields(&self) -> usize {
        self.home_of.len()
    }

    /// Whether some term reads a field's derivative by time.
    pub fn has_rate(&self, field: usize) -> bool {
        let mut readers = self.forms.iter().flat_map(|form| &form.kernel.readers);
        readers.any(|it| it.field == field && it.derivatives.iter().any(|orders| orders[0] > 0))
    }

    pub fn is_linear(&self) -> bool {
        self.forms.iter().all(|form| form.kernel.is_linear)
    }
}

/// A condition's residual. The far side's fields follow the problem's own, and its coordinates
/// are further columns of the points.
fn jump(problem: &Problem, ansatz: &Ansatz, graph: &mut Graph, condition: &Condition) -> Expr {
    let mut terms = Vec::new();
    for part in &condition.parts {
        let near = graph.fold_constants(&[part.factor, part.operand]);
        let near = ansatz.substitute(graph, &near, problem);
        let far = graph.substitute(&near, |graph, e| match graph.node(e).clone() {
            Node::Field(field, derivative) => {
                Some(graph.field(problem.fields.len() + field, derivative))
            }
            Node::Coordinate(axis) => Some(graph.column(axis)),
            _ => None,
        });
        let (factors, jump) = (graph.add(near[0], far[0]), graph.sub(near[1], far[1]));
        let across = if condition.is_flux {
            graph.normal(part.axis)
        } else {
            graph.number(1.0)
        };
        let factor = graph.mul(across, factors);
        terms.push(graph.mul(factor, jump));
    }
    graph.sum(terms)
}

fn starts(problem: &Problem, graph: &mut Graph) -> (Vec<Option<Evaluator>>, Vec<Stated>) {
    let (mut starts, mut stated) = (vec![None; problem.fields.len()], Vec::new());
    for (term, own) in problem
        .terms
        .iter()
        .enumerate()
        .filter(|it| it.1.kind == TermKind::Initial)
    {
        for residual in problem.trial.at_guesses(graph, &own.residuals) {
            if let Some((field, value)) = graph.stated_value(residual) {
                let to = [(graph.coordinate(0), graph.number(problem.coordinates[0].lo))];
                let value = graph.moved(&[value], &to.into_iter().collect(), Default::default())[0];
                starts[field] = Some(value);
                stated.push(Stated {
                    term,
                    field,
                    value: Evaluator::new(graph, &[value]),
                });
            }
        }
    }
    for guess in &problem.trial.guesses {
        starts[guess.field] = Some(guess.value);
    }
    let each = starts.into_iter().zip(&problem.trial.forms);
    let each = each.map(|(start, form)| {
        start
            .filter(|_| form.is_none())
            .map(|it| Evaluator::new(graph, &[it]))
    });
    (each.collect(), stated)
}
