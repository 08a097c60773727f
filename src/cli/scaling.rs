//! `pdec scaling`: fit a scaling law to a sweep's narrow runs, and test it on the wide ones.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use super::sweep::default_folder;
use super::{Exit, Failure, Result, console, spec};
use crate::diagnostic::{Diagnostic, Source};
use crate::files;
use crate::study::scaling::Scaling;
use crate::study::sweep::{SCALING, Sweep};

#[derive(clap::Args)]
pub struct Args {
    /// A sweep's folder, or its YAML file if it ran without --out
    sweep: PathBuf,
    /// The greatest width to fit [default: all but the widest of three or more]
    #[arg(long, value_name = "N")]
    fit_up_to: Option<usize>,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
}

pub fn scaling(args: &Args) -> Result<Exit> {
    let sweep = find(&args.sweep)?;
    let picture = sweep.folder.join(SCALING);
    files::spare(std::slice::from_ref(&args.sweep), [picture.clone()])?;
    let scaling = Scaling::new(&sweep, args.fit_up_to);
    let mut remarks = Vec::new();
    if scaling.unfinished > 0 {
        let (left, count) = (scaling.unfinished, sweep.runs.len());
        let message = format!("left out as not finished: {left} of {count} runs");
        remarks.push(Diagnostic::warning("scaling", message));
    }
    let remark = match scaling.fits.is_empty() {
        true => Diagnostic::error,
        false => Diagnostic::warning,
    };
    for it in &scaling.skipped {
        let message = format!("no law for {}: {}", it.name.label, it.reason);
        let help = "put more values of `width` in the grid, raise `--fit-up-to`, or see in `results.csv` why runs did not finish";
        remarks.push(remark("scaling", message).help(help));
    }
    remarks.extend(scaling.fits.iter().filter_map(|fit| {
        let message = format!("the law for {} says little: {}", fit.name.label, fit.doubt?);
        let help = "train for more steps, or fit more widths";
        Some(Diagnostic::warning("scaling", message).help(help))
    }));
    console::report(&Source::default(), &remarks);
    if args.json {
        console::json(&scaling)?;
    } else if !scaling.fits.is_empty() {
        console::output(|out| write(out, &scaling))?;
    }
    if scaling.fits.is_empty() {
        return Ok(Exit::Failed);
    }
    scaling.draw(&picture, &sweep.spec)?;
    console::note(&format!("saved {}", picture.display()));
    Ok(Exit::Done)
}

fn find(path: &Path) -> Result<Sweep> {
    if path.is_dir() {
        return Ok(Sweep::load(path)?);
    }
    if path.extension().is_some_and(|it| it == "pde") {
        let message = format!(
            "`{}` is a spec, and `scaling` takes a sweep",
            path.display()
        );
        let error = Diagnostic::error("usage", message)
            .help("name the YAML file or the folder of a `pdec sweep`");
        return Err(Failure::usage(error));
    }
    let (file, folder) = (spec::read(path)?, default_folder(path));
    let help = format!(
        "run `pdec sweep {}` first, or name the folder that its `--out` wrote",
        file.name
    );
    let sweep = Sweep::load(&folder).map_err(|error| error.help(&help))?;
    if sweep.file != file.text {
        let message = format!(
            "the sweep in `{}` did not come from `{}` as it is now",
            folder.display(),
            file.name
        );
        return Err(Diagnostic::error("sweep", message).help(help).into());
    }
    Ok(sweep)
}

fn write(out: &mut dyn Write, scaling: &Scaling) -> io::Result<()> {
    let list = |widths: &[usize]| Vec::from_iter(widths.iter().map(usize::to_string)).join(", ");
    writeln!(out, "loss = L0 + A / C^alpha, where C = weights × steps")?;
    for fit in &scaling.fits {
        writeln!(out, "{}", fit.name.label)?;
        let ranges = &fit.intervals;
        for (name, value, [low, high]) in [
            ("L0", fit.limit, ranges.limit),
            ("A", fit.factor, ranges.factor),
        ] {
            writeln!(out, "  {name:5}  {value:<8.2e}  ({low:.2e} to {high:.2e})")?;
        }
        let [low, high] = ranges.alpha;
        writeln!(out, "  alpha  {:<8.3}  ({low:.3} to {high:.3})", fit.alpha)?;
        let (fitted, tested) = (list(&fit.fitted_widths), list(&fit.tested_widths));
        let off = fit.fit_miss;
        writeln!(
            out,
            "  fitted on widths {fitted}: off by a factor of {off:.2}"
        )?;
        match fit.miss {
            Some(miss) => writeln!(out, "  miss on widths {tested}: a factor of {miss:.2}")?,
            None => writeln!(out, "  no wider run to test it on")?,
        }
    }
    writeln!(out, "intervals: {}", scaling.interval_method)
}
