//! A trained model as a stand-alone ONNX model.
//!
//! No architecture is written again here: `pass` translates the Program that `eval` runs.

mod builder;
mod functions;
mod outputs;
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
use crate::problem::Problem;
use crate::settings::Precision;
use crate::symbolic::{Derivative, Expr};
use builder::{Builder, Kind};
use value::{Value, partition_point};

/// Those of ONNX 1.8, from 2020.
pub const OPSET: i64 = 13;
const IR_VERSION: i64 = 7;
/// Protocol buffers read no longer message.
const MAX_BYTES: usize = i32::MAX as usize;

pub struct Exported {
    pub bytes: Vec<u8>,
    pub outputs: Vec<String>,
    /// About the spec's outputs that are left out.
    pub warnings: Vec<Diagnostic>,
}

/// The model has an input vector for each coordinate, and an output for each field and each of the spec's outputs.
pub fn onnx(model: &mut Model, precision: Precision) -> Result<Exported> {
    let weights: usize = model.windows().iter().map(|own| own.ansatz.size()).sum();
    let bytes = if precision == Precision::F64 { 8 } else { 4 };
    check_size(weights.saturating_mul(bytes), precision)?;

    let builder = Builder::new(precision);
    let axes = model.problem.coordinates.iter();
    let mut coordinates: Vec<Value> = axes.map(|axis| builder.input(&axis.name)).collect();
    if let Some(inverse) = model.problem.inverse_chart() {
        coordinates = values(model, inverse, &coordinates)?;
    }
    let (problem, mut warnings) = (&mut model.problem, Vec::new());
    let mut names = Vec::from_iter(problem.fields.iter().map(|field| field.name.clone()));
    let mut expressions = Vec::from_iter(
        (0..names.len()).map(|field| problem.graph.field(field, Derivative::default())),
    );
    for output in problem.outputs.clone() {
        match outputs::local(model, output.expr)
            .and_then(|e| values(model, &[e], &coordinates).map(|_| e))
        {
            Ok(e) => {
                names.push(output.name);
                expressions.push(e);
            }
            Err(error) => warnings.push(
                Diagnostic::warning(
                    "export",
                    format!("`{}` is left out: {}", output.name, error.message),
                )
                .at(output.span)
                .help("`pdec eval` gives its values"),
            ),
        }
    }
    let rows = values(model, &expressions, &coordinates)?
        .into_iter()
        .zip(expressions);
    let rows = Vec::from_iter(
        rows.map(|(row, e)| within_intervals(&mut model.problem, (row, e), &coordinates)),
    );
    let outputs = Vec::from_iter(names.iter().map(String::as_str).zip(rows));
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
    Ok(Exported {
        bytes: file.encode_to_vec(),
        outputs: names,
        warnings,
    })
}

/// NaN wherever a coordinate that an expression reads is outside its interval.
fn within_intervals<'a>(
    problem: &mut Problem,
    (row, e): (Value<'a>, Expr),
    coordinates: &[Value<'a>],
) -> Value<'a> {
    let axes = problem
        .axes_of(e)
        .into_iter()
        .filter(|&axis| !problem.coordinates[axis].periodic);
    axes.fold(row.spread(1, coordinates[0]), |row, axis| {
        let own = &problem.coordinates[axis];
        let distance = (coordinates[axis] - (own.lo + own.hi) / 2.0).abs();
        distance
            .at_most((own.hi - own.lo) / 2.0 + own.tolerance())
            .select(row, f64::NAN)
    })
}

/// Each window takes only its own points, so their number does not multiply the cost.
fn values<'a>(
    model: &Model,
    expressions: &[Expr],
    coordinates: &[Value<'a>],
) -> Result<Vec<Value<'a>>> {
    let windows = model.windows();
    let within = |index: usize, coordinates: &[Value<'a>]| {
        let (window, problem) = (&windows[index], model.problem_of(index));
        let weights = window.weights.to_dtype(DType::F64)?.to_vec1::<f64>()?;
        match &window.ansatz.patches {
            Some(patches) => pass::on_patches(
                (&problem, expressions),
                &window.ansatz,
                patches,
                &weights,
                coordinates,
            ),
            None => pass::on_networks(
                (&problem, expressions),
                &window.ansatz,
                &weights,
                coordinates,
            ),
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
    let mut fields = vec![time; expressions.len()];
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
    let interval = |(index, axis): (usize, &Coordinate)| {
        let [lo, hi] =
            [axis.lo, axis.hi].map(|end| (!model.problem.is_far(index, end)).then_some(end));
        json!({ "name": axis.name, "lo": lo, "hi": hi, "periodic": axis.periodic })
    };
    let coordinates: Vec<_> = model
        .problem
        .coordinates
        .iter()
        .enumerate()
        .map(interval)
        .collect();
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
