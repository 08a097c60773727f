//! Chooses the instruction set at run time, and enters code compiled for it.

use super::vector::{Real, Vector};
use crate::diagnostic::{Diagnostic, Result};

/// An instruction set that this processor has.
#[derive(Clone, Copy, Debug)]
pub struct Simd(Level);

#[derive(Clone, Copy, Debug)]
enum Level {
    Portable,
    #[cfg(target_arch = "aarch64")]
    Neon,
    #[cfg(target_arch = "x86_64")]
    Avx2,
    #[cfg(target_arch = "x86_64")]
    Avx512,
}

/// Work that is written once for every kind of vector.
pub trait Job<T: Real> {
    /// Must be `inline(always)`, to be compiled with the caller's instruction set.
    ///
    /// # Safety
    /// The processor has `V`'s instruction set, and whatever the job's type asks for holds.
    unsafe fn run<V: Vector<Real = T>>(self);
}

impl Simd {
    /// From the narrowest to the widest.
    pub fn available() -> Vec<Self> {
        let candidates = [
            (Level::Portable, true),
            #[cfg(target_arch = "aarch64")]
            (Level::Neon, true),
            #[cfg(target_arch = "x86_64")]
            (
                Level::Avx2,
                is_x86_feature_detected!("avx2") && is_x86_feature_detected!("fma"),
            ),
            #[cfg(target_arch = "x86_64")]
            (Level::Avx512, is_x86_feature_detected!("avx512f")),
        ];
        candidates
            .into_iter()
            .filter_map(|(level, present)| present.then_some(Self(level)))
            .collect()
    }

    /// The one that `PDEC_SIMD` names, or else the widest.
    pub fn from_environment() -> Result<Self> {
        match std::env::var_os("PDEC_SIMD").filter(|name| !name.is_empty()) {
            Some(name) => Self::named(&name.to_string_lossy()),
            None => Ok(Self::available().pop().unwrap_or(Self(Level::Portable))),
        }
    }

    pub fn named(name: &str) -> Result<Self> {
        let available = Self::available();
        available
            .iter()
            .copied()
            .find(|simd| simd.name() == name)
            .ok_or_else(|| {
                let names: Vec<_> = available
                    .iter()
                    .map(|simd| format!("`{}`", simd.name()))
                    .collect();
                Diagnostic::error(
                    "simd",
                    format!(
                        "PDEC_SIMD is `{name}`, which is not an instruction set of this processor"
                    ),
                )
                .help(format!("unset it, or choose from {}", names.join(", ")))
            })
    }

    fn name(self) -> &'static str {
        match self.0 {
            Level::Portable => "portable",
            #[cfg(target_arch = "aarch64")]
            Level::Neon => "neon",
            #[cfg(target_arch = "x86_64")]
            Level::Avx2 => "avx2",
            #[cfg(target_arch = "x86_64")]
            Level::Avx512 => "avx512",
        }
    }

    /// The number of points in a block.
    pub fn lanes<T: Real>(self) -> usize {
        match self.0 {
            Level::Portable => T::Portable::LANES,
            #[cfg(target_arch = "aarch64")]
            Level::Neon => T::Neon::LANES,
            #[cfg(target_arch = "x86_64")]
            Level::Avx2 => T::Avx2::LANES,
            #[cfg(target_arch = "x86_64")]
            Level::Avx512 => T::Avx512::LANES,
        }
    }

    /// # Safety
    /// Whatever the job's type asks for holds.
    pub unsafe fn run<T: Real>(self, job: impl Job<T>) {
        #[cfg(target_arch = "x86_64")]
        #[target_feature(enable = "avx2,fma")]
        unsafe fn avx2<T: Real>(job: impl Job<T>) {
            // SAFETY: passed on from `run`.
            unsafe { job.run::<T::Avx2>() }
        }
        #[cfg(target_arch = "x86_64")]
        #[target_feature(enable = "avx512f")]
        unsafe fn avx512<T: Real>(job: impl Job<T>) {
            // SAFETY: passed on from `run`.
            unsafe { job.run::<T::Avx512>() }
        }
        // SAFETY: only `available` makes a `Simd` above the portable level, after asking the processor.
        unsafe {
            match self.0 {
                Level::Portable => job.run::<T::Portable>(),
                #[cfg(target_arch = "aarch64")]
                Level::Neon => job.run::<T::Neon>(),
                #[cfg(target_arch = "x86_64")]
                Level::Avx2 => avx2(job),
                #[cfg(target_arch = "x86_64")]
                Level::Avx512 => avx512(job),
            }
        }
    }
}

/// Asks for a cache line early.
#[inline(always)]
pub fn prefetch<T>(address: *const T) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 has SSE, and a prefetch of any address is harmless.
    unsafe {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        _mm_prefetch::<_MM_HINT_T0>(address.cast());
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = address;
}

/// Runs `work` with subnormal numbers taken as zero. Saturated activations make them, and on x86 each can cost a
/// hundred cycles.
pub fn without_subnormals(work: impl FnOnce()) {
    #[cfg(target_arch = "x86_64")]
    let _restore = control::Saved::flush_subnormals();
    work();
}

#[cfg(target_arch = "x86_64")]
mod control {
    use std::arch::asm;

    /// The thread's floating-point control register, put back on drop.
    pub struct Saved(u32);

    impl Saved {
        pub fn flush_subnormals() -> Self {
            const FLUSH_TO_ZERO: u32 = 1 << 15;
            const SUBNORMALS_ARE_ZERO: u32 = 1 << 6;
            let mut saved = 0u32;
            // SAFETY: writes four bytes to `saved`.
            unsafe { asm!("stmxcsr [{}]", in(reg) &raw mut saved, options(nostack)) };
            set(saved | FLUSH_TO_ZERO | SUBNORMALS_ARE_ZERO);
            Self(saved)
        }
    }

    impl Drop for Saved {
        fn drop(&mut self) {
            set(self.0);
        }
    }

    fn set(control: u32) {
        // SAFETY: only the two flushing bits ever change. The compiler assumes that they are clear, so it may fold
        // a subnormal that the processor would flush; no address or length here depends on a float.
        unsafe { asm!("ldmxcsr [{}]", in(reg) &raw const control, options(nostack)) };
    }
}
