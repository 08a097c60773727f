//! The words that settings take.

use std::fmt;

use serde::{Deserialize, Serialize};

/// An enum that is read and printed as the given words.
macro_rules! words {
    ($(#[$about:meta])* $name:ident { $($(#[$note:meta])* $variant:ident = $word:literal,)+ }) => {
        $(#[$about])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
        pub enum $name {
            $($(#[$note])* #[serde(rename = $word)] $variant,)+
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
                f.pad(match self {
                    $(Self::$variant => $word,)+
                })
            }
        }
    };
}

words! {
    #[derive(Default)]
    Optimizer {
        /// Replaced by a real optimizer before training starts.
        #[default]
        Auto = "auto",
        ScaledMuon = "scaled-muon",
        Muon = "muon",
        Adam = "adam",
        Soap = "soap",
        Kfac = "kfac",
        Lbfgs = "lbfgs",
        Ssbroyden = "ssbroyden",
        Lm = "lm",
    }
}

words! {
    /// How `lm` solves its linear problems.
    Solver {
        Primal = "primal",
        Dual = "dual",
        Lsmr = "lsmr",
    }
}

words! {
    NetworkKind {
        Mlp = "mlp",
        ModifiedMlp = "modified-mlp",
        Pirate = "pirate",
Patches = "patches",
    }
}

words! {
    Activation {
        Tanh = "tanh",
        Sin = "sin",
        Gelu = "gelu",
        Swish = "swish",
        Relu = "relu",
    }
}

words! {
    Init {
        Xavier = "xavier",
        Ntk = "ntk",
    }
}

words! {
    Precision {
        F32 = "f32",
        F64 = "f64",
    }
}

words! {
    EngineKind {
        Fused = "fused",
        Plain = "plain",
    }
}

words! {
    Sampler {
        Uniform = "uniform",
        Lhs = "lhs",
        Sobol = "sobol",
        Grid = "grid",
        Adaptive = "adaptive",
    }
}

words! {
    /// How the learning rate changes over a stage's budget.
    Schedule {
        /// The Scaled Muon paper's: constant for 20%, exponential decay for 60%, constant again.
        Piecewise = "piecewise",
        Cosine = "cosine",
        Exponential = "exponential",
        Constant = "constant",
    }
}

words! {
    /// What `balance` makes equal among the terms.
    Balance {
        /// The norm of the gradient.
        Gradient = "gradient",
        /// The trace of the tangent kernel.
        Ntk = "ntk",
    }
}
