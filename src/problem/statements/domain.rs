//! The coordinates, and the fields that live on them.

use super::options::{check_keys, expression_of, flag};
use crate::geometry::{Coordinate, Kind};
use crate::problem::chart::Far;
use crate::problem::expr::lowering::whole;
use crate::problem::expr::value::{Rank, Value};
use crate::problem::fault::{Check, Fault, fail};
use crate::problem::names::scope::Kind as SymbolKind;
use crate::problem::{Checker, Field};
use crate::syntax::ast::{self, Statement, StatementKind};

const MAX_DIMENSIONS: usize = 4096;
const MAX_LISTED: usize = 256;

impl Checker<'_> {
    /// Gives each coordinate its value. A result is the whole domain, and never empty.
    pub fn coordinates(&mut self) -> Option<Vec<Coordinate>> {
        let statements = &self.spec.statements;
        let mut coordinates = Vec::new();
        let mut time_known = !self.lost("time");
        let mut space_known = !self.lost("space");
        for statement in statements {
            if let StatementKind::Time(axes) = &statement.kind {
                let form = check_time(axes, coordinates.first());
                time_known &= self.faults.keep(form).is_some();
                time_known &= self.add_axes(axes, Kind::Time, &mut coordinates);
            }
        }
        let start = coordinates.len();
        for statement in statements {
            if let StatementKind::Space(axes) = &statement.kind {
                space_known &= self.add_axes(axes, Kind::Space, &mut coordinates);
            }
        }
        let space = start..coordinates.len();
        let mut parameters_known = !self.lost("parameter");
        for statement in statements {
            if let StatementKind::Parameter(axes) = &statement.kind {
                let first = coordinates.len();
                let added = self.add_axes(axes, Kind::Parameter, &mut coordinates);
                let form =
                    added.then(|| check_parameter(statement, axes, &mut coordinates[first..]));
                parameters_known &= form.is_some_and(|form| self.faults.keep(form).is_some());
            }
        }
        space_known &= self.frame(&mut coordinates, space_known);
        self.graph.set_axes(coordinates.len());
        self.scope.coordinates.clone_from(&coordinates);
        self.scope.space = space_known.then_some(space);
        let known = time_known && space_known && parameters_known;
        (known && !coordinates.is_empty()).then_some(coordinates)
    }

    /// Says whether the statement was sound. A wrong interval still leaves its names usable.
    fn add_axes(&mut self, axes: &ast::Coordinates, kind: Kind, all: &mut Vec<Coordinate>) -> bool {
        let (first, mut fars) = (all.len(), Vec::new());
        let values = self.listed_values(axes);
        let values = self.faults.keep(values);
        let interval = match values.as_deref() {
            Some([]) if kind == Kind::Space => self.space_interval(axes, &mut fars),
            Some([]) => self.interval(&axes.interval),
            Some(all) => Ok((all[0], all[all.len() - 1])),
            None => Err(Fault::Known),
        };
        let interval = self.faults.keep(interval);
        let (lo, hi) = interval.unwrap_or((0.0, 1.0));
        let periodic = axes.periodic.is_some();
        let model = Coordinate {
            name: String::new(),
            kind,
            lo,
            hi,
            periodic,
            log: false,
            poles: [false; 2],
            values: values.unwrap_or_default(),
        };
        let added = axes
            .names
            .iter()
            .try_for_each(|axis| self.add_axis(axis, &model, all));
        self.scope.fars.extend(
            (first..all.len()).flat_map(|axis| fars.iter().map(move |&far| Far { axis, ..far })),
        );
        self.faults.keep(added).is_some() && interval.is_some()
    }

    /// Those of `parameter q = [2, 5]`, ascending.
    fn listed_values(&mut self, axes: &ast::Coordinates) -> Check<Vec<f64>> {
        let (mut values, span) = (Vec::new(), axes.interval.span);
        if axes.values.len() > MAX_LISTED {
            let message = format!(
                "this lists {} values; the limit is {MAX_LISTED}",
                axes.values.len()
            );
            return fail("limit", span, message, "give an interval with `in`");
        }
        for e in &axes.values {
            let value = self.lowering()?.constant(e, "a parameter's value")?;
            if values.contains(&value) {
                return fail(
                    "duplicate",
                    e.span,
                    format!("{value} is listed twice"),
                    "remove one of the two",
                );
            }
            values.push(value);
        }
        values.sort_by(f64::total_cmp);
        match values[..] {
            [_] => fail(
                "interval",
                span,
                "this lists one value only",
                "for a fixed value, use `const`",
            ),
            [lo, .., hi] if !(hi - lo).is_normal() => fail(
                "interval",
                span,
                "these values span more than the range of numbers",
                "use other units",
            ),
            _ => Ok(values),
        }
    }

    fn add_axis(
        &mut self,
        axis: &ast::Declared,
        model: &Coordinate,
        all: &mut Vec<Coordinate>,
    ) -> Check<()> {
        let id = self.scope.declared_by(&axis.name);
        let id = id
            .filter(|&id| self.scope.symbols[id].sound)
            .ok_or(Fault::Known)?;
        let length = match &axis.size {
            Some(size) => Some(self.length(size)?),
            None => None,
        };
        let times = all
            .iter()
            .take_while(|other| other.kind == Kind::Time)
            .count();
        let dimensions = (all.len() - times).saturating_add(length.unwrap_or(1));
        if dimensions > MAX_DIMENSIONS {
            let message =
                format!("this makes {dimensions} space dimensions; the limit is {MAX_DIMENSIONS}");
            return fail("limit", axis.span, message, "use fewer coordinates");
        }
        let rank = length.map_or(Rank::Scalar, Rank::Vector);
        let indices = all.len()..all.len() + rank.size();
        let value = Value::new(rank, indices.map(|index| self.graph.coordinate(index)));
        let components = value.components(&axis.name.text).into_iter();
        all.extend(components.map(|(name, _)| Coordinate {
            name,
            ..model.clone()
        }));
        self.scope.symbols[id].value = Some(value);
        Ok(())
    }

    pub fn length(&mut self, size: &ast::Expr) -> Check<usize> {
        let number = self.lowering()?.constant(size, "a size")?;
        match usize::try_from(whole(number, size.span, "a size")?) {
            Ok(length) if length > 0 => Ok(length),
            _ => fail(
                "value",
                size.span,
                format!("a vector cannot have {number} components"),
                "use a size of 1 or more",
            ),
        }
    }

    pub fn interval(&mut self, interval: &ast::Interval) -> Check<(f64, f64)> {
        let mut lowering = self.lowering()?;
        let lo = lowering.constant(&interval.lo, "an end of an interval")?;
        let hi = lowering.constant(&interval.hi, "an end of an interval")?;
        let (message, help) = if lo > hi {
            (
                format!("this interval runs backwards, from {lo} to {hi}"),
                "put the lower end first",
            )
        } else if lo == hi {
            (
                format!("both ends of this interval are {lo}"),
                "for a fixed value, use `const`",
            )
        } else if !(hi - lo).is_normal() {
            (
                "this interval's length is past the range of numbers".to_owned(),
                "use other units",
            )
        } else {
            return Ok((lo, hi));
        };
        fail("interval", interval.span, message, help)
    }

    /// Gives each field its value.
    pub fn fields(&mut self) -> Vec<Field> {
        let mut all = Vec::new();
        for statement in &self.spec.statements {
            let StatementKind::Field { fields, .. } = &statement.kind else {
                continue;
            };
            let scaling = self.scaling(statement);
            let (offset, scale) = self.faults.keep(scaling).unwrap_or_default();
            for field in fields {
                let id = self.scope.declared_by(&field.name);
                let Some(id) = id.filter(|&id| self.scope.symbols[id].kind == SymbolKind::Field)
                else {
                    continue;
                };
                let value = self.field_value(statement, field, all.len());
                let Some(value) = self.faults.keep(value) else {
                    continue;
                };
                for (part, (name, _)) in value.components(&field.name.text).into_iter().enumerate()
                {
                    let imaginary = value.is_complex() && part % 2 == 1;
                    all.push(Field {
                        name,
                        imaginary,
                        scalar: value.rank == Rank::Scalar,
                        span: field.name.span,
                        // A stated offset is a real number.
                        offset: offset.map(|offset| if imaginary { 0.0 } else { offset }),
                        scale,
                    });
                }
                self.scope.symbols[id].value = Some(value);
            }
        }
        all
    }

    /// A field's `offset` and `scale`.
    pub fn scaling(&mut self, statement: &Statement) -> Check<(Option<f64>, Option<f64>)> {
        check_keys(statement)?;
        let (mut offset, mut scale) = (None, None);
        for entry in statement
            .options
            .iter()
            .filter(|entry| ["offset", "scale"].contains(&entry.key.text.as_str()))
        {
            let (key, e) = (&entry.key.text, expression_of(entry, "a number", "1")?);
            let number = self.lowering()?.constant(e, &format!("`{key}`"))?;
            if key == "offset" {
                offset = Some(number);
            } else if number > 0.0 {
                scale = Some(number);
            } else {
                let message = format!("`scale` must be positive, not {number}");
                return fail(
                    "bad-option",
                    e.span,
                    message,
                    "give the size of the field's variation",
                );
            }
        }
        Ok((offset, scale))
    }
}

/// Applies the statement's `log` to the parameters that it `added`.
fn check_parameter(
    statement: &Statement,
    axes: &ast::Coordinates,
    added: &mut [Coordinate],
) -> Check<()> {
    if let Some(span) = axes.periodic {
        let message = "only a space coordinate can be `periodic`";
        return fail("periodic-parameter", span, message, "remove `periodic`");
    }
    for axis in added {
        axis.log = flag(statement, "log")?;
        if axis.log && axis.is_listed() {
            return fail(
                "bad-option",
                statement.span,
                "a list of values has no use for `log`",
                "remove `log`",
            );
        }
        if axis.log && axis.lo <= 0.0 {
            let message = format!(
                "`log` needs positive values, but this starts at {}",
                axis.lo
            );
            return fail(
                "interval",
                axes.interval.span,
                message,
                "start above 0, or remove `log`",
            );
        }
    }
    Ok(())
}

fn check_time(axes: &ast::Coordinates, earlier: Option<&Coordinate>) -> Check<()> {
    let second = axes.names.get(usize::from(earlier.is_none()));
    // A repeated name is reported by the check for duplicates.
    let second = second.filter(|axis| earlier.is_none_or(|first| first.name != axis.name.text));
    if let Some(extra) = second.or(axes.names.iter().find(|axis| axis.size.is_some())) {
        let help = "declare the others with `space`";
        return fail(
            "duplicate",
            extra.span,
            "there can be only one time coordinate",
            help,
        );
    }
    match axes.periodic {
        Some(span) => {
            let help = "declare the coordinate with `space`; it then takes no `initial`";
            fail(
                "periodic-time",
                span,
                "only a space coordinate can be `periodic`",
                help,
            )
        }
        None => Ok(()),
    }
}
