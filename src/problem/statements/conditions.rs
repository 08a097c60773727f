//! `equation`, `initial`, `boundary` and `interface`: each becomes a labelled term on a region.

use std::borrow::Cow;
use std::collections::BTreeSet;

use rustc_hash::{FxHashMap, FxHashSet};

use super::options::refused;
use super::regions::Placement;
use super::shapes::fields_in;
use crate::diagnostic::Span;
use crate::geometry::{Coordinate, Domain, Placed, Region};
use crate::problem::expr::lowering::{Lowering, agree};
use crate::problem::fault::{Check, Fault, fail};
use crate::problem::{Checker, Term, TermKind};
use crate::settings::TermSettings;
use crate::symbolic::Expr;
use crate::syntax::ast::{self, Condition, ConditionKind, Statement, StatementKind};

/// A condition whose region may still depend on the other conditions.
struct PendingTerm {
    /// For `on rest`, its region is for now the whole boundary.
    term: Term,
    fields: BTreeSet<usize>,
    placement: Placement,
    filter: Option<(Expr, Span)>,
}

impl PendingTerm {
    /// Whether its region is excluded from the `rest` of other statements.
    fn picks(&self) -> bool {
        let is_filtered = self.placement.rest.is_none() && self.filter.is_some();
        self.term.kind == TermKind::Boundary && (is_filtered || !self.placement.pieces().is_empty())
    }
}

impl Checker<'_> {
    /// Without `coordinates`, the conditions are checked as far as they can be, and none is returned.
    pub fn terms(&mut self, coordinates: Option<&[Coordinate]>) -> Vec<Term> {
        let conditions: Vec<_> = self
            .spec
            .statements
            .iter()
            .filter_map(as_condition)
            .collect();
        let labels = self.labels();
        let mut drafts = Vec::new();
        for &condition in &conditions {
            let label = labels[&condition.statement.span].clone();
            let draft = self.draft(condition, label, coordinates);
            drafts.extend(self.faults.keep(draft));
        }
        // The `boundary` statements that pick some part, by field.
        let mut picking: FxHashMap<usize, Vec<usize>> = FxHashMap::default();
        for (index, draft) in drafts.iter().enumerate().filter(|it| it.1.picks()) {
            for &field in &draft.fields {
                picking.entry(field).or_default().push(index);
            }
        }
        let mut terms = Vec::new();
        for (index, draft) in drafts.iter().enumerate() {
            let region = match draft.placement.rest {
                Some(span) => {
                    let Ok(domain) = self.scope.shapes.domain() else {
                        continue;
                    };
                    let others = draft.fields.iter().filter_map(|field| picking.get(field));
                    let others = BTreeSet::from_iter(others.flatten().filter(|&&it| it != index));
                    self.rest(
                        domain,
                        draft,
                        others.into_iter().map(|&it| &drafts[it]),
                        span,
                    )
                }
                None => Ok(draft.term.region.clone()),
            };
            let region = self.unless_empty(draft.term.kind, &draft.term.label, region);
            terms.extend(self.faults.keep(region).map(|region| Term {
                region,
                ..draft.term.clone()
            }));
        }
        for statement in &self.spec.statements {
            if matches!(statement.kind, StatementKind::Observe { .. }) {
                let term =
                    self.observation(statement, labels[&statement.span].clone(), coordinates);
                terms.extend(self.faults.keep(term));
            }
        }
        terms.sort_by_key(|term| term.span);
        terms
    }

    /// By the statement's place. Those without one are numbered by keyword, past any that is taken.
    fn labels(&mut self) -> FxHashMap<Span, String> {
        let statements = self.spec.statements.iter();
        let written: Vec<_> = statements
            .filter_map(|statement| match &statement.kind {
                StatementKind::Condition(condition) => Some((statement, &condition.label)),
                StatementKind::Observe { label, .. } => Some((statement, label)),
                _ => None,
            })
            .collect();
        let mut taken = FxHashSet::default();
        for label in written.iter().filter_map(|(_, label)| label.as_ref()) {
            if !taken.insert(&label.text) {
                let message = format!("the label `{}` is already used", label.text);
                self.faults.add(fail(
                    "duplicate",
                    label.span,
                    message,
                    "give each condition its own label",
                ));
            }
        }
        let mut counts = FxHashMap::default();
        let mut label_of = |statement: &Statement, label: &Option<ast::Name>| {
            if let Some(label) = label {
                return label.text.clone();
            }
            let keyword = &statement.keyword.text;
            let count = counts.entry(keyword.clone()).or_insert(0);
            loop {
                *count += 1;
                let label = if *count == 1 {
                    keyword.clone()
                } else {
                    format!("{keyword}_{count}")
                };
                if !taken.contains(&label) {
                    return label;
                }
            }
        };
        written
            .iter()
            .map(|(statement, label)| (statement.span, label_of(statement, label)))
            .collect()
    }

    fn draft(
        &mut self,
        written: Written,
        label: String,
        coordinates: Option<&[Coordinate]>,
    ) -> Check<PendingTerm> {
        let Written {
            statement,
            condition,
            kind,
        } = written;
        let residuals = residuals(self.lowering()?, condition, kind);
        let filter = condition
            .filter
            .as_ref()
            .map(|clause| Ok((filter(self.lowering()?, &clause.value, kind)?, clause.span)));
        let filter: Check<_> = filter.transpose();
        let placement = self.placement(condition, kind, statement.keyword.span);
        let options = crate::problem::trial::without_hard(&statement.options)
            .and_then(|options| self.entries(&options))
            .and_then(|entries| TermSettings::from_spec(entries).map_err(refused));
        // The four clauses are independent, so each reports its own fault.
        let (Some(residuals), Some(placement), Some(filter), Some(options), Some(coordinates)) = (
            self.faults.keep(residuals),
            self.faults.keep(placement),
            self.faults.keep(filter),
            self.faults.keep(options),
            coordinates,
        ) else {
            return Err(Fault::Known);
        };

        let fields = BTreeSet::from_iter(fields_in(&self.graph, &residuals));
        let shapes = &self.scope.shapes;
        let homes = shapes.homes(fields.iter().copied());
        let domain = shapes.domain()?;
        let region = match placement.region(domain, kind, &homes, statement.keyword.span) {
            // One empty piece among several is an error, since the region as a whole is not empty.
            Err(fault) if placement.picks_some(domain, &homes) => return Err(fault.into()),
            region => region.and_then(|region| self.narrow(region, filter)),
        };
        let region = self.unless_empty(kind, &label, region)?;
        let TermSettings {
            weight,
            points,
            batch,
            sampler,
            quadrature,
        } = options;
        let mut term = Term {
            observed: Vec::new(),
            support: crate::problem::Support::Region,
            label,
            span: statement.span,
            kind,
            residuals,
            region,
            weight,
            points,
            batch,
            sampler,
        };
        term.fix_quadrature(&mut self.graph, quadrature)?;
        let narrowed = condition.region.as_ref().map(|clause| clause.span);
        self.place_term(&mut term, narrowed, filter, coordinates)?;
        Ok(PendingTerm {
            term,
            fields,
            placement,
            filter,
        })
    }

    fn narrow(&self, region: Region, filter: Option<(Expr, Span)>) -> Placed {
        match filter {
            Some((filter, span)) => region
                .filtered(&self.graph, filter)
                .map_err(|error| error.at(span)),
            None => Ok(region),
        }
    }

    /// What the other `boundary` statements on the same fields do not pick with `on` or `where`.
    fn rest<'d>(
        &self,
        domain: &Domain,
        draft: &PendingTerm,
        others: impl Iterator<Item = &'d PendingTerm>,
        span: Span,
    ) -> Placed {
        let shapes = &self.scope.shapes;
        let homes = |draft: &PendingTerm| shapes.homes(draft.fields.iter().copied());
        let mut taken = Vec::new();
        for other in others {
            if other.placement.rest.is_none() {
                taken.push(Cow::Borrowed(&other.term.region));
                continue;
            }
            let named = domain.boundary(&other.placement.pieces(), &homes(other))?;
            taken.extend(self.narrow(named, other.filter).ok().map(Cow::Owned));
        }
        let region = domain.rest(
            &draft.placement.pieces(),
            &homes(draft),
            &taken.iter().map(Cow::as_ref).collect::<Vec<_>>(),
        );
        self.narrow(region.map_err(|error| error.at(span))?, draft.filter)
    }
}

#[derive(Clone, Copy)]
struct Written<'a> {
    statement: &'a Statement,
    condition: &'a Condition,
    kind: TermKind,
}

fn as_condition(statement: &Statement) -> Option<Written<'_>> {
    let StatementKind::Condition(condition) = &statement.kind else {
        return None;
    };
    let kind = match condition.kind {
        ConditionKind::Equation => TermKind::Equation,
        ConditionKind::Initial => TermKind::Initial,
        ConditionKind::Boundary => TermKind::Boundary,
        ConditionKind::Interface => TermKind::Interface,
        ConditionKind::Condition => TermKind::Condition,
    };
    Some(Written {
        statement,
        condition,
        kind,
    })
}

pub fn residuals<'a>(
    mut lowering: Lowering<'a>,
    condition: &'a Condition,
    kind: TermKind,
) -> Check<Vec<Expr>> {
    let Condition { lhs, rhs, .. } = condition;
    let (left, right) = match (lowering.reads(lhs), lowering.reads(rhs)) {
        (Err(Fault::Known), Err(fault)) => return Err(fault),
        (left, right) => (left?, right?),
    };
    refuse_normal(left.normal.or(right.normal), kind)?;
    let (left, right) = ((lowering.numeric(lhs)?, lhs), (lowering.numeric(rhs)?, rhs));
    let (left, right) = agree(left, right, "the two sides")?;
    let difference = left.zip(&right, |left, right| lowering.graph.sub(left, right));
    lowering.check_size(0, lhs.span.to(rhs.span))?;
    Ok(difference.parts.to_vec())
}

pub fn filter<'a>(mut lowering: Lowering<'a>, e: &'a ast::Expr, kind: TermKind) -> Check<Expr> {
    let reads = lowering.reads(e)?;
    if let Some(name) = reads.field {
        let message = format!(
            "`where` needs known quantities, but `{}` depends on a field",
            name.text
        );
        return fail(
            "not-known",
            name.span,
            message,
            "to switch on a field's value, use `if` in the condition",
        );
    }
    refuse_normal(reads.normal, kind)?;
    let test = lowering.condition(e)?;
    let test = lowering.mapped(&[test])[0];
    match lowering.graph.holds_field(test) {
        false => Ok(test),
        true => fail(
            "not-known",
            e.span,
            "`where` needs known quantities, but this coordinate moves with a field",
            "use `if` in the condition",
        ),
    }
}

fn refuse_normal(read: Option<ast::Name>, kind: TermKind) -> Check<()> {
    let Some(name) = read.filter(|_| !matches!(kind, TermKind::Boundary | TermKind::Interface))
    else {
        return Ok(());
    };
    let help = match name.text.as_str() {
        "n" => {
            "use it in a `boundary` statement; if `n` is meant as a number, declare `const n = ...`"
        }
        _ => "use it in a `boundary` statement, or write a derivative along a coordinate, as `u_x`",
    };
    let message = format!(
        "`{}` needs the normal, which exists only on a boundary",
        name.text
    );
    fail("normal", name.span, message, help)
}
