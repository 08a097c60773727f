//! CSV and other delimited text, COMSOL's exports included.

use super::columns::{self, Heading, Matches, Origin, Part};
use super::layout::{self, Layout};
use super::rows::{self, Row, Rows, Separator};
use super::{Request, Table, count_values, fault, grid, number};
use crate::diagnostic::{Diagnostic, Result};

pub fn read(bytes: &[u8], request: &Request) -> Result<Table> {
    let text = rows::decode(bytes)?;
    let layout = layout::detect(&text, request)?;
    grid::refuse_axes(request)?;
    let headings = match &layout.header {
        Some(header) => header.cells.iter().map(|cell| Heading::new(cell)).collect(),
        None => vec![Heading::default(); layout.width],
    };
    let matches = columns::assign(request, &headings, "column")?;

    let mut used: Vec<usize> = matches.values.concat();
    used.extend(
        matches
            .coordinates
            .iter()
            .filter_map(|origin| match origin {
                Origin::Column(column) => Some(*column),
                _ => None,
            }),
    );
    used.sort_unstable();
    used.dedup();

    let mut numbers = vec![Cells::default(); layout.width];
    let mut lines = Vec::new();
    let mut marks = DecimalMarks::default();
    for row in Rows::new(&text, layout.separator) {
        let repeats_header = layout
            .header
            .as_ref()
            .is_some_and(|header| header.cells == row.cells);
        if row.line < layout.start || row.comment || repeats_header {
            continue;
        }
        check_width(&row, &layout)?;
        for &column in &used {
            let cell = row.cells.get(column).copied().unwrap_or_default();
            (numbers[column].push(cell))
                .ok_or_else(|| not_a_number(cell, row.line, column, &headings[column]))?;
            marks.see(cell, row.line);
        }
        lines.push(row.line);
        count_values([lines.len(), used.len()])?;
    }
    marks.check(layout.separator)?;
    assemble(request, &headings, matches, &numbers, &lines)
}

/// The numbers of a column.
#[derive(Clone, Default)]
struct Cells {
    real: Vec<f64>,
    /// Up to the last complex one.
    imaginary: Vec<f64>,
}

impl Cells {
    fn push(&mut self, cell: &str) -> Option<()> {
        let missing = || number::is_missing(cell).then_some(f64::NAN);
        if let Some(value) = number::parse(cell).or_else(missing) {
            self.real.push(value);
        } else {
            let (real, imaginary) = number::parse_complex(cell)?;
            self.imaginary.resize(self.real.len(), 0.0);
            self.imaginary.push(imaginary);
            self.real.push(real);
        }
        Some(())
    }
}

fn check_width(row: &Row, layout: &Layout) -> Result<()> {
    let found = row.cells.len();
    if row.filled() <= layout.width && found >= layout.needed {
        return Ok(());
    }
    let others = match &layout.header {
        Some(header) => format!("the header in row {} has", header.line),
        None => "the other rows have".to_string(),
    };
    let cells = if found == 1 { "cell" } else { "cells" };
    let error = fault(format!(
        "row {} has {found} {cells}, but {others} {}",
        row.line, layout.width
    ));
    Err(
        if found > layout.width && layout.separator == Separator::Character(',') {
            error.help("numbers with a decimal comma need quotes, or `;` between the cells")
        } else {
            error.help("write NaN for a missing value, and `#` before a line that holds no data")
        },
    )
}

fn not_a_number(cell: &str, line: usize, column: usize, heading: &Heading) -> Diagnostic {
    let column = match heading.text.as_str() {
        "" => (column + 1).to_string(),
        text => format!("`{text}`"),
    };
    let cell: String = cell.chars().take(40).collect();
    fault(format!("`{cell}` in row {line}, column {column}, is not a number")).help(
        "write numbers without units or thousands separators, and `#` before a line that holds no data",
    )
}

/// The first cell, and its line, with each kind of decimal mark.
#[derive(Default)]
struct DecimalMarks<'a> {
    point: Option<(&'a str, usize)>,
    comma: Option<(&'a str, usize)>,
    /// Some comma cannot be a thousands separator.
    comma_is_decimal: bool,
}

impl<'a> DecimalMarks<'a> {
    fn see(&mut self, cell: &'a str, line: usize) {
        if cell.contains('.') {
            self.point.get_or_insert((cell, line));
        } else if cell.contains(',') {
            self.comma.get_or_insert((cell, line));
            self.comma_is_decimal |= !number::may_be_grouped(cell);
        }
    }

    fn check(&self, separator: Separator) -> Result<()> {
        let decimal = self.comma_is_decimal || separator == Separator::Character(';');
        let message = match (self.comma, self.point) {
            (Some((comma, line)), Some((point, other))) => format!(
                "`{comma}` in row {line} has a comma, but `{point}` in row {other} has a point"
            ),
            (Some((comma, line)), None) if !decimal => {
                format!("the comma of `{comma}` in row {line} may mark decimals or thousands")
            }
            _ => return Ok(()),
        };
        Err(fault(message)
            .help("write every number with a decimal point and no thousands separator"))
    }
}

/// Repeats the rows once for each set of coordinates that the headings pin.
fn assemble(
    request: &Request,
    headings: &[Heading],
    matches: Matches,
    numbers: &[Cells],
    lines: &[usize],
) -> Result<Table> {
    let pins: Vec<_> = headings
        .iter()
        .map(|heading| matches.pins(request, heading))
        .collect();
    let mut blocks: Vec<&[f64]> = Vec::new();
    for &column in matches.values.iter().flatten() {
        if !blocks.contains(&pins[column].as_slice()) {
            blocks.push(&pins[column]);
        }
    }
    if blocks.is_empty() {
        blocks.push(&[]);
    }
    let count = lines.len() * blocks.len();
    count_values([count, matches.coordinates.len() + matches.values.len()])?;

    let column = |index: usize, name: &str, part: Part| {
        let Cells { real, imaginary } = &numbers[index];
        part.of(real.clone(), imaginary, name, |row| {
            format!("row {}", lines[row])
        })
    };
    let (mut coordinates, mut pinned) = (Vec::new(), 0);
    for (name, origin) in request.coordinates.iter().zip(&matches.coordinates) {
        coordinates.push(match *origin {
            Origin::Column(index) => column(index, name, Part::Whole)?.repeat(blocks.len()),
            Origin::Fixed(value) => vec![value; count],
            Origin::Pinned => {
                pinned += 1;
                blocks
                    .iter()
                    .flat_map(|block| vec![block[pinned - 1]; lines.len()])
                    .collect()
            }
        });
    }
    let mut values = Vec::new();
    for ((name, found), &part) in (request.values.iter().zip(&matches.values)).zip(&matches.parts) {
        let mut all = Vec::new();
        for block in blocks.iter().filter(|_| !found.is_empty()) {
            all.extend(match found.iter().find(|&&c| pins[c] == *block) {
                Some(&index) => column(index, name, part)?,
                None => vec![f64::NAN; lines.len()],
            });
        }
        values.push((!found.is_empty()).then_some(all));
    }
    Ok(Table {
        count,
        coordinates,
        values,
        lines: lines.repeat(blocks.len()),
        notes: matches.notes,
    })
}
