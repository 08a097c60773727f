//! Model files and checkpoints that are cut, changed, foreign or at odds with themselves.

use safetensors::SafeTensors;
use serde_json::{Value, json};

use crate::support::*;

const EVAL: &str = "eval run/checkpoint.safetensors --grid 2";

/// Both commands refuse a checkpoint of these bytes with these words, and leave it alone.
#[track_caller]
fn refused(folder: &Folder, bytes: &[u8], words: &str) {
    folder.write(CHECKPOINT, bytes);
    for line in [EVAL, "resume run --stored-spec"] {
        folder.ends(1, line).says(CHECKPOINT).says(words);
    }
    assert!(folder.read(CHECKPOINT) == bytes);
}

fn split(file: &[u8]) -> (Value, &[u8]) {
    let length = u64::from_le_bytes(file[..8].try_into().unwrap());
    let (header, data) = file[8..].split_at(length as usize);
    (serde_json::from_slice(header).unwrap(), data)
}

fn join(header: &Value, data: &[u8]) -> Vec<u8> {
    let header = header.to_string().into_bytes();
    [&(header.len() as u64).to_le_bytes(), &header[..], data].concat()
}

/// The file with another value in its description, and the checksum that `docs/training.md` defines.
fn forged(file: &[u8], pointer: &str, value: Value) -> Vec<u8> {
    let (mut header, data) = split(file);
    let metadata = &mut header["__metadata__"];
    let mut description: Value = serde_json::from_str(metadata["pdec"].as_str().unwrap()).unwrap();
    *description.pointer_mut(pointer).expect(pointer) = value;

    let mut hasher = crc32fast::Hasher::new();
    hasher.update(description.to_string().as_bytes());
    let mut tensors = SafeTensors::deserialize(file).unwrap().tensors();
    tensors.sort_by(|a, b| a.0.cmp(&b.0));
    for (name, tensor) in tensors {
        hasher.update(format!("{name}{}", tensor.dtype()).as_bytes());
        for &length in tensor.shape() {
            hasher.update(&(length as u64).to_le_bytes());
        }
        hasher.update(tensor.data());
    }
    metadata["pdec"] = description.to_string().into();
    metadata["checksum"] = format!("{:08x}", hasher.finalize()).into();
    join(&header, data)
}

#[test]
fn the_message_says_what_is_wrong_with_a_file() {
    let (folder, mut dice) = (Folder::trained(), Dice(1));
    let good = folder.read(CHECKPOINT);
    let (mut header, data) = split(&good);
    let data_start = good.len() - data.len();
    refused(&folder, b"", "empty");
    for length in [3, 8, dice.below(data_start), data_start, good.len() - 1] {
        refused(
            &folder,
            &good[..length],
            &format!("its length is {length} bytes"),
        );
    }
    refused(&folder, &[&good[..], b"\n"].concat(), "trailing bytes");

    let flipped = |at: usize| {
        let mut bytes = good.clone();
        bytes[at] ^= 0x10;
        bytes
    };
    for at in (0..9).chain([(); 8].map(|()| dice.below(data_start))) {
        refused(&folder, &flipped(at), "damaged");
    }
    refused(
        &folder,
        &flipped(data_start + dice.below(data.len())),
        "checksum",
    );

    // A later format may have tensors that this one cannot even list.
    header["__metadata__"]["format_version"] = "99".into();
    refused(&folder, &join(&header, b""), "format version 99");
    header["__metadata__"]["format_version"] = "1".into();
    refused(&folder, &join(&header, data), "format version is not");
    header["__metadata__"] = json!({"format": "pt"});
    refused(&folder, &join(&header, data), "not a model file");
    refused(&folder, DECAY.as_bytes(), "not a model file");
    refused(
        &folder,
        &folder.read("run/solution.png"),
        "not a model file",
    );

    let model = folder.read(MODEL);
    folder.write(CHECKPOINT, &model);
    folder.ends(1, "resume run").says("no training state");
    folder.write(MODEL, &model[..model.len() - 1]);
    folder
        .ends(1, "eval run --grid 2")
        .says(MODEL)
        .says("length");
}

#[test]
fn a_file_that_contradicts_itself_is_refused() {
    let folder = Folder::trained();
    let (good, huge) = (folder.read(CHECKPOINT), json!(1u64 << 62));
    folder.write(CHECKPOINT, forged(&good, "/spec/name", json!("b.pde")));
    folder.ends(0, EVAL);

    for (pointer, value) in [
        ("/blocks/0/rows", huge.clone()),
        ("/blocks/1/offset", json!(0)),
        ("/layers/1/Dense/input", json!(7)),
        ("/layers/1/Dense/matrix", json!(2)),
        ("/layers", json!([])),
        ("/features/0/Scaled", json!(5)),
        ("/fields/0", json!(1)),
        ("/frequencies", json!([1.0])),
        ("/design/depth", huge.clone()),
        ("/design/width", huge.clone()),
    ] {
        let pointer = format!("/windows/0/ansatz/networks/0{pointer}");
        refused(&folder, &forged(&good, &pointer, value), "not fit");
    }
    for (pointer, value, words) in [
        ("/windows", json!([]), "contradicts"),
        ("/windows/0/ansatz/scales", json!([]), "not fit"),
        ("/windows/0/until", json!(-1), "not fit"),
        (
            "/spec/text",
            json!(format!("{DECAY}field v\nequation v = u")),
            "not fit",
        ),
        ("/state/position/stage", json!(1), "contradicts"),
        ("/state/position/start/steps", json!(9), "contradicts"),
        ("/state/position/now/steps", json!(u64::MAX), "contradicts"),
        ("/settings/threads", huge, "out of range"),
    ] {
        refused(&folder, &forged(&good, pointer, value), words);
    }
}

#[test]
fn a_hard_condition_is_scaled_by_its_stored_peak() {
    let folder =
        Folder::with("space x in [0, 1]\nfield u\nequation u_xx = 2\nboundary u = 0 { hard }");
    folder.ends(0, &format!("{TINY} --steps 1 --out run"));
    let good = folder.read(MODEL);
    let metadata = &split(&good).0["__metadata__"];
    assert_eq!(metadata["format_version"], "3");
    let description: Value = serde_json::from_str(metadata["pdec"].as_str().unwrap()).unwrap();
    let pointer = "/spec/peaks/field1.envelope";
    let peak = description.pointer(pointer).unwrap().as_f64().unwrap();
    let value = |run: &str| {
        let said = folder.ends(0, &format!("eval {run} --fix x=0.3 --json"));
        said.json()["columns"]["u"][0].as_f64().unwrap()
    };

    // With data of zero, the field is the network times the envelope, divided by its peak.
    let whole = value("run");
    for file in [MODEL, CHECKPOINT] {
        folder.write(file, forged(&folder.read(file), pointer, json!(2.0 * peak)));
    }
    let is_halved = |run| (value(run) / whole - 0.5).abs() < 1e-12;
    assert!(is_halved(MODEL));
    // `resume` writes a damaged model again from the checkpoint.
    folder.write(MODEL, "");
    folder.ends(0, "resume run");
    assert!(is_halved(MODEL));

    for wrong in [0.0, -peak] {
        let forged = forged(&folder.read(CHECKPOINT), pointer, json!(wrong));
        refused(&folder, &forged, "not fit");
    }
}
