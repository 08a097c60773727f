//! ParaView's time series: a list of `.vtu` files, one for each time, which lie beside it.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use super::embedding::Embedding;
use super::vtu::{Vtu, escape};
use super::{Chunk, Layout, Writer};
use crate::diagnostic::{Diagnostic, Result};
use crate::files::draft::{Draft, replaceable};
use crate::files::unwritable;
use crate::geometry::Kind;
use crate::results::usage;

const MAX_TIMES: usize = 10_000;

/// It takes rows in the order of their times.
pub struct Pvd<W> {
    out: W,
    path: PathBuf,
    /// That of one member.
    layout: Layout,
    embedding: Embedding,
    times: Vec<f64>,
    drafts: Vec<Draft>,
    /// The member of the last time.
    open: Option<Vtu<BufWriter<File>>>,
}

/// The layout of the rows that share a time.
pub fn one_time(layout: &Layout) -> Result<Layout> {
    let mut layout = layout.clone();
    if layout.axes[0].kind != Kind::Time {
        let message = "a `.pvd` file is a time series, and this problem has no time";
        return Err(usage(message, "end the name in `.vtu`"));
    }
    if let Some(count) = layout.axes[0].count.replace(1).filter(|&n| n > MAX_TIMES) {
        let message = format!("a series of {count} times is past the limit of {MAX_TIMES} files");
        let help = "ask for fewer times, or write one `.vtu` file";
        return Err(Diagnostic::error("limit", message).help(help));
    }
    Ok(layout)
}

/// `flow_0012.vtu` for `flow.pvd`.
fn member(path: &Path, index: usize) -> String {
    let stem = path.file_stem().unwrap_or_default().to_string_lossy();
    let stem = stem.replace(char::is_control, "_");
    format!("{stem}_{index:04}.vtu")
}

impl<W: Write> Pvd<W> {
    pub fn new(out: W, layout: &Layout, path: &Path) -> Result<Self> {
        let one = one_time(layout)?;
        for index in 0..layout.axes[0].count.unwrap_or(0) {
            let member = path.with_file_name(member(path, index));
            replaceable(&member).map_err(|cause| unwritable(&member, cause))?;
        }
        Ok(Self {
            out,
            path: path.to_owned(),
            embedding: Embedding::new(&one)?,
            layout: one,
            times: Vec::new(),
            drafts: Vec::new(),
            open: None,
        })
    }

    fn close(&mut self) -> io::Result<()> {
        self.open.take().map_or(Ok(()), |mut open| open.finish())
    }

    fn begin(&mut self, time: f64) -> io::Result<()> {
        self.close()?;
        let name = member(&self.path, self.times.len());
        let (draft, file) = Draft::create(&self.path.with_file_name(name))?;
        let (out, embedding) = (BufWriter::new(file), self.embedding.clone());
        self.open = Some(Vtu::new(out, &self.layout, embedding, draft.folder()));
        self.times.push(time);
        self.drafts.push(draft);
        Ok(())
    }
}

impl<W: Write> Writer for Pvd<W> {
    fn push(&mut self, chunk: &Chunk) -> io::Result<()> {
        let mut start = 0;
        for times in chunk.columns[0].chunk_by(|a, b| a == b) {
            if self.times.last() != Some(&times[0]) {
                self.begin(times[0])?;
            }
            let rows = chunk.slice(start..start + times.len());
            (self.open.iter_mut()).try_for_each(|open| open.push(&rows))?;
            start += times.len();
        }
        Ok(())
    }

    fn finish(&mut self) -> io::Result<()> {
        self.close()?;
        let out = &mut self.out;
        writeln!(out, r#"<?xml version="1.0"?>"#)?;
        writeln!(out, r#"<VTKFile type="Collection" version="0.1">"#)?;
        writeln!(out, "<Collection>")?;
        for (index, time) in self.times.iter().enumerate() {
            let file = escape(&member(&self.path, index));
            writeln!(
                out,
                r#"  <DataSet timestep="{time:?}" part="0" file="{file}"/>"#
            )?;
        }
        writeln!(out, "</Collection>\n</VTKFile>")?;
        out.flush()
    }

    fn members(&mut self) -> Vec<Draft> {
        std::mem::take(&mut self.drafts)
    }
}
