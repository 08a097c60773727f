//! Finds what a march would step over. Two marches that both miss a short pulse agree with each other.

use crate::geometry::Points;
use crate::problem::Evolution;
use crate::random::Random;
use crate::symbolic::{Evaluator, Expr, Interval};

/// The steps of the rule that a march's steps are held against, at least.
const FINE_STEPS: usize = 1 << 15;
/// The places in space at which the known functions are followed through time.
const PLACES: usize = 32;

/// The known functions of time in the equations, and their integrals between the times of the result.
pub struct Pulses {
    functions: Evaluator,
    places: Vec<Vec<f64>>,
    times: Vec<f64>,
    fine_substeps: usize,
    /// For each function; empty where there is none.
    fine: Vec<Integrals>,
}

#[derive(Clone, Default)]
struct Integrals {
    /// For each place and stretch of time.
    each: Vec<f64>,
    /// Of the absolute value, over all of them.
    size: f64,
}

impl Pulses {
    pub fn new(evolution: &Evolution, times: usize) -> Self {
        let graph = &evolution.graph;
        let mut known: Vec<Expr> = evolution.rests().collect();
        for e in graph.reachable_through(&known.clone(), |e| graph.holds_field(e)) {
            known.extend(graph.children(e));
        }
        known.retain(|&e| !graph.holds_field(e) && graph.may_vary(e, 0));
        known.sort_unstable();
        known.dedup();
        let mut random = Random::new(crate::reference::SEED);
        let mut place = |_| {
            let space = evolution.coordinates[1..].iter();
            let at = space.map(|axis| Interval::new(axis.lo, axis.hi).at(random.uniform()));
            at.collect()
        };
        let count = if known.is_empty() { 0 } else { PLACES };
        let mut pulses = Self {
            functions: Evaluator::new(graph, &known),
            places: (0..count).map(&mut place).collect(),
            times: super::times(evolution, times),
            fine_substeps: FINE_STEPS.div_ceil(times - 1).next_power_of_two(),
            fine: Vec::new(),
        };
        pulses.fine = pulses.integrals(pulses.fine_substeps);
        pulses
    }

    /// The largest share of a function's integral that a march with these steps gets wrong.
    pub fn missed(&self, substeps: usize) -> f64 {
        if substeps >= self.fine_substeps {
            return 0.0;
        }
        let share = |(coarse, fine): (Integrals, &Integrals)| {
            let pairs = coarse.each.iter().zip(&fine.each);
            pairs.map(|(a, b)| (a - b).abs()).sum::<f64>() / fine.size
        };
        // `max` passes over a function that is 0 throughout, or somewhere not a number.
        let all = self.integrals(substeps).into_iter().zip(&self.fine);
        all.map(share).fold(0.0, f64::max)
    }

    /// By Simpson's rule, which reads a function at the times at which ETDRK4 does.
    fn integrals(&self, substeps: usize) -> Vec<Integrals> {
        let last = 2 * substeps;
        let weight = |node: usize| match node {
            _ if node == 0 || node == last => 1.0,
            _ => [2.0, 4.0][node % 2],
        } / (6 * substeps) as f64;
        let mut all = Vec::<Integrals>::new();
        for place in &self.places {
            for ends in self.times.windows(2) {
                let stretch = Interval::new(ends[0], ends[1]);
                let times = (0..=last).map(|node| stretch.at(node as f64 / last as f64));
                let mut columns = vec![times.collect()];
                columns.extend(place.iter().map(|&x| vec![x; last + 1]));
                let values = Points::new(columns).evaluate(&self.functions);
                all.resize(values.len(), Integrals::default());
                for (integrals, values) in all.iter_mut().zip(values) {
                    let terms = || (values.iter().enumerate()).map(|(node, it)| weight(node) * it);
                    integrals.each.push(terms().sum());
                    integrals.size += terms().map(f64::abs).sum::<f64>();
                }
            }
        }
        all
    }
}
