//! CSV, with the shortest digits that read back to the same bits.

use std::io::{self, Write};

use super::{Chunk, Layout, Writer, render};

pub struct Csv<W> {
    out: W,
    header: Option<String>,
}

impl<W: Write> Csv<W> {
    pub fn new(out: W, layout: &Layout) -> Self {
        let names: Vec<_> = layout.names.iter().map(|name| cell(name)).collect();
        Self {
            out,
            header: Some(names.join(",")),
        }
    }
}

/// A leading sign stays as it is, since scripts find `-u_x` by that name.
fn cell(name: &str) -> String {
    let as_text = if name.starts_with(['=', '@']) {
        "'"
    } else {
        ""
    };
    if name.contains([',', '"', '\n', '\r']) {
        format!("\"{as_text}{}\"", name.replace('"', "\"\""))
    } else {
        format!("{as_text}{name}")
    }
}

impl<W: Write> Writer for Csv<W> {
    fn push(&mut self, chunk: &Chunk) -> io::Result<()> {
        if let Some(header) = self.header.take() {
            writeln!(self.out, "{header}")?;
        }
        let parts = render(chunk.nodes.len(), |row, text| {
            let mut digits = ryu::Buffer::new();
            for column in &chunk.columns {
                text.extend_from_slice(digits.format(column[row]).as_bytes());
                text.push(b',');
            }
            text.pop();
            text.push(b'\n');
        });
        parts.iter().try_for_each(|part| self.out.write_all(part))?;
        self.out.flush()
    }

    fn finish(&mut self) -> io::Result<()> {
        self.out.flush()
    }
}
