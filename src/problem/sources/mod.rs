//! What a problem reads from files, and what it is compared with.

mod clock;
pub mod columns;
pub mod coverage;
pub mod inputs;
pub mod missing_coordinates;
pub mod observations;
pub mod tables;
pub mod truth;
pub mod up_to;
