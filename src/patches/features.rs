//! What a mesh must follow from the start: the shapes, the jumps and kinks in the data, and narrow peaks.

use crate::geometry::implicit::{self, AXES, Cell, Level, Point};
use crate::geometry::{Border, Kind, Region};
use crate::plan::tuning::patches::*;
use crate::problem::{Problem, Support, Term, TermKind};
use crate::symbolic::{Binary, Expr, Formula, Graph, Interval, Node, Ranges, Unary};

/// A piece of a plane across an axis, at which boxes end.
#[derive(Clone, Debug)]
pub struct Plane {
    pub axis: usize,
    pub bounds: Cell,
    /// Whether it belongs to a shape, so that a condition may hold on it.
    pub is_border: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Role {
    /// The surface of a shape.
    Border,
    /// An equation jumps there, so each side has its own polynomials.
    Switch,
    /// Only a condition's data or region changes there.
    Seam,
}

/// The exponent of a bump in some data, and its greatest value.
struct Peak {
    exponent: Level,
    top: f64,
}

#[derive(Default)]
pub struct Features {
    pub planes: Vec<Plane>,
    /// How far planes were moved along each axis to join others that they nearly meet.
    pub slack: Point,
    pub levels: Vec<(Level, Role)>,
    peaks: Vec<Peak>,
    /// The axes of space.
    space: Vec<usize>,
}

impl Plane {
    pub fn at(&self) -> f64 {
        self.bounds[self.axis].lo
    }
}

pub fn cell_of(sides: &[Interval]) -> Cell {
    std::array::from_fn(|axis| sides.get(axis).copied().unwrap_or(Interval::UNIT))
}

/// Whether a divisor is a sum with a positive number, as that of a Lorentzian is, or a power of one.
fn is_lifted(graph: &Graph, e: Expr) -> bool {
    match *graph.node(e) {
        Node::Add(a, b) => [a, b]
            .iter()
            .any(|&it| graph.value(it).is_some_and(|it| it > 0.0)),
        Node::Mul(a, b) => is_lifted(graph, a) || is_lifted(graph, b),
        Node::Powi(a, _) | Node::Unary(Unary::Sqrt, a) | Node::Binary(Binary::Pow, a, _) => {
            is_lifted(graph, a)
        }
        _ => false,
    }
}

/// Where a function of one coordinate changes sign. Intervals drop the stretches that have no root.
fn roots(graph: &Graph, e: Expr, formula: &Formula, axis: usize, extent: &Cell) -> Vec<f64> {
    let (mut ranges, mut found) = (Ranges::new(graph, &[e]), Vec::new());
    let at = |x: f64| (x, formula.at(&[x; AXES]));
    let mut open = vec![(extent[axis], 0)];
    for _ in 0..ROOT_SEARCH {
        let Some((range, depth)) = open.pop() else {
            break;
        };
        ranges.update(&[range; AXES], |_| Interval::ALL);
        let values = ranges.of(e);
        if !(values.lo < 0.0 && values.hi >= 0.0) {
            continue;
        }
        let middle = range.at(0.5);
        if depth < ROOT_HALVINGS {
            open.extend(
                [
                    Interval::new(middle, range.hi),
                    Interval::new(range.lo, middle),
                ]
                .map(|it| (it, depth + 1)),
            );
        } else if (at(range.lo).1 < 0.0) != (at(range.hi).1 < 0.0) {
            found.push(implicit::root(|x| at(x).1, at(range.lo), at(range.hi)));
        }
    }
    found
}

impl Features {
    pub fn find(problem: &Problem, extent: &Cell, homes: &[Region]) -> Self {
        let (mut features, mut graph) = (Self::default(), problem.graph.clone());
        features.space = (0..problem.coordinates.len())
            .filter(|&axis| problem.coordinates[axis].kind == Kind::Space)
            .collect();
        let terms = || problem.terms.iter().filter(|term| term.listed().is_none());
        let regions = terms()
            .filter(|term| term.support == Support::Region)
            .map(|term| &term.region);
        let mut borders = Vec::new();
        for border in homes
            .iter()
            .chain(regions)
            .flat_map(|region| region.borders(&mut graph))
        {
            borders.extend((!borders.contains(&border)).then_some(border));
        }
        for border in borders {
            match border {
                Border::Flat { axis, bounds } => features.planes.push(Plane {
                    axis,
                    bounds: cell_of(&bounds),
                    is_border: true,
                }),
                Border::Oblique { level, bounds } => {
                    let formula = Formula::new(&mut graph, level);
                    features
                        .levels
                        .extend(formula.map(|it| (Level::new(it, cell_of(&bounds)), Role::Border)));
                }
            }
        }
        // Equations come first, so that a level that a condition shares with one is a switch.
        let (equations, others): (Vec<&Term>, Vec<&Term>) =
            terms().partition(|it| it.kind == TermKind::Equation);
        for term in equations.into_iter().chain(others) {
            features.add_term(&mut graph, term, extent);
        }
        features
            .planes
            .retain(|plane| !problem.coordinates[plane.axis].is_listed());
        features.join_planes(problem, extent);
        for (axis, own) in problem.coordinates.iter().enumerate() {
            for pair in own.values.windows(2) {
                let mut bounds = *extent;
                bounds[axis] = Interval::point((pair[0] + pair[1]) / 2.0);
                features.planes.push(Plane {
                    axis,
                    bounds,
                    is_border: false,
                });
            }
        }
        features
    }

    fn add_term(&mut self, graph: &mut Graph, term: &Term, extent: &Cell) {
        let (mut data, mut places) = (term.residuals.clone(), vec![*extent]);
        if term.support == Support::Region {
            data.extend(term.region.tests().iter().map(|test| test.build(graph)));
            places = term
                .region
                .hulls()
                .iter()
                .map(|hull| cell_of(&hull.1))
                .collect();
        }
        let hull = (places.iter()).fold(places[0], |all, own| {
            std::array::from_fn(|k| all[k].hull(own[k]))
        });
        for level in graph.switches(&data, MOST_KNOTS) {
            let Some(formula) = Formula::new(graph, level) else {
                continue;
            };
            match Vec::from_iter((0..AXES).filter(|&axis| formula.reads(axis)))[..] {
                [] => {}
                [axis] => {
                    for at in roots(graph, level, &formula, axis, extent) {
                        for mut bounds in places
                            .iter()
                            .copied()
                            .filter(|it| it[axis].grown(1e-9 * extent[axis].length()).contains(at))
                        {
                            bounds[axis] = Interval::point(at);
                            self.planes.push(Plane {
                                axis,
                                bounds,
                                is_border: false,
                            });
                        }
                    }
                }
                _ if self
                    .levels
                    .iter()
                    .any(|(known, _)| known.formula == formula) => {}
                _ => {
                    let role = if term.kind == TermKind::Equation {
                        Role::Switch
                    } else {
                        Role::Seam
                    };
                    self.levels.push((Level::new(formula, *extent), role));
                }
            }
        }
        for e in graph.reachable(&term.residuals) {
            let exponent = match *graph.node(e) {
                Node::Unary(Unary::Exp, a) => a,
                Node::Unary(Unary::Sech | Unary::Cosh, a) => {
                    let size = graph.unary(Unary::Abs, a);
                    graph.neg(size)
                }
                Node::Div(_, a) | Node::Powi(a, ..0) if is_lifted(graph, a) => {
                    let logarithm = graph.unary(Unary::Log, a);
                    graph.neg(logarithm)
                }
                _ => continue,
            };
            for &place in places.iter().take(if term.kind == TermKind::Equation {
                1
            } else {
                usize::MAX
            }) {
                let bounds = if term.kind == TermKind::Equation {
                    hull
                } else {
                    place
                };
                let peak = Formula::new(graph, exponent).map(|formula| Level::new(formula, bounds));
                self.peaks.extend(peak.map(|exponent| Peak {
                    top: highest(&exponent, &bounds, f64::MIN).1,
                    exponent,
                }));
            }
        }
    }

    /// Moves planes that differ by rounding, or by a shape's tolerance, to one place.
    fn join_planes(&mut self, problem: &Problem, extent: &Cell) {
        self.planes.sort_by_key(|plane| !plane.is_border);
        let mut places: [Vec<f64>; AXES] = extent.map(|side| vec![side.lo, side.hi]);
        for plane in &mut self.planes {
            let (axis, at) = (plane.axis, plane.at());
            let coordinate = &problem.coordinates[axis];
            let room = match coordinate.kind {
                Kind::Space if plane.is_border => coordinate.tolerance(),
                _ => THINNEST * extent[axis].length(),
            };
            match places[axis]
                .iter()
                .find(|&&known| (known - at).abs() <= room)
            {
                Some(&known) => {
                    self.slack[axis] = self.slack[axis].max((known - at).abs());
                    plane.bounds[axis] = Interval::point(known);
                }
                None => places[axis].push(at),
            }
        }
    }

    /// Of the planes that pass through a box, the one that leaves the most even halves.
    pub fn plane_in(&self, cell: &Cell) -> Option<(usize, f64)> {
        let passes = |plane: &&Plane| {
            let meets = |k: usize| match plane.bounds[k] {
                own if k == plane.axis => cell[k].lo < own.lo && own.lo < cell[k].hi,
                own if own.length() == 0.0 => cell[k].contains(own.lo),
                own => own.within(cell[k]).length() > 2.0 * self.slack[k],
            };
            (0..AXES).all(meets)
        };
        let room = |plane: &Plane| {
            (plane.at() - cell[plane.axis].lo).min(cell[plane.axis].hi - plane.at())
        };
        let best = self
            .planes
            .iter()
            .filter(passes)
            .max_by(|a, b| room(a).total_cmp(&room(b)));
        best.map(|plane| (plane.axis, plane.at()))
    }

    /// An axis to halve a box along, if a surface closes in it or is far smaller, or if a peak hides between its nodes.
    pub fn axis_to_halve(&self, cell: &Cell, extent: &Cell) -> Option<usize> {
        let may_halve =
            |&axis: &usize| cell[axis].length() > SMALLEST_FEATURE * extent[axis].length();
        let closes = |(level, _): &(Level, Role)| {
            let (axes, faces_one_way) = (level.axes(cell), |range: Interval| {
                range.lo.max(-range.hi) > -ONE_WAY
            });
            let is_open = |normals: Cell| {
                axes.iter().any(|&axis| {
                    faces_one_way(normals[axis])
                        && normals[axis].lo.abs().max(normals[axis].hi.abs()) > 0.5
                })
            };
            if !level.crosses(cell) {
                return None;
            }
            if level.normals(cell).is_some_and(is_open) {
                let is_small = axes.iter().all(|axis| self.space.contains(axis))
                    && level.bend(cell) > MOST_BEND;
                return axes
                    .into_iter()
                    .filter(|it| is_small && may_halve(it))
                    .max_by(|&a, &b| cell[a].length().total_cmp(&cell[b].length()));
            }
            let share = |&axis: &usize| cell[axis].length() / level.bounds[axis].length();
            axes.into_iter()
                .filter(may_halve)
                .max_by(|a, b| share(a).total_cmp(&share(b)))
        };
        let hides = |peak: &Peak| peak.hidden_along(cell).filter(may_halve);
        (self.levels.iter().find_map(closes)).or_else(|| self.peaks.iter().find_map(hides))
    }
}

/// About the highest point of a function in a box and its value, if that is above `floor`.
fn highest(level: &Level, cell: &Cell, floor: f64) -> (Point, f64) {
    let best = std::cell::Cell::new((implicit::centre(cell), floor));
    let promise =
        |range: Interval| (range.hi > best.get().1 + PEAK_MARGIN / 4.0).then_some(range.hi);
    level.search(cell, promise, |point, value| {
        if value > best.get().1 {
            best.set((point, value));
        }
        false
    });
    best.get()
}

impl Peak {
    /// The axis along which the bump is narrowest, if a coarse lattice on the box misses it.
    fn hidden_along(&self, cell: &Cell) -> Option<usize> {
        let window: Cell = std::array::from_fn(|k| cell[k].within(self.exponent.bounds[k]));
        if window.iter().any(|side| side.length() < 0.0) {
            return None;
        }
        let (axes, formula) = (self.exponent.axes(&window), &self.exponent.formula);
        let (point, top) = highest(&self.exponent, &window, self.top - PEAK_DEPTH);
        let drop = |&axis: &usize| {
            let step = window[axis].length() / PEAK_SAMPLES;
            let beside = [-step, step]
                .map(|step| point[axis] + step)
                .into_iter()
                .filter(|&x| window[axis].contains(x));
            let values = beside.map(|x| {
                formula.at(&std::array::from_fn::<_, AXES, _>(|k| {
                    if k == axis { x } else { point[k] }
                }))
            });
            top - values.fold(f64::MIN, f64::max)
        };
        let narrowest = axes
            .into_iter()
            .max_by(|a, b| drop(a).total_cmp(&drop(b)))?;
        (top > self.top - PEAK_DEPTH && drop(&narrowest) > PEAK_MARGIN).then_some(narrowest)
    }
}
