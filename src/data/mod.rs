//! Tables and grids from and to files.

mod request;

use std::io::Write;
use std::path::Path;

use crate::diagnostic::Result;
pub use request::{Column, File, Request, Table};

/// Reads what `request` asks for. An error names the file and has no span.
pub fn read(_request: &Request) -> Result<Table> {
    todo!()
}

/// Writes equally long columns as CSV, with every digit.
pub fn write_csv(_out: impl Write, _columns: &[(&str, &[f64])]) -> std::io::Result<()> {
    todo!()
}

/// Writes columns to a `.csv` or `.npz` file, as its extension says.
pub fn write(_path: &Path, _columns: &[(&str, &[f64])]) -> Result<()> {
    todo!()
}
