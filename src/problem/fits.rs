//! Which problems are fits: the equations fix the fields, and data fix what the equations leave open.

use std::sync::Arc;

use super::{Problem, Term, TermKind, WAVES};
use crate::geometry::{Coordinate, Kind, Region};
use crate::symbolic::{Expr, Graph, Node};

impl Problem {
    fn of_kind(&self, kind: TermKind) -> impl Iterator<Item = &Term> {
        self.terms.iter().filter(move |term| term.kind == kind)
    }

    pub fn is_observed(&self) -> bool {
        self.of_kind(TermKind::Observation).next().is_some()
    }

    /// The fields that some residuals read, each with the order of a derivative.
    pub fn reads_of(&self, residuals: &[Expr]) -> Vec<(usize, usize)> {
        let nodes = self.graph.reachable_within(residuals, |_| true).into_iter();
        nodes
            .filter_map(|e| self.graph.field_read(e))
            .map(|read| (read.0, read.1.order()))
            .collect()
    }

    fn reads_in(&self, kind: TermKind) -> Vec<(usize, usize)> {
        self.of_kind(kind)
            .flat_map(|term| self.reads_of(&term.residuals))
            .collect()
    }

    /// The fields that no equation is left for: first those that lack coordinates, then those that are
    /// not observed, then those of the lowest order. `None` if one cannot be a sum of waves.
    pub fn unknown_fields(&self) -> Option<Vec<usize>> {
        let equations: usize = self
            .of_kind(TermKind::Equation)
            .map(|term| term.residuals.len())
            .sum();
        let (read, observed) = (
            self.reads_in(TermKind::Equation),
            self.reads_in(TermKind::Observation),
        );
        let order = |field: usize| read.iter().filter(|it| it.0 == field).map(|it| it.1).max();
        let mut fields = Vec::from_iter(0..self.fields.len());
        fields.sort_by_key(|&it| {
            (
                self.arguments_of(it).len(),
                observed.iter().any(|read| read.0 == it),
                order(it),
            )
        });
        fields.truncate(self.fields.len().saturating_sub(equations));
        (equations > 0 && fields.iter().all(|&field| self.takes_waves(field))).then_some(fields)
    }

    fn takes_waves(&self, field: usize) -> bool {
        let arguments = self.arguments_of(field);
        arguments.len() <= WAVES.len()
            && arguments
                .iter()
                .all(|&axis| !self.coordinates[axis].is_listed())
            && self.trial.forms[field].is_none_or(|form| form.positive)
    }

    pub fn arguments_of(&self, field: usize) -> Vec<usize> {
        (0..self.coordinates.len())
            .filter(|&axis| !self.graph.lacks(field, axis))
            .collect()
    }

    /// Whether its equations and conditions look enough to fix its fields, once data have fixed its
    /// unknowns and unknown fields.
    pub fn is_fit(&self) -> bool {
        let is_held = |axis: &Coordinate| match axis.kind {
            Kind::Time if !axis.periodic => self.of_kind(TermKind::Initial).count() > 0,
            Kind::Space if !axis.periodic => self.of_kind(TermKind::Boundary).count() > 0,
            _ => true,
        };
        let has_unknowns = !self.trial.unknowns.is_empty();
        let is_posed = |free: Vec<usize>| match self.is_observed() {
            true => has_unknowns || !free.is_empty(),
            false => {
                has_unknowns && free.is_empty() && (self.has_exact_data() || self.moves_jumps())
            }
        };
        (has_unknowns || self.is_observed())
            && self.goal.is_none()
            && self.spectrum.is_none()
            && self.coordinates.iter().all(is_held)
            && self.unknown_fields().is_some_and(is_posed)
            && self
                .open_boundaries()
                .iter()
                .all(|it| self.is_observed() && self.takes_waves(it.0))
    }

    /// Whether its `condition`s are single numbers, which can stand for data. They cannot if they
    /// pick a branch or an eigenfunction, where the rest of the problem has other solutions.
    pub fn has_exact_data(&self) -> bool {
        let mut graph = self.graph.clone();
        let mut is_driven = |term: &Term| {
            let at_rest = graph.substitute_within(&term.residuals, &mut |graph, e| {
                graph.field_read(e).map(|_| Expr::ZERO)
            });
            let reads_field = term.kind != TermKind::Condition;
            reads_field && at_rest.into_iter().any(|e| graph.value(e) != Some(0.0))
        };
        let mut conditions = self.of_kind(TermKind::Condition).peekable();
        conditions.peek().is_some()
            && conditions.all(|term| term.listed().is_some())
            && self.trial.guesses.is_empty()
            && self.terms.iter().any(&mut is_driven)
    }

    /// Whether an unknown says where a shape lies, or where something jumps or has a kink. It then has no slope at any one point.
    pub fn moves_jumps(&self) -> bool {
        let (mut graph, stated) = (
            self.graph.clone(),
            self.terms
                .iter()
                .filter(|term| term.kind != TermKind::Observation),
        );
        let levels = graph.switches(
            &Vec::from_iter(stated.flat_map(|term| term.residuals.clone())),
            0,
        );
        self.trial.is_shaped
            || levels.into_iter().any(|level| {
                let has = |wanted: fn(&Node) -> bool| {
                    graph
                        .reachable(&[level])
                        .into_iter()
                        .any(|e| wanted(graph.node(e)))
                };
                has(|it| matches!(it, Node::Unknown(_)))
                    && has(|it| matches!(it, Node::Coordinate(_)))
                    && graph.field_leaves(&[level]).is_empty()
            })
    }

    /// The fields that an equation holds to second order and no condition on the boundary, each with
    /// its boundary. The data must stand in for those conditions.
    pub fn open_boundaries(&self) -> Vec<(usize, Region)> {
        let (held, free) = (
            self.reads_in(TermKind::Boundary),
            self.unknown_fields().unwrap_or_default(),
        );
        let equations = Vec::from_iter(
            self.of_kind(TermKind::Equation)
                .flat_map(|term| term.residuals.clone()),
        );
        let is_curved = |field: usize| {
            let mut reads = self
                .graph
                .field_leaves(&equations)
                .into_iter()
                .filter_map(|e| self.graph.field_read(e));
            reads.any(|read| {
                read.0 == field
                    && read
                        .1
                        .axes()
                        .iter()
                        .filter(|&&it| self.coordinates[it].kind == Kind::Space)
                        .count()
                        > 1
            })
        };
        let open = (0..self.fields.len()).filter(|&field| {
            is_curved(field) && !free.contains(&field) && held.iter().all(|it| it.0 != field)
        });
        let shapes = &self.scope.shapes;
        open.filter_map(|field| {
            Some((
                field,
                shapes
                    .domain()
                    .ok()?
                    .boundary(&[], &shapes.homes([field]))
                    .ok()?,
            ))
        })
        .collect()
    }

    /// Whether it would march if its unknowns were known.
    pub fn marches_once_known(&self) -> bool {
        self.with_values(&Vec::from_iter(
            self.trial.unknowns.iter().map(|it| it.guess),
        ))
        .marches()
    }

    /// The problem with its unknowns at these values, and without its observations. Its shapes stay as they are.
    pub fn with_values(&self, values: &[f64]) -> Self {
        let mut problem = self.clone();
        let graph = &mut problem.graph;
        let mut fix = |roots: &[Expr]| {
            graph.substitute_within(roots, &mut |graph: &mut Graph, e| match *graph.node(e) {
                Node::Unknown(index) => Some(graph.number(values[index])),
                _ => None,
            })
        };
        problem
            .terms
            .retain(|term| term.kind != TermKind::Observation);
        problem
            .terms
            .iter_mut()
            .for_each(|term| term.residuals = fix(&term.residuals));
        problem
            .trial
            .forms
            .iter_mut()
            .flatten()
            .for_each(|form| form.value = fix(&[form.value])[0]);
        let place = |&term: &usize| {
            problem
                .terms
                .iter()
                .position(|it| it.label == self.terms[term].label)
        };
        problem.trial.hard = self.trial.hard.iter().filter_map(place).collect();
        problem.trial.unknowns.clear();
        problem.goal = None;
        if let Some(origin) = &mut problem.origin {
            Arc::make_mut(origin).1.fixed = values.to_vec();
        }
        problem
    }
}
