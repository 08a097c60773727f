//! Files that SciPy, NumPy and h5py wrote: see `tests/fixtures/arrays/README.md`.

use std::path::Path;

use hdf5_pure::AttrValue::{self, F32Array, F64, I16Array};

use super::*;
use crate::random::Random;

const FILES: [&str; 5] = ["numpy.npz", "v5.mat", "v7.mat", "v73.mat", "h5py.h5"];

fn fixture(name: &str) -> Vec<u8> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/arrays");
    std::fs::read(folder.join(name)).unwrap()
}

/// The values of an HDF5 array with these attributes.
fn unpacked<const N: usize>(stored: [i16; 3], attributes: [(&str, AttrValue); N]) -> Vec<f64> {
    let mut file = hdf5_pure::FileBuilder::new();
    file.create_dataset("x").with_i16_data(&[0, 1, 2]);
    let u = file.create_dataset("u").with_i16_data(&stored);
    for (name, value) in attributes {
        u.set_attr(name, value);
    }
    columns(file.finish().unwrap(), &xu()).remove(1)
}

fn everything() -> Request {
    request(&["t", "x"], &["u", "real(h)", "imag(h)"])
}

#[test]
fn every_format_gives_the_same_grid() {
    let u = [-1.0, 0.0, 2.0, 9.0, 10.0, 12.0];
    let expected = [
        [0.0, 0.0, 0.0, 10.0, 10.0, 10.0],
        [-1.0, 0.0, 2.0, -1.0, 0.0, 2.0],
        u,
        u,
        u.map(|u| -2.0 * u),
    ];
    for name in FILES {
        let mut request = everything();
        assert_eq!(columns(fixture(name), &request), expected, "{name}");
        request.axes = vec!["x".into(), "t".into()];
        assert_eq!(columns(fixture(name), &request), expected, "{name}");
    }
}

#[test]
fn arrays_of_the_wrong_kind_are_refused() {
    for name in FILES {
        refused(fixture(name), &request(&["t", "x"], &["h"]), "is complex");
        refused(fixture(name), &request(&["t", "x"], &["v"]), "no array for");
    }
    for name in FILES.iter().filter(|name| name.ends_with(".mat")) {
        let request = request(&["x"], &["note"]);
        refused(fixture(name), &request, "not a full array of numbers");
    }
}

#[test]
fn damage_never_panics() {
    let mut random = Random::new(1);
    for name in FILES {
        let whole = fixture(name);
        assert!(parse(&whole[..whole.len() / 2], &everything()).is_err());
        for _ in 0..200 {
            let mut bytes = whole.clone();
            bytes[random.below(whole.len())] ^= 1 << random.below(8);
            drop(parse(&bytes, &everything()));
        }
    }
}

/// Each file's first values follow its stated initial condition.
#[test]
fn published_matlab_files_have_their_layouts() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../shared/data/raissi");
    if !folder.exists() {
        return eprintln!("skipped: there is no {}", folder.display());
    }
    use std::f64::consts::PI;
    type Case = (&'static str, [&'static str; 2], usize, fn(f64) -> f64);
    let cases: [Case; 4] = [
        ("burgers_shock", ["t", "usol"], 25_600, |x| -(PI * x).sin()),
        ("AC", ["tt", "uu"], 102_912, |x| x * x * (PI * x).cos()),
        ("KdV", ["tt", "uu"], 102_912, |x| (PI * x).cos()),
        ("NLS", ["tt", "real(uu)"], 51_456, |x| 2.0 / x.cosh()),
    ];
    for (name, [time, field], count, initial) in cases {
        let mut request = request(&[time, "x"], &[field]);
        request.file = File::Path(folder.join(name).with_extension("mat"));
        let table = read(&request).unwrap();
        assert_eq!(table.count, count);
        let (at, values) = (&table.coordinates, table.values[0].as_ref().unwrap());
        for point in (0..count).filter(|&point| at[0][point] == 0.0) {
            assert!(
                (values[point] - initial(at[1][point])).abs() < 1e-9,
                "{name}"
            );
        }
    }
}

#[test]
fn netcdf_attributes_unpack_their_values() {
    let attributes = [
        ("scale_factor", F32Array(vec![0.25])),
        ("add_offset", F64(280.0)),
        ("_FillValue", I16Array(vec![-32767])),
    ];
    let read = unpacked([-2, -32767, 6], attributes);
    assert!(
        matches!(read[..], [279.5, gap, 281.5] if gap.is_nan()),
        "{read:?}"
    );
}

#[test]
fn the_default_fill_value_of_netcdf_is_missing() {
    let read = columns(fixture("masked.nc"), &request(&["t"], &["y"]));
    let gaps = read[1].iter().filter(|y| y.is_nan()).count();
    assert!(gaps > 0 && gaps < read[1].len());
    for (t, y) in read[0].iter().zip(&read[1]) {
        assert!(y.is_nan() || (y - (-2.0 * t).exp()).abs() < 1e-6);
    }
}

#[test]
fn values_outside_the_valid_range_are_missing() {
    for (name, attribute, expected) in [
        ("valid_range", I16Array(vec![0, 6]), [true, false, true]),
        (
            "valid_range",
            F32Array(vec![0.0, 4.0]),
            [true, false, false],
        ),
        ("valid_min", I16Array(vec![7]), [true, true, false]),
        ("valid_max", I16Array(vec![6]), [false, false, true]),
        ("_Netcdf4Dimid", I16Array(vec![0]), [true, false, false]),
        ("plain_hdf5", I16Array(vec![0]), [false; 3]),
    ] {
        let attributes = [("scale_factor", F64(0.5)), (name, attribute)];
        let read = unpacked([-32767, 6, 8], attributes);
        assert!(read.iter().map(|u| u.is_nan()).eq(expected), "{name}");
    }
}
