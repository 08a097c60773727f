//! Whether a file's points and commas mark decimals or thousands.

use super::rows::Separator;
use super::{fault, number};
use crate::diagnostic::Result;

/// A cell and its line.
type Place = Option<(String, usize)>;

/// The first cells that use one mark in each way.
#[derive(Default)]
struct Uses {
    /// As in `1,234`.
    doubtful: Place,
    decimal: Place,
    /// As in `1,234.5` or `1,234,567`.
    thousands: Place,
    /// It is surely decimal in a column that is not read.
    decimal_elsewhere: Place,
}

fn either<'a>(first: &'a Place, second: &'a Place) -> Option<&'a (String, usize)> {
    first.as_ref().or(second.as_ref())
}

const MARKS: [char; 2] = ['.', ','];

#[derive(Default)]
pub struct Marks([Uses; 2]);

impl Marks {
    pub fn see(&mut self, cell: &str, line: usize) {
        for (mark, uses) in MARKS.into_iter().zip(&mut self.0) {
            let Some(after) = cell.split_once(mark).map(|halves| halves.1) else {
                continue;
            };
            let place = match number::ungrouped(cell) {
                Some((_, separator)) if separator == mark && after.len() == 3 => &mut uses.doubtful,
                Some((_, separator)) if separator == mark => &mut uses.thousands,
                _ if number::is_missing(cell) => continue,
                _ => &mut uses.decimal,
            };
            place.get_or_insert_with(|| (cell.to_owned(), line));
        }
    }

    /// Takes a hint from a column that is not read.
    pub fn overhear(&mut self, cell: &str, line: usize) {
        let comma = &mut self.0[1].decimal_elsewhere;
        if comma.is_none() && cell.contains(',') && number::ungrouped(cell).is_none() {
            *comma = number::parse(cell).map(|_| (cell.to_owned(), line));
        }
    }

    /// The mark that separates thousands even in a cell such as `1,234`, if one does.
    pub fn thousands(&self, separator: Separator, notes: &mut Vec<String>) -> Result<Option<char>> {
        let refuse = |message: String| {
            Err(fault(message)
                .help("write every number with a decimal point and no thousands separator"))
        };
        let [point, comma] = &self.0;
        for (mark, uses, other) in [('.', point, comma), (',', comma, point)] {
            if let Some((cell, line)) = &uses.thousands {
                return match either(&uses.decimal, &other.thousands) {
                    None => Ok(Some(mark)),
                    Some((rival, row)) => refuse(format!(
                        "`{mark}` separates thousands in `{cell}` in row {line}, but not in `{rival}` in row {row}"
                    )),
                };
            }
        }
        let semicolons = separator == Separator::Character(';');
        let only_doubtful_points = point.doubtful.as_ref().filter(|_| point.decimal.is_none());
        let any_comma = either(&comma.decimal, &comma.doubtful)
            .or(only_doubtful_points.and(comma.decimal_elsewhere.as_ref()));
        match (any_comma, either(&point.decimal, &point.doubtful)) {
            (Some((comma, line)), Some((point, other))) => refuse(format!(
                "`{comma}` in row {line} has a comma, but `{point}` in row {other} has a point"
            )),
            (Some((cell, line)), None)
                if !semicolons && either(&comma.decimal, &comma.decimal_elsewhere).is_none() =>
            {
                refuse(format!(
                    "the comma of `{cell}` in row {line} may mark decimals or thousands"
                ))
            }
            _ => {
                notes.extend(only_doubtful_points.filter(|_| semicolons).map(|(cell, line)| {
                    format!("the point of `{cell}` in row {line} is read as decimal, not as thousands")
                }));
                Ok(None)
            }
        }
    }
}
