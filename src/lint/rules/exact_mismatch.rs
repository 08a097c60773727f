//! The `exact` solution does not meet a condition. One of the two is wrong, and the reported error
//! would measure the distance to the solution of another problem. If another sign of one summand
//! would mend the condition, the warning says so.
//!
//! A residual counts from 1e-6 of its largest summand, or from 1e-3 if it holds an integral. The rule
//! is silent for observations, and for conditions that read a table, or a field or an `unknown` that
//! has no `exact`. It points at the condition, or at the `exact` statement if several fail.
//!
//! ```pde
//! time  t in [0, 1]
//! space x in [0, 1]
//! field u
//! equation u_t = u_xx
//! initial  u = sin(pi*x)
//! boundary u = 0
//! exact    u = sin(pi*x)*exp(-t)
//! ```
//!
//! Correct whichever is wrong. Here it is the rate of decay:
//!
//! ```pde
//! time  t in [0, 1]
//! space x in [0, 1]
//! field u
//! equation u_t = u_xx
//! initial  u = sin(pi*x)
//! boundary u = 0
//! exact    u = sin(pi*x)*exp(-pi^2*t)
//! ```

use std::collections::BTreeMap;

use crate::analysis::samples::{MOST_TERMS, figure};
use crate::diagnostic::{Diagnostic, Span};
use crate::lint::Subject;
use crate::lint::fix::replacing;
use crate::lint::solution::{Miss, Solution};
use crate::problem::{Term, TermKind};
use crate::syntax::{self, ast, ast::ExprKind, ast::StatementKind};

const RULE: &str = "exact-mismatch";
/// The summands of a condition whose other sign is tried.
const MOST_FLIPS: usize = 16;

pub fn check(subject: &mut Subject) -> Vec<Diagnostic> {
    let Some(mut solution) = Solution::of(&subject.problem) else {
        return Vec::new();
    };
    let is_formula = |term: &&Term| term.kind != TermKind::Observation;
    let terms = subject.problem.terms.iter().filter(is_formula);
    let terms: Vec<Term> = terms.take(MOST_TERMS).cloned().collect();
    let mut misses = BTreeMap::<Span, Vec<(&Term, Miss)>>::new();
    for term in &terms {
        if let Some(miss) = solution.miss(subject, term, &term.residuals) {
            misses.entry(miss.exact).or_default().push((term, miss));
        }
    }
    let report = |(exact, misses): (Span, Vec<(&Term, Miss)>)| {
        let (term, miss) = &misses[0];
        let (residual, size) = (figure(miss.residual), figure(miss.size));
        let (label, place) = (&term.label, &miss.place);
        let message = format!(
            "the exact solution does not meet `{label}`: the two sides differ by {residual}{place}"
        );
        let warning = Diagnostic::warning(RULE, message);
        let Some((next, _)) = misses.get(1) else {
            let warning = warning.label(format!("its largest summand reaches {size}"));
            return at_condition(subject, &mut solution, term, warning);
        };
        let more = match misses.len() - 2 {
            0 => String::new(),
            count => format!(" and {count} more"),
        };
        let warning = warning
            .at(exact)
            .label(format!("it also misses `{}`{more}", next.label));
        Some(warning.help("correct the exact solution, or the conditions that it misses"))
    };
    misses.into_iter().filter_map(report).collect()
}

fn at_condition(
    subject: &mut Subject,
    solution: &mut Solution,
    term: &Term,
    warning: Diagnostic,
) -> Option<Diagnostic> {
    let written = subject.condition(term.span)?;
    let text = subject.text;
    let mends = |flip: &Flip| {
        let (at, sign) = flip.edit;
        let (before, after) = (term.span.start..at.start, at.end..term.span.end);
        let edited = [&text[before], sign, &text[after]].concat();
        let StatementKind::Condition(condition) = &syntax::parse(&edited).0.statements.pop()?.kind
        else {
            return None;
        };
        let residuals = subject.problem.residuals_of(condition, term.kind)?;
        solution
            .miss(subject, term, &residuals)
            .is_none()
            .then_some(*flip)
    };
    let Some(Flip { summand, edit }) = flips(text, written).iter().find_map(mends) else {
        let help = "correct the condition or the exact solution; for a manufactured solution, \
                    write the data in terms of `exact(...)`";
        return Some(warning.at(written.sides()).help(help));
    };
    let words: Vec<&str> = text[summand.start..summand.end]
        .split_whitespace()
        .collect();
    let shown = words.join(" ");
    let help = format!("it would with the other sign of `{shown}`");
    let fix = replacing(format!("Change the sign of `{shown}`"), edit.0, edit.1);
    Some(warning.at(summand).help(help).fix(fix))
}

/// A summand, and the edit that changes its sign.
#[derive(Clone, Copy)]
struct Flip {
    summand: Span,
    edit: (Span, &'static str),
}

/// Those of the right side first, and outer ones before those in brackets.
fn flips(text: &str, condition: &ast::Condition) -> Vec<Flip> {
    let sign_in = |start: usize, end: usize| {
        let (offset, sign) = text[start..end].match_indices(['+', '-', '−']).next()?;
        let at = start + offset;
        Some((Span::new(at, at + sign.len()), sign == "+"))
    };
    let leading = |summand: Span| {
        let edit = match sign_in(summand.start, summand.end) {
            Some((at, false)) if at.start == summand.start => (at, ""),
            _ => (Span::new(summand.start, summand.start), "-"),
        };
        Flip { summand, edit }
    };
    // Each with whether it stands alone, as a side or an entry does.
    let mut queue =
        std::collections::VecDeque::from([(&condition.rhs, true), (&condition.lhs, true)]);
    let mut flips = Vec::new();
    while let Some((e, is_alone)) = queue.pop_front().filter(|_| flips.len() < MOST_FLIPS) {
        match &e.kind {
            ExprKind::Sum(first, rest) => {
                flips.push(leading(first.span));
                queue.push_back((first, false));
                let mut end = first.span.end;
                for (_, next) in rest {
                    flips.extend(sign_in(end, next.span.start).map(|(at, is_plus)| Flip {
                        summand: next.span,
                        edit: (at, if is_plus { "-" } else { "+" }),
                    }));
                    queue.push_back((next, false));
                    end = next.span.end;
                }
                continue;
            }
            ExprKind::Product(first, rest) => {
                queue.push_back((first, false));
                queue.extend(rest.iter().map(|(_, factor)| (factor, false)));
            }
            ExprKind::Negate(inner) => queue.push_back((inner, false)),
            ExprKind::Vector(entries) => queue.extend(entries.iter().map(|entry| (entry, true))),
            _ => {}
        }
        flips.extend(is_alone.then(|| leading(e.span)));
    }
    flips.truncate(MOST_FLIPS);
    flips
}

#[cfg(test)]
mod tests {
    use crate::lint::tests::Cases;

    const RULE: Cases = Cases::of(super::RULE);
    const LINE: Cases = RULE.after("space x in [0, 1]\nfield u\n");

    #[test]
    fn names_the_gap_and_the_place() {
        let spec = LINE.spec("equation u_xx = 2\nboundary u = 0\nexact u = x^2");
        assert_eq!(
            RULE.fires(&spec, "boundary").message,
            "the exact solution does not meet `boundary`: the two sides differ by 1 at x = 1"
        );
        RULE.fires(&spec.replace("x^2", "x^3"), "exact");
    }

    #[test]
    fn offers_the_sign_that_mends() {
        for (wrong, right) in [
            ("equation u_xx + u_x = 2*u", "equation u_xx - u_x = 2*u"),
            ("equation u_xx = -4*u", "equation u_xx = 4*u"),
            ("equation u_xx = 4*(u_x + u)", "equation u_xx = 4*(u_x - u)"),
            (
                "boundary dn(u) = 2 on x = 0",
                "boundary dn(u) = -2 on x = 0",
            ),
        ] {
            let spec = |statement| LINE.spec(&format!("{statement}\nexact u = exp(2*x)"));
            RULE.silent([&spec(right)]);
            let (mut text, fix) = (spec(wrong), RULE.fires(&spec(wrong), wrong).fix.unwrap());
            text.replace_range(fix.edits[0].0.start..fix.edits[0].0.end, &fix.edits[0].1);
            assert_eq!((text, fix.safe), (spec(right), false));
        }
    }

    #[test]
    fn finds_misses_in_any_form() {
        LINE.fires_at_marks([
            "$equation u_xx = 0\nexact u = 1e-15*x^2",
            "$equation u_xx = 2.001\nexact u = 1e9 + x^2",
            "$condition u(x = 0.5) = 1\nexact u = x",
            "$condition integral(u^2) = 1\nexact u = sin(pi*x)",
            "$equation u = x + integral(s*u(x = s), s in [0, x])\nexact u = x",
            "$equation -u_xx = a*u\nunknown a = 1\nexact a = 9\nexact u = sin(pi*x)",
        ]);
    }

    #[test]
    fn spares_rounding_quadrature_and_what_is_not_known() {
        LINE.silent([
            "boundary u = 0\nexact u = 1e20*sin(pi*x)",
            "boundary u = 0\nexact u = exp(-100*(x - 0.5)^2)",
            "equation u_xx = 0\nexact u = sin(x)^2 + cos(x)^2",
            "equation 2*x*u_x = u\nboundary u_x = 0.5\nexact u = sqrt(x)",
            "boundary u_x = 1\nexact u = abs(x)",
            "condition integral(u) = 0.3 { quadrature = 4 }\nexact u = if(x < 0.3, 1, 0)",
            "equation u = x - x^3/3 + integral(s*u(x = s), s in [0, x])\nexact u = x",
            "unknown a = 1\nequation u_x = a\nexact u = 5*x",
            "field v\nequation u_x = v\nexact u = 5*x",
            "condition u(x = 0) = 0\nexact u = 1 + x { up_to_constant = [u] }",
            "condition u_x(x = 0) = -1\nexact u = x { up_to_sign }",
        ]);
    }
}
