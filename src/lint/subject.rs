//! What a rule looks at, and the way from a term back to its text.

use crate::analysis::samples::possible_values;
use crate::diagnostic::{Diagnostic, Span};
use crate::geometry::Points;
use crate::problem::{Problem, Term};
use crate::symbolic::Expr;
use crate::syntax::ast::{self, ExprKind, Spec, Statement, StatementKind, Value};

pub struct Subject<'a> {
    pub text: &'a str,
    pub spec: &'a Spec,
    /// A copy, whose graph a rule may add to. It lacks the terms that have no effect.
    pub problem: Problem,
}

impl<'a> Subject<'a> {
    /// The statement that a place lies in.
    pub fn statement(&self, place: Span) -> Option<&'a Statement> {
        statement_at(self.spec, place).map(|index| &self.spec.statements[index])
    }

    /// The same, if it is a condition of any kind.
    pub fn condition(&self, place: Span) -> Option<&'a ast::Condition> {
        match &self.statement(place)?.kind {
            StatementKind::Condition(condition) => Some(condition),
            _ => None,
        }
    }

    pub fn line_of(&self, place: Span) -> usize {
        self.text[..place.start].matches('\n').count() + 1
    }

    /// [`possible_values`] in this problem.
    pub fn values(&self, roots: &[Expr], points: &Points) -> Vec<Vec<f64>> {
        possible_values(&self.problem, roots, points)
    }

    /// Drops the terms of the statements that these point into.
    pub fn leave_out(&mut self, findings: &[Diagnostic]) {
        let spans = findings.iter().filter_map(|finding| finding.span);
        let mut idle: Vec<_> = spans.map(|span| statement_at(self.spec, span)).collect();
        idle.sort();
        let mut hard = Vec::new();
        let Problem { terms, trial, .. } = &mut self.problem;
        for (index, term) in std::mem::take(terms).into_iter().enumerate() {
            let statement = statement_at(self.spec, term.span);
            if idle.binary_search(&statement).is_err() {
                hard.extend(trial.hard.contains(&index).then_some(terms.len()));
                terms.push(term);
            }
        }
        trial.hard = hard;
    }
}

/// The index of the statement that a place lies in.
pub fn statement_at(spec: &Spec, place: Span) -> Option<usize> {
    let after = (spec.statements).partition_point(|statement| statement.span.start <= place.start);
    (after.checked_sub(1)).filter(|&index| place.start <= spec.statements[index].span.end)
}

/// The two sides of a term's statement, if it has them.
pub fn sides_of<'a>(subject: &Subject<'a>, term: &Term) -> Vec<&'a ast::Expr> {
    let condition = subject.condition(term.span);
    condition.map_or(Vec::new(), |it| vec![&it.lhs, &it.rhs])
}

/// The place of the smallest part of a term's statement that `is_guilty`.
pub fn culprit(
    subject: &mut Subject,
    term: &Term,
    mut is_guilty: impl FnMut(&mut Problem, &ast::Expr) -> bool,
) -> Span {
    const TRIES: usize = 64;
    let (mut place, mut open) = (term.span, sides_of(subject, term));
    open.reverse();
    for _ in 0..TRIES {
        let Some(e) = open.pop() else { break };
        if is_guilty(&mut subject.problem, e) {
            (place, open) = (e.span, parts(e));
            open.reverse();
        }
    }
    place
}

fn parts(e: &ast::Expr) -> Vec<&ast::Expr> {
    use ExprKind::*;
    match &e.kind {
        Index { base, .. } => vec![base],
        Vector(_) | Negate(_) | Power { .. } | Sum(..) | Product(..) => e.operands(),
        Call { arguments, .. } => (arguments.iter())
            .filter_map(|argument| match &argument.kind {
                ast::ArgumentKind::Positional(e) => Some(e),
                _ => None,
            })
            .collect(),
        _ => Vec::new(),
    }
}

/// The value that a statement gives an option.
pub fn option<'a>(statement: &'a Statement, key: &str) -> Option<&'a Value> {
    let mut entries = statement.options.iter();
    entries.find(|entry| entry.key.text == key)?.value.as_ref()
}

/// The place of an option's value, if a statement sets it to this word.
pub fn option_word(statement: &Statement, key: &str, word: &str) -> Option<Span> {
    match option(statement, key)? {
        Value::Expr(e) if e.word()? == word => Some(e.span),
        _ => None,
    }
}
