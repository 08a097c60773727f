//! `table`: known functions from files, and the check that they are read only where they have data.

use std::sync::Arc;

use super::fault::{Check, Fault, fail, list};
use super::options::{check_keys, wrong_value};
use super::scope::Kind;
use super::value::{Rank, Value};
use super::{Checker, Problem};
use crate::data::{self, Interpolant, Interpolation, MAX_ARGUMENTS, Request};
use crate::diagnostic::{Diagnostic, Result};
use crate::geometry::{Coordinate, Points};
use crate::random::Random;
use crate::settings::Sampler;
use crate::symbolic::{Evaluator, Expr, Graph, Node};
use crate::syntax::ast::{self, Declared, Statement, StatementKind, Text};

/// The points of each region at which its tables are tried before training.
const PROBES: usize = 4096;

impl Checker<'_> {
    /// Gives each table its value.
    pub(super) fn tables(&mut self, coordinates: Option<&[Coordinate]>) {
        for statement in &self.spec.statements {
            if let StatementKind::Table { tables, file } = &statement.kind {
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
        check_keys(statement, &["columns", "axes", "interpolation"], &[])?;
        let method = interpolation(statement)?;
        let found = self.input(file)?;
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
        let request = Request::new(found, arguments.collect(), names);
        let request = self.with_options(request, statement, coordinates)?;
        let data = data::read(&request).map_err(|error| error.at(file.span))?;
        self.notes.extend(data.notes.iter().cloned());

        let arguments: Vec<Expr> = axes.iter().map(|&a| self.graph.coordinate(a)).collect();
        let mut parts = Vec::new();
        for (name, values) in request.values.iter().zip(data.values.iter().flatten()) {
            let table = Interpolant::new(name, &request.coordinates, &data, values, method)
                .map_err(|mut error| {
                    error.message = format!("`{}`: {}", file.text, error.message);
                    error.at(file.span)
                })?;
            let (count, dropped) = (data.count, values.iter().filter(|v| v.is_nan()).count());
            if dropped > 0 {
                self.notes.push(format!(
                    "`{}`: dropped {dropped} of {count} values of `{name}` as empty or NaN",
                    file.text
                ));
            }
            parts.push(self.graph.table(Arc::new(table), &arguments));
        }
        let mut parts = parts.into_iter();
        for (id, rank) in symbols {
            self.scope.symbols[id].value = Some(Value::new(rank, parts.by_ref().take(rank.size())));
        }
        Ok(())
    }

    /// The coordinates that a table names, or else all.
    fn table_axes(&self, table: &Declared, coordinates: &[Coordinate]) -> Check<Vec<usize>> {
        let mut axes = Vec::new();
        for argument in table.arguments.iter().flatten() {
            let name = &argument.text;
            let symbol = self.scope.id(name).map(|id| &self.scope.symbols[id]);
            let Some(symbol) = symbol.filter(|s| matches!(s.kind, Kind::Coordinate | Kind::Broken))
            else {
                let message = format!("a table's arguments are coordinates, and `{name}` is none");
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
    match word.as_deref() {
        Some("cubic") => Ok(Interpolation::Cubic),
        Some("linear") => Ok(Interpolation::Linear),
        Some("nearest") => Ok(Interpolation::Nearest),
        _ => wrong_value(entry, "`cubic`, `linear` or `nearest`", "linear"),
    }
}

impl Problem {
    /// Refuses a term that reads a table outside its data, as far as a sample of its region shows.
    pub(super) fn check_tables(&mut self) -> Result<()> {
        for index in 0..self.terms.len() {
            let term = &self.terms[index];
            let (lookups, span) = (self.graph.lookups(&term.residuals), term.span);
            if !lookups.is_empty() {
                let points = term.sample(PROBES, Sampler::Sobol, &mut Random::new(0));
                points
                    .and_then(|points| check_lookups(&self.graph, &lookups, &points))
                    .map_err(|error| error.at(span))?;
            }
        }
        Ok(())
    }

    /// Refuses expressions that read a table outside its data at one of `points`.
    pub fn check_tables_at(&mut self, expressions: &[Expr], points: &Points) -> Result<()> {
        let lookups = self.graph.lookups(expressions);
        check_lookups(&self.graph, &lookups, points)
    }
}

pub(super) fn check_lookups(
    graph: &Graph,
    lookups: &[(Expr, Expr)],
    points: &Points,
) -> Result<()> {
    for &(e, used) in lookups {
        let Node::Table(lookup) = graph.node(e) else {
            continue;
        };
        let roots = [&[e, used], &lookup.arguments[..]].concat();
        let columns = points.evaluate(&Evaluator::new(graph, &roots));
        let (values, used, arguments) = (&columns[0], &columns[1], &columns[2..]);
        let is_outside = |&point: &usize| {
            let is_known = arguments.iter().all(|column| !column[point].is_nan());
            values[point].is_nan() && used[point] != 0.0 && is_known
        };
        if let Some(point) = (0..points.count).find(is_outside) {
            let place: Vec<f64> = arguments.iter().map(|column| column[point]).collect();
            return Err(
                Diagnostic::error("data", lookup.table.outside(&place)).help(
                    "extend the data, or keep the table to where they are with `if` or `where`",
                ),
            );
        }
    }
    Ok(())
}
