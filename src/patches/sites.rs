//! Where each form holds: sets of nodes inside patches, on their faces, and on curved surfaces.

use std::collections::BTreeMap;
use std::sync::Arc;

use rayon::prelude::*;

use super::Setup;
use super::features::Role;
use super::mesh::Leaf;
use super::projection::{Projector, hull};
use super::space::{Space, node_counts};
use crate::geometry::Points;
use crate::geometry::implicit::{self, AXES, Cell, Nodes, Point};
use crate::network::patches::{Degrees, highest};
use crate::plan::tuning::patches::*;
use crate::problem::{Support, Term, TermKind};
use crate::symbolic::Interval;

/// What lies on one side of some nodes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Side {
    pub owner: Owner,
    /// A bit for each home that holds it.
    pub homes: u64,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Owner {
    #[default]
    Nobody,
    Patch(usize),
    /// The time before the mesh, which is solved.
    Past,
    /// Whichever patch each node lies in.
    Any,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Place {
    Volume,
    /// Across an axis.
    Face(usize),
    Curved,
    Points,
}

/// The nodes of one block of rows.
pub struct Site {
    pub form: usize,
    pub place: Place,
    /// Where each side's polynomials are read. They differ only across the ends of a periodic axis.
    pub points: [Vec<Point>; 2],
    pub sides: [Side; 2],
    /// Where the data are read.
    pub data: Points,
    pub projector: Arc<Projector>,
    pub measure: f64,
}

/// A surface's nodes with what lies on each side. Normals point from the first into the second.
struct Sheet {
    place: Place,
    nodes: Nodes,
    /// What takes a node to the second side.
    shift: Point,
    cell: Cell,
    degrees: Degrees,
    /// The orders of nodes that fill a whole face.
    whole: Option<[usize; AXES]>,
    /// Whether a boundary or an interface may lie on it.
    is_border: bool,
}

struct Finder<'a> {
    setup: &'a Setup,
    space: &'a Space,
    /// How far a point must move along each axis to be off a surface.
    nudge: Point,
    /// The position of each leaf's node among the leaves.
    leaf_of: Vec<usize>,
}

pub fn all(setup: &Setup, space: &Space) -> Vec<Site> {
    let reach = |side: Interval| NUDGE * side.lo.abs().max(side.hi.abs());
    let nudge = std::array::from_fn(|axis| {
        reach(space.mesh.extent[axis]) + 2.0 * setup.features.slack[axis]
    });
    let mut leaf_of = vec![0; space.mesh.nodes.len()];
    space
        .leaves
        .iter()
        .enumerate()
        .for_each(|(index, leaf)| leaf_of[leaf.node] = index);
    let finder = Finder {
        setup,
        space,
        nudge,
        leaf_of,
    };
    let around = |index: usize| {
        finder
            .sheets(index)
            .into_iter()
            .flat_map(|sheet| finder.on_sheet(&sheet))
    };
    let mut sites: Vec<Site> = (0..space.parts.len())
        .into_par_iter()
        .flat_map_iter(|patch| finder.inside(patch))
        .collect();
    sites.par_extend(
        (0..space.leaves.len())
            .into_par_iter()
            .flat_map_iter(around),
    );
    for (form, term) in finder.terms(|_| true) {
        match &term.support {
            Support::Region => {}
            Support::Free { axes, middle } => sites.extend(finder.free(form, term, axes, middle)),
            Support::Listed(list) => sites.extend(finder.listed(form, list)),
        }
    }
    sites.sort_by_key(|site| site.form);
    sites
}

impl Finder<'_> {
    fn terms(&self, wanted: impl Fn(&Term) -> bool) -> impl Iterator<Item = (usize, &Term)> {
        let terms = self.setup.problem.terms.iter().enumerate();
        terms.filter(move |(form, term)| self.setup.forms[*form].weight > 0.0 && wanted(term))
    }

    /// The homes of the fields that a form reads, as bits.
    fn homes(&self, form: usize) -> u64 {
        let readers = self.setup.forms[form].kernel.readers.iter();
        readers.fold(0, |all, reader| all | 1 << self.setup.home_of[reader.field])
    }

    fn inside(&self, index: usize) -> Vec<Site> {
        let (patch, mut sites) = (&self.space.parts[index], Vec::new());
        let leaf = &self.space.leaves[patch.leaf];
        let homes = (patch.volumes.iter()).fold(0, |all, volume| all | 1 << volume.home);
        let fills = |term: &Term| {
            term.support == Support::Region && term.region.dimension() == self.setup.dimension
        };
        for (form, term) in self
            .terms(fills)
            .filter(|(form, _)| self.homes(*form) & !homes == 0)
        {
            let nodes = patch
                .nodes
                .select(&term.region.rows_held(&patch.nodes.points));
            if nodes.points.is_empty() {
                continue;
            }
            let projector = match patch
                .volumes
                .iter()
                .find(|volume| volume.points == nodes.points)
            {
                Some(volume) => volume.projector.clone(),
                None => Projector::new(&nodes, hull(&nodes, &leaf.cell), leaf.degrees).into(),
            };
            sites.push(Site {
                form,
                place: Place::Volume,
                data: Points::from_rows(&nodes.points, self.setup.dimension),
                measure: nodes.measure(),
                points: [nodes.points, Vec::new()],
                sides: [
                    Side {
                        owner: Owner::Patch(index),
                        homes,
                    },
                    Side::default(),
                ],
                projector,
            });
        }
        sites
    }

    /// A leaf's upper faces, its lower ones on the mesh's boundary, and the surfaces through it.
    fn sheets(&self, index: usize) -> Vec<Sheet> {
        let (setup, leaf, mesh) = (self.setup, &self.space.leaves[index], &self.space.mesh);
        let mut sheets = Vec::new();
        for axis in (0..setup.dimension).filter(|&axis| leaf.degrees[axis] > 0) {
            let (own, whole) = (leaf.cell[axis], mesh.extent[axis]);
            let wraps = own.hi == whole.hi && setup.periodic[axis];
            for other in mesh.beginning_at(axis, if wraps { whole.lo } else { own.hi }, &leaf.cell)
            {
                sheets.extend(self.face(
                    leaf,
                    &other,
                    axis,
                    own.hi,
                    if wraps { -whole.length() } else { 0.0 },
                ));
            }
            let outer = [(own.lo, whole.lo), (own.hi, whole.hi)]
                .into_iter()
                .filter(|end| end.0 == end.1);
            sheets.extend(
                outer
                    .filter(|_| !setup.periodic[axis])
                    .filter_map(|(at, _)| self.face(leaf, leaf, axis, at, 0.0)),
            );
        }
        let crossing = &self.space.crossing[index];
        for &own in crossing
            .iter()
            .filter(|&&own| setup.features.levels[own].1 != Role::Seam)
        {
            let (level, role) = &setup.features.levels[own];
            let others = setup.levels(&Vec::from_iter(
                crossing.iter().copied().filter(|&it| it != own),
            ));
            let nodes = implicit::surface(
                level,
                &others,
                &leaf.cell,
                setup.dimension,
                node_counts(leaf.degrees),
            );
            let (cell, degrees, is_border) = (leaf.cell, leaf.degrees, *role == Role::Border);
            sheets.push(Sheet {
                place: Place::Curved,
                nodes,
                shift: [0.0; AXES],
                cell,
                degrees,
                whole: None,
                is_border,
            });
        }
        sheets
    }

    fn face(&self, near: &Leaf, far: &Leaf, axis: usize, at: f64, shift: f64) -> Option<Sheet> {
        let (setup, whole) = (self.setup, self.space.mesh.extent[axis]);
        let is_unused = |leaf: &Leaf| {
            self.space.patches.tree[leaf.node] == crate::network::patches::Branch::Empty
        };
        if is_unused(near) && is_unused(far) {
            return None;
        }
        let mut cell: Cell = std::array::from_fn(|k| near.cell[k].within(far.cell[k]));
        cell[axis] = Interval::point(at);
        let mut degrees = highest(
            [near, far]
                .into_iter()
                .filter(|it| !is_unused(it))
                .map(|it| &it.degrees),
        );
        let orders = node_counts(degrees);

        degrees[axis] = 0;
        let mut crossing = [near, far]
            .map(|leaf| self.space.crossing[self.leaf_of[leaf.node]].clone())
            .concat();
        crossing.sort_unstable();
        crossing.dedup();
        crossing.retain(|&level| setup.features.levels[level].0.crosses(&cell));
        let mut nodes = implicit::volume(&setup.levels(&crossing), &cell, setup.dimension, orders);
        let along = |length: f64| std::array::from_fn(|k| if k == axis { length } else { 0.0 });
        nodes.normals = vec![along(1.0); nodes.points.len()];
        let on_shape = |plane: &super::features::Plane| {
            plane.is_border && plane.axis == axis && plane.at() == at
        };
        let is_border =
            at == whole.lo || at == whole.hi || setup.features.planes.iter().any(on_shape);
        let whole = crossing.is_empty().then_some(orders);
        Some(Sheet {
            place: Place::Face(axis),
            nodes,
            shift: along(shift),
            cell,
            degrees,
            whole,
            is_border,
        })
    }

    /// A node of a sheet, moved just off it to one side.
    fn beside(&self, sheet: &Sheet, row: usize, side: usize) -> Point {
        let (point, normal) = (sheet.nodes.points[row], sheet.nodes.normals[row]);
        let step = (0..AXES)
            .map(|k| normal[k].abs() * self.nudge[k])
            .fold(0.0, f64::max);
        std::array::from_fn(|k| {
            point[k]
                + if side == 0 {
                    -step * normal[k]
                } else {
                    sheet.shift[k] + step * normal[k]
                }
        })
    }

    fn side(&self, point: &Point) -> Side {
        let (setup, patches) = (self.setup, &self.space.patches);
        let lies_in = |extent: &Cell| (0..setup.dimension).all(|k| extent[k].contains(point[k]));
        let owner = match lies_in(&patches.extent) {
            true => patches.patch_at(point).map_or(Owner::Nobody, Owner::Patch),
            false if lies_in(&setup.extent) && point[0] < patches.extent[0].lo => Owner::Past,
            false => Owner::Nobody,
        };
        let has = |home: usize| match owner {
            Owner::Patch(patch) => self.space.parts[patch].volume(home).is_some(),
            _ => owner == Owner::Past,
        };
        let homes =
            (0..setup.homes.len()).filter(|&home| has(home) && setup.homes[home].holds(point));
        Side {
            owner,
            homes: homes.fold(0, |all, home| all | 1 << home),
        }
    }

    fn on_sheet(&self, sheet: &Sheet) -> Vec<Site> {
        let mut pairs = BTreeMap::<[Side; 2], Vec<usize>>::new();
        let of_row = |row: usize| [0, 1].map(|side| self.side(&self.beside(sheet, row, side)));
        let count = sheet.nodes.points.len();
        match sheet.whole {
            Some(_) => drop(pairs.insert(of_row(count / 2), (0..count).collect())),
            None => (0..count).for_each(|row| pairs.entry(of_row(row)).or_default().push(row)),
        }
        let (mut sites, mut projectors) = (Vec::new(), BTreeMap::new());
        for (sides, rows) in pairs {
            let found = self
                .conditions(sheet, sides, &rows)
                .into_iter()
                .chain(self.continuities(sheet, sides, &rows));
            for (form, sides, rows, data) in found.filter(|it| !it.2.is_empty()) {
                let nodes = sheet.nodes.select(&rows);
                let projector: &mut Arc<Projector> =
                    projectors.entry(rows).or_insert_with(|| match sheet.whole {
                        Some(orders) if nodes.points.len() == count => (self.setup.projectors)
                            .whole(&sheet.cell, self.setup.dimension, sheet.degrees, orders),
                        _ => {
                            Projector::new(&nodes, hull(&nodes, &sheet.cell), sheet.degrees).into()
                        }
                    });
                let far = nodes
                    .points
                    .iter()
                    .map(|point| std::array::from_fn(|k| point[k] + sheet.shift[k]))
                    .collect();
                let (place, measure, projector) = (sheet.place, nodes.measure(), projector.clone());
                sites.push(Site {
                    form,
                    place,
                    points: [nodes.points, far],
                    sides,
                    data,
                    projector,
                    measure,
                });
            }
        }
        sites
    }

    /// The spec's conditions on some rows of a sheet: each form, its sides from the inner one, its rows and its data.
    fn conditions(
        &self,
        sheet: &Sheet,
        sides: [Side; 2],
        rows: &[usize],
    ) -> Vec<(usize, [Side; 2], Vec<usize>, Points)> {
        let (dimension, mut found) = (self.setup.dimension, Vec::new());
        let is_inner =
            |&inner: &usize| sheet.is_border && matches!(sides[inner].owner, Owner::Patch(_));
        for inner in (0..2).filter(is_inner) {
            let nodes = sheet.nodes.select(rows);
            let outward = nodes
                .normals
                .iter()
                .map(|normal| normal.map(|it| if inner == 0 { it } else { 0.0 - it }));
            let normals = Points::from_rows(&outward.collect::<Vec<_>>(), dimension).coordinates;
            let data = Points {
                normals,
                ..Points::from_rows(&nodes.points, dimension)
            };
            let is_start =
                sheet.place == Place::Face(0) && sheet.cell[0].lo == self.setup.extent[0].lo;
            let on_surface = |term: &Term| {
                term.support == Support::Region && term.region.dimension() < dimension
            };
            for (form, term) in self.terms(on_surface) {
                let own = match term.kind {
                    _ if self.homes(form) & !(sides[0].homes | sides[1].homes) != 0 => continue,
                    TermKind::Initial if is_start => term.region.rows_held(&nodes.points),
                    TermKind::Initial => continue,
                    _ => term.region.rows_on(&data),
                };
                let picked = own.iter().map(|&row| rows[row]).collect();
                found.push((
                    form,
                    [sides[inner], sides[1 - inner]],
                    picked,
                    data.select(&own),
                ));
            }
        }
        found
    }

    /// The same for what must not jump there.
    fn continuities(
        &self,
        sheet: &Sheet,
        sides: [Side; 2],
        rows: &[usize],
    ) -> Vec<(usize, [Side; 2], Vec<usize>, Points)> {
        let (setup, mut found) = (self.setup, Vec::new());
        if sides[0].homes & sides[1].homes == 0
            || (sides[0].owner == sides[1].owner && sheet.shift == [0.0; AXES])
        {
            return found;
        }
        let beside = [0, 1]
            .map(|side| Vec::from_iter(rows.iter().map(|&row| self.beside(sheet, row, side))));
        let normals: Vec<Point> = rows.iter().map(|&row| sheet.nodes.normals[row]).collect();
        let [near, far, normal] = [&beside[0], &beside[1], &normals]
            .map(|it| Points::from_rows(it, setup.dimension).coordinates);
        let data = Points {
            normals: normal,
            ..Points::new([near, far].concat())
        };
        for (form, own) in setup.forms.iter().enumerate() {
            let Some(condition) = &own.continuity else {
                continue;
            };
            let is_across = (0..AXES)
                .any(|axis| condition.axes[axis] && normals.iter().any(|it| it[axis] != 0.0));
            if !is_across || self.homes(form) & !(sides[0].homes & sides[1].homes) != 0 {
                continue;
            }
            let regions = condition
                .terms
                .iter()
                .map(|&term| &setup.problem.terms[term].region);
            let mut own: Vec<usize> = regions
                .flat_map(|it| beside.iter().flat_map(|side| it.rows_held(side)))
                .collect();
            own.extend((0..rows.len()).filter(|_| condition.terms.is_empty()));
            own.sort_unstable();
            own.dedup();
            found.push((
                form,
                sides,
                own.iter().map(|&row| rows[row]).collect(),
                data.select(&own),
            ));
        }
        found
    }

    fn anywhere(
        &self,
        form: usize,
        data: Points,
        projector: Arc<Projector>,
        place: Place,
        measure: f64,
    ) -> Site {
        let (points, side) = (
            data.rows(self.setup.dimension),
            Side {
                owner: Owner::Any,
                homes: u64::MAX,
            },
        );
        Site {
            form,
            place,
            points: [points, Vec::new()],
            sides: [side; 2],
            data,
            projector,
            measure,
        }
    }

    /// For a term over some of the coordinates: a site on each box between the leaves' ends.
    fn free(&self, form: usize, term: &Term, axes: &[usize], middle: &[f64]) -> Vec<Site> {
        let (setup, leaves) = (self.setup, &self.space.leaves);
        let mut cells: Vec<Cell> = vec![std::array::from_fn(|k| {
            Interval::point(middle.get(k).copied().unwrap_or(0.0))
        })];
        for &axis in axes {
            let mut ends: Vec<f64> = leaves
                .iter()
                .flat_map(|it| [it.cell[axis].lo, it.cell[axis].hi])
                .collect();
            ends.sort_by(f64::total_cmp);
            ends.dedup();
            let spans: Vec<Interval> = match setup.is_listed(axis) {
                true => ends.into_iter().map(Interval::point).collect(),
                false => ends
                    .windows(2)
                    .map(|pair| Interval::new(pair[0], pair[1]))
                    .collect(),
            };
            let with = |span: Interval| {
                cells.iter().map(move |cell| {
                    std::array::from_fn(|k| if k == axis { span } else { cell[k] })
                })
            };
            cells = spans.into_iter().flat_map(with).collect();
        }
        let site = |cell: &Cell| {
            let overlaps =
                |leaf: &&Leaf| axes.iter().all(|&k| leaf.cell[k].contains(cell[k].at(0.5)));
            let most = highest(leaves.iter().filter(overlaps).map(|leaf| &leaf.degrees));
            let degrees = std::array::from_fn(|k| if axes.contains(&k) { most[k] } else { 0 });
            let all = implicit::volume(&[], cell, setup.dimension, node_counts(degrees));
            let data = Points::from_rows(&all.points, setup.dimension);
            let own = Points::new(
                axes.iter()
                    .map(|&axis| data.coordinates[axis].clone())
                    .collect(),
            );
            let rows = term.region.rows_on(&own);
            let nodes = (!rows.is_empty()).then(|| all.select(&rows))?;
            let projector = Projector::new(&nodes, hull(&nodes, cell), degrees).into();
            Some(self.anywhere(
                form,
                data.select(&rows),
                projector,
                Place::Volume,
                nodes.measure(),
            ))
        };
        cells.iter().filter_map(site).collect()
    }

    /// For a list of points: sites of a few points that lie in one patch.
    fn listed(&self, form: usize, list: &Points) -> Vec<Site> {
        let (patches, points) = (&self.space.patches, list.rows(self.setup.dimension));
        let (own, whole) = (patches.extent[0], self.setup.extent[0]);
        let is_now = |&row: &usize| {
            (points[row][0] > own.lo || own.lo == whole.lo)
                && (points[row][0] <= own.hi || own.hi == whole.hi)
        };
        let mut rows: Vec<_> = (0..list.count)
            .filter(is_now)
            .map(|row| (patches.patch_at(&points[row]), row))
            .collect();
        rows.sort_unstable();
        let runs = rows
            .chunk_by(|a, b| a.0 == b.0)
            .flat_map(|run| run.chunks(POINTS_PER_SITE));
        let site = |run: &[(Option<usize>, usize)]| {
            let data = list.select(&Vec::from_iter(run.iter().map(|it| it.1)));
            self.anywhere(
                form,
                data,
                Projector::pointwise(run.len()).into(),
                Place::Points,
                run.len() as f64,
            )
        };
        runs.map(site).collect()
    }
}
