//! Expressions as text in a spec's syntax, with no more brackets than they need.

use super::notation::{Factor, Level, Product, append, digits};
use super::{Binary, Expr, Graph, Joined, Lookup, Node, Unary};

/// Bytes after which the rest becomes an ellipsis: shared nodes can make the text exponentially long.
const MAX_LENGTH: usize = 1 << 20;

enum Fragment {
    /// In brackets if it binds more loosely than the level.
    Operand(Expr, Level),
    Text(String),
    /// Both are written even after the text is cut off, so that brackets stay balanced.
    Open,
    Close,
}

use Fragment::{Close, Open, Operand};

fn text(text: impl ToString) -> Fragment {
    Fragment::Text(text.to_string())
}

impl Graph {
    /// `e` as a spec would write it. `names` spells coordinates, normals, fields and inputs.
    pub fn print(&self, e: Expr, names: impl Fn(&Node) -> String) -> String {
        let mut out = String::new();
        let mut stack = vec![Operand(e, Level::Or)];
        let mut cut_off = false;
        while let Some(piece) = stack.pop() {
            match piece {
                Open => out.push('('),
                Close => out.push(')'),
                _ if cut_off => {}
                Fragment::Text(text) => append(&mut out, &text),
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

    fn form(&self, e: Expr, names: &dyn Fn(&Node) -> String) -> (Level, Vec<Fragment>) {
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
                vec![text(digits(value))],
            ),
            Node::Named(ref name, _) => (Level::Atom, vec![text(name)]),
            Node::Add(..) | Node::Sub(..) => (Level::Sum, self.sum_form(e)),
            Node::Neg(_) | Node::Mul(..) | Node::Div(..) => {
                let product = self.factors(e);
                let mut pieces = magnitude(&product);
                if !product.negative {
                    return (Level::Product, pieces);
                }
                pieces.insert(0, text("-"));
                (Level::Negative, pieces)
            }
            Node::Powi(a, exponent) => power(a, text(exponent)),
            Node::Binary(Binary::Pow, a, b) => power(a, Operand(b, Level::Power)),
            Node::Unary(Unary::Not, a) => (Level::Not, vec![text("not "), Operand(a, Level::Not)]),
            Node::Unary(op, _) => self.call(op.name(), e),
            Node::Binary(Binary::Less, a, b) => infix(Level::Comparison, a, " < ", b, Level::Sum),
            Node::Binary(Binary::LessEqual, a, b) => {
                infix(Level::Comparison, a, " <= ", b, Level::Sum)
            }
            Node::Binary(Binary::And, a, b) => infix(Level::And, a, " and ", b, Level::And),
            Node::Binary(Binary::Or, a, b) => infix(Level::Or, a, " or ", b, Level::Or),
            Node::Binary(op, ..) => self.call(op.name(), e),
            Node::Select(..) => self.call("if", e),
            Node::Table(ref lookup) => self.lookup_form(lookup, e),
            Node::Joined(_) => (Level::Atom, self.joined_form(e, names)),
            ref leaf @ Node::Coordinate(index) => {
                let name = self.variable_name(index).unwrap_or_else(|| names(leaf));
                (Level::Atom, vec![text(name)])
            }
            Node::Column(at) => (Level::Atom, vec![text(self.column_name(at))]),
            ref leaf => (Level::Atom, vec![text(names(leaf))]),
        }
    }

    fn joined_form(&self, e: Expr, names: &dyn Fn(&Node) -> String) -> Vec<Fragment> {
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
                    text(if integral.rule.is_search() {
                        "maximum("
                    } else {
                        "integral("
                    }),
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

    fn sum_form(&self, e: Expr) -> Vec<Fragment> {
        let mut pieces = Vec::new();
        for (term, minus) in self.terms(e) {
            let product = self.factors(term);
            pieces.extend((!pieces.is_empty()).then(|| text(" + ")));
            pieces.extend((minus != product.negative).then(|| text("-")));
            match self.node(term) {
                Node::Add(..) | Node::Sub(..) if !minus => pieces.push(Operand(term, Level::Sum)),
                _ => pieces.extend(magnitude(&product)),
            }
        }
        pieces
    }

    /// `diff(k(x, y), y)`, where that says it: the arguments are distinct coordinates, or numbers.
    fn lookup_form(&self, lookup: &Lookup, e: Expr) -> (Level, Vec<Fragment>) {
        let (arguments, by) = (&lookup.arguments, lookup.derivative.axes());
        let is_plain = |(position, argument): (usize, &Expr)| match self.node(*argument) {
            Node::Coordinate(_) => !arguments[..position].contains(argument),
            _ => self.value(*argument).is_some() && !by.contains(&position),
        };
        if by.is_empty() || !arguments.iter().enumerate().all(is_plain) {
            return self.call(&lookup.spelling(), e);
        }
        let mut pieces = vec![text("diff(")];
        pieces.extend(self.call(lookup.table.name(), e).1);
        for &position in by {
            pieces.extend([text(", "), Operand(arguments[position], Level::Or)]);
        }
        pieces.push(Close);
        (Level::Atom, pieces)
    }

    fn call(&self, name: &str, e: Expr) -> (Level, Vec<Fragment>) {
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

/// A product without its sign.
fn magnitude(product: &Product) -> Vec<Fragment> {
    let mut pieces = row(&product.over, Level::Product);
    match product.under.len() {
        0 => {}
        1 => {
            pieces.push(text("/"));
            pieces.extend(row(&product.under, Level::Power));
        }
        _ => {
            pieces.extend([text("/"), Open]);
            pieces.extend(row(&product.under, Level::Product));
            pieces.push(Close);
        }
    }
    pieces
}

fn row(factors: &[Factor], least: Level) -> Vec<Fragment> {
    let mut pieces = Vec::new();
    for factor in factors {
        pieces.extend((!pieces.is_empty()).then(|| text("*")));
        pieces.push(match *factor {
            Factor::Number(value) => text(digits(value)),
            Factor::Other(e) => Operand(e, least),
        });
    }
    pieces.extend(factors.is_empty().then(|| text("1")));
    pieces
}
