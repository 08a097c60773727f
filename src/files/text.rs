//! Bytes to text, and back in the same encoding.

use std::borrow::Cow;

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE, WINDOWS_1252};

use super::foreign;
use crate::diagnostic::{Diagnostic, MAX_SOURCE_BYTES, Result, Source};

/// The text, its encoding, and whether it is malformed. A byte-order mark overrides the default.
fn decoded(bytes: &[u8]) -> (Cow<'_, str>, &'static Encoding, bool) {
    (str::from_utf8(bytes).map_or(WINDOWS_1252, |_| UTF_8)).decode(bytes)
}

impl Source {
    /// The text has no byte-order mark, and its lines end in LF.
    pub fn decode(name: impl Into<String>, bytes: &[u8]) -> Result<Self> {
        let name = name.into();
        if bytes.len() > MAX_SOURCE_BYTES {
            let message = format!(
                "`{name}` has {} bytes; the limit for a spec is 16 MiB",
                bytes.len()
            );
            return Err(Diagnostic::error("limit", message));
        }
        if let Some((kind, help)) = foreign::kind(bytes) {
            let message = format!("`{name}` is {kind}, not plain text");
            return Err(Diagnostic::error("encoding", message).help(help));
        }
        let text = decode(bytes).map_err(|line| {
            let message =
                format!("`{name}` is not UTF-8 or UTF-16 text: line {line} cannot be read");
            Diagnostic::error("encoding", message).help("save the file as UTF-8")
        })?;
        Ok(Self::new(name, text))
    }
}

/// The text has no byte-order mark, and its lines end in LF. An error is the first line that is no text.
pub fn decode(bytes: &[u8]) -> Result<Cow<'_, str>, usize> {
    let (mut text, _, malformed) = decoded(bytes);
    if text.contains('\r') {
        text = text.replace("\r\n", "\n").replace('\r', "\n").into();
    }
    let replaced = malformed.then(|| text.find('\u{fffd}')).flatten();
    match text.find('\0').or(replaced) {
        Some(fault) => Err(text[..fault].matches('\n').count() + 1),
        None => Ok(text),
    }
}

/// `text` with the encoding, the byte-order mark and the commonest line end of `old`. Every byte
/// has its own character in Windows-1252, so text in any other 8-bit encoding comes back as it was.
pub fn encoded_like(old: &[u8], text: &str) -> Vec<u8> {
    let is_marked = Encoding::for_bom(old).is_some();
    let (old, encoding, _) = decoded(old);
    let both = old.matches("\r\n").count();
    let alone = |end| old.matches(end).count() - both;
    let ends = [("\r", alone('\r')), ("\r\n", both), ("\n", alone('\n'))];
    let commonest = ends.iter().max_by_key(|end| end.1);
    let mut text = text.replace('\n', commonest.map_or("\n", |end| end.0));
    if is_marked {
        text.insert(0, '\u{feff}');
    }
    // `encoding_rs` reads UTF-16 but does not write it.
    if encoding == UTF_16LE {
        return text.encode_utf16().flat_map(u16::to_le_bytes).collect();
    }
    if encoding == UTF_16BE {
        return text.encode_utf16().flat_map(u16::to_be_bytes).collect();
    }
    encoding.encode(&text).0.into_owned()
}

/// Whether `text` would lose a byte of `old` that only Windows-1252 takes for a space. In the
/// file's true encoding it may be half of a letter, as `A0` is of `à` in UTF-8.
pub fn loses_bytes(old: &[u8], text: &str) -> bool {
    let (old, encoding, _) = decoded(old);
    let high = |text: &str| text.chars().filter(|c| !c.is_ascii()).count();
    encoding == WINDOWS_1252 && high(&old) != high(text)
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
        let marked = format!("\u{feff}{windows}");
        files.extend([windows, unix, &marked].map(Vec::from));
        for bytes in [u16::to_le_bytes, u16::to_be_bytes] {
            files.push(marked.encode_utf16().flat_map(bytes).collect());
        }
        for file in files {
            assert_eq!(decode(&file).unwrap(), unix);
            assert_eq!(encoded_like(&file, unix), file);
        }
    }
}
