//! The syntax tree. It records what was written and where; names have no meaning yet.
//!
//! Chains of one precedence are flat, so a tree is at most a small multiple of
//! [`MAX_NESTING`](super::MAX_NESTING) deep and may be walked by recursion.

use crate::diagnostic::Span;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Spec {
    /// The statements that parsed, in the order written.
    pub statements: Vec<Statement>,
    /// The statements that did not, so that later passes can spare the user follow-on errors.
    pub broken: Vec<Broken>,
    /// Each comment, from its `#` to the end of its line.
    pub comments: Vec<Span>,
}

/// What can be told about a statement with a syntax error.
#[derive(Clone, Debug, PartialEq)]
pub struct Broken {
    /// The statement's keyword, or the one that it seems to misspell.
    pub keyword: Option<&'static str>,
    /// The names that it seems to declare.
    pub names: Vec<Name>,
}

/// An identifier, in NFKC form. `π` arrives as `pi`.
#[derive(Clone, Debug, PartialEq)]
pub struct Name {
    pub text: String,
    pub span: Span,
}

/// A quoted string, without its quotes; the span holds them.
#[derive(Clone, Debug, PartialEq)]
pub struct Text {
    pub text: String,
    pub span: Span,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Statement {
    pub keyword: Name,
    pub kind: StatementKind,
    /// The grammar allows options on every statement.
    pub options: Vec<Entry>,
    pub span: Span,
}

#[derive(Clone, Debug, PartialEq)]
pub enum StatementKind {
    /// `const nu = 0.01/pi`
    Const { name: Name, value: Expr },
    /// `time t in [0, 1]`. The grammar treats the three kinds of coordinate alike.
    Time(Coordinates),
    /// `space x, y in [0, 1] periodic`
    Space(Coordinates),
    /// `parameter nu in [0.01, 0.1]`
    Parameter(Coordinates),
    /// `field u, w[2], k(x) in steel`
    Field {
        fields: Vec<Declared>,
        shape: Option<Expr>,
    },
    /// `unknown D = 0.5 in [0, 1]`, or `unknown a[5] = 0`
    Unknown {
        name: Name,
        size: Option<Expr>,
        guess: Expr,
        bounds: Option<Interval>,
    },
    /// `let g(a, b) = a*b`; a plain `let` has no parameters.
    Let {
        name: Name,
        parameters: Vec<Name>,
        value: Expr,
    },
    /// `table k(x, y) from "k.csv"`
    Table { tables: Vec<Declared>, file: Text },
    /// `shape hole = disk([0, 0], 0.25)`
    Shape { name: Name, value: Expr },
    /// `domain box - hole`
    Domain(Expr),
    /// `coordinates polar(r, a)`
    Coordinates { system: Name, arguments: Vec<Name> },
    /// `equation`, `initial`, `boundary`, `interface` or `condition`
    Condition(Box<Condition>),
    /// `observe probes: u, v from "probes.csv" where x > 0`
    Observe {
        label: Option<Name>,
        names: Vec<Name>,
        file: Text,
        filter: Option<Clause<Expr>>,
    },
    /// `ansatz u = x*(1 - x)*net(u)`
    Ansatz { name: Name, value: Expr },
    /// `guess u = sin(2*pi*x)`
    Guess { name: Name, value: Expr },
    /// `exact u = sin(pi*x)`
    Exact { name: Name, value: Expr },
    /// `reference u, v from "burgers.npz"`; there may be no names.
    Reference { names: Vec<Name>, file: Text },
    /// `reference spectral`
    SpectralReference,
    /// `output vorticity = v_x - u_y`
    Output { name: Name, value: Expr },
    /// `eigenvalue lambda`
    Eigenvalue { name: Name },
    /// `minimize cost` or `maximize gain`
    Objective { value: Expr, is_maximum: bool },
    /// `constraint hot: peak <= 350`
    Constraint { label: Option<Name>, test: Expr },
    /// `network small: modified-mlp`; the kind may hold hyphens.
    Network { name: Option<Name>, kind: Name },
    /// `train scaled-muon`; the optimizer may hold hyphens.
    Train { optimizer: Name },
}

#[derive(Clone, Debug, PartialEq)]
pub struct Coordinates {
    /// Never with `arguments`.
    pub names: Vec<Declared>,
    pub interval: Interval,
    /// The word `periodic`.
    pub periodic: Option<Span>,
    /// Of `parameter q = [2, 5]`, whose interval runs from the first to the last.
    pub values: Vec<Expr>,
}

/// `u`, `w[2]`, `k(x)` or `w[2](x)` in a declaration.
#[derive(Clone, Debug, PartialEq)]
pub struct Declared {
    pub name: Name,
    pub size: Option<Expr>,
    /// The second size of a matrix, `s[2][3]`.
    pub columns: Option<Expr>,
    pub arguments: Option<Vec<Name>>,
    pub span: Span,
}

/// `[lo, hi]`, or `lo..hi` in a sum.
#[derive(Clone, Debug, PartialEq)]
pub struct Interval {
    pub lo: Expr,
    pub hi: Expr,
    pub span: Span,
}

/// `KEYWORD [label:] lhs = rhs [region] [where ...]`. The grammar allows any region on any kind.
#[derive(Clone, Debug, PartialEq)]
pub struct Condition {
    pub kind: ConditionKind,
    pub label: Option<Name>,
    pub lhs: Expr,
    pub rhs: Expr,
    pub region: Option<Clause<Region>>,
    pub filter: Option<Clause<Expr>>,
}

impl Condition {
    /// The place of `lhs = rhs`.
    pub fn sides(&self) -> Span {
        self.lhs.span.to(self.rhs.span)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ConditionKind {
    Equation,
    Initial,
    Boundary,
    Interface,
    Condition,
}

/// A part of a statement that a reserved word opens; the span starts at that word.
#[derive(Clone, Debug, PartialEq)]
pub struct Clause<T> {
    pub value: T,
    pub span: Span,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Region {
    /// `in steel`
    In(Expr),
    /// `on x = 0, hole`
    On(Vec<Part>),
    /// `between steel, copper`
    Between(Expr, Expr),
}

/// A piece of the boundary.
#[derive(Clone, Debug, PartialEq)]
pub enum Part {
    /// `x = 0` or `x[2] = 1`
    Plane { coordinate: Expr, value: Expr },
    /// `hole`, `box` or `section[2]`
    Surface(Expr),
    /// `rest`
    Rest(Span),
}

/// One option. A bare key has no value and means `true`.
#[derive(Clone, Debug, PartialEq)]
pub struct Entry {
    pub key: Name,
    pub value: Option<Value>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Value {
    /// A constant expression or a word: only the key can tell which. See [`Expr::word`].
    Expr(Expr),
    Text(Text),
    List(Vec<Value>, Span),
    /// Nested braces. No key occurs twice, here or in a statement's options.
    Map(Vec<Entry>, Span),
}

impl Value {
    pub fn span(&self) -> Span {
        match self {
            Value::Expr(Expr { span, .. })
            | Value::Text(Text { span, .. })
            | Value::List(_, span)
            | Value::Map(_, span) => *span,
        }
    }
}

/// Round brackets leave no node, but widen the span of what they hold.
#[derive(Clone, Debug, PartialEq)]
pub struct Expr {
    pub kind: ExprKind,
    pub span: Span,
}

#[derive(Clone, Debug, PartialEq)]
pub enum ExprKind {
    /// Finite and not negative.
    Number(f64),
    /// In NFKC form. The reserved word `box` arrives as a name.
    Name(String),
    /// `[a, b]`, never empty.
    Vector(Vec<Expr>),
    /// The path in `stl("part.stl")`.
    Text(String),
    /// `f(a, b)`; `if(c, a, b)` is a call too.
    Call {
        function: Name,
        arguments: Vec<Argument>,
    },
    /// `w[1]`, or `w[1][2]` with two indices.
    Index {
        base: Box<Expr>,
        indices: Vec<Expr>,
    },
    /// `w[1](x = 0)` or `grad(u)(x = 0)`: arguments after anything but a name.
    Apply {
        base: Box<Expr>,
        arguments: Vec<Argument>,
    },
    Negate(Box<Expr>),
    Power {
        base: Box<Expr>,
        exponent: Box<Expr>,
    },
    /// `a - b + c`, from left to right.
    Sum(Box<Expr>, Vec<(AddOp, Expr)>),
    /// `a/b*c`, from left to right.
    Product(Box<Expr>, Vec<(MulOp, Expr)>),
    /// `0 < x <= 1`
    Compare(Box<Expr>, Vec<(CompareOp, Expr)>),
    Not(Box<Expr>),
    And(Vec<Expr>),
    Or(Vec<Expr>),
    /// `a & b`, of shapes.
    Intersection(Vec<Expr>),
}

impl Expr {
    /// The expressions directly inside this one, less the regions of integrals.
    pub fn operands(&self) -> Vec<&Expr> {
        fn chain<'a, Op>(first: &'a Expr, rest: &'a [(Op, Expr)]) -> Vec<&'a Expr> {
            let rest = rest.iter().map(|(_, next)| next);
            std::iter::once(first).chain(rest).collect()
        }
        fn given(arguments: &[Argument]) -> impl Iterator<Item = &Expr> {
            arguments.iter().flat_map(|argument| match &argument.kind {
                ArgumentKind::Positional(e) => vec![e],
                ArgumentKind::Named { index, value, .. } => index.iter().chain([value]).collect(),
                ArgumentKind::Range { range: ends, .. }
                | ArgumentKind::Over { interval: ends, .. } => vec![&ends.lo, &ends.hi],
                ArgumentKind::In(_) | ArgumentKind::On(_) => Vec::new(),
            })
        }
        match &self.kind {
            ExprKind::Number(_) | ExprKind::Name(_) | ExprKind::Text(_) => Vec::new(),
            ExprKind::Vector(items)
            | ExprKind::And(items)
            | ExprKind::Or(items)
            | ExprKind::Intersection(items) => items.iter().collect(),
            ExprKind::Call { arguments, .. } => given(arguments).collect(),
            ExprKind::Apply { base, arguments } => {
                std::iter::once(&**base).chain(given(arguments)).collect()
            }
            ExprKind::Index { base, indices } => std::iter::once(&**base).chain(indices).collect(),
            ExprKind::Negate(inner) | ExprKind::Not(inner) => vec![inner],
            ExprKind::Power { base, exponent } => vec![base, exponent],
            ExprKind::Sum(first, rest) => chain(first, rest),
            ExprKind::Product(first, rest) => chain(first, rest),
            ExprKind::Compare(first, rest) => chain(first, rest),
        }
    }

    /// The expression read as an option's word: `lhs`, or `modified-mlp`, which parses as a difference.
    pub fn word(&self) -> Option<String> {
        match &self.kind {
            ExprKind::Name(name) => Some(name.clone()),
            ExprKind::Sum(first, rest) => {
                rest.iter().try_fold(first.word()?, |word, (op, next)| {
                    (*op == AddOp::Subtract).then_some(word + "-" + &next.word()?)
                })
            }
            _ => None,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AddOp {
    Add,
    Subtract,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MulOp {
    Multiply,
    Divide,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CompareOp {
    Less,
    LessEqual,
    Greater,
    GreaterEqual,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Argument {
    pub kind: ArgumentKind,
    pub span: Span,
}

#[derive(Clone, Debug, PartialEq)]
pub enum ArgumentKind {
    Positional(Expr),
    /// `x = 0`, or `x[2] = 0` with an index.
    Named {
        name: Name,
        index: Option<Expr>,
        value: Expr,
    },
    /// `i in 1..d`
    Range {
        variable: Name,
        range: Interval,
    },
    /// `s in [a, b]`
    Over {
        variable: Name,
        interval: Interval,
    },
    /// `in SHAPE`
    In(Expr),
    /// `on PART, PART`, which takes the rest of the arguments.
    On(Vec<Part>),
}
