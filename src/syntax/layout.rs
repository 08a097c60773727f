//! Decides where a statement ends and where its line goes on.

use super::keywords::{keyword, starts_statement};
use super::tokens::{Gap, Kind, Token};
use crate::diagnostic::{Diagnostic, Result, Span};

/// The tokens of one statement, which may be spread over several lines of text.
pub struct Line<'a> {
    /// The whole source.
    pub text: &'a str,
    pub tokens: &'a [Token<'a>],
    /// A token that would continue the statement, but for an empty line above it.
    pub detached: Option<&'a Token<'a>>,
}

pub fn lines<'a>(text: &'a str, mut rest: &'a [Token<'a>]) -> impl Iterator<Item = Line<'a>> {
    std::iter::from_fn(move || {
        let (length, detached) = first_statement(rest);
        let tokens;
        (tokens, rest) = rest.split_at(length);
        (length > 0).then_some(Line {
            text,
            tokens,
            detached,
        })
    })
}

fn first_statement<'a>(tokens: &'a [Token<'a>]) -> (usize, Option<&'a Token<'a>>) {
    let (mut depth, mut unclosed, mut detached) = (0usize, false, None);
    for (i, token) in tokens.iter().enumerate() {
        if i > 0 && token.starts_line() && depth == 0 {
            let goes_on = if unclosed {
                !resembles_statement(&tokens[i..])
            } else if wants_more(&tokens[i - 1]) {
                !starts_statement(&tokens[i..])
            } else {
                let continues = continues(&tokens[i..]);
                if continues && token.gap == Gap::EmptyLine {
                    detached = detached.or(Some(token));
                }
                continues
            };
            if !goes_on {
                return (i, detached);
            }
        }
        match token.kind {
            Kind::Open => depth += 1,
            Kind::Close => depth = depth.saturating_sub(1),
            Kind::Unpaired => unclosed |= matches!(token.text, "(" | "[" | "{"),
            _ => {}
        }
    }
    (tokens.len(), detached)
}

/// Whether a line that ends in `last` goes on.
fn wants_more(last: &Token) -> bool {
    // A backslash is refused later; going on keeps that to one error.
    last.is_operator() || matches!(last.text, "," | "=" | "\\")
}

/// Whether a line that starts with these tokens continues the one above.
fn continues(tokens: &[Token]) -> bool {
    match tokens {
        // Another language's comment is no fault of the statement above.
        [first, second, ..] if first.text == "/" && matches!(second.text, "/" | "*") => false,
        [first, ..] => {
            first.is_operator()
                || matches!(first.text, "=" | "{" | "on" | "in" | "where" | "between")
        }
        [] => false,
    }
}

/// After a bracket that is never closed, the best guess at where the next statement starts.
fn resembles_statement(tokens: &[Token]) -> bool {
    let [first, rest @ ..] = tokens else {
        return false;
    };
    match rest.first().filter(|second| !second.starts_line()) {
        Some(second) if second.kind == Kind::Equals => false,
        Some(second) if first.is_name() && second.is_name() => true,
        _ => keyword(first).is_some(),
    }
}

impl Line<'_> {
    pub fn span(&self) -> Span {
        let ends = self.tokens.first().zip(self.tokens.last());
        ends.map(|(first, last)| first.span().to(last.span()))
            .unwrap_or_default()
    }

    pub fn has_equals(&self) -> bool {
        self.tokens.iter().any(|token| token.kind == Kind::Equals)
    }

    /// The source at `span`, cut short if it is too long for a message.
    pub fn quote(&self, span: Span) -> String {
        const LONGEST: usize = 40;
        let text = &self.text[span.start..span.end];
        let mut letters = text.char_indices().enumerate();
        match letters.find(|&(n, (_, c))| n == LONGEST || c == '\n') {
            Some((_, (end, _))) => format!("{}…", &text[..end]),
            None => text.to_owned(),
        }
    }

    pub fn check_attached(&self) -> Result<()> {
        let Some(token) = self.detached else {
            return Ok(());
        };
        let message = format!(
            "a line that starts with `{}` must stand directly below the line that it continues",
            token.text
        );
        Err(Diagnostic::error("syntax", message)
            .at(token.span())
            .help("remove the blank or comment lines above it, or start it with a keyword"))
    }

    /// The statement as the grammar reads it: every token at its own offset from the first, and
    /// spaces between them, except for the line ends that separate options.
    pub fn joined(&self) -> String {
        let span = self.span();
        let mut joined = String::with_capacity(span.end - span.start);
        let mut open = Vec::new();
        for (i, token) in self.tokens.iter().enumerate() {
            if open.last() == Some(&"{") && self.separates_options(i) {
                joined.push('\n');
            }
            let offset = token.span().start - span.start;
            joined.extend(std::iter::repeat_n(
                ' ',
                offset.saturating_sub(joined.len()),
            ));
            // `ﬁeld`, pasted with its ligature, is `field`.
            let plain = (i == 0).then(|| keyword(token)).flatten();
            joined.push_str(
                plain
                    .filter(|p| p.len() <= token.text.len())
                    .unwrap_or(token.text),
            );
            match token.kind {
                Kind::Open => open.push(token.text),
                Kind::Close => open.truncate(open.len().saturating_sub(1)),
                _ => {}
            }
        }
        joined
    }

    pub fn separates_options(&self, i: usize) -> bool {
        let (previous, token) = (&self.tokens[i - 1], &self.tokens[i]);
        token.starts_line()
            && !(wants_more(previous) || previous.text == "{")
            && !(continues(&self.tokens[i..]) || token.kind == Kind::Comma)
    }
}
