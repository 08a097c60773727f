//! Finds a root, logarithm, fractional power, `asin`, `acos` or divisor that leaves its domain at
//! a point that training can reach. One NaN spoils the whole loss. A field can take any real value
//! during training, whatever its solution is, and so can an `unknown` without bounds.
//!
//! The rule fires only on a point that it has found. It stays silent for `positive` fields, for
//! what bounds or an `ansatz` exclude, for a branch of `if` that is not taken, and for a
//! singularity on the edge of the region. A divisor that is trained counts only for a first-order
//! optimizer, or if its guess is 0: the others just reject a step that meets the pole.
//!
//! ```pde
//! space x in [0, 1]
//! field u
//! equation u_xx = sqrt(u)
//! boundary u = 1
//! ```
//!
//! Say that the field is positive.
//!
//! ```pde
//! space x in [0, 1]
//! field u { positive }
//! equation u_xx = sqrt(u)
//! boundary u = 1
//! ```

use rustc_hash::FxHashSet;

use crate::analysis::poles::pole;
use crate::analysis::reach::{PROOF_BUDGET, Reach, ansatzes};
use crate::analysis::samples::{figure, rounding};
use crate::analysis::witness::{SAMPLES, Search, spelled};
use crate::diagnostic::Diagnostic;
use crate::lint::Subject;
use crate::lint::subject::culprit;
use crate::problem::{Problem, Support, Term};
use crate::settings::Optimizer;
use crate::symbolic::{Binary, Expr, Graph, Interval, Joined, Node, Ranges, Unary};

/// The nodes of all the expressions that are searched, each search counting for 100 more.
const BUDGET: usize = 20_000;
const FACTORS: usize = 8;

/// An operation that needs its operand in a domain.
#[derive(Clone, Copy)]
struct Hazard {
    node: Expr,
    operand: Expr,
    domain: Interval,
    refuses_zero: bool,
}

impl Hazard {
    fn of(graph: &Graph, node: Expr) -> Option<Self> {
        let (operand, domain, refuses_zero) = match *graph.node(node) {
            Node::Div(_, divisor) | Node::Powi(divisor, ..0) => (divisor, Interval::ALL, true),
            Node::Unary(op, a) if op.domain() != Interval::ALL => {
                (a, op.domain(), op == Unary::Log)
            }
            Node::Binary(Binary::Pow, base, exponent) => {
                // The slope of a sound `abs(u)^1.5` holds a negative power.
                let divides =
                    graph.value(exponent).is_some_and(|it| it < 0.0) && !graph.holds_field(base);
                (base, Unary::Sqrt.domain(), divides)
            }
            _ => return None,
        };
        (graph.value(operand).is_none_or(|it| it == 0.0)).then_some(Self {
            node,
            operand,
            domain,
            refuses_zero,
        })
    }

    fn is_clear(&self, ranges: &Ranges) -> bool {
        let range = ranges.of(self.operand);
        range.within(self.domain) == range && !(self.refuses_zero && range.contains(0.0))
    }
}

pub fn check(subject: &mut Subject) -> Vec<Diagnostic> {
    let ansatzes = ansatzes(subject.spec, &mut subject.problem);
    let problem = &subject.problem;
    let (of_outputs, of_fields) = (Reach::of_outputs(problem), Reach::new(problem, &ansatzes));
    let terms = std::mem::take(&mut subject.problem.terms);
    let mut audit = Audit {
        reported: FxHashSet::default(),
        budget: BUDGET,
        found: Vec::new(),
    };
    for term in &terms {
        audit.term(subject, term, &of_fields);
    }
    for (ansatz, model) in ansatzes.iter().zip(terms.iter().take(1).cycle()) {
        let term = Term {
            span: ansatz.span,
            residuals: vec![ansatz.value],
            region: subject.problem.home_of([ansatz.field]),
            support: Support::Region,
            ..model.clone()
        };
        audit.term(subject, &term, &of_outputs);
    }
    subject.problem.terms = terms;
    audit.found
}

struct Audit {
    /// The factors of operands that have a finding. Their other uses, and derivatives, get none.
    reported: FxHashSet<Expr>,
    budget: usize,
    found: Vec<Diagnostic>,
}

impl Audit {
    fn term(&mut self, subject: &mut Subject, term: &Term, reach: &Reach) {
        let graph = &subject.problem.graph;
        let nodes = graph.reachable_within(&term.residuals, |e| graph.value(e).is_none());
        let mut hazards: Vec<_> = nodes
            .into_iter()
            .filter_map(|e| Hazard::of(graph, e))
            .collect();
        let stages = &subject.problem.settings.stages;
        if stages
            .iter()
            .all(|it| it.optimizer == Optimizer::Auto || it.optimizer.is_second_order())
        {
            let (problem, is_divisor) = (&mut subject.problem, |it: &Hazard| {
                it.domain == Interval::ALL
            });
            hazards.retain(|hazard| {
                let at_start = problem
                    .trial
                    .at_guesses(&mut problem.graph, &[hazard.operand])[0];
                !is_divisor(hazard)
                    || !problem.graph.holds_field(hazard.operand)
                    || problem.graph.value(at_start) == Some(0.0)
            });
        }
        let graph = &subject.problem.graph;
        if hazards.is_empty() || self.budget == 0 {
            return;
        }
        let operands: Vec<_> = hazards.iter().map(|it| it.operand).collect();
        let mut ranges = Ranges::new(graph, &operands);
        ranges.update(&term.hull(), |e| reach.of(graph, e));
        hazards.retain(|hazard| !hazard.is_clear(&ranges));
        let Some(search) = hazards.first().and_then(|_| Search::new(term, reach)) else {
            return;
        };
        let guards = subject.problem.graph.uses_within(&term.residuals);
        let mut searched = FxHashSet::default();
        for hazard in hazards {
            let (graph, guard) = (&subject.problem.graph, guards[&hazard.node]);
            let factors = factors(graph, hazard.operand);
            let is_reported = factors.iter().any(|factor| self.reported.contains(factor));
            let demand = (hazard.refuses_zero, hazard.domain.lo as i8);
            if self.budget == 0 || is_reported || !searched.insert((hazard.operand, guard, demand))
            {
                continue;
            }
            self.budget =
                (self.budget).saturating_sub(100 + graph.reachable(&[hazard.operand, guard]).len());
            let Some(witness) = witness(&mut subject.problem, &search, &hazard, guard, &factors)
            else {
                continue;
            };
            self.reported.extend(factors);
            let span = culprit(subject, term, |problem, e| {
                let parts = problem.components_of(e);
                (problem.graph.reachable_within(&parts, |e| e >= hazard.node))
                    .contains(&hazard.node)
            });
            let node = spelled(&subject.problem, hazard.node);
            let message = format!("`{node}` is not finite where {witness}");
            let help = help(&subject.problem, &hazard, reach);
            let warning = Diagnostic::warning("may-be-nan", message);
            self.found.push(warning.at(span).help(help));
        }
    }
}

/// The parts of `e` whose zeros are zeros of it.
fn factors(graph: &Graph, e: Expr) -> Vec<Expr> {
    let (mut open, mut found, mut seen) = (vec![e], Vec::new(), FxHashSet::default());
    while let Some(e) = open.pop().filter(|_| found.len() < FACTORS) {
        match *graph.node(e) {
            _ if graph.value(e).is_some() || !seen.insert(e) => {}
            Node::Mul(a, b) => open.extend([b, a]),
            Node::Div(a, _)
            | Node::Neg(a)
            | Node::Powi(a, 1..)
            | Node::Unary(Unary::Abs | Unary::Sqrt, a) => open.push(a),
            Node::Binary(Binary::Pow, a, b) if graph.value(b).is_some_and(|it| it > 0.0) => {
                open.push(a)
            }
            _ => found.push(e),
        }
    }
    found
}

/// Describes a place where the operand is outside its domain and `guard` holds.
fn witness(
    problem: &mut Problem,
    search: &Search,
    hazard: &Hazard,
    guard: Expr,
    factors: &[Expr],
) -> Option<String> {
    let (node, operand, domain) = (hazard.node, hazard.operand, hazard.domain);
    let error = rounding(&mut problem.graph, operand);
    let graph = &problem.graph;
    let is_integral = |&&e: &&Expr| matches!(graph.joined(e), Some(Joined::Integral(_)));
    // Integrals of one field are not independent: a variance is never negative.
    let joined = graph.joined_leaves(&[operand]);
    if joined.iter().filter(is_integral).count() > 1 {
        return None;
    }
    let (axes, is_trained) = (search.axes(problem, operand), graph.holds_field(operand));
    let mut targets = search.corners(&axes);
    // The cells that intervals cannot clear close in on a narrow dip.
    let is_clear = |ranges: &Ranges, cell: &[Interval]| {
        let is_clear = hazard.is_clear(ranges) || ranges.of(guard) == Interval::ZERO;
        if !is_clear && targets.len() < SAMPLES {
            targets.push(axes.iter().map(|&axis| cell[axis].at(0.4375)).collect());
        }
        is_clear
    };
    let leaf = |e| search.reach.of(graph, e);
    let mut ranges = Ranges::new(graph, &[operand, guard]);
    if ranges.everywhere(&search.hull, leaf, PROOF_BUDGET / 2, is_clear) {
        return None;
    }

    let trials = search.trials(problem, &[node, guard], &axes, &targets);
    let columns = trials.values(problem, &[operand, guard, error, node]);
    let is_clipped = matches!(
        graph.node(operand),
        Node::Select(..) | Node::Binary(Binary::Min | Binary::Max, ..)
    );
    let is_witness = |&row: &usize| {
        let [value, used, error, result] = [0, 1, 2, 3].map(|k| columns[k][row]);
        // Rounding counts only for known values at points such as training draws.
        let is_real = row < SAMPLES && (!is_trained || is_clipped);
        let slack = if is_real { 0.0 } else { 1e5 * error };
        let is_outside = value < domain.lo - slack || value > domain.hi + slack;
        used != 0.0
            && !result.is_finite()
            && (is_outside || (hazard.refuses_zero && is_real && value == 0.0))
    };
    let describe = |problem: &Problem, e: Expr, place: String, value: f64| {
        let fact = format!("`{}` is {}", spelled(problem, e), figure(value));
        match problem.graph.children(e)[..] {
            _ if place.is_empty() => fact,
            [] => place,
            _ => format!("{place}, since {fact} there"),
        }
    };
    if let Some(row) = (0..trials.points.count).find(is_witness) {
        let place = trials.place(problem, operand, row);
        return Some(describe(problem, operand, place, columns[0][row]));
    }

    for &factor in factors.iter().filter(|_| hazard.refuses_zero) {
        let graph = &mut problem.graph;
        let is_negative = graph.binary(Binary::Less, factor, Expr::ZERO);
        let at_zero = graph.substitute(&[guard], |_, e| (e == factor).then_some(Expr::ZERO))[0];
        let among_fields = graph.holds_field(factor).then_some(None);
        for axis in among_fields
            .into_iter()
            .chain(search.axes(problem, factor).into_iter().map(Some))
        {
            let found = search.crossings(problem, &trials, is_negative, axis, |_| axis.is_none());
            let ends = [0, 1].map(|end| found.ends[end].values(problem, &[factor]).remove(0));
            let sides = [0, 1].map(|it| found.sides[it].values(problem, &[factor, guard, at_zero]));
            let is_zero = |&row: &usize| {
                let scale = ends[0][row].abs().min(ends[1][row].abs());
                let is_reached = |it: &Vec<Vec<f64>>| {
                    it[0][row].abs() <= 1e-6 * scale && it[1][row] != 0.0 && it[2][row] != 0.0
                };
                scale > 0.0 && sides.iter().all(is_reached)
            };
            if let Some(row) = (0..ends[0].len()).find(is_zero) {
                let place = found.sides[1].place(problem, factor, row);
                return Some(describe(problem, factor, place, 0.0));
            }
        }
        if let Some(place) = pole(problem, search, factor, guard) {
            return Some(describe(problem, factor, place, 0.0));
        }
    }
    None
}

fn help(problem: &Problem, hazard: &Hazard, reach: &Reach) -> String {
    let (graph, operand) = (&problem.graph, spelled(problem, hazard.operand));
    let guard = match hazard.domain {
        Interval::ALL => format!("multiply through by `{operand}`"),
        Interval { hi: 1.0, .. } => format!("write `max(-1, min({operand}, 1))`"),
        _ if hazard.refuses_zero => format!("write `max({operand}, 1e-12)`"),
        _ => format!("write `max({operand}, 0)`"),
    };
    let trained = graph.reachable_through(&[hazard.operand], |e| graph.holds_field(e));
    let mut free = trained.iter().filter(|&&e| reach.of(graph, e).lo < 0.0);
    let cure = free.find_map(|&e| match (graph.node(e), graph.field_read(e)) {
        (&Node::Unknown(index), _) => Some(format!(
            "bound `{}` with `in [lo, hi]`",
            problem.trial.unknowns[index].name
        )),
        (_, Some((field, by))) if by.order() == 0 && hazard.domain.hi > 1.0 => Some(format!(
            "declare `{}` with `{{ positive }}` if it is",
            problem.fields[field].name
        )),
        _ => None,
    });
    match cure {
        Some(cure) => format!("training may try any value: {cure}, or {guard}"),
        None if !trained.is_empty() => format!("training may try any value: {guard}"),
        None => format!("leave these points out with `where` or `if`, or {guard}"),
    }
}

#[cfg(test)]
mod tests {
    use crate::lint::tests::Cases;

    const RULE: Cases = Cases::of("may-be-nan");
    const START: Cases = RULE.after("train adam\ntime t in [0, 1]\nspace x, y in [-1, 1]\nfield u\nfield h { positive }\nunknown a = 1\nunknown b = 1 in [0, 2]\n");
    const RATE: Cases = RULE.after("train adam; time t in [0, 1]; space x, y in [-1, 1]; field u; field h { positive }; unknown a = 1; unknown b = 1 in [0, 2]; equation u_t = ");

    #[test]
    fn a_trained_divisor_is_left_to_second_order_steps() {
        let start =
            RULE.after("time t in [0, 1]; field T; unknown K = 2; unknown z = 0; equation T_t = ");
        start.silent(["T/K", "exp(-8750/T)"]);
        start.fires("T/z", "equation");
    }

    #[test]
    fn a_witness_fires() {
        for source in [
            "sqrt(x)",
            "log(u)",
            "u^1.5",
            "diff(u^1.5, x, 2)",
            "asin(2*x)",
            "acos(u)",
            "1/u",
            "1/x^2",
            "1/(x - 0.3)",
            "1/abs(x + y - 0.1)",
            "sqrt(a)",
            "1/a",
            "sqrt(b - 0.01)",
            "1/(h - 1)",
            "sqrt(1e5 - u)",
            "sqrt(t - 1e-5)",
            "log(max(x, 0))",
            "sqrt(1 - 2*exp(-1e7*(x - 0.3)^2))",
            "if(x > -0.5, sqrt(x), 0)",
            "sqrt(integral(u))",
            "integral(sqrt(u))",
            "sqrt(u(x = 0))",
            "sqrt(1 - u_x^2)",
            "1/u + u_x/u^2",
        ] {
            RATE.fires(source, "equation");
        }
        START.fires("initial u = x/t", "initial");
        START.fires("boundary u = log(x + 1)", "boundary");
        START.fires("equation u_t = 1\nansatz u = sqrt(x)*net(u)", "ansatz");
    }

    #[test]
    fn an_isolated_pole_fires() {
        assert_eq!(
            RATE.fires("1/(x^2 + y^2)", "equation").message,
            "`1/(x^2 + y^2)` is not finite where x = 0, y = 0, since `x^2 + y^2` is 0 there"
        );
        for source in [
            "log(norm([x - 0.3, y - 0.1]))",
            "((x - 0.3)^2 + 1e4*y^2)^-0.5",
            "u/(x^2 + x*y + y^2)",
            "1/(1 - cos(x - 0.2))",
            "real(1/(x - 0.3 + im*y))",
            "1e-20/((x - t)^2 + y^2) in disk(0, 0.9)",
        ] {
            RATE.fires(source, "equation");
        }
        RATE.silent([
            "1/(x^2 + y^2 + 1e-20)",
            "1/(x^2 - 2*x*y + y^2 + 1e-10)",
            "1/(x^2 + y^2) in box - disk(0, 0.01)",
            "1/(x^2 + y^2) in box - rectangle([0, 0], [1, 1])",
            "1/((x - 1)^2 + y^2) + 1/(x^2 + t)",
            "if(x^2 + y^2 > 0, 1/(x^2 + y^2), 0)",
            "laplacian(sqrt(x^2 + y^2)^3)",
            "diff(sqrt(x^2 + y^2), x)",
            "(x^2 + y^2)*log(x^2 + y^2)",
        ]);
    }

    #[test]
    fn the_message_gives_the_place() {
        let spec = START.spec("let f = 1/(2*x - 1)\nequation u_t = u_xx + f\ninitial u = f");
        let found = RULE.fires(&spec, "equation");
        assert_eq!(
            found.message,
            "`1/(2*x - 1)` is not finite where x = 0.5, since `2*x - 1` is 0 there"
        );
        assert_eq!(found.span.map(|it| &spec[it.start..it.end]), Some("f"));
    }

    #[test]
    fn what_cannot_be_reached_is_silent() {
        RATE.silent([
            "log(h) + u/h + h^1.5 + diff(u/h, x, 2)",
            "sqrt(b) + 1/b",
            "if(x > 0, sqrt(x), 0)",
            "if(u > 0, log(u), 0)",
            "if(abs(x) > 0, sin(x)/x, 1)",
            "if(abs(u) < 1e-8, 0, 1/u)",
            "log(t) + 1/t + 1/(1 - x^2)",
            "sqrt(x^2 - 2*x*y + y^2)",
            "sqrt(u^2 - 2*u*u_x + u_x^2)",
            "div(grad(u)/sqrt(1 + norm(grad(u))^2))",
            "norm(grad(u))",
            "1/if(x < 0, -1, 1)",
            "sqrt(x) where x > 0",
            "1/(x + y) where x + y > 0",
            "sqrt(1 - x^2 - y^2) in disk(0, 1)",
            "1/(x^2 + y^2 - 0.25) in box - disk(0, 0.5)",
            "1/(1 + exp(-u)) + 1/exp(u) + 1/cosh(u)",
            "diff(abs(u_x)^0.5*u_x, x)",
            "u/sqrt(integral(u^2))",
            "sqrt(mean(u^2) - mean(u)^2)",
            "log(u)\nansatz u = 1 + net(u)^2",
            "sqrt(max(u, 0))",
            "real(sqrt(x + im*u)/(u + im*u_x))",
            "real(log(x + 1 + im*y) + (x + im*y)^0.5)",
            "diff(atan2(y, x + 1), x)",
        ]);
        let ball = "space r in [0, 1]\nspace a in [0, pi]\nspace b in [0, 2*pi] periodic\ncoordinates spherical(r, a, b)\nfield u\n";
        RULE.silent([&format!(
            "{ball}equation laplacian(u) = 1\nboundary dn(u) = 0 on r = 0, a = 0"
        )]);
    }
}
