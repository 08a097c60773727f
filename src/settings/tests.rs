use super::*;

fn overrides(yaml: &str) -> Result<Overrides> {
    Overrides::new(yaml::parse(yaml)?)
}

/// The settings after each layer in turn.
fn layered(layers: &[&str]) -> Result<Settings> {
    let mut settings = Settings::default();
    for layer in layers {
        overrides(layer)?.apply(&mut settings)?;
    }
    Ok(settings)
}

/// Checks an error's wording, and the text that it points at.
#[track_caller]
fn refused(yaml: &str, place: &str, words: &str) {
    let error = layered(&[yaml]).unwrap_err();
    let said = format!(
        "{} {}",
        error.message,
        error.help.clone().unwrap_or_default()
    );
    assert!(said.contains(words), "{said}");
    assert_eq!(
        error.span.map_or("", |span| &yaml[span.start..span.end]),
        place
    );
}

const TWO_STAGES: &str = "train:
  - {optimizer: adam, steps: 300, lr: 0.01}
  - {optimizer: muon, steps: 100, momentum: 0.9}";

#[test]
fn a_misspelling_gets_the_nearest_name() {
    refused(
        "# widht: 1\nnetwork: {widht: 3}",
        "widht",
        "did you mean `width`?",
    );
    refused("optimizer: adma", "optimizer", "did you mean `adam`?");
    refused("network: pirat", "network", "did you mean `pirate`?");
}

#[test]
fn a_bad_value_is_named_with_what_was_expected() {
    refused(
        "width: 2.5",
        "width",
        "a whole number from 1 to 2^53, not 2.5",
    );
    refused("steps: 0", "steps", "not 0");
    refused("lr: .nan", "lr", "a positive number, not NaN");
    refused("lr: .inf", "lr", "a positive number");
    refused("time: soon", "time", "a positive time");
    refused(
        "points: 100000001",
        "points",
        "limit of 100000000, not 100000001",
    );
    refused(
        "train: {optimizer: adam, betas: [0.9, 1]}",
        "betas",
        "below 1",
    );
    refused("seed: 1\nseed: 2", "seed", "given twice");
    refused(
        "network: {kind: pirate, depth: 2, blocks: 3}",
        "network",
        "given twice",
    );
}

#[test]
fn an_option_that_nothing_reads_is_an_error() {
    refused(
        "train: {optimizer: adam, momentum: 0.9}",
        "momentum",
        "`adam` does not use",
    );
    refused(
        "network: {kind: mlp, blocks: 2}",
        "blocks",
        "only the network `pirate`",
    );
    refused(
        "network: {kind: pirate, fourier: {features: 5}}",
        "features",
        "does not use",
    );
}

#[test]
fn a_device_is_a_word_or_a_numbered_gpu() {
    for bad in ["gpu", "cuda:", "cuda:-1", "cuda:x", "1"] {
        refused(&format!("device: \"{bad}\""), "device", "`cuda:N`");
    }
}

#[test]
fn optimizer_keeps_only_its_own_stage() {
    let kept = layered(&[TWO_STAGES, "optimizer: muon"]).unwrap().stages;
    assert_eq!(
        (kept.len(), kept[0].steps, kept[0].momentum),
        (1, Some(100), Some(0.9))
    );
    let fresh = layered(&[TWO_STAGES, "optimizer: scaled-muon"])
        .unwrap()
        .stages;
    assert_eq!(
        fresh,
        [Stage {
            optimizer: Optimizer::ScaledMuon,
            ..Stage::default()
        }]
    );
}

#[test]
fn a_stage_may_be_a_name_alone() {
    let named = layered(&["train: [adam, muon]"]).unwrap();
    let spelt = layered(&["train: [{optimizer: adam}, {optimizer: muon}]"]).unwrap();
    assert_eq!(named, spelt);
}

#[test]
fn steps_are_shared_in_proportion() {
    let steps = |layer| -> Vec<_> {
        let stages = layered(&[TWO_STAGES, layer]).unwrap().stages;
        stages.iter().filter_map(|stage| stage.steps).collect()
    };
    assert_eq!(steps("steps: 40"), [30, 10]);
    assert_eq!(steps("steps: 7"), [5, 2]);
    assert_eq!(steps("steps: 1"), [1]);
}

#[test]
fn another_network_drops_the_options() {
    let spec = "network: {kind: pirate, width: 64, blocks: 2, fourier: {scale: 2}}";
    let same = layered(&[spec, "{network: pirate, depth: 5}"])
        .unwrap()
        .network;
    assert_eq!(
        (same.width, same.depth, same.fourier.is_some()),
        (Some(64), Some(5), true)
    );
    let other = layered(&[spec, "network: mlp"]).unwrap().network;
    assert_eq!(
        other,
        NetworkSettings {
            kind: Some(NetworkKind::Mlp),
            ..Default::default()
        }
    );
}

#[test]
fn times_take_units() {
    for (text, seconds) in [("90", 90.0), ("90s", 90.0), ("1.5m", 90.0), ("500ms", 0.5)] {
        assert_eq!(
            layered(&[&format!("time: {text}")]).unwrap().time,
            Some(seconds)
        );
    }
}

#[test]
fn written_settings_read_back_the_same() {
    let rest = "{network: {kind: mlp, fourier: true}, seed: 18446744073709551615, time: 2m,
        set: {nu: 0.1, c: 2*pi}, terms: {initial: {points: 7, sampler: lhs}}}";
    let settings = layered(&[TWO_STAGES, rest]).unwrap();
    assert_eq!(layered(&[&settings.to_yaml().unwrap()]).unwrap(), settings);
    let json = serde_json::to_string(&settings).unwrap();
    assert_eq!(serde_json::from_str::<Settings>(&json).unwrap(), settings);
    assert_eq!(layered(&["# nothing"]).unwrap(), Settings::default());
}

#[test]
fn yaml_past_the_limits_is_refused() {
    let aliases = format!("a: &a {}\nb: [{}]", "x".repeat(1 << 20), "*a, ".repeat(20));
    assert!(overrides(&aliases).unwrap_err().message.contains("16 MiB"));
    assert!(
        overrides(&"[".repeat(200))
            .unwrap_err()
            .message
            .contains("128")
    );
}
