//! Tables and grids from files.

mod arrays;
mod blocks;
pub mod clock;
mod columns;
mod delimited;
mod exports;
mod grid;
mod hdf5;
mod hdf5_layout;
mod heading;
mod interpolation;
mod labels;
mod layout;
mod marks;
mod matlab;
mod numpy;
mod request;
mod rows;
#[cfg(test)]
mod tests;
mod workbook;

use crate::diagnostic::{Diagnostic, Result};
use crate::files::foreign::{self, SAVE_AS};
use crate::files::number;
pub use blocks::Blocks;
pub use columns::Part;
pub use interpolation::{Interpolant, Interpolation, MAX_ARGUMENTS};
pub use request::{Column, File, Records, Request};

const MAX_VALUES: usize = 1_000_000_000;

/// Reads what `request` asks for. An error names the file and has no span.
pub fn read(request: &Request) -> Result<Records> {
    let name = request.file.name();
    let table = request
        .file
        .bytes()
        .and_then(|bytes| parse(&bytes, request));
    let mut table = table.map_err(|mut error| {
        error.message = format!("`{name}`: {}", error.message);
        error
    })?;
    for note in &mut table.notes {
        *note = format!("`{name}`: {note}");
    }
    Ok(table)
}

/// The content decides the format, since extensions such as `.dat` say nothing.
fn parse(bytes: &[u8], request: &Request) -> Result<Records> {
    let is_zip = bytes.starts_with(b"PK\x03\x04") || bytes.starts_with(b"PK\x05\x06");
    let is_workbook = is_zip && workbook::is_workbook(bytes);
    if let Some((kind, help)) = foreign::kind(bytes).filter(|_| !is_workbook) {
        return Err(fault(format!("this is {kind}, which cannot be read")).help(help));
    }
    if request.sheet.is_some() && !is_workbook {
        return Err(
            fault("`sheet` is for Excel workbooks, and this is none").help("remove `sheet`")
        );
    }
    let table = if is_workbook {
        workbook::read(bytes, request)?
    } else if is_zip {
        numpy::read_archive(bytes, request)?
    } else if bytes.starts_with(b"\x93NUMPY") {
        numpy::read_matrix(bytes, request)?
    } else if matlab::is_mat_file(bytes) {
        matlab::read(bytes, request)?
    } else if hdf5::start(bytes).is_some() {
        hdf5::read(bytes, false, request)?
    } else {
        delimited::read(bytes, request)?
    };
    check_finite(&table, request)?;
    Ok(table)
}

fn check_finite(table: &Records, request: &Request) -> Result<()> {
    if table.count == 0 {
        return Err(fault("there are no points"));
    }
    for (name, column) in request.coordinates.iter().zip(&table.coordinates) {
        if let Some(point) = column.iter().position(|value| !value.is_finite()) {
            let place = table.place(point);
            return Err(fault(format!(
                "{place} has no finite value for the coordinate `{name}`"
            )));
        }
    }
    for (name, column) in request.values.iter().zip(&table.values) {
        if let Some(point) = column.iter().flatten().position(|it| it.is_infinite()) {
            let message = format!("`{name}` is infinite in {}", table.place(point));
            return Err(fault(message).help("write NaN, or leave the cell empty, to drop a value"));
        }
    }
    Ok(())
}

/// The product of `factors`, if that many values may be held.
fn count_values(factors: impl IntoIterator<Item = usize>) -> Result<usize> {
    let count = factors.into_iter().fold(1, usize::saturating_mul);
    if count > MAX_VALUES {
        return Err(fault(format!(
            "{count} data values are more than the limit of 1 billion"
        )));
    }
    Ok(count)
}

fn fault(message: impl Into<String>) -> Diagnostic {
    Diagnostic::error("data", message.into())
}

fn damaged(cause: impl std::fmt::Display) -> Diagnostic {
    fault(format!("the file is damaged or cut short ({cause})"))
}
