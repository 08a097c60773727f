//! Finds `precision = f32` where its seven digits are too few: in a stage that uses `lm`, `lbfgs` or
//! `ssbroyden`, whose curvature is ill-conditioned, and in any stage if a network is differentiated
//! four times or more. The error then stalls far above what `f64` reaches. It stays silent if the
//! precision is not stated, and for high derivatives of known data.
//!
//! ```pde
//! space x in [0, 1]
//! field u
//! equation -u_xx = 1
//! boundary u = 0
//! train lm { precision = f32 }
//! ```
//!
//! State `f64`, or leave the precision out.
//!
//! ```pde
//! space x in [0, 1]
//! field u
//! equation -u_xx = 1
//! boundary u = 0
//! train lm { precision = f64 }
//! ```

use crate::analysis::highest::highest;
use crate::diagnostic::Diagnostic;
use crate::lint::fix::replacing;
use crate::lint::subject::option_word;
use crate::lint::{Subject, phrases};
use crate::settings::{Optimizer, Precision, Stage};
use crate::syntax::ast::StatementKind;

const HIGH_ORDER: usize = 4;

pub fn check(subject: &mut Subject) -> Vec<Diagnostic> {
    let stages = subject.problem.settings.stages.clone();
    let is_single = |stage: &Stage| stage.precision == Some(Precision::F32);
    if !stages.iter().any(is_single) {
        return Vec::new();
    }
    let terms = highest(&mut subject.problem, |_| true).into_iter();
    let top = terms
        .enumerate()
        .rev()
        .filter_map(|(term, top)| Some((term, top?)))
        .max_by_key(|(_, top)| top.order);
    let Some((term, top)) = top else {
        return Vec::new();
    };
    let mut statements = (subject.spec.statements.iter())
        .filter(|statement| matches!(statement.kind, StatementKind::Train { .. }));
    let mut found: Vec<Diagnostic> = Vec::new();
    for stage in stages {
        let place = statements
            .next()
            .and_then(|statement| option_word(statement, "precision", "f32"));
        let message = match stage.optimizer {
            _ if !is_single(&stage) => continue,
            optimizer @ (Optimizer::Lm | Optimizer::Lbfgs | Optimizer::Ssbroyden) => {
                format!(
                    "`{optimizer}` works with ill-conditioned curvature, for which `f32` has too few digits"
                )
            }
            _ if top.order < HIGH_ORDER => continue,
            _ => format!(
                "`{}` needs a derivative of order {}, for which `f32` has too few digits",
                top.name, top.order
            ),
        };
        let warning = Diagnostic::warning("low-precision", message).help("state `precision = f64`");
        match place {
            Some(span) => found.push(warning.at(span).fix(replacing("Use `f64`", span, "f64"))),
            None if found.iter().any(|earlier| earlier.fix.is_none()) => {}
            None => found.push(warning.at(phrases::place_of(subject, term, &top.name))),
        }
    }
    found
}

#[cfg(test)]
mod tests {
    use crate::lint::tests::Cases;

    const RULE: Cases = Cases::of("low-precision");

    const LINE: Cases =
        RULE.after("space x in [0, 1]; field u; let f = sin(x); boundary u = 0; equation ");

    #[test]
    fn fires_for_curvature_and_for_high_orders() {
        for optimizer in ["lm", "lbfgs", "ssbroyden"] {
            let rest = format!("u_xx = 1; train adam; train {optimizer} {{ precision = f32 }}");
            LINE.fires(&rest, optimizer);
        }
        let rest = "laplacian(u_xx) = 1; train adam { precision = f32 }";
        let warning = LINE.fires(rest, "adam");
        assert_eq!(
            warning.message,
            "`u_xxxx` needs a derivative of order 4, for which `f32` has too few digits"
        );
    }

    #[test]
    fn is_silent_otherwise() {
        for optimizer in ["adam", "muon", "scaled-muon", "soap", "kfac"] {
            let rest = format!("u_xxx = f_xxxx; train {optimizer} {{ precision = f32 }}");
            LINE.silent([&rest]);
        }
        LINE.silent(["u_xxxx = 1; train lm"]);
    }
}
