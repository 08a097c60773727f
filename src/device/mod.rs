//! Chooses the device that holds the tensors, and is the only way to a GPU's libraries.

#[cfg(feature = "cuda")]
pub mod cuda;
mod replay;

use candle_core::Device;
use rayon::prelude::*;

use crate::diagnostic::{Diagnostic, Result};
use crate::{cluster, settings};

pub use replay::{Operands, Replay};

/// Returns the value of `$work` from the enclosing function if `$device` is a GPU.
macro_rules! on_gpu {
    ($device:expr, |$gpu:ident| $work:expr) => {
        #[cfg(feature = "cuda")]
        if let Some($gpu) = $crate::device::cuda::Gpu::of($device) {
            return $work;
        }
        #[cfg(not(feature = "cuda"))]
        let _ = $device;
    };
}
pub(crate) use on_gpu;

/// A device that is ready for work.
pub struct Chosen {
    pub device: Device,
    /// The setting that would choose it again.
    pub setting: settings::Device,
    /// The card's name, or why there is no card.
    remark: Option<String>,
}

impl Chosen {
    pub fn cpu(reason: &str) -> Self {
        Self {
            device: Device::Cpu,
            setting: settings::Device::Cpu,
            remark: Some(reason.to_owned()),
        }
    }

    /// A line for the user. None if they asked for the CPU.
    pub fn note(&self) -> Option<String> {
        Some(format!(
            "device {}: {}",
            self.setting,
            self.remark.as_ref()?
        ))
    }
}

/// `auto` takes the first GPU if that works, and else the CPU. Further ranks on a host take the next GPUs.
pub fn choose(wanted: settings::Device) -> Result<Chosen> {
    let own = cluster::local_rank();
    match wanted {
        settings::Device::Cpu => Ok(Chosen {
            remark: None,
            ..Chosen::cpu("")
        }),
        settings::Device::Auto => Ok(gpu(own).unwrap_or_else(|error| Chosen::cpu(&error.message))),
        settings::Device::Cuda(number) => gpu(number.saturating_add(own)),
    }
}

#[cfg(feature = "cuda")]
fn gpu(number: usize) -> Result<Chosen> {
    let gpu = cuda::Gpu::open(number)?;
    Ok(Chosen {
        device: gpu.device().clone(),
        setting: settings::Device::Cuda(number),
        remark: Some(gpu.name.clone()),
    })
}

#[cfg(not(feature = "cuda"))]
fn gpu(_: usize) -> Result<Chosen> {
    Err(
        Diagnostic::error("device", "this pdec was built without `--features cuda`")
            .help("install it again with `--features cuda`, or use `--device cpu`"),
    )
}

/// A GPU's memory, in bytes.
#[derive(Clone, Copy)]
pub struct Memory {
    /// What was free when it was opened.
    pub free: usize,
    /// The most that the arrays of one tile of points take.
    pub tile: usize,
}

/// None for the CPU.
pub fn memory(device: &Device) -> Option<Memory> {
    on_gpu!(device, |gpu| Some(gpu.memory));
    None
}

/// A GPU's measured operations in a second, in f32 and in f64. None for the CPU.
pub fn speeds(device: &Device) -> Result<Option<[f64; 2]>> {
    on_gpu!(device, |gpu| gpu.speeds().map(Some));
    Ok(None)
}

pub fn out_of_memory() -> Diagnostic {
    Diagnostic::error("memory", "the GPU has run out of memory").help("lower `width` or `points`")
}

/// What has gone wrong on the device since the last call, and cost only speed.
pub fn take_warning(device: &Device) -> Option<Diagnostic> {
    on_gpu!(device, |gpu| gpu.take_warning());
    None
}

/// Does the work for each item: on all threads for the CPU, and in turn for a GPU, whose work is
/// queued on one stream.
pub fn each<T: Send, R: Send>(
    device: &Device,
    items: Vec<T>,
    work: impl Fn(T) -> Result<R> + Send + Sync,
) -> Result<Vec<R>> {
    match device.is_cpu() {
        true => items.into_par_iter().map(work).collect(),
        false => items.into_iter().map(work).collect(),
    }
}

/// Where tests put their tensors: on the GPU in a build that has the feature.
#[cfg(test)]
pub fn under_test() -> Device {
    match cfg!(feature = "cuda") {
        true => gpu(0).unwrap().device,
        false => Device::Cpu,
    }
}
