//! The constants of fitting unknowns to data.

/// The weight of the data in the fields' own solve, from soft to hard. Soft fields pass near the
/// data whatever the unknowns are, which forgives a poor guess. At the last weight they bend by its square.
pub const SOFT: [f64; 4] = [3.0, 0.5, 0.1, 0.02];
pub const HARD: f64 = 1e-5;
/// How well soft fields are solved for, and with how many factorisations at most.
pub const SOFT_NOISE: f64 = 1e-4;
pub const SOFT_FACTORISATIONS: usize = 30;
/// The search begins once the solution at the guess is this accurate.
pub const SEARCH_TOLERANCE: f64 = 1e-3;
/// Where the guess has no solution, it begins once refinement moves the soft fields by less than this.
pub const SOFT_CHANGE: f64 = 0.05;
/// A fit is poor if its misfit is above this share of the data's spread, and beyond doubt below this one.
pub const POOR: f64 = 0.25;
pub const GOOD: f64 = 1e-4;
/// A poor fit tries up to this many other starts, each unknown within this factor of its guess.
pub const STARTS: usize = 12;
pub const START_FACTOR: f64 = 10.0;
/// Each further start must have this many times the time of the first one left.
pub const TIME_FOR_A_START: f64 = 6.0;

/// Levenberg and Marquardt's damping, on columns of length 1: the first, its factor, and the most.
pub const FIRST_DAMPING: f64 = 1e-4;
pub const DAMPING_FACTOR: f64 = 6.0;
pub const MOST_DAMPING: f64 = 1e5;
/// A descent ends once a full step would gain less than this share of the misfit, or after so many steps.
pub const SOFT_GAIN: f64 = 1e-3;
pub const HARD_GAIN: f64 = 1e-11;
pub const SOFT_STEPS: usize = 15;
pub const HARD_STEPS: usize = 100;
/// One that can gain no more has settled if the step would move it by less than this many standard errors.
pub const SETTLED: f64 = 0.02;
/// No level of noise is taken below this share of the data's spread. The solution is no more accurate.
pub const LEAST_NOISE: f64 = 1e-8;
/// A quantity gets a level of its own if it has this many more readings than there are unknowns.
pub const SPARE_READINGS: f64 = 3.0;

/// An unknown stops this share of its interval short of a bound, where its weight still has a slope.
pub const ON_BOUND: f64 = 1e-12;
/// The longest step of a logarithm. A longer one may land where the data no longer feel the unknown.
pub const LOG_STEP: f64 = 2.0;
/// The relative step of central differences.
pub const DIFFERENCE: f64 = 1e-5;
/// A combination of unknowns that moves the data by less than this share of the best one is free,
/// and so is an unknown that has this share in it.
pub const FREE: f64 = 1e-6;
pub const PART_OF_FREE: f64 = 1e-3;

/// A model does not fit if its reduced χ² is above 1 by this many of its own deviations, and above this.
pub const CHI_DEVIATIONS: f64 = 5.0;
pub const LEAST_CHI: f64 = 2.0;
/// Nor does it if neighbouring misfits are correlated by this many deviations, and by this much.
pub const PATTERN_DEVIATIONS: f64 = 4.0;
pub const LEAST_PATTERN: f64 = 0.7;

// Exact data

/// A condition that stands for data is read at so many points.
pub const EXACT_POINTS: usize = 48;
/// Conditions of which one is too many give way by this factor on their weight.
pub const WEAK: f64 = 1e-6;
/// They are met if they miss by no more than this share of their size, beside the error of the mesh.
pub const MET: f64 = 1e-6;
/// The relative step by which a solution is nudged, for the slopes of whatever reads it.
pub const NUDGE: f64 = 1e-7;

// Unknown functions

/// The share of a field's extent by which its waves reach past each end.
pub const MARGIN: f64 = 0.25;
/// The waves along each coordinate for boundary values that the spec leaves to the data.
pub const BOUNDARY_WAVES: usize = 10;
/// The Matérn spectra that are tried: the half waves across the range at which they bend, and their smoothness.
pub const BENDS: [f64; 6] = [0.5, 1.0, 2.0, 4.0, 8.0, 16.0];
pub const SMOOTHNESS: [f64; 3] = [1.5, 4.0, 30.0];
/// The function's variation about its mean is tried in steps of this factor, between these multiples of its scale.
pub const SIZE_STEP: f64 = 1.1;
pub const SIZES: [f64; 2] = [1e-9, 1e3];
/// It is raised until −2 log of the evidence is this much worse, since too small a size would give false confidence.
/// An earlier choice stands until it is worse by this much.
pub const CAUTION: f64 = 0.5;
pub const STANDS: f64 = 0.8;
/// The deviation of its mean, in its scale.
pub const MEAN_DEVIATION: f64 = 100.0;
/// Its descent ends at this gain in χ², and refinement at this share of the noise.
pub const SMOOTH_GAIN: f64 = 1e-4;
pub const NOISE_SHARE: f64 = 1e-3;

/// Its uncertainty is a mean over so many points. It is relative to its spread if that is this many times larger, and else to its size.
pub const FIELD_POINTS: usize = 256;
pub const PLAIN_SPREAD: f64 = 1.0;

// Shooting

/// A trial is given up at this many times the work of the dearest before it, or of one that takes no time to speak of.
/// A step has then left the well-posed problems, as to a negative diffusivity, and a shorter one is tried.
pub const DEARER: f64 = 20.0;
pub const LEAST_WORK: f64 = 1e7;

/// By the number of coordinates: the error of the first solves, and its factor in each round.
pub const FIRST_GOAL: [f64; 4] = [1e-6, 1e-4, 3e-3, 1e-2];
pub const TIGHTENING: [f64; 4] = [1e-3, 3e-2, 0.15, 0.3];
/// A round is begun if there is time for this many of the last one's iterations.
pub const ROUND_COST: f64 = 6.0;
/// The step of a difference is taken again if it moves the data by more than this factor too much or too little.
/// It is at most this share of the unknown's weight.
pub const STEP_MISS: f64 = 10.0;
pub const WIDEST_STEP: f64 = 0.2;
/// A fit of all times at once that is not this accurate has this share of the time that is left. Then marches take over.
pub const PROMISING: f64 = 1e-2;
pub const PATIENCE: f64 = 0.4;
