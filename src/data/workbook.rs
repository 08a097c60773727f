//! Excel workbooks. A sheet is read as the delimited text that it would be saved as.

use std::io::Cursor;

use calamine::{Data, Reader, Xlsx};

use super::{Column, Records, Request, damaged, delimited, fault};
use crate::diagnostic::Result;

/// Those of Excel.
const MAX_ROWS: u32 = 1 << 20;
const MAX_COLUMNS: u32 = 1 << 14;
/// The bytes of a sheet as text.
const MAX_TEXT: usize = 1 << 30;

type Workbook<'a> = Xlsx<Cursor<&'a [u8]>>;

pub fn is_workbook(bytes: &[u8]) -> bool {
    zip::ZipArchive::new(Cursor::new(bytes))
        .is_ok_and(|archive| archive.index_for_name("xl/workbook.xml").is_some())
}

/// Without `sheet`, the one sheet that has the columns serves.
pub fn read(bytes: &[u8], request: &Request) -> Result<Records> {
    let mut book = Xlsx::new(Cursor::new(bytes)).map_err(damaged)?;
    let names = book.sheet_names();
    let listed =
        |names: &[&String]| Vec::from_iter(names.iter().map(|name| format!("`{name}`"))).join(", ");
    let is_chosen = |&(name, number): &(&String, usize)| match &request.sheet {
        Some(Column::Name(wanted)) => name.to_lowercase() == wanted.to_lowercase(),
        Some(Column::Position(wanted)) => number == *wanted,
        None => true,
    };
    let (mut serving, mut first_error) = (Vec::new(), None);
    for (name, _) in names.iter().zip(1..).filter(is_chosen) {
        let text = text(&mut book, name)?;
        match delimited::read(text.as_bytes(), request) {
            Ok(records) => serving.push((name, records)),
            Err(_) if text.is_empty() && request.sheet.is_none() => {}
            Err(mut error) => {
                error.message = format!("sheet `{name}`: {}", error.message);
                // A sheet that has the columns and a bad cell must not give way to another.
                if delimited::header(&text, request).is_ok() {
                    return Err(error);
                }
                first_error.get_or_insert(error);
            }
        }
    }
    if serving.len() > 1 {
        let error = fault(format!(
            "the sheets {} could all be meant",
            listed(&Vec::from_iter(serving.iter().map(|it| it.0)))
        ));
        return Err(error.help(format!(
            "choose one with `{{ sheet = \"{}\" }}`",
            serving[0].0
        )));
    }
    let Some((name, mut records)) = serving.pop() else {
        let all = listed(&Vec::from_iter(&names));
        return Err(first_error
            .unwrap_or_else(|| fault(format!("there is no such sheet with data; it has {all}"))));
    };
    records
        .notes
        .extend(first_error.map(|_| format!("the sheet `{name}` is read")));
    Ok(records)
}

/// Cell by cell, so that one far corner costs no memory. Rows keep their numbers.
fn text(book: &mut Workbook, name: &str) -> Result<String> {
    let (mut cells, mut text, mut at) = (
        book.worksheet_cells_reader(name).map_err(damaged)?,
        String::new(),
        (0, 0),
    );
    let mut rows: Vec<(usize, u32)> = Vec::new();
    while let Some(cell) = cells.next_cell().map_err(damaged)? {
        let (place, spelt) = (
            cell.get_position(),
            spelling(cell.get_value().clone().into()),
        );
        if spelt.is_empty() {
            continue;
        }
        if place < at || place.0 >= MAX_ROWS || place.1 >= MAX_COLUMNS {
            return Err(damaged("its cells are out of order"));
        }
        if place.0 > at.0 {
            rows.push((text.len(), at.1));
            text.extend(std::iter::repeat_n('\n', (place.0 - at.0) as usize));
            at.1 = 0;
        }
        text.extend(std::iter::repeat_n('\t', (place.1 - at.1) as usize));
        text += &spelt;
        at = place;
        if text.len() > MAX_TEXT {
            return Err(fault(format!(
                "the sheet `{name}` is past the limit of 1 GiB of text"
            )));
        }
    }
    rows.push((text.len(), at.1));
    // A sheet leaves out the empty cells that end a row.
    let widest = rows.iter().map(|row| row.1).max().unwrap_or(0);
    if rows.len() * widest as usize > MAX_TEXT {
        return Err(fault(format!(
            "the sheet `{name}` is past the limit of 1 GiB of text"
        )));
    }
    let (mut padded, mut start) = (String::new(), 0);
    for (end, last) in rows {
        padded += &text[start..end];
        padded.extend(std::iter::repeat_n('\t', (widest - last) as usize));
        start = end;
    }
    Ok(padded)
}

fn spelling(value: Data) -> String {
    match value {
        // With an exponent, no point can be taken to mark thousands.
        Data::Float(number) => format!("{number:e}"),
        Data::Bool(truth) => u8::from(truth).to_string(),
        Data::DateTime(moment) => match moment.as_datetime() {
            Some(date) if (0.0..1.0).contains(&moment.as_f64()) => date.time().to_string(),
            // A duration of days has no date to stand for it.
            Some(_) if moment.is_duration() => format!("{} days", moment.as_f64()),
            Some(date) => date.to_string(),
            None => "#NUM!".to_owned(),
        },
        Data::String(text) => text
            .split(['\t', '\r', '\n'])
            .collect::<Vec<_>>()
            .join(" ")
            .replace('"', ""),
        other => other.to_string(),
    }
}
