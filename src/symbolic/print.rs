//! Expressions as text in a spec's syntax, and as LaTeX, with no more brackets than they need.

use super::{Binary, Expr, Graph, Node, Unary};

/// Bytes after which the rest becomes an ellipsis: shared nodes can make the text exponentially long.
const MAX_LENGTH: usize = 1 << 20;

impl Graph {
    /// `e` as a spec would write it. `names` spells coordinates, normals, fields and inputs.
    pub fn print(&self, e: Expr, names: impl Fn(&Node) -> String) -> String {
        Printer {
            graph: self,
            names: &names,
            latex: false,
        }
        .write(e)
    }

    /// `e` as LaTeX for math mode. `names` gives LaTeX too; see [`latex_name`].
    pub fn latex(&self, e: Expr, names: impl Fn(&Node) -> String) -> String {
        Printer {
            graph: self,
            names: &names,
            latex: true,
        }
        .write(e)
    }
}

/// How tightly a form binds, from loose to tight.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Level {
    Or,
    And,
    Not,
    Comparison,
    Sum,
    Negative,
    Product,
    Power,
    Atom,
}

enum Piece {
    /// In brackets if it binds more loosely than the level.
    Operand(Expr, Level),
    Text(String),
    /// An operator or separator, which goes when the operand after it is cut off.
    Infix(&'static str),
    /// Written even after the text is cut off, so that brackets stay balanced.
    Bracket(&'static str),
}

use Piece::{Bracket, Infix, Operand, Text};

struct Printer<'a> {
    graph: &'a Graph,
    names: &'a dyn Fn(&Node) -> String,
    latex: bool,
}

impl Printer<'_> {
    fn write(&self, root: Expr) -> String {
        let mut out = String::new();
        let mut stack = vec![Operand(root, Level::Or)];
        let mut cut_off = false;
        while let Some(piece) = stack.pop() {
            match piece {
                Bracket(text) => out.push_str(text),
                _ if cut_off => {}
                Infix(text) => out.push_str(text),
                Text(text) => out.push_str(&text),
                Operand(..) if out.len() > MAX_LENGTH => {
                    out.push_str(self.either("…", r"\dots "));
                    cut_off = true;
                }
                Operand(e, least) => {
                    let (level, pieces) = self.form(e);
                    if level < least {
                        out.push_str(self.either("(", r"\left("));
                        stack.push(Bracket(self.either(")", r"\right)")));
                    }
                    stack.extend(pieces.into_iter().rev());
                }
            }
        }
        out
    }

    fn either(&self, text: &'static str, latex: &'static str) -> &'static str {
        if self.latex { latex } else { text }
    }

    fn form(&self, e: Expr) -> (Level, Vec<Piece>) {
        let any = |e| Operand(e, Level::Or);
        let infix =
            |level, a, op, b, right| (level, vec![Operand(a, level), Infix(op), Operand(b, right)]);
        match *self.graph.node(e) {
            Node::Number(value) => self.number(value),
            Node::Named(ref name, _) => (
                Level::Atom,
                vec![Text(if self.latex {
                    latex_name(name)
                } else {
                    name.clone()
                })],
            ),
            Node::Add(..) | Node::Sub(..) => self.sum(e),
            Node::Neg(_) | Node::Mul(..) => self.signed(self.graph.coefficient(e)),
            Node::Div(a, b) if self.latex => (
                Level::Product,
                vec![
                    Bracket(r"\frac{"),
                    any(a),
                    Bracket("}{"),
                    any(b),
                    Bracket("}"),
                ],
            ),
            Node::Div(a, b) => infix(Level::Product, a, "/", b, Level::Power),
            Node::Powi(a, exponent) => self.power(a, Text(exponent.to_string())),
            Node::Binary(Binary::Pow, a, b) => self.power(
                a,
                Operand(b, if self.latex { Level::Or } else { Level::Power }),
            ),
            Node::Unary(Unary::Not, a) => (
                Level::Not,
                vec![
                    Infix(self.either("not ", r"\lnot ")),
                    Operand(a, if self.latex { Level::Atom } else { Level::Not }),
                ],
            ),
            Node::Unary(Unary::Sqrt, a) if self.latex => {
                (Level::Atom, vec![Bracket(r"\sqrt{"), any(a), Bracket("}")])
            }
            Node::Unary(Unary::Abs, a) if self.latex => (
                Level::Atom,
                vec![Bracket(r"\left|"), any(a), Bracket(r"\right|")],
            ),
            Node::Unary(op, _) => self.call(op.name(), e),
            Node::Binary(Binary::Atan2, ..) => self.call("atan2", e),
            Node::Binary(Binary::Min, ..) => self.call("min", e),
            Node::Binary(Binary::Max, ..) => self.call("max", e),
            Node::Binary(Binary::Mod, ..) => self.call("mod", e),
            Node::Binary(Binary::Less, a, b) => infix(Level::Comparison, a, " < ", b, Level::Sum),
            Node::Binary(Binary::LessEqual, a, b) => infix(
                Level::Comparison,
                a,
                self.either(" <= ", r" \le "),
                b,
                Level::Sum,
            ),
            Node::Binary(Binary::And, a, b) => infix(
                Level::And,
                a,
                self.either(" and ", r" \land "),
                b,
                Level::And,
            ),
            Node::Binary(Binary::Or, a, b) => {
                infix(Level::Or, a, self.either(" or ", r" \lor "), b, Level::Or)
            }
            Node::Select(c, a, b) if self.latex => (
                Level::Sum,
                vec![
                    Bracket(r"\begin{cases} "),
                    any(a),
                    Infix(r" & \text{if } "),
                    any(c),
                    Infix(r" \\ "),
                    any(b),
                    Infix(r" & \text{otherwise}"),
                    Bracket(r" \end{cases}"),
                ],
            ),
            Node::Select(..) => self.call("if", e),
            ref leaf => (Level::Atom, vec![Text((self.names)(leaf))]),
        }
    }

    /// The terms of a sum in their written order, with each sign as its operator.
    fn sum(&self, e: Expr) -> (Level, Vec<Piece>) {
        let (a, sign, b) = match *self.graph.node(e) {
            Node::Sub(a, b) => (a, -1.0, b),
            Node::Add(a, b) => (a, 1.0, b),
            _ => return self.form(e),
        };
        let (factor, rest) = self.graph.coefficient(b);
        let value = self.graph.literal(b);
        let negative = value.unwrap_or(factor) < 0.0;
        let mut pieces = vec![
            Operand(a, Level::Sum),
            Infix(if negative == (sign < 0.0) {
                " + "
            } else {
                " - "
            }),
        ];
        match value {
            Some(value) => pieces.extend(self.number(value.abs()).1),
            None if negative => pieces.extend(self.signed((-factor, rest)).1),
            None if sign > 0.0 && !self.starts_with_minus(b) => pieces.push(Operand(b, Level::Sum)),
            None => pieces.push(Operand(b, Level::Product)),
        }
        (Level::Sum, pieces)
    }

    fn starts_with_minus(&self, mut e: Expr) -> bool {
        while let Node::Add(first, _) | Node::Sub(first, _) = *self.graph.node(e) {
            e = first;
        }
        self.graph.literal(e).unwrap_or(self.graph.coefficient(e).0) < 0.0
    }

    /// `factor * rest`.
    fn signed(&self, (factor, rest): (f64, Expr)) -> (Level, Vec<Piece>) {
        let mut pieces = Vec::new();
        if factor < 0.0 {
            pieces.push(Infix("-"));
        }
        if factor.abs() != 1.0 {
            pieces.extend(self.number(factor.abs()).1);
            pieces.push(self.times(rest));
        }
        match *self.graph.node(rest) {
            Node::Mul(a, b) if self.graph.literal(a).is_none() => pieces.extend([
                Operand(a, Level::Product),
                self.times(b),
                Operand(b, Level::Product),
            ]),
            _ => pieces.push(Operand(rest, Level::Product)),
        }
        (
            if factor < 0.0 {
                Level::Negative
            } else {
                Level::Product
            },
            pieces,
        )
    }

    /// LaTeX sets factors side by side, unless the next one may start with a digit.
    fn times(&self, mut next: Expr) -> Piece {
        if !self.latex {
            return Infix("*");
        }
        while let Node::Mul(first, _) | Node::Powi(first, _) | Node::Binary(Binary::Pow, first, _) =
            *self.graph.node(next)
        {
            next = first;
        }
        Infix(if self.graph.literal(next).is_some() {
            r" \cdot "
        } else {
            r"\,"
        })
    }

    fn power(&self, base: Expr, exponent: Piece) -> (Level, Vec<Piece>) {
        let base = Operand(base, Level::Atom);
        let pieces = if self.latex {
            vec![Bracket("{"), base, Bracket("}^{"), exponent, Bracket("}")]
        } else {
            vec![base, Infix("^"), exponent]
        };
        (Level::Power, pieces)
    }

    fn call(&self, name: &str, e: Expr) -> (Level, Vec<Piece>) {
        let open = if self.latex {
            format!(r"\operatorname{{{name}}}\left(")
        } else {
            format!("{name}(")
        };
        let mut pieces = vec![Text(open)];
        for (position, operand) in self.graph.node(e).operands().enumerate() {
            if position > 0 {
                pieces.push(Infix(", "));
            }
            pieces.push(Operand(operand, Level::Or));
        }
        pieces.push(Bracket(self.either(")", r"\right)")));
        (Level::Atom, pieces)
    }

    /// The shortest digits that read back as the same number.
    fn number(&self, value: f64) -> (Level, Vec<Piece>) {
        let ordinary = value == 0.0 || (1e-4..1e9).contains(&value.abs());
        let text = if ordinary {
            format!("{value}")
        } else {
            format!("{value:e}")
        };
        let (level, text) = match text.split_once('e') {
            Some((digits, exponent)) if self.latex => {
                (Level::Product, format!(r"{digits} \cdot 10^{{{exponent}}}"))
            }
            _ => (Level::Atom, text),
        };
        (
            if value < 0.0 { Level::Negative } else { level },
            vec![Text(text)],
        )
    }
}

const GREEK: &str = "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma tau \
    upsilon phi chi psi omega Gamma Delta Theta Lambda Xi Pi Sigma Upsilon Phi Psi Omega";

/// A name of the spec in LaTeX: `nu` is a Greek letter; `c_p`, `x[2]` and `z1` have subscripts.
/// Only letters, digits and commas are copied, so a name cannot become a command.
pub fn latex_name(name: &str) -> String {
    let symbol = |word: &str| {
        let mut letters: String = word
            .chars()
            .filter(|&c| c.is_alphanumeric() || "_,".contains(c))
            .collect();
        letters = letters.replace('_', r"\_");
        if GREEK.split_whitespace().any(|greek| greek == word) {
            format!(r"\{word}")
        } else {
            letters
        }
    };
    let split = name
        .find(['_', '['])
        .unwrap_or_else(|| name.trim_end_matches(|c: char| c.is_ascii_digit()).len());
    let (stem, index) = name.split_at(if split == 0 { name.len() } else { split });
    let mut latex = symbol(stem);
    if stem.chars().count() > 1 && latex.strip_prefix('\\') != Some(stem) {
        latex = format!(r"\mathrm{{{latex}}}");
    }
    match index.strip_prefix('_').unwrap_or(index) {
        "" => latex,
        index => format!("{latex}_{{{}}}", symbol(index)),
    }
}
