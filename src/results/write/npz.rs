//! NumPy's archive, with an array for each column.

use std::io::{self, Seek, Write};
use std::path::Path;

use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipWriter};

use super::spool::Spool;
use super::{Chunk, Layout, Rows, Writer};
use crate::diagnostic::Result;
use crate::results::usage;

pub struct Npz<W> {
    out: W,
    layout: Layout,
    spool: Spool,
}

/// A name stays as it is, slashes included, so that `numpy.load(file)["u/2"]` finds it.
pub fn check(layout: &Layout) -> Result<()> {
    const MAX_NAME: usize = 65_000;
    let climbs = |name: &str| name.split(['/', '\\']).any(|part| part == "..");
    let fault = layout.names.iter().find_map(|name| match name {
        _ if name.len() > MAX_NAME => Some(format!("be longer than {MAX_NAME} bytes")),
        _ if climbs(name) => Some("hold `/..`".to_owned()),
        _ => None,
    });
    fault.map_or(Ok(()), |fault| {
        let message = format!("a name in a `.npz` file cannot {fault}");
        Err(usage(message, "shorten the expression, or write `.csv`"))
    })
}

impl<W: Write + Seek> Npz<W> {
    pub fn new(out: W, layout: &Layout, folder: &Path) -> Self {
        Self {
            out,
            layout: layout.clone(),
            spool: Spool::new(folder),
        }
    }

    /// That of version 1.0 of `.npy`, whose numbers start at a multiple of 64 bytes.
    fn header(&self) -> Vec<u8> {
        let varying = self.layout.axes.iter().filter(|axis| axis.varies());
        let mut shape: Vec<usize> = varying.filter_map(|axis| axis.count).collect();
        if self.layout.rows != Rows::Shaped || shape.is_empty() {
            shape = vec![self.spool.rows()];
        }
        let shape: String = shape.iter().map(|length| format!("{length}, ")).collect();
        let text = format!("{{'descr': '<f8', 'fortran_order': False, 'shape': ({shape}), }}");
        let length = (text.len() + 11).next_multiple_of(64) - 10;
        let mut header = b"\x93NUMPY\x01\x00".to_vec();
        header.extend((length as u16).to_le_bytes());
        header.extend(format!("{text:<0$}\n", length - 1).bytes());
        header
    }
}

impl<W: Write + Seek> Writer for Npz<W> {
    fn push(&mut self, chunk: &Chunk) -> io::Result<()> {
        self.spool.push(&chunk.columns, chunk.nodes.len())
    }

    fn finish(&mut self) -> io::Result<()> {
        let header = self.header();
        let options = SimpleFileOptions::default()
            .compression_method(CompressionMethod::Stored)
            .large_file(8 * self.spool.rows() > i32::MAX as usize);
        let mut archive = ZipWriter::new(&mut self.out);
        for (column, name) in self.layout.names.iter().enumerate() {
            archive.start_file(format!("{name}.npy"), options)?;
            archive.write_all(&header)?;
            self.spool.copy(column, &mut archive)?;
        }
        archive.finish()?.flush()
    }
}
