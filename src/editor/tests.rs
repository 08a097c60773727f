//! In each text, `$` marks the cursor.

use std::collections::BTreeSet;

use super::*;
use crate::problem::vocabulary;
use crate::settings::Choices;

const HEAD: &str = "const nu = 1/4  # viscosity\ntime t in [0, 1]\nspace x in [0, 1]\nfield u\n";
const BROKEN: &str = "const c = (1 +\nboundary u = = 0\nequation u = missing\n";

/// `tail` after the usual declarations, and the cursor.
fn spec(tail: &str) -> (String, usize) {
    let text = format!("{HEAD}{tail}");
    (text.replace('$', ""), text.find('$').unwrap())
}

fn shown(tail: &str) -> String {
    let (text, offset) = spec(tail);
    let found = hover(&text, &LoadOptions::default(), offset);
    found.map_or(String::new(), |it| {
        format!("{}\n{}", it.summary, it.code.join("\n"))
    })
}

/// The whole text, with `@` at the definition.
fn defined(tail: &str) -> Option<String> {
    let (mut text, offset) = spec(tail);
    text.insert(definition(&text, offset)?.start, '@');
    Some(text)
}

fn offered(tail: &str) -> Vec<String> {
    let (text, offset) = spec(tail);
    let items = complete(&text, offset).items.into_iter();
    items.map(|item| item.label).collect()
}

#[test]
fn hover_gives_values_and_terms_beside_broken_statements() {
    for before in ["", BROKEN] {
        assert_eq!(
            shown(&format!("{before}equation u_t = n$u*")),
            "`nu` is a constant: a scalar.\nconst nu = 1/4  # viscosity\n# nu = 0.25"
        );
        for head in ["equ$ation flow:", "equation flow$:"] {
            assert_eq!(
                shown(&format!("{before}{head} u_t + u*u_x = nu*u_xx")),
                "The term `flow` is semilinear, of degree 2.\n\
                 Φ   z1 = u, z2 = u_t, z3 = u_x, z4 = u_xx\nR   z1*z3 + z2 - nu*z4"
            );
        }
    }
    assert!(shown("const $w = [2*nu, 1e-9]").ends_with("# w[1] = 0.5\n# w[2] = 1e-9"));
    assert_eq!(
        shown("equation u_x$t"),
        "The derivative `diff(u, x, t)`.\nfield u"
    );
    assert_eq!(
        shown("let f = lo$g("),
        "The natural logarithm. Write `log(a)`.\n"
    );
    assert!(shown("const sin = 2\nlet f = si$n").ends_with("# sin = 2"));
    assert!(shown("const c = (\nlet f = c$").contains("has an error"));
    assert!(shown("bound$ary u =").contains("boundary u = 0 on x = 1"));
    for nothing in [
        "# n$u",
        "let f = \"n$u\"",
        "train adam { tim$e = 1 }",
        "let f = q$",
    ] {
        assert_eq!(shown(nothing), "", "{nothing}");
    }
}

#[test]
fn definitions_follow_scope() {
    for (tail, line) in [
        ("equation u_x$x = (", "field @u"),
        ("let g(x) = u(x$ = x)", "space @x in"),
        ("let f = sum(nu in 1..2, nu) + nu$", "const @nu"),
        ("initial u = 0 { weight = nu$ }", "const @nu"),
    ] {
        assert!(defined(tail).unwrap().contains(line), "{tail}");
    }
    for marked in [
        "let f = g$(1)\nlet @g(a) = a",
        "let g(@x) = 2*x$",
        "let g(a, @b) = a*(b$ +",
        "let f = sum(@i in 1..2, sum(i in 1..i$, i))",
        "let f = sum(i in 1..2, sum(@i in 1..i, i$))",
        "let f = integral(sin(s$), @s in [0, t])",
        "field v { network = s$ }\nnetwork @s: mlp",
        "const @µ = \nlet f = μ$",
    ] {
        assert_eq!(defined(&marked.replace('@', "")), Some(spec(marked).0));
    }
    for tail in [
        "let f = sin$(x)",
        "boundary x$: u = 0",
        "const lr = 1\ntrain adam { lr$ = 1 }",
    ] {
        assert_eq!(defined(tail), None, "{tail}");
    }
}

#[test]
fn completion_fits_the_place() {
    for (tail, present, absent) in [
        ("eq$", "equation train", "nu sin"),
        ("let f = (1 +\nbou$", "boundary nu", ""),
        (
            "equation u_t = (n$\nconst late = 1",
            "nu late u x sin pi",
            "equation rest",
        ),
        ("equation u_x$", "u_x u_xx u_xt", "u_t"),
        ("equation u_t = nu-$", "nu", "in"),
        ("let g(a) = sum(i in 1..2, $)", "a i nu", ""),
        ("let g(a) = a\nlet f = sum(i in 1..2, i) + $", "g", "a i"),
        ("boundary u = 0 $", "on where", "nu"),
        ("boundary u = 0 on $", "x rest", ""),
        ("space y in [0, 1] $", "periodic", "nu"),
        ("shape s = $", "disk box", ""),
        ("boundary u = 0 { $", "weight sampler hard", "nu lr"),
        ("equation u = 0 { weight = 1, $ }", "points", "hard"),
        ("equation u = 0 { weight = $ }", "nu", "points"),
        ("equation u = 0 { sampler = $", "sobol lhs", "nu"),
        ("observe u from \"a\" { $", "columns weight", "hard"),
        ("reference from \"a\" { at = { $", "t", "axes"),
        (
            "table k(x) from \"a\" { interpolation = $",
            "cubic nearest",
            "nu",
        ),
        ("field v { $ }", "complex network", "weight"),
        ("network s: mlp\nfield v { network = $ }", "s", "nu"),
        ("train scaled-m$", "scaled-muon lm", "nu"),
        (
            "train scaled-muon {\n  time = 60\n  $\n}",
            "newton_schulz steps",
            "betas optimizer",
        ),
        ("train lm { geodesic = $ }", "true false", "nu"),
        ("train adam { causal = { $ } }", "chunks", "lr"),
        ("network small: $", "modified-mlp", "adam"),
        ("network small: pirate { $ }", "blocks width", "sines kind"),
        ("network mlp { $ }", "depth sines", "blocks"),
        ("coordinates $", "polar", "nu"),
        ("field v # allow: unused-n$", "unused-name", "nu"),
        (
            "field v # old # allow: unused-name, $",
            "ill-posed",
            "unused-name",
        ),
    ] {
        let all = offered(tail);
        let has = |word: &str| all.iter().any(|it| it == word);
        assert!(
            present.split(' ').all(has) && !absent.split(' ').any(has),
            "{tail}: {all:?}"
        );
    }
    for tail in [
        "# a n$",
        "table k(x) from \"n$\"",
        "const n$",
        "let f = 1e3$",
        "let g(a, $",
    ] {
        assert_eq!(offered(tail), [""; 0], "{tail}");
    }
    let span = complete("train scaled-m", 14).span;
    assert_eq!(span, Span::new(6, 14));
}

#[test]
fn the_compiler_knows_every_key_on_offer() {
    for keyword in syntax::keywords() {
        let statement = syntax::example(keyword)
            .unwrap()
            .split(" {")
            .next()
            .unwrap();
        let kind = statement.split(' ').nth(1).unwrap();
        let Choices::Keys(keys) = vocabulary::options(keyword, kind, &[]) else {
            panic!("{keyword} has no list of keys");
        };
        for key in keys {
            let source = Source::new("", format!("{HEAD}{statement} {{ {key} }}"));
            let found = diagnostics(&source, &LoadOptions::default());
            let refused = |it: &Diagnostic| matches!(it.code, "unknown-option" | "unused-option");
            assert!(!found.iter().any(refused), "{keyword} {key}: {found:?}");
        }
    }
}

/// The tail after the last fix on offer.
fn fixed(tail: &str, found: Option<&'static str>) -> String {
    let (mut text, offset) = spec(tail);
    let cursor = Span::new(offset, offset);
    let found = match found {
        Some(rule) => vec![Diagnostic::warning(rule, "").at(cursor)],
        None => diagnostics(&Source::new("", &text), &LoadOptions::default()),
    };
    for (span, new) in fixes(&text, &found, cursor)
        .pop()
        .into_iter()
        .flat_map(|it| it.1.edits)
    {
        text.replace_range(span.start..span.end, &new);
    }
    text.split_off(HEAD.len())
}

#[test]
fn fixes_correct_a_word_or_allow_a_rule() {
    for (before, after) in [
        ("$equation u_t = sinn(x)", "equation u_t = sin(x)"),
        ("$equaton u_t = 0", "equation u_t = 0"),
        ("field v { $complx }", "field v { complex }"),
        ("train $adm", "train adam"),
        ("train adam { $epochs = 5 }", "train adam { steps = 5 }"),
        ("$equation u_t = (sinn)", "equation u_t = (sinn)"),
    ] {
        assert_eq!(fixed(before, None), after);
    }
    for (before, after) in [
        ("field $v\n", "field v  # allow: unused-name\n"),
        (
            "field $v,\n  w # spare",
            "field v,\n  w # spare  # allow: unused-name",
        ),
        (
            "field $v # allow: ill-posed so",
            "field v # allow: unused-name, ill-posed so",
        ),
        ("field $v # allow:", "field v # allow: unused-name"),
    ] {
        assert_eq!(fixed(before, Some("unused-name")), after);
    }
    assert_eq!(fixed("field $v", Some("bad-allow")), "field v");
}

#[test]
fn every_offset_of_a_half_written_line_has_an_answer() {
    let forms = include_str!("../syntax/tests/every_form.pde");
    let odd = [
        "{ = { = x",
        "} a = { { b",
        "= x",
        "{ x",
        "train { = a",
        ": a",
        "πx·y ) , ( in",
    ];
    for line in forms.lines().chain(odd) {
        for (offset, _) in line.match_indices("") {
            for text in [line, &line[..offset]] {
                assert_eq!(complete(text, offset).span.end, offset);
                let found = definition(text, offset);
                assert!(found.is_none_or(|it| text.get(it.start..it.end).is_some()));
            }
        }
    }
}

#[test]
fn hover_survives_the_loss_of_any_statement() {
    let whole = "const c = 2\ntime t in [0, 1]\nspace x in [0, 1]\nspace y in [0, c]\nfield u\n\
        field w[2]\nunknown D = 1\nunknown E = c\nequation u_t = D*x*u_xx + E*y + div(w)\n\
        boundary dn(u) = dot(w, n)\ncondition integral(u) = u(x = 0, y = 0)\n";
    for (end, _) in whole.match_indices('\n') {
        for fault in [" +", " { nonsense }", "0"] {
            let text = format!("{}{fault}{}", &whole[..end], &whole[end..]);
            for keyword in ["equation", "boundary", "condition"] {
                let offset = text.find(keyword).unwrap();
                assert!(
                    hover(&text, &LoadOptions::default(), offset).is_some(),
                    "{text}"
                );
            }
        }
    }
}

#[test]
fn both_highlighters_list_the_words_of_the_compiler() {
    let predefined = |is_function| {
        let all = vocabulary::predefined().filter(|it| it.is_function == is_function);
        all.map(|it| it.name)
            .filter(|it| !syntax::RESERVED.contains(it))
            .collect()
    };
    let lists: [BTreeSet<&str>; 4] = [
        syntax::keywords().collect(),
        syntax::RESERVED.into(),
        predefined(true),
        predefined(false),
    ];
    for file in [
        include_str!("../../editors/vscode/pde.tmLanguage.json"),
        include_str!("../../editors/nvim/syntax/pde.vim"),
    ] {
        let groups: Vec<BTreeSet<_>> = (file.split(['(', ')']))
            .map(|group| group.split('|').collect())
            .collect();
        for list in &lists {
            assert!(
                groups.contains(list),
                "a highlighter lacks the group {list:?}"
            );
        }
    }
}
