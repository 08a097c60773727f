//! Finds a problem with fewer equations than fields. Many solutions then fit. Fields of fewer
//! coordinates may be set by a `boundary` or a `condition`, so they are not counted. The rule stays
//! silent where there are observations, or conditions that hold on more than single points.
//!
//! ```pde
//! time t in [0, 1]
//! field u, v
//! equation u_t = v - u
//! initial [u, v] = [1, 0]
//! ```
//!
//! Give each field an equation.
//!
//! ```pde
//! time t in [0, 1]
//! field u, v
//! equation u_t = v - u
//! equation v_t = -u
//! initial [u, v] = [1, 0]
//! ```

use crate::diagnostic::Diagnostic;
use crate::lint::{Subject, phrases};
use crate::problem::{Term, TermKind};

pub fn check(subject: &mut Subject) -> Vec<Diagnostic> {
    let problem = &subject.problem;
    let may_fill = |term: &Term| {
        term.kind == TermKind::Observation
            || term.kind == TermKind::Condition && term.dimension() > 0
    };
    let equations = problem
        .terms
        .iter()
        .filter(|term| term.kind == TermKind::Equation);
    let residuals = Vec::from_iter(equations.flat_map(|term| term.residuals.clone()));
    let nodes = problem.graph.reachable_within(&residuals, |_| true);
    let read = Vec::from_iter(
        nodes
            .iter()
            .copied()
            .filter_map(|e| Some(problem.graph.field_read(e)?.0)),
    );
    let is_whole = |field: &usize| {
        read.contains(field)
            && (0..problem.coordinates.len()).all(|axis| !problem.graph.lacks(*field, axis))
    };
    let fields = Vec::from_iter((0..problem.fields.len()).filter(is_whole));
    if residuals.len() >= fields.len()
        || problem.terms.iter().any(may_fill)
        || problem.goal.is_some()
        || problem.trial.forms.iter().any(Option::is_some)
    {
        return Vec::new();
    }
    // Those that no equation differentiates are the likeliest to lack one.
    let is_sloped = |field: usize| {
        nodes.iter().any(|&e| {
            problem
                .graph
                .field_read(e)
                .is_some_and(|it| it.0 == field && it.1.order() > 0)
        })
    };
    let field = &problem.fields[fields
        .iter()
        .copied()
        .rfind(|&it| !is_sloped(it))
        .unwrap_or(fields[fields.len() - 1])];
    let count = phrases::counted(residuals.len(), "equation");
    let message = format!(
        "{} fields have {count}, which leaves `{}` or another free",
        fields.len(),
        field.name
    );
    let warning = Diagnostic::warning("missing-equation", message).at(field.span);
    vec![warning.help("add an equation, or `observe` data that stand in for it")]
}

#[cfg(test)]
mod tests {
    use crate::lint::tests::silent;

    #[test]
    fn a_field_of_time_alone_needs_no_equation() {
        silent(
            "missing-equation",
            "time t in [0, 1]\nspace x in [0, 1]\nfield u\nfield s(t)\nequation u_t = s*u_xx\nboundary s_t = u_x on x = 1",
        );
    }
}
