//! The memory of a graph. Its older part is shared between copies, so a copy for each term of a
//! large problem costs only what that term adds.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::graph::Facts;
use super::{Expr, Node};

#[derive(Clone, Debug, Default)]
pub(super) struct Store {
    shared: Arc<Part>,
    own: Part,
}

#[derive(Clone, Debug, Default)]
struct Part {
    nodes: Vec<(Node, Facts)>,
    known: FxHashMap<Node, Expr>,
    /// Total derivatives already taken, by expression and coordinate.
    derivatives: FxHashMap<(Expr, usize), Expr>,
}

impl Store {
    pub fn len(&self) -> usize {
        self.shared.nodes.len() + self.own.nodes.len()
    }

    pub fn get(&self, e: Expr) -> &(Node, Facts) {
        match e.index().checked_sub(self.shared.nodes.len()) {
            Some(index) => &self.own.nodes[index],
            None => &self.shared.nodes[e.index()],
        }
    }

    pub fn find(&self, node: &Node) -> Option<Expr> {
        let shared = self.shared.known.get(node);
        shared.or_else(|| self.own.known.get(node)).copied()
    }

    /// The node must be new.
    pub fn push(&mut self, node: Node, facts: Facts) -> Expr {
        let e = Expr(self.len() as u32);
        self.own.nodes.push((node.clone(), facts));
        self.own.known.insert(node, e);
        e
    }

    pub fn derivative(&self, e: Expr, coordinate: usize) -> Option<Expr> {
        let key = (e, coordinate);
        let own = self.own.derivatives.get(&key);
        own.or_else(|| self.shared.derivatives.get(&key)).copied()
    }

    pub fn set_derivative(&mut self, e: Expr, coordinate: usize, derivative: Expr) {
        self.own.derivatives.insert((e, coordinate), derivative);
    }

    pub fn differentiated(&self) -> impl Iterator<Item = Expr> {
        let keys = (self.shared.derivatives.keys()).chain(self.own.derivatives.keys());
        keys.map(|&(e, _)| e)
    }

    pub fn share(&mut self) {
        let own = std::mem::take(&mut self.own);
        if self.shared.nodes.is_empty() {
            self.shared = Arc::new(own);
            return;
        }
        let shared = Arc::make_mut(&mut self.shared);
        shared.nodes.extend(own.nodes);
        shared.known.extend(own.known);
        shared.derivatives.extend(own.derivatives);
    }
}
