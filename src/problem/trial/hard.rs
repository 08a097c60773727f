//! `hard`: reads the conditions that are to be built into a field, and refuses those that cannot be.

use std::collections::BTreeMap;

use super::forms::{PendingForm, is_local};
use super::lifting::{Datum, Lifting};
use super::{Form, NET, Trial};
use crate::diagnostic::{Diagnostic, Span, nearest};
use crate::geometry::Coordinate;
use crate::problem::fault::{Check, Fault, fail};
use crate::problem::statements::options::flag;
use crate::problem::{Checker, Field, Term, TermKind};
use crate::symbolic::{Derivative, Expr, Graph, Node, Unary};
use crate::syntax::ast::{Entry, StatementKind};

/// A condition's options but `hard`, which shapes the solution and is no setting of a run.
pub fn without_hard(options: &[Entry]) -> Check<Vec<Entry>> {
    let others = options.iter().filter(|entry| entry.key.text != "hard");
    if let Some(Entry { key, .. }) =
        (others.clone()).find(|entry| nearest(&entry.key.text, ["hard"]).is_some())
    {
        let message = format!("unknown option `{}`", key.text);
        return fail("unknown-option", key.span, message, "did you mean `hard`?");
    }
    Ok(others.cloned().collect())
}

/// Why a condition cannot be hard.
pub fn obstacle(term: &Term, why: impl std::fmt::Display, help: &str) -> Fault {
    let message = format!("`{}` cannot be `hard`: {why}", term.label);
    Diagnostic::error("hard", message)
        .at(term.span)
        .help(help)
        .into()
}

pub const SOFTEN: &str = "remove `hard`, and the condition is a term of the loss";

impl Checker<'_> {
    pub(super) fn hard(
        &mut self,
        trial: &mut Trial,
        (fields, terms): (&[Field], &[Term]),
        coordinates: &[Coordinate],
        drafts: &mut [Option<PendingForm>],
    ) {
        let mut places: Vec<Span> = Vec::new();
        for statement in &self.spec.statements {
            if let StatementKind::Condition(_) = statement.kind {
                let on = self.faults.keep(flag(statement, "hard"));
                places.extend((on == Some(true)).then_some(statement.span));
            }
        }
        let mut data: BTreeMap<usize, Vec<Datum>> = BTreeMap::new();
        for (index, term) in terms.iter().enumerate() {
            if places.binary_search(&term.span).is_err() {
                continue;
            }
            trial.hard.push(index);
            let read = (term.residuals.iter())
                .map(|&residual| datum(&mut self.graph, term, residual, fields, drafts))
                .collect::<Check<Vec<_>>>();
            for (field, datum) in self.faults.keep(read).unwrap_or_default() {
                data.entry(field).or_default().push(datum);
            }
        }
        for (field, data) in data {
            let (span, positive) = (data[0].term.span, drafts[field].is_some());
            let built = self.built_in(trial, field, &data, coordinates);
            drafts[field] = self.faults.keep(built).map(|mut value| {
                if positive {
                    value = self.graph.unary(Unary::Exp, value);
                }
                let form = Form { value, positive };
                PendingForm { form, span }
            });
        }
    }

    fn built_in(
        &mut self,
        trial: &mut Trial,
        field: usize,
        data: &[Datum],
        coordinates: &[Coordinate],
    ) -> Check<Expr> {
        let output = self.graph.field(NET + field, Derivative::default());
        let (domain, homes) = (
            self.scope.shapes.domain()?,
            self.scope.shapes.homes([field]),
        );
        let lifting = Lifting::new(&mut self.graph, trial, field, coordinates, (domain, &homes))?;
        let (form, peaks) = lifting.form(data, output)?;
        trial.peaks = peaks;
        Ok(form)
    }
}

/// The field that `residual = 0` gives a value, and that value. For a positive field it is the logarithm.
fn datum<'a>(
    graph: &mut Graph,
    term: &'a Term,
    residual: Expr,
    fields: &[Field],
    drafts: &[Option<PendingForm>],
) -> Check<(usize, Datum<'a>)> {
    let refuse = |why: &str| Err(obstacle(term, why, SOFTEN));
    if !matches!(term.kind, TermKind::Initial | TermKind::Boundary) {
        return refuse("only an `initial` or a `boundary` condition can");
    }
    if !is_local(graph, residual) {
        return refuse("it reads a value elsewhere or an integral");
    }
    let (mut read, mut has_normal) = (Vec::new(), false);
    for e in graph.reachable(&[residual]) {
        match graph.node(e) {
            Node::Field(field, derivative) => read.push((e, *field, derivative.axes().to_vec())),
            node => has_normal |= matches!(node, Node::Normal(_)),
        }
    }
    let mut axes = read.iter().flat_map(|leaf| &leaf.2);
    match term.kind {
        TermKind::Boundary if axes.next().is_some() => {
            return refuse("it is a flux condition, and only values can be built in");
        }
        // Time is the first coordinate.
        TermKind::Initial if axes.any(|&axis| axis != 0) => {
            return refuse("it holds a derivative that is not by time");
        }
        _ if has_normal => return refuse("it reads the normal"),
        _ => {}
    }
    let &[(leaf, field, ref axes)] = &read[..] else {
        return refuse("it does not set one field, or one derivative, to known data");
    };
    let name = &fields[field].name;
    let Some(mut value) = graph.solve_for(residual, leaf) else {
        return refuse(&format!("it is not solved for `{name}`"));
    };
    match drafts[field].map(|draft| draft.form.positive) {
        Some(false) => {
            let help = "build the condition into the ansatz, or remove `hard`";
            return Err(obstacle(term, format!("`{name}` has an ansatz"), help));
        }
        Some(true) if !axes.is_empty() => {
            return refuse(&format!(
                "`{name}` is `positive`, so only its value can be built in"
            ));
        }
        Some(true) => value = graph.unary(Unary::Log, value),
        None => {}
    }
    let order = (term.kind == TermKind::Initial).then_some(axes.len());
    Ok((field, Datum { term, order, value }))
}
