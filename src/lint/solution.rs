//! The residuals of the `exact` solution, and whether they are more than rounding explains.

use rustc_hash::FxHashMap;

use super::Subject;
use crate::analysis::orders::sorted;
use crate::analysis::samples::{
    affordable, at_place, axes_of, known_values, largest, nudged, rounding,
};
use crate::diagnostic::Span;
use crate::geometry::{Kind, Points};
use crate::problem::{Exact, Problem, Term, TermKind, Truth};
use crate::symbolic::{Derivative, Expansion, Expr, Graph, Integral, Joined, Node, Unary};

const TOLERANCE: f64 = 1e-6;
const POINTS: usize = 256;
/// The same two where a residual holds an integral.
const TOLERANCE_OF_SUMS: f64 = 1e-3;
const POINTS_OF_SUMS: usize = 8;
/// An integral with more nodes for each point is not tried.
const MOST_NODES: f64 = 4000.0;

pub struct Solution {
    fields: FxHashMap<usize, Exact>,
    /// The largest size of each field that was asked for, and the width of its range.
    sizes: FxHashMap<usize, [f64; 2]>,
}

pub struct Miss {
    /// The `exact` statement of a field that the residual reads.
    pub exact: Span,
    pub residual: f64,
    /// The largest summand.
    pub size: f64,
    pub place: String,
}

/// One way to put the solution in.
#[derive(Clone, Copy, Default)]
struct Way {
    /// Whether fields that are known up to their sign take the other one.
    flipped: bool,
    /// Whether integrals have more nodes than usual.
    fine: bool,
}

impl Solution {
    pub fn of(problem: &Problem) -> Option<Self> {
        let entry = |truth: &Truth| match truth {
            Truth::Exact(exact) => Some((
                problem.graph.field_read(exact.quantity.expr)?.0,
                exact.clone(),
            )),
            Truth::Table(_) | Truth::Spectral(_) => None,
        };
        let fields: FxHashMap<_, _> = problem.truths.iter().filter_map(entry).collect();
        let sizes = FxHashMap::default();
        (!fields.is_empty()).then_some(Self { fields, sizes })
    }

    /// How the solution fails one of these residuals on the term's region, if it surely does.
    pub fn miss(&mut self, subject: &mut Subject, term: &Term, residuals: &[Expr]) -> Option<Miss> {
        let mut drawn = [None, None];
        residuals.iter().find_map(|&residual| {
            let (read, has_sums) = self.fields_read(&subject.problem, residual)?;
            let wanted = if has_sums { POINTS_OF_SUMS } else { POINTS };
            let points = drawn[usize::from(has_sums)]
                .get_or_insert_with(|| term.fixed_sample(affordable(&subject.problem, wanted)).ok())
                .as_ref()?;
            let (exact, problem) = (self.fields[read.first()?].span, &mut subject.problem);
            let is_free = read
                .iter()
                .any(|field| self.fields[field].quantity.up_to_sign);
            let mut way = Way::default();
            let mut worst = |way| self.worst(problem, term, residual, points, (way, has_sums));
            let (row, residual, size) = worst(way)?;
            if is_free {
                way.flipped = true;
                worst(way)?;
            }
            let place = at_place(problem, points, row, axes_of(problem, term));
            Some(Miss {
                exact,
                residual,
                size,
                place,
            })
        })
    }

    /// The fields of a residual that can be judged, and whether it then holds integrals.
    fn fields_read(&self, problem: &Problem, residual: Expr) -> Option<(Vec<usize>, bool)> {
        let graph = &problem.graph;
        let mut fields = Vec::new();
        for e in graph.reachable_within(&[residual], |e| graph.holds_field(e)) {
            if let Node::Unknown(index) = *graph.node(e) {
                problem.trial.unknowns[index].exact?;
            } else if let Some((field, by)) = graph.field_read(e) {
                let in_space = |&axis: &usize| problem.coordinates[axis].kind == Kind::Space;
                if self.fields.get(&field)?.quantity.up_to_constant
                    && !by.axes().iter().any(in_space)
                {
                    return None;
                }
                fields.push(field);
            }
        }
        let fields = sorted(fields);
        let values = Vec::from_iter(fields.iter().map(|field| self.fields[field].value));
        let mut nodes = 1.0;
        for roots in [&[residual], &values[..]] {
            let mut most: f64 = 1.0;
            for e in graph.reachable_within(roots, |_| true) {
                match (graph.node(e), graph.joined(e)) {
                    (Node::Table(_), _) => return None,
                    (_, Some(Joined::Integral(Integral { rule, .. }))) => {
                        most = most.max(
                            (rule.usual_order(false) as f64).powi(rule.dimension().max(1) as i32),
                        );
                    }
                    _ => {}
                }
            }
            nodes *= most.powi(graph.integral_depth(roots) as i32);
        }
        (nodes <= MOST_NODES).then_some((fields, nodes > 1.0))
    }

    /// The roots with the solution, as it is stated, in the place of all that it gives.
    pub fn put_plainly(&self, problem: &mut Problem, roots: &[Expr]) -> Vec<Expr> {
        self.put(problem, roots, Way::default())
    }

    /// The roots with the solution in the place of all that is trained.
    fn put(&self, problem: &mut Problem, roots: &[Expr], way: Way) -> Vec<Expr> {
        let Problem { graph, trial, .. } = problem;
        let (roots, mut values) = (with_nodes(graph, roots, way.fine), FxHashMap::default());
        graph.substitute_within(&roots, &mut |graph, e| {
            if let Node::Unknown(index) = *graph.node(e) {
                return Some(graph.number(trial.unknowns[index].exact?));
            }
            let (field, by) = graph.field_read(e).map(|(field, by)| (field, by.clone()))?;
            let exact = self.fields.get(&field)?;
            let value = *values.entry(field).or_insert_with(|| {
                let value = with_nodes(graph, &[exact.value], way.fine)[0];
                if way.flipped && exact.quantity.up_to_sign {
                    graph.neg(value)
                } else {
                    value
                }
            });
            let value = by.axes().iter().fold(value, |e, &axis| graph.diff(e, axis));
            let Some(Joined::Read(read)) = graph.joined(e).cloned() else {
                return Some(value);
            };
            let places = read.point.iter().enumerate();
            let to = places
                .filter_map(|(axis, at)| Some((graph.coordinate(axis), (*at)?)))
                .collect();
            Some(graph.moved(&[value], &to, Span::default())[0])
        })
    }

    /// The row where the residual is largest, its size there, and that of the largest summand.
    fn worst(
        &mut self,
        problem: &mut Problem,
        term: &Term,
        residual: Expr,
        points: &Points,
        (way, has_sums): (Way, bool),
    ) -> Option<(usize, f64, f64)> {
        let roots = [vec![residual], summands(&problem.graph, residual)].concat();
        let roots = self.put(problem, &roots, way);
        let columns = known_values(&problem.graph, &roots, points);
        let (values, size) = (&columns[0], largest(columns[1..].iter().flatten()));
        let tolerance = if has_sums {
            TOLERANCE_OF_SUMS
        } else {
            TOLERANCE
        };
        let mut limit = tolerance * size;
        if largest(values) <= limit
            || size <= tolerance * self.natural_size(problem, residual, points, way)
        {
            return None;
        }

        let changes = |problem: &Problem, root: Expr, points: &Points| -> Vec<f64> {
            let other = known_values(&problem.graph, &[root], points).remove(0);
            other
                .iter()
                .zip(values)
                .map(|(a, b)| (a - b).abs())
                .collect()
        };
        if has_sums {
            let fine = self.put(problem, &[residual], Way { fine: true, ..way })[0];
            limit += 10.0 * largest(&changes(problem, fine, points));
        }
        let noise = rounding(&mut problem.graph, roots[0]);
        let mut noise = known_values(&problem.graph, &[noise], points).remove(0);
        // A formula that switches exactly on the region's surface may take the wrong branch there.
        let sides: &[f64] = match term.kind {
            TermKind::Interface => &[-1.0, 1.0],
            TermKind::Equation => &[],
            _ => &[-1.0],
        };
        for &side in sides {
            let changes = changes(problem, roots[0], &nudged(problem, points, side));
            for (noise, change) in noise.iter_mut().zip(changes) {
                *noise += 2.0 * change.max(0.0);
            }
        }
        let fails =
            |&row: &usize| values[row].is_finite() && values[row].abs() > limit + noise[row];
        let rows: Vec<usize> = (0..points.count).filter(fails).collect();
        let row = *rows
            .iter()
            .max_by(|&&a, &&b| values[a].abs().total_cmp(&values[b].abs()))?;
        // One point of many may lie beside a singular one.
        (rows.len() >= points.count.min(2)).then_some((row, values[row].abs(), size))
    }

    /// The size that a summand would have if each field had its usual size here.
    fn natural_size(
        &mut self,
        problem: &mut Problem,
        residual: Expr,
        points: &Points,
        way: Way,
    ) -> f64 {
        let form = Expansion::of(&mut problem.graph, residual);
        let slopes = self.put(problem, &form.slopes, way);
        let slopes = known_values(&problem.graph, &slopes, points);
        let mut most: f64 = 0.0;
        for (&leaf, slopes) in form.leaves.iter().zip(&slopes) {
            let read = problem.graph.field_read(leaf);
            let read = read.map(|(field, by)| (field, by.clone()));
            let usual = match (read, problem.graph.joined(leaf).cloned()) {
                (Some((field, by)), _) => self.usual_size(problem, field, &by),
                (_, Some(Joined::Integral(integral))) => {
                    let graph = &mut problem.graph;
                    let body = graph.unary(Unary::Abs, integral.body);
                    let whole = graph.integral(Integral { body, ..integral }, Span::default());
                    let whole = self.put(problem, &[whole], way);
                    largest(&known_values(&problem.graph, &whole, points)[0])
                }
                _ => 0.0,
            };
            most = most.max(usual * largest(slopes));
        }
        most
    }

    fn usual_size(&mut self, problem: &mut Problem, field: usize, by: &Derivative) -> f64 {
        let [size, range] = *self.sizes.entry(field).or_insert_with(|| {
            let value = with_nodes(&mut problem.graph, &[self.fields[&field].value], false);
            let has_sums = problem.graph.integral_depth(&value) > 0;
            let count = affordable(problem, if has_sums { POINTS_OF_SUMS } else { POINTS });
            let points = problem.home_of([field]).fixed_sample(count);
            points.map_or([0.0; 2], |points| {
                let values = known_values(&problem.graph, &value, &points).remove(0);
                let offsets: Vec<f64> = values.iter().map(|value| value - values[0]).collect();
                [largest(&values), largest(&offsets)]
            })
        });
        let length = |&axis: &usize| problem.coordinates[axis].hi - problem.coordinates[axis].lo;
        match by.axes() {
            [] => size,
            axes => range / axes.iter().map(length).product::<f64>(),
        }
    }
}

/// What the outermost sums of `root` add up.
fn summands(graph: &Graph, root: Expr) -> Vec<Expr> {
    let is_sum = |e| matches!(graph.node(e), Node::Add(..) | Node::Sub(..) | Node::Neg(_));
    let sums = graph.reachable_through(&[root], is_sum);
    let operands = sums.iter().flat_map(|&sum| graph.node(sum).operands());
    operands.chain([root]).filter(|&e| !is_sum(e)).collect()
}

/// The roots with a fixed number of nodes in each integral.
fn with_nodes(graph: &mut Graph, roots: &[Expr], fine: bool) -> Vec<Expr> {
    graph.substitute_within(roots, &mut |graph, e| {
        let Some(Joined::Integral(integral)) = graph.joined(e).cloned() else {
            return None;
        };
        let usual = integral.rule.usual_order(false);
        let order = Some(if fine { usual * 3 / 2 + 1 } else { usual });
        Some(graph.integral(Integral { order, ..integral }, graph.span_of(e)))
    })
}
