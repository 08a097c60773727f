//! How the network's outputs become the spec's fields.

use serde::{Deserialize, Serialize};

use crate::geometry::Coordinate;
use crate::network::Network;
use crate::symbolic::{Expr, Graph, Node};

/// Field `k` is `offset + scale · output k` of the network.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Ansatz {
    pub network: Network,
    pub scales: Vec<Scale>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Scale {
    pub offset: f64,
    pub scale: f64,
}

impl Ansatz {
    /// Rewrites expressions so that a field leaf means a derivative of the network's output by the
    /// coordinates scaled to [−1, 1].
    pub(super) fn substitute(
        &self,
        graph: &mut Graph,
        roots: &[Expr],
        coordinates: &[Coordinate],
    ) -> Vec<Expr> {
        graph.substitute(roots, |graph, e| {
            let Node::Field(field, derivative) = graph.node(e) else {
                return None;
            };
            let Scale { offset, scale } = *self.scales.get(*field)?;
            let stretch = derivative
                .axes()
                .iter()
                .map(|&axis| 2.0 / (coordinates[axis].hi - coordinates[axis].lo));
            let (factor, offset) = (
                scale * stretch.product::<f64>(),
                if derivative.order() == 0 { offset } else { 0.0 },
            );
            let (factor, offset) = (graph.number(factor), graph.number(offset));
            let scaled = graph.mul(factor, e);
            Some(graph.add(offset, scaled))
        })
    }
}
