//! `pdec check`: the errors and warnings of specs, without training.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::flags::Constants;
use super::rewrite::rewrite;
use super::spec::{self, Loaded};
use super::{Exit, Failure, Result, console};
use crate::diagnostic::{Diagnostic, MAX_DIAGNOSTICS, Severity, Source};
use crate::lint::{self, Rule};
use crate::problem;

#[derive(clap::Args)]
pub struct Args {
    /// .pde files, or names of built-in specs
    #[arg(required_unless_present = "explain", value_name = "SPEC")]
    specs: Vec<PathBuf>,
    #[command(flatten)]
    constants: Constants,
    /// Fail on a warning too
    #[arg(long)]
    deny_warnings: bool,
    /// Apply the fixes that cannot change the intended problem
    #[arg(long, conflicts_with = "set")]
    fix: bool,
    /// Describe a rule, and check nothing
    #[arg(long, value_name = "RULE", conflicts_with_all = ["specs", "set", "deny_warnings", "fix"])]
    explain: Option<String>,
    /// Print the diagnostics as JSON
    #[arg(long)]
    json: bool,
}

pub fn check(args: &Args) -> Result<Exit> {
    if let Some(name) = &args.explain {
        return explain(name, args.json);
    }
    let (mut listed, mut omitted, mut fixed, mut failed) = (Vec::new(), 0, 0, false);
    for path in &args.specs {
        let examined = examine(path, args, &mut fixed);
        let (source, diagnostics) =
            examined.unwrap_or_else(|failure| (failure.source, failure.diagnostics));
        failed |= (diagnostics.iter()).any(|d| args.deny_warnings || d.severity == Severity::Error);
        if args.json {
            let shown = diagnostics.iter().take(MAX_DIAGNOSTICS);
            omitted += diagnostics.len() - shown.len();
            listed.extend(shown.map(|diagnostic| as_json(path, &source, diagnostic)));
        } else if diagnostics.is_empty() {
            console::output(|out| writeln!(out, "{}: ok", source.name))?;
        } else {
            console::report(&source, &diagnostics);
        }
    }
    if args.json {
        console::json(&json!({ "diagnostics": listed, "omitted": omitted, "fixed": fixed }))?;
    }
    Ok(if failed { Exit::Failed } else { Exit::Done })
}

fn explain(name: &str, json: bool) -> Result<Exit> {
    let Some(rule) = Rule::all().find(|rule| rule.name == name) else {
        let names: Vec<_> = Rule::all().map(|rule| rule.name).collect();
        let error = Diagnostic::error("unknown-rule", format!("there is no rule `{name}`"));
        let error = error.help(format!("the rules are {}", names.join(", ")));
        return Err(Failure::usage(error.suggest(name, names)));
    };
    match json {
        true => console::json(&json!({ "rule": rule.name, "text": rule.page() }))?,
        false => console::output(|out| write!(out, "{}\n\n{}", rule.name, rule.page()))?,
    }
    Ok(Exit::Done)
}

fn examine(path: &Path, args: &Args, fixed: &mut usize) -> Result<(Source, Vec<Diagnostic>)> {
    let mut loaded = spec::load(path, args.constants.by_name())?;
    loaded.examine()?;
    (loaded.problem.notes.iter()).for_each(|note| console::note(note));
    let mut warnings = lint::warnings(&loaded.source, &loaded.problem);
    if args.fix {
        let done = mend(&mut loaded, &mut warnings);
        if !done.is_empty() {
            rewrite(path, &loaded.source.text)?;
        }
        *fixed += done.len();
        for title in done {
            console::note(&format!("{}: fixed: {title}", loaded.source.name));
        }
    }
    Ok((loaded.source, warnings))
}

/// Applies safe fixes until none is left, since one may uncover another, and gives their titles.
/// A round that would leave an error is not made.
fn mend(loaded: &mut Loaded, warnings: &mut Vec<Diagnostic>) -> Vec<String> {
    const ROUNDS: usize = 100;
    let mut done = Vec::new();
    for _ in 0..ROUNDS {
        let (text, applied) = lint::apply_safe_fixes(&loaded.source.text, warnings);
        if applied.is_empty() {
            break;
        }
        let source = Source::new(&loaded.source.name, text);
        let Ok(problem) = problem::load(&source, &loaded.options) else {
            break;
        };
        done.extend(applied.iter().map(|fix| fix.title.clone()));
        *warnings = lint::warnings(&source, &problem);
        (loaded.source, loaded.problem) = (source, problem);
    }
    done
}

pub fn as_json(path: &Path, source: &Source, diagnostic: &Diagnostic) -> Value {
    // A fault of the whole file is put at its start, where an editor can show it.
    let (line, column) = diagnostic
        .span
        .map_or((1, 1), |span| source.line_column(span.start));
    json!({
        "file": path.display().to_string(),
        "line": line,
        "column": column,
        "severity": diagnostic.severity.to_string(),
        "code": diagnostic.code,
        "message": diagnostic.message,
        "help": diagnostic.help,
        "fixable": diagnostic.fix.as_ref().is_some_and(|fix| fix.safe),
    })
}
