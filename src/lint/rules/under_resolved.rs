//! A condition keeps the same points for many steps, and has too few of them for its data. A wave
//! needs 4 points a period along each coordinate. With fewer, the network can meet the condition at
//! every point and be wrong between them. The periods are those that hold 99% of the energy of the
//! data, or of a coefficient, once its trend is removed.
//!
//! The rule looks at stated `points` on a `grid`, and at any others if a stage names a
//! second-order optimizer. It is silent for `sampler = adaptive`, and for jumps and singular data,
//! which no number of points resolves.
//!
//! ```pde
//! space x in [0, 1]
//! field u
//! equation -u_xx = sin(100*pi*x) { points = 64, sampler = grid }
//! boundary u = 0
//! ```
//!
//! State more points, or leave their number to `pdec`:
//!
//! ```pde
//! space x in [0, 1]
//! field u
//! equation -u_xx = sin(100*pi*x) { points = 400, sampler = grid }
//! boundary u = 0
//! ```

use rustfft::FftPlanner;
use rustfft::num_complex::Complex64;

use crate::analysis::samples::{
    affordable, axes_read, figure, known_values, largest, rounding, rows_in,
};
use crate::diagnostic::Diagnostic;
use crate::geometry::{Coordinate, Kind, Points};
use crate::lint::fix::replacing;
use crate::lint::subject::{Subject, option};
use crate::problem::{Problem, Term, TermKind};
use crate::settings::{Sampler, Stage, TermSettings};
use crate::symbolic::{Expansion, Expr};

const LINE: usize = 4096;
const POINTS_A_PERIOD: f64 = 4.0;
const MOST_AXES: usize = 8;
const MOST_PARTS: usize = 16;
const MOST_TERMS: usize = 16;

pub fn check(subject: &mut Subject) -> Vec<Diagnostic> {
    let problem = &subject.problem;
    let with_count = |(index, term): (usize, &Term)| {
        let count = lasting_points(problem, term)?;
        (!problem.trial.hard.contains(&index)).then(|| (term.clone(), count))
    };
    let terms = problem.terms.iter().enumerate().filter_map(with_count);
    let terms: Vec<_> = terms.take(MOST_TERMS).collect();
    let mut planner = FftPlanner::new();
    let judge = |(term, count): &(Term, usize)| {
        let waves = waves(subject, term, &mut planner)?;
        (needed(&waves) > *count as f64).then(|| warning(subject, term, *count, &waves))?
    };
    terms.iter().filter_map(judge).collect()
}

/// The stated number of a term's points, if they last for more than a step and are not told to adapt.
fn lasting_points(problem: &Problem, term: &Term) -> Option<usize> {
    let stated = TermSettings {
        points: term.points,
        sampler: term.sampler,
        ..TermSettings::default()
    };
    let settings = &problem.settings;
    let own = settings.term(&term.label, term.kind == TermKind::Equation, stated);
    let holds = |stage: &Stage| stage.optimizer.is_second_order() && stage.batch.is_none();
    let lasts = match own.sampler {
        Some(Sampler::Grid) => true,
        Some(Sampler::Adaptive) => false,
        _ => settings.stages.iter().any(holds),
    };
    own.points.filter(|_| lasts && term.listed().is_none())
}

fn needed(waves: &[(usize, f64)]) -> f64 {
    let along = waves.iter().map(|wave| POINTS_A_PERIOD * wave.1);
    along.product::<f64>().ceil()
}

/// The coordinates along which the data have a period or more, with their number. The lines run
/// through one point, since a boundary's sides do not share their coordinates.
fn waves(
    subject: &mut Subject,
    term: &Term,
    planner: &mut FftPlanner<f64>,
) -> Option<Vec<(usize, f64)>> {
    let graph = &mut subject.problem.graph;
    let mut parts: Vec<Expr> = Vec::new();
    for &residual in term.residuals.iter().take(MOST_PARTS) {
        let form = Expansion::of(graph, residual);
        parts.extend([form.data].into_iter().chain(form.slopes));
    }
    parts.retain(|&e| !graph.holds_field(e) && graph.value(e).is_none());
    parts.truncate(MOST_PARTS);
    parts.retain(|&e| graph.integral_depth(&[e]) == 0);
    let axes = axes_read(graph, &parts);
    let roots: Vec<Expr> = parts
        .iter()
        .flat_map(|&e| [e, rounding(graph, e)])
        .collect();

    let problem = &subject.problem;
    let length = affordable(problem, LINE);
    let bases = term
        .fixed_sample(if term.region.is_surface() { 6 } else { 2 })
        .ok()?;
    let through = |base: usize| {
        let along = |&axis: &usize| {
            let line = line(problem, term, bases.select(&vec![base; length]), axis)?;
            let columns = known_values(&problem.graph, &roots, &line);
            let each = columns
                .chunks(2)
                .map(|part| periods(&part[0], largest(&part[1]), planner));
            let mut most = each.fold(0.0, f64::max);
            if problem.coordinates[axis].kind == Kind::Time {
                most /= problem.settings.windows() as f64;
            }
            (most >= 1.0).then_some((axis, most))
        };
        axes.iter()
            .take(MOST_AXES)
            .filter_map(along)
            .collect::<Vec<_>>()
    };
    (0..bases.count)
        .map(through)
        .max_by(|a, b| needed(a).total_cmp(&needed(b)))
}

/// Spreads copies of a point along an axis, and keeps the longest run of them in the term's region.
fn line(problem: &Problem, term: &Term, mut points: Points, axis: usize) -> Option<Points> {
    let Coordinate { lo, hi, log, .. } = problem.coordinates[axis];
    let count = points.count as f64;
    for (row, value) in points.coordinates[axis].iter_mut().enumerate() {
        let share = (row as f64 + 0.5) / count;
        *value = if log {
            lo * (hi / lo).powf(share)
        } else {
            lo + (hi - lo) * share
        };
    }
    let rows = rows_in(term, &points);
    let run = rows
        .chunk_by(|a, b| a + 1 == *b)
        .max_by_key(|run| run.len())?;
    (run.len() >= 16).then(|| points.select(run))
}

/// The periods that hold 99% of the energy of evenly spaced values; 0 if they are flat or rough.
fn periods(values: &[f64], noise: f64, planner: &mut FftPlanner<f64>) -> f64 {
    let size = largest(values);
    let wave = without_trend(values);
    let height = largest(&wave);
    if !values.iter().all(|value| value.is_finite()) || height <= noise.max(1e-6 * size) {
        return 0.0;
    }
    let wave: Vec<f64> = wave.iter().map(|value| value / height).collect();
    // One sample holds so much of the energy only beside a singular point.
    if wave.iter().map(|value| value * value).sum::<f64>() < 20.0 {
        return 0.0;
    }
    // Each way to close the values up adds a kink of its own, so the smoother one counts.
    let mut mirrored = wave.clone();
    mirrored.extend(wave.iter().rev().map(|value| -value));
    band(&wave, planner).min(band(&mirrored, planner) / 2.0)
}

/// The values less their jumps, and less the line between their ends.
fn without_trend(values: &[f64]) -> Vec<f64> {
    let steps: Vec<f64> = values.windows(2).map(|pair| pair[1] - pair[0]).collect();
    let smooth = |index: usize| {
        let near =
            [-3, -2, 2, 3].map(|by| index.checked_add_signed(by).and_then(|at| steps.get(at)));
        let mut near = near.into_iter().flatten();
        match steps[index].abs() > 8.0 * largest(near.clone()) {
            true => near.next().copied().unwrap_or(0.0),
            false => steps[index],
        }
    };
    let steps: Vec<f64> = (0..steps.len()).map(smooth).collect();
    let (trend, mut level) = (steps.iter().sum::<f64>() / steps.len() as f64, 0.0);
    let rise = |step: &f64| {
        level += step - trend;
        level
    };
    [0.0].into_iter().chain(steps.iter().map(rise)).collect()
}

/// The frequency below which 99% of the energy lies; 0 if the rest falls as slowly as a jump's.
fn band(values: &[f64], planner: &mut FftPlanner<f64>) -> f64 {
    let mut spectrum: Vec<Complex64> = values.iter().map(Complex64::from).collect();
    planner
        .plan_fft_forward(values.len())
        .process(&mut spectrum);
    let mut below = vec![0.0];
    for (k, amplitude) in spectrum[1..=values.len() / 2].iter().enumerate() {
        below.push(below[k] + amplitude.norm_sqr());
    }
    let total = below[below.len() - 1];
    let edge = below.partition_point(|&energy| energy < 0.99 * total);
    let above = |times: usize| {
        below
            .get(times * edge)
            .map_or(0.0, |energy| 1.0 - energy / total)
    };
    let is_rough = above(4) > 5e-4 && above(2) - above(4) > 5e-4;
    if is_rough { 0.0 } else { edge as f64 }
}

fn warning(
    subject: &Subject,
    term: &Term,
    count: usize,
    waves: &[(usize, f64)],
) -> Option<Diagnostic> {
    let along = |&(axis, periods): &(usize, f64)| {
        let name = &subject.problem.coordinates[axis].name;
        format!("{} along `{name}`", figure(periods))
    };
    let periods = waves.iter().map(along).collect::<Vec<_>>().join(" and ");
    let (label, needed) = (&term.label, needed(waves));
    let message = format!(
        "`{label}` has {count} points, but the periods of its data, {periods}, need {needed}"
    );
    let warning = Diagnostic::warning("under-resolved", message);
    let statement = subject.statement(term.span)?;
    let written = option(statement, "points").filter(|_| term.points == Some(count));
    let Some(span) = written.map(|value| value.span()) else {
        let help = format!("give it at least {needed} points in the flags or the settings file");
        return Some(warning.at(statement.keyword.span).help(help));
    };
    let help = format!("state `points = {needed}` or more, or remove `points` and any `sampler`");
    let title = format!("State `points = {needed}`");
    let fix = replacing(title, span, &needed.to_string());
    Some(warning.at(span).help(help).fix(fix))
}

#[cfg(test)]
mod tests {
    use crate::lint::tests::Cases;

    const RULE: Cases = Cases::of("under-resolved");

    fn plate(source: &str, options: &str) -> String {
        format!(
            "space x, y in [0, 1]\nfield u\nboundary u = 0\nequation laplacian(u) = {source} {options}"
        )
    }

    #[test]
    fn multiplies_the_coordinates() {
        let spec = |count| {
            let options = format!("{{ points = {count}, sampler = grid }}");
            plate("sin(20*pi*x)*cos(10*pi*y)", &options)
        };
        assert_eq!(
            RULE.fires(&spec(799), "equation").message,
            "`equation` has 799 points, but the periods of its data, 10 along `x` and 5 along `y`, need 800"
        );
        RULE.silent([&spec(800)]);
    }

    #[test]
    fn sees_waves_through_trends_and_jumps() {
        let few = "{ points = 36, sampler = grid }";
        for source in [
            "100*x + sin(99*x)",
            "1e-20*cos(99*y)",
            "if(x < 0.7, sin(99*x), 5)",
            "u*sin(99*x)",
        ] {
            RULE.fires(&plate(source, few), "equation");
        }
        for source in [
            "1",
            "x*y",
            "exp(x + y)",
            "if(x < 0.3, 1, 0)",
            "sign(x - y)",
            "1/sqrt(x)",
            "abs(x - 0.3)^-0.5",
            "sin(x)^2 + cos(x)^2",
        ] {
            RULE.silent([&plate(source, few)]);
        }
    }

    #[test]
    fn looks_only_at_points_that_last() {
        let start = plate("sin(99*x)", "");
        let wave = RULE.after(&start);
        wave.fires("{ points = 9, sampler = sobol }; train lbfgs", "equation");
        wave.fires("{ points = 9 }; train lbfgs", "equation");
        wave.fires("{ points = 9 }; train adam; train lm", "equation");
        wave.silent([
            "{ points = 9, sampler = sobol }; train adam",
            "{ points = 9, sampler = adaptive }; train lbfgs",
            "{ points = 9 }; train adam",
            "{ points = 9 }",
            "{ sampler = grid }",
        ]);
    }

    #[test]
    fn takes_each_side_alone() {
        let spec = |count| {
            let options = format!("{{ points = {count}, sampler = grid }}");
            format!("space x, y in [0, 1]\nfield u\nboundary u = sin(20*pi*(x + y)) {options}")
        };
        RULE.fires(&spec(32), "boundary");
        RULE.silent([&spec(160)]);
    }
}
