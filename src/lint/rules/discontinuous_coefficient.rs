//! Finds a condition that differentiates across a jump inside its region. Derivatives are taken
//! branch by branch, so the jump leaves no trace in the residual, and the balance of fluxes there
//! is lost. `if`, `sign`, `mod` and nearest tables can jump. So can the slopes of `abs`, `min`,
//! `max` and linear tables.
//!
//! Patches, which `auto` uses where it can, keep the flux continuous wherever the place of the jump
//! is known. The rule then fires only for a switch on a field, or a bare slope such as `k_x`.
//!
//! It stays silent for a step that is not differentiated, for a jump along another
//! coordinate, for branches that meet, and for a switch outside the region or on an `interface`.
//!
//! ```pde
//! space x in [0, 1]
//! field u
//! let k = if(x < 0.5, 1, 10)
//! equation diff(k*u_x, x) = 0
//! boundary u = x
//! train lm
//! ```
//!
//! Leave the method to `auto`, or make the flux a field of its own, so that the jump is not differentiated.
//!
//! ```pde
//! space x in [0, 1]
//! field u, q
//! let k = if(x < 0.5, 1, 10)
//! equation q = k*u_x
//! equation q_x = 0
//! boundary u = x
//! ```

use rustc_hash::FxHashSet;

use crate::analysis::reach::{Reach, ansatzes};
use crate::analysis::samples::figure;
use crate::analysis::witness::{Search, spelled};
use crate::diagnostic::Diagnostic;
use crate::geometry::Kind;
use crate::lint::Subject;
use crate::lint::subject::{culprit, sides_of};
use crate::problem::{Problem, Term, TermKind};
use crate::symbolic::{Binary, Differentiation, Expr, Graph, Node, Unary};

/// Definitions that are read again, and nodes that are searched, each search counting for 100 more.
const BUDGET: usize = 20_000;
const INTERFACES: usize = 32;
/// Sides that differ by less than this share of the values around them meet.
const TOLERANCE: f64 = 1e-6;

pub fn check(subject: &mut Subject) -> Vec<Diagnostic> {
    let graph = &subject.problem.graph;
    let switches = |e| matches!(graph.node(e), Node::Select(..)) || is_switch(graph, e);
    if !graph.differentiated().any(switches) {
        return Vec::new();
    }
    let ansatzes = ansatzes(subject.spec, &mut subject.problem);
    let reach = Reach::new(&subject.problem, &ansatzes);
    let (mut found, mut reported, mut budget) = (Vec::new(), FxHashSet::default(), BUDGET);
    for index in 0..subject.problem.terms.len() {
        let term = subject.problem.terms[index].clone();
        if budget > 0 && term.kind != TermKind::Interface && term.listed().is_none() {
            found.extend(check_term(
                subject,
                &term,
                &reach,
                &mut reported,
                &mut budget,
            ));
        }
    }
    found
}

/// Whether a node is a step function, or holds one as `mod` does.
fn is_switch(graph: &Graph, e: Expr) -> bool {
    use Binary::{And, Less, LessEqual, Mod};
    match graph.node(e) {
        Node::Unary(Unary::Sign, _) | Node::Binary(Less | LessEqual | And | Mod, ..) => true,
        Node::Table(lookup) => {
            (lookup.table.first_jump()).is_some_and(|order| lookup.derivative.order() >= order)
        }
        _ => false,
    }
}

/// An expression that changes just where a switch does.
fn state(graph: &mut Graph, switch: Expr) -> Expr {
    let Node::Binary(Binary::Mod, a, b) = *graph.node(switch) else {
        return switch;
    };
    let (ratio, one) = (graph.div(a, b), graph.number(1.0));
    let fraction = graph.binary(Binary::Mod, ratio, one);
    graph.sub(ratio, fraction)
}

fn check_term(
    subject: &mut Subject,
    term: &Term,
    reach: &Reach,
    reported: &mut FxHashSet<Expr>,
    budget: &mut usize,
) -> Option<Diagnostic> {
    let sides = sides_of(subject, term).into_iter();
    let mut taken: Vec<_> = sides
        .flat_map(|side| subject.problem.differentiations(side, budget))
        .collect();
    let graph = &mut subject.problem.graph;
    let guards = graph.uses_within(&term.residuals);
    let repeated = graph.reachable(&taken.iter().map(|it| it.operand).collect::<Vec<_>>());
    let reads_normal = guards
        .keys()
        .any(|&e| matches!(graph.node(e), Node::Normal(_)));
    let mut seen = FxHashSet::default();
    taken.retain(|it| seen.insert(*it));

    // Patches match fluxes across any jump whose place is known.
    let is_matched =
        term.kind == TermKind::Equation && subject.problem.suits_patches(&subject.problem.settings);
    let (results, graph) = (
        Vec::from_iter(taken.iter().map(|it| it.result)),
        &mut subject.problem.graph,
    );
    let (always, mut search) = (graph.number(1.0), None);
    for taken in taken {
        let problem = &subject.problem;
        let (graph, result) = (&problem.graph, problem.graph.coefficient(taken.result).1);
        // A gradient is taken whole, though one component may be all that is read.
        let guard = match guards.get(&result) {
            _ if graph.value(result).is_some() || repeated.binary_search(&result).is_ok() => always,
            Some(&guard) => guard,
            None => continue,
        };
        if problem
            .coordinates
            .get(taken.axis)
            .is_none_or(|it| reads_normal && it.kind == Kind::Space)
        {
            continue;
        }
        let mut switches =
            graph.reachable_through(&[taken.operand], |e| graph.may_vary(e, taken.axis));
        let size = switches.len();
        *budget = budget.saturating_sub(size / 64);
        let is_flux =
            is_matched && (graph.holds_field(taken.operand) || results.contains(&taken.operand));
        switches.retain(|&e| {
            is_switch(graph, e) && !reported.contains(&e) && (!is_flux || graph.holds_field(e))
        });
        for &switch in &switches {
            *budget = budget.checked_sub(100 + size)?;
            let search = search
                .get_or_insert_with(|| Search::new(term, reach))
                .as_ref()?;
            let state = state(&mut subject.problem.graph, switch);
            let Some(jump) = jump(&subject.problem, search, taken, [state, guard]) else {
                continue;
            };
            if lies_on_interface(subject, state, taken.axis) {
                continue;
            }
            reported.extend(&switches);
            let span = culprit(subject, term, |problem, e| {
                problem.differentiations(e, budget).contains(&taken)
            });
            let help = "make what is differentiated a field of its own, split the domain into shapes with an `interface`, or smooth the step with `tanh`";
            return Some(
                Diagnostic::warning("discontinuous-coefficient", jump)
                    .at(span)
                    .help(help),
            );
        }
    }
    None
}

/// Describes a jump of the operand where `state` changes along the axis and `guard` holds.
fn jump(
    problem: &Problem,
    search: &Search,
    taken: Differentiation,
    [state, guard]: [Expr; 2],
) -> Option<String> {
    let (graph, Differentiation { operand, axis, .. }) = (&problem.graph, taken);
    // A small inclusion slips through the samples, but the box around it is known.
    let (axes, mut inclusion) = (search.axes(problem, state), search.hull.clone());
    let is_own =
        |&e: &Expr| !matches!(*graph.node(e), Node::Coordinate(it) if it >= inclusion.len());
    if graph.reachable(&[state]).iter().all(is_own) {
        graph.narrow(state, &mut inclusion);
    }
    let centre = axes.iter().map(|&axis| inclusion[axis].at(0.5)).collect();
    let trials = search.trials(problem, &[operand, guard], &axes, &[centre]);
    let moves = |leaf: &Node| {
        graph.holds_field(state)
            && matches!(*leaf, Node::Field(field, _) if !graph.lacks(field, axis))
    };
    let found = search.crossings(problem, &trials, state, Some(axis), moves);
    let ends = found
        .ends
        .each_ref()
        .map(|it| it.values(problem, &[operand]).remove(0));
    let [before, after] = found
        .sides
        .each_ref()
        .map(|it| it.values(problem, &[operand, guard]));
    let jumps = |&row: &usize| {
        let values = [before[0][row], after[0][row], ends[0][row], ends[1][row]];
        let scale = values
            .iter()
            .fold(0.0, |scale, value| value.abs().max(scale));
        (values[0] - values[1]).abs() > TOLERANCE * scale
            && before[1][row] != 0.0
            && after[1][row] != 0.0
    };
    let row = (0..ends[0].len()).find(jumps)?;
    let sizes = match graph.holds_field(operand) {
        true => String::new(),
        false => format!(" by {}", figure((before[0][row] - after[0][row]).abs())),
    };
    Some(format!(
        "`{}` jumps{sizes} at {}, and its derivative along `{}` misses the jump",
        spelled(problem, operand),
        found.sides[1].place(problem, state, row),
        problem.coordinates[axis].name
    ))
}

fn lies_on_interface(subject: &Subject, state: Expr, axis: usize) -> bool {
    let terms = subject.problem.terms.iter();
    let interfaces = terms
        .filter(|term| term.kind == TermKind::Interface)
        .take(INTERFACES);
    let step = 4.0 * subject.problem.coordinates[axis].tolerance();
    interfaces
        .filter_map(|term| term.fixed_sample(32).ok())
        .any(|points| {
            let [before, after] = [-step, step].map(|step| {
                let mut moved = points.clone();
                moved.coordinates[axis].iter_mut().for_each(|x| *x += step);
                subject.values(&[state], &moved).remove(0)
            });
            before.iter().zip(after).any(|(a, b)| (a - b).abs() > 0.0)
        })
}

#[cfg(test)]
mod tests {
    use crate::lint::tests::{fires, page_is_true, silent};

    const RULE: &str = "discontinuous-coefficient";
    const START: &str =
        "time t in [0, 1]\nspace x, y in [0, 1]\nfield u\ntrain lm\nlet k = if(x < 0.5, 1, 10)\n";
    const TABLE: &str = "train lm\nspace x in [0, 0.4]\nfield u\ntable u0(x) from \"data/rod_start.csv\" { columns = { x = 1, u0 = 2 }, interpolation = ";

    #[test]
    fn page() {
        page_is_true(RULE);
    }

    #[test]
    fn a_differentiated_jump_fires() {
        for rest in [
            "div(k*grad(u))",
            "k*u_xx + k_x*u_x",
            "diff(sign(y - 0.3)*u, y)",
            "diff(mod(x, 0.3)*u_x, x)",
            "diff(abs(x - 0.5), x, 2)",
            "laplacian(max(x, y)*u)",
            "diff(if(u > 300, 1, 2)*u_x, x)",
            "diff(if(t < 0.5, 1e-20, 2e-20)*u, t)",
            "2*f\nlet f = diff(k*u_x, x)",
            "g(k)\nlet g(a) = diff(a*u_x, x)",
            "diff(if(x < 0.5, x^2, x^2 + 1), x, 2)",
            "div(if((x - 0.3)^2 + (y - 0.6)^2 < 1e-6, 1, 2)*grad(u))",
            "div(if(0.4 < x < 0.401 and 0.7 < y < 0.701, 1, 2)*grad(u))",
            "diff(if(x < s, 1, 2)*u_x, x)\nunknown s = 0.5 in [0.2, 0.8]",
        ] {
            fires(RULE, &format!("{START}equation u_t = {rest}"), "equation");
        }
        fires(
            RULE,
            &format!("{TABLE}nearest }}\nequation diff(u0*u_x, x) = 1"),
            "equation",
        );
        fires(
            RULE,
            &format!("{TABLE}linear }}\nequation u = u0_xx"),
            "equation",
        );
    }

    #[test]
    fn patches_need_no_warning_where_the_jump_stays_put() {
        let start = START.replace("train lm\n", "");
        silent(RULE, &format!("{start}equation u_t = div(k*grad(u))"));
        fires(
            RULE,
            &format!("{start}equation u_t = diff(if(u > 300, 1, 2)*u_x, x)"),
            "equation",
        );
    }

    #[test]
    fn the_message_gives_the_place() {
        let spec = format!("{START}equation u_t = k*u_xx + k_x*u_x");
        let found = fires(RULE, &spec, "equation");
        assert_eq!(
            found.message,
            "`if(x < 0.5, 1, 10)` jumps by 9 at x = 0.5, and its derivative along `x` misses the jump"
        );
        assert_eq!(found.span.map(|it| &spec[it.start..it.end]), Some("k_x"));
    }

    #[test]
    fn other_switches_are_silent() {
        for rest in [
            "k*u_xx + k",
            "diff(k*u_y, y)",
            "div([u_x, k*u_y])",
            "grad(k*u)[2]",
            "curl([k*u, u])",
            "diff(abs(x - 0.5)*u_x, x)",
            "diff(if(x < 0.5, x, 1 - x)*u_x, x)",
            "diff(max(x - 0.5, 0)^2, x, 2)",
            "diff(abs(u_x)*u_x, x)",
            "diff(sign(u)*u^2, x)",
            "diff(if(u > 0, tanh(1e3*u), 0), x)",
            "diff(if(x < 2, 1, 10)*u_x, x)",
            "diff(sign(x)*u_x, x)",
            "diff(k*u_x, x) where x < 0.5",
            "diff(k*u_x, x) in rectangle([0.5, 0], [1, 1])",
            "if(x < 0.3, diff(k*u_x, x), 0)",
            "div(if(x^2 + y^2 < 0.25, 1, 2)*grad(u)) in disk(0, 0.5)",
            "diff(sin(2*pi*mod(x, 0.5)/0.5), x)",
            "div(norm(grad(u))*grad(u))",
            "u_xx\noutput q = diff(k*u_x, x)",
            "u_xx\nboundary dn(k*u) = 0",
            "div(k*grad(u))\nshape a = rectangle([0, 0], [0.5, 1])\ninterface dn(u) = 0 between a, box - a",
        ] {
            silent(RULE, &format!("{START}equation u_t = {rest}"));
        }
        silent(
            RULE,
            &format!("{TABLE}linear }}\nequation diff(u0*u_x, x) = 1"),
        );
        silent(RULE, &format!("{TABLE}cubic }}\nequation u = u0_xx"));
    }
}
