//! A scaling law for each family of a sweep's runs, and the picture of them.

use std::collections::BTreeMap;
use std::path::Path;

use serde::Serialize;

use super::envelope::{Curve, envelope, evenly};
use super::law::{Law, Point};
use super::plots::{self, MAX_PANELS};
use super::sweep::{Family, Sweep};
use crate::analysis::orders::sorted;
use crate::diagnostic::Result;
use crate::report::chart::{Chart, Colour, Series, Style};

/// A run with fewer rows of history has no curve to speak of.
const LEAST_ROWS: usize = 10;

#[derive(Serialize)]
pub struct Scaling {
    pub fits: Vec<Fit>,
    pub skipped: Vec<Skipped>,
    /// Runs of the grid that have not finished, and so are in no fit.
    pub unfinished: usize,
    pub interval_method: &'static str,
}

/// What tells a family from the others.
#[derive(Serialize)]
pub struct Name {
    optimizer: String,
    with: BTreeMap<String, String>,
    #[serde(skip)]
    pub label: String,
}

#[derive(Serialize)]
pub struct Fit {
    #[serde(flatten)]
    pub name: Name,
    #[serde(rename = "L0")]
    pub limit: f64,
    #[serde(rename = "A")]
    pub factor: f64,
    pub alpha: f64,
    /// `None` without wider runs.
    pub miss: Option<f64>,
    /// The same measure on the envelope that was fitted.
    pub fit_miss: f64,
    pub intervals: Intervals,
    pub fitted_widths: Vec<usize>,
    pub tested_widths: Vec<usize>,
    /// Why the law says little, if it does.
    pub doubt: Option<&'static str>,
    #[serde(skip)]
    chart: Chart,
}

#[derive(Serialize)]
pub struct Intervals {
    #[serde(rename = "L0")]
    pub limit: [f64; 2],
    #[serde(rename = "A")]
    pub factor: [f64; 2],
    pub alpha: [f64; 2],
}

#[derive(Serialize)]
pub struct Skipped {
    #[serde(flatten)]
    pub name: Name,
    pub reason: String,
}

impl Scaling {
    /// Without `up_to`, the widest of three or more widths is kept for the test.
    pub fn new(sweep: &Sweep, up_to: Option<usize>) -> Self {
        let ended = sweep.ended();
        let families = sweep.families(&ended);
        let finished: usize = families.iter().map(|family| family.members.len()).sum();
        let widths = sorted(sweep.runs.iter().filter_map(|run| run.width));
        let up_to = up_to.or_else(|| (widths.len() >= 3).then(|| widths[widths.len() - 2]));
        let (mut fits, mut skipped) = (Vec::new(), Vec::new());
        for family in &families {
            let with = family.with.iter();
            let name = Name {
                optimizer: family.optimizer.to_owned(),
                with: with.map(|it| (it.0.into(), it.1.into())).collect(),
                label: family.label(),
            };
            let curves = curves(family);
            let narrow =
                curves.partition_point(|curve| up_to.is_none_or(|most| curve.width <= most));
            if narrow >= 2 {
                fits.push(Fit::new(name, &curves[..narrow], &curves[narrow..]));
                continue;
            }
            let within = up_to
                .map(|most| format!(" up to {most}"))
                .unwrap_or_default();
            let reason = format!(
                "a law needs finished runs of {LEAST_ROWS} steps or more at two widths{within}, and there are such runs at {}",
                ["none", "one"][narrow]
            );
            skipped.push(Skipped { name, reason });
        }
        Self {
            fits,
            skipped,
            unfinished: sweep.runs.len() - finished,
            interval_method: "95%, by a block bootstrap of the envelope's residuals",
        }
    }

    /// Figure 2 of the Scaled Muon paper, with a panel for each fit.
    pub fn draw(&self, path: &Path, heading: &str) -> Result<()> {
        let shown = self.fits.iter().take(MAX_PANELS);
        let charts: Vec<_> = shown.map(|fit| fit.chart.clone()).collect();
        plots::save(path, &plots::heading(heading, self.fits.len()), &charts)
    }
}

/// In the order of width.
fn curves(family: &Family) -> Vec<Curve> {
    let mut by_width = BTreeMap::<_, Vec<_>>::new();
    for member in &family.members {
        let weights = member
            .outcome
            .number("parameters")
            .filter(|&weights| weights >= 1.0);
        let (Some(width), Some(weights)) = (member.run.width, weights) else {
            continue;
        };
        let mut run: Vec<Point> = member
            .history(["step", "loss"])
            .into_iter()
            .map(|(step, loss)| (step.ln() + weights.ln(), loss.ln()))
            .collect();
        run.sort_by(|a, b| a.0.total_cmp(&b.0));
        run.dedup_by_key(|point| point.0);
        if run.len() >= LEAST_ROWS {
            by_width.entry(width).or_default().push(run);
        }
    }
    by_width
        .into_iter()
        .map(|(width, seeds)| Curve { width, seeds })
        .collect()
}

impl Fit {
    fn new(name: Name, narrow: &[Curve], wide: &[Curve]) -> Self {
        let (fitted, tested) = (envelope(narrow), envelope(wide));
        let law = Law::fit(&fitted);
        let ([limit, factor, alpha], ranges) = (law.constants(), law.intervals(&fitted));
        let widths = |curves: &[Curve]| curves.iter().map(|curve| curve.width).collect();
        Self {
            chart: chart(&name.label, &law, &fitted, narrow, wide),
            name,
            limit,
            factor,
            alpha,
            miss: (!tested.is_empty()).then(|| law.miss(&tested)),
            fit_miss: law.miss(&fitted),
            intervals: Intervals {
                limit: ranges[0],
                factor: ranges[1],
                alpha: ranges[2],
            },
            fitted_widths: widths(narrow),
            tested_widths: widths(wide),
            doubt: doubt(narrow, ranges[2]),
        }
    }
}

fn doubt(narrow: &[Curve], [least_alpha, most_alpha]: [f64; 2]) -> Option<&'static str> {
    let last = |curve: &Curve| curve.at(curve.range().1).unwrap_or(f64::INFINITY);
    if narrow[1..].iter().all(|it| last(it) >= last(&narrow[0])) {
        Some("no fitted width ends below the narrowest")
    } else {
        (most_alpha > 3.0 * least_alpha).then_some("alpha is uncertain by more than a factor of 3")
    }
}

fn chart(title: &str, law: &Law, fitted: &[Point], narrow: &[Curve], wide: &[Curve]) -> Chart {
    let plain = |(compute, loss): Point| (compute.exp(), loss.exp());
    let (mut series, mut end) = (Vec::new(), f64::NEG_INFINITY);
    let start = fitted.first().map_or(0.0, |point| point.0);
    for (curves, role, colour) in [(narrow, "fitted", 0), (wide, "tested", 3)] {
        let name = match curves {
            [first, .., last] => format!("{role}: widths {} to {}", first.width, last.width),
            [only] => format!("{role}: width {}", only.width),
            [] => continue,
        };
        for curve in curves {
            let (from, to) = curve.range();
            end = end.max(to);
            // The first steps would take up most of the axis.
            let points =
                evenly(from.max(start - 3.0), to, 200).filter_map(|at| Some((at, curve.at(at)?)));
            let line = Series::new(&name, Style::Line, points.map(plain).collect());
            series.push(line.in_colour(Colour::Nth(colour)));
        }
    }
    let points = fitted.iter().copied().map(plain).collect();
    series.push(Series::new("least loss", Style::Line, points).in_colour(Colour::Black));
    let [limit, factor, alpha] = law.constants();
    let name = format!("{limit:.1e} + {factor:.1e} / C^{alpha:.2}")
        .replace("0.0e0 + ", "")
        .replace('-', "−");
    let points = evenly(start, end, 100)
        .map(|at| plain((at, law.at(at))))
        .collect();
    series.push(Series::new(&name, Style::Dashes, points).in_colour(Colour::Nth(1)));
    Chart::log_log(title, "compute C = weights × steps", "loss", series)
}
