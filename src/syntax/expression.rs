//! Builds expressions from the grammar's rows of operands and operators.

use super::ast::{
    AddOp, Argument, ArgumentKind, CompareOp, Expr, ExprKind, Interval, MulOp, Name, Part,
};
use super::grammar::{Children, Node, Rule, mismatch};
use super::normalise;
use crate::diagnostic::{Diagnostic, Result, Span};

/// How tightly an operator binds, from loose to tight.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Level {
    Or,
    And,
    Compare,
    Intersection,
    Sum,
    Product,
    Sign,
}

impl Level {
    fn of(rule: Rule) -> Option<Level> {
        Some(match rule {
            Rule::OR => Level::Or,
            Rule::AND => Level::And,
            Rule::less | Rule::less_equal | Rule::greater | Rule::greater_equal => Level::Compare,
            Rule::ampersand => Level::Intersection,
            Rule::plus | Rule::minus => Level::Sum,
            Rule::times | Rule::divide => Level::Product,
            _ => return None,
        })
    }

    fn tighter(self) -> Level {
        match self {
            Level::Or => Level::And,
            Level::And => Level::Compare,
            Level::Compare => Level::Intersection,
            Level::Intersection | Level::Sum => Level::Product,
            Level::Product | Level::Sign => Level::Sign,
        }
    }
}

pub fn expression(node: Node) -> Result<Expr> {
    climb(&mut node.children(), Level::Or)
}

/// Reads as far as the operators are at least as tight as `loosest`.
fn climb(row: &mut Children, loosest: Level) -> Result<Expr> {
    let mut left = operand(row)?;
    while let Some(level) = row.upcoming().and_then(Level::of)
        && level >= loosest
    {
        let mut rest = Vec::new();
        while row.upcoming().and_then(Level::of) == Some(level) {
            let rule = row.required()?.rule();
            rest.push((rule, climb(row, level.tighter())?));
        }
        if let (Level::Sum, Some(Level::Intersection)) | (Level::Intersection, Some(Level::Sum)) =
            (level, row.upcoming().and_then(Level::of))
        {
            return Err(mixed_intersection(row.required()?.span()));
        }
        left = chain(level, left, rest);
    }
    Ok(left)
}

fn mixed_intersection(span: Span) -> Diagnostic {
    Diagnostic::error("syntax", "`&` beside `+` or `-` needs brackets")
        .at(span)
        .help("write `(a + b) & c` or `a + (b & c)`; between conditions, write `and`")
}

fn chain(level: Level, first: Expr, rest: Vec<(Rule, Expr)>) -> Expr {
    fn named<Op>(rest: Vec<(Rule, Expr)>, op: fn(Rule) -> Op) -> Vec<(Op, Expr)> {
        rest.into_iter().map(|(rule, e)| (op(rule), e)).collect()
    }
    fn all(first: Expr, rest: Vec<(Rule, Expr)>) -> Vec<Expr> {
        let rest = rest.into_iter().map(|(_, next)| next);
        std::iter::once(first).chain(rest).collect()
    }
    let compare = |rule| match rule {
        Rule::less => CompareOp::Less,
        Rule::less_equal => CompareOp::LessEqual,
        Rule::greater => CompareOp::Greater,
        _ => CompareOp::GreaterEqual,
    };
    let add = |rule| match rule {
        Rule::plus => AddOp::Add,
        _ => AddOp::Subtract,
    };
    let multiply = |rule| match rule {
        Rule::times => MulOp::Multiply,
        _ => MulOp::Divide,
    };
    let span = first
        .span
        .to(rest.last().map_or(first.span, |last| last.1.span));
    let kind = match level {
        Level::Or => ExprKind::Or(all(first, rest)),
        Level::And => ExprKind::And(all(first, rest)),
        Level::Intersection => ExprKind::Intersection(all(first, rest)),
        Level::Compare => ExprKind::Compare(first.into(), named(rest, compare)),
        Level::Sum => ExprKind::Sum(first.into(), named(rest, add)),
        Level::Product | Level::Sign => ExprKind::Product(first.into(), named(rest, multiply)),
    };
    Expr { kind, span }
}

/// A value with its prefixes, suffixes and exponent.
fn operand(row: &mut Children) -> Result<Expr> {
    let node = row.required()?;
    let (rule, start) = (node.rule(), node.span());
    if let Rule::NOT | Rule::minus | Rule::plus = rule {
        let inner = if rule == Rule::NOT {
            climb(row, Level::Compare)
        } else {
            operand(row)
        }?;
        let span = start.to(inner.span);
        let kind = match rule {
            Rule::NOT => ExprKind::Not(inner.into()),
            Rule::minus => ExprKind::Negate(inner.into()),
            _ => inner.kind,
        };
        return Ok(Expr { kind, span });
    }
    let base = suffixes(primary(node)?, rule, row)?;
    if row.optional(Rule::power).is_none() {
        return Ok(base);
    }
    let exponent = Box::new(operand(row)?);
    let (span, base) = (base.span.to(exponent.span), Box::new(base));
    let kind = ExprKind::Power { base, exponent };
    Ok(Expr { kind, span })
}

fn primary(node: Node) -> Result<Expr> {
    let span = node.span();
    let kind = match node.rule() {
        Rule::number => {
            let value = number(node.text()).filter(|value| value.is_finite());
            ExprKind::Number(value.ok_or_else(|| too_large(span))?)
        }
        Rule::name | Rule::PI | Rule::BOX | Rule::IF => ExprKind::Name(normalise(node.text())),
        Rule::text => ExprKind::Text(node.string().text),
        Rule::group => node.children().expression()?.kind,
        Rule::vector => ExprKind::Vector(node.children().map(expression).collect::<Result<_>>()?),
        _ => return Err(mismatch(span)),
    };
    Ok(Expr { kind, span })
}

fn too_large(span: Span) -> Diagnostic {
    Diagnostic::error("syntax", "this number is too large")
        .at(span)
        .help("the largest number is about 1.8e308")
}

/// The value of a number as written, if it is well formed.
pub fn number(text: &str) -> Option<f64> {
    let is_digit = |c: char| c.is_ascii_digit();
    let mut separators = text.match_indices('_');
    if !separators
        .all(|(i, _)| text[..i].ends_with(is_digit) && text[i + 1..].starts_with(is_digit))
    {
        return None;
    }
    text.parse()
        .or_else(|_| text.replace('_', "").replace('−', "-").parse())
        .ok()
}

/// Applies the indices and argument lists that follow `base`, which was matched by `rule`.
fn suffixes(mut base: Expr, rule: Rule, row: &mut Children) -> Result<Expr> {
    while let Some(suffix @ (Rule::index | Rule::call)) = row.upcoming() {
        let mut span = base.span;
        let kind = if suffix == Rule::index {
            let mut indices = Vec::new();
            for index in row.repeated(Rule::index) {
                span = span.to(index.span());
                indices.push(index.children().expression()?);
            }
            ExprKind::Index {
                base: base.into(),
                indices,
            }
        } else {
            let call = row.required()?;
            let brackets = call.span();
            let arguments = call.children().map(argument).collect::<Result<_>>()?;
            span = span.to(brackets);
            application(base, rule, arguments, brackets)?
        };
        base = Expr { kind, span };
    }
    Ok(base)
}

fn application(
    base: Expr,
    rule: Rule,
    arguments: Vec<Argument>,
    brackets: Span,
) -> Result<ExprKind> {
    let is_named = |argument: &Argument| matches!(argument.kind, ArgumentKind::Named { .. });
    match base.kind {
        ExprKind::Name(text) if matches!(rule, Rule::name | Rule::IF) => {
            Ok(ExprKind::Call { function: Name { text, span: base.span }, arguments })
        }
        _ if !arguments.is_empty() && arguments.iter().all(is_named) => {
            Ok(ExprKind::Apply { base: base.into(), arguments })
        }
        _ => Err(Diagnostic::error("syntax", "an operator is missing before this bracket")
            .at(brackets)
            .help("write `*` for a product; for a value elsewhere, name the place, as in `(x = 0)`")),
    }
}

fn argument(node: Node) -> Result<Argument> {
    let span = node.span();
    let mut children = node.children();
    let first = children.required()?;
    let kind = match first.rule() {
        Rule::inside => ArgumentKind::In(first.children().expression()?),
        Rule::parts => ArgumentKind::On(parts(first)?),
        _ => {
            let left = expression(first)?;
            match children.upcoming() {
                None => ArgumentKind::Positional(left),
                Some(Rule::equals) => named(left, children.expression()?)?,
                Some(_) => bound_variable(left, children)?,
            }
        }
    };
    Ok(Argument { kind, span })
}

/// `x = 0` or `x[2] = 0`
fn named(left: Expr, value: Expr) -> Result<ArgumentKind> {
    let (base, index) = match left.kind {
        ExprKind::Index { base, mut indices } if indices.len() == 1 => (*base, indices.pop()),
        _ => (left, None),
    };
    let help = "an argument is named like `x = 0`; to compare, write `<`, `<=`, `>` or `>=`";
    let name = bare_name(base, "=", help)?;
    Ok(ArgumentKind::Named { name, index, value })
}

/// `i in 1..d` or `s in [a, b]`
fn bound_variable(left: Expr, mut children: Children) -> Result<ArgumentKind> {
    let help = "write `i in 1..d` in a sum, or `s in [a, b]` in an integral";
    let variable = bare_name(left, "in", help)?;
    let lo = children.expression()?;
    let span = lo.span;
    if children.optional(Rule::dots).is_some() {
        let hi = children.expression()?;
        let range = Interval {
            span: span.to(hi.span),
            lo,
            hi,
        };
        return Ok(ArgumentKind::Range { variable, range });
    }
    if let ExprKind::Vector(ends) = lo.kind
        && let Ok([lo, hi]) = <[Expr; 2]>::try_from(ends)
    {
        return Ok(ArgumentKind::Over {
            variable,
            interval: Interval { lo, hi, span },
        });
    }
    Err(
        Diagnostic::error("syntax", "expected a range or an interval")
            .at(span)
            .help(help),
    )
}

fn bare_name(Expr { kind, span }: Expr, before: &str, help: &str) -> Result<Name> {
    let ExprKind::Name(text) = kind else {
        let message = format!("expected a name before `{before}`");
        return Err(Diagnostic::error("syntax", message).at(span).help(help));
    };
    Ok(Name { text, span })
}

/// `on x = 0, hole, rest`
pub fn parts(node: Node) -> Result<Vec<Part>> {
    let part = |node: Node| {
        let mut children = node.children();
        if let Some(rest) = children.optional(Rule::REST) {
            return Ok(Part::Rest(rest.span()));
        }
        let first = children.expression()?;
        Ok(match children.optional(Rule::equals) {
            Some(_) => Part::Plane {
                coordinate: first,
                value: children.expression()?,
            },
            None => Part::Surface(first),
        })
    };
    node.children()
        .filter(|node| node.rule() == Rule::part)
        .map(part)
        .collect()
}
