//! The line search for the strong Wolfe conditions (Nocedal and Wright, algorithms 3.5 and 3.6).

use candle_core::{DType, Tensor};

use super::{Optimizer, Step};
use crate::diagnostic::Result;
use crate::engine::Objective;
use crate::linalg::{dot, weighted_sum};

/// A step must gain this share of what the first slope promises,
const DECREASE: f64 = 1e-4;
/// and end on a slope of at most this share of the first.
const CURVATURE: f64 = 0.9;
const TRIALS: usize = 25;

/// Weights, with the loss and gradient there.
pub struct Point {
    pub weights: Tensor,
    pub loss: f64,
    /// In f64, like every vector here but the weights.
    pub gradient: Tensor,
    /// The gradient's squared length.
    steepness: f64,
}

impl Point {
    pub fn new(objective: &mut dyn Objective, weights: Tensor) -> Result<Self> {
        let gradient = objective.gradient(&weights)?.to_dtype(DType::F64)?;
        Ok(Self {
            weights,
            loss: objective.last_value()?,
            steepness: dot(&gradient, &gradient)?,
            gradient,
        })
    }

    /// The multiple of the gradient that would bring a single linear residual to zero.
    pub fn natural_length(&self) -> f64 {
        2.0 * self.loss / self.steepness
    }
}

/// A step that lowered the loss.
pub struct Move {
    /// As a multiple of the direction.
    pub length: f64,
    pub step: Tensor,
    /// The gradient's change over the step.
    pub change: Tensor,
}

/// The loss and its slope at one length.
#[derive(Clone, Copy)]
struct Sample {
    length: f64,
    loss: f64,
    slope: f64,
}

/// A way to choose directions, which learns from the search along each.
pub trait Method: Send {
    fn direction(&mut self, objective: &mut dyn Objective, start: &Point) -> Result<Tensor>;

    /// `moved` is None if the search found no lower point.
    fn learn(&mut self, start: &Point, moved: Option<Move>) -> Result<()>;

    fn save(&self) -> Result<Vec<(String, Tensor)>>;

    fn load(&mut self, state: &[(String, Tensor)]) -> Result<()>;
}

pub struct LineSearch<M> {
    method: M,
    /// Where it ended, to save the next step a gradient. That gradient would have the same bits,
    /// so this is no state to save.
    end: Option<Point>,
}

impl<M: Method + 'static> LineSearch<M> {
    pub fn by(method: M) -> Box<dyn Optimizer> {
        Box::new(Self { method, end: None })
    }
}

impl<M: Method> Optimizer for LineSearch<M> {
    fn step(
        &mut self,
        objective: &mut dyn Objective,
        weights: &mut Tensor,
        _rate: f64,
    ) -> Result<Step> {
        let start = match self.end.take() {
            Some(end) if end.weights.id() == weights.id() => end,
            _ => Point::new(objective, weights.clone())?,
        };
        if !(start.steepness + start.loss).is_finite() {
            return Ok(Step::new(f64::NAN, false));
        }
        if start.steepness != 0.0 {
            let direction = self.method.direction(objective, &start)?;
            let (moved, end) = search(objective, &start, &direction, weights)?.unzip();
            self.end = end;
            self.method.learn(&start, moved)?;
        }
        Ok(Step::new(start.loss, self.end.is_some()))
    }

    fn loss_changed(&mut self) {
        self.end = None;
    }

    fn save(&self) -> Result<Vec<(String, Tensor)>> {
        self.method.save()
    }

    fn load(&mut self, state: &[(String, Tensor)]) -> Result<()> {
        self.end = None;
        self.method.load(state)
    }
}

/// Moves `weights` along `direction`, trying its own length first. If the trials run out it
/// takes the lowest point, and if none was lower it moves nothing.
pub fn search(
    objective: &mut dyn Objective,
    start: &Point,
    direction: &Tensor,
    weights: &mut Tensor,
) -> Result<Option<(Move, Point)>> {
    let slope = dot(&start.gradient, direction)?;
    if !(slope < 0.0 && slope.is_finite()) {
        return Ok(None);
    }
    let origin = start.weights.to_dtype(DType::F64)?;
    let mut low = Sample {
        length: 0.0,
        loss: start.loss,
        slope,
    };
    // Once there is a `high`, an acceptable length lies between it and `low`.
    let (mut high, mut best, mut length) = (None::<Sample>, None, 1.0);
    for _ in 0..TRIALS {
        let moved = weighted_sum(1.0, &origin, length, direction)?.to_dtype(weights.dtype())?;
        let point = Point::new(objective, moved)?;
        let sample = Sample {
            length,
            loss: point.loss,
            slope: dot(&point.gradient, direction)?,
        };
        let enough = sample.loss <= start.loss + DECREASE * length * slope;
        if enough && sample.loss < low.loss && sample.slope.is_finite() {
            if sample.slope * (length - low.length) >= 0.0 {
                high = Some(low);
            }
            (low, best) = (sample, Some(point));
            if sample.slope.abs() <= -CURVATURE * slope {
                break;
            }
        } else {
            high = Some(sample);
        }
        length = high.map_or(4.0 * length, |high| between(low, high));
    }
    let Some(end) = best else { return Ok(None) };
    let change = (&end.gradient - &start.gradient)?;
    *weights = end.weights.clone();
    let moved = Move {
        length: low.length,
        step: (direction * low.length)?,
        change,
    };
    Ok(Some((moved, end)))
}

/// The minimum of the cubic through two samples, kept off both ends.
fn between(low: Sample, high: Sample) -> f64 {
    const MARGIN: f64 = 0.1;
    let span = high.length - low.length;
    let (first, last) = (low.slope * span, high.slope * span);
    let bend = first + last - 3.0 * (high.loss - low.loss);
    let root = (bend * bend - first * last).sqrt();
    let share = 1.0 - (last + root - bend) / (last - first + 2.0 * root);
    let share = match share.is_finite() {
        true => share.clamp(MARGIN, 1.0 - MARGIN),
        false => MARGIN,
    };
    low.length + share * span
}
