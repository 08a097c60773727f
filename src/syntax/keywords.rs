//! A statement's first word, and what can be read from it when the rest is wrong.

use super::ast::{Broken, Name};
use super::layout::Line;
use super::normalise;
use super::tokens::{Kind, Token};
use crate::diagnostic::{Diagnostic, Result, nearest};

pub const RESERVED: [&str; 11] = [
    "in", "on", "where", "between", "from", "and", "or", "not", "if", "rest", "box",
];

/// One example of each statement; its first word is the keyword.
const EXAMPLES: [&str; 28] = [
    "const nu = 0.01",
    "time t in [0, 1]",
    "space x, y in [0, 1]",
    "parameter nu in [0.01, 0.1]",
    "field u, v",
    "unknown D = 0.5",
    "let f = sin(pi*x)",
    "table k(x, y) from \"k.csv\"",
    "shape hole = disk([0, 0], 0.25)",
    "domain box - hole",
    "coordinates polar(r, a)",
    "equation u_t = u_xx",
    "initial u = sin(pi*x)",
    "boundary u = 0 on x = 1",
    "interface T1 = T2 between steel, copper",
    "condition u(x = 0) = u(x = 1)",
    "observe u from \"probes.csv\"",
    "ansatz u = x*(1 - x)*net(u)",
    "guess u = sin(pi*x)",
    "exact u = sin(pi*x)",
    "reference from \"solution.csv\"",
    "output flux = -u_x",
    "eigenvalue lambda { count = 4 }",
    "minimize cost",
    "maximize gain",
    "constraint peak <= 350",
    "network mlp { width = 32 }",
    "train adam { steps = 2000 }",
];

/// What other tools and papers call a statement.
const SYNONYMS: [(&str, &str); 11] = [
    ("pde", "equation"),
    ("ode", "equation"),
    ("eq", "equation"),
    ("bc", "boundary"),
    ("ic", "initial"),
    ("init", "initial"),
    ("constant", "const"),
    ("param", "parameter"),
    ("var", "field"),
    ("def", "let"),
    ("optimizer", "train"),
];

pub fn keywords() -> impl Iterator<Item = &'static str> {
    EXAMPLES
        .iter()
        .filter_map(|example| example.split(' ').next())
}

pub fn keyword(token: &Token) -> Option<&'static str> {
    let word = normalise(token.text);
    Some(&example(&word)?[..word.len()])
}

pub fn example(keyword: &str) -> Option<&'static str> {
    EXAMPLES.into_iter().find(|example| {
        example
            .strip_prefix(keyword)
            .is_some_and(|rest| rest.starts_with(' '))
    })
}

pub fn is_condition(keyword: &str) -> bool {
    ["equation", "initial", "boundary", "interface", "condition"].contains(&keyword)
}

/// Whether these tokens, from the start of a line, can only be a new statement.
///
/// Keywords are good names too, so a keyword alone proves nothing: `time = 60` may be an option.
pub fn starts_statement(tokens: &[Token]) -> bool {
    let [first, second, rest @ ..] = tokens else {
        return false;
    };
    if second.starts_line() || second.touches_previous() {
        return false;
    }
    let Some(keyword) = keyword(first) else {
        return false;
    };
    if second.is_name() || second.kind == Kind::Number || matches!(second.text, "box" | "from") {
        return true;
    }
    let signed = second.kind == Kind::Sign && rest.first().is_some_and(Token::touches_previous);
    is_condition(keyword)
        && (signed || matches!(second.text, "(" | "["))
        && rest
            .iter()
            .take_while(|t| !t.starts_line())
            .any(|t| t.kind == Kind::Equals)
}

/// The keyword that a line has, or seems to mean.
fn intended(line: &Line) -> Option<&'static str> {
    let first = line.tokens.first()?;
    let is_assigned = matches!(line.tokens, [_, second, ..] if second.kind == Kind::Equals);
    keyword(first).or_else(|| {
        let word = Some(normalise(first.text).to_lowercase()).filter(|_| !is_assigned)?;
        let synonym = SYNONYMS.iter().find(|(synonym, _)| *synonym == word);
        synonym
            .map(|(_, keyword)| *keyword)
            .or_else(|| nearest(&word, keywords()))
    })
}

/// Refuses a line that does not start with a keyword.
pub fn check(line: &Line) -> Result<()> {
    let Some(first) = line.tokens.first().filter(|first| keyword(first).is_none()) else {
        return Ok(());
    };
    if first.kind == Kind::Stray || first.text == "/" {
        super::spelling::check(line)?;
    }
    let message = format!("`{}` does not start a statement", line.quote(first.span()));
    let error = Diagnostic::error("unknown-statement", message).at(first.span());
    if let Some(keyword) = intended(line) {
        return Err(error.instead_of(first.text, keyword));
    }
    let help = if first.text == "from" {
        "keep `from` on the line of its statement".to_owned()
    } else if first.kind == Kind::Close {
        "no bracket is open here; remove it".to_owned()
    } else if line.has_equals() {
        "start the line with `equation`, or with `const` or `let` to define a name".to_owned()
    } else {
        format!(
            "a statement starts with one of: {}",
            keywords().collect::<Vec<_>>().join(", ")
        )
    };
    Err(error.help(help))
}

/// What a wrong statement seems to declare.
pub fn salvage(line: &Line) -> Broken {
    let keyword = intended(line);
    let name = |token: &Token| Name {
        text: normalise(token.text),
        span: token.span(),
    };
    let declared = match (keyword, line.tokens) {
        (Some("time" | "space" | "parameter" | "field" | "table" | "const" | "unknown"), all) => {
            outside_brackets(all).into_iter().skip(1).collect()
        }
        (None, [first, second, ..]) if second.kind == Kind::Equals => vec![first],
        (None | Some("let" | "shape" | "output" | "network" | "eigenvalue"), [_, second, ..]) => {
            vec![second]
        }
        _ => Vec::new(),
    };
    let names = declared.into_iter().filter(|token| token.is_name());
    let names = names.map(name).collect();
    Broken { keyword, names }
}

/// The tokens outside brackets, less those from an `=`, `in` or `from` to the next comma.
fn outside_brackets<'a>(tokens: &'a [Token<'a>]) -> Vec<&'a Token<'a>> {
    let (mut depth, mut in_value) = (0usize, false);
    let mut outside = Vec::new();
    for token in tokens {
        match (token.kind, token.text) {
            (Kind::Open, _) => depth += 1,
            (Kind::Close, _) => depth = depth.saturating_sub(1),
            (Kind::Unpaired, _) => break,
            _ if depth > 0 => {}
            (Kind::Comma, _) => in_value = false,
            (_, "=" | "in" | "from") => in_value = true,
            _ if !in_value => outside.push(token),
            _ => {}
        }
    }
    outside
}
