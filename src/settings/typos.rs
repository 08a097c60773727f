//! Slips of typing that YAML reads as something else, or refuses without naming them.

use super::read::error_at;
use super::{Kind, Value};
use crate::diagnostic::{Diagnostic, Result, Span};

const DECIMALS: &str = "write numbers like `0.5` and `1000`, and a space after each comma";
const COLON: &str = "write `key: value`, with a space after the colon";

/// The parser's error, at its place in `text`.
pub fn explain(text: &str, error: &serde_yaml::Error) -> Diagnostic {
    let place = error.location().map(|at| {
        let above = text.split_inclusive('\n').take(at.line().saturating_sub(1));
        let start: usize = above.map(str::len).sum();
        let line = text[start..].lines().next().unwrap_or_default();
        let before = line.chars().take(at.column().saturating_sub(1));
        (line, start + before.map(char::len_utf8).sum::<usize>())
    });
    let span = place.map(|(_, at)| Span::new(at, at));
    if error.to_string().contains("repetition limit") {
        let message = "the YAML's aliases repeat each other without bound; the limit is 16 MiB";
        return error_at("limit", message.to_owned(), span);
    }
    if error.to_string().contains("recursion limit") {
        return error_at(
            "limit",
            "the YAML nests deeper than the limit of 128".to_owned(),
            span,
        );
    }
    let error = error_at("yaml", format!("cannot read the YAML: {error}"), span);
    match place.map_or("", |(line, _)| line.trim_start_matches(' ')) {
        line if line.starts_with('\t') => {
            error.help("indent with spaces; YAML allows no tabs there")
        }
        line if line.starts_with("```") => error.help("remove the code fence"),
        line if line.contains('"') && line.contains('\\') => {
            error.help("in double quotes `\\` starts an escape; write `/`, or use single quotes")
        }
        line if line.contains([':', '=']) && !line.contains(": ") && !line.ends_with(':') => {
            error.help(COLON)
        }
        _ => error,
    }
}

/// Refuses `[0,5, 1,5]`, which may be two numbers or four.
pub fn check_lists(text: &str) -> Result<()> {
    let mut start = 0;
    for line in text.split_inclusive('\n') {
        let code = line.split('#').next().unwrap_or_default();
        for (list, _) in code.split('[').skip(1).filter_map(|it| it.split_once(']')) {
            let is_numeric = (list.chars()).all(|c| c.is_ascii_digit() || ", +-eE".contains(c));
            let joined = list
                .split(", ")
                .find(|item| item.trim_end_matches(',').contains(','));
            if let Some(item) = joined.filter(|_| is_numeric && list.trim().contains(", ")) {
                let at = start + line.find(list).unwrap_or(0);
                let message = format!("`{}` may be one number or several", item.trim());
                let span = Span::new(at, at + list.len());
                return Err(error_at("yaml", message, Some(span)).help(DECIMALS));
            }
        }
        start += line.len();
    }
    Ok(())
}

/// Refuses keys without a value that are the remains of `{ k: 1,5 }` or `{ k:1 }`, and an empty constant.
pub fn check_entries(tree: &Value) -> Result<()> {
    if let Kind::Word(text) = &tree.kind {
        let shown: String = text.chars().take(40).collect();
        return Err(
            error_at("yaml", format!("`{shown}` is no key with a value"), None).help(COLON),
        );
    }
    let mut open = vec![("", tree)];
    while let Some((parent, value)) = open.pop() {
        let entries = match &value.kind {
            Kind::Table(entries) => entries.as_slice(),
            Kind::List(items) => {
                open.extend(items.iter().map(|item| (parent, item)));
                continue;
            }
            _ => continue,
        };
        let mut place = value.span;
        for entry in entries {
            let key = entry.key.as_str();
            place = entry.span.or(place);
            open.push((key, &entry.value));
            let (message, help) = match entry.value.kind {
                Kind::Nothing if key.starts_with(|c: char| c.is_ascii_digit()) => (
                    format!("a comma cuts `{key}` off the number before it"),
                    DECIMALS,
                ),
                Kind::Nothing if parent == "set" || key.contains([':', '=']) => {
                    (format!("`{key}` has no value"), COLON)
                }
                _ => continue,
            };
            return Err(error_at("yaml", message, place).help(help));
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use crate::settings::{Overrides, Settings, yaml};

    fn settings(text: &str) -> Settings {
        let mut settings = Settings::default();
        let overrides = yaml::parse(text).and_then(Overrides::new).unwrap();
        overrides.apply(&mut settings).unwrap();
        settings
    }

    #[test]
    fn yaml_as_people_type_it_reads_like_clean_yaml() {
        let clean = "network: {factorize: true}\nseed: 1000\ntrain: {optimizer: muon, lr: 0.001, newton_schulz: 3}";
        let expected = settings(clean);
        assert_eq!(
            (expected.seed, expected.stages[0].lr),
            (Some(1000), Some(0.001))
        );
        for (from, to) in [
            ("true", "yes"),
            ("true", "'True'"),
            ("1000", "1_000"),
            ("1000", "\"1000\"\u{200b}"),
            ("0.001", "'1E-3'"),
            ("0.001", "1e−3"),
            (": ", ":\u{a0}"),
            ("newton_schulz", "newton-schulz"),
            ("network", "---\nnetwork"),
            ("3}", "3}\n---\n\u{1a}"),
            ("optimizer: muon", "<<: {optimizer: muon, lr: 5}"),
        ] {
            assert_eq!(settings(&clean.replace(from, to)), expected, "{to}");
        }
        assert_eq!(settings("set: {a: '1e-3', b: no}").set["a"], "1e-3");
        assert!(
            settings("terms: {left-wall: {weight: 2}}")
                .terms
                .contains_key("left-wall")
        );
    }

    #[test]
    fn typos_are_named() {
        for (text, expected) in [
            ("set: {k: 1,5}", "cuts `5` off"),
            ("set: {k:1}", "`k:1` has no value"),
            ("set:\n  k:\n", "`k` has no value"),
            ("grid:\n  lr: [0,5, 1,25]", "`0,5` may be one number"),
            ("seed = 3", "space after the colon"),
            ("network:\n\twidth: 3", "no tabs"),
            ("```yaml\nseed: 3\n```", "code fence"),
            ("spec: \"C:\\Users\\a.pde\"", "starts an escape"),
            ("seed: 3\n---\nseed: 4", "more than one"),
        ] {
            let error = format!("{:?}", yaml::parse(text).unwrap_err());
            assert!(error.contains(expected), "{error}");
        }
        assert!(yaml::parse("a: [1,2,3] # [1,2, 3]\nb: {c: 1, d: [0,1]}").is_ok());
    }
}
