//! Finds reads of a table outside its data, which would otherwise only show as NaN.

use rustc_hash::FxHashMap;

use crate::diagnostic::{Diagnostic, Result};
use crate::geometry::{Coordinate, Kind, Points};
use crate::problem::support::Support;
use crate::problem::{Problem, Term};
use crate::symbolic::{Evaluator, Expr, Graph, Joined, Node};

/// The sample points at which tables are checked, and how many are also moved to each end of an axis.
const PROBES: usize = 4096;
const AT_EACH_END: usize = 256;

impl Problem {
    /// Tries every term and output on a sample of its region.
    pub fn check_tables(&mut self) -> Result<()> {
        if self
            .scope
            .names_of(crate::problem::names::scope::Kind::Table)
            .next()
            .is_none()
        {
            return Ok(());
        }
        for term in &self.terms {
            check_term(&mut self.graph, term, &self.coordinates).map_err(|e| e.at(term.span))?;
        }
        for output in &self.outputs {
            let home = self.home(&[output.expr]);
            (home.fixed_sample(PROBES))
                .and_then(|points| check_lookups(&mut self.graph, &[output.expr], &points))
                .map_err(|error| error.at(output.span))?;
        }
        Ok(())
    }

    pub fn check_tables_at(&mut self, expressions: &[Expr], points: &Points) -> Result<()> {
        check_lookups(&mut self.graph, expressions, points)
    }
}

fn check_term(graph: &mut Graph, term: &Term, coordinates: &[Coordinate]) -> Result<()> {
    let lookups = graph.lookups(&term.residuals);
    if lookups.is_empty() {
        return Ok(());
    }
    let count = term.listed().unwrap_or(PROBES);
    let points = term.fixed_sample(count)?;
    check_lookups(graph, &term.residuals, &points)?;
    if term.support != Support::Region {
        return Ok(());
    }
    // Data that stop just short of an end slip through a sample, and would fail late in training.
    let few = points.select(&(0..points.count.min(AT_EACH_END)).collect::<Vec<_>>());
    let lookups: Vec<Expr> = lookups.iter().map(|lookup| lookup.0).collect();
    for leaf in graph.free_leaves(&lookups) {
        let Node::Coordinate(axis) = *graph.node(leaf) else {
            continue;
        };
        let (Coordinate { kind, lo, hi, .. }, column) =
            (&coordinates[axis], &few.coordinates[axis]);
        let on_surface = *kind == Kind::Space && !few.normals.is_empty();
        if on_surface || column.iter().all(|&x| x == column[0]) {
            continue;
        }
        for end in [lo, hi] {
            let mut moved = few.clone();
            moved.coordinates[axis].fill(*end);
            let inside = term.region.contains(&moved);
            let mut rows = term.region.accepted(&moved);
            rows.retain(|&row| inside[row]);
            check_lookups(graph, &term.residuals, &moved.select(&rows))?;
        }
    }
    Ok(())
}

/// Refuses expressions that read a table outside its data at one of `points`.
pub fn check_lookups(graph: &mut Graph, roots: &[Expr], points: &Points) -> Result<()> {
    for (e, used) in graph.lookups(roots) {
        let operands = match graph.joined(e) {
            Some(_) => graph.free_leaves(&[e]),
            None => graph.children(e),
        };
        let columns = points.evaluate(&Evaluator::new(
            graph,
            &[&[e, used], &operands[..]].concat(),
        ));
        let (values, used, arguments) = (&columns[0], &columns[1], &columns[2..]);
        let is_outside = |&point: &usize| {
            let is_known = arguments.iter().all(|column| !column[point].is_nan());
            values[point].is_nan() && used[point] != 0.0 && is_known
        };
        let Some(point) = (0..points.count).find(is_outside) else {
            continue;
        };
        let place: Vec<f64> = arguments.iter().map(|column| column[point]).collect();
        if let Node::Table(lookup) = graph.node(e) {
            let help = "extend the data, or keep the table to where they are with `if` or `where`";
            return Err(Diagnostic::error("data", lookup.table.outside(&place)).help(help));
        }
        if let Some(Joined::Integral(integral)) = graph.joined(e).cloned() {
            let mut to = FxHashMap::default();
            to.extend((operands.iter().zip(place)).map(|(&leaf, at)| (leaf, graph.number(at))));
            to.extend((integral.variables.iter().zip(0..)).map(|(&v, c)| (v, graph.column_at(c))));
            let body = graph.moved(&[integral.body], &to, graph.span_of(e));
            let nodes = integral.rule.nodes(integral.rule.usual_order(true));
            check_lookups(graph, &body, &Points::new(nodes.columns.clone()))?;
        }
    }
    Ok(())
}
