//! Facts about a problem that the lints and the planner share. Nothing here changes a term.

pub mod highest;
pub mod orders;
pub mod poles;
pub mod reach;
pub mod samples;
mod scaling;
pub mod singular_point;
pub mod stated;
pub mod symbol;
pub mod witness;

pub use scaling::{Scale, Scaling};
pub use singular_point::SingularPoint;
