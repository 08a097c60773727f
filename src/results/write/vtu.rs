//! VTK's XML file of an unstructured grid, with its arrays appended as raw bytes.

use std::io::{self, Read, Write};
use std::path::Path;

use super::cells::Cells;
use super::embedding::Embedding;
use super::spool::{Spool, write_numbers};
use super::{Chunk, Layout, Writer};

pub struct Vtu<W> {
    out: W,
    layout: Layout,
    embedding: Embedding,
    cells: Cells,
    spool: Spool,
}

struct Array {
    /// The element that holds it.
    section: &'static str,
    name: String,
    content: Content,
}

enum Content {
    Column(usize),
    /// Of these columns.
    Vector(Vec<usize>),
    Points,
    Connectivity,
    Offsets,
    Types,
}

impl<W: Write> Vtu<W> {
    pub fn new(out: W, layout: &Layout, embedding: Embedding, folder: &Path) -> Self {
        Self {
            out,
            layout: layout.clone(),
            cells: Cells::new(layout, &embedding.slots),
            embedding,
            spool: Spool::new(folder),
        }
    }

    fn arrays(&self) -> Vec<Array> {
        let array = |section, name: &str, content| Array {
            section,
            name: escape(name),
            content,
        };
        let mut arrays = Vec::new();
        for (column, name) in self.layout.names.iter().enumerate() {
            arrays.push(array("PointData", name, Content::Column(column)));
        }
        for (name, columns) in self.embedding.vectors(&self.layout) {
            arrays.push(array("PointData", &name, Content::Vector(columns)));
        }
        arrays.extend([
            array("Points", "Points", Content::Points),
            array("Cells", "connectivity", Content::Connectivity),
            array("Cells", "offsets", Content::Offsets),
            array("Cells", "types", Content::Types),
        ]);
        arrays
    }

    /// The bytes of a point's number.
    fn index_width(&self, cells: usize) -> usize {
        let largest = self.spool.rows().max(cells * self.cells.corners());
        if largest > i32::MAX as usize { 8 } else { 4 }
    }

    /// The attributes that give an array's type, and its length in bytes.
    fn describe(&self, content: &Content, cells: usize) -> (String, usize) {
        let (points, width) = (self.spool.rows(), self.index_width(cells));
        let index = format!(r#"type="Int{}""#, 8 * width);
        match content {
            Content::Column(_) => (r#"type="Float64""#.into(), 8 * points),
            Content::Vector(_) | Content::Points => (
                r#"type="Float64" NumberOfComponents="3""#.into(),
                24 * points,
            ),
            Content::Connectivity => (index, width * cells * self.cells.corners()),
            Content::Offsets => (index, width * cells),
            Content::Types => (r#"type="UInt8""#.into(), cells),
        }
    }

    /// The XML before the bytes. These come in the reverse order: meshio rewrites offsets as it
    /// reads, and would otherwise take a rewritten one for that of a later array.
    fn head(&self, arrays: &[Array], cells: usize) -> String {
        let size = |array: &Array| 8 + self.describe(&array.content, cells).1;
        let mut offset: usize = arrays.iter().map(size).sum();
        let points = self.spool.rows();
        let mut xml = format!(
            r#"<?xml version="1.0"?>
<VTKFile type="UnstructuredGrid" version="1.0" byte_order="LittleEndian" header_type="UInt64">
<UnstructuredGrid>
<Piece NumberOfPoints="{points}" NumberOfCells="{cells}">
"#
        );
        for arrays in arrays.chunk_by(|a, b| a.section == b.section) {
            let section = arrays[0].section;
            xml += &format!("<{section}{}>\n", self.active(arrays));
            for array in arrays {
                offset -= size(array);
                let (kind, name) = (self.describe(&array.content, cells).0, &array.name);
                xml += &format!(
                    "  <DataArray {kind} Name=\"{name}\" format=\"appended\" offset=\"{offset}\"/>\n"
                );
            }
            xml += &format!("</{section}>\n");
        }
        xml + "</Piece>\n</UnstructuredGrid>\n<AppendedData encoding=\"raw\">\n_"
    }

    /// The attributes that name the arrays which a viewer shows first.
    fn active(&self, arrays: &[Array]) -> String {
        let first = self.layout.axes.len();
        let scalar =
            (arrays.iter()).find(|a| matches!(a.content, Content::Column(c) if c == first));
        let vector = (arrays.iter()).find(|a| matches!(a.content, Content::Vector(_)));
        let named = [("Scalars", scalar), ("Vectors", vector)].into_iter();
        (named.filter_map(|(key, array)| Some(format!(" {key}=\"{}\"", array?.name)))).collect()
    }

    fn append(&mut self, content: &Content, cells: usize) -> io::Result<()> {
        let (width, length) = (self.index_width(cells), self.describe(content, cells).1);
        let out = &mut self.out;
        out.write_all(&(length as u64).to_le_bytes())?;
        let mut index = |index: usize| match width {
            4 => out.write_all(&(index as u32).to_le_bytes()),
            _ => out.write_all(&(index as u64).to_le_bytes()),
        };
        match content {
            Content::Column(column) => self.spool.copy(*column, out),
            Content::Vector(columns) => self.append_triples(columns),
            Content::Points => self.append_triples(&[]),
            Content::Connectivity => {
                (self.cells).visit(|points| points.iter().try_for_each(|&point| index(point)))
            }
            Content::Offsets => (1..=cells).try_for_each(|cell| index(cell * self.cells.corners())),
            Content::Types => {
                io::copy(&mut io::repeat(self.cells.kind()).take(cells as u64), out).map(drop)
            }
        }
    }

    /// The vectors of these columns or, with none, the points.
    fn append_triples(&mut self, vector: &[usize]) -> io::Result<()> {
        let (embedding, slots) = (&self.embedding, &self.embedding.slots);
        // The first column gives the number of rows, which nothing else does for a lone point.
        let columns = [&[0], slots.as_slice(), vector].concat();
        self.spool.replay(&columns, |values| {
            let (place, components) = values[1..].split_at(slots.len());
            let at = |row: usize| {
                let triple = |columns: &[Vec<f64>]| {
                    [0, 1, 2].map(|index| columns.get(index).map_or(0.0, |column| column[row]))
                };
                match components {
                    [] => embedding.point(triple(place)),
                    _ => embedding.vector(triple(place), triple(components)),
                }
            };
            let triples: Vec<_> = (0..values[0].len()).map(at).collect();
            write_numbers(&mut self.out, triples.as_flattened())
        })
    }
}

impl<W: Write> Writer for Vtu<W> {
    fn push(&mut self, chunk: &Chunk) -> io::Result<()> {
        self.cells.add_points(&chunk.nodes);
        self.spool.push(&chunk.columns, chunk.nodes.len())
    }

    fn finish(&mut self) -> io::Result<()> {
        let (arrays, cells) = (self.arrays(), self.cells.settle()?);
        let head = self.head(&arrays, cells);
        self.out.write_all(head.as_bytes())?;
        for array in arrays.iter().rev() {
            self.append(&array.content, cells)?;
        }
        self.out.write_all(b"\n</AppendedData>\n</VTKFile>\n")?;
        self.out.flush()
    }
}

/// The text of an attribute. What XML cannot hold at all becomes U+FFFD.
pub fn escape(text: &str) -> String {
    let escaped = |character: char| match character {
        '&' | '<' | '>' | '"' | '\t' | '\n' | '\r' => format!("&#{};", u32::from(character)),
        '\0'..' ' | '\u{fffe}' | '\u{ffff}' => char::REPLACEMENT_CHARACTER.to_string(),
        _ => character.to_string(),
    };
    text.chars().map(escaped).collect()
}
