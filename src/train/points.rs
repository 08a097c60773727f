//! Where the loss is evaluated: the points of every group of terms at every step.

use candle_core::Tensor;

use super::adaptive::Pool;
use crate::compile::Program;
use crate::diagnostic::Result;
use crate::engine::Loss;
use crate::geometry::Points;
use crate::optim;
use crate::plan::Stream;
use crate::plan::tuning::POOL;
use crate::problem::{Problem, Term};
use crate::settings::{Sampler, Stage};

const SCORED: &str = "points.scored";
const ROUND: &str = "points.round";

pub struct PointSource {
    seed: u64,
    /// For each group, the term whose region, count and sampler it shares.
    leaders: Vec<Term>,
    /// The group of each term.
    groups: Vec<usize>,
    /// The steps that one draw serves.
    hold: usize,
    /// The steps that one adaptive pool serves, a multiple of `hold`.
    pool_steps: usize,
    /// How many of each group's points one step sees.
    seen: Vec<usize>,
    /// Whether the first points serve for good, and those of each group that batches are drawn from.
    is_fixed: bool,
    fixed: Vec<Option<Pool>>,
    /// The first step of the draw that the loss has.
    drawn: Option<usize>,
    /// The first step that the pools serve, and the weights that score them.
    round: Option<(usize, Tensor)>,
    pools: Vec<Option<Pool>>,
}

impl PointSource {
    pub fn new(problem: &Problem, program: &Program, stage: &Stage, seed: u64) -> Self {
        let mut groups = vec![0; problem.terms.len()];
        for (index, group) in program.groups.iter().enumerate() {
            group.terms.iter().for_each(|&term| groups[term] = index);
        }
        let leaders: Vec<Term> = program
            .groups
            .iter()
            .map(|group| problem.terms[group.terms[0]].clone())
            .collect();
        let most = leaders.iter().map(count).max().unwrap_or(1);
        let traits = stage.optimizer.traits();
        let share = stage
            .batch
            .map_or(1.0, |batch| (batch as f64 / most as f64).min(1.0));
        let seen = |term: &Term| {
            term.batch
                .unwrap_or((share * count(term) as f64).ceil() as usize)
                .min(count(term))
        };
        // Each step draws its own batch.
        let has_batches = stage.batch.is_some() || leaders.iter().any(|term| term.batch.is_some());
        let hold = if has_batches { 1 } else { traits.points_period };
        Self {
            seed,
            seen: leaders.iter().map(seen).collect(),
            is_fixed: stage.published == Some(true) && traits.second_order,
            fixed: leaders.iter().map(|_| None).collect(),
            pools: leaders.iter().map(|_| None).collect(),
            leaders,
            groups,
            hold,
            pool_steps: traits.pool_period,
            drawn: None,
            round: None,
        }
    }

    /// Gives the loss the points of `step`, and says whether they are other than it had.
    pub fn fill(&mut self, loss: &mut Loss, step: usize, weights: &Tensor) -> Result<bool> {
        let (first, round) = (step - step % self.hold, step - step % self.pool_steps);
        if self.drawn == Some(first) {
            return Ok(false);
        }
        let scored = match self.round.take() {
            Some((held, scored)) if held == round => scored,
            _ => {
                self.pools.fill_with(|| None);
                weights.clone()
            }
        };
        let mut changed = false;
        for group in 0..self.leaders.len() {
            let term = &self.leaders[group];
            let wanted = self.seen[group];
            if self.drawn.is_some() && self.stays(term) && !adapts(term) && wanted == count(term) {
                continue;
            }
            changed = true;

            let mut random = Stream::Choice { step: first, group }.open(self.seed);
            if adapts(term) {
                let pool = match self.pools[group].take() {
                    Some(pool) => pool,
                    None => self.score(loss, group, round, &scored)?,
                };
                let (points, weights) = self.pools[group].insert(pool).draw(wanted, &mut random);
                loss.set_points(group, &points)?;
                loss.set_point_weights(group, weights);
            } else if wanted < count(term) && term.dimension() > 0 {
                let pool = match self.fixed[group].take() {
                    Some(pool) => pool,
                    None => {
                        let points = self.draw(group, first)?;
                        let zeros = vec![0.0; points.count];
                        Pool::new(points, &zeros)
                    }
                };
                loss.set_points(group, &pool.draw(wanted, &mut random).0)?;
                self.fixed[group] = self.stays(term).then_some(pool);
            } else {
                loss.set_points(group, &self.draw(group, first)?)?;
            }
        }
        (self.drawn, self.round) = (Some(first), Some((round, scored)));
        Ok(changed)
    }

    /// Gives the loss points that no step sees, `times` as many as a step has.
    pub fn fill_fresh(
        &self,
        loss: &mut Loss,
        stream: fn(usize) -> Stream,
        times: usize,
    ) -> Result<()> {
        for (group, term) in self.leaders.iter().enumerate() {
            let points = term.sample(
                enlarged(
                    term,
                    term.batch.map_or(count(term), |_| self.seen[group]),
                    times,
                ),
                Sampler::Lhs,
                &mut stream(group).open(self.seed),
            );
            loss.set_points(group, &points.map_err(|error| error.at(term.span))?)?;
        }
        Ok(())
    }

    /// Points that hold all those that a term has at `step`.
    pub fn of_term(&self, term: usize, step: usize) -> Result<Points> {
        let group = self.groups[term];
        self.draw(
            group,
            step - step
                % if adapts(&self.leaders[group]) {
                    self.pool_steps
                } else {
                    self.hold
                },
        )
    }

    /// What a resumed run needs to score the same pools again.
    pub fn save(&self) -> Vec<(String, Tensor)> {
        let Some((round, scored)) = self
            .round
            .clone()
            .filter(|_| self.leaders.iter().any(adapts))
        else {
            return Vec::new();
        };
        let mut state = optim::save_numbers(&[(ROUND, &[round as f64])]);
        state.push((SCORED.to_owned(), scored));
        state
    }

    pub fn load(&mut self, state: &[(String, Tensor)], weights: &Tensor) -> Result<()> {
        if state.iter().any(|(name, _)| name == ROUND) {
            let (mut round, mut scored) = ([0.0], weights.clone());
            optim::restore_numbers(state, ROUND, &mut round)?;
            optim::restore(state, SCORED, &mut scored)?;
            self.round = Some((round[0] as usize, scored));
        }
        Ok(())
    }

    fn score(&self, loss: &mut Loss, group: usize, round: usize, weights: &Tensor) -> Result<Pool> {
        let points = self.draw(group, round)?;
        let mut squares = vec![0.0; points.count];
        let residuals = loss.residuals_at(group, &points, weights)?;
        for (column, &term) in residuals
            .iter()
            .zip(&loss.program().groups[group].output_terms)
        {
            squares
                .iter_mut()
                .zip(column)
                .for_each(|(sum, r)| *sum += loss.weights()[term] * r * r);
        }
        Ok(Pool::new(points, &squares))
    }

    fn stays(&self, term: &Term) -> bool {
        self.is_fixed && term.listed().is_none()
            || term
                .listed()
                .map_or(term.sampler == Some(Sampler::Grid), |all| {
                    all == count(term)
                })
    }

    /// A step's points or, for an adaptive term, its pool.
    fn draw(&self, group: usize, step: usize) -> Result<Points> {
        let term = &self.leaders[group];
        let step = if self.stays(term) { 0 } else { step };
        let (count, sampler) = match term.sampler.unwrap_or(Sampler::Uniform) {
            Sampler::Adaptive => (enlarged(term, count(term), POOL), Sampler::Lhs),
            sampler => (count(term), sampler),
        };
        let points = term.sample(
            count,
            sampler,
            &mut Stream::Points { step, group }.open(self.seed),
        );
        points.map_err(|error| error.at(term.span))
    }
}

fn count(term: &Term) -> usize {
    term.points
        .unwrap_or(1)
        .min(term.listed().unwrap_or(usize::MAX))
}

/// `times` as many as `count` points of a term. A line gets more still, since it has few and they cost
/// little, and very many points are enough as they are.
fn enlarged(term: &Term, count: usize, times: usize) -> usize {
    match term.dimension() {
        0 => count,
        dimension => (count * times * if dimension == 1 { 3 } else { 1 })
            .min(count.max(1 << 14) * times.min(2)),
    }
}

fn adapts(term: &Term) -> bool {
    term.sampler == Some(Sampler::Adaptive) && term.dimension() > 0
}
