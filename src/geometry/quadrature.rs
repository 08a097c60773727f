//! Nodes and weights over the space part of a region.
//!
//! Up to three dimensions the region is sliced along one axis after another. Each axis is cut
//! wherever the slices change their form, so that Gauss's rule meets only smooth functions (Saye 2015).

use std::f64::consts::PI;
use std::hash::{BuildHasher, Hash};
use std::sync::Arc;

use rustc_hash::{FxBuildHasher, FxHashMap};

use super::Points;
use super::cut::{Cut, Found};
use super::region::Region;
use super::selection::SurfacePoint;
use super::shape::solids;
use super::solid::{Crossed, Crossings, Solid, diagonal};
use super::spans::{Span, knots, split};
use super::surface::{GAP, Sheet, Surface};
use super::volume::Volume;
use crate::diagnostic::{Diagnostic, Result};
use crate::random::Random;
use crate::settings::Sampler;
use crate::symbolic::Interval;

const MAX_NODES: f64 = 1e8;
/// Slices that are compared along an axis to find where their form changes.
const SCAN: usize = 32;
/// In three dimensions, the solids among which those changes are sought on every axis.
const FEW_SOLIDS: usize = 8;
/// However short a piece between two cuts is, it gets this share of the nodes: the solution may do most of its changing there.
const LEAST_PIECE: f64 = 1.0 / 8.0;
/// Lengths below this share of an axis are rounding.
const ROUNDING: f64 = 1e-11;

impl Region {
    /// A rule with about `order` nodes along each axis, or `order³` quasi-random ones above three
    /// dimensions. The weights sum to the measure. Time and the parameters stand at their lower
    /// ends, and a surface's nodes have normals. It serves integrals, which have no `where`.
    pub fn quadrature(&self, order: usize) -> Result<(Points, Vec<f64>)> {
        self.cut_quadrature(order, &[])
    }

    /// The same with its pieces ending at some ascending places along each space axis, but on curved surfaces.
    pub fn cut_quadrature(&self, order: usize, cuts: &[Vec<f64>]) -> Result<(Points, Vec<f64>)> {
        let (dimension, order) = (self.space.len(), order.max(1));
        let cut = self.as_cut()?;
        let free = dimension - usize::from(matches!(*cut, Cut::Surface(_)));
        let count = (order as f64).powi(free.min(3) as i32);
        if count > MAX_NODES {
            let message = format!("this integral needs {count} nodes; the limit is 100 million");
            return Err(Diagnostic::error("limit", message).help("lower `quadrature`"));
        }
        let others = (0..self.extent.len()).filter(|axis| !self.space.contains(axis));
        if dimension > 3 {
            let mut points =
                self.candidates_in(&cut, count as usize, Sampler::Sobol, &mut Random::new(0));
            others.for_each(|axis| points.coordinates[axis].fill(self.extent[axis].lo));
            let weights = vec![cut.measure() / count; points.count];
            return Ok((points, weights));
        }
        let mut rule = Rule {
            order,
            cuts: cuts.to_vec(),
            gauss: FxHashMap::default(),
            nodes: Found::new(dimension, free < dimension),
            weights: Vec::new(),
        };
        match &*cut {
            Cut::Volume(volume) => {
                Slicing::new(volume).integrate(0, &mut vec![0.0; dimension], 1.0, &mut rule)
            }
            Cut::Surface(surface) => over_surface(surface, &mut rule),
        }
        let others = others.map(|axis| vec![self.extent[axis].lo; rule.weights.len()]);
        Ok((
            rule.nodes.among(others.collect(), self.space.start),
            rule.weights,
        ))
    }
}

/// Gauss and Legendre's nodes and weights on [0, 1]. Many nodes are shared among equal panels.
pub(super) fn gauss(count: usize) -> Vec<(f64, f64)> {
    let panels = count.div_ceil(64);
    let mut rule = Vec::with_capacity(count);
    for panel in 0..panels {
        let n = (panel + 1) * count / panels - panel * count / panels;
        for k in 0..n {
            let (mut x, mut slope) = (libm::cos(PI * (k as f64 + 0.75) / (n as f64 + 0.5)), 1.0);
            for _ in 0..6 {
                let (mut below, mut value) = (0.0, 1.0);
                for j in (0..n).map(|j| j as f64) {
                    (below, value) = (value, ((2.0 * j + 1.0) * x * value - j * below) / (j + 1.0));
                }
                slope = n as f64 * (x * value - below) / (x * x - 1.0);
                x -= value / slope;
            }
            let weight = ((1.0 - x * x) * slope * slope).recip();
            rule.push((
                (panel as f64 + (1.0 - x) / 2.0) / panels as f64,
                weight / panels as f64,
            ));
        }
    }
    rule
}

/// A rule in the making.
struct Rule {
    order: usize,
    cuts: Vec<Vec<f64>>,
    gauss: FxHashMap<usize, Vec<(f64, f64)>>,
    nodes: Found,
    weights: Vec<f64>,
}

impl Rule {
    /// As [`Self::on`], piece by piece between ascending cuts.
    fn between(
        &mut self,
        range: Interval,
        cuts: &[f64],
        share: f64,
        tangent: bool,
    ) -> Vec<(f64, f64)> {
        let inner = range.grown(-ROUNDING * range.length());
        let cuts = cuts.iter().copied().filter(|&cut| inner.contains(cut));
        let ends = Vec::from_iter([range.lo].into_iter().chain(cuts).chain([range.hi]));
        if ends.len() == 2 {
            return self.on(range, share, tangent);
        }
        let piece = |(index, pair): (usize, &[f64])| {
            let (own, tangent) = (
                Interval::new(pair[0], pair[1]),
                tangent && (index == 0 || index + 2 == ends.len()),
            );
            self.spread(
                own,
                (share * own.length() / range.length()).max(if tangent {
                    0.5
                } else {
                    LEAST_PIECE
                }),
                tangent,
            )
        };
        ends.windows(2).enumerate().flat_map(piece).collect()
    }

    /// Nodes and weights on a range that is `share` of the region's size. If it may end at a
    /// `tangent`, where slices grow as a square root, a change of variable makes them smooth.
    fn on(&mut self, range: Interval, share: f64, tangent: bool) -> Vec<(f64, f64)> {
        let factor = (1.5 * share.sqrt())
            .min(share.max(1.0))
            .max(if tangent { 0.5 } else { 0.0 });
        self.spread(range, factor, tangent)
    }

    /// With `factor` times the order of nodes.
    fn spread(&mut self, range: Interval, factor: f64, tangent: bool) -> Vec<(f64, f64)> {
        let count = ((factor * self.order as f64 - 1e-3).ceil() as usize).max(self.order.min(2));
        let rule = self
            .gauss
            .entry(count)
            .or_insert_with(|| gauss(count))
            .iter();
        rule.map(|&(t, weight)| match tangent {
            true => (t * t * (3.0 - 2.0 * t), 6.0 * t * (1.0 - t) * weight),
            false => (t, weight),
        })
        .map(|(t, weight)| (range.at(t), weight * range.length()))
        .collect()
    }

    fn add(&mut self, point: &[f64], normal: &[f64], weight: f64) {
        self.nodes.push(point, normal);
        self.weights.push(weight);
    }
}

/// What bounds a slice.
#[derive(Clone, Copy, PartialEq, Hash)]
struct Outline {
    digest: u64,
    curved: bool,
}

impl Outline {
    fn new(parts: impl Hash, curved: bool) -> Self {
        Self {
            digest: FxBuildHasher.hash_one(parts),
            curved,
        }
    }
}

struct Slicing<'a> {
    volume: &'a Volume,
    solids: Vec<Arc<Solid>>,
    knots: Vec<Vec<f64>>,
}

impl<'a> Slicing<'a> {
    fn new(volume: &'a Volume) -> Self {
        let solids = solids([&volume.shape]);
        let axes = volume.bounds.iter().enumerate().map(|(axis, &range)| {
            knots(
                range,
                solids
                    .iter()
                    .flat_map(|solid| solid.landmarks(axis))
                    .collect(),
                ROUNDING,
            )
        });
        Self {
            volume,
            knots: axes.collect(),
            solids,
        }
    }

    /// Adds the nodes of the slice in which the coordinates before `axis` are those of `point`.
    fn integrate(&self, axis: usize, point: &mut [f64], weight: f64, rule: &mut Rule) {
        let is_last = axis + 1 == point.len();
        for Span { range, mark } in self.spans(axis, point) {
            let share = range.length() / self.volume.bounds[axis].length();
            let cuts = rule.cuts.get(axis).cloned().unwrap_or_default();
            for (x, own) in rule.between(range, &cuts, share, mark.curved && !is_last) {
                point[axis] = x;
                match is_last {
                    true => rule.add(point, &[], weight * own),
                    false => self.integrate(axis + 1, point, weight * own, rule),
                }
            }
        }
    }

    fn spans(&self, axis: usize, point: &mut [f64]) -> Vec<Span<Outline>> {
        let is_intricate = || {
            self.solids.len() > FEW_SOLIDS || self.solids.iter().any(|solid| solid.is_intricate())
        };
        match point.len() - axis {
            1 => self.chords(point),
            3 if is_intricate() => split(&self.knots[axis], 0, |x| {
                Some(Outline::new(x.to_bits(), true))
            }),
            _ => split(&self.knots[axis], SCAN, |x| {
                point[axis] = x;
                let marks: Vec<Outline> = self
                    .spans(axis + 1, point)
                    .iter()
                    .map(|span| span.mark)
                    .collect();
                (!marks.is_empty())
                    .then(|| Outline::new(&marks, marks.iter().any(|mark| mark.curved)))
            }),
        }
    }

    /// The stretches of the line along the last axis that lie in the shape.
    fn chords(&self, point: &mut [f64]) -> Vec<Span<Outline>> {
        let last = point.len() - 1;
        let range = self.volume.bounds[last];
        let [from, to] = [range.lo, range.hi].map(|end| [&point[..last], &[end]].concat());
        let crossings = Crossings::new(self.solids.iter().map(|solid| &**solid), &from, &to, range);
        let knots = crossings.knots(range, ROUNDING);
        let inside = split(&knots, 0, |x| {
            point[last] = x;
            self.volume.shape.holds(point).then_some(())
        });
        let room = 2.0 * ROUNDING * range.length();
        let outlined = |Span { range, .. }: Span<()>| {
            let ends = crossings.faces(range, room);
            let curved = ends.iter().flatten().any(|end| end.1 == Crossed::Curved);
            Span {
                range,
                mark: Outline::new(ends, curved),
            }
        };
        inside.into_iter().map(outlined).collect()
    }
}

fn over_surface(surface: &Surface, rule: &mut Rule) {
    let bounds = surface.sheets.iter().map(|sheet| sheet.face.bounds());
    let hull = bounds.reduce(|a, b| a.iter().zip(b).map(|(a, b)| a.hull(b)).collect());
    let (size, mut probe) = (diagonal(&hull.unwrap_or_default()), surface.probe());
    for sheet in &surface.sheets {
        // A small circle needs as many nodes as a large one, and twice as many as a straight line.
        let share = if sheet.face.turns() {
            1.0
        } else {
            diagonal(&sheet.face.bounds()) / size
        };
        let first_share = if sheet.face.turns() { 2.0 } else { share };
        match probe.point.len() {
            1 => {
                sheet.put(&[], sheet.turned == Some(true), &mut probe);
                rule.add(&probe.point, &probe.normal, 1.0);
            }
            2 => along_line(
                surface,
                sheet,
                &mut [0.0],
                first_share,
                1.0,
                &mut probe,
                rule,
            ),
            _ => {
                let scan = if sheet.turned.is_some() {
                    0
                } else {
                    (4.0 * SCAN as f64 * share).ceil() as usize
                };
                let strips = split(&[0.0, 1.0], scan, |first| {
                    let spans = surface.line(sheet, &mut [first, 0.0], &mut probe);
                    let ends: Vec<_> = spans
                        .iter()
                        .map(|span| (span.range.lo > 0.0, span.range.hi < 1.0))
                        .collect();
                    let is_cut = ends != [(false, false)];
                    let mut faces = Vec::new();
                    if is_cut {
                        let crossings = surface.crossings(sheet, &mut [first, 0.0], &mut probe);
                        for (span, ends) in spans.iter().zip(&ends) {
                            let [lo, hi] = crossings.faces(span.range, 2.0 * GAP);
                            faces.push([lo.filter(|_| ends.0), hi.filter(|_| ends.1)]);
                        }
                    }
                    (!ends.is_empty()).then(|| Outline::new((&ends, faces), is_cut))
                });
                for Span { range, mark } in strips {
                    for (first, weight) in rule.on(range, first_share * range.length(), mark.curved)
                    {
                        along_line(
                            surface,
                            sheet,
                            &mut [first, 0.0],
                            share,
                            weight,
                            &mut probe,
                            rule,
                        );
                    }
                }
            }
        }
    }
}

/// Adds the nodes along a face's last parameter.
fn along_line<'a>(
    surface: &'a Surface,
    sheet: &Sheet,
    u: &mut [f64],
    share: f64,
    weight: f64,
    probe: &mut SurfacePoint<'a>,
    rule: &mut Rule,
) {
    let last = u.len() - 1;
    for Span {
        range,
        mark: turned,
    } in surface.line(sheet, u, probe)
    {
        let mut cuts = Vec::new();
        if !sheet.face.turns() {
            let [from, to] = [range.lo, range.hi].map(|end| {
                u[last] = end;
                sheet.put(u, turned, probe);
                probe.point.clone()
            });
            for ((planes, from), to) in rule.cuts.iter().zip(from).zip(to) {
                cuts.extend(
                    planes
                        .iter()
                        .map(|at| range.at((at - from) / (to - from)))
                        .filter(|it| it.is_finite()),
                );
            }
            cuts.sort_by(f64::total_cmp);
        }
        for (at, own) in rule.between(range, &cuts, share * range.length(), false) {
            u[last] = at;
            sheet.put(u, turned, probe);
            let crowding = if last == 1 {
                sheet.face.crowding(at)
            } else {
                1.0
            };
            rule.add(
                &probe.point,
                &probe.normal,
                weight * own * crowding * libm::exp(sheet.face.log_measure(u)),
            );
        }
    }
}
