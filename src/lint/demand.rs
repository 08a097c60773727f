//! How many conditions a block of equations needs, in time and at a point of the boundary.

use rustc_hash::FxHashMap;

use super::blocks::{Block, differentiated, fields_where};
use crate::analysis::orders::{Read, Row, Slopes};
use crate::analysis::symbol::{self, CANCELLED};
use crate::geometry::Kind;
use crate::problem::Problem;

/// The largest system whose symbol is formed.
const MAX_FIELDS: usize = 32;

/// Each field's order in time, and the number of functions that the start leaves free.
pub fn in_time(block: &Block, is_live: impl Fn(&Read) -> bool) -> (FxHashMap<usize, usize>, usize) {
    let mut orders: FxHashMap<usize, usize> = FxHashMap::default();
    let (is_overdetermined, mut in_rows) = (block.rows.len() > block.fields.len(), 0);
    for row in &block.rows {
        let mut own: FxHashMap<usize, usize> = FxHashMap::default();
        for read in row.local().filter(|read| read.time > 0 && is_live(read)) {
            let order = own.entry(read.field).or_default();
            *order = read.time.max(*order);
        }
        in_rows += own.values().max().unwrap_or(&0);
        for (field, own) in own {
            let order = orders.entry(field).or_insert(own);
            // A further equation, such as the derivative of another, adds no freedom.
            *order = if is_overdetermined {
                own.min(*order)
            } else {
                own.max(*order)
            };
        }
    }
    // A constraint that can be solved for a field fixes that field's start.
    let fixed = |row: &&Row| {
        let order = |read: &Read| orders.get(&read.field).copied().unwrap_or(0);
        let spare = row.local().map(|it| order(it).saturating_sub(it.time));
        let in_space = fields_where(row.local(), |read| read.space > 0);
        let is_solvable = row
            .local()
            .any(|it| in_space.binary_search(&it.field).is_err());
        spare.min().filter(|_| is_solvable).unwrap_or(0)
    };
    let constrained: usize = block.rows.iter().map(fixed).sum();
    let in_fields = orders.values().sum::<usize>().saturating_sub(constrained);
    (orders, in_fields.min(in_rows))
}

/// Whether a value two steps off an end, over that one step off, shows a zero or a pole there.
pub fn vanishes(one: f64, two: f64) -> bool {
    (1.1..1e3).contains(&(two / one).abs())
}

/// What a block needs at one point of the boundary.
#[derive(Default)]
pub struct Demand {
    /// The order across the boundary of all but transport. Half of it is needed on each side.
    pub order: usize,
    /// The waves that enter.
    pub inflow: usize,
    /// The rate of a lone steady transport, or a march, along the normal. Its data may be on either side.
    pub drift: f64,
    /// The leading coefficient of a lone steady equation.
    pub leading: f64,
    /// Whether a leading coefficient vanishes or another has a pole, so that none is needed.
    pub is_singular: bool,
}

/// A point of the boundary, with the slopes one and two steps inside.
pub struct Edge<'a> {
    pub problem: &'a Problem,
    pub slopes: &'a [Slopes; 2],
    pub point: usize,
    /// An entry for each coordinate.
    pub normal: Vec<f64>,
}

impl Edge<'_> {
    /// `direction` is that of time, away from the data. None if the need cannot be told.
    pub fn demand(&self, block: &Block, direction: Option<f64>) -> Option<Demand> {
        let slope = |read: &Read| self.slope(read);
        let reads = || block.local();
        if block.fields.len() > MAX_FIELDS || !reads().all(|read| slope(read).is_finite()) {
            return None;
        }
        let mut demand = Demand {
            is_singular: reads()
                .any(|read| vanishes(self.slopes[1].of(read, self.point), slope(read))),
            ..Demand::default()
        };
        let is_ordinary = self.is_ordinary();
        let (mut rows, mut fields) = (block.rows.clone(), block.fields.clone());
        for (index, field) in transports(block).into_iter().rev().filter(|_| !is_ordinary) {
            let row = rows.remove(index);
            fields.retain(|&other| other != field);
            if row.local().any(|read| read.time > 0) {
                demand.inflow += self.incoming(&[row], &[field], direction).unwrap_or(0);
            } else if block.rows.len() == 1 && !self.has_trained_flux(&[row]) {
                demand.drift = self.flux(row, field);
            }
        }
        if !is_ordinary
            && !rows.is_empty()
            && rows.iter().copied().all(is_first_order)
            && let Some(waves) = self.incoming(&rows, &fields, direction)
        {
            demand.inflow += waves;
            return Some(demand);
        }
        let has_diffusion = rows
            .iter()
            .any(|row| row.local().any(|read| read.space > 1));
        let mut entries = Vec::new();
        for row in &rows {
            let mut entry = |&field: &usize| {
                let evolves = row.local().any(|read| read.field == field && read.time > 0);
                // Beside diffusion, a field that is only carried along may be flowing out.
                let is_carried = |read: &Read| {
                    has_diffusion
                        && !is_ordinary
                        && read.space == 1
                        && read.time == 0
                        && (evolves || self.is_trained(read))
                };
                let [one, two] = [0, 1].map(|near| self.leading(row, field, near, is_carried));
                if let (Some((1.., one)), Some((_, two))) = (one, two) {
                    demand.is_singular |= vanishes(one, two);
                }
                one
            };
            entries.push(fields.iter().map(&mut entry).collect::<Vec<_>>());
        }
        demand.order = symbol::degree(&entries)?;
        // Rows that diffuse along the boundary and are of first order across it march, as in time.
        // One alone rounds down to no need, but several must not add up to a diffusion.
        let marches = |(row, entries): &(&&Row, &Vec<Option<(usize, f64)>>)| {
            entries.iter().flatten().map(|entry| entry.0).max() == Some(1)
                && row.local().any(|read| read.space > 1)
        };
        let marching = rows.iter().zip(&entries).filter(marches).count();
        if marching > 1 && !is_ordinary {
            demand.order = demand.order.saturating_sub(marching);
            if demand.order == 0 && !demand.is_singular && reads().all(|read| read.time == 0) {
                demand.drift = self.normal.iter().sum();
            }
        }
        if let [row] = entries.as_slice()
            && let Some((2, leading)) = row[0]
            && reads().all(|read| read.time == 0 && (read.space < 2 || !self.is_trained(read)))
        {
            demand.leading = leading;
        }
        Some(demand)
    }

    /// Whether the problem has one space coordinate and no time.
    fn is_ordinary(&self) -> bool {
        let mut axes = self.problem.coordinates.iter();
        axes.next().is_some_and(|first| first.kind == Kind::Space)
            && axes.all(|axis| axis.kind == Kind::Parameter)
    }

    fn slope(&self, read: &Read) -> f64 {
        self.slopes[0].of(read, self.point)
    }

    fn is_trained(&self, read: &Read) -> bool {
        self.problem.graph.holds_field(read.slope)
    }

    fn has_trained_flux(&self, rows: &[&Row]) -> bool {
        (rows.iter().flat_map(|row| row.local()))
            .any(|read| read.derivative.order() > 0 && self.is_trained(read))
    }

    /// The coefficient of a field's first derivative along the normal; 0 if it vanishes at the edge.
    fn flux(&self, row: &Row, field: usize) -> f64 {
        let is_flux = |read: &&Read| read.field == field && read.space == 1;
        let reads = || row.local().filter(is_flux);
        let [one, two] = self.slopes.each_ref().map(|slopes| {
            let part =
                |read: &Read| slopes.of(read, self.point) * self.normal[read.derivative.axes()[0]];
            reads().map(part).sum::<f64>()
        });
        let speed: f64 = reads().map(|read| self.slope(read).abs()).sum();
        if vanishes(one, two) || one.abs() <= 1e-3 * speed {
            0.0
        } else {
            one
        }
    }

    /// The waves of a first-order system that are sure to enter. None if it does not evolve.
    fn incoming(&self, rows: &[&Row], fields: &[usize], direction: Option<f64>) -> Option<usize> {
        if self.has_trained_flux(rows) {
            return Some(0);
        }
        let rate = |row: &Row, field: usize| {
            let read = row.local().find(|it| it.field == field && it.time == 1);
            read.map_or(0.0, |read| self.slope(read))
        };
        let matrix = |entry: &dyn Fn(&Row, usize) -> f64| -> Vec<Vec<f64>> {
            let line = |row: &&Row| fields.iter().map(|&field| entry(row, field)).collect();
            rows.iter().map(line).collect()
        };
        let along = |sign: f64| {
            let fluxes = matrix(&|row, field| sign * self.flux(row, field));
            symbol::incoming(&matrix(&rate), &fluxes)
        };
        match direction {
            Some(sign) => along(sign),
            None => Some(along(1.0)?.min(along(-1.0)?)),
        }
    }

    /// The degree and leading coefficient, in λ, of a row's symbol for a field at `λ n + η`. η is a
    /// frequency in time and space with nothing special about it.
    fn leading(
        &self,
        row: &Row,
        field: usize,
        near: usize,
        is_carried: impl Fn(&Read) -> bool,
    ) -> Option<(usize, f64)> {
        let mut sums: Vec<(f64, f64)> = Vec::new();
        for read in row.local().filter(|read| read.field == field) {
            let mut product = vec![self.slopes[near].of(read, self.point)];
            for &axis in read.derivative.axes() {
                let coordinate = &self.problem.coordinates[axis];
                let generic = (2.0 + axis as f64).sqrt().ln_1p() / (coordinate.hi - coordinate.lo);
                let across = if is_carried(read) {
                    0.0
                } else {
                    self.normal[axis]
                };
                product.push(0.0);
                for power in (0..product.len()).rev() {
                    let lower = power.checked_sub(1).map_or(0.0, |lower| product[lower]);
                    product[power] = product[power] * generic + lower * across;
                }
            }
            sums.resize(sums.len().max(product.len()), (0.0, 0.0));
            for (sum, part) in sums.iter_mut().zip(product) {
                *sum = (sum.0 + part, sum.1 + part.abs());
            }
        }
        let degree = sums
            .iter()
            .rposition(|sum| sum.0.abs() > CANCELLED * sum.1)?;
        Some((degree, sums[degree].0))
    }
}

fn is_first_order(row: &Row) -> bool {
    row.local().all(|read| read.derivative.order() <= 1)
}

/// The rows that differentiate one field, once, which no other row differentiates; and that field.
fn transports(block: &Block) -> Vec<(usize, usize)> {
    let each: Vec<_> = block.rows.iter().copied().map(differentiated).collect();
    let transport = |(index, fields): (usize, &Vec<usize>)| {
        let &[field] = fields.as_slice() else {
            return None;
        };
        let is_alone = each.iter().filter(|others| others.contains(&field)).count() == 1;
        (is_alone && is_first_order(block.rows[index])).then_some((index, field))
    };
    each.iter().enumerate().filter_map(transport).collect()
}
