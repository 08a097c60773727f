//! What the planner and the training loop need to know about each optimizer.

use super::Optimizer;

/// Periods are in steps.
#[derive(Clone, Copy)]
pub struct Traits {
    /// The options that it reads, beside the common ones.
    pub options: &'static [&'static str],
    /// It has no learning rate, defaults to f64, and is validated on points of its own.
    pub second_order: bool,
    /// How long one draw of collocation points serves. Fixed points are overfitted, but each new
    /// draw spoils some of the curvature that a quasi-Newton method has learnt.
    pub points_period: usize,
    /// How long one pool of adaptive points serves; a multiple of `points_period`.
    pub pool_period: usize,
    pub balance_period: usize,
    pub causal_period: usize,
    /// A validation costs more than a quasi-Newton step, and less than a step of `lm`.
    pub validation_period: usize,
    /// Its update multiplies or factors each layer's matrix, which costs width × weights.
    pub matrix_update: bool,
    /// It learns fine detail best with gates and fast sines. Adam and SOAP would remember the
    /// large first gradients of such a network for thousands of steps.
    pub suits_gates: bool,
}

const FIRST_ORDER: Traits = Traits {
    options: &[],
    second_order: false,
    points_period: 1,
    pool_period: 100,
    balance_period: 1000,
    causal_period: 1,
    validation_period: 50,
    matrix_update: true,
    suits_gates: false,
};

impl Optimizer {
    pub fn traits(self) -> Traits {
        match self {
            Self::Auto => Traits {
                options: &["lr", "schedule"],
                ..FIRST_ORDER
            },
            Self::ScaledMuon => Traits {
                options: &["lr", "schedule", "momentum", "newton_schulz", "published"],
                suits_gates: true,
                ..FIRST_ORDER
            },
            Self::Muon => Traits {
                options: &[
                    "lr",
                    "schedule",
                    "momentum",
                    "betas",
                    "newton_schulz",
                    "published",
                ],
                suits_gates: true,
                ..FIRST_ORDER
            },
            Self::Adam => Traits {
                options: &["lr", "schedule", "betas", "published"],
                matrix_update: false,
                ..FIRST_ORDER
            },
            Self::Soap => Traits {
                options: &["lr", "schedule", "betas", "frequency", "published"],
                ..FIRST_ORDER
            },
            Self::Kfac => Traits {
                options: &["tolerance", "published"],
                second_order: true,
                points_period: 10,
                ..FIRST_ORDER
            },
            Self::Lbfgs | Self::Ssbroyden => Traits {
                options: &["tolerance", "published"],
                second_order: true,
                points_period: 500,
                pool_period: 500,
                balance_period: 100,
                causal_period: 50,
                matrix_update: false,
                ..FIRST_ORDER
            },
            Self::Lm => Traits {
                options: &[
                    "geodesic",
                    "solver",
                    "batch",
                    "tolerance",
                    "grow",
                    "published",
                ],
                second_order: true,
                points_period: 2,
                pool_period: 2,
                balance_period: 5,
                validation_period: 2,
                matrix_update: false,
                ..FIRST_ORDER
            },
        }
    }

    pub fn is_second_order(self) -> bool {
        self.traits().second_order
    }
}
