//! Expressions as text.

use super::{Expr, Graph, Node};

impl Graph {
    /// `e` in the syntax of a spec. `names` spells coordinates, normals, fields and inputs.
    pub fn print(&self, e: Expr, names: impl Fn(&Node) -> String) -> String {
        names(self.node(e))
    }
}
