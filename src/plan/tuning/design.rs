//! The constants of families, optima and eigenvalues. Arrays are by the number of coordinates, from one.

// Families of shapes

/// The first degree along the parameter. It is doubled while its error is over this share of the mesh's.
pub const FAMILY_DEGREE: usize = 2;
pub const FAMILY_SHARE: f64 = 0.5;
/// The time of a solve goes with this power of its weights.
pub const COST_POWER: f64 = 1.3;

// Optima

/// The error of the first solves, and its factor in each round.
pub const FIRST_GOAL: [f64; 4] = [1e-7, 1e-4, 3e-3, 1e-2];
pub const TIGHTENING: [f64; 4] = [1e-2, 3e-2, 0.15, 0.3];
/// Rounding allows no smaller one.
pub const LEAST_GOAL: f64 = 1e-10;
/// By its number of arguments: the degrees of a chosen field in each round. Its cost goes with their number of terms.
pub const DEGREES: [&[usize]; 2] = [&[2, 5, 9, 15, 23, 32], &[2, 4, 6, 9, 12, 15]];
/// The step of a central difference on one mesh, and the noise of what it differences.
pub const DIFFERENCE: f64 = 1e-4;
pub const ROUNDING: f64 = 1e-12;
/// Where the cost is not seen to curve, the first step is this long. Where it is, at most this long.
pub const BLIND_STEP: f64 = 0.3;
pub const LONGEST_STEP: f64 = 1e3;
/// A difference is seen if it is this many times its noise.
pub const ABOVE_NOISE: f64 = 30.0;
/// A step must gain this share of what it promises. It is halved at most so often.
pub const ARMIJO: f64 = 1e-4;
pub const HALVINGS: usize = 12;
/// Powell's damping keeps this share of the curvature along a step.
pub const KEPT_CURVATURE: f64 = 0.2;
/// The steps of one round. A cost that still falls after them has no least value in reach.
pub const MOST_STEPS: usize = 150;
/// Nor has one that takes an unknown this many times its scale away.
pub const FARTHEST: f64 = 1e15;
/// A point without slope is left by this step along any unknown in which the cost curves down.
pub const OFF_SADDLE: f64 = 0.1;
/// A constraint that varies with the coordinates is held at so many points, and checked at four times as many.
pub const HELD_POINTS: [usize; 4] = [129, 400, 600, 600];
/// The share of its size by which a constraint may be missed in a result, beside the error of the solves.
pub const FEASIBLE: f64 = 1e-6;
/// A tighter round has at most this share of the error of the one before.
pub const SHARE_OF_CHANGE: f64 = 0.3;
/// A round is begun if there is this many times as much time as the last one took.
pub const ROUND_COST: f64 = 1.0;

// Eigenvalues

/// Modes are found beyond those asked for: these many, and this share more. They show what is next, and speed up the rest.
pub const SPARE_MODES: usize = 2;
pub const SPARE_SHARE: f64 = 0.3;
/// The Krylov space has at most so many vectors, and so many for each mode. It is restarted at most so often.
pub const LEAST_BASIS: usize = 80;
pub const BASIS_PER_MODE: usize = 6;
pub const RESTARTS: usize = 6;
/// A mode is iterated until its residual is this share of the last error of the mesh.
pub const ITERATION_SHARE: f64 = 1e-4;
/// The first mesh is halved towards the layer of a bound state at most so often, which reaches a millionth of a box.
pub const MOST_HALVINGS: usize = 20;
/// The shift comes up from far below by this factor on its distance, at most so often.
pub const APPROACH: f64 = 0.1;
pub const MOST_SHIFTS: usize = 40;
/// It ends below the lowest eigenvalue by this share of the range of those found.
pub const CLEARANCE: f64 = 0.3;
/// For `near`, it lies at these shares of a gap by turns, so that it never sits on an eigenvalue twice.
pub const PLACES_IN_GAP: [f64; 2] = [0.41, 0.57];
/// A vector of which less is left beside the others adds nothing to them.
pub const DEPENDENT: f64 = 1e-9;
/// Eigenvalues count as one multiple one within this share of their distance from the shift, and these many of their errors.
pub const SAME: f64 = 1e-9;
pub const WITHIN_ERRORS: f64 = 10.0;
/// A mode's error is taken to spread to no farther eigenvalues than this share of that distance.
pub const CLUSTER: f64 = 0.02;
