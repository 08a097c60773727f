//! `K = Λ_R K_Φ Λ_Rᵀ`: the kernel of the derivatives that the terms read, between the slopes of R.

use candle_core::{Device, Tensor};
use rustc_hash::FxHashMap;

use super::setup::{Residuals, Setup};
use crate::compile::Ansatz;
use crate::diagnostic::Result;
use crate::engine::Objective;
use crate::geometry::Points;
use crate::linalg::product;
use crate::problem::Term;
use crate::symbolic::{Evaluator, Expr, Graph, Node};

/// K_Φ has a row for each derivative at each point, so it can be far larger than K.
const MOST_ROWS: usize = 2048;
const MOST_PRODUCTS: f64 = 1e10;

pub struct Factors {
    /// Its residuals are the entries of Φ, with one term for each group of the setup.
    pub phi: Residuals,
    /// For each group its points, and ∇R of each residual in turn, from further columns that hold Φ.
    slopes: Vec<(Points, Evaluator)>,
}

impl Factors {
    pub fn if_affordable(setup: &Setup, ansatz: &Ansatz) -> Result<Option<Self>> {
        let mut linear = setup.problem.clone();
        linear.terms.clear();
        let mut slopes = Vec::new();
        for (terms, points) in &setup.groups {
            let terms = || terms.iter().map(|&term| &setup.problem.terms[term]);
            let residuals: Vec<Expr> = terms().flat_map(|it| it.residuals.clone()).collect();
            let (phi, gradients) = split(&mut linear.graph, &residuals, points.coordinates.len());
            slopes.push((points.clone(), Evaluator::new(&linear.graph, &gradients)));
            linear.terms.extend(terms().next().map(|leader| Term {
                residuals: phi,
                ..leader.clone()
            }));
        }
        let rows = setup.rows(&linear);
        if rows > MOST_ROWS || setup.check_fits(&linear, ansatz.design.width).is_err() {
            return Ok(None);
        }
        let phi = Residuals::new(&linear, ansatz, |group| &setup.groups[group].1)?;
        let products = (rows * rows) as f64 * phi.loss.kernel_cost().products as f64;
        Ok((products <= MOST_PRODUCTS).then_some(Self { phi, slopes }))
    }

    /// `of_phi` is K_Φ at these weights.
    pub fn kernel(&mut self, weights: &Tensor, of_phi: &Tensor) -> Result<Tensor> {
        let lambda = self.lambda(weights)?;
        product(&product(&lambda, of_phi)?, &lambda.t()?)
    }

    /// Λ_R. Both its rows and its columns go by group, then output, then point.
    fn lambda(&mut self, weights: &Tensor) -> Result<Tensor> {
        let (mut rows, columns, mut first) = (Vec::new(), self.phi.loss.rows(), 0);
        for (group, (points, evaluator)) in self.slopes.iter().enumerate() {
            let phi: Vec<Vec<f64>> = self.phi.loss.residuals_of(group, weights)?.to_vec2()?;
            let (entries, count, mut points) = (phi.len(), points.count, points.clone());
            points.coordinates.extend(phi);
            for gradient in points.evaluate(evaluator).chunks(entries) {
                for point in 0..count {
                    let mut row = vec![0.0; columns];
                    for (entry, slopes) in gradient.iter().enumerate() {
                        row[first + entry * count + point] = slopes[point];
                    }
                    rows.push(row);
                }
            }
            first += entries * count;
        }
        Ok(Tensor::new(rows, &Device::Cpu)?)
    }
}

/// Φ, and each residual's slopes in it, where Φ's entries are the columns from `first` on. Beside
/// the derivatives, Φ holds all else that is trained: unknowns, values elsewhere and integrals.
fn split(graph: &mut Graph, residuals: &[Expr], first: usize) -> (Vec<Expr>, Vec<Expr>) {
    let (zero, one) = (graph.number(0.0), graph.number(1.0));
    let mut leaves = graph.reachable(residuals);
    leaves.retain(|&e| matches!(graph.node(e), Node::Field(..) | Node::Unknown(_)));
    let mut phi = leaves.clone();
    for (leaf, guard) in graph.guards(residuals) {
        leaves.push(leaf);
        phi.push(graph.select(guard, leaf, zero));
    }
    if phi.is_empty() {
        phi.push(zero);
    }
    let columns: Vec<Expr> = (0..phi.len())
        .map(|entry| graph.column_at(first + entry))
        .collect();
    let column_of: FxHashMap<Expr, Expr> = leaves.into_iter().zip(columns.clone()).collect();
    let outer = graph.substitute(residuals, |_, e| column_of.get(&e).copied());
    let gradients = (outer.into_iter()).flat_map(|r| graph.adjoints(&[(r, one)], &columns));
    (phi, gradients.collect())
}
