//! The declared names, and what a name means where it is read.

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::builtins::{self, Builtin};
use crate::diagnostic::{Diagnostic, Span, nearest};
use crate::problem::chart::{Chart, Far};
use crate::problem::expr::algebra::conform;
use crate::problem::expr::frame::Frame;
use crate::problem::expr::value::Value;
use crate::problem::fault::{Check, Fault, list};
use crate::problem::statements::shapes::Shapes;
use crate::syntax::ast::{self, Name};

/// Bounds the search for a near name, so that a huge spec full of unknown names is refused quickly.
const MOST_CANDIDATES: usize = 256;

/// An index into [`Scope::symbols`], which are in the order written.
pub type Id = usize;

#[derive(Clone, Default)]
pub struct Scope {
    pub symbols: Vec<Symbol>,
    ids: FxHashMap<String, Id>,
    by_kind: FxHashMap<Kind, Vec<Id>>,
    /// The lengths of the names that a derivative's suffix may spell.
    letter_lengths: BTreeSet<usize>,
    /// The indices of the space coordinates, unless their declaration is wrong.
    pub space: Option<Range<usize>>,

    /// Cartesian coordinates have none.
    pub frame: Option<Frame>,
    pub shapes: Shapes,
    /// The ends of space that lie at infinity.
    pub fars: Vec<Far>,
    /// None where the domain is bounded and stays as it is.
    pub chart: Option<Arc<Chart>>,
    /// The coordinates whose declarations have no error.
    pub coordinates: Vec<crate::geometry::Coordinate>,
    /// Whether some `exact` statement did not parse.
    pub lost_exact: bool,
    /// Whether an `ansatz` is being read, in which alone `net` has a meaning.
    pub in_ansatz: bool,
}

#[derive(Clone)]
pub struct Symbol {
    pub name: Name,
    pub kind: Kind,
    pub definition: Option<Arc<Definition>>,
    /// Whether the symbol, and all that it reads, has passed every check so far.
    pub sound: bool,
    pub reads: Reads,
    /// The calls that one call of a function makes when written out, itself included.
    pub written_calls: usize,
    /// A function has none.
    pub value: Option<Value>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    Const,
    Let,
    Function,
    Coordinate,
    Field,
    Shape,
    Table,
    /// A `field` or a `table` whose argument is a field.
    Law,
    Unknown,
    /// Filed under `exact(u)`.
    Exact,
    /// Declared by a statement that is wrong, so that reading it is no further error.
    Broken,
}

pub struct Definition {
    pub parameters: Vec<Name>,
    pub body: ast::Expr,
    /// The `--set` flag that supplied the body, whose spans are then not the spec's.
    pub flag: Option<String>,
}

/// For each kind of dependency, the first name in an expression that brings it in.
#[derive(Clone, Default)]
pub struct Reads {
    /// Anything but constants.
    pub variable: Option<Name>,
    /// A field or an unknown.
    pub field: Option<Name>,
    /// A field, not an unknown.
    pub function: Option<Name>,
    pub normal: Option<Name>,
}

pub enum Meaning {
    Symbol(Id),
    /// A field or `let`, and the coordinates that the suffix spells.
    Derivative(Id, Vec<Id>),
    Builtin(Builtin),
}

pub enum Spelling {
    Unique(Vec<Id>),
    Ambiguous,
    Impossible,
}

impl Kind {
    pub fn noun(self) -> &'static str {
        match self {
            Kind::Const => "a constant",
            Kind::Let => "a `let`",
            Kind::Function => "a function",
            Kind::Coordinate => "a coordinate",
            Kind::Field => "a field",
            Kind::Shape => "a shape",
            Kind::Table => "a table",
            Kind::Law => "a law",
            Kind::Unknown => "an unknown",
            Kind::Exact => "an exact solution",
            Kind::Broken => "a name",
        }
    }

    fn has_derivatives(self) -> bool {
        matches!(
            self,
            Kind::Field | Kind::Table | Kind::Law | Kind::Let | Kind::Function | Kind::Broken
        )
    }
}

pub fn shape_as_value(name: &str, span: Span) -> Diagnostic {
    Diagnostic::error("type", format!("`{name}` is a shape, not a value"))
        .at(span)
        .help("a shape stands in `shape` and `domain`, and after `in`, `on` and `between`")
}

pub fn exact_key(field: &str) -> String {
    format!("exact({field})")
}

impl Scope {
    /// The name must be new.
    pub fn declare(&mut self, name: Name, kind: Kind, definition: Option<Definition>) {
        if matches!(kind, Kind::Coordinate | Kind::Broken) {
            self.letter_lengths.insert(name.text.len());
        }
        let reads = Reads {
            variable: matches!(
                kind,
                Kind::Coordinate | Kind::Field | Kind::Table | Kind::Law | Kind::Unknown
            )
            .then(|| name.clone()),
            field: matches!(kind, Kind::Field | Kind::Law | Kind::Unknown).then(|| name.clone()),
            function: matches!(kind, Kind::Field | Kind::Law).then(|| name.clone()),
            normal: None,
        };
        self.ids.insert(name.text.clone(), self.symbols.len());
        self.by_kind
            .entry(kind)
            .or_default()
            .push(self.symbols.len());
        self.symbols.push(Symbol {
            name,
            kind,
            definition: definition.map(Arc::new),
            sound: kind != Kind::Broken,
            reads,
            written_calls: 0,
            value: None,
        });
    }

    pub fn id(&self, name: &str) -> Option<Id> {
        self.ids.get(name).copied()
    }

    /// The symbol declared at this name's span; none for a duplicate.
    pub fn declared_by(&self, name: &Name) -> Option<Id> {
        self.id(&name.text)
            .filter(|&id| self.symbols[id].name.span == name.span)
    }

    pub fn is_law(&self, name: &Name) -> bool {
        self.declared_by(name)
            .is_some_and(|id| self.symbols[id].kind == Kind::Law)
    }

    pub fn names_of(&self, kind: Kind) -> impl Iterator<Item = &str> {
        let ids = self.by_kind.get(&kind).into_iter().flatten();
        ids.map(|&id| self.symbols[id].name.text.as_str())
    }

    pub fn value(&self, id: Id) -> Check<Value> {
        self.symbols[id].value.clone().ok_or(Fault::Known)
    }

    /// A field's exact solution, with one part for each of the field's.
    pub fn exact(&self, field: &str) -> Check<Value> {
        let id = self.id(&exact_key(field)).ok_or(Fault::Known)?;
        let own = self.id(field).and_then(|id| self.value(id).ok());
        match (own, &self.symbols[id].definition) {
            (Some(own), Some(stated)) => {
                conform(&own, self.value(id)?, &stated.body, "the exact solution")
            }
            _ => self.value(id),
        }
    }

    pub fn meaning(&self, name: &str) -> Option<Meaning> {
        let derivative = || self.derivative(name);
        (self.id(name).map(Meaning::Symbol))
            .or_else(|| derivative().map(|(base, axes)| Meaning::Derivative(base, axes)))
            .or_else(|| builtins::find(name).map(Meaning::Builtin))
    }

    pub fn derivative(&self, name: &str) -> Option<(Id, Vec<Id>)> {
        let (base, suffix) = name.rsplit_once('_')?;
        let base = self
            .id(base)
            .filter(|&id| self.symbols[id].kind.has_derivatives())?;
        match self.spell(suffix) {
            Spelling::Unique(axes) => Some((base, axes)),
            _ => None,
        }
    }

    /// Reads a suffix as a run of coordinates.
    pub fn spell(&self, suffix: &str) -> Spelling {
        // For each prefix, its number of spellings (up to 2) and the last letter of one.
        let mut ways = vec![(0u8, 0); suffix.len() + 1];
        ways[0].0 = 1;
        for start in 0..suffix.len() {
            let count = ways[start].0;
            for length in self.letter_lengths.iter().take_while(|_| count > 0) {
                let letter = suffix
                    .get(start..start + length)
                    .and_then(|name| self.id(name));
                if let Some(id) = letter
                    && matches!(self.symbols[id].kind, Kind::Coordinate | Kind::Broken)
                {
                    ways[start + length] = ((ways[start + length].0 + count).min(2), id);
                }
            }
        }
        match ways[suffix.len()].0 {
            1 if !suffix.is_empty() => {
                let (mut axes, mut end) = (Vec::new(), suffix.len());
                while end > 0 {
                    axes.push(ways[end].1);
                    end -= self.symbols[ways[end].1].name.text.len();
                }
                axes.reverse();
                Spelling::Unique(axes)
            }
            2 => Spelling::Ambiguous,
            _ => Spelling::Impossible,
        }
    }

    /// The error for an undeclared name, which is `called` or stands alone.
    pub fn unknown(&self, name: &str, span: Span, called: bool, locals: &[&str]) -> Diagnostic {
        let error = Diagnostic::error("unknown-name", format!("`{name}` is not declared")).at(span);
        if crate::problem::statements::shapes::is_shape_name(name) {
            return shape_as_value(name, span);
        }
        if let Some(help) = self.near_derivative(name) {
            return error.help(help);
        }
        if let Some(spelling) = builtins::respell(name, called) {
            return error.help(format!("write `{spelling}`"));
        }
        if let Some(help) = self.near_product(name) {
            return error.help(help);
        }
        let help = match name {
            _ if called => format!("define the function with `let {name}(a) = ...`"),
            "t" => "declare it with `time t in [0, 1]`".to_owned(),
            "x" | "y" | "z" => format!("declare it with `space {name} in [0, 1]`"),
            _ => format!(
                "declare it with `const {name} = ...`, `let {name} = ...` or `field {name}`"
            ),
        };
        let declared = self
            .symbols
            .iter()
            .take(MOST_CANDIDATES)
            .map(|symbol| symbol.name.text.as_str());
        let mut candidates: Vec<&str> = locals.iter().copied().chain(declared).collect();
        for builtin in builtins::names() {
            candidates.push(builtin);
        }
        error.help(help).suggest(name, candidates)
    }

    /// Help for a name that was probably meant as a derivative.
    fn near_derivative(&self, name: &str) -> Option<String> {
        let Some((base, suffix)) = name.rsplit_once('_') else {
            // The numerator of `du/dt` or `d2u/dx2`.
            let numerator = name
                .strip_prefix('d')
                .map(|rest| rest.trim_start_matches(char::is_numeric));
            if let Some(id) = numerator.and_then(|field| self.id(field))
                && self.symbols[id].kind == Kind::Field
                && let Some(axis) = self.names_of(Kind::Coordinate).next()
            {
                let field = &self.symbols[id].name.text;
                return Some(format!(
                    "write a derivative as `{field}_{axis}` or `diff({field}, {axis})`"
                ));
            }
            let splits = name.char_indices().skip(1).take(32);
            let mut spelt = splits.map(|(at, _)| format!("{}_{}", &name[..at], &name[at..]));
            let near = spelt.find(|spelt| self.derivative(spelt).is_some())?;
            return Some(format!("for the derivative, write `{near}`"));
        };
        let joined = format!("{base}{suffix}");
        let spelling = self.spell(suffix);
        match (self.id(base).map(|id| self.symbols[id].kind), spelling) {
            (Some(kind), Spelling::Ambiguous) if kind.has_derivatives() => Some(format!(
                "`{suffix}` spells coordinates in more than one way; write `diff({base}, ...)` and name them"
            )),
            (Some(kind), _) if kind.has_derivatives() => {
                let coordinates = list(self.names_of(Kind::Coordinate));
                Some(match coordinates.is_empty() {
                    true => {
                        "a derivative needs a coordinate; declare one with `time` or `space`".into()
                    }
                    false => format!(
                        "a derivative's suffix must spell coordinates, which here are {coordinates}"
                    ),
                })
            }
            (Some(kind), Spelling::Unique(_)) => Some(format!(
                "`{base}` is {}; only fields and `let`s take a derivative's suffix",
                kind.noun()
            )),
            (None, Spelling::Unique(_)) if base == "n" => {
                Some("the normal's components are `n[1]`, `n[2]` and so on".into())
            }
            (None, Spelling::Unique(_)) if self.derivative(&joined).is_some() => {
                Some(format!("did you mean `{joined}`?"))
            }
            (None, Spelling::Unique(_)) => {
                let bases = self.names_of(Kind::Field).chain(self.names_of(Kind::Let));
                Some(match nearest(base, bases.take(MOST_CANDIDATES)) {
                    Some(near) => format!("did you mean `{near}_{suffix}`?"),
                    None => format!("for a derivative, declare `field {base}`"),
                })
            }
            _ => None,
        }
    }

    /// Help for two names run together, as `xy` or `pix`.
    fn near_product(&self, name: &str) -> Option<String> {
        let known = |part: &str| part == "pi" || self.id(part).is_some();
        let mut splits = name
            .char_indices()
            .skip(1)
            .take(32)
            .map(|(at, _)| name.split_at(at));
        let (a, b) = splits.find(|(a, b)| known(a) && known(b))?;
        Some(format!("for a product, write `{a}*{b}`"))
    }
}
