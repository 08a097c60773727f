//! The words that the checker knows, read off its own tables for an editor to offer.

use crate::diagnostic::Span;
use crate::problem::expr::frame;
use crate::problem::names::builtins::{self, Builtin};
use crate::problem::sources::tables::INTERPOLATIONS;
use crate::problem::statements::options::keys;
use crate::problem::statements::shapes;
use crate::settings::{
    Choices, Entry, Kind, NetworkKind, NetworkSettings, Optimizer, Stage, TermSettings, Value,
    choices,
};

/// A name that needs no declaration.
pub struct Predefined {
    pub name: &'static str,
    pub is_function: bool,
    pub meaning: String,
}

pub fn predefined() -> impl Iterator<Item = Predefined> {
    let values = builtins::names().filter_map(|name| {
        let builtin = builtins::find(name)?;
        let usage = match builtin {
            Builtin::Function(function) => {
                function.usage(name).replacen("write", " Write", 1) + "."
            }
            _ => String::new(),
        };
        Some(Predefined {
            name,
            is_function: !usage.is_empty(),
            meaning: format!("{}{usage}", builtin.meaning()),
        })
    });
    let solids = shapes::solids().map(|(name, arguments)| Predefined {
        name,
        is_function: true,
        meaning: format!("A shape. Write `{name}({arguments})`."),
    });
    values.chain(solids).chain([Predefined {
        name: "box",
        is_function: false,
        meaning: "A shape: the box of the `space` intervals.".to_owned(),
    }])
}

/// The words of which one follows this keyword, as `adam` follows `train`.
pub fn kinds(keyword: &str) -> Option<Vec<&'static str>> {
    let listed = match keyword {
        "train" => choices::<Optimizer>(&[]),
        "network" => choices::<NetworkKind>(&[]),
        "coordinates" => return Some(frame::systems().collect()),
        _ => return None,
    };
    match listed {
        Choices::Words(words) => Some(words),
        _ => None,
    }
}

/// What a statement's braces accept under the nested keys of `path`. `kind` is one of [`kinds`].
pub fn options(keyword: &str, kind: &str, path: &[&str]) -> Choices {
    let settings = match (keyword, path) {
        ("table" | "observe" | "reference", ["clock"]) => {
            Choices::Keys(vec!["unit", "start", "order"])
        }
        (_, ["clock", "unit"]) => Choices::Words(crate::data::clock::UNITS.map(|it| it.0).to_vec()),
        (_, ["clock", "order"]) => {
            Choices::Words(crate::data::clock::ORDERS.map(|it| it.0).to_vec())
        }
        ("train", _) => choices::<Stage>(path),
        ("network", _) => choices::<NetworkSettings>(path),
        ("equation" | "initial" | "boundary" | "interface" | "condition" | "observe", _) => {
            choices::<TermSettings>(path)
        }
        ("table", ["interpolation"]) => Choices::Words(INTERPOLATIONS.map(|it| it.0).to_vec()),
        _ => Choices::Unlisted,
    };
    let mut all = match (path, settings) {
        ([], Choices::Keys(settings)) => settings,
        ([], _) => Vec::new(),
        (_, nested) => return nested,
    };
    all.extend(keys(match (keyword, kind) {
        ("reference", "spectral") => crate::problem::statements::options::SPECTRAL,
        _ => keyword,
    }));
    all.retain(|key| applies(keyword, kind, key));
    Choices::Keys(all)
}

fn applies(keyword: &str, kind: &str, key: &str) -> bool {
    match (keyword, key) {
        // These are set by the word after the keyword, not in the braces.
        ("train", "optimizer") | ("network", "kind") => false,
        ("train", _) => {
            let stage = Stage::from_spec(kind, Span::default(), Vec::new());
            stage.ok().is_none_or(|stage| stage.optimizer.takes(key))
        }
        ("network", _) => [Kind::Whole(1), Kind::Bool(true)].into_iter().all(|value| {
            let entry = Entry::new(key, None, Value::new(value, None));
            let network = NetworkSettings::from_spec(kind, Span::default(), vec![entry]);
            network
                .err()
                .is_none_or(|error| error.code != "unused-option")
        }),
        (_, "hard") => matches!(keyword, "initial" | "boundary"),
        _ => true,
    }
}
