//! Cuts text into tokens, for the layout of statements and for error messages. Nothing fails here.

use unicode_ident::{is_xid_continue, is_xid_start};

use super::spelling::is_harmless;
use crate::diagnostic::Span;
use crate::files::text::is_invisible;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// A name, a keyword or a reserved word.
    Word,
    Number,
    /// A string, which may lack its closing quote.
    Text,
    /// `+` or `-`.
    Sign,
    Power,
    /// Any other operator that is not a word.
    Operator,
    Equals,
    Comma,
    Colon,
    Dots,
    Open,
    Close,
    /// An opening bracket that nothing closes, or a closing one that closes nothing.
    Unpaired,
    /// A character that the language does not use.
    Stray,
}

/// What lies between a token and the one before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Gap {
    None,
    Space,
    LineEnd,
    /// At least one blank or comment line.
    EmptyLine,
}

#[derive(Clone, Copy, Debug)]
pub struct Token<'a> {
    pub kind: Kind,
    pub gap: Gap,
    pub text: &'a str,
    start: usize,
}

impl Token<'_> {
    pub fn span(&self) -> Span {
        Span::new(self.start, self.start + self.text.len())
    }

    pub fn starts_line(&self) -> bool {
        self.gap >= Gap::LineEnd
    }

    pub fn touches_previous(&self) -> bool {
        self.gap == Gap::None
    }

    pub fn is_operator(&self) -> bool {
        matches!(self.kind, Kind::Sign | Kind::Power | Kind::Operator)
            || matches!(self.text, "and" | "or" | "not")
    }

    pub fn is_name(&self) -> bool {
        self.kind == Kind::Word && !super::keywords::RESERVED.contains(&self.text)
    }

    pub fn ends_operand(&self) -> bool {
        self.is_name() || matches!(self.kind, Kind::Number | Kind::Close) || self.text == "box"
    }
}

/// The tokens of `text`, with the brackets paired, and its comments.
pub fn scan(text: &str) -> (Vec<Token<'_>>, Vec<Span>) {
    let (mut tokens, mut comments) = (Vec::new(), Vec::new());
    let mut gap = Gap::EmptyLine;
    let mut start = 0;
    while let Some(first) = text[start..].chars().next() {
        let rest = &text[start..];
        let mut length = first.len_utf8();
        if first == '\n' {
            gap = if gap >= Gap::LineEnd {
                Gap::EmptyLine
            } else {
                Gap::LineEnd
            };
        } else if first.is_whitespace() || is_harmless(&text[..start], rest) {
            gap = gap.max(Gap::Space);
        } else if first == '#' {
            length = rest.find(['\r', '\n']).unwrap_or(rest.len());
            comments.push(Span::new(start, start + length));
        } else {
            let kind;
            (kind, length) = token(first, rest);
            tokens.push(Token {
                kind,
                gap,
                text: &rest[..length],
                start,
            });
            gap = Gap::None;
        }
        start += length;
    }
    super::brackets::pair(&mut tokens);
    (tokens, comments)
}

/// The kind and the length of the token that `rest` starts with.
fn token(first: char, rest: &str) -> (Kind, usize) {
    let single = |kind| (kind, first.len_utf8());
    match (first, rest.chars().nth(1)) {
        ('*', Some('*')) => (Kind::Power, 2),
        ('<' | '>', Some('=')) => (Kind::Operator, 2),
        ('.', Some('.')) => (Kind::Dots, 2),
        ('0'..='9', _) | ('.', Some('0'..='9')) => (Kind::Number, number_length(rest)),
        ('"', _) => {
            let end = rest[1..].find(['"', '\n']).map_or(rest.len(), |i| i + 1);
            (Kind::Text, end + usize::from(rest[end..].starts_with('"')))
        }
        ('+' | '-' | '−', _) => single(Kind::Sign),
        ('^', _) => single(Kind::Power),
        ('*' | '·' | '×' | '/' | '&' | '<' | '>' | '≤' | '≥', _) => single(Kind::Operator),
        ('=', _) => single(Kind::Equals),
        (',', _) => single(Kind::Comma),
        (':', _) => single(Kind::Colon),
        ('(' | '[' | '{', _) => single(Kind::Open),
        (')' | ']' | '}', _) => single(Kind::Close),
        ('π', _) => single(Kind::Word),
        _ if first == '_' || is_xid_start(first) => {
            let end = rest.find(|c| !is_xid_continue(c) || c == 'π' || c == '·');
            let word = &rest[..end.unwrap_or(rest.len())];
            (Kind::Word, word.trim_end_matches(is_invisible).len())
        }
        _ => single(Kind::Stray),
    }
}

/// Takes misplaced `_` and `.` along, so that a malformed number is reported whole.
fn number_length(text: &str) -> usize {
    fn after_digits(mut rest: &str) -> &str {
        while rest.starts_with(|c| matches!(c, '0'..='9' | '_' | '.')) && !rest.starts_with("..") {
            rest = &rest[1..];
        }
        rest
    }
    let rest = after_digits(text);
    let exponent = rest
        .strip_prefix(['e', 'E'])
        .map(|signed| signed.strip_prefix(['+', '-', '−']).unwrap_or(signed))
        .filter(|digits| digits.starts_with(|c: char| c.is_ascii_digit()));
    text.len() - exponent.map_or(rest, after_digits).len()
}
