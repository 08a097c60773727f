//! The table of failures in `docs/limits.md`, from outside.
//!
//! The tests wait for files and lines, never for a time, so a slow machine only slows them.
#![cfg(unix)]

mod damage;
mod disk;
mod inputs;
mod kills;
mod memory;
mod not_finite;
mod pipes;
mod signals;
mod support;
