//! Text to rows of cells.

use std::io::{Cursor, SeekFrom};

use super::number;
use crate::files::cells::unescaped;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Separator {
    Character(char),
    /// Any run of spaces and tabs.
    Blanks,
}

#[derive(Clone)]
pub struct Row {
    /// Counted from 1.
    pub line: usize,
    /// The line starts with `#`, `%`, `!` or `//`, which is left out of the cells.
    pub comment: bool,
    /// The first sign of the comment mark, if no space follows it: `#A1` may be a label.
    pub joined_mark: Option<char>,
    /// The first cell is in quotes and the last is not.
    starts_quoted: bool,
    pub cells: Vec<String>,
}

impl Row {
    /// Empty past the end of the row.
    pub fn cell(&self, column: usize) -> &str {
        self.cells.get(column).map_or("", String::as_str)
    }

    /// The number of cells, less the empty ones at the end.
    pub fn filled(&self) -> usize {
        self.cells
            .iter()
            .rposition(|cell| !cell.is_empty())
            .map_or(0, |last| last + 1)
    }

    /// Whether the first cell could be the name of a row, as R writes it.
    pub fn is_named(&self) -> bool {
        let is_word = |cell: &String| !number::is_missing(cell) && !number::resembles_number(cell);
        self.starts_quoted || self.cells.first().is_some_and(is_word)
    }

    /// Splits a header that is one cell into `count`, if some separator does that. `numpy.savetxt`
    /// writes its header as it is given, and Fluent puts brackets around its own.
    pub fn split_into(&mut self, count: usize) {
        let [whole] = &self.cells[..] else { return };
        let bracketed = whole.strip_prefix('(').and_then(|it| it.strip_suffix(')'));
        let bracketed = bracketed.filter(|inside| inside.starts_with('"'));
        let Some(text) = bracketed.or(self.comment.then_some(whole.as_str())) else {
            return;
        };
        let ways = [',', ';', '\t'].map(Separator::Character).into_iter();
        let found = ways
            .chain([Separator::Blanks])
            .map(|separator| Rows::new("", separator).split(text).0)
            .find(|cells| cells.len() == count);
        if let Some(cells) = found.filter(|cells| !cells.iter().any(|it| number::is_number(it))) {
            self.cells = cells;
        }
    }
}

/// The rows that hold anything.
pub struct Rows<'a> {
    rest: &'a str,
    line: usize,
    separator: Separator,
    tokenizer: csv::Reader<Cursor<&'a str>>,
    record: csv::StringRecord,
}

impl<'a> Rows<'a> {
    pub fn new(text: &'a str, separator: Separator) -> Self {
        let mut builder = csv::ReaderBuilder::new();
        if let Separator::Character(separator) = separator {
            builder.delimiter(separator as u8);
        }
        builder
            .has_headers(false)
            .flexible(true)
            .buffer_capacity(256);
        Self {
            rest: text,
            line: 1,
            separator,
            tokenizer: builder.from_reader(Cursor::new("")),
            record: csv::StringRecord::new(),
        }
    }

    /// The cells of the first record of `text`, and its length with the line end.
    fn split(&mut self, text: &'a str) -> (Vec<String>, usize) {
        let line = text.split_inclusive('\n').next().unwrap_or_default();
        let separator = match self.separator {
            Separator::Character(separator) if !line.trim().is_empty() => separator,
            _ => return (words(line), line.len()),
        };
        *self.tokenizer.get_mut() = Cursor::new(text);
        let read = (self
            .tokenizer
            .seek_raw(SeekFrom::Start(0), csv::Position::new()))
        .and_then(|()| self.tokenizer.read_record(&mut self.record));
        let length = self.tokenizer.position().byte() as usize;
        // A stray quote must not swallow the cells and rows after it.
        let is_quoted =
            |cell: &str| text[..length].contains(&format!("\"{}\"", cell.replace('"', "\"\"")));
        let is_closed = |cell: &str| {
            !cell.contains([separator, '\n']) || is_quoted(cell) || is_quoted(cell.trim_end())
        };
        match read.is_ok() && self.record.iter().all(is_closed) {
            true => (self.record.iter().map(unquoted).collect(), length),
            false => (line.split(separator).map(unquoted).collect(), line.len()),
        }
    }
}

impl<'a> Iterator for Rows<'a> {
    type Item = Row;

    fn next(&mut self) -> Option<Row> {
        while !self.rest.is_empty() {
            let (text, after) = self.rest.split_once('\n').unwrap_or((self.rest, ""));
            let start = text.trim_start();
            let comment = (start.starts_with(['#', '%', '!']) || start.starts_with("//"))
                && !starts_with_error_cell(start);
            let text = if comment {
                start.trim_start_matches(['#', '%', '!', '/'])
            } else {
                text
            };
            let (mut cells, length) = self.split(if comment { text } else { self.rest });
            let after = if comment { after } else { &self.rest[length..] };
            if text.contains('#') {
                drop_remark(&mut cells, self.separator);
            }
            let row = Row {
                starts_quoted: start.starts_with('"') && !start.trim_end().ends_with('"'),
                line: self.line,
                comment,
                joined_mark: (start.chars().next())
                    .filter(|_| comment && !text.starts_with(char::is_whitespace)),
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

/// Takes a comment off the end of a row of numbers.
fn drop_remark(cells: &mut Vec<String>, separator: Separator) {
    let Some(last) = cells.iter().position(|cell| !number::is_number(cell)) else {
        return;
    };
    let cell = &cells[last];
    match cell.split_once('#') {
        Some(("", _)) if separator == Separator::Blanks && !starts_with_error_cell(cell) => {
            cells.truncate(if last > 0 { last } else { cells.len() });
        }
        Some((value, _)) if value.ends_with(' ') && number::is_number(value.trim()) => {
            cells[last] = value.trim().to_owned();
            cells.truncate(last + 1);
        }
        _ => {}
    }
}

/// A cell without the spaces and quotes around it, or the `'` that marks it as text.
fn unquoted(cell: &str) -> String {
    const QUOTES: [char; 7] = ['"', '\'', '‘', '’', '“', '”', '„'];
    let inside = (cell.trim().strip_prefix(QUOTES)).and_then(|it| it.strip_suffix(QUOTES));
    inside.unwrap_or(unescaped(cell.trim())).to_owned()
}

/// The text without spaces before an opening quote, which CSV allows only at the start of a cell.
pub fn tighten_quotes(text: &str) -> String {
    let pieces = text
        .split('"')
        .map(|piece| match piece.trim_end_matches(' ') {
            tight if tight.ends_with([',', ';', '\t', '|', '\n']) => tight,
            _ => piece,
        });
    pieces.collect::<Vec<_>>().join("\"")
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

/// Whether text starts with a unit or an `@`. NumPy puts complex numbers in brackets too.
fn continues_heading(text: &str) -> bool {
    let word = || text.split_whitespace().next().unwrap_or_default();
    text.starts_with(['(', '[', '@']) && number::parse_complex(word()).is_none()
}

/// Splits at blanks, but keeps `"two words"` and `u (m/s) @ t=0, a=1` whole.
fn words(line: &str) -> Vec<String> {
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
        cells.push(unquoted(rest[..end].trim_matches('"')));
        rest = rest[end..].trim_start();
    }
    cells
}
