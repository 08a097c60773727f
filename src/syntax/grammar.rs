//! The pest parser, and a cursor over what it returns.

use pest::Parser;
use pest::error::{ErrorVariant, InputLocation};
use pest::iterators::{Pair, Pairs};

use super::ast::{Expr, Name, Text};
use super::{expression, normalise};
use crate::diagnostic::{Diagnostic, Result, Span};

#[derive(pest_derive::Parser)]
#[grammar = "../grammar/pde.pest"]
struct Grammar;

/// The furthest offset in the source that the grammar reached, and what could have stood there.
pub struct Failure {
    pub offset: usize,
    pub expected: Vec<Rule>,
}

/// Parses `text`, which starts at `offset` in the source.
pub fn parse(rule: Rule, text: &str, offset: usize) -> Result<Children<'_>, Failure> {
    match Grammar::parse(rule, text) {
        Ok(pairs) => Ok(Children::new(
            pairs,
            offset,
            Span::new(offset, offset + text.len()),
        )),
        Err(error) => {
            let (InputLocation::Pos(at) | InputLocation::Span((at, _))) = error.location;
            let expected = match error.variant {
                ErrorVariant::ParsingError { positives, .. } => positives,
                ErrorVariant::CustomError { .. } => Vec::new(),
            };
            Err(Failure {
                offset: offset + at,
                expected,
            })
        }
    }
}

/// A matched rule, with spans in the source.
pub struct Node<'a> {
    pair: Pair<'a, Rule>,
    offset: usize,
}

impl<'a> Node<'a> {
    pub fn rule(&self) -> Rule {
        self.pair.as_rule()
    }

    pub fn text(&self) -> &'a str {
        self.pair.as_str()
    }

    /// Without the spaces that pest skips in search of an optional last part.
    pub fn span(&self) -> Span {
        let start = self.offset + self.pair.as_span().start();
        Span::new(start, start + self.text().trim_end().len())
    }

    pub fn name(&self) -> Name {
        Name {
            text: normalise(self.text()),
            span: self.span(),
        }
    }

    pub fn string(&self) -> Text {
        Text {
            text: self.text().trim_matches('"').to_owned(),
            span: self.span(),
        }
    }

    pub fn children(self) -> Children<'a> {
        let span = self.span();
        Children::new(self.pair.into_inner(), self.offset, span)
    }
}

/// The parts of a matched rule in order, less its commas and brackets.
pub struct Children<'a> {
    pairs: Pairs<'a, Rule>,
    ahead: Option<Pair<'a, Rule>>,
    offset: usize,
    pub span: Span,
}

impl<'a> Iterator for Children<'a> {
    type Item = Node<'a>;

    fn next(&mut self) -> Option<Node<'a>> {
        use Rule::*;
        let following = self.pairs.find(|pair| {
            let rule = pair.as_rule();
            !(matches!(rule, comma | open_round | open_square | open_brace)
                || matches!(rule, close_round | close_square | close_brace))
        });
        let pair = std::mem::replace(&mut self.ahead, following)?;
        Some(Node {
            pair,
            offset: self.offset,
        })
    }
}

impl<'a> Children<'a> {
    fn new(pairs: Pairs<'a, Rule>, offset: usize, span: Span) -> Self {
        let mut children = Self {
            pairs,
            ahead: None,
            offset,
            span,
        };
        children.next();
        children
    }

    pub fn upcoming(&self) -> Option<Rule> {
        self.ahead.as_ref().map(Pair::as_rule)
    }

    /// The next part, if it is a `rule`.
    pub fn optional(&mut self, rule: Rule) -> Option<Node<'a>> {
        self.upcoming().filter(|&upcoming| upcoming == rule)?;
        self.next()
    }

    /// The next parts, while they are `rule`s.
    pub fn repeated(&mut self, rule: Rule) -> impl Iterator<Item = Node<'a>> {
        std::iter::from_fn(move || self.optional(rule))
    }

    /// The next part, which the grammar promises.
    pub fn required(&mut self) -> Result<Node<'a>> {
        self.next().ok_or_else(|| mismatch(self.span))
    }

    /// The next `rule`, passing over the words and signs that lead up to it.
    pub fn seek(&mut self, rule: Rule) -> Result<Node<'a>> {
        self.find(|node| node.rule() == rule)
            .ok_or_else(|| mismatch(self.span))
    }

    pub fn expression(&mut self) -> Result<Expr> {
        expression::expression(self.seek(Rule::expression)?)
    }

    pub fn names(&mut self) -> Vec<Name> {
        self.repeated(Rule::name).map(|node| node.name()).collect()
    }
}

/// The grammar matched something that the tree has no place for.
pub fn mismatch(span: Span) -> Diagnostic {
    Diagnostic::error("internal", "this text was parsed, but could not be read")
        .at(span)
        .help("this is a fault in pdec; please report it")
}
