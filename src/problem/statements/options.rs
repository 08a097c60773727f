//! The braces at the end of a statement, and the `network` and `train` statements.

use crate::diagnostic::Diagnostic;
use crate::problem::Checker;
use crate::problem::fault::{Check, Fault, fail, list};
use crate::settings::{self, Kind, NetworkSettings, Settings, Stage};
use crate::syntax::ast::{self, Entry, Name, Statement, StatementKind};

impl Checker<'_> {
    pub fn settings(&mut self) -> Settings {
        let mut settings = Settings::default();
        let mut has_network = false;
        for statement in &self.spec.statements {
            match &statement.kind {
                StatementKind::Network {
                    name: Some(name),
                    kind,
                } => {
                    let read = self.named_network(statement, [name, kind], &mut settings);
                    self.faults.add(read);
                }
                StatementKind::Network { kind, .. } => {
                    let network = self.network(statement, kind, has_network);
                    settings.network = self.faults.keep(network).unwrap_or_default();
                    has_network = true;
                }
                StatementKind::Train { optimizer } => {
                    let options = self.entries(&statement.options);
                    let stage = options.and_then(|options| {
                        Stage::from_spec(&optimizer.text, optimizer.span, options).map_err(refused)
                    });
                    settings.stages.extend(self.faults.keep(stage));
                }
                _ => {}
            }
        }
        settings
    }

    fn network(
        &mut self,
        statement: &Statement,
        kind: &Name,
        is_second: bool,
    ) -> Check<NetworkSettings> {
        if is_second {
            let (span, help) = (statement.keyword.span, "remove one of the two");
            return fail("duplicate", span, "the network is already stated", help);
        }
        let options = self.entries(&statement.options)?;
        NetworkSettings::from_spec(&kind.text, kind.span, options).map_err(refused)
    }

    /// Options with their constant expressions evaluated, for `settings` to read.
    pub fn entries(&mut self, entries: &[Entry]) -> Check<Vec<settings::Entry>> {
        let convert = |Entry { key, value }: &Entry| {
            let value = match value {
                Some(value) => self.option(value)?,
                None => settings::Value::new(Kind::Bool(true), Some(key.span)),
            };
            Ok(settings::Entry::new(&key.text, Some(key.span), value))
        };
        entries.iter().map(convert).collect()
    }

    fn option(&mut self, value: &ast::Value) -> Check<settings::Value> {
        let kind = match value {
            ast::Value::Text(text) => Kind::Word(text.text.clone()),
            ast::Value::List(items, _) => Kind::List(
                items
                    .iter()
                    .map(|item| self.option(item))
                    .collect::<Check<_>>()?,
            ),
            ast::Value::Map(entries, _) => Kind::Table(self.entries(entries)?),
            ast::Value::Expr(e) => match (self.lowering()?.constant(e, "an option"), e.word()) {
                (Ok(number), Some(word)) => Kind::Constant(word, number),
                (Err(Fault::New(_)), Some(word)) => {
                    word.parse().map_or(Kind::Word(word), Kind::Bool)
                }
                (number, _) => Kind::Number(number?),
            },
        };
        Ok(settings::Value::new(kind, Some(value.span())))
    }
}

/// An error from `settings`, with a default help if it has none.
pub fn refused(mut error: Diagnostic) -> Fault {
    let help = match error.code {
        "bad-option" => "change the value, or remove the option to get its default",
        _ => "remove this option",
    };
    error.help.get_or_insert_with(|| help.to_owned());
    error.into()
}

/// The one statement whose options depend on its second word.
pub const SPECTRAL: &str = "reference spectral";

/// The options of a statement, but for those that `settings` reads.
pub fn keys(keyword: &str) -> &'static [&'static str] {
    match keyword {
        "parameter" => &["log"],
        "field" => &["offset", "scale", "complex", "positive", "network", "range"],
        "unknown" => &["scale", "log", "prior"],
        "eigenvalue" => &["count", "near"],
        "table" => &["columns", "axes", "interpolation", "sheet", "clock"],
        "equation" | "initial" | "boundary" | "interface" | "condition" => &["hard"],
        "observe" => &["columns", "at", "axes", "sigma", "sheet", "clock"],
        "exact" => &["up_to_constant", "up_to_sign"],
        "reference" => &[
            "up_to_constant",
            "up_to_sign",
            "columns",
            "at",
            "axes",
            "sheet",
            "clock",
        ],
        SPECTRAL => &["up_to_constant", "up_to_sign", "modes", "points", "times"],
        _ => &[],
    }
}

/// Refuses every option that is not among the statement's [`keys`].
pub fn check_keys(statement: &Statement) -> Check<()> {
    let keyword = match statement.kind {
        StatementKind::SpectralReference => SPECTRAL,
        _ => &statement.keyword.text,
    };
    let known = keys(keyword);
    let mut keys = statement.options.iter().map(|entry| &entry.key);
    let Some(Name { text: key, span }) = keys.find(|key| !known.contains(&key.text.as_str()))
    else {
        return Ok(());
    };
    let help = match known {
        [] if key == "periodic" => "write `periodic` after the interval, without braces".to_owned(),
        [] => format!("`{keyword}` takes no options; remove the braces"),
        _ => format!("the options are {}", list(known)),
    };
    let error = Diagnostic::error(
        "unknown-option",
        format!("`{keyword}` has no option `{key}`"),
    );
    Err(error.at(*span).help(help).suggest(key, known).into())
}

/// Whether the option `key` is stated and true.
pub fn flag(statement: &Statement, key: &str) -> Check<bool> {
    let Some(entry) = statement.options.iter().find(|entry| entry.key.text == key) else {
        return Ok(false);
    };
    let word = match &entry.value {
        None => return Ok(true),
        Some(ast::Value::Expr(e)) => e.word().and_then(|word| word.parse().ok()),
        _ => None,
    };
    word.map_or_else(|| wrong_value(entry, "`true` or `false`", "true"), Ok)
}

/// The value of an option that takes an expression.
pub fn expression_of<'a>(entry: &'a Entry, what: &str, example: &str) -> Check<&'a ast::Expr> {
    match &entry.value {
        Some(ast::Value::Expr(e)) => Ok(e),
        _ => wrong_value(entry, what, example),
    }
}

pub fn wrong_value<T>(entry: &Entry, what: &str, example: &str) -> Check<T> {
    let key = &entry.key.text;
    let span = entry
        .value
        .as_ref()
        .map_or(entry.key.span, ast::Value::span);
    fail(
        "bad-option",
        span,
        format!("`{key}` must be {what}"),
        format!("write `{key} = {example}`"),
    )
}
