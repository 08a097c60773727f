//! What the files that hold named arrays have in common: NumPy's, MATLAB's and HDF5.

use super::columns::{self, Origin, Part};
use super::grid::{self, Array};
use super::heading::Heading;
use super::{Column, Records, Request, count_values, fault};
use crate::diagnostic::Result;

/// An array that a file holds, not yet read.
pub struct Entry {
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
    let by_position = (request.columns.iter()).any(|(_, c)| matches!(c, Column::Position(_)));
    match &shapes[..] {
        [] => Err(fault("there are no arrays")),
        [only] if by_position && only.len() == 2 => read_matrix(load(0)?, request),
        _ => {
            let headings: Vec<_> = entries.iter().map(|e| Heading::nested(&e.name)).collect();
            tabulate(request, &headings, "array", &shapes, load)
        }
    }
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
    tabulate(request, &headings, "column", &[], |column| {
        let pick = |values: &[f64]| values.iter().skip(column).step_by(width).copied().collect();
        Ok(Numbers {
            shape: vec![matrix.shape[0]],
            real: pick(&matrix.real),
            imaginary: pick(&matrix.imaginary),
        })
    })
}

fn tabulate(
    request: &Request,
    headings: &[Heading],
    noun: &str,
    shapes: &[Vec<usize>],
    mut load: impl FnMut(usize) -> Result<Numbers>,
) -> Result<Records> {
    let matches = columns::assign(request, headings, noun)?;
    let mut array = |index: usize, name: &str, part: Part| -> Result<Array> {
        let numbers = load(index)?;
        Ok(Array {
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
