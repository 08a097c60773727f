//! Patches for stretches of time as one tree, and mirrored in time.

use super::{Branch, Patches, Polynomial};
use crate::symbolic::{Formula, Graph, Interval};

impl Patches {
    /// The stretches follow one another along the first axis, and so do their weights.
    pub fn stack(stretches: &[&Self]) -> Self {
        let (first, last) = (stretches[0], stretches[stretches.len() - 1]);
        let mut all = Self {
            tree: vec![Branch::Empty],
            polynomials: Vec::new(),
            size: 0,
            ..first.clone()
        };
        all.extent[0].hi = last.extent[0].hi;
        all.tree[0] = all.branch_for(stretches);
        all
    }

    /// The same function of the mirrored time, whose weights these become.
    pub fn mirrored(&self, weights: &mut [f64], sum: f64) -> Self {
        let (mut all, mirror) = (self.clone(), |side: Interval| {
            Interval::new(sum - side.hi, sum - side.lo)
        });
        for branch in &mut all.tree {
            if let Branch::Plane {
                axis: 0,
                at,
                children,
            } = branch
            {
                *at = sum - *at;
                children.reverse();
            }
        }
        for own in all.polynomials.iter_mut().flatten() {
            own.bounds[0] = mirror(own.bounds[0]);
            let odd = weights[own.range()]
                .iter_mut()
                .zip(own.modes.iter())
                .filter(|it| it.1[0] % 2 == 1);
            odd.for_each(|(weight, _)| *weight = -*weight);
        }
        for switch in &mut all.switches {
            let mut graph = Graph::new();
            let level = switch.build(&mut graph);
            let level = graph.mirrored(&[level], sum)[0];
            *switch = Formula::new(&mut graph, level).unwrap_or(switch.clone());
        }
        all
    }

    /// Adds what lies under the branch that it gives.
    fn branch_for(&mut self, stretches: &[&Self]) -> Branch {
        let &[own] = stretches else {
            let (early, late) = stretches.split_at(stretches.len() / 2);
            let children = [self.tree.len(), self.tree.len() + 1];
            self.tree.extend([Branch::Empty; 2]);
            for (child, half) in children.into_iter().zip([early, late]) {
                self.tree[child] = self.branch_for(half);
            }
            return Branch::Plane {
                axis: 0,
                at: late[0].extent[0].lo,
                children,
            };
        };
        let (branches, patches, weights) = (self.tree.len() - 1, self.count(), self.size);
        let moved = |&branch: &Branch| match branch {
            Branch::Plane { axis, at, children } => Branch::Plane {
                axis,
                at,
                children: children.map(|it| it + branches),
            },
            Branch::Switch { index, children } => Branch::Switch {
                index,
                children: children.map(|it| it + branches),
            },
            Branch::Patch(patch) => Branch::Patch(patch + patches),
            Branch::Empty => Branch::Empty,
        };
        self.tree.extend(own.tree[1..].iter().map(moved));
        let later = |it: &Polynomial| Polynomial {
            offset: it.offset + weights,
            ..it.clone()
        };
        self.polynomials
            .extend(own.polynomials.iter().map(|it| it.as_ref().map(later)));
        self.size += own.size;
        moved(&own.tree[0])
    }
}
