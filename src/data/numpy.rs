//! NumPy's `.npy` and `.npz` files.

use std::fmt::Display;
use std::io::{self, BufReader, Cursor, Read};

use npyz::{DType, NpyFile, Order, TypeChar};
use zip::ZipArchive;

use super::columns::{self, Heading, Origin};
use super::grid::{self, Array};
use super::{Column, Request, SAVE_AS, Table, count_values, fault};
use crate::diagnostic::{Diagnostic, Result};

/// Reads a `.npz`. Only the arrays that are asked for are decompressed.
pub fn read_archive(bytes: &[u8], request: &Request) -> Result<Table> {
    let mut archive = ZipArchive::new(Cursor::new(bytes)).map_err(damaged)?;
    let (mut entries, mut headings, mut shapes) = (Vec::new(), Vec::new(), Vec::new());
    for index in 0..archive.len() {
        let entry = archive.by_index(index).map_err(damaged)?;
        let name = entry.name().map_err(damaged)?.into_owned();
        if let Some(name) = name.strip_suffix(".npy") {
            entries.push(index);
            headings.push(Heading::new(name));
            // An array that cannot be read matters only if it is asked for.
            shapes.push(open(entry).map_or(Vec::new(), |file| squeezed(&file)));
        }
    }
    let by_position = request
        .columns
        .iter()
        .any(|(_, c)| matches!(c, Column::Position(_)));
    match entries[..] {
        [] => {
            return Err(
                fault("this ZIP file, perhaps a spreadsheet, holds no NumPy arrays").help(SAVE_AS),
            );
        }
        [only] if by_position && shapes[0].len() == 2 => {
            return read_matrix(archive.by_index(only).map_err(damaged)?, request);
        }
        _ => {}
    }
    let mut total = 0;
    tabulate(request, &headings, "array", &shapes, |array| {
        total += count_values(shapes[array].iter().copied())?;
        count_values([total])?;
        let entry = archive.by_index(entries[array]).map_err(damaged)?;
        open(BufReader::new(entry))
            .and_then(load)
            .map_err(|mut error| {
                error.message = format!("array `{}`: {}", headings[array].text, error.message);
                error
            })
    })
}

/// Reads a `.npy`, whose rows are points and whose columns have no names.
pub fn read_matrix(reader: impl Read, request: &Request) -> Result<Table> {
    let file = open(reader)?;
    let width = match *file.shape() {
        [_] => 1,
        [_, width] => width as usize,
        _ => {
            let shape = grid::describe(&squeezed(&file));
            return Err(fault(format!(
                "the array is {shape}, not a table with a row for each point"
            ))
            .help("save a grid with its coordinates: `numpy.savez(file, t=t, x=x, u=u)`"));
        }
    };
    grid::refuse_axes(request)?;
    let matrix = load(file)?;
    if matrix.values.is_empty() {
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
        let values: Vec<f64> = matrix.values[column..]
            .iter()
            .step_by(width)
            .copied()
            .collect();
        let shape = if values.len() == 1 {
            Vec::new()
        } else {
            vec![values.len()]
        };
        Ok(Array { shape, values })
    })
}

fn tabulate(
    request: &Request,
    headings: &[Heading],
    noun: &str,
    shapes: &[Vec<usize>],
    mut array: impl FnMut(usize) -> Result<Array>,
) -> Result<Table> {
    let matches = columns::assign(request, headings, noun)?;
    let mut coordinates = Vec::new();
    for (name, origin) in request.coordinates.iter().zip(&matches.coordinates) {
        coordinates.push(match *origin {
            Origin::Column(index) => array(index)?,
            Origin::Fixed(value) => Array::scalar(value),
            Origin::Pinned => return Err(fault(format!("there is no {noun} for `{name}`"))),
        });
    }
    let values = matches
        .values
        .iter()
        .map(|found| found.first().map(|&i| array(i)).transpose());
    let table = grid::tabulate(request, coordinates, values.collect::<Result<_>>()?, shapes)?;
    Ok(Table {
        notes: matches.notes,
        ..table
    })
}

/// Parses the header, after making sure that it cannot make `npyz` exhaust memory or overflow.
fn open(mut reader: impl Read) -> Result<NpyFile<impl Read>> {
    const MAX_HEADER: usize = 10_000; // NumPy's own limit
    let mut header = vec![0; 12];
    reader.read_exact(&mut header).map_err(damaged)?;
    let end = match header[6] {
        1 => 10 + usize::from(u16::from_le_bytes([header[8], header[9]])),
        _ => 12 + u32::from_le_bytes([header[8], header[9], header[10], header[11]]) as usize,
    };
    if !(12..=MAX_HEADER).contains(&end) {
        return Err(damaged("the array's header has an impossible length"));
    }
    header.resize(end, 0);
    reader.read_exact(&mut header[12..]).map_err(damaged)?;

    let text = String::from_utf8_lossy(&header[10..]);
    if text.contains('[') || text.matches(['(', '{']).count() > 3 {
        return Err(fault("structured arrays are not supported")
            .help("save each column under its name: `numpy.savez(file, x=x, u=u)`"));
    }
    let shape = text.split(['(', ')']).nth(1).unwrap_or_default();
    let lengths = shape
        .split(',')
        .filter_map(|length| length.trim().parse::<usize>().ok());
    count_values(lengths.map(|length| length.max(1)))?;
    NpyFile::new(Cursor::new(header).chain(reader)).map_err(damaged)
}

fn squeezed(file: &NpyFile<impl Read>) -> Vec<usize> {
    file.shape()
        .iter()
        .filter(|&&length| length != 1)
        .map(|&length| length as usize)
        .collect()
}

fn load<R: Read>(file: NpyFile<R>) -> Result<Array> {
    fn convert<T: npyz::Deserialize>(
        file: NpyFile<impl Read>,
        to_f64: fn(T) -> f64,
    ) -> io::Result<Vec<f64>> {
        file.data()
            .map_err(io::Error::other)?
            .map(|value| value.map(to_f64))
            .collect()
    }

    let (shape, order, dtype) = (squeezed(&file), file.order(), file.dtype());
    let kind = match &dtype {
        DType::Plain(kind) => Some((kind.type_char(), kind.size_field())),
        _ => None,
    };
    // Reading on to the end lets the archive compare its checksum.
    let header = file.header().clone();
    let mut reader = file.into_inner();
    let file = NpyFile::with_header(header, &mut reader);
    let values = match kind {
        Some((TypeChar::Float, 8)) => convert::<f64>(file, f64::from),
        Some((TypeChar::Float, 4)) => convert::<f32>(file, f64::from),
        Some((TypeChar::Int, 8)) => convert::<i64>(file, |value| value as f64),
        Some((TypeChar::Int, 4)) => convert::<i32>(file, f64::from),
        Some((TypeChar::Int, 2)) => convert::<i16>(file, f64::from),
        Some((TypeChar::Int, 1)) => convert::<i8>(file, f64::from),
        Some((TypeChar::Uint, 8)) => convert::<u64>(file, |value| value as f64),
        Some((TypeChar::Uint, 4)) => convert::<u32>(file, f64::from),
        Some((TypeChar::Uint, 2)) => convert::<u16>(file, f64::from),
        Some((TypeChar::Uint, 1)) => convert::<u8>(file, f64::from),
        Some((TypeChar::Complex, _)) => return Err(fault("complex values are not supported yet")),
        _ => {
            return Err(fault(format!(
                "values of type {} are not supported",
                dtype.descr()
            ))
            .help("convert them with `.astype(float)`"));
        }
    };
    let mut values = values.map_err(damaged)?;
    reader.read(&mut [0]).map(drop).map_err(damaged)?;
    if order == Order::Fortran {
        let strides: Vec<usize> = (0..shape.len())
            .map(|i| shape[..i].iter().product())
            .collect();
        values = grid::gather(&values, &shape, &strides);
    }
    Ok(Array { shape, values })
}

fn damaged(cause: impl Display) -> Diagnostic {
    fault(format!("the file is damaged or cut short ({cause})"))
}
