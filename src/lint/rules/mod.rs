//! One file a rule. Its module comment is the rule's page, for `check --explain` and `docs/lints.md`.

mod conflicting_conditions;
mod corner_mismatch;
mod discontinuous_coefficient;
mod empty_region;
mod exact_mismatch;
mod extra_initial;
mod ill_posed;
mod low_precision;
mod may_be_nan;
mod missing_equation;
mod missing_initial;
mod missing_interface;
mod not_periodic;
mod rough_activation;
mod trivial_solution;
mod unbalanced_flux;
mod uncovered_boundary;
mod under_resolved;
mod undetermined_constant;
mod unused_name;
mod vacuous_condition;

use super::Rule;

macro_rules! rules {
    ($($module:ident = $name:literal,)+) => {
        [$(Rule {
            name: $name,
            check: $module::check,
            file: include_str!(concat!(stringify!($module), ".rs")),
        },)+]
    };
}

/// A statement that one of these finds has no effect, and the later rules do not see it.
pub const FIRST: [Rule; 2] = rules! {
    empty_region = "empty-region",
    vacuous_condition = "vacuous-condition",
};

pub const LATER: [Rule; 19] = rules! {
    unused_name = "unused-name",
    missing_equation = "missing-equation",
    missing_initial =  "missing-initial",
    extra_initial = "extra-initial",
    uncovered_boundary = "uncovered-boundary",
    missing_interface = "missing-interface",
    unbalanced_flux = "unbalanced-flux",
    conflicting_conditions =  "conflicting-conditions",
    may_be_nan = "may-be-nan",
    corner_mismatch = "corner-mismatch",
    trivial_solution = "trivial-solution",
    undetermined_constant = "undetermined-constant",
    exact_mismatch = "exact-mismatch",
    discontinuous_coefficient = "discontinuous-coefficient",
    rough_activation = "rough-activation",
    low_precision = "low-precision",
    under_resolved = "under-resolved",
    ill_posed = "ill-posed",
    not_periodic = "not-periodic",
};
