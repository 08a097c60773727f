//! Sequential quadratic programming, with Powell's damped BFGS update and an L1 merit function.

use faer::{ColRef, Mat};

use super::Variable;
use super::trials::{Measures, Trial, Trials};
use crate::diagnostic::Result;
use crate::linalg::lanes::{add_scaled, inner};
use crate::linalg::quadratic::{Inequality, least};
use crate::patches::Setup;
use crate::plan::tuning::design::*;

#[derive(Clone, Copy, PartialEq)]
pub enum Ending {
    Settled,
    Unsettled,
    Infeasible,
    Stopped,
}

/// The cost and the constraints to first order.
struct Slopes {
    gradient: Vec<f64>,
    /// The cost's second derivative in each variable, or 0 where noise hides it.
    bends: Vec<f64>,
    /// For each excess, and then each misfit.
    rows: Vec<Vec<f64>>,
}

/// A step, with the multipliers of the excesses and misfits.
struct Step {
    step: Vec<f64>,
    multipliers: Vec<f64>,
    /// The directions among the misfits that the variables can move.
    movable: Vec<Vec<f64>>,
    /// The share of the constraints' misses that it makes up.
    share: f64,
}

pub struct Descent<'a> {
    variables: &'a [Variable],
    curvature: Mat<f64>,
    /// How many variables have a curvature so far.
    known: usize,
    penalty: f64,
    /// Those of the last step.
    multipliers: Vec<f64>,
    place: Vec<f64>,
    is_felt: Vec<bool>,
}

impl Measures {
    fn constraints(&self) -> impl Iterator<Item = f64> {
        self.excesses.iter().chain(&self.misfits).copied()
    }

    /// By more than the noise of the cost, or that of the constraints.
    fn differ(&self, other: &Self, [noise, jitter]: [f64; 2]) -> bool {
        (self.cost - other.cost).abs() > noise
            || self
                .constraints()
                .zip(other.constraints())
                .any(|(a, b)| (a - b).abs() > jitter)
    }

    /// The worst excess, and the misfit along some directions.
    fn miss(&self, movable: &[Vec<f64>]) -> f64 {
        movable
            .iter()
            .map(|along| inner(along, &self.misfits).abs())
            .chain(self.excesses.iter().copied())
            .fold(0.0, f64::max)
    }
}

impl Slopes {
    /// From the parabola through each variable's three trials. `noise` is that of the cost.
    fn new(now: &Measures, beside: &[[(f64, Measures); 2]], noise: f64) -> Self {
        let mut slopes = Self {
            gradient: Vec::new(),
            bends: Vec::new(),
            rows: vec![Vec::new(); now.constraints().count()],
        };
        for [(a, first), (b, second)] in beside {
            let parabola = |own: f64, first: f64, second: f64| {
                let (p, q) = ((first - own) / a, (second - own) / b);
                ((p * b - q * a) / (b - a), 2.0 * (q - p) / (b - a))
            };
            let (slope, bend) = parabola(now.cost, first.cost, second.cost);
            slopes.gradient.push(slope);
            slopes
                .bends
                .push(if (bend * a * a).abs() > ABOVE_NOISE * noise {
                    bend
                } else {
                    0.0
                });
            let each = now
                .constraints()
                .zip(first.constraints())
                .zip(second.constraints());
            slopes
                .rows
                .iter_mut()
                .zip(each)
                .for_each(|(row, ((own, first), second))| row.push(parabola(own, first, second).0));
        }
        slopes
    }

    fn of_lagrangian(&self, multipliers: &[f64]) -> Vec<f64> {
        let mut sum = self.gradient.clone();
        self.rows
            .iter()
            .zip(multipliers)
            .for_each(|(row, &own)| add_scaled(&mut sum, own, row));
        sum
    }
}

impl<'a> Descent<'a> {
    /// An `earlier` curvature serves if the variables are the same.
    pub fn new(variables: &'a [Variable], start: &Trial, earlier: &[Vec<f64>]) -> Self {
        let (size, known) = (
            variables.len(),
            if earlier.len() == variables.len() {
                earlier.len()
            } else {
                0
            },
        );
        let curvature = Mat::from_fn(size, size, |row, column| {
            if known > 0 { earlier[row][column] } else { 0.0 }
        });
        Self {
            variables,
            curvature,
            known,
            penalty: 0.0,
            multipliers: Vec::new(),
            place: start.place.clone(),
            is_felt: vec![false; size],
        }
    }

    pub fn curvature(&self) -> Vec<Vec<f64>> {
        self.curvature
            .row_iter()
            .map(|row| row.iter().copied().collect())
            .collect()
    }

    /// The labels of the constraints that hold the last step back.
    pub fn active(&self, trials: &Trials) -> Vec<String> {
        let mut labels = Vec::from_iter(
            trials
                .owners
                .iter()
                .zip(&self.multipliers)
                .filter(|it| *it.1 > 0.0)
                .filter_map(|it| trials.label(*it.0))
                .map(str::to_owned),
        );
        labels.dedup();
        labels
    }

    /// The unknowns on which nothing has depended.
    pub fn idle(&self) -> impl Iterator<Item = usize> {
        self.variables
            .iter()
            .zip(&self.is_felt)
            .filter(|it| !it.1)
            .map(|it| it.0.unknown)
    }

    pub fn on_bounds(&self, setup: &Setup) -> Option<String> {
        let held = self
            .variables
            .iter()
            .zip(&self.place)
            .filter(|(own, at)| own.range.iter().any(|end| (*at - end).abs() <= FEASIBLE));
        let names = Vec::from_iter(held.map(|(own, _)| {
            format!(
                "`{}` ends on a bound",
                setup.problem.trial.unknowns[own.unknown].name
            )
        }));
        (!names.is_empty()).then(|| names.join("; "))
    }

    /// Starts the curvature from what the differences show.
    fn reset(&mut self, slopes: &Slopes) {
        let longest = |(slope, bend): (&f64, &f64)| {
            if *bend > 0.0 {
                bend.max(slope.abs() / LONGEST_STEP)
            } else {
                slope.abs() / BLIND_STEP
            }
        };
        let diagonal = Vec::from_iter(slopes.gradient.iter().zip(&slopes.bends).map(longest));
        let largest = Some(diagonal.iter().copied().fold(0.0, f64::max))
            .filter(|it| it.is_normal())
            .unwrap_or(1.0);
        // A variable that the cost neither slopes nor curves in is there for the constraints.
        let own = |index: usize| {
            diagonal[index].max(
                largest
                    * if slopes.bends[index] > 0.0 {
                        ROUNDING
                    } else {
                        DIFFERENCE
                    },
            )
        };
        (self.curvature, self.known) = (
            Mat::from_fn(diagonal.len(), diagonal.len(), |row, column| {
                if row == column { own(row) } else { 0.0 }
            }),
            diagonal.len(),
        );
    }

    fn update(&mut self, step: &[f64], mut change: Vec<f64>) {
        let expected = Vec::from_iter((&self.curvature * ColRef::from_slice(step)).iter().copied());
        let (modelled, seen) = (inner(step, &expected), inner(step, &change));
        if seen < KEPT_CURVATURE * modelled {
            let share = (1.0 - KEPT_CURVATURE) * modelled / (modelled - seen);
            change
                .iter_mut()
                .zip(&expected)
                .for_each(|(own, expected)| *own = share * *own + (1.0 - share) * expected);
        }
        let seen = inner(step, &change);
        if seen.is_normal() && modelled.is_normal() {
            self.curvature += Mat::from_fn(step.len(), step.len(), |a, b| {
                change[a] * change[b] / seen - expected[a] * expected[b] / modelled
            });
        }
    }

    /// Where the constraints contradict each other to first order, it makes up a part of their misses.
    fn step(&self, now: &Trial, slopes: &Slopes, error: f64) -> Option<Step> {
        let (
            size,
            Measures {
                excesses, misfits, ..
            },
        ) = (now.place.len(), &now.measures);
        let (rows, conditions) = slopes.rows.split_at(excesses.len());
        let mut movable = Vec::new();
        if !conditions.is_empty() {
            // A condition that the fields meet by themselves moves only by the error of the mesh.
            let svd = Mat::from_fn(conditions.len(), size, |row, column| {
                conditions[row][column]
            })
            .thin_svd()
            .ok()?;
            let seen = (0..svd.S().dim()).take_while(|&k| {
                svd.S()[k] > ABOVE_NOISE * error.max(FEASIBLE * DIFFERENCE.sqrt())
            });
            movable.extend(seen.map(|k| Vec::from_iter(svd.U().col(k).iter().copied())));
        }
        let mut all = Vec::from_iter(rows.iter().zip(excesses).map(|(row, &value)| Inequality {
            slopes: row.clone(),
            value,
        }));
        for along in &movable {
            let mut slopes = vec![0.0; size];
            conditions
                .iter()
                .zip(along)
                .for_each(|(row, &share)| add_scaled(&mut slopes, share, row));
            all.extend([1.0, -1.0].map(|sign| Inequality {
                slopes: slopes.iter().map(|it| sign * it).collect(),
                value: sign * inner(along, misfits),
            }));
        }
        let count = all.len();
        for (index, (own, at)) in self
            .variables
            .iter()
            .zip(&now.place)
            .enumerate()
            .filter(|it| it.1.0.range[1] < f64::MAX)
        {
            all.extend(
                [(-1.0, own.range[0]), (1.0, own.range[1])].map(|(sign, end)| Inequality {
                    slopes: (0..size).map(|it| sign * f64::from(it == index)).collect(),
                    value: sign * (at - end),
                }),
            );
        }
        (0..HALVINGS as i32)
            .map(|halving| 0.5f64.powi(halving))
            .chain([0.0])
            .find_map(|share| {
                let mut eased = all.clone();
                for (index, own) in eased[..count].iter_mut().enumerate() {
                    if index >= excesses.len() || own.value > 0.0 {
                        own.value *= share;
                    }
                }
                let (step, found) = least(&self.curvature, &slopes.gradient, &eased)?;
                let mut multipliers =
                    [&found[..excesses.len()], &vec![0.0; misfits.len()]].concat();
                for (along, pair) in movable.iter().zip(found[excesses.len()..count].chunks(2)) {
                    add_scaled(&mut multipliers[excesses.len()..], pair[0] - pair[1], along);
                }
                Some(Step {
                    step,
                    multipliers,
                    movable: movable.clone(),
                    share,
                })
            })
    }

    fn moved(&self, from: &[f64], share: f64, step: &[f64]) -> Vec<f64> {
        self.variables
            .iter()
            .zip(from)
            .zip(step)
            .map(|((own, at), step)| (at + share * step).clamp(own.range[0], own.range[1]))
            .collect()
    }

    pub fn run(&mut self, trials: &mut Trials, mut now: Trial) -> Result<(Trial, Ending)> {
        let mut last: Option<(Vec<f64>, Vec<f64>)> = None;
        let (mut is_fresh, mut largest) = (false, 0f64);
        for _ in 0..MOST_STEPS {
            let Some(beside) = trials.beside(&now)? else {
                return Ok((
                    now,
                    if trials.says_stop() {
                        Ending::Stopped
                    } else {
                        Ending::Unsettled
                    },
                ));
            };
            let (error, jitter) = trials.errors();
            largest = beside
                .iter()
                .flatten()
                .map(|it| it.1.cost.abs())
                .fold(ROUNDING * largest, f64::max);
            let (noise, allowed) = (jitter * largest, FEASIBLE.max(ABOVE_NOISE * error));
            let slopes = Slopes::new(&now.measures, &beside, noise);
            for (is_felt, sides) in self.is_felt.iter_mut().zip(&beside) {
                *is_felt |= sides
                    .iter()
                    .any(|(_, own)| own.differ(&now.measures, [noise, jitter]));
            }
            match last.take() {
                Some((step, before)) => {
                    let mut change = slopes.of_lagrangian(&self.multipliers);
                    add_scaled(&mut change, -1.0, &before);
                    self.update(&step, change);
                }
                None if self.known == 0 => {
                    self.reset(&slopes);
                    is_fresh = true;
                }
                None => {}
            }
            let Some(Step {
                step,
                multipliers,
                movable,
                share,
            }) = self.step(&now, &slopes, error)
            else {
                if std::mem::replace(&mut is_fresh, true) {
                    return Ok((now, Ending::Unsettled));
                }
                self.known = 0;
                continue;
            };
            let needed = 2.0 * multipliers.iter().map(|it| it.abs()).sum::<f64>();
            self.penalty = needed.max((self.penalty + needed) / 2.0);
            let (penalty, miss) = (self.penalty, now.measures.miss(&movable));
            let merit =
                |trial: &Trial| trial.measures.cost + penalty * trial.measures.miss(&movable);
            let (promise, floor) = (
                penalty * share * miss - inner(&slopes.gradient, &step),
                noise + penalty * jitter,
            );
            (self.multipliers, self.place) = (multipliers, now.place.clone());
            let mut better = None;
            for halving in 0..HALVINGS as i32 {
                let share = 0.5f64.powi(halving);
                if halving > 0 && share * promise <= floor {
                    break;
                }
                // A last step that noise would hide is still worth taking: its slopes are better known than its gain.
                better = trials
                    .near(&now, &self.moved(&now.place, share, &step))?
                    .filter(|it| {
                        merit(it)
                            <= merit(&now) - ARMIJO * share * promise
                                + if promise <= floor {
                                    ABOVE_NOISE * floor
                                } else {
                                    0.0
                                }
                    });
                if better.is_some() || trials.says_stop() {
                    break;
                }
            }
            let is_done = promise <= floor || better.is_none();
            // Where the slopes are all 0, only a whole step shows a saddle, or that a variable matters at all.
            let is_free = self.multipliers.iter().all(|&it| it == 0.0);
            let doubtful =
                Vec::from_iter((0..step.len()).filter(|&it| {
                    is_done && (!self.is_felt[it] || is_free && slopes.bends[it] < 0.0)
                }));
            for (index, step) in doubtful
                .into_iter()
                .flat_map(|it| [(it, OFF_SADDLE), (it, -OFF_SADDLE)])
            {
                let along = Vec::from_iter((0..now.place.len()).map(|it| f64::from(it == index)));
                let Some(other) = trials.near(&now, &self.moved(&now.place, step, &along))? else {
                    continue;
                };
                self.is_felt[index] |= other
                    .measures
                    .differ(&now.measures, [noise, jitter].map(|it| ABOVE_NOISE * it));
                if other.measures.miss(&movable) <= allowed
                    && merit(&other) < merit(&now) - ABOVE_NOISE * floor
                {
                    (now, self.known) = (other, 0);
                    break;
                }
            }
            if is_done && self.known == 0 {
                continue;
            }
            if trials.says_stop() {
                return Ok((now, Ending::Stopped));
            }
            let is_stuck = better.is_none() && promise > (ABOVE_NOISE * floor).max(error * largest);
            if let Some(better) = better {
                let step = Vec::from_iter(better.place.iter().zip(&now.place).map(|(a, b)| a - b));
                (last, now, is_fresh) = (
                    Some((step, slopes.of_lagrangian(&self.multipliers))),
                    better,
                    false,
                );
                self.place.clone_from(&now.place);
            }
            if now.place.iter().any(|at| at.abs() > FARTHEST) {
                break;
            }
            if is_stuck && !is_fresh {
                self.known = 0;
                continue;
            }
            if is_done {
                let is_met = now.measures.miss(&movable) <= allowed
                    && now
                        .measures
                        .misfits
                        .iter()
                        .all(|it| it.abs() <= allowed.sqrt());
                return Ok((
                    now,
                    if !is_met {
                        Ending::Infeasible
                    } else if is_stuck {
                        Ending::Unsettled
                    } else {
                        Ending::Settled
                    },
                ));
            }
        }
        Ok((now, Ending::Unsettled))
    }
}
