//! CSV, with the shortest digits that read back to the same bits.

use std::io::{self, Write};

use super::{Chunk, Layout, Writer, render};
use crate::files::cells;

pub struct Csv<W> {
    out: W,
    header: Option<Vec<String>>,
}

impl<W: Write> Csv<W> {
    pub fn new(out: W, layout: &Layout) -> Self {
        let header = Some(layout.names.clone());
        Self { out, header }
    }
}

impl<W: Write> Writer for Csv<W> {
    fn push(&mut self, chunk: &Chunk) -> io::Result<()> {
        cells::write(&mut self.out, self.header.take())?;
        let parts = render(chunk.nodes.len(), |rows| {
            let (mut text, mut digits) = (csv::Writer::from_writer(Vec::new()), ryu::Buffer::new());
            for row in rows {
                for column in &chunk.columns {
                    text.write_field(digits.format(column[row]))?;
                }
                text.write_record(None::<&str>)?;
            }
            text.into_inner().map_err(|error| error.into_error())
        });
        (parts.into_iter()).try_for_each(|part| self.out.write_all(&part?))?;
        self.out.flush()
    }

    fn finish(&mut self) -> io::Result<()> {
        self.out.flush()
    }
}
