//! Material laws: `field k(T)` is an unknown function of a field, and `table k(T)` a known one.

use super::{Peaks, Trial, Unknown, WAVES};
use crate::data::Interpolant;
use crate::diagnostic::{Diagnostic, Result, Span};
use crate::geometry::Kind as Axis;
use crate::problem::expr::value::Value;
use crate::problem::fault::{Check, Fault, fail};
use crate::problem::names::scope::Kind;
use crate::problem::statements::options::{check_keys, flag, wrong_value};
use crate::problem::{Checker, Problem, Support, TermKind};
use crate::symbolic::{Binary, Evaluator, Expr, Graph, Interval, Node, Tabulated, Unary, WaveSpan};
use crate::syntax::ast::{Declared, Statement, StatementKind, Text};

/// What the names of a law's [`Peaks`] start with.
pub const LAW: &str = "law ";
/// The share of an unknown law's range by which its waves reach past each end. Stored models rest on it.
const MARGIN: f64 = 0.5;
/// Each row of a known law costs operations at every point.
const MAX_ROWS: usize = 512;
const POINTS: usize = 256;

#[derive(Clone)]
pub struct Law {
    pub name: String,
    pub value: Expr,
    /// The value of a field.
    pub argument: Expr,
    /// What a table covers, or what the data reach. An unknown law lacks it until it is measured.
    pub range: Option<Interval>,
    /// The first coefficient of an unknown one.
    pub first: Option<usize>,
    span: Span,
}

fn key(name: &str, part: &str) -> String {
    format!("{LAW}{name} {part}")
}

impl Checker<'_> {
    /// Gives each law its value.
    pub(in crate::problem) fn laws(&mut self, trial: &mut Trial) {
        for statement in &self.spec.statements {
            let (names, file) = match &statement.kind {
                StatementKind::Field { fields, .. } => (fields, None),
                StatementKind::Table { tables, file } => (tables, Some(file)),
                _ => continue,
            };
            let has_law = names.iter().any(|it| self.scope.is_law(&it.name));
            for declared in names {
                let law = match (self.scope.is_law(&declared.name), file) {
                    (true, None) => self
                        .unknown_law(statement, declared, &mut trial.unknowns)
                        .map(Some),
                    (true, Some(file)) => self.known_law(statement, declared, file).map(Some),
                    (false, Some(_)) if has_law => {
                        let message = "the tables of one statement must have the same arguments";
                        fail(
                            "arguments",
                            declared.span,
                            message,
                            "give this one a `table` statement of its own",
                        )
                    }
                    (false, _) => refuse(
                        statement,
                        &["range"],
                        "only a law such as `field k(T)` has a `range`",
                    )
                    .map(|()| None),
                };
                if let (Some(law), Some(id)) = (
                    self.faults.keep(law).flatten(),
                    self.scope.declared_by(&declared.name),
                ) {
                    self.scope.symbols[id].value = Some(Value::scalar(law.value));
                    trial.laws.push(law);
                }
            }
        }
    }

    fn law_argument(&self, declared: &Declared) -> Check<(String, Expr)> {
        let own = match declared.arguments.as_deref() {
            Some([name]) if declared.size.is_none() => self
                .scope
                .id(&name.text)
                .filter(|&id| self.scope.symbols[id].kind == Kind::Field),
            _ => None,
        };
        match own
            .map(|id| self.scope.value(id).map(|value| (id, value)))
            .transpose()?
        {
            Some((id, value)) if value.parts.len() == 1 => {
                Ok((self.scope.symbols[id].name.text.clone(), value.parts[0]))
            }
            _ => fail(
                "arguments",
                declared.span,
                "a law is a scalar function of one real scalar field",
                "write it as `k(T)`, and multiply it by what else it depends on",
            ),
        }
    }

    /// Until it has been measured, it is the plain sum of its waves.
    fn unknown_law(
        &mut self,
        statement: &Statement,
        declared: &Declared,
        unknowns: &mut Vec<Unknown>,
    ) -> Check<Law> {
        let (name, (_, argument)) = (&declared.name.text, self.law_argument(declared)?);
        refuse(
            statement,
            &["complex", "network"],
            "a law is a sum of real waves, and does not take this option",
        )?;
        let ((offset, scale), is_positive) = (
            self.scaling(statement).map_err(|_| Fault::Known)?,
            flag(statement, "positive")?,
        );
        if is_positive && offset.is_some_and(|it| it <= 0.0) {
            return fail(
                "bad-option",
                statement.span,
                "a `positive` law needs an `offset` above 0",
                "state a typical value",
            );
        }
        let stated = match statement
            .options
            .iter()
            .find(|entry| entry.key.text == "range")
        {
            Some(entry) => match self.pair_of(entry)? {
                Some((lo, hi)) if lo < hi && (hi - lo).is_normal() => Some(Interval::new(lo, hi)),
                _ => {
                    return wrong_value(
                        entry,
                        "the least and the greatest value of the field",
                        "[0, 1]",
                    );
                }
            },
            None => None,
        };
        let measured = ["lo", "hi", "size", "start"]
            .map(|part| self.options.peaks.get(&key(name, part)).copied());
        let range = stated.or(measured[0]
            .zip(measured[1])
            .map(|(lo, hi)| Interval::new(lo, hi)));
        let (first, graph) = (unknowns.len(), &mut self.graph);
        let span = WaveSpan {
            argument,
            range: range.unwrap_or(Interval::UNIT),
            margin: Some(MARGIN),
        };
        let waves = graph.waves(&[span], WAVES[0]);
        let mut value = Unknown::series(unknowns, graph, name, (waves, 1));
        if let [.., Some(size), Some(start)] = measured {
            value = if is_positive {
                let exponent = graph.scale(scale.zip(offset).map_or(1.0, |it| it.0 / it.1), value);
                let factor = graph.unary(Unary::Exp, exponent);
                graph.scale(offset.unwrap_or(size), factor)
            } else {
                let size = scale
                    .or(offset.filter(|&it| it != 0.0).map(f64::abs))
                    .unwrap_or(size);
                let (start, change) = (
                    graph.number(offset.unwrap_or(start)),
                    graph.scale(size, value),
                );
                graph.add(start, change)
            };
        }
        Ok(Law {
            name: name.clone(),
            value,
            argument,
            range,
            first: Some(first),
            span: declared.span,
        })
    }

    fn known_law(&mut self, statement: &Statement, declared: &Declared, file: &Text) -> Check<Law> {
        check_keys(statement)?;
        let (name, (column, argument)) = (&declared.name.text, self.law_argument(declared)?);
        let table = self
            .interpolants(statement, file, vec![column], vec![name.clone()], &[])?
            .pop()
            .ok_or(Fault::Known)?;
        let Some((value, range)) = truncated_powers(&mut self.graph, &table, argument) else {
            let message = format!(
                "a law's table needs 2 to {MAX_ROWS} rows, and `cubic` or `linear` interpolation"
            );
            return fail(
                "limit",
                file.span,
                message,
                "thin the rows, or remove `interpolation`",
            );
        };
        Ok(Law {
            name: name.clone(),
            value,
            argument,
            range: Some(range),
            first: None,
            span: declared.span,
        })
    }
}

fn refuse(statement: &Statement, keys: &[&str], message: &str) -> Check<()> {
    let mut entries = statement
        .options
        .iter()
        .filter(|_| matches!(statement.kind, StatementKind::Field { .. }));
    match entries.find(|entry| keys.contains(&entry.key.text.as_str())) {
        Some(entry) => fail("bad-option", entry.key.span, message, "remove the option"),
        None => Ok(()),
    }
}

/// A spline as a line, and a power of `max(argument − knot, 0)` for each jump in a derivative at a
/// knot, since kernels cannot read tables. Past its ends it goes on straight.
fn truncated_powers(
    graph: &mut Graph,
    table: &Interpolant,
    argument: Expr,
) -> Option<(Expr, Interval)> {
    let spline = table.spline()?;
    let (degree, mut knots) = (spline.axes[0].degree, spline.axes[0].knots.to_vec());
    knots.dedup();
    let (1..=3, [lo, .., hi]) = (
        degree,
        &knots[..knots.len() * usize::from(knots.len() <= MAX_ROWS)],
    ) else {
        return None;
    };
    let at = |place: f64, order: usize| {
        let mut value = Vec::new();
        table.evaluate(&[&[place]], &[order], &mut value);
        value[0]
    };
    let past = |graph: &mut Graph, knot: f64| {
        let knot = graph.number(knot);
        graph.sub(argument, knot)
    };
    let run = past(graph, *lo);
    let mut terms = vec![graph.number(at(*lo, 0)), graph.scale(at(*lo, 1), run)];
    let highest = |piece: Option<&[f64]>, outside: f64| {
        piece.map_or(outside, |it| at((it[0] + it[1]) / 2.0, degree))
    };
    for (index, &knot) in knots.iter().enumerate() {
        let (before, after) = (
            index.checked_sub(1).map(|it| &knots[it..=index]),
            knots.get(index..index + 2),
        );
        let outside = if degree == 1 { at(knot, 1) } else { 0.0 };
        let mut jumps = vec![(degree, highest(after, outside) - highest(before, outside))];
        if degree == 3 && before.is_some() != after.is_some() {
            jumps.push((
                2,
                if after.is_some() {
                    at(knot, 2)
                } else {
                    -at(knot, 2)
                },
            ));
        }
        let run = past(graph, knot);
        let ramp = graph.binary(Binary::Max, run, Expr::ZERO);
        for (order, jump) in jumps {
            let power = graph.powi(ramp, order as i32);
            terms.push(graph.scale(jump / [1.0, 1.0, 2.0, 6.0][order], power));
        }
    }
    Some((graph.sum(terms), Interval::new(*lo, *hi)))
}

impl Problem {
    /// For each unknown law that lacks them: the range of its field, a size at which it matters, and its start.
    pub(in crate::problem) fn measure_laws(&self) -> Result<Peaks> {
        let (mut found, mut graph) = (Peaks::new(), self.graph.clone());
        for law in &self.trial.laws {
            let Some(first) = law
                .first
                .filter(|_| !self.trial.peaks.contains_key(&key(&law.name, "size")))
            else {
                continue;
            };
            let Some(range) = law.range.or(self.stated_range(&mut graph, law.argument)?) else {
                let message = format!(
                    "no data or condition tells which values the argument of `{}` takes",
                    law.name
                );
                return Err(Diagnostic::error("arguments", message)
                    .at(law.span)
                    .help("state them, as in `{ range = [0, 1] }`"));
            };
            let (size, is_coefficient) =
                self.balancing_size(&mut graph, first, (law.argument, range))?;
            let parts = [
                ("lo", range.lo),
                ("hi", range.hi),
                ("size", size),
                ("start", if is_coefficient { size } else { 0.0 }),
            ];
            found.extend(parts.map(|(part, value)| (key(&law.name, part), value)));
        }
        Ok(found)
    }

    /// The values that observations and conditions give a field, if they differ.
    fn stated_range(&self, graph: &mut Graph, value: Expr) -> Result<Option<Interval>> {
        let (mut values, field) = (Vec::new(), graph.field_read(value).map_or(0, |read| read.0));
        for term in self
            .terms
            .iter()
            .filter(|term| term.kind != TermKind::Equation)
        {
            if let (TermKind::Observation, Support::Listed(list)) = (term.kind, &term.support) {
                let own = term
                    .observed
                    .iter()
                    .position(|name| *name == self.fields[field].name);
                let columns = own.map(|own| &list.coordinates[self.coordinates.len() + 2 * own..]);
                values.extend(
                    columns
                        .iter()
                        .flat_map(|it| it[0].iter().zip(&it[1]))
                        .filter(|it| *it.1 > 0.0)
                        .map(|it| *it.0),
                );
                continue;
            }
            for residual in self.trial.at_guesses(graph, &term.residuals) {
                if let Some((_, stated)) = graph.stated_value(residual).filter(|it| it.0 == field) {
                    values.extend(
                        term.fixed_sample(POINTS)?
                            .evaluate(&Evaluator::new(graph, &[stated]))
                            .concat(),
                    );
                }
            }
        }
        values.retain(|it| it.is_finite());
        Ok(Some(Interval::spanning(values.iter().copied()))
            .filter(|it| !values.is_empty() && it.length().is_normal()))
    }

    /// The constant law that balances the rest of some term, with fields that vary once across the
    /// domain; and whether it multiplies a derivative there.
    fn balancing_size(
        &self,
        graph: &mut Graph,
        first: usize,
        (argument, range): (Expr, Interval),
    ) -> Result<(f64, bool)> {
        let (constant, field) = (
            graph.unknown(first),
            graph.field_read(argument).map(|read| read.0),
        );
        let mut is_coefficient = false;
        for term in self
            .terms
            .iter()
            .filter(|term| term.kind != TermKind::Observation)
        {
            for &residual in &term.residuals {
                let slope = graph.partial(residual, constant);
                let leaves = graph.field_leaves(&[slope]);
                is_coefficient |= leaves
                    .into_iter()
                    .any(|e| graph.field_read(e).is_some_and(|it| it.1.order() > 0));
                let both = self.trial.at_guesses(graph, &[residual, slope]);
                let typical = graph.substitute_within(&both, &mut |graph, e| {
                    let (own, derivative) = graph.field_read(e)?;
                    let spread = if Some(own) == field { range.length() } else { 1.0 };
                    let rate = |&axis: &usize| if self.coordinates[axis].kind == Axis::Time { 3.0 } else { 2.0 } / (self.coordinates[axis].hi - self.coordinates[axis].lo);
                    let is_argument = Some(own) == field && matches!(graph.node(e), Node::Field(..)) && derivative.order() == 0;
                    let value = if is_argument { range.at(0.6) } else { spread * derivative.axes().iter().map(rate).product::<f64>() };
                    Some(graph.number(value))
                });
                let sums = term
                    .fixed_sample(POINTS)?
                    .evaluate(&Evaluator::new(graph, &typical));
                let [rest, own] = [0, 1].map(|k| sums[k].iter().map(|it| it.abs()).sum::<f64>());
                if (rest / own).is_normal() {
                    return Ok((rest / own, is_coefficient));
                }
            }
        }
        Ok((1.0, is_coefficient))
    }
}
