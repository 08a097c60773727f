//! `pdec` compiles a PDE in a text file to a trained physics-informed network.
//!
//! A [`Spec`] is loaded, set and trained. That leaves a run folder, whose [`Model`] gives values.
//!
//! ```no_run
#![doc = include_str!("../examples/library.rs")]
//! ```

#![warn(missing_docs)]

mod cache;
mod cli;
mod cluster;
mod compile;
mod data;
mod device;
mod diagnostic;
mod draft;
mod editor;
mod engine;
mod export;
#[cfg(any(fuzzing, test))]
#[doc(hidden)]
pub mod fuzzing;
mod geometry;
mod input;
mod latex;
mod library;
mod linalg;
mod lint;
mod network;
mod optim;
mod problem;
mod random;
mod reference;
mod report;
mod results;
mod settings;
mod spec;
mod study;
mod symbolic;
mod syntax;
mod train;

#[doc(hidden)]
pub use cli::{Allocator, main};
pub use library::{Error, Model, Progress, Spec, Status, Summary, Warning};
