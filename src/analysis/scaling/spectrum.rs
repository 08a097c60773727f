//! How fast the solution oscillates along each coordinate, read off the data and the equations.

use faer::c64;
use rustc_hash::FxHashMap;

use super::probe::{SampledResidual, mean, of_kind, resting};
use crate::analysis::samples::known_values;
use crate::geometry::{Coordinate, Kind};
use crate::problem::{Problem, TermKind};
use crate::random::Random;
use crate::symbolic::{Graph, Node};

/// With more coordinates, no set of waves could cover their combinations.
const MOST_COORDINATES: usize = 7;
/// With fewer observations the periodogram has spurious peaks.
const FEWEST_OBSERVATIONS: usize = 200;
/// A wave that explains less of the variance of some observations may be noise.
const LEAST_EXPLAINED: f64 = 0.2;
/// For each radian, so that the slowest wins among waves that the points cannot tell apart.
const SPEED_PENALTY: f64 = 0.02;
/// How far a try strays from the best wave, in radians: half the width of a peak of the periodogram.
const REFINEMENT: f64 = 1.5;
/// A mode is a wave if it turns this many times faster than it grows or decays.
const OSCILLATORY: f64 = 2.0;

/// Radians per unit of each coordinate; 0 where nothing oscillates.
pub fn wavenumbers(
    problem: &Problem,
    graph: &mut Graph,
    probes: &[SampledResidual],
    offsets: &[f64],
) -> Vec<f64> {
    let axes = 0..problem.coordinates.len();
    if axes.len() > MOST_COORDINATES {
        return vec![0.0; axes.len()];
    }
    let fastest = |axis| {
        let each = |probe| of_data(problem, graph, probe, offsets, axis);
        probes.iter().map(each).fold(0.0, f64::max)
    };
    let mut data: Vec<f64> = axes.clone().map(fastest).collect();
    for probe in probes {
        if problem.terms[probe.term].listed() >= Some(FEWEST_OBSERVATIONS) {
            for (most, observed) in data.iter_mut().zip(strongest_wave(problem, probe, offsets)) {
                *most = most.max(observed);
            }
        }
    }
    let equations: Vec<Linearised> = of_kind(probes, TermKind::Equation)
        .map(|probe| Linearised::new(probe, offsets))
        .collect();
    axes.map(|axis| data[axis].max(dispersion(problem, &equations, &data, axis)))
        .collect()
}

/// `k² = −⟨d′·d‴⟩/⟨d′²⟩` of the residual's known part `d`. That is exact for a wave and about right
/// for a pulse, leans to the shortest waves of a mixture, and is not positive for exponentials,
/// low polynomials and singular powers.
fn of_data(
    problem: &Problem,
    graph: &mut Graph,
    probe: &SampledResidual,
    offsets: &[f64],
    axis: usize,
) -> f64 {
    if probe.kind == TermKind::Initial && problem.coordinates[axis].kind == Kind::Time {
        return 0.0;
    }
    let known = graph.substitute(&[probe.residual], |graph, e| match graph.node(e) {
        Node::Field(field, by) => Some(graph.number(resting(offsets, *field, by))),
        _ => None,
    })[0];
    // The network sees a `log` parameter's logarithm, here stretched over the parameter's interval.
    let Coordinate { lo, hi, log, .. } = problem.coordinates[axis];
    let mut pace = graph.number(1.0);
    if log {
        let parameter = graph.coordinate(axis);
        pace = graph.scale((hi / lo).ln() / (hi - lo), parameter);
    }
    let mut derivative = known;
    let [first, _, third] = [(); 3].map(|()| {
        let slope = graph.diff(derivative, axis);
        derivative = graph.mul(pace, slope);
        derivative
    });
    let slopes = known_values(graph, &[first, third], &probe.points);
    // Data say nothing of the direction across their boundary.
    let normals = probe.points.normals.get(axis).filter(|it| !it.is_empty());
    let along = |point: usize| normals.map_or(1.0, |normals| 1.0 - normals[point].powi(2));
    let moment = |other: &[f64]| {
        mean((0..probe.points.count).map(|point| along(point) * slopes[0][point] * other[point]))
    };
    let square = -moment(&slopes[1]) / moment(&slopes[0]);
    if square.is_finite() {
        square.max(0.0).sqrt()
    } else {
        0.0
    }
}

/// The wavenumbers of the plane wave that explains most of some observed values, by a random search
/// of their periodogram. Empty if no wave explains enough of their variance.
fn strongest_wave(problem: &Problem, probe: &SampledResidual, offsets: &[f64]) -> Vec<f64> {
    const TRIES: usize = 4000;
    /// In radians over half a coordinate's interval.
    const FASTEST: f64 = 18.0;
    let (mut values, _) = probe.at_rest(offsets);
    let middle = mean(values.iter().copied());
    for it in &mut values {
        *it = if it.is_finite() { *it - middle } else { 0.0 };
    }
    let whole = values.len() as f64 * values.iter().map(|value| value * value).sum::<f64>();
    let axes = problem.coordinates.iter();
    let halves: Vec<f64> = axes.map(|axis| (axis.hi - axis.lo) / 2.0).collect();
    let mut random = Random::new(0);
    let (mut best, mut score) = (vec![0.0; halves.len()], 0.0);
    for attempt in 0..TRIES {
        // The last tries refine the best so far.
        let (memory, reach) = if attempt < TRIES * 9 / 10 {
            (0.0, FASTEST)
        } else {
            (1.0, REFINEMENT)
        };
        let wave: Vec<f64> = best
            .iter()
            .map(|best| memory * best + reach * (2.0 * random.uniform() - 1.0))
            .collect();
        let phase = |point: usize| {
            (0..wave.len())
                .map(|axis| wave[axis] / halves[axis] * probe.points.coordinates[axis][point])
                .sum()
        };
        let amplitude: c64 = values
            .iter()
            .enumerate()
            .map(|(point, &value)| c64::from_polar(value, phase(point)))
            .sum();
        let speed = wave.iter().map(|part| part.abs()).sum::<f64>();
        let share = 2.0 * amplitude.norm_sqr() / whole / (1.0 + SPEED_PENALTY * speed);
        if share > score {
            (best, score) = (wave, share);
        }
    }
    let wavenumbers = best
        .iter()
        .zip(halves)
        .map(|(wave, half)| wave.abs() / half);
    wavenumbers.filter(|_| score > LEAST_EXPLAINED).collect()
}

/// An equation's mean coefficients, with every field at its offset.
struct Linearised<'a> {
    probe: &'a SampledResidual,
    coefficients: Vec<f64>,
}

impl<'a> Linearised<'a> {
    fn new(probe: &'a SampledResidual, offsets: &[f64]) -> Self {
        let (_, slopes) = probe.at_rest(offsets);
        Self {
            probe,
            coefficients: slopes.into_iter().map(mean).collect(),
        }
    }

    fn parts(&self) -> impl Iterator<Item = (usize, &[usize], f64)> {
        let parts = self.probe.phi.iter().zip(&self.coefficients);
        parts.map(|((field, derivative), &coefficient)| (*field, derivative.axes(), coefficient))
    }

    /// The field, order and coefficient of its highest derivative along the axis alone.
    fn leading(&self, axis: usize) -> Option<(usize, usize, f64)> {
        let pure = self.parts().filter(|&(_, axes, coefficient)| {
            coefficient != 0.0 && !axes.is_empty() && axes.iter().all(|&other| other == axis)
        });
        pure.map(|(field, axes, coefficient)| (field, axes.len(), coefficient))
            .max_by_key(|&(_, order, _)| order)
    }

    /// What multiplies a plane wave of each field, from the parts with no derivative along the axis.
    fn symbols(&self, axis: usize, wavenumbers: &[f64]) -> FxHashMap<usize, c64> {
        let mut symbols = FxHashMap::default();
        for (field, axes, coefficient) in self.parts().filter(|part| !part.1.contains(&axis)) {
            let wave = axes.iter().map(|&axis| c64::new(0.0, wavenumbers[axis]));
            *symbols.entry(field).or_insert(c64::ZERO) += wave.product::<c64>() * coefficient;
        }
        symbols
    }
}

/// The fastest oscillation along the axis that the equations give a plane wave with the data's
/// other wavenumbers. Each equation is taken alone and with each that it is coupled to; modes that
/// grow or decay faster than they turn do not count.
fn dispersion(problem: &Problem, equations: &[Linearised], data: &[f64], axis: usize) -> f64 {
    let is_time = |axis: usize| problem.coordinates[axis].kind == Kind::Time;
    // In space, a diffusing or reacting field has no waves of its own.
    let evolves = |equation: &Linearised| {
        equation
            .parts()
            .any(|(_, axes, _)| axes.len() == 1 && is_time(axes[0]))
    };
    let mut rows = Vec::new();
    let mut led_by: FxHashMap<_, Vec<usize>> = FxHashMap::default();
    for equation in equations {
        if let Some((field, order, lead)) = equation
            .leading(axis)
            .filter(|&(_, order, _)| is_time(axis) || order == 1 || !evolves(equation))
        {
            led_by.entry((field, order)).or_default().push(rows.len());
            rows.push((equation.symbols(axis, data), field, order, lead));
        }
    }
    let mut fastest: f64 = 0.0;
    for row @ &(ref a, f, order, lead_a) in &rows {
        let others = a.keys().filter(|&&g| g > f);
        let others = others.filter_map(|g| led_by.get(&(*g, order))).flatten();
        for &(ref b, g, _, lead_b) in others.map(|&index| &rows[index]).chain([row]) {
            let entry = |symbols: &FxHashMap<usize, c64>, field, lead: f64| {
                -symbols.get(&field).unwrap_or(&c64::ZERO) / lead
            };
            let coupling = if f == g {
                c64::ZERO
            } else {
                entry(a, g, lead_a) * entry(b, f, lead_b)
            };
            let (own, other) = (entry(a, f, lead_a), entry(b, g, lead_b));
            let split = (((own - other) / 2.0).powi(2) + coupling).sqrt();
            for eigenvalue in [(own + other) / 2.0 + split, (own + other) / 2.0 - split] {
                // The rates `s` of `exp(s·x)` solve `s^order = eigenvalue`.
                let (size, angle) = (eigenvalue.norm().powf(1.0 / order as f64), eigenvalue.arg());
                let rates = (0..order).map(|root| {
                    c64::from_polar(
                        size,
                        (angle + std::f64::consts::TAU * root as f64) / order as f64,
                    )
                });
                let waves = rates.filter(|rate| rate.im.abs() > OSCILLATORY * rate.re.abs());
                fastest = waves.map(|rate| rate.im.abs()).fold(fastest, f64::max);
            }
        }
    }
    if fastest.is_finite() { fastest } else { 0.0 }
}
