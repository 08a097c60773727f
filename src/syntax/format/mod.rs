//! The formatter. It moves only white space, so every token and comment stays as it was spelt.

mod rows;
mod spacing;
#[cfg(test)]
mod tests;

use rustc_hash::FxHashMap;

use super::ast::{Statement, StatementKind};
use super::{layout, parse, tokens};
use crate::diagnostic::Diagnostic;
use rows::{Row, Rows, width};

/// A longer row neither moves the column of the others nor is padded to it.
const WIDEST_ALIGNED: usize = 100;

/// `text` in the house style, with LF line ends, or its syntax errors.
pub fn format(text: &str) -> Result<String, Vec<Diagnostic>> {
    let (spec, errors) = parse(text);
    if !errors.is_empty() {
        return Err(errors);
    }
    let (tokens, comments) = tokens::scan(text);
    let mut rows = Rows::new(text, &comments);
    let widths = keyword_widths(text, &spec.statements);
    let lines = layout::lines(text, &tokens).zip(&spec.statements);
    for ((line, statement), width) in lines.zip(widths) {
        rows.statement(&line, statement, width);
    }
    let mut rows = rows.finish();
    let mut formatted = String::with_capacity(text.len());
    for paragraph in rows.chunk_by_mut(|_, next| !next.after_blank) {
        if !formatted.is_empty() {
            formatted.push('\n');
        }
        align_options(paragraph);
        write_with_comments(paragraph, &mut formatted);
    }
    Ok(formatted)
}

/// Whether a statement says something of the solution. The keywords and options of these line up.
fn is_claim(statement: &Statement) -> bool {
    use StatementKind::*;
    matches!(
        statement.kind,
        Condition(_) | Observe { .. } | Ansatz { .. } | Guess { .. } | Exact { .. }
    )
}

/// The width that each statement's keyword is padded to.
fn keyword_widths(text: &str, statements: &[Statement]) -> Vec<usize> {
    let adjacent = |a: &Statement, b: &Statement| {
        let mut between = text[a.span.end..b.span.start].split('\n');
        between.next();
        between.next_back();
        between.all(|line| line.contains('#'))
    };
    let mut widths = Vec::new();
    for paragraph in statements.chunk_by(adjacent) {
        let has = |kind: fn(&StatementKind) -> bool| paragraph.iter().any(|s| kind(&s.kind));
        let space = has(|kind| matches!(kind, StatementKind::Space(_)));
        let condition = has(|kind| matches!(kind, StatementKind::Condition(_)));
        let claims = paragraph.iter().filter(|s| condition && is_claim(s));
        let longest = claims.map(|s| s.keyword.text.len()).max().unwrap_or(0);
        widths.extend(paragraph.iter().map(|statement| match statement.kind {
            StatementKind::Time(_) if space => "space".len(),
            _ if is_claim(statement) => longest,
            _ => 0,
        }));
    }
    widths
}

/// Puts each row's options behind its code, in one column with those of its kind.
fn align_options(paragraph: &mut [Row]) {
    let aligned = |row: &Row| !row.options.is_empty() && width(&row.code) <= WIDEST_ALIGNED;
    let mut kinds: FxHashMap<_, (usize, usize)> = FxHashMap::default();
    for row in paragraph.iter().filter(|row| aligned(row)) {
        let (count, widest) = kinds.entry(row.keyword).or_default();
        (*count, *widest) = (*count + 1, width(&row.code).max(*widest));
    }
    for row in paragraph.iter_mut().filter(|row| !row.options.is_empty()) {
        let column = match kinds.get(&row.keyword).filter(|_| aligned(row)) {
            Some((2.., widest)) if row.keyword.is_none() => widest + 3,
            Some((2.., widest)) => widest + 1,
            _ => width(&row.code) + 1,
        };
        pad(&mut row.code, column);
        row.code.push_str(&row.options);
    }
}

fn write_with_comments(paragraph: &mut [Row], out: &mut String) {
    let trails = |row: &Row| !row.comment.is_empty() && !row.code.trim_start().is_empty();
    let widths = (paragraph.iter().filter(|row| trails(row))).map(|row| width(&row.code));
    let widest = widths.filter(|&width| width <= WIDEST_ALIGNED).max();
    for row in paragraph {
        if trails(row) {
            let column = width(&row.code).max(widest.unwrap_or(0)) + 3;
            pad(&mut row.code, column);
        }
        out.extend([&row.code, row.comment, "\n"]);
    }
}

fn pad(text: &mut String, column: usize) {
    text.extend(std::iter::repeat_n(' ', column.saturating_sub(width(text))));
}
