//! `observe`: a term at the points of a file.

use std::sync::Arc;

use crate::data::{Column, Request};
use crate::diagnostic::{Diagnostic, Result};
use crate::geometry::{Coordinate, Points, Region};
use crate::problem::fault::{Check, Fault, fail};
use crate::problem::statements::options::{expression_of, keys, refused, wrong_value};
use crate::problem::statements::shapes::fields_in;
use crate::problem::{Checker, Support, Term, TermKind, TruthFile};
use crate::settings::TermSettings;
use crate::symbolic::{Binary, Evaluator};
use crate::syntax::ast::{Entry, Statement, StatementKind, Value};

const SIGMA: &str = "sigma";

#[derive(Clone, Copy)]
enum Sigma {
    Number(f64),
    Column,
}

impl Checker<'_> {
    /// Each quantity has two columns past the coordinates: its value, and whether the file gives one.
    /// A last column holds `sigma`, if that is stated, and divides the residuals.
    pub fn observation(
        &mut self,
        statement: &Statement,
        label: String,
        coordinates: Option<&[Coordinate]>,
    ) -> Check<Term> {
        let StatementKind::Observe {
            names,
            file,
            filter,
            ..
        } = &statement.kind
        else {
            return Err(Fault::Known);
        };
        let (layout, own): (Vec<_>, Vec<_>) = (statement.options.iter().cloned())
            .partition(|entry| keys("observe").contains(&entry.key.text.as_str()));
        let options = TermSettings::from_spec(self.entries(&own)?).map_err(refused)?;
        let layout = Statement {
            options: layout,
            ..statement.clone()
        };
        let mut table = self.table(&layout, names, file, coordinates)?;
        table.request.file = self.input(file)?;
        let coordinates = coordinates.ok_or(Fault::Known)?;
        let filter = match filter {
            Some(clause) => {
                let test = crate::problem::statements::conditions::filter(
                    self.lowering()?,
                    &clause.value,
                    TermKind::Observation,
                )?;
                let unread =
                    super::missing_coordinates::lacked(&mut self.graph, test, coordinates.len());
                for lacks in &mut table.request.lacks {
                    lacks.retain(|axis| unread.contains(axis));
                }
                Some(Evaluator::new(&self.graph, &[test]))
            }
            None => None,
        };

        let entry = statement
            .options
            .iter()
            .find(|entry| entry.key.text == SIGMA);
        let sigma = entry
            .map(|entry| self.sigma(entry, &mut table.request))
            .transpose()?;
        let mut residuals = Vec::new();
        for (quantity, column) in table.quantities.iter().zip((0..).step_by(2)) {
            let graph = &mut self.graph;
            if !graph.holds_field(quantity.expr) {
                let message = format!(
                    "`{}` is known, so observing it trains nothing",
                    quantity.name
                );
                return fail(
                    "known",
                    statement.span,
                    message,
                    "observe a field, or a `let` that holds one",
                );
            }
            let (value, given, zero) = (
                graph.column(column),
                graph.column(column + 1),
                graph.number(0.0),
            );
            let (given, difference) = (
                graph.binary(Binary::Less, zero, given),
                graph.sub(quantity.expr, value),
            );
            let level = if sigma.is_some() {
                graph.column(2 * table.quantities.len())
            } else {
                graph.number(1.0)
            };
            let difference = graph.div(difference, level);
            residuals.push(graph.select(given, difference, zero));
        }
        let shapes = &self.scope.shapes;
        let mut homes = Vec::new();
        for quantity in &table.quantities {
            let (domain, own) = (
                shapes.domain()?,
                shapes.homes(fields_in(&self.graph, &[quantity.expr])),
            );
            homes.push(domain.interior(&own).or_else(|_| domain.interior(&[]))?);
        }
        let list = self.read_observations(&table, filter.as_ref(), coordinates, &homes, sigma);
        let list = list.map_err(|mut error| {
            error.help.get_or_insert_with(|| {
                "correct the file, or say how to read it with `columns`".to_owned()
            });
            error.at(file.span)
        })?;
        if options.points.is_some_and(|points| points > list.count) {
            let message = format!("`points` is more than the {} that are observed", list.count);
            return fail("bad-option", statement.span, message, "remove the option");
        }
        let mut term = Term {
            observed: table.quantities.iter().map(|it| it.name.clone()).collect(),
            label,
            span: statement.span,
            kind: TermKind::Observation,
            residuals,
            region: self.scope.shapes.domain()?.interior(&[])?,
            support: Support::Listed(Arc::new(list)),
            weight: options.weight,
            points: options.points,
            batch: options.batch,
            sampler: options.sampler,
        };
        term.fix_quadrature(&mut self.graph, options.quadrature)?;
        Ok(term)
    }

    /// `sigma = 0.05`, or `sigma = "column"`, which is then read too.
    fn sigma(&mut self, entry: &Entry, request: &mut Request) -> Check<Sigma> {
        const WHAT: &str = "a positive number, or a column's name in quotes";
        if let Some(Value::Text(column)) = &entry.value {
            // The braces keep it apart from every name of the spec.
            let name = format!("{{{SIGMA}}}");
            request
                .columns
                .push((name.clone(), Column::Name(column.text.clone())));
            request.values.push(name);
            request.lacks.extend(request.lacks.first().cloned());
            return Ok(Sigma::Column);
        }
        match self
            .lowering()?
            .constant(expression_of(entry, WHAT, "0.05")?, "`sigma`")?
        {
            level if level > 0.0 => Ok(Sigma::Number(level)),
            _ => wrong_value(entry, WHAT, "0.05"),
        }
    }

    fn read_observations(
        &mut self,
        table: &TruthFile,
        filter: Option<&Evaluator>,
        coordinates: &[Coordinate],
        homes: &[Region],
        sigma: Option<Sigma>,
    ) -> Result<Points> {
        let file = table.request.file.name();
        let mut read = table.read(coordinates, |quantity| {
            homes[quantity.min(homes.len() - 1)].clone()
        })?;
        self.notes.append(&mut read.notes);
        let mut points = Points::new(std::mem::take(&mut read.coordinates));
        if let Some(chart) = &self.scope.chart {
            for (axis, &inverse) in chart.inverse.iter().enumerate() {
                if !read.absent.contains(&axis) && self.graph.holds_field(inverse) {
                    let message = format!(
                        "`{file}`: where a front moves, only what is the same all over space can be observed"
                    );
                    return Err(Diagnostic::error("data", message).help(
                        "observe the front, or an `output` such as the flux through a side",
                    ));
                }
            }
            let fixed = points.evaluate(&Evaluator::new(&self.graph, &chart.inverse));
            for (axis, column) in fixed
                .into_iter()
                .enumerate()
                .filter(|it| !read.absent.contains(&it.0))
            {
                points.coordinates[axis] = column;
            }
        }
        let passes = filter.map_or(vec![1.0; read.count], |filter| {
            points.evaluate(filter).concat()
        });
        let mut rows: Vec<usize> = (0..read.count).filter(|&row| passes[row] != 0.0).collect();
        if rows.is_empty() {
            let error = Diagnostic::error("data", format!("`{file}`: no point passes the `where`"));
            return Err(error.help("compare it with the file's coordinates"));
        }
        let mut values: Vec<Vec<f64>> = read.values.drain(..).flatten().collect();
        let sigmas = sigma.and_then(|sigma| match sigma {
            Sigma::Number(level) => Some(vec![level; read.count]),
            Sigma::Column => values.pop(),
        });
        for ((name, column), home) in table.request.values.iter().zip(&values).zip(homes) {
            let inside = home.contains(&points);
            let is_outside = |&&row: &&usize| {
                let mut axes = coordinates.iter().zip(&points.coordinates);
                let beyond = axes.any(|(axis, at)| {
                    !(axis.lo - axis.tolerance()..=axis.hi + axis.tolerance()).contains(&at[row])
                        || !axis.admits(at[row])
                });
                !column[row].is_nan() && (beyond || !inside[row])
            };
            if let Some(&row) = rows.iter().find(is_outside) {
                let axes = coordinates.iter().zip(&points.coordinates).take(6);
                let place: Vec<String> = axes
                    .map(|(axis, at)| format!("{} = {:?}", axis.name, at[row]))
                    .collect();
                let message = format!(
                    "`{file}`: {} is outside the domain of `{name}`: {}",
                    read.place(row),
                    place.join(", ")
                );
                let help = format!(
                    "{} of {} points are outside; check the units and columns, or leave them out with `where`",
                    rows.iter().filter(is_outside).count(),
                    rows.len()
                );
                return Err(Diagnostic::error("data", message).help(help));
            }
            let (count, dropped) = (
                rows.len(),
                rows.iter().filter(|&&row| column[row].is_nan()).count(),
            );
            if dropped == count {
                let message = format!("`{file}`: every value of `{name}` is empty or NaN");
                return Err(Diagnostic::error("data", message));
            }
            if dropped > 0 {
                self.notes.push(format!(
                    "`{file}`: dropped {dropped} of {count} values of `{name}` as empty or NaN"
                ));
            }
            let given = column
                .iter()
                .map(|value| f64::from(!value.is_nan()))
                .collect();
            let filled = column
                .iter()
                .map(|&value| if value.is_nan() { 0.0 } else { value });
            points.coordinates.extend([filled.collect(), given]);
        }
        rows.retain(|&row| values.iter().any(|column| !column[row].is_nan()));
        let is_bad = |&&row: &&usize| {
            sigmas
                .iter()
                .any(|it| !(it[row].is_normal() && it[row] > 0.0))
        };
        if let Some(&row) = rows.iter().find(is_bad) {
            let error = Diagnostic::error(
                "data",
                format!(
                    "`{file}`: {} has a `sigma` that is not positive",
                    read.place(row)
                ),
            );
            return Err(
                error.help("give each reading its standard deviation, or empty the reading")
            );
        }
        points.coordinates.extend(sigmas);
        Ok(points.select(&rows))
    }
}
