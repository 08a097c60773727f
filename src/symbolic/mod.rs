//! Scalar expressions as one shared graph, with their derivatives, values and printed forms.
//!
//! Equal expressions are the same node, and a node always comes after its operands. So every walk
//! is a loop over ascending or descending indices, and no depth of expression can overflow the stack.

mod calculus;
mod divergence;
mod evaluator;
mod fold;
mod formula;
mod graph;
mod interval;
mod joined;
mod linear;
mod lookup;
mod node;
pub mod notation;
mod print;
mod quadrature;
mod ranges;
mod search;
mod special;
mod store;
mod switches;
mod waves;

pub use calculus::Differentiation;
pub use divergence::Outermost;
pub use evaluator::Evaluator;
pub use formula::Formula;
pub use graph::Graph;
pub use interval::Interval;
pub use joined::{Integral, Joined, Read};
pub use linear::{Degrees, Expansion, has_pole};
pub use lookup::{Lookup, Spline, SplineAxis, Tabulated};
pub use node::{Binary, Derivative, Expr, Node, Unary};
pub use quadrature::{Estimate, NODES_AT_ONCE, Nodes, Rule};
pub use ranges::Ranges;

#[cfg(test)]
mod tests;
pub use waves::{Span as WaveSpan, Wave};
