//! `pdec` compiles a PDE in a text file to a trained physics-informed network.
//!
//! A [`Spec`] is loaded, set and solved. That gives a [`Run`] or a run folder, whose [`Model`] gives values.
//!
//! ```no_run
#![doc = include_str!("../examples/library.rs")]
//! ```

#![warn(missing_docs)]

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
pub use cli::{Allocator, main, main_within};
pub use library::{Error, Model, Progress, Run, Spec, Status, Summary, Warning};
pub use model::Verdict;
