//! The names that an expression mentions, checked without evaluating it.
//!
//! This pass sees every name once, even in a function that is never called or an empty sum, and
//! gives the order in which definitions can be evaluated.

use rustc_hash::FxHashSet;

use super::builtins::{self, Builtin, Function, Operator};
use super::scope::{Id, Kind, Meaning, Reads, Scope, Spelling, exact_key};
use crate::diagnostic::Span;
use crate::problem::expr::arguments::{
    check_arguments, exact_argument, is_named, positional, refuse_derivative_name, require_trained,
    series,
};
use crate::problem::expr::calls::check_order;
use crate::problem::expr::fourier;
use crate::problem::expr::integral::integral_arguments;
use crate::problem::expr::point_values::named_arguments;
use crate::problem::fault::{Check, Fault, fail};
use crate::problem::trial::net_argument;
use crate::syntax::ast::{self, Argument, ArgumentKind, ExprKind, Name};

const MAX_PARAMETERS: usize = 1024;

#[derive(Default)]
pub struct Mentions {
    /// Each symbol read, with the name as written.
    pub symbols: Vec<(Id, Name)>,
    /// What the built-ins in it read.
    builtins: Reads,
    /// The positions in `symbols` that stand in an integral which supplies their normal.
    on_surface: FxHashSet<usize>,
}

impl Mentions {
    pub fn of(scope: &Scope, parameters: &[Name], body: &ast::Expr) -> Check<Self> {
        if let Some(extra) = parameters.get(MAX_PARAMETERS) {
            let count = parameters.len();
            let message =
                format!("this function has {count} arguments; the limit is {MAX_PARAMETERS}");
            return fail("limit", extra.span, message, "pass a vector");
        }
        let mut scan = Scan {
            scope,
            locals: Vec::new(),
            found: Self::default(),
        };
        for parameter in parameters {
            if scan.locals.contains(&parameter.text.as_str()) {
                let message = format!("two arguments are called `{}`", parameter.text);
                return fail("duplicate", parameter.span, message, "rename one of them");
            }
            scan.bind(parameter)?;
        }
        scan.expression(body)?;
        Ok(scan.found)
    }

    /// The named shapes in a shape's definition. Its numeric arguments are checked on evaluation.
    pub fn of_shape(scope: &Scope, body: &ast::Expr) -> Self {
        Self {
            symbols: crate::problem::statements::shapes::mentioned(scope, body),
            ..Self::default()
        }
    }

    /// What the expression depends on, once the symbols in it have been checked.
    pub fn reads(&self, scope: &Scope) -> Check<Reads> {
        let mut reads = self.builtins.clone();
        for (position, (id, name)) in self.symbols.iter().enumerate() {
            let symbol = &scope.symbols[*id];
            if !symbol.sound {
                return Err(Fault::Known);
            }
            let normal = symbol
                .reads
                .normal
                .clone()
                .filter(|_| !self.on_surface.contains(&position));
            for (own, inner) in [
                (&mut reads.variable, &symbol.reads.variable),
                (&mut reads.field, &symbol.reads.field),
                (&mut reads.function, &symbol.reads.function),
                (&mut reads.normal, &normal),
            ] {
                if own.is_none() && inner.is_some() {
                    *own = Some(name.clone());
                }
            }
        }
        Ok(reads)
    }
}

struct Scan<'a> {
    scope: &'a Scope,
    /// Arguments of the function and indices of the sums around.
    locals: Vec<&'a str>,
    found: Mentions,
}

impl<'a> Scan<'a> {
    fn expression(&mut self, e: &'a ast::Expr) -> Check<()> {
        match &e.kind {
            ExprKind::Name(name) => self.name(name, e.span),
            ExprKind::Call {
                function,
                arguments,
            } => self.call(function, arguments, e.span),
            ExprKind::Apply { base, arguments } if arguments.iter().any(is_named) => {
                self.expression(base)?;
                self.elsewhere(arguments)
            }
            ExprKind::Text(_) | ExprKind::Intersection(_) | ExprKind::Apply { .. } => {
                meaningless(e)
            }
            _ => self.all(e.operands()),
        }
    }

    fn all(&mut self, items: impl IntoIterator<Item = &'a ast::Expr>) -> Check<()> {
        items.into_iter().try_for_each(|item| self.expression(item))
    }

    fn bind(&mut self, local: &'a Name) -> Check<()> {
        refuse_derivative_name(self.scope, local)?;
        self.locals.push(&local.text);
        Ok(())
    }

    fn mention(&mut self, id: Id, text: &str, span: Span) {
        let text = text.to_owned();
        self.found.symbols.push((id, Name { text, span }));
    }

    /// Notes a built-in that depends on the space coordinates.
    fn mention_space(&mut self, text: &str, span: Span, normal: bool) {
        let name = || Name {
            text: text.to_owned(),
            span,
        };
        self.found.builtins.variable.get_or_insert_with(name);
        if normal {
            self.found.builtins.normal.get_or_insert_with(name);
        }
    }

    #[inline(never)]
    fn name(&mut self, name: &str, span: Span) -> Check<()> {
        if self.locals.contains(&name) {
            return Ok(());
        }
        if let Some((base, suffix)) = name.rsplit_once('_')
            && self.locals.contains(&base)
            && self.scope.id(name).is_none()
            && let Spelling::Unique(axes) = self.scope.spell(suffix)
        {
            let message = format!("`{base}` is an argument here, and takes no suffix");
            let help = format!("write `diff({base}, {})`", self.axis_names(&axes));
            return fail("unknown-name", span, message, help);
        }
        let (id, axes) = match self.scope.meaning(name) {
            None => return Err(self.scope.unknown(name, span, false, &self.locals).into()),
            Some(Meaning::Symbol(id)) => (id, Vec::new()),
            Some(Meaning::Derivative(id, axes)) => (id, axes),
            Some(Meaning::Builtin(Builtin::Pi | Builtin::Im | Builtin::Infinity)) => return Ok(()),
            Some(Meaning::Builtin(Builtin::Identity)) => {
                self.mention_space(name, span, false);
                return Ok(());
            }
            Some(Meaning::Builtin(Builtin::Normal)) => {
                self.mention_space(name, span, true);
                return Ok(());
            }
            Some(Meaning::Builtin(Builtin::Function(function))) => {
                let message = format!("`{name}` is a function, and needs arguments");
                return fail("arguments", span, message, function.usage(name));
            }
        };
        let symbol = &self.scope.symbols[id];
        if symbol.kind == Kind::Shape {
            return Err(super::scope::shape_as_value(name, span).into());
        }
        if symbol.kind == Kind::Function {
            let message = format!("`{}` is a function, and needs arguments", symbol.name.text);
            let help = match axes.is_empty() {
                true => format!("write `{}`", self.signature(id)),
                false => format!(
                    "write `diff({}, {})`",
                    self.signature(id),
                    self.axis_names(&axes)
                ),
            };
            return fail("arguments", span, message, help);
        }
        check_order(axes.len(), span)?;
        for id in [id].into_iter().chain(axes) {
            self.mention(id, name, span);
        }
        Ok(())
    }

    fn axis_names(&self, axes: &[Id]) -> String {
        let names = axes
            .iter()
            .map(|&id| self.scope.symbols[id].name.text.as_str());
        names.collect::<Vec<_>>().join(", ")
    }

    fn parameters(&self, id: Id) -> &'a [Name] {
        let definition = self.scope.symbols[id].definition.as_deref();
        definition.map_or(&[], |definition| &definition.parameters)
    }

    fn signature(&self, id: Id) -> String {
        let names: Vec<&str> = self
            .parameters(id)
            .iter()
            .map(|name| name.text.as_str())
            .collect();
        format!("{}({})", self.scope.symbols[id].name.text, names.join(", "))
    }

    fn call(&mut self, function: &'a Name, arguments: &'a [Argument], span: Span) -> Check<()> {
        if arguments.iter().any(is_named) && self.has_places(&function.text) {
            self.name(&function.text, function.span)?;
            return self.elsewhere(arguments);
        }
        match self.callee(function, arguments, span)? {
            Some(own) if own.ranges() => self.integral(function, arguments),
            Some(Function::Sum | Function::Product) => {
                let (variable, range, body) = series(arguments).ok_or(Fault::Known)?;
                self.all([&range.lo, &range.hi])?;
                self.bind(variable)?;
                self.expression(body)?;
                self.locals.pop();
                Ok(())
            }
            Some(Function::RandomFourier) => {
                self.all(fourier::settings(arguments)?.into_iter().flatten())
            }
            Some(Function::Net) => net_argument(self.scope, arguments, span).map(drop),
            Some(Function::Exact) => self.exact(arguments, span),
            _ => self.all(arguments.iter().filter_map(positional)),
        }
    }

    /// Whether the name may be read at another point.
    fn has_places(&self, name: &str) -> bool {
        self.locals.contains(&name)
            || match self.scope.meaning(name) {
                Some(Meaning::Symbol(id)) => !matches!(
                    self.scope.symbols[id].kind,
                    Kind::Function | Kind::Const | Kind::Coordinate
                ),
                Some(Meaning::Derivative(..)) => true,
                _ => false,
            }
    }

    #[inline(never)]
    fn elsewhere(&mut self, arguments: &'a [Argument]) -> Check<()> {
        let (names, expressions) = named_arguments(self.scope, arguments)?;
        for name in names {
            self.mention(
                self.scope.id(&name.text).ok_or(Fault::Known)?,
                &name.text,
                name.span,
            );
        }
        self.all(expressions)
    }

    #[inline(never)]
    fn integral(&mut self, function: &Name, arguments: &'a [Argument]) -> Check<()> {
        let (body, over) = integral_arguments(arguments).ok_or(Fault::Known)?;
        match over.map(|over| &over.kind) {
            Some(ArgumentKind::Over { variable, interval }) => {
                self.all([&interval.lo, &interval.hi])?;
                self.bind(variable)?;
                self.expression(body)?;
                self.locals.pop();
                return Ok(());
            }
            Some(ArgumentKind::On(_)) => {
                let (first, normal) =
                    (self.found.symbols.len(), self.found.builtins.normal.clone());
                self.expression(body)?;
                self.found.builtins.normal = normal;
                self.found
                    .on_surface
                    .extend(first..self.found.symbols.len());
            }

            _ => self.expression(body)?,
        }
        self.mention_space(&function.text, function.span, false);
        Ok(())
    }

    /// Checks what is called and the form of its arguments; gives it if it is built in.
    #[inline(never)]
    fn callee(
        &mut self,
        function: &Name,
        arguments: &[Argument],
        span: Span,
    ) -> Check<Option<Function>> {
        let name = function.text.as_str();
        let not_a_function = |noun: &str| {
            let help = match builtins::find(name) {
                Some(Builtin::Function(_)) => {
                    format!("its declaration hides the built-in `{name}`; rename it")
                }
                _ => format!("for a product, write `{name}*(...)`"),
            };
            fail(
                "arguments",
                function.span,
                format!("`{name}` is {noun}, not a function"),
                help,
            )
        };
        if self.locals.contains(&name) {
            return not_a_function("an argument or an index");
        }
        let id = match self.scope.meaning(name) {
            None => return Err(self.scope.unknown(name, function.span, true, &[]).into()),
            Some(Meaning::Builtin(
                Builtin::Pi | Builtin::Im | Builtin::Infinity | Builtin::Identity,
            )) => {
                return not_a_function("a constant");
            }
            Some(Meaning::Builtin(Builtin::Normal)) => return not_a_function("the normal"),
            Some(Meaning::Builtin(Builtin::Function(builtin))) => {
                match builtin {
                    Function::RandomFourier => self.mention_space(name, function.span, false),
                    Function::Sum | Function::Product if series(arguments).is_some() => {}
                    _ if builtin.ranges() && integral_arguments(arguments).is_some() => {}
                    _ if builtin.ranges() => {
                        let message =
                            format!("`{name}` takes an expression, and may then say where");
                        return fail("arguments", span, message, builtin.usage(name));
                    }
                    Function::Sum | Function::Product => {
                        let message =
                            format!("`{name}` takes an index with its range, then a term");
                        return fail("arguments", span, message, builtin.usage(name));
                    }
                    _ => check_arguments(
                        name,
                        arguments,
                        builtin.arity(),
                        builtin.usage(name),
                        span,
                    )?,
                }
                if let Function::Operator(op) = builtin {
                    self.mention_space(name, function.span, op == Operator::NormalDerivative);
                }
                return Ok(Some(builtin));
            }
            Some(Meaning::Derivative(id, _)) => {
                self.name(name, function.span)?;
                id
            }
            Some(Meaning::Symbol(id)) => id,
        };
        match self.scope.symbols[id].kind {
            Kind::Broken => {}
            Kind::Function => {
                let count = self.parameters(id).len();
                let usage = format!("write `{}`", self.signature(id));
                check_arguments(name, arguments, (count, count), usage, span)?;
            }
            Kind::Law => {
                let message = format!("`{name}` takes no positional arguments");
                let help = format!(
                    "`{name}` alone is its value at the field's; for another, name the field, as in `{name}(T = 0.5)`"
                );
                return fail("arguments", span, message, help);
            }
            Kind::Field | Kind::Let | Kind::Table if builtins::find(name).is_none() => {
                let message = format!("`{name}` takes no positional arguments");
                let help = format!(
                    "`{name}` alone is its value at each point; for another point, name the \
                     coordinates that change, as in `{name}(x = 0)`; for a product, write `{name}*(...)`"
                );
                return fail("arguments", span, message, help);
            }
            kind => return not_a_function(kind.noun()),
        }
        self.mention(id, name, function.span);
        Ok(None)
    }

    #[inline(never)]
    fn exact(&mut self, arguments: &[Argument], span: Span) -> Check<()> {
        let Some((field, at)) = exact_argument(arguments) else {
            let help = "write `exact(u)`, and build on that, as in `diff(exact(u), x)`";
            return fail("arguments", span, "`exact` takes the name of a field", help);
        };
        require_trained(self.scope, field, at)?;
        let key = exact_key(field);
        match self.scope.id(&key) {
            Some(id) => self.mention(id, &key, span),
            None if self.scope.lost_exact => return Err(Fault::Known),
            None => {
                let message = format!("`{field}` has no exact solution");
                return fail(
                    "unknown-name",
                    span,
                    message,
                    format!("add `exact {field} = ...`"),
                );
            }
        }
        Ok(())
    }
}

#[cold]
fn meaningless(e: &ast::Expr) -> Check<()> {
    let (message, help) = match &e.kind {
        ExprKind::Apply { .. } => (
            "only a function takes positional arguments",
            "for a product, put `*` before the bracket",
        ),
        ExprKind::Text(_) => ("a string has no value", "remove the quotes"),
        _ => (
            "`&` joins shapes, not values",
            "join comparisons with `and`",
        ),
    };
    fail("type", e.span, message, help)
}
