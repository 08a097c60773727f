//! The declared names that a statement reads as it is written, before anything is folded.

use crate::problem::Problem;
use crate::problem::expr::arguments::exact_argument;
use crate::syntax::ast::{
    Argument, ArgumentKind, Entry, Expr, ExprKind, Interval, Name, Part, Region, Statement,
    StatementKind, Value,
};

#[derive(Default)]
pub struct NamesRead<'a> {
    /// Sorted, without repeats.
    pub names: Vec<&'a str>,
    /// Each `u` of an `exact(u)`.
    pub exact: Vec<&'a str>,
}

struct Reader<'a> {
    problem: &'a Problem,
    /// The arguments of a function, and the variables of the sums and integrals around.
    locals: Vec<&'a str>,
    found: NamesRead<'a>,
}

impl Problem {
    /// The declared names that a statement of the checked spec reads.
    pub fn names_read<'a>(&'a self, statement: &'a Statement) -> NamesRead<'a> {
        let mut reader = Reader {
            problem: self,
            locals: Vec::new(),
            found: NamesRead::default(),
        };
        reader.options(&statement.options);
        reader.body(&statement.kind);
        reader.found.names.sort_unstable();
        reader.found.names.dedup();
        reader.found
    }
}

impl<'a> Reader<'a> {
    fn body(&mut self, kind: &'a StatementKind) {
        use StatementKind::*;
        match kind {
            Const { name, value } => {
                self.expression(value);
                self.all(self.problem.replacement(&name.text));
            }
            Let {
                parameters, value, ..
            } => {
                self.locals
                    .extend(parameters.iter().map(|name| name.text.as_str()));
                self.expression(value);
            }
            Shape { value, .. }
            | Domain(value)
            | Ansatz { value, .. }
            | Guess { value, .. }
            | Exact { value, .. }
            | Objective { value, .. }
            | Constraint { test: value, .. }
            | Output { value, .. } => self.expression(value),
            Time(own) | Space(own) | Parameter(own) => {
                self.interval(&own.interval);
                self.all(&own.values);
                self.all(own.names.iter().flat_map(|name| &name.size));
            }
            Field { fields, shape } => {
                let sizes = fields.iter().flat_map(|it| [&it.size, &it.columns]);
                self.all(sizes.flatten().chain(shape));
            }
            Table { tables, .. } => {
                let sizes = tables.iter().flat_map(|it| [&it.size, &it.columns]);
                self.all(sizes.flatten());
                self.names(tables.iter().flat_map(|it| it.arguments.iter().flatten()));
            }
            Unknown {
                size,
                guess,
                bounds,
                ..
            } => {
                self.all(size.iter().chain([guess]));
                bounds.iter().for_each(|bounds| self.interval(bounds));
            }
            Condition(own) => {
                self.all([&own.lhs, &own.rhs]);
                self.all(own.filter.iter().map(|filter| &filter.value));
                match own.region.as_ref().map(|region| &region.value) {
                    Some(Region::In(shape)) => self.expression(shape),
                    Some(Region::On(parts)) => self.parts(parts),
                    Some(Region::Between(first, second)) => self.all([first, second]),
                    None => {}
                }
            }
            Observe { names, filter, .. } => {
                self.names(names);
                self.all(filter.iter().map(|filter| &filter.value));
            }
            Reference { names, .. } => self.names(names),
            Coordinates { .. }
            | Eigenvalue { .. }
            | SpectralReference
            | Network { .. }
            | Train { .. } => {}
        }
    }

    fn options(&mut self, entries: &'a [Entry]) {
        entries
            .iter()
            .flat_map(|entry| &entry.value)
            .for_each(|value| self.value(value));
    }

    fn value(&mut self, value: &'a Value) {
        match value {
            Value::Expr(e) => self.expression(e),
            Value::List(items, _) => items.iter().for_each(|item| self.value(item)),
            Value::Map(entries, _) => self.options(entries),
            Value::Text(_) => {}
        }
    }

    fn name(&mut self, written: &str) {
        if !self.locals.contains(&written) {
            self.found.names.extend(self.problem.names_read_by(written));
        }
    }

    fn names(&mut self, names: impl IntoIterator<Item = &'a Name>) {
        names.into_iter().for_each(|name| self.name(&name.text));
    }

    fn all(&mut self, items: impl IntoIterator<Item = &'a Expr>) {
        items.into_iter().for_each(|item| self.expression(item));
    }

    fn interval(&mut self, interval: &'a Interval) {
        self.all([&interval.lo, &interval.hi]);
    }

    fn parts(&mut self, parts: &'a [Part]) {
        for part in parts {
            match part {
                Part::Plane { coordinate, value } => self.all([coordinate, value]),
                Part::Surface(shape) => self.expression(shape),
                Part::Rest(_) => {}
            }
        }
    }

    fn expression(&mut self, e: &'a Expr) {
        match &e.kind {
            ExprKind::Name(name) => self.name(name),
            ExprKind::Apply { base, arguments } => {
                self.expression(base);
                self.arguments(arguments);
            }
            ExprKind::Call {
                function,
                arguments,
            } => {
                if function.text == "exact"
                    && self.problem.names_read_by("exact").is_empty()
                    && let Some((field, _)) = exact_argument(arguments)
                {
                    return self.found.exact.push(field);
                }
                self.name(&function.text);
                self.arguments(arguments);
            }
            _ => self.all(e.operands()),
        }
    }

    fn is_coordinate(&self, name: &Name) -> bool {
        (self.problem.coordinates.iter()).any(|axis| axis.name == name.text)
    }

    /// A variable's limits lie outside its scope, and the other arguments inside.
    fn arguments(&mut self, arguments: &'a [Argument]) {
        let outer = self.locals.len();
        for argument in arguments {
            if let ArgumentKind::Range { variable, range }
            | ArgumentKind::Over {
                variable,
                interval: range,
            } = &argument.kind
            {
                self.interval(range);
                // Fields move with a variable that is a coordinate.
                if !self.is_coordinate(variable) {
                    self.locals.push(&variable.text);
                }
            }
        }
        for argument in arguments {
            match &argument.kind {
                ArgumentKind::Positional(e) | ArgumentKind::In(e) => self.expression(e),
                ArgumentKind::Named { name, index, value } => {
                    // The key of `random_fourier(seed = 1)` is no name of the spec.
                    if self.is_coordinate(name) {
                        self.name(&name.text);
                    }
                    self.all(index.iter().chain([value]));
                }
                ArgumentKind::On(parts) => self.parts(parts),
                ArgumentKind::Over { variable, .. } => self.name(&variable.text),
                ArgumentKind::Range { .. } => {}
            }
        }
        self.locals.truncate(outer);
    }
}
