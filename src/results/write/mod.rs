//! Chunks of rows to files, one format a file.

mod cells;
mod csv;
mod embedding;
mod json;
mod npz;
mod pvd;
mod spool;
mod vtu;

use std::io::{self, BufWriter};
use std::ops::Range;
use std::path::{Path, PathBuf};

use super::{Chunk, Layout, Rows, usage};
use crate::diagnostic::Result;
use crate::files::draft::{self, Draft};
use crate::files::unwritable;
pub use csv::Csv;
use embedding::Embedding;
pub use json::Json;
use npz::Npz;
use pvd::Pvd;
use vtu::Vtu;

/// Nothing is written before the first chunk, so an early error leaves standard output empty.
pub trait Writer {
    fn push(&mut self, chunk: &Chunk) -> io::Result<()>;

    fn finish(&mut self) -> io::Result<()>;

    /// The other files that a finished one names.
    fn members(&mut self) -> Vec<Draft> {
        Vec::new()
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Format {
    Csv,
    Npz,
    Vtu,
    Pvd,
}

impl Format {
    /// Refuses a table that the format cannot hold.
    pub(super) fn check(self, layout: &Layout) -> Result<()> {
        match self {
            Self::Npz => npz::check(layout),
            _ if layout.rows == Rows::Shaped => Err(usage(
                "only a `.npz` file holds arrays with the shape of the grid",
                "leave out `--shaped`, or end the name in `.npz`",
            )),
            Self::Csv => Ok(()),
            Self::Vtu => Embedding::new(layout).map(drop),
            Self::Pvd => Embedding::new(&pvd::one_time(layout)?).map(drop),
        }
    }
}

/// A path that says its format, and at which a file can be written.
pub struct Target {
    path: PathBuf,
    pub format: Format,
}

/// A file in the making. Until [`finish`](Self::finish), what was at its path is untouched.
pub struct Output {
    path: PathBuf,
    writer: Box<dyn Writer>,
    draft: Draft,
}

impl Target {
    pub fn new(path: &Path) -> Result<Self> {
        let extension = path.extension().unwrap_or_default().to_ascii_lowercase();
        let format = match extension.to_str() {
            Some("csv") => Format::Csv,
            Some("npz") => Format::Npz,
            Some("vtu") => Format::Vtu,
            Some("pvd") => Format::Pvd,
            _ => {
                let name = path.display();
                return Err(usage(
                    format!("the name `{name}` does not say which format to write"),
                    "end it in `.csv`, `.npz`, `.vtu` or `.pvd`",
                ));
            }
        };
        Draft::create(path).map_err(|cause| unwritable(path, cause))?;
        Ok(Self {
            path: path.to_owned(),
            format,
        })
    }

    pub fn open(self, layout: &Layout) -> Result<Output> {
        let Self { path, format } = self;
        format.check(layout)?;
        let (draft, file) = Draft::create(&path).map_err(|cause| unwritable(&path, cause))?;
        let (out, folder) = (BufWriter::new(file), draft.folder());
        let writer: Box<dyn Writer> = match format {
            Format::Csv => Box::new(Csv::new(out, layout)),
            Format::Npz => Box::new(Npz::new(out, layout, folder)),
            Format::Vtu => Box::new(Vtu::new(out, layout, Embedding::new(layout)?, folder)),
            Format::Pvd => Box::new(Pvd::new(out, layout, &path)?),
        };
        Ok(Output {
            path,
            writer,
            draft,
        })
    }
}

impl Output {
    pub fn push(&mut self, chunk: &Chunk) -> Result<()> {
        (self.writer.push(chunk)).map_err(|cause| unwritable(&self.path, cause))
    }

    pub fn finish(mut self) -> Result<()> {
        let failed = |cause| unwritable(&self.path, cause);
        self.writer.finish().map_err(failed)?;
        let mut drafts = self.writer.members();
        drop(self.writer);
        drafts.push(self.draft);
        draft::publish(drafts).map_err(failed)
    }
}

/// The text of `count` rows in some parts, which are made side by side.
fn render<T: Send>(count: usize, part: impl Fn(Range<usize>) -> T + Sync) -> Vec<T> {
    use rayon::prelude::*;
    const PART: usize = 512;
    let starts = (0..count).into_par_iter().step_by(PART);
    starts.map(|at| part(at..count.min(at + PART))).collect()
}
