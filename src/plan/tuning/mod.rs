//! Every constant behind a choice that the settings leave open, with its reason.

pub mod audit;
pub mod design;
pub mod fit;
pub mod march;
pub mod patches;

// Budgets

/// The time of a run that states no budget: as long as a person waits at a terminal.
pub const DEFAULT_SECONDS: f64 = 60.0;
/// The most work that a killed run loses.
pub const CHECKPOINT_SECONDS: f64 = 60.0;
/// Beside a step budget, time hurries the schedule only once this share of it is gone. A limit
/// that is far away then leaves the run's bits independent of the clock.
pub const GRACE: f64 = 0.1;

// The optimizer

/// The relative residual at which `auto` stops: about what a minute reaches on a smooth problem.
pub const TOLERANCE: f64 = 1e-8;
/// The same for a budget over the default, which asks for more digits.
pub const LONG_TOLERANCE: f64 = 1e-10;
/// On a CPU, past this many weights a step of `lm` is too slow for a default, and two of its matrices no
/// longer fit in the solver's memory.
pub const MANY_WEIGHTS: usize = 8000;
/// From this many coordinates on, a few frequencies cover too few directions to be of use, and
/// first-order steps on small batches win.
pub const MANY_COORDINATES: usize = 8;

/// The defaults of SOAP's own paper. Gradients here shrink by many decades, and a second moment that remembers the first
/// ones for thousands of steps leaves the later ones unscaled.
pub const SOAP_BETAS: [f64; 2] = [0.95, 0.95];
pub const SOAP_FREQUENCY: usize = 10;
/// Table 5 of the Scaled Muon paper, for both Muons.
pub const PUBLISHED_NEWTON_SCHULZ: usize = 30;

/// Patches that give up hand over to a network if this share of the budget is left.
pub const BUDGET_TO_HAND_OVER: f64 = 0.25;

// Weights

/// An equation's residual is smoothed on its way into the solution, and a condition's is not.
pub const CONDITION_WEIGHT: f64 = 10.0;
/// Residuals count less within this share of the domain's size from a singular point.
pub const SOFTENED_SHARE: f64 = 0.15;
/// An equation is scaled down where a coefficient with a pole exceeds this multiple of its median.
pub const POLE_ONSET: f64 = 4.0;
/// The points over which that median is taken. It need only be right within a small factor.
pub const POLE_POINTS: usize = 33;
/// The last time counts at least `exp(-MOST_DECAY)` times as much as the first, so that it is still trained.
pub const MOST_DECAY: f64 = 4.0;
/// The defaults of `causal`, as in the Scaled Muon paper.
pub const CAUSAL_CHUNKS: usize = 32;
pub const CAUSAL_TOLERANCE: f64 = 1.0;

// The first layer of sines

/// Frequencies are drawn from a normal distribution, whose tails reach the rest of the spectrum.
pub const FREQUENCY_SHARE: f64 = 0.8;
/// The least spread in time or a parameter, and in space. Slower sines are nearly linear, and so alike.
pub const LEAST_TIME_FREQUENCY: f64 = 1.0;
pub const LEAST_FREQUENCY: f64 = 1.5;
/// The Muons learn fine detail best from faster sines.
pub const LEAST_GATED_FREQUENCY: f64 = 3.0;

// The network of a second-order stage

/// A step costs the cube of the size, so a network that can grow starts small.
pub const GROWING_WIDTH: usize = 8;
pub const FIXED_WIDTH: usize = 16;
/// Fields share most of their features, so each of the first few adds only a little width.
pub const WIDTH_PER_FIELD: usize = 2;
pub const MOST_EXTRA_FIELDS: usize = 4;
/// Fronts need depth. Waves need many sines, and few layers to mix them.
pub const GROWING_DEPTH: usize = 5;
pub const WAVE_DEPTH: usize = 3;
/// Sines for each unit of width: for a wave, one more for each so much of its frequency, and at most.
pub const WAVE_SINES: f64 = 3.0;
pub const FREQUENCY_PER_SINE: f64 = 8.0;
pub const MOST_SINES: f64 = 5.0;

// Its growth and its end

/// Validations between two reviews: enough that one unlucky draw of points does not look like a stall.
pub const VALIDATIONS_PER_REVIEW: usize = 10;
/// The validation loss has stalled when it falls by less than this factor between reviews.
pub const STALLED: f64 = 1.5;
/// Within the tolerance, training goes on while the loss falls by this factor between reviews.
pub const STILL_GAINING: f64 = 4.0;
/// A stall within this factor of the tolerance ends the stage: a larger network would gain half a digit.
pub const NEARLY_WITHIN: f64 = 4.0;
/// The steps that a network gets before it may grow: after a stall, and without one.
pub const STEPS_BEFORE_STALL: usize = 40;
pub const STEPS_BEFORE_GROWTH: usize = 120;
/// The steps that the larger network must still get to repay its cost: after a stall, and without one.
pub const FEWEST_STEPS_LEFT: f64 = 80.0;
pub const PLENTY_OF_STEPS_LEFT: f64 = 400.0;
/// Each growth widens by this factor, which gives about 1.6 times the weights.
pub const WIDENING: f64 = 1.27;
/// A step's time goes with this power of the weights: between the Jacobian's 2 and the factor's 3.
pub const STEP_COST_POWER: f64 = 2.5;
/// A step budget does not say how long its user will wait.
pub const MOST_WEIGHTS_UNTIMED: usize = 2500;

// Points

/// With fewer residuals for each weight, the network fits its points and not the equation.
pub const ROWS_PER_WEIGHT: f64 = 3.5;
/// Past [`MANY_WEIGHTS`], `lm` factors `JJᵀ`, whose cost this bounds.
pub const ROWS_OF_MANY_WEIGHTS: f64 = 2000.0;
/// Fewer points leave gaps even on a line.
pub const FEWEST_POINTS: f64 = 64.0;
pub const FEWEST_BATCH: usize = 32;
/// A boundary's points lie about as close as those inside, and it has several sides.
pub const CONDITION_DENSITY: f64 = 5.0;
/// An equation has at least this many times the points of a condition, so that it sets the cost.
pub const INSIDE_PER_CONDITION: f64 = 3.0;
/// Enough draws that both ends of an interval are among them.
pub const END_POINTS: usize = 8;
/// A hard condition is only measured.
pub const HARD_POINTS: usize = 8;
/// A step takes all observations up to this number, and past it a fresh share of them.
pub const MOST_OBSERVATIONS: usize = 4096;
/// Adaptive points are drawn from a pool of this many times their number.
pub const POOL: usize = 8;
/// Validation takes this many times the points of a step, so that its noise is below a step's gain.
pub const VALIDATION_POINTS: usize = 4;

// First-order stages

/// A size of network and batch.
#[derive(Clone, Copy)]
pub struct Rung {
    pub width: usize,
    pub blocks: usize,
    pub points: usize,
    /// The steps that it needs to beat the rung below.
    pub steps: f64,
}

const fn rung(width: usize, blocks: usize, points: usize, steps: f64) -> Rung {
    Rung {
        width,
        blocks,
        points,
        steps,
    }
}

pub const LADDER: [Rung; 7] = [
    rung(16, 1, 256, 0.0),
    rung(32, 1, 256, 5e3),
    rung(32, 2, 512, 20e3),
    rung(48, 2, 768, 80e3),
    rung(64, 3, 1024, 120e3),
    rung(128, 3, 2048, 150e3),
    rung(256, 3, 2048, 200e3),
];
/// Where launches take most of a step, a rung pays anyway if it gets this share of the smallest one's steps.
pub const NEARLY_FREE: f64 = 0.6;
/// A step budget does not say how long its user will wait, so it gets this rung.
pub const UNTIMED_RUNG: usize = 2;
/// The blocks of a `pirate` of stated width: a study of widths must not see the depth move with the budget.
pub const STATED_WIDTH_BLOCKS: usize = 3;
/// With many coordinates, the first layer sees only as many directions as it has neurons.
pub const WIDTH_PER_COORDINATE: f64 = 2.5;
pub const MOST_WIDTH: usize = 1024;
/// The learning rate is `RATE` at `RATE_STEPS` steps, and falls with their root to the Scaled Muon
/// paper's 1e-3. Short runs need more to get anywhere, and diverge above `MOST_RATE`.
pub const RATE: f64 = 3e-3;
pub const RATE_STEPS: f64 = 1e5;
pub const LEAST_RATE: f64 = 1e-3;
pub const MOST_RATE: f64 = 5e-3;
/// Past this many coordinates the rate falls in proportion: a step moves a neuron by the rate for each input.
pub const FULL_RATE_COORDINATES: f64 = 10.0;
/// Past this many a rung needs more steps in proportion: a batch says little about each direction.
pub const FEW_STEPS_COORDINATES: f64 = 25.0;

// The cost of a step

/// The fused engine in f32 on two cores, and what drawing points and waking threads add.
pub const CPU_FLOPS: f64 = 200e9;
pub const CPU_STEP_SECONDS: f64 = 50e-6;
/// Assumed: the share of a GPU's best product that a whole step reaches, and what its launches take.
pub const GPU_SHARE: f64 = 0.5;
pub const GPU_STEP_SECONDS: f64 = 1e-3;
/// A step of `lm` launches about as much as this many first-order steps, with its corrections.
pub const GPU_LM_STEPS: f64 = 6.0;
/// With this many seconds a network grows until a GPU gains.
pub const GROWS_FOR_A_GPU: f64 = 10.0;
/// The matrix sign's operations for each weight and unit of width.
pub const SIGN_FLOPS: f64 = 40.0;

// Guesses

pub const GUESS_POINTS: usize = 1024;
/// A guess only has to pick a branch. This is a mean square, relative to the field's scale.
pub const GUESS_LOSS: f64 = 1e-5;
/// Up to this many weights, the few steps of `lm` cost less than the many of `lbfgs`.
pub const GUESS_LM_WEIGHTS: usize = 2000;
pub const GUESS_LM_STEPS: usize = 40;
pub const GUESS_LBFGS_STEPS: usize = 300;
