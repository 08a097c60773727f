//! The declared names: their scope, their order of definition, and where they are mentioned.

pub mod builtins;
pub mod declarations;
pub mod definitions;
pub mod mentions;
pub mod scope;
