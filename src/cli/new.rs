//! `pdec new`: a built-in spec and its data as files, to start from.

use std::fs;
use std::path::Path;

use serde_json::json;

use super::{Exit, Result, builtin, console};
use crate::diagnostic::Diagnostic;
use crate::files::{unwritable, write_atomically};
use crate::syntax::{self, ast::StatementKind};

#[derive(clap::Args)]
pub struct Args {
    /// The built-in spec to write into the current folder; without it, they are listed
    name: Option<String>,
    /// Replace files that exist
    #[arg(long, requires = "name")]
    force: bool,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
}

pub fn new(args: &Args) -> Result<Exit> {
    match &args.name {
        Some(name) => write(name, args)?,
        None => list(args)?,
    }
    Ok(Exit::Done)
}

/// Each built-in spec's name and the first line of its opening comment.
fn summaries() -> impl Iterator<Item = (&'static str, &'static str)> {
    builtin::SPECS.iter().map(|(file, text)| {
        let comment = text.lines().next().and_then(|line| line.strip_prefix('#'));
        let summary = comment.unwrap_or_default().trim().trim_end_matches('.');
        (file.trim_end_matches(".pde"), summary)
    })
}

fn list(args: &Args) -> Result<()> {
    if args.json {
        let specs = summaries().map(|(name, summary)| json!({ "name": name, "summary": summary }));
        return console::json(&json!({ "specs": specs.collect::<Vec<_>>() }));
    }
    let width = summaries().map(|spec| spec.0.len()).max().unwrap_or(0);
    console::lines(summaries().map(|(name, summary)| format!("{name:width$}  {summary}")))
}

fn write(name: &str, args: &Args) -> Result<()> {
    let (file, text) = builtin::find(name).ok_or_else(|| {
        let names = builtin::names();
        Diagnostic::error("name", format!("there is no built-in spec `{name}`"))
            .help(format!("the built-in specs are {}", names.join(", ")))
            .suggest(name.trim_end_matches(".pde"), &names)
    })?;
    let mut files = vec![(file, text.as_bytes())];
    files.extend(data_of(text));
    // Every file is looked at before any is written.
    for (name, _) in files.iter().filter(|_| !args.force) {
        if fs::symlink_metadata(name).is_ok() {
            let error = Diagnostic::error("exists", format!("`{name}` exists already"));
            return Err(error.help("add `--force` to replace it").into());
        }
    }
    // The spec comes last, so that it is never there without its data.
    for (name, bytes) in files.iter().rev() {
        let path = Path::new(name);
        if let Some(folder) = path.parent() {
            fs::create_dir_all(folder).map_err(|cause| unwritable(folder, cause))?;
        }
        write_atomically(path, |out| out.write_all(bytes))?;
    }
    let names: Vec<_> = files.iter().map(|file| file.0).collect();
    if args.json {
        return console::json(&json!({ "spec": file, "files": names }));
    }
    console::lines(names.iter().map(|name| format!("wrote {name}")))
}

/// The built-in data files that a spec names.
fn data_of(text: &str) -> impl Iterator<Item = (&'static str, &'static [u8])> + use<> {
    let statements = syntax::parse(text).0.statements;
    builtin::DATA.iter().copied().filter(move |(name, _)| {
        statements.iter().any(|statement| match &statement.kind {
            StatementKind::Reference { file, .. }
            | StatementKind::Table { file, .. }
            | StatementKind::Observe { file, .. } => file.text == *name,
            _ => false,
        })
    })
}
