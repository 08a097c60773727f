//! HDF5 files, and those of MATLAB 7.3, which are HDF5 with every shape reversed.

use std::collections::VecDeque;

use hdf5_pure::{Dataset, Datatype, DatatypeByteOrder, File};

use super::arrays::{self, Encoding, Entry, Kind, Numbers};
use super::matlab::not_numeric;
use super::{Request, Table, count_values, damaged, fault};
use crate::diagnostic::Result;

/// Groups may hold each other.
const MAX_GROUPS: usize = 10_000;
/// The bytes of a complex double.
const WIDEST: u64 = 16;

pub fn read(bytes: &[u8], matlab: bool, request: &Request) -> Result<Table> {
    let file = File::from_bytes(bytes.to_vec()).map_err(damaged)?;
    let (mut entries, mut datasets) = (Vec::new(), Vec::new());
    let mut pending = VecDeque::from([(String::new(), file.root())]);
    let mut groups = 0;
    while let Some((path, group)) = pending.pop_front() {
        for name in group.datasets().map_err(damaged)? {
            let dataset = group.dataset(&name).map_err(damaged)?;
            let shape = dataset.shape().map_err(damaged)?;
            let mut shape: Vec<usize> = shape.iter().map(|&length| length as usize).collect();
            if matlab {
                shape.reverse();
            }
            let name = format!("{path}{name}");
            entries.push(Entry { name, shape });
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
    arrays::read(request, &entries, |index| {
        load(&datasets[index], entries[index].shape.clone(), matlab)
    })
}

fn load(dataset: &Dataset, shape: Vec<usize>, matlab: bool) -> Result<Numbers> {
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
    let bytes = dataset.read_raw().map_err(damaged)?;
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
        plain => (part(plain, 0)?, Vec::new()),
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
