//! What holds for all rules, and the helpers of each rule's own tests.

use std::fs;

use super::*;
use crate::spec::fixtures::{load_in, specs_in};

/// All warnings of a spec that has no error. Data files are those of `examples/`.
#[track_caller]
pub fn lint(spec: &str) -> Vec<Diagnostic> {
    match load_in("examples", spec) {
        Ok(problem) => warnings(&Source::new("test.pde", spec), &problem),
        Err(errors) => panic!("{spec}\n{errors:#?}"),
    }
}

/// The one finding of a rule, which must point into the statement that holds `place`.
#[track_caller]
pub fn fires(rule: &str, spec: &str, place: &str) -> Diagnostic {
    let mut found = lint(spec);
    found.retain(|warning| warning.code == rule);
    assert_eq!(found.len(), 1, "{spec}\n{found:#?}");
    let (warning, parsed) = (found.remove(0), syntax::parse(spec).0);
    let statement =
        &parsed.statements[subject::statement_at(&parsed, warning.span.unwrap()).unwrap()];
    let text = &spec[statement.span.start..statement.span.end];
    assert!(
        text.contains(place) && warning.help.is_some(),
        "{spec}\n{warning:#?}"
    );
    warning
}

#[track_caller]
pub fn silent(rule: &str, spec: &str) {
    let found = lint(spec);
    assert!(
        found.iter().all(|warning| warning.code != rule),
        "{spec}\n{found:#?}"
    );
}

/// A page has a `pde` block with the fault and no other, and then one that is sound.
#[track_caller]
pub fn page_is_true(rule: &str) {
    let page = Rule::all().find(|it| it.name == rule).unwrap().page();
    let blocks = page
        .split("```pde\n")
        .skip(1)
        .map(|rest| rest.split_once("```").unwrap().0);
    assert_eq!(
        blocks.map(codes).collect::<Vec<_>>(),
        [vec![rule], vec![]],
        "{rule}"
    );
}

/// A rule, and the start that some specs share. In these, `; ` ends a line too.
pub struct Cases<'a> {
    pub rule: &'a str,
    start: &'a str,
}

impl<'a> Cases<'a> {
    pub const fn of(rule: &'a str) -> Self {
        Self { rule, start: "" }
    }

    pub const fn after(self, start: &'a str) -> Self {
        Self { start, ..self }
    }

    pub fn spec(&self, rest: &str) -> String {
        [self.start, rest].concat().replace("; ", "\n")
    }

    #[track_caller]
    pub fn fires(&self, rest: &str, place: &str) -> Diagnostic {
        fires(self.rule, &self.spec(rest), place)
    }

    /// In each text, `$` marks the line that the finding points into.
    #[track_caller]
    pub fn fires_at_marks<const N: usize>(&self, rests: [&str; N]) {
        for rest in rests {
            let marked = rest.split_once('$').unwrap().1;
            self.fires(&rest.replace('$', ""), marked.lines().next().unwrap());
        }
    }

    #[track_caller]
    pub fn silent<const N: usize>(&self, rests: [&str; N]) {
        for rest in rests {
            silent(self.rule, &self.spec(rest));
        }
    }
}

#[test]
fn every_page_is_true() {
    Rule::all().for_each(|rule| page_is_true(rule.name));
}

fn codes(spec: &str) -> Vec<&'static str> {
    lint(spec).iter().map(|warning| warning.code).collect()
}

#[test]
fn each_rule_has_a_case_that_gives_it_alone() {
    let cases = specs_in("tests/lint");
    assert_eq!(cases.len(), Rule::all().count());
    for (path, text) in cases {
        assert_eq!(codes(&text), [path.file_stem().unwrap().to_str().unwrap()]);
    }
}

#[test]
fn correct_specs_that_look_wrong_give_nothing() {
    for (path, text) in specs_in("tests/clean") {
        assert_eq!(codes(&text), [""; 0], "{path:?}");
    }
}

/// With `PDEC_BLESS` set, this writes the page.
#[test]
fn the_docs_hold_every_rules_page() {
    const HEADING: &str = "\n## The rules\n";
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/docs/lints.md");
    let found = fs::read_to_string(path).unwrap();
    let mut rules: Vec<_> = Rule::all().collect();
    rules.sort_by_key(|rule| rule.name);
    let pages = rules
        .iter()
        .map(|rule| format!("\n### {}\n\n{}", rule.name, rule.page()));
    let expected = [
        found.split_once(HEADING).unwrap().0,
        HEADING,
        &pages.collect::<String>(),
    ]
    .concat();
    match std::env::var_os("PDEC_BLESS") {
        Some(_) => fs::write(path, expected).unwrap(),
        None => assert!(found == expected, "run this test with PDEC_BLESS=1"),
    }
}

#[test]
fn an_allowance_holds_for_its_rules_and_its_statement() {
    let spec = |first: &str, second: &str| {
        format!(
            "const a = 1{first}\nconst b = (2 +{second}\n 3)\nspace x in [0, 1]\nfield u\nequation u = x"
        )
    };
    let (unused, bad) = ("unused-name", "bad-allow");
    for (first, second, expected) in [
        ("", "", vec![unused, unused]),
        (" # allow: unused-name", "", vec![unused]),
        (
            "#ALLOW:unused_name (kept, for now)",
            " # metres # allow: ill-posed, unused-name, since",
            vec![],
        ),
        (
            " # allow: ill-posed",
            " # we allow: unused-name",
            vec![unused, unused],
        ),
        (
            " # allow: unused-nmae",
            " # allow:",
            vec![unused, bad, unused, bad],
        ),
        ("\n# allow: unused-name", "", vec![unused, bad, unused]),
    ] {
        assert_eq!(codes(&spec(first, second)), expected, "{first}, {second}");
    }
}

#[test]
fn a_surplus_condition_is_not_also_a_mismatch() {
    let heat = "time t in [0, 1]\nspace x in [0, 1]\nfield u\nequation u_t = u_xx\nboundary u = 0";
    let spec = format!("{heat}\ninitial u = sin(pi*x)\ninitial u_t = 1");
    assert_eq!(codes(&spec), ["extra-initial"]);
}
