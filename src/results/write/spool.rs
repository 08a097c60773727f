//! Rows in, columns out, through a file that has no name.

use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use tempfile::SpooledTempFile;

/// A table of fewer bytes stays in memory.
const IN_MEMORY: usize = 1 << 22;

/// Each chunk lies in the file column by column, as little-endian numbers.
pub struct Spool {
    file: SpooledTempFile,
    folder: PathBuf,
    /// Where each chunk starts, and its rows.
    chunks: Vec<(u64, usize)>,
    rows: usize,
}

impl Spool {
    pub fn new(folder: &Path) -> Self {
        Self {
            file: tempfile::spooled_tempfile_in(IN_MEMORY, folder),
            folder: folder.to_owned(),
            chunks: Vec::new(),
            rows: 0,
        }
    }

    pub fn rows(&self) -> usize {
        self.rows
    }

    pub fn push(&mut self, columns: &[Vec<f64>], rows: usize) -> io::Result<()> {
        self.chunks.push((self.file.seek(SeekFrom::End(0))?, rows));
        self.rows += rows;
        let written = (columns.iter()).try_for_each(|column| write_numbers(&mut self.file, column));
        written.map_err(|cause| {
            let folder = self.folder.display();
            io::Error::other(format!("a temporary file in `{folder}`: {cause}"))
        })
    }

    /// Writes one column as little-endian numbers.
    pub fn copy(&mut self, column: usize, out: &mut impl Write) -> io::Result<()> {
        (0..self.chunks.len()).try_for_each(|chunk| out.write_all(&self.bytes(chunk, column)?))
    }

    /// Shows some columns of each chunk in turn.
    pub fn replay(
        &mut self,
        columns: &[usize],
        mut visit: impl FnMut(&[Vec<f64>]) -> io::Result<()>,
    ) -> io::Result<()> {
        for chunk in 0..self.chunks.len() {
            let mut values = Vec::new();
            for &column in columns {
                let bytes = self.bytes(chunk, column)?;
                let numbers = bytes.as_chunks().0.iter();
                values.push(numbers.map(|&bytes| f64::from_le_bytes(bytes)).collect());
            }
            visit(&values)?;
        }
        Ok(())
    }

    fn bytes(&mut self, chunk: usize, column: usize) -> io::Result<Vec<u8>> {
        let (start, rows) = self.chunks[chunk];
        let mut bytes = vec![0; 8 * rows];
        (self.file).seek(SeekFrom::Start(start + (column * bytes.len()) as u64))?;
        self.file.read_exact(&mut bytes)?;
        Ok(bytes)
    }
}

pub fn write_numbers(out: &mut impl Write, values: &[f64]) -> io::Result<()> {
    let bytes: Vec<_> = values.iter().map(|value| value.to_le_bytes()).collect();
    out.write_all(bytes.as_flattened())
}
