//! A rule that gives the highest value of its body, and not a sum: the best points of a lattice
//! over the whole set are each followed by ever smaller lattices.

use std::sync::Arc;

use super::{Expr, Graph, Interval, Joined, Nodes, Rule};

/// The points along each side of the first lattice, by its dimension, and of the later ones.
const FIRST_SIDE: [usize; 4] = [8, 257, 49, 17];
const SIDE: usize = 7;
/// Each later lattice is this much smaller, and so spans two cells of the one before.
const ZOOM: f64 = 1.0 / 3.0;
/// The search ends at this share of the set's size, or after so many lattices.
const SMALLEST: f64 = 1e-11;
const MOST_LATTICES: usize = 40;
/// The peaks that are followed, and the lattices after which only the highest is.
const PEAKS: usize = 4;
const HEATS: usize = 5;
/// The values that are asked for at once.
const AT_ONCE: usize = 1 << 18;

type Columns = Vec<Vec<f64>>;
type Spread = dyn Fn(&[Interval], usize) -> Columns + Send + Sync;
/// The body's values at some nodes, given the row that each is for.
type Body<'a, E> = &'a mut dyn FnMut(&[usize], Columns) -> Result<Vec<f64>, E>;

pub struct Search {
    extent: Vec<Interval>,
    spread: Arc<Spread>,
}

struct Peak {
    row: usize,
    place: Vec<f64>,
    value: f64,
    /// Half the width of its next lattice, as a share of the extent.
    reach: f64,
}

impl Search {
    /// The largest difference along an axis, as a share of the extent.
    fn distance(&self, place: &[f64], columns: &[Vec<f64>], node: usize) -> f64 {
        let each = self.extent.iter().zip(place).zip(columns);
        each.map(|((side, at), column)| (column[node] - at).abs() / side.length())
            .fold(0.0, f64::max)
    }

    /// The highest nodes that lie apart.
    fn peaks(&self, row: usize, columns: &[Vec<f64>], values: &[f64], reach: f64) -> Vec<Peak> {
        let mut peaks: Vec<Peak> = Vec::new();
        let mut open = Vec::from_iter((0..values.len()).filter(|&node| !values[node].is_nan()));
        while let Some(&node) = open
            .iter()
            .max_by(|&&a, &&b| values[a].total_cmp(&values[b]))
            .filter(|_| peaks.len() < PEAKS)
        {
            let place = Vec::from_iter(columns.iter().map(|column| column[node]));
            open.retain(|&other| self.distance(&place, columns, other) > SIDE as f64 * reach / 2.0);
            peaks.push(Peak {
                row,
                place,
                value: values[node],
                reach,
            });
        }
        peaks
    }

    /// Moves each peak to the best point of a lattice around it.
    fn climb<E>(&self, peaks: &mut [Peak], body: Body<E>) -> Result<(), E> {
        let (mut rows, mut columns, mut ends) =
            (Vec::new(), vec![Vec::new(); peaks[0].place.len()], vec![0]);
        for peak in peaks.iter() {
            let around = |(side, &at): (&Interval, &f64)| {
                Interval::point(at)
                    .grown(peak.reach * side.length())
                    .within(*side)
            };
            if peak.reach > SMALLEST {
                let own = (self.spread)(
                    &Vec::from_iter(self.extent.iter().zip(&peak.place).map(around)),
                    SIDE,
                );
                columns
                    .iter_mut()
                    .zip(own)
                    .for_each(|(all, own)| all.extend(own));
            }
            rows.resize(columns[0].len(), peak.row);
            ends.push(rows.len());
        }
        let values = if rows.is_empty() {
            Vec::new()
        } else {
            body(&rows, columns.clone())?
        };
        for (peak, run) in peaks.iter_mut().zip(ends.windows(2)) {
            let best = (run[0]..run[1])
                .filter(|&node| values[node] > peak.value)
                .max_by(|&a, &b| values[a].total_cmp(&values[b]));
            // A best point at the rim of its lattice may have better ones beyond it.
            let is_at_rim = best.is_some_and(|node| {
                self.distance(&peak.place, &columns, node) > (1.0 - ZOOM / 2.0) * peak.reach
            });
            peak.reach *= if run[0] == run[1] {
                0.0
            } else if is_at_rim {
                1.0 - ZOOM
            } else {
                ZOOM
            };
            if let Some(node) = best {
                (peak.place, peak.value) = (
                    columns.iter().map(|column| column[node]).collect(),
                    values[node],
                );
            }
        }
        Ok(())
    }
}

impl Rule {
    /// `spread` gives the set's points in a box, about so many along each side. Its first columns lie in `extent`.
    pub fn search(
        name: &str,
        dimension: usize,
        extent: Vec<Interval>,
        spread: impl Fn(&[Interval], usize) -> Columns + Send + Sync + 'static,
    ) -> Self {
        let spread: Arc<Spread> = Arc::new(spread);
        let (whole, own) = (extent.clone(), spread.clone());
        let mut rule = Self::new(
            name.to_owned(),
            dimension,
            FIRST_SIDE[dimension],
            move |_| {
                let mut columns = own(&whole, FIRST_SIDE[dimension]);
                let count = columns[0].len().max(1);
                columns
                    .iter_mut()
                    .for_each(|column| column.resize(count, f64::NAN));
                Nodes {
                    columns,
                    weights: vec![1.0 / count as f64; count],
                }
            },
        );
        rule.1 = Some(Search { extent, spread }.into());
        rule
    }

    pub fn is_search(&self) -> bool {
        self.1.is_some()
    }

    /// For each of some rows. It is NaN where the body is NaN all over the set.
    pub fn highest<E>(&self, count: usize, body: Body<E>) -> Result<Vec<f64>, E> {
        let (mut highest, first) = (vec![f64::NAN; count], self.nodes(self.finest()));
        let Some(search) = &self.1 else {
            return Ok(highest);
        };
        let (size, reach) = (
            first.weights.len(),
            if self.dimension() == 0 {
                0.0
            } else {
                2.0 / self.finest() as f64
            },
        );
        for rows in Vec::from_iter(0..count).chunks(AT_ONCE.div_ceil(size)) {
            let each = Vec::from_iter(rows.iter().flat_map(|&row| std::iter::repeat_n(row, size)));
            let values = body(
                &each,
                first
                    .columns
                    .iter()
                    .map(|column| column.repeat(rows.len()))
                    .collect(),
            )?;
            let mut peaks = Vec::from_iter(
                rows.iter()
                    .zip(values.chunks(size))
                    .flat_map(|(&row, values)| search.peaks(row, &first.columns, values, reach)),
            );
            for lattice in 0..MOST_LATTICES {
                if peaks.iter().all(|peak| peak.reach <= SMALLEST) {
                    break;
                }
                search.climb(&mut peaks, body)?;
                if lattice == HEATS {
                    peaks.sort_by(|a, b| a.row.cmp(&b.row).then(b.value.total_cmp(&a.value)));
                    peaks.dedup_by_key(|peak| peak.row);
                }
            }
            peaks
                .iter()
                .for_each(|peak| highest[peak.row] = highest[peak.row].max(peak.value));
        }
        Ok(highest)
    }
}

impl Graph {
    /// Each `maximum` and `minimum` under the roots.
    pub fn searches(&self, roots: &[Expr]) -> Vec<Expr> {
        let mut nodes = self.reachable_within(roots, |e| self.value(e).is_none());
        nodes.retain(
            |&e| matches!(self.joined(e), Some(Joined::Integral(own)) if own.rule.is_search()),
        );
        nodes
    }
}
