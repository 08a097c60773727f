//! A file's points, a block at a time.
//!
//! Each block of a large text file goes to [`read`] behind a copy of the file's first lines, which
//! decide the separator and the header. So a file means the same in blocks as it does whole.

use std::collections::VecDeque;
use std::fs;
use std::io::Read;

use rayon::prelude::*;

use super::{File, Records, Request, fault, read};
use crate::diagnostic::Result;

const BLOCK: usize = 1 << 20;
/// Blocks that are parsed side by side.
const AT_ONCE: usize = 8;
/// More points than the reader looks at for the layout.
const HEAD_POINTS: usize = 256;

pub struct Blocks {
    ready: VecDeque<Records>,
    /// None if the file has been read whole.
    rest: Option<Rest>,
}

/// A text file after its first lines.
struct Rest {
    request: Request,
    file: fs::File,
    head: Vec<u8>,
    head_points: usize,
    /// Bytes that are read and not yet in a block.
    pending: Vec<u8>,
    /// The lines between the head and `pending`.
    passed: usize,
}

impl Blocks {
    /// `request` asks for coordinates alone.
    pub fn open(request: Request) -> Result<Self> {
        let (first, rest) = match Rest::open(&request) {
            Some((first, rest)) => (first, Some(rest)),
            None => (read(&request)?, None),
        };
        Ok(Self {
            ready: [first].into(),
            rest,
        })
    }

    /// Whether the first block is the only one.
    pub fn is_whole(&self) -> bool {
        self.rest.is_none()
    }

    pub fn next_block(&mut self) -> Result<Option<Records>> {
        if let (true, Some(rest)) = (self.ready.is_empty(), &mut self.rest) {
            let mut blocks = Vec::new();
            while blocks.len() < AT_ONCE.min(rayon::current_num_threads())
                && let Some(block) = rest.take()?
            {
                blocks.push(block);
            }
            let parse = |(passed, block): &(usize, Vec<u8>)| rest.parse(block, *passed);
            let tables: Vec<_> = blocks.par_iter().map(parse).collect();
            self.ready = tables.into_iter().collect::<Result<_>>()?;
        }
        Ok(self.ready.pop_front())
    }
}

impl Rest {
    /// The points of the first lines too. None for a file that is small, binary, UTF-16 or faulty.
    fn open(request: &Request) -> Option<(Records, Self)> {
        let File::Path(path) = &request.file else {
            return None;
        };
        let is_large = |about: &fs::Metadata| about.is_file() && about.len() > BLOCK as u64;
        fs::metadata(path).ok().filter(is_large)?;
        let mut rest = Self {
            request: request.clone(),
            file: fs::File::open(path).ok()?,
            head: Vec::new(),
            head_points: 0,
            pending: Vec::new(),
            passed: 0,
        };
        for more in [BLOCK / 64, BLOCK / 8, BLOCK, 32 * BLOCK] {
            if rest.fill(more).ok()? < more || rest.pending.contains(&0) {
                return None;
            }
            let end = whole_rows(&rest.pending);
            if let Ok(table) = rest.read(&[&rest.pending[..end]])
                && table.lines.len() >= HEAD_POINTS
            {
                rest.head = rest.pending.drain(..end).collect();
                rest.head_points = table.count;
                return Some((table, rest));
            }
        }
        None
    }

    fn fill(&mut self, more: usize) -> Result<usize> {
        let name = self.request.file.name();
        let read = (&self.file)
            .take(more as u64)
            .read_to_end(&mut self.pending);
        read.map_err(|cause| fault(format!("`{name}`: cannot be read: {cause}")))
    }

    /// The next block, after the number of lines between the head and it.
    fn take(&mut self) -> Result<Option<(usize, Vec<u8>)>> {
        let mut end = 0;
        while end == 0 {
            let more = BLOCK.max(4 * self.head.len()).max(self.pending.len());
            if self.fill(more)? == more {
                end = whole_rows(&self.pending);
            } else if self.pending.is_empty() {
                return Ok(None);
            } else {
                end = self.pending.len();
            }
        }
        let after = self.pending.split_off(end);
        let block = std::mem::replace(&mut self.pending, after);
        let passed = self.passed;
        self.passed += count_lines(&block);
        Ok(Some((passed, block)))
    }

    fn parse(&self, block: &[u8], passed: usize) -> Result<Records> {
        // Blank lines in place of those passed give an error its true row.
        let placed = |error| {
            let again = self.read(&[&self.head, &vec![b'\n'; passed], block]);
            again.err().unwrap_or(error)
        };
        let mut table = self.read(&[&self.head, block]).map_err(placed)?;
        let head = self.head_points.min(table.count);
        for column in &mut table.coordinates {
            column.drain(..head);
        }
        table.lines = (table.lines.iter().skip(head).map(|line| line + passed)).collect();
        table.count -= head;
        table.notes.clear();
        Ok(table)
    }

    fn read(&self, parts: &[&[u8]]) -> Result<Records> {
        let file = File::Embedded {
            name: self.request.file.name(),
            bytes: parts.concat().into(),
        };
        read(&Request {
            file,
            ..self.request.clone()
        })
    }
}

/// The length up to the last line end outside quotes or, after a stray quote, up to the last of all.
fn whole_rows(text: &[u8]) -> usize {
    let (mut quoted, mut outside, mut any) = (false, None, 0);
    for (index, &byte) in text.iter().enumerate() {
        quoted ^= byte == b'"';
        if byte == b'\n' {
            any = index + 1;
            if !quoted {
                outside = Some(any);
            }
        }
    }
    outside.unwrap_or(any)
}

fn count_lines(text: &[u8]) -> usize {
    let ends_line = |&(index, &byte): &(usize, &u8)| {
        byte == b'\n' || (byte == b'\r' && text.get(index + 1) != Some(&b'\n'))
    };
    text.iter().enumerate().filter(ends_line).count()
}
