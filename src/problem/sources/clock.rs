//! The option `clock`, which turns a file's dates into times.

use super::truth::{nested, not_among};
use crate::data::Request;
use crate::data::clock::{Clock, ORDERS, UNITS, is_moment};
use crate::geometry::{Coordinate, Kind};
use crate::problem::fault::{Check, fail, list};
use crate::problem::statements::options::wrong_value;
use crate::syntax::ast::{Entry, Value};

pub fn clock(option: &Entry, request: &Request, coordinates: &[Coordinate]) -> Check<Clock> {
    let is_time = |axis: &Coordinate| {
        axis.kind == Kind::Time && request.coordinates.first() == Some(&axis.name)
    };
    if !coordinates.iter().any(is_time) {
        return fail(
            "bad-option",
            option.key.span,
            "`clock` needs the time as the first coordinate that is read",
            "declare a `time`, and name it first in a `table`",
        );
    }
    let (mut unit, mut start, mut order) = (None, None, None);
    for entry in nested(option, "{ unit = hour }")? {
        let word = match &entry.value {
            Some(Value::Text(text)) => Some(text.text.clone()),
            Some(Value::Expr(e)) => e.word(),
            _ => None,
        };
        let word = word.unwrap_or_default();
        let choose = |names: &[&str], example| match names
            .iter()
            .position(|&name| name == word.trim_end_matches('s'))
        {
            Some(index) => Ok(index),
            None => wrong_value(entry, &format!("one of {}", list(names)), example),
        };
        match entry.key.text.as_str() {
            "unit" => unit = Some(UNITS[choose(&UNITS.map(|it| it.0), "hour")?].1),
            "order" => order = Some(choose(&ORDERS.map(|it| it.0), "dmy")?),
            "start" if is_moment(&word) => start = Some(word),
            "start" => return wrong_value(entry, "a date or a time in quotes", "\"2024-03-01\""),
            other => {
                return not_among(
                    other,
                    entry.key.span,
                    "an option of `clock`",
                    &["unit", "start", "order"],
                );
            }
        }
    }
    match unit {
        Some(unit) => Ok(Clock { unit, start, order }),
        None => fail(
            "bad-option",
            option.key.span,
            "a `clock` needs its `unit`",
            "write `clock = { unit = hour }`",
        ),
    }
}
