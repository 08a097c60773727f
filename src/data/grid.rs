//! Arrays to points: scattered if all have one shape, else a grid over the coordinates' vectors.

use super::{Records, Request, count_values, fault};
use crate::diagnostic::Result;

/// Values in row-major order. Axes of length 1 are left out, so a column is a vector.
pub struct Array {
    pub shape: Vec<usize>,
    pub values: Vec<f64>,
    /// The dimension along each axis, if the file names them.
    pub dimensions: Vec<i64>,
}

impl Array {
    pub fn scalar(value: f64) -> Self {
        Self {
            shape: Vec::new(),
            values: vec![value],
            dimensions: Vec::new(),
        }
    }
}

/// Lists `values` in row-major order over `shape`, where axis `i` advances by `strides[i]`.
pub fn gather(values: &[f64], shape: &[usize], strides: &[usize]) -> Vec<f64> {
    let element = |mut point: usize| {
        let mut index = 0;
        for (length, stride) in shape.iter().zip(strides).rev() {
            index += point % length * stride;
            point /= length;
        }
        values[index]
    };
    (0..shape.iter().product()).map(element).collect()
}

pub fn refuse_axes(request: &Request) -> Result<()> {
    if request.axes.is_empty() {
        return Ok(());
    }
    Err(fault("`axes` is for gridded arrays, but this file lists its points").help("remove `axes`"))
}

/// `shapes` are those of all arrays in the file. Where no values are asked for, they tell a square
/// grid from a list of points.
pub fn tabulate(
    request: &Request,
    coordinates: Vec<Array>,
    values: Vec<Option<Array>>,
    shapes: &[Vec<usize>],
) -> Result<Records> {
    let mut varying = Vec::from_iter(0..coordinates.len());
    varying.retain(|&c| !coordinates[c].shape.is_empty());
    let length = |&c: &usize| coordinates[c].values.len();
    let lengths: Vec<usize> = varying.iter().map(length).collect();
    let vectors = varying.iter().all(|&c| coordinates[c].shape.len() == 1);
    let shape = varying
        .first()
        .map_or(Vec::new(), |&c| coordinates[c].shape.clone());
    let one_shape = varying.iter().all(|&c| coordinates[c].shape == shape)
        && values.iter().flatten().all(|array| array.shape == shape);
    let holds_grid = request.values.is_empty() && shapes.contains(&lengths);
    let columns = coordinates.len() + values.len();

    if one_shape && !(vectors && (holds_grid || varying.len() < 2)) {
        refuse_axes(request)?;
        let count = shape.iter().product();
        count_values([count, columns])?;
        let spread = |array: Array| match array.shape.is_empty() {
            true => array.values.repeat(count),
            false => array.values,
        };
        return Ok(Records {
            count,
            coordinates: coordinates.into_iter().map(spread).collect(),
            values: values.into_iter().map(|array| array.map(spread)).collect(),
            ..Records::default()
        });
    }

    let mismatch = || {
        let named = request.coordinates.iter().zip(coordinates.iter().map(Some));
        let named = named.chain(request.values.iter().zip(values.iter().map(Option::as_ref)));
        let shapes: Vec<String> = named
            .filter_map(|(name, array)| Some(format!("`{name}` is {}", describe(&array?.shape))))
            .collect();
        fault(format!("the arrays do not fit together: {}", shapes.join(", "))).help(
            "give all arrays one shape, or give each coordinate as a vector and each field one axis for each",
        )
    };
    if !vectors {
        return Err(mismatch());
    }
    count_values(lengths.iter().copied().chain([columns]))?;
    let spread = |array: &Array, stride: &dyn Fn(&usize) -> usize| {
        let strides: Vec<usize> = varying.iter().map(stride).collect();
        gather(&array.values, &lengths, &strides)
    };
    let mut table = Records {
        count: lengths.iter().product(),
        ..Records::default()
    };
    for (coordinate, array) in coordinates.iter().enumerate() {
        let column = spread(array, &|&c| usize::from(c == coordinate));
        table.coordinates.push(column);
    }
    for (value, (name, array)) in request.values.iter().zip(&values).enumerate() {
        let Some(array) = array else {
            table.values.push(None);
            continue;
        };
        let mut own = varying.clone();
        if array.shape.len() < own.len() {
            own.retain(|&c| !request.lacks(value, c));
        }
        let names: Vec<&String> = own.iter().map(|&c| &request.coordinates[c]).collect();
        let sizes: Vec<usize> = own.iter().map(length).collect();
        if sorted(&array.shape) != sorted(&sizes) {
            return Err(mismatch());
        }
        let named = |&c: &usize| {
            let axis = array
                .dimensions
                .iter()
                .position(|it| Some(it) == coordinates[c].dimensions.first())?;
            (array.shape[axis] == length(&c)).then_some(axis)
        };
        let is_order = |axes: &Vec<usize>| {
            request.axes.is_empty() && sorted(axes).into_iter().eq(0..axes.len())
        };
        let axes = match own
            .iter()
            .map(named)
            .collect::<Option<_>>()
            .filter(is_order)
        {
            Some(axes) => axes,
            None => match_axes(request, name, &array.shape, &names, &sizes)?,
        };
        let stride = |coordinate: &usize| match own.iter().position(|c| c == coordinate) {
            Some(place) => array.shape[axes[place] + 1..].iter().product(),
            None => 0,
        };
        table.values.push(Some(spread(array, &stride)));
    }
    Ok(table)
}

/// The axis of the array `field` along which each of the coordinates `names` runs.
fn match_axes(
    request: &Request,
    field: &str,
    shape: &[usize],
    names: &[&String],
    lengths: &[usize],
) -> Result<Vec<usize>> {
    let mut stated = Vec::from_iter(&request.axes);
    stated.retain(|axis| names.contains(axis));
    let size = describe(shape);
    let mut axes = Vec::new();
    for (index, (name, &length)) in names.iter().zip(lengths).enumerate() {
        let axis = if request.axes.is_empty() {
            if let Some(twin) = lengths[..index].iter().position(|&other| other == length) {
                let all: Vec<&str> = names.iter().map(|name| name.as_str()).collect();
                return Err(fault(format!(
                    "`{}` and `{name}` both have {length} values, so the axes of `{field}` ({size}) could be either",
                    names[twin]
                ))
                .help(format!("state their order, as in `{{ axes = [{}] }}`", all.join(", "))));
            }
            shape.iter().position(|&other| other == length)
        } else {
            stated.iter().position(|axis| axis == name)
        };
        axes.push(axis.filter(|&axis| shape.get(axis) == Some(&length)).ok_or_else(|| {
            let axes = request.axes.join(", ");
            fault(format!(
                "`axes = [{axes}]` does not fit: `{field}` is {size}, and `{name}` has {length} values"
            ))
        })?);
    }
    Ok(axes)
}

fn sorted(lengths: &[usize]) -> Vec<usize> {
    let mut lengths = lengths.to_vec();
    lengths.sort_unstable();
    lengths
}

pub fn describe(shape: &[usize]) -> String {
    match shape {
        [] => "one number".to_string(),
        [length] => format!("{length} long"),
        _ => shape
            .iter()
            .map(usize::to_string)
            .collect::<Vec<_>>()
            .join(" × "),
    }
}
