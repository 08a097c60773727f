//! CUDA C to PTX by NVRTC, with a cache on the disk.
//!
//! The PTX is for the oldest card that the toolkit knows. The driver compiles it for the real one,
//! and keeps a cache of its own.

use cudarc::nvrtc::{CompileError, compile_ptx, sys};

use super::failure;
use crate::diagnostic::{Diagnostic, Result};
use crate::files::cache;

pub fn compile(source: &str) -> Result<String> {
    match compile_ptx(source) {
        Ok(ptx) => Ok(ptx.to_src()),
        Err(CompileError::CompileError { log, .. }) => {
            let log = log.to_string_lossy();
            let first = log.lines().find(|line| line.contains("error"));
            let message = format!("NVRTC refuses a kernel: {}", first.unwrap_or(&log));
            Err(Diagnostic::error("device", message))
        }
        Err(error) => Err(failure("NVRTC", error)),
    }
}

pub fn cached(source: &str) -> Result<String> {
    let (mut major, mut minor) = (0, 0);
    // SAFETY: it writes two integers.
    let _ = unsafe { sys::nvrtcVersion(&mut major, &mut minor) };
    let key = format!("NVRTC {major}.{minor}\n{source}");
    let folder = cache::folder("kernels");
    let make = || compile(source).map(String::into_bytes);
    let ptx = cache::cached(folder.as_deref(), &key, make)?;
    Ok(String::from_utf8_lossy(&ptx).into_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_refusal_quotes_the_compiler() {
        let error = compile("__global__ void f() { nothing(); }").unwrap_err();
        assert!(error.message.contains("nothing"), "{}", error.message);
    }
}
