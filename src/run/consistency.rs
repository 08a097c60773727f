//! Refuses a model file whose checksum is right but whose parts contradict each other.
//!
//! The compiler and the engines trust a network's layout, so none reaches them unchecked.

use std::path::Path;

use super::container;
use crate::compile::Ansatz;
use crate::diagnostic::Result;
use crate::geometry::Kind;
use crate::model::Window;
use crate::network::{Block, Feature, Network};
use crate::plan::{Plan, Position};
use crate::problem::{NetworkGroup, Problem};
use crate::random::Random;
use crate::settings::{MAX_THREADS, NetworkKind, Settings};
use crate::train::{RETRIES, Tally};

pub const MISFIT: &str = "its tensors do not fit its network";
/// Optimizers save their counts of steps in `f64`.
const MAX_STEPS: u64 = 1 << 53;

/// The error says what is wrong with the file.
type Verdict = Result<(), &'static str>;

fn require(holds: bool, why: &'static str) -> Verdict {
    if holds { Ok(()) } else { Err(why) }
}

/// The networks may state no more weights than the file has `numbers`.
pub fn check_sizes<'a>(windows: impl Iterator<Item = &'a Ansatz>, numbers: usize) -> Verdict {
    let networks = windows.flat_map(|ansatz| &ansatz.networks);
    let mut blocks = networks.flat_map(|network| &network.blocks);
    let stated = blocks.try_fold(0, |sum: usize, block| {
        sum.checked_add(block.rows.checked_mul(block.columns)?)
    });
    require(stated.is_some_and(|it| it <= numbers), MISFIT)
}

/// Checks what only a checkpoint has or uses.
pub fn check_state(
    settings: &Settings,
    position: Position,
    tally: Tally,
    windows: usize,
) -> Verdict {
    let Position { start, now, .. } = position;
    require(
        position.stage < settings.stages.len()
            && Some(position.window) == windows.checked_sub(1)
            && windows <= settings.windows()
            && start.steps <= now.steps
            && now.steps as u64 <= MAX_STEPS
            && [0.0, position.window_start, start.seconds, now.seconds].is_sorted()
            && tally.setbacks <= RETRIES + 1,
        "its place in the run contradicts its settings",
    )?;
    let mut times = settings.time.into_iter().chain(settings.checkpoint_every);
    require(
        (settings.threads).is_none_or(|threads| (1..=MAX_THREADS).contains(&(threads as u64)))
            && settings.points != Some(0)
            && times.all(|seconds| seconds > 0.0),
        "one of its settings is out of range",
    )
}

/// Checks the windows of the file at `path` against the problem of its spec.
pub fn check_windows(path: &Path, problem: &Problem, windows: &[Window]) -> Result<()> {
    let fits = |window: &Window| ansatz_fits(problem, &window.ansatz);
    require(
        windows.iter().all(fits),
        "its network does not fit its spec",
    )
    .and(require(
        ends_fit(problem, windows),
        "its windows do not fit its spec",
    ))
    .map_err(|why| container::damaged(path, why))
}

/// A network that is trained further may grow, which builds it again from the run's design.
pub fn check_design(path: &Path, plan: &Plan, ansatz: &Ansatz) -> Result<()> {
    let problem = &plan.problem;
    let own = ansatz
        .networks
        .iter()
        .map(|it| (&it.fields, it.design.clone()));
    let planned =
        Ansatz::designs(problem, &ansatz.design).map(|(group, design)| (&group.fields, design));
    let fits = match ansatz.patches {
        Some(_) => plan.has_patches(),
        None => !plan.has_patches() && own.eq(planned),
    };
    require(fits, "its network does not fit its settings")
        .map_err(|why| container::damaged(path, why))
}

fn ends_fit(problem: &Problem, windows: &[Window]) -> bool {
    let ends: Vec<f64> = windows.iter().map_while(|window| window.until).collect();
    let rise = || {
        let time = problem
            .coordinates
            .first()
            .filter(|it| it.kind == Kind::Time);
        time.is_some_and(|time| [&[time.lo], &ends[..], &[time.hi]].concat().is_sorted())
    };
    !windows.is_empty() && ends.len() + 1 >= windows.len() && (ends.is_empty() || rise())
}

fn ansatz_fits(problem: &Problem, ansatz: &Ansatz) -> bool {
    let mut fields: Vec<usize> = (ansatz.networks.iter())
        .flat_map(|network| network.fields.iter().copied())
        .collect();
    fields.extend(ansatz.patches.iter().flat_map(|patches| 0..patches.fields));
    let has_patches = ansatz
        .patches
        .as_ref()
        .map(|it| it.dimension == problem.coordinates.len() && ansatz.networks.is_empty());
    fields.sort_unstable();
    let follows = |(offset, block): (usize, &Block)| block.offset == offset;
    let blocks = ansatz.blocks();
    let offsets = blocks.iter().scan(0, |end, block| {
        Some(std::mem::replace(end, *end + block.size()))
    });
    has_patches == (ansatz.design.kind == NetworkKind::Patches).then_some(true)
        && fields.into_iter().eq(0..problem.fields.len())
        && ansatz.scales.len() == problem.fields.len()
        && ansatz.unknowns.len() == problem.trial.unknowns.len()
        && offsets.zip(&blocks).all(follows)
        && ansatz.networks.iter().all(|it| network_fits(problem, it))
}

/// Whether the network is what its own design builds.
fn network_fits(problem: &Problem, network: &Network) -> bool {
    let (design, axes) = (&network.design, problem.coordinates.len());
    let is_sound = |width: usize| (1..=network.size()).contains(&width);
    let sines_are_sound = design.sines.iter().all(|sines| {
        let places =
            (sines.singular_points.iter()).flat_map(|point| point.at.iter().chain(&point.spread));
        is_sound(sines.width) && !sines.scale.is_empty() && places.into_iter().all(|it| it.0 < axes)
    });
    let centre = network.features.iter().find_map(Feature::centre);
    if !(sines_are_sound
        && design.kind != NetworkKind::Patches
        && centre.is_none_or(|centre| centre.axes().all(|axis| axis < axes))
        && is_sound(design.width)
        && !network.fields.is_empty()
        && design.depth <= network.layers.len()
        && design.frequencies().checked_mul(network.features.len())
            == Some(network.frequencies.len())
        && design.frequencies() <= network.frequencies.len())
    {
        return false;
    }
    let group = NetworkGroup {
        name: None,
        arguments: network.features.iter().map(Feature::axis).collect(),
        centre,
        fields: network.fields.clone(),
    };
    let built = Network::new(design, &problem.coordinates, &group, &mut Random::new(0));
    let form = |block: &Block| (block.role, block.rows, block.columns);
    built.features == network.features
        && built.layers == network.layers
        && (built.blocks.iter().map(form)).eq(network.blocks.iter().map(form))
}
