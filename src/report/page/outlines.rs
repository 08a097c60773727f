//! The boxes of a model's patches, which the page draws over its plots.

use super::Run;
use super::layer::Packed;
use crate::geometry::implicit::halves;
use crate::network::patches::Branch;

/// More would cover a plot, and take too much of the page.
const MAX_BOXES: usize = 12_000;

/// For each coordinate, the lower and the upper sides of all boxes. A chart would bend them.
pub fn of_patches(run: &Run) -> Option<Vec<[Packed; 2]>> {
    let patches = run
        .patches
        .filter(|it| it.count() <= MAX_BOXES && !run.problem.has_chart())?;
    let (mut open, mut boxes) = (vec![(0, patches.extent)], Vec::new());
    while let Some((branch, cell)) = open.pop() {
        match patches.tree[branch] {
            Branch::Plane { axis, at, children } => {
                open.extend(children.into_iter().zip(halves(&cell, axis, at)))
            }
            Branch::Switch { children, .. } => open.extend(children.map(|child| (child, cell))),
            Branch::Patch(_) => boxes.push(cell),
            Branch::Empty => {}
        }
    }
    let coordinates = run.problem.coordinates.iter().take(patches.dimension);
    let sides = coordinates.enumerate().map(|(axis, coordinate)| {
        [false, true].map(|upper| {
            let ends = boxes
                .iter()
                .map(|cell| if upper { cell[axis].hi } else { cell[axis].lo });
            Packed::whole(&Vec::from_iter(
                ends.map(|end| if coordinate.log { end.log10() } else { end }),
            ))
        })
    });
    Some(sides.collect())
}
