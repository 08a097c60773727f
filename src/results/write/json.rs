//! JSON with an array for each column.

use std::io::{self, Write};

use serde_json::json;

use super::spool::Spool;
use super::{Chunk, Layout, Writer, render};

/// The first column goes out as it comes, so a closed pipe shows at once. The others wait.
pub struct Json<W> {
    out: W,
    names: Vec<String>,
    spool: Spool,
}

impl<W: Write> Json<W> {
    pub fn new(out: W, layout: &Layout) -> Self {
        Self {
            out,
            names: layout.names.clone(),
            spool: Spool::new(&std::env::temp_dir()),
        }
    }
}

/// Some entries of an array, which `opens` with them or has others before.
fn entries(out: &mut impl Write, values: &[f64], opens: bool) -> io::Result<()> {
    let parts = render(values.len(), |rows| {
        let (mut text, mut digits) = (Vec::new(), ryu::Buffer::new());
        for row in rows {
            if row > 0 || !opens {
                text.extend_from_slice(b", ");
            }
            match values[row].is_finite() {
                true => text.extend(digits.format(values[row]).bytes()),
                false => text.extend(b"null"),
            }
        }
        text
    });
    parts.iter().try_for_each(|part| out.write_all(part))
}

impl<W: Write> Writer for Json<W> {
    fn push(&mut self, chunk: &Chunk) -> io::Result<()> {
        let opens = self.spool.rows() == 0;
        self.spool.push(&chunk.columns[1..], chunk.nodes.len())?;
        if opens {
            let name = json!(self.names[0]);
            write!(self.out, "{{\n  \"columns\": {{\n    {name}: [")?;
        }
        entries(&mut self.out, &chunk.columns[0], opens)?;
        self.out.flush()
    }

    fn finish(&mut self) -> io::Result<()> {
        for (column, name) in self.names[1..].iter().enumerate() {
            write!(self.out, "],\n    {}: [", json!(name))?;
            let mut opens = true;
            self.spool.replay(&[column], |values| {
                entries(&mut self.out, &values[0], std::mem::take(&mut opens))
            })?;
        }
        let count = self.spool.rows();
        writeln!(self.out, "]\n  }},\n  \"points\": {count}\n}}")?;
        self.out.flush()
    }
}
