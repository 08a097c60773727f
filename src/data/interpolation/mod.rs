//! A file's values as a function: a spline on a grid or a line, else radial basis functions.

mod neighbours;
mod patch;
mod scattered;
mod series;
mod spline;
#[cfg(test)]
mod tests;

use std::fmt;
use std::ops::RangeInclusive;

use super::{Records, fault};
use crate::diagnostic::Result;
use crate::symbolic::{self, Tabulated};
use scattered::Scattered;
use spline::Spline;

/// A cubic spline sums 4^d coefficients at each point.
pub const MAX_ARGUMENTS: usize = 6;
/// As shares of the data's extent: coordinates this close are equal, and a point this near is inside.
const ROUNDING: f64 = 1e-10;
const TOLERANCE: f64 = 1e-6;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Interpolation {
    Nearest,
    Linear,
    Cubic,
}

pub struct Interpolant {
    name: String,
    arguments: Vec<String>,
    /// The least and the greatest value of each argument in the data.
    bounds: Vec<(f64, f64)>,
    method: Interpolation,
    form: Form,
}

enum Form {
    Spline(Spline),
    Scattered(Box<Scattered>),
}

type Function<'a> = dyn FnMut(&[f64]) -> f64 + 'a;

impl Interpolant {
    /// Interpolates `values` at the table's points, less those where they are NaN.
    pub fn new(
        name: &str,
        arguments: &[String],
        table: &Records,
        values: &[f64],
        method: Interpolation,
    ) -> Result<Self> {
        let mut rows: Vec<usize> = (0..table.count).collect();
        rows.retain(|&row| !values[row].is_nan());
        if rows.is_empty() {
            return Err(fault(format!("every value of `{name}` is empty or NaN")));
        }
        let (lines, places): (Vec<_>, Vec<_>) = (table.coordinates.iter())
            .map(|column| grid_lines(column, &rows))
            .unzip();
        let bounds: Vec<_> = lines.iter().map(|at| (at[0], at[at.len() - 1])).collect();
        if bounds.iter().any(|(lo, hi)| !(hi - lo).is_finite()) {
            return Err(fault("its points span more than the range of numbers"));
        }
        let place = |row: usize| places.iter().map(move |axis: &Vec<usize>| axis[row]);
        rows.sort_by(|&a, &b| place(a).cmp(place(b)));

        let size = rows.iter().map(|&r| values[r].abs()).fold(0.0, f64::max);
        let coincide = |a: usize, b: usize| place(a).eq(place(b));
        let clash = |&&[a, b]: &&[usize; 2]| {
            coincide(a, b) && (values[a] - values[b]).abs() > TOLERANCE * size
        };
        let mut pairs = rows.windows(2).filter_map(|pair| pair.first_chunk());
        if let Some(&[a, b]) = pairs.find(clash) {
            return Err(fault(format!(
                "{} and {} are the same point, but `{name}` is {:?} in one and {:?} in the other",
                table.place(a),
                table.place(b),
                values[a],
                values[b]
            ))
            .help("keep one value for each point, or give the table every coordinate that it varies with"));
        }
        rows.dedup_by(|a, b| coincide(*a, *b));

        let values = rows.iter().map(|&row| values[row]).collect();
        let nodes = lines.iter().map(Vec::len).fold(1, usize::saturating_mul);
        let form = if nodes == rows.len() {
            Form::Spline(Spline::new(&lines, values, method))
        } else {
            let point = |&row: &usize| table.coordinates.iter().map(move |column| column[row]);
            let points = rows.iter().flat_map(point).collect();
            Form::Scattered(Box::new(Scattered::new(points, values, &lines, method)))
        };
        Ok(Self {
            name: name.to_owned(),
            arguments: arguments.to_vec(),
            bounds,
            method,
            form,
        })
    }

    /// The first axis along which a point is too far past the bounds.
    fn passed(&self, point: &[f64]) -> Option<usize> {
        (self.reaches().zip(point)).position(|(reach, x)| !reach.contains(x))
    }

    fn reaches(&self) -> impl Iterator<Item = RangeInclusive<f64>> {
        let margin = match &self.form {
            Form::Spline(_) => TOLERANCE,
            Form::Scattered(scattered) => scattered.margin,
        };
        self.bounds.iter().map(move |(lo, hi)| {
            let slack = margin * (hi - lo) + ROUNDING * lo.abs();
            lo - slack..=hi + slack
        })
    }
}

impl Tabulated for Interpolant {
    fn name(&self) -> &str {
        &self.name
    }

    fn evaluate(&self, arguments: &[&[f64]], orders: &[usize], out: &mut Vec<f64>) {
        let mut inside: Box<Function> = match &self.form {
            Form::Spline(spline) => Box::new(spline.derivative(orders)),
            Form::Scattered(scattered) => Box::new(scattered.derivative(orders)),
        };
        let mut point = Vec::new();
        for row in 0..arguments.first().map_or(0, |column| column.len()) {
            point.clear();
            point.extend(arguments.iter().map(|column| column[row]));
            let is_inside = self.passed(&point).is_none();
            out.push(if is_inside { inside(&point) } else { f64::NAN });
        }
    }

    fn first_jump(&self) -> Option<usize> {
        match self.method {
            Interpolation::Nearest => Some(0),
            Interpolation::Linear => Some(1),
            Interpolation::Cubic => None,
        }
    }

    fn spline(&self) -> Option<symbolic::Spline<'_>> {
        match &self.form {
            Form::Spline(spline) => Some(spline.view(self.reaches())),
            Form::Scattered(_) => None,
        }
    }

    fn outside(&self, point: &[f64]) -> String {
        let named = self.arguments.iter().zip(point);
        let place: Vec<_> = named.map(|(name, x)| format!("{name} = {x:?}")).collect();
        let why = match self
            .passed(point)
            .map(|axis| (&self.arguments[axis], self.bounds[axis]))
        {
            Some((name, (lo, hi))) => format!("its `{name}` runs from {lo:?} to {hi:?}"),
            None => "none of its points is near".to_owned(),
        };
        let (name, place) = (&self.name, place.join(", "));
        format!("the table `{name}` is read outside its data at {place}: {why}")
    }
}

impl fmt::Debug for Interpolant {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "table {} on {:?}", self.name, self.bounds)
    }
}

/// The distinct values that `rows` have in a column, ascending, and each row's place among them.
fn grid_lines(column: &[f64], rows: &[usize]) -> (Vec<f64>, Vec<usize>) {
    let mut rows = rows.to_vec();
    rows.sort_by(|&a, &b| column[a].total_cmp(&column[b]));
    let extent = column[rows[rows.len() - 1]] - column[rows[0]];
    let (mut lines, mut places) = (vec![column[rows[0]]], vec![0; column.len()]);
    for row in rows {
        // The second bound keeps apart the smallest values of a logarithmic axis.
        let rounding = (ROUNDING * extent).min(TOLERANCE * column[row].abs());
        let resolution = 8.0 * f64::EPSILON * extent.max(column[row].abs());
        if column[row] - lines[lines.len() - 1] > rounding.max(resolution) {
            lines.push(column[row]);
        }
        places[row] = lines.len() - 1;
    }
    (lines, places)
}
