//! HDF5 files, and those of MATLAB 7.3, which are HDF5 with every shape reversed.

use std::collections::{HashMap, VecDeque};

use hdf5_pure::{AttrValue, Dataset, Datatype, DatatypeByteOrder, Error, File, FormatError};

use super::arrays::{self, Encoding, Entry, Kind, Numbers};
use super::matlab::not_numeric;
use super::{Column, Part, Records, Request, count_values, damaged, fault};
use crate::diagnostic::Result;

/// Groups may hold each other.
const MAX_GROUPS: usize = 10_000;
/// The bytes of a complex double.
const WIDEST: u64 = 16;

/// The place of the superblock: 0, or after a user block of 512 bytes, 1,024 and so on.
pub fn start(bytes: &[u8]) -> Option<usize> {
    let places = [0]
        .into_iter()
        .chain((9..usize::BITS).map(|power| 1 << power));
    places
        .take_while(|&at| at < bytes.len())
        .find(|&at| bytes[at..].starts_with(b"\x89HDF"))
}

pub fn read(bytes: &[u8], matlab: bool, request: &Request) -> Result<Records> {
    let (start, mut bytes) = (start(bytes).unwrap_or(0), bytes.to_vec());
    super::hdf5_layout::lower_versions(&mut bytes[start..]);
    let file = File::from_bytes(bytes).map_err(damaged)?;
    let stated = request.columns.iter().filter_map(|it| match &it.1 {
        Column::Name(name) => Some(name),
        Column::Position(_) => None,
    });
    let wanted = Vec::from_iter(
        request
            .coordinates
            .iter()
            .chain(&request.values)
            .chain(stated)
            .flat_map(|name| {
                let whole = Part::split(name).1;
                [name, whole, whole.split('[').next().unwrap_or(whole)]
            }),
    );
    let (mut entries, mut datasets) = (Vec::new(), Vec::new());
    let mut pending = VecDeque::from([(String::new(), file.root())]);
    // A path that the root has answered is not listed again in its own group.
    let (mut groups, mut linked) = (0, Vec::new());
    while let Some((path, group)) = pending.pop_front() {
        let mut members = Vec::from_iter(group.iter_datasets().map_err(damaged)?);
        // A group does not list its soft links, so it is asked for each name.
        for &name in &wanted {
            let is_known = members.iter().any(|it| it.0 == name)
                || entries
                    .iter()
                    .any(|it: &Entry| it.name == name || it.name == format!("{path}{name}"));
            if !is_known && let Ok(dataset) = group.dataset(name) {
                members.push((name.to_owned(), dataset));
                linked.extend(path.is_empty().then(|| name.to_owned()));
            }
        }
        for (name, dataset) in members {
            if !path.is_empty() && linked.contains(&format!("{path}{name}")) {
                continue;
            }
            let shape = dataset.shape().map_err(damaged)?;
            let mut shape: Vec<usize> = shape.iter().map(|&length| length as usize).collect();
            if matlab {
                shape.reverse();
            }
            let name = format!("{path}{name}");
            entries.push(Entry {
                dimensions: dimensions(&dataset),
                name,
                shape,
            });
            datasets.push(dataset);
        }
        // MATLAB keeps the insides of cells and objects under `#refs#` and `#subsystem#`.
        for name in (group.groups().map_err(damaged)?.iter()).filter(|n| !n.starts_with('#')) {
            groups += 1;
            if groups > MAX_GROUPS {
                return Err(fault(format!("it has over {MAX_GROUPS} groups, the limit")));
            }
            let joint = if matlab { '.' } else { '/' };
            let inner = group.group(name).map_err(damaged)?;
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
    let attributes = dataset.attrs().map_err(damaged)?;
    let class = attributes.get("MATLAB_class").and_then(|c| c.as_str());
    let size = dataset.element_size().map_err(damaged)?;
    // Text, objects and the shape of an empty array are all stored as integers.
    if class == Some("char")
        || attributes.contains_key("MATLAB_object_decode")
        || attributes.contains_key("MATLAB_empty")
        || size > WIDEST
    {
        return Err(not_numeric());
    }
    let datatype = dataset.datatype().map_err(damaged)?;
    let bytes = dataset.read_raw().map_err(|error| match error {
Error::Format(FormatError::DataSizeMismatch { .. }) => fault("it is damaged, or it can grow along two axes and is compressed in the layout of HDF5 2.0").help("save it without `libver=\"latest\"`, or with one unlimited axis"),
_ => damaged(error),
})?;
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

/// NetCDF numbers its dimensions. A variable lists those of its axes, unless it is a dimension itself.
fn dimensions(dataset: &Dataset) -> Vec<i64> {
    let attributes = dataset.attrs().unwrap_or_default();
    ["_Netcdf4Coordinates", "_Netcdf4Dimid"]
        .iter()
        .find_map(|name| attributes.get(*name)?.to_i64s())
        .unwrap_or_default()
}

fn encoding(datatype: &Datatype) -> Option<Encoding> {
    let (kind, size, order) = match datatype {
        Datatype::FloatingPoint(it) => (Kind::Float, it.size(), it.byte_order()),
        Datatype::FixedPoint(it) => (
            if it.layout().signed() {
                Kind::Signed
            } else {
                Kind::Unsigned
            },
            it.size(),
            it.byte_order(),
        ),
        _ => return None,
    };
    let big_endian = match order {
        DatatypeByteOrder::LittleEndian => false,
        DatatypeByteOrder::BigEndian => true,
        _ => return None,
    };
    Some(Encoding {
        kind,
        size: size.get() as usize,
        big_endian,
    })
}
