//! `pdec fmt`: specs in the house style.

use std::fs;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use serde_json::json;

use super::rewrite::rewrite;
use super::{Exit, Failure, Result, check, console, spec};
use crate::diagnostic::{Diagnostic, MAX_DIAGNOSTICS, MAX_SOURCE_BYTES, Source};
use crate::files::text::{encoded_like, loses_bytes};
use crate::syntax;

#[derive(clap::Args)]
pub struct Args {
    /// .pde files to rewrite, or - to format standard input to standard output
    #[arg(required = true, value_name = "SPEC")]
    specs: Vec<PathBuf>,
    /// Write nothing; name the files that would change, and fail if there are any
    #[arg(long)]
    check: bool,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
}

pub fn fmt(args: &Args) -> Result<Exit> {
    if args.specs.len() > 1 && args.specs.iter().any(|path| is_input(path)) {
        let message = "`-` cannot be given with other specs";
        return Err(Failure::usage(Diagnostic::error("usage", message)));
    }
    let (mut files, mut listed, mut omitted, mut failed) = (Vec::new(), Vec::new(), 0, false);
    for path in &args.specs {
        let name = path.display().to_string();
        match format(path, args) {
            Ok((text, changed)) => {
                failed |= changed && args.check;
                let mut file = json!({ "file": name, "changed": changed });
                if is_input(path) {
                    file["text"] = text.into();
                }
                files.push(file);
                if changed && !args.json && (args.check || !is_input(path)) {
                    let verb = if args.check {
                        "would format"
                    } else {
                        "formatted"
                    };
                    console::output(|out| writeln!(out, "{verb} {name}"))?;
                }
            }
            Err(failure) if args.json => {
                failed = true;
                let shown = failure.diagnostics.iter().take(MAX_DIAGNOSTICS);
                omitted += failure.diagnostics.len() - shown.len();
                listed.extend(shown.map(|error| check::as_json(path, &failure.source, error)));
            }
            Err(failure) => {
                failed = true;
                console::report(&failure.source, &failure.diagnostics);
            }
        }
    }
    if args.json {
        console::json(&json!({ "files": files, "diagnostics": listed, "omitted": omitted }))?;
    }
    Ok(if failed { Exit::Failed } else { Exit::Done })
}

fn is_input(path: &Path) -> bool {
    path.as_os_str() == "-"
}

/// The formatted text, and whether it differs.
fn format(path: &Path, args: &Args) -> Result<(String, bool)> {
    let mut input = Vec::new();
    let source = if is_input(path) {
        let mut limited = io::stdin().take(MAX_SOURCE_BYTES as u64 + 1);
        limited.read_to_end(&mut input).map_err(|cause| {
            Diagnostic::error("io", format!("cannot read standard input: {cause}"))
        })?;
        if input.len() > MAX_SOURCE_BYTES {
            let message = "standard input is longer than a spec may be; the limit is 16 MiB";
            return Err(Diagnostic::error("limit", message).into());
        }
        Source::decode("<stdin>", &input)?
    } else {
        let source = spec::read(path)?;
        if path.is_file() {
            input = fs::read(path).unwrap_or_default();
        }
        source
    };
    let text = syntax::format(&source.text).map_err(|errors| Failure::new(&source, errors))?;
    if loses_bytes(&input, &text) {
        let message = format!(
            "`{}` is not UTF-8, and has a byte outside its comments that may be a space or part of a letter",
            source.name
        );
        return Err(Diagnostic::error("encoding", message)
            .help("save the file as UTF-8")
            .into());
    }
    let changed = text != source.text;
    match is_input(path) {
        _ if args.check => {}
        true if !args.json => console::output(|out| out.write_all(&encoded_like(&input, &text)))?,
        false if changed => rewrite(path, &text)?,
        _ => {}
    }
    Ok((text, changed))
}
