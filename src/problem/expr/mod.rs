//! Lowers expressions to the graph.

pub mod algebra;
pub mod angles;
pub mod arguments;
pub mod calls;
pub mod complex;
pub mod extremes;
pub mod fourier;
pub mod frame;
pub mod integral;
mod interval;
pub mod lowering;
pub mod nonlocal;
pub mod operators;
pub mod point_values;
pub mod series;
pub mod size_limit;
mod substitution;
pub mod value;
