//! The planner carries as few channels as each equation allows.

use super::{FLOW, LINE, PLANE, RING, load};
use crate::compile;

/// Counts the channels of the first term.
fn check(spec: &str, expected: usize) {
    let problem = load(spec);
    let channels = compile::channels(&problem, &problem.terms[0]).unwrap();
    assert_eq!(channels.len(), expected, "{channels:?}");
}

#[test]
fn burgers_and_allen_cahn() {
    check(&format!("{LINE}equation u_t + u*u_x = 0.01*u_xx"), 3);
    check(&format!("{RING}equation u_t = 1e-4*u_xx + 5*(u - u^3)"), 3);
}

#[test]
fn wave() {
    check(&format!("{LINE}equation u_tt = 4*u_xx"), 4);
}

#[test]
fn navier_stokes() {
    check(FLOW, 4);
}

#[test]
fn biharmonic() {
    check(
        &format!("{PLANE}equation u_xxxx + 2*u_xxyy + u_yyyy = 1"),
        9,
    );
}

#[test]
fn poisson_in_a_hundred_dimensions() {
    check(
        "space x[100] in [0, 1]\nfield u\nequation laplacian(u) = 1",
        102,
    );
}
