//! Text to rows of cells.

use super::number;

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
    /// The line starts with `#`, `%`, `!` or `//`, which is left out of the cells.
    pub comment: bool,
    /// The first cell is in quotes and the last is not.
    starts_quoted: bool,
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

    /// Whether the first cell could be the name of a row, as R writes it.
    pub fn is_named(&self) -> bool {
        let is_word = |cell: &&str| !number::is_missing(cell) && !number::resembles_number(cell);
        self.starts_quoted || self.cells.first().is_some_and(is_word)
    }

    /// Splits a header that is one cell into `count`, if some separator does that. `numpy.savetxt`
    /// writes its header as it is given, and Fluent puts brackets around its own.
    pub fn split_into(&mut self, count: usize) {
        let [whole] = self.cells[..] else { return };
        let bracketed = whole.strip_prefix('(').and_then(|it| it.strip_suffix(')'));
        let bracketed = bracketed.filter(|inside| inside.starts_with('"'));
        let Some(text) = bracketed.or(self.comment.then_some(whole)) else {
            return;
        };
        let ways = [',', ';', '\t'].map(|separator| record(text, separator).0);
        let found = ways
            .into_iter()
            .chain([words(text)])
            .find(|cells| cells.len() == count);
        if let Some(cells) = found.filter(|cells| !cells.iter().any(|it| number::is_number(it))) {
            self.cells = cells;
        }
    }

    /// Whether a spreadsheet's user labelled it as a figure about the other rows.
    pub fn is_summary(&self) -> bool {
        const LABELS: &str = "total,totals,subtotal,grand total,sum,mean,average,avg,median,min,\
            max,minimum,maximum,std,stdev,std dev,count,summe,gesamt,mittelwert,somme,moyenne,suma";
        let first = self.cells.iter().find(|cell| !cell.is_empty());
        let label = first.filter(|cell| cell.starts_with(char::is_alphabetic));
        label.is_some_and(|label| {
            let label = label.trim_end_matches([':', '.', ' ']);
            LABELS.split(',').any(|it| it.eq_ignore_ascii_case(label))
        })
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
            let comment = (start.starts_with(['#', '%', '!']) || start.starts_with("//"))
                && !starts_with_error_cell(start);
            let text = if comment {
                start.trim_start_matches(['#', '%', '!', '/'])
            } else {
                text
            };
            let (mut cells, after) = match self.separator {
                Separator::Blanks => (words(text), after),
                Separator::Character(separator) if comment => (record(text, separator).0, after),
                Separator::Character(separator) => record(self.rest, separator),
            };
            if text.contains('#') {
                drop_remark(&mut cells, self.separator);
            }
            let row = Row {
                starts_quoted: start.starts_with('"') && !start.trim_end().ends_with('"'),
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

/// Takes a comment off the end of a row of numbers.
fn drop_remark(cells: &mut Vec<&str>, separator: Separator) {
    let Some(last) = cells.iter().position(|cell| !number::is_number(cell)) else {
        return;
    };
    let cell = cells[last];
    match cell.split_once('#') {
        Some(("", _)) if separator == Separator::Blanks && !starts_with_error_cell(cell) => {
            cells.truncate(if last > 0 { last } else { cells.len() });
        }
        Some((value, _)) if value.ends_with(' ') && number::is_number(value.trim()) => {
            cells[last] = value.trim();
            cells.truncate(last + 1);
        }
        _ => {}
    }
}

/// A cell without the single or typographic quotes around it.
fn unquoted(cell: &str) -> &str {
    const QUOTES: [char; 6] = ['\'', '‘', '’', '“', '”', '„'];
    let inside = cell.strip_prefix(QUOTES);
    (inside.and_then(|it| it.strip_suffix(QUOTES))).unwrap_or(cell)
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
        cells.push(unquoted(cell.trim()));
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
        cells.push(unquoted(rest[..end].trim_matches('"')));
        rest = rest[end..].trim_start();
    }
    cells
}
