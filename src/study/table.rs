//! One row for each run that has ended.

use std::path::Path;

use serde_json::{Map, Value, json};

use super::sweep::{Ended, Sweep};
use crate::diagnostic::Result;
use crate::files::{cells, write_atomically};

/// The results that a terminal has room for.
const SHOWN: [&str; 6] = ["status", "steps", "seconds", "parameters", "loss", "error"];

pub struct RunTable {
    /// The axes, and then the results.
    columns: Vec<String>,
    axes: usize,
    rows: Vec<Vec<Value>>,
}

impl RunTable {
    pub fn new(sweep: &Sweep, ended: &[Ended]) -> Self {
        let results: Vec<_> = ended.iter().map(results).collect();
        let mut keys: Vec<&str> = SHOWN.to_vec();
        for key in results.iter().flat_map(Map::keys) {
            if !keys.contains(&key.as_str()) {
                keys.push(key);
            }
        }
        keys.extend(["folder", "reason"]);
        let rows = ended.iter().zip(&results).map(|(ended, results)| {
            let value = |text: &String| {
                serde_json::from_str(text)
                    .ok()
                    .filter(Value::is_number)
                    .unwrap_or(json!(text))
            };
            let values = ended.run.values.iter().map(value);
            let results = keys.iter().map(|&key| match key {
                "folder" => json!(format!("runs/{}", ended.run.name)),
                "reason" if !ended.outcome.reason.is_empty() => json!(ended.outcome.reason),
                _ => results.get(key).cloned().unwrap_or_default(),
            });
            values.chain(results).collect()
        });
        let named = keys
            .iter()
            .map(|&key| match sweep.axes.iter().any(|axis| axis == key) {
                true => format!("run.{key}"),
                false => key.to_owned(),
            });
        Self {
            columns: sweep.axes.iter().cloned().chain(named).collect(),
            axes: sweep.axes.len(),
            rows: rows.collect(),
        }
    }

    pub fn write_csv(&self, path: &Path) -> Result<()> {
        let rows = self.rows.iter().map(|row| row.iter().map(text).collect());
        let rows = std::iter::once(self.columns.clone()).chain(rows);
        write_atomically(path, |file| cells::write(file, rows))
    }

    pub fn to_json(&self) -> Value {
        let object = |row: &Vec<Value>| {
            Value::Object(self.columns.iter().cloned().zip(row.clone()).collect())
        };
        self.rows.iter().map(object).collect()
    }

    /// Aligned lines for a terminal, with the reason after a run that has one.
    pub fn lines(&self) -> Vec<String> {
        let shown = self.axes + SHOWN.len();
        let cell = |(column, value): (usize, &Value)| match (
            column.checked_sub(self.axes).map(|result| SHOWN[result]),
            value.as_f64(),
        ) {
            (Some("seconds"), Some(seconds)) => format!("{seconds:.1}"),
            (Some("loss" | "error"), Some(number)) => format!("{number:.2e}"),
            _ if value.is_null() => "-".to_owned(),
            _ => text(value),
        };
        let mut lines = vec![self.columns[..shown].to_vec()];
        for row in &self.rows {
            let cells = row[..shown].iter().enumerate().map(cell);
            lines.push(cells.chain(row.last().map(text)).collect());
        }
        let width = |column: usize| lines.iter().map(|line| line[column].chars().count()).max();
        let widths: Vec<_> = (0..shown).filter_map(width).collect();
        let join = |line: &Vec<String>| {
            let cells = line.iter().zip(widths.iter().chain(&[0]));
            let padded = cells.map(|(cell, &width)| {
                cell.clone() + &" ".repeat(2 + width.saturating_sub(cell.chars().count()))
            });
            padded.collect::<String>().trim_end().to_owned()
        };
        lines.iter().map(join).collect()
    }
}

fn results(ended: &Ended) -> Map<String, Value> {
    let (outcome, summary) = (&ended.outcome, &ended.outcome.summary);
    let mut results: Map<_, _> = SHOWN
        .iter()
        .map(|&key| (key.to_owned(), summary[key].clone()))
        .collect();
    results["status"] = json!(outcome.state.word());
    results["error"] = json!(outcome.error());
    for (section, prefix) in [
        ("errors", "rel_l2"),
        ("unknowns", "unknown"),
        ("outputs", "output"),
    ] {
        for (name, value) in summary[section].as_object().into_iter().flatten() {
            results.insert(
                format!("{prefix}.{name}"),
                value.get(prefix).unwrap_or(value).clone(),
            );
        }
    }
    results
}

fn text(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        other => other.to_string(),
    }
}
