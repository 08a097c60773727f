//! A problem as the solver takes it. In a fit, unknown fields and missing boundary values become
//! sums of waves, and conditions that are there to fix the unknowns become data.

use crate::compile::Ansatz;
use crate::diagnostic::Result;
use crate::geometry::Region;
use crate::plan::Plan;
use crate::plan::tuning::design::DEGREES;
use crate::plan::tuning::fit::{BOUNDARY_WAVES, EXACT_POINTS, MARGIN, WEAK};
use crate::problem::{Guess, Problem, Support, Term, TermKind, Unknown, WAVES};
use crate::symbolic::{Derivative, Interval, Unary, WaveSpan};

#[derive(Clone)]
pub struct Posed {
    /// The terms and unknowns of the plan come first.
    pub problem: Problem,
    /// The scales and the unknowns. It has no patches.
    pub ansatz: Ansatz,
    /// What multiplies each term's automatic weight.
    pub weights: Vec<f64>,
    /// Unless the unknowns are solved for with the fields, the typical residual of each of the plan's terms.
    pub fit: Option<Vec<f64>>,
    /// The equal stretches of time at whose ends slabs end.
    pub windows: usize,
}

impl Posed {
    /// With the unknowns as further weights of one solve.
    pub fn plain(plan: &Plan) -> Self {
        Self {
            problem: plan.as_stated(),
            ansatz: plan.bare_patches(),
            weights: plan.factors.clone(),
            fit: None,
            windows: 1,
        }
    }

    pub fn new(plan: &Plan, ansatz: &Ansatz) -> Result<Self> {
        let mut posed = Self {
            ansatz: Ansatz {
                patches: None,
                ..ansatz.clone()
            },
            windows: plan.settings.windows(),
            ..Self::plain(plan)
        };
        let stated = posed.problem.clone();
        if stated.goal.is_some() {
            posed.pose_optimum();
        }
        if stated.goal.is_some() || stated.spectrum.is_some() {
            posed.fit = Some(plan.scaling.terms.clone());
        }
        let Some(free) = stated.unknown_fields().filter(|_| stated.is_fit()) else {
            return Ok(posed);
        };
        let (is_observed, has_conditions) = (stated.is_observed(), stated.has_exact_data());
        for (term, weight) in posed.problem.terms.iter_mut().zip(&mut posed.weights) {
            let reads_free = stated
                .reads_of(&term.residuals)
                .iter()
                .all(|read| free.contains(&read.0));
            match term.kind {
                TermKind::Equation | TermKind::Observation => continue,
                kind if reads_free
                    || !is_observed && has_conditions && kind == TermKind::Condition =>
                {
                    (term.support, term.kind) = (
                        Support::Listed(term.fixed_sample(EXACT_POINTS)?.into()),
                        TermKind::Observation,
                    );
                }
                // Any of them may be the one too many. The fields still need them, so they give way a little.
                TermKind::Initial | TermKind::Boundary if !is_observed && !has_conditions => {
                    *weight *= WEAK
                }
                _ => continue,
            }
            term.observed = vec![term.label.clone()];
        }
        for field in free {
            let count = WAVES[stated.arguments_of(field).len() - 1];
            posed.add_waves(field, (TermKind::Equation, stated.home_of([field])), count);
        }
        for (field, region) in stated.open_boundaries() {
            posed.add_waves(field, (TermKind::Boundary, region), BOUNDARY_WAVES);
        }
        posed.fit = Some(plan.scaling.terms.clone());
        Ok(posed)
    }

    /// The fields that an optimum chooses become sums of polynomials. Conditions at single places may be
    /// there to bind it, so they give way, and the optimum must then meet them.
    fn pose_optimum(&mut self) {
        let is_line = self.problem.coordinates.len() == 1;
        for (term, weight) in self.problem.terms.iter_mut().zip(&mut self.weights) {
            if term.kind == TermKind::Condition || term.kind == TermKind::Boundary && is_line {
                (*weight, term.observed) = (*weight * WEAK, vec![term.label.clone()]);
            }
        }
        for field in self.problem.controls().unwrap_or_default() {
            let degrees = DEGREES[self.problem.arguments_of(field).len() - 1];
            self.add_waves(
                field,
                (TermKind::Equation, self.problem.home_of([field])),
                degrees[degrees.len() - 1],
            );
        }
    }

    /// The problem that is solved for these values of the unknowns, once its shapes are drawn for them.
    pub fn with_values(&self, placed: &Problem, values: &[f64]) -> Self {
        let kept = placed
            .terms
            .iter()
            .zip(&self.weights)
            .filter(|it| it.0.kind != TermKind::Observation);
        let ansatz = Ansatz {
            unknowns: Vec::new(),
            ..self.ansatz.clone()
        };
        Self {
            problem: placed.with_values(values),
            weights: kept.map(|it| *it.1).collect(),
            ansatz,
            fit: None,
            windows: self.windows,
        }
    }

    /// Adds the term that a field, or the logarithm of a positive one, is its start and a sum of waves.
    fn add_waves(&mut self, field: usize, (kind, region): (TermKind, Region), count: usize) {
        let arguments = self.problem.arguments_of(field);
        let Problem {
            graph,
            coordinates,
            fields,
            terms,
            trial,
            goal,
            ..
        } = &mut self.problem;
        let span = |axis: usize| WaveSpan {
            argument: graph.coordinate(axis),
            range: Interval::new(coordinates[axis].lo, coordinates[axis].hi),
            margin: (!coordinates[axis].periodic).then_some(MARGIN),
        };
        let (spans, own) = (
            Vec::from_iter(arguments.into_iter().map(span)),
            self.ansatz.scales[field],
        );
        let waves = if goal.is_some() {
            graph.polynomials(&spans, count)
        } else {
            graph.waves(&spans, count)
        };
        let waves = Unknown::series(
            &mut trial.unknowns,
            graph,
            &fields[field].name,
            (waves, spans.len()),
        );
        let mut value = graph.field(field, Derivative::default());
        let start = if trial.forms[field].is_some() {
            value = graph.unary(Unary::Log, value);
            graph.number(own.offset)
        } else if let Some(guess) = trial.guesses.iter().find(|it| it.field == field) {
            guess.value
        } else if kind == TermKind::Boundary || goal.is_some() {
            graph.number(own.offset)
        } else {
            // A coefficient of 0 would leave the other fields free.
            let value = graph.number(if own.offset == 0.0 {
                own.scale
            } else {
                own.offset
            });
            trial.guesses.push(Guess {
                field,
                value,
                span: fields[field].span,
            });
            value
        };
        let (change, waves) = (graph.sub(value, start), graph.scale(own.scale, waves));
        terms.push(Term {
            label: format!("waves of {}", fields[field].name),
            kind,
            residuals: vec![graph.sub(change, waves)],
            region,
            support: Support::Region,
            observed: Vec::new(),
            ..terms[0].clone()
        });
        self.weights.push(1.0);
        let added = &trial.unknowns[self.ansatz.unknowns.len()..];
        self.ansatz
            .unknowns
            .extend(added.iter().filter_map(|it| it.scale));
    }
}
