//! NumPy's `.npy` and `.npz` files.

use std::io::{self, BufReader, Cursor, Read};

use npyz::num_complex::Complex;
use npyz::{DType, NpyFile, Order, TypeChar};
use zip::ZipArchive;

use super::arrays::{self, Entry, Numbers};
use super::{Records, Request, SAVE_AS, count_values, damaged, fault};
use crate::diagnostic::Result;

/// Reads a `.npz`. Only the arrays that are asked for are decompressed.
pub fn read_archive(bytes: &[u8], request: &Request) -> Result<Records> {
    let mut archive = ZipArchive::new(Cursor::new(bytes)).map_err(damaged)?;
    let (mut indices, mut entries) = (Vec::new(), Vec::new());
    for index in 0..archive.len() {
        let entry = archive.by_index(index).map_err(damaged)?;
        let name = entry.name().map_err(damaged)?.into_owned();
        if let Some(name) = name.strip_suffix(".npy") {
            indices.push(index);
            // An array that cannot be read matters only if it is asked for.
            let shape = open(entry).map_or(Vec::new(), |file| shape(&file));
            let name = name.to_owned();
            entries.push(Entry {
                name,
                shape,
                ..Entry::default()
            });
        }
    }
    if entries.is_empty() {
        return Err(fault("this ZIP file holds no NumPy arrays").help(SAVE_AS));
    }
    arrays::read(request, &entries, |array| {
        let entry = archive.by_index(indices[array]).map_err(damaged)?;
        load(open(BufReader::new(entry))?)
    })
}

/// Reads a `.npy`, whose rows are points and whose columns have no names.
pub fn read_matrix(bytes: &[u8], request: &Request) -> Result<Records> {
    arrays::read_matrix(load(open(bytes)?)?, request)
}

/// Parses the header, after making sure that it cannot make `npyz` exhaust memory or overflow.
fn open(mut reader: impl Read) -> Result<NpyFile<impl Read>> {
    const MAX_HEADER: usize = 10_000; // NumPy's own limit
    let mut header = vec![0; 12];
    reader.read_exact(&mut header).map_err(damaged)?;
    let end = match header[6] {
        1 => 10 + usize::from(u16::from_le_bytes([header[8], header[9]])),
        _ => 12 + u32::from_le_bytes([header[8], header[9], header[10], header[11]]) as usize,
    };
    if !(12..=MAX_HEADER).contains(&end) {
        return Err(damaged("the array's header has an impossible length"));
    }
    header.resize(end, 0);
    reader.read_exact(&mut header[12..]).map_err(damaged)?;

    let text = String::from_utf8_lossy(&header[10..]);
    if text.contains('[') || text.matches(['(', '{']).count() > 3 {
        return Err(fault("structured arrays are not supported")
            .help("save each column under its name: `numpy.savez(file, x=x, u=u)`"));
    }
    let shape = text.split(['(', ')']).nth(1).unwrap_or_default();
    let lengths = shape
        .split(',')
        .filter_map(|length| length.trim().parse::<usize>().ok());
    count_values(lengths.map(|length| length.max(1)))?;
    NpyFile::new(Cursor::new(header).chain(reader)).map_err(damaged)
}

fn shape(file: &NpyFile<impl Read>) -> Vec<usize> {
    file.shape().iter().map(|&length| length as usize).collect()
}

fn load<R: Read>(file: NpyFile<R>) -> Result<Numbers> {
    fn convert<T: npyz::Deserialize>(
        file: NpyFile<impl Read>,
        mut to_f64: impl FnMut(T) -> f64,
    ) -> io::Result<Vec<f64>> {
        file.data()
            .map_err(io::Error::other)?
            .map(|value| value.map(&mut to_f64))
            .collect()
    }

    let mut imaginary = Vec::new();
    let mut split = |re: f64, im: f64| {
        imaginary.push(im);
        re
    };
    let (shape, order, dtype) = (shape(&file), file.order(), file.dtype());
    let kind = match &dtype {
        DType::Plain(kind) => Some((kind.type_char(), kind.size_field())),
        _ => None,
    };
    // Reading on to the end lets the archive compare its checksum.
    let header = file.header().clone();
    let mut reader = file.into_inner();
    let file = NpyFile::with_header(header, &mut reader);
    let values = match kind {
        Some((TypeChar::Float, 8)) => convert::<f64>(file, f64::from),
        Some((TypeChar::Float, 4)) => convert::<f32>(file, f64::from),
        Some((TypeChar::Float, 2)) => {
            let count = shape.iter().product();
            halves(file.into_inner(), count, dtype.descr().contains('>'))
        }
        Some((TypeChar::Int, 8)) => convert::<i64>(file, |value| value as f64),
        Some((TypeChar::Int, 4)) => convert::<i32>(file, f64::from),
        Some((TypeChar::Int, 2)) => convert::<i16>(file, f64::from),
        Some((TypeChar::Int, 1)) => convert::<i8>(file, f64::from),
        Some((TypeChar::Uint, 8)) => convert::<u64>(file, |value| value as f64),
        Some((TypeChar::Uint, 4)) => convert::<u32>(file, f64::from),
        Some((TypeChar::Uint, 2)) => convert::<u16>(file, f64::from),
        Some((TypeChar::Uint, 1)) => convert::<u8>(file, f64::from),
        Some((TypeChar::Bool, 1)) => convert::<bool>(file, f64::from),
        Some((TypeChar::Complex, 16)) => convert(file, |z: Complex<f64>| split(z.re, z.im)),
        Some((TypeChar::Complex, 8)) => {
            convert(file, |z: Complex<f32>| split(z.re.into(), z.im.into()))
        }
        _ => {
            return Err(fault(format!(
                "values of type {} are not supported",
                dtype.descr()
            ))
            .help("convert them with `.astype(float)`"));
        }
    };
    let real = values.map_err(damaged)?;
    reader.read(&mut [0]).map(drop).map_err(damaged)?;
    Ok(match order {
        Order::Fortran => Numbers::column_major(shape, &real, &imaginary),
        Order::C => Numbers {
            shape,
            real,
            imaginary,
        },
    })
}

/// Floats of 16 bits: a sign, 5 bits of exponent and 10 of fraction.
fn halves(mut reader: impl Read, count: usize, big_endian: bool) -> io::Result<Vec<f64>> {
    let next = |_| {
        let mut bytes = [0; 2];
        reader.read_exact(&mut bytes)?;
        let bits = match big_endian {
            true => u16::from_be_bytes(bytes),
            false => u16::from_le_bytes(bytes),
        };
        let size = match (i32::from((bits >> 10) & 31), f64::from(bits & 1023)) {
            (0, fraction) => fraction * 2f64.powi(-24),
            (31, 0.0) => f64::INFINITY,
            (31, _) => f64::NAN,
            (exponent, fraction) => (1024.0 + fraction) * 2f64.powi(exponent - 25),
        };
        Ok(if bits >> 15 == 0 { size } else { -size })
    };
    (0..count).map(next).collect()
}
