use super::check;
use crate::diagnostic::{Diagnostic, Source, Span, nearest};
use crate::syntax::parse;

#[test]
fn notation_from_elsewhere() {
    check(
        "notation_from_elsewhere",
        r#"equation -u_xx == sin(pi*x)
let a = x² + 1
let a = (x + 1)⁻¹
let a = x₁
equation y'' = -y
equation u_t = u_{xx}
let a = np.sin(x)
let a = x^{2}
let a = u.*v
equation ∂u/∂t = 0
let a = |x|
let a = 1 – x
let a = if(x > 0 && x < 1, 1, 0)
const a = 1;
// a comment
% a comment
let a = 1 + \
    2
const a = 1d-3
const a = 1.2.3
const a = 1__0
const a = 1e999
const a = 0,5
reference from 'a.csv'
reference from a.csv
reference from "a.csv
"#,
    );
}

#[test]
fn missing_operators() {
    check(
        "missing_operators",
        "equation -u_xx = 2x
let a = 2π
let a = πx
let a = 2(x + 1)
let a = (x + 1)(x - 1)
let a = sin(x) cos(x)
let a = sin x
const L = 2 mm
space x in [0 1]
field u { scale = 1 offset = 2 }
const a = 1 const b = 2
",
    );
}

#[test]
fn malformed_statements() {
    check(
        "malformed_statements",
        "boundry u = 0
Equation u = 0
bc u = 0
nu = 0.1
hello
const in = 1
let a = rest + 1
const a
const = 1
const a = 1, b = 2
field u v
field
space x in (0, 1)
space x = [0, 1]
space x in [0, 1, 2]
space x in [0, 1] periodc
equation u_t + u_x
equation u = v = 0
equation u = 1 + * 2
boundary u = 0 at x = 0
boundary u = 0 on x = 0 and y = 0
boundary u = 0 where x = 0
boundary u = 0 where y > 0 on x = 0
boundary u = 0 { hard } on x = 0
boundary u = 0 on
let a = if x < 0 then 1 else 2
let a = m[1, 2]
let a = sum(i = 1..3, i)
let a = sum(i in 3, i)
let a = f(x + 1 = 2)
let a = []
domain a + b & c
domain a & b - c
reference spectrl
train adam { steps: 10 }
train adam { betas = (0.9, 0.99) }
train adam { steps = }
train adam { steps = 1, steps = 2 }
",
    );
}

#[test]
fn one_error_for_each_wrong_statement() {
    check(
        "recovery",
        "equation u_t = 0.1*(u_xx + u*(1 - u)
initial u = 1
let a = f([1,
  2)
equation -u_xx = (1
equation -u_xx = 2)
space x in [0, 1)
boundary u = 0 {
  weight = 1
  time = 2
boundry u = 0
let b = 1 +
equation -u_xx = 3
equation u_t
# a comment
  = u_xx

let c = 1

  + 2
field u
",
    );
}

#[test]
fn an_excerpt_is_short_and_printable() {
    let sum = "x + ".repeat(200);
    check(
        "excerpt",
        &format!("let a = {sum}2x + {sum}1\n\tlet b = \u{180e}1 # \u{1b}[2J\n"),
    );
}

#[test]
fn a_diagnostic_renders_without_a_place_or_past_the_end() {
    let source = Source::new("a.pde", "");
    let warning = Diagnostic::warning("code", "message").help("way out");
    assert_eq!(
        warning.render(&source, false),
        "warning[code]: message\n  help: way out\n"
    );
    assert!(
        warning
            .at(Span::new(5, 9))
            .render(&source, true)
            .contains("way out")
    );
}

#[test]
fn wrong_statements_still_tell_their_names() {
    let (spec, _) =
        parse("const a = 2b\nfeild u, k(x)\nnu = 1\nspace x, y in [0, L\nlet f(s) = s s");
    let names: Vec<_> = spec
        .broken
        .iter()
        .flat_map(|b| &b.names)
        .map(|name| &name.text)
        .collect();
    assert_eq!(names, ["a", "u", "k", "nu", "x", "y", "f"]);
}

#[test]
fn only_near_words_are_suggested() {
    let words = ["weight", "points", "t", "x"];
    assert_eq!(nearest("wieght", words), Some("weight"));
    assert_eq!(nearest("T", words), Some("t"));
    assert_eq!(nearest("y", words), None);
    assert_eq!(nearest("sampler", words), None);
}
