//! The public API. Its types are its own, so that the compiler's can change freely.

mod error;
mod model;
mod run;
mod spec;
mod training;

pub use error::{Error, Warning};
pub use model::Model;
pub use run::Run;
pub use spec::Spec;
pub use training::{Progress, Status, Summary};
