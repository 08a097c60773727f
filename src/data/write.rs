//! Columns to CSV and NPZ.

use std::fs::File;
use std::io::{self, BufWriter, Seek, Write};
use std::path::Path;

use npyz::WriterBuilder;
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipWriter};

use super::fault;
use crate::diagnostic::Result;

/// Writes equally long columns to a `.csv` or `.npz` file, as its extension says.
pub fn write(path: &Path, columns: &[(&str, &[f64])]) -> Result<()> {
    let name = path.display();
    let extension = path
        .extension()
        .unwrap_or_default()
        .to_string_lossy()
        .to_lowercase();
    let written = match extension.as_str() {
        "csv" => File::create(path).and_then(|file| write_csv(file, columns)),
        "npz" => File::create(path).and_then(|file| write_npz(BufWriter::new(file), columns)),
        "vtu" | "pvd" => {
            return Err(fault(format!("`.{extension}` output is not supported yet"))
                .help("end the name in `.csv` or `.npz`"));
        }
        _ => {
            return Err(fault(format!(
                "the name `{name}` does not say which format to write"
            ))
            .help("end it in `.csv` or `.npz`"));
        }
    };
    written.map_err(|cause| fault(format!("cannot write `{name}`: {cause}")))
}

/// Writes equally long columns as CSV, with the shortest digits that read back to the same bits.
pub fn write_csv(out: impl Write, columns: &[(&str, &[f64])]) -> io::Result<()> {
    // Only names can need quotes. Going through memory keeps the kind of `out`'s errors, which
    // tells a closed pipe.
    let mut header = csv::Writer::from_writer(Vec::new());
    header.write_record(columns.iter().map(|(name, _)| name))?;
    header.flush()?;
    let mut out = BufWriter::new(out);
    out.write_all(header.get_ref())?;
    for row in 0..columns.first().map_or(0, |(_, values)| values.len()) {
        for (index, (_, values)) in columns.iter().enumerate() {
            let end = if index + 1 == columns.len() {
                '\n'
            } else {
                ','
            };
            write!(out, "{:?}{end}", values[row])?;
        }
    }
    out.flush()
}

/// Writes one vector for each name.
fn write_npz(out: impl Write + Seek, columns: &[(&str, &[f64])]) -> io::Result<()> {
    let mut archive = ZipWriter::new(out);
    for (index, (name, values)) in columns.iter().enumerate() {
        // The same expression asked for twice has the same values.
        if columns[..index].iter().any(|(earlier, _)| earlier == name) {
            continue;
        }
        let options = SimpleFileOptions::default()
            .compression_method(CompressionMethod::Stored)
            .large_file(size_of_val(*values) > i32::MAX as usize);
        archive.start_file(format!("{name}.npy"), options)?;
        let array = npyz::WriteOptions::new()
            .default_dtype()
            .shape(&[values.len() as u64]);
        let mut array = array.writer(&mut archive).begin_nd()?;
        array.extend(values.iter().copied())?;
        array.finish()?;
    }
    archive.finish()?.flush()
}
