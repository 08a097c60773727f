//! The constants of the estimate of a network's error.

/// The share of a time budget that training leaves for it.
pub const TIME_SHARE: f64 = 0.1;
/// Patches are so much faster than a network that a long budget leaves only this time and this share.
pub const FIRST_SECONDS: f64 = 1.0;
pub const LATER_SHARE: f64 = 0.025;
/// Under a step budget it gets a share of the operations instead, so that it is the same on any machine.
pub const WORK_SHARE: f64 = 0.1;
/// The operations of a first-order step, for each weight and point.
pub const WORK_PER_WEIGHT: f64 = 60.0;
/// Less than this would not pay for compiling the patches.
pub const LEAST_WORK: f64 = 1e8;
/// The patches are refined until they are this many times more accurate than the network.
pub const MARGIN: f64 = 10.0;
/// The points at which the two are compared. They give a mean square to a few percent.
pub const POINTS: usize = 4096;
pub const POINTS_AT_ONE_TIME: usize = 256;
/// A field whose spread is below this share of its size is constant.
pub const CONSTANT: f64 = 1e-7;
/// With a stated tolerance, it is made whenever the steps have grown by this factor.
pub const STEP_RATIO: f64 = 1.3;
/// Without an estimate, a residual of this share of its scale still shows that a network has failed.
pub const FAILED_RESIDUAL: f64 = 0.1;
/// Where patches find no solution, so does one of this share.
pub const DOUBTED_RESIDUAL: f64 = 1e-5;
/// A loss this many times that of residuals as large as their scales has diverged.
pub const DIVERGED: f64 = 1e30;
