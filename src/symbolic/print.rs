//! Expressions as text in a spec's syntax, with no more brackets than they need.

use super::Joined;
use super::joined::FIRST_VARIABLE;
use super::{Binary, Expr, Graph, Node, Unary};

/// Bytes after which the rest becomes an ellipsis: shared nodes can make the text exponentially long.
const MAX_LENGTH: usize = 1 << 20;
/// Terms of a sum that are put in order at one time.
const MAX_SORTED: usize = 64;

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
    /// Written even after the text is cut off, so that brackets stay balanced.
    Close,
}

use Piece::{Close, Operand};

fn text(text: impl ToString) -> Piece {
    Piece::Text(text.to_string())
}

impl Graph {
    /// `e` as a spec would write it. `names` spells coordinates, normals, fields and inputs.
    pub fn print(&self, e: Expr, names: impl Fn(&Node) -> String) -> String {
        let mut out = String::new();
        let mut stack = vec![Operand(e, Level::Or)];
        let mut cut_off = false;
        while let Some(piece) = stack.pop() {
            match piece {
                Close => out.push(')'),
                _ if cut_off => {}
                Piece::Text(text) => out.push_str(&text),
                Operand(..) if out.len().max(stack.len()) > MAX_LENGTH => {
                    out.push('…');
                    cut_off = true;
                }
                Operand(e, least) => {
                    let (level, pieces) = self.form(e, &names);
                    if level < least {
                        out.push('(');
                        stack.push(Close);
                    }
                    stack.extend(pieces.into_iter().rev());
                }
            }
        }
        out
    }

    fn form(&self, e: Expr, names: &dyn Fn(&Node) -> String) -> (Level, Vec<Piece>) {
        let infix =
            |level, a, op, b, right| (level, vec![Operand(a, level), text(op), Operand(b, right)]);
        let power = |base, exponent| {
            (
                Level::Power,
                vec![Operand(base, Level::Atom), text("^"), exponent],
            )
        };
        match *self.node(e) {
            Node::Number(value) => (
                if value < 0.0 {
                    Level::Negative
                } else {
                    Level::Atom
                },
                vec![digits(value)],
            ),
            Node::Named(ref name, _) => (Level::Atom, vec![text(name)]),
            Node::Add(..) | Node::Sub(..) => (Level::Sum, self.sum_form(e)),
            Node::Neg(_) | Node::Mul(..) if self.is_negative(e) => {
                let mut pieces = self.magnitude(e);
                pieces.insert(0, text("-"));
                (Level::Negative, pieces)
            }
            Node::Neg(_) | Node::Mul(..) => (Level::Product, self.magnitude(e)),
            Node::Div(a, b) => infix(Level::Product, a, "/", b, Level::Power),
            Node::Powi(a, exponent) => power(a, text(exponent)),
            Node::Binary(Binary::Pow, a, b) => power(a, Operand(b, Level::Power)),
            Node::Unary(Unary::Not, a) => (Level::Not, vec![text("not "), Operand(a, Level::Not)]),
            Node::Unary(op, _) => self.call(op.name(), e),
            Node::Binary(Binary::Atan2, ..) => self.call("atan2", e),
            Node::Binary(Binary::Min, ..) => self.call("min", e),
            Node::Binary(Binary::Max, ..) => self.call("max", e),
            Node::Binary(Binary::Mod, ..) => self.call("mod", e),
            Node::Binary(Binary::BesselJ, ..) => self.call("besselj", e),
            Node::Binary(Binary::BesselY, ..) => self.call("bessely", e),
            Node::Binary(Binary::BesselI, ..) => self.call("besseli", e),
            Node::Binary(Binary::BesselK, ..) => self.call("besselk", e),
            Node::Binary(Binary::Polygamma, ..) => self.call("polygamma", e),
            Node::Binary(Binary::Less, a, b) => infix(Level::Comparison, a, " < ", b, Level::Sum),
            Node::Binary(Binary::LessEqual, a, b) => {
                infix(Level::Comparison, a, " <= ", b, Level::Sum)
            }
            Node::Binary(Binary::And, a, b) => infix(Level::And, a, " and ", b, Level::And),
            Node::Binary(Binary::Or, a, b) => infix(Level::Or, a, " or ", b, Level::Or),
            Node::Select(..) => self.call("if", e),
            Node::Table(ref lookup) => self.call(&lookup.spelling(), e),
            Node::Joined(_) => (Level::Atom, self.joined_form(e, names)),
            Node::Coordinate(index) if self.joins.axes > 0 && index >= self.joins.axes => {
                let name = match index.checked_sub(FIRST_VARIABLE) {
                    Some(variable) => self.joins.variables[variable].clone(),
                    None => format!("data{}", index - self.joins.axes + 1),
                };
                (Level::Atom, vec![text(name)])
            }
            ref leaf => (Level::Atom, vec![text(names(leaf))]),
        }
    }

    fn joined_form(&self, e: Expr, names: &dyn Fn(&Node) -> String) -> Vec<Piece> {
        let mut pieces = Vec::new();
        match self.joined(e) {
            Some(Joined::Read(read)) => {
                pieces.push(text(names(&Node::Field(
                    read.field,
                    read.derivative.clone(),
                ))));
                for (axis, at) in read.point.iter().enumerate() {
                    let own = Node::Coordinate(axis);
                    if let Some(at) = at.filter(|&at| *self.node(at) != own) {
                        let lead = if pieces.len() == 1 { "(" } else { ", " };
                        pieces.extend([
                            text(format!("{lead}{} = ", names(&own))),
                            Operand(at, Level::Or),
                        ]);
                    }
                }
            }
            Some(Joined::Integral(integral)) => {
                pieces.extend([
                    text("integral("),
                    Operand(integral.body, Level::Or),
                    text(","),
                ]);
                for &variable in integral.variables.iter() {
                    pieces.extend([text(" "), Operand(variable, Level::Or)]);
                }
                pieces.push(text(format!(" in {}", integral.rule.name())));
            }
            None => {}
        }
        pieces.push(Close);
        pieces
    }

    /// Terms go by the first input that they hold, so that R reads in the order of Φ. Terms that
    /// hold none come last, in their written order.
    fn sum_form(&self, e: Expr) -> Vec<Piece> {
        let mut terms = Vec::new();
        let mut pending = vec![(e, false)];
        while let Some((e, minus)) = pending.pop() {
            let open = !minus && terms.len() + pending.len() < MAX_SORTED;
            match *self.node(e) {
                Node::Add(a, b) if open => pending.extend([(b, false), (a, false)]),
                Node::Sub(a, b) if open => pending.extend([(b, true), (a, false)]),
                _ => terms.push((e, minus)),
            }
        }
        terms.sort_by_key(|&(term, _)| self.first_input(term));

        let mut pieces = Vec::new();
        for (term, minus) in terms {
            match (pieces.is_empty(), minus != self.is_negative(term)) {
                (true, false) => {}
                (true, true) => pieces.push(text("-")),
                (false, false) => pieces.push(text(" + ")),
                (false, true) => pieces.push(text(" - ")),
            }
            match self.node(term) {
                Node::Add(..) | Node::Sub(..) if !minus => pieces.push(Operand(term, Level::Sum)),
                _ => pieces.extend(self.magnitude(term)),
            }
        }
        pieces
    }

    /// `e` without its sign, as a product.
    fn magnitude(&self, e: Expr) -> Vec<Piece> {
        if let Some(value) = self.literal(e) {
            return vec![digits(value.abs())];
        }
        let (factor, rest) = self.coefficient(e);
        let mut pieces = Vec::new();
        if factor.abs() != 1.0 {
            pieces.extend([digits(factor.abs()), text("*")]);
        }
        match *self.node(rest) {
            Node::Mul(a, b) => pieces.extend([
                Operand(a, Level::Product),
                text("*"),
                Operand(b, Level::Product),
            ]),
            _ => pieces.push(Operand(rest, Level::Product)),
        }
        pieces
    }

    fn call(&self, name: &str, e: Expr) -> (Level, Vec<Piece>) {
        let mut pieces = vec![text(format!("{name}("))];
        for (position, operand) in self.node(e).operands().enumerate() {
            if position > 0 {
                pieces.push(text(", "));
            }
            pieces.push(Operand(operand, Level::Or));
        }
        pieces.push(Close);
        (Level::Atom, pieces)
    }
}

/// The shortest digits that read back as the same number.
fn digits(value: f64) -> Piece {
    let ordinary = value == 0.0 || (1e-4..1e9).contains(&value.abs());
    text(if ordinary {
        format!("{value}")
    } else {
        format!("{value:e}")
    })
}
