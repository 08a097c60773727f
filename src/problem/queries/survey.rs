//! The names, values and terms of a spec that may have errors, for the editor.

use crate::diagnostic::Span;
use crate::geometry;
use crate::problem::names::scope::{Kind, Meaning, Scope};
use crate::problem::{Checker, Class, LoadOptions, Problem, draft};
use crate::symbolic::{Expr, Node};
use crate::syntax;
use crate::syntax::ast::Name;

/// The declared names, also those of wrong statements. Nothing is evaluated, and no file is read.
pub struct Names(Scope);

impl Names {
    pub fn of(text: &str) -> Self {
        syntax::with_deep_stack(|| {
            let ((spec, errors), options) = (syntax::parse(text), LoadOptions::default());
            let mut checker = Checker::new(&spec, &options, errors);
            checker.declare();
            Self(checker.scope)
        })
    }

    pub fn all(&self) -> impl Iterator<Item = (&Name, Kind)> {
        let symbols = self.0.symbols.iter();
        (symbols.map(|symbol| (&symbol.name, symbol.kind))).filter(|it| it.1 != Kind::Exact)
    }

    /// The declaration that `name` reads, and the coordinates by which its suffix differentiates.
    pub fn resolve(&self, name: &str) -> Option<(&Name, Kind, Vec<&str>)> {
        let (id, axes) = match self.0.meaning(name)? {
            Meaning::Symbol(id) => (id, Vec::new()),
            Meaning::Derivative(id, axes) => (id, axes),
            Meaning::Builtin(_) => return None,
        };
        let symbols = &self.0.symbols;
        let axes = axes.iter().map(|&axis| symbols[axis].name.text.as_str());
        Some((&symbols[id].name, symbols[id].kind, axes.collect()))
    }
}

/// The values and terms of the statements that are sound.
pub struct Survey(Problem);

/// A name's value.
pub struct Evaluated {
    /// "a vector of length 2"
    pub rank: String,
    pub is_complex: bool,
    /// Each component by name, if all are constant.
    pub numbers: Option<Vec<(String, f64)>>,
}

/// A term as `r = R(Φ[u], x)`.
pub struct Spelt {
    pub label: String,
    pub class: Class,
    pub degree: Option<u64>,
    /// R calls these `z1`, `z2` and so on.
    pub phi: Vec<String>,
    pub r: Vec<String>,
}

impl Survey {
    pub fn of(text: &str, options: &LoadOptions) -> Self {
        syntax::with_deep_stack(|| {
            let (spec, errors) = syntax::parse(text);
            Self(draft(Checker::new(&spec, options, errors)).0)
        })
    }

    pub fn value(mut self, name: &str) -> Option<Evaluated> {
        let Problem { scope, graph, .. } = &mut self.0;
        let value = scope.value(scope.id(name)?).ok()?;
        let folded = graph.fold_constants(&value.parts);
        let parts = value.components(name).into_iter().zip(folded);
        Some(Evaluated {
            rank: value.rank.to_string(),
            is_complex: value.is_complex(),
            numbers: parts
                .map(|((name, _), e)| Some((name, graph.value(e)?)))
                .collect(),
        })
    }

    /// The term of the statement at `span`.
    pub fn term(&self, span: Span) -> Option<Spelt> {
        let problem = &self.0;
        let term = (problem.terms.iter()).find(|term| term.span.start == span.start)?;
        let split = problem.split(term);
        let print = |&e: &Expr| split.graph.print(e, |leaf| problem.leaf_name(leaf));
        let derivatives = split.phi.iter();
        let derivatives = derivatives.map(|(field, by)| problem.derivative_name(*field, by));
        Some(Spelt {
            label: term.label.clone(),
            class: split.class,
            degree: split.degree,
            phi: derivatives.chain(split.joined.iter().map(print)).collect(),
            r: split.r.iter().map(print).collect(),
        })
    }
}

impl Problem {
    /// How a term's Φ and R spell a leaf of the graph.
    pub fn leaf_name(&self, leaf: &Node) -> String {
        match leaf {
            Node::Input(index) => format!("z{}", index + 1),
            Node::Coordinate(index) => self.coordinates[*index].name.clone(),
            Node::Unknown(index) => self.trial.unknowns[*index].name.clone(),
            Node::Normal(index) => {
                let before = self.coordinates.iter().take(index + 1);
                let space = before.filter(|it| it.kind == geometry::Kind::Space);
                format!("n[{}]", space.count())
            }
            Node::Field(field, derivative) => self.derivative_name(*field, derivative),
            _ => unreachable!("the printer spells every other node itself"),
        }
    }
}
