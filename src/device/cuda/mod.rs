//! The thin layer over the CUDA driver, NVRTC, cuBLAS and cuSOLVER.
//!
//! All work goes to one stream, and Candle's with it, so it runs in the order of the calls. An
//! address is only ever followed by the device, so a wrong one cannot harm the host's memory.

mod blas;
mod compiler;
mod gpu;
mod graph;
mod kernel;
mod solver;
mod speed;
#[cfg(test)]
pub mod tests;

use std::fmt::Debug;

use crate::diagnostic::Diagnostic;

pub use blas::Strided;
#[cfg(test)]
pub use compiler::compile;
pub use gpu::{Address, Gpu};
pub use graph::Graph;
pub use kernel::{Kernel, Library, source_for};

fn failure(library: &str, error: impl Debug) -> Diagnostic {
    Diagnostic::error("device", format!("{library} failed: {error:?}"))
        .help("`--device cpu` trains without the GPU")
}

impl From<cudarc::driver::DriverError> for Diagnostic {
    fn from(error: cudarc::driver::DriverError) -> Self {
        match error.0 {
            cudarc::driver::sys::CUresult::CUDA_ERROR_OUT_OF_MEMORY => super::out_of_memory(),
            code => failure("the CUDA driver", code),
        }
    }
}

impl From<cudarc::cublas::result::CublasError> for Diagnostic {
    fn from(error: cudarc::cublas::result::CublasError) -> Self {
        failure("cuBLAS", error.0)
    }
}

impl From<cudarc::cusolver::result::CusolverError> for Diagnostic {
    fn from(error: cudarc::cusolver::result::CusolverError) -> Self {
        failure("cuSOLVER", error.0)
    }
}

/// A size as the libraries take it.
fn int(size: usize) -> crate::diagnostic::Result<i32> {
    i32::try_from(size).map_err(|_| {
        Diagnostic::error(
            "limit",
            format!("a size of {size} is too large for the GPU"),
        )
        .help("lower `width` or `points`")
    })
}
