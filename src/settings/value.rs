//! Options as they were written, before they have a meaning.

use crate::diagnostic::Span;

#[derive(Clone, Debug, PartialEq)]
pub struct Value {
    pub kind: Kind,
    /// A flag has no place in a file.
    pub span: Option<Span>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Kind {
    /// YAML's `null`: the same as leaving the key out.
    Nothing,
    Bool(bool),
    Number(f64),
    /// Kept apart from `Number` because a seed may need all 64 bits.
    Whole(u64),
    /// A word or a string.
    Word(String),
    /// A word that also names a constant. It is read as whichever the option takes.
    Constant(String, f64),
    List(Vec<Value>),
    Table(Vec<Entry>),
}

/// One `key = value`.
#[derive(Clone, Debug, PartialEq)]
pub struct Entry {
    pub key: String,
    /// The place of the key.
    pub span: Option<Span>,
    pub value: Value,
}

impl Entry {
    pub fn new(key: &str, span: Option<Span>, value: Value) -> Self {
        Self {
            key: key.to_owned(),
            span,
            value,
        }
    }
}

impl Value {
    pub fn new(kind: Kind, span: Option<Span>) -> Self {
        Self { kind, span }
    }

    pub fn table(entries: Vec<Entry>) -> Self {
        Self::new(Kind::Table(entries), None)
    }

    /// The argument of a flag: a number where it reads as one.
    pub fn from_flag(text: &str) -> Self {
        let kind = match (text.parse(), text.parse()) {
            (Ok(whole), _) => Kind::Whole(whole),
            (_, Ok(number)) => Kind::Number(number),
            _ => Kind::Word(text.to_owned()),
        };
        Self::new(kind, None)
    }

    /// The entries of a table that have a value. Anything but a table has none.
    pub(super) fn entries(&self) -> impl Iterator<Item = &Entry> {
        let entries = match &self.kind {
            Kind::Table(entries) => entries.as_slice(),
            _ => &[],
        };
        entries
            .iter()
            .filter(|entry| entry.value.kind != Kind::Nothing)
    }

    pub(super) fn entry(&self, key: &str) -> Option<&Entry> {
        self.entries().find(|entry| entry.key == key)
    }

    /// The value as a message shows it.
    pub(super) fn describe(&self) -> String {
        match &self.kind {
            Kind::Nothing => "nothing".to_owned(),
            Kind::Bool(truth) => format!("`{truth}`"),
            Kind::Number(number) | Kind::Constant(_, number) => show_number(*number),
            Kind::Whole(whole) => whole.to_string(),
            Kind::Word(word) => format!("`{word}`"),
            Kind::List(items) => format!("a list of {}", items.len()),
            Kind::Table(_) => "a set of options".to_owned(),
        }
    }
}

fn show_number(number: f64) -> String {
    if number == 0.0 || (1e-4..1e15).contains(&number.abs()) {
        number.to_string()
    } else {
        format!("{number:e}")
    }
}
