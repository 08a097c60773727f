//! `pdec` compiles a PDE in a text file to a trained physics-informed network.
#![allow(dead_code, unused_imports)]

mod cli;
mod compile;
mod data;
mod diagnostic;
mod engine;
mod geometry;
mod linalg;
mod network;
mod optim;
mod problem;
mod random;
mod reference;
mod report;
mod settings;
mod symbolic;
mod syntax;
mod train;

#[doc(hidden)]
pub use cli::main;

fn knob(name: &str, default: f64) -> f64 {
    std::env::var(name)
        .ok()
        .and_then(|value| value.parse().ok())
        .unwrap_or(default)
}
