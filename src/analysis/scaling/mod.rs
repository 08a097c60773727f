//! The sizes of fields and terms, from the data and the balance of the equations.
//!
//! Every estimate scales with the spec's units, so a problem in SI units becomes the same
//! optimisation problem as its dimensionless twin.

mod corners;
mod local;

mod probe;
mod singular;
mod sizes;
mod spectrum;
#[cfg(test)]
mod tests;
mod ties;
mod trial;

use serde::{Deserialize, Serialize};

use crate::analysis::SingularPoint;
use crate::analysis::samples::{NEGLIGIBLE, known_values};
use crate::diagnostic::Result;
use crate::problem::Problem;
use crate::symbolic::Graph;
use probe::SampledResidual;
use sizes::Sizes;

/// A field is `offset + scale · output`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Scale {
    pub offset: f64,
    pub scale: f64,
}

#[derive(Clone, Debug)]
pub struct Scaling {
    pub fields: Vec<Scale>,
    /// This and the next two are copied to the fields of `Ansatz` with the same names.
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
    pub singular_points: Vec<SingularPoint>,
    /// Those of them at which its derivatives grow too fast for a plain mean square.
    pub sharp: Vec<SingularPoint>,
    /// The logarithm of the factor by which reaction terms can amplify an error over the whole time.
    pub growth: f64,
}

impl Scaling {
    pub fn choose(problem: &Problem) -> Result<Self> {
        let mut graph = problem.graph.clone();
        let mut probes = SampledResidual::all(problem, &mut graph)?;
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
        // Data that are constant but for rounding give no scale.
        let spread = |(range, offset): (&Option<(f64, f64)>, &f64)| {
            range
                .map(|(lo, hi)| f64::max(hi - offset, offset - lo))
                .filter(|&spread| spread > NEGLIGIBLE * offset.abs())
        };
        let scales = ranges.iter().zip(&offsets).map(spread).zip(&problem.fields);
        let scales = scales
            .map(|(spread, field)| field.scale.or(spread).unwrap_or(0.0))
            .collect();
        let mut sizes = Sizes::new(problem, offsets, scales, &wavenumbers);
        sizes.pair();
        sizes.balance(problem, &probes);
        ties::share_scales(&ties, problem, &mut sizes.scales);
        sizes.pair();

        let mut squares = vec![0.0; problem.terms.len()];
        for probe in &probes {
            squares[probe.term] += sizes.square(probe);
        }
        let corners = corners::singular_points(problem, &mut graph, &sizes.scales)?;
        let mut found = singular::singular_points(problem, &mut graph, &probes, &sizes.offsets);
        found.extend(corners.into_iter().map(|point| (point, true)));
        let fields: Vec<Scale> = (sizes.offsets.iter().zip(&sizes.scales))
            .map(|(&offset, &scale)| Scale { offset, scale })
            .collect();
        let onset = sizes.rates[0];
        let size = |it: f64| if it.is_normal() { it.sqrt() } else { 1.0 };
        let sharp = found.iter().filter(|it| it.1).map(|it| it.0.clone());
        Ok(Self {
            outputs: trial::outputs(problem, &mut graph, &fields, onset)?,
            later_outputs: trial::outputs(problem, &mut graph, &fields, 0.0)?,
            unknowns: trial::unknowns(problem, &mut graph, &probes, &sizes)?,
            onset,
            fields,
            wavenumbers,
            growth: sizes.growth(problem, &probes),
            sharp: sharp.collect(),
            singular_points: found.into_iter().map(|(point, _)| point).collect(),
            terms: squares.into_iter().map(size).collect(),
        })
    }
}

/// The least and greatest value that the conditions give each field.
fn data_ranges(
    problem: &Problem,
    graph: &mut Graph,
    probes: &[SampledResidual],
) -> Vec<Option<(f64, f64)>> {
    let mut ranges = vec![None; problem.fields.len()];
    for probe in probes {
        let Some((field, value)) = graph.stated_value(probe.residual) else {
            continue;
        };
        for value in known_values(graph, &[value], &probe.points).concat() {
            if value.is_finite() {
                let (lo, hi): (f64, f64) = ranges[field].unwrap_or((value, value));
                ranges[field] = Some((lo.min(value), hi.max(value)));
            }
        }
    }
    ranges
}
