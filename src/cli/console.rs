//! Results go to standard output, and everything else to standard error.

use std::cell::Cell;
use std::io::{self, BufWriter, ErrorKind, IsTerminal, Write};

use serde::Serialize;

use super::Result;
use crate::diagnostic::{Diagnostic, MAX_DIAGNOSTICS, Source};

thread_local! {
    static SILENT: Cell<bool> = const { Cell::new(false) };
}

/// Drops the notes and warnings of `work`, which another process gives.
pub fn silently<T>(work: impl FnOnce() -> T) -> T {
    let before = SILENT.replace(true);
    let outcome = work();
    SILENT.set(before);
    outcome
}

/// Whether standard error takes colour and a moving bar.
pub fn is_fancy() -> bool {
    let set = |name| std::env::var_os(name).filter(|value| !value.is_empty());
    io::stderr().is_terminal()
        && set("NO_COLOR").is_none()
        && set("TERM").is_none_or(|terminal| terminal != "dumb")
}

/// Writes a result. A reader that has gone away, as `head` does, is no failure.
pub fn output(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    let mut out = BufWriter::new(io::stdout().lock());
    match write(&mut out).and_then(|()| out.flush()) {
        Err(cause) if cause.kind() != ErrorKind::BrokenPipe => {
            Err(Diagnostic::error("io", format!("cannot write to standard output: {cause}")).into())
        }
        _ => Ok(()),
    }
}

pub fn lines(lines: impl IntoIterator<Item = String>) -> Result<()> {
    output(|out| lines.into_iter().try_for_each(|it| writeln!(out, "{it}")))
}

/// `value` to this many significant digits.
pub fn rounded(value: f64, digits: usize) -> f64 {
    format!("{value:.0$e}", digits - 1).parse().unwrap_or(value)
}

pub fn json(result: &impl Serialize) -> Result<()> {
    output(|out| {
        serde_json::to_writer_pretty(&mut *out, result)?;
        writeln!(out)
    })
}

/// A line on standard error. If that is closed there is nobody left to tell.
pub fn note(line: &str) {
    if !SILENT.get() {
        let _ = writeln!(io::stderr(), "{line}");
    }
}

pub fn report(source: &Source, diagnostics: &[Diagnostic]) {
    for diagnostic in diagnostics.iter().take(MAX_DIAGNOSTICS) {
        note(diagnostic.render(source, is_fancy()).trim_end());
    }
    if let Some(rest @ 1..) = diagnostics.len().checked_sub(MAX_DIAGNOSTICS) {
        note(&format!("... and {rest} more"));
    }
}
