//! Expressions as LaTeX maths, without delimiters. It needs only `amsmath`.

mod names;
#[cfg(test)]
mod tests;

use crate::problem::{Problem, Term};
use crate::symbolic::notation::{Factor, Level, Product, append};
use crate::symbolic::{Binary, Derivative, Expr, Graph, Integral, Joined, Node, Read, Unary};
pub use names::upright;
use names::{name, number};

/// Bytes after which each operand becomes an ellipsis: shared nodes can make the text exponentially long.
const MAX_LENGTH: usize = 1 << 15;

/// One equation for each component of the term.
pub fn term(problem: &Problem, term: &Term) -> Vec<String> {
    let equation = |&residual| expression(problem, &problem.graph, residual) + " = 0";
    term.residuals.iter().map(equation).collect()
}

/// `e`, a node of the problem's graph or of a copy that has grown. Inputs are `z_1`, `z_2` and so on.
pub fn expression(problem: &Problem, graph: &Graph, e: Expr) -> String {
    let printer = Printer { problem, graph };
    let (mut out, mut stack) = (String::new(), vec![Operand(e, Level::Or)]);
    while let Some(piece) = stack.pop() {
        match piece {
            Text(text) => append(&mut out, &text),
            Operand(..) if out.len().max(stack.len()) > MAX_LENGTH => out.push_str("\\dots{}"),
            Operand(e, least) => {
                let (level, pieces) = printer.form(e);
                if level < least {
                    out.push_str("\\left(");
                    stack.push(text("\\right)"));
                }
                stack.extend(pieces.into_iter().rev());
            }
        }
    }
    out
}

/// A field, or its partial derivative.
pub fn derivative(problem: &Problem, field: usize, by: &Derivative) -> String {
    partial(name(&problem.fields[field].name), by, |axis| {
        name(&problem.coordinates[axis].name)
    })
}

fn partial(of: String, by: &Derivative, axis: impl Fn(usize) -> String) -> String {
    let power = |order| match order {
        1 => String::new(),
        _ => format!("^{{{order}}}"),
    };
    let runs = by.axes().chunk_by(|a, b| a == b);
    let below = runs.map(|run| format!("\\partial {}{}", axis(run[0]), power(run.len())));
    let below = below.collect::<Vec<_>>().join(" \\, ");
    match by.order() {
        0 => of,
        order => format!("\\frac{{\\partial{} {of}}}{{{below}}}", power(order)),
    }
}

enum Markup {
    /// In brackets if it binds more loosely than the level.
    Operand(Expr, Level),
    Text(String),
}

use Markup::{Operand, Text};

type Form = (Level, Vec<Markup>);

fn text(text: impl ToString) -> Markup {
    Text(text.to_string())
}

/// `pattern`, with each `@` replaced by the next operand.
fn fill(pattern: &str, operands: impl IntoIterator<Item = Expr>, least: Level) -> Vec<Markup> {
    let mut operands = operands.into_iter();
    let next = |part| [Some(text(part)), operands.next().map(|e| Operand(e, least))];
    pattern.split('@').flat_map(next).flatten().collect()
}

struct Printer<'a> {
    problem: &'a Problem,
    graph: &'a Graph,
}

impl Printer<'_> {
    fn form(&self, e: Expr) -> Form {
        let node = self.graph.node(e);
        let atom = |spelling| (Level::Atom, vec![Text(spelling)]);
        let form = |level, pattern: &str, least| (level, fill(pattern, node.operands(), least));
        let closed = |pattern: &str| form(Level::Atom, pattern, Level::Or);
        let call = |function: &str| {
            let arguments = vec!["@"; node.operands().count()].join(", ");
            let (level, mut pieces) = closed(&format!("\\left({arguments}\\right)"));
            pieces.insert(0, text(function));
            (level, pieces)
        };
        let bessel = |letter| closed(&format!("{letter}_{{@}}\\left(@\\right)"));
        let power = |base, exponent| {
            let pieces = vec![Operand(base, Level::Atom), text("^{"), exponent, text("}")];
            (Level::Power, pieces)
        };
        match *node {
            Node::Named(ref word, _) => atom(name(word)),
            Node::Coordinate(axis) => atom(name(&self.coordinate(axis))),
            Node::Column(at) => atom(name(&self.graph.column_name(at))),
            Node::Normal(axis) => atom(format!("n_{{{}}}", name(&self.coordinate(axis)))),
            Node::Unknown(index) => atom(name(&self.problem.trial.unknowns[index].name)),
            Node::Input(index) => atom(format!("z_{{{}}}", index + 1)),
            Node::Field(field, ref by) => match derivative(self.problem, field, by) {
                spelling if by.order() == 0 => atom(spelling),
                spelling => (Level::Power, vec![Text(spelling)]),
            },
            Node::Joined(_) => match self.graph.joined(e) {
                Some(Joined::Read(read)) => self.read(read),
                Some(Joined::Integral(integral)) => self.integral(integral),
                None => atom(String::new()),
            },
            Node::Table(ref lookup) => {
                let by = lookup.derivative.axes().iter();
                let by: String = by.map(|p| format!("\\partial_{{{}}} ", p + 1)).collect();
                let (level, pieces) = call(&format!("{by}{}", name(lookup.table.name())));
                (if by.is_empty() { level } else { Level::Power }, pieces)
            }
            Node::Add(..) | Node::Sub(..) => (Level::Sum, self.sum(e)),
            Node::Number(_) | Node::Neg(_) | Node::Mul(..) | Node::Div(..) => {
                let product = self.graph.factors(e);
                let mut pieces = self.magnitude(&product);
                let level = match *node {
                    _ if product.negative => Level::Negative,
                    Node::Number(value) if !number(value).1 => Level::Atom,
                    _ => Level::Product,
                };
                pieces.splice(..0, product.negative.then(|| text("-")));
                (level, pieces)
            }
            Node::Powi(base, exponent) => power(base, text(exponent)),
            Node::Binary(Binary::Pow, base, exponent) => power(base, Operand(exponent, Level::Or)),
            Node::Select(..) => self.cases(e),
            Node::Unary(op, _) => match op {
                Unary::Sqrt => form(Level::Power, "\\sqrt{@}", Level::Or),
                Unary::Abs => closed("\\left|@\\right|"),
                Unary::Not => form(Level::Not, "\\lnot @", Level::Atom),
                Unary::Gamma => call("\\Gamma"),
                Unary::Log => call("\\ln"),
                Unary::Asin | Unary::Acos | Unary::Atan => {
                    call(&format!("\\arc{}", &op.name()[1..]))
                }
                Unary::Sech | Unary::Sign | Unary::Erf | Unary::Erfc => {
                    call(&format!("\\operatorname{{{}}}", op.name()))
                }
                _ => call(&format!("\\{}", op.name())),
            },
            Node::Binary(op, ..) => match op {
                Binary::Less => form(Level::Comparison, "@ < @", Level::Sum),
                Binary::LessEqual => form(Level::Comparison, "@ \\le @", Level::Sum),
                Binary::And => form(Level::And, "@ \\land @", Level::And),
                Binary::Or => form(Level::Or, "@ \\lor @", Level::Or),
                Binary::BesselJ => bessel('J'),
                Binary::BesselY => bessel('Y'),
                Binary::BesselI => bessel('I'),
                Binary::BesselK => bessel('K'),
                Binary::Polygamma => closed("\\psi^{(@)}\\left(@\\right)"),
                Binary::Min | Binary::Max => call(&format!("\\{}", op.name())),
                _ => call(&format!("\\operatorname{{{}}}", op.name())),
            },
        }
    }

    fn coordinate(&self, axis: usize) -> String {
        let own = self.graph.variable_name(axis);
        own.unwrap_or_else(|| self.problem.coordinates[axis].name.clone())
    }

    fn sum(&self, e: Expr) -> Vec<Markup> {
        let mut pieces = Vec::new();
        for (term, minus) in self.graph.terms(e) {
            let product = self.graph.factors(term);
            pieces.extend((!pieces.is_empty()).then(|| text(" + ")));
            pieces.extend((minus != product.negative).then(|| text("-")));
            match self.graph.node(term) {
                Node::Add(..) | Node::Sub(..) if !minus => pieces.push(Operand(term, Level::Sum)),
                _ => pieces.extend(self.magnitude(&product)),
            }
        }
        pieces
    }

    fn magnitude(&self, product: &Product) -> Vec<Markup> {
        if product.under.is_empty() {
            return row(&product.over, Level::Product);
        }
        // A derivative or an integral stands beside the fraction, as people write it.
        let (beside, over): (Vec<_>, Vec<_>) = product
            .over
            .iter()
            .partition(|factor| matches!(**factor, Factor::Other(e) if self.is_tall(e)));
        let mut pieces = vec![text("\\frac{")];
        pieces.extend(row(&over, Level::Or));
        pieces.push(text("}{"));
        pieces.extend(row(&product.under, Level::Or));
        pieces.push(text("}"));
        if !beside.is_empty() {
            pieces.push(text(" \\, "));
            pieces.extend(row(&beside, Level::Product));
        }
        pieces
    }

    fn is_tall(&self, e: Expr) -> bool {
        let derived = self
            .graph
            .field_read(e)
            .is_some_and(|read| read.1.order() > 0);
        derived || matches!(self.graph.joined(e), Some(Joined::Integral(_)))
    }

    fn cases(&self, mut e: Expr) -> Form {
        let mut pieces = vec![text("\\begin{cases} ")];
        while let Node::Select(condition, then, otherwise) = *self.graph.node(e) {
            pieces.extend(fill(
                "@ & \\text{if } @ \\\\ ",
                [then, condition],
                Level::Or,
            ));
            e = otherwise;
        }
        pieces.extend(fill("@ & \\text{otherwise} \\end{cases}", [e], Level::Or));
        // Its brace is open to the right, so as a factor it needs brackets.
        (Level::Sum, pieces)
    }

    fn read(&self, read: &Read) -> Form {
        let field = derivative(self.problem, read.field, &read.derivative);
        let (level, open, close) = match read.derivative.order() {
            0 => (Level::Atom, format!("{field}\\left("), "\\right)"),
            _ => (Level::Power, format!("\\left.{field}\\right|_{{"), "}"),
        };
        let mut pieces = vec![Text(open)];
        for (axis, at) in read.point.iter().enumerate() {
            if let Some(at) = at.filter(|&at| !self.is_coordinate(at, axis)) {
                let lead = if pieces.len() == 1 { "" } else { ",\\, " };
                let coordinate = name(&self.coordinate(axis));
                pieces.extend([
                    Text(format!("{lead}{coordinate} = ")),
                    Operand(at, Level::Or),
                ]);
            }
        }
        if pieces.len() == 1 {
            return (level, vec![Text(field)]);
        }
        pieces.push(text(close));
        (level, pieces)
    }

    /// Whether `e` is this coordinate, or the variable that stands for it in an integral over space.
    fn is_coordinate(&self, e: Expr, axis: usize) -> bool {
        matches!(*self.graph.node(e), Node::Coordinate(own) if self.coordinate(own) == self.coordinate(axis))
    }

    fn integral(&self, integral: &Integral) -> Form {
        let rule = integral.rule.name();
        let on_boundary = rule.contains("boundary");
        let limits = match rule.strip_prefix(['(', '[']) {
            Some(_) => "_{0}^{1}".to_owned(),
            None if on_boundary => "_{\\Gamma}".to_owned(),
            None if rule == "the domain" => "_{\\Omega}".to_owned(),
            None => format!("_{{{}}}", upright(rule)),
        };
        let body = Operand(integral.body, Level::Negative);
        if integral.rule.is_search() {
            return (Level::Power, vec![text("\\max "), body]);
        }
        let mut pieces = vec![Text(format!("\\int{limits} ")), body];
        match integral.variables[..] {
            _ if on_boundary => pieces.push(text(" \\, \\mathrm{d}S")),
            [_, _, _, _, ..] => pieces.push(text(" \\, \\mathrm{d}V")),
            ref few => {
                let differential = |&variable| fill(" \\, \\mathrm{d}@", [variable], Level::Or);
                pieces.extend(few.iter().flat_map(differential));
            }
        }
        (Level::Power, pieces)
    }
}

/// Factors side by side, and a run of equal ones as a power. A lone one has brackets only if it binds more loosely than `alone`.
fn row(factors: &[Factor], alone: Level) -> Vec<Markup> {
    let least = if factors.len() == 1 {
        alone
    } else {
        Level::Product
    };
    let mut pieces = Vec::new();
    let runs =
        factors.chunk_by(|a, b| matches!((a, b), (Factor::Other(a), Factor::Other(b)) if a == b));
    for (i, run) in runs.enumerate() {
        let (between, piece) = match run[0] {
            Factor::Number(value) => (" \\cdot ", Text(number(value).0)),
            Factor::Other(e) if run.len() > 1 => (" \\, ", Operand(e, Level::Atom)),
            Factor::Other(e) => (" \\, ", Operand(e, least)),
        };
        pieces.extend((i > 0).then(|| text(between)));
        pieces.push(piece);
        pieces.extend((run.len() > 1).then(|| Text(format!("^{{{}}}", run.len()))));
    }
    pieces.extend(factors.is_empty().then(|| text("1")));
    pieces
}
