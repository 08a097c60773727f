//! Bytes to text, and text to rows of cells.

use std::borrow::Cow;

use super::{SAVE_AS, fault, number};
use crate::diagnostic::Result;

/// Decodes UTF-8, UTF-16 or, failing those, Latin-1, and ends every line with `\n`.
pub fn decode(bytes: &[u8]) -> Result<Cow<'_, str>> {
    let utf16 = |bytes: &[u8], unit: fn([u8; 2]) -> u16| {
        let units: Vec<u16> = bytes.as_chunks().0.iter().map(|&pair| unit(pair)).collect();
        Cow::Owned(String::from_utf16_lossy(&units))
    };
    let mut text = match bytes {
        [0xff, 0xfe, ..] | [1..=255, 0, ..] => utf16(bytes, u16::from_le_bytes),
        [0xfe, 0xff, ..] | [0, 1..=255, ..] => utf16(bytes, u16::from_be_bytes),
        _ => {
            let bytes = bytes.strip_prefix(b"\xef\xbb\xbf").unwrap_or(bytes);
            let latin1 = || Cow::Owned(bytes.iter().map(|&byte| char::from(byte)).collect());
            std::str::from_utf8(bytes).map_or_else(|_| latin1(), Cow::Borrowed)
        }
    };
    if text.contains('\0') {
        return Err(
            fault("this is neither delimited text nor a NumPy, MATLAB or HDF5 file").help(SAVE_AS),
        );
    }
    if text.contains('\r') {
        text = text.replace("\r\n", "\n").replace('\r', "\n").into();
    }
    // Byte-order marks, zero-width spaces, and the end-of-file mark of DOS.
    const INVISIBLE: [char; 3] = ['\u{feff}', '\u{200b}', '\u{1a}'];
    if text.contains(INVISIBLE) {
        text = text.replace(INVISIBLE, "").into();
    }
    Ok(text)
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Separator {
    Character(char),
    /// Any run of spaces and tabs.
    Blanks,
}

#[derive(Clone)]
pub struct Row<'a> {
    /// Counted from 1.
    pub line: usize,
    /// The line starts with `#` or `%`, which is left out of the cells.
    pub comment: bool,
    pub cells: Vec<&'a str>,
}

impl Row<'_> {
    /// The number of cells, less the empty ones at the end.
    pub fn filled(&self) -> usize {
        self.cells
            .iter()
            .rposition(|cell| !cell.is_empty())
            .map_or(0, |last| last + 1)
    }
}

/// The rows that hold anything.
pub struct Rows<'a> {
    rest: &'a str,
    line: usize,
    separator: Separator,
}

impl<'a> Rows<'a> {
    pub fn new(text: &'a str, separator: Separator) -> Self {
        Self {
            rest: text,
            line: 1,
            separator,
        }
    }
}

impl<'a> Iterator for Rows<'a> {
    type Item = Row<'a>;

    fn next(&mut self) -> Option<Row<'a>> {
        while !self.rest.is_empty() {
            let (text, after) = self.rest.split_once('\n').unwrap_or((self.rest, ""));
            let start = text.trim_start();
            let comment = start.starts_with(['#', '%']) && !starts_with_error_cell(start);
            let text = if comment {
                start.trim_start_matches(['#', '%'])
            } else {
                text
            };
            let (cells, after) = match self.separator {
                Separator::Blanks => (words(text), after),
                Separator::Character(separator) if comment => (record(text, separator).0, after),
                Separator::Character(separator) => record(self.rest, separator),
            };
            let row = Row {
                line: self.line,
                comment,
                cells,
            };
            self.line += self.rest[..self.rest.len() - after.len()]
                .matches('\n')
                .count();
            self.rest = after;
            if row.filled() > 0 {
                return Some(row);
            }
        }
        None
    }
}

/// Whether a line starts with what a spreadsheet puts in a failed cell, which is no comment.
fn starts_with_error_cell(line: &str) -> bool {
    let cell = line
        .split([',', ';', '\t', '|', ' '])
        .next()
        .unwrap_or_default();
    let name = cell.trim_start_matches('#');
    let shouted = name.ends_with(['!', '?']) && !name.contains(char::is_lowercase);
    // `####` is a number too wide for its column.
    let too_wide = name.is_empty() && cell.len() > 2 && line[cell.len()..].starts_with([',', ';']);
    line.starts_with('#') && (shouted || too_wide || ["N/A", "NV", "N/D"].contains(&name))
}

/// The cells of the first record of `text`, and the text after it.
fn record(mut text: &str, separator: char) -> (Vec<&str>, &str) {
    let ends = [separator, '\n'];
    let mut cells = Vec::new();
    loop {
        let (cell, after) = quoted(text, ends)
            .unwrap_or_else(|| text.split_at(text.find(ends).unwrap_or(text.len())));
        cells.push(cell.trim());
        match after.strip_prefix(separator) {
            Some(next) => text = next,
            None => return (cells, after.strip_prefix('\n').unwrap_or(after)),
        }
    }
}

/// A cell in double quotes, which may hold separators and line ends. A stray quote opens none.
fn quoted(text: &str, ends: [char; 2]) -> Option<(&str, &str)> {
    let inside = text.trim_start_matches(' ').strip_prefix('"')?;
    let mut close = inside.find('"')?;
    while inside[close + 1..].starts_with('"') {
        close += 2 + inside[close + 2..].find('"')?;
    }
    let after = inside[close + 1..].trim_start_matches(' ');
    (after.is_empty() || after.starts_with(ends)).then_some((&inside[..close], after))
}

/// Whether text starts with a unit or an `@`. NumPy puts complex numbers in brackets too.
fn continues_heading(text: &str) -> bool {
    let word = || text.split_whitespace().next().unwrap_or_default();
    text.starts_with(['(', '[', '@']) && number::parse_complex(word()).is_none()
}

/// Splits at blanks, but keeps `"two words"` and `u (m/s) @ t=0, a=1` whole.
fn words(line: &str) -> Vec<&str> {
    let mut cells = Vec::new();
    let mut rest = line.trim();
    while !rest.is_empty() {
        let (mut depth, mut in_quotes, mut last) = (0usize, false, ' ');
        let mut end = rest.len();
        for (index, character) in rest.char_indices() {
            match character {
                '"' => in_quotes = !in_quotes,
                '(' | '[' => depth += 1,
                ')' | ']' => depth = depth.saturating_sub(1),
                _ => {}
            }
            if character.is_whitespace()
                && !last.is_whitespace()
                && depth == 0
                && !in_quotes
                && !matches!(last, '@' | ',')
                && !continues_heading(rest[index..].trim_start())
            {
                end = index;
                break;
            }
            last = character;
        }
        cells.push(rest[..end].trim_matches('"'));
        rest = rest[end..].trim_start();
    }
    cells
}
