//! The chain rule of a chart.

use std::ops::Range;

use super::Far;
use super::ruler::Ruler;
use crate::symbolic::{Expr, Graph};

#[derive(Clone)]
pub struct Metric {
    /// Each of the spec's coordinates, as a function of the fixed ones.
    pub places: Vec<Expr>,
    /// For each of them, the fixed axes along which a derivative by it is taken, with their factors.
    pub rates: Vec<Vec<(usize, Expr)>>,
    /// The Jacobian's determinant.
    pub volume: Expr,
    /// The axes and the places that stand for infinity.
    pub far_ends: Vec<(usize, f64)>,
}

impl Metric {
    /// `cuts` are those of each ruler: see [`Ruler::cuts`].
    pub fn new(
        graph: &mut Graph,
        (rulers, cuts): (&[Ruler], &[Vec<f64>]),
        fars: &[Far],
        moving: &[usize],
        axes: usize,
    ) -> Self {
        let mut places = Vec::from_iter((0..axes).map(|axis| graph.coordinate(axis)));
        rulers
            .iter()
            .zip(cuts)
            .for_each(|(ruler, cuts)| ruler.apply(graph, &mut places, cuts));
        for far in fars {
            let own = graph.coordinate(far.axis);
            places[far.axis] = far.apply(graph, own, places[far.axis]);
        }
        let jacobian = moving
            .iter()
            .map(|&row| {
                moving
                    .iter()
                    .map(|&column| graph.diff(places[row], column))
                    .collect()
            })
            .collect();
        let ((inverse, volume), mut rates) = (inverted(graph, jacobian), Vec::new());
        for axis in 0..axes {
            let mut own = Vec::new();
            let position = moving.iter().position(|&it| it == axis);
            own.extend(position.is_none().then(|| (axis, graph.number(1.0))));
            for (row, &along) in inverse.iter().zip(moving) {
                let rate = position.map_or_else(
                    || {
                        // At a fixed place in space, the fixed coordinates move against the domain.
                        let parts =
                            Vec::from_iter(row.iter().zip(moving).map(|(&entry, &other)| {
                                let speed = graph.diff(places[other], axis);
                                graph.mul(entry, speed)
                            }));
                        let sum = graph.sum(parts);
                        graph.neg(sum)
                    },
                    |position| row[position],
                );
                own.extend((rate != Expr::ZERO).then_some((along, rate)));
            }
            rates.push(own);
        }
        Self {
            places,
            rates,
            volume,
            far_ends: fars.iter().map(|far| (far.axis, far.end())).collect(),
        }
    }

    /// The derivative by one of the spec's coordinates.
    pub fn diff(&self, graph: &mut Graph, e: Expr, axis: usize) -> Expr {
        let parts = Vec::from_iter(self.rates[axis].iter().map(|&(along, rate)| {
            let slope = graph.diff(e, along);
            graph.mul(rate, slope)
        }));
        graph.sum(parts)
    }

    /// A vector along the true normal.
    pub fn covector(&self, graph: &mut Graph, space: Range<usize>) -> Vec<Expr> {
        let part = |axis: usize| {
            let parts = Vec::from_iter(self.rates[axis].iter().map(|&(along, rate)| {
                let normal = graph.normal(along);
                graph.mul(rate, normal)
            }));
            graph.sum(parts)
        };
        space.map(part).collect()
    }
}

/// The inverse and the determinant, by Gauss and Jordan. A chart's Jacobian needs no pivoting.
fn inverted(graph: &mut Graph, mut rows: Vec<Vec<Expr>>) -> (Vec<Vec<Expr>>, Expr) {
    let (size, mut determinant) = (rows.len(), graph.number(1.0));
    for (index, row) in rows.iter_mut().enumerate() {
        row.extend((0..size).map(|column| graph.number(f64::from(column == index))));
    }
    for index in 0..size {
        let pivot = rows[index][index];
        determinant = graph.mul(determinant, pivot);
        let own = Vec::from_iter(rows[index].iter().map(|&entry| graph.div(entry, pivot)));
        for row in &mut rows {
            let factor = row[index];
            row.iter_mut().zip(&own).for_each(|(entry, &own)| {
                let part = graph.mul(factor, own);
                *entry = graph.sub(*entry, part);
            });
        }
        rows[index] = own;
    }
    (
        rows.into_iter().map(|row| row[size..].to_vec()).collect(),
        determinant,
    )
}
