//! Files as people save them: where they are, what kind they are, and the text in them.

pub mod foreign;
pub mod path;
pub mod text;
