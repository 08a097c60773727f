//! The fields, the cost and the constraints for given unknowns.
//!
//! Where the mesh can stay, all trials share it, and the factors of one solve give all the slopes.
//! Where an unknown moves a shape or a jump, or the problem marches, each trial is solved afresh.

use super::Variable;
use crate::diagnostic::Result;
use crate::engine::Engine;
use crate::geometry::Points;
use crate::linalg::lanes::{add_scaled, rms};
use crate::model::{Evaluation, NO_DIGIT};
use crate::patches::mesh::Mesh;
use crate::patches::newton::{Linearised, Newton, Outcome};
use crate::patches::space::Space;
use crate::patches::steady::Steady;
use crate::patches::system::System;
use crate::patches::{End, Limits, Report, Setup, Solution, Solver, Workshop};
use crate::plan::tuning::design::*;
use crate::plan::tuning::fit::{DEARER, EXACT_POINTS, LEAST_WORK};
use crate::plan::tuning::patches::MOST_FACTORISATIONS;
use crate::problem::Problem;
use crate::settings::Precision;
use crate::symbolic::Expr;

/// Two steps of one variable, and what each gives.
pub type Beside = [(f64, Measures); 2];

#[derive(Clone, Default)]
pub struct Measures {
    pub cost: f64,
    /// By how much each constraint is missed, at each of its points. They should be 0 or less.
    pub excesses: Vec<f64>,
    /// The residuals of the conditions that give way, relative to their scales.
    pub misfits: Vec<f64>,
}

pub struct Trial {
    pub place: Vec<f64>,
    pub solution: Solution,
    pub measures: Measures,
}

/// What is measured of one problem's solutions.
struct Gauge {
    problem: Problem,
    evaluation: Evaluation,
    cost: Expr,
    /// The sides of each constraint, and its points.
    constraints: Vec<(Vec<Expr>, Points)>,
    /// The residuals of each condition that gives way, its points and its scale.
    conditions: Vec<(Vec<Expr>, Points, f64)>,
}

struct Shared {
    system: System,
    scales: Vec<f64>,
    linear: Option<Linearised>,
    /// The change of the weights with each variable, if that is the same everywhere.
    directions: Vec<Vec<f64>>,
}

pub struct Trials<'a> {
    shop: &'a mut Workshop,
    limits: &'a Limits<'a>,
    goal: f64,
    variables: &'a [Variable],
    /// Of all unknowns, also those that are no variables.
    values: &'a [f64],
    gauge: Option<Gauge>,
    shared: Option<Shared>,
    /// Of the last solve that estimated its error.
    pub report: Report,
    /// The constraint of each excess, and the size of each constraint.
    pub owners: Vec<usize>,
    sizes: Vec<f64>,
    /// The most work that a solve afresh has needed to succeed.
    dearest: Option<f64>,
}

impl Gauge {
    /// Constraints that vary get `crowding` times the usual points.
    fn new(setup: &Setup, mut problem: Problem, crowding: usize) -> Result<Self> {
        let (mut constraints, mut conditions, mut cost) = (Vec::new(), Vec::new(), Expr::ZERO);
        if let Some(goal) = problem.goal.clone() {
            cost = problem.graph.with_fixed_nodes(&[goal.cost])[0];
            for own in goal.constraints {
                let (sides, excess) = (
                    problem.graph.with_fixed_nodes(&own.sides),
                    problem.graph.sub(own.sides[0], own.sides[1]),
                );
                let (axes, home) = (problem.axes_of(excess), problem.home(&own.sides));
                let count = axes
                    .len()
                    .checked_sub(1)
                    .map_or(1, |it| crowding * HELD_POINTS[it]);
                let mut points = home.fixed_sample(count)?;
                // Along a line they are spread evenly, with both ends, where a polynomial swings most.
                if let [axis] = axes[..] {
                    let side = home.hull()[axis];
                    let mut even = points.clone();
                    even.coordinates[axis] = (0..count)
                        .map(|k| {
                            side.at((1.0
                                - (std::f64::consts::PI * k as f64 / (count - 1) as f64).cos())
                                / 2.0)
                        })
                        .collect();
                    if home.rows_inside(&even).len() == count {
                        points = even;
                    }
                }
                constraints.push((sides, points));
            }
        }
        for (term, scale) in problem
            .terms
            .iter()
            .zip(setup.fit.iter().flatten())
            .filter(|it| !it.0.observed.is_empty())
        {
            conditions.push((
                term.residuals.clone(),
                term.fixed_sample(term.listed().unwrap_or(if term.dimension() == 0 {
                    2
                } else {
                    EXACT_POINTS
                }))?,
                *scale,
            ));
        }
        Ok(Self {
            problem,
            evaluation: Evaluation::new(&Engine::on_cpu()),
            cost,
            constraints,
            conditions,
        })
    }

    /// The two sides of each constraint, and the other measures.
    fn read(
        &mut self,
        setup: &Setup,
        solution: &Solution,
    ) -> Result<(Vec<Vec<Vec<f64>>>, Measures)> {
        let model = [solution.window(&setup.ansatz)];
        let mut read = |expressions: &[Expr], points: &Points| {
            self.evaluation
                .evaluate(&self.problem, &model, expressions, points)
        };
        let anywhere = Points::new(
            setup.extent[..setup.dimension]
                .iter()
                .map(|side| vec![side.hi])
                .collect(),
        );
        let mut measures = Measures {
            cost: read(&[self.cost], &anywhere)?[0][0],
            ..Measures::default()
        };
        for (residuals, points, scale) in &self.conditions {
            measures.misfits.extend(
                read(residuals, points)?
                    .concat()
                    .iter()
                    .map(|it| it / scale / (points.count as f64).sqrt()),
            );
        }
        Ok((
            self.constraints
                .iter()
                .map(|(sides, points)| read(sides, points))
                .collect::<Result<_>>()?,
            measures,
        ))
    }
}

impl<'a> Trials<'a> {
    pub fn new(
        shop: &'a mut Workshop,
        limits: &'a Limits<'a>,
        goal: f64,
        (variables, values): (&'a [Variable], &'a [f64]),
    ) -> Self {
        Self {
            shop,
            limits,
            goal,
            variables,
            values,
            gauge: None,
            shared: None,
            report: Report::default(),
            owners: Vec::new(),
            sizes: Vec::new(),
            dearest: None,
        }
    }

    pub fn says_stop(&self) -> bool {
        self.limits.says_stop()
    }

    pub fn mesh(&self) -> Option<Mesh> {
        self.shared.as_ref().map(|it| it.system.space.mesh.clone())
    }

    pub fn label(&self, constraint: usize) -> Option<&str> {
        Some(&self.shop.setup.problem.goal.as_ref()?.constraints[constraint].label)
    }

    /// The error of the solves, and how much of it changes from one trial to the next.
    pub fn errors(&self) -> (f64, f64) {
        let error = self
            .report
            .error()
            .unwrap_or(self.goal)
            .clamp(self.goal / ABOVE_NOISE.powi(2), self.goal.sqrt());
        (
            error,
            if self.shared.is_some() {
                ROUNDING
            } else {
                error.min(self.goal)
            },
        )
    }

    pub fn values(&self, place: &[f64]) -> Vec<f64> {
        let mut values = self.values.to_vec();
        self.variables
            .iter()
            .zip(place)
            .for_each(|(own, &at)| values[own.unknown] = own.value(at));
        values
    }

    /// Some weights of the fields, followed by those of the unknowns.
    fn with_unknowns(&self, fields: &[f64], place: &[f64]) -> Vec<f64> {
        let Setup {
            ansatz, problem, ..
        } = &*self.shop.setup;
        let unknowns = self
            .values(place)
            .into_iter()
            .enumerate()
            .map(|(index, value)| ansatz.weight_of(problem, index, value));
        fields.iter().copied().chain(unknowns).collect()
    }

    fn measured(&mut self, place: &[f64], solution: Solution) -> Result<Option<Trial>> {
        let Some(gauge) = &mut self.gauge else {
            return Ok(None);
        };
        let (sides, mut measures) = gauge.read(&self.shop.setup, &solution)?;
        if self.sizes.len() < sides.len() {
            self.sizes = sides
                .iter()
                .map(|own| {
                    Some(rms(&own.concat()))
                        .filter(|it| it.is_normal())
                        .unwrap_or(1.0)
                })
                .collect();
            self.owners = sides
                .iter()
                .enumerate()
                .flat_map(|(index, own)| vec![index; own[0].len()])
                .collect();
        }
        for (own, size) in sides.iter().zip(&self.sizes) {
            measures.excesses.extend(
                own[0]
                    .iter()
                    .zip(&own[1])
                    .map(|(lesser, greater)| (lesser - greater) / size),
            );
        }
        let is_finite = measures
            .excesses
            .iter()
            .chain(&measures.misfits)
            .chain([&measures.cost])
            .all(|it| it.is_finite());
        Ok(is_finite.then(|| Trial {
            place: place.to_vec(),
            solution,
            measures,
        }))
    }

    /// By how much the constraints are missed, also between their points.
    pub fn misses(&mut self, trial: &Trial) -> Result<f64> {
        let (setup, values) = (&*self.shop.setup, self.values(&trial.place));
        let (sides, _) = Gauge::new(setup, setup.problem.placed_at(&values)?, 4)?
            .read(setup, &trial.solution)?;
        let each = sides.iter().zip(&self.sizes).flat_map(|(own, size)| {
            own[0]
                .iter()
                .zip(&own[1])
                .map(move |(lesser, greater)| (lesser - greater) / size)
        });
        Ok(each.fold(0.0, f64::max))
    }

    fn afresh(&mut self, place: &[f64]) -> Result<Option<Trial>> {
        let (setup, values) = (&*self.shop.setup.clone(), self.values(place));
        let Ok(placed) = setup.problem.placed_at(&values) else {
            return Ok(None);
        };
        let Ok(mut solver) = Solver::new(
            &setup.posed().with_values(&placed, &values),
            (&Engine::on_cpu(), Precision::F64),
            Some(self.goal),
        ) else {
            return Ok(None);
        };
        let end = loop {
            if let Some(end) = solver
                .step(self.limits)?
                .or(self.says_stop().then_some(End::Stopped))
                .or(self
                    .dearest
                    .filter(|it| solver.work() > DEARER * it)
                    .map(|_| End::Diverged))
            {
                break end;
            }
        };
        self.shop.work += solver.work();
        if matches!(end, End::Stopped | End::Diverged)
            || solver.report.error().is_none_or(|it| it >= NO_DIGIT)
        {
            return Ok(None);
        }
        self.dearest = Some(self.dearest.unwrap_or(LEAST_WORK).max(solver.work()));
        if self.gauge.is_none() || placed.trial.is_shaped {
            self.gauge = Some(Gauge::new(setup, placed, 1)?);
        }
        self.report = solver.report;
        let weights = self.with_unknowns(&solver.solution.weights, place);
        self.measured(
            place,
            Solution {
                weights,
                ..solver.solution
            },
        )
    }

    /// A trial on a mesh that is refined from this one, and that later trials share if they can.
    pub fn refined(
        &mut self,
        place: &[f64],
        from: &Solution,
        mesh: Option<Mesh>,
    ) -> Result<Option<Trial>> {
        let setup = &*self.shop.setup.clone();
        if setup.problem.moves_jumps() || !setup.has_waves() && setup.problem.marches_once_known() {
            return self.afresh(place);
        }
        let mut steady = mesh.map_or_else(
            || Steady::new(self.shop),
            |mesh| Steady::warm(self.shop, mesh),
        );
        let mut solution = Solution {
            patches: from.patches.clone(),
            weights: self.with_unknowns(&from.weights[..from.patches.size], place),
        };
        let tolerance = std::mem::replace(&mut self.shop.tolerance, self.goal);
        let (mut report, mut is_solved) = (Report::default(), false);
        let end = loop {
            match steady.round(self.shop, &solution, &mut report, self.limits) {
                Ok((end, next)) => {
                    is_solved |= next.is_some();
                    solution = next.unwrap_or(solution);
                    if let Some(end) = end {
                        break Ok(end);
                    }
                }
                Err(error) => break Err(error),
            }
        };
        self.shop.tolerance = tolerance;
        if matches!(end?, End::Stopped | End::Diverged) || !is_solved {
            return Ok(None);
        }
        let system = System::new(
            setup,
            Space::new(setup, steady.mesh),
            &[],
            &self.shop.engine,
        )?;
        (self.report, self.shared) = (
            report,
            Some(Shared {
                system,
                scales: steady.scales,
                linear: None,
                directions: Vec::new(),
            }),
        );
        if self.gauge.is_none() {
            self.gauge = Some(Gauge::new(setup, setup.problem.clone(), 1)?);
        }
        let Some(trial) = self.measured(place, solution)? else {
            return Ok(None);
        };
        self.near(&trial, place)
    }

    /// The same trial with an estimate of its error.
    pub fn confirmed(&mut self, trial: Trial) -> Result<Option<Trial>> {
        match self.mesh() {
            Some(mesh) => self.refined(&trial.place, &trial.solution, Some(mesh)),
            None => Ok(Some(trial)),
        }
    }

    /// A trial whose fields start from those of another.
    pub fn near(&mut self, from: &Trial, place: &[f64]) -> Result<Option<Trial>> {
        let (setup, patches) = (&*self.shop.setup.clone(), from.solution.patches.clone());
        let weights = self.with_unknowns(&from.solution.weights[..patches.size], place);
        let Some(Shared {
            system,
            scales,
            linear,
            ..
        }) = &mut self.shared
        else {
            return self.afresh(place);
        };
        let newton = Newton {
            setup,
            system,
            shift: None,
            limits: self.limits,
            tolerance: ROUNDING,
            noise: self.shop.noise,
            most_factorisations: MOST_FACTORISATIONS,
            data: 0.0,
        };
        let Outcome::Solved(solved) = newton.solve(
            weights,
            scales,
            linear.take().filter(|_| setup.is_linear()),
            &mut self.shop.engine,
        )?
        else {
            return Ok(None);
        };
        self.shop.work += solved.factorisations as f64 * system.pattern.flops;
        *linear = Some(solved.linear);
        self.measured(
            place,
            Solution {
                patches,
                weights: solved.weights,
            },
        )
    }

    /// For each variable, two trials beside this one: on either side of it, or at a bound both on one side.
    pub fn beside(&mut self, trial: &Trial) -> Result<Option<Vec<Beside>>> {
        let (setup, Solution { patches, weights }) = (&*self.shop.setup.clone(), &trial.solution);
        if let Some(Shared {
            system,
            scales,
            linear,
            directions,
        }) = self
            .shared
            .as_mut()
            .filter(|it| !setup.is_linear() || it.linear.is_none())
        {
            let newton = Newton {
                setup,
                system,
                shift: None,
                limits: self.limits,
                tolerance: ROUNDING,
                noise: ROUNDING,
                most_factorisations: 1,
                data: 0.0,
            };
            *linear = newton.linearise(
                &system.evaluate(setup, weights, &mut self.shop.engine)?,
                weights,
                scales,
            );
            directions.clear();
        }
        let (share, mut all) = (
            if self.shared.is_some() {
                DIFFERENCE
            } else {
                self.errors().1.cbrt()
            },
            Vec::new(),
        );
        let report = self.report.clone();
        for (index, own) in self.variables.iter().enumerate() {
            let at = trial.place[index];
            let step = (share * if own.log { 1.0 } else { at.abs().max(1.0) })
                .min((own.range[1] / 4.0 - own.range[0] / 4.0).abs());
            let steps = if at + step > own.range[1] {
                [-step, -2.0 * step]
            } else if at - step < own.range[0] {
                [step, 2.0 * step]
            } else {
                [-step, step]
            };
            let places = steps.map(|step| {
                let mut place = trial.place.clone();
                place[index] += step;
                place
            });
            let moved = places
                .each_ref()
                .map(|place| self.with_unknowns(&weights[..patches.size], place));
            if let Some(Shared {
                system,
                linear,
                directions,
                ..
            }) = self
                .shared
                .as_mut()
                .filter(|it| it.directions.len() == index)
            {
                let Some(linear) = linear else {
                    return Ok(None);
                };
                let mut rows = |weights: &[f64]| {
                    system
                        .evaluate(setup, weights, &mut self.shop.engine)
                        .map(|state| system.rows(&state, None, &linear.rows))
                };
                let mut change = rows(&moved[0])?;
                add_scaled(&mut change, -1.0, &rows(&moved[1])?);
                directions.push(
                    linear.factors.solve(&change)[..patches.size]
                        .iter()
                        .map(|it| it / (steps[1] - steps[0]))
                        .collect(),
                );
            }
            let mut sides = Vec::new();
            for ((step, place), mut weights) in steps.into_iter().zip(&places).zip(moved) {
                let side = match &self.shared {
                    _ if self.says_stop() => None,
                    Some(shared) => {
                        add_scaled(
                            &mut weights[..patches.size],
                            step,
                            &shared.directions[index],
                        );
                        self.measured(
                            place,
                            Solution {
                                patches: patches.clone(),
                                weights,
                            },
                        )?
                    }
                    None => self.afresh(place)?,
                };
                sides.extend(side.map(|it| (step, it.measures)));
            }
            let Ok(sides) = sides.try_into() else {
                return Ok(None);
            };
            all.push(sides);
        }
        self.report = report;
        Ok(Some(all))
    }
}
