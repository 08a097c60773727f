//! YAML text to a [`Value`] tree, and settings back to YAML.

use std::collections::HashSet;
use std::fmt;

use serde::Serialize;
use serde::de::{self, DeserializeSeed, Deserializer, MapAccess, SeqAccess, Visitor};

use super::{Entry, Kind, Value, typos};
use crate::diagnostic::{Diagnostic, Result, Span};
use crate::files::text::is_invisible;

const MAX_BYTES: usize = 16 << 20;
/// `serde_yaml` scans a whole text before it applies its own limit on nesting, in a time that is
/// quadratic in the open brackets.
const MAX_BRACKETS: usize = 20_000;
/// What a value costs against the size limit beside its text, so that aliases of empty values
/// cannot expand without bound either.
const VALUE_BYTES: usize = 16;

pub fn parse(text: &str) -> Result<Value> {
    if let Some((at, _)) = text.match_indices(['[', '{']).nth(MAX_BRACKETS) {
        let message = format!("the YAML opens more brackets than the limit of {MAX_BRACKETS}");
        return Err(Diagnostic::error("limit", message).at(Span::new(at, at + 1)));
    }
    typos::check_lists(text)?;
    let mut builder = Builder {
        text,
        cursor: 0,
        key: None,
        room: MAX_BYTES,
        within: Within::Options,
    };
    // Text from a web page has no-break spaces, which YAML takes for letters.
    let plain = (text.replace(is_invisible, "")).replace(['\u{a0}', '\u{202f}', '\u{3000}'], " ");
    let mut trees = Vec::new();
    for document in serde_yaml::Deserializer::from_str(&plain) {
        let tree = builder.deserialize(document);
        let tree = tree.map_err(|error| typos::explain(text, &error))?;
        trees.extend((tree.kind != Kind::Nothing).then_some(tree));
        if trees.len() > 1 {
            let error = Diagnostic::error("yaml", "the file holds more than one YAML document");
            return Err(error.help("remove the `---` between them"));
        }
    }
    let tree = trees.pop().unwrap_or_else(|| Value::table(Vec::new()));
    typos::check_entries(&tree)?;
    Ok(tree)
}

/// Leaves out whatever is not stated.
pub fn write(settings: &impl Serialize) -> Result<String> {
    let text = serde_yaml::to_value(settings).and_then(|mut tree| {
        prune(&mut tree);
        serde_yaml::to_string(&tree)
    });
    text.map_err(|error| Diagnostic::error("yaml", format!("cannot write the settings: {error}")))
}

fn prune(tree: &mut serde_yaml::Value) {
    match tree {
        serde_yaml::Value::Mapping(entries) => {
            entries.retain(|_, value| !value.is_null());
            entries.values_mut().for_each(prune);
        }
        serde_yaml::Value::Sequence(items) => items.iter_mut().for_each(prune),
        _ => {}
    }
}

/// Builds the tree in the order of the text. `serde_yaml` keeps no places, so each key is
/// looked for after the one before it, and a value takes the place of its key.
struct Builder<'a> {
    text: &'a str,
    cursor: usize,
    key: Option<Span>,
    room: usize,
    within: Within,
}

/// Whose words a mapping holds. The user's own are kept as they are.
#[derive(Clone, Copy, PartialEq)]
enum Within {
    Options,
    /// The keys name terms or networks.
    Names,
    /// The keys name constants, and the values are expressions.
    Constants,
}

/// A word that YAML 1.1 or a person means as a truth or a number: `yes`, `"0.1"`, `10_000`.
fn typed(word: &str) -> Kind {
    let plain = word.trim().to_lowercase().replace('−', "-");
    match (
        plain.as_str(),
        Value::from_flag(&plain.replace('_', "")).kind,
    ) {
        ("yes" | "on" | "true", _) => Kind::Bool(true),
        ("no" | "off" | "false", _) => Kind::Bool(false),
        (_, Kind::Number(number)) if number.is_finite() => Kind::Number(number),
        (_, Kind::Whole(whole)) => Kind::Whole(whole),
        _ => Kind::Word(word.to_owned()),
    }
}

/// Adds what `<<: *anchor` brings, where the mapping has no such key itself.
fn merge(entries: &mut Vec<Entry>) {
    let is_merge =
        |entry: &mut Entry| entry.key == "<<" && matches!(entry.value.kind, Kind::Table(_));
    let merged: Vec<Entry> = entries.extract_if(.., is_merge).collect();
    let mut known: HashSet<String> = entries.iter().map(|entry| entry.key.clone()).collect();
    let brought = merged.iter().flat_map(|entry| entry.value.entries());
    entries.extend(
        brought
            .filter(|entry| known.insert(entry.key.clone()))
            .cloned(),
    );
}

impl Builder<'_> {
    fn spend<E: de::Error>(&mut self, bytes: usize) -> std::result::Result<(), E> {
        let room = self.room.checked_sub(VALUE_BYTES + bytes);
        self.room = room.ok_or_else(|| E::custom("it expands past the limit of 16 MiB"))?;
        Ok(())
    }

    fn value<E: de::Error>(&mut self, kind: Kind) -> std::result::Result<Value, E> {
        self.spend(0)?;
        Ok(Value::new(kind, self.key))
    }

    /// A key that is not found, as under an alias, ends the search: no place is better than a
    /// wrong one.
    fn locate(&mut self, key: &str) -> Option<Span> {
        let rest = &self.text[self.cursor..];
        let mut in_comment = false;
        let found = rest.char_indices().find(|&(at, letter)| {
            in_comment = letter == '#' || (in_comment && letter != '\n');
            let after = rest[at..]
                .strip_prefix(key)
                .filter(|_| !in_comment && !key.is_empty());
            after.is_some_and(|after| after.trim_start_matches(['"', '\'', ' ']).starts_with(':'))
        });
        let span = found.map(|(at, _)| {
            let start = self.cursor + at;
            Span {
                start,
                end: start + key.len(),
            }
        });
        self.cursor = span.map_or(self.text.len(), |span| span.end);
        span
    }
}

impl<'de> DeserializeSeed<'de> for &mut Builder<'_> {
    type Value = Value;

    fn deserialize<D: Deserializer<'de>>(self, from: D) -> std::result::Result<Value, D::Error> {
        from.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for &mut Builder<'_> {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a number, a word, a list or a mapping")
    }

    fn visit_unit<E: de::Error>(self) -> std::result::Result<Value, E> {
        self.value(Kind::Nothing)
    }

    fn visit_none<E: de::Error>(self) -> std::result::Result<Value, E> {
        self.value(Kind::Nothing)
    }

    fn visit_bool<E: de::Error>(self, truth: bool) -> std::result::Result<Value, E> {
        self.value(Kind::Bool(truth))
    }

    fn visit_u64<E: de::Error>(self, whole: u64) -> std::result::Result<Value, E> {
        self.value(Kind::Whole(whole))
    }

    fn visit_i64<E: de::Error>(self, number: i64) -> std::result::Result<Value, E> {
        self.value(Kind::Number(number as f64))
    }

    fn visit_f64<E: de::Error>(self, number: f64) -> std::result::Result<Value, E> {
        self.value(Kind::Number(number))
    }

    fn visit_str<E: de::Error>(self, word: &str) -> std::result::Result<Value, E> {
        self.spend(word.len())?;
        self.value(match self.within {
            Within::Constants => Kind::Word(word.to_owned()),
            _ => typed(word),
        })
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut from: A) -> std::result::Result<Value, A::Error> {
        let (key, mut items) = (self.key, Vec::new());
        while let Some(item) = from.next_element_seed(&mut *self)? {
            items.push(item);
        }
        self.key = key;
        self.value(Kind::List(items))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut from: A) -> std::result::Result<Value, A::Error> {
        let (outer, within, mut entries) = (self.key, self.within, Vec::new());
        while let Some(mut key) = from.next_key::<String>()? {
            self.spend(key.len())?;
            let span = self.locate(&key);
            self.key = span;
            self.within = match (within, key.as_str()) {
                (Within::Options, "set") | (Within::Constants, _) => Within::Constants,
                (Within::Options, "terms" | "networks") => Within::Names,
                _ => Within::Options,
            };
            if within == Within::Options {
                key = key.replace('-', "_");
            }
            let value = from.next_value_seed(&mut *self)?;
            entries.push(Entry { key, span, value });
        }
        (self.key, self.within) = (outer, within);
        merge(&mut entries);
        self.value(Kind::Table(entries))
    }
}
