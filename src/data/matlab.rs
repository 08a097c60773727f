//! MATLAB 5 files, which `save` writes unless it is given `-v7.3`.

use std::borrow::Cow;
use std::io::Read;
use std::ops::Range;
use std::rc::Rc;

use flate2::read::ZlibDecoder;

use super::arrays::{self, Encoding, Entry, Kind, Numbers};
use super::{Records, Request, count_values, damaged, fault, hdf5};
use crate::diagnostic::{Diagnostic, Result};

const HEADER: usize = 128;
const TAG: usize = 8;
/// The types of elements.
const MATRIX: u32 = 14;
const COMPRESSED: u32 = 15;
/// The classes of variables.
const STRUCTURE: u32 = 2;
const NUMERIC: std::ops::RangeInclusive<u32> = 6..=15;
const OPAQUE: u32 = 17;
/// Enough of a variable to hold its class, shape and name.
const HEAD: u64 = 4096;
const MAX_DEPTH: usize = 16;

/// Text may have the word MATLAB for a title, and other programs write headers of their own.
pub fn is_mat_file(bytes: &[u8]) -> bool {
    let version = bytes.get(HEADER - 4..HEADER);
    matches!(version, Some(b"\0\x01IM" | b"\x01\0MI"))
        || matches!(bytes.get(..14), Some(b"MATLAB 5.0 MAT" | b"MATLAB 7.3 MAT"))
}

pub fn read(bytes: &[u8], request: &Request) -> Result<Records> {
    let big_endian = match bytes.get(HEADER - 4..HEADER) {
        Some(b"\0\x01IM") => false,
        Some(b"\x01\0MI") => true,
        Some(b"\0\x02IM" | b"\x02\0MI") => return hdf5::read(bytes, true, request),
        _ => return Err(damaged("its MATLAB header states no known version")),
    };
    let mut file = Variables {
        big_endian,
        entries: Vec::new(),
        contents: Vec::new(),
    };
    let mut elements = file.elements(&bytes[HEADER..]);
    while !elements.rest.is_empty() {
        match elements.next()? {
            (MATRIX, body) => file.list(Content::Plain(body), None, 0)?,
            (COMPRESSED, stream) => file.list(Content::Compressed(stream), None, 0)?,
            _ => return Err(damaged("it holds something that is no variable")),
        }
    }
    arrays::read(request, &file.entries, |index| file.load(index))
}

pub fn not_numeric() -> Diagnostic {
    fault("it is not a full array of numbers")
        .help("save each quantity as a matrix of its own, with `full`, `table2array` or `cell2mat`")
}

/// The variables of a file. A single structure counts as its fields.
struct Variables<'a> {
    big_endian: bool,
    entries: Vec<Entry>,
    contents: Vec<Content<'a>>,
}

enum Content<'a> {
    Plain(&'a [u8]),
    /// A field, within the bytes of its outermost structure.
    Field(Rc<Vec<u8>>, Range<usize>),
    Compressed(&'a [u8]),
}

/// What comes before a variable's values.
struct Head {
    class: u32,
    complex: bool,
    shape: Vec<usize>,
    name: String,
}

impl<'a> Variables<'a> {
    fn elements<'b>(&self, rest: &'b [u8]) -> Elements<'b> {
        let big_endian = self.big_endian;
        Elements { rest, big_endian }
    }

    /// A field of a structure has no name of its own, and gets `path`.
    fn list(&mut self, content: Content<'a>, path: Option<String>, depth: usize) -> Result<()> {
        let head = self.elements(&content.body(HEAD)?).head()?;
        let name = path.unwrap_or(head.name);
        let single = head.shape.iter().all(|&length| length == 1);
        if head.class == STRUCTURE && single && depth < MAX_DEPTH {
            let (whole, own) = match content {
                Content::Field(whole, own) => (whole, own),
                _ => {
                    let body = content.body(u32::MAX.into())?.into_owned();
                    let own = 0..body.len();
                    (Rc::new(body), own)
                }
            };
            return self.list_fields(&whole, own, &name, depth);
        }
        // MATLAB keeps the insides of objects in a variable without a name.
        if !name.is_empty() {
            let numeric = NUMERIC.contains(&head.class);
            let shape = if numeric { head.shape } else { Vec::new() };
            self.entries.push(Entry {
                name,
                shape,
                ..Entry::default()
            });
            self.contents.push(content);
        }
        Ok(())
    }

    fn list_fields(
        &mut self,
        whole: &Rc<Vec<u8>>,
        own: Range<usize>,
        name: &str,
        depth: usize,
    ) -> Result<()> {
        let mut elements = self.elements(&whole[own]);
        elements.head()?;
        let length = elements.numbers()?.first().map_or(0, |&n| n as usize);
        for field in elements.next()?.1.chunks(length.max(1)) {
            let (_, body) = elements.next()?;
            // A field that was never set has no content.
            if !body.is_empty() {
                let path = format!("{name}.{}", text(field));
                let start = body.as_ptr().addr() - whole.as_ptr().addr();
                let content = Content::Field(Rc::clone(whole), start..start + body.len());
                self.list(content, Some(path), depth + 1)?;
            }
        }
        Ok(())
    }

    fn load(&self, index: usize) -> Result<Numbers> {
        let count = count_values(self.entries[index].shape.iter().copied())?;
        let body = self.contents[index].body(HEAD + 16 * count as u64)?;
        let mut elements = self.elements(&body);
        let head = elements.head()?;
        if !NUMERIC.contains(&head.class) {
            return Err(not_numeric());
        }
        let mut part = || match elements.numbers()? {
            values if values.len() == count => Ok(values),
            _ => Err(damaged("its values do not fill its shape")),
        };
        let real = part()?;
        let imaginary = if head.complex { part()? } else { Vec::new() };
        Ok(Numbers::column_major(head.shape, &real, &imaginary))
    }
}

impl Content<'_> {
    /// What is inside the variable's element, of which no more than `most` bytes are inflated.
    fn body(&self, most: u64) -> Result<Cow<'_, [u8]>> {
        match self {
            Content::Plain(body) => Ok(Cow::Borrowed(body)),
            Content::Field(whole, own) => Ok(Cow::Borrowed(&whole[own.clone()])),
            Content::Compressed(stream) => {
                let (mut decoder, mut body) = (ZlibDecoder::new(*stream), Vec::new());
                decoder.read_exact(&mut [0; TAG]).map_err(damaged)?;
                decoder.take(most).read_to_end(&mut body).map_err(damaged)?;
                Ok(body.into())
            }
        }
    }
}

/// A run of elements, each a type, a length and that many bytes.
struct Elements<'a> {
    rest: &'a [u8],
    big_endian: bool,
}

impl<'a> Elements<'a> {
    fn next(&mut self) -> Result<(u32, &'a [u8])> {
        let short = || damaged("a variable ends early");
        let [first, second, ..] = *self.rest.as_chunks().0 else {
            return Err(short());
        };
        let [first, second] = [first, second].map(match self.big_endian {
            true => u32::from_be_bytes,
            false => u32::from_le_bytes,
        });
        // Up to four bytes of data take the place of the length, which joins the type.
        let (kind, start, length) = match first >> 16 {
            0 => (first, TAG, second as usize),
            length => (first & 0xffff, TAG / 2, length as usize),
        };
        let data = self.rest[start..].get(..length).ok_or_else(short)?;
        let alignment = if kind == COMPRESSED { 1 } else { 8 };
        let end = (start + length).next_multiple_of(alignment);
        self.rest = self.rest.get(end..).unwrap_or_default();
        Ok((kind, data))
    }

    /// MATLAB stores doubles in the smallest type that holds them, whatever the variable's class.
    fn numbers(&mut self) -> Result<Vec<f64>> {
        let (code, data) = self.next()?;
        let (kind, size) = match code {
            1 => (Kind::Signed, 1),
            2 => (Kind::Unsigned, 1),
            3 => (Kind::Signed, 2),
            4 => (Kind::Unsigned, 2),
            5 => (Kind::Signed, 4),
            6 => (Kind::Unsigned, 4),
            7 => (Kind::Float, 4),
            9 => (Kind::Float, 8),
            12 => (Kind::Signed, 8),
            13 => (Kind::Unsigned, 8),
            _ => return Err(damaged("numbers have an unknown type")),
        };
        let encoding = Encoding {
            kind,
            size,
            big_endian: self.big_endian,
        };
        encoding.decode(data, 0, size).ok_or_else(not_numeric)
    }

    fn head(&mut self) -> Result<Head> {
        let flags = self.numbers()?.first().map_or(0, |&flags| flags as u32);
        let class = flags & 0xff;
        let shape = match class {
            OPAQUE => Vec::new(),
            _ => self.numbers()?.iter().map(|&n| n as usize).collect(),
        };
        Ok(Head {
            class,
            complex: flags & 0x800 != 0,
            shape,
            name: text(self.next()?.1),
        })
    }
}

fn text(bytes: &[u8]) -> String {
    let before_nul = bytes.split(|&byte| byte == 0).next().unwrap_or_default();
    String::from_utf8_lossy(before_nul).into_owned()
}
