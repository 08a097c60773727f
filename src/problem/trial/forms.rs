//! `ansatz`, `positive` and `guess`.

use rustc_hash::FxHashMap;

use super::{Form, Guess, NET, Trial};
use crate::diagnostic::Span;
use crate::geometry::Coordinate;
use crate::problem::expr::arguments::{exact_argument, require_field};
use crate::problem::expr::calls::MAX_ORDER;
use crate::problem::expr::lowering::{Lowering, agree};
use crate::problem::expr::value::Value;
use crate::problem::fault::{Check, Fault, fail};
use crate::problem::names::scope::Scope;
use crate::problem::statements::options::{check_keys, flag};
use crate::problem::{Checker, Field, Term};
use crate::symbolic::{Derivative, Expr, Graph, Node, Unary};
use crate::syntax::ast::{self, Argument, ExprKind, Name, Statement, StatementKind};

/// A form that still tells `net(u)` from `u`, and may read other fields.
#[derive(Clone, Copy)]
pub struct PendingForm {
    pub form: Form,
    pub span: Span,
}

impl Checker<'_> {
    /// Fills in the forms and guesses.
    pub(in crate::problem) fn forms(
        &mut self,
        trial: &mut Trial,
        (fields, terms): (&[Field], &[Term]),
        coordinates: Option<&[Coordinate]>,
    ) {
        let mut drafts = vec![None; fields.len()];
        for statement in &self.spec.statements {
            let read = self.positive(statement, fields, &mut drafts);
            self.faults.add(read);
        }
        for statement in &self.spec.statements {
            let read = match &statement.kind {
                StatementKind::Ansatz { name, value } => {
                    self.scope.in_ansatz = true;
                    let read = self.ansatz(statement, name, value, &mut drafts);
                    self.scope.in_ansatz = false;
                    read
                }
                StatementKind::Guess { name, value } => self.guess(statement, name, value, trial),
                _ => continue,
            };
            self.faults.add(read);
        }
        if let Some(coordinates) = coordinates {
            self.hard(trial, (fields, terms), coordinates, &mut drafts);
            let resolved = resolve(&mut self.graph, &drafts, fields, coordinates);
            trial.forms = self.faults.keep(resolved).unwrap_or_default();
        }
    }

    fn positive(
        &mut self,
        statement: &Statement,
        fields: &[Field],
        drafts: &mut [Option<PendingForm>],
    ) -> Check<()> {
        let StatementKind::Field { fields: names, .. } = &statement.kind else {
            return Ok(());
        };
        if !flag(statement, "positive")? {
            return Ok(());
        }
        let span = statement.span;
        if matches!(flag(statement, "complex"), Ok(true)) {
            let message = "a complex field cannot be `positive`";
            return fail("bad-option", span, message, "remove one of the two options");
        }
        for (index, field) in fields.iter().enumerate() {
            if names.iter().all(|name| name.name.span != field.span) {
                continue;
            }
            if field.offset.is_some_and(|offset| offset <= 0.0) {
                let message = "a `positive` field needs an `offset` above 0";
                return fail("bad-option", span, message, "state a typical value");
            }
            let output = self.graph.field(NET + index, Derivative::default());
            let form = Form {
                value: self.graph.unary(Unary::Exp, output),
                positive: true,
            };
            drafts[index] = Some(PendingForm { form, span });
        }
        Ok(())
    }

    /// Each component of the field that a statement names, with what it sets that to.
    fn assigned(
        &mut self,
        statement: &Statement,
        name: &Name,
        e: &ast::Expr,
    ) -> Check<Vec<(usize, Expr)>> {
        check_keys(statement)?;
        require_field(&self.scope, &name.text, name.span)?;
        let written = ast::Expr {
            kind: ExprKind::Name(name.text.clone()),
            span: name.span,
        };
        let mut lowering = self.lowering()?;
        if let Some(read) = lowering.reads(e)?.normal {
            let message = format!(
                "`{}` needs the normal, which exists only on a boundary",
                read.text
            );
            return fail("normal", read.span, message, "write it in the coordinates");
        }
        let field = (lowering.numeric(&written)?, &written);
        let (field, value) = agree(field, (lowering.numeric(e)?, e), "the two sides")?;
        let value = match field.is_complex() {
            true => Some(value.widened(true)),
            false => value.narrowed(),
        };
        let Some(value) = value else {
            let message = format!("`{}` is real, but this is complex", name.text);
            return fail(
                "type",
                e.span,
                message,
                "take `real(...)`, or declare the field `complex`",
            );
        };
        let values = self.lowering()?.mapped(&value.parts);
        let pairs = field.parts.iter().zip(&values);
        let index = |(&leaf, &value): (&Expr, &Expr)| match *self.graph.node(leaf) {
            Node::Field(index, _) => Ok((index, value)),
            _ => Err(Fault::Known),
        };
        pairs.map(index).collect()
    }

    fn ansatz(
        &mut self,
        statement: &Statement,
        name: &Name,
        e: &ast::Expr,
        drafts: &mut [Option<PendingForm>],
    ) -> Check<()> {
        for (field, value) in self.assigned(statement, name, e)? {
            if !is_local(&self.graph, value) {
                let message = "an ansatz cannot read a value elsewhere or an integral";
                let help = "state that with a `condition`";
                return fail("ansatz", e.span, message, help);
            }
            let text = &name.text;
            match drafts[field].map(|draft| draft.form.positive) {
                Some(true) => {
                    let message = format!("`{text}` is `positive`, which is an ansatz already");
                    let help = format!("remove `positive`, and build on `exp(net({text}))`");
                    return fail("ansatz", name.span, message, help);
                }
                Some(false) => {
                    let message = format!("`{text}` already has an ansatz");
                    return fail("duplicate", name.span, message, "remove one of the two");
                }
                None => {}
            }
            let (positive, span) = (false, statement.span);
            let form = Form { value, positive };
            drafts[field] = Some(PendingForm { form, span });
        }
        Ok(())
    }

    fn guess(
        &mut self,
        statement: &Statement,
        name: &Name,
        e: &ast::Expr,
        trial: &mut Trial,
    ) -> Check<()> {
        for (field, value) in self.assigned(statement, name, e)? {
            let value = trial.at_guesses(&mut self.graph, &[value])[0];
            let value = self
                .scope
                .shapes
                .rest
                .without_fronts(&mut self.graph, value);
            if self.graph.holds_field(value) {
                let message = "a guess must be known, but this depends on a field";
                let help = "write it in the coordinates alone";
                return fail("not-known", e.span, message, help);
            }
            if trial.guesses.iter().any(|guess| guess.field == field) {
                let message = format!("`{}` already has a guess", name.text);
                return fail("duplicate", name.span, message, "remove one of the two");
            }
            let span = statement.span;
            trial.guesses.push(Guess { field, value, span });
        }
        Ok(())
    }
}

/// Whether all that is trained in an expression is read at the point itself.
pub fn is_local(graph: &Graph, e: Expr) -> bool {
    graph.joined_leaves(&[e]).is_empty()
}

/// Writes each form in the networks' outputs alone, after the forms that it reads.
fn resolve(
    graph: &mut Graph,
    drafts: &[Option<PendingForm>],
    fields: &[Field],
    coordinates: &[Coordinate],
) -> Check<Vec<Option<Form>>> {
    let mut forms: Vec<Option<Form>> = vec![None; drafts.len()];
    let mut open: Vec<(usize, PendingForm)> = (drafts.iter().enumerate())
        .filter_map(|(field, draft)| Some((field, (*draft)?)))
        .collect();
    while let Some(&(first, PendingForm { span, .. })) = open.first() {
        let mut waiting = Vec::new();
        for &(field, draft) in &open {
            let read = leaves(graph, draft.form.value);
            let is_open =
                |other: usize| other < NET && drafts[other].is_some() && forms[other].is_none();
            if read.iter().any(|leaf| is_open(leaf.1)) {
                waiting.push((field, draft));
                continue;
            }
            let mut images = FxHashMap::default();
            for (leaf, other, derivative) in read {
                let image = match forms.get(other).copied().flatten() {
                    Some(form) => {
                        (derivative.axes().iter()).fold(form.value, |e, &axis| graph.diff(e, axis))
                    }
                    None => graph.field(other % NET, derivative),
                };
                images.insert(leaf, image);
            }
            let value = graph.substitute(&[draft.form.value], |_, e| images.get(&e).copied())[0];
            check_form(
                graph,
                value,
                (field, &fields[field].name),
                coordinates,
                draft.span,
            )?;
            forms[field] = Some(Form {
                value,
                ..draft.form
            });
        }
        if waiting.len() == open.len() {
            let name = &fields[first].name;
            let message = format!("the ansatz of `{name}` reads a field that is defined by itself");
            let help = format!("for the network's output, write `net({name})`");
            return fail("cycle", span, message, help);
        }
        open = waiting;
    }
    Ok(forms)
}

fn leaves(graph: &Graph, e: Expr) -> Vec<(Expr, usize, Derivative)> {
    let leaf = |e| match graph.node(e) {
        Node::Field(field, derivative) => Some((e, *field, derivative.clone())),
        _ => None,
    };
    graph.reachable(&[e]).into_iter().filter_map(leaf).collect()
}

fn check_form(
    graph: &mut Graph,
    value: Expr,
    (field, name): (usize, &str),
    coordinates: &[Coordinate],
    span: Span,
) -> Check<()> {
    let orders = leaves(graph, value).into_iter().map(|leaf| leaf.2.order());
    if let Some(order) = orders.max().filter(|&order| order > MAX_ORDER) {
        let message = format!("this holds a derivative of order {order}; the limit is {MAX_ORDER}");
        return fail("limit", span, message, "use derivatives of lower order");
    }
    for (axis, coordinate) in coordinates.iter().enumerate() {
        if graph.lacks(field, axis) && graph.diff(value, axis) != graph.number(0.0) {
            let axis = &coordinate.name;
            let message = format!("this makes `{name}` vary with `{axis}`, which it lacks");
            let help = format!("add `{axis}` to the field's arguments");
            return fail("arguments", span, message, help);
        }
    }
    Ok(())
}

/// The field of `net(u)`, which only an ansatz may read.
pub fn net_argument<'a>(scope: &Scope, arguments: &'a [Argument], span: Span) -> Check<&'a str> {
    if !scope.in_ansatz {
        let help = "write it in the statement itself, as in `ansatz u = x*net(u)`";
        return fail("ansatz", span, "only an `ansatz` can read `net`", help);
    }
    let Some((field, at)) = exact_argument(arguments) else {
        let help = "write `net(u)`, and build on that, as in `diff(net(u), x)`";
        return fail("arguments", span, "`net` takes the name of a field", help);
    };
    require_field(scope, field, at)?;
    Ok(field)
}

impl Lowering<'_> {
    pub(in crate::problem) fn net(&mut self, arguments: &[Argument], span: Span) -> Check<Value> {
        let id = self.scope.id(net_argument(self.scope, arguments, span)?);
        let field = self.scope.value(id.ok_or(Fault::Known)?)?;
        Ok(field.map(|leaf| match *self.graph.node(leaf) {
            Node::Field(index, _) => self.graph.field(NET + index, Derivative::default()),
            _ => leaf,
        }))
    }
}
