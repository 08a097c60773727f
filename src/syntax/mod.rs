//! Text to syntax tree. This part knows nothing of what names mean.

pub mod ast;

use crate::diagnostic::{Diagnostic, Result};

/// How deep brackets, signs and powers may nest.
pub const MAX_NESTING: usize = 256;

/// Parses a spec, with one error for each statement that is wrong.
pub fn parse(_text: &str) -> (ast::Spec, Vec<Diagnostic>) {
    (
        ast::Spec::default(),
        vec![Diagnostic::error("syntax", "no parser")],
    )
}

/// Parses one expression, such as the value of `--set` or `--expr`.
pub fn parse_expression(_text: &str) -> Result<ast::Expr> {
    Err(Diagnostic::error("syntax", "no parser"))
}

/// A name typed outside a spec, in the form in which the tree holds names.
pub fn normalise(name: &str) -> String {
    use unicode_normalization::UnicodeNormalization;
    name.nfkc().collect()
}
