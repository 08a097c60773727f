//! HDF5 files, and those of MATLAB 7.3, which are HDF5 with every shape reversed.

use std::collections::{HashMap, VecDeque};

use hdf5_pure::{AttrValue, Dataset, Datatype, DatatypeByteOrder, Error, File, FormatError};

use super::arrays::{self, Encoding, Entry, Kind, Numbers};
use super::matlab::not_numeric;
use super::{Request, Table, count_values, damaged, fault};
use crate::diagnostic::{Diagnostic, Result};

/// Groups may hold each other.
const MAX_GROUPS: usize = 10_000;
/// The bytes of a complex double.
const WIDEST: u64 = 16;

pub fn read(bytes: &[u8], matlab: bool, request: &Request) -> Result<Table> {
    let file = File::from_bytes(bytes.to_vec()).map_err(unreadable)?;
    let (mut entries, mut datasets) = (Vec::new(), Vec::new());
    let mut pending = VecDeque::from([(String::new(), file.root())]);
    let mut groups = 0;
    while let Some((path, group)) = pending.pop_front() {
        for name in group.datasets().map_err(unreadable)? {
            let dataset = group.dataset(&name).map_err(unreadable)?;
            let shape = dataset.shape().map_err(unreadable)?;
            let mut shape: Vec<usize> = shape.iter().map(|&length| length as usize).collect();
            if matlab {
                shape.reverse();
            }
            let name = format!("{path}{name}");
            entries.push(Entry { name, shape });
            datasets.push(dataset);
        }
        // MATLAB keeps the insides of cells and objects under `#refs#` and `#subsystem#`.
        for name in (group.groups().map_err(unreadable)?.iter()).filter(|n| !n.starts_with('#')) {
            groups += 1;
            if groups > MAX_GROUPS {
                return Err(fault(format!("it has over {MAX_GROUPS} groups, the limit")));
            }
            let joint = if matlab { '.' } else { '/' };
            let inner = group.group(name).map_err(unreadable)?;
            pending.push_back((format!("{path}{name}{joint}"), inner));
        }
    }
    arrays::read(request, &entries, |index| {
        load(&datasets[index], entries[index].shape.clone(), matlab)
    })
}

fn load(dataset: &Dataset, shape: Vec<usize>, matlab: bool) -> Result<Numbers> {
    let attributes = dataset.attrs().map_err(unreadable)?;
    let class = attributes.get("MATLAB_class").and_then(|c| c.as_str());
    let size = dataset.element_size().map_err(unreadable)?;
    // Text, objects and the shape of an empty array are all stored as integers.
    if class == Some("char")
        || attributes.contains_key("MATLAB_object_decode")
        || attributes.contains_key("MATLAB_empty")
        || size > WIDEST
    {
        return Err(not_numeric());
    }
    let datatype = dataset.datatype().map_err(unreadable)?;
    let bytes = dataset.read_raw().map_err(unreadable)?;
    if bytes.len() != count_values(shape.iter().copied())? * size as usize {
        return Err(damaged("its values do not fill its shape"));
    }
    let part = |datatype: &Datatype, offset: u64| {
        let values = encoding(datatype)
            .and_then(|encoding| encoding.decode(&bytes, offset as usize, size as usize));
        values.ok_or_else(not_numeric)
    };
    let (real, imaginary) = match &datatype {
        // MATLAB's names for the two parts, and those of h5py.
        Datatype::Compound { members, .. } => match &members[..] {
            [a, b] if matches!((&*a.name, &*b.name), ("real", "imag") | ("r", "i")) => (
                part(&a.datatype, a.byte_offset)?,
                part(&b.datatype, b.byte_offset)?,
            ),
            _ => return Err(not_numeric()),
        },
        plain => (unpacked(part(plain, 0)?, &attributes, size), Vec::new()),
    };
    Ok(match matlab {
        true => Numbers::column_major(shape, &real, &imaginary),
        false => Numbers {
            shape,
            real,
            imaginary,
        },
    })
}

/// Applies the attributes by which NetCDF marks missing values and packs the others.
fn unpacked(mut values: Vec<f64>, attributes: &HashMap<String, AttrValue>, bytes: u64) -> Vec<f64> {
    let numbers = |name: &str| {
        let value = attributes.get(name)?;
        let whole = || Some(value.to_i64s()?.into_iter().map(|it| it as f64).collect());
        value.to_f64s().or_else(whole)
    };
    let number = |name| numbers(name)?.first().copied();
    let missing = ["_FillValue", "missing_value"].map(|name| numbers(name).unwrap_or_default());
    let (missing, factor, offset) = (
        missing.concat(),
        number("scale_factor"),
        number("add_offset"),
    );
    for value in &mut values {
        // A mark for single floats may itself be stated as a double.
        let marks =
            |&mark: &f64| *value == mark || (bytes == 4 && *value == f64::from(mark as f32));
        if missing.iter().any(marks) {
            *value = f64::NAN;
        }
        *value *= factor.unwrap_or(1.0);
        *value += offset.unwrap_or(-0.0);
    }
    values
}

fn unreadable(error: Error) -> Diagnostic {
    match error {
        Error::Format(FormatError::InvalidLayoutVersion(5)) => {
            fault("it has the compressed layout of HDF5 2.0, which cannot be read")
                .help("save it without `libver=\"latest\"`, or without compression")
        }
        _ => damaged(error),
    }
}

fn encoding(datatype: &Datatype) -> Option<Encoding> {
    let (kind, size, order) = match datatype {
        Datatype::FloatingPoint {
            size, byte_order, ..
        } => (Kind::Float, size, byte_order),
        Datatype::FixedPoint {
            size,
            byte_order,
            layout,
            ..
        } => match layout.signed {
            true => (Kind::Signed, size, byte_order),
            false => (Kind::Unsigned, size, byte_order),
        },
        _ => return None,
    };
    let big_endian = match order {
        DatatypeByteOrder::LittleEndian => false,
        DatatypeByteOrder::BigEndian => true,
        _ => return None,
    };
    Some(Encoding {
        kind,
        size: *size as usize,
        big_endian,
    })
}
