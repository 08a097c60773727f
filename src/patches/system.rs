//! The least-squares problem on one mesh. Its rows are moments of the residuals over the sites.

use std::ops::Range;
use std::sync::Arc;

use faer::Mat;

use rayon::prelude::*;

use super::batch::{Batch, Context, Target, Values};
use super::projection::Projector;
use super::sites::{self, Owner, Place};
use super::space::Space;
use super::weighting::Weights;
use super::{Setup, Solution};
use crate::diagnostic::Result;
use crate::engine::Pointwise;
use crate::geometry::implicit::centre;
use crate::linalg::sparse::{Entries, Group, Pattern, RowBlock};
use crate::plan::tuning::patches::DAMPING;

/// The rows of one site: for each residual in turn, one for each test function.
pub struct Block {
    pub form: usize,
    pub place: Place,
    /// In the form's batch.
    pub nodes: Range<usize>,
    pub rows: Range<usize>,
    pub projector: Arc<Projector>,
    pub measure: f64,
    /// The patches that it lies in or between.
    pub beside: Vec<usize>,
}

pub struct System {
    pub space: Space,
    pub blocks: Vec<Block>,
    /// One for each form.
    pub batches: Vec<Batch>,
    pub pattern: Arc<Pattern>,
    /// In a slab of time, the least scale of each field.
    pub floors: Vec<f64>,
    pub step: Option<Step>,
}

/// A step of time, at whose end the weights change at the rates `rate · weights + rest`.
pub struct Step {
    pub time: f64,
    pub rate: f64,
    pub rest: Vec<f64>,
}

/// The residuals and slopes of every form at every node.
pub struct State(pub Vec<Values>);

/// Subtracts a share of the residuals at the start: Newton's homotopy.
pub type Shift<'a> = Option<(&'a State, f64)>;

impl System {
    pub fn new(setup: &Setup, space: Space, past: &[Solution], engine: &Pointwise) -> Result<Self> {
        let (sites, patches) = (sites::all(setup, &space), &space.patches);
        let context = Context {
            setup,
            patches,
            past,
        };
        let of_form = |form: usize| {
            let own = sites.partition_point(|it| it.form < form)
                ..sites.partition_point(|it| it.form <= form);
            &sites[own]
        };
        let (mut batches, mut blocks, mut sparse, mut rows) =
            (Vec::new(), Vec::new(), Vec::new(), 0..0);
        for (index, form) in setup.forms.iter().enumerate() {
            let (batch, mut nodes) = (
                Batch::of_sites(context, &form.kernel, of_form(index), engine)?,
                0..0,
            );
            for site in of_form(index) {
                nodes = nodes.end..nodes.end + site.data.count;
                rows = rows.end..rows.end + form.kernel.outputs * site.projector.modes.len();
                let mut groups = Vec::new();
                batch.touched(&nodes, patches.fields, &mut groups);
                groups.extend(groups.is_empty().then_some(0));
                groups.sort_unstable();
                groups.dedup();
                let beside = site.sides.iter().flat_map(|side| match side.owner {
                    Owner::Patch(patch)
                        if groups.contains(&patch) || site.place == Place::Volume =>
                    {
                        vec![patch]
                    }
                    Owner::Any => groups.clone(),
                    _ => Vec::new(),
                });
                let mut beside: Vec<usize> = beside.collect();
                beside.sort_unstable();
                beside.dedup();
                let (projector, place, measure) =
                    (site.projector.clone(), site.place, site.measure);
                blocks.push(Block {
                    form: index,
                    place,
                    nodes: nodes.clone(),
                    rows: rows.clone(),
                    projector,
                    measure,
                    beside,
                });
                sparse.push(RowBlock {
                    rows: rows.clone(),
                    groups,
                });
            }
            batches.push(batch);
        }
        let group = |(index, patch): (usize, &super::space::Patch)| {
            let mut own = patches.of_patch(index).iter().flatten();
            let first = own.next().map_or(0..0, |it| it.range());
            let columns = first.start..own.last().map_or(first.end, |it| it.range().end);
            Group {
                columns,
                centre: centre(&patch.volumes[0].bounds),
            }
        };
        let groups = space.parts.iter().enumerate().map(group).collect();
        let pattern = Pattern::new(
            groups,
            sparse,
            patches.size..patches.size + setup.ansatz.unknowns.len(),
        );
        Ok(Self {
            space,
            blocks,
            batches,
            pattern: pattern.into(),
            floors: Vec::new(),
            step: None,
        })
    }

    pub fn aim_at(&mut self, setup: &Setup, step: Step, engine: &Pointwise) {
        for (batch, form) in self.batches.iter_mut().zip(&setup.forms) {
            batch.move_to(step.time, &form.kernel, setup.dimension, engine);
            batch.rate = Some(step.rate);
        }
        self.step = Some(step);
    }

    /// Systems with the same outline have their rows and columns in the same places.
    pub fn outline(&self) -> Vec<usize> {
        let rows = self
            .blocks
            .iter()
            .flat_map(|block| [block.form, block.rows.end]);
        rows.chain(self.pattern.groups.iter().map(|group| group.columns.end))
            .collect()
    }

    pub fn evaluate(
        &self,
        setup: &Setup,
        weights: &[f64],
        engine: &mut Pointwise,
    ) -> Result<State> {
        let rates = self.step.as_ref().map_or(Vec::new(), |step| {
            weights
                .iter()
                .zip(&step.rest)
                .map(|(weight, rest)| step.rate * weight + rest)
                .collect()
        });
        let each = self.batches.iter().zip(&setup.forms);
        let values = each.map(|(batch, form)| {
            batch.evaluate(&form.kernel, &self.space.patches, (weights, &rates), engine)
        });
        values.collect::<Result<_>>().map(State)
    }

    /// Each residual of a block at its nodes.
    pub fn at_nodes(&self, block: &Block, state: &State, shift: Shift) -> Vec<Vec<f64>> {
        let of = |residual: usize| {
            let mut values = state.0[block.form].row(residual, &block.nodes).to_vec();
            if let Some((start, share)) = shift {
                crate::linalg::lanes::add_scaled(
                    &mut values,
                    -share,
                    start.0[block.form].row(residual, &block.nodes),
                );
            }
            values
        };
        (0..block.rows.len() / block.projector.modes.len())
            .map(of)
            .collect()
    }

    pub fn rows(&self, state: &State, shift: Shift, weights: &Weights) -> Vec<f64> {
        let of = |block: &Block| -> Vec<f64> {
            let moments = self
                .at_nodes(block, state, shift)
                .into_iter()
                .flat_map(|it| block.projector.project(&it));
            moments
                .zip(&weights.rows[block.rows.clone()])
                .map(|(moment, weight)| moment * weight)
                .collect()
        };
        self.blocks
            .par_iter()
            .with_min_len(32)
            .map(of)
            .collect::<Vec<_>>()
            .concat()
    }

    /// For each unknown, the slope of each weighted row.
    pub fn slopes_in_unknowns(
        &self,
        setup: &Setup,
        state: &State,
        weights: &Weights,
    ) -> Vec<Vec<f64>> {
        let (patches, mut all) = (
            &*self.space.patches,
            Mat::zeros(self.pattern.rows(), self.pattern.shared.len()),
        );
        for block in &self.blocks {
            let (kernel, count) = (&setup.forms[block.form].kernel, block.projector.modes.len());
            for residual in 0..kernel.outputs {
                let matrix = all
                    .as_mut()
                    .subrows_mut(block.rows.start + residual * count, count);
                let target = &mut Target {
                    patches,
                    patch: self.space.parts.len(),
                    first: 0,
                    unknowns: Some(0),
                    matrix,
                };
                self.batches[block.form].add_slopes(
                    kernel,
                    &state.0[block.form],
                    residual,
                    &block.nodes,
                    block.projector.tests.transpose(),
                    target,
                );
            }
        }
        all.col_iter()
            .map(|column| {
                column
                    .iter()
                    .zip(&weights.rows)
                    .map(|(slope, weight)| slope * weight)
                    .collect()
            })
            .collect()
    }

    /// One patch's part of the Jacobian. The unknowns may be held.
    pub fn entries(
        &self,
        setup: &Setup,
        state: &State,
        weights: &Weights,
        patch: usize,
    ) -> Entries {
        let (patches, columns) = (&*self.space.patches, &self.pattern.groups[patch].columns);
        let mut squares = vec![0.0; columns.len() + self.pattern.shared.len()];
        let mut part = |&(index, position): &(usize, usize)| {
            let block = &self.blocks[index];
            let (kernel, count) = (&setup.forms[block.form].kernel, block.projector.modes.len());
            let mut matrix = Mat::zeros(block.rows.len(), squares.len());
            for residual in 0..kernel.outputs {
                let (first, unknowns) = (
                    columns.start,
                    (position == 0 && setup.fit.is_none()).then_some(columns.len()),
                );
                let target = &mut Target {
                    patches,
                    patch,
                    first,
                    unknowns,
                    matrix: matrix.as_mut().subrows_mut(residual * count, count),
                };
                let seeds = block.projector.tests.transpose();
                self.batches[block.form].add_slopes(
                    kernel,
                    &state.0[block.form],
                    residual,
                    &block.nodes,
                    seeds,
                    target,
                );
            }
            let (full, light) = (
                &weights.rows[block.rows.clone()],
                &weights.light[block.rows.clone()],
            );
            for (column, square) in squares.iter_mut().enumerate() {
                for ((entry, full), light) in matrix
                    .col_as_slice_mut(column)
                    .iter_mut()
                    .zip(full)
                    .zip(light)
                {
                    *square += (*entry * light).powi(2);
                    *entry *= full;
                }
            }
            matrix
        };
        let parts = self.pattern.parts[patch].iter().map(&mut part).collect();
        let damping = |square: f64| DAMPING * if square > 0.0 { square.sqrt() } else { 1.0 };
        Entries {
            parts,
            damping: squares.into_iter().map(damping).collect(),
        }
    }
}
