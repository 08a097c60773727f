//! Makes one mistake at a time in each shipped spec, and counts how many `check` finds.

use std::fs;
use std::path::{Path, PathBuf};

use super::warnings;
use crate::diagnostic::{Source, Span};
use crate::spec::fixtures::{load_in, specs_in};
use crate::syntax::ast::{AddOp, ConditionKind, Expr, ExprKind, Part, Region, Spec, StatementKind};
use crate::syntax::{ast, parse};

/// A place, and the text that replaces it.
type Mutation = (Span, String);
type Mutator = fn(&str, &Spec) -> Vec<Mutation>;

const MISTAKES: [(&str, Mutator); 3] = [
    ("A condition is dropped.", dropped),
    ("One summand of an equation has the wrong sign.", flipped),
    (
        "A side is named wrongly: `on x = a` moves to the other end, or a tenth inward.",
        moved,
    ),
];

fn dropped(_: &str, spec: &Spec) -> Vec<Mutation> {
    let conditions = spec.statements.iter().filter(|statement| {
        matches!(&statement.kind, StatementKind::Condition(it) if it.kind != ConditionKind::Equation)
    });
    conditions
        .map(|statement| (statement.span, String::new()))
        .collect()
}

fn flipped(text: &str, spec: &Spec) -> Vec<Mutation> {
    fn summands(side: &Expr) -> Vec<&Expr> {
        match &side.kind {
            ExprKind::Number(0.0) => Vec::new(),
            ExprKind::Sum(first, rest) => {
                let rest = rest.iter().map(|(_, summand): &(AddOp, Expr)| summand);
                [&**first].into_iter().chain(rest).collect()
            }
            _ => vec![side],
        }
    }
    let mut mutations = Vec::new();
    for statement in &spec.statements {
        let StatementKind::Condition(it) = &statement.kind else {
            continue;
        };
        let all = [summands(&it.lhs), summands(&it.rhs)].concat();
        // The sign of a lone summand is no mistake, and those of two are the same one.
        let distinct = if all.len() <= 2 {
            all.len().saturating_sub(1)
        } else {
            all.len()
        };
        if it.kind == ConditionKind::Equation {
            let negated = |e: &&Expr| (e.span, format!("(-({}))", &text[e.span.start..e.span.end]));
            mutations.extend(all[..distinct].iter().map(negated));
        }
    }
    mutations
}

fn moved(text: &str, spec: &Spec) -> Vec<Mutation> {
    let written = |e: &Expr| &text[e.span.start..e.span.end];
    let ends = |coordinate: &Expr| {
        let is_it = |it: &ast::Declared| it.name.text == written(coordinate);
        spec.statements.iter().find_map(|it| match &it.kind {
            StatementKind::Space(it) if it.names.iter().any(is_it) => Some(&it.interval),
            _ => None,
        })
    };
    let mut mutations = Vec::new();
    for statement in &spec.statements {
        let StatementKind::Condition(it) = &statement.kind else {
            continue;
        };
        let Some(Region::On(parts)) = it.region.as_ref().map(|clause| &clause.value) else {
            continue;
        };
        for part in parts {
            if let Part::Plane { coordinate, value } = part
                && let Some(ends) = ends(coordinate)
            {
                let [here, lo, hi] = [value, &ends.lo, &ends.hi].map(written);
                let other = format!("({lo}) + ({hi}) - ({here})");
                mutations.push((value.span, format!("0.9*({here}) + 0.1*({other})")));
                mutations.push((value.span, other));
            }
        }
    }
    mutations
}

/// The kinds of finding. Errors count, save those of syntax, which would be the mutation's fault.
fn findings(path: &Path, text: &str) -> Vec<&'static str> {
    assert_eq!(parse(text).1, [], "{text}");
    let source = Source::new("mutant.pde", text);
    let found = load_in(path.parent().unwrap(), text).map(|problem| warnings(&source, &problem));
    let codes = found
        .unwrap_or_else(|errors| errors)
        .into_iter()
        .map(|found| found.code);
    // A user who sees that a name is now unused has not been told what is missing.
    codes
        .filter(|code| !["unused-name", "bad-allow"].contains(code))
        .collect()
}

/// `exact` becomes a comment, in the specs that read it nowhere else.
fn without_truth(text: &str) -> Option<String> {
    let mut blind = text.to_owned();
    for statement in parse(text).0.statements.iter().rev() {
        if matches!(statement.kind, StatementKind::Exact { .. }) {
            blind.replace_range(statement.span.start..statement.span.end, "");
        }
    }
    (!blind.contains("exact(")).then_some(blind)
}

/// "caught of made (share)". The misses are printed.
fn share(specs: &[(PathBuf, String)], mutator: Mutator) -> String {
    let (mut caught, mut made) = (0, 0);
    for (path, text) in specs {
        assert_eq!(findings(path, text), [""; 0], "{path:?}");
        for (span, replacement) in mutator(text, &parse(text).0) {
            let mutant = [&text[..span.start], &replacement, &text[span.end..]].concat();
            made += 1;
            match findings(path, &mutant).is_empty() {
                true => println!(
                    "missed in {path:?}: `{}` as `{replacement}`",
                    &text[span.start..span.end]
                ),
                false => caught += 1,
            }
        }
    }
    format!(
        "{caught} of {made} ({:.0}%)",
        100.0 * f64::from(caught) / f64::from(made)
    )
}

#[test]
fn the_docs_state_the_share_that_is_caught() {
    let specs = [specs_in("specs"), specs_in("examples")].concat();
    let blind = specs
        .iter()
        .filter_map(|(path, text)| Some((path.clone(), without_truth(text)?)));
    let blind: Vec<_> = blind.collect();
    let rows = MISTAKES.map(|(name, mutator)| {
        format!(
            "| {name} | {} | {} |\n",
            share(&specs, mutator),
            share(&blind, mutator)
        )
    });
    let page = fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/docs/lints.md")).unwrap();
    assert!(
        page.contains(&rows.concat()),
        "docs/lints.md should say:\n{}",
        rows.concat()
    );
}
