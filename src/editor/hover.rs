//! A name's value and declaration, a built-in's meaning, and a term's Φ and R.

use super::reference::{Target, extent, target};
use crate::diagnostic::Span;
use crate::problem::{LoadOptions, NameKind, Survey};
use crate::syntax;

/// The most lines of one kind, and the most characters of one line.
const MOST_LINES: usize = 12;
const LONGEST_LINE: usize = 400;

pub struct Hover {
    /// The word that it is about.
    pub span: Span,
    /// Sentences, with names in backticks.
    pub summary: String,
    /// Lines to show as they are.
    pub code: Vec<String>,
}

pub fn hover(text: &str, options: &LoadOptions, offset: usize) -> Option<Hover> {
    let (statements, comments) = syntax::cut(text);
    let (span, target) = target(text, &statements, offset)?;
    let declaration = |name: Span| {
        let mut extents = statements.iter().map(|tokens| extent(tokens));
        let mut whole = extents.find(|it| name.end <= it.end).unwrap_or(name);
        // A comment on the same line often gives the unit or the meaning.
        if let Some(comment) = comments.iter().find(|it| it.start >= whole.end)
            && text[whole.end..comment.start]
                .trim_matches([' ', '\t'])
                .is_empty()
        {
            whole.end = comment.end;
        }
        shortened(text[whole.start..whole.end].lines().map(str::to_owned))
    };
    let (summary, code) = match target {
        Target::Predefined(predefined) => (predefined.meaning, Vec::new()),
        Target::Statement(keyword, whole) => statement(&Survey::of(text, options), keyword, whole),
        Target::Network(name) => ("A network.".to_owned(), declaration(name)),
        Target::Bound(name) => {
            let variable = &text[name.start..name.end];
            let summary = format!("`{variable}` is a variable that this statement binds.");
            (summary, Vec::new())
        }
        Target::Declared { name, span, by, .. } if !by.is_empty() => {
            let summary = format!("The derivative `diff({name}, {})`.", by.join(", "));
            (summary, declaration(span))
        }
        Target::Declared {
            name, span, kind, ..
        } => {
            let (summary, values) = value(Survey::of(text, options), &name, kind);
            (summary, [declaration(span), values].concat())
        }
    };
    Some(Hover {
        span,
        summary,
        code,
    })
}

fn value(survey: Survey, name: &str, kind: NameKind) -> (String, Vec<String>) {
    let noun = match kind {
        NameKind::Broken => "declared by a statement that has an error",
        kind => kind.noun(),
    };
    let Some(value) = survey.value(name) else {
        return (format!("`{name}` is {noun}."), Vec::new());
    };
    let complex = if value.is_complex { ", complex" } else { "" };
    let numbers = value.numbers.into_iter().flatten();
    let numbers = numbers.map(|(part, number)| match number.abs() {
        0.0 | 1e-4..1e15 => format!("# {part} = {number}"),
        _ => format!("# {part} = {number:e}"),
    });
    let summary = format!("`{name}` is {noun}: {}{complex}.", value.rank);
    (summary, shortened(numbers))
}

fn statement(survey: &Survey, keyword: &str, whole: Span) -> (String, Vec<String>) {
    let Some(term) = survey.term(whole) else {
        let example = syntax::example(keyword).map(str::to_owned);
        let summary = format!("The statement `{keyword}`. For example:");
        return (summary, example.into_iter().collect());
    };
    let degree = term.degree.map(|degree| format!(", of degree {degree}"));
    let degree = degree.unwrap_or_default();
    let phi = term.phi.iter().zip(1..);
    let phi: Vec<_> = phi.map(|(name, i)| format!("z{i} = {name}")).collect();
    let r = term.r.iter().map(|r| format!("R   {r}"));
    (
        format!("The term `{}` is {}{degree}.", term.label, term.class),
        shortened(std::iter::once(format!("Φ   {}", phi.join(", "))).chain(r)),
    )
}

fn shortened(mut lines: impl Iterator<Item = String>) -> Vec<String> {
    let cut = |line: String| match line.char_indices().nth(LONGEST_LINE) {
        Some((end, _)) => format!("{}…", &line[..end]),
        None => line,
    };
    let mut shown: Vec<_> = lines.by_ref().take(MOST_LINES).map(cut).collect();
    shown.extend(lines.next().map(|_| "…".to_owned()));
    shown
}
