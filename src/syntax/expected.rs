//! Puts the grammar's failures into the user's words.

use super::grammar::{Failure, Rule};
use super::keywords::{self, RESERVED};
use super::layout::Line;
use super::tokens::{Kind, Token};
use crate::diagnostic::{Diagnostic, nearest};

/// What each rule is called in a message, in the order in which messages list them.
const DESCRIPTIONS: [(&[Rule], &str); 18] = [
    (
        &[Rule::expression, Rule::number, Rule::argument],
        "an expression",
    ),
    (&[Rule::part], "a part of the boundary"),
    (
        &[
            Rule::name,
            Rule::sized,
            Rule::declared,
            Rule::label,
            Rule::word,
        ],
        "a name",
    ),
    (&[Rule::entry], "an option"),
    (&[Rule::text], "a file name in double quotes"),
    (&[Rule::times], "an operator"),
    (&[Rule::equals], "`=`"),
    (&[Rule::comma], "`,`"),
    (&[Rule::IN], "`in`"),
    (&[Rule::ON], "`on`"),
    (&[Rule::WHERE], "`where`"),
    (&[Rule::FROM], "`from`"),
    (&[Rule::PERIODIC], "`periodic`"),
    (&[Rule::SPECTRAL], "`spectral`"),
    (&[Rule::close_round], "`)`"),
    (&[Rule::close_square], "`]`"),
    (&[Rule::close_brace], "`}`"),
    (&[Rule::EOI], "the end of the line"),
];

/// The place where the grammar stopped.
struct Stop<'a> {
    line: &'a Line<'a>,
    before: &'a [Token<'a>],
    /// From the token that does not fit; empty at the end of the line.
    after: &'a [Token<'a>],
    expected: &'a [Rule],
}

pub fn explain(line: &Line, failure: &Failure) -> Diagnostic {
    let at = line
        .tokens
        .partition_point(|token| token.span().end <= failure.offset);
    let (before, after) = line.tokens.split_at(at);
    let stop = Stop {
        line,
        before,
        after,
        expected: &failure.expected,
    };
    if failure.expected.is_empty() {
        return Diagnostic::error(
            "limit",
            "this statement nests too deeply for the thread's stack",
        )
        .at(line.span())
        .help("name the inner parts with `let`");
    }
    stop.reserved_word()
        .or_else(|| stop.missing_operator())
        .unwrap_or_else(|| stop.unexpected())
}

impl Stop<'_> {
    fn expects(&self, rule: Rule) -> bool {
        self.expected.contains(&rule)
    }

    fn descriptions(&self) -> Vec<&'static str> {
        let wanted = |(rules, _): &&(&[Rule], _)| rules.iter().any(|rule| self.expects(*rule));
        let mut all: Vec<_> = DESCRIPTIONS
            .iter()
            .filter(wanted)
            .map(|(_, words)| *words)
            .collect();
        // Names and strings are expressions too.
        if all.first() == Some(&"an expression") {
            all.truncate(1);
        }
        if all.is_empty() {
            all.push(if self.expects(Rule::open_square) {
                "an interval"
            } else {
                "`(`"
            });
        }
        all
    }

    /// The innermost bracket that is open, and the token before it.
    fn enclosing(&self) -> Option<(&str, Option<&Token<'_>>)> {
        let mut depth = 0isize;
        let at = self.before.iter().rposition(|token| {
            depth += isize::from(token.kind == Kind::Close) - isize::from(token.kind == Kind::Open);
            depth < 0
        })?;
        Some((self.before[at].text, self.before[..at].last()))
    }

    /// A word that could stand here, and that `found` misspells or stands for.
    fn intended_word(&self, found: &Token) -> Option<&'static str> {
        if !found.is_name() || found.touches_previous() {
            return None;
        }
        let is_followed = self.after.get(1).is_some_and(Token::is_name);
        let words = match found.text {
            "at" if is_followed && self.expects(Rule::ON) => return Some("on"),
            "for" | "when" if is_followed && self.expects(Rule::WHERE) => return Some("where"),
            _ => self
                .descriptions()
                .into_iter()
                .filter(|words| words.starts_with('`')),
        };
        // A short name such as `n` or `dn` is near `on` by chance.
        let is_plausible = |word: &&str| word.len() > 2 || word.eq_ignore_ascii_case(found.text);
        nearest(
            found.text,
            words
                .map(|word| word.trim_matches('`'))
                .filter(is_plausible),
        )
    }

    /// `const in = 1`
    fn reserved_word(&self) -> Option<Diagnostic> {
        let found = self
            .after
            .first()
            .filter(|token| RESERVED.contains(&token.text))?;
        let wants_name = matches!(
            self.descriptions().first(),
            Some(&("a name" | "an expression"))
        );
        let is_clause = matches!(
            found.text,
            "in" | "on" | "where" | "between" | "from" | "not"
        ) && self.after.get(1).is_some_and(|next| {
            !(next.is_operator() || matches!(next.text, "=" | "," | ":" | "in" | ")"))
        });
        (wants_name && !is_clause).then(|| {
            Diagnostic::error("syntax", format!("`{}` is a reserved word", found.text))
                .at(found.span())
                .help(format!(
                    "choose another name; these are reserved: {}",
                    RESERVED.join(", ")
                ))
        })
    }

    /// `2x`, `2(x + 1)`, `sin x`
    fn missing_operator(&self) -> Option<Diagnostic> {
        let (left, right) = (self.before.last()?, self.after.first()?);
        let starts_operand = right.is_name() || right.kind == Kind::Number || right.text == "(";
        if !(self.expects(Rule::times) && left.ends_operand() && starts_operand)
            || self.intended_word(right).is_some()
        {
            return None;
        }
        let (a, b) = (self.line.quote(left.span()), self.line.quote(right.span()));
        let bracket = self.enclosing().map(|(bracket, _)| bracket);
        let is_assigned = matches!(self.after, [_, next, ..] if next.kind == Kind::Equals);
        let product = if left.kind == Kind::Close || right.kind == Kind::Open {
            "`*` between them".to_owned()
        } else {
            format!("`{a}*{b}`")
        };
        let help = if right.touches_previous() {
            format!("write {product}")
        } else if keywords::starts_statement(self.after) && bracket.is_none() {
            "give each statement a line of its own".to_owned()
        } else if bracket == Some("{") && (is_assigned || right.is_name()) {
            "separate options with commas or line ends".to_owned()
        } else if bracket == Some("[") {
            format!("separate the entries with a comma, or write {product}")
        } else if left.is_name() && right.kind != Kind::Open {
            format!("write {product} for a product, or `{a}({b})` for a function")
        } else if left.kind == Kind::Number && right.is_name() {
            format!("write {product}; a unit belongs in a comment")
        } else {
            format!("write {product}")
        };
        let message = format!("an operator is missing between `{a}` and `{b}`");
        Some(
            Diagnostic::error("syntax", message)
                .at(left.span().to(right.span()))
                .help(help),
        )
    }

    fn unexpected(&self) -> Diagnostic {
        let mut descriptions = self.descriptions();
        let last = descriptions.pop().unwrap_or_default();
        let expected = if descriptions.is_empty() {
            last.to_owned()
        } else {
            format!("{} or {last}", descriptions.join(", "))
        };
        let (span, place) = match self.after.first() {
            Some(found) => (found.span(), ", found"),
            None => (
                self.before.last().map(Token::span).unwrap_or_default(),
                " after",
            ),
        };
        let message = format!("expected {expected}{place} `{}`", self.line.quote(span));
        Diagnostic {
            help: self.help(),
            ..Diagnostic::error("syntax", message).at(span)
        }
    }

    fn help(&self) -> Option<String> {
        if let Some(word) = self.after.first().and_then(|it| self.intended_word(it)) {
            return Some(format!("did you mean `{word}`?"));
        }
        let keyword = self.line.tokens.first().and_then(keywords::keyword);
        self.hint(keyword).map(str::to_owned).or_else(|| {
            keywords::example(keyword?).map(|example| format!("for example, `{example}`"))
        })
    }

    /// The way out of the mistakes that people often make.
    fn hint(&self, keyword: Option<&str>) -> Option<&'static str> {
        let found = self.after.first().map_or("", |token| token.text);
        let previous = self.before.last()?;
        let bracket = self.enclosing();
        let clause = self
            .before
            .iter()
            .rfind(|token| matches!(token.text, "on" | "where"));
        let is_decimal_comma = previous.kind == Kind::Number
            && matches!(self.after, [_, t, ..] if t.kind == Kind::Number && t.touches_previous());
        let is_condition = keyword.is_some_and(keywords::is_condition);
        let has_equals = self.line.has_equals();
        Some(match (found, bracket, clause.map(|token| token.text)) {
            _ if previous.text == "if" => "write `if(condition, a, b)`",
            ("if", ..) => "write `if(condition, a, b)`, or narrow a statement with `where`",
            ("not", ..) => "put `not` and its condition in brackets",
            (",", ..) if is_decimal_comma => "the decimal sign is a point, as in `0.5`",
            (",", Some(("(", _)), _) => "a vector or a list stands in square brackets",
            (",", Some(("[", Some(base))), _) if base.ends_operand() => {
                "each index has brackets of its own, as in `a[1][2]`"
            }
            (":", Some(("{", _)), _) => "an option is written `key = value`",
            (":" | "..", Some(("(", _)), _) => "a sum is written `sum(i in 1..d, e)`",
            ("{", ..) if previous.is_operator() => "group with round brackets; braces hold options",
            ("on" | "in" | "between", None, Some("where")) => "the region comes before `where`",
            ("=", None, Some("where")) => "`where` takes inequalities; `on x = 0` picks a side",
            ("=", None, Some("on")) => "separate parts with commas, as in `on x = 0, y = 1`",
            (",", None, Some("where")) => "join conditions with `and`",
            (_, None, _) if previous.text == "}" => "options come last, in one pair of braces",
            ("=" | ",", None, None) if self.expects(Rule::times) && self.expects(Rule::EOI) => {
                keyword.map(|_| "a statement has one `=`; give each a line of its own")?
            }
            _ if is_condition && !has_equals => "a condition has two sides; add `= 0`",
            _ => return None,
        })
    }
}
