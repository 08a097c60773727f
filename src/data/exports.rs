//! Text that solvers and plotting programs write, and that is not a plain table.

use super::{SAVE_AS, fault};
use crate::diagnostic::{Diagnostic, Result};

/// A Tecplot file as a header and rows, each on its own line still. None for any other file.
pub fn tecplot(text: &str) -> Result<Option<String>> {
    fn variables(line: &str) -> Option<&str> {
        let (key, names) = line.split_once('=')?;
        key.trim()
            .eq_ignore_ascii_case("variables")
            .then_some(names)
    }
    let is_values =
        |line: &str| line.starts_with(|c: char| c.is_ascii_digit() || "+-.".contains(c));
    let lines = || text.lines().map(str::trim);
    let Some((first, names)) = (lines().take_while(|line| !is_values(line)).enumerate())
        .find_map(|(index, line)| Some((index, variables(line)?)))
    else {
        return Ok(None);
    };
    let more = (lines().skip(first + 1)).take_while(|line| line.starts_with(['"', ',']));
    let mut header = Vec::new();
    for line in std::iter::once(names).chain(more) {
        for (index, piece) in line.split('"').enumerate() {
            match index % 2 {
                1 => header.push(piece),
                _ => header.extend(
                    piece
                        .split([',', ' ', '\t'])
                        .filter(|name| !name.is_empty()),
                ),
            }
        }
    }
    let mut table = "\n".repeat(first) + "\"" + &header.join("\" \"") + "\"\n";
    for (index, line) in lines().enumerate().skip(first + 1) {
        if is_values(line) {
            table += &line.replace(',', " ");
        } else if line.contains('=') {
            let plain = line.to_uppercase().replace(' ', "");
            if ["=BLOCK", "=FE"].iter().any(|form| plain.contains(form)) {
                let row = index + 1;
                let message = format!("the Tecplot zone in row {row} has blocks or elements");
                return Err(fault(message).help("export an ordered zone in POINT format, or CSV"));
            }
        } else if !line.starts_with(['"', ',']) && !line.eq_ignore_ascii_case("zone") {
            table += line;
        }
        table.push('\n');
    }
    Ok(Some(table))
}

/// The text with quotes around each name such as `#1` or `#A1` that starts a line, so that it is no comment.
pub fn quote_row_names(text: &str) -> Option<String> {
    let quoted = |line: &str| {
        let rest = line.strip_prefix('#')?;
        let (name, rest) =
            rest.split_at(rest.find(|c: char| !c.is_alphanumeric() && !"-_".contains(c))?);
        (!name.is_empty()
            && rest.contains(|c: char| c.is_ascii_digit())
            && rest.starts_with([',', ';', '\t', '|', ' ']))
        .then(|| format!("\"#{name}\"{rest}"))
    };
    let lines = text.split_inclusive('\n');
    lines.clone().find_map(quoted)?;
    Some((lines.map(|line| quoted(line).unwrap_or_else(|| line.to_owned()))).collect())
}

/// A better account of why `text` could not be read, if its start shows what it is.
pub fn explain(text: &str, error: Diagnostic) -> Diagnostic {
    let start = text.trim_start();
    let bracketed = start.strip_prefix('[').map(str::trim_start);
    let kind = if start.starts_with("# Probe 0 (") {
        return error.help(
            "OpenFOAM gives each probe a column: for one, write `{ columns = { t = 1, p = 2 }, at = { x = 0 } }`; \
             for vectors, save a CSV with a row for each time and probe",
        );
    } else if start.starts_with("# vtk DataFile") || start.starts_with("<VTKFile") {
        "VTK"
    } else if start.starts_with('<') {
        "XML or HTML"
    } else if start.starts_with('{') || bracketed.is_some_and(|it| it.starts_with(['{', '['])) {
        "JSON"
    } else {
        return error;
    };
    fault(format!("this is {kind}, not a table")).help(SAVE_AS)
}
