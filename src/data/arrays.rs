//! What the files that hold named arrays have in common: NumPy's, MATLAB's and HDF5.

use super::columns::{self, Origin, Part};
use super::grid::{self, Array};
use super::heading::Heading;
use super::{Column, Records, Request, count_values, fault};
use crate::diagnostic::Result;

/// An array that a file holds, not yet read.
#[derive(Default)]
pub struct Entry {
    /// NetCDF's number for the dimension along each axis, if it has one.
    pub dimensions: Vec<i64>,
    /// With the structures or groups around it, as `run.x`.
    pub name: String,
    /// Empty for what holds no numbers.
    pub shape: Vec<usize>,
}

/// The numbers of an array, in row-major order.
pub struct Numbers {
    pub shape: Vec<usize>,
    pub real: Vec<f64>,
    /// Empty unless the array is complex.
    pub imaginary: Vec<f64>,
}

impl Numbers {
    /// Of a vector or a matrix.
    fn column(&self, column: usize) -> Self {
        let width = self.shape.get(1).map_or(1, |&width| width.max(1));
        let pick = |values: &[f64]| values.iter().skip(column).step_by(width).copied().collect();
        Self {
            shape: vec![self.shape[0]],
            real: pick(&self.real),
            imaginary: pick(&self.imaginary),
        }
    }

    /// From parts in which the first index varies fastest.
    pub fn column_major(shape: Vec<usize>, real: &[f64], imaginary: &[f64]) -> Self {
        let strides: Vec<usize> = (0..shape.len())
            .map(|axis| shape[..axis].iter().product())
            .collect();
        let reorder = |values: &[f64]| match values {
            [] => Vec::new(),
            _ => grid::gather(values, &shape, &strides),
        };
        Self {
            real: reorder(real),
            imaginary: reorder(imaginary),
            shape,
        }
    }
}

pub fn squeezed(shape: &[usize]) -> Vec<usize> {
    shape.iter().copied().filter(|&n| n != 1).collect()
}

/// Reads the arrays that serve `request`, and no others.
pub fn read(
    request: &Request,
    entries: &[Entry],
    mut load: impl FnMut(usize) -> Result<Numbers>,
) -> Result<Records> {
    let mut total = 0;
    let mut load = |index: usize| {
        total += count_values(entries[index].shape.iter().copied())?;
        count_values([total])?;
        load(index).map_err(|mut error| {
            error.message = format!("array `{}`: {}", entries[index].name, error.message);
            error
        })
    };
    let shapes: Vec<_> = entries.iter().map(|entry| squeezed(&entry.shape)).collect();
    let dimensions = |entry: &Entry| {
        Vec::from_iter(
            entry
                .dimensions
                .iter()
                .zip(&entry.shape)
                .filter(|it| *it.1 != 1)
                .map(|it| *it.0),
        )
    };
    let by_position = (request.columns.iter()).any(|(_, c)| matches!(c, Column::Position(_)));
    match &shapes[..] {
        [] => Err(fault("there are no arrays")),
        [only] if by_position && only.len() == 2 => read_matrix(load(0)?, request),
        _ => {
            let mut headings: Vec<_> = entries.iter().map(|e| Heading::nested(&e.name)).collect();
            let picked = picked_columns(request, entries, &headings)?;
            // These come last, and go by their whole name alone.
            headings.extend(picked.iter().map(|it| {
                let mut own = Heading::new(it.0);
                own.bare.clone_from(&own.name);
                own.aliases.clear();
                own
            }));
            let load = |index: usize| match index.checked_sub(entries.len()).map(|it| picked[it]) {
                Some((_, array, column)) => Ok(load(array)?.column(column)),
                None => load(index),
            };
            let table = tabulate(
                request,
                &headings,
                "array",
                (&shapes, &Vec::from_iter(entries.iter().map(dimensions))),
                load,
            );
            table.map_err(|error| {
                match entries
                    .iter()
                    .find(|it| matches!(it.shape[..], [rows, 2..=9] if rows > 9))
                {
                    Some(Entry { name, .. }) if error.message.starts_with("there is no array") => {
                        let help = format!(
                            "{}; the first column of `{name}` is `\"{name}[1]\"`",
                            error.help.as_deref().unwrap_or_default()
                        );
                        error.help(help)
                    }
                    _ => error,
                }
            })
        }
    }
}

/// Each name such as `X[2]` in `columns`, with its array and its column from 0.
fn picked_columns<'a>(
    request: &'a Request,
    entries: &[Entry],
    headings: &[Heading],
) -> Result<Vec<(&'a str, usize, usize)>> {
    let mut picked: Vec<(&str, _, _)> = Vec::new();
    for (_, column) in &request.columns {
        let Column::Name(title) = column else {
            continue;
        };
        let Some((name, number)) = title.strip_suffix(']').and_then(|it| it.rsplit_once('['))
        else {
            continue;
        };
        let array = headings
            .iter()
            .position(|it| it.text == name)
            .or(headings.iter().position(|it| it.bare == name));
        let is_taken =
            headings.iter().any(|it| it.text == *title) || picked.iter().any(|it| it.0 == title);
        let Some((array, number)) = array
            .zip(number.parse::<usize>().ok())
            .filter(|_| !is_taken)
        else {
            continue;
        };
        match entries[array].shape[..] {
            [_, width] if (1..=width).contains(&number) => picked.push((title, array, number - 1)),
            ref shape => {
                return Err(fault(format!(
                    "there is no `{title}`: `{name}` is {}",
                    grid::describe(shape)
                ))
                .help("columns count from 1, in an array with a row for each point"));
            }
        }
    }
    Ok(picked)
}

/// Reads an array whose rows are points and whose columns have no names.
pub fn read_matrix(matrix: Numbers, request: &Request) -> Result<Records> {
    let width = match matrix.shape[..] {
        [_] => 1,
        [_, width] => width,
        _ => {
            let shape = grid::describe(&squeezed(&matrix.shape));
            return Err(fault(format!(
                "the array is {shape}, not a table with a row for each point"
            ))
            .help("save a grid with its coordinates: `numpy.savez(file, t=t, x=x, u=u)`"));
        }
    };
    grid::refuse_axes(request)?;
    if matrix.real.is_empty() {
        return Err(fault("there are no points"));
    }
    let mut headings = vec![Heading::default(); width];
    if let ([heading], [coordinate], []) = (
        &mut headings[..],
        &request.coordinates[..],
        &request.values[..],
    ) {
        *heading = Heading::new(coordinate);
    }
    tabulate(request, &headings, "column", (&[], &[]), |column| {
        Ok(matrix.column(column))
    })
}

fn tabulate(
    request: &Request,
    headings: &[Heading],
    noun: &str,
    (shapes, dimensions): (&[Vec<usize>], &[Vec<i64>]),
    mut load: impl FnMut(usize) -> Result<Numbers>,
) -> Result<Records> {
    if request.clock.is_some() {
        return Err(
            fault("`clock` reads dates from text and workbooks, and arrays hold numbers")
                .help("remove `clock`"),
        );
    }
    let matches = columns::assign(request, headings, noun)?;
    let mut array = |index: usize, name: &str, part: Part| -> Result<Array> {
        let numbers = load(index)?;
        Ok(Array {
            dimensions: dimensions.get(index).cloned().unwrap_or_default(),
            shape: squeezed(&numbers.shape),
            values: part.of(numbers.real, &numbers.imaginary, name, |point| {
                format!("entry {} of its {noun}", point + 1)
            })?,
        })
    };
    let mut coordinates = Vec::new();
    for (name, origin) in request.coordinates.iter().zip(&matches.coordinates) {
        coordinates.push(match *origin {
            Origin::Column(index) => array(index, name, Part::Whole)?,
            Origin::Fixed(value) => Array::scalar(value),
            Origin::Pinned => return Err(fault(format!("there is no {noun} for `{name}`"))),
        });
    }
    let mut values = Vec::new();
    for ((name, found), &part) in (request.values.iter().zip(&matches.values)).zip(&matches.parts) {
        let array = found.first().map(|&index| array(index, name, part));
        values.push(array.transpose()?);
    }
    let table = grid::tabulate(request, coordinates, values, shapes)?;
    Ok(Records {
        absent: matches.absent,
        notes: matches.notes,
        ..table
    })
}

/// How a binary file spells a number.
#[derive(Clone, Copy)]
pub struct Encoding {
    pub kind: Kind,
    pub size: usize,
    pub big_endian: bool,
}

#[derive(Clone, Copy)]
pub enum Kind {
    Float,
    Signed,
    Unsigned,
}

impl Encoding {
    /// The number at `offset` in each record of `stride` bytes; none if that cannot be.
    pub fn decode(self, bytes: &[u8], offset: usize, stride: usize) -> Option<Vec<f64>> {
        let Self { kind, size, .. } = self;
        let known = match kind {
            Kind::Float => matches!(size, 4 | 8),
            Kind::Signed | Kind::Unsigned => (1..=8).contains(&size),
        };
        if !known || offset.checked_add(size)? > stride {
            return None;
        }
        let number = |record: &[u8]| {
            let digits = record[offset..offset + size].iter();
            let append = |bits: u64, byte: &u8| bits << 8 | u64::from(*byte);
            let bits = match self.big_endian {
                true => digits.fold(0, append),
                false => digits.rev().fold(0, append),
            };
            let unused = 64 - 8 * size;
            match kind {
                Kind::Float if size == 4 => f64::from(f32::from_bits(bits as u32)),
                Kind::Float => f64::from_bits(bits),
                Kind::Signed => ((bits << unused) as i64 >> unused) as f64,
                Kind::Unsigned => bits as f64,
            }
        };
        Some(bytes.chunks_exact(stride).map(number).collect())
    }
}
