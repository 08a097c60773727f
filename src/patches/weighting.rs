//! The weight of each row: one over the residual that a unit error of its shape would leave.
//!
//! So a row measures the error that it causes, whatever the units, the coefficients or the size of
//! its patch. A residual's mean acts on the whole domain, not on its patch alone, and counts more.

use std::ops::Range;

use rayon::prelude::*;

use super::Setup;
use super::batch::{Batch, Values};
use super::kernel::{Kernel, Leaf};
use super::sites::Place;
use super::system::{Block, State, System};
use crate::geometry::Kind;
use crate::geometry::implicit::{AXES, Cell, Point};
use crate::linalg::lanes::rms;
use crate::network::patches::{Degrees, Patches};
use crate::plan::tuning::patches::*;
use crate::problem::TermKind;

pub struct Weights {
    pub rows: Vec<f64>,
    /// The same without the emphasis on conservation.
    pub light: Vec<f64>,
}

/// How strongly a residual reads one derivative of a field of its typical size.
struct Part {
    size: f64,
    field: Option<usize>,
    orders: Degrees,
    widths: Point,
}

/// Those of a box. A step of time acts like a slab whose length gives its rate.
fn widths(cell: &Cell, batch: &Batch) -> Point {
    let mut widths = cell.map(|side| side.length());
    widths[0] = batch.rate.map_or(widths[0], |rate| 2.0 / rate);
    widths
}

struct Sizes<'a> {
    patches: &'a Patches,
    scales: &'a [f64],
}

impl Sizes<'_> {
    fn parts(
        &self,
        kernel: &Kernel,
        batch: &Batch,
        values: &Values,
        residual: usize,
        nodes: &Range<usize>,
        weights: &[f64],
    ) -> Vec<Part> {
        let mut parts = Vec::new();
        for (&(_, leaf), row) in kernel
            .slopes
            .iter()
            .zip(kernel.outputs..)
            .filter(|it| it.0.0 == residual)
        {
            // Under an integral, the nodes count by their weights.
            let slopes = values.row(row, nodes);
            let each = slopes.iter().zip(weights).filter(|it| *it.1 != 0.0);
            let size = if weights.is_empty() {
                rms(slopes)
            } else {
                each.map(|(slope, weight)| (slope * weight).abs()).sum()
            };
            match leaf {
                Leaf::Field(index, k) => {
                    let (reader, run) = (&kernel.readers[index], batch.runs(index, nodes).next());
                    let polynomial =
                        run.and_then(|run| self.patches.polynomials[run.polynomial].as_ref());
                    parts.extend(polynomial.map(|it| Part {
                        size: size * self.scales[reader.field],
                        field: Some(reader.field),
                        orders: reader.derivatives[k],
                        widths: widths(&it.bounds, batch),
                    }));
                }
                Leaf::Unknown(_) => parts.push(Part {
                    size,
                    field: None,
                    orders: [0; AXES],
                    widths: [1.0; AXES],
                }),
                Leaf::Join(index) => {
                    let (join, kernel) = (&batch.joins[index], &kernel.joins[index].1);
                    let inner = join.nodes_of(nodes);
                    let reach = join.nodes as f64 / inner.len() as f64;
                    let own = self.parts(
                        kernel,
                        &join.batch,
                        &values.joins[index],
                        0,
                        &inner,
                        &join.weights[inner.clone()],
                    );
                    parts.extend(own.into_iter().map(|part| Part {
                        size: size * reach * part.size,
                        ..part
                    }));
                }
            }
        }
        parts
    }
}

impl Setup {
    /// A slab's scale for a field, without what only loosens its tolerance.
    pub fn without_slack(&self, field: usize, scale: f64) -> f64 {
        if self.is_multiplier[field] {
            scale / IMPULSE_SLACK
        } else {
            scale
        }
    }

    /// The residual that a part leaves for an error in one mode: on the patch's own scale, and as
    /// the whole domain feels it, which is less for a mode that is flat along some axis.
    fn responses(&self, part: &Part, mode: Degrees, place: Place) -> [f64; 2] {
        let rate = |axis: usize, degree: u8| {
            2.0 * (1.0 + f64::from(degree)).powf(MODE_POWER) / part.widths[axis]
        };
        let is_space = |axis: usize| self.problem.coordinates[axis].kind == Kind::Space;
        let (total, mut responses) = (mode.iter().sum::<u8>(), [part.size; 2]);
        for axis in (0..self.dimension).filter(|&axis| part.orders[axis] > 0) {
            let is_across = place == Place::Face(axis) || place == Place::Curved;
            let along = (0..self.dimension).filter(|&k| {
                (k != axis || is_across) && mode[k] > 0 && is_space(k) && is_space(axis)
            });
            let whole = 2.0 / self.extent[axis].length();
            let own = rate(axis, if is_across { total } else { mode[axis] });
            let slow = along
                .map(|k| rate(k, mode[k]))
                .fold(whole, f64::max)
                .min(own);
            for order in 0..part.orders[axis] {
                let is_slow = if is_across {
                    order == 0
                } else {
                    order > 0 && mode[axis] <= order
                };
                responses[0] *= own;
                responses[1] *= if is_slow { slow } else { own };
            }
        }
        responses
    }
}

impl System {
    fn parts(&self, setup: &Setup, state: &State, scales: &[f64], block: &Block) -> Vec<Vec<Part>> {
        let (kernel, sizes) = (
            &setup.forms[block.form].kernel,
            Sizes {
                patches: &self.space.patches,
                scales,
            },
        );
        let of = |residual| {
            sizes.parts(
                kernel,
                &self.batches[block.form],
                &state.0[block.form],
                residual,
                &block.nodes,
                &[],
            )
        };
        (0..kernel.outputs).map(of).collect()
    }

    /// A site's measure as a share of its patch's side, so that a face counts alike however it is divided.
    fn share(&self, setup: &Setup, block: &Block) -> f64 {
        let side = |&patch: &usize| {
            let widths = self.space.parts[patch].volumes[0]
                .bounds
                .map(|side| side.length());
            let volume: f64 = widths[..setup.dimension]
                .iter()
                .filter(|&&it| it > 0.0)
                .product();
            match block.place {
                Place::Face(axis) => volume / widths[axis],
                Place::Curved => {
                    volume
                        / widths[..setup.dimension]
                            .iter()
                            .copied()
                            .fold(0.0, f64::max)
                }
                Place::Volume | Place::Points => 0.0,
            }
        };
        (block.measure / block.beside.iter().map(side).fold(f64::MAX, f64::min))
            .clamp(LEAST_SHARE, 1.0)
    }

    /// `scales` are the fields' typical sizes. `emphasis` is the extra weight of means and first
    /// moments, and `data` the weight of observations.
    pub fn weights(
        &self,
        setup: &Setup,
        state: &State,
        scales: &[f64],
        emphasis: f64,
        data: f64,
    ) -> Weights {
        let in_slab = !self.floors.is_empty();
        let scales = &Vec::from_iter(scales.iter().enumerate().map(|(field, &scale)| {
            if in_slab {
                setup.without_slack(field, scale)
            } else {
                scale
            }
        }));
        let most = if in_slab && setup.varying > 1 && setup.orders[0] > 1 {
            MOST_EMPHASIS_ON_WAVES
        } else {
            MOST_EMPHASIS
        };
        let of = |block: &Block| {
            let term = setup.problem.terms.get(block.form);
            let observed = term
                .filter(|it| it.kind == TermKind::Observation)
                .and_then(|it| it.listed());
            let factor = setup.forms[block.form].weight * self.share(setup, block).sqrt();
            let factor = observed.map_or(factor, |count| factor * data / (count as f64).sqrt());
            let mut weights = Vec::with_capacity(block.rows.len());
            for parts in self.parts(setup, state, scales, block) {
                for &mode in &block.projector.modes {
                    let squares = |of_fields: bool| {
                        let each = parts
                            .iter()
                            .filter(|it| it.field.is_some() == of_fields)
                            .map(|part| setup.responses(part, mode, block.place));
                        each.fold([0.0; 2], |sum, own| {
                            [0, 1].map(|k| sum[k] + own[k] * own[k])
                        })
                    };
                    let [fields, unknowns] = [true, false].map(squares);
                    let cap = |k: usize| {
                        if setup.fit.is_some() && fields[k] > 0.0 {
                            HELD_UNKNOWNS.powi(2) * fields[k]
                        } else {
                            f64::INFINITY
                        }
                    };
                    let [local, global] =
                        [0, 1].map(|k| (fields[k] + unknowns[k].min(cap(k))).sqrt());
                    let is_low = mode.iter().sum::<u8>() <= 1 && observed.is_none();
                    let boost = local / global * if is_low { emphasis } else { 1.0 };
                    let boost = if emphasis > 1.0 { boost.min(most) } else { 1.0 };
                    weights.push(if local.is_normal() {
                        [factor / local * boost, factor / local]
                    } else {
                        [0.0; 2]
                    });
                }
            }
            weights
        };
        let all = self
            .blocks
            .par_iter()
            .with_min_len(16)
            .map(of)
            .collect::<Vec<_>>()
            .concat();
        Weights {
            rows: all.iter().map(|it| it[0]).collect(),
            light: all.iter().map(|it| it[1]).collect(),
        }
    }

    /// For each block, the largest rate along each axis at which the fields' values balance their highest derivative there.
    pub fn rates(&self, setup: &Setup, state: &State, scales: &[f64]) -> Vec<Point> {
        let of = |block: &Block| {
            let all = self.parts(setup, state, scales, block);
            std::array::from_fn(|axis| {
                let rate = |parts: &Vec<Part>| {
                    let size = |order: u8| {
                        parts
                            .iter()
                            .filter(|it| {
                                it.field.is_some()
                                    && it.orders[axis] == order
                                    && it.orders.iter().sum::<u8>() == order
                            })
                            .map(|it| it.size)
                            .sum::<f64>()
                    };
                    let order = (1..=setup.orders[axis]).rfind(|&order| size(order) > 0.0)?;
                    Some((size(0) / size(order)).powf(f64::from(order).recip()))
                };
                all.iter().filter_map(rate).fold(0.0, f64::max)
            })
        };
        self.blocks.iter().map(of).collect()
    }

    /// The mean size of the patches' mean residuals, as the smooth error that would leave them, in the worst equation.
    ///
    /// Where the conditions contradict each other, this stays as the mesh is refined. No solution answers such a
    /// residual, so the adjoint solves do not see it.
    pub fn defect(&self, setup: &Setup, state: &State, scales: &[f64]) -> f64 {
        let of = |block: &Block| {
            let response = |part: &Part| {
                (0..setup.dimension).fold(part.size, |size, axis| {
                    size * (2.0 / setup.extent[axis].length()).powi(part.orders[axis].into())
                })
            };
            let each = self
                .parts(setup, state, scales, block)
                .into_iter()
                .zip(self.at_nodes(block, state, None));
            let errors = each.map(|(parts, values)| {
                block.projector.project(&values)[0].abs() / parts.iter().map(response).sum::<f64>()
            });
            (
                block.form,
                block.measure,
                errors.filter(|it| it.is_finite()).fold(0.0, f64::max),
            )
        };
        let is_equation = |block: &&Block| {
            block.place == Place::Volume
                && setup
                    .problem
                    .terms
                    .get(block.form)
                    .is_some_and(|term| term.kind == TermKind::Equation)
        };
        let mut sums = vec![(f64::MIN_POSITIVE, 0.0); setup.forms.len()];
        for (form, measure, error) in self
            .blocks
            .par_iter()
            .with_min_len(32)
            .filter(is_equation)
            .map(of)
            .collect::<Vec<_>>()
        {
            sums[form] = (sums[form].0 + measure, sums[form].1 + measure * error);
        }
        sums.iter()
            .map(|(measure, sum)| sum / measure)
            .fold(0.0, f64::max)
    }

    /// About how fast the equations carry a disturbance: the geometric mean of their own rates.
    pub fn speed(&self, setup: &Setup, state: &State) -> f64 {
        let (ones, mut logarithms) = (vec![1.0; setup.fields()], Vec::new());
        let sizes = Sizes {
            patches: &self.space.patches,
            scales: &ones,
        };
        for (index, _) in setup
            .problem
            .terms
            .iter()
            .enumerate()
            .filter(|it| it.1.kind == TermKind::Equation)
        {
            let (kernel, batch) = (&setup.forms[index].kernel, &self.batches[index]);
            for residual in 0..kernel.outputs {
                let parts = sizes.parts(
                    kernel,
                    batch,
                    &state.0[index],
                    residual,
                    &(0..batch.count),
                    &[],
                );
                let first = |in_time: bool| {
                    parts
                        .iter()
                        .filter(|it| {
                            it.orders.iter().sum::<u8>() == 1 && (it.orders[0] == 1) == in_time
                        })
                        .map(|it| it.size)
                        .sum::<f64>()
                };
                logarithms
                    .extend(Some((first(false) / first(true)).ln()).filter(|it| it.is_finite()));
            }
        }
        (logarithms.iter().sum::<f64>() / logarithms.len() as f64).exp()
    }

    /// Each field's typical size: its spread about its mean. One that is nearly flat, or nearly 0,
    /// gets a small share of its level, or of the size at which it would matter in an equation.
    pub fn scales(
        &self,
        setup: &Setup,
        state: &State,
        weights: &[f64],
        earlier: &[f64],
    ) -> Vec<f64> {
        // In a short slab of an ordinary differential equation every field is nearly flat.
        let flat = if setup.varying == 1 && !self.floors.is_empty() {
            1.0
        } else {
            FLAT
        };
        let moments = self
            .space
            .moments(setup, weights)
            .into_iter()
            .zip(&setup.ansatz.scales);
        let own: Vec<f64> = moments
            .map(|((mean, square), it)| {
                square
                    .sqrt()
                    .max(flat * (mean + it.offset / it.scale).abs())
            })
            .collect();
        let fields = &setup.problem.fields;
        let physical = |field: usize| own[field] * setup.ansatz.scales[field].scale;
        let alike = |field: usize| {
            (0..own.len()).filter(move |&other| fields[other].span == fields[field].span)
        };
        let mut scales: Vec<f64> = (0..own.len())
            .map(|it| alike(it).map(physical).fold(0.0, f64::max) / setup.ansatz.scales[it].scale)
            .collect();

        (scales.iter_mut().zip(&self.floors).enumerate()).for_each(|(field, (scale, &floor))| {
            *scale = scale.max(setup.without_slack(field, floor))
        });
        // At a guess that leaves a field at rest, its readings would outweigh the equations.
        for (scale, _) in scales
            .iter_mut()
            .zip(&setup.is_observed)
            .filter(|it| *it.1 && self.floors.is_empty())
        {
            *scale = scale.max(FLAT);
        }
        let (ones, mut least) = (vec![1.0; own.len()], vec![f64::INFINITY; own.len()]);
        let sizes = Sizes {
            patches: &self.space.patches,
            scales: &ones,
        };
        for (index, term) in setup
            .problem
            .terms
            .iter()
            .enumerate()
            .filter(|_| own.len() > 1)
        {
            let (kernel, batch) = (&setup.forms[index].kernel, &self.batches[index]);
            for residual in (0..kernel.outputs).filter(|_| term.kind == TermKind::Equation) {
                let mut reach = vec![0.0; own.len()];
                for part in sizes.parts(
                    kernel,
                    batch,
                    &state.0[index],
                    residual,
                    &(0..batch.count),
                    &[],
                ) {
                    let widths = widths(&self.space.mesh.extent, batch);
                    let rates = (0..AXES).map(|k| (2.0 / widths[k]).powi(part.orders[k].into()));
                    part.field.into_iter().for_each(|field| {
                        reach[field] += part.size * rates.clone().product::<f64>()
                    });
                }
                let largest = reach
                    .iter()
                    .zip(&scales)
                    .zip(&setup.is_multiplier)
                    .map(|((reach, scale), &is_force)| {
                        if is_force && !self.floors.is_empty() {
                            0.0
                        } else {
                            reach * scale
                        }
                    })
                    .fold(0.0, f64::max);
                for (least, reach) in least
                    .iter_mut()
                    .zip(reach)
                    .filter(|it| it.1 > 0.0 && largest > 0.0)
                {
                    *least = least.min(largest / reach);
                }
            }
        }
        for (field, ((scale, least), &earlier)) in
            scales.iter_mut().zip(least).zip(earlier).enumerate()
        {
            // A constraint's force is an impulse in a short slab, and counts by what it does there.
            let share = if setup.is_multiplier[field] && !self.floors.is_empty() {
                IMPULSE * IMPULSE_SLACK
            } else {
                FLAT
            };
            let own = if share == FLAT {
                *scale
            } else {
                IMPULSE_SLACK * *scale
            };
            let raised = if least.is_finite() {
                own.max(share * least)
            } else {
                own
            };
            *scale = if raised.is_normal() { raised } else { earlier };
        }
        scales
    }
}
