//! What the editor and the lints ask about a spec.

pub mod meanings;
pub mod reads;
pub mod survey;
pub mod vocabulary;
pub mod written;
