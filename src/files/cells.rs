//! CSV in which text stays text, though a spreadsheet takes `-u` or `=a` for a formula.

use std::io::{self, Write};

fn is_formula(cell: &str) -> bool {
    cell.trim_start().starts_with(['=', '+', '-', '@']) && !cell.parse().is_ok_and(f64::is_finite)
}

/// Puts `'` before each cell that a spreadsheet would evaluate. Numbers stay as they are.
pub fn write(out: impl Write, rows: impl IntoIterator<Item = Vec<String>>) -> io::Result<()> {
    let mut writer = csv::Writer::from_writer(out);
    for row in rows {
        writer.write_record(row.into_iter().map(|cell| match is_formula(&cell) {
            true => format!("'{cell}"),
            false => cell,
        }))?;
    }
    writer.flush()
}

/// A cell without the `'` that [`write`] puts before it.
pub fn unescaped(cell: &str) -> &str {
    (cell.strip_prefix('\'').filter(|rest| is_formula(rest))).unwrap_or(cell)
}
