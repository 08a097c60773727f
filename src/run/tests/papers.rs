//! The papers' settings, as a run resolves them.

use std::fs;
use std::path::Path;

use serde_json::Value;

use crate::diagnostic::Source;
use crate::plan::Plan;
use crate::problem::{self, LoadOptions};
use crate::settings::Overrides;

/// Each value of `stated` is in `resolved`.
fn assert_within(stated: &Value, resolved: &Value, place: &str) {
    match stated {
        Value::Object(entries) => (entries.iter()).for_each(|(key, value)| {
            assert_within(value, &resolved[key], &format!("{place} {key}"))
        }),
        Value::Number(number) => assert_eq!(number.as_f64(), resolved.as_f64(), "{place}"),
        Value::Bool(false) if resolved.is_null() => {}
        _ => assert_eq!(stated, resolved, "{place}"),
    }
}

#[test]
fn each_file_applies_to_its_spec() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let options = LoadOptions {
        folder: root.join("specs"),
        ..LoadOptions::default()
    };
    let mut count = 0;
    for file in root.join("examples/papers").read_dir().unwrap() {
        let file = file.unwrap();
        let name = file.file_name().into_string().unwrap();
        // The others serve the sweeps, for any spec.
        if !(name.ends_with(".yaml") && name.contains('_')) {
            continue;
        }
        let text = fs::read_to_string(file.path()).unwrap();
        let spec = text.split_whitespace().nth(3).unwrap();
        assert!(name.ends_with(&format!("_{spec}.yaml")), "{name}");
        let spec = fs::read_to_string(options.folder.join(spec).with_extension("pde")).unwrap();
        let problem = problem::load(&Source::new("a.pde", spec), &options).unwrap();
        let mut settings = problem.settings.clone();
        let overrides = Overrides::from_yaml(&Source::new(&name, &text)).unwrap();
        overrides.apply(&mut settings).unwrap();

        let resolved = Plan::new(&problem, &settings).unwrap().settings;
        let resolved = serde_json::to_value(resolved).unwrap();
        let stated: Value = serde_yaml::from_str(&text).unwrap();
        assert_within(&stated["network"], &resolved["network"], &name);
        assert_within(&stated["train"], &resolved["train"][0], &name);
        assert_within(&stated["terms"], &resolved["terms"], &name);
        assert!(resolved["network"]["sines"].is_null(), "{name}");
        count += 1;
    }
    assert_eq!(count, 9);
}
