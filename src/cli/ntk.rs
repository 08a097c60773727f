//! `pdec ntk`: the tangent kernel and the residual's Hessian over widths and seeds.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use clap::builder::RangedU64ValueParser;

use super::flags::Constants;
use super::{Exit, Failure, Result, console, spec};
use crate::analysis::orders::sorted;
use crate::diagnostic::Diagnostic;
use crate::files::{self, write_atomically};
use crate::lint;
use crate::run::{Folder, folder_name};
use crate::study::ntk::{self, Options, Report, Sample, Study};

const NUMBERS: &str = "ntk.json";
const PICTURE: &str = "ntk.png";

#[derive(clap::Args)]
pub struct Args {
    /// A .pde file, or the name of a built-in spec
    spec: PathBuf,
    /// Neurons in each hidden layer
    #[arg(long, value_name = "N,...", value_delimiter = ',', default_value = "64,256,1024", value_parser = between(1, 1_000_000_000))]
    widths: Vec<usize>,
    /// Networks of each width
    #[arg(long, value_name = "N", default_value_t = 10, value_parser = between(1, 10_000))]
    seeds: usize,
    /// Steps of gradient descent [default: 1000, or fewer where they cost much]
    #[arg(long, value_name = "N", value_parser = between(0, 1_000_000_000))]
    steps: Option<usize>,
    /// Points of each equation; other terms get half as many
    #[arg(long, value_name = "N", default_value_t = 64, value_parser = between(1, 4096))]
    points: usize,
    /// Learning rate [default: one that is stable for every network]
    #[arg(long, value_name = "X", allow_negative_numbers = true, value_parser = positive)]
    lr: Option<f64>,
    #[command(flatten)]
    constants: Constants,
    /// The folder for ntk.json and ntk.png [default: a new one under runs/]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Replace an earlier study in that folder
    #[arg(long, requires = "out")]
    force: bool,
    /// Print the results as JSON
    #[arg(long)]
    json: bool,
}

fn between(least: u64, most: u64) -> RangedU64ValueParser<usize> {
    RangedU64ValueParser::new().range(least..=most)
}

fn positive(text: &str) -> std::result::Result<f64, &'static str> {
    let number = text.parse().ok();
    (number.filter(|it: &f64| it.is_finite() && *it > 0.0)).ok_or("expected a positive number")
}

pub fn ntk(args: &Args) -> Result<Exit> {
    if args.steps == Some(0) && args.lr.is_some() {
        let error = Diagnostic::error("usage", "`--lr` does nothing with `--steps 0`");
        return Err(Failure::usage(error.help("leave out one of them")));
    }
    let loaded = spec::load(&args.spec, args.constants.by_name())?;
    let written = args
        .out
        .iter()
        .flat_map(|out| [NUMBERS, PICTURE].map(|name| out.join(name)));
    files::spare(&loaded.files(), written).map_err(Failure::usage)?;
    let (source, problem) = (loaded.source, loaded.problem);
    console::report(&source, &lint::warnings(&source, &problem));
    let options = Options {
        widths: sorted(args.widths.iter().copied()),
        seeds: args.seeds,
        points: args.points,
        steps: args.steps,
        lr: args.lr,
    };
    let study = Study::new(&problem, options).map_err(Failure::within(&source))?;
    let name = format!("{}-ntk", folder_name(&source.name));
    let folder = match &args.out {
        None => Folder::create_under(Path::new("runs"), &name)?,
        Some(path) => Folder::create(path, args.force)?,
    };
    let report = (study.run(&mut console::note)).map_err(Failure::within(&source))?;

    // The numbers are shown first, so that a full disk does not lose them.
    if args.json {
        console::json(&report)?;
    } else {
        console::output(|out| write_table(out, &report))?;
    }
    write_atomically(&folder.file(NUMBERS), |file| {
        serde_json::to_writer_pretty(&mut *file, &report)?;
        writeln!(file)
    })?;
    ntk::plot(&folder.file(PICTURE), &source.name, &report)?;
    let path = folder.path().display();
    console::note(&format!("wrote {NUMBERS} and {PICTURE} in {path}"));
    Ok(Exit::Done)
}

fn write_table(out: &mut dyn Write, report: &Report) -> io::Result<()> {
    let show = |sample: &Sample| match sample.std {
        Some(std) => format!("{:.2e} ± {std:.1e}", sample.mean),
        None => format!("{:.2e}", sample.mean),
    };
    let trained = report.steps > 0;
    let headings = "width,weights,‖K(0)‖,spread,drift of K,drift of K_Φ,‖H‖,zeros in H,eigenvalues";
    let mut rows = vec![headings.split(',').map(str::to_owned).collect::<Vec<_>>()];
    for it in &report.widths {
        let spread = it.kernel_norm.std.map(|std| std / it.kernel_norm.mean);
        let near_top = |values: &[f64]| values.partition_point(|&value| value >= values[0] / 2.0);
        let (kernel, damped) = (&it.spectrum.kernel, &it.spectrum.damped);
        rows.push(vec![
            it.width.to_string(),
            it.parameters.to_string(),
            format!("{:.2e}", it.kernel_norm.mean),
            spread.map_or("-".into(), |share| format!("{:.1}%", 100.0 * share)),
            if trained { show(&it.drift) } else { "-".into() },
            (it.phi_drift.as_ref().filter(|_| trained))
                .map_or("-".into(), |drift| format!("{:.2e}", drift.mean)),
            show(&it.hessian_norm),
            format!("{:.2}%", 100.0 * it.hessian_sparsity.mean),
            format!("{}, {}", near_top(kernel), near_top(damped)),
        ]);
    }
    for row in &rows {
        let cells = row.iter().enumerate().map(|(column, cell)| {
            let width = rows.iter().map(|row| row[column].chars().count()).max();
            format!("{cell:>0$}", width.unwrap_or(0))
        });
        writeln!(out, "{}", cells.collect::<Vec<_>>().join("  "))?;
    }
    writeln!(out, "\nK has {} rows.", report.rows)?;
    if trained {
        let Report { steps, lr, .. } = report;
        writeln!(
            out,
            "It drifts in {steps} steps of gradient descent at the rate {lr:e}."
        )?;
    }
    writeln!(
        out,
        "H is the Hessian of the residual of `{}` at one point.",
        report.equation
    )?;
    writeln!(
        out,
        "Eigenvalues are counted above half the largest, for K and then for J(JᵀJ + λI)⁻¹Jᵀ."
    )
}
