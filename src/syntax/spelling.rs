//! Notation from papers and from other languages, refused with the spelling that works here.

use unicode_normalization::UnicodeNormalization;

use super::layout::Line;
use super::tokens::{Kind, Token};
use crate::diagnostic::{Diagnostic, Result, Span};
use crate::files::text::is_invisible;

const SUPERSCRIPTS: &str = "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻";
const SUBSCRIPTS: &str = "₀₁₂₃₄₅₆₇₈₉";
const PRIMES: &str = "'’′″‴";
const COMMENT: &str = "a comment starts with `#`";
const NO_EQUALITY: &str = "compare with `<`, `<=`, `>` or `>=`";

/// Two tokens with nothing between them, and what to write instead.
const PAIRS: [(&str, &str, &str); 15] = [
    (
        "=",
        "=",
        "write `=`; inside `if` and `where`, compare with `<`, `<=`, `>` or `>=`",
    ),
    ("!", "=", NO_EQUALITY),
    ("~", "=", NO_EQUALITY),
    ("<", ">", NO_EQUALITY),
    ("=", "<", "write `<=`"),
    ("=", ">", "write `>=`"),
    (":", "=", "write `=`"),
    ("&", "&", "write `and`"),
    (
        "|",
        "|",
        "write `or`, or `norm(w)` for the length of a vector",
    ),
    ("/", "/", "a comment starts with `#`, and `/` divides"),
    ("/", "*", COMMENT),
    (".", "*", "write `*`"),
    (".", "/", "write `/`"),
    (".", "^", "write `^`"),
    (
        "^",
        "{",
        "put the exponent in round brackets, as in `x^(n + 1)`",
    ),
];

/// Characters that the language does not use, and what to write instead.
const STRAYS: [(&str, &str); 26] = [
    (
        "'\"`‘’“”„",
        "a string stands in straight double quotes, as in \"data.csv\"",
    ),
    (
        ";",
        "a statement ends with its line, and commas separate options and components",
    ),
    (
        "%",
        "a comment starts with `#`; for a remainder write `mod(a, b)`",
    ),
    (
        "\\",
        "write names without `\\`; a line goes on by itself after an operator or a comma",
    ),
    ("$", "write the formula without `$`"),
    (
        "|‖",
        "write `abs(x)`, `norm(w)`, or `or` between conditions",
    ),
    ("!¬~", "write `not`; a factorial is `gamma(n + 1)`"),
    ("?", "write `if(condition, a, b)`"),
    (
        "@",
        "`*` is the matrix product, and `on x = 0` picks a side",
    ),
    ("∂", "write a derivative as `u_x` or `diff(u, x)`"),
    ("∇", "write `grad(u)`, `div(w)` or `laplacian(u)`"),
    ("∆", "write `laplacian(u)`"),
    ("√", "write `sqrt(x)`"),
    ("∫", "write `integral(e)`"),
    ("∑", "write `sum(i in 1..d, e)`"),
    ("∏", "write `product(i in 1..d, e)`"),
    ("∈", "write `in`"),
    ("∞", "numbers and intervals are finite; use a large value"),
    ("–—‐‑‒", "write `-`"),
    ("∗⋅∙•", "write `*`"),
    ("÷∕⁄", "write `/`"),
    ("≠", NO_EQUALITY),
    ("⩽≦", "write `<=`"),
    ("⩾≧", "write `>=`"),
    ("°", "angles are in radians: write `30*pi/180`"),
    (
        ".",
        "a number is written like `0.5`, and the product of vectors is `dot(a, b)`",
    ),
];

/// Reports the first such notation in the line.
pub fn check(line: &Line) -> Result<()> {
    let rules = [
        pasted,
        pair,
        braced_suffix,
        module_path,
        raised_or_lowered,
        primes,
        literal,
        stray,
    ];
    let mistake = (0..line.tokens.len())
        .find_map(|i| rules.iter().find_map(|rule| rule(line, &line.tokens[i..])));
    mistake.map_or(Ok(()), Err)
}

fn error(span: Span, message: impl Into<String>, help: impl Into<String>) -> Option<Diagnostic> {
    Some(Diagnostic::error("syntax", message).at(span).help(help))
}

/// Whether `rest` starts with an invisible character that splits no name or number. It is a space.
pub fn is_harmless(before: &str, rest: &str) -> bool {
    let inner = |c: char| c.is_alphanumeric() || c == '_' || c == '.';
    (rest.strip_prefix(is_invisible))
        .is_some_and(|after| !(before.ends_with(inner) && after.starts_with(inner)))
}

/// A code fence, the accent that PDFs have for `^`, and `10 000`.
fn pasted(line: &Line, tokens: &[Token]) -> Option<Diagnostic> {
    match tokens {
        [a, b, c, ..] if [a, b, c].iter().all(|token| token.text == "`") => error(
            a.span().to(c.span()),
            "a code fence is no part of a spec",
            "remove this line",
        ),
        [word, ..] if word.kind == Kind::Word && word.text.contains('ˆ') => error(
            word.span(),
            "`ˆ` is an accent, not the sign of a power",
            format!("write `{}`", line.quote(word.span()).replace('ˆ', "^")),
        ),
        [head, group, ..] if [head.kind, group.kind] == [Kind::Number; 2] => {
            let span = head.span().to(group.span());
            let written = line.quote(span);
            let is_group =
                group.text.len() == 3 && !group.text.contains('.') && !group.starts_line();
            let is_no_list = group.text.starts_with('0') || !written.is_ascii();
            if !(is_group && is_no_list) {
                return None;
            }
            let joined = written.replace(char::is_whitespace, "_");
            error(
                span,
                "a number holds no spaces",
                format!("write `{joined}`"),
            )
        }
        _ => None,
    }
}

/// `==`, `&&`, `.*`
fn pair(_: &Line, tokens: &[Token]) -> Option<Diagnostic> {
    let [first, second, ..] = tokens else {
        return None;
    };
    if first.kind == Kind::Word || !second.touches_previous() {
        return None;
    }
    let (a, b, help) = PAIRS
        .iter()
        .find(|(a, b, _)| *a == first.text && *b == second.text)?;
    error(
        first.span().to(second.span()),
        format!("`{a}{b}` is not an operator"),
        *help,
    )
}

/// `u_{xx}`, which would otherwise read as the name `u_` with an option.
fn braced_suffix(line: &Line, tokens: &[Token]) -> Option<Diagnostic> {
    let [name, brace, rest @ ..] = tokens else {
        return None;
    };
    if !(name.text.ends_with('_') && brace.text == "{" && brace.touches_previous()) {
        return None;
    }
    let inside = rest.iter().position(|token| token.text == "}").unwrap_or(0);
    let span = name.span().to(rest.get(inside).unwrap_or(brace).span());
    let plain = line.quote(span).replace(['{', '}', ',', ' '], "");
    error(span, "a suffix takes no braces", format!("write `{plain}`"))
}

/// `np.sin`
fn module_path(line: &Line, tokens: &[Token]) -> Option<Diagnostic> {
    let first = tokens.first().filter(|first| first.kind == Kind::Word)?;
    let is_step = |step: &&[Token]| {
        step[0].text == "."
            && step[1].kind == Kind::Word
            && step.iter().all(Token::touches_previous)
    };
    let last = tokens[1..].chunks_exact(2).take_while(is_step).last()?[1];
    let span = first.span().to(last.span());
    let path = line.quote(span);
    let help = match last.text {
        "csv" | "tsv" | "txt" | "dat" | "npy" | "npz" | "mat" | "stl" => {
            "a file name stands in double quotes".to_owned()
        }
        "T" => format!("write `transpose({})`", line.quote(first.span())),
        "x" | "y" | "z" => "a component is written like `w[1]`, a derivative like `u_x`".to_owned(),
        "arcsin" | "arccos" | "arctan" | "arctan2" => format!("write `a{}`", &last.text[3..]),
        _ => format!(
            "write `{}`; functions and constants need no prefix",
            line.quote(last.span())
        ),
    };
    error(span, format!("`{path}` is not a name"), help)
}

/// The span of the characters from `set` that directly follow the first token, an operand.
fn attached(tokens: &[Token], set: &str) -> Option<Span> {
    let (_, rest) = tokens
        .split_first()
        .filter(|(first, _)| first.ends_operand())?;
    rest.iter()
        .take_while(|t| t.kind == Kind::Stray && t.touches_previous() && set.contains(t.text))
        .map(Token::span)
        .reduce(Span::to)
}

/// `x²`, `x₁`
fn raised_or_lowered(line: &Line, tokens: &[Token]) -> Option<Diagnostic> {
    let (span, message, joint) = match attached(tokens, SUPERSCRIPTS) {
        Some(span) => (span, "a power is written with `^`", "^"),
        None => (
            attached(tokens, SUBSCRIPTS)?,
            "a name holds no subscript digits",
            "",
        ),
    };
    let digits = line
        .quote(span)
        .nfkc()
        .collect::<String>()
        .replace('−', "-");
    let base = if tokens[0].kind == Kind::Close {
        "(…)"
    } else {
        &line.quote(tokens[0].span())
    };
    error(
        tokens[0].span().to(span),
        message,
        format!("write `{base}{joint}{digits}`"),
    )
}

/// `y''`
fn primes(line: &Line, tokens: &[Token]) -> Option<Diagnostic> {
    let span = attached(tokens, PRIMES)?;
    let order = line.quote(span).nfkc().count();
    let help = if tokens[0].is_name() {
        let (name, t, x) = (
            line.quote(tokens[0].span()),
            "t".repeat(order),
            "x".repeat(order),
        );
        format!("name the coordinate: `{name}_{t}` or `{name}_{x}`")
    } else {
        "write `diff(e, x)`".to_owned()
    };
    error(
        tokens[0].span().to(span),
        "a prime does not say which coordinate varies",
        help,
    )
}

/// A string with no end, `1.2.3`, `1d-3`
fn literal(line: &Line, tokens: &[Token]) -> Option<Diagnostic> {
    let (token, rest) = tokens.split_first()?;
    if token.kind == Kind::Text && !token.text[1..].ends_with('"') {
        return error(
            token.span(),
            "this string is never closed",
            "end it with `\"` on this line",
        );
    }
    if token.kind != Kind::Number {
        return None;
    }
    let mut span = token.span();
    if let [letter, sign, digits, ..] = rest
        && matches!(letter.text, "d" | "D")
        && (sign.kind, digits.kind) == (Kind::Sign, Kind::Number)
        && rest[..3].iter().all(Token::touches_previous)
    {
        span = span.to(digits.span());
    } else if super::expression::number(token.text).is_some() {
        return None;
    }
    let message = format!("`{}` is not a number", line.quote(span));
    error(
        span,
        message,
        "numbers look like `1`, `0.5`, `1e-3` or `100_000`",
    )
}

fn stray(_: &Line, tokens: &[Token]) -> Option<Diagnostic> {
    let token = tokens.first().filter(|token| token.kind == Kind::Stray)?;
    let character = token.text.chars().next()?;
    let plain = token.text.nfkc().collect::<String>().replace('⁄', "/");
    let help = match STRAYS.iter().find(|(set, _)| set.contains(character)) {
        Some((_, help)) => (*help).to_owned(),
        None if SUPERSCRIPTS.contains(character) => "write a power like `x^2`".to_owned(),
        None if plain != token.text && plain.is_ascii() => format!("write `{plain}`"),
        None => "remove it".to_owned(),
    };
    let is_visible = character.is_ascii_graphic() || character.escape_debug().len() == 1;
    let message = if is_visible {
        format!("`{character}` has no meaning here")
    } else {
        format!(
            "the invisible character U+{:04X} has no meaning here",
            u32::from(character)
        )
    };
    error(token.span(), message, help)
}

#[cfg(test)]
mod tests {
    use crate::syntax::{format, parse};

    #[test]
    fn pasted_text_is_read_or_its_fault_is_named() {
        let pasted = "\u{200b}let a\u{200d} = 2\u{ad}*sin\u{2061}(x)\u{200e}\n\u{1a}";
        assert_eq!(format(pasted).unwrap(), "let a = 2*sin(x)\n");
        for (text, expected) in [
            ("let a = 1\u{200b}2", "U+200B"),
            ("let a = xˆ2", "write `x^2`"),
            ("let a = 12\u{202f}500", "write `12_500`"),
            ("let a = 1 000", "write `1_000`"),
            ("```pde", "code fence"),
        ] {
            let error = format!("{:?}", parse(text).1);
            assert!(error.contains(expected), "{error}");
        }
    }
}
