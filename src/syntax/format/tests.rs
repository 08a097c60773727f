use super::format;
use crate::random::Random;
use crate::spec::fixtures::specs_in;
use crate::syntax::{parse, tokens};

const EVERY_FORM: &str = include_str!("../tests/every_form.pde");

#[track_caller]
fn check(text: &str, expected: &str) {
    assert_eq!(format(text).unwrap(), expected);
    assert_eq!(format(expected).unwrap(), expected);
}

#[test]
fn house_style() {
    check(
        "\n\n  # Burgers \nconst nu=0.01 / pi#m\nconst Re = 1_0.E+2 # one\ntime t in[ 0,1 ]\nspace x in [ - 1,1]periodic\n\
         domain  box-hole\nfield u{complex}\n\n\n\nequation u_t+u * u_x=nu*u_xx\n# why\ninitial u=-sin (pi*x){weight=100}\n\
         boundary a :u=0{ }\n\ntrain scaled-muon{time=90s,a=[x-y,x-1]}\ntrain lm {steps=2^ -1}",
        "# Burgers
const nu = 0.01/pi   #m
const Re = 1_0.E+2   # one
time  t in [0, 1]
space x in [-1, 1] periodic
domain box - hole
field u { complex }

equation u_t + u*u_x = nu*u_xx
# why
initial  u = -sin(pi*x)   { weight = 100 }
boundary a: u = 0         {}

train scaled-muon { time = 90s, a = [x-y, x - 1] }
train lm          { steps = 2^-1 }
",
    );
    check(
        "equation-(( a ))=- -b+sum(i in 1. .. .5,if (not-i<2,1,2))+sum(i in 1 .. 2,i)",
        "equation -((a)) = - -b + sum(i in 1. .. .5, if(not -i < 2, 1, 2)) + sum(i in 1..2, i)\n",
    );
    check(" \n", "");
    check("#a\r\n\r\n\r\n#b", "#a\n\n#b\n");
}

#[test]
fn broken_rows_line_up() {
    let tidy = "shape holes = a +
              b
            - c
exact w = 2*[y,   # first
             # second
             x]

boundary u =
    1
         on x = 0
network mlp {
    width = 16

    fourier = { scale = 2,
                size = 8 }
}
";
    let flat: Vec<_> = tidy.lines().map(str::trim_start).collect();
    check(&flat.join("\n"), tidy);
}

#[test]
fn a_syntax_error_is_reported() {
    let text = "field u\nequation u = (1\n";
    assert_eq!(format(text).unwrap_err(), parse(text).1);
}

#[test]
fn a_long_row_does_not_widen_the_others() {
    let text = format!(
        "let a = {}f({}1) #\n",
        "1+".repeat(2000),
        "1,#\n".repeat(2000)
    );
    assert!(format(&text).unwrap().len() < 4 * text.len());
}

fn shipped() -> Vec<(std::path::PathBuf, String)> {
    [specs_in("examples"), specs_in("specs")].concat()
}

#[test]
fn shipped_specs_are_formatted() {
    for (name, text) in shipped() {
        assert!(format(&text).unwrap() == text, "run `pdec fmt` on {name:?}");
    }
}

/// The tree without its spans, and the spelling of each token and comment.
fn content(text: &str) -> (String, Vec<&str>, Vec<&str>) {
    let (spec, errors) = parse(text);
    assert_eq!(errors, [], "{text}");
    let tree = format!("{:?}", spec.statements);
    let parts = tree.split("Span { start");
    let tree = parts.map(|part| part.split_once('}').map_or(part, |(_, rest)| rest));
    let (tokens, comments) = tokens::scan(text);
    let comments = comments.iter().map(|c| text[c.start..c.end].trim_end());
    let tokens = tokens.iter().map(|token| token.text);
    (tree.collect(), tokens.collect(), comments.collect())
}

/// Whether `text` parses. If so, it must keep its content and come to rest in one pass.
fn is_kept(text: &str) -> bool {
    let Ok(formatted) = format(text) else {
        return false;
    };
    assert_eq!(content(&formatted), content(text), "{text}");
    assert_eq!(format(&formatted).unwrap(), formatted, "{text}");
    assert!(formatted.lines().all(|row| row == row.trim_end()), "{text}");
    true
}

fn pick<'a>(random: &mut Random, choices: &[&'a str]) -> &'a str {
    choices[random.below(choices.len())]
}

/// `text` with other white space, and with line breaks and comments where a statement goes on.
fn scattered(text: &str, random: &mut Random) -> String {
    const BREAKS: [&str; 5] = ["\n", " #é {\n\t", "\r\n", "\n\n\n", "\n # \"own \n  "];
    let tokens = tokens::scan(text).0;
    let mut out = tokens[0].text.to_owned();
    for pair in tokens.windows(2) {
        let [previous, token] = [pair[0], pair[1]];
        let wordy = |token: tokens::Token| token.text.contains(char::is_alphanumeric);
        let hyphen = token.touches_previous() && (previous.text == "-" || token.text == "-");
        let goes_on =
            previous.is_operator() || matches!(previous.text, "," | "=" | "(" | "[" | "{");
        let leads = token.is_operator() || matches!(token.text, "=" | "on" | ")" | "]" | "}");
        out.push_str(match random.below(8) {
            _ if token.starts_line() => pick(random, &BREAKS[..3]),
            _ if hyphen => "",
            _ if wordy(previous) && wordy(token) => ["\t ", ""][token.touches_previous() as usize],
            0 if goes_on => pick(random, &BREAKS),
            0 if leads => pick(random, &BREAKS[..3]),
            _ if previous.is_operator() && token.is_operator() => " ",
            _ => pick(random, &["", " ", "   ", "\u{a0}"]),
        });
        out.push_str(token.text);
    }
    out
}

#[test]
fn scattered_specs_keep_their_content() {
    let mut random = Random::new(1);
    let mut texts: Vec<_> = shipped().into_iter().map(|spec| spec.1).collect();
    texts.extend(vec![EVERY_FORM.to_owned(); 10]);
    assert!(texts.iter().all(|text| is_kept(text)));
    let kept = texts
        .iter()
        .filter(|text| is_kept(&scattered(text, &mut random)));
    let kept = kept.count();
    assert!(kept * 10 > texts.len() * 8, "only {kept} parse");
}

fn expression(random: &mut Random, depth: usize) -> String {
    const ATOMS: [&str; 10] = [
        "x", "e", "ν", "π", "1.", ".5", "1e-3", "2", "time", "initial",
    ];
    const FORMS: [&str; 18] = [
        "@ + @",
        "@ - @",
        "@ − @",
        "@ * @",
        "@ · @",
        "@ / @",
        "@ ^ @",
        "@ ** @",
        "- @",
        "+ @",
        "(@)",
        "[@, @,]",
        "f(@, x = @)",
        "w[@](x = @)",
        "(a & (@))",
        "sum(i in @ .. @, @)",
        "if(not @ <= @ or @ > @, @, @)",
        "mean(@, on x = @, rest)",
    ];
    if depth == 0 {
        return pick(random, &ATOMS).to_owned();
    }
    let mut parts = pick(random, &FORMS).split('@');
    let first = parts.next().unwrap().to_owned();
    parts.fold(first, |text, part| {
        let depth = random.below(depth);
        text + &expression(random, depth) + part
    })
}

#[test]
fn generated_expressions_keep_their_content() {
    let mut random = Random::new(2);
    let mut kept = 0;
    for _ in 0..300 {
        let [a, b, c] = [3, 4, 2].map(|depth| expression(&mut random, depth));
        let text = format!("equation {a} = {b} {{ weight = {c}, hard }}");
        kept += usize::from(is_kept(&scattered(&text, &mut random)));
    }
    assert!(kept > 250, "only {kept} parse");
}
