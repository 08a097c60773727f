//! Rules of quadrature, their refinement, and the values of integrals that hold nothing trained.

use super::search::Search;
use std::convert::Infallible;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, PoisonError};

use rustc_hash::FxHashMap;

use super::{Evaluator, Expr, Graph, Integral, Node};

const FIRST_ORDER: usize = 8;
/// Refinement ends before the nodes of a rule hold more numbers.
const MOST_VALUES: usize = 1 << 21;
/// The change, against the integral of the magnitude, at which refinement ends. Each doubling
/// squares the error of a smooth integrand, so the finer sum is then far closer still.
const TOLERANCE: f64 = 1e-9;
/// By the dimension, the finest order of a rule that is cut, whose many pieces take more nodes.
const FINEST_CUT: [usize; 4] = [1, 512, 128, 32];
/// The values of an integrand that are held at once.
pub const NODES_AT_ONCE: usize = 1 << 16;

/// A column for each variable of an integral, and a weight for each row.
pub struct Nodes {
    pub columns: Vec<Vec<f64>>,
    pub weights: Vec<f64>,
}

/// Nodes of any order over one set. Two rules are equal if their names are.
#[derive(Clone)]
pub struct Rule(Arc<Family>, pub(super) Option<Arc<Search>>);

struct Family {
    name: String,
    dimension: usize,
    finest: usize,
    make: Arc<Make>,
    /// For each variable, ascending places at which the integrand may jump. None if the rule cannot follow any.
    cuts: Option<Vec<Vec<f64>>>,
    made: Mutex<FxHashMap<usize, Arc<Nodes>>>,
    /// The bits of [`Rule::doubt`]. Those of positive numbers are in their order.
    doubt: Arc<AtomicU64>,
}

/// From an order and the cuts.
type Make = dyn Fn(usize, &[Vec<f64>]) -> Nodes + Send + Sync;

/// A weighted sum, and that of the magnitudes.
#[derive(Clone, Copy, Default)]
pub struct Estimate {
    pub value: f64,
    magnitude: f64,
    /// After a refinement, how much the value grew in its last doubling.
    pub change: f64,
}

impl Estimate {
    pub fn of(weights: &[f64], values: &[f64]) -> Self {
        let mut estimate = Self::default();
        for (weight, value) in weights.iter().zip(values) {
            estimate.value += weight * value;
            estimate.magnitude += (weight * value).abs();
        }
        estimate
    }
}

impl Rule {
    /// `make` gives about `order^dimension` nodes and never none, and gains nothing past `finest`.
    pub fn new(
        name: String,
        dimension: usize,
        finest: usize,
        make: impl Fn(usize) -> Nodes + Send + Sync + 'static,
    ) -> Self {
        Self::of(
            name,
            [dimension, finest],
            Arc::new(move |order, _| make(order)),
            None,
            Arc::default(),
        )
    }

    /// The same for nodes that can keep to the pieces between some places of each variable.
    pub fn cuttable(
        name: String,
        dimension: usize,
        finest: usize,
        make: impl Fn(usize, &[Vec<f64>]) -> Nodes + Send + Sync + 'static,
    ) -> Self {
        Self::of(
            name,
            [dimension, finest],
            Arc::new(make),
            Some(Vec::new()),
            Arc::default(),
        )
    }

    fn of(
        name: String,
        [dimension, finest]: [usize; 2],
        make: Arc<Make>,
        cuts: Option<Vec<Vec<f64>>>,
        doubt: Arc<AtomicU64>,
    ) -> Self {
        Self(
            Arc::new(Family {
                name,
                dimension,
                finest,
                make,
                cuts,
                made: Mutex::default(),
                doubt,
            }),
            None,
        )
    }

    pub fn is_cuttable(&self) -> bool {
        self.0.cuts.is_some() && !self.is_search() && self.dimension() > 0
    }

    pub fn cut_at(&self, cuts: Vec<Vec<f64>>) -> Self {
        let Family {
            name,
            dimension,
            finest,
            make,
            doubt,
            ..
        } = &*self.0;
        Self::of(
            name.clone(),
            [*dimension, FINEST_CUT[*dimension].min(*finest)],
            make.clone(),
            Some(cuts),
            doubt.clone(),
        )
    }

    /// The set, as a spec would write it.
    pub fn name(&self) -> &str {
        &self.0.name
    }

    pub fn dimension(&self) -> usize {
        self.0.dimension
    }

    pub fn finest(&self) -> usize {
        self.0.finest
    }

    pub fn nodes(&self, order: usize) -> Arc<Nodes> {
        let mut made = self.0.made.lock().unwrap_or_else(PoisonError::into_inner);
        let make = || {
            Arc::new((self.0.make)(
                order,
                self.0.cuts.as_deref().unwrap_or_default(),
            ))
        };
        made.entry(order).or_insert_with(make).clone()
    }

    /// The least order with `nodes` nodes on a box.
    pub fn order_for(&self, nodes: usize) -> usize {
        let root = (nodes as f64).powf(1.0 / self.dimension().max(1) as f64);
        (root - 1e-9).ceil() as usize
    }

    /// The order in a term that states none. One sum that all points share can afford more.
    pub fn usual_order(&self, shared: bool) -> usize {
        match (self.dimension(), shared) {
            (0 | 1, true) => 128,
            (0 | 1, false) => 32,
            (2, true) => 48,
            (2, false) => 20,
            (_, true) => 16,
            (_, false) => 10,
        }
    }

    /// Doubles the order until the sums that `at` gives have settled; gives it and them.
    pub fn refine<E>(
        &self,
        mut at: impl FnMut(usize) -> Result<Vec<Estimate>, E>,
    ) -> Result<(usize, Vec<Estimate>), E> {
        let (mut order, mut sums) = (FIRST_ORDER, at(FIRST_ORDER)?);
        // The coarsest rules may both miss a narrow peak.
        let trusted = self.usual_order(false);
        let size = |nodes: &Nodes| nodes.weights.len() * nodes.columns.len();
        let mut change = 0.0;
        while order < self.0.finest && size(&self.nodes(order)) << self.dimension() <= MOST_VALUES {
            order *= 2;
            let coarse = std::mem::replace(&mut sums, at(order)?);
            sums.iter_mut()
                .zip(coarse)
                .for_each(|(fine, coarse)| fine.change = fine.value - coarse.value);
            let changes = sums.iter().map(|sum| sum.change.abs() / sum.magnitude);
            change = changes.fold(0.0, f64::max);
            // Along a line it is cheap to look further for what no node has met.
            let is_unseen = self.dimension() == 1 && sums.iter().all(|sum| sum.magnitude == 0.0);
            if order >= trusted && change <= TOLERANCE && !is_unseen {
                break;
            }
        }
        self.0
            .doubt
            .fetch_max(f64::to_bits(change), Ordering::Relaxed);
        Ok((order, sums))
    }

    /// The largest relative change with which any refinement so far has ended.
    pub fn doubt(&self) -> f64 {
        f64::from_bits(self.0.doubt.load(Ordering::Relaxed))
    }
}

impl PartialEq for Rule {
    fn eq(&self, other: &Self) -> bool {
        self.name() == other.name()
    }
}

impl Eq for Rule {}

impl Hash for Rule {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.name().hash(state);
    }
}

impl fmt::Debug for Rule {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.name())
    }
}

/// An integral of a known function, free of its graph.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct KnownIntegral {
    /// The leaves whose columns [`KnownIntegral::run`] takes.
    pub free: Vec<Node>,
    variables: Vec<Node>,
    body: Evaluator,
    rule: Rule,
    order: Option<usize>,
}

impl KnownIntegral {
    pub fn new(graph: &Graph, integral: &Integral, free: &[Expr]) -> Self {
        let nodes = |leaves: &[Expr]| leaves.iter().map(|&e| graph.node(e).clone()).collect();
        Self {
            free: nodes(free),
            variables: nodes(&integral.variables),
            body: Evaluator::new(graph, &[integral.body]),
            rule: integral.rule.clone(),
            order: integral.order,
        }
    }

    pub fn run(&self, count: usize, free: &[&[f64]]) -> Vec<f64> {
        if self.rule.is_search() {
            let Ok(values) = self.rule.highest(count, &mut |rows, variables| {
                let of = |column: &&[f64]| {
                    Vec::from_iter(
                        rows.iter()
                            .map(|&row| column.get(row).copied().unwrap_or(f64::NAN)),
                    )
                };
                Ok::<_, Infallible>(self.body_at(&variables, &Vec::from_iter(free.iter().map(of))))
            });
            return values;
        }
        let value = |row: usize| {
            let at = |order| Ok::<_, Infallible>(vec![self.sum(order, free, row)]);
            let Ok(sums) = match self.order {
                Some(order) => at(order),
                None => self.rule.refine(at).map(|(_, sums)| sums),
            };
            sums[0].value
        };
        (0..count).map(value).collect()
    }

    fn sum(&self, order: usize, free: &[&[f64]], row: usize) -> Estimate {
        let nodes = self.rule.nodes(order);
        let count = nodes.weights.len();
        let repeated = |column: &&[f64]| vec![column.get(row).copied().unwrap_or(f64::NAN); count];
        let free: Vec<Vec<f64>> = free.iter().map(repeated).collect();
        Estimate::of(&nodes.weights, &self.body_at(&nodes.columns, &free))
    }

    fn body_at(&self, variables: &[Vec<f64>], free: &[Vec<f64>]) -> Vec<f64> {
        let values = self.body.run_columns(variables[0].len(), &mut |leaf| {
            let found = self
                .variables
                .iter()
                .zip(variables)
                .chain(self.free.iter().zip(free))
                .find(|own| own.0 == leaf);
            found.map_or(&[], |own| own.1)
        });
        values.concat()
    }
}
