mod errors;
mod outline;

use std::fmt::Write;
use std::path::Path;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::ast::ExprKind;
use super::{MAX_NESTING, parse, parse_expression};
use crate::diagnostic::Source;

const EVERY_FORM: &str = include_str!("every_form.pde");

/// Snapshots the statements of `text` that parse, then the errors of the others.
fn check(name: &str, text: &str) {
    let (spec, errors) = parse(text);
    let source = Source::new("a.pde", text);
    let mut report = String::new();
    for statement in &spec.statements {
        writeln!(report, "{}", outline::statement(statement)).unwrap();
    }
    for error in errors {
        write!(report, "\n{}", error.render(&source, false)).unwrap();
    }
    insta::with_settings!({ prepend_module_to_snapshot => false, omit_expression => true }, {
        insta::assert_snapshot!(name, report);
    });
}

fn bracketed(text: &str) -> String {
    outline::expr(&parse_expression(text).unwrap())
}

#[test]
fn every_form() {
    check("every_form", EVERY_FORM);
}

#[test]
fn precedence() {
    for (text, meaning) in [
        ("-x^2", "(-(x ^ 2))"),
        ("2^-1*3", "((2 ^ (-1)) * 3)"),
        ("a**b^c", "(a ^ (b ^ c))"),
        ("-a*b/c", "((-a) * b / c)"),
        ("a - b*-c + +d", "(a - (b * (-c)) + d)"),
        ("f(x)^w[1]", "(f(x) ^ w[1])"),
        (
            "not a < b + 1 and c or d and not e",
            "(((not (a < (b + 1))) and c) or (d and (not e)))",
        ),
        ("a·b×π − 1e−3 ≤ 𝜋", "(((a * b * pi) - 0.001) <= pi)"),
        ("[1, .5, 2., 1E-3, 100_000]", "[1, 0.5, 2, 0.001, 100000]"),
        ("µ\u{a0}+\t𝑥 + input", "(μ + x + input)"),
    ] {
        assert_eq!(bracketed(text), meaning);
    }
}

#[test]
fn lines_go_on() {
    check(
        "lines_go_on",
        "equation u_t\r\n  = u_xx # why\r\n  - u\r\n  in steel\r\n  where x > 0\r\n  and y > 0\r\n  { hard }\r\n\
         let a = b +\n\n  # still\n  time\n\
         let c = f(\n  initial - 1,\n  time = 2\n\n  * 3\n)\n\
         ﬁeld u,\n  v\n",
    );
}

#[test]
fn spans_point_into_the_source() {
    let text =
        "# one\nconst a = 1\nboundary ν = (a +  # two\n  b)  on x = 0   where y > 0   # three";
    let (spec, _) = parse(text);
    let at = |span: crate::diagnostic::Span| &text[span.start..span.end];
    let comments: Vec<_> = spec.comments.iter().map(|span| at(*span)).collect();
    assert_eq!(comments, ["# one", "# two", "# three"]);
    let super::ast::StatementKind::Condition(condition) = &spec.statements[1].kind else {
        panic!("not a condition");
    };
    assert_eq!(at(condition.lhs.span), "ν");
    assert_eq!(at(condition.rhs.span), "(a +  # two\n  b)");
    assert_eq!(at(condition.region.as_ref().unwrap().span), "on x = 0");
    assert!(at(spec.statements[1].span).ends_with("y > 0"));
}

#[test]
fn every_encoding_gives_the_same_text() {
    let (windows, unix) = ("const ν = 1\r\nfield 𝑢\r\n", "const ν = 1\nfield 𝑢\n");
    let marked = format!("\u{feff}{windows}");
    let utf16 = |bytes: fn(u16) -> [u8; 2]| marked.encode_utf16().flat_map(bytes).collect();
    let files: [Vec<u8>; 4] = [
        windows.into(),
        marked.clone().into(),
        utf16(u16::to_le_bytes),
        utf16(u16::to_be_bytes),
    ];
    for bytes in files {
        assert_eq!(Source::decode("a", &bytes).unwrap().text, unix);
    }
    let refusal = |bytes: &[u8]| Source::decode("a", bytes).unwrap_err();
    for bytes in [
        &b"\xef\xbb\xbfa\n# \xb5m"[..],
        b"a\nb\0",
        b"\xff\xfe\n\0a",
        b"\xff\xfe\n\0\0\xd8",
    ] {
        assert!(refusal(bytes).message.contains("line 2"));
    }
    assert_eq!(refusal(&vec![b' '; (16 << 20) + 1]).code, "limit");
}

#[test]
fn nesting_is_limited() {
    let shapes = [
        ("(", ")"),
        ("[", "]"),
        ("f(", ")"),
        ("a[", "]"),
        ("-", ""),
        ("2^", ""),
        ("not ", ""),
    ];
    let costly = [
        ("f(a or b and c < d + e*", ")[1]"),
        ("f(x = ", ")"),
        ("f(on x = ", ")"),
    ];
    for (open, close) in shapes.into_iter().chain(costly) {
        let nested = |depth| format!("{}x{}", open.repeat(depth), close.repeat(depth));
        assert_eq!(parse_expression(&nested(MAX_NESTING)).err(), None, "{open}");
        for depth in [MAX_NESTING + 1, 20_000] {
            assert_eq!(
                parse_expression(&nested(depth)).unwrap_err().code,
                "limit",
                "{open}"
            );
        }
    }
    let options = format!("field u {}{}", "{ a = ".repeat(20_000), "}".repeat(20_000));
    assert_eq!(parse(&options).1[0].code, "limit");
}

#[test]
fn a_mistake_deep_in_brackets_is_found_without_backtracking() {
    let text = format!("{}x y{}", "f(a[".repeat(100), "])".repeat(100));
    assert_eq!(
        parse_expression(&text).unwrap_err().span.unwrap().start,
        400
    );
}

#[test]
fn a_long_sum_is_flat() {
    let sum = parse_expression(&vec!["x"; 1_000_000].join("+")).unwrap();
    assert!(matches!(&sum.kind, ExprKind::Sum(_, rest) if rest.len() == 999_999));
    assert!(parse_expression(&vec!["-x^2"; 10_000].join("*")).is_ok());
}

#[test]
fn shared_cases_parse() {
    let cases = Path::new(env!("CARGO_MANIFEST_DIR")).join("../shared/cases");
    if !cases.exists() {
        return eprintln!("skipped: there is no {}", cases.display());
    }
    for folder in ["clean", "data", "lint", "papers", "problems"] {
        for (path, text) in crate::spec::fixtures::specs_in(&format!("../shared/cases/{folder}")) {
            assert_eq!(parse(&text).1, [], "{}", path.display());
        }
    }
}

/// A good spec, with stretches of it replaced by pieces that the language treats specially.
fn damaged_spec() -> impl Strategy<Value = String> {
    let piece =
        r#"[-+*/^&<>=,:.()\[\]{}"'#_ \n\r0-9exπ−·²]{0,3}| (in|on|not|if|rest|let|where) |\PC"#;
    prop::collection::vec((any::<prop::sample::Index>(), 0..4usize, piece), 1..60).prop_map(
        |edits| {
            let mut text: Vec<char> = EVERY_FORM.chars().collect();
            for (place, length, piece) in edits {
                let start = place.index(text.len() - length);
                text.splice(start..start + length, piece.chars());
            }
            text.into_iter().collect()
        },
    )
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn damage_gives_errors_with_places_and_no_panic(text in damaged_spec()) {
        let (spec, errors) = parse(&text);
        prop_assert_eq!(spec.broken.len(), errors.len());
        let source = Source::new("a.pde", &text);
        for error in errors {
            let span = error.span.unwrap();
            prop_assert!(text.get(span.start..span.end).is_some_and(|marked| !marked.is_empty()));
            prop_assert!(!matches!(error.code, "internal" | "limit"), "{error:?}");
            prop_assert!(error.render(&source, false).contains("a.pde"));
        }
        for line in text.lines() {
            let _ = parse_expression(line.split_once('=').map_or(line, |(_, value)| value));
        }
    }
}
