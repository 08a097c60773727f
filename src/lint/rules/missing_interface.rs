//! Finds an interface with too few conditions. A field of second order in space needs one on each
//! stretch of its border, so two materials need two between them: as a rule the value and the flux.
//! The rule stays silent for fields of odd order, and where data are observed.
//!
//! ```pde
//! space x in [0, 1]
//! shape a = interval(0, 0.5)
//! shape b = interval(0.5, 1)
//! field u in a
//! field v in b
//! equation u_xx = 0
//! equation v_xx = 0
//! boundary u = 0 on x = 0
//! boundary v = 1 on x = 1
//! interface u = v between a, b
//! ```
//!
//! Match the fluxes too.
//!
//! ```pde
//! space x in [0, 1]
//! shape a = interval(0, 0.5)
//! shape b = interval(0.5, 1)
//! field u in a
//! field v in b
//! equation u_xx = 0
//! equation v_xx = 0
//! boundary u = 0 on x = 0
//! boundary v = 1 on x = 1
//! interface u = v between a, b
//! interface dn(u) = 10*dn(v) between a, b
//! ```

use std::collections::{BTreeMap, BTreeSet};

use crate::diagnostic::Diagnostic;
use crate::geometry::Kind;
use crate::lint::{Subject, phrases};
use crate::problem::{Term, TermKind};

const POINTS: usize = 8;
const INTERFACES: usize = 32;

pub fn check(subject: &mut Subject) -> Vec<Diagnostic> {
    let (problem, graph) = (&subject.problem, &subject.problem.graph);
    let of = |kind: TermKind| problem.terms.iter().filter(move |term| term.kind == kind);
    let reads = |term: &Term| {
        graph
            .field_leaves(&term.residuals)
            .into_iter()
            .filter_map(|e| graph.field_read(e))
    };
    let mut orders = BTreeMap::<usize, usize>::new();
    for (field, derivative) in of(TermKind::Equation).flat_map(reads) {
        let order = derivative
            .axes()
            .iter()
            .filter(|&&axis| problem.coordinates[axis].kind == Kind::Space)
            .count();
        orders
            .entry(field)
            .and_modify(|it| *it = order.max(*it))
            .or_insert(order);
    }
    if of(TermKind::Observation)
        .chain(of(TermKind::Condition))
        .count()
        > 0
        || orders.values().any(|order| order % 2 == 1)
    {
        return Vec::new();
    }
    let finding = |term: &Term| {
        let points = term.fixed_sample(POINTS).ok()?;
        let borders = of(TermKind::Interface).chain(of(TermKind::Boundary));
        let here =
            Vec::from_iter(borders.filter(|other| {
                other.span == term.span || !other.region.rows_on(&points).is_empty()
            }));
        let fields: BTreeSet<usize> = here
            .iter()
            .flat_map(|it| reads(it))
            .map(|read| read.0)
            .collect();
        // A field that lives on both sides has no border here.
        let is_split = fields
            .iter()
            .any(|&field| problem.home_of([field]) != problem.home_of(fields.first().copied()));
        let has_border = |field: &&usize| problem.home_of([**field]) != problem.home_of([]);
        let need: usize = fields
            .iter()
            .filter(has_border)
            .filter_map(|field| orders.get(field))
            .map(|order| order / 2)
            .sum();
        let given: usize = here.iter().map(|it| it.residuals.len()).sum();
        let message = format!(
            "this interface has {}, and its fields need {need}",
            phrases::counted(given, "condition")
        );
        let warning = Diagnostic::warning("missing-interface", message).at(term.span);
        (is_split && given < need && here[0].span == term.span)
            .then(|| warning.help("add an `interface` for the flux, or for the value"))
    };
    of(TermKind::Interface)
        .take(INTERFACES)
        .filter_map(finding)
        .collect()
}
