//! The tree of boxes that refinement works on.

use serde::{Deserialize, Serialize};

use crate::geometry::implicit::{AXES, Cell, halves};
use crate::network::patches::{Degrees, modes};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Node {
    Leaf(Degrees),
    /// Children come after their parent.
    Split {
        axis: usize,
        at: f64,
        children: [usize; 2],
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Mesh {
    pub extent: Cell,
    /// The first is the root.
    pub nodes: Vec<Node>,
}

#[derive(Clone, Copy, Debug)]
pub struct Leaf {
    pub node: usize,
    pub cell: Cell,
    pub degrees: Degrees,
}

impl Mesh {
    pub fn new(extent: Cell, degrees: Degrees) -> Self {
        Self {
            extent,
            nodes: vec![Node::Leaf(degrees)],
        }
    }

    pub fn is_split_along(&self, along: usize) -> bool {
        self.nodes
            .iter()
            .any(|node| matches!(*node, Node::Split { axis, .. } if axis == along))
    }

    /// The modes of one field, if all boxes are used.
    pub fn size(&self) -> usize {
        self.leaves()
            .iter()
            .map(|leaf| modes(leaf.degrees).len())
            .sum()
    }

    /// The leaves under the boxes that `enters` accepts, from low to high.
    fn leaves_in(&self, enters: impl Fn(&Cell) -> bool) -> Vec<Leaf> {
        let (mut open, mut leaves) = (vec![(0, self.extent)], Vec::new());
        while let Some((node, cell)) = open.pop() {
            match self.nodes[node] {
                _ if !enters(&cell) => {}
                Node::Leaf(degrees) => leaves.push(Leaf {
                    node,
                    cell,
                    degrees,
                }),
                Node::Split { axis, at, children } => {
                    open.extend(children.into_iter().zip(halves(&cell, axis, at)).rev());
                }
            }
        }
        leaves
    }

    pub fn leaves(&self) -> Vec<Leaf> {
        self.leaves_in(|_| true)
    }

    /// The leaves that begin at `at` along an axis, and overlap `cell` along the others.
    pub fn beginning_at(&self, axis: usize, at: f64, cell: &Cell) -> Vec<Leaf> {
        self.leaves_in(|other| {
            (0..AXES).all(|k| match k == axis {
                true => other[k].lo <= at && at < other[k].hi,
                false if cell[k].length() == 0.0 => other[k].contains(cell[k].lo),
                false => {
                    other[k].within(cell[k]).length()
                        > 1e-9 * other[k].length().min(cell[k].length())
                }
            })
        })
    }

    pub fn split(&mut self, leaf: Leaf, axis: usize, at: f64) -> [Leaf; 2] {
        let (first, cells) = (self.nodes.len(), halves(&leaf.cell, axis, at));
        self.nodes[leaf.node] = Node::Split {
            axis,
            at,
            children: [first, first + 1],
        };
        self.nodes.extend([Node::Leaf(leaf.degrees); 2]);
        [0, 1].map(|k| Leaf {
            node: first + k,
            cell: cells[k],
            degrees: leaf.degrees,
        })
    }

    /// Splits leaves wherever `cut` gives an axis and a place, and then their halves, up to a number of nodes.
    pub fn split_all(&mut self, most: usize, cut: impl Fn(&Cell) -> Option<(usize, f64)>) {
        let mut open = std::collections::VecDeque::from(self.leaves());
        while let Some(leaf) = open.pop_front().filter(|_| self.nodes.len() < most) {
            if let Some((axis, at)) = cut(&leaf.cell) {
                open.extend(self.split(leaf, axis, at));
            }
        }
    }

    /// Whether a mesh from a file is a tree of boxes with extent, and degrees that exist.
    pub fn is_sound(&self, dimension: usize) -> bool {
        let mut seen = vec![false; self.nodes.len()];
        let is_sound = |(place, node): (usize, &Node)| match *node {
            Node::Leaf(degrees) => (0..AXES).all(|k| {
                degrees[k]
                    <= if k < dimension {
                        crate::network::patches::MOST_DEGREE
                    } else {
                        0
                    }
            }),
            Node::Split { axis, children, .. } => {
                let is_new = |child: usize| {
                    child > place
                        && child < seen.len()
                        && !std::mem::replace(&mut seen[child], true)
                };
                axis < dimension && children.into_iter().all(is_new)
            }
        };
        !self.nodes.is_empty()
            && self.nodes.iter().enumerate().all(is_sound)
            && (self.leaves().iter()).all(|leaf| leaf.cell.iter().all(|side| side.length() > 0.0))
    }
}
