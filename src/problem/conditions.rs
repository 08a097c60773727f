//! `equation`, `initial` and `boundary`: each becomes a labelled term on a region.

use std::collections::BTreeSet;

use rustc_hash::{FxHashMap, FxHashSet};

use super::expression::{Lowering, agree};
use super::fault::{Check, Fault, fail, unsupported};
use super::options::refused;
use super::{Checker, Term, TermKind};
use crate::diagnostic::{Diagnostic, Span};
use crate::geometry::{Coordinate, Region, Side};
use crate::settings::TermSettings;
use crate::symbolic::{Expr, Node};
use crate::syntax::ast::{
    self, Condition, ConditionKind, ExprKind, Part, Statement, StatementKind,
};

/// A condition whose region may still depend on the other conditions.
struct Draft {
    /// For `on rest`, its region is for now the whole boundary.
    term: Term,
    fields: BTreeSet<usize>,
    /// The sides that `on` names.
    sides: Vec<Side>,
    rest: Option<Span>,
    filter: Option<(Expr, Span)>,
}

impl Checker<'_> {
    /// Without `coordinates`, the conditions are checked as far as they can be, and none is returned.
    pub(super) fn terms(&mut self, coordinates: Option<&[Coordinate]>) -> Vec<Term> {
        let conditions: Vec<_> = self
            .spec
            .statements
            .iter()
            .filter_map(as_condition)
            .collect();
        let labels = self.labels(&conditions);
        let mut drafts = Vec::new();
        for (&condition, label) in conditions.iter().zip(labels) {
            let draft = self.draft(condition, label, coordinates);
            drafts.extend(self.faults.keep(draft));
        }
        let mut terms = Vec::new();
        for (index, draft) in drafts.iter().enumerate() {
            let region = match (draft.rest, coordinates) {
                (Some(span), Some(coordinates)) => self.rest(&drafts, index, span, coordinates),
                _ => Ok(draft.term.region.clone()),
            };
            terms.extend(self.faults.keep(region).map(|region| Term {
                region,
                ..draft.term.clone()
            }));
        }
        terms
    }

    /// Those without a label are numbered by keyword, past any label that is taken.
    fn labels(&mut self, conditions: &[Written]) -> Vec<String> {
        let mut taken = FxHashSet::default();
        for label in conditions
            .iter()
            .filter_map(|written| written.condition.label.as_ref())
        {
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
        let label_of = |written: &Written| {
            if let Some(label) = &written.condition.label {
                return label.text.clone();
            }
            let keyword = &written.statement.keyword.text;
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
        conditions.iter().map(label_of).collect()
    }

    fn draft(
        &mut self,
        written: Written,
        label: String,
        coordinates: Option<&[Coordinate]>,
    ) -> Check<Draft> {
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
        let parts = self.parts(condition, kind, coordinates);
        let options = self
            .entries(&statement.options)
            .and_then(|entries| TermSettings::from_spec(entries).map_err(refused));
        // The four clauses are independent, so each reports its own fault.
        let (Some(residuals), Some((sides, rest)), Some(filter), Some(options), Some(coordinates)) = (
            self.faults.keep(residuals),
            self.faults.keep(parts),
            self.faults.keep(filter),
            self.faults.keep(options),
            coordinates,
        ) else {
            return Err(Fault::Known);
        };

        let region = match kind {
            TermKind::Equation => Ok(Region::interior(coordinates)),
            TermKind::Initial => Region::initial(coordinates).map_err(|error| {
                error.help("declare one, as in `time t in [0, 1]`; for a value at an end of space, write `boundary u = 1 on x = 0`")
            }),
            TermKind::Boundary if sides.is_empty() || rest.is_some() => Region::boundary(coordinates, &Side::all(coordinates)),
            TermKind::Boundary => Region::boundary(coordinates, &sides),
        };
        let region = self.narrow(
            region.map_err(|error| error.at(statement.keyword.span))?,
            filter,
        )?;
        let fields = (self.graph.reachable(&residuals).into_iter())
            .filter_map(|e| match self.graph.node(e) {
                Node::Field(field, _) => Some(*field),
                _ => None,
            })
            .collect();
        let TermSettings {
            weight,
            points,
            sampler,
        } = options;
        let term = Term {
            label,
            span: statement.span,
            kind,
            residuals,
            region,
            weight,
            points,
            sampler,
        };
        Ok(Draft {
            term,
            fields,
            sides,
            rest,
            filter,
        })
    }

    fn narrow(&self, region: Region, filter: Option<(Expr, Span)>) -> Check<Region> {
        match filter {
            Some((filter, span)) => Ok(region
                .filtered(&self.graph, filter)
                .map_err(|error| error.at(span))?),
            None => Ok(region),
        }
    }

    /// The sides that `on` names, and the place of its `rest`.
    fn parts(
        &mut self,
        condition: &Condition,
        kind: TermKind,
        coordinates: Option<&[Coordinate]>,
    ) -> Check<(Vec<Side>, Option<Span>)> {
        let (mut sides, mut rest) = (Vec::new(), None);
        let Some(clause) = &condition.region else {
            return Ok((sides, rest));
        };
        let misplaced = |message, help| fail("region", clause.span, message, help);
        let parts = match (&clause.value, kind) {
            (ast::Region::On(parts), TermKind::Boundary) => parts,
            (ast::Region::On(_), _) => {
                return misplaced(
                    "only a `boundary` holds `on` a side",
                    "write `boundary`, or narrow this one with `where`",
                );
            }
            (ast::Region::Between(..), _) => {
                return misplaced(
                    "only an `interface` holds `between` shapes",
                    "narrow this condition with `where`",
                );
            }
            (ast::Region::In(_), TermKind::Boundary) => {
                return misplaced(
                    "a `boundary` holds `on` a side, not `in` a shape",
                    "write `on x = 0`, or narrow it with `where`",
                );
            }
            (ast::Region::In(shape), _) if is_box(shape) => return Ok((sides, rest)),
            (ast::Region::In(_), _) => {
                return unsupported(
                    clause.span,
                    "a condition `in` a shape",
                    "narrow it with `where`",
                );
            }
        };
        for part in parts {
            match part {
                Part::Rest(span) => rest = Some(*span),
                Part::Plane { coordinate, value } => {
                    sides.push(side(self.lowering()?, coordinate, value, coordinates)?)
                }
                Part::Surface(shape) if is_box(shape) => {
                    sides.extend(Side::all(coordinates.unwrap_or_default()))
                }
                Part::Surface(shape) => {
                    let help = "name a side of the box, as in `on x = 0`, or narrow the boundary with `where`";
                    return match (&shape.kind, self.lowering()?.reads(shape)) {
                        (_, Err(Fault::Known)) => Err(Fault::Known),
                        (ExprKind::Call { .. }, _) => {
                            unsupported(shape.span, "a condition `on` a shape", help)
                        }
                        _ => fail(
                            "region",
                            shape.span,
                            "this is no part of the boundary",
                            help,
                        ),
                    };
                }
            }
        }
        Ok((sides, rest))
    }

    /// What the other `boundary` statements on the same fields do not pick with `on` or `where`.
    fn rest(
        &self,
        drafts: &[Draft],
        own: usize,
        span: Span,
        coordinates: &[Coordinate],
    ) -> Check<Region> {
        let draft = &drafts[own];
        let mut taken = Vec::new();
        for (index, other) in drafts.iter().enumerate() {
            if index == own
                || other.term.kind != TermKind::Boundary
                || other.fields.is_disjoint(&draft.fields)
            {
                continue;
            }
            match (other.rest, other.sides.is_empty()) {
                (Some(_), true) => {}
                (None, true) if other.filter.is_none() => {}
                (None, _) => taken.push(other.term.region.clone()),
                (Some(_), false) => {
                    let named = Region::boundary(coordinates, &other.sides)?;
                    taken.extend(self.narrow(named, other.filter).ok());
                }
            }
        }
        let region = Region::rest(coordinates, &draft.sides, &taken.iter().collect::<Vec<_>>());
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
        ConditionKind::Interface | ConditionKind::Condition => return None,
    };
    Some(Written {
        statement,
        condition,
        kind,
    })
}

fn is_box(shape: &ast::Expr) -> bool {
    matches!(&shape.kind, ExprKind::Name(name) if name == "box")
}

fn residuals<'a>(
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

fn filter<'a>(mut lowering: Lowering<'a>, e: &'a ast::Expr, kind: TermKind) -> Check<Expr> {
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
    lowering.condition(e)
}

fn refuse_normal(read: Option<ast::Name>, kind: TermKind) -> Check<()> {
    let Some(name) = read.filter(|_| kind != TermKind::Boundary) else {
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

/// The side that `on coordinate = value` names.
fn side<'a>(
    mut lowering: Lowering<'a>,
    coordinate: &'a ast::Expr,
    value: &'a ast::Expr,
    coordinates: Option<&[Coordinate]>,
) -> Check<Side> {
    lowering.reads(coordinate)?;
    let named = lowering.value(coordinate)?;
    let Some(axis) = lowering.axis(&named) else {
        let help = "write `on x = 0`, or `on x[1] = 0` for a vector of coordinates";
        return fail(
            "region",
            coordinate.span,
            "`on` needs a single coordinate here",
            help,
        );
    };
    let position = lowering.constant(value, "the position of a side")?;
    let place = |error: Diagnostic| error.at(coordinate.span.to(value.span)).into();
    Side::at(coordinates.ok_or(Fault::Known)?, axis, position).map_err(place)
}
