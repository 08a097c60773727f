//! Bytes to text, and back in the same encoding.

use std::borrow::Cow;

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE, WINDOWS_1252};

fn encoding_of(bytes: &[u8]) -> &'static Encoding {
    match (Encoding::for_bom(bytes), bytes) {
        (Some((marked, _)), _) => marked,
        (None, [1..=255, 0, ..]) => UTF_16LE,
        (None, [0, 1..=255, ..]) => UTF_16BE,
        _ if str::from_utf8(bytes).is_ok() => UTF_8,
        _ => WINDOWS_1252,
    }
}

/// The text has no byte-order mark, and its lines end in LF. An error is the first line that is no text.
pub fn decode(bytes: &[u8]) -> Result<Cow<'_, str>, usize> {
    let (mut text, _, malformed) = encoding_of(bytes).decode(bytes);
    if text.contains('\r') {
        text = text.replace("\r\n", "\n").replace('\r', "\n").into();
    }
    let replaced = malformed.then(|| text.find('\u{fffd}')).flatten();
    match text.find('\0').or(replaced) {
        Some(fault) => Err(text[..fault].matches('\n').count() + 1),
        None => Ok(text),
    }
}

/// `text` with the encoding, the byte-order mark and the commonest line end of `old`. What
/// Windows-1252 cannot hold becomes UTF-8.
pub fn encoded_like(old: &[u8], text: &str) -> Vec<u8> {
    let encoding = encoding_of(old);
    let (old, _) = encoding.decode_without_bom_handling(old);
    let both = old.matches("\r\n").count();
    let alone = |end| old.matches(end).count() - both;
    let ends = [("\r", alone('\r')), ("\r\n", both), ("\n", alone('\n'))];
    let commonest = ends.iter().max_by_key(|end| end.1);
    let mut text = text.replace('\n', commonest.map_or("\n", |end| end.0));
    if old.starts_with('\u{feff}') {
        text.insert(0, '\u{feff}');
    }
    // `encoding_rs` reads UTF-16 but does not write it.
    if encoding == UTF_16LE {
        return text.encode_utf16().flat_map(u16::to_le_bytes).collect();
    }
    if encoding == UTF_16BE {
        return text.encode_utf16().flat_map(u16::to_be_bytes).collect();
    }
    match encoding.encode(&text) {
        (bytes, _, false) => bytes.into_owned(),
        _ => text.as_bytes().to_vec(),
    }
}

/// What comes along with pasted text and shows as nothing, and the end-of-file mark of DOS.
pub fn is_invisible(character: char) -> bool {
    matches!(
        character,
        '\u{1a}' | '\u{ad}' | '\u{200b}'..='\u{200f}' | '\u{2060}'..='\u{2064}' | '\u{fe0f}' | '\u{feff}'
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_encoding_is_read_and_written_back() {
        let (windows, unix) = ("# 20 °C – µ\r\nb\r\n", "# 20 °C – µ\nb\n");
        let mut files = vec![b"# 20 \xb0C \x96 \xb5\r\nb\r\n".to_vec()];
        for text in [windows, unix, &format!("\u{feff}{windows}")] {
            files.push(text.into());
            files.push(text.encode_utf16().flat_map(u16::to_le_bytes).collect());
            files.push(text.encode_utf16().flat_map(u16::to_be_bytes).collect());
        }
        for file in files {
            assert_eq!(decode(&file).unwrap(), unix);
            assert_eq!(encoded_like(&file, unix), file);
        }
        assert_eq!(encoded_like(b"\xb5\n", "ν\n"), "ν\n".as_bytes());
    }
}
