//! Statements and comments as indented rows, broken where the writer broke them.

use unicode_normalization::char::is_combining_mark;

use super::spacing::Spacing;
use crate::diagnostic::Span;
use crate::syntax::ast::Statement;
use crate::syntax::layout::Line;
use crate::syntax::tokens::Kind;

const INDENT: usize = 4;
/// Rows line up with nothing that stands further right, and no row is indented further.
const DEEPEST: usize = 60;

#[derive(Default)]
pub struct Row<'a> {
    pub after_blank: bool,
    /// With its indentation, which is all that a row of only a comment has.
    pub code: String,
    /// The statement's options, if they lie whole on this row and behind some code.
    pub options: String,
    /// Options line up among rows that agree in this. The claims have none.
    pub keyword: Option<&'a str>,
    pub comment: &'a str,
}

pub struct Rows<'a> {
    text: &'a str,
    /// Those not yet placed.
    comments: &'a [Span],
    /// Where the last thing placed ends in `text`.
    end: usize,
    rows: Vec<Row<'a>>,
}

/// The columns of the rows that start inside one pair of brackets, or outside all.
#[derive(Clone, Copy)]
struct Level {
    inside: usize,
    close: usize,
    braces: bool,
    /// Of the `=` whose right side is being written.
    equals: Option<usize>,
}

pub fn width(text: &str) -> usize {
    let visible = |c: &char| c.is_ascii() || !is_combining_mark(*c);
    text.chars().filter(visible).count()
}

impl<'a> Rows<'a> {
    pub fn new(text: &'a str, comments: &'a [Span]) -> Self {
        Self {
            text,
            comments,
            end: 0,
            rows: Vec::new(),
        }
    }

    pub fn finish(mut self) -> Vec<Row<'a>> {
        self.comments_before(self.text.len(), 0);
        self.rows
    }

    pub fn statement(&mut self, line: &Line, statement: &'a Statement, keyword_width: usize) {
        let tokens = line.tokens;
        let spacing = Spacing::new(tokens, statement);
        let body = keyword_width.max(width(tokens[0].text)) + 1;
        let options = (tokens.iter().position(|token| token.text == "{"))
            .filter(|&brace| tokens[brace..].iter().all(|token| !token.starts_line()));
        let ends_row = |i: usize| tokens.get(i + 1).is_none_or(|next| next.starts_line());
        let mut level = Level {
            inside: if ends_row(0) { INDENT } else { body },
            close: 0,
            braces: false,
            equals: None,
        };
        let mut outer = Vec::new();
        let (mut indent, mut column) = (0, 0);
        for (i, token) in tokens.iter().enumerate() {
            let clause = matches!(token.text, "on" | "in" | "where" | "between" | "{");
            let new_entry =
                level.braces && (tokens[i - 1].text == "{" || line.separates_options(i));
            if clause || new_entry || token.kind == Kind::Comma {
                level.equals = None;
            }
            let mut spaces = 0;
            if i == 0 || token.starts_line() {
                let infix = token.is_operator() && spacing.is_binary(i);
                let inside = match level.equals {
                    _ if i == 0 => 0,
                    Some(equals) if infix => equals,
                    Some(equals) => equals + "= ".len(),
                    None => level.inside,
                };
                let closes = token.kind == Kind::Close;
                indent = DEEPEST.min(if closes { level.close } else { inside });
                self.comments_before(token.span().start, inside.min(DEEPEST));
                self.open_row(token.span().start, indent);
                column = indent;
            } else if i == 1 {
                spaces = body - column;
            } else if options != Some(i) {
                spaces = spacing.before(i).into();
            }
            let Some(row) = self.rows.last_mut() else {
                continue;
            };
            row.keyword = (!super::is_claim(statement)).then_some(&statement.keyword.text);
            let cell = match options {
                Some(brace) if i >= brace => &mut row.options,
                _ => &mut row.code,
            };
            cell.extend(std::iter::repeat_n(" ", spaces).chain([token.text]));
            column += spaces;
            self.end = token.span().end;

            let hangs = ends_row(i) || column + "{ ".len() > DEEPEST;
            match token.kind {
                Kind::Equals if hangs => level.equals = Some(indent + INDENT - "= ".len()),
                Kind::Equals => level.equals = Some(column),
                Kind::Open => {
                    let braces = token.text == "{";
                    let (inside, close) = match hangs {
                        true => (indent + INDENT, indent),
                        false => (column + 1 + usize::from(braces), column),
                    };
                    outer.push(level);
                    level = Level {
                        inside,
                        close,
                        braces,
                        equals: None,
                    };
                }
                Kind::Close => level = outer.pop().unwrap_or(level),
                _ => {}
            }
            column += width(token.text);
        }
    }

    fn comments_before(&mut self, offset: usize, indent: usize) {
        while let Some((span, rest)) = self.comments.split_first()
            && span.start < offset
        {
            let taken = self.rows.last().is_none_or(|row| !row.comment.is_empty());
            if taken || self.line_ends_before(span.start) > 0 {
                self.open_row(span.start, indent);
            }
            if let Some(row) = self.rows.last_mut() {
                // What reads as a no-break space may be half of a letter in another encoding.
                row.comment = self.text[span.start..span.end].trim_ascii_end();
            }
            (self.comments, self.end) = (rest, span.end);
        }
    }

    fn open_row(&mut self, offset: usize, indent: usize) {
        self.rows.push(Row {
            after_blank: self.line_ends_before(offset) > 1,
            code: " ".repeat(indent),
            ..Row::default()
        });
    }

    fn line_ends_before(&self, offset: usize) -> usize {
        let between = self.text.get(self.end..offset).unwrap_or_default();
        between.matches('\n').count()
    }
}
