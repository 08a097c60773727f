//! The layers in which a bound state dies away: at a narrow well, a point load, or a boundary that attracts.
//!
//! On a mesh that cannot hold such a mode it does not appear at all, so no estimate would ask for it.

use rustc_hash::FxHashMap;

use crate::diagnostic::Result;
use crate::geometry::implicit::AXES;
use crate::patches::Workshop;
use crate::patches::refine::Change;
use crate::patches::sites::Place;
use crate::patches::system::System;
use crate::plan::tuning::patches::{GRADING, LAYER_WIDTHS};

/// Halves each box that is too wide for a layer at one of its sides.
pub fn changes(shop: &mut Workshop, system: &System) -> Result<Vec<Change>> {
    let (setup, space) = (&*shop.setup.clone(), &system.space);
    let mut rest = vec![0.0; space.patches.size];
    rest.push(
        setup
            .ansatz
            .weight_of(&setup.problem, setup.spectrum().unknown, 0.0),
    );
    let state = system.evaluate(setup, &rest, &mut shop.engine)?;
    let rates = system.rates(setup, &state, &vec![1.0; setup.fields()]);
    let leaf = |patch: usize| &space.leaves[space.parts[patch].leaf];
    let mut inside = vec![[0f64; AXES]; space.parts.len()];
    for (block, rates) in system
        .blocks
        .iter()
        .zip(&rates)
        .filter(|it| it.0.place == Place::Volume)
    {
        inside[block.beside[0]]
            .iter_mut()
            .zip(rates)
            .for_each(|(most, rate)| *most = most.max(*rate));
    }
    let mut changes = FxHashMap::default();
    for (block, rates) in system.blocks.iter().zip(&rates) {
        let axes = match block.place {
            Place::Face(axis) => axis..axis + 1,
            Place::Curved => 0..setup.dimension,
            _ => 0..0,
        };
        for (axis, &patch) in
            axes.flat_map(|axis| block.beside.iter().map(move |patch| (axis, patch)))
        {
            let (own, width) = (leaf(patch), |patch: usize| leaf(patch).cell[axis].length());
            // A well is at least as deep as the mode that it binds.
            let wells = block
                .beside
                .iter()
                .filter(|&&other| width(other) < GRADING * width(patch))
                .map(|&other| inside[other][axis]);
            if wells.fold(rates[axis], f64::max) * width(patch)
                > LAYER_WIDTHS * f64::from(own.degrees[axis])
            {
                changes.insert(
                    own.node,
                    Change {
                        node: own.node,
                        degrees: own.degrees,
                        cuts: vec![(axis, 0.5)],
                        levels: 1,
                    },
                );
            }
        }
    }
    let mut changes = Vec::from_iter(changes.into_values());
    changes.sort_by_key(|it| it.node);
    Ok(changes)
}
