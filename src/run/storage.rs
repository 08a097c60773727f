//! What model files and checkpoints hold. A checkpoint is a model file with more in it.

use std::collections::HashMap;
use std::io::Read;
use std::path::{Path, PathBuf};

use candle_core::{DType, Device, Tensor};
use candle_nn::VarBuilder;
use serde::{Deserialize, Serialize};

use super::container::{self, Container};
use super::{consistency, folder};
use crate::compile::Ansatz;
use crate::diagnostic::{Diagnostic, Result, Source};
use crate::engine::Engine;

use crate::model::{Assessment, Band, Model, SpecText, Window};
use crate::network::patches::{Outline, Patches};
use crate::network::{Block, Role};
use crate::plan::{Position, Stop};
use crate::settings::{EngineKind, Settings};
use crate::train::{Recovery, State, Tally};

const OPTIMIZER: &str = "optimizer.";
const INPUT: &str = "input.";
const WINDOW: &str = "window";
const NUDGED: &str = "nudged";
const MODE: &str = "mode";
const MIXING: &str = "mixing";
const TREE: &str = "tree";
const POLYNOMIALS: &str = "polynomials";
const LAST: &str = "recovery.last";
const BEST: &str = "recovery.best";

pub struct Stored {
    pub spec: SpecText,
    pub settings: Settings,
    /// At least one, in order of time.
    pub windows: Vec<Window>,
    /// Of a run that has ended.
    pub assessment: Option<Assessment>,
}

/// Where the run folder stood at a checkpoint.
pub struct Mark {
    /// As in [`Plan::fallback`](crate::plan::Plan::fallback).
    pub fallback: Option<Settings>,
    pub is_auto: bool,
    /// The length of `history.csv` up to this step.
    pub history_bytes: u64,
    /// What ended the run, if it has no step left to take.
    pub ended: Option<Stop>,
}

/// The JSON in the file's header.
#[derive(Serialize, Deserialize)]
struct Description {
    spec: SpecText,
    settings: Settings,
    windows: Vec<WindowDescription>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    assessment: Option<Assessment>,
    /// Those of a fit's [`Band`].
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    nudged: Vec<WindowDescription>,
    /// Those of an eigenvalue problem, after the first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    modes: Vec<WindowDescription>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    state: Option<StateDescription>,
}

#[derive(Serialize, Deserialize)]
struct WindowDescription {
    ansatz: Ansatz,
    until: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    patches: Option<Outline>,
}

#[derive(Serialize, Deserialize)]
struct StateDescription {
    position: Position,
    recovery: Tally,
    history_bytes: u64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    ended: Option<Stop>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    fallback: Option<Settings>,
    #[serde(default)]
    is_auto: bool,
    /// Where the spec's data files are. A model that is passed on says nothing of its machine.
    #[serde(serialize_with = "crate::report::summary::as_text")]
    data_folder: PathBuf,
}

impl Stored {
    pub fn packed(&self, state: Option<(&State, Mark)>) -> Result<Container> {
        let mut tensors = Vec::new();
        let windows = describe(&self.windows, WINDOW, &mut tensors)?;
        let modes = describe(
            self.assessment.as_ref().map_or(&[], |it| &it.modes),
            MODE,
            &mut tensors,
        )?;
        let mut nudged = Vec::new();
        if let Some(band) = self.assessment.as_ref().and_then(|it| it.fit.band.as_ref()) {
            nudged = describe(&band.nudged, NUDGED, &mut tensors)?;
            tensors.push((
                MIXING.to_owned(),
                Tensor::from_vec(
                    band.mixing.concat(),
                    (band.mixing.len(), nudged.len()),
                    &Device::Cpu,
                )?,
            ));
        }
        for (name, bytes) in &self.spec.inputs {
            let bytes = Tensor::from_slice(bytes, bytes.len(), &Device::Cpu)?;
            tensors.push((format!("{INPUT}{name}"), bytes));
        }
        if let Some((
            State {
                optimizer,
                recovery,
                ..
            },
            _,
        )) = &state
        {
            tensors.extend(
                optimizer
                    .iter()
                    .map(|(name, tensor)| (format!("{OPTIMIZER}{name}"), tensor.clone())),
            );
            tensors.extend([
                (LAST.to_owned(), recovery.last.clone()),
                (BEST.to_owned(), recovery.best.clone()),
            ]);
        }
        for (_, tensor) in &mut tensors {
            *tensor = tensor.to_device(&Device::Cpu)?;
        }
        let description = Description {
            spec: self.spec.clone(),
            settings: self.settings.clone(),
            windows,
            assessment: self.assessment.clone(),
            nudged,
            modes,
            state: state.map(|(state, mark)| StateDescription {
                position: state.position,
                recovery: state.recovery.tally,
                history_bytes: mark.history_bytes,
                ended: mark.ended,
                fallback: mark.fallback,
                is_auto: mark.is_auto,
                // An empty path, which `absolute` refuses, is the current folder.
                data_folder: std::path::absolute(Path::new(".").join(&self.spec.folder))
                    .unwrap_or_default(),
            }),
        };
        Container::new(&description, tensors)
    }

    pub fn read(path: &Path) -> Result<(Self, Option<(State, Mark)>)> {
        Self::read_from(path, &mut container::open(path)?)
    }

    /// The weights come back in f64, which holds those of any precision exactly.
    fn read_from(path: &Path, file: &mut dyn Read) -> Result<(Self, Option<(State, Mark)>)> {
        let (version, description, tensors): (_, Description, HashMap<_, _>) =
            container::read(path, file)?;
        let Description {
            mut spec,
            settings,
            windows,
            mut assessment,
            nudged,
            modes,
            state,
        } = description;
        let numbers = tensors.values().map(Tensor::elem_count).sum();
        if !spec.peaks.iter().all(|(name, &peak)| {
            peak > 0.0
                || [crate::problem::LAW, crate::problem::DRAWN_AT]
                    .iter()
                    .any(|it| name.starts_with(it))
        }) {
            return Err(container::damaged(path, consistency::MISFIT));
        }
        consistency::check_sizes(
            windows
                .iter()
                .chain(&nudged)
                .chain(&modes)
                .map(|window| &window.ansatz),
            numbers,
        )
        .and_then(|()| match &state {
            Some(state) => {
                consistency::check_state(&settings, state.position, state.recovery, windows.len())
            }
            None => Ok(()),
        })
        .map_err(|why| container::damaged(path, why))?;
        let misfit = |_| container::damaged(path, consistency::MISFIT);
        let optimizer = (tensors.iter())
            .filter_map(|(name, tensor)| {
                Some((name.strip_prefix(OPTIMIZER)?.to_owned(), tensor.clone()))
            })
            .collect();
        for (name, tensor) in &tensors {
            if let Some(name) = name.strip_prefix(INPUT) {
                let bytes = tensor.to_vec1().map_err(misfit)?;
                let bytes = if version == 2 {
                    with_byte_order_mark(bytes)
                } else {
                    bytes
                };
                spec.inputs.insert(name.to_owned(), bytes.into());
            }
        }
        let named = VarBuilder::from_tensors(tensors, DType::F64, &Device::Cpu);

        let restored = |described, prefix| {
            restore(described, prefix, &named, numbers)
                .ok_or_else(|| container::damaged(path, consistency::MISFIT))
        };
        let (windows, nudged) = (restored(windows, WINDOW)?, restored(nudged, NUDGED)?);
        if let Some(assessment) = &mut assessment {
            assessment.modes = restored(modes, MODE)?;
        }
        if let Some(assessment) = assessment.as_mut().filter(|_| !nudged.is_empty()) {
            let rows = named
                .get_unchecked(MIXING)
                .and_then(|it| it.dim(0))
                .map_err(misfit)?;
            let mixing = named
                .get((rows, nudged.len()), MIXING)
                .and_then(|it| it.to_vec2())
                .map_err(misfit)?;
            assessment.fit.band = Some(Band { nudged, mixing }.into());
        }
        let size = windows
            .last()
            .map_or(0, |window| window.weights.elem_count());
        let state = state.map(|state| -> Result<_> {
            spec.folder = state.data_folder;
            let flat = |name| named.get(size, name).map_err(misfit);
            let recovery = Recovery {
                tally: state.recovery,
                last: flat(LAST)?,
                best: flat(BEST)?,
            };
            let mark = Mark {
                history_bytes: state.history_bytes,
                ended: state.ended,
                fallback: state.fallback,
                is_auto: state.is_auto,
            };
            Ok((
                State {
                    windows: windows.clone(),
                    position: state.position,
                    recovery,
                    optimizer,
                },
                mark,
            ))
        });
        let state = state.transpose()?;
        Ok((
            Self {
                spec,
                settings,
                windows,
                assessment,
            },
            state,
        ))
    }
}

/// Format 2 may hold a text file in UTF-16 that lacks its mark.
fn with_byte_order_mark(bytes: Vec<u8>) -> Vec<u8> {
    let is_text = |decode: fn([u8; 2]) -> u16| {
        let (pairs, rest) = bytes.as_chunks();
        rest.is_empty() && pairs.iter().all(|&pair| decode(pair) != 0)
    };
    match bytes[..] {
        [1..=255, 0, ..] if is_text(u16::from_le_bytes) => [&[0xff, 0xfe], &bytes[..]].concat(),
        [0, 1..=255, ..] if is_text(u16::from_be_bytes) => [&[0xfe, 0xff], &bytes[..]].concat(),
        _ => bytes,
    }
}

/// Adds the tensors of some windows, whose names are the prefix and their number.
fn describe(
    windows: &[Window],
    prefix: &str,
    tensors: &mut Vec<(String, Tensor)>,
) -> Result<Vec<WindowDescription>> {
    let mut described = Vec::new();
    for (window, number) in windows.iter().zip(1..) {
        let (weights, mut patches) = (window.weights.to_device(&Device::Cpu)?, None);
        for block in &window.ansatz.blocks() {
            let view = weights
                .narrow(0, block.offset, block.size())?
                .reshape(shape(block))?;
            tensors.push((format!("{prefix}{number}.{}", block.name), view));
        }
        if let Some((outline, tree, polynomials)) =
            window.ansatz.patches.as_ref().map(|it| it.stored())
        {
            for (name, rows) in [(TREE, tree), (POLYNOMIALS, polynomials)] {
                tensors.push((
                    format!("{prefix}{number}.{name}"),
                    Tensor::new(rows, &Device::Cpu)?,
                ));
            }
            patches = Some(outline);
        }
        described.push(WindowDescription {
            ansatz: window.ansatz.clone(),
            until: window.until,
            patches,
        });
    }
    Ok(described)
}

/// The inverse of [`describe`], for a file that holds this many numbers.
fn restore(
    described: Vec<WindowDescription>,
    prefix: &str,
    named: &VarBuilder,
    numbers: usize,
) -> Option<Vec<Window>> {
    let window = |(
        WindowDescription {
            mut ansatz,
            until,
            patches,
        },
        number,
    ): (_, usize)| {
        let named = named.pp(format!("{prefix}{number}"));
        if let Some(outline) = patches {
            let rows = |name| named.get_unchecked(name).ok()?.to_vec2().ok();
            ansatz.patches = Some(
                Patches::restored(outline, &rows(TREE)?, &rows(POLYNOMIALS)?, numbers)?.into(),
            );
        }
        Some(Window {
            weights: flatten(&named, &ansatz.blocks()).ok()?,
            ansatz,
            until,
        })
    };
    described.into_iter().zip(1..).map(window).collect()
}

/// As `candle_nn::Linear` has them: matrices are outputs × inputs, the rest vectors.
fn shape(block: &Block) -> Vec<usize> {
    match block.role {
        Role::Bias | Role::Scalar => vec![block.size()],
        Role::Input | Role::Embedded | Role::Hidden | Role::Output => {
            vec![block.rows, block.columns]
        }
    }
}

fn flatten(named: &VarBuilder, blocks: &[Block]) -> candle_core::Result<Tensor> {
    let pieces = blocks
        .iter()
        .map(|block| named.get(shape(block), &block.name)?.flatten_all());
    Tensor::cat(&pieces.collect::<candle_core::Result<Vec<_>>>()?, 0)
}

/// Reads a model file or a run folder. A run that has not ended has only its checkpoint.
pub fn load_model(path: &Path) -> Result<Model> {
    let file = match path.is_dir() {
        true => folder::find(path, &[folder::MODEL, folder::CHECKPOINT])?,
        false => path.to_owned(),
    };
    read_model(&file, &mut container::open(&file)?)
}

/// `file` names the `content` in errors.
pub fn read_model(file: &Path, content: &mut dyn Read) -> Result<Model> {
    let (stored, _) = Stored::read_from(file, content)?;
    let problem = stored.spec.load(&[])?;
    consistency::check_windows(file, &problem, &stored.windows)?;
    for window in stored.assessment.iter().flat_map(|it| {
        it.fit
            .band
            .iter()
            .flat_map(|it| &it.nudged)
            .chain(&it.modes)
    }) {
        consistency::check_windows(file, &problem, std::slice::from_ref(window))?;
    }
    let kind = stored.settings.engine.unwrap_or(EngineKind::Fused);
    let engine = Engine {
        kind,
        ..Engine::on_cpu()
    };
    let mut model = Model::new(problem, stored.spec, stored.windows, &engine);
    model.assessment = stored.assessment.unwrap_or_default();
    Ok(model)
}

/// A run that can go on. Its folder is locked from before the file is read.
pub struct Checkpoint {
    pub(super) folder: folder::Folder,
    pub(super) spec: SpecText,
    pub(super) settings: Settings,
    pub(super) state: State,
    pub(super) mark: Mark,
    pub(super) assessment: Option<Assessment>,
}

impl Checkpoint {
    /// Reads a run folder, given by its own path or by that of a file of the run.
    pub fn load(path: &Path) -> Result<Self> {
        let of_run =
            path.is_file() && (path.ends_with(folder::CHECKPOINT) || path.ends_with(folder::MODEL));
        let path = match path.parent().filter(|_| of_run) {
            Some(parent) if parent.as_os_str().is_empty() => Path::new("."),
            Some(parent) => parent,
            None => path,
        };
        folder::require_unlocked(path)?;
        let file = folder::find(path, &[folder::CHECKPOINT])?;
        let folder = folder::Folder::open(path)?;
        let (stored, state) = Stored::read(&file)?;
        let (state, mark) = state.ok_or_else(|| {
            Diagnostic::error(
                "damaged-model",
                format!("`{}` holds a model but no training state", file.display()),
            )
        })?;
        Ok(Self {
            folder,
            spec: stored.spec,
            settings: stored.settings,
            state,
            mark,
            assessment: stored.assessment,
        })
    }

    pub fn source(&self) -> Source {
        self.spec.source()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn unmarked_utf16_of_format_2_still_reads() {
        for encode in [u16::to_le_bytes, u16::to_be_bytes] {
            let marked = with_byte_order_mark("x,k\n".encode_utf16().flat_map(encode).collect());
            assert_eq!(crate::files::text::decode(&marked).unwrap(), "x,k\n");
        }
        let binary = vec![7, 0, 0, 0];
        assert_eq!(with_byte_order_mark(binary.clone()), binary);
    }
}
