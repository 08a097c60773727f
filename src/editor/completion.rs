//! The words that may be written at an offset. The editor narrows them to what has been typed.

use rustc_hash::FxHashSet;
use unicode_ident::is_xid_continue;

use super::place::{Place, bound, networks, place};
use crate::diagnostic::Span;
use crate::lint::{self, Rule};
use crate::problem::vocabulary;
use crate::problem::{NameKind, Names};
use crate::syntax::{self, Token, TokenKind, normalise};

/// Stands for the word that is being typed, so that the layout puts it in its statement.
const BLANK: &str = "_";

pub struct Completion {
    /// What has been typed of the word, which an item replaces.
    pub span: Span,
    /// The nearest in scope come first.
    pub items: Vec<Item>,
}

pub struct Item {
    pub label: String,
    pub kind: ItemKind,
    pub detail: String,
}

#[derive(Clone, Copy)]
pub enum ItemKind {
    Keyword,
    Variable,
    Constant,
    Function,
    Key,
    Word,
}

fn item(label: impl Into<String>, kind: ItemKind, detail: impl Into<String>) -> Item {
    let (label, detail) = (label.into(), detail.into());
    Item {
        label,
        kind,
        detail,
    }
}

fn plain<'a>(words: impl IntoIterator<Item = &'a str>, kind: ItemKind) -> Vec<Item> {
    words.into_iter().map(|word| item(word, kind, "")).collect()
}

pub fn complete(text: &str, offset: usize) -> Completion {
    let before = &text[..offset];
    let name = before
        .trim_end_matches(|c| is_xid_continue(c) && c != '·')
        .len();
    let word = before
        .trim_end_matches(|c| is_xid_continue(c) || c == '-')
        .len();
    let from = |start, items| Completion {
        span: Span::new(start, offset),
        items,
    };
    let (statements, comments) = syntax::cut(before);
    if let Some(comment) = comments.last().filter(|comment| comment.end == offset) {
        return from(word, rules(&text[comment.start..word]));
    }
    if let Some(token) = statements.last().and_then(|it| it.last())
        && token.span().end == offset
        && matches!(token.kind, TokenKind::Number | TokenKind::Text)
    {
        return from(offset, Vec::new());
    }
    let hyphenated = format!("{}{BLANK}", &text[..word]);
    if let Some(tokens) = syntax::cut(&hyphenated).0.last()
        && let Place::Word(words) = place(tokens, tokens.len() - 1)
    {
        return from(word, plain(words, ItemKind::Word));
    }
    let mut items = items(text, Span::new(name, offset));
    // Below an unfinished statement, the margin may well start the next one.
    if text[..name].ends_with('\n') {
        items.extend(keywords());
    }
    let mut seen = FxHashSet::default();
    items.retain(|item| seen.insert(item.label.clone()));
    from(name, items)
}

fn items(text: &str, typed: Span) -> Vec<Item> {
    // The space keeps the blank apart from what follows it.
    let blanked = format!("{}{BLANK} {}", &text[..typed.start], &text[typed.end..]);
    let (statements, _) = syntax::cut(&blanked);
    let is_blank = |token: &Token| token.span().start == typed.start;
    let Some((tokens, at)) =
        (statements.iter()).find_map(|tokens| Some((tokens, tokens.iter().position(is_blank)?)))
    else {
        return Vec::new();
    };
    match place(tokens, at) {
        Place::Keyword => keywords().collect(),
        Place::Declaration => Vec::new(),
        Place::Word(words) => plain(words, ItemKind::Word),
        Place::Key(keys) => plain(keys, ItemKind::Key),
        Place::Network => plain(
            networks(&statements).iter().map(|it| it.text),
            ItemKind::Word,
        ),
        Place::Clause => {
            let mut words = plain(syntax::RESERVED, ItemKind::Keyword);
            words.retain(|word| !matches!(&*word.label, "if" | "not" | "box" | "rest"));
            let is_space = syntax::keyword(&tokens[0]) == Some("space");
            words.extend(is_space.then(|| item("periodic", ItemKind::Keyword, "")));
            words
        }
        Place::Operand => {
            let variables = bound(tokens, at)
                .into_iter()
                .rev()
                .filter(|it| !is_blank(it));
            let mut items = plain(variables.map(|token| token.text), ItemKind::Variable);
            items.extend(globals(text, typed));
            let has_parts = tokens[..at].iter().any(|token| token.text == "on");
            items.extend(has_parts.then(|| item("rest", ItemKind::Keyword, "")));
            items
        }
    }
}

fn keywords() -> impl Iterator<Item = Item> {
    let example = |keyword| syntax::example(keyword).unwrap_or_default();
    syntax::keywords().map(move |keyword| item(keyword, ItemKind::Keyword, example(keyword)))
}

/// The declared names, the derivatives that go on from what is typed, and the built-ins.
fn globals(text: &str, typed: Span) -> Vec<Item> {
    let names = Names::of(text);
    // A wrong statement may seem to declare the very word that is being typed.
    let declared = names
        .all()
        .filter(|(name, _)| name.span.start != typed.start);
    let mut items: Vec<_> = declared
        .map(|(name, kind)| {
            let shown = match kind {
                NameKind::Const => ItemKind::Constant,
                NameKind::Function => ItemKind::Function,
                _ => ItemKind::Variable,
            };
            item(&text[name.span.start..name.span.end], shown, kind.noun())
        })
        .collect();
    let stem = &text[typed.start..typed.end];
    let axes = names
        .all()
        .filter(|(_, kind)| *kind == NameKind::Coordinate);
    for suffix in std::iter::once("").chain(axes.map(|(name, _)| name.text.as_str())) {
        let longer = format!("{stem}{suffix}");
        if (names.resolve(&normalise(&longer))).is_some_and(|(.., by)| !by.is_empty()) {
            items.push(item(longer, ItemKind::Variable, "a derivative"));
        }
    }
    items.extend(vocabulary::predefined().map(|it| match it.is_function {
        true => item(it.name, ItemKind::Function, it.meaning),
        false => item(it.name, ItemKind::Constant, it.meaning),
    }));
    items
}

/// The rules that may follow this start of a comment.
fn rules(comment: &str) -> Vec<Item> {
    let Some(list) = lint::allow_list(comment) else {
        return Vec::new();
    };
    let mut listed: Vec<_> = list.split(',').map(str::trim).collect();
    if listed.pop() != Some("") || listed.iter().any(|word| word.contains(' ')) {
        return Vec::new();
    }
    let summary = |rule: &Rule| {
        let page = rule.page();
        page.split("\n\n")
            .next()
            .unwrap_or_default()
            .trim()
            .replace('\n', " ")
    };
    (Rule::all().filter(|rule| !listed.contains(&rule.name)))
        .map(|rule| item(rule.name, ItemKind::Word, summary(rule)))
        .collect()
}
