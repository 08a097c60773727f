//! Warnings about a spec that is well formed, but is unlikely to state the problem that was meant.

mod allow;
mod blocks;
mod demand;
mod fix;
mod given;
#[cfg(test)]
mod mutants;
mod phrases;
mod rules;
mod solution;
mod subject;
#[cfg(test)]
mod tests;

use crate::diagnostic::{Diagnostic, Source};
use crate::problem::Problem;
use crate::syntax;

pub use allow::{allow_list, allowance};
pub use fix::apply_safe_fixes;
use subject::Subject;

pub struct Rule {
    pub name: &'static str,
    check: fn(&mut Subject) -> Vec<Diagnostic>,
    /// The rule's own source.
    file: &'static str,
}

impl Rule {
    pub fn all() -> impl Iterator<Item = &'static Self> + Clone {
        rules::FIRST.iter().chain(&rules::LATER)
    }

    /// What it finds, why that matters, an example and its cure, in Markdown.
    pub fn page(&self) -> String {
        let comment = self.file.lines().map_while(|line| line.strip_prefix("//!"));
        comment
            .map(|line| format!("{}\n", line.strip_prefix(' ').unwrap_or(line)))
            .collect()
    }
}

/// The findings of every rule that the spec does not allow, in the order of the text.
pub fn warnings(source: &Source, problem: &Problem) -> Vec<Diagnostic> {
    findings(source, problem, |_| true)
}

/// The same for the rules whose names are `wanted`.
pub fn findings(
    source: &Source,
    problem: &Problem,
    wanted: impl Fn(&str) -> bool + Sync,
) -> Vec<Diagnostic> {
    syntax::with_deep_stack(|| {
        let (spec, _) = syntax::parse(&source.text);
        let mut subject = Subject {
            text: &source.text,
            spec: &spec,
            problem: problem.as_written(),
        };
        let mut found = Vec::new();
        for rule in &rules::FIRST {
            let idle = (rule.check)(&mut subject);
            subject.leave_out(&idle);
            found.extend(idle);
        }
        for rule in rules::LATER.iter().filter(|rule| wanted(rule.name)) {
            found.extend((rule.check)(&mut subject));
        }
        found.retain(|finding| wanted(finding.code));
        let mut found = allow::filter(&source.text, &spec, found);
        found.sort_by_key(|warning| warning.span);
        found
    })
}
