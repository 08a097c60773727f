//! `report.html`: one page on a run, which needs no network.
//!
//! Text and formulas are written here. Plots are sampled here, and the scripts beside this file draw them.

mod figures;
mod fit;
mod formulas;
mod lattice;
mod layer;
mod outlines;
mod table;
#[cfg(test)]
mod tests;
mod view;

use std::path::Path;

use serde_json::{Value, json};

use super::axes::{rounded, small};
use super::heat::{BLUE_TO_RED, VIRIDIS};
use super::summary::{Status, Summary};
use crate::diagnostic::{Diagnostic, Result};
use crate::geometry::{Kind, Points};
use crate::model::{SpecText, Verdict};
use crate::network::patches::Patches;
use crate::problem::Problem;
use crate::reference::Reference;
use crate::symbolic::Expr;
use crate::train::steps;

pub use figures::mode;
pub use fit::fit;

const MAX_TABLE_ROWS: usize = 100;
/// Characters of the spec, and of the settings.
const MAX_LISTING: usize = 50_000;
const MAX_CURVES: usize = 11;
const MAX_WARNINGS: usize = 20;
const MAX_HISTORY_ROWS: usize = 800;
/// In the order in which they need each other.
const SCRIPT: [&str; 7] = [
    include_str!("scales.js"),
    include_str!("pens.js"),
    include_str!("charts.js"),
    include_str!("heat.js"),
    include_str!("overlays.js"),
    include_str!("controls.js"),
    include_str!("plots.js"),
];
const POLICY: &str =
    "default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; img-src data:";

/// Evaluates expressions of a problem whose graph has grown from the run's: one column for each.
pub type Model<'a> = dyn FnMut(&Problem, &[Expr], &Points) -> Result<Vec<Vec<f64>>> + 'a;

/// Another solution, and the share of the distance from it that is the estimated error.
pub type Rival<'a> = (Box<Model<'a>>, f64);

/// A run that has ended.
pub struct Run<'a> {
    pub spec: &'a SpecText,
    pub problem: &'a Problem,
    /// Each term's residuals as the spec states them.
    pub stated: &'a [Vec<Expr>],
    pub reference: &'a Reference,
    pub summary: &'a Summary,
    /// The last time that has a network, if the run stopped before its last window.
    pub until: Option<f64>,
    /// The texts of `config.yaml` and `history.csv`.
    pub settings: &'a str,
    pub history: &'a str,
    pub warnings: &'a [Diagnostic],
    pub patches: Option<&'a Patches>,
}

/// The page. What cannot be evaluated gets a remark in place of its plot.
pub fn html(
    run: &Run,
    [fit, modes]: [Vec<Value>; 2],
    model: &mut Model,
    rival: Option<Rival>,
) -> String {
    let has_fit = !fit.is_empty();
    let [mut solution, residuals] = figures::sample(run, model, rival);
    if let Some(figures) = solution["figures"].as_array_mut() {
        figures.extend(modes);
    }
    let data = json!({
        "colours": { "sequential": VIRIDIS, "diverging": BLUE_TO_RED },
        "solution": solution,
        "fit": fit,
        "residuals": residuals,
        "space": run.problem.coordinates.iter().filter(|it| it.kind == Kind::Space).count(),
        "patches": outlines::of_patches(run),
        "history": history(run.history),
    });
    let name = Path::new(&run.spec.name).file_name().unwrap_or_default();
    let set = run.spec.set.iter();
    let set: String = set
        .map(|(name, value)| format!("# --set {name}={value}\n"))
        .collect();
    format!(
        r##"<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="{POLICY}">
<link rel="icon" href="data:,">
<title>{name} · pdec</title>
<style>{style}</style>
<header>
<h1>{name}{constants}</h1>
{headline}
<nav><a href="#solution">Solution</a> {fit_link}<a href="#residuals">Residuals</a> <a href="#training">Training</a> <a href="#equations">Equations</a> <a href="#settings">Settings</a> <a href="#spec">Spec</a></nav>
<noscript><p>The plots need JavaScript. <code>solution.png</code> shows the solution.</p></noscript>
</header>
<main>
<section id="solution"><h2>Solution</h2></section>
{fit}<section id="residuals"><h2>Residuals</h2></section>
<section id="training"><h2>Training</h2></section>
<section id="equations"><h2>Equations and conditions</h2>
{terms}</section>
<section id="settings"><h2>Settings</h2><pre>{settings}</pre></section>
<section id="spec"><h2>Spec</h2><pre>{spec}</pre></section>
</main>
<footer>pdec {version}</footer>
<script type="application/json" id="data">{data}</script>
<script>{script}</script>
</html>
"##,
        name = escaped(&name.to_string_lossy()),
        style = include_str!("page.css"),
        constants = escaped(&String::from_iter(
            run.spec
                .set
                .iter()
                .map(|(name, value)| format!(", {name} = {value}"))
        )),
        headline = headline(run.summary, &warnings(run)),
        fit_link = if has_fit {
            "<a href=\"#fit\">Fit</a> "
        } else {
            ""
        },
        fit = if has_fit {
            format!(
                "<section id=\"fit\"><h2>Fit</h2>{}</section>\n",
                statistics(run.summary)
            )
        } else {
            String::new()
        },
        terms = formulas::terms(run),
        settings = escaped(&shortened(run.settings, MAX_LISTING)),
        spec = escaped(&shortened(&(set + &run.spec.text), MAX_LISTING)),
        version = env!("CARGO_PKG_VERSION"),
        // In JSON a `<` stands only inside strings, where it could end the script.
        data = data.to_string().replace('<', "\\u003c"),
        script = SCRIPT.concat(),
    )
}

/// Those that the terminal printed.
fn warnings(run: &Run) -> String {
    let source = run.spec.source();
    let item = |it: &Diagnostic| {
        let line = it.span.map_or(String::new(), |span| {
            format!("line {}: ", source.line_column(span.start).0)
        });
        let help = it
            .help
            .as_ref()
            .map_or(String::new(), |help| format!("; {help}"));
        format!(
            "<li>{line}{}</li>\n",
            escaped(&format!("{}{help}", it.message))
        )
    };
    let mut items = String::from_iter(run.warnings.iter().take(MAX_WARNINGS).map(item));
    items.extend(left_out(run.warnings.len(), MAX_WARNINGS).map(|rest| format!("<li>{rest}</li>")));
    if items.is_empty() {
        items
    } else {
        format!("<ul id=\"warnings\">{items}</ul>\n")
    }
}

fn headline(summary: &Summary, warnings: &str) -> String {
    let class = match summary.verdict {
        verdict if verdict.is_bad() => "bad",
        Verdict::Solved if summary.status == Status::Finished => "good",
        _ => "doubtful",
    };
    let status = match summary.status {
        Status::Finished => "Finished",
        Status::Interrupted => "Interrupted",
        Status::Diverged => "Diverged",
    };
    let estimates = summary
        .estimated_errors
        .0
        .iter()
        .map(|(name, error)| (name, vec![small(*error)]));
    let or_dash = |error: Option<&f64>| error.map_or("–".to_owned(), |it| small(*it));
    let number = |name: &str, value: f64| {
        vec![
            rounded(value, summary.digits(name, value).min(7))
                + &summary
                    .standard_errors
                    .get(name)
                    .map_or(String::new(), |&it| format!(" ± {}", rounded(it, 2))),
            or_dash(summary.output_errors.get(name)),
        ]
    };
    let errors = summary.errors.0.iter().map(|(name, it)| {
        let cells = [it.rel_l2, it.rel_l2_centred, it.max].map(small);
        (name, cells.to_vec())
    });
    let found = summary.found();
    let unknowns = found.iter().map(|(name, value)| {
        (
            name,
            [
                number(name, *value),
                vec![or_dash(summary.unknown_errors.get(name))],
            ]
            .concat(),
        )
    });
    let outputs = summary
        .outputs
        .0
        .iter()
        .map(|(name, value)| (name, number(name, *value)));
    format!(
        "<p><strong id=\"verdict\" class=\"{class}\">{}</strong> <span id=\"advice\">{}</span></p>\n\
         {warnings}<p><strong id=\"status\">{status}</strong> \
         <span class=\"remark\">{} · {:.1} s on {} · {} weights · loss {}</span></p>\n\
         <div class=\"tables\">{}{}{}{}</div>",
        escaped(&summary.headline()),
        escaped(
            &Vec::from_iter(summary.advice.clone().into_iter().chain(summary.binding())).join("; ")
        ),
        steps(summary.steps),
        summary.seconds,
        summary.device,
        summary.parameters,
        small(summary.loss),
        table(&["field", "estimated error"], estimates),
        table(&["error of", "relative L2", "centred", "largest"], errors),
        table(&["unknown", "value", "estimated error", "error"], unknowns),
        table(&["output", "value", "estimated error"], outputs),
    )
}

/// The noise of a fit, and the correlations of its unknowns.
fn statistics(summary: &Summary) -> String {
    const MOST: usize = 12;
    let unknowns = &summary.correlations.0[..summary.correlations.0.len().min(MOST)];
    let names = Vec::from_iter(unknowns.iter().map(|it| escaped(&it.0)));
    let heads = Vec::from_iter(
        ["correlation"]
            .into_iter()
            .chain(names.iter().map(String::as_str)),
    );
    let rows = unknowns.iter().map(|(name, row)| {
        (
            name,
            row.0
                .iter()
                .take(MOST)
                .map(|it| format!("{:.3}", it.1))
                .collect(),
        )
    });
    let noise = summary
        .noise
        .0
        .iter()
        .map(|(name, level)| (name, vec![small(*level)]));
    format!(
        "{}<div class=\"tables\">{}{}</div>",
        summary
            .reduced_chi_squared
            .map_or(String::new(), |it| format!(
                "<p>Reduced χ² {it:.3}. A band is two standard errors to each side.</p>"
            )),
        table(&["quantity", "estimated noise"], noise),
        if unknowns.len() > 1 {
            table(&heads, rows)
        } else {
            String::new()
        },
    )
}

/// Nothing, if there is no row.
fn table<'a>(
    heads: &[&str],
    rows: impl ExactSizeIterator<Item = (&'a String, Vec<String>)>,
) -> String {
    let count = rows.len();
    if count == 0 {
        return String::new();
    }
    let mut html = format!("<table><tr><th>{}", heads.join("<th>"));
    for (name, cells) in rows.take(MAX_TABLE_ROWS) {
        html += &format!("\n<tr><td>{}<td>{}", escaped(name), cells.join("<td>"));
    }
    if let Some(rest) = left_out(count, MAX_TABLE_ROWS) {
        html += &format!("\n<tr><td colspan=\"{}\">{rest}", heads.len());
    }
    html + "</table>"
}

/// The steps, and a curve for the loss, the first terms and the error.
fn history(csv: &str) -> Value {
    const LOSS: usize = 3;
    let mut lines = csv.lines();
    let names: Vec<&str> = lines.next().unwrap_or("").split(',').collect();
    let lines: Vec<&str> = lines.collect();
    let rows = lattice::thinned(&lines, MAX_HISTORY_ROWS).into_iter();
    let rows: Vec<Vec<&str>> = rows.map(|line| line.split(',').collect()).collect();
    let column = |index: usize| -> Vec<Option<f64>> {
        let cells = rows.iter().map(|row| row.get(index)?.parse().ok());
        cells.collect()
    };
    let error = names.iter().position(|&name| name == "error").unwrap_or(0);
    let curve = |index: usize| json!({ "name": names[index], "values": column(index) });
    json!({
        "steps": column(0),
        "losses": (LOSS..error).take(1 + MAX_CURVES).map(curve).collect::<Vec<_>>(),
        "error": column(error),
        "remark": left_out(error.saturating_sub(LOSS + 1), MAX_CURVES),
    })
}

fn left_out(count: usize, shown: usize) -> Option<String> {
    (count > shown).then(|| format!("{} more not shown", count - shown))
}

fn shortened(text: &str, characters: usize) -> String {
    match text.char_indices().nth(characters) {
        Some((end, _)) => format!("{} …", &text[..end]),
        None => text.to_owned(),
    }
}

/// For the content of an element.
fn escaped(text: &str) -> String {
    (text.replace('&', "&amp;").replace('<', "&lt;")).replace('>', "&gt;")
}
