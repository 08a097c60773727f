//! Enters every declared name into the scope, whatever the order of the statements.

use rustc_hash::FxHashSet;

use super::scope::{Definition, Kind, exact_key};
use crate::diagnostic::{Diagnostic, nearest};
use crate::problem::Checker;
use crate::problem::expr::arguments::{refuse_derivative_name, require_trained};
use crate::problem::fault::{Check, Fault, fail, list};
use crate::problem::statements::options::check_keys;
use crate::syntax::ast::{self, Name, Statement, StatementKind};
use crate::syntax::{normalise, parse_expression};

impl Checker<'_> {
    pub fn declare(&mut self) {
        let spec = self.spec;
        let fields = spec
            .statements
            .iter()
            .flat_map(|statement| match &statement.kind {
                StatementKind::Field { fields, .. } => &fields[..],
                _ => &[],
            });
        let fields: FxHashSet<&str> = fields.map(|field| field.name.text.as_str()).collect();
        for statement in &spec.statements {
            self.faults.add(check_options(statement));
            for (name, kind, definition) in declared(statement, &fields) {
                let entered = self.enter(name.clone(), kind, definition);
                self.faults.add(entered);
            }
        }
        for broken in spec
            .broken
            .iter()
            .filter(|broken| broken.keyword != Some("network"))
        {
            self.scope.lost_exact |= matches!(broken.keyword, Some("exact") | None);
            for name in &broken.names {
                // Without a keyword, `u_t = u_xx` looks like a declaration of `u_t`.
                let known = match broken.keyword {
                    Some(_) => self.scope.id(&name.text).is_some(),
                    None => self.scope.meaning(&name.text).is_some(),
                };
                if !known {
                    self.scope.declare(name.clone(), Kind::Broken, None);
                }
            }
        }
        self.refuse_derivative_names();
        for statement in &spec.statements {
            if let StatementKind::Exact { name, value } = &statement.kind {
                let entered = self.enter_exact(name, value);
                self.faults.add(entered);
            }
        }
        for (name, text) in &self.options.set {
            let replaced = self.replace_constant(name, text);
            self.faults.add(replaced);
        }
    }

    /// Whether a statement that did not parse may have been one with this keyword.
    pub fn lost(&self, keyword: &str) -> bool {
        let intends = |intended| {
            self.spec
                .broken
                .iter()
                .any(|broken| broken.keyword == intended)
        };
        let mut statements = self.spec.statements.iter();
        intends(Some(keyword))
            || (intends(None) && statements.all(|statement| statement.keyword.text != keyword))
    }

    fn enter(&mut self, name: Name, kind: Kind, definition: Option<Definition>) -> Check<()> {
        let Some(first) = self.scope.id(&name.text) else {
            self.scope.declare(name, kind, definition);
            return Ok(());
        };
        let first = &mut self.scope.symbols[first];
        let message = match first.kind {
            Kind::Exact | Kind::Broken => format!("`{}` is already declared", name.text),
            kind => format!("`{}` is already declared, as {}", name.text, kind.noun()),
        };
        // Uses of the name are ambiguous, so report no further errors for them.
        first.sound &= first.kind == kind;
        fail(
            "duplicate",
            name.span,
            message,
            "rename or remove one of the two",
        )
    }

    fn enter_exact(&mut self, field: &Name, value: &ast::Expr) -> Check<()> {
        if let Err(fault) = require_trained(&self.scope, &field.text, field.span) {
            self.scope.lost_exact = true;
            return Err(fault);
        }
        let name = Name {
            text: exact_key(&field.text),
            span: field.span,
        };
        self.enter(name, Kind::Exact, Some(definition(&[], value)))
    }

    fn refuse_derivative_names(&mut self) {
        let mut refused = Vec::new();
        for (id, symbol) in self.scope.symbols.iter().enumerate() {
            if symbol.kind != Kind::Broken
                && self
                    .faults
                    .keep(refuse_derivative_name(&self.scope, &symbol.name))
                    .is_none()
            {
                refused.push(id);
            }
        }
        for id in refused {
            let symbol = &mut self.scope.symbols[id];
            (symbol.kind, symbol.sound, symbol.definition) = (Kind::Broken, false, None);
        }
    }

    /// `--set name=text`
    fn replace_constant(&mut self, name: &str, text: &str) -> Check<()> {
        let (flag, name) = (format!("--set {name}={text}"), normalise(name.trim()));
        let found = self
            .scope
            .id(&name)
            .map(|id| (id, self.scope.symbols[id].kind));
        let message = match found {
            Some((_, Kind::Broken)) => return Err(Fault::Known),
            Some((id, Kind::Const)) => {
                let symbol = &mut self.scope.symbols[id];
                let body = parse_expression(text).map_err(|error| {
                    symbol.sound = false;
                    in_flag(&flag, error)
                })?;
                let (parameters, flag) = (Vec::new(), Some(flag));
                symbol.definition = Some(
                    Definition {
                        parameters,
                        body,
                        flag,
                    }
                    .into(),
                );
                return Ok(());
            }
            Some((_, kind)) => {
                format!("`{name}` is {}, and only a `const` can be set", kind.noun())
            }
            None => format!("the spec has no constant `{name}`"),
        };
        let constants: Vec<&str> = self.scope.names_of(Kind::Const).collect();
        let help = match nearest(&name, &constants) {
            Some(near) => format!("did you mean `{near}`?"),
            None if constants.is_empty() => format!("declare `const {name} = ...` in the spec"),
            None => format!("the constants are {}", list(&constants)),
        };
        Err(in_flag(&flag, Diagnostic::error("set", message).help(help)).into())
    }
}

/// An error in a flag's value, which has no place in the spec.
pub fn in_flag(flag: &str, error: Diagnostic) -> Diagnostic {
    let message = format!("in `{flag}`: {}", error.message);
    Diagnostic {
        message,
        span: None,
        label: None,
        fix: None,
        ..error
    }
}

fn definition(parameters: &[Name], body: &ast::Expr) -> Definition {
    Definition {
        parameters: parameters.to_vec(),
        body: body.clone(),
        flag: None,
    }
}

/// The names that a statement declares.
fn declared<'a>(
    statement: &'a Statement,
    fields: &FxHashSet<&str>,
) -> Vec<(&'a Name, Kind, Option<Definition>)> {
    let each = |names: &'a [ast::Declared], kind: Kind| {
        let of = |own: &'a ast::Declared| {
            let is_law = own
                .arguments
                .iter()
                .flatten()
                .any(|it| fields.contains(it.text.as_str()));
            (&own.name, if is_law { Kind::Law } else { kind }, None)
        };
        names.iter().map(of).collect()
    };
    match &statement.kind {
        StatementKind::Const { name, value } => {
            vec![(name, Kind::Const, Some(definition(&[], value)))]
        }
        StatementKind::Shape { name, value } => {
            vec![(name, Kind::Shape, Some(definition(&[], value)))]
        }
        StatementKind::Let {
            name,
            parameters,
            value,
        } => {
            let kind = if parameters.is_empty() {
                Kind::Let
            } else {
                Kind::Function
            };
            vec![(name, kind, Some(definition(parameters, value)))]
        }
        StatementKind::Time(axes) | StatementKind::Space(axes) | StatementKind::Parameter(axes) => {
            each(&axes.names, Kind::Coordinate)
        }
        StatementKind::Field { fields, .. } => each(fields, Kind::Field),
        StatementKind::Table { tables, .. } => each(tables, Kind::Table),
        StatementKind::Output { name, value } => {
            vec![(name, Kind::Let, Some(definition(&[], value)))]
        }
        StatementKind::Unknown { name, .. } | StatementKind::Eigenvalue { name } => {
            vec![(name, Kind::Unknown, None)]
        }
        _ => Vec::new(),
    }
}

/// Refuses the options that a declaration does not take.
fn check_options(statement: &Statement) -> Check<()> {
    match &statement.kind {
        StatementKind::Const { .. }
        | StatementKind::Let { .. }
        | StatementKind::Shape { .. }
        | StatementKind::Domain(_)
        | StatementKind::Output { .. }
        | StatementKind::Objective { .. }
        | StatementKind::Constraint { .. }
        | StatementKind::Eigenvalue { .. }
        | StatementKind::Time(_)
        | StatementKind::Space(_)
        | StatementKind::Parameter(_) => check_keys(statement),
        _ => Ok(()),
    }
}
