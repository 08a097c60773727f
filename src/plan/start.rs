//! Another run's model, as the start of this one. Fields and unknowns go by their names.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use crate::compile::Ansatz;
use crate::diagnostic::{Diagnostic, Result};
use crate::geometry::{Kind, Points};
use crate::model::Model;
use crate::network::patches::Patches;
use crate::problem::Problem;
use crate::symbolic::Derivative;

#[derive(Clone)]
pub struct Start(Arc<Mutex<Model>>);

impl Start {
    /// Fails if the model has nothing to give to this problem.
    pub fn new(model: Model, problem: &Problem) -> Result<Self> {
        let names = |problem: &Problem| {
            Vec::from_iter(problem.coordinates.iter().map(|axis| axis.name.clone()))
        };
        let (own, wanted) = (names(&model.problem), names(problem));
        if let Some(name) = own.iter().find(|name| !wanted.contains(name)) {
            let message = format!("the run of `--from` depends on `{name}`, which this spec lacks");
            return Err(Diagnostic::error("from", message)
                .help("start from a run with the same coordinates, or with some of them"));
        }
        let start = Self(Arc::new(Mutex::new(model)));
        match (0..problem.fields.len()).any(|field| start.has(problem, field)) {
            true => Ok(start),
            false => Err(Diagnostic::error(
                "from",
                "the run of `--from` has none of this spec's fields",
            )
            .help("fields and unknowns go by their names")),
        }
    }

    fn model(&self) -> MutexGuard<'_, Model> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn field(&self, problem: &Problem, field: usize) -> Option<usize> {
        self.model()
            .problem
            .fields
            .iter()
            .position(|own| own.name == problem.fields[field].name)
    }

    pub fn has(&self, problem: &Problem, field: usize) -> bool {
        self.field(problem, field).is_some()
    }

    pub fn patches(&self) -> Option<Arc<Patches>> {
        self.model().windows()[0].ansatz.patches.clone()
    }

    /// The weight of each of the problem's unknowns. One that the model lacks is at its guess.
    pub fn unknowns(&self, problem: &Problem, ansatz: &Ansatz) -> Result<Vec<f64>> {
        let model = self.model();
        let known = model.windows()[model.windows().len() - 1].unknowns(&model.problem)?;
        let weight = |(index, own): (usize, &crate::problem::Unknown)| {
            known
                .iter()
                .find(|it| it.0.name == own.name)
                .map_or(0.0, |it| ansatz.weight_of(problem, index, it.1))
        };
        Ok(problem
            .trial
            .unknowns
            .iter()
            .enumerate()
            .map(weight)
            .collect())
    }

    /// A field at points of the problem. Past the model's intervals it keeps its last values, and elsewhere outside its domain it has its mean.
    pub fn values(
        &self,
        problem: &Problem,
        field: usize,
        points: &Points,
    ) -> Result<Option<Vec<f64>>> {
        let Some(field) = self.field(problem, field) else {
            return Ok(None);
        };
        let (mut model, points) = (self.model(), problem.stated_points(points));
        let column = |(index, axis): (usize, &crate::geometry::Coordinate)| {
            let own = problem
                .coordinates
                .iter()
                .position(|it| it.name == axis.name)
                .map_or(&[][..], |it| &points.coordinates[it]);
            let is_free = |at: f64| {
                axis.kind == Kind::Space && axis.periodic || model.problem.is_far(index, at)
            };
            own.iter()
                .map(|&at| {
                    if is_free(at) {
                        at
                    } else {
                        axis.nearest(at.clamp(axis.lo, axis.hi))
                    }
                })
                .collect()
        };
        let points = Points::new(
            model
                .problem
                .coordinates
                .iter()
                .enumerate()
                .map(column)
                .collect(),
        );
        let value = model.problem.graph.field(field, Derivative::default());
        let values = model.values(&[value], &points)?.concat();
        let known = Vec::from_iter(values.iter().filter(|it| it.is_finite()));
        let mean = known.iter().copied().sum::<f64>() / known.len() as f64;
        Ok(mean.is_finite().then(|| {
            values
                .iter()
                .map(|&it| if it.is_finite() { it } else { mean })
                .collect()
        }))
    }
}
