//! The sizes of fields and terms, from the data and the balance of the equations.
//!
//! Every estimate scales with the spec's units, so a problem in SI units becomes the same
//! optimisation problem as its dimensionless twin.

mod corners;
mod local;
mod poles;
mod probe;
mod singular;
mod spectrum;
#[cfg(test)]
mod tests;
mod ties;
mod trial;

use std::collections::BTreeSet;
use std::f64::consts::PI;

use super::Scale;
use crate::diagnostic::Result;
use crate::geometry::Kind;
use crate::network::Apex;
use crate::problem::{Problem, TermKind};
use crate::random::Random;
use crate::symbolic::{Derivative, Evaluator, Graph};
use probe::{Probe, mean, rms};

pub use corners::soften;
pub use poles::even_out_poles;
pub use probe::stated_value;

/// An equation's residual is smoothed on its way into the solution, and a condition's is not.
const CONDITION_WEIGHT: f64 = 10.0;

#[derive(Clone, Debug)]
pub struct Scaling {
    pub fields: Vec<Scale>,
    /// These three are those of [`Ansatz`](super::Ansatz).
    pub outputs: Vec<Scale>,
    pub unknowns: Vec<f64>,
    pub onset: f64,
    /// The outputs of the windows after the first, which have no initial data built in.
    pub later_outputs: Vec<Scale>,
    /// Radians per unit of each coordinate that the solution is expected to hold; 0 where nothing oscillates.
    pub wavenumbers: Vec<f64>,
    /// The residual that each term would have if its fields were wrong by their own size.
    pub terms: Vec<f64>,
    /// Where the solution is singular.
    pub apexes: Vec<Apex>,
    /// Those of them at which its derivatives grow too fast for a plain mean square.
    pub sharp: Vec<Apex>,
    /// The logarithm of the factor by which reaction terms can amplify an error over the whole time.
    pub growth: f64,
}

impl Scaling {
    pub fn choose(problem: &Problem) -> Result<Self> {
        let mut graph = problem.graph.clone();
        let mut probes = Probe::all(problem, &mut graph)?;
        let of_terms = probes.len();
        probes.extend(trial::hints(problem, &mut graph)?);
        let mut ranges = data_ranges(problem, &mut graph, &probes);
        let ties = ties::find(problem, &probes);
        ties::share_ranges(&ties, &mut ranges);
        let middle = |range: &Option<(f64, f64)>| range.map_or(0.0, |(lo, hi)| (lo + hi) / 2.0);
        let offsets: Vec<f64> = problem
            .fields
            .iter()
            .zip(&ranges)
            .map(|(field, range)| field.offset.unwrap_or(middle(range)))
            .collect();
        let wavenumbers = spectrum::wavenumbers(problem, &mut graph, &probes, &offsets);
        probes.truncate(of_terms);
        let rates = problem
            .coordinates
            .iter()
            .zip(&wavenumbers)
            .map(|(axis, wavenumber)| {
                wavenumber.max(if axis.periodic { 2.0 * PI } else { PI } / (axis.hi - axis.lo))
            });
        // Data that are constant but for rounding give no scale.
        let spread = |(range, offset): (&Option<(f64, f64)>, &f64)| {
            range
                .map(|(lo, hi)| f64::max(hi - offset, offset - lo))
                .filter(|&spread| spread > 1e-12 * offset.abs())
        };
        let scales = ranges.iter().zip(&offsets).map(spread).zip(&problem.fields);
        let scales = scales
            .map(|(spread, field)| field.scale.or(spread).unwrap_or(0.0))
            .collect();
        let mut sizes = Sizes {
            offsets,
            scales,
            rates: rates.collect(),
        };
        sizes.pair(problem);
        sizes.balance(problem, &probes);
        ties::share_scales(&ties, problem, &mut sizes.scales);
        sizes.pair(problem);

        let mut squares = vec![0.0; problem.terms.len()];
        for probe in &probes {
            squares[probe.term] += sizes
                .parts(probe)
                .iter()
                .zip(&probe.phi)
                .map(|(part, (field, _))| (part * sizes.scales[*field]).powi(2))
                .sum::<f64>();
        }
        let corners = corners::apexes(problem, &mut graph, &sizes.scales)?;
        let mut apexes = singular::apexes(problem, &mut graph, &probes, &sizes.offsets);
        apexes.extend(corners.into_iter().map(|apex| (apex, true)));
        let fields: Vec<Scale> = (sizes.offsets.iter().zip(&sizes.scales))
            .map(|(&offset, &scale)| Scale { offset, scale })
            .collect();
        let onset = sizes.rates[0];
        Ok(Self {
            outputs: trial::outputs(problem, &mut graph, &fields, onset)?,
            later_outputs: trial::outputs(problem, &mut graph, &fields, 0.0)?,
            unknowns: trial::unknowns(problem, &mut graph, &probes, &sizes)?,
            onset,
            fields,
            wavenumbers,
            growth: sizes.growth(problem, &probes),
            sharp: apexes
                .iter()
                .filter(|(_, sharp)| *sharp)
                .map(|(apex, _)| apex.clone())
                .collect(),
            apexes: apexes.into_iter().map(|(apex, _)| apex).collect(),
            terms: squares
                .into_iter()
                .map(|square| {
                    if square.is_normal() {
                        square.sqrt()
                    } else {
                        1.0
                    }
                })
                .collect(),
        })
    }

    /// Each term's weight, given the stated ones. Beside a stated weight the others are 1.
    pub fn weights(&self, problem: &Problem, stated: &[Option<f64>]) -> Vec<f64> {
        let some_stated = stated.iter().any(Option::is_some);
        let chosen = |term: usize| match problem.terms[term].kind {
            _ if some_stated => 1.0,
            TermKind::Equation => self.terms[term].powi(-2),
            _ => CONDITION_WEIGHT * self.terms[term].powi(-2),
        };
        stated
            .iter()
            .enumerate()
            .map(|(term, weight)| weight.unwrap_or_else(|| chosen(term)))
            .collect()
    }
}

/// The least and greatest value that the conditions give each field.
fn data_ranges(problem: &Problem, graph: &mut Graph, probes: &[Probe]) -> Vec<Option<(f64, f64)>> {
    let mut ranges = vec![None; problem.fields.len()];
    for probe in probes {
        let Some((field, value)) = stated_value(graph, probe.residual) else {
            continue;
        };
        for value in probe
            .points
            .evaluate(&Evaluator::new(graph, &[value]))
            .concat()
        {
            if value.is_finite() {
                let (lo, hi): (f64, f64) = ranges[field].unwrap_or((value, value));
                ranges[field] = Some((lo.min(value), hi.max(value)));
            }
        }
    }
    ranges
}

struct Sizes {
    offsets: Vec<f64>,
    /// 0 while a field has none.
    scales: Vec<f64>,
    /// What a derivative along each coordinate multiplies a size by.
    rates: Vec<f64>,
}

impl Sizes {
    fn rate(&self, derivative: &Derivative) -> f64 {
        derivative
            .axes()
            .iter()
            .map(|&axis| self.rates[axis])
            .product()
    }

    /// A change of phase mixes the two parts of a complex field, so they have one size.
    fn pair(&mut self, problem: &Problem) {
        for field in (0..self.scales.len()).filter(|&field| problem.fields[field].imaginary) {
            let scale = self.scales[field - 1].max(self.scales[field]);
            self.scales[field - 1..=field].fill(scale);
        }
    }

    /// The residual and its slopes in a typical state.
    fn typical(&self, probe: &Probe) -> (Vec<f64>, Vec<Vec<f64>>) {
        let mut random = Random::new(0);
        probe.at(|field, derivative| {
            let offset = if derivative.order() == 0 {
                self.offsets[field]
            } else {
                0.0
            };
            offset + self.scales[field] * self.rate(derivative) * (2.0 * random.uniform() - 1.0)
        })
    }

    /// How much the residual moves with each entry of its Φ, for a field of scale 1, in a typical state.
    fn parts(&self, probe: &Probe) -> Vec<f64> {
        let (_, slopes) = self.typical(probe);
        slopes
            .iter()
            .zip(&probe.phi)
            .map(|(slope, (_, derivative))| rms(slope) * self.rate(derivative))
            .collect()
    }

    fn growth(&self, problem: &Problem, probes: &[Probe]) -> f64 {
        let time = &problem.coordinates[0];
        if time.kind != Kind::Time
            || problem
                .terms
                .iter()
                .all(|term| term.kind != TermKind::Initial)
        {
            return 0.0;
        }
        let mut fastest: f64 = 0.0;
        for probe in probes
            .iter()
            .filter(|probe| probe.kind == TermKind::Equation)
        {
            let mut random = Random::new(0);
            let (_, slopes) = probe.at(|field, derivative| match derivative.order() {
                0 => self.offsets[field] + self.scales[field] * (2.0 * random.uniform() - 1.0),
                _ => 0.0,
            });
            let place = |field, axes: &[usize]| {
                probe
                    .phi
                    .iter()
                    .position(|read| read.0 == field && read.1.axes() == axes)
            };
            let changing = probe.phi.iter().filter(|read| read.1.axes() == [0]);
            for &(field, _) in changing.filter(|read| place(read.0, &[0, 0]).is_none()) {
                if let (Some(value), Some(rate)) = (place(field, &[]), place(field, &[0])) {
                    let rates = slopes[value]
                        .iter()
                        .zip(&slopes[rate])
                        .map(|(value, rate)| (-value / rate).max(0.0));
                    fastest = fastest.max(mean(rates));
                }
            }
        }
        fastest * (time.hi - time.lo)
    }

    /// The scale at which the field balances the probe's known part and, if `others`, its other fields.
    fn balancing(&self, probe: &Probe, field: usize, others: bool) -> f64 {
        let (known, _) = probe.at_rest(&self.offsets);
        let (mut own, mut rest) = (0.0, rms(&known));
        for (part, (other, _)) in self.parts(probe).into_iter().zip(&probe.phi) {
            if *other == field {
                own += part;
            } else if others {
                rest = rest.hypot(part * self.scales[*other]);
            }
        }
        Some(rest / own)
            .filter(|scale| scale.is_normal())
            .unwrap_or(0.0)
    }

    /// A field is as large as its sources make it. One without data or a source of its own, such as
    /// a pressure, takes its size from the fields that have one.
    fn balance(&mut self, problem: &Problem, probes: &[Probe]) {
        let fields = 0..self.scales.len();
        let mut readers = vec![Vec::new(); fields.len()];
        for probe in probes {
            for field in BTreeSet::from_iter(probe.phi.iter().map(|read| read.0)) {
                readers[field].push(probe);
            }
        }
        let reading = |field: usize| readers[field].iter().copied();
        let drives = |probe: &&Probe, field: usize| {
            let highest = probe
                .phi
                .iter()
                .map(|(_, derivative)| derivative.order())
                .max();
            probe
                .phi
                .iter()
                .any(|read| read.0 == field && Some(read.1.order()) == highest)
        };
        for field in fields
            .clone()
            .filter(|&field| problem.fields[field].scale.is_none())
        {
            let sourced = reading(field)
                .filter(|probe| drives(probe, field))
                .map(|probe| self.balancing(probe, field, false));
            self.scales[field] = sourced.fold(self.scales[field], f64::max);
        }
        let mut open: BTreeSet<usize> = fields.filter(|&field| self.scales[field] == 0.0).collect();
        // A field that found no balance is tried again only when a neighbour has got a size.
        let mut untried = open.clone();
        while let Some(&first) = open.first() {
            let (field, scale) = match untried.pop_first() {
                Some(field) => {
                    let scales = reading(field).map(|probe| self.balancing(probe, field, true));
                    (field, scales.fold(0.0, f64::max))
                }
                None if self.offsets[first] == 0.0 => (first, 1.0),
                None => (first, self.offsets[first].abs()),
            };
            if scale != 0.0 {
                self.scales[field] = scale;
                open.remove(&field);
                let neighbours = reading(field).flat_map(|probe| &probe.phi);
                untried.extend(neighbours.map(|read| read.0).filter(|it| open.contains(it)));
            }
        }
    }
}
