//! Polynomials that are orthonormal on a set of nodes. Residuals are tested against them.

use std::sync::{Arc, Mutex, PoisonError};

use faer::Mat;
use rustc_hash::FxHashMap;

use crate::geometry::implicit::{self, AXES, Cell, Nodes};
use crate::linalg::lanes::{add_scaled, inner, vectorised};
use crate::network::patches::{Basis, Degrees, Polynomial, modes};
use crate::plan::tuning::patches::*;
use crate::symbolic::Interval;

pub struct Projector {
    /// The leading mode of each test function, from the constant outward.
    pub modes: Vec<Degrees>,
    /// `nodes × modes`: each test function times the weights, which sum to 1.
    pub tests: Mat<f64>,
    pub weights: Vec<f64>,
    /// The modes that it was made from.
    all: Arc<[Degrees]>,
    /// Each of those in the test functions. `None` where they are the same.
    expansions: Option<Mat<f64>>,
}

/// Those of whole boxes, which depend only on their degrees and orders.
#[derive(Default)]
pub struct Projectors(Mutex<FxHashMap<Key, Arc<Projector>>>);

type Key = (Degrees, [usize; AXES]);

impl Projectors {
    /// For the nodes that [`implicit::volume`] gives a box that no level crosses.
    pub fn whole(
        &self,
        cell: &Cell,
        dimension: usize,
        degrees: Degrees,
        orders: [usize; AXES],
    ) -> Arc<Projector> {
        let is_flat = |axis: usize| axis >= dimension || cell[axis].length() == 0.0;
        let key = (
            degrees,
            std::array::from_fn(|axis| if is_flat(axis) { 0 } else { orders[axis] }),
        );
        if let Some(known) = self
            .0
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .get(&key)
        {
            return known.clone();
        }
        let unit = std::array::from_fn(|axis| {
            if is_flat(axis) {
                Interval::ZERO
            } else {
                Interval::UNIT
            }
        });
        let nodes = implicit::volume(&[], &unit, dimension, orders);
        let (polynomial, weights) = (Polynomial::new(unit, degrees, 0), nodes.weights.clone());
        let columns = sampled(&polynomial, &nodes, &weights);
        let projector = Projector::finish(
            polynomial.modes.to_vec(),
            &columns,
            weights,
            polynomial.modes,
            None,
        );
        let mut known = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if known.len() > MOST_PROJECTORS {
            known.retain(|_, projector| Arc::strong_count(projector) > 1);
        }
        known.entry(key).or_insert(Arc::new(projector)).clone()
    }
}

/// Each mode at each node, times the node's factor.
fn sampled(polynomial: &Polynomial, nodes: &Nodes, factors: &[f64]) -> Vec<f64> {
    let mut columns = vec![0.0; factors.len() * polynomial.modes.len()];
    Basis::new(polynomial, &nodes.points, [0; AXES]).add_columns([0; AXES], factors, &mut columns);
    columns
}

/// A box just around some nodes, within `cell`.
pub fn hull(nodes: &Nodes, cell: &Cell) -> Cell {
    std::array::from_fn(|axis| {
        let span = Interval::spanning(nodes.points.iter().map(|point| point[axis]));
        let own = span.grown(HULL_MARGIN * span.length()).within(cell[axis]);
        if own.length() > THINNEST * cell[axis].length() {
            own
        } else {
            cell[axis]
        }
    })
}

impl Projector {
    fn finish(
        modes: Vec<Degrees>,
        columns: &[f64],
        weights: Vec<f64>,
        all: Arc<[Degrees]>,
        expansions: Option<Mat<f64>>,
    ) -> Self {
        let tests =
            faer::MatRef::from_column_major_slice(columns, weights.len(), modes.len()).to_owned();
        Self {
            modes,
            tests,
            weights,
            all,
            expansions,
        }
    }

    /// By Gram and Schmidt, twice over. Modes that the nodes cannot tell from lower ones are dropped.
    pub fn new(nodes: &Nodes, bounds: Cell, degrees: Degrees) -> Self {
        let (measure, count) = (nodes.measure(), nodes.points.len());
        let weights: Vec<f64> = nodes
            .weights
            .iter()
            .map(|weight| weight / measure)
            .collect();
        let roots: Vec<f64> = weights.iter().map(|weight| weight.sqrt()).collect();
        let polynomial = Polynomial::new(bounds, degrees, 0);
        let (all, mut columns) = (
            polynomial.modes.clone(),
            sampled(&polynomial, nodes, &roots),
        );
        let (mut modes, mut expansions) = (Vec::new(), Mat::zeros(all.len(), all.len()));
        vectorised(
            #[inline(always)]
            || {
                for (index, &mode) in all.iter().enumerate() {
                    let kept = modes.len();
                    columns.copy_within(index * count..(index + 1) * count, kept * count);
                    let (done, own) = columns[..(kept + 1) * count].split_at_mut(kept * count);
                    let mut length = inner(own, own).sqrt();
                    for _ in 0..2 {
                        for (row, test) in done.chunks(count).enumerate() {
                            let share = inner(test, own);
                            add_scaled(own, -share, test);
                            expansions[(row, index)] += share;
                        }
                        let before = std::mem::replace(&mut length, inner(own, own).sqrt());
                        if length > 1e-3 * before {
                            break;
                        }
                    }
                    if length > DEPENDENT && kept < count {
                        own.iter_mut().for_each(|entry| *entry /= length);
                        expansions[(kept, index)] = length;
                        modes.push(mode);
                    }
                }
            },
        );
        columns.truncate(modes.len() * count);
        for column in columns.chunks_mut(count) {
            column
                .iter_mut()
                .zip(&roots)
                .for_each(|(entry, root)| *entry *= root);
        }
        let expansions = expansions.get(..modes.len(), ..).to_owned();
        Self::finish(modes, &columns, weights, all, Some(expansions))
    }

    /// For points that each make a row of their own.
    pub fn pointwise(count: usize) -> Self {
        let (tests, all) = (Mat::identity(count, count), modes([0; AXES]));
        Self {
            modes: vec![[0; AXES]; count],
            tests,
            weights: vec![1.0 / count as f64; count],
            all,
            expansions: None,
        }
    }

    /// The coefficient of each test function in some values at the nodes.
    pub fn project(&self, values: &[f64]) -> Vec<f64> {
        let mut moments = vec![0.0; self.modes.len()];
        vectorised(
            #[inline(always)]
            || {
                for (k, moment) in moments.iter_mut().enumerate() {
                    *moment = inner(self.tests.col_as_slice(k), values);
                }
            },
        );
        moments
    }

    /// The root mean square of what the test functions miss of some values.
    pub fn misfit(&self, values: &[f64]) -> f64 {
        let mut rest: Vec<f64> = values
            .iter()
            .zip(&self.weights)
            .map(|(value, weight)| value * weight)
            .collect();
        for (k, moment) in self.project(values).into_iter().enumerate() {
            add_scaled(&mut rest, -moment, self.tests.col_as_slice(k));
        }
        (rest
            .iter()
            .zip(&self.weights)
            .map(|(rest, weight)| rest * rest / weight)
            .sum::<f64>())
        .sqrt()
    }

    pub fn mean_square(&self, values: &[f64]) -> f64 {
        (self
            .weights
            .iter()
            .zip(values)
            .map(|(weight, value)| weight * value * value))
        .sum()
    }

    /// Where the modes of a polynomial on the same bounds stand among those that it was made from.
    fn places<'a>(&'a self, polynomial: &'a Polynomial) -> impl Iterator<Item = usize> + 'a {
        let mut own = polynomial.modes.iter().peekable();
        (0..self.all.len()).filter(move |&place| own.next_if_eq(&&self.all[place]).is_some())
    }

    /// [`Projector::project`] of such a polynomial.
    pub fn spectrum(&self, polynomial: &Polynomial, weights: &[f64]) -> Vec<f64> {
        let mut moments = vec![0.0; self.modes.len()];
        for (place, &weight) in self.places(polynomial).zip(&weights[polynomial.range()]) {
            match &self.expansions {
                Some(expansions) => {
                    add_scaled(&mut moments, weight, expansions.col_as_slice(place))
                }
                None => moments[place] = weight,
            }
        }
        moments
    }

    /// The transpose of [`Projector::spectrum`].
    pub fn pull_back(&self, polynomial: &Polynomial, moments: &[f64], slopes: &mut [f64]) {
        for (place, slope) in self.places(polynomial).zip(&mut slopes[polynomial.range()]) {
            *slope = (self.expansions.as_ref()).map_or_else(
                || moments[place],
                |it| inner(it.col_as_slice(place), moments),
            );
        }
    }

    /// Sets the weights of such a polynomial to those that fit some values best.
    pub fn fit(&self, polynomial: &Polynomial, values: &[f64], weights: &mut [f64]) {
        let mut all = self.project(values);
        if let Some(expansions) = &self.expansions {
            all = crate::linalg::sparse::ridge(expansions.as_ref(), &all, RIDGE);
        }
        (self
            .places(polynomial)
            .zip(&mut weights[polynomial.range()]))
        .for_each(|(place, weight)| *weight = all[place]);
    }
}
