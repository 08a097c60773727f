//! The entry points of the targets in `.fuzz/`. Each says whether its input was accepted. Any panic,
//! hang or exhaustion of memory in one is a fault.

use std::io::Write;

use flate2::Compression;
use flate2::write::ZlibEncoder;
use safetensors::SafeTensors;

use crate::data::{self, Column, File, Request};
use crate::diagnostic::{Diagnostic, Source};
use crate::geometry::{Points, Shape};
use crate::problem::{self, LoadOptions, Problem};
use crate::settings::{Overrides, Settings};
use crate::symbolic::Derivative;
use crate::{compile, latex, lint, syntax};

macro_rules! examples {
    ($($name:literal),*) => {
        &[$(($name, include_bytes!(concat!("../examples/", $name)))),*]
    };
}

/// With `--cfg fuzzing`, a spec can read no other file.
const FILES: &[(&str, &[u8])] = examples!(
    "data/conductivity.csv",
    "data/rod_probes.csv",
    "data/rod_start.csv",
    "data/wave_probes.csv",
    "wedge.stl"
);

/// Does with a spec what `fmt`, `check` and `explain --format latex` do.
pub fn spec(bytes: &[u8]) -> bool {
    let Ok(source) = Source::decode("fuzz.pde", bytes) else {
        return false;
    };
    if let Ok(formatted) = syntax::format(&source.text) {
        assert_eq!(syntax::parse(&formatted).1, [], "in\n{formatted}");
        assert_eq!(syntax::format(&formatted).as_ref(), Ok(&formatted));
    }
    let options = LoadOptions {
        embedded: FILES,
        ..LoadOptions::default()
    };
    let examined = problem::load(&source, &options).and_then(|problem| examine(&source, &problem));
    let (Ok(diagnostics) | Err(diagnostics)) = &examined;
    assert!(examined.is_ok() || !diagnostics.is_empty(), "no reason");
    for diagnostic in diagnostics {
        diagnostic.render(&source, false);
    }
    examined.is_ok()
}

/// The warnings of a problem, or its errors.
fn examine(source: &Source, problem: &Problem) -> Result<Vec<Diagnostic>, Vec<Diagnostic>> {
    let print = |graph: &_, e| latex::expression(problem, graph, e);
    for term in &problem.terms {
        compile::count_channels(problem, term).map_err(|error| vec![error])?;
        latex::term(problem, term);
        (problem.split(term).gradient(print)).map_err(|error| vec![error])?;
    }
    let warnings = lint::warnings(source, problem);
    lint::apply_safe_fixes(&source.text, &warnings);
    Ok(warnings)
}

/// Reads the bytes as a data file, as an STL file and as YAML settings.
pub fn data(bytes: &[u8]) -> bool {
    // The parser of HDF5, which MATLAB 7.3 uses too, is another crate's.
    if bytes.windows(4).any(|magic| magic == b"\x89HDF") {
        return false;
    }
    let is_table = table(bytes) | compressed(bytes).is_some_and(|twin| table(&twin));
    is_table | Shape::stl(bytes).is_ok() | settings(bytes)
}

/// Asks for columns by name, as a grid and by position.
fn table(bytes: &[u8]) -> bool {
    let names = |names: &[&str]| names.iter().map(|&name| name.to_owned()).collect();
    let file = File::Embedded {
        name: "fuzz".to_owned(),
        bytes: bytes.into(),
    };
    let named = Request {
        any_values: true,
        ..Request::new(file, names(&["t", "x"]), names(&["u", "real(h)", "T"]))
    };
    let gridded = Request {
        axes: names(&["x", "t"]),
        ..named.clone()
    };
    let position = |name: &str, column| (name.to_owned(), Column::Position(column));
    let counted = Request {
        columns: vec![position("x", 1), position("u", 2)],
        at: vec![("t".to_owned(), 0.0)],
        ..named.clone()
    };
    let tables = [named, gridded, counted].map(|request| data::read(&request));
    for table in tables.iter().flatten() {
        let mut columns = (table.coordinates.iter()).chain(table.values.iter().flatten());
        assert!(columns.all(|column| column.len() == table.count));
    }
    tables.iter().any(Result::is_ok)
}

/// A MATLAB 5 file with each variable compressed. Mutations of a compressed one would seldom inflate.
fn compressed(bytes: &[u8]) -> Option<Vec<u8>> {
    const COMPRESSED: u32 = 15;
    let (header, mut rest) = bytes.split_at_checked(128)?;
    let mut twin = header.ends_with(b"\0\x01IM").then(|| header.to_vec())?;
    while let [_, length, ..] = rest.as_chunks().0 {
        let length = 8 + u32::from_le_bytes(*length) as usize;
        let variable;
        (variable, rest) = rest.split_at(length.min(rest.len()));
        let mut encoder = ZlibEncoder::new(Vec::new(), Compression::none());
        encoder.write_all(variable).ok()?;
        let stream = encoder.finish().ok()?;
        twin.extend(
            [COMPRESSED, stream.len() as u32]
                .map(u32::to_le_bytes)
                .concat(),
        );
        twin.extend(stream);
    }
    Some(twin)
}

fn settings(bytes: &[u8]) -> bool {
    let Ok(source) = Source::decode("fuzz.yaml", bytes) else {
        return false;
    };
    let mut settings = Settings::default();
    let applied = Overrides::from_yaml(&source).and_then(|layer| layer.apply(&mut settings));
    let written = applied.and_then(|()| settings.to_yaml());
    written
        .map_err(|error| error.render(&source, false))
        .is_ok()
}

/// Reads a model or a checkpoint, and evaluates its fields at one point.
pub fn model(bytes: &[u8]) -> bool {
    let mut file = tempfile::NamedTempFile::new().expect("a temporary file");
    let repaired = repaired(bytes);
    let written = file.write_all(repaired.as_deref().unwrap_or(bytes));
    written.expect("room for a temporary file");
    let Ok(mut model) = crate::run::load_model(file.path()) else {
        return false;
    };
    let problem = &mut model.problem;
    let middle = (problem.coordinates.iter()).map(|axis| vec![axis.lo.midpoint(axis.hi)]);
    let points = Points::new(middle.collect());
    let fields: Vec<_> = (0..problem.fields.len())
        .map(|field| problem.graph.field(field, Derivative::default()))
        .collect();
    model.evaluate(&fields, &points).is_ok()
}

/// The file with the header's length and the checksum that its content calls for.
fn repaired(bytes: &[u8]) -> Option<Vec<u8>> {
    let rest = bytes.get(8..)?;
    let mut values = serde_json::Deserializer::from_slice(rest).into_iter();
    let mut header: serde_json::Value = values.next()?.ok()?;
    let (text, tensors) = rest.split_at(values.byte_offset());
    let padding = tensors.iter().take(7).take_while(|&&byte| byte == b' ');
    let tensors = &tensors[padding.count()..];
    let joined = |header: &[u8]| [&(header.len() as u64).to_le_bytes(), header, tensors].concat();

    let file = joined(text);
    let mut named = SafeTensors::deserialize(&file).ok()?.tensors();
    named.sort_by(|a, b| a.0.cmp(&b.0));
    let metadata = header.get_mut("__metadata__")?.as_object_mut()?;
    let mut hasher = crc32fast::Hasher::new();
    hasher.update(metadata.get("pdec")?.as_str()?.as_bytes());
    for (name, tensor) in &named {
        hasher.update(format!("{name}{}", tensor.dtype()).as_bytes());
        for &length in tensor.shape() {
            hasher.update(&(length as u64).to_le_bytes());
        }
        hasher.update(tensor.data());
    }
    let checksum = format!("{:08x}", hasher.finalize());
    metadata.insert("checksum".to_owned(), checksum.into());
    Some(joined(header.to_string().as_bytes()))
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::path::{Path, PathBuf};

    use super::*;

    fn path(name: &str) -> PathBuf {
        Path::new(env!("CARGO_MANIFEST_DIR")).join(name)
    }

    fn read(name: &str) -> Vec<u8> {
        fs::read(path(name)).unwrap()
    }

    #[test]
    fn no_finding_comes_back() {
        let entries = [spec, data, model];
        for (target, entry) in ["spec", "data", "model"].into_iter().zip(entries) {
            for file in fs::read_dir(path(".fuzz/findings").join(target)).unwrap() {
                let file = file.unwrap().path();
                let bytes = fs::read(&file).unwrap();
                let outcome = std::panic::catch_unwind(|| entry(&bytes));
                assert!(outcome.is_ok(), "{}", file.display());
            }
        }
    }

    #[test]
    fn sound_seeds_pass_through_every_stage() {
        assert!(spec(b"space x in [0,1]\nfield u\nequation u_x=u\nobserve u from \"data/rod_start.csv\" {columns={x=1,u=2}}"));
        assert!(!spec(b"equation u_x = v"));
        assert!(data(b"t,x,u\n0,1,2\n") && data(b"width: 8\n") && !data(b"width: wide\n"));
        assert!(data(&read("examples/wedge.stl")));
        assert!(data(&read("tests/fixtures/arrays/numpy.npz")));
        assert!(table(
            &compressed(&read("tests/fixtures/arrays/v5.mat")).unwrap()
        ));
    }

    #[test]
    fn a_mutated_model_gets_past_its_checksum() {
        let mut bytes = read("tests/fixtures/format2.safetensors");
        let name = bytes.windows(8).position(|it| it == b"heat.pde").unwrap();
        bytes.insert(name, b'w');
        assert!(model(&bytes));
        assert!(!model(&bytes[..bytes.len() - 1]));
    }
}
