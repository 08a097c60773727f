//! The triangles of an STL file, binary or text.

use super::shape::invalid;
use crate::diagnostic::Result;

const HEADER: usize = 84;
/// A normal, three vertices and two spare bytes.
const RECORD: usize = 50;

pub fn triangles(bytes: &[u8]) -> Result<Vec<[[f64; 3]; 3]>> {
    let word = |at: usize| Some(u32::from_le_bytes(*bytes.get(at..)?.first_chunk()?));
    // A binary file may also start with `solid`, so its length decides.
    let is_binary =
        word(HEADER - 4).is_some_and(|count| HEADER + RECORD * count as usize == bytes.len());
    let numbers: Vec<f64> = if is_binary {
        let records = (HEADER..bytes.len()).step_by(RECORD);
        let words = records.flat_map(|record| (3..12).filter_map(move |k| word(record + 4 * k)));
        words.map(|bits| f32::from_bits(bits).into()).collect()
    } else {
        from_text(&String::from_utf8_lossy(bytes))?
    };
    if numbers.is_empty() {
        return Err(invalid("it holds no triangles").help("it is no STL file, or it is cut short"));
    }
    if let Some(at) = numbers.iter().position(|number| !number.is_finite()) {
        return Err(invalid(format!(
            "a vertex of triangle {} is not finite",
            at / 9 + 1
        )));
    }
    match numbers.as_chunks::<3>().0.as_chunks::<3>() {
        (triangles, []) => Ok(triangles.to_vec()),
        _ => Err(invalid("its last triangle lacks a vertex")),
    }
}

fn from_text(text: &str) -> Result<Vec<f64>> {
    let mut numbers = Vec::new();
    for (row, line) in text.lines().enumerate() {
        let mut words = line.split_whitespace();
        if !words
            .next()
            .is_some_and(|word| word.eq_ignore_ascii_case("vertex"))
        {
            continue;
        }
        match words.map(str::parse).collect::<Result<Vec<f64>, _>>() {
            Ok(vertex) if vertex.len() == 3 => numbers.extend(vertex),
            _ => {
                return Err(invalid(format!(
                    "row {}: a vertex needs three numbers",
                    row + 1
                )));
            }
        }
    }
    Ok(numbers)
}
