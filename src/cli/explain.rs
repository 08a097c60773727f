//! `pdec explain`: each term's Φ, R and ∇R, its class, and the channels that it needs.

use std::io::{self, Write};
use std::path::PathBuf;

use serde::Serialize;
use serde_json::json;

use super::flags::Constants;
use super::{Exit, Failure, Result, console, formats, spec};
use crate::compile;
use crate::diagnostic;
use crate::problem::{Class, Problem, Term};
use crate::symbolic::{Expr, Node};

#[derive(clap::Args)]
pub struct Args {
    /// A .pde file, or the name of a built-in spec
    spec: PathBuf,
    #[command(flatten)]
    constants: Constants,
    #[arg(long, value_enum, default_value = "text", conflicts_with = "json")]
    /// The form of the result
    format: Format,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Format {
    Text,
    Latex,
    Dot,
}

#[derive(Serialize)]
struct Explained {
    label: String,
    class: Class,
    degree: Option<u64>,
    /// R calls these `z1`, `z2` and so on.
    phi: Vec<String>,
    r: Vec<String>,
    grad_r: Vec<Vec<String>>,
    channels: usize,
    channel_names: Vec<String>,
    weight: f64,
    /// What a run measures the term's residual against.
    scale: f64,
}

/// A field is `offset + scale * (the network's output)`.
#[derive(Serialize)]
struct Scaled<'a> {
    name: &'a str,
    offset: f64,
    scale: f64,
}

pub fn explain(args: &Args) -> Result<Exit> {
    let loaded = spec::load(&args.spec, args.constants.by_name())?;
    let (source, problem) = (loaded.source, loaded.problem);
    if args.format != Format::Text {
        if args.format == Format::Dot {
            console::output(|out| formats::write_dot(out, &problem))?;
        } else {
            let document = formats::latex(&problem).map_err(Failure::within(&source))?;
            console::output(|out| out.write_all(document.as_bytes()))?;
        }
        return Ok(Exit::Done);
    }
    let facts =
        crate::plan::analyse(&problem, &problem.settings).map_err(Failure::within(&source))?;
    let (weights, scaling) = (crate::plan::weights(&facts), facts.scaling);
    let terms = (problem.terms.iter().zip(weights).zip(&scaling.terms))
        .map(|((term, weight), &scale)| explain_term(&problem, term, weight, scale));
    let terms: Vec<_> = terms
        .collect::<diagnostic::Result<_>>()
        .map_err(Failure::within(&source))?;
    let fields = problem.fields.iter().zip(&scaling.fields);
    let fields = fields.map(|(field, chosen)| Scaled {
        name: &field.name,
        offset: chosen.offset,
        scale: chosen.scale,
    });
    let fields: Vec<_> = fields.collect();
    let unknowns = problem
        .trial
        .unknowns
        .iter()
        .zip(&scaling.unknowns)
        .filter(|it| it.0.wave.is_none());
    let unknowns = unknowns.map(|(unknown, &scale)| Scaled {
        name: &unknown.name,
        offset: unknown.guess,
        scale,
    });
    let unknowns: Vec<_> = unknowns.collect();
    if args.json {
        console::json(&json!({ "terms": terms, "fields": fields, "unknowns": unknowns }))?;
    } else {
        console::output(|out| write_text(out, &terms, &fields, &unknowns))?;
    }
    Ok(Exit::Done)
}

fn explain_term(
    problem: &Problem,
    term: &Term,
    weight: f64,
    scale: f64,
) -> diagnostic::Result<Explained> {
    let channel_names = compile::channels(problem, term)?;
    let mut split = problem.split(term);
    let name = |leaf: &Node| problem.leaf_name(leaf);
    let grad_r = split.gradient(|graph, e| graph.print(e, name))?;
    let print = |all: &[Expr]| all.iter().map(|&e| split.graph.print(e, name)).collect();
    Ok(Explained {
        label: term.label.clone(),
        class: split.class,
        degree: split.degree,
        phi: split
            .phi
            .iter()
            .map(|(field, by)| problem.derivative_name(*field, by))
            .chain(split.joined.iter().map(|&e| split.graph.print(e, name)))
            .collect(),
        r: print(&split.r),
        grad_r,
        channels: channel_names.len(),
        channel_names,
        weight,
        scale,
    })
}

fn write_text(
    out: &mut dyn Write,
    terms: &[Explained],
    fields: &[Scaled],
    unknowns: &[Scaled],
) -> io::Result<()> {
    for term in terms {
        let class = format!("{:?}", term.class).to_lowercase();
        let degree = term.degree.map(|degree| format!(", degree {degree}"));
        let (label, degree) = (&term.label, degree.unwrap_or_default());
        let [weight, scale] = [term.weight, term.scale].map(|it| console::rounded(it, 4));
        writeln!(
            out,
            "{label}: {class}{degree}, weight {weight}, scale {scale}"
        )?;
        let phi = (1..).zip(&term.phi).map(|(i, it)| format!("z{i} = {it}"));
        writeln!(out, "  Φ   {}", phi.collect::<Vec<_>>().join(", "))?;
        for (r, slopes) in term.r.iter().zip(&term.grad_r) {
            writeln!(out, "  R   {r}")?;
            writeln!(out, "  ∇R  [{}]", slopes.join(", "))?;
        }
        let plural = if term.channels == 1 { "" } else { "s" };
        let (count, names) = (term.channels, term.channel_names.join(", "));
        writeln!(out, "  {count} channel{plural}: {names}\n")?;
    }
    for (all, kind, start) in [(fields, "field", "offset"), (unknowns, "unknown", "guess")] {
        for it in all {
            let (name, offset, scale) = (it.name, it.offset, it.scale);
            writeln!(out, "{kind} {name}: {start} {offset}, scale {scale}")?;
        }
    }
    Ok(())
}
