//! The formulas fold on numbers, which tests them without a runtime. `tests/outside` uses one.

use std::path::Path;

use prost::Message;

use super::builder::Builder;
use super::value::partition_point;
use super::{MAX_BYTES, check_size, functions, onnx, proto};
use crate::settings::Precision;
use crate::symbolic::{Binary, Unary};

fn arguments() -> Vec<f64> {
    let sizes = [
        1e-30, 1e-10, 1e-4, 0.3, 0.5, 0.99, 1.0, 2.7, 5.9, 6.0, 11.3, 25.1, 44.4, 160.2, 600.3,
    ];
    let both = sizes.into_iter().flat_map(|size| [size, -size]);
    both.chain([0.0, f64::NAN]).collect()
}

/// Relative to the true value, or to `floor` for a function that passes through zero.
fn assert_close(found: Option<f64>, truth: f64, floor: f64, what: &str) {
    let found = found.unwrap();
    let close = (found - truth).abs() <= 3e-13 * truth.abs().max(floor);
    let same = found == truth || (found.is_nan() && truth.is_nan());
    assert!(
        same || (close && truth.is_finite()),
        "{what} is {truth:e}, not {found:e}"
    );
}

#[test]
fn functions_of_one_argument_keep_their_digits() {
    let builder = Builder::new(Precision::F64);
    for function in Unary::FUNCTIONS
        .into_iter()
        .chain([Unary::Gamma, Unary::Not])
    {
        for x in arguments() {
            let found = functions::unary(function, builder.number(x)).number();
            assert_close(found, function.eval(x), 0.0, &format!("{function:?}({x})"));
        }
    }
}

#[test]
fn functions_of_two_arguments_agree_at_zeros_and_ties() {
    use Binary::{And, Atan2, Less, LessEqual, Max, Min, Mod, Or, Pow};
    let builder = Builder::new(Precision::F64);
    let numbers = [0.0, -0.0, 0.5, -2.5, 3.0, -3.0, f64::INFINITY, f64::NAN];
    for function in [Pow, Atan2, Min, Max, Mod, Less, LessEqual, And, Or] {
        for (a, b) in numbers.into_iter().flat_map(|a| numbers.map(|b| (a, b))) {
            let found = functions::binary(function, builder.number(a), builder.number(b));
            let what = format!("{function:?}({a}, {b})");
            assert_close(found.unwrap().number(), function.eval(a, b), 0.0, &what);
        }
    }
}

#[test]
fn functions_with_an_order_hold_near_and_far() {
    use Binary::{BesselI, BesselJ, BesselK, BesselY, Polygamma};
    let builder = Builder::new(Precision::F64);
    for function in [BesselJ, BesselY, BesselI, BesselK, Polygamma] {
        for order in [0.0, 1.0, 6.0] {
            let xs = [1e-12, 1e-3, 0.7, -0.7, -3.2, 9.1, 39.0, 52.5, 160.2];
            for x in xs.into_iter().chain((function != Polygamma).then_some(0.0)) {
                let found = functions::binary(function, builder.number(order), builder.number(x));
                let waves = matches!(function, BesselJ | BesselY) && x > order;
                let (floor, what) = (
                    0.05 * f64::from(waves),
                    format!("{function:?}({order}, {x})"),
                );
                assert_close(
                    found.unwrap().number(),
                    function.eval(order, x),
                    floor,
                    &what,
                );
            }
        }
    }
}

#[test]
fn bisection_counts_the_entries_that_pass() {
    let builder = Builder::new(Precision::F64);
    for length in 0..10 {
        let sorted: Vec<f64> = (0..length).map(f64::from).collect();
        for x in [-1.0, 0.0, 2.0, 3.5, 7.0, f64::INFINITY, f64::NAN] {
            let found = partition_point(&builder, &sorted, |entry| entry.at_most(x));
            let count = sorted.partition_point(|&entry| entry <= x);
            assert_eq!(found.number(), Some(count as f64), "{x} in {sorted:?}");
        }
    }
}

#[test]
fn a_stored_model_keeps_its_names_and_its_spec() {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/format2.safetensors");
    let mut model = crate::run::load_model(&path).unwrap();
    let bytes = onnx(&mut model, Precision::F64).unwrap().bytes;
    let file = proto::ModelProto::decode(&bytes[..]).unwrap();
    let (inputs, outputs) = (file.graph.input.iter(), file.graph.output.iter());
    let (axes, fields) = (
        model.problem.coordinates.iter(),
        model.problem.fields.iter(),
    );
    assert!(inputs.map(|own| &own.name).eq(axes.map(|own| &own.name)));
    assert!(outputs.map(|own| &own.name).eq(fields.map(|own| &own.name)));
    assert_eq!(file.metadata_props[0].value, model.spec.text);
}

#[test]
fn a_model_past_two_gigabytes_is_refused() {
    assert!(check_size(MAX_BYTES, Precision::F64).is_ok());
    let error = check_size(MAX_BYTES + 1, Precision::F64).unwrap_err();
    assert!(error.message.contains("2 GB"), "{}", error.message);
}
