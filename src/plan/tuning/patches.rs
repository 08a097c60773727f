//! The constants of the solver for patches. Arrays are by the number of coordinates, from one.

/// The error at which `auto` stops.
pub const TOLERANCE: f64 = 1e-9;

// Degrees

/// High enough that a spectrum shows its decay; lower where a box's cost grows with a higher power of it.
pub const FIRST_DEGREE: [u8; 4] = [12, 8, 5, 4];
/// Past this, two boxes cost less than one for the same error.
pub const LAST_DEGREE: [u8; 4] = [24, 18, 12, 8];
/// On a cut patch, higher modes are too nearly dependent.
pub const LAST_CUT_DEGREE: u8 = 12;
/// Towards a singular point, boxes need ever lower degrees.
pub const LEAST_DEGREE: u8 = 4;
/// The highest derivative must still have a few modes.
pub const DEGREE_OVER_ORDER: u8 = 3;
/// Waves lose their phase from box to box, least at a high degree.
pub const WAVE_DEGREE: [u8; 4] = [20, 16, 10, 6];
/// The radians of a wave in half a box, for each degree. Convergence sets in below 1.
pub const RADIANS_PER_DEGREE: f64 = 0.45;
/// Nodes past the degree, along each axis. They see the residual that the test functions miss.
pub const EXTRA_NODES: usize = 3;

// The first mesh

/// The widths of an outflow layer that a box resolves, for each degree.
pub const LAYER_WIDTHS: f64 = 2.0;
/// A table with more knots than this along an axis is taken as a smooth function.
pub const MOST_KNOTS: usize = 66;
/// Jumps along one coordinate are told apart down to 2⁻³⁰ of it, within this many boxes.
pub const ROOT_HALVINGS: usize = 30;
pub const ROOT_SEARCH: usize = 50_000;
/// Shapes, peaks, waves and layers each add at most this many nodes to the tree.
pub const MOST_FEATURE_BOXES: usize = 8000;
/// Initial data add at most this many. The indicator does the rest.
pub const MOST_START_BOXES: usize = 200;
/// No box is halved below this share of the extent to follow a surface or a peak.
pub const SMALLEST_FEATURE: f64 = 1e-6;
/// A surface faces one way in a box if a component of its normal turns no further back than this.
pub const ONE_WAY: f64 = 0.1;
/// Around a small body the solution varies over its radius, so a box there is at most this many radii long.
pub const MOST_BEND: f64 = 5.0;
/// A bump is seen if its exponent falls by less than the margin over this part of a box.
pub const PEAK_SAMPLES: f64 = 8.0;
pub const PEAK_MARGIN: f64 = 2.0;
/// Further below its top than this exponent, a bump's flank is left to the indicator.
pub const PEAK_DEPTH: f64 = 4.0;

/// A warm start takes the other run's mesh with degrees lower by this, since Newton's first steps need no more.
pub const WARM_DEGREES: u8 = 3;

// Geometry

/// The share of the extent below which no box is split: positions then keep six digits within a box.
pub const THINNEST: f64 = 1e-10;
/// The share of a coordinate's size that takes a point off a surface: some hundred roundings.
pub const NUDGE: f64 = 1e-13;
/// Gauss's nodes stop short of the ends by about this share.
pub const HULL_MARGIN: f64 = 0.03;
/// A mode of which less is left on a cut patch, beside the lower ones, is no test function.
pub const DEPENDENT: f64 = 1e-13;
/// A fit to a cut patch keeps its coefficients within the inverse of this.
pub const RIDGE: f64 = 1e-10;
/// Projectors of whole boxes that are kept while no mesh uses them.
pub const MOST_PROJECTORS: usize = 64;
/// Listed points that share a block of rows.
pub const POINTS_PER_SITE: usize = 64;

// Weights

/// The extra weight of a residual's mean and first moments. It makes the method conservative, without
/// which slender bodies are too stiff and flows lose mass.
pub const EMPHASIS: f64 = 1e3;
/// A larger ratio between weights costs the solve too many digits.
pub const MOST_EMPHASIS: f64 = 1e6;
/// With more than this, a march of second order in time feeds its errors into growing waves.
pub const MOST_EMPHASIS_ON_WAVES: f64 = 3.0;
/// A derivative multiplies a mode by about this power of its degree.
pub const MODE_POWER: f64 = 1.0;
/// A sliver of a face still ties its two sides together.
pub const LEAST_SHARE: f64 = 1e-4;
/// An integral in a term is cut at so many jumps at most. Each piece adds nodes that every row then reads.
pub const MOST_JUMPS_IN_INTEGRALS: usize = 16;
/// Unknowns that are held lighten a row by this factor at most, or an equation would lose its weight as all its coefficients shrink.
pub const HELD_UNKNOWNS: f64 = 30.0;
/// Data must not bend the equations.
pub const OBSERVATION_WEIGHT: f64 = 1e-2;
/// A field's scale is at least this share of its level, and of the size at which it would matter.
pub const FLAT: f64 = 1e-3;
/// The same share for a pressure in a slab, whose error goes with one over the slab's length.
pub const IMPULSE: f64 = 0.3;
/// That error is not carried into the next slab, so it may be this many times larger than others.
pub const IMPULSE_SLACK: f64 = 50.0;
/// A pressure has no mean square at a corner where the velocity jumps. So its boxes count by this power of their measure.
pub const FORCE_POWER: f64 = 1.5;
/// Holds what nothing else does, such as a pressure's constant or a mode outside a cut patch.
pub const DAMPING: f64 = 1e-8;

// Newton's method

/// It stops at this share of the error that the mesh is expected to leave.
pub const NEWTON_SHARE: f64 = 1e-3;
/// A correction that is shorter than this may be rounding.
pub const NOISE: f64 = 1e-9;
pub const NOISE_IN_F32: f64 = 1e-3;
/// Factors serve again while they shorten each correction to this share: a solve costs far less than they do.
pub const CHORD_GAIN: f64 = 0.6;
/// Where it needs a shorter step or more factorisations than these, continuation is quicker.
pub const LEAST_STEP: f64 = 0.1;
pub const MOST_FACTORISATIONS: usize = 8;

// Continuation

/// Sampled data whose middle is within this many half ranges of 0 are taken to reach it.
pub const REACHES_ZERO: f64 = 1.1;

/// A step in the share of the data multiplies it by the first ratio, then by more after one that took
/// no more than `EASY` factorisations. Below the least ratio, the mesh is at fault.
pub const FIRST_RATIO: f64 = 2.0;
pub const MOST_RATIO: f64 = 8.0;
pub const LEAST_RATIO: f64 = 1.05;
pub const EASY: usize = 2;
/// A start from which not even this share of the data can be met is a singular one.
pub const LEAST_SHARE_OF_DATA: f64 = 1e-8;
/// If a finer mesh loses the solution, the path is taken again on it from this share.
pub const RESTART_SHARE: f64 = 0.02;
/// The path only has to stay on its branch. Each time that it strays, this is halved.
pub const PATH_TOLERANCE: f64 = 3e-2;
pub const LEAST_PATH_TOLERANCE: f64 = 1e-3;

// Refinement

/// Adjoint solves for the sensitivities. Each box averages over its rows too.
pub const SENSITIVITY_SAMPLES: usize = 3;
/// A row counts at least this share of the square of the error that its weight stands for.
pub const LEAST_INFLUENCE: f64 = 0.02;
/// A round aims at this share of the error, so that a few rounds, and mostly the last, make the cost.
pub const ROUND_GAIN: f64 = 0.03;
/// Coefficients that fall by this factor with each degree belong to a smooth solution.
/// In three dimensions a split costs so much that a slower fall is still worth a higher degree.
pub const SMOOTH: [f64; 4] = [0.5, 0.5, 0.7, 0.7];
/// The spectrum's decay holds only for a few more degrees.
pub const MOST_ENRICHMENT: f64 = 4.0;
/// An axis with less than this share of the worst one's error is left as it is.
pub const LEAST_AXIS_SHARE: f64 = 0.1;
/// Neighbouring coefficients agree or alternate this well where a box's end is singular.
pub const ONE_SIDED: f64 = 0.6;
/// A box is cut at this share from a singular end. The larger part then converges threefold with each degree.
pub const GRADING: f64 = 0.25;
/// Where a box must gain more than one graded cut gives, it gets this many.
pub const GAIN_PER_LEVEL: f64 = 10.0;
pub const MOST_LEVELS: u8 = 2;
/// A singular function's size in a box, over the error that it leaves there.
pub const GRADED_MARGIN: f64 = 20.0;
/// The bounds on the ratio of error to indicator, which each round measures.
pub const LEAST_CALIBRATION: f64 = 0.3;
pub const MOST_CALIBRATION: f64 = 100.0;
/// Below this, the mean residuals of small patches may be rounding, and are no sign of a contradiction.
pub const LEAST_DEFECT: f64 = 1e-5;
/// Before any round has measured it, a report assumes this.
pub const FIRST_CALIBRATION: f64 = 3.0;
/// Refinement ends after this many rounds that gain less than this factor: few near rounding, and more
/// before, since an unresolved solution gains nothing at first.
pub const IDLE_GAIN: f64 = 1.3;
pub const IDLE_ROUNDS: usize = 10;
pub const IDLE_ROUNDS_AT_NOISE: usize = 2;

// Cost

/// A refined nonlinear problem starts so near its solution that one factorisation, or two, will do.
pub const EXPECTED_FACTORISATIONS: f64 = 1.5;
/// Small systems are slow for other reasons than their operations, and must not scare off large ones.
pub const SLOWEST_SECONDS_PER_FLOP: f64 = 1e-10;
/// The share of the free memory that the factors may take. Nodes and fronts take the rest.
pub const MEMORY_SHARE: f64 = 0.5;
/// The memory that is assumed where the system does not tell.
pub const USUAL_MEMORY: f64 = 8e9;
/// A step budget does not say how long its user will wait: this is some seconds for a step.
pub const MOST_FLOPS_UNTIMED: f64 = 3e11;

// The verdict

/// A field is constant if its spread is below this share of its scale, and within this many errors.
pub const NEARLY_CONSTANT: f64 = 0.1;
pub const WITHIN_ERRORS: f64 = 10.0;
/// No field is given less than this share of the error of all.
pub const LEAST_FIELD_SHARE: f64 = 0.1;
/// The size of the change that probes for freedom: its cube and the rounding in its effect both vanish.
pub const PROBE: f64 = 1e-4;
/// A field is free if the equations leave this share of that change standing.
pub const FREE: f64 = 3e-3;
/// It stands once a further solve changes it by less than this share, within so many solves.
pub const STANDING: f64 = 1e-2;
pub const PROBE_STEPS: usize = 12;
/// Past this many weights, a problem that has proved determined is not probed again.
pub const MOST_PROBED: usize = 3000;
/// What a round or a slab costs beside its factors, in operations.
pub const WORK_PER_STEP: f64 = 2e7;
