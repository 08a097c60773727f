//! Finds a chart that carries every shape to its true place, and checks that it does.
//!
//! Stretching each axis between the shapes' ends keeps boxes, ellipses and most polygons what they
//! are. Balls around one centre are also stretched along their radius.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::metric::Metric;
use super::rest::with_values;
use super::ruler::{Knot, Ruler};
use super::{Chart, Drawn};
use crate::geometry::{Domain, Kind, Points, Region, Shape, crossing};
use crate::problem::expr::lowering::Lowering;
use crate::problem::fault::{Check, Fault, fail};
use crate::problem::statements::shapes::solid_of;
use crate::problem::{Checker, Field};
use crate::random::Random;
use crate::symbolic::{Evaluator, Expr, Graph, Node};

/// The knots of a round shape lie at one of these multiples of its radius. One that touched it would leave cusps.
const MARGINS: [f64; 4] = [1.25, 1.1, 1.02, 1.0];
/// The states that are checked: these many at the corners of the ranges, and as many inside.
const STATES: usize = 16;
/// A front is checked this share beside its start. The run checks the rest.
const FRONT_SWING: f64 = 0.02;
/// The points that are tried for each shape, and how near to its surface, as a share of its size.
const PROBES: usize = 96;
const NEAR: f64 = 1e-7;

impl Drawn {
    fn moves(&self, graph: &Graph) -> bool {
        self.sizes
            .iter()
            .flatten()
            .any(|&e| graph.value(e).is_none())
    }

    /// The centre and the radius of a ball.
    fn ball(&self) -> Option<(&[Expr], Expr)> {
        (matches!(self.name, "disk" | "ball") && self.sizes[0].len() > 1)
            .then(|| (&self.sizes[0][..], self.sizes[1][0]))
    }

    /// The places along an axis of space between which it must be stretched evenly.
    fn knots(&self, graph: &mut Graph, axis: usize, margin: f64) -> Vec<Expr> {
        let sizes = &self.sizes;
        let (centre, radius) = match self.name {
            "disk" | "ball" => (sizes[0][axis], sizes[1][0]),
            "ellipse" => (sizes[0][axis], sizes[1][axis]),
            "cylinder" if graph.sub(sizes[0][axis], sizes[1][axis]) == Expr::ZERO => {
                (sizes[0][axis], sizes[2][0])
            }
            "polygon" => return sizes[0].iter().skip(axis).step_by(2).copied().collect(),
            "stl" => {
                let side = self.shape.bounds()[axis];
                return vec![graph.number(side.lo), graph.number(side.hi)];
            }
            _ => return vec![sizes[0][axis], sizes[1][axis]],
        };
        let reach = graph.scale(
            if self.shape.bounds().len() > 1 {
                margin
            } else {
                1.0
            },
            radius,
        );
        vec![graph.sub(centre, reach), graph.add(centre, reach)]
    }

    fn at(&self, graph: &mut Graph, state: &FxHashMap<Expr, f64>) -> Option<Shape> {
        if !self.moves(graph) {
            return Some(self.shape.clone());
        }
        let numbers: Option<Vec<Vec<f64>>> = self
            .sizes
            .iter()
            .map(|own| own.iter().map(|&e| value_in(graph, e, state)).collect())
            .collect();
        solid_of(self.name, &numbers?).ok()
    }
}

fn value_in(graph: &mut Graph, e: Expr, state: &FxHashMap<Expr, f64>) -> Option<f64> {
    let e = with_values(graph, e, state);
    graph.value(e)
}

/// Knots at some places, ascending. One that neither moves nor has a neighbour that does is left out.
fn knots(
    graph: &mut Graph,
    places: Vec<Expr>,
    rest: &FxHashMap<Expr, f64>,
    range: [f64; 2],
) -> Vec<Knot> {
    let mut all = Vec::from_iter(range.map(|at| Knot {
        at,
        place: graph.number(at),
    }));
    let slack = 1e-9 * (range[1] - range[0]);
    for place in places {
        if let Some(at) = value_in(graph, place, rest).filter(|&at| {
            range[0] < at && at < range[1] && all.iter().all(|knot| (knot.at - at).abs() > slack)
        }) {
            all.push(Knot { at, place });
        }
    }
    all.sort_by(|a, b| a.at.total_cmp(&b.at));
    let moves = |index: usize| {
        all.get(index)
            .is_some_and(|knot| graph.value(knot.place).is_none())
    };
    let is_needed =
        |index: usize| index == 0 || index + 1 == all.len() || (index - 1..=index + 1).any(moves);
    (0..all.len())
        .filter(|&index| is_needed(index))
        .map(|index| all[index])
        .collect()
}

impl Checker<'_> {
    pub fn chart(&mut self, fields: &[Field]) -> Check<Option<Arc<Chart>>> {
        let drawn = self.scope.shapes.drawn.clone();
        let moving = drawn.iter().find(|own| own.moves(&self.graph));
        if moving.is_none() && self.scope.fars.is_empty() {
            return Ok(None);
        }
        let (domain, states) = (self.scope.shapes.domain()?.clone(), self.states());
        let region = domain.interior(&[])?;
        let mut culprit = moving;
        for (margin, is_local) in MARGINS
            .into_iter()
            .flat_map(|margin| [(margin, false), (margin, true)])
        {
            let rulers = self.rulers(&drawn, &states, margin, is_local);
            let Some(chart) = self.chart_of(rulers, &domain, fields.len(), &states) else {
                continue;
            };
            let graph = &mut self.graph;
            if !chart.is_ordered(graph, &region) {
                continue;
            }
            let enclosure = Drawn {
                name: "box",
                sizes: Vec::new(),
                shape: domain.enclosure.clone(),
                span: Default::default(),
            };
            match drawn
                .iter()
                .chain(self.scope.fars.is_empty().then_some(&enclosure))
                .find(|own| !chart.keeps(graph, own, &region))
            {
                Some(lost) => {
                    culprit = drawn
                        .iter()
                        .find(|own| own.span == lost.span && own.moves(graph))
                        .or(culprit)
                }
                None => {
                    return self
                        .check_arguments(&chart, fields)
                        .map(|()| Some(chart.into()));
                }
            }
        }
        let help = "within the range no surface may vanish, or meet another or the box; otherwise make the size a `const`, and vary it with `--set`";
        fail(
            "topology",
            culprit.ok_or(Fault::Known)?.span,
            "the domain changes its topology as this shape varies, or cannot be stretched to follow it",
            help,
        )
    }

    /// A field must have every coordinate that its own move with.
    fn check_arguments(&mut self, chart: &Chart, fields: &[Field]) -> Check<()> {
        for (index, field) in fields.iter().enumerate() {
            let places = Vec::from_iter(
                chart
                    .moving
                    .iter()
                    .filter(|&&axis| !self.graph.lacks(index, axis))
                    .map(|&axis| chart.metrics[index].places[axis]),
            );
            for leaf in self.graph.free_leaves(&places) {
                if let Node::Coordinate(axis) = *self.graph.node(leaf)
                    && self.graph.lacks(index, axis)
                {
                    let name = &self.scope.coordinates[axis].name;
                    return fail(
                        "arguments",
                        field.span,
                        format!(
                            "the domain of `{}` varies with `{name}`, which it lacks",
                            field.name
                        ),
                        format!("add `{name}` to its arguments"),
                    );
                }
            }
        }
        Ok(())
    }

    fn states(&mut self) -> Vec<FxHashMap<Expr, f64>> {
        let (mut leaves, mut random) = (
            Vec::from_iter(self.scope.shapes.rest.values.clone()),
            Random::new(0),
        );
        leaves.sort_by_key(|it| it.0);
        let state = |index: usize| {
            let value = |(position, &(leaf, rest)): (usize, &(Expr, f64))| {
                let share = if index < STATES {
                    (index >> (position % STATES.ilog2() as usize) & 1) as f64
                } else {
                    random.uniform()
                };
                (
                    leaf,
                    match *self.graph.node(leaf) {
                        Node::Coordinate(axis) => {
                            let own = &self.scope.coordinates[axis];
                            own.nearest(own.lo + share * (own.hi - own.lo))
                        }
                        _ => rest * (1.0 + FRONT_SWING * (2.0 * share - 1.0)),
                    },
                )
            };
            leaves.iter().enumerate().map(value).collect()
        };
        let mut states = Vec::from_iter((0..2 * STATES).map(state));
        states.dedup();
        states
    }

    /// If it `is_local`, a ball whose centre stays is stretched within a larger one that stays too.
    fn rulers(
        &mut self,
        drawn: &[Drawn],
        states: &[FxHashMap<Expr, f64>],
        margin: f64,
        is_local: bool,
    ) -> Vec<Ruler> {
        let (graph, rest, space) = (
            &mut self.graph,
            &self.scope.shapes.rest.values,
            self.scope.space.clone().unwrap_or_default(),
        );
        let (mut rulers, mut open, mut outer) = (Vec::new(), drawn.to_vec(), Vec::new());
        while let Some(mut own) = open.pop() {
            let Some((centre, _)) = own.ball() else {
                outer.push(own);
                continue;
            };
            let centre = graph.fold_constants(centre);
            let others = Vec::from_iter(open.extract_if(.., |other| {
                other
                    .ball()
                    .is_some_and(|it| graph.fold_constants(it.0) == centre)
            }));
            let mut radii = Vec::from_iter(
                others
                    .iter()
                    .chain([&own])
                    .filter_map(|it| Some(it.ball()?.1)),
            );
            let mut size = |radius: Expr, state| value_in(graph, radius, state).unwrap_or(0.0);
            let widest = radii
                .iter()
                .flat_map(|&radius| states.iter().map(move |state| (radius, state)))
                .map(|(radius, state)| size(radius, state))
                .fold(0.0, f64::max);
            let (mut at, mut outermost) = radii
                .iter()
                .map(|&radius| (size(radius, rest), radius))
                .max_by(|a, b| a.0.total_cmp(&b.0))
                .unwrap_or((0.0, Expr::ZERO));
            if is_local
                && graph.value(outermost).is_none()
                && !graph.holds_field(outermost)
                && margin > 1.0
            {
                (at, outermost) = (margin * widest, graph.number(margin * widest));
            }
            // The outermost ball is left to the axes, and the others are measured by it.
            for radius in &mut radii {
                let share = graph.div(*radius, outermost);
                *radius = if *radius == outermost {
                    graph.number(at)
                } else {
                    graph.scale(at, share)
                };
            }
            radii.push(graph.number(at));
            let knots = knots(graph, radii, rest, [0.0, 2.0 * at]);
            let centre = centre
                .iter()
                .map(|&e| value_in(graph, e, rest).unwrap_or(0.0))
                .collect();
            rulers.extend((knots.len() > 2).then_some(Ruler {
                first: space.start,
                centre,
                knots,
            }));
            own.sizes[1][0] = outermost;
            outer.push(own);
        }
        for axis in space.clone() {
            let own = &self.scope.coordinates[axis];
            let mut places = Vec::from_iter(
                outer
                    .iter()
                    .flat_map(|it| it.knots(graph, axis - space.start, margin)),
            );
            places.extend(
                self.scope
                    .fars
                    .iter()
                    .filter(|far| far.axis == axis)
                    .map(|far| graph.number(far.start)),
            );
            let knots = knots(graph, places, rest, [own.lo, own.hi]);
            rulers.extend((knots.len() > 2).then_some(Ruler {
                first: axis,
                centre: Vec::new(),
                knots,
            }));
        }
        rulers
    }

    fn chart_of(
        &mut self,
        rulers: Vec<Ruler>,
        domain: &Domain,
        fields: usize,
        states: &[FxHashMap<Expr, f64>],
    ) -> Option<Chart> {
        let (graph, scope, axes) = (&mut self.graph, &self.scope, self.scope.coordinates.len());
        let mut moving = Vec::from_iter(
            rulers
                .iter()
                .flat_map(Ruler::axes)
                .chain(scope.fars.iter().map(|far| far.axis)),
        );
        moving.sort_unstable();
        moving.dedup();
        let mut made: Vec<(Vec<Shape>, Vec<Vec<f64>>, Metric)> = Vec::new();
        let mut metrics = Vec::new();
        for home in [Vec::new()]
            .into_iter()
            .chain((0..fields).map(|field| scope.shapes.homes([field])))
        {
            if made.iter().all(|it| it.0 != home) {
                let region = domain.interior(&home).ok()?;
                let cuts: Vec<_> = rulers
                    .iter()
                    .map(|ruler| ruler.cuts(&region))
                    .collect::<Option<_>>()?;
                let metric = Metric::new(graph, (&rulers, &cuts), &scope.fars, &moving, axes);
                made.push((home.clone(), cuts, metric));
            }
            metrics.push(made.iter().position(|it| it.0 == home)?);
        }
        let mut inverse = Vec::from_iter((0..axes).map(|axis| graph.coordinate(axis)));
        scope
            .fars
            .iter()
            .for_each(|far| inverse[far.axis] = far.undo(graph, inverse[far.axis]));
        rulers
            .iter()
            .zip(&made[0].1)
            .rev()
            .for_each(|(ruler, cuts)| ruler.undo(graph, &mut inverse, cuts));
        let is_cut = |&metric: &usize| made[metric].1.concat().iter().any(|cut| cut.is_finite());
        let is_periodic = |ruler: &Ruler| {
            ruler
                .axis()
                .is_some_and(|axis| scope.coordinates[axis].periodic)
        };
        debug_assert!(
            moving
                .iter()
                .all(|&axis| scope.coordinates[axis].kind == Kind::Space)
        );
        Some(Chart {
            has_kinks: metrics[1..].iter().any(is_cut) || rulers.iter().any(is_periodic),
            gaps: rulers.iter().flat_map(|ruler| ruler.gaps(graph)).collect(),
            whole: made[0].2.clone(),
            metrics: metrics[1..].iter().map(|&it| made[it].2.clone()).collect(),
            space: scope.space.clone()?,
            states: states.to_vec(),
            rulers,
            moving,
            inverse,
        })
    }
}

impl Chart {
    /// Whether no knot passes another, and no stretch of the domain shrinks to nothing.
    fn is_ordered(&self, graph: &mut Graph, domain: &Region) -> bool {
        let Ok(points) = domain.fixed_sample(4 * PROBES) else {
            return false;
        };
        self.states.iter().all(|state| {
            let volume = with_values(graph, self.whole.volume, state);
            self.gaps
                .iter()
                .all(|&gap| value_in(graph, gap, state).is_some_and(|it| it > -NEAR))
                && points
                    .evaluate(&Evaluator::new(graph, &[volume]))
                    .concat()
                    .iter()
                    .all(|&it| it > NEAR)
        })
    }

    /// Whether points just inside and outside a shape stay so, wherever they lie in the domain.
    fn keeps(&self, graph: &mut Graph, drawn: &Drawn, domain: &Region) -> bool {
        let (shape, mut random, mut places) = (&drawn.shape, Random::new(0), Vec::new());
        let mut draw = || {
            Vec::from_iter(
                shape
                    .bounds()
                    .iter()
                    .map(|side| side.at(1.4 * random.uniform() - 0.2)),
            )
        };
        let (inside, outside): (Vec<_>, Vec<_>) = (0..4 * PROBES)
            .map(|_| draw())
            .partition(|place| shape.holds(place));
        for (inside, outside) in inside.iter().zip(&outside).take(PROBES) {
            let on = crossing(inside, outside, |place| shape.holds(place));
            places.extend([-NEAR, NEAR].map(|step| {
                Vec::from_iter(
                    on.iter()
                        .zip(inside.iter().zip(outside))
                        .map(|(on, (a, b))| on + step * (b - a)),
                )
            }));
        }
        let Ok(mut points) = domain.fixed_sample(places.len() + PROBES) else {
            return false;
        };
        for (row, place) in places.iter().enumerate() {
            self.space
                .clone()
                .zip(place)
                .for_each(|(axis, &at)| points.coordinates[axis][row] = at);
        }
        let points = points.select(&domain.rows_inside(&points));
        let holds =
            |shape: &Shape, columns: &[Vec<f64>]| {
                Vec::from_iter((0..points.count).map(|row| {
                    shape.holds(&Vec::from_iter(columns.iter().map(|column| column[row])))
                }))
            };
        let wanted = holds(shape, &points.coordinates[self.space.clone()]);
        self.states.iter().all(|state| {
            let places = Vec::from_iter(
                self.places()[self.space.clone()]
                    .iter()
                    .map(|&place| with_values(graph, place, state)),
            );
            // A shape may come to touch the box, where the domain ends anyway.
            let is_box = drawn.name == "box";
            drawn.at(graph, state).is_some_and(|moved| {
                holds(&moved, &points.evaluate(&Evaluator::new(graph, &places)))
                    .iter()
                    .zip(&wanted)
                    .enumerate()
                    .all(|(row, (now, before))| {
                        now == before || is_box && self.is_off_box(&points, row, shape, *before)
                    })
            })
        })
    }

    /// Whether a point lies inside the box, and not just beside its wall.
    fn is_off_box(&self, points: &Points, row: usize, enclosure: &Shape, is_inside: bool) -> bool {
        is_inside
            && self
                .space
                .clone()
                .zip(enclosure.bounds())
                .all(|(axis, side)| {
                    side.grown(-10.0 * NEAR * side.length())
                        .contains(points.coordinates[axis][row])
                })
    }

    /// Whether the plane across an axis that is `at` some place at rest moves with `place`.
    pub fn keeps_plane(&self, graph: &mut Graph, axis: usize, (place, at): (Expr, f64)) -> bool {
        let Some(ruler) = self.rulers.iter().find(|ruler| ruler.axis() == Some(axis)) else {
            return graph.value(place).is_some();
        };
        let (length, gaps) = (
            ruler.knots[ruler.knots.len() - 1].at - ruler.knots[0].at,
            ruler.gaps(graph),
        );
        let stretch = ruler.knots[1..gaps.len()].partition_point(|knot| knot.at < at);
        let offset = graph.scale(at - ruler.knots[stretch].at, gaps[stretch]);
        let moved = graph.add(ruler.knots[stretch].place, offset);
        let gap = graph.sub(moved, place);
        self.states.iter().all(|state| {
            value_in(graph, gap, state).is_some_and(|it| it.abs() <= 10.0 * NEAR * length)
        })
    }
}

impl Lowering<'_> {
    /// Refuses a shape inside a statement that the domain's chart does not carry along.
    pub fn require_followed(&mut self, drawn: &Drawn) -> Check<()> {
        let is_kept = match &self.scope.chart {
            Some(chart) => chart.keeps(
                self.graph,
                drawn,
                &self.scope.shapes.domain()?.interior(&[])?,
            ),
            None => !drawn.moves(self.graph),
        };
        match is_kept {
            true => Ok(()),
            false => fail(
                "shape",
                drawn.span,
                "this shape and the domain do not move together",
                "give it a name in a `shape` statement, and use that here",
            ),
        }
    }
}
