//! Leaves that look past the point at hand: a field at another point, and an integral.
//!
//! An integral's variables are coordinates of their own, from [`FIRST_VARIABLE`] on, so moving an
//! expression to another point never captures one. Walks recurse only into nested integrals, whose
//! depth the language limits.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::{Binary, Derivative, Evaluator, Expr, Graph, Node, Rule, Unary};
use crate::diagnostic::{Diagnostic, Span};

/// The last change of an integral, against its size, that earns a warning.
const UNSETTLED: f64 = 1e-2;

/// Past every column that points may have.
pub(super) const FIRST_VARIABLE: usize = 1 << 24;

/// What a [`Node::Joined`] stands for.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Joined {
    Read(Read),
    Integral(Integral),
}

/// A field's derivative at another point.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Read {
    pub field: usize,
    pub derivative: Derivative,
    /// A known expression for each coordinate that the field takes.
    pub point: Arc<[Option<Expr>]>,
}

/// The weighted sum of `body` over the nodes of a rule.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Integral {
    pub body: Expr,
    /// The coordinates that take the rule's columns.
    pub variables: Arc<[Expr]>,
    pub rule: Rule,
    /// The rule's order, where a term has fixed it.
    pub order: Option<usize>,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Joins {
    entries: Vec<Entry>,
    known: FxHashMap<Joined, Expr>,
    /// The number of the problem's own coordinates.
    pub axes: usize,
    pub variables: Vec<String>,
    /// The first variable of each integral that is written in a domain's fixed coordinates.
    mapped: Vec<Expr>,
}

#[derive(Clone, Debug)]
struct Entry {
    joined: Joined,
    free: Vec<Expr>,
    trained: bool,
    depth: usize,
    span: Span,
}

impl Graph {
    /// Says how many coordinates the problem has, which values elsewhere and columns need.
    pub fn set_axes(&mut self, axes: usize) {
        self.joins_mut().axes = axes;
    }

    /// A new variable of integration.
    pub fn variable(&mut self, name: &str) -> Expr {
        self.joins_mut().variables.push(name.to_owned());
        self.coordinate(FIRST_VARIABLE + self.joins.variables.len() - 1)
    }

    pub fn set_mapped(&mut self, variable: Expr) {
        let mapped = &mut self.joins_mut().mapped;
        mapped.insert(mapped.partition_point(|&it| it < variable), variable);
    }

    pub fn is_mapped(&self, integral: &Integral) -> bool {
        self.joins
            .mapped
            .binary_search(&integral.variables[0])
            .is_ok()
    }

    /// The same read at another point.
    pub fn read_at(
        &mut self,
        read: &Read,
        point: impl IntoIterator<Item = Option<Expr>>,
        span: Span,
    ) -> Expr {
        self.read(
            Read {
                point: point.into_iter().collect(),
                ..read.clone()
            },
            span,
        )
    }

    /// The roots with the integrals at the order that they have in a term. Refining them has no bounded cost.
    pub fn with_fixed_nodes(&mut self, roots: &[Expr]) -> Vec<Expr> {
        self.substitute_within(roots, &mut |graph, e| {
            let Some(Joined::Integral(integral)) = graph.joined(e).cloned() else {
                return None;
            };
            let usual = integral
                .rule
                .usual_order(graph.free_leaves(&[e]).is_empty());
            let order = integral.order.or(Some(usual));
            Some(graph.integral(Integral { order, ..integral }, graph.span_of(e)))
        })
    }

    fn joins_mut(&mut self) -> &mut Joins {
        Arc::make_mut(&mut self.joins)
    }

    fn entry(&self, e: Expr) -> Option<&Entry> {
        match *self.node(e) {
            Node::Joined(index) => Some(&self.joins.entries[index]),
            _ => None,
        }
    }

    pub fn joined(&self, e: Expr) -> Option<&Joined> {
        self.entry(e).map(|entry| &entry.joined)
    }

    /// Where a joined leaf was first written.
    pub fn span_of(&self, e: Expr) -> Span {
        self.entry(e).map_or(Span::default(), |entry| entry.span)
    }

    /// Whether a joined leaf holds a field, and the leaves that it depends on.
    pub(super) fn dependence(&self, index: usize) -> (bool, &[Expr]) {
        let entry = &self.joins.entries[index];
        (entry.trained, &entry.free)
    }

    /// The field and the derivative that a leaf reads, here or elsewhere.
    pub fn field_read(&self, e: Expr) -> Option<(usize, &Derivative)> {
        match (self.node(e), self.joined(e)) {
            (Node::Field(field, derivative), _) => Some((*field, derivative)),
            (_, Some(Joined::Read(read))) => Some((read.field, &read.derivative)),
            _ => None,
        }
    }

    /// The joined leaves that depend on something trained, ascending.
    pub fn joined_leaves(&self, roots: &[Expr]) -> Vec<Expr> {
        let mut leaves = self.trained_leaves(roots);
        leaves.retain(|&e| self.joined(e).is_some());
        leaves
    }

    /// [`Graph::reachable_through`], and on through the bodies of integrals.
    pub fn reachable_within(&self, roots: &[Expr], enter: impl Fn(Expr) -> bool) -> Vec<Expr> {
        let (mut all, mut roots) = (Vec::new(), roots.to_vec());
        while !roots.is_empty() {
            let nodes = self.reachable_through(&roots, &enter);
            roots.clear();
            for &e in &nodes {
                if let Some(Joined::Integral(integral)) = self.joined(e) {
                    roots.push(integral.body);
                }
            }
            all.extend(nodes);
        }
        all.sort_unstable();
        all.dedup();
        all
    }

    /// About the integral that was least settled when its refinement had to end, if any was far from it.
    pub fn unsettled(&self) -> Option<Diagnostic> {
        let doubts = self
            .joins
            .entries
            .iter()
            .filter_map(|entry| match &entry.joined {
                Joined::Integral(integral) => Some((integral.rule.doubt(), entry.span)),
                Joined::Read(_) => None,
            });
        let (doubt, span) = doubts.max_by(|a, b| a.0.total_cmp(&b.0))?;
        let message = format!(
            "an integral has not settled: its two finest sums differ by {doubt:.1e} of its size"
        );
        let help = "split it at its peaks and jumps, or into shorter stretches";
        (doubt > UNSETTLED).then(|| {
            Diagnostic::warning("unsettled-integral", message)
                .at(span)
                .help(help)
        })
    }

    /// How deep integrals nest.
    pub fn integral_depth(&self, roots: &[Expr]) -> usize {
        let nodes = self.reachable(roots).into_iter();
        let depths = nodes.filter_map(|e| Some(self.entry(e)?.depth));
        depths.max().unwrap_or(0)
    }

    /// The coordinates, columns and normals that the roots depend on, ascending.
    pub fn free_leaves(&mut self, roots: &[Expr]) -> Vec<Expr> {
        let (mut free, mut fields) = (Vec::new(), Vec::new());
        for e in self.reachable(roots) {
            match *self.node(e) {
                Node::Coordinate(_) | Node::Column(_) | Node::Normal(_) => free.push(e),
                Node::Field(field, _) => fields.push(field),
                Node::Joined(index) => free.extend(&self.joins.entries[index].free),
                _ => {}
            }
        }
        fields.sort_unstable();
        fields.dedup();
        for field in fields {
            free.extend(self.here(field).into_iter().flatten());
        }
        free.sort_unstable();
        free.dedup();
        free
    }

    /// The point at which a plain field is read.
    fn here(&mut self, field: usize) -> Vec<Option<Expr>> {
        (0..self.joins.axes)
            .map(|axis| (!self.lacks(field, axis)).then(|| self.coordinate(axis)))
            .collect()
    }

    fn read(&mut self, read: Read, span: Span) -> Expr {
        if *read.point == self.here(read.field) {
            return self.field(read.field, read.derivative);
        }
        let point: Vec<Expr> = read.point.iter().flatten().copied().collect();
        let entry = Entry {
            free: self.free_leaves(&point),
            joined: Joined::Read(read),
            trained: true,
            depth: 0,
            span,
        };
        self.enter(entry)
    }

    /// An integral that depends on nothing is worked out at once.
    pub fn integral(&mut self, integral: Integral, span: Span) -> Expr {
        let body = integral.body;
        if self.value(body) == Some(0.0) {
            return body;
        }
        let mut free = self.free_leaves(&[body]);
        free.retain(|leaf| !integral.variables.contains(leaf));
        let trained = self.holds_field(body);
        let is_number = free.is_empty() && !trained;
        let e = self.enter(Entry {
            joined: Joined::Integral(integral),
            free,
            trained,
            depth: self.integral_depth(&[body]) + 1,
            span,
        });
        if is_number {
            let value = Evaluator::new(self, &[e]).run(1, |_| &[])[0][0];
            // One that leaves a table's data stays, so that the fault can be traced.
            if !(value.is_nan() && self.reads_table(body)) {
                return self.number(value);
            }
        }
        e
    }

    fn enter(&mut self, entry: Entry) -> Expr {
        if let Some(&e) = self.joins.known.get(&entry.joined) {
            return e;
        }
        let joined = entry.joined.clone();
        self.joins_mut().entries.push(entry);
        let e = self.intern(Node::Joined(self.joins.entries.len() - 1));
        self.joins_mut().known.insert(joined, e);
        e
    }

    /// The roots with some coordinates and normals replaced, all at once, by known expressions.
    /// `span` is the place of the reads that this makes.
    pub fn moved(&mut self, roots: &[Expr], to: &FxHashMap<Expr, Expr>, span: Span) -> Vec<Expr> {
        let roots = self.unmarked(roots);
        self.substitute(&roots, |graph, e| {
            if let Some(&target) = to.get(&e) {
                return Some(target);
            }
            if let Node::Field(field, derivative) = graph.node(e).clone() {
                let target = |axis: Option<Expr>| axis.map(|axis| *to.get(&axis).unwrap_or(&axis));
                let read = Read {
                    field,
                    derivative,
                    point: graph.here(field).into_iter().map(target).collect(),
                };
                return Some(graph.read(read, span));
            }
            let entry = graph.entry(e)?;
            let inner: FxHashMap<Expr, Expr> = (entry.free.iter())
                .filter_map(|&leaf| Some((leaf, *to.get(&leaf)?)))
                .collect();
            let own = entry.span;
            Some(match entry.joined.clone() {
                _ if inner.is_empty() => e,
                Joined::Read(read) => {
                    let target = |at: &Option<Expr>| Some(graph.moved(&[(*at)?], &inner, span)[0]);
                    let point = read.point.iter().map(target).collect();
                    graph.read(Read { point, ..read }, own)
                }
                Joined::Integral(integral) => {
                    let body = graph.moved(&[integral.body], &inner, span)[0];
                    graph.integral(Integral { body, ..integral }, own)
                }
            })
        })
    }

    /// [`Graph::substitute`], also in the bodies of integrals.
    pub fn substitute_within(
        &mut self,
        roots: &[Expr],
        replace: &mut dyn FnMut(&mut Graph, Expr) -> Option<Expr>,
    ) -> Vec<Expr> {
        self.substitute(roots, |graph, e| {
            let replaced = replace(graph, e);
            let leaf = replaced.unwrap_or(e);
            let Some(Joined::Integral(integral)) = graph.joined(leaf).cloned() else {
                return replaced;
            };
            let body = graph.substitute_within(&[integral.body], replace)[0];
            Some(graph.integral(Integral { body, ..integral }, graph.span_of(leaf)))
        })
    }

    /// The nodes of a rule do not move with any coordinate, so a derivative passes under the sum.
    pub(super) fn diff_joined(&mut self, index: usize, coordinate: usize) -> Expr {
        let Entry { joined, span, .. } = self.joins.entries[index].clone();
        match joined {
            Joined::Integral(integral) => {
                let body = self.diff(integral.body, coordinate);
                self.integral(Integral { body, ..integral }, span)
            }
            Joined::Read(read) => {
                let mut terms = Vec::new();
                for (axis, at) in read.point.iter().enumerate() {
                    let rate = at.map(|at| self.diff(at, coordinate));
                    if let Some(rate) = rate.filter(|&rate| self.value(rate) != Some(0.0)) {
                        let slope = Read {
                            derivative: read.derivative.with(axis),
                            ..read.clone()
                        };
                        let slope = self.read(slope, span);
                        terms.push(self.mul(rate, slope));
                    }
                }
                self.sum(terms)
            }
        }
    }

    /// For each joined leaf that depends on something trained, the known condition under which
    /// some root uses its value: elsewhere it stands in a branch that is not taken.
    pub fn guards(&mut self, roots: &[Expr]) -> Vec<(Expr, Expr)> {
        if self.joined_leaves(roots).is_empty() {
            return Vec::new();
        }
        let always = self.number(1.0);
        let mut guards: FxHashMap<Expr, Expr> = roots.iter().map(|&root| (root, always)).collect();
        let nodes = self.reachable_through(roots, |e| self.holds_field(e));
        for &e in nodes.iter().rev() {
            let guard = guards[&e];
            let uses = match *self.node(e) {
                Node::Select(condition, then, otherwise) if !self.holds_field(condition) => {
                    let opposite = self.unary(Unary::Not, condition);
                    let each = |(branch, taken)| match guard == always {
                        true => (branch, taken),
                        false => (branch, self.binary(Binary::And, guard, taken)),
                    };
                    [(then, condition), (otherwise, opposite)].map(each).into()
                }
                ref node => node.operands().map(|a| (a, guard)).collect::<Vec<_>>(),
            };
            for (operand, guard) in uses {
                let merged = match guards.get(&operand) {
                    Some(&other) if other == always || guard == always => always,
                    Some(&other) if other != guard => self.binary(Binary::Or, other, guard),
                    _ => guard,
                };
                guards.insert(operand, merged);
            }
        }
        let leaves = nodes.into_iter().filter(|&e| self.joined(e).is_some());
        leaves.map(|e| (e, guards[&e])).collect()
    }
}
