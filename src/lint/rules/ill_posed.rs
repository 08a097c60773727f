//! Finds equations whose waves grow ever faster as they get shorter, going away from the time that
//! holds the data. No solution then depends smoothly on the data, and the cause is nearly always a
//! flipped sign. It stays silent if the growth is bounded, as in Kuramoto-Sivashinsky, for backward
//! equations with terminal data, if the sign depends on trained values, and for observed fields.
//!
//! ```pde
//! time  t in [0, 1]
//! space x in [0, 1]
//! field u
//! equation u_t + 0.1*u_xx = 0
//! initial  u = sin(pi*x)
//! boundary u = 0
//! ```
//!
//! Flip the sign, or give the data at the other end of time.
//!
//! ```pde
//! time  t in [0, 1]
//! space x in [0, 1]
//! field u
//! equation u_t - 0.1*u_xx = 0
//! initial  u = sin(pi*x)
//! boundary u = 0
//! ```

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::analysis::orders::{self, Read, Row, Slopes};
use crate::analysis::symbol::Polynomial;
use crate::diagnostic::Diagnostic;
use crate::geometry::{Kind, Points};
use crate::lint::blocks::{Block, Groups, differentiated};
use crate::lint::given::Given;
use crate::lint::{Subject, phrases};
use crate::problem::{Problem, TermKind};
use crate::random::Random;
use crate::symbolic::{Evaluator, Expr, Node};

const POINTS: usize = 64;
/// The values of the trained quantities, at all of which waves must grow.
const DRAWS: usize = 96;
/// The largest system whose determinant is formed, and the systems that are looked at.
const MAX_FIELDS: usize = 6;
const MAX_SYSTEMS: usize = 256;
/// The axes along which waves are tried.
const MAX_AXES: usize = 8;

pub fn check(subject: &mut Subject) -> Vec<Diagnostic> {
    find(subject).unwrap_or_default()
}

fn find(subject: &mut Subject) -> Option<Vec<Diagnostic>> {
    let directions = directions(&subject.problem)?;
    let mut rows = orders::rows(&mut subject.problem)?;
    let given = Given::new(subject, &rows);
    rows.retain(|row| row.kind == TermKind::Equation);
    orders::linearise(&mut subject.problem, &mut rows);
    let problem = &subject.problem;
    let all = problem.home_of([]).fixed_sample(POINTS).ok()?;
    let (sites, points) = orders::sites(&problem.terms, &all, |term| match term.kind {
        TermKind::Equation => term.region.picks(&all),
        _ => Vec::new(),
    });
    let (mut found, mut settled, mut budget) = (BTreeMap::new(), FxHashSet::default(), MAX_SYSTEMS);
    for site in &sites {
        for block in Block::split(problem, &site.rows(&rows, TermKind::Equation)) {
            let is_judged = block.is_square(problem) && !given.is_observed(&block);
            let Some(time) = given.direction(&block).filter(|_| is_judged) else {
                continue;
            };
            for (rows, fields) in principal_parts(problem, &block) {
                let key: Vec<Expr> = rows.iter().map(|row| row.residual).collect();
                if fields.len() > MAX_FIELDS || settled.contains(&key) {
                    continue;
                }
                let Some(left) = budget.checked_sub(1) else {
                    return Some(found.into_values().collect());
                };
                budget = left;
                let system = System {
                    problem,
                    rows,
                    fields,
                    time,
                };
                // Where only trained values vary, one point tells all.
                let nodes = problem
                    .graph
                    .reachable(&Slopes::roots(system.rows.iter().copied()));
                let varies = nodes.iter().any(|&e| {
                    matches!(problem.graph.node(e), Node::Coordinate(_) | Node::Joined(_))
                });
                let place = points.select(&[site.point]);
                let finding = system.judge(&place, &directions).map(|(row, power)| {
                    let at = varies.then(|| phrases::spell(problem, &place, 0, |_| true));
                    found
                        .entry(row.term)
                        .or_insert_with(|| system.warning(subject, row, power, at));
                });
                if finding.is_some() || !varies {
                    settled.insert(key);
                }
            }
        }
    }
    Some(found.into_values().collect())
}

/// Wave vectors, with an entry for each coordinate: along axes, and obliquely. None without time or space.
fn directions(problem: &Problem) -> Option<Vec<Vec<f64>>> {
    let axes = &problem.coordinates;
    let space: Vec<usize> = (0..axes.len())
        .filter(|&axis| axes[axis].kind == Kind::Space)
        .collect();
    let wave = |share: &dyn Fn(usize) -> f64| -> Vec<f64> {
        let entry = |axis: usize| share(axis) / (axes[axis].hi - axes[axis].lo);
        (0..axes.len()).map(entry).collect()
    };
    let along = |&along: &usize| wave(&|axis| f64::from(axis == along));
    let mut directions: Vec<Vec<f64>> = space.iter().take(MAX_AXES).map(along).collect();
    if space.len() > 1 {
        directions.extend(
            [1.1_f64, -0.9].map(|ratio| wave(&|axis| ratio.powi((axis % MAX_AXES) as i32))),
        );
    }
    (axes[0].kind == Kind::Time && !space.is_empty()).then_some(directions)
}

/// The rows and fields of the parts that no derivative couples, if each is square; else the block.
fn principal_parts<'a>(problem: &Problem, block: &Block<'a>) -> Vec<(Vec<&'a Row>, Vec<usize>)> {
    let whole = || vec![(block.rows.clone(), block.fields.clone())];
    let mut groups = Groups::new(problem.fields.len());
    for row in &block.rows {
        groups.join(differentiated(row));
    }
    let mut parts: BTreeMap<usize, (Vec<&Row>, Vec<usize>)> = BTreeMap::new();
    for &field in &block.fields {
        parts.entry(groups.of(field)).or_default().1.push(field);
    }
    for &row in &block.rows {
        let Some(&field) = differentiated(row).first() else {
            return whole();
        };
        parts.entry(groups.of(field)).or_default().0.push(row);
    }
    match parts.values().all(|part| part.0.len() == part.1.len()) {
        true => parts.into_values().collect(),
        false => whole(),
    }
}

struct System<'a> {
    problem: &'a Problem,
    rows: Vec<&'a Row>,
    fields: Vec<usize>,
    /// 1 if time runs forward from the data, else −1.
    time: f64,
}

impl<'a> System<'a> {
    /// The row to blame and the power of the growth, if waves grow at a point whatever is trained.
    fn judge(&self, place: &Points, directions: &[Vec<f64>]) -> Option<(&'a Row, f64)> {
        let roots = Slopes::roots(self.rows.iter().copied());
        let is_trained = roots.iter().any(|&e| self.problem.graph.holds_field(e));
        let first = self.slopes(&roots, place, 1);
        let is_well = |slopes: &Slopes, draw, wave: &[f64]| {
            let symbol = self.symbol(wave, |_, read| slopes.of(read, draw));
            symbol.is_finite() && self.growth(&symbol).is_none()
        };
        directions
            .iter()
            .filter(|wave| !is_well(&first, 0, wave))
            .find_map(|wave| {
                let draws = if is_trained { DRAWS } else { 1 };
                let slopes = self.slopes(&roots, place, draws);
                if (0..draws).any(|draw| is_well(&slopes, draw, wave)) {
                    return None;
                }
                let growth = |draw| {
                    let symbol = self.symbol(wave, |_, read| slopes.of(read, draw));
                    Some((draw, self.growth(&symbol)?))
                };
                let (draw, power) = (0..draws).find_map(growth)?;
                let is_cured_by = |guilty: &&&Row| {
                    let top = guilty.local().map(|read| read.space).max().unwrap_or(0);
                    let flipped = |row: &Row, read: &Read| {
                        let is_top = row.term == guilty.term && top > 0 && read.space == top;
                        slopes.of(read, draw) * if is_top { -1.0 } else { 1.0 }
                    };
                    self.growth(&self.symbol(wave, flipped)).is_none()
                };
                let evolves = |row: &&&Row| row.local().any(|read| read.time > 0);
                let rows = || self.rows.iter();
                let row = (rows().filter(evolves).find(is_cured_by))
                    .or_else(|| rows().find(is_cured_by))
                    .or_else(|| rows().find(evolves));
                Some((*row?, power))
            })
    }

    fn growth(&self, symbol: &Polynomial) -> Option<f64> {
        // Under varying dispersion, frozen lower terms may only be the slope of its coefficient.
        let is_constant =
            |read: &Read| read.space < 2 || self.problem.graph.value(read.slope).is_some();
        let is_frozen = self.rows.iter().all(|row| row.local().all(is_constant));
        let hidden = || symbol.hidden_growth().filter(|_| is_frozen);
        symbol
            .is_finite()
            .then(|| symbol.growth().or_else(hidden))?
    }

    fn symbol(&self, wave: &[f64], slope: impl Fn(&Row, &Read) -> f64) -> Polynomial {
        let entries = |row: &&Row| {
            let mut entries = vec![Polynomial::default(); self.fields.len()];
            for read in row.local() {
                let axes = read.derivative.axes().iter();
                let factor: f64 = axes
                    .map(|&axis| if axis == 0 { self.time } else { wave[axis] })
                    .product();
                if let Ok(column) = self.fields.binary_search(&read.field) {
                    entries[column].add((read.time, read.space), factor * slope(row, read));
                }
            }
            entries
        };
        Polynomial::determinant(&self.rows.iter().map(entries).collect::<Vec<_>>())
    }

    /// The slopes at one point, with trained values of either sign and of many sizes.
    fn slopes(&self, roots: &[Expr], place: &Points, draws: usize) -> Slopes {
        let (graph, mut random) = (&self.problem.graph, Random::new(0));
        let leaves = graph.trained_leaves(roots);
        let column = |leaf: Expr| {
            let values = (0..draws).map(|draw| self.draw(leaf, draw, &mut random));
            (graph.node(leaf), values.collect())
        };
        let columns: FxHashMap<&Node, Vec<f64>> = leaves.into_iter().map(column).collect();
        let points = place.select(&vec![0; draws]);
        let values = Evaluator::new(graph, roots).run(draws, |leaf| {
            columns
                .get(leaf)
                .map_or_else(|| points.column(leaf), Vec::as_slice)
        });
        Slopes(roots.iter().copied().zip(values).collect())
    }

    fn draw(&self, leaf: Expr, draw: usize, random: &mut Random) -> f64 {
        let (graph, trial) = (&self.problem.graph, &self.problem.trial);
        // The sizes of one draw are alike, so that the terms of a symbol keep their digits.
        let decades = [0, 1, -1, 2, -3, 3, 6, 9][draw % 8];
        let size = 10_f64.powi(decades) * (0.5 * random.normal()).exp();
        let signed = if random.uniform() < 0.5 { -size } else { size };
        match (graph.node(leaf), graph.field_read(leaf)) {
            (&Node::Unknown(index), _) => match trial.unknowns[index].bounds {
                Some((lo, hi)) if draw.is_multiple_of(2) => lo + (hi - lo) * random.uniform(),
                Some((lo, hi)) => lo + (hi - lo) * signed.clamp(1e-9, 1.0 - 1e-9),
                None => signed,
            },
            (_, Some((field, derivative))) if derivative.order() == 0 => {
                let offset = self.problem.fields[field].offset.unwrap_or(0.0);
                match trial.forms.get(field).copied().flatten() {
                    Some(form) if form.positive => size,
                    _ => offset + signed,
                }
            }
            _ => signed,
        }
    }

    fn warning(&self, subject: &Subject, row: &Row, power: f64, at: Option<String>) -> Diagnostic {
        let (problem, time) = (self.problem, &self.problem.coordinates[0]);
        let top = row.local().max_by_key(|read| read.space);
        let top = top.unwrap_or(&row.reads[0]);
        let top = problem.derivative_name(top.field, &top.derivative);
        let name = phrases::name_of(subject, &self.fields);
        let (way, start, end) = if self.time > 0.0 {
            ("forward", time.lo, time.hi)
        } else {
            ("backward", time.hi, time.lo)
        };
        let at = at.map_or(String::new(), |at| format!(" at {at}"));
        let message = format!(
            "going {way} from {} = {start}, a wave of `{name}` grows at a rate like its wavenumber to the power {power}{at}, so the problem is ill-posed",
            time.name
        );
        let help = format!(
            "check the sign of the term in `{top}`, and whether the data belong at {} = {end}",
            time.name
        );
        Diagnostic::warning("ill-posed", message)
            .at(phrases::place_of(subject, row.term, &top))
            .help(help)
    }
}

#[cfg(test)]
mod tests {
    use crate::lint::tests::Cases;

    const RULE: Cases = Cases::of("ill-posed");
    const SQUARE: Cases = RULE.after("time t in [0, 1]; space x, y in [0, 1]; ");
    const SCALAR: Cases =
        RULE.after("time t in [0, 1]; space x, y in [0, 1]; field u; initial u = x; ");
    const PAIR: Cases = RULE.after(
        "time t in [0, 1]; space x, y in [0, 1]; field u, v; initial u = x; initial v = x; ",
    );
    const FLOW: Cases = RULE.after("time t in [0, 1]; space x, y in [0, 1]; field w[2], p; initial w = [y, 0]; equation div(w) = 0; ");

    #[test]
    fn fires_for_unbounded_growth() {
        let warning = SQUARE.fires(
            "field u; equation u_t = u_xx; condition u(t = 1) = x",
            "equation",
        );
        assert_eq!(
            warning.message,
            "going backward from t = 1, a wave of `u` grows at a rate like its wavenumber to the power 2, so the problem is ill-posed"
        );
        for rest in [
            "equation bad: 1e9*u_t + u*u_x = -1e-9*u_xx",
            "equation bad: u_t = u_xx - u_yy",
            "equation bad: u_t = u_xx + u_xxxx",
            "equation bad: u_t + u_xxx + u_xx = 0",
            "equation bad: u_t + div((1 + u^2)*grad(u)) = 0",
            "equation bad: u_t = (x - 0.7)*u_xx",
            "unknown k = 1 in [0.1, 2]; equation bad: u_t + k*u_xx = 0",
            "initial u_t = 0; equation bad: u_tt + laplacian(u) = 0",
            "initial u_t = 0; equation bad: u_tt = u_xxxx",
            "field m; equation bad: u_t = m_xx; equation m = u^3 - u + u_xx",
        ] {
            SCALAR.fires(rest, "bad");
        }
        for rest in [
            "equation bad: u_t = v_x; equation v_t = -u_x",
            "equation u_t = u_xx + v; equation bad: v_t = u*v - v_xx",
        ] {
            PAIR.fires(rest, "bad");
        }
        FLOW.fires(
            "equation bad: w_t + grad(w)*w + grad(p) + 0.01*laplacian(w) = 0",
            "bad",
        );
        SQUARE.fires(
            "field z { complex }; initial z = x; equation bad: z_t = (im - 0.01)*z_xx",
            "bad",
        );
    }

    #[test]
    fn is_silent_for_bounded_growth() {
        SCALAR.silent([
            "equation u_t + u*u_x + u_xx + u_xxxx = 0",
            "equation u_t = laplacian(u^3 - u - 0.01*laplacian(u))",
            "equation u_t + 6*u*u_x + u_xxx = 0",
            "equation u_t = u_xx + 100*u",
            "equation u_t - u_xxt + u_xx = 0",
            "equation u_t = (u - 300)*u_xx",
            "unknown k = -1; equation u_t = k*u_xx",
            "equation u_t + u_xx = 0; condition u = x where t > 0.5",
            "initial u_t = 0; equation u_tt + u_xxxx = 0",
            "condition u(t = 1) = 0; equation u_tt + u_xx = 0",
        ]);
        PAIR.silent([
            "equation u_t + diff(u*v, x) = 0; equation v_t + v*v_x + 9.81*u_x = 0",
            "equation 1e-12*u_t = v_x; equation 1e6*v_t = u_x",
        ]);
        FLOW.silent([
            "equation w_t + grad(w)*w + grad(p) = 0.01*laplacian(w)",
            "equation w_t + grad(w)*w + grad(p) = 0",
        ]);
        SQUARE.silent([
            "field z { complex }; initial z = x; equation im*z_t + z_xx + abs(z)^2*z = 0",
            "field u; equation u_t + x^2*u_xx + x*u_x = u; condition u(t = 1) = x",
        ]);
    }
}
