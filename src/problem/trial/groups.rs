//! Which fields share a network, and which coordinates that network reads.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use super::NET;
use crate::diagnostic::{Diagnostic, Span};
use crate::geometry::Centre;
use crate::problem::expr::lowering::Lowering;
use crate::problem::expr::value::Value;
use crate::problem::fault::{Check, Fault, fail, list};
use crate::problem::names::scope::Kind;
use crate::problem::statements::options::{expression_of, refused, wrong_value};
use crate::problem::{Checker, Field};
use crate::settings::{NetworkSettings, Settings};
use crate::symbolic::Node;
use crate::syntax::ast::{Name, Statement, StatementKind};

/// The fields that one network gives.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct NetworkGroup {
    /// The `network` statement that they name.
    pub name: Option<String>,
    /// The coordinates that they depend on, ascending; none if that is all of them.
    pub arguments: Option<Vec<usize>>,
    /// Where they must be smooth.
    pub centre: Option<Centre>,
    pub fields: Vec<usize>,
}

impl Checker<'_> {
    /// Fields share a network if they agree in its name, in their arguments and in their shape.
    pub(super) fn groups(&mut self, fields: &[Field]) -> Vec<NetworkGroup> {
        let mut components: FxHashMap<usize, Vec<usize>> = FxHashMap::default();
        for (index, field) in fields.iter().enumerate() {
            components.entry(field.span.start).or_default().push(index);
        }
        let symbols = self.scope.symbols.iter();
        let axes: usize = (symbols.filter(|symbol| symbol.kind == Kind::Coordinate))
            .filter_map(|symbol| Some(symbol.value.as_ref()?.parts.len()))
            .sum();
        let (mut groups, mut places) = (Vec::new(), FxHashMap::default());
        for statement in &self.spec.statements {
            let StatementKind::Field { fields, shape } = &statement.kind else {
                continue;
            };
            let name = self.network_name(statement);
            let name = self.faults.keep(name).flatten();
            let shape = (shape.as_ref()).map(|shape| shape.word().ok_or(shape.span.start));
            for field in fields {
                if self.scope.is_law(&field.name) {
                    continue;
                }
                let arguments = field.arguments.as_ref();
                let arguments = arguments.map(|names| self.arguments(names, field.span));
                let arguments = self.faults.keep(arguments.transpose()).flatten();
                let arguments = arguments.filter(|named| named.len() < axes);
                let own = components.remove(&field.name.span.start);
                let own = own.unwrap_or_default();
                if let Some(arguments) = &arguments {
                    for index in own.iter().flat_map(|&index| [index, NET + index]) {
                        self.graph.restrict(index, arguments);
                    }
                }
                let key = (name.clone(), arguments.clone(), shape.clone());
                let place = *places.entry(key).or_insert(groups.len());
                if place == groups.len() {
                    groups.push(NetworkGroup {
                        name: name.clone(),
                        arguments,
                        centre: None,
                        fields: Vec::new(),
                    });
                }
                groups[place].fields.extend(own);
            }
        }
        groups
    }

    fn arguments(&self, names: &[Name], span: Span) -> Check<Vec<usize>> {
        let mut axes = BTreeSet::new();
        for Name { text, span } in names {
            let id = self.scope.id(text);
            let value = match id.map(|id| (id, self.scope.symbols[id].kind)) {
                Some((id, Kind::Coordinate | Kind::Broken)) => self.scope.value(id)?,
                _ => {
                    let known: Vec<&str> = self.scope.names_of(Kind::Coordinate).collect();
                    let message = format!("`{text}` is not a coordinate");
                    let error = Diagnostic::error("unknown-name", message).at(*span);
                    let help = format!("choose from {}", list(&known));
                    return Err(error.help(help).suggest(text, known).into());
                }
            };
            for &part in value.parts.iter() {
                if let &Node::Coordinate(axis) = self.graph.node(part)
                    && !axes.insert(axis)
                {
                    let message = format!("`{text}` is named twice");
                    return fail("duplicate", *span, message, "remove one of the two");
                }
            }
        }
        if axes.is_empty() {
            let help = "for one trained number, write `unknown k = 1`";
            return fail("arguments", span, "a field needs an argument", help);
        }
        Ok(axes.into_iter().collect())
    }

    /// The `NAME` of a field's `network = NAME`.
    fn network_name(&self, statement: &Statement) -> Check<Option<String>> {
        const WHAT: &str = "the name of a network";
        let mut options = statement.options.iter();
        let Some(entry) = options.find(|entry| entry.key.text == "network") else {
            return Ok(None);
        };
        let e = expression_of(entry, WHAT, "small")?;
        let Some(word) = e.word() else {
            return wrong_value(entry, WHAT, "small");
        };
        let known: Vec<&str> = self.network_statements().map(|it| &*it.1.text).collect();
        if known.contains(&word.as_str()) {
            return Ok(Some(word));
        }
        if self.lost("network") {
            return Err(Fault::Known);
        }
        let error = Diagnostic::error("unknown-name", format!("no network is called `{word}`"));
        let help = format!("declare it, as in `network {word}: mlp {{ width = 16 }}`");
        Err(error.at(e.span).help(help).suggest(&word, known).into())
    }

    /// Each `network NAME: KIND`.
    fn network_statements(&self) -> impl Iterator<Item = (&Statement, &Name)> {
        (self.spec.statements.iter()).filter_map(|statement| match &statement.kind {
            StatementKind::Network { name, .. } => Some((statement, name.as_ref()?)),
            _ => None,
        })
    }

    /// Reads a `network` statement that has a name.
    pub(in crate::problem) fn named_network(
        &mut self,
        statement: &Statement,
        [name, kind]: [&Name; 2],
        settings: &mut Settings,
    ) -> Check<()> {
        let options = self.entries(&statement.options)?;
        let network =
            NetworkSettings::from_spec(&kind.text, kind.span, options).map_err(refused)?;
        let earlier = settings.networks.insert(name.text.clone(), network);
        if earlier.is_some() {
            let message = format!("the network `{}` is already stated", name.text);
            return fail("duplicate", name.span, message, "remove one of the two");
        }
        Ok(())
    }

    /// Refuses an unnamed `network` that serves no field. A wrong statement may have meant to use it.
    pub(in crate::problem) fn refuse_idle_networks(&mut self, groups: &[NetworkGroup]) {
        if !self.faults.0.is_empty() || groups.is_empty() {
            return;
        }
        for statement in &self.spec.statements {
            if matches!(statement.kind, StatementKind::Network { name: None, .. })
                && groups.iter().all(|group| group.name.is_some())
            {
                let help = "every field names another network, so remove this one";
                let message = "no field uses this network";
                self.faults
                    .add(fail("unused-option", statement.span, message, help));
            }
        }
    }
}

impl Lowering<'_> {
    /// Refuses to differentiate a field itself by a coordinate that it lacks.
    pub(in crate::problem) fn require_arguments(
        &self,
        field: &str,
        value: &Value,
        axes: &[usize],
        span: Span,
    ) -> Check<()> {
        let id = self.scope.id(field);
        let is_field = id.is_some_and(|id| self.scope.symbols[id].kind == Kind::Field)
            && self.locals.iter().all(|local| local.0 != field);
        match *self.graph.node(value.parts[0]) {
            Node::Field(index, _)
                if is_field && axes.iter().any(|&axis| self.graph.lacks(index, axis)) =>
            {
                let message = format!("`{field}` does not depend on this coordinate");
                let help = format!("write 0, or add the coordinate in `field {field}(...)`");
                fail("arguments", span, message, help)
            }
            Node::Table(ref lookup) if lookup.table.name().split('[').next() == Some(field) => {
                self.require_table_arguments(lookup, axes, span)
            }
            _ => Ok(()),
        }
    }
}
