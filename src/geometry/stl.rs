//! The triangles of an STL file, binary or text.

use std::io::Cursor;

use super::shape::invalid;
use crate::diagnostic::Result;
use crate::files::number;
use crate::files::text::decode;

/// The bytes of a binary file's title, which the count of triangles follows.
const TITLE: usize = 80;
/// A normal, three vertices and two spare bytes.
const RECORD: usize = 50;

pub fn triangles(bytes: &[u8]) -> Result<Vec<[[f64; 3]; 3]>> {
    // A binary file may also start with `solid`, so its length decides. Some programs pad it.
    let body = bytes.get(TITLE..).unwrap_or_default();
    let is_binary = body.split_first_chunk().is_some_and(|(count, records)| {
        records.len() >= RECORD && u32::from_le_bytes(*count) as usize == records.len() / RECORD
    });
    let numbers: Vec<f64> = if is_binary {
        let mut untitled = Cursor::new([&[0; TITLE], body].concat());
        let read: std::io::Result<Vec<_>> =
            stl_io::create_stl_reader(&mut untitled).and_then(Iterator::collect);
        let read = read.map_err(|cause| invalid(cause.to_string()))?;
        let vertices = read.iter().flat_map(|triangle| triangle.vertices);
        vertices
            .flat_map(|vertex| vertex.0.map(f64::from))
            .collect()
    } else {
        // Some programs pad the name with zero bytes, as they do in a binary file.
        from_text(&decode(bytes).unwrap_or_else(|_| String::from_utf8_lossy(bytes)))?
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

/// `stl_io` would round text to `f32`, and stop after the first of several solids.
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
        match words.map(number::parse).collect::<Option<Vec<f64>>>() {
            Some(vertex) if vertex.len() == 3 => numbers.extend(vertex),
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn files_from_any_system_give_the_same_triangle() {
        let expected = [[[0.5, 0.0, 0.0], [0.0, 1.0, 0.0], [0.0, 0.0, -2.0]]];
        let text = "\u{feff}solid a\rVERTEX 0,5 0 0\r\tvertex 0 1.0E+000 0\rvertex 0 0 -2\r";
        let wide: Vec<u8> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
        let mut padded = [&[0; TITLE][..], &1_u32.to_le_bytes(), &[0; 12]].concat();
        padded.extend((expected[0].as_flattened().iter()).flat_map(|&x| (x as f32).to_le_bytes()));
        padded.extend([0; 32]);
        for file in [text.as_bytes(), &wide, &padded] {
            assert_eq!(triangles(file).unwrap(), expected);
        }
        let precise = text.replace("0,5", "0.123456789012");
        assert_eq!(
            triangles(precise.as_bytes()).unwrap()[0][0][0],
            0.123456789012
        );
    }
}
