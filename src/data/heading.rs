//! The titles of columns and arrays.

use unicode_normalization::UnicodeNormalization;

use super::number;

/// A column's title, taken apart: `u (m/s) @ t=0.1`.
#[derive(Clone, Debug, Default)]
pub struct Heading {
    pub text: String,
    /// With the unit, since the brackets of `x[1]` look like one.
    pub name: String,
    pub bare: String,
    /// In lower case. They count only where no column has the name itself.
    pub aliases: Vec<String>,
    pins: Vec<(String, f64)>,
}

impl Heading {
    pub fn new(text: &str) -> Self {
        let normal: String = text.nfkc().collect();
        let (name, pins) = normal.split_once('@').unwrap_or((&normal, ""));
        let name = name.trim();
        let pin = |pin: &str| {
            let (name, value) = pin.split_once('=')?;
            let value = value
                .split_whitespace()
                .next()?
                .trim_end_matches([',', ';']);
            Some((name.trim().to_string(), number::parse(value)?))
        };
        Self {
            text: text.to_string(),
            name: name.to_string(),
            bare: without_unit(name).to_string(),
            aliases: aliases(&without_unit(name).to_lowercase()),
            pins: pins.split(", ").filter_map(pin).collect(),
        }
    }

    /// An array answers to its path, as `run.x` or `run/x`, and to the last name in that.
    pub fn nested(path: &str) -> Self {
        let heading = Self::new(path);
        let last = heading.bare.rsplit(['.', '/']).next().unwrap_or_default();
        Self {
            bare: last.to_owned(),
            aliases: Vec::new(),
            ..heading
        }
    }

    /// The value that the heading gives a coordinate, as COMSOL's `@ t=0.1` does.
    pub fn pin(&self, coordinate: &str) -> Option<f64> {
        let pin = self.pins.iter().find(|(name, _)| name == coordinate);
        pin.map(|&(_, value)| value)
    }

    /// Its spellings in lower case, with and without the unit.
    pub fn folded(&self) -> [String; 2] {
        [self.name.to_lowercase(), self.bare.to_lowercase()]
    }
}

fn without_unit(name: &str) -> &str {
    if !name.ends_with([')', ']']) {
        return name;
    }
    let mut depth = 0;
    for (index, character) in name.char_indices().rev() {
        match character {
            ')' | ']' => depth += 1,
            '(' | '[' => depth -= 1,
            _ => {}
        }
        if depth == 0 {
            return name[..index].trim_end();
        }
    }
    name
}

/// The names that a title may stand for: ParaView's `Points:0` and `U:0`, Fluent's
/// `x-coordinate`, and `x/mm` or `x in mm`.
fn aliases(lower: &str) -> Vec<String> {
    let component = lower.rsplit_once([':', '_']).and_then(|(whole, index)| {
        Some((whole, ["0", "1", "2"].iter().position(|it| *it == index)?))
    });
    match component {
        Some(("points", axis)) => {
            return vec![["x", "y", "z"][axis].into(), format!("x[{}]", axis + 1)];
        }
        Some((whole, axis)) if lower.contains(':') => {
            return vec![format!("{whole}[{}]", axis + 1)];
        }
        _ => {}
    }
    let with_unit = lower.split_once(" in ").or_else(|| lower.split_once('/'));
    let with_unit = with_unit.filter(|(_, unit)| !unit.trim().contains(' '));
    let name = (lower.strip_suffix("-coordinate")).or(with_unit.map(|(name, _)| name.trim()));
    name.map(str::to_owned).into_iter().collect()
}
