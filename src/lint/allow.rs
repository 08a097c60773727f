//! `# allow: RULE, RULE` on a line of a statement silences those rules there. A reason may follow.

use super::Rule;
use super::fix::replacing;
use super::subject::statement_at;
use crate::diagnostic::{Diagnostic, Fix, Span};
use crate::syntax::ast::Spec;

/// The warnings that are not allowed, and one for each allowance that cannot work.
pub fn filter(text: &str, spec: &Spec, mut warnings: Vec<Diagnostic>) -> Vec<Diagnostic> {
    let (mut allowed, mut faults) = (Vec::new(), Vec::new());
    let names = Rule::all().map(|rule| rule.name);
    for &comment in &spec.comments {
        let Some(words) = listed(&text[comment.start..comment.end]) else {
            continue;
        };
        let fault = |message: String| Diagnostic::warning("bad-allow", message).at(comment);
        let Some(statement) = owner(text, spec, comment) else {
            let help = "put it at the end of the statement that the warning points at";
            faults.push(fault("this `allow` belongs to no statement".into()).help(help));
            continue;
        };
        for (position, word) in words.into_iter().enumerate() {
            match names.clone().find(|name| name.eq_ignore_ascii_case(&word.replace('_', "-"))) {
                Some(name) => allowed.push((statement, name)),
                // After a comma, anything that does not look like a rule starts the reason.
                None if position > 0 && crate::diagnostic::nearest(word, names.clone()).is_none() => break,
                None => faults.push(
                    fault(format!("there is no rule `{word}`"))
                        .help("a warning has its rule's name in brackets, as in `# allow: unused-name`")
                        .suggest(word, names.clone()),
                ),
            }
        }
    }
    allowed.sort_unstable();
    warnings.retain(|warning| {
        let statement = warning.span.and_then(|span| statement_at(spec, span));
        statement.is_none_or(|statement| allowed.binary_search(&(statement, warning.code)).is_err())
    });
    warnings.extend(faults);
    warnings
}

/// The comment that would silence a rule's warning.
pub fn allowance(text: &str, spec: &Spec, warning: &Diagnostic) -> Option<Fix> {
    let rule = Rule::all().find(|rule| rule.name == warning.code)?.name;
    let end = spec.statements[statement_at(spec, warning.span?)?].span.end;
    let rest = text[end..].split('\n').next()?.trim_end();
    let (offset, inserted) = match allow_list(rest) {
        Some("") => (rest.len(), format!(" {rule}")),
        Some(list) => (rest.len() - list.trim_start().len(), format!("{rule}, ")),
        None => (rest.len(), format!("  # allow: {rule}")),
    };
    let at = Span::new(end + offset, end + offset);
    Some(replacing(format!("Allow `{rule}` here"), at, &inserted))
}

/// The rest of a comment after `allow:`, which may follow another comment's text.
pub fn allow_list(comment: &str) -> Option<&str> {
    comment.match_indices('#').find_map(|(mark, _)| {
        let (word, rest) = comment[mark + 1..]
            .trim_start()
            .split_at_checked("allow".len())?;
        let list = rest.trim_start().strip_prefix(':')?;
        word.eq_ignore_ascii_case("allow").then_some(list)
    })
}

/// The words after `allow:`, as far as commas join them.
fn listed(comment: &str) -> Option<Vec<&str>> {
    let mut rest = allow_list(comment)?;
    let mut words = Vec::new();
    loop {
        rest = rest.trim_start();
        let end = rest.find(|c: char| !(c.is_alphanumeric() || c == '-' || c == '_'));
        let (word, after) = rest.split_at(end.unwrap_or(rest.len()));
        words.push(word);
        match after.trim_start().strip_prefix(',') {
            Some(more) => rest = more,
            None => return Some(words),
        }
    }
}

/// The statement that a comment lies in, or that ends on its line.
fn owner(text: &str, spec: &Spec, comment: Span) -> Option<usize> {
    let after =
        (spec.statements).partition_point(|statement| statement.span.start <= comment.start);
    let between = |end: usize| text.get(end..comment.start).unwrap_or_default();
    (after.checked_sub(1)).filter(|&index| !between(spec.statements[index].span.end).contains('\n'))
}
