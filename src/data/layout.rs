//! Finds a text file's separator, its header and where its data start.

use std::cmp::Reverse;

use rustc_hash::FxHashSet;

use super::columns::Part;
use super::heading::Heading;
use super::rows::{Row, Rows, Separator};
use super::{Column, Request, fault, number};
use crate::diagnostic::Result;

/// How many rows, from the first with a number, decide the layout.
const SAMPLE: usize = 200;

pub struct Layout {
    pub separator: Separator,
    pub header: Option<Row>,
    /// The line of the first row of data.
    pub start: usize,
    /// The number of columns.
    pub width: usize,
    /// The columns up to the last that holds numbers; a row may leave off the others.
    pub needed: usize,
}

/// How well a layout explains a file. Earlier fields count first.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Score {
    names: Option<HeaderRank>,
    fitting_rows: usize,
    numeric_digits: usize,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct HeaderRank {
    fits_the_data: bool,
    wanted_names: usize,
    uncommented: bool,
}

pub fn detect(text: &str, request: &Request) -> Result<Layout> {
    let mut names = Vec::from_iter(request.coordinates.iter().chain(&request.values));
    for (_, column) in &request.columns {
        if let Column::Name(title) = column {
            names.push(title);
        }
    }
    let wanted = names
        .into_iter()
        .flat_map(|name| [name.as_str(), Part::split(name).1])
        .map(|name| Heading::new(name).name.to_lowercase())
        .collect();

    let separators = ['\t', ';', '|', ','].map(Separator::Character);
    let separators = separators.into_iter().chain([Separator::Blanks]);
    let candidates = separators.filter_map(|separator| attempt(text, separator, &wanted));
    // `min_by` keeps the first of equals, and the separators are in order of preference.
    let best = candidates.min_by(|a, b| b.0.cmp(&a.0));
    best.map(|(_, layout)| layout)
        .ok_or_else(|| match text.trim() {
            "" => fault("the file is empty"),
            _ => fault("no row holds numbers")
                .help("separate the numbers by commas, semicolons, tabs or spaces"),
        })
}

/// A row and how many of its cells are numbers.
#[derive(Clone)]
struct Counted {
    row: Row,
    numbers: usize,
}

impl Counted {
    fn has_numbers(&self) -> bool {
        self.numbers > 0 && !self.row.comment
    }

    fn is_all_numbers(&self) -> bool {
        self.has_numbers() && self.numbers == self.row.filled()
    }
}

fn sample(text: &str, separator: Separator) -> Vec<Counted> {
    let mut rows = Vec::new();
    let mut seen = 0;
    for row in Rows::new(text, separator).take(50 * SAMPLE) {
        let numbers = row
            .cells
            .iter()
            .filter(|cell| number::is_number(cell))
            .count();
        let counted = Counted { row, numbers };
        seen += usize::from(counted.has_numbers() || (seen > 0 && !counted.row.comment));
        rows.push(counted);
        if seen == SAMPLE {
            break;
        }
    }
    rows
}

fn fits(header: &Row, row: &Row) -> bool {
    row.filled() <= header.cells.len() && row.cells.len() >= header.filled()
}

fn attempt(
    text: &str,
    separator: Separator,
    wanted: &FxHashSet<String>,
) -> Option<(Score, Layout)> {
    let mut rows = sample(text, separator);
    let numeric: Vec<&Counted> = rows.iter().filter(|row| row.has_numbers()).collect();
    let shape = |row: &Counted| (row.row.cells.len(), row.numbers);
    let alike = |row: &Counted| numeric.iter().filter(|it| shape(it) == shape(row)).count();
    let typical = *numeric.iter().max_by_key(|row| (alike(row), row.numbers))?;
    if separator != Separator::Blanks && typical.row.cells.len() == 1 {
        return None;
    }

    let typical = &typical.clone();
    for counted in rows.iter_mut().take_while(|row| !row.has_numbers()) {
        counted.row.split_into(typical.row.cells.len());
    }

    let clean = rows
        .iter()
        .position(|row| row.is_all_numbers() && shape(row) == shape(typical));
    let named = rows[..clean.unwrap_or(rows.len())]
        .iter()
        .enumerate()
        .filter_map(|(index, row)| {
            let is_wanted = |cell: &&String| {
                let heading = Heading::new(cell);
                (heading.folded().iter().chain(&heading.aliases)).any(|n| wanted.contains(n))
            };
            let rank = HeaderRank {
                fits_the_data: fits(&row.row, &typical.row),
                wanted_names: row.row.cells.iter().filter(is_wanted).count(),
                uncommented: !row.row.comment,
            };
            // Prose in a comment often mentions a field.
            let plausible = rank.fits_the_data || rank.uncommented;
            (plausible && rank.wanted_names > 0 && row.numbers == 0)
                .then_some((rank, Reverse(index)))
        });
    let named = named.max();
    // For each column of numbers, whether a row's cell there seems meant as one.
    let resemblances = |row: &Counted| -> Vec<bool> {
        let pairs = typical.row.cells.iter().zip(&row.row.cells);
        let numeric = pairs.filter(|(usual, _)| !row.row.comment && number::is_number(usual));
        numeric
            .map(|(_, cell)| number::resembles_number(cell))
            .collect()
    };
    let (header, start) = match named {
        // Rows with nothing like a number right under the header hold units or a ruler.
        Some((_, Reverse(index))) => {
            let below = (rows[index + 1..].iter())
                .position(|row| row.has_numbers() || resemblances(row).contains(&true))?;
            (Some(&rows[index].row), index + 1 + below)
        }
        None => {
            let start = rows.iter().position(|row| {
                let alike = row.row.cells.len() == typical.row.cells.len()
                    && ((row.has_numbers() && 2 * row.numbers >= typical.numbers)
                        || resemblances(row) == vec![true; typical.numbers]);
                row.is_all_numbers() || alike
            })?;
            let above = rows[..start].last().map(|row| &row.row);
            (above.filter(|header| fits(header, &typical.row)), start)
        }
    };

    let data = || {
        rows[start..]
            .iter()
            .filter(|row| row.has_numbers())
            .map(|row| &row.row)
    };
    let mut header = header.cloned();
    // R gives the column of row names no title.
    if let Some(header) = &mut header
        && typical.row.filled() == header.cells.len() + 1
        && data().all(|row| row.is_named() && row.cells.len() == typical.row.cells.len())
    {
        header.cells.insert(0, String::new());
    }
    let pattern = header.as_ref().unwrap_or(&typical.row);
    let is_number = |cell: &String| number::is_number(cell);
    let fitting = || data().filter(|row| fits(pattern, row));
    let score = Score {
        names: named.map(|(rank, _)| rank),
        fitting_rows: fitting().count(),
        numeric_digits: fitting()
            .flat_map(|row| row.cells.iter().filter(|cell| is_number(cell)))
            .map(|cell| cell.bytes().filter(u8::is_ascii_digit).count())
            .sum(),
    };
    let width = pattern.cells.len();
    let last_number = data()
        .filter_map(|row| row.cells.iter().rposition(is_number))
        .max()?;
    let layout = Layout {
        separator,
        header,
        start: rows[start].row.line,
        width,
        // Between blanks an empty cell cannot be seen, so a short row may have lost any.
        needed: if separator == Separator::Blanks {
            width
        } else {
            width.min(last_number + 1)
        },
    };
    Some((score, layout))
}
