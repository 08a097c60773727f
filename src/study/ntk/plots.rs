//! The study's picture, after the paper's Figures 1 to 4.

use std::path::Path;

use super::{Report, Sample, Width};
use crate::diagnostic::Result;
use crate::report::chart::{self, Chart, Colour, Scale, Series, Style};

/// Eigenvalues below this share of the largest are rounding errors.
const ROUNDING: f64 = 1e-16;

pub fn plot(path: &Path, spec: &str, report: &Report) -> Result<()> {
    let by_width = |name: &str, of: fn(&Width) -> Option<&Sample>| {
        let widths = report.widths.iter();
        spread(name, widths.filter_map(|it| Some((it.width, of(it)?))))
    };
    let density = report
        .widths
        .iter()
        .map(|it| (it.width as f64, 1.0 - it.hessian_sparsity.mean));
    let density = Series::new("", Style::MarkedLine, density.collect());
    let course = report.widths.iter().map(|it| {
        let moments = it.course[1..].iter().map(|at| (at.step, &at.drift));
        spread(&format!("width {}", it.width), moments)
    });
    let kernel = by_width("K", |it| Some(&it.kernel_norm));
    let drifts = [
        by_width("K", |it| Some(&it.drift)),
        by_width("K of the derivatives alone", |it| it.phi_drift.as_ref()),
    ];
    let drifts = drifts.into_iter().filter(|it| !it.points.is_empty());
    let drifted = format!("Drift after {} steps", report.steps);
    let hessian = by_width("", |it| Some(&it.hessian_norm));
    let charts = [
        Chart {
            y: Scale::linear("norm"),
            ..Chart::log_log("Kernel at the start", "width", "", [kernel])
        },
        Chart::log_log(&drifted, "width", "relative change", drifts),
        Chart::log_log("Drift of K in training", "step", "relative change", course),
        Chart::log_log("Hessian of the residual", "width", "norm", [hessian]),
        Chart::log_log("Its entries that are not zero", "width", "share", [density]),
        spectra(report),
    ];
    chart::save(path, &format!("Tangent kernel of {spec}"), &charts)
}

/// Means, with bars of one standard deviation.
fn spread<'a>(name: &str, samples: impl Iterator<Item = (usize, &'a Sample)>) -> Series {
    let each = |(at, sample): (usize, &Sample)| {
        let (mean, std) = (sample.mean, sample.std.unwrap_or(0.0));
        ((at as f64, mean), (mean - std, mean + std))
    };
    let (points, bars) = samples.map(each).unzip();
    Series::new(name, Style::MarkedLine, points).with_bars(bars)
}

fn spectra(report: &Report) -> Chart {
    let mut series = Vec::new();
    for (index, width) in report.widths.iter().enumerate() {
        let (kernel, damped) = (&width.spectrum.kernel, &width.spectrum.damped);
        let sound = kernel.partition_point(|&value| value > ROUNDING * kernel[0]);
        for (name, style, values) in [
            ("K", Style::Line, kernel),
            ("damped", Style::Dashes, damped),
        ] {
            let points = (1..).map(f64::from).zip(values[..sound].iter().copied());
            let line = Series::new(&format!("{name}, {}", width.width), style, points.collect());
            series.push(line.in_colour(Colour::Nth(index)));
        }
    }
    Chart {
        title: "Eigenvalues at the start".to_owned(),
        x: Scale::linear("index"),
        y: Scale::log("eigenvalue"),
        series,
    }
}
