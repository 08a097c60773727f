//! Finds a field whose network uses `relu` and is differentiated twice or more. Such a network is
//! piecewise linear, so its second derivatives are 0 at every sampled point and training cannot move
//! them. It stays silent for fields that are differentiated at most once, and for `relu` in another
//! field's network.
//!
//! ```pde
//! space x in [0, 1]
//! field u
//! equation -u_xx = 1
//! boundary u = 0
//! network mlp { activation = relu }
//! ```
//!
//! Use a smooth activation, or write a first-order system.
//!
//! ```pde
//! space x in [0, 1]
//! field u
//! equation -u_xx = 1
//! boundary u = 0
//! network mlp { activation = tanh }
//! ```

use std::collections::BTreeMap;

use crate::analysis::highest::highest;
use crate::analysis::orders;
use crate::diagnostic::Diagnostic;
use crate::lint::fix::replacing;
use crate::lint::subject::option_word;
use crate::lint::{Subject, phrases};
use crate::settings::Activation;
use crate::syntax::ast::{Statement, StatementKind};

/// The networks that are looked at.
const MAX_NETWORKS: usize = 16;

pub fn check(subject: &mut Subject) -> Vec<Diagnostic> {
    let (settings, mut rough) = (&subject.problem.settings, BTreeMap::<_, Vec<usize>>::new());
    for group in &subject.problem.trial.groups {
        let network = match &group.name {
            Some(name) => settings.networks.get(name),
            None => Some(&settings.network),
        };
        if network.is_some_and(|network| network.activation == Some(Activation::Relu)) {
            let fields = rough.entry(group.name.clone()).or_default();
            fields.extend(&group.fields);
        }
    }
    let finding = |(network, fields): (Option<String>, Vec<usize>)| {
        let fields = orders::sorted(fields);
        let tops = highest(&mut subject.problem, |field| {
            fields.binary_search(&field).is_ok()
        });
        let (term, top) = (tops.into_iter().enumerate())
            .find_map(|(term, top)| Some((term, top.filter(|top| top.order >= 2)?)))?;
        let message = format!(
            "`{}` needs a derivative of order {} of the network of `{}`, but `relu` has none past the first",
            top.name, top.order, subject.problem.fields[top.output].name
        );
        let warning =
            Diagnostic::warning("rough-activation", message).help("state `activation = tanh`");
        let states_it = |statement: &Statement| match &statement.kind {
            StatementKind::Network { name, .. }
                if name.as_ref().map(|name| &name.text) == network.as_ref() =>
            {
                option_word(statement, "activation", "relu")
            }
            _ => None,
        };
        Some(match subject.spec.statements.iter().find_map(states_it) {
            Some(span) => warning.at(span).fix(replacing("Use `tanh`", span, "tanh")),
            None => warning.at(phrases::place_of(subject, term, &top.name)),
        })
    };
    rough
        .into_iter()
        .take(MAX_NETWORKS)
        .filter_map(finding)
        .collect()
}

#[cfg(test)]
mod tests {
    use crate::lint::tests::Cases;

    const RULE: Cases = Cases::of("rough-activation");
    const SHARED: Cases =
        RULE.after("space x, y in [0, 1]\nfield u, v\nnetwork mlp { activation = relu }\n");
    const OWN: Cases = RULE.after("space x in [0, 1]\nfield u\nfield k { network = small }\nnetwork small: mlp { activation = relu }\n");

    #[test]
    fn fires_past_the_first_derivative() {
        let warning = SHARED.fires("equation u_xy = v", "network");
        assert_eq!(
            warning.message,
            "`u_xy` needs a derivative of order 2 of the network of `u`, but `relu` has none past the first"
        );
        for rest in [
            "let q = u_x\nequation q_x = v_yy",
            "ansatz v = u_y\nequation v_x = 1",
            "condition integral(u_xx^2) = 1",
        ] {
            SHARED.fires(rest, "network");
        }
        OWN.fires("equation laplacian(k*u) = 1", "small");
    }

    #[test]
    fn is_silent_otherwise() {
        SHARED.silent(["equation u_x = v\nequation v_x = 1"]);
        OWN.silent(["equation div(k*grad(u)) = 1"]);
    }
}
