//! The keys and words that a settings type accepts, asked of its own serde definition.

use std::fmt;

use serde::de::value::{MapDeserializer, StrDeserializer};
use serde::de::{self, DeserializeOwned, IntoDeserializer, Visitor};

/// What may be written at one place among the options.
#[derive(Clone, Debug, PartialEq)]
pub enum Choices {
    Keys(Vec<&'static str>),
    Words(Vec<&'static str>),
    /// A number, say, or no option at all.
    Unlisted,
}

/// What `T` accepts under the nested keys of `path`.
pub fn choices<T: DeserializeOwned>(path: &[&str]) -> Choices {
    T::deserialize(KeyPath(path))
        .err()
        .unwrap_or(Choices::Unlisted)
}

/// Follows a path of keys, and fails at its end with what serde asks for there.
struct KeyPath<'a>(&'a [&'a str]);

impl<'de> de::Deserializer<'de> for KeyPath<'_> {
    type Error = Choices;

    fn deserialize_any<V: Visitor<'de>>(self, _: V) -> Result<V::Value, Choices> {
        Err(Choices::Unlisted)
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Choices> {
        visitor.visit_some(self)
    }

    fn deserialize_bool<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Choices> {
        self.deserialize_enum("bool", &["true", "false"], visitor)
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _name: &'static str,
        words: &'static [&'static str],
        _: V,
    ) -> Result<V::Value, Choices> {
        Err(match self.0 {
            [] => Choices::Words(words.to_vec()),
            _ => Choices::Unlisted,
        })
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _name: &'static str,
        keys: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Choices> {
        let [key, rest @ ..] = self.0 else {
            return Err(Choices::Keys(keys.to_vec()));
        };
        let entry = (StrDeserializer::<Choices>::new(key), KeyPath(rest));
        visitor.visit_map(MapDeserializer::new(std::iter::once(entry)))
    }

    serde::forward_to_deserialize_any! {
        i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char str string bytes byte_buf unit map
        unit_struct newtype_struct seq tuple tuple_struct identifier ignored_any
    }
}

impl IntoDeserializer<'_, Choices> for KeyPath<'_> {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}

impl fmt::Display for Choices {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        fmt::Debug::fmt(self, f)
    }
}

impl std::error::Error for Choices {}

impl de::Error for Choices {
    fn custom<T: fmt::Display>(_: T) -> Self {
        Self::Unlisted
    }
}
