//! A sweep file, and the flags of each run that it asks for.

use std::collections::HashSet;

use crate::diagnostic::{Diagnostic, Result, Source, Span};
use crate::settings::{self, Entry, Kind, Value};

const MAX_RUNS: u128 = 100_000;
const KEYS: [&str; 4] = ["spec", "flags", "grid", "update_norms"];
/// Flags of `run` that are about the whole sweep.
const NOT_PER_RUN: [&str; 4] = ["out", "force", "json", "quiet"];

/// A flag of `run` or a constant of the spec, with its values as a command line has them.
#[derive(Debug)]
pub struct Choice {
    pub name: String,
    pub is_constant: bool,
    pub span: Option<Span>,
    pub values: Vec<String>,
}

#[derive(Debug)]
pub struct Grid {
    pub spec: String,
    pub spec_span: Option<Span>,
    /// What every run has. Each of these holds one value.
    pub fixed: Vec<Choice>,
    pub axes: Vec<Choice>,
    pub update_norms: bool,
    pub count: usize,
    pub warnings: Vec<Diagnostic>,
}

/// An error at its place in a sweep file.
pub fn fault(message: String, span: Option<Span>) -> Diagnostic {
    Diagnostic {
        span,
        ..Diagnostic::error("sweep", message)
    }
}

impl Grid {
    /// `flags` are the long names of the flags of `run` that a sweep may vary.
    pub fn read(source: &Source, flags: &[String]) -> Result<Self> {
        let tree = settings::parse_yaml(&source.text)?;
        let entries = table(&tree, "a sweep file")?;
        if let Some(entry) = entries.iter().find(|entry| !KEYS.contains(&&*entry.key)) {
            let message = format!("a sweep file has no key `{}`", entry.key);
            let help = format!(
                "its keys are {}; flags go under `flags` or `grid`",
                KEYS.join(", ")
            );
            let error = fault(message, entry.span).help(help);
            return Err(error.suggest(&entry.key, KEYS));
        }
        let find = |key| entries.iter().find(|entry| entry.key == key);
        let section = |key| find(key).map_or(Ok(Vec::new()), |entry| choices(entry, flags));
        let spec = find("spec").ok_or_else(|| {
            fault(format!("`{}` names no spec", source.name), None)
                .help("add a line such as `spec: burgers.pde`")
        })?;
        let update_norms = match find("update_norms").map(|entry| (&entry.value.kind, entry.span)) {
            None => false,
            Some((Kind::Bool(wanted), _)) => *wanted,
            Some((_, span)) => {
                return Err(fault("`update_norms` takes `true` or `false`".into(), span));
            }
        };
        let (mut fixed, axes) = (section("flags")?, section("grid")?);
        let lengths = axes.iter().map(|axis| axis.values.len() as u128);
        let count = lengths.fold(1, u128::saturating_mul);
        if count > MAX_RUNS {
            let count = if count == u128::MAX {
                "over 1e38".into()
            } else {
                count.to_string()
            };
            let message = format!("the grid has {count} runs; the limit is {MAX_RUNS}");
            let span = find("grid").and_then(|grid| grid.span);
            return Err(Diagnostic {
                span,
                ..Diagnostic::error("limit", message)
            });
        }
        let varied: HashSet<_> = axes
            .iter()
            .map(|axis| (axis.is_constant, &axis.name))
            .collect();
        let warnings = fixed
            .extract_if(.., |flag| varied.contains(&(flag.is_constant, &flag.name)))
            .map(|flag| {
                let message = format!(
                    "`{}` is in `grid` too, which replaces this value",
                    flag.name
                );
                Diagnostic {
                    span: flag.span,
                    ..Diagnostic::warning("sweep", message)
                }
            })
            .collect();
        Ok(Self {
            spec: scalar("spec", &spec.value)?,
            spec_span: spec.span,
            fixed,
            axes,
            update_norms,
            count: count as usize,
            warnings,
        })
    }

    /// Gives a constant one value in every run, as `--set` does.
    pub fn set(&mut self, name: &str, value: &str) -> Result<()> {
        let is_it = |choice: &Choice| choice.is_constant && choice.name == name;
        if self.axes.iter().any(is_it) {
            let message = format!("the grid varies `{name}`, so `--set` cannot fix it");
            return Err(fault(message, None));
        }
        self.fixed.retain(|choice| !is_it(choice));
        self.fixed.push(Choice {
            name: name.to_owned(),
            is_constant: true,
            span: None,
            values: vec![value.to_owned()],
        });
        Ok(())
    }

    /// Each axis's value in the run of this index. The last axis changes fastest.
    pub fn point(&self, mut index: usize) -> Vec<&str> {
        let mut values: Vec<_> = (self.axes.iter().rev())
            .map(|axis| {
                let value = &axis.values[index % axis.values.len()];
                index /= axis.values.len();
                value.as_str()
            })
            .collect();
        values.reverse();
        values
    }

    /// All the flags and constants of one run.
    pub fn combination(&self, index: usize) -> Vec<(&Choice, &str)> {
        let fixed = self.fixed.iter().map(|flag| (flag, &*flag.values[0]));
        let varied = self.axes.iter().zip(self.point(index));
        fixed.chain(varied).collect()
    }

    /// A name for each axis. A constant that shares its name with a flag is `set.NAME`.
    pub fn axis_names(&self, flags: &[String]) -> Vec<String> {
        let name = |axis: &Choice| match axis.is_constant && flags.contains(&axis.name) {
            true => format!("set.{}", axis.name),
            false => axis.name.clone(),
        };
        self.axes.iter().map(name).collect()
    }
}

/// The entries of a mapping, none of them twice.
fn table<'a>(value: &'a Value, what: &str) -> Result<&'a [Entry]> {
    let entries = match &value.kind {
        Kind::Table(entries) => entries.as_slice(),
        Kind::Nothing => &[],
        _ => {
            let message = format!("{what} takes the form `name: value`");
            return Err(fault(message, value.span));
        }
    };
    let mut seen = HashSet::new();
    match entries
        .iter()
        .find(|entry| !seen.insert(entry.key.replace('-', "_")))
    {
        Some(entry) => Err(fault(format!("`{}` is given twice", entry.key), entry.span)),
        None => Ok(entries),
    }
}

fn choices(section: &Entry, flags: &[String]) -> Result<Vec<Choice>> {
    let varies = section.key == "grid";
    let mut choices = Vec::new();
    for entry in table(&section.value, &format!("`{}`", section.key))? {
        let name = entry.key.replace('_', "-");
        if name == "set" {
            for constant in table(&entry.value, "`set`")? {
                choices.push(choice(constant, constant.key.clone(), true, varies)?);
            }
        } else if flags.contains(&name) {
            choices.push(choice(entry, name, false, varies)?);
        } else if NOT_PER_RUN.contains(&&*name) {
            let error = fault(format!("`{name}` is about the whole sweep"), entry.span);
            return Err(error.help(format!("give `--{name}` to `pdec sweep`")));
        } else {
            let error = fault(format!("`run` has no flag `{}`", entry.key), entry.span);
            let help = format!(
                "the flags are {}; a constant of the spec goes under `set`, and other settings in a `config` file",
                flags.join(", ")
            );
            return Err(error.help(help).suggest(&name, flags));
        }
    }
    Ok(choices)
}

fn choice(entry: &Entry, name: String, is_constant: bool, varies: bool) -> Result<Choice> {
    let (key, span) = (&entry.key, entry.span);
    let values: Vec<_> = match &entry.value.kind {
        Kind::List(items) if varies => items
            .iter()
            .map(|item| scalar(key, item))
            .collect::<Result<_>>()?,
        Kind::List(_) => {
            let error = fault(format!("`{key}` takes one value under `flags`"), span);
            return Err(error.help("move it to `grid` for a run with each value"));
        }
        _ => vec![scalar(key, &entry.value)?],
    };
    if values.is_empty() {
        let message = format!("`{key}` has no values, so there is no run");
        return Err(fault(message, span));
    }
    let mut seen = HashSet::new();
    if let Some(value) = values.iter().find(|value| !seen.insert(*value)) {
        let error = fault(format!("`{key}` has the value `{value}` twice"), span);
        return Err(error.help("to repeat a run, vary `seed`"));
    }
    Ok(Choice {
        name,
        is_constant,
        span,
        values,
    })
}

fn scalar(key: &str, value: &Value) -> Result<String> {
    match &value.kind {
        Kind::Whole(whole) => Ok(whole.to_string()),
        Kind::Number(number) => Ok(format!("{number:?}").trim_end_matches(".0").to_owned()),
        Kind::Word(word) if !word.trim().is_empty() && !word.contains('\0') => {
            Ok(word.trim().to_owned())
        }
        _ => Err(fault(
            format!("`{key}` takes a number or a word, as on the command line"),
            value.span,
        )),
    }
}
