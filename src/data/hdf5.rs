//! HDF5 files, and those of MATLAB 7.3, which are HDF5 with every shape reversed.

use std::collections::{HashMap, VecDeque};

use hdf5_pure::{AttrValue, Dataset, Datatype, DatatypeByteOrder, Error, File, FormatError};

use super::arrays::{self, Encoding, Entry, Kind, Numbers};
use super::matlab::not_numeric;
use super::{Records, Request, count_values, damaged, fault};
use crate::diagnostic::{Diagnostic, Result};

/// Groups may hold each other.
const MAX_GROUPS: usize = 10_000;
/// The bytes of a complex double.
const WIDEST: u64 = 16;

pub fn read(bytes: &[u8], matlab: bool, request: &Request) -> Result<Records> {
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
    let netcdf = (file.root().attrs()).is_ok_and(|all| all.contains_key("_NCProperties"));
    arrays::read(request, &entries, |index| {
        let shape = entries[index].shape.clone();
        load(&datasets[index], shape, matlab, netcdf)
    })
}

fn load(dataset: &Dataset, shape: Vec<usize>, matlab: bool, netcdf: bool) -> Result<Numbers> {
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
        plain => {
            let netcdf = netcdf || attributes.keys().any(|name| name.starts_with("_Netcdf4"));
            let stored = encoding(plain).ok_or_else(not_numeric)?;
            let real = unpacked(part(plain, 0)?, &attributes, stored, netcdf);
            (real, Vec::new())
        }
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

/// What NetCDF writes for a missing value where no `_FillValue` is stated: `NC_FILL_*` of `netcdf.h`.
/// Bytes have none, and in other HDF5 files the integers are ordinary values.
fn default_fill(stored: Encoding, netcdf: bool) -> Option<f64> {
    let span = 256_f64.powi(stored.size as i32);
    match stored.kind {
        Kind::Float => Some(9.969_209_968_386_869e36),
        Kind::Signed if netcdf && stored.size > 1 => Some(1.0 - span / 2.0),
        Kind::Unsigned if netcdf && stored.size > 1 => Some(span - 1.0),
        _ => None,
    }
}

/// Applies the attributes by which NetCDF marks missing values and packs the others.
fn unpacked(
    mut values: Vec<f64>,
    attributes: &HashMap<String, AttrValue>,
    stored: Encoding,
    netcdf: bool,
) -> Vec<f64> {
    let numbers = |name: &str| {
        let value = attributes.get(name)?;
        let whole = || Some(value.to_i64s()?.into_iter().map(|it| it as f64).collect());
        value.to_f64s().or_else(whole)
    };
    let number = |name| numbers(name)?.first().copied();
    let is_float = matches!(stored.kind, Kind::Float);
    // A mark or a bound for single floats may itself be stated as a double.
    let rounded = |number: f64| match is_float && stored.size == 4 {
        true => f64::from(number as f32),
        false => number,
    };
    let mut missing = numbers("missing_value").unwrap_or_default();
    missing.extend(number("_FillValue").or(default_fill(stored, netcdf)));
    let (factor, offset) = (number("scale_factor"), number("add_offset"));
    let bound = |name, end: usize| {
        let ranged = numbers("valid_range").and_then(|range| range.get(end).copied());
        ranged.or(number(name)).map(rounded)
    };
    let (least, greatest) = (bound("valid_min", 0), bound("valid_max", 1));
    // Bounds have the stored type. Floats that bound integers are in the unpacked units.
    let is_fractional = |name| {
        attributes
            .get(name)
            .is_some_and(|it| it.to_i64s().is_none())
    };
    let bounds = ["valid_range", "valid_min", "valid_max"];
    let bounds_unpacked = !is_float && bounds.into_iter().any(is_fractional);
    for value in &mut values {
        let unpacked = *value * factor.unwrap_or(1.0) + offset.unwrap_or(-0.0);
        let bounded = if bounds_unpacked { unpacked } else { *value };
        let is_missing = missing.iter().any(|&mark| *value == rounded(mark))
            || least.is_some_and(|least| bounded < least)
            || greatest.is_some_and(|greatest| bounded > greatest);
        *value = if is_missing { f64::NAN } else { unpacked };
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
