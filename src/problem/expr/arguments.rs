//! The forms that the arguments of a call may take, and the names that may stand there.

use crate::diagnostic::{Diagnostic, Span};
use crate::problem::fault::{Check, Fault, fail, list};
use crate::problem::names::scope::{Id, Kind, Meaning, Scope};
use crate::syntax::ast::{self, Argument, ArgumentKind, ExprKind, Name};

pub fn positional(argument: &Argument) -> Option<&ast::Expr> {
    match &argument.kind {
        ArgumentKind::Positional(e) => Some(e),
        _ => None,
    }
}

pub fn is_named(argument: &Argument) -> bool {
    matches!(argument.kind, ArgumentKind::Named { .. })
}

/// The index, range and term of a `sum` or `product`.
pub fn series(arguments: &[Argument]) -> Option<(&Name, &ast::Interval, &ast::Expr)> {
    match arguments {
        [
            Argument {
                kind: ArgumentKind::Range { variable, range },
                ..
            },
            term,
        ] => Some((variable, range, positional(term)?)),
        _ => None,
    }
}

/// The `u` of `exact(u)`.
pub fn exact_argument(arguments: &[Argument]) -> Option<(&str, Span)> {
    let e = positional(arguments.first()?)?;
    match &e.kind {
        ExprKind::Name(name) => Some((name, e.span)),
        _ => None,
    }
}

/// Only a field or an unknown has an exact value.
pub fn require_trained(scope: &Scope, name: &str, span: Span) -> Check<()> {
    match scope.id(name).map(|id| scope.symbols[id].kind) {
        Some(Kind::Unknown) => Ok(()),
        _ => require_field(scope, name, span),
    }
}

pub fn require_field(scope: &Scope, name: &str, span: Span) -> Check<()> {
    let help = match scope.meaning(name) {
        Some(Meaning::Symbol(id)) if scope.symbols[id].kind == Kind::Field => return Ok(()),
        Some(Meaning::Symbol(id)) if scope.symbols[id].kind == Kind::Broken => {
            return Err(Fault::Known);
        }
        Some(Meaning::Derivative(id, _)) => {
            let base = &scope.symbols[id].name.text;
            format!("state `exact {base} = ...`; its derivatives are `diff(exact({base}), ...)`")
        }
        _ if scope.names_of(Kind::Field).next().is_none() => format!("declare `field {name}`"),
        _ => format!("the fields are {}", list(scope.names_of(Kind::Field))),
    };
    let error = Diagnostic::error("unknown-name", format!("`{name}` is not a field")).at(span);
    Err(error.help(help).into())
}

pub fn refuse_derivative_name(scope: &Scope, name: &Name) -> Check<()> {
    let broken = |id: &Id| scope.symbols[*id].kind == Kind::Broken;
    match scope.derivative(&name.text) {
        Some((base, axes)) if !broken(&base) && !axes.iter().any(broken) => {
            let (text, base) = (&name.text, &scope.symbols[base].name.text);
            let message = format!("`{text}` already means a derivative of `{base}`");
            let help = format!(
                "use `{text}` without declaring it, or choose another name, such as `{}`",
                text.replace('_', "")
            );
            fail("derivative-name", name.span, message, help)
        }
        _ => Ok(()),
    }
}

pub fn check_arguments(
    name: &str,
    arguments: &[Argument],
    (least, most): (usize, usize),
    usage: String,
    span: Span,
) -> Check<()> {
    if let Some(odd) = arguments
        .iter()
        .find(|argument| positional(argument).is_none())
    {
        return fail(
            "arguments",
            odd.span,
            format!("`{name}` takes its arguments by position"),
            usage,
        );
    }
    if (least..=most).contains(&arguments.len()) {
        return Ok(());
    }
    let bound = if least < most { "at least " } else { "" };
    let plural = if least == 1 { "" } else { "s" };
    let message = format!(
        "`{name}` takes {bound}{least} argument{plural}, not {}",
        arguments.len()
    );
    fail("arguments", span, message, usage)
}
