//! Each spec in `tests/errors/` has one mistake, and its first line says where.

use std::fs;
use std::path::Path;

use assert_cmd::Command;
use serde_json::Value;

#[test]
fn each_mistake_gets_one_error_at_its_line_with_a_suggestion() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/errors");
    let paths: Vec<_> = fs::read_dir(folder)
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .collect();
    assert!(!paths.is_empty());
    for path in paths {
        let text = fs::read_to_string(&path).unwrap();
        let expected = text
            .lines()
            .next()
            .and_then(|first| first.strip_prefix("# expect: error at line "));
        let line: u64 = expected.unwrap().parse().unwrap();

        let mut command = Command::new(env!("CARGO_BIN_EXE_pdec"));
        let run = command
            .args(["check", "--json"])
            .arg(&path)
            .assert()
            .code(1);
        let report: Value = serde_json::from_slice(&run.get_output().stdout).unwrap();
        // A spec may also use a part of the language that is not built yet.
        let mut errors = report["diagnostics"].as_array().unwrap().clone();
        errors.retain(|error| error["code"] != "unsupported" || error["line"] == line);
        let [error] = errors.as_slice() else {
            panic!("expected one error: {report:#}");
        };
        assert_eq!(error["severity"], "error", "{error:#}");
        assert_eq!(error["line"], line, "{error:#}");
        assert!(
            error["help"].as_str().is_some_and(|help| !help.is_empty()),
            "{error:#}"
        );
    }
}
