//! What the lints know against a result, which no estimate can see.

use crate::diagnostic::Source;
use crate::lint;
use crate::model::{Assessment, Verdict};
use crate::problem::Problem;

/// With a condition missing, a solver still finds one smooth solution among the many.
const GAPS: [&str; 4] = [
    "uncovered-boundary",
    "missing-initial",
    "missing-interface",
    "missing-equation",
];
/// The residuals then state another problem, which may well be solved.
const MISREAD: &str = "discontinuous-coefficient";

pub fn weigh(source: &Source, problem: &Problem, mut assessment: Assessment) -> Assessment {
    let findings = lint::findings(source, problem, |rule| {
        GAPS.contains(&rule) || rule == MISREAD
    });
    let (gap, is_trusted) = (
        findings.iter().find(|it| it.code != MISREAD),
        matches!(assessment.verdict, Verdict::Solved | Verdict::Rough),
    );
    let doubt = match gap {
        Some(gap) => Some((Verdict::Undetermined, gap))
            .filter(|_| assessment.verdict != Verdict::Undetermined),
        None => findings
            .first()
            .filter(|_| is_trusted)
            .map(|it| (Verdict::Unverified, it)),
    };
    if let Some((verdict, finding)) = doubt {
        let help = finding.help.as_deref().unwrap_or_default();
        let advice = format!(
            "{}; {help}; or add `# allow: {}` if the spec is right",
            finding.message, finding.code
        );
        assessment = Assessment {
            verdict,
            advice: Some(advice),
            ..Assessment::default()
        };
    }
    assessment
}
