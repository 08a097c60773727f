//! The truth, exact, tabulated or spectral, and a model's error against it.

mod exact;
mod measure;
pub mod spectral;
mod tabulated;
#[cfg(test)]
mod tests;

use crate::diagnostic::{Diagnostic, Result, Span};
use crate::geometry::Points;
use crate::problem::{Problem, Quantity, Spectral, Truth};
use crate::random::Random;
use crate::symbolic::{Evaluator, Expr};
pub use measure::{Errors, Freedom};

/// Truth has its own random numbers, so it never changes a run, and all runs share its points.
const SEED: u64 = 0x74_7275_7468;

/// Evaluates expressions of the problem's graph on a trained model: one column for each.
pub type Model<'a> = dyn FnMut(&[Expr], &Points) -> Result<Vec<Vec<f64>>> + 'a;

/// Every truth of a problem, as values at points.
#[derive(Clone, Default)]
pub struct Reference {
    pub targets: Vec<Target>,
    /// What the user should be told about the files, such as cells that were dropped.
    pub notes: Vec<String>,
    /// How a truth was computed.
    pub method: Option<String>,
    /// Why a truth cannot be trusted.
    pub warning: Option<Diagnostic>,
}

/// A component of a field or `let` and its truth, pooled over the statements that give one.
#[derive(Clone)]
pub struct Target {
    pub name: String,
    whole: String,
    pub expr: Expr,
    pub freedom: Freedom,
    /// The closed form, where there is one.
    pub exact: Option<Evaluator>,
    pub samples: Samples,
    /// The few samples behind `Reference::estimate`.
    few: Samples,
    span: Span,
}

/// Finite values at points.
#[derive(Clone, Default)]
pub struct Samples {
    pub points: Points,
    pub values: Vec<f64>,
}

impl Reference {
    pub fn load(problem: &Problem) -> Result<Self> {
        Self::of(problem, problem.truths.iter())
    }

    /// The truths that need no solver.
    pub fn given(problem: &Problem) -> Result<Self> {
        let is_given = |truth: &&Truth| !matches!(truth, Truth::Spectral(_));
        Self::of(problem, problem.truths.iter().filter(is_given))
    }

    fn of<'a>(problem: &Problem, truths: impl Iterator<Item = &'a Truth>) -> Result<Self> {
        let mut reference = Self::default();
        for truth in truths {
            match truth {
                Truth::Spectral(truth) => reference
                    .solve(problem, truth)
                    .map_err(|error| error.at(truth.span))?,
                Truth::Exact(truth) => {
                    let formula = Evaluator::new(&problem.graph, &[truth.value]);
                    let samples = exact::sample(problem, &truth.quantity, &formula)
                        .map_err(|error| error.at(truth.span))?;
                    let target = reference.pool(problem, &truth.quantity, samples, truth.span);
                    target.exact = Some(formula);
                }
                Truth::Table(truth) => {
                    let columns = tabulated::read(problem, truth, &mut reference.notes)
                        .map_err(|error| error.at(truth.span))?;
                    for (quantity, samples) in columns {
                        reference.pool(problem, quantity, samples, truth.span);
                    }
                }
            }
        }
        for target in &mut reference.targets {
            target.few = target.subsample()?;
        }
        Ok(reference)
    }

    fn solve(&mut self, problem: &Problem, truth: &Spectral) -> Result<()> {
        let solver = spectral::Solver::new(problem, truth.wanted)?;
        let (solution, _) = solver.solve(&mut |_| ())?;
        self.method = Some(solver.describe(&solution));
        self.warning = solution.warning().map(|warning| warning.at(truth.span));
        let points = solver.points();
        for quantity in &truth.quantities {
            let Some((field, _)) = problem.graph.field_read(quantity.expr) else {
                continue;
            };
            let samples = Samples {
                points: points.clone(),
                values: solution.fields[field].clone(),
            };
            let target = self.pool(problem, quantity, samples, truth.span);
            target.freedom.constant |= solver.evolution.is_free(field);
        }
        Ok(())
    }

    /// The errors of each field or `let` that has a truth, by name, over all its components.
    pub fn errors(&self, model: &mut Model) -> Result<Vec<(String, Errors)>> {
        let named = |parts: Vec<&Target>| {
            let errors = compare(&parts, |target| &target.samples, model)?;
            Ok((parts[0].whole.clone(), errors))
        };
        self.wholes().into_iter().map(named).collect()
    }

    fn wholes(&self) -> Vec<Vec<&Target>> {
        let mut wholes: Vec<Vec<&Target>> = Vec::new();
        for target in &self.targets {
            match wholes.iter_mut().find(|it| it[0].whole == target.whole) {
                Some(parts) => parts.push(target),
                None => wholes.push(vec![target]),
            }
        }
        wholes
    }

    /// The worst relative L2 error, from about a thousand points: cheap enough for a progress bar.
    pub fn estimate(&self, model: &mut Model) -> Result<Option<f64>> {
        let mut errors = Vec::new();
        for parts in self.wholes() {
            // A truth that is zero everywhere has no relative error.
            let mut values = parts.iter().flat_map(|part| &part.few.values);
            if values.any(|&value| value != 0.0) {
                errors.push(compare(&parts, |part| &part.few, model)?.rel_l2);
            }
        }
        Ok(errors.into_iter().reduce(measure::worse))
    }

    fn pool(
        &mut self,
        problem: &Problem,
        quantity: &Quantity,
        samples: Samples,
        span: Span,
    ) -> &mut Target {
        let known = self
            .targets
            .iter()
            .position(|target| target.name == quantity.name);
        let index = known.unwrap_or(self.targets.len());
        if known.is_none() {
            self.targets.push(Target {
                name: quantity.name.clone(),
                whole: quantity.whole.clone(),
                expr: quantity.expr,
                freedom: Freedom::none(&problem.coordinates),
                exact: None,
                samples: Samples::default(),
                few: Samples::default(),
                span,
            });
        }
        let target = &mut self.targets[index];
        target.freedom.constant |= quantity.up_to_constant;
        target.freedom.sign |= quantity.up_to_sign;
        target.samples.append(samples);
        target
    }
}

/// The errors of the components of one field, which share a free sign.
fn compare(
    parts: &[&Target],
    samples: fn(&Target) -> &Samples,
    model: &mut Model,
) -> Result<Errors> {
    let mut components = Vec::new();
    for part in parts {
        let Samples { points, values } = samples(part);
        let (mut found, mut truth) = (model(&[part.expr], points)?.concat(), values.clone());
        part.freedom.centre(points, &mut [&mut found, &mut truth]);
        components.push([found, truth]);
    }
    let pairs = components
        .iter()
        .flat_map(|[found, truth]| found.iter().zip(truth));
    if parts.iter().any(|part| part.freedom.sign) && pairs.map(|(a, b)| a * b).sum::<f64>() < 0.0 {
        let found = components.iter_mut().flat_map(|[found, _]| found);
        found.for_each(|value| *value = -*value);
    }
    Ok(Errors::between(&components))
}

impl Target {
    pub fn errors(&self, model: &mut Model) -> Result<Errors> {
        compare(&[self], |target| &target.samples, model)
    }

    /// Where a mean is removed at each time, the subsample keeps many points of a few times.
    fn subsample(&self) -> Result<Samples> {
        const POINTS: usize = 1024;
        const TIMES: usize = 16;
        let mut groups = vec![(0..self.samples.values.len()).collect::<Vec<_>>()];
        if self.freedom.constant {
            groups = self.freedom.instants(&self.samples.points);
            groups.retain(|group| group.len() > 1);
            if 2 * groups.iter().map(Vec::len).sum::<usize>() < self.samples.values.len() {
                let message = format!("`{}` has no spatial mean to remove", self.name);
                return Err(Diagnostic::error("reference", message)
                    .at(self.span)
                    .help("`up_to_constant` needs the truth at several points of each time"));
            }
        }
        let mut random = Random::new(SEED);
        random.shuffle(&mut groups);
        groups.truncate(TIMES);
        let share = POINTS / groups.len().max(1);
        for group in &mut groups {
            random.shuffle(group);
            group.truncate(share);
        }
        Ok(self.samples.select(&groups.concat()))
    }
}

impl Samples {
    pub fn select(&self, indices: &[usize]) -> Self {
        Self {
            points: self.points.select(indices),
            values: indices.iter().map(|&index| self.values[index]).collect(),
        }
    }

    fn append(&mut self, other: Samples) {
        self.points.append(other.points);
        self.values.extend(other.values);
    }
}
