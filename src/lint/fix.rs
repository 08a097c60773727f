//! Applies the fixes that cannot change the intended problem.

use std::collections::BTreeMap;

use crate::diagnostic::{Diagnostic, Fix, Span};

/// A fix of one place, which may change the problem.
pub fn replacing(title: impl Into<String>, span: Span, new: &str) -> Fix {
    Fix {
        title: title.into(),
        edits: vec![(span, new.to_owned())],
        safe: false,
    }
}

/// The new text, and the fixes in it. Of fixes that overlap, only the first is applied.
pub fn apply_safe_fixes<'a>(text: &str, warnings: &'a [Diagnostic]) -> (String, Vec<&'a Fix>) {
    let (mut edits, mut applied) = (BTreeMap::<Span, &str>::new(), Vec::new());
    for fix in warnings.iter().filter_map(|warning| warning.fix.as_deref()) {
        let meets = |span: Span| {
            let before = edits.range(..Span::new(span.end, 0)).next_back();
            edits.contains_key(&span) || before.is_some_and(|(other, _)| other.end > span.start)
        };
        if fix.safe && !fix.edits.iter().any(|(span, _)| meets(*span)) {
            edits.extend(fix.edits.iter().map(|(span, new)| (*span, new.as_str())));
            applied.push(fix);
        }
    }
    let (mut fixed, mut copied) = (String::new(), 0);
    for (span, replacement) in edits {
        fixed.extend([&text[copied..span.start], replacement]);
        copied = span.end;
    }
    (fixed + &text[copied..], applied)
}
