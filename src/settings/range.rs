//! The values that each kind of option takes, for `#[serde(deserialize_with)]`.
//!
//! An error here is only what was expected: the reader adds the key, the value and the place.

use std::collections::BTreeMap;

use serde::de::Error;
use serde::{Deserialize, Deserializer};
use serde_json::Value as Raw;

type Checked<'de, D, T> = Result<Option<T>, <D as Deserializer<'de>>::Error>;

pub const MAX_THREADS: u64 = 1024;
const MAX_POINTS: u64 = 100_000_000;
/// Whole numbers above this cannot be told apart once a spec has computed them in `f64`.
const MAX_EXACT: u64 = 1 << 53;
/// About 30 years, which every clock type can still add to the present.
const MAX_SECONDS: f64 = 1e9;

fn check<'de, D: Deserializer<'de>, T>(
    from: D,
    expected: &str,
    accept: impl Fn(&Raw) -> Option<T>,
) -> Checked<'de, D, T> {
    match Option::<Raw>::deserialize(from)? {
        Some(raw) => accept(&raw)
            .map(Some)
            .ok_or_else(|| D::Error::custom(expected)),
        None => Ok(None),
    }
}

fn as_whole(raw: &Raw) -> Option<u64> {
    let exact = |x: &f64| x.fract() == 0.0 && (0.0..=MAX_EXACT as f64).contains(x);
    raw.as_u64()
        .or_else(|| raw.as_f64().filter(exact).map(|x| x as u64))
}

fn as_fraction(raw: &Raw) -> Option<f64> {
    raw.as_f64().filter(|x| (0.0..1.0).contains(x))
}

pub fn up_to<'de, const MAX: u64, D: Deserializer<'de>>(from: D) -> Checked<'de, D, usize> {
    check(
        from,
        &format!("a whole number from 1 to the limit of {MAX}"),
        |raw| {
            as_whole(raw)
                .filter(|n| (1..=MAX).contains(n))?
                .try_into()
                .ok()
        },
    )
}

pub fn points<'de, D: Deserializer<'de>>(from: D) -> Checked<'de, D, usize> {
    up_to::<MAX_POINTS, D>(from)
}

pub fn nodes<'de, D: Deserializer<'de>>(from: D) -> Checked<'de, D, usize> {
    up_to::<1_000_000, D>(from)
}

pub fn count<'de, D: Deserializer<'de>>(from: D) -> Checked<'de, D, usize> {
    check(from, "a whole number from 1 to 2^53", |raw| {
        as_whole(raw)
            .filter(|n| (1..=MAX_EXACT).contains(n))?
            .try_into()
            .ok()
    })
}

pub fn whole<'de, D: Deserializer<'de>>(from: D) -> Checked<'de, D, u64> {
    check(from, "a whole number from 0 to 2^64 - 1", as_whole)
}

pub fn positive<'de, D: Deserializer<'de>>(from: D) -> Checked<'de, D, f64> {
    check(from, "a positive number", |raw| {
        raw.as_f64().filter(|x| *x > 0.0)
    })
}

pub fn positives<'de, D: Deserializer<'de>>(from: D) -> Checked<'de, D, Vec<f64>> {
    check(from, "a positive number or a list of them", |raw| {
        let all = raw
            .as_array()
            .map_or(std::slice::from_ref(raw), Vec::as_slice);
        let numbers = all.iter().map(|raw| raw.as_f64().filter(|x| *x > 0.0));
        numbers.collect::<Option<_>>().filter(|_| !all.is_empty())
    })
}

pub fn not_negative<'de, D: Deserializer<'de>>(from: D) -> Checked<'de, D, f64> {
    check(from, "zero or a positive number", |raw| {
        raw.as_f64().filter(|x| *x >= 0.0)
    })
}

pub fn fraction<'de, D: Deserializer<'de>>(from: D) -> Checked<'de, D, f64> {
    check(from, "at least 0 and below 1", as_fraction)
}

pub fn two_fractions<'de, D: Deserializer<'de>>(from: D) -> Checked<'de, D, [f64; 2]> {
    check(
        from,
        "a list of two numbers, each at least 0 and below 1",
        |raw| match raw.as_array()?.as_slice() {
            [first, second] => Some([as_fraction(first)?, as_fraction(second)?]),
            _ => None,
        },
    )
}

/// A number of seconds, or text with a unit.
pub fn seconds<'de, D: Deserializer<'de>>(from: D) -> Checked<'de, D, f64> {
    const UNITS: [(&str, f64); 5] = [
        ("ms", 1e-3),
        ("s", 1.0),
        ("min", 60.0),
        ("m", 60.0),
        ("h", 3600.0),
    ];
    let with_unit = |text: &str| {
        UNITS.iter().find_map(|(unit, seconds)| {
            Some(text.strip_suffix(unit)?.trim().parse::<f64>().ok()? * seconds)
        })
    };
    check(
        from,
        "a positive time such as \"90s\", \"5m\" or \"2h\"",
        |raw| {
            let seconds = raw.as_f64().or_else(|| with_unit(raw.as_str()?))?;
            (seconds > 0.0 && seconds <= MAX_SECONDS).then_some(seconds)
        },
    )
}

/// Names with a number or an expression each, as the text that a spec would hold.
pub fn expressions<'de, D: Deserializer<'de>>(
    from: D,
) -> Result<BTreeMap<String, String>, D::Error> {
    let text = |(name, raw)| match raw {
        Raw::String(text) => Ok((name, text)),
        Raw::Number(number) => Ok((name, number.to_string())),
        _ => Err(D::Error::custom(
            "names with a number or an expression each",
        )),
    };
    BTreeMap::<String, Raw>::deserialize(from)?
        .into_iter()
        .map(text)
        .collect()
}
