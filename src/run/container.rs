//! Safetensors files that carry a format version, a checksum and one JSON description.

use std::collections::HashMap;
use std::fmt::Display;
use std::fs::File;
use std::io::{self, Read, Write};
use std::path::Path;

use candle_core::{Device, Tensor};
use safetensors::{SafeTensors, View};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};

use crate::diagnostic::{Diagnostic, Result};
use crate::files::draft::Draft;

/// Raised whenever an older release would misread a new file.
const FORMAT_VERSION: u64 = 3;
/// The oldest format that a release has written.
const FIRST_VERSION: u64 = 2;
/// The header's own length comes first, in this many bytes.
const PREFIX: usize = 8;
/// The longest header that `safetensors` reads.
const MAX_HEADER: u64 = 100_000_000;

/// A file that is ready to be written.
pub struct Container {
    header: Vec<u8>,
    tensors: Vec<(String, Tensor)>,
}

impl Container {
    pub fn new(description: &impl Serialize, mut tensors: Vec<(String, Tensor)>) -> Result<Self> {
        let description = serde_json::to_string(description).map_err(|error| {
            Diagnostic::error("write", format!("cannot describe the model: {error}"))
        })?;

        // Wider numbers first keeps every tensor aligned.
        tensors.sort_by_key(|(_, tensor)| std::cmp::Reverse(tensor.dtype().size_in_bytes()));

        // The header is laid out here because `safetensors` writes metadata in a random order, and
        // the same run must give the same bytes.
        let views = tensors.iter().map(|(name, tensor)| (name.as_str(), tensor));
        let metadata = json!({
            "format_version": FORMAT_VERSION.to_string(),
            "checksum": checksum(&description, views.collect()),
            "pdec": description,
        });
        let mut header = Map::from_iter([("__metadata__".to_owned(), metadata)]);
        let mut offset = 0;
        for (name, tensor) in &tensors {
            let end = offset + tensor.data_len();
            let entry = json!({"dtype": View::dtype(tensor), "shape": tensor.dims(), "data_offsets": [offset, end]});
            header.insert(name.clone(), entry);
            offset = end;
        }
        let mut header = Value::Object(header).to_string().into_bytes();
        header.resize(header.len().next_multiple_of(8), b' ');

        Ok(Self { header, tensors })
    }

    fn write(&self, file: &mut dyn Write) -> io::Result<()> {
        file.write_all(&(self.header.len() as u64).to_le_bytes())?;
        file.write_all(&self.header)?;
        self.tensors
            .iter()
            .try_for_each(|(_, tensor)| file.write_all(&tensor.data()))
    }

    pub fn draft(&self, path: &Path) -> Result<Draft> {
        Draft::written(path, |file| self.write(file))
    }

    pub fn bytes(&self) -> Vec<u8> {
        let mut bytes = Vec::new();
        // Writing to memory cannot fail.
        let _ = self.write(&mut bytes);
        bytes
    }
}

pub fn open(path: &Path) -> Result<File> {
    File::open(path).map_err(|error| unreadable(path, error))
}

/// The format version, the description and the tensors.
///
/// Reads the header first, so that a large file of another kind never gets into memory.
pub fn read<T: DeserializeOwned>(
    path: &Path,
    file: &mut dyn Read,
) -> Result<(u64, T, HashMap<String, Tensor>)> {
    let mut reader = Reader {
        path,
        file,
        bytes: Vec::new(),
    };
    let header = reader.header()?;
    let entry = |key| header["__metadata__"][key].as_str();
    let version = entry("format_version").ok_or_else(|| foreign(path))?;
    let version = check_version(path, version)?;
    let (Some(stored), Some(description)) = (entry("checksum"), entry("pdec")) else {
        return Err(foreign(path));
    };
    let entries = header.as_object().into_iter().flat_map(Map::values);
    let ends = entries.filter_map(|entry| entry["data_offsets"][1].as_u64());
    let bytes = reader.rest(ends.max().unwrap_or(0))?;

    let file = SafeTensors::deserialize(&bytes).map_err(|error| bad_header(path, error))?;
    if checksum(description, file.iter().collect()) != stored {
        return Err(damaged(path, "its checksum does not match its content"));
    }
    let description = serde_json::from_str(description)
        .map_err(|error| damaged(path, format!("its description cannot be read ({error})")))?;
    let tensors = candle_core::safetensors::load_buffer(&bytes, &Device::Cpu)
        .map_err(|_| damaged(path, "it holds a tensor of an unknown type"))?;
    Ok((version, description, tensors))
}

/// Takes memory only for bytes that have arrived, whatever lengths the file states.
struct Reader<'a> {
    path: &'a Path,
    file: &'a mut dyn Read,
    bytes: Vec<u8>,
}

impl Reader<'_> {
    /// Reads on until it holds `length` bytes, and says whether the file has that many.
    fn reach(&mut self, length: u64) -> Result<bool> {
        let missing = length.saturating_sub(self.bytes.len() as u64);
        let read = (&mut self.file).take(missing).read_to_end(&mut self.bytes);
        Ok(read.map_err(|error| unreadable(self.path, error))? as u64 == missing)
    }

    fn require(&mut self, length: u64) -> Result<()> {
        if self.reach(length)? {
            return Ok(());
        }
        let why = match self.bytes.len() {
            0 => "it is empty, with a length of 0 bytes".to_owned(),
            found => format!("its length is {found} bytes, and it needs at least {length}"),
        };
        Err(damaged(self.path, why)
            .help("it may have been truncated by a full disk or a broken copy"))
    }

    fn header(&mut self) -> Result<Value> {
        self.require(PREFIX as u64 + 1)?;
        let length = u64::from_le_bytes(std::array::from_fn(|index| self.bytes[index]));
        if self.bytes[PREFIX] != b'{' || length > MAX_HEADER {
            return Err(foreign(self.path));
        }
        self.require(PREFIX as u64 + length)?;
        serde_json::from_slice(&self.bytes[PREFIX..]).map_err(|error| bad_header(self.path, error))
    }

    /// The whole file, which must end `length` bytes from here.
    fn rest(mut self, length: u64) -> Result<Vec<u8>> {
        let whole = length.saturating_add(self.bytes.len() as u64);
        self.require(whole)?;
        if self.reach(whole + 1)? {
            let why = format!(
                "it has trailing bytes past the length that its header states, {whole} bytes"
            );
            return Err(damaged(self.path, why));
        }
        Ok(self.bytes)
    }
}

fn check_version(path: &Path, version: &str) -> Result<u64> {
    match version.parse::<u64>() {
        Ok(known @ FIRST_VERSION..=FORMAT_VERSION) => Ok(known),
        Ok(newer) if newer > FORMAT_VERSION => {
            let message = format!(
                "`{}` has format version {newer}; this release reads up to version {FORMAT_VERSION}",
                path.display()
            );
            Err(Diagnostic::error("newer-model", message).help("use a newer release of `pdec`"))
        }
        _ => Err(damaged(path, "its format version is not a known one")),
    }
}

/// CRC-32 of the description, then of each tensor's name, type, shape and data, in order of name.
fn checksum(description: &str, mut tensors: Vec<(&str, impl View)>) -> String {
    tensors.sort_by_key(|(name, _)| *name);
    let mut hasher = crc32fast::Hasher::new();
    hasher.update(description.as_bytes());
    for (name, tensor) in &tensors {
        hasher.update(name.as_bytes());
        hasher.update(tensor.dtype().to_string().as_bytes());
        for &length in tensor.shape() {
            hasher.update(&(length as u64).to_le_bytes());
        }
        hasher.update(&tensor.data());
    }
    format!("{:08x}", hasher.finalize())
}

pub fn damaged(path: &Path, why: impl Display) -> Diagnostic {
    Diagnostic::error(
        "damaged-model",
        format!("`{}` is damaged: {why}", path.display()),
    )
}

fn unreadable(path: &Path, error: io::Error) -> Diagnostic {
    Diagnostic::error("read", format!("cannot read `{}`: {error}", path.display()))
}

fn bad_header(path: &Path, error: impl Display) -> Diagnostic {
    damaged(path, format!("its header cannot be read ({error})"))
}

fn foreign(path: &Path) -> Diagnostic {
    let message = format!(
        "`{}` is not a model file of `pdec`, or its header is damaged",
        path.display()
    );
    Diagnostic::error("damaged-model", message)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sample(path: &Path) -> Vec<u8> {
        let tensors = [
            (
                "a".to_owned(),
                Tensor::new(&[1f32, 2.0, 3.0], &Device::Cpu).unwrap(),
            ),
            (
                "b".to_owned(),
                Tensor::new(&[[4f64], [5.0]], &Device::Cpu).unwrap(),
            ),
        ];
        Container::new(&"text", tensors.to_vec())
            .unwrap()
            .draft(path)
            .unwrap()
            .publish()
            .unwrap();
        std::fs::read(path).unwrap()
    }

    fn complaint(path: &Path, bytes: &[u8]) -> String {
        read::<String>(path, &mut &*bytes).unwrap_err().message
    }

    #[test]
    fn other_programs_can_read_the_file() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("m");
        sample(&path);
        let tensors = candle_core::safetensors::load(&path, &Device::Cpu).unwrap();
        assert_eq!(tensors["a"].to_vec1::<f32>().unwrap(), [1.0, 2.0, 3.0]);
        assert_eq!(tensors["b"].to_vec2::<f64>().unwrap(), [[4.0], [5.0]]);
        assert_eq!(
            read::<String>(&path, &mut &sample(&path)[..]).unwrap().1,
            "text"
        );
    }

    #[test]
    fn any_cut_or_flipped_bit_is_found_and_named() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("m");
        let good = sample(&path);
        for at in 0..good.len() {
            assert!(
                complaint(&path, &good[..at]).contains("length"),
                "cut at {at}"
            );
            let mut flipped = good.clone();
            // The checksum leaves out the version, and a 3 with its lowest bit flipped is one that is read.
            flipped[at] ^= if good[at] == b'3' { 4 } else { 1 };
            let message = complaint(&path, &flipped);
            assert!(
                at < good.len() - 28 || message.contains("checksum"),
                "{message}"
            );
        }
    }
}
