//! The constants of marching in time. Arrays are by the number of coordinates, from one.

// Passes

/// The error at which `auto` stops. With one or two coordinates, further digits cost little.
pub const TOLERANCE: [f64; 4] = [1e-11, 1e-11, 1e-8, 1e-8];
/// The first pass must be cheap, and yet near enough to say something of the second.
pub const FIRST_TOLERANCE: [f64; 4] = [1e-5, 3e-3, 1e-2, 2e-2];
/// An equation of second order in time carries every error on as a wave, which must then be followed.
pub const FOR_WAVES: f64 = 0.1;
/// No slab is accepted with a larger error, whatever the hurry.
pub const LOOSEST: f64 = 0.1;
/// The tightest tolerance, as a share of the noise: the indicators then show only rounding.
pub const TIGHTEST: f64 = 3e-4;
/// A pass tightens the tolerance by at least and at most these factors. Less would not tell its
/// error, and more would not tell its cost.
pub const LEAST_TIGHTENING: f64 = 2.0;
pub const MOST_TIGHTENING: [f64; 4] = [1e4, 3e2, 2e1, 1e1];
/// Where no tighter pass fits in the time, one that is this much looser tells the first one's error.
pub const LOOSENING: f64 = 3.0;
/// A pass aims this many times below the tolerance, so that it is the last.
pub const MARGIN: f64 = 5.0;
/// The cost of a pass goes with about this power of its tightening, until that has been measured.
pub const COST_POWER: [f64; 4] = [0.12, 0.25, 0.6, 0.9];
/// A pass that does not end is lost, so it is planned for this share of the time that is left.
pub const TIME_SHARE: f64 = 0.6;
/// A first pass that is late, once it has used this share of the time that is left, loosens by this factor a slab.
pub const HURRY_AFTER: f64 = 0.15;
pub const HURRY: f64 = 1.1;
/// A pass that is any looser makes noise, which costs more to follow than the solution.
pub const MOST_HURRY: f64 = 3.0;
/// Passes that differ by more than this have parted, as chaos makes them, and their difference says nothing.
pub const SETTLED: f64 = 0.3;
/// The error goes with this power of the tolerance. It is taken low, lower after a rough onset, and never below the least.
pub const USUAL_ORDER: f64 = 0.85;
pub const ROUGH_ORDER: f64 = 0.5;
pub const LEAST_ORDER: f64 = 0.25;

/// A slab counts in that difference by this power of its length, since users look where things happen.
pub const LENGTH_POWER: f64 = 0.3;

// Blow-up

/// A pass that is blocked is repeated this many times tighter, until two end within this share of
/// one time, or the tolerance is the tightest.
pub const TO_CONFIRM: f64 = 30.0;
pub const SAME_TIME: f64 = 1e-3;
pub const TIGHTEST_TO_CONFIRM: f64 = 1e-9;
/// The shortest slab, as a share of its time: times within it then keep five digits.
pub const SHORTEST: f64 = 1e-11;
/// So many slabs of that length in a row are a blow-up.
pub const MOST_SHORTEST: usize = 8;

// Slabs

/// The degree in time: the least, and more for each digit of the tolerance.
pub const TIME_DEGREE: [[f64; 2]; 4] = [[8.0, 0.8], [4.0, 0.8], [2.5, 0.7], [2.0, 0.5]];
/// Where a try costs seconds, the first degrees in space too rise with each digit.
pub const SPACE_DEGREE_PER_DIGIT: f64 = 0.9;
/// The first slab's share of the time.
pub const FIRST_SLAB: f64 = 0.05;
/// A slab aims at this share of the tolerance, so that the next is seldom rejected.
pub const AIM: f64 = 0.3;
/// Its error goes with this share of its degree, as a power of its length.
pub const ORDER_SHARE: f64 = 0.9;
/// The factors on a slab's length: at least, at most, after a rejection, after Newton's method has
/// failed, and to reach a time at which it must end.
pub const LEAST_STRETCH: f64 = 0.1;
pub const MOST_STRETCH: f64 = 3.0;
pub const AFTER_REJECTION: f64 = 1.2;
pub const AFTER_DIVERGENCE: f64 = 0.3;
pub const STRETCH: f64 = 1.1;
/// A slab that is too long is refined in space too only if the error there is this many times larger.
pub const SPACE_FIRST: f64 = 2.0;
/// A slab is accepted as it is after this many tries.
pub const MOST_TRIES: usize = 40;
/// The error's power of the length is measured between tries that differ by this factor, from an error below this.
pub const ROUGH_SHORTENING: f64 = 0.85;
pub const ROUGH_ERROR: f64 = 0.4;
/// Below the first power an onset is rough. Below the second, a later slab is accepted as it is.
pub const ROUGH_POWER: f64 = 0.5;
pub const FUTILE_POWER: f64 = 0.25;
/// After a rough onset, the tolerance is divided by this power of the share of the time since.
pub const AGE_POWER: f64 = 0.3;
/// Slabs within this factor in length and weights share their factors, if those took this many operations for each weight.
pub const ALIKE: f64 = 1.25;
pub const WORTH_KEEPING: f64 = 3e5;
/// A box is merged or lowered if its misfit is then below this share of its part of the tolerance.
pub const COARSENING: f64 = 0.1;
/// Newton's method stops at this share of the tolerance, and no lower than this share of the noise.
pub const NEWTON_SHARE: f64 = 0.02;
pub const LEAST_NEWTON_SHARE: f64 = 3e-6;
/// Corrections that stop falling below this share are not worth new factors.
pub const STALLED_NEWTON_SHARE: f64 = 0.1;
/// In space and time, a scale falls by at most this factor from slab to slab.
pub const FADING: f64 = 0.7;
/// A field that fades keeps this share of its largest scale. On a line, following it further costs little.
pub const FLOOR: f64 = 1e-2;
pub const FLOOR_ON_A_LINE: f64 = 1e-40;
/// One that reaches 0 in a finite time cannot be followed so far. Slabs then crowd below this share of the time.
pub const FLOOR_AT_A_ZERO: f64 = 1e-9;
pub const CROWDED: f64 = 1e-6;

/// Data that clash too hard for Newton's method are eased in, within this share of tolerance × time.
/// The share that a slab meets grows by this factor, from no less than the least.
pub const INSTANT: f64 = 1e-3;
pub const FASTER_EASING: f64 = 2.0;
pub const LEAST_EASING: f64 = 1e-9;

// Steps

/// Past this order, the formulas are unstable for too many waves.
pub const MOST_ORDER: usize = 4;
/// The first step after an onset is this share of √tolerance × time, since a pressure is lost in much shorter ones.
/// While the steps after it differ by more than the tolerance it is shortened, down to this share of tolerance × time.
pub const FIRST_STEP: f64 = 0.05;
pub const ROUGH_STEP: f64 = 1e-2;
/// So many steps are then taken untested.
pub const SETTLING: usize = 2;
/// One step's error in time, as a share of the tolerance, since those errors add up.
pub const STEP_SHARE: f64 = 0.1;
/// A step is shortened if its error is this many times that. If the next has more than this share of
/// its error, the tolerance gives way, by no more than the most, and comes back by a factor a step.
pub const POOR_STEP: f64 = 1.5;
pub const FUTILE_GAIN: f64 = 0.6;
pub const MOST_SLACK: f64 = 10.0;
pub const SLACK_FADING: f64 = 0.9;
/// Factors serve for steps whose rates are within this factor.
pub const ALIKE_RATES: f64 = 1.25;
/// A residual is taken to last for this share of the time since the onset, but no more than so many steps:
/// over more, what a change of mesh leaves in it would outweigh the rest.
pub const LASTING: f64 = 0.3;
pub const LASTING_STEPS: f64 = 6.0;
/// As [`SMOOTH`](super::patches::SMOOTH). A higher degree serves a moving solution for longer than a split.
pub const STEP_SMOOTH: f64 = 0.6;
/// As [`COARSENING`].
pub const STEP_COARSENING: f64 = 0.02;
/// The error in space, as a share of the outermost modes.
pub const TAIL_SHARE: f64 = 0.4;
/// A step is taken again only if its error is this many times too large: that costs a factorisation.
pub const REJECTED: f64 = 3.0;
pub const MOST_LEG_TRIES: usize = 12;
/// The mesh is checked after so many steps, and refined for where the solution will be after so many more.
pub const CHECK_EVERY: usize = 4;
pub const STEPS_AHEAD: f64 = 8.0;
/// A leg has at most so many steps, and at least so many across a bump in the data.
pub const LEG_STEPS: f64 = 200.0;
pub const LEAST_LEG_STEPS: f64 = 6.0;
/// What new factors cost, in solves and in steps. A step grows once that has paid, or by this factor at once.
pub const SOLVES_PER_FACTORISATION: usize = 30;
pub const STEPS_PER_FACTORISATION: f64 = 20.0;
pub const ALWAYS_WORTH: f64 = 3.0;
pub const MOST_STEP_STRETCH: f64 = 10.0;
/// Newton's method stops at this share of a step's tolerance. Where it needs more factorisations, a shorter step is quicker.
pub const STEP_NEWTON_SHARE: f64 = 0.2;
pub const STEP_FACTORISATIONS: usize = 2;
/// Old factors serve for so many solves of a step, while each leaves no more than this share.
pub const MOST_CHORDS: usize = 7;
pub const SLOWEST_CHORD: f64 = 0.7;
/// That share is raised to this power at each step that does not measure it, from no less than the least (Hairer and Wanner).
pub const DOUBT: f64 = 0.8;
pub const LEAST_CONTRACTION: f64 = 1e-8;
/// A step that ends at a jump reads its data earlier by this share of its time: some roundings.
pub const BEFORE_JUMP: f64 = 1e-14;
/// Up to so many steps are stored as a slab of up to this degree, which misses this share of the tolerance.
pub const STORED_STEPS: usize = 32;
pub const STORED_DEGREE: u8 = 8;
pub const STORED_SHARE: f64 = 0.1;
/// As [`LENGTH_POWER`]. Steps crowd far more after an onset than slabs do.
pub const STEP_LENGTH_POWER: f64 = 0.7;

// Conservation laws

/// The viscosity is this share of length × speed × tolerance.
pub const VISCOSITY: f64 = 0.06;
pub const FIRST_VISCOUS_TOLERANCE: f64 = 6e-2;
/// A smeared jump must be resolved this well, or it rings.
pub const VISCOUS_TOLERANCE: f64 = 2e-3;
/// A shock's error goes with the root of the viscosity and a contact's with its fourth root, and
/// the number of slabs with its inverse.
pub const VISCOUS_ORDER: f64 = 0.35;
pub const VISCOUS_COST_POWER: f64 = 1.1;
pub const MOST_VISCOUS_TIGHTENING: f64 = 5.0;
