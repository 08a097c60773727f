//! `up_to_constant` and `up_to_sign`: comparisons with the truth that ignore an offset or a sign.

use crate::geometry::{Coordinate, Kind};
use crate::problem::Quantity;
use crate::problem::fault::{Check, fail, list};
use crate::problem::statements::options::{flag, wrong_value};
use crate::syntax::ast::{Entry, Statement, Value};

/// Marks the `quantities` of an `exact` or `reference` statement as its options say.
pub fn mark(
    statement: &Statement,
    quantities: &mut [Quantity],
    coordinates: Option<&[Coordinate]>,
) -> Check<()> {
    for entry in &statement.options {
        match entry.key.text.as_str() {
            "up_to_sign" => {
                let free = flag(statement, "up_to_sign")?;
                quantities
                    .iter_mut()
                    .for_each(|quantity| quantity.up_to_sign = free);
            }
            "up_to_constant" => {
                if coordinates.is_some_and(|all| all.iter().all(|axis| axis.kind != Kind::Space)) {
                    let message = "without `space` there is no spatial mean to remove";
                    return fail("bad-option", entry.key.span, message, "remove the option");
                }
                mark_constants(entry, quantities)?;
            }
            _ => {}
        }
    }
    Ok(())
}

fn mark_constants(entry: &Entry, quantities: &mut [Quantity]) -> Check<()> {
    let example = format!("[{}]", quantities.last().map_or("p", |last| &last.whole));
    let items = match &entry.value {
        Some(Value::List(items, _)) if !items.is_empty() => items,
        _ => return wrong_value(entry, "a list of names", &example),
    };
    for item in items {
        let Some(name) = word(item) else {
            return wrong_value(entry, "a list of names", &example);
        };
        if quantities.iter().all(|quantity| quantity.whole != name) {
            let mut known: Vec<&str> = quantities
                .iter()
                .map(|known| known.whole.as_str())
                .collect();
            known.dedup();
            let message = format!("this statement gives no truth for `{name}`");
            return fail(
                "bad-option",
                item.span(),
                message,
                format!("choose from {}", list(&known)),
            );
        }
        for quantity in quantities.iter_mut() {
            quantity.up_to_constant |= quantity.whole == name;
        }
    }
    Ok(())
}

fn word(value: &Value) -> Option<String> {
    match value {
        Value::Expr(e) => e.word(),
        _ => None,
    }
}
