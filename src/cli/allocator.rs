//! What happens when memory runs out although the estimate allowed the job.

use std::alloc::{GlobalAlloc, Layout, System};
use std::io::{self, Write};
use std::{fmt, panic};

use super::Exit;

/// The system's allocator, but a failure is an error with status 1 and not an abort.
pub struct Allocator;

// SAFETY: every call goes to `System` as it came, and its result comes back as it is or not at all.
unsafe impl GlobalAlloc for Allocator {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        checked(unsafe { System.alloc(layout) }, layout.size())
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        checked(unsafe { System.alloc_zeroed(layout) }, layout.size())
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        checked(unsafe { System.realloc(block, layout, size) }, size)
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        unsafe { System.dealloc(block, layout) }
    }
}

#[inline]
fn checked(block: *mut u8, bytes: usize) -> *mut u8 {
    if block.is_null() {
        let megabytes = bytes.div_ceil(1_000_000);
        give_up(format_args!("{megabytes} MB more are needed"));
    }
    block
}

/// Allocates nothing. Standard error stays locked, so only one thread speaks.
#[cold]
fn give_up(need: fmt::Arguments) -> ! {
    let mut error = io::stderr().lock();
    let _ = writeln!(
        error,
        "error[memory]: out of memory: {need}, and the system has none to give\n  \
         help: lower `--threads`, `--width`, `--depth` or `--points`; a run keeps its last checkpoint"
    );
    signal_hook::low_level::exit(Exit::Failed as i32)
}

/// Stacks are mapped past the allocator, and both `std` and `stacker` panic if that is refused.
pub fn report_refused_stacks() {
    const ENOMEM: i32 = 12;
    let refusal = io::Error::from_raw_os_error(ENOMEM).to_string();
    let usual = panic::take_hook();
    panic::set_hook(Box::new(move |info| match info.payload_as_str() {
        Some(message) if message.contains(&refusal) => give_up(format_args!("a stack is needed")),
        _ => usual(info),
    }));
}

/// glibc reserves 64 MB for each thread's heap. Under `ulimit -v` the threads share one instead.
pub fn spare_address_space() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    if crate::plan::address_space().is_some() {
        use std::ffi::c_int;
        const M_ARENA_MAX: c_int = -8;
        // SAFETY: this is glibc's signature, and the call only sets a number.
        unsafe extern "C" {
            safe fn mallopt(option: c_int, value: c_int) -> c_int;
        }
        mallopt(M_ARENA_MAX, 1);
    }
}
