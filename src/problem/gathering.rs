//! The points at which a joined leaf reads the model, and the weights that sum them.

use rustc_hash::FxHashMap;

use super::Problem;
use crate::diagnostic::{Diagnostic, Result, Span};
use crate::geometry::{Coordinate, Kind, Points, Region};
use crate::symbolic::{Binary, Evaluator, Expr, Graph, Joined, Node, Read, Rule, Unary};

/// The most points that one leaf reads for one batch.
const MAX_POINTS: usize = 100_000_000;

/// A place moves evenly with a variable if its slope is the same to this share.
const EVEN: f64 = 1e-6;

/// Evaluates expressions of a model: a column for each.
pub type Reader<'a> = dyn FnMut(&[Expr], &Points) -> Result<Vec<Vec<f64>>> + 'a;

/// A joined leaf as a weighted sum of `body` over gathered points. Their first columns are where
/// the fields are read. The leaf's free coordinates and normals follow, then its variables.
#[derive(Clone)]
pub struct Gathering {
    pub leaf: Expr,
    pub body: Expr,
    /// An integral's rule, and the order that its term has fixed.
    pub rule: Option<(Rule, Option<usize>)>,
    /// Whether the body jumps where the fields say, and so at no place that is known beforehand.
    pub is_rough: bool,
    free: Vec<Node>,
    /// Where the leaf's value is used.
    guard: Evaluator,
    /// Whether a gathered point's fields are used, then its value of each of `axes`.
    place: Evaluator,
    /// The same as expressions, if only a model can give their values.
    trained_place: Option<Vec<Expr>>,
    axes: Vec<usize>,
    coordinates: Vec<Coordinate>,
    /// Where the fields live, if they take every space coordinate.
    home: Option<Region>,
    span: Span,
}

/// A run of `nodes` points for each point that was asked for, or one run that serves all.
pub struct Gathered {
    pub points: Points,
    pub weights: Vec<f64>,
    pub nodes: usize,
}

impl Gathering {
    /// One for each joined leaf of the roots. `graph` is the problem's, or has grown from it.
    pub fn all(problem: &Problem, graph: &mut Graph, roots: &[Expr]) -> Vec<Self> {
        let guards = graph.guards(roots).into_iter();
        guards
            .map(|(leaf, guard)| Self::new(problem, graph, leaf, guard))
            .collect()
    }

    fn new(problem: &Problem, graph: &mut Graph, leaf: Expr, guard: Expr) -> Self {
        let (body, variables, rule) = match graph.joined(leaf).cloned() {
            Some(Joined::Integral(integral)) => (
                integral.body,
                integral.variables.to_vec(),
                Some((integral.rule, integral.order)),
            ),
            _ => (leaf, Vec::new(), None),
        };
        let free = graph.free_leaves(&[leaf]);
        let columns: FxHashMap<Expr, Expr> = (free.iter().chain(&variables).zip(0..))
            .map(|(&leaf, column)| (leaf, graph.column(column)))
            .collect();
        let body = graph.moved(&[body], &columns, graph.span_of(leaf))[0];

        // The reads at one point become plain fields, which spares them a pass of their own.
        let mut reads: Vec<(Expr, Expr, Read)> = Vec::new();
        for (e, guard) in graph.guards(&[body]) {
            if let Some(Joined::Read(read)) = graph.joined(e) {
                reads.push((e, guard, read.clone()));
            }
        }
        let chosen = reads.iter().max_by_key(|(e, _, read)| {
            let free = graph.free_leaves(&[*e]);
            let moves = variables.iter().any(|own| free.contains(&columns[own]));
            (moves, read.point.iter().flatten().count())
        });
        let span = graph.span_of(chosen.map_or(leaf, |read| read.0));
        let point = chosen.map_or(Vec::new(), |read| read.2.point.to_vec());
        reads.retain(|(.., read)| {
            let mut pairs = read.point.iter().zip(&point);
            pairs.all(|(own, chosen)| own.is_none() || own == chosen)
        });
        let (mut plain, mut used) = (FxHashMap::default(), graph.number(0.0));
        for (e, guard, read) in &reads {
            plain.insert(*e, graph.field(read.field, read.derivative.clone()));
            used = graph.binary(Binary::Or, used, *guard);
        }
        let place: Vec<Expr> = [used]
            .into_iter()
            .chain(point.iter().flatten().copied())
            .collect();
        let axes: Vec<usize> = (0..point.len())
            .filter(|&axis| point[axis].is_some())
            .collect();
        let mut places = problem.coordinates.iter().zip(&point);
        let is_placed =
            !point.is_empty() && places.all(|(axis, at)| axis.kind != Kind::Space || at.is_some());
        let is_test = |&e: &Expr| {
            graph.holds_field(e)
                && matches!(
                    graph.node(e),
                    Node::Binary(Binary::Less | Binary::LessEqual, ..)
                        | Node::Unary(Unary::Sign, _)
                )
        };
        let is_rough = graph.reachable(&[body]).iter().any(is_test);
        Self {
            is_rough,
            leaf,
            body: graph.substitute(&[body], |_, e| plain.get(&e).copied())[0],
            rule,
            free: free.iter().map(|&e| graph.node(e).clone()).collect(),
            guard: Evaluator::new(graph, &[guard]),
            place: Evaluator::new(graph, &place),
            trained_place: place
                .iter()
                .any(|&e| graph.holds_field(e))
                .then(|| place.clone()),
            home: is_placed.then(|| problem.home_of(reads.iter().map(|(.., read)| read.field))),
            axes,
            coordinates: problem.coordinates.clone(),
            span,
        }
    }

    /// The columns that the leaf's value depends on.
    pub fn context<'a>(&self, points: &'a Points) -> Vec<&'a [f64]> {
        self.free.iter().map(|leaf| points.column(leaf)).collect()
    }

    /// Whether the leaf's value is used at each point.
    pub fn used(&self, points: &Points) -> Vec<bool> {
        let truths = points.evaluate(&self.guard).concat();
        truths.into_iter().map(|truth| truth != 0.0).collect()
    }

    /// For one of some points: the values of each variable at which the fields are read on one of some planes along
    /// each axis. Only a place that moves evenly with a variable is followed.
    pub fn cuts(&self, outer: &Points, row: usize, planes: &[Vec<f64>]) -> Vec<Vec<f64>> {
        let Some((rule, _)) = self
            .rule
            .as_ref()
            .filter(|it| it.0.is_cuttable() && self.trained_place.is_none())
        else {
            return Vec::new();
        };
        let count = rule.nodes(2).columns.len();
        // Row 0 has all variables at 0. Then each in turn is 1 and 1/2.
        let given = self.coordinates.iter().map(|axis| axis.lo).chain(
            self.context(outer)
                .into_iter()
                .map(|it| it.get(row).copied().unwrap_or(f64::NAN)),
        );
        let mut columns = Vec::from_iter(given.map(|value| vec![value; 1 + 2 * count]));
        for variable in 0..count {
            let mut column = vec![0.0; 1 + 2 * count];
            column[1 + 2 * variable..][..2].copy_from_slice(&[1.0, 0.5]);
            columns.push(column);
        }
        let places = Points::new(columns).evaluate(&self.place);
        let of = |variable: usize| {
            let mut cuts = Vec::new();
            for (&axis, place) in self.axes.iter().zip(&places[1..]) {
                let [slope, half] = [1, 2].map(|k| place[2 * variable + k] - place[0]);
                if (2.0 * half - slope).abs() < EVEN * slope.abs() {
                    cuts.extend(
                        planes
                            .get(axis)
                            .into_iter()
                            .flatten()
                            .map(|at| (at - place[0]) / slope),
                    );
                }
            }
            cuts.sort_by(f64::total_cmp);
            cuts
        };
        let cuts = Vec::from_iter((0..count).map(of));
        if cuts.iter().all(Vec::is_empty) {
            Vec::new()
        } else {
            cuts
        }
    }

    /// The same sum, with its nodes between these [`Self::cuts`].
    pub fn cut_at(&self, cuts: Vec<Vec<f64>>) -> Self {
        let mut own = self.clone();
        own.rule = own.rule.map(|(rule, order)| {
            (
                if cuts.is_empty() {
                    rule
                } else {
                    rule.cut_at(cuts)
                },
                order,
            )
        });
        own
    }

    /// The order at which a term sums it.
    pub fn order(&self) -> usize {
        self.rule.as_ref().map_or(1, |(rule, order)| {
            order.unwrap_or(rule.usual_order(self.free.is_empty()))
        })
    }

    pub fn nodes(&self, order: usize) -> usize {
        (self.rule.as_ref()).map_or(1, |(rule, _)| rule.nodes(order).weights.len())
    }

    /// Fails if a value that is `used` lies outside the domain. The other points get weight 0 and
    /// the run of one that is used, so that no NaN from their branch can reach a gradient.
    pub fn gather(&self, outer: &Points, used: &[bool], order: usize) -> Result<Gathered> {
        self.gather_with(outer, used, order, &mut |_, points| {
            Ok(points.evaluate(&self.place))
        })
    }

    /// The same where places may depend on the model. One that lies outside the domain then gets the weight NaN.
    pub fn gather_with(
        &self,
        outer: &Points,
        used: &[bool],
        order: usize,
        model: &mut Reader,
    ) -> Result<Gathered> {
        let first = used.iter().position(|&used| used);
        let shared = [first.is_some()];
        let used = if self.free.is_empty() { &shared } else { used };
        let rule = self.rule.as_ref().map(|(rule, _)| rule.nodes(order));
        let weights = rule.as_ref().map_or(&[1.0][..], |rule| &rule.weights);
        let (nodes, count) = (weights.len(), weights.len() * used.len());
        if count > MAX_POINTS {
            let message = format!("this reads {count} points at once; the limit is 100 million");
            let error = Diagnostic::error("limit", message).at(self.span);
            return Err(error.help("lower the term's `points` or `quadrature`"));
        }

        let mut columns = Vec::new();
        for column in self.context(outer) {
            let run = |(row, &used): (usize, &bool)| {
                let value = column.get(if used { row } else { first.unwrap_or(row) });
                std::iter::repeat_n(value.copied().unwrap_or(f64::NAN), nodes)
            };
            columns.push(used.iter().enumerate().flat_map(run).collect());
        }
        let variables = rule.iter().flat_map(|rule| &rule.columns);
        columns.extend(variables.map(|column| column.repeat(used.len())));

        let run = |&used: &bool| weights.iter().map(move |weight| weight * f64::from(used));
        let weights: Vec<f64> = used.iter().flat_map(run).collect();

        self.locate(columns, (weights, nodes), &|row| used[row / nodes], model)
    }

    /// For one node at each point.
    pub fn gather_at(
        &self,
        outer: &Points,
        variables: Vec<Vec<f64>>,
        model: &mut Reader,
    ) -> Result<Gathered> {
        let columns = self
            .context(outer)
            .into_iter()
            .map(<[f64]>::to_vec)
            .chain(variables);
        self.locate(
            columns.collect(),
            (vec![1.0; outer.count], 1),
            &|_| true,
            model,
        )
    }

    /// Puts the places of the reads before the other columns.
    fn locate(
        &self,
        columns: Vec<Vec<f64>>,
        (mut weights, nodes): (Vec<f64>, usize),
        is_used: &dyn Fn(usize) -> bool,
        model: &mut Reader,
    ) -> Result<Gathered> {
        let middle = |axis: &Coordinate| vec![(axis.lo + axis.hi) / 2.0; weights.len()];
        let mut points = Points::new(self.coordinates.iter().map(middle).chain(columns).collect());
        let mut place = match &self.trained_place {
            Some(place) => model(place, &points)?,
            None => points.evaluate(&self.place),
        };
        let read = place.remove(0);
        for (&axis, mut column) in self.axes.iter().zip(place) {
            let Coordinate {
                lo, hi, periodic, ..
            } = self.coordinates[axis];
            for value in column
                .iter_mut()
                .filter(|value| periodic && !(lo..=hi).contains(&**value))
            {
                *value = lo + (*value - lo).rem_euclid(hi - lo);
            }
            points.coordinates[axis] = column;
        }
        let mut rows =
            Vec::from_iter((0..points.count).filter(|&row| read[row] != 0.0 && is_used(row)));
        self.keep_outside(&points, &mut rows);
        match rows.first() {
            Some(&row) if self.trained_place.is_none() => return Err(self.outside(&points, row)),
            _ => rows.into_iter().for_each(|row| weights[row] = f64::NAN),
        }
        for (column, axis) in points.coordinates.iter_mut().zip(&self.coordinates) {
            for value in column {
                *value = value.max(axis.lo).min(axis.hi);
            }
        }
        Ok(Gathered {
            points,
            weights,
            nodes,
        })
    }

    fn keep_outside(&self, points: &Points, rows: &mut Vec<usize>) {
        let inside = self.home.as_ref().map(|home| home.contains(points));
        let is_on = |axis: usize, row: usize| {
            let own = &self.coordinates[axis];
            (own.lo - own.tolerance()..=own.hi + own.tolerance())
                .contains(&points.coordinates[axis][row])
        };
        rows.retain(|&row| {
            !self.axes.iter().all(|&axis| is_on(axis, row))
                || inside.as_ref().is_some_and(|it| !it[row])
        });
    }

    fn outside(&self, points: &Points, row: usize) -> Diagnostic {
        let value = |&axis: &usize| {
            let value = points.coordinates[axis][row] as f32;
            format!("{} = {value:?}", self.coordinates[axis].name)
        };
        let place: Vec<String> = self.axes.iter().take(8).map(value).collect();
        let message = format!(
            "this reads a field outside its domain, at {}",
            place.join(", ")
        );
        let help = "guard it with `if` or `where`; a delay is `if(t < 1, history, y(t = t - 1))`";
        Diagnostic::error("outside", message)
            .at(self.span)
            .help(help)
    }
}

impl Problem {
    /// Tries every read of the roots from some points, so that one outside the domain is found
    /// before training.
    pub(super) fn check_reads(
        &self,
        graph: &mut Graph,
        roots: &[Expr],
        points: &Points,
    ) -> Result<()> {
        const ORDER: usize = 4;
        const MOST_POINTS: usize = 1 << 16;
        for gathering in Gathering::all(self, graph, roots) {
            let stride = (points.count * gathering.nodes(ORDER)).div_ceil(MOST_POINTS);
            let points =
                points.select(&(0..points.count).step_by(stride.max(1)).collect::<Vec<_>>());
            let used = gathering.used(&points);
            if used.contains(&true) && gathering.trained_place.is_none() {
                let gathered = gathering.gather(&points, &used, ORDER)?;
                // The nodes of a run that is not used repeat those of one that is.
                super::sources::coverage::check_lookups(
                    graph,
                    &[gathering.body],
                    &gathered.points,
                )?;
                self.check_reads(graph, &[gathering.body], &gathered.points)?;
            }
        }
        Ok(())
    }

    /// The points that the joined leaves of some expressions read for each point of their own.
    pub fn gathered_points(&self, graph: &mut Graph, roots: &[Expr]) -> usize {
        let mut count = 0usize;
        for gathering in Gathering::all(self, graph, roots) {
            if !gathering.free.is_empty() {
                let each = self
                    .gathered_points(graph, &[gathering.body])
                    .saturating_add(1);
                count =
                    count.saturating_add(each.saturating_mul(gathering.nodes(gathering.order())));
            }
        }
        count
    }
}
