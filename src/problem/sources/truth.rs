//! `exact` and `reference`: what a trained model is compared with.

use std::path::Path;

use super::{missing_coordinates, up_to};
use crate::data::{File, Request};
use crate::diagnostic::{Diagnostic, Span};
use crate::files::path;
use crate::geometry::Coordinate;
use crate::problem::expr::value::Rank;
use crate::problem::fault::{Check, Fault, fail, list};
use crate::problem::names::scope::Kind;
use crate::problem::statements::options::{check_keys, expression_of, wrong_value};
use crate::problem::{Checker, Exact, Quantity, Spectral, Truth, TruthFile, Wanted};
use crate::syntax::ast::{self, Entry, ExprKind, Name, Statement, StatementKind, Text};

impl Checker<'_> {
    pub fn truths(&mut self, coordinates: Option<&[Coordinate]>) -> Vec<Truth> {
        let mut truths = Vec::new();
        for statement in &self.spec.statements {
            let truth = match &statement.kind {
                StatementKind::Exact { name, value } if self.is_unknown(&name.text) => {
                    let checked = self.check_true_value(statement, value);
                    self.faults.add(checked);
                    continue;
                }
                StatementKind::Exact { name, .. } => self.exact(statement, name, coordinates),
                StatementKind::Reference { .. } | StatementKind::SpectralReference
                    if self.scope.chart.is_some() =>
                {
                    fail(
                        "reference",
                        statement.span,
                        "a `reference` needs a bounded domain that stays as it is",
                        "compare with `pdec eval --at`, or state an `exact` solution",
                    )
                }
                StatementKind::Reference { names, file } => self
                    .table(statement, names, file, coordinates)
                    .map(|table| vec![Truth::Table(Box::new(table))]),
                StatementKind::SpectralReference => self
                    .spectral(statement, &truths, coordinates)
                    .map(|spectral| vec![Truth::Spectral(spectral)]),
                _ => continue,
            };
            truths.extend(self.faults.keep(truth).into_iter().flatten());
        }
        truths
    }

    fn exact(
        &self,
        statement: &Statement,
        field: &Name,
        coordinates: Option<&[Coordinate]>,
    ) -> Check<Vec<Truth>> {
        check_keys(statement)?;
        let mut quantities = self.quantities(&field.text)?;
        up_to::mark(statement, &mut quantities, coordinates)?;
        let values = self.scope.exact(&field.text)?;
        let truth = |(quantity, &value)| {
            Truth::Exact(Exact {
                quantity,
                value,
                span: statement.span,
            })
        };
        Ok(quantities
            .into_iter()
            .zip(values.parts.iter())
            .map(truth)
            .collect())
    }

    fn spectral(
        &mut self,
        statement: &Statement,
        earlier: &[Truth],
        coordinates: Option<&[Coordinate]>,
    ) -> Check<Spectral> {
        let span = statement.span;
        if earlier.iter().any(|it| matches!(it, Truth::Spectral(_))) {
            let message = "`reference spectral` is already stated";
            return fail("duplicate", span, message, "remove one of the two");
        }
        check_keys(statement)?;
        let mut quantities = self.compared(&[])?;
        up_to::mark(statement, &mut quantities, coordinates)?;
        let mut wanted = Wanted::default();
        for entry in &statement.options {
            let count = match entry.key.text.as_str() {
                "modes" => &mut wanted.modes,
                "points" => &mut wanted.points,
                "times" => &mut wanted.times,
                _ => continue,
            };
            let e = expression_of(entry, "a whole number", "64")?;
            let value = self.lowering()?.constant(e, "an option")?;
            if value < 0.0 || value.fract() != 0.0 {
                return wrong_value(entry, "a whole number", "64");
            }
            *count = Some(value as usize);
        }
        Ok(Spectral {
            wanted,
            quantities,
            span,
        })
    }

    /// The components of a symbol.
    fn quantities(&self, whole: &str) -> Check<Vec<Quantity>> {
        let value = self
            .scope
            .value(self.scope.id(whole).ok_or(Fault::Known)?)?;
        let quantity = |(name, expr)| Quantity {
            name,
            whole: whole.to_owned(),
            expr,
            up_to_constant: false,
            up_to_sign: false,
        };
        Ok(value.components(whole).into_iter().map(quantity).collect())
    }

    pub fn table(
        &mut self,
        statement: &Statement,
        names: &[Name],
        file: &Text,
        coordinates: Option<&[Coordinate]>,
    ) -> Check<TruthFile> {
        check_keys(statement)?;
        let mut quantities = self.compared(names)?;
        up_to::mark(statement, &mut quantities, coordinates)?;
        let found = self.find_file(file)?;
        let coordinates = coordinates.ok_or(Fault::Known)?;
        let mut request = Request::new(
            found,
            coordinates.iter().map(|axis| axis.name.clone()).collect(),
            quantities
                .iter()
                .map(|quantity| quantity.name.clone())
                .collect(),
        );
        request.stored = self.options.stored;
        request.any_values = names.is_empty();
        request.lacks = (quantities.iter())
            .map(|quantity| {
                missing_coordinates::lacked(&mut self.graph, quantity.expr, coordinates.len())
            })
            .collect();
        Ok(TruthFile {
            request: self.with_options(request, statement, coordinates)?,
            quantities,
            name: file.text.clone(),
            span: file.span,
        })
    }

    /// Adds a statement's options to what it asks of its file.
    pub fn with_options(
        &mut self,
        mut request: Request,
        statement: &Statement,
        coordinates: &[Coordinate],
    ) -> Check<Request> {
        let option = |key| statement.options.iter().find(|entry| entry.key.text == key);
        if let Some(entry) = option("at") {
            request.at = self.fixed(entry, coordinates)?;
        }
        if let Some(entry) = option("columns") {
            request.columns = self.columns(entry, &request)?;
        }
        if let Some(entry) = option("axes") {
            request.axes = axes(entry, &request)?;
        }
        if let Some(entry) = option("sheet") {
            request.sheet = Some(self.sheet(entry)?);
        }
        if let Some(entry) = option("clock") {
            request.clock = Some(super::clock::clock(entry, &request, coordinates)?);
        }
        Ok(request)
    }

    /// The quantities that a `reference` names, or else every field.
    fn compared(&self, names: &[Name]) -> Check<Vec<Quantity>> {
        if names.is_empty() {
            let fields = self
                .scope
                .names_of(Kind::Field)
                .map(|name| self.quantities(name));
            return Ok(fields.collect::<Check<Vec<_>>>()?.concat());
        }
        let mut quantities: Vec<Quantity> = Vec::new();
        for Name { text: name, span } in names {
            if quantities.iter().any(|earlier| earlier.whole == *name) {
                return fail(
                    "duplicate",
                    *span,
                    format!("`{name}` is named twice"),
                    "remove one of the two",
                );
            }
            let symbol = self.scope.id(name).map(|id| &self.scope.symbols[id]);
            let Some(symbol) = symbol
                .filter(|symbol| matches!(symbol.kind, Kind::Field | Kind::Let | Kind::Broken))
            else {
                let known: Vec<&str> = self
                    .scope
                    .names_of(Kind::Field)
                    .chain(self.scope.names_of(Kind::Let))
                    .collect();
                return not_among(name, *span, "a field or a `let`", &known);
            };
            let rank = symbol.value.as_ref().ok_or(Fault::Known)?.rank;
            if rank == Rank::Condition {
                let message = format!("a column holds numbers, but `{name}` is {rank}");
                return fail("rank", *span, message, "write `if(comparison, 1, 0)`");
            }
            if symbol.reads.normal.is_some() {
                let message = format!("`{name}` needs the normal, which exists only on a boundary");
                return fail(
                    "normal",
                    *span,
                    message,
                    "compare a derivative along a coordinate instead",
                );
            }
            quantities.extend(self.quantities(name)?);
        }
        Ok(quantities)
    }

    pub fn find_file(&self, file: &Text) -> Check<File> {
        if let Some(&(name, bytes)) = self
            .options
            .embedded
            .iter()
            .find(|entry| entry.0 == file.text)
        {
            return Ok(File::Embedded {
                name: name.to_owned(),
                bytes: bytes.into(),
            });
        }
        if let Some(bytes) = self.options.inputs.get(&file.text) {
            return Ok(File::Embedded {
                name: file.text.clone(),
                bytes: bytes.clone(),
            });
        }
        if cfg!(fuzzing) {
            return fail(
                "data",
                file.span,
                "no file is read while fuzzing",
                "embed it",
            );
        }
        let path = path::resolve(&self.options.folder, &file.text);
        if self.options.stored {
            return Ok(File::Path(path));
        }
        let message = match path.metadata() {
            Ok(about) if !about.is_dir() => return Ok(File::Path(path)),
            Ok(_) => format!("`{}` is a folder, not a data file", file.text),
            Err(cause) if cause.kind() == std::io::ErrorKind::NotFound => {
                format!("there is no file `{}`", file.text)
            }
            Err(cause) => format!("`{}` cannot be read: {cause}", file.text),
        };
        let is_data = |name: &str| !name.ends_with(".pde");
        let help = match path::similar(&self.options.folder, Path::new(&file.text), is_data) {
            Some(near) => format!("did you mean `{}`?", near.display()),
            None => format!(
                "paths start from the spec's folder; `{}` was tried",
                path.display()
            ),
        };
        fail("missing-file", file.span, message, help)
    }

    /// `at = { t = 10 }`
    fn fixed(&mut self, option: &Entry, coordinates: &[Coordinate]) -> Check<Vec<(String, f64)>> {
        let mut fixed = Vec::new();
        for entry in nested(option, "{ t = 1 }")? {
            let Name { text: name, span } = &entry.key;
            let Some(axis) = coordinates.iter().find(|axis| axis.name == *name) else {
                let known: Vec<&str> = coordinates.iter().map(|axis| axis.name.as_str()).collect();
                return not_among(name, *span, "a coordinate", &known);
            };
            let e = expression_of(entry, "a number", "0")?;
            let value = self.lowering()?.constant(e, "a coordinate's value")?;
            if !axis.admits(value) {
                let help = match axis.is_listed() {
                    true => format!("`{name}` takes the values {:?}", axis.values),
                    false => format!("`{name}` runs from {} to {}", axis.lo, axis.hi),
                };
                return fail(
                    "bad-option",
                    e.span,
                    format!("`{name} = {value}` is outside the domain"),
                    help,
                );
            }
            fixed.push((name.clone(), value));
        }
        Ok(fixed)
    }
}

/// `axes = [x, t]`
fn axes(option: &Entry, request: &Request) -> Check<Vec<String>> {
    let wrong = || wrong_value(option, "a list of coordinates", "[x, t]");
    let Some(ast::Value::List(items, _)) = &option.value else {
        return wrong();
    };
    let known: Vec<&str> = in_file(request).collect();
    let mut axes = Vec::new();
    for item in items {
        let name = match item {
            ast::Value::Text(text) => Some(text.text.clone()),
            ast::Value::Expr(e) => coordinate_name(e),
            _ => None,
        };
        let Some(name) = name else { return wrong() };
        if !known.contains(&name.as_str()) {
            return not_among(&name, item.span(), "a coordinate of this file", &known);
        }
        if axes.contains(&name) {
            return fail(
                "duplicate",
                item.span(),
                format!("`{name}` is named twice"),
                "name each axis once",
            );
        }
        axes.push(name);
    }
    if axes.is_empty() { wrong() } else { Ok(axes) }
}

/// `x` or `x[2]`
fn coordinate_name(e: &ast::Expr) -> Option<String> {
    match &e.kind {
        ExprKind::Index { base, indices } => match indices.as_slice() {
            [
                ast::Expr {
                    kind: ExprKind::Number(index),
                    ..
                },
            ] => Some(format!("{}[{index}]", base.word()?)),
            _ => None,
        },
        _ => e.word(),
    }
}

/// The coordinates that `at` does not supply.
pub fn in_file(request: &Request) -> impl Iterator<Item = &str> {
    let names = request.coordinates.iter().map(String::as_str);
    names.filter(|name| request.at.iter().all(|fixed| fixed.0 != *name))
}

pub fn nested<'a>(option: &'a Entry, example: &str) -> Check<&'a [Entry]> {
    match &option.value {
        Some(ast::Value::Map(entries, _)) => Ok(entries),
        _ => wrong_value(option, "names and values in braces", example),
    }
}

pub fn not_among<T>(name: &str, span: Span, what: &str, known: &[&str]) -> Check<T> {
    let error = Diagnostic::error("unknown-name", format!("`{name}` is not {what}")).at(span);
    Err(error
        .help(format!("choose from {}", list(known)))
        .suggest(name, known)
        .into())
}
