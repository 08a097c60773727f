//! The places and words of messages that several rules share.

use super::Subject;
use crate::diagnostic::Span;
use crate::geometry::{Kind, Points};
use crate::problem::Problem;
use crate::syntax::ast::Condition;

/// The place of `name` in a term's statement, or else of its two sides.
pub fn place_of(subject: &Subject, term: usize, name: &str) -> Span {
    let whole = subject.problem.terms[term].span;
    let sides = subject.condition(whole).map_or(whole, Condition::sides);
    let text = &subject.text[sides.start..sides.end];
    let is_word = |c: char| c.is_alphanumeric() || c == '_';
    let stands_alone = |&at: &usize| {
        !text[..at].ends_with(is_word) && !text[at + name.len()..].starts_with(is_word)
    };
    let mut starts = text.match_indices(name).map(|found| found.0);
    let found = starts.find(stands_alone).map(|at| sides.start + at);
    found.map_or(sides, |at| Span::new(at, at + name.len()))
}

/// The name of a declared field if `fields` hold several of its components, and else the first's.
pub fn name_of<'a>(subject: &'a Subject, fields: &[usize]) -> &'a str {
    let all = &subject.problem.fields;
    let first = &all[fields[0]];
    let is_sibling = |&other: &usize| all[other].span == first.span;
    match fields[1..].iter().any(is_sibling) {
        true => &subject.text[first.span.start..first.span.end],
        false => &first.name,
    }
}

/// "x = 0.5, y = 1", for the coordinates that `shown` accepts.
pub fn spell(
    problem: &Problem,
    points: &Points,
    point: usize,
    shown: impl Fn(Kind) -> bool,
) -> String {
    let columns = problem.coordinates.iter().zip(&points.coordinates);
    let each = columns.filter(|(axis, _)| shown(axis.kind)).take(4);
    let each = each.map(|(axis, column)| {
        let rounded = format!("{:.2e}", column[point]).parse();
        format!("{} = {}", axis.name, rounded.unwrap_or(column[point]))
    });
    each.collect::<Vec<_>>().join(", ")
}

/// "no initial condition", "one condition", "3 conditions".
pub fn counted(count: usize, noun: &str) -> String {
    match count {
        0 => format!("no {noun}"),
        1 => format!("one {noun}"),
        _ => format!("{count} {noun}s"),
    }
}
