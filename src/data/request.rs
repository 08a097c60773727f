//! What a statement asks of a data file, and what it gets.

use std::path::PathBuf;
use std::sync::Arc;

use crate::diagnostic::{Diagnostic, Result};

/// Where the data are.
#[derive(Clone, Debug, PartialEq)]
pub enum File {
    Path(PathBuf),
    /// Data that came with the binary or with a model, or that have been read already.
    Embedded {
        name: String,
        bytes: Arc<[u8]>,
    },
}

/// One entry of `{ columns = { u = "usol", x = 1 } }`.
#[derive(Clone, Debug, PartialEq)]
pub enum Column {
    Name(String),
    /// Counted from 1.
    Position(usize),
}

/// The quantities to read from a file, in the spec's names.
#[derive(Clone, Debug, PartialEq)]
pub struct Request {
    pub file: File,
    /// Each must come from the file or from `at`.
    pub coordinates: Vec<String>,
    pub values: Vec<String>,
    /// Whether some of `values` may be absent, as in a `reference` that names no field.
    pub any_values: bool,
    /// For each of `values`, the coordinates that it does not depend on; empty if all matter.
    pub lacks: Vec<Vec<usize>>,
    pub columns: Vec<(String, Column)>,
    /// Coordinates that the file lacks.
    pub at: Vec<(String, f64)>,
    /// The coordinate along each axis of a gridded array; empty to match them by length.
    pub axes: Vec<String>,
    /// Of a workbook.
    pub sheet: Option<Column>,
    /// How to read the first coordinate, which is time, from dates.
    pub clock: Option<super::clock::Clock>,
    /// The file came with a stored model. If it has a row that may be data or not, that model was
    /// trained without the doubtful rows, so they are skipped and not refused.
    pub stored: bool,
}

/// The points of a file and the values there.
#[derive(Clone, Debug, Default)]
pub struct Records {
    pub count: usize,
    /// One column for each of `Request::coordinates`; all finite.
    pub coordinates: Vec<Vec<f64>>,
    /// The coordinates that neither the file has nor its values need. Their columns hold 0.
    pub absent: Vec<usize>,
    /// One for each of `Request::values`: `None` if the file lacks it, NaN in an empty cell.
    pub values: Vec<Option<Vec<f64>>>,
    /// The line of each point, for text files.
    pub lines: Vec<usize>,
    /// What the user should be told, such as a column matched by ignoring case.
    pub notes: Vec<String>,
}

impl Request {
    pub fn new(file: File, coordinates: Vec<String>, values: Vec<String>) -> Self {
        Self {
            file,
            coordinates,
            values,
            any_values: false,
            lacks: Vec::new(),
            columns: Vec::new(),
            at: Vec::new(),
            axes: Vec::new(),
            sheet: None,
            clock: None,
            stored: false,
        }
    }

    pub(super) fn lacks(&self, value: usize, coordinate: usize) -> bool {
        (self.lacks.get(value)).is_some_and(|lacks| lacks.contains(&coordinate))
    }
}

impl Records {
    /// Where a point stands in its file, as `row 7`.
    pub fn place(&self, point: usize) -> String {
        match self.lines.get(point) {
            Some(line) => format!("row {line}"),
            None => format!("point {}", point + 1),
        }
    }
}

impl File {
    pub fn name(&self) -> String {
        match self {
            File::Path(path) => path.display().to_string(),
            File::Embedded { name, .. } => name.clone(),
        }
    }

    pub fn bytes(&self) -> Result<Arc<[u8]>> {
        match self {
            File::Embedded { bytes, .. } => Ok(bytes.clone()),
            File::Path(path) => std::fs::read(path)
                .map(Arc::from)
                .map_err(|cause| Diagnostic::error("data", format!("cannot be read: {cause}"))),
        }
    }
}
