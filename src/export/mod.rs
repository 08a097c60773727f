//! A trained model as a stand-alone ONNX model.
//!
//! No architecture is written again here: `pass` translates the Program that `eval` runs.

mod builder;
mod functions;
mod pass;
mod patches;
mod piecewise;
mod proto;
mod special;
#[cfg(test)]
mod tests;
mod value;

use candle_core::DType;
use prost::Message;
use serde_json::{Map, json};

use crate::diagnostic::{Diagnostic, Result};
use crate::geometry::Coordinate;
use crate::model::Model;
use crate::settings::Precision;
use builder::{Builder, Kind};
use value::{Value, partition_point};

/// Those of ONNX 1.8, from 2020.
pub const OPSET: i64 = 13;
const IR_VERSION: i64 = 7;
/// Protocol buffers read no longer message.
const MAX_BYTES: usize = i32::MAX as usize;

/// The file's bytes. The model has an input vector for each coordinate, and an output for each field.
pub fn onnx(model: &Model, precision: Precision) -> Result<Vec<u8>> {
    let weights: usize = model.windows().iter().map(|own| own.ansatz.size()).sum();
    let bytes = if precision == Precision::F64 { 8 } else { 4 };
    check_size(weights.saturating_mul(bytes), precision)?;

    let builder = Builder::new(precision);
    let axes = model.problem.coordinates.iter();
    let coordinates: Vec<Value> = axes.map(|axis| builder.input(&axis.name)).collect();
    let names = model.problem.fields.iter().map(|field| field.name.as_str());
    let outputs: Vec<_> = names.zip(fields(model, &coordinates)?).collect();
    let file = proto::ModelProto {
        ir_version: IR_VERSION,
        producer_name: "pdec".to_owned(),
        producer_version: env!("CARGO_PKG_VERSION").to_owned(),
        graph: builder.finish("solution", &outputs)?,
        opset_import: vec![proto::OperatorSet {
            domain: String::new(),
            version: OPSET,
        }],
        metadata_props: metadata(model),
    };
    check_size(file.encoded_len(), precision)?;
    Ok(file.encode_to_vec())
}

/// Each window takes only its own points, so their number does not multiply the cost.
fn fields<'a>(model: &Model, coordinates: &[Value<'a>]) -> Result<Vec<Value<'a>>> {
    let windows = model.windows();
    let within = |index: usize, coordinates: &[Value<'a>]| {
        let (window, problem) = (&windows[index], model.problem_of(index));
        let weights = window.weights.to_dtype(DType::F64)?.to_vec1::<f64>()?;
        match &window.ansatz.patches {
            Some(patches) => {
                pass::fields_on_patches(&problem, &window.ansatz, patches, &weights, coordinates)
            }
            None => pass::fields(&problem, &window.ansatz, &weights, coordinates),
        }
    };
    if windows.len() == 1 {
        return within(0, coordinates);
    }
    let (time, builder) = (coordinates[0], coordinates[0].builder);
    let earlier = windows[..windows.len() - 1].iter();
    let ends: Vec<f64> = earlier
        .map(|own| own.until.unwrap_or(f64::INFINITY))
        .collect();
    let owner = partition_point(builder, &ends, |end| end.less(time));
    let owner = builder.node("Squeeze", &[owner, builder.indices(&[0])], Kind::Index, 1);
    // Every entry is overwritten.
    let mut fields = vec![time; model.problem.fields.len()];
    for index in 0..windows.len() {
        let members = builder.node("NonZero", &[owner.equals(index as f64)], Kind::Index, 1);
        let pick =
            |&row: &Value<'a>| builder.node("GatherElements", &[row, members], Kind::Real, 1);
        let own: Vec<Value> = coordinates.iter().map(pick).collect();
        for (field, values) in fields.iter_mut().zip(within(index, &own)?) {
            *field = builder.node("ScatterElements", &[*field, members, values], Kind::Real, 1);
        }
    }
    Ok(fields)
}

fn metadata(model: &Model) -> Vec<proto::Entry> {
    let interval = |axis: &Coordinate| {
        let Coordinate {
            name,
            lo,
            hi,
            periodic,
            ..
        } = axis;
        json!({ "name": name, "lo": lo, "hi": hi, "periodic": periodic })
    };
    let coordinates: Vec<_> = model.problem.coordinates.iter().map(interval).collect();
    let set = (model.spec.set.iter()).map(|(name, value)| (name.clone(), json!(value)));
    let entries = [
        ("spec", model.spec.text.clone()),
        ("set", json!(set.collect::<Map<_, _>>()).to_string()),
        ("coordinates", json!(coordinates).to_string()),
    ];
    let entry = |(key, value): (&str, String)| proto::Entry {
        key: key.to_owned(),
        value,
    };
    entries.map(entry).into()
}

fn check_size(bytes: usize, precision: Precision) -> Result<()> {
    if bytes <= MAX_BYTES {
        return Ok(());
    }
    let message = format!("this model takes {bytes} bytes; the limit of an ONNX file is 2 GB");
    Err(Diagnostic::error("limit", message).help(match precision {
        Precision::F64 => "`--precision f32` halves it",
        Precision::F32 => "train a smaller network, or fewer windows",
    }))
}
