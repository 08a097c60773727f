//! The option `columns`, which says where a file keeps each name.

use super::truth::{in_file, nested, not_among};
use crate::data::{Column, Part, Request};
use crate::problem::Checker;
use crate::problem::fault::{Check, Fault, fail, list};
use crate::problem::names::scope::Kind;
use crate::problem::statements::options::wrong_value;
use crate::syntax::ast::{self, Entry, Name};

impl Checker<'_> {
    /// `columns = { u = "usol", x = 1, w = ["u", "v"] }`
    pub fn columns(&mut self, option: &Entry, request: &Request) -> Check<Vec<(String, Column)>> {
        let read: Vec<&str> = in_file(request)
            .chain(request.values.iter().map(String::as_str))
            .collect();
        let mut columns = Vec::new();
        for entry in nested(option, "{ u = \"usol\", x = 1 }")? {
            let Name { text: name, span } = &entry.key;
            let mut parts = read.clone();
            parts.retain(|part| declared(part) == name);
            if parts.is_empty() {
                let kind = self.scope.id(name).map(|id| self.scope.symbols[id].kind);
                if kind == Some(Kind::Broken) {
                    return Err(Fault::Known);
                }
                let mut known: Vec<&str> = read.iter().map(|part| declared(part)).collect();
                known.dedup();
                return not_among(name, *span, "read from this file", &known);
            }
            let given = match &entry.value {
                Some(ast::Value::List(items, _)) => items.iter().map(Some).collect(),
                single => vec![single.as_ref()],
            };
            // One column of complex numbers serves both parts.
            let mut wholes: Vec<&str> = Vec::new();
            for whole in parts.iter().map(|part| Part::split(part).1) {
                wholes.extend((!wholes.contains(&whole)).then_some(whole));
            }
            let Some(names) = [&parts, &wholes]
                .into_iter()
                .find(|n| n.len() == given.len())
            else {
                let message = format!("`{name}` needs a column for each of {}", list(&parts));
                let help = format!("list them in that order, as in `{name} = [\"u\", \"v\"]`");
                return fail("bad-option", *span, message, help);
            };
            for (name, value) in names.iter().zip(given) {
                columns.push((
                    name.to_string(),
                    self.column(
                        entry,
                        value,
                        "a column's name in quotes, or its position from 1",
                    )?,
                ));
            }
        }
        Ok(columns)
    }

    /// `sheet = "Run 2"`, or `sheet = 2`
    pub fn sheet(&mut self, entry: &Entry) -> Check<Column> {
        self.column(
            entry,
            entry.value.as_ref(),
            "a sheet's name in quotes, or its position from 1",
        )
    }

    fn column(&mut self, entry: &Entry, value: Option<&ast::Value>, what: &str) -> Check<Column> {
        match value {
            Some(ast::Value::Text(text)) => Ok(Column::Name(text.text.clone())),
            Some(ast::Value::Expr(e)) => {
                match (self.lowering()?.constant(e, "a position"), e.word()) {
                    (Ok(position), _) if position >= 1.0 && position.fract() == 0.0 => {
                        Ok(Column::Position(position as usize))
                    }
                    (Err(Fault::New(_)), Some(word)) => Ok(Column::Name(word)),
                    (Ok(_), _) => wrong_value(entry, what, "1"),
                    (Err(fault), _) => Err(fault),
                }
            }
            _ => wrong_value(entry, what, "1"),
        }
    }
}

/// The `w` of `w[1]` or `real(w)`.
pub fn declared(component: &str) -> &str {
    let whole = Part::split(component).1;
    whole.split_once('[').map_or(whole, |(name, _)| name)
}
