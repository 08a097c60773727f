//! A selected surface as patches of the solids' faces, ready to be sampled by measure.

use std::sync::Arc;

use super::cut::Shares;
use super::face::{Face, direction_parameters};
use super::selection::{Selection, SurfacePoint};
use super::shape::{FEW_SOLIDS, solids};
use super::solid::{Crossings, Form, Solid, diagonal};
use super::spans::{GENERIC, Span, split};
use crate::random::Random;
use crate::symbolic::Interval;

/// Samples along a curved line, between which its ends are found by bisection.
const SCAN: usize = 256;
/// Crossings that are closer than this share of a line are one.
pub const GAP: f64 = 1e-9;
/// An ellipse is cut into this many patches, over each of which its stretch hardly varies.
const OVAL_PATCHES: usize = 1024;

#[derive(Debug, PartialEq)]
pub struct Surface {
    pub selection: Selection,
    first: usize,
    tolerances: Vec<f64>,
    /// The smallest first. Where faces coincide, that of the earliest solid counts.
    solids: Vec<Arc<Solid>>,
    /// The box outside which nothing counts.
    window: Solid,
    pub sheets: Vec<Sheet>,
    patches: Vec<Patch>,
    pub shares: Shares,
}

/// A face, of which some part is selected.
#[derive(Debug, PartialEq)]
pub struct Sheet {
    pub face: Face,
    solid: usize,
    /// Known if no other solid's surface comes near, so that all of the face is selected.
    pub turned: Option<bool>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
struct Patch {
    sheet: usize,
    /// The ranges of the first two parameters, the second as a share of the measure.
    ranges: [Interval; 2],
    /// Whether the normal points into the face's solid; unknown if each point must be judged.
    turned: Option<bool>,
}

impl Surface {
    /// The part of `selection` in `window`, unless that is empty. `first` is the index of the first
    /// space coordinate.
    pub fn new(
        selection: Selection,
        window: &[Interval],
        first: usize,
        tolerances: Vec<f64>,
    ) -> Option<Self> {
        let mut solids = solids(selection.shapes());
        let size = |solid: &Solid| {
            diagonal(&solid.bounds)
                * if solid.form == Form::Cuboid {
                    1.0
                } else {
                    0.999
                }
        };
        solids.sort_by(|a, b| size(a).total_cmp(&size(b)));
        let [inner, outer] = [&selection.inner, &selection.outer].map(|shape| &shape.bounds);
        let bounds = (tolerances.iter().enumerate())
            .map(|(k, room)| {
                window[k]
                    .within(inner[k])
                    .within(outer[k])
                    .grown(2.0 * room)
            })
            .collect();
        let mut surface = Self {
            window: Solid {
                form: Form::Cuboid,
                bounds,
            },
            selection,
            first,
            tolerances,
            solids,
            sheets: Vec::new(),
            patches: Vec::new(),
            shares: Shares::default(),
        };
        (surface.sheets, surface.patches) = surface.gather();
        surface.shares = Shares::new(surface.patches.iter().map(|patch| {
            let face = &surface.sheets[patch.sheet].face;
            let [first, second] = patch.ranges;
            let mut u = vec![0.5; surface.parameters().max(2)];
            (u[0], u[1]) = (first.at(0.5), face.by_measure(second.at(0.5)));
            face.log_measure(&u) + libm::log(first.length() * second.length())
        }))?;
        Some(surface)
    }

    /// The same selection in a smaller window.
    pub fn narrowed(&self, window: &[Interval]) -> Option<Self> {
        Self::new(
            self.selection.clone(),
            window,
            self.first,
            self.tolerances.clone(),
        )
    }

    pub fn probe(&self) -> SurfacePoint<'_> {
        SurfacePoint::new(self.first, &self.tolerances)
    }

    pub fn parameters(&self) -> usize {
        direction_parameters(self.tolerances.len()).max(1)
    }

    fn gather(&self) -> (Vec<Sheet>, Vec<Patch>) {
        let (mut sheets, mut patches, mut probe) = (Vec::new(), Vec::new(), self.probe());
        let generic = vec![GENERIC; self.parameters()];
        for (index, solid) in self.solids.iter().enumerate() {
            for face in solid.faces(&self.window.bounds) {
                let mut near = face.bounds();
                if self.window.covers(&near) == Some(false) {
                    continue;
                }
                let is_cut = self.window.covers(&near).is_none();
                near.iter_mut()
                    .zip(&self.tolerances)
                    .for_each(|(side, &room)| *side = side.grown(room));
                let meets = |other: &Arc<Solid>| {
                    !Arc::ptr_eq(other, solid) && other.covers(&near).is_none()
                };
                let mut sheet = Sheet {
                    face,
                    solid: index,
                    turned: None,
                };
                let whole = |mark| Span {
                    range: Interval::UNIT,
                    mark,
                };
                let spans = if near.len() == 1 || !(is_cut || self.solids.iter().any(meets)) {
                    sheet.turned = self.judge(&sheet, &generic, &mut probe);
                    sheet.turned.map(Some).map(whole).into_iter().collect()
                } else if near.len() == 2 {
                    let line =
                        |own: &Self, sheet: &Sheet| own.line(sheet, &mut [0.0], &mut own.probe());
                    self.locally(&mut sheet, &near, line)
                        .into_iter()
                        .map(|Span { range, mark }| Span {
                            range,
                            mark: Some(mark),
                        })
                        .collect()
                } else {
                    let shows =
                        |own: &Self, sheet: &Sheet| own.shows(sheet, &near, &mut own.probe());
                    Vec::from_iter(self.locally(&mut sheet, &near, shows).then(|| whole(None)))
                };
                for span in &spans {
                    let ranges = patch_ranges(&sheet.face, span.range, near.len());
                    patches.extend(ranges.map(|ranges| Patch {
                        sheet: sheets.len(),
                        ranges,
                        turned: span.mark,
                    }));
                }
                sheets.extend((!spans.is_empty()).then_some(sheet));
            }
        }
        (sheets, patches)
    }

    /// Judges many points of a sheet, which lies in `bounds`, by the solids that come near it alone.
    fn locally<T>(
        &self,
        sheet: &mut Sheet,
        bounds: &[Interval],
        judge: impl FnOnce(&Self, &Sheet) -> T,
    ) -> T {
        if self.solids.len() <= FEW_SOLIDS {
            return judge(self, sheet);
        }
        let sides = bounds.iter().zip(&self.tolerances);
        let cell: Vec<_> = sides.map(|(side, &room)| side.grown(room)).collect();
        let own = sheet.solid;
        let is_near = |&k: &usize| k == own || self.solids[k].covers(&cell).is_none();
        let kept: Vec<usize> = (0..self.solids.len()).filter(is_near).collect();
        let local = Self {
            selection: Selection {
                inner: self.selection.inner.near(&cell),
                outer: self.selection.outer.near(&cell),
                ..self.selection.clone()
            },
            first: self.first,
            tolerances: self.tolerances.clone(),
            solids: kept.iter().map(|&k| self.solids[k].clone()).collect(),
            window: Solid {
                form: Form::Cuboid,
                bounds: self.window.bounds.clone(),
            },
            sheets: Vec::new(),
            patches: Vec::new(),
            shares: Shares::default(),
        };
        sheet.solid = kept.partition_point(|&k| k < own);
        let verdict = judge(&local, sheet);
        sheet.solid = own;
        verdict
    }

    /// Whether any of some points of a face is selected. A larger face gets more of them.
    fn shows<'a>(
        &'a self,
        sheet: &Sheet,
        bounds: &[Interval],
        probe: &mut SurfacePoint<'a>,
    ) -> bool {
        let share = (diagonal(bounds) / diagonal(&self.window.bounds)).min(1.0);
        let tries = 16 + (4096.0 * (3.0 * share / bounds.len() as f64).powi(2)) as usize;
        let (mut u, mut random) = (vec![0.0; self.parameters()], Random::new(0));
        (0..tries).any(|_| {
            u.fill_with(|| random.uniform());
            self.judge(sheet, &u, probe).is_some()
        })
    }

    /// Puts the probe at a point of a face. If that is selected, says whether its normal was turned.
    pub fn judge<'a>(
        &'a self,
        sheet: &Sheet,
        u: &[f64],
        probe: &mut SurfacePoint<'a>,
    ) -> Option<bool> {
        let (face, flat) = (&sheet.face, sheet.face.is_flat());
        face.place(u, &mut probe.point, &mut probe.normal);
        if !self.window.holds(&probe.point) {
            return None;
        }
        probe.straddle(Some(&self.solids[sheet.solid]), flat);
        let turned = !self.selection.picks(probe);
        if turned {
            probe.turn();
            self.selection.picks(probe).then_some(())?;
        }
        let may_coincide = |solid: &&Arc<Solid>| match solid.form {
            Form::Ellipsoid(_) => !flat,
            Form::Cylinder(_) => true,
            _ => flat,
        };
        let mut earlier = self.solids[..sheet.solid].iter().filter(may_coincide);
        (!earlier.any(|solid| probe.is_on(solid))).then_some(turned)
    }

    /// The selected spans of a face's last parameter, the others being as in `u`.
    pub fn line<'a>(
        &'a self,
        sheet: &Sheet,
        u: &mut [f64],
        probe: &mut SurfacePoint<'a>,
    ) -> Vec<Span<bool>> {
        if let Some(mark) = sheet.turned {
            return vec![Span {
                range: Interval::UNIT,
                mark,
            }];
        }
        let scan = if matches!(sheet.face, Face::Round(_)) {
            SCAN
        } else {
            0
        };
        split(
            &self.crossings(sheet, u, probe).knots(Interval::UNIT, GAP),
            scan,
            |at| {
                u[u.len() - 1] = at;
                self.judge(sheet, u, probe)
            },
        )
    }

    /// Where other surfaces may cross a face's last parameter, if that runs straight.
    pub fn crossings(&self, sheet: &Sheet, u: &mut [f64], probe: &mut SurfacePoint) -> Crossings {
        if matches!(sheet.face, Face::Round(_)) {
            return Crossings::default();
        }
        let [from, to] = [0.0, 1.0].map(|end| {
            u[u.len() - 1] = end;
            sheet.face.place(u, &mut probe.point, &mut probe.normal);
            probe.point.clone()
        });
        let others = self
            .solids
            .iter()
            .enumerate()
            .filter(|(k, _)| *k != sheet.solid);
        Crossings::new(
            others.map(|(_, solid)| &**solid).chain([&self.window]),
            &from,
            &to,
            Interval::UNIT,
        )
    }

    /// Puts the probe at the point for some numbers between 0 and 1. Says whether it is selected.
    pub fn place<'a>(&'a self, u: &mut [f64], probe: &mut SurfacePoint<'a>) -> bool {
        let Patch {
            sheet,
            ranges,
            turned,
        } = self.patches[self.shares.pick(&mut u[0])];
        let sheet = &self.sheets[sheet];
        u[0] = ranges[0].at(u[0]);
        if let Some(second) = u.get_mut(1) {
            *second = sheet.face.by_measure(ranges[1].at(*second));
        }
        match turned {
            Some(turned) => sheet.put(u, turned, probe),
            None => return self.judge(sheet, u, probe).is_some(),
        }
        true
    }
}

impl Sheet {
    /// Puts the probe at a point that is known to be selected.
    pub fn put(&self, u: &[f64], turned: bool, probe: &mut SurfacePoint) {
        self.face.place(u, &mut probe.point, &mut probe.normal);
        if turned {
            probe.turn();
        }
    }
}

fn patch_ranges(
    face: &Face,
    first: Interval,
    dimension: usize,
) -> impl Iterator<Item = [Interval; 2]> + use<> {
    let (along, across) = match dimension {
        _ if !face.is_oval() => (1, 1),
        2 => (OVAL_PATCHES, 1),
        _ => (OVAL_PATCHES.isqrt(), OVAL_PATCHES.isqrt()),
    };
    let part = |whole: Interval, k: usize, of: usize| {
        Interval::new(
            whole.at(k as f64 / of as f64),
            whole.at((k + 1) as f64 / of as f64),
        )
    };
    (0..along * across).map(move |k| {
        [
            part(first, k / across, along),
            part(Interval::UNIT, k % across, across),
        ]
    })
}
