//! The statements that give a problem its domain, fields, conditions and options.

pub mod check_settings;
pub mod conditions;
pub mod domain;
pub mod empty_regions;
pub mod fields;
pub mod options;
pub mod regions;
pub mod shapes;
