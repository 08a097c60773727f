//! Truth from a file.

use super::Samples;
use crate::data;
use crate::diagnostic::{Diagnostic, Result};
use crate::geometry::{Coordinate, Points};
use crate::problem::{Problem, Quantity, TruthFile};

/// The samples of each quantity that the file holds, without its empty cells.
pub fn read<'a>(
    problem: &Problem,
    truth: &'a TruthFile,
    notes: &mut Vec<String>,
) -> Result<Vec<(&'a Quantity, Samples)>> {
    let file = truth.request.file.name();
    let home = |quantity: usize| problem.home(&[truth.quantities[quantity].expr]);
    let table = truth.read(&problem.coordinates, home)?;
    check_inside(&problem.coordinates, &table, &file)?;
    let points = Points::new(table.coordinates.clone());
    problem.check_inside(&points, |point| format!("`{file}`: {}", table.place(point)))?;
    notes.extend(table.notes);
    let mut columns = Vec::new();
    for (quantity, values) in truth.quantities.iter().zip(table.values) {
        let Some(values) = values else { continue };
        let name = &quantity.name;
        // A field on a shape is compared only there.
        let mut kept = problem.home(&[quantity.expr]).rows_inside(&points);
        let count = kept.len();
        if count == 0 {
            let message = format!("`{file}`: no point lies where `{name}` lives");
            return Err(Diagnostic::error("data", message));
        }
        kept.retain(|&point| !values[point].is_nan());
        if kept.is_empty() {
            let message = format!("`{file}`: every value of `{name}` is empty or NaN");
            return Err(Diagnostic::error("data", message));
        }
        if kept.len() < count {
            let dropped = count - kept.len();
            notes.push(format!(
                "`{file}`: dropped {dropped} of {count} values of `{name}` as empty or NaN"
            ));
        }
        let values = kept.iter().map(|&point| values[point]).collect();
        let points = points.select(&kept);
        columns.push((quantity, Samples { points, values }));
    }
    Ok(columns)
}

/// Refuses a file's points if one is outside the domain, and names its row.
fn check_inside(coordinates: &[Coordinate], table: &data::Records, file: &str) -> Result<()> {
    for (coordinate, column) in coordinates.iter().zip(&table.coordinates) {
        let Coordinate { name, lo, hi, .. } = coordinate;
        let slack = coordinate.tolerance();
        let outside = |value: &f64| *value < lo - slack || *value > hi + slack;
        if let Some(point) = column.iter().position(outside) {
            let (place, value) = (table.place(point), column[point]);
            let count = column.iter().filter(|value| outside(value)).count();
            return Err(Diagnostic::error(
                "data",
                format!("`{file}`: {place} is outside the domain: {name} = {value:?} is not in [{lo:?}, {hi:?}]"),
            )
            .help(format!(
                "{count} of {} points are outside; check the unit and the column of `{name}`",
                table.count
            )));
        }
    }
    Ok(())
}
