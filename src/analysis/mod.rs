//! Facts about a problem that the lints and the planner share.

mod scaling;
pub mod singular_point;

pub use scaling::{Scale, Scaling, even_out_poles, stated_value};
pub use singular_point::SingularPoint;
