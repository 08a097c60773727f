//! `pdec` compiles a PDE in a text file to a trained physics-informed network.
//!
//! A [`Spec`] is loaded, set and trained. That leaves a run folder, whose [`Model`] gives values.
//!
//! ```no_run
#![doc = include_str!("../examples/library.rs")]
//! ```

#![warn(missing_docs)]

macro_rules! knob {
    ($n:literal, $d:expr) => {{
        static V: std::sync::LazyLock<Option<f64>> = std::sync::LazyLock::new(|| {
            std::env::var(concat!("K_", $n))
                .ok()
                .and_then(|v| v.parse().ok())
        });
        V.unwrap_or($d)
    }};
} // KNOB
macro_rules! trace { ($($t:tt)*) => { if knob!("T", 0.0) > 0.0 { eprintln!($($t)*) } } } // KNOB
mod analysis;
mod cli;
mod cluster;
mod compile;
mod data;
mod device;
mod diagnostic;
mod editor;
mod engine;
mod export;
mod files;
#[cfg(any(fuzzing, test))]
#[doc(hidden)]
pub mod fuzzing;
mod geometry;
mod latex;
mod library;
mod linalg;
mod lint;
mod model;
mod network;
mod optim;
mod patches;
mod plan;
mod problem;
mod random;
mod reference;
mod report;
mod results;
mod run;
mod settings;
mod spec;
mod study;
mod symbolic;
mod syntax;
mod train;

#[doc(hidden)]
pub use cli::{Allocator, main};
pub use library::{Error, Model, Progress, Spec, Status, Summary, Warning};
pub use model::Verdict;
