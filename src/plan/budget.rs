//! How stages share steps and time, and how far a run has come.

use serde::{Deserialize, Serialize};

use super::tuning::{DEFAULT_SECONDS, GRACE};
use crate::settings::{Settings, Stage, share_steps};

/// What ended a stage or a run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Stop {
    Steps,
    Time,
    Converged,
    /// Patches can be refined no further, or find no solution.
    Stalled,
    Interrupt,
    Nan,
}

/// Steps and seconds that have been used.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Spent {
    pub steps: usize,
    pub seconds: f64,
}

/// What one stage may use. It ends with whichever runs out first.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Allowance {
    pub steps: Option<usize>,
    pub seconds: Option<f64>,
}

impl Allowance {
    /// For a stage that starts when the run is `start` seconds old. What earlier stages left of
    /// the run's time goes to the later ones.
    pub fn of(settings: &Settings, stage: usize, start: f64) -> Self {
        let stages = &settings.stages[stage..];
        let own = &stages[0];
        let shared = settings.time.map(|total| {
            let left = (total - start).max(0.0);
            let by_steps = share(stages, |stage| stage.steps.map(|steps| steps as f64));
            let by_time = share(stages, |stage| stage.time);
            let equal = 1.0 / stages.len() as f64;
            left * by_time.unwrap_or(by_steps.map_or(equal, |share| share.max(equal)))
        });
        Self {
            steps: own.steps,
            seconds: own.time.into_iter().chain(shared).reduce(f64::min),
        }
    }

    pub fn exhausted(&self, spent: Spent) -> Option<Stop> {
        if self.steps.is_some_and(|steps| spent.steps >= steps) {
            Some(Stop::Steps)
        } else {
            self.seconds
                .is_some_and(|seconds| spent.seconds >= seconds)
                .then_some(Stop::Time)
        }
    }

    /// The share that is used, from 0 to 1: the schedule's argument.
    pub fn fraction(&self, spent: Spent) -> f64 {
        let by_steps = self.steps.map(|steps| spent.steps as f64 / steps as f64);
        let by_time = self.seconds.map_or(0.0, |seconds| spent.seconds / seconds);
        by_steps
            .map_or(by_time, |by_steps| {
                by_steps.max((by_time - GRACE) / (1.0 - GRACE))
            })
            .min(1.0)
    }
}

/// The first stage's part of a quantity that every stage states.
fn share(stages: &[Stage], quantity: impl Fn(&Stage) -> Option<f64>) -> Option<f64> {
    Some(quantity(&stages[0])? / stages.iter().map(&quantity).sum::<Option<f64>>()?)
}

fn is_open(stage: &Stage) -> bool {
    stage.steps.is_none() && stage.time.is_none()
}

/// The settings with at least one stage. Stages that nothing would end share the default time.
pub fn filled_in(stated: &Settings) -> Settings {
    let mut settings = stated.clone();
    if settings.stages.is_empty() {
        settings.stages.push(Stage::default());
    }
    let open = settings.stages.iter().filter(|it| is_open(it)).count();
    if settings.time.is_none() && open == settings.stages.len() {
        settings.time = Some(DEFAULT_SECONDS);
    } else if settings.time.is_none() {
        for stage in settings.stages.iter_mut().filter(|stage| is_open(stage)) {
            stage.time = Some(DEFAULT_SECONDS / open as f64);
        }
    }
    settings
}

/// Where a run stands in its stages.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Position {
    pub stage: usize,
    /// What the run had spent when this stage began.
    pub start: Spent,
    pub now: Spent,
    pub window: usize,
    /// The run's age in seconds when this window began.
    pub window_start: f64,
    /// The seconds that the last stage leaves for the estimate of the error.
    #[serde(skip)]
    pub reserve: f64,
}

impl Position {
    pub fn in_stage(&self) -> Spent {
        Spent {
            steps: self.now.steps - self.start.steps,
            seconds: self.now.seconds - self.start.seconds,
        }
    }

    pub fn reserving(self, reserve: f64) -> Self {
        Self { reserve, ..self }
    }

    pub fn allowance(&self, settings: &Settings) -> Allowance {
        let mut allowance = self.whole_allowance(settings);
        if self.stage + 1 == settings.stages.len() && self.window + 1 == settings.networks_in_time()
        {
            allowance.seconds = allowance
                .seconds
                .map(|it| (it - self.reserve).max(it / 2.0));
        }
        allowance
    }

    fn whole_allowance(&self, settings: &Settings) -> Allowance {
        let count = settings.networks_in_time();
        if count == 1 {
            return Allowance::of(settings, self.stage, self.start.seconds);
        }
        // The windows share each stage's budget equally, and what is left of the run's time.
        let until =
            |steps: usize, window: usize| (steps as u128 * window as u128 / count as u128) as usize;
        let part = |stage: &Stage| Stage {
            steps: stage
                .steps
                .map(|steps| until(steps, self.window + 1) - until(steps, self.window)),
            time: stage.time.map(|seconds| seconds / count as f64),
            ..Stage::default()
        };
        let (began, left) = (self.window_start, (count - self.window) as f64);
        let own = Settings {
            stages: settings.stages.iter().map(part).collect(),
            time: settings.time.map(|total| began + (total - began) / left),
            ..Settings::default()
        };
        Allowance::of(&own, self.stage, self.start.seconds)
    }

    pub fn next_window(&mut self) {
        *self = Self {
            stage: 0,
            start: self.now,
            now: self.now,
            window: self.window + 1,
            window_start: self.now.seconds,
            reserve: self.reserve,
        };
    }

    pub fn next_stage(&mut self) {
        self.stage += 1;
        self.start = self.now;
    }

    /// The share of the whole run that is done.
    pub fn fraction(&self, settings: &Settings) -> f64 {
        let stages = &settings.stages;
        let steps: Option<f64> = stages.iter().map(|stage| Some(stage.steps? as f64)).sum();
        let by_steps = steps.map(|steps| self.now.steps as f64 / steps);
        let seconds = settings
            .time
            .or(stages.iter().map(|stage| stage.time).sum());
        let by_time = seconds.map(|seconds| self.now.seconds / seconds);
        let by_stages = || {
            let done = (self.window * stages.len() + self.stage) as f64;
            (done + self.allowance(settings).fraction(self.in_stage()))
                / (stages.len() * settings.networks_in_time()) as f64
        };
        by_steps
            .into_iter()
            .chain(by_time)
            .reduce(f64::max)
            .unwrap_or_else(by_stages)
            .min(1.0)
    }

    /// Replaces what is left of the budget. The current stage ends here, and a copy of it leads
    /// the stages that share the new budget.
    ///
    /// The copy starts at `rate_now`, or at the optimizer's peak rate times the extension's share of
    /// the longer run if that is more: a long extension can learn, and a short one undoes little.
    pub fn extend(&mut self, settings: &mut Settings, extra: Allowance, rate_now: f64) {
        let mut ahead = settings.stages[self.stage..].to_vec();
        let part = |extra: f64, spent: f64| extra / (extra + spent);
        let by_steps = extra
            .steps
            .map(|steps| part(steps as f64, self.now.steps as f64));
        let by_time = extra.seconds.map(|seconds| part(seconds, self.now.seconds));
        let part = by_steps.into_iter().chain(by_time).fold(1.0, f64::min);
        let alike = settings.stages[..=self.stage]
            .iter()
            .filter(|stage| stage.optimizer == ahead[0].optimizer);
        let peak = alike.filter_map(|stage| stage.lr).reduce(f64::max);
        ahead[0].lr = peak.map(|peak| rate_now.max(peak * part));

        if let Some(steps) = extra.steps {
            share_steps(&mut ahead, steps);
        }
        for stage in &mut ahead {
            stage.steps = stage.steps.filter(|_| extra.steps.is_some());
            stage.time = None;
        }

        let taken = self.in_stage().steps;
        settings.stages[self.stage].steps = Some(taken);
        settings.stages[self.stage].time = None;
        settings
            .stages
            .truncate(self.stage + usize::from(taken > 0));
        // Earlier stages may have been bounded only by the total that is replaced here.
        for stage in settings.stages.iter_mut().filter(|stage| is_open(stage)) {
            stage.time =
                Some(self.start.seconds / self.stage as f64).filter(|&seconds| seconds > 0.0);
        }
        *self = Self {
            stage: settings.stages.len(),
            start: self.now,
            ..*self
        };
        settings.stages.extend(ahead);
        settings.time = extra.seconds.map(|seconds| self.now.seconds + seconds);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn settings(time: Option<f64>, stages: &[(Option<usize>, Option<f64>)]) -> Settings {
        let stage = |&(steps, time)| Stage {
            steps,
            time,
            lr: Some(0.01),
            ..Stage::default()
        };
        filled_in(&Settings {
            time,
            stages: stages.iter().map(stage).collect(),
            ..Settings::default()
        })
    }

    #[test]
    fn stages_share_the_time_and_pass_on_what_they_leave() {
        let seconds =
            |settings: &Settings, stage, start| Allowance::of(settings, stage, start).seconds;
        let mixed = settings(Some(40.0), &[(Some(100), None), (None, None)]);
        assert_eq!(
            (seconds(&mixed, 0, 0.0), seconds(&mixed, 1, 1.0)),
            (Some(20.0), Some(39.0))
        );
        let timed = settings(Some(10.0), &[(None, Some(10.0)), (None, Some(30.0))]);
        assert_eq!(
            (seconds(&timed, 0, 0.0), seconds(&timed, 1, 2.5)),
            (Some(2.5), Some(7.5))
        );
        assert_eq!(
            seconds(&settings(None, &[(None, None)]), 0, 0.0),
            Some(60.0)
        );
        assert_eq!(seconds(&settings(None, &[(Some(5), None)]), 0, 0.0), None);
        assert_eq!(
            seconds(&settings(None, &[(Some(5), None), (None, None)]), 1, 9.0),
            Some(60.0)
        );
    }

    #[test]
    fn the_schedule_follows_the_budget_that_will_end_the_stage() {
        let both = Allowance {
            steps: Some(100),
            seconds: Some(10.0),
        };
        assert_eq!(
            both.fraction(Spent {
                steps: 1,
                seconds: 0.5
            }),
            0.01
        );
        assert_eq!(
            both.fraction(Spent {
                steps: 1,
                seconds: 10.0
            }),
            1.0
        );
        assert_eq!(
            both.exhausted(Spent {
                steps: 99,
                seconds: 9.9
            }),
            None
        );
        assert_eq!(
            both.exhausted(Spent {
                steps: 99,
                seconds: 10.0
            }),
            Some(Stop::Time)
        );
    }

    #[test]
    fn an_extension_replaces_what_is_left() {
        let mut settings = settings(Some(60.0), &[(None, None)]);
        let mut position = Position {
            now: Spent {
                steps: 300,
                seconds: 5.0,
            },
            ..Position::default()
        };
        position.extend(
            &mut settings,
            Allowance {
                steps: Some(100),
                seconds: None,
            },
            1e-8,
        );
        assert_eq!(
            position.allowance(&settings),
            Allowance {
                steps: Some(100),
                seconds: None
            }
        );
        assert_eq!(
            (settings.stages[0].steps, settings.stages[1].lr),
            (Some(300), Some(0.0025))
        );
        position.extend(
            &mut settings,
            Allowance {
                steps: None,
                seconds: Some(2.0),
            },
            1e-8,
        );
        assert_eq!(
            position.allowance(&settings),
            Allowance {
                steps: None,
                seconds: Some(2.0)
            }
        );
    }
}
