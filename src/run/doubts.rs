//! What speaks against a result that no estimate can see.

use crate::diagnostic::Source;
use crate::lint;
use crate::model::{Assessment, Evaluation, USUAL_TOLERANCE, Verdict, Window};
use crate::problem::Problem;
use crate::symbolic::Interval;

/// Those at which a solution is looked at.
const POINTS: usize = 4096;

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

/// A chart follows a front only until it meets another surface.
pub fn of_fronts(
    problem: &Problem,
    model: &[Window],
    evaluation: &mut Evaluation,
    mut assessment: Assessment,
) -> Assessment {
    let gaps = problem.gaps_at_fronts();
    let Some(Ok(points)) = gaps.first().map(|_| problem.home(&[]).fixed_sample(POINTS)) else {
        return assessment;
    };
    let gaps = evaluation
        .evaluate(problem, model, &gaps, &points)
        .unwrap_or_default();
    let closed =
        (0..points.count).filter(|&row| gaps.iter().any(|gap| gap[row] < -USUAL_TOLERANCE.powi(2)));
    if let Some(first) = closed
        .map(|row| points.coordinates[0][row])
        .reduce(f64::min)
    {
        assessment.verdict = Verdict::Failed;
        assessment.advice = Some(format!(
            "a front meets another surface or the box near {} = {first:.3e}, where the topology changes; widen `space`, or end before that",
            problem.coordinates[0].name
        ));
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
