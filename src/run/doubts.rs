//! What speaks against a result that no estimate can see.

use crate::diagnostic::Source;
use crate::lint;
use crate::model::{Assessment, Evaluation, Verdict, Window};
use crate::problem::Problem;
use crate::symbolic::Interval;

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

/// A table of a law says nothing past its ends.
pub fn of_laws(
    problem: &Problem,
    model: &[Window],
    evaluation: &mut Evaluation,
    mut assessment: Assessment,
) -> Assessment {
    const POINTS: usize = 4096;
    /// The share of a table's range by which a solution may leave it, as an overshoot does.
    const SLACK: f64 = 1e-2;
    for law in problem.trial.laws.iter().filter(|law| law.first.is_none()) {
        let points = problem.home(&[law.argument]).fixed_sample(POINTS);
        let values =
            points.and_then(|points| evaluation.evaluate(problem, model, &[law.argument], &points));
        let reached = Interval::spanning(values.unwrap_or_default().concat());
        let is_left =
            |range: &Interval| reached.lo < range.at(-SLACK) || reached.hi > range.at(1.0 + SLACK);
        if let Some(range) = law
            .range
            .filter(is_left)
            .filter(|_| !assessment.verdict.is_bad())
        {
            assessment.verdict = Verdict::Unverified;
            assessment.advice = Some(format!(
                "the table of `{}` runs from {} to {}, but the solution from {} to {}; it was continued as a straight line, so add rows",
                law.name, range.lo, range.hi, reached.lo as f32, reached.hi as f32
            ));
        }
    }
    assessment
}
