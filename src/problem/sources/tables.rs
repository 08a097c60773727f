//! `table`: known functions from files.

use std::sync::Arc;

use crate::data::{self, Interpolant, Interpolation, MAX_ARGUMENTS, Request};
use crate::diagnostic::Span;
use crate::geometry::Coordinate;
use crate::problem::Checker;
use crate::problem::expr::lowering::Lowering;
use crate::problem::expr::value::{Rank, Value};
use crate::problem::fault::{Check, Fault, fail, list};
use crate::problem::names::scope::Kind;
use crate::problem::statements::options::{check_keys, wrong_value};
use crate::symbolic::{Expr, Lookup, Node};
use crate::syntax::ast::{self, Declared, Statement, StatementKind, Text};

pub const INTERPOLATIONS: [(&str, Interpolation); 3] = [
    ("cubic", Interpolation::Cubic),
    ("linear", Interpolation::Linear),
    ("nearest", Interpolation::Nearest),
];

impl Checker<'_> {
    /// Gives each table its value.
    pub fn tables(&mut self, coordinates: Option<&[Coordinate]>) {
        for statement in &self.spec.statements {
            if let StatementKind::Table { tables, file } = &statement.kind
                && !tables.iter().any(|it| self.scope.is_law(&it.name))
            {
                let read = self.read_tables(statement, tables, file, coordinates);
                self.faults.add(read);
            }
        }
    }

    fn read_tables(
        &mut self,
        statement: &Statement,
        tables: &[Declared],
        file: &Text,
        coordinates: Option<&[Coordinate]>,
    ) -> Check<()> {
        check_keys(statement)?;
        interpolation(statement)?;
        self.input(file)?;
        let coordinates = coordinates.ok_or(Fault::Known)?;
        let (mut shared, mut symbols, mut names) = (None, Vec::new(), Vec::new());
        for table in tables {
            let axes = self.table_axes(table, coordinates)?;
            if *shared.get_or_insert_with(|| axes.clone()) != axes {
                let message = "the tables of one statement must have the same arguments";
                let help = "give this one a `table` statement of its own";
                return fail("arguments", table.span, message, help);
            }
            let rank = match (&table.size, &table.columns) {
                (Some(rows), Some(columns)) => {
                    Rank::Matrix(self.length(rows)?, self.length(columns)?)
                }
                (Some(size), None) => Rank::Vector(self.length(size)?),
                _ => Rank::Scalar,
            };
            self.lowering()?.check_size(rank.size(), table.span)?;
            let zero = self.graph.number(0.0);
            let parts = Value::new(rank, vec![zero; rank.size()]).components(&table.name.text);
            names.extend(parts.into_iter().map(|(name, _)| name));
            let id = self.scope.declared_by(&table.name).ok_or(Fault::Known)?;
            symbols.push((id, rank));
        }
        let axes = shared.ok_or(Fault::Known)?;
        let arguments = axes.iter().map(|&axis| coordinates[axis].name.clone());
        let tables = self.interpolants(statement, file, arguments.collect(), names, coordinates)?;
        let arguments: Vec<Expr> = axes.iter().map(|&a| self.graph.coordinate(a)).collect();
        let parts = Vec::from_iter(
            tables
                .into_iter()
                .map(|table| self.graph.table(Arc::new(table), &arguments)),
        );
        let mut parts = parts.into_iter();
        for (id, rank) in symbols {
            self.scope.symbols[id].value = Some(Value::new(rank, parts.by_ref().take(rank.size())));
        }
        Ok(())
    }

    /// The file's columns of these names, as functions of those of the arguments.
    pub(in crate::problem) fn interpolants(
        &mut self,
        statement: &Statement,
        file: &Text,
        arguments: Vec<String>,
        names: Vec<String>,
        coordinates: &[Coordinate],
    ) -> Check<Vec<Interpolant>> {
        let (method, mut request) = (
            interpolation(statement)?,
            Request::new(self.input(file)?, arguments, names),
        );
        request.stored = self.options.stored;
        let request = self.with_options(request, statement, coordinates)?;
        let data = data::read(&request).map_err(|error| error.at(file.span))?;
        self.notes.extend(data.notes.iter().cloned());
        let mut tables = Vec::new();
        for (name, values) in request.values.iter().zip(data.values.iter().flatten()) {
            let table = Interpolant::new(name, &request.coordinates, &data, values, method);
            tables.push(table.map_err(|mut error| {
                error.message = format!("`{}`: {}", file.text, error.message);
                error.at(file.span)
            })?);
            let (count, dropped) = (data.count, values.iter().filter(|v| v.is_nan()).count());
            if dropped > 0 {
                self.notes.push(format!(
                    "`{}`: dropped {dropped} of {count} values of `{name}` as empty or NaN",
                    file.text
                ));
            }
        }
        Ok(tables)
    }

    /// The coordinates that a table names, or else all.
    fn table_axes(&self, table: &Declared, coordinates: &[Coordinate]) -> Check<Vec<usize>> {
        let mut axes = Vec::new();
        for argument in table.arguments.iter().flatten() {
            let name = &argument.text;
            let symbol = self.scope.id(name).map(|id| &self.scope.symbols[id]);
            let Some(symbol) = symbol.filter(|s| matches!(s.kind, Kind::Coordinate | Kind::Broken))
            else {
                let message = format!(
                    "a table's arguments are coordinates or a field, and `{name}` is neither"
                );
                let known = list(self.scope.names_of(Kind::Coordinate));
                let help =
                    format!("choose from {known}; `columns` gives the file's names for them");
                return fail("unknown-name", argument.span, message, help);
            };
            for &part in symbol.value.as_ref().ok_or(Fault::Known)?.parts.iter() {
                match *self.graph.node(part) {
                    Node::Coordinate(axis) if !axes.contains(&axis) => axes.push(axis),
                    _ => {
                        let message = format!("`{name}` is named twice");
                        return fail("duplicate", argument.span, message, "remove one of the two");
                    }
                }
            }
        }
        if table.arguments.is_none() {
            axes.extend(0..coordinates.len());
        }
        if !(1..=MAX_ARGUMENTS).contains(&axes.len()) {
            let count = axes.len();
            let message = format!("a table takes 1 to {MAX_ARGUMENTS} coordinates, not {count}");
            let help = "name those that it varies with, as in `table k(x, y)`";
            return fail("limit", table.span, message, help);
        }
        Ok(axes)
    }
}

impl Lowering<'_> {
    /// Refuses to differentiate a table itself by a coordinate that it lacks.
    pub fn require_table_arguments(
        &self,
        lookup: &Lookup,
        axes: &[usize],
        span: Span,
    ) -> Check<()> {
        let takes = |&axis: &usize| {
            (lookup.arguments.iter()).any(|&e| *self.graph.node(e) == Node::Coordinate(axis))
        };
        if axes.iter().all(takes) {
            return Ok(());
        }
        let message = format!(
            "`{}` does not depend on this coordinate",
            lookup.table.name()
        );
        fail(
            "arguments",
            span,
            message,
            "write 0, or add the coordinate to the table",
        )
    }
}

fn interpolation(statement: &Statement) -> Check<Interpolation> {
    let Some(entry) = (statement.options.iter()).find(|entry| entry.key.text == "interpolation")
    else {
        return Ok(Interpolation::Cubic);
    };
    let word = match &entry.value {
        Some(ast::Value::Expr(e)) => e.word(),
        Some(ast::Value::Text(text)) => Some(text.text.clone()),
        _ => None,
    };
    match INTERPOLATIONS
        .iter()
        .find(|known| Some(known.0) == word.as_deref())
    {
        Some(&(_, method)) => Ok(method),
        None => wrong_value(entry, "`cubic`, `linear` or `nearest`", "linear"),
    }
}
