//! Finds a problem that is solved by setting every field to zero, with each `unknown` at its first
//! guess. Zero is the easiest function to learn, so training ends there. The usual causes are an
//! eigenproblem without a normalisation, and a source or data that were left out.
//!
//! The rule fires only on a proof. It stays silent for any source, data or observation that is not
//! zero, however small or narrow, for `positive` fields, and for an `ansatz` that excludes zero.
//!
//! ```pde
//! space x in [0, 1]
//! field u
//! unknown lambda = 8
//! equation -u_xx = lambda*u
//! boundary u = 0
//! ```
//!
//! Fix the size of the mode.
//!
//! ```pde
//! space x in [0, 1]
//! field u
//! unknown lambda = 8
//! equation -u_xx = lambda*u
//! boundary u = 0
//! condition integral(u^2) = 1
//! ```

use crate::analysis::reach::{ansatzes, vanishes};
use crate::diagnostic::Diagnostic;
use crate::geometry::Kind;
use crate::lint::Subject;
use crate::problem::{Support, Term, TermKind, Trial};
use crate::symbolic::{Expr, Graph, Node};

pub fn check(subject: &mut Subject) -> Vec<Diagnostic> {
    let problem = &mut subject.problem;
    let (graph, terms, trial) = (&mut problem.graph, &problem.terms, &problem.trial);
    let reads_field = |term: &&Term| {
        let nodes = graph.reachable_within(&term.residuals, |e| graph.holds_field(e));
        nodes.iter().any(|&e| graph.field_read(e).is_some())
    };
    let equations = terms.iter().filter(|term| term.kind == TermKind::Equation);
    let Some(first) = equations.chain(terms).find(reads_field).cloned() else {
        return Vec::new();
    };
    if problem.spectrum.is_some()
        || problem.goal.is_some()
        || trial.forms.iter().flatten().any(|form| form.positive)
        || !terms.iter().all(|term| is_met_by_zero(graph, trial, term))
    {
        return Vec::new();
    }
    for ansatz in ansatzes(subject.spec, &mut subject.problem) {
        let problem = &mut subject.problem;
        let term = Term {
            residuals: vec![ansatz.value],
            region: problem.home_of([ansatz.field]),
            support: Support::Region,
            ..first.clone()
        };
        if !is_met_by_zero(&mut problem.graph, &problem.trial, &term) {
            return Vec::new();
        }
    }
    let problem = &subject.problem;
    let name = &problem.fields[0].name;
    let message = match problem.fields.len() {
        1 => format!("`{name} = 0` satisfies every condition, so training will find that"),
        _ => "every condition holds when all fields are 0, so training will find that".to_owned(),
    };
    let is_steady = problem
        .coordinates
        .iter()
        .all(|axis| axis.kind != Kind::Time);
    let help = match (problem.trial.unknowns.is_empty(), is_steady) {
        (false, true) => format!(
            "for modes, declare an `eigenvalue`; or normalise, as in `condition integral({name}^2) = 1`, or add data with `observe`"
        ),
        _ => "add a source, or initial, boundary or observed values that are not 0".to_owned(),
    };
    let warning = Diagnostic::warning("trivial-solution", message);
    vec![warning.at(first.span).help(help)]
}

fn is_met_by_zero(graph: &mut Graph, trial: &Trial, term: &Term) -> bool {
    let at_zero = graph.substitute_within(&term.residuals, &mut |graph, e| match *graph.node(e) {
        Node::Unknown(index) => Some(graph.number(trial.unknowns[index].guess)),
        _ => graph.field_read(e).map(|_| Expr::ZERO),
    });
    at_zero.into_iter().all(|e| vanishes(graph, term, e))
}

#[cfg(test)]
mod tests {
    use crate::lint::tests::Cases;

    const RULE: Cases = Cases::of("trivial-solution");
    const START: Cases = RULE
        .after("space x, y in [0, 1]\nfield u\nunknown c = 8\nequation -laplacian(u) = c*sin(u)");

    #[test]
    fn zero_that_fits_fires() {
        for rest in [
            "\nboundary dn(u) + u = 0",
            "\nboundary u = 0 { hard }",
            "\nboundary u = x on x = 0",
            " + f*x\nconst f = 0",
            " + if(x > 2, 1, 0)",
            " + c - 8",
            "\nboundary u = sin(pi*x)*sin(2*pi*y)",
            "\ncondition integral(u) = 0",
            "\ncondition u(x = 0) = u(x = 1)",
            "\nansatz u = x*(1 - x)*net(u)",
            "\nfield z { complex }\nequation im*z_x = abs(z)^2*z",
            " + exp(u) - 1",
            " + norm(grad(u))",
        ] {
            START.fires(rest, "laplacian");
        }
        let found = START.fires("", "equation");
        assert_eq!(
            found.message,
            "`u = 0` satisfies every condition, so training will find that"
        );
    }

    #[test]
    fn anything_that_is_not_zero_is_silent() {
        START.silent([
            " + 1e-300",
            " + exp(-1e12*(x - 0.3)^2)",
            " + if(abs(x - 0.3) < 1e-12, 1, 0)",
            " + u/u_x",
            "\nboundary u = x",
            "\nboundary u = 1e-20*sin(x)",
            "\ncondition integral(u^2) = 1",
            "\ncondition u(x = 0.5, y = 0.5) = 1",
            "\nansatz u = x + y*net(u)",
            "\nfield h { positive }\nequation h_x = h",
            "\nfield v\nequation v = 1",
        ]);
        let rod = "time t in [0, 1]\nspace x in [0, 1]\nfield u\nequation u_t = u_xx\n";
        RULE.silent([&format!("{rod}observe u from \"data/wave_probes.csv\"")]);
    }
}
