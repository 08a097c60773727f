//! PirateNet's start: the last layer fits the initial data, held for all times.

use candle_core::{Device, Tensor};

use super::{Engine, Sampling};
use crate::analysis::Scale;
use crate::compile::Ansatz;
use crate::diagnostic::Result;
use crate::geometry::Kind;
use crate::linalg::least_squares;
use crate::network::Layer;
use crate::problem::{Problem, TermKind};
use crate::random::Random;
use crate::settings::{NetworkKind, Precision, Sampler};
use crate::symbolic::{Derivative, Evaluator, Expr};

const POINTS: usize = 4096;
/// Fourier features are nearly dependent, and an exact fit would start from huge weights.
const RCOND: f64 = 1e-3;

/// Fields without initial values keep their weights, as do those with a form of their own.
pub fn fit_last_layers(
    problem: &Problem,
    ansatz: &Ansatz,
    weights: &mut [f64],
    random: &mut Random,
) -> Result<()> {
    (0..ansatz.networks.len())
        .filter(|&index| ansatz.networks[index].design.kind == NetworkKind::Pirate)
        .try_for_each(|index| fit_last_layer(problem, ansatz, index, weights, random))
}

fn fit_last_layer(
    problem: &Problem,
    ansatz: &Ansatz,
    index: usize,
    weights: &mut [f64],
    random: &mut Random,
) -> Result<()> {
    let network = &ansatz.networks[index];
    let mut trunk = Ansatz {
        scales: Vec::new(),
        ..ansatz.clone()
    };
    let time = problem
        .coordinates
        .iter()
        .position(|coordinate| coordinate.kind == Kind::Time);
    let (
        Some(time),
        Some(Layer::Dense {
            matrix, bias, gain, ..
        }),
    ) = (time, trunk.networks[index].layers.pop())
    else {
        return Ok(());
    };
    let (matrix, bias) = (&network.blocks[matrix], &network.blocks[bias]);
    // The neurons below the last layer take the place of the fields.
    let mut problem = problem.clone();
    let forms = std::mem::take(&mut problem.trial.forms);
    trunk
        .networks
        .iter_mut()
        .for_each(|other| other.fields.clear());
    trunk.networks[index].fields.extend(0..matrix.columns);
    let neurons: Vec<Expr> = (0..matrix.columns)
        .map(|row| problem.graph.field(row, Derivative::default()))
        .collect();
    let mut sampling = Sampling::new(
        &problem,
        &trunk,
        &neurons,
        &Engine::on_cpu(),
        Precision::F64,
    )?;
    let tensor = Tensor::from_slice(weights, weights.len(), &Device::Cpu)?;

    for (row, &field) in network.fields.iter().enumerate() {
        if forms[field].is_some() {
            continue;
        }
        let Scale { offset, scale } = ansatz.scales[field];
        let (mut rows, mut targets) = (Vec::new(), Vec::new());
        for term in problem
            .terms
            .iter()
            .filter(|term| term.kind == TermKind::Initial)
        {
            for residual in problem
                .trial
                .at_guesses(&mut problem.graph, &term.residuals)
            {
                let Some((_, value)) = problem
                    .graph
                    .stated_value(residual)
                    .filter(|stated| stated.0 == field)
                else {
                    continue;
                };
                let mut points = term.region.sample(POINTS, Sampler::Uniform, random)?;
                let values = points
                    .evaluate(&Evaluator::new(&problem.graph, &[value]))
                    .concat();
                let (start, end) = (problem.coordinates[time].lo, problem.coordinates[time].hi);
                points.coordinates[time].fill_with(|| start + (end - start) * random.uniform());
                let columns = sampling.at(&tensor, &points)?;
                // The first training step reports data that are not finite.
                for (point, value) in values
                    .iter()
                    .enumerate()
                    .filter(|(_, value)| value.is_finite())
                {
                    rows.extend(columns.iter().map(|column| column[point]).chain([1.0]));
                    targets.push((value - offset) / scale);
                }
            }
        }
        if !targets.is_empty() {
            let fit = least_squares(&rows, matrix.columns + 1, &[targets], RCOND)?.concat();
            let gain = gain.map_or(1.0, |gain| weights[network.blocks[gain].offset + row]);
            for (column, value) in fit[..matrix.columns].iter().enumerate() {
                weights[matrix.offset + row * matrix.columns + column] = value / gain;
            }
            weights[bias.offset + row] = fit[matrix.columns];
        }
    }
    Ok(())
}
