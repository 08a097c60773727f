//! Gauss's rule on the parts of a box that level sets cut out, and on the level sets (Saye 2015).
//!
//! The innermost axis is one that the surfaces cross steeply. Each outer axis is cut wherever a
//! surface leaves the box or meets another, so that every rule sees a smooth function.

use std::sync::OnceLock;

use super::quadrature::gauss;
use crate::symbolic::{Formula, Graph, Interval, Ranges};

pub const AXES: usize = 4;
/// Unused coordinates are 0, on the interval [`Interval::UNIT`].
pub type Point = [f64; AXES];
pub type Cell = [Interval; AXES];

pub const MOST_NODES: usize = 64;
/// The stretches of a line whose ends are compared to find a root.
const SCAN: usize = 6;
/// A surface is a graph over the other axes if its normal has at least this component along one.
const STEEP: f64 = 0.3;
/// How often a box is halved to make that so.
const HALVINGS: usize = 3;
/// Among more surfaces than these, crossings are not sought; and then not even their exits.
const FEW_TO_CROSS: usize = 4;
const FEW_TO_EXIT: usize = 8;
/// The boxes that a search for a change of sign may visit.
const SEARCH: usize = 400;
/// A surface within this share of a side is the side.
const INSET: f64 = 1e-10;

/// The surface on which a function is 0.
pub struct Level {
    pub formula: Formula,
    /// The surface counts only in here.
    pub bounds: Cell,
    graph: Graph,
    expr: crate::symbolic::Expr,
}

/// Weights sum to the measure.
#[derive(Clone, Default)]
pub struct Nodes {
    pub points: Vec<Point>,
    pub weights: Vec<f64>,
    /// Empty in a volume.
    pub normals: Vec<Point>,
}

impl Nodes {
    pub fn select(&self, rows: &[usize]) -> Self {
        let pick = |all: &[Point]| {
            rows.iter()
                .filter_map(|&row| all.get(row).copied())
                .collect()
        };
        Self {
            points: pick(&self.points),
            weights: rows.iter().map(|&row| self.weights[row]).collect(),
            normals: pick(&self.normals),
        }
    }

    pub fn measure(&self) -> f64 {
        self.weights.iter().sum()
    }
}

pub fn centre(cell: &Cell) -> Point {
    cell.map(|side| side.at(0.5))
}

pub fn halves(cell: &Cell, axis: usize, at: f64) -> [Cell; 2] {
    let (mut low, mut high) = (*cell, *cell);
    (low[axis].hi, high[axis].lo) = (at, at);
    [low, high]
}

fn with(mut point: Point, axis: usize, value: f64) -> Point {
    point[axis] = value;
    point
}

/// `count` points along each of the axes, the ends included. The others are at their middles.
pub fn lattice(cell: &Cell, axes: &[usize], count: usize) -> Vec<Point> {
    let mut points = vec![centre(cell)];
    for &axis in axes {
        let places = (0..count).map(|k| cell[axis].at(k as f64 / (count - 1) as f64));
        let moved = |&point: &Point| places.clone().map(move |at| with(point, axis, at));
        points = points.iter().flat_map(moved).collect();
    }
    points
}

impl Level {
    pub fn new(formula: Formula, bounds: Cell) -> Self {
        let mut graph = Graph::new();
        let expr = formula.build(&mut graph);
        Self {
            formula,
            bounds,
            graph,
            expr,
        }
    }

    /// The axes along which it varies in a box.
    pub fn axes(&self, cell: &Cell) -> Vec<usize> {
        let varies = |&axis: &usize| self.formula.reads(axis) && cell[axis].length() > 0.0;
        (0..AXES).filter(varies).collect()
    }

    /// The part of a box in which it counts, a little inside the box's sides.
    fn window(&self, cell: &Cell) -> Option<Cell> {
        let window: Cell = std::array::from_fn(|axis| cell[axis].within(self.bounds[axis]));
        let is_open = |axis: usize| match cell[axis].length() {
            0.0 => window[axis].length() >= 0.0,
            whole => window[axis].length() > INSET * whole,
        };
        (0..AXES).all(is_open).then_some(window)
    }

    /// Gives `visit` the middle of ever smaller boxes, most promising first, until it answers true.
    /// `promise` rates a box by the function's range on it, or drops it.
    pub fn search(
        &self,
        cell: &Cell,
        promise: impl Fn(Interval) -> Option<f64>,
        mut visit: impl FnMut(Point, f64) -> bool,
    ) -> bool {
        let (axes, mut ranges) = (self.axes(cell), Ranges::new(&self.graph, &[self.expr]));
        let mut rate = |part: Cell, depth: usize| {
            ranges.update(&part, |_| Interval::ALL);
            promise(ranges.of(self.expr)).map(|rating| (rating, depth, part))
        };
        let mut open = Vec::from_iter(rate(*cell, 0));
        for _ in 0..SEARCH {
            let order = |&a: &usize, &b: &usize| {
                let [a, b]: [(f64, usize, Cell); 2] = [open[a], open[b]];
                a.0.total_cmp(&b.0).then(a.1.cmp(&b.1))
            };
            let Some(best) = (0..open.len()).max_by(order) else {
                break;
            };
            let (_, depth, part) = open.swap_remove(best);
            if visit(centre(&part), self.formula.at(&centre(&part))) {
                return true;
            }
            if let Some(&axis) = axes.get(depth % axes.len().max(1)) {
                let parts = halves(&part, axis, part[axis].at(0.5));
                open.extend(parts.into_iter().filter_map(|half| rate(half, depth + 1)));
            }
        }
        false
    }

    /// Whether it is found to pass through the inside of a box.
    pub fn crosses(&self, cell: &Cell) -> bool {
        let Some(window) = self.window(cell) else {
            return false;
        };
        let inside = window.map(|side| side.grown(-INSET * side.length()));
        let is_below = self.formula.at(&centre(&inside)) < 0.0;
        let differs = |value: f64| (value < 0.0) != is_below && !value.is_nan();
        let corners = lattice(&inside, &self.axes(&inside), 2);
        let reach = |range: Interval| Some(if is_below { range.hi } else { -range.lo });
        corners
            .iter()
            .any(|corner| differs(self.formula.at(corner)))
            || self.search(
                &inside,
                |range| reach(range).filter(|&it| it > 0.0),
                |_, it| differs(it),
            )
    }

    /// By central differences, which are exact for planes and quadrics.
    fn gradient(&self, point: Point) -> Point {
        std::array::from_fn(|axis| {
            if !self.formula.reads(axis) {
                return 0.0;
            }
            let (step, x) = (4e-6 * self.bounds[axis].length(), point[axis]);
            let [behind, ahead] =
                [x - step, x + step].map(|x| self.formula.at(&with(point, axis, x)));
            (ahead - behind) / ((x + step) - (x - step))
        })
    }

    /// The points at which a few lines along each axis meet it in a box.
    fn samples(&self, cell: &Cell) -> Vec<Point> {
        let Some(window) = self.window(cell) else {
            return Vec::new();
        };
        let (axes, mut found, mut places) = (self.axes(&window), Vec::new(), Vec::new());
        for &axis in &axes {
            let others: Vec<usize> = axes.iter().copied().filter(|&it| it != axis).collect();
            for start in lattice(&window, &others, 4) {
                roots(
                    &|point| self.formula.at(&point),
                    start,
                    axis,
                    window[axis],
                    &mut places,
                );
                found.extend(places.drain(..).map(|at| with(start, axis, at)));
            }
        }
        found
    }

    /// With the box scaled to a cube.
    fn normal(&self, point: Point, cell: &Cell) -> Point {
        let slope = self.gradient(point);
        unit(std::array::from_fn(|k| slope[k] * cell[k].length()))
    }

    /// The range of each component of that in a box. `None` if a few lines along each axis all miss it.
    pub fn normals(&self, cell: &Cell) -> Option<Cell> {
        let each = self
            .samples(cell)
            .into_iter()
            .map(|point| self.normal(point, cell).map(Interval::point));
        each.reduce(|all, own| std::array::from_fn(|k| all[k].hull(own[k])))
    }

    /// About the least curvature that it has in a box: the box's longest side over its radius.
    pub fn bend(&self, cell: &Cell) -> f64 {
        let (axes, cube) = (self.axes(cell), [Interval::UNIT; AXES]);
        let step = 1e-3
            * axes
                .iter()
                .map(|&axis| cell[axis].length())
                .fold(0.0, f64::max);
        let at = |point: Point| {
            let turn = |&axis: &usize| {
                let (here, beside) = (
                    self.normal(point, &cube),
                    self.normal(with(point, axis, point[axis] + step), &cube),
                );
                1e3 * super::vector::norm(&std::array::from_fn::<_, AXES, _>(|k| {
                    here[k] - beside[k]
                }))
            };
            axes.iter().map(turn).fold(0.0, f64::max)
        };
        self.samples(cell)
            .into_iter()
            .map(at)
            .reduce(f64::min)
            .unwrap_or(0.0)
    }

    /// For each axis, the least size of that component; negative if it changes sign.
    fn steepness(&self, cell: &Cell) -> Option<Point> {
        Some(self.normals(cell)?.map(|range| range.lo.max(-range.hi)))
    }
}

fn unit(vector: Point) -> Point {
    let length = super::vector::norm(&vector);
    vector.map(|x| x / length)
}

type Function<'a> = dyn Fn(Point) -> f64 + 'a;

/// Adds the places strictly inside `range` at which `f` changes sign along a line.
fn roots(f: &Function, point: Point, axis: usize, range: Interval, found: &mut Vec<f64>) {
    let range = range.grown(-INSET * range.length());
    let at = |x: f64| (x, f(with(point, axis, x)));
    let mut before = at(range.lo);
    for k in 1..=SCAN {
        let after = at(range.at(k as f64 / SCAN as f64));
        if (before.1 < 0.0) != (after.1 < 0.0) && !(before.1 + after.1).is_nan() {
            found.push(root(|x| at(x).1, before, after));
        }
        before = after;
    }
}

/// A root between two places and their values, to rounding: the Illinois method, with a bisection
/// at every fourth step in case the function jumps.
pub fn root(f: impl Fn(f64) -> f64, mut a: (f64, f64), mut b: (f64, f64)) -> f64 {
    for step in 1..200 {
        let (middle, secant) = ((a.0 + b.0) / 2.0, b.0 - b.1 * (b.0 - a.0) / (b.1 - a.1));
        if b.1 == 0.0 || secant == b.0 || middle == a.0 || middle == b.0 {
            break;
        }
        let is_between = (secant - a.0) * (secant - b.0) <= 0.0;
        let x = if is_between && step % 4 != 0 {
            secant
        } else {
            middle
        };
        let new = (x, f(x));
        a = if (new.1 < 0.0) != (b.1 < 0.0) {
            b
        } else {
            (a.0, a.1 / 2.0)
        };
        b = new;
    }
    b.0
}

/// Gauss and Legendre's rule on [0, 1].
pub fn gauss_rule(count: usize) -> &'static [(f64, f64)] {
    static RULES: [OnceLock<Vec<(f64, f64)>>; MOST_NODES] = [const { OnceLock::new() }; MOST_NODES];
    RULES[count - 1].get_or_init(|| gauss(count))
}

/// The functions of the outer axes at whose roots a line along `axis` changes its pieces.
fn shadows<'a>(
    functions: &[&'a Function<'a>],
    axis: usize,
    range: Interval,
    crossing: usize,
) -> Vec<Box<Function<'a>>> {
    let mut found: Vec<Box<Function>> = Vec::new();
    for (index, &f) in functions.iter().enumerate() {
        for end in [range.lo, range.hi] {
            found.push(Box::new(move |point| f(with(point, axis, end))));
        }
        for &other in functions[index + 1..].iter().filter(|_| index < crossing) {
            found.push(Box::new(move |point| {
                let along = |x| f(with(point, axis, x));
                let [a, b] = [range.lo, range.hi].map(|x| (x, along(x)));
                let height = match (a.1 < 0.0) != (b.1 < 0.0) {
                    true => root(along, a, b),
                    false => {
                        if a.1.abs() < b.1.abs() {
                            a.0
                        } else {
                            b.0
                        }
                    }
                };
                other(with(point, axis, height))
            }));
        }
    }
    found
}

struct Rule<'a> {
    cell: &'a Cell,
    orders: [usize; AXES],
    /// Whether a short span gets fewer nodes, as it must where there are many spans.
    thins: bool,
}

impl Rule<'_> {
    /// `axes` run from the outermost to the innermost.
    fn integrate(
        &self,
        functions: &[&Function],
        axes: &[usize],
        crosses: bool,
        emit: &mut dyn FnMut(Point, f64),
    ) {
        let Some((&axis, outer)) = axes.split_last() else {
            return emit(self.cell.map(|side| side.lo), 1.0);
        };
        let range = self.cell[axis];
        let crossing = if crosses && functions.len() <= FEW_TO_CROSS {
            usize::MAX
        } else {
            0
        };
        let shadows = match outer.is_empty() || functions.len() > FEW_TO_EXIT {
            true => Vec::new(),
            false => shadows(functions, axis, range, crossing),
        };
        let shadows: Vec<&Function> = shadows.iter().map(|it| &**it).collect();
        let mut knots = Vec::new();
        self.integrate(&shadows, outer, false, &mut |point, weight| {
            knots.clear();
            knots.extend([range.lo, range.hi]);
            functions
                .iter()
                .for_each(|f| roots(f, point, axis, range, &mut knots));
            knots.sort_by(f64::total_cmp);
            knots.dedup_by(|later, earlier| *later - *earlier < INSET * range.length());
            for pair in knots.windows(2) {
                let (span, order) = (Interval::new(pair[0], pair[1]), self.orders[axis]);
                let share = (2.0 * span.length() / range.length())
                    .sqrt()
                    .clamp(0.5, 1.0);
                let count = if self.thins {
                    (share * order as f64).ceil() as usize
                } else {
                    order
                };
                for &(node, own) in gauss_rule(count) {
                    emit(
                        with(point, axis, span.at(node)),
                        weight * own * span.length(),
                    );
                }
            }
        });
    }
}

/// The parts of a box halved along each of the axes.
fn parts(cell: &Cell, axes: &[usize]) -> Vec<Cell> {
    axes.iter().fold(vec![*cell], |parts, &axis| {
        parts
            .iter()
            .flat_map(|part| halves(part, axis, part[axis].at(0.5)))
            .collect()
    })
}

/// The axes along which a box has extent, with the steepest last.
fn by_steepness(cell: &Cell, dimension: usize, steepness: Point) -> Vec<usize> {
    let mut axes: Vec<usize> = (0..dimension)
        .filter(|&axis| cell[axis].length() > 0.0)
        .collect();
    axes.sort_by(|&a, &b| steepness[a].total_cmp(&steepness[b]));
    axes
}

/// Nodes over a box, which may be flat, such that no panel of them straddles a level. With no
/// level they are a tensor product, whose last axis runs fastest.
pub fn volume(levels: &[&Level], cell: &Cell, dimension: usize, orders: [usize; AXES]) -> Nodes {
    let mut steepness = [0.0; AXES];
    for level in levels {
        let own = level.steepness(cell).unwrap_or_default();
        for axis in level.axes(cell) {
            steepness[axis] += 1.0 + own[axis];
        }
    }
    let axes = by_steepness(cell, dimension, steepness);
    let functions: Vec<_> = (levels
        .iter()
        .map(|level| |point: Point| level.formula.at(&point)))
    .collect();
    let functions: Vec<&Function> = functions.iter().map(|f| f as &Function).collect();
    let (rule, mut nodes) = (
        Rule {
            cell,
            orders,
            thins: axes.iter().filter(|&&axis| orders[axis] > 1).count() > 2,
        },
        Nodes::default(),
    );
    rule.integrate(&functions, &axes, true, &mut |point, weight| {
        nodes.points.push(point);
        nodes.weights.push(weight);
    });
    nodes
}

/// Nodes on a level in a box, such that no panel straddles one of the others. Normals point uphill.
pub fn surface(
    level: &Level,
    others: &[&Level],
    cell: &Cell,
    dimension: usize,
    orders: [usize; AXES],
) -> Nodes {
    let (mut nodes, mut open) = (
        Nodes::default(),
        Vec::from_iter(level.window(cell).map(|it| (it, 0))),
    );
    while let Some((cell, depth)) = open.pop() {
        let own = level.axes(&cell);
        let mut steepness = [f64::NEG_INFINITY; AXES];
        let found = level.steepness(&cell).unwrap_or([-1.0; AXES]);
        own.iter().for_each(|&axis| steepness[axis] = found[axis]);
        let axes = by_steepness(&cell, dimension, steepness);
        let Some((&height, outer)) = axes.split_last() else {
            continue;
        };
        if steepness[height] < STEEP && depth < HALVINGS {
            let parts = parts(&cell, &own)
                .into_iter()
                .filter(|part| level.crosses(part));
            open.extend(parts.map(|part| (part, depth + 1)));
            continue;
        }
        let near = others
            .iter()
            .filter(|other| other.crosses(&cell))
            .take(FEW_TO_EXIT);
        let all = [&level].into_iter().chain(near);
        let functions: Vec<_> = all
            .map(|level| |point: Point| level.formula.at(&point))
            .collect();
        let functions: Vec<&Function> = functions.iter().map(|f| f as &Function).collect();
        let mut shadows = shadows(&functions, height, cell[height], 1);
        shadows.truncate(functions.len() + 1);
        let shadows: Vec<&Function> = shadows.iter().map(|it| &**it).collect();
        // A curve is longer than its shadow, and a polynomial along it has a higher degree.
        let most = own.iter().map(|&axis| orders[axis]).max().unwrap_or(1);
        let more = if depth == 0 && own.len() == 2 {
            most + most / 2
        } else {
            most
        };
        let orders = std::array::from_fn(|axis| {
            if own.contains(&axis) {
                more
            } else {
                orders[axis]
            }
        });
        let (rule, mut places) = (
            Rule {
                cell: &cell,
                orders,
                thins: outer.iter().filter(|&&axis| orders[axis] > 1).count() > 1,
            },
            Vec::new(),
        );
        rule.integrate(&shadows, outer, false, &mut |point, weight| {
            places.clear();
            roots(functions[0], point, height, cell[height], &mut places);
            for point in places.iter().map(|&at| with(point, height, at)) {
                let normal = unit(level.gradient(point));
                if (weight / normal[height]).is_finite() {
                    nodes.points.push(point);
                    nodes.normals.push(normal);
                    nodes.weights.push(weight / normal[height].abs());
                }
            }
        });
    }
    nodes
}

#[cfg(test)]
mod tests {
    use std::f64::consts::PI;

    use super::*;

    fn ball(centre: &[f64], radius: f64) -> Level {
        let mut graph = Graph::new();
        let mut parts = vec![graph.number(-radius * radius)];
        for (axis, &at) in centre.iter().enumerate() {
            let offset = graph.shifted(axis, at);
            parts.push(graph.powi(offset, 2));
        }
        let level = graph.sum(parts);
        Level::new(
            Formula::new(&mut graph, level).unwrap(),
            [Interval::UNIT; AXES],
        )
    }

    #[test]
    fn a_disk_and_a_ball_have_their_measures() {
        let r: f64 = 0.37;
        let exact = [
            (2, PI * r * r, 2.0 * PI * r),
            (3, 4.0 / 3.0 * PI * r.powi(3), 4.0 * PI * r * r),
        ];
        for (dimension, inside, around) in exact {
            let (level, axes) = (
                ball(&[0.52, 0.47, 0.5][..dimension], r),
                Vec::from_iter(0..dimension),
            );
            let (mut found, mut rim) = (0.0, 0.0);
            for cell in parts(&[Interval::UNIT; AXES], &axes)
                .iter()
                .flat_map(|it| parts(it, &axes))
            {
                let levels = Vec::from_iter(level.crosses(&cell).then_some(&level));
                let nodes = volume(&levels, &cell, dimension, [10; AXES]);
                let each = nodes.points.iter().zip(&nodes.weights);
                found += each
                    .filter(|it| level.formula.at(it.0) < 0.0)
                    .map(|it| it.1)
                    .sum::<f64>();
                rim += levels
                    .iter()
                    .map(|it| surface(it, &[], &cell, dimension, [10; AXES]).measure())
                    .sum::<f64>();
            }
            let allowed = if dimension == 2 { 1e-7 } else { 1e-3 };
            assert!(
                (found / inside - 1.0).abs() < allowed,
                "{dimension}: {found} for {inside}"
            );
            assert!(
                (rim / around - 1.0).abs() < allowed,
                "{dimension}: {rim} for {around}"
            );
        }
    }

    #[test]
    fn a_tiny_ball_is_found() {
        let (level, mut cell) = (ball(&[0.37, 0.61, 0.52], 1e-4), [Interval::UNIT; AXES]);
        assert!(level.crosses(&cell));
        cell[0].hi = 0.369;
        assert!(!level.crosses(&cell));
    }
}
