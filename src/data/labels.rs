//! Rows that hold a whole point, but whose label reads as a summary (`Max`) or a comment (`#A1`).

use rustc_hash::{FxHashMap, FxHashSet};

use super::number;
use super::rows::Row;
use crate::diagnostic::{Diagnostic, Result};

/// The code of the error for a row that may or may not be data.
pub const AMBIGUOUS: &str = "ambiguous-row";

#[derive(Clone, Copy, PartialEq)]
enum Statistic {
    Sum,
    Mean,
    /// Like the mean, it lies between the least value and the greatest.
    Quantile,
    Other,
}

fn statistic(label: &str) -> Option<Statistic> {
    if !label.starts_with(char::is_alphabetic) {
        return None;
    }
    Some(
        match &*label.trim_end_matches([':', '.', ' ']).to_lowercase() {
            "total" | "totals" | "subtotal" | "grand total" | "sum" => Statistic::Sum,
            "summe" | "gesamt" | "somme" | "suma" => Statistic::Sum,
            "mean" | "average" | "avg" | "mittelwert" | "moyenne" => Statistic::Mean,
            "median" | "min" | "max" | "minimum" | "maximum" => Statistic::Quantile,
            "std" | "stdev" | "std dev" | "count" => Statistic::Other,
            _ => return None,
        },
    )
}

pub fn is_summary(row: &Row) -> bool {
    statistic(row.cell(0)).is_some()
}

/// A label without its serial number.
fn stem(label: &str) -> &str {
    label.trim_end_matches(|c: char| !c.is_alphabetic())
}

/// The values of a column so far.
#[derive(Clone, Copy, Default)]
struct Tally {
    count: f64,
    sum: f64,
    range: Option<(f64, f64)>,
}

/// The rows with one summary word, or with one stem behind a comment mark.
struct Suspect {
    label: String,
    line: usize,
    /// The first line that speaks for data: no such summary has its numbers, or the stem repeats.
    evidence: Option<usize>,
}

#[derive(Default)]
pub struct Labels {
    tallies: FxHashMap<usize, Tally>,
    /// By whether they stand behind a comment mark, and their word or stem.
    suspects: FxHashMap<(bool, String), Suspect>,
    /// Of the other rows.
    stems: FxHashSet<String>,
    last_plain: Option<usize>,
    /// Admit no doubtful row.
    pub skips: bool,
}

impl Labels {
    /// Whether to read a row: not if it is surely a summary. The columns `used` include the `coordinates`.
    pub fn admit(&mut self, row: &Row, used: &[usize], coordinates: &[usize]) -> bool {
        let place = row.cells.iter().position(|cell| !cell.is_empty());
        let label = row.cell(place.unwrap_or(0));
        let values = || {
            let value = |&column: &usize| Some((column, number::parse(row.cell(column))?));
            used.iter().filter_map(value)
        };
        let mut suspect = |key, shown: String, is_evidence: bool| {
            let suspect = self.suspects.entry(key).or_insert(Suspect {
                label: shown,
                line: row.line,
                evidence: None,
            });
            let repeats = row.comment && suspect.line < row.line;
            suspect.evidence = (suspect.evidence).or((is_evidence || repeats).then_some(row.line));
            suspect.line
        };
        if let Some(mark) = row.joined_mark {
            let key = (true, stem(row.cell(0)).to_owned());
            suspect(key, format!("{mark}{}", row.cell(0)), false);
        } else if let Some(statistic) = statistic(label) {
            let above = || values().filter_map(|(at, it)| Some((self.tallies.get(&at)?, it)));
            let is_beyond = matches!(statistic, Statistic::Mean | Statistic::Quantile)
                && above().any(|(all, it)| all.range.is_some_and(|(lo, hi)| it < lo || it > hi));
            // A spreadsheet shows a figure rounded.
            let is_near = |a: f64, b: f64| (a - b).abs() <= 0.005 * b.abs();
            let adds_up = above().next().is_some()
                && above().all(|(all, it)| match statistic {
                    Statistic::Sum => all.count > 1.0 && is_near(it, all.sum),
                    Statistic::Mean => all.count > 1.0 && is_near(it, all.sum / all.count),
                    _ => false,
                });
            let is_point = place.is_some_and(|place| !used.contains(&place))
                && (coordinates.iter()).all(|&at| number::resembles_number(row.cell(at)));
            let key = (false, label.to_owned());
            if suspect(key.clone(), label.to_owned(), is_beyond) == row.line
                && (!is_point || adds_up)
            {
                self.suspects.remove(&key);
                return false;
            }
        } else {
            self.last_plain = Some(row.line);
            if !self.stems.contains(stem(row.cell(0))) {
                self.stems.insert(stem(row.cell(0)).to_owned());
            }
            return true;
        }
        !self.skips
    }

    /// Takes a value of a row that was admitted.
    pub fn count(&mut self, column: usize, value: f64) {
        if !value.is_nan() {
            let tally = self.tallies.entry(column).or_default();
            let (lo, hi) = tally.range.unwrap_or((value, value));
            tally.range = Some((lo.min(value), hi.max(value)));
            (tally.count, tally.sum) = (tally.count + 1.0, tally.sum + value);
        }
    }

    /// Refuses the first row that may be either. Otherwise gives a note, if any row was in doubt.
    pub fn verdict(&self) -> Result<Option<String>> {
        let Some(last_plain) = self.last_plain else {
            return Ok(None);
        };
        let suspects = self.suspects.iter().map(|((marked, stem), suspect)| {
            let is_data = match marked {
                // `#s2` between `s1` and `s3` is more likely a row that was switched off.
                true => suspect.evidence.is_some() && !self.stems.contains(stem),
                // Below the last plain row, rounding may be all that sets a summary apart.
                false => suspect.evidence.is_some_and(|line| line < last_plain),
            };
            (is_data, suspect.line, &suspect.label, *marked)
        });
        let (line, label, other, how) = match suspects.min() {
            None => return Ok(None),
            Some((true, line, label, _)) => {
                return Ok(Some(format!(
                    "rows with a label such as `{label}` in row {line} are read as data"
                )));
            }
            Some((_, line, label, true)) => (
                line,
                label,
                "a comment",
                "put a space after the comment mark",
            ),
            Some((_, line, label, _)) => (line, label, "a summary", "start it with `# `"),
        };
        let message = format!("row {line}, labelled `{label}`, may be data or {other}");
        Err(Diagnostic::error(AMBIGUOUS, message).help(format!(
            "to read the row, change its label; to skip it, {how}"
        )))
    }
}
