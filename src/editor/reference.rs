//! What the word at an offset refers to.

use super::place::{Place, bound, networks, open_brackets, place};
use crate::diagnostic::Span;
use crate::problem::NameKind::{self, Broken, Coordinate};
use crate::problem::Names;
use crate::problem::vocabulary::{self, Predefined};
use crate::syntax::{self, Token, TokenKind, normalise};

pub enum Target {
    /// The keyword or the label of the statement at this span.
    Statement(&'static str, Span),
    Declared {
        name: String,
        span: Span,
        kind: NameKind,
        /// The coordinates that a derivative's suffix spells.
        by: Vec<String>,
    },
    Bound(Span),
    Network(Span),
    Predefined(Predefined),
}

/// Where the name at `offset` is declared.
pub fn definition(text: &str, offset: usize) -> Option<Span> {
    match target(text, &syntax::cut(text).0, offset)?.1 {
        Target::Declared { span, .. } | Target::Bound(span) | Target::Network(span) => Some(span),
        Target::Statement(..) | Target::Predefined(_) => None,
    }
}

/// The place of a statement, which has at least one token.
pub fn extent(tokens: &[Token]) -> Span {
    tokens[0].span().to(tokens[tokens.len() - 1].span())
}

/// The word that holds `offset` or ends there, and its meaning.
pub fn target(text: &str, statements: &[Vec<Token>], offset: usize) -> Option<(Span, Target)> {
    let tokens = (statements.iter()).rfind(|tokens| tokens[0].span().start <= offset)?;
    let at = tokens.iter().rposition(|token| {
        token.kind == TokenKind::Word && (token.span().start..=token.span().end).contains(&offset)
    })?;
    let name = normalise(tokens[at].text);
    let is_named = |token: &&Token| normalise(token.text) == name;
    let next = tokens.get(at + 1).map(|token| token.kind);
    let keyword = syntax::keyword(&tokens[0]);
    let statement = || Some(Target::Statement(keyword?, extent(tokens)));
    let target = match place(tokens, at) {
        Place::Keyword => statement().or_else(|| global(text, &name))?,
        _ if at == 1 && next == Some(TokenKind::Colon) => statement()?,
        Place::Word(_) | Place::Key(_) => return None,
        Place::Network => Target::Network(networks(statements).iter().find(is_named)?.span()),
        Place::Clause if name == "periodic" => return None,
        Place::Operand if follows_kind(&tokens[..at]) => return None,
        Place::Operand if next == Some(TokenKind::Equals) && in_call(&tokens[..at]) => {
            // The `x` of `u(x = 0)` is the coordinate, whatever else has its name.
            match global(text, &name)? {
                Target::Declared { kind, .. } if !matches!(kind, Coordinate | Broken) => {
                    return None;
                }
                Target::Predefined(_) => return None,
                target => target,
            }
        }
        _ => match bound(tokens, at).iter().rfind(is_named) {
            Some(variable) => Target::Bound(variable.span()),
            None => global(text, &name)?,
        },
    };
    Some((tokens[at].span(), target))
}

/// Whether these tokens end within the hyphenated word of a `train` or `network`.
fn follows_kind(tokens: &[Token]) -> bool {
    matches!(syntax::keyword(&tokens[0]), Some("train" | "network"))
        && open_brackets(tokens).is_empty()
}

fn in_call(before: &[Token]) -> bool {
    (open_brackets(before).last()).is_some_and(|&open| before[open].text == "(")
        && before.last().is_some_and(|it| matches!(it.text, "(" | ","))
}

fn global(text: &str, name: &str) -> Option<Target> {
    let names = Names::of(text);
    let Some((declared, kind, by)) = names.resolve(name) else {
        return (vocabulary::predefined().find(|it| it.name == name)).map(Target::Predefined);
    };
    Some(Target::Declared {
        name: declared.text.clone(),
        span: declared.span,
        kind,
        by: by.into_iter().map(str::to_owned).collect(),
    })
}
