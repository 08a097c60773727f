//! Pairs brackets, and bounds nesting before anything recurses.

use super::MAX_NESTING;
use super::keywords::starts_statement;
use super::layout::Line;
use super::tokens::{Kind, Token};
use crate::diagnostic::{Diagnostic, Result};

fn closer(open: &str) -> Option<&'static str> {
    match open {
        "(" => Some(")"),
        "[" => Some("]"),
        "{" => Some("}"),
        _ => None,
    }
}

/// Marks each bracket that has no partner before the next statement as [`Kind::Unpaired`].
pub fn pair(tokens: &mut [Token]) {
    let mut open: Vec<usize> = Vec::new();
    for i in 0..tokens.len() {
        if !open.is_empty() && tokens[i].starts_line() && starts_statement(&tokens[i..]) {
            open.drain(..).for_each(|j| tokens[j].kind = Kind::Unpaired);
        }
        match tokens[i].kind {
            Kind::Open => open.push(i),
            Kind::Close => {
                let fits = |j: usize| closer(tokens[j].text) == Some(tokens[i].text);
                match open[..] {
                    [] => tokens[i].kind = Kind::Unpaired,
                    // In `f([a, b)` the inner bracket is the one left open.
                    [.., outer, inner] if !fits(inner) && fits(outer) => {
                        tokens[inner].kind = Kind::Unpaired;
                        open.truncate(open.len() - 2);
                    }
                    _ => open.truncate(open.len() - 1),
                }
            }
            _ => {}
        }
    }
    open.into_iter()
        .for_each(|j| tokens[j].kind = Kind::Unpaired);
}

pub fn check(line: &Line) -> Result<()> {
    check_pairs(line.tokens)?;
    check_nesting(line.tokens)
}

fn check_pairs(tokens: &[Token]) -> Result<()> {
    let mut open = Vec::new();
    for token in tokens {
        match token.kind {
            Kind::Unpaired => return Err(unpaired(token)),
            Kind::Open => open.push(token),
            Kind::Close => {
                if let Some(opener) = open.pop()
                    && let Some(wanted) = closer(opener.text).filter(|c| *c != token.text)
                {
                    let message = format!("this `{}` is closed by `{}`", opener.text, token.text);
                    return Err(Diagnostic::error("unclosed-bracket", message)
                        .at(opener.span())
                        .label("opened here")
                        .help(format!("close it with `{wanted}`")));
                }
            }
            _ => {}
        }
    }
    Ok(())
}

fn unpaired(bracket: &Token) -> Diagnostic {
    let error = match closer(bracket.text) {
        Some(wanted) => Diagnostic::error(
            "unclosed-bracket",
            format!("this `{}` is never closed", bracket.text),
        )
        .label("opened here")
        .help(format!("add the missing `{wanted}`")),
        None => Diagnostic::error("syntax", format!("this `{}` closes nothing", bracket.text))
            .help("remove it, or add the opening bracket"),
    };
    error.at(bracket.span())
}

/// The depth of the tree at a token, with the depths that it falls back to.
#[derive(Clone, Copy, Default)]
struct Depth {
    /// Just inside the innermost bracket.
    bracket: usize,
    /// With the `not`s in force.
    negated: usize,
    /// With the signs and powers in force too.
    current: usize,
}

impl Depth {
    fn flat(depth: usize) -> Self {
        Self {
            bracket: depth,
            negated: depth,
            current: depth,
        }
    }
}

fn check_nesting(tokens: &[Token]) -> Result<()> {
    let mut outer = Vec::new();
    let mut depth = Depth::default();
    let mut after_operand = false;
    for token in tokens {
        match (token.kind, token.text) {
            (Kind::Open, _) => {
                outer.push(depth);
                depth = Depth::flat(depth.current + 1);
            }
            (Kind::Close, _) => depth = outer.pop().unwrap_or_default(),
            (Kind::Power, _) => depth.current += 1,
            (Kind::Sign, _) if !after_operand => depth.current += 1,
            (Kind::Sign | Kind::Operator, _) => depth.current = depth.negated,
            (_, "not") => (depth.negated, depth.current) = (depth.negated + 1, depth.current + 1),
            (Kind::Comma | Kind::Equals | Kind::Dots, _) | (_, "and" | "or") => {
                depth = Depth::flat(depth.bracket);
            }
            _ => {}
        }
        if depth.current > MAX_NESTING {
            let message = format!(
                "nesting reaches {} levels here; the limit is {MAX_NESTING}",
                depth.current
            );
            return Err(Diagnostic::error("limit", message)
                .at(token.span())
                .help("brackets, signs and powers all count; name the inner parts with `let`"));
        }
        after_operand = token.ends_operand();
    }
    Ok(())
}
