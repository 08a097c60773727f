//! CSV and other delimited text, COMSOL's exports included.

use std::borrow::Cow;

use super::columns::{self, Matches, Origin, Part};
use super::heading::Heading;
use super::labels::{AMBIGUOUS, Labels, is_summary};
use super::layout::{self, Layout};
use super::marks::Marks;
use super::rows::{Row, Rows, Separator, tighten_quotes};
use super::{Records, Request, SAVE_AS, count_values, exports, fault, grid, number};
use crate::diagnostic::{Diagnostic, Result};
use crate::files::text::{decode, is_invisible};

pub fn read(bytes: &[u8], request: &Request) -> Result<Records> {
    let mut text = decode(bytes).map_err(|line| match line {
        1 => fault("this is neither delimited text nor a NumPy, MATLAB or HDF5 file").help(SAVE_AS),
        _ => fault(format!("row {line} is not text")).help(SAVE_AS),
    })?;
    if text.contains(is_invisible) {
        text = text.replace(is_invisible, "").into();
    }
    let mut text = exports::tecplot(&text)?.map_or(text, Cow::Owned);
    if text.contains(" \"") {
        text = tighten_quotes(&text).into();
    }
    // Where all rows start like `#1`, that is their name.
    let numbered = |error: Diagnostic| {
        if error.code == AMBIGUOUS {
            return Err(error);
        }
        let table = exports::quote_row_names(&text).map(|text| read_text(&text, request).ok());
        table
            .flatten()
            .ok_or_else(|| exports::explain(&text, error))
    };
    read_text(&text, request).or_else(numbered)
}

/// Finds the columns that serve a request.
pub fn header(text: &str, request: &Request) -> Result<(Layout, Vec<Heading>, Matches)> {
    let layout = layout::detect(text, request)?;
    grid::refuse_axes(request)?;
    let headings = match &layout.header {
        Some(header) => header.cells.iter().map(|cell| Heading::new(cell)).collect(),
        None => vec![Heading::default(); layout.width],
    };
    let matches = columns::assign(request, &headings, "column")?;
    Ok((layout, headings, matches))
}

fn read_text(text: &str, request: &Request) -> Result<Records> {
    let (layout, headings, mut matches) = header(text, request)?;

    let column = |origin: &Origin| match origin {
        Origin::Column(column) => Some(*column),
        _ => None,
    };
    let coordinates: Vec<usize> = matches.coordinates.iter().filter_map(column).collect();
    let mut used = [matches.values.concat(), coordinates.clone()].concat();
    used.sort_unstable();
    used.dedup();

    let columns = [&used[..], &coordinates];
    let no_dates = || fault("there is no column of times for `clock`").help("remove `clock`");
    let dated = request
        .clock
        .as_ref()
        .map(|_| column(&matches.coordinates[0]).ok_or_else(no_dates))
        .transpose()?;
    let read =
        |thousands, skips| Body::read(text, &layout, &headings, (columns, dated), thousands, skips);
    let mut body = read(None, false)?;
    let skips = request.stored && body.labels.verdict().is_err();
    let thousands = body.marks.thousands(layout.separator, &mut matches.notes)?;
    if thousands.is_some() || skips {
        body = read(thousands, skips)?;
    }
    if !skips {
        matches.notes.extend(body.labels.verdict()?);
    }
    matches
        .notes
        .extend(body.skipped.first().map(|first| match body.skipped.len() {
            1 => format!("skipped row {first} as a total, a footer or a comment"),
            count => {
                format!("skipped {count} rows as totals, footers or comments, first row {first}")
            }
        }));
    if let Some((clock, column)) = request.clock.as_ref().zip(dated) {
        body.numbers[column].real = clock.times(&body.dates, &body.lines)?;
    }
    assemble(request, &headings, matches, &body.numbers, &body.lines)
}

/// What stands below the header.
#[derive(Default)]
struct Body {
    numbers: Vec<Cells>,
    /// The cells of the column that a clock reads.
    dates: Vec<String>,
    lines: Vec<usize>,
    marks: Marks,
    labels: Labels,
    /// The lines that are left out though they might be data.
    skipped: Vec<usize>,
}

impl Body {
    /// Reads the columns `used`. The mark `thousands` is never decimal. See [`Labels::skips`].
    fn read(
        text: &str,
        layout: &Layout,
        headings: &[Heading],
        ([used, coordinates], dated): ([&[usize]; 2], Option<usize>),
        thousands: Option<char>,
        skips: bool,
    ) -> Result<Self> {
        let mut body = Self {
            numbers: vec![Cells::default(); layout.width],
            ..Self::default()
        };
        body.labels.skips = skips;
        let fits = |row: &Row| row.cells.len() >= layout.needed && row.filled() <= layout.width;
        // A comment that is a whole point, behind a mark that may be the start of its label.
        let is_labelled = |row: &Row| {
            let has = |column: &usize| number::resembles_number(row.cell(*column));
            let is_measurement = row.cell(0).contains(['.', ',']) && number::is_number(row.cell(0));
            row.joined_mark.is_some()
                && fits(row)
                && !used.contains(&0)
                && !is_measurement
                && used.iter().any(has)
                && coordinates.iter().all(has)
                && (used.iter()).all(|column| has(column) || number::is_missing(row.cell(*column)))
        };
        let header = layout.header.as_ref().filter(|row| !is_labelled(row));
        let top = header.map_or(0, |header| header.line + 1);
        let mut footer = None;
        for row in Rows::new(text, layout.separator).filter(|row| row.line >= top) {
            let cell = |column: usize| row.cell(column);
            if row.comment && !is_labelled(&row) {
                let is_data = fits(&row) && used.iter().any(|&it| number::is_number(cell(it)));
                body.skipped.extend(is_data.then_some(row.line));
                continue;
            }
            let repeats_header = header.is_some_and(|header| header.cells == row.cells);
            // A row with a date and no number is still a row, and the first one starts the clock.
            let is_dated =
                || fits(&row) && dated.is_some_and(|it| super::clock::is_moment(cell(it)));
            if (row.line < layout.start && !row.comment && !is_dated()) || repeats_header {
                continue;
            }
            // Words below the table are a footer, unless more data follow.
            let is_value = |&column: &usize| {
                let cell = cell(column);
                number::resembles_number(cell) || (!cell.is_empty() && number::is_missing(cell))
            };
            let is_full = (layout.needed..=layout.width).contains(&row.filled());
            if !is_full
                && !is_value(&0)
                && !used.iter().any(is_value)
                && row.is_named()
                && !is_dated()
            {
                if !is_summary(&row) {
                    footer.get_or_insert_with(|| {
                        wrong_width(&row, row.filled(), layout.width, layout)
                    });
                }
                body.skipped.push(row.line);
                continue;
            }
            if !body.labels.admit(&row, used, coordinates) {
                body.skipped.push(row.line);
                continue;
            }
            if let Some(error) = footer {
                return Err(error);
            }
            if !fits(&row) {
                return Err(wrong_width(&row, row.cells.len(), layout.width, layout));
            }
            // Whole numbers that run past the last title may be the halves of `0,5`.
            if let Some(header) = &layout.header
                && row.filled() > header.filled()
                && layout.separator == Separator::Character(',')
                && row
                    .cells
                    .iter()
                    .all(|cell| cell.is_empty() || cell.parse::<i128>().is_ok())
            {
                return Err(wrong_width(&row, row.filled(), header.filled(), layout));
            }
            for &column in used {
                let cell = cell(column);
                if dated == Some(column) {
                    body.dates.push(cell.to_owned());
                    continue;
                }
                let plain =
                    thousands.and_then(|mark| number::ungrouped(cell).filter(|it| it.1 == mark));
                let value = (body.numbers[column].push(plain.as_ref().map_or(cell, |it| &it.0)))
                    .ok_or_else(|| not_a_number(cell, row.line, column, &headings[column]))?;
                body.labels.count(column, value);
                body.marks.see(cell, row.line);
            }
            for cell in &row.cells {
                body.marks.overhear(cell, row.line);
            }
            body.lines.push(row.line);
            count_values([body.lines.len(), used.len()])?;
        }
        Ok(body)
    }
}

/// The numbers of a column.
#[derive(Clone, Default)]
struct Cells {
    real: Vec<f64>,
    /// Up to the last complex one.
    imaginary: Vec<f64>,
}

impl Cells {
    /// Gives the real part, or None for a cell that is not a number.
    fn push(&mut self, cell: &str) -> Option<f64> {
        let missing = || number::is_missing(cell).then_some(f64::NAN);
        if let Some(value) = number::parse(cell).or_else(missing) {
            self.real.push(value);
        } else {
            let (real, imaginary) = number::parse_complex(cell)?;
            self.imaginary.resize(self.real.len(), 0.0);
            self.imaginary.push(imaginary);
            self.real.push(real);
        }
        self.real.last().copied()
    }
}

fn wrong_width(row: &Row, found: usize, width: usize, layout: &Layout) -> Diagnostic {
    let others = match &layout.header {
        Some(header) => format!("the header in row {} has", header.line),
        None => "the other rows have".to_string(),
    };
    let cells = if found == 1 { "cell" } else { "cells" };
    let error = fault(format!(
        "row {} has {found} {cells}, but {others} {width}",
        row.line
    ));
    error.help(match layout.separator {
        Separator::Character(',') if found > width => {
            "numbers with a decimal comma need quotes, or `;` between the cells"
        }
        _ if found > width && layout.header.is_some() => {
            "give every column a title, the row numbers too"
        }
        _ => "write NaN for a missing value, and `# ` before a line that holds no data",
    })
}

fn not_a_number(cell: &str, line: usize, column: usize, heading: &Heading) -> Diagnostic {
    let column = match heading.text.as_str() {
        "" => (column + 1).to_string(),
        text => format!("`{text}`"),
    };
    let shown: String = cell.chars().take(40).collect();
    fault(format!(
        "`{shown}` in row {line}, column {column}, is not a number"
    ))
    .help(match super::clock::is_moment(cell) {
        true => "if these dates are the time, add `{ clock = { unit = hour } }` to the statement",
        false => number::advice(cell),
    })
}

/// Repeats the rows once for each set of coordinates that the headings pin.
fn assemble(
    request: &Request,
    headings: &[Heading],
    matches: Matches,
    numbers: &[Cells],
    lines: &[usize],
) -> Result<Records> {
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
    Ok(Records {
        count,
        coordinates,
        values,
        lines: lines.repeat(blocks.len()),
        absent: matches.absent,
        notes: matches.notes,
    })
}
