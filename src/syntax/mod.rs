//! Text to syntax tree. This part knows nothing of what names mean.
//!
//! The text is cut into statements first, and the grammar sees one at a time, so a wrong
//! statement never hides the next.

pub mod ast;
mod brackets;
mod expected;
mod expression;
mod format;
mod grammar;
mod keywords;
mod layout;
mod spelling;
mod statement;
#[cfg(test)]
mod tests;
mod tokens;

use unicode_normalization::UnicodeNormalization;

use crate::diagnostic::{Diagnostic, Result, Span};
pub use format::format;
use grammar::{Children, Rule};
pub use keywords::{RESERVED, example, keyword, keywords};
use layout::Line;
pub use tokens::{Kind as TokenKind, Token};

/// How deep brackets, signs and powers may nest.
pub const MAX_NESTING: usize = 256;

/// Parses a spec, with one error for each statement that is wrong.
pub fn parse(text: &str) -> (ast::Spec, Vec<Diagnostic>) {
    with_deep_stack(|| statements(text))
}

/// Runs work that recurses as deeply as brackets may nest, whatever stack its caller has.
pub fn with_deep_stack<T>(work: impl FnOnce() -> T) -> T {
    stacker::maybe_grow(16 << 20, 32 << 20, work)
}

fn statements(text: &str) -> (ast::Spec, Vec<Diagnostic>) {
    let (tokens, comments) = tokens::scan(text);
    let mut spec = ast::Spec {
        comments,
        ..Default::default()
    };
    let mut errors = Vec::new();
    for line in layout::lines(text, &tokens) {
        let statement = keywords::check(&line)
            .and_then(|()| read(&line, Rule::statement, statement::statement));
        match statement {
            Ok(statement) => spec.statements.push(statement),
            Err(error) => {
                spec.broken.push(keywords::salvage(&line));
                errors.push(error);
            }
        }
    }
    (spec, errors)
}

/// The tokens of each statement, whether it parses or not, and the comments.
pub fn cut(text: &str) -> (Vec<Vec<Token<'_>>>, Vec<Span>) {
    let (tokens, comments) = tokens::scan(text);
    let mut rest = tokens.iter().copied();
    let lines = layout::lines(text, &tokens);
    let statements = lines.map(|line| rest.by_ref().take(line.tokens.len()).collect());
    (statements.collect(), comments)
}

/// Parses one expression, such as the value of `--set` or `--expr`.
pub fn parse_expression(text: &str) -> Result<ast::Expr> {
    let (tokens, _) = tokens::scan(text);
    if tokens.is_empty() {
        return Err(Diagnostic::error(
            "syntax",
            "expected an expression, found nothing",
        ));
    }
    let line = Line {
        text,
        tokens: &tokens,
        detached: None,
    };
    with_deep_stack(|| {
        read(&line, Rule::lone_expression, |mut children| {
            children.expression()
        })
    })
}

/// A name in the form in which the tree holds it.
pub fn normalise(name: &str) -> String {
    if name.is_ascii() {
        return name.to_owned();
    }
    let name: String = name.nfkc().collect();
    if name == "π" { "pi".to_owned() } else { name }
}

fn read<T>(line: &Line, rule: Rule, build: impl FnOnce(Children) -> Result<T>) -> Result<T> {
    spelling::check(line)?;
    brackets::check(line)?;
    line.check_attached()?;
    let joined = line.joined();
    let children = grammar::parse(rule, &joined, line.span().start)
        .map_err(|failure| expected::explain(line, &failure))?;
    build(children)
}
