//! The pictures of a sweep.

use std::collections::BTreeMap;
use std::path::Path;

use super::sweep::{Ended, Family, Sweep};
use super::updates;
use crate::diagnostic::Result;
use crate::report::chart::{self, Chart, Colour, Scale, Series, Style};

/// One picture has a panel for at most this many families.
pub const MAX_PANELS: usize = 12;
const MAX_CURVES: usize = 100;
pub const PICTURES: [&str; 4] = ["error.png", "loss.png", "time.png", "update_norms.png"];

/// Draws the finished runs.
pub fn draw(sweep: &Sweep, ended: &[Ended]) -> Result<()> {
    let mut families = sweep.families(ended);
    families.retain(|family| !family.members.is_empty());
    let size = Size::of(sweep);
    let curves = families.iter().take(MAX_PANELS).map(|it| curves(it, size));
    let [error, loss, time, norms] = PICTURES.map(|name| sweep.folder.join(name));
    save(&error, &sweep.spec, &final_errors(&families, size))?;
    let title = heading(&sweep.spec, families.len());
    save(&loss, &title, &curves.collect::<Vec<_>>())?;
    save(&time, &sweep.spec, &against_time(&families, size))?;
    save(&norms, &sweep.spec, &update_norms(&families, size))
}

/// For a picture with a panel for each of `count` families.
pub fn heading(spec: &str, count: usize) -> String {
    match count {
        ..=MAX_PANELS => spec.to_owned(),
        _ => format!("{spec} (the first {MAX_PANELS} of {count} groups)"),
    }
}

/// Empty charts are left out. A picture with nothing to show is removed, so that none is stale.
pub fn save(path: &Path, heading: &str, charts: &[Chart]) -> Result<()> {
    let has_points = |chart: &&Chart| chart.series.iter().any(|it| !it.points.is_empty());
    let charts: Vec<_> = charts.iter().filter(has_points).cloned().collect();
    if charts.is_empty() {
        let _ = std::fs::remove_file(path);
        return Ok(());
    }
    chart::save(path, heading, &charts)
}

/// What stands for a network's size: its weights where `auto` chooses the width.
#[derive(Clone, Copy, PartialEq)]
enum Size {
    Width,
    Weights,
}

impl Size {
    fn of(sweep: &Sweep) -> Self {
        match sweep.runs.iter().all(|run| run.width.is_some()) {
            true => Size::Width,
            false => Size::Weights,
        }
    }

    fn name(self) -> &'static str {
        match self {
            Size::Width => "width",
            Size::Weights => "weights",
        }
    }

    fn value(self, ended: &Ended) -> usize {
        match (self, ended.run.width) {
            (Size::Width, Some(width)) => width,
            _ => ended.outcome.number("parameters").unwrap_or(0.0) as usize,
        }
    }

    fn label(self, ended: &Ended) -> String {
        format!("{} {}", self.name(), self.value(ended))
    }
}

/// The geometric mean of the values at each size, with a bar from the least to the greatest.
fn against_size(name: &str, values: impl Iterator<Item = (usize, f64)>) -> Series {
    let mut by_size = BTreeMap::<_, Vec<f64>>::new();
    for (size, value) in values.filter(|(_, value)| value.ln().is_finite()) {
        by_size.entry(size).or_default().push(value);
    }
    let summarise = |(&size, values): (&usize, &Vec<f64>)| {
        let mean = values.iter().map(|value| value.ln()).sum::<f64>() / values.len() as f64;
        let end = |pick: fn(f64, f64) -> f64| values.iter().copied().fold(f64::NAN, pick);
        ((size as f64, mean.exp()), (end(f64::min), end(f64::max)))
    };
    let (points, bars) = by_size.iter().map(summarise).unzip();
    Series::new(name, Style::MarkedLine, points).with_bars(bars)
}

fn final_errors(families: &[Family], size: Size) -> Vec<Chart> {
    let chart = |title: &str, name, measure: fn(&Ended) -> Option<f64>| {
        let series = families.iter().map(|family| {
            let members = family.members.iter();
            let values = members.filter_map(|it| Some((size.value(it), measure(it)?)));
            against_size(&family.label(), values)
        });
        Chart::log_log(title, size.name(), name, series)
    };
    vec![
        chart("final error", "relative L2 error", |it| it.outcome.error()),
        chart("final loss", "loss", |it| it.outcome.number("loss")),
    ]
}

/// The error and the loss of each family's largest network.
fn against_time(families: &[Family], size: Size) -> Vec<Chart> {
    let chart = |column, name| {
        let series = families.iter().take(MAX_CURVES).filter_map(|family| {
            let largest = family.members.iter().max_by_key(|it| size.value(it))?;
            let name = format!("{}, {}", family.label(), size.label(largest));
            let points = largest.history(["seconds", column]);
            Some(Series::new(&name, Style::Line, points))
        });
        Chart {
            title: column.to_owned(),
            x: Scale::linear("seconds"),
            y: Scale::log(name),
            series: series.collect(),
        }
    };
    vec![chart("error", "relative L2 error"), chart("loss", "loss")]
}

fn curves(family: &Family, size: Size) -> Chart {
    let mut members = family.members.clone();
    members.truncate(MAX_CURVES);
    members.sort_by_key(|it| size.value(it));
    let by_size = members
        .chunk_by(|a, b| size.value(a) == size.value(b))
        .enumerate();
    let series = by_size.flat_map(|(index, seeds)| {
        seeds.iter().map(move |it| {
            Series::new(&size.label(it), Style::Line, it.history(["step", "loss"]))
                .in_colour(Colour::Nth(index))
        })
    });
    Chart::log_log(&family.label(), "step", "loss", series)
}

/// A column for each kind of layer: the norms above, and their ratios to the spectral condition below.
fn update_norms(families: &[Family], size: Size) -> Vec<Chart> {
    let layers = |family: &Family| -> Vec<_> {
        let each = |it: &&Ended| {
            let size = size.value(it);
            updates::typical(&it.folder)
                .into_iter()
                .map(move |layer| (size, layer))
        };
        family.members.iter().flat_map(each).collect()
    };
    let layers: Vec<_> = families.iter().map(layers).collect();
    let mut charts = Vec::new();
    for (row, name) in [
        "spectral norm of the update",
        "norm / (rate × sqrt(fan-out/fan-in))",
    ]
    .into_iter()
    .enumerate()
    {
        for role in updates::ROLES {
            let series = families.iter().zip(&layers).map(|(family, layers)| {
                let own = layers.iter().filter(|(_, layer)| layer.role == role);
                let norms = own.map(|(size, layer)| (*size, layer.norms[row]));
                against_size(&family.label(), norms)
            });
            let title = format!("{role} layers");
            charts.push(Chart::log_log(&title, size.name(), name, series));
        }
    }
    charts
}
