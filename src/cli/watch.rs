//! What `run` and `resume` do around the training: progress and the summary.

use std::io::{self, Write};
use std::path::Path;

use indicatif::{ProgressBar, ProgressStyle};

use super::{Exit, Failure, Result, console, signals};
use crate::diagnostic::{self, Source};
use crate::run::Control;
use crate::run::{Status, Summary};
use crate::train::{Event, Progress};

const BAR_LENGTH: u64 = 1000;
/// Seconds between lines of progress where there is no bar.
const LINE_EVERY: f64 = 10.0;

#[derive(clap::Args)]
pub struct Watch {
    /// Print the result as JSON
    #[arg(long)]
    pub json: bool,
    /// Show no progress; warnings, notes on data files and the result remain
    #[arg(long)]
    pub quiet: bool,
}

impl Watch {
    pub fn train(
        &self,
        source: &Source,
        train: impl FnOnce(Control) -> diagnostic::Result<Summary>,
    ) -> Result<Exit> {
        let interrupt = signals::catch()?;
        let mut display = Display::new(source, self.quiet);
        let observer = &mut |event| display.show(event);
        let outcome = train(Control {
            interrupt: &interrupt,
            observer,
        });
        display.bar.finish_and_clear();
        let summary = outcome.map_err(Failure::within(source))?;
        if self.json {
            console::json(&summary)?;
        } else {
            console::output(|out| write_summary(out, &summary))?;
        }
        Ok(match summary.status {
            Status::Finished if summary.is_miss => Exit::Unsolved,
            Status::Finished => Exit::Done,
            Status::Interrupted => {
                console::note(&how_to_resume(&summary.out));
                Exit::Interrupted
            }
            Status::Diverged => Exit::Failed,
        })
    }
}

struct Display<'a> {
    source: &'a Source,
    quiet: bool,
    bar: ProgressBar,
    /// The run's clock at the last plain line, which a resumed run does not start at zero.
    last_line: Option<f64>,
}

impl<'a> Display<'a> {
    fn new(source: &'a Source, quiet: bool) -> Self {
        let bar = if quiet || !console::is_fancy() {
            ProgressBar::hidden()
        } else {
            let style = ProgressStyle::with_template("{wide_bar:.cyan/238} {msg}");
            let style = style.expect("the template is valid").progress_chars("━━");
            ProgressBar::new(BAR_LENGTH).with_style(style)
        };
        Self {
            source,
            quiet,
            bar,
            last_line: None,
        }
    }

    fn show(&mut self, event: Event) {
        match event {
            Event::Warning(warning) => self
                .bar
                .suspend(|| console::report(self.source, &[warning])),
            Event::Starting => signals::save_first(),
            Event::Notice(line) => self.bar.suspend(|| console::note(&line)),
            Event::Update(_) => {}
            _ if self.quiet => {}
            Event::Note(line) => self.bar.suspend(|| console::note(&line)),
            Event::Progress(progress) if self.bar.is_hidden() => {
                if progress.seconds - *self.last_line.get_or_insert(progress.seconds) >= LINE_EVERY
                {
                    self.last_line = Some(progress.seconds);
                    console::note(&describe(&progress));
                }
            }
            Event::Progress(progress) => {
                self.bar
                    .set_position((progress.fraction * BAR_LENGTH as f64) as u64);
                self.bar.set_message(describe(&progress));
            }
        }
    }
}

fn describe(progress: &Progress) -> String {
    let mut line = format!("step {}  loss {:.2e}", progress.step, progress.loss);
    if let Some(error) = progress.error {
        line += &format!("  error {error:.2e}");
    }
    if progress.fraction > 0.0 {
        let left = (progress.seconds * (1.0 / progress.fraction - 1.0)).round() as u64;
        line += &match left {
            ..3600 => format!("  {}:{:02} left", left / 60, left % 60),
            _ => format!(
                "  {}:{:02}:{:02} left",
                left / 3600,
                left / 60 % 60,
                left % 60
            ),
        };
    }
    line
}

fn write_summary(out: &mut dyn Write, summary: &Summary) -> io::Result<()> {
    let Summary {
        steps,
        seconds,
        parameters,
        loss,
        ..
    } = summary;
    let status = match summary.status {
        Status::Finished => "finished",
        Status::Interrupted => "interrupted",
        Status::Diverged => "diverged",
    };
    writeln!(
        out,
        "{status} after {} in {seconds:.1} s, with {parameters} weights",
        crate::train::steps(*steps)
    )?;
    writeln!(out, "loss {loss:.2e}")?;
    let width = summary
        .losses
        .0
        .iter()
        .map(|(label, _)| label.chars().count())
        .max()
        .unwrap_or(0);
    for ((label, loss), (_, residual)) in summary.losses.0.iter().zip(&summary.residuals.0) {
        writeln!(
            out,
            "  {label:width$}  {loss:.2e}  (residual {residual:.1e} of its scale)"
        )?;
    }
    writeln!(out, "{}", summary.headline())?;
    if let Some(advice) = &summary.advice {
        writeln!(out, "  {advice}")?;
    }
    let number = |name: &str, value: f64| {
        let estimate = summary
            .output_errors
            .get(name)
            .map(|it| format!("estimated error {it:.0e}"));
        let error = summary
            .unknown_errors
            .get(name)
            .map(|it| format!("error {it:.2e}"));
        let remarks = Vec::from_iter([estimate, error].into_iter().flatten()).join(", ");
        let value = console::rounded(value, summary.digits(name, value));
        let deviation = summary
            .standard_errors
            .get(name)
            .map_or(String::new(), |&it| {
                format!(" ± {:?}", console::rounded(it, 2))
            });
        if remarks.is_empty() {
            format!("{name} = {value:?}")
        } else {
            format!("{name} = {value:?}{deviation} ({remarks})")
        }
    };
    for (name, value) in &summary.found() {
        writeln!(out, "{}", number(name, *value))?;
    }
    for (name, level) in &summary.noise.0 {
        writeln!(
            out,
            "estimated noise of {name}: {:?}",
            console::rounded(*level, 2)
        )?;
    }
    if let Some(reduced) = summary
        .reduced_chi_squared
        .filter(|_| summary.noise.0.is_empty())
    {
        writeln!(out, "reduced χ²: {:?}", console::rounded(reduced, 3))?;
    }
    for (name, errors) in &summary.errors.0 {
        // A constant truth has no variation to measure against.
        let centred = match errors.rel_l2_centred {
            centred if centred.is_finite() => format!("centred {centred:.2e}, "),
            _ => String::new(),
        };
        writeln!(
            out,
            "relative L2 error of {name}: {:.2e} ({centred}largest difference {:.2e})",
            errors.rel_l2, errors.max
        )?;
    }
    for (name, value) in &summary.outputs.0 {
        writeln!(out, "{}", number(name, *value))?;
    }
    if let Some(line) = summary.binding() {
        writeln!(out, "{line}")?;
    }
    writeln!(out, "saved in {}", summary.out.display())
}

pub fn how_to_resume(run: &Path) -> String {
    format!("to go on: pdec resume {}", shell_word(run))
}

/// A path as it can be pasted into a shell.
fn shell_word(path: &Path) -> String {
    let text = path.display().to_string();
    let text = if text.starts_with('-') {
        format!("./{text}")
    } else {
        text
    };
    if text
        .chars()
        .all(|letter| letter.is_alphanumeric() || "/._-+:".contains(letter))
    {
        text
    } else {
        format!("'{}'", text.replace('\'', r"'\''"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn progress_gives_loss_error_and_time_left() {
        let progress = Progress {
            step: 7,
            seconds: 25.0,
            fraction: 0.25,
            loss: 1.5e-3,
            error: Some(0.02),
        };
        assert_eq!(
            describe(&progress),
            "step 7  loss 1.50e-3  error 2.00e-2  1:15 left"
        );
    }

    #[test]
    fn the_resume_command_survives_a_shell() {
        assert_eq!(shell_word(Path::new("runs/a-1")), "runs/a-1");
        assert_eq!(shell_word(Path::new("Ann's run")), r"'Ann'\''s run'");
    }
}
