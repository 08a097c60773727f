//! `fmt`, `new`, `completions` and the formats of `explain`, from outside.

use std::fs;
use std::path::Path;

use assert_cmd::Command;
use serde_json::{Value, json};
use tempfile::TempDir;

const UNTIDY: &str = "const ν=1 #é\nfield  u\n";
const TIDY: &str = "const ν = 1   #é\nfield u\n";

/// Standard output, then standard error, of a command that must end with `status`.
#[track_caller]
fn piped(folder: &Path, line: &str, input: &str, status: i32) -> String {
    let mut command = Command::new(env!("CARGO_BIN_EXE_pdec"));
    let command = command.current_dir(folder).args(line.split(' '));
    let ended = command.write_stdin(input).assert().code(status);
    let output = ended.get_output();
    String::from_utf8([&output.stdout[..], &output.stderr].concat()).unwrap()
}

#[track_caller]
fn pdec(folder: &TempDir, line: &str, status: i32) -> String {
    piped(folder.path(), line, "", status)
}

fn parsed(text: &str) -> Value {
    serde_json::from_str(text).unwrap()
}

fn folder_with(files: &[(&str, &str)]) -> TempDir {
    let folder = TempDir::new().unwrap();
    for (name, text) in files {
        fs::write(folder.path().join(name), text).unwrap();
    }
    folder
}

#[test]
fn fmt_checks_rewrites_and_leaves_alone() {
    let broken = "field  u\nconst a = (";
    let folder = folder_with(&[("a.pde", UNTIDY), ("b.pde", TIDY), ("c.pde", broken)]);
    let read = |name| fs::read_to_string(folder.path().join(name)).unwrap();
    let modified = || {
        fs::metadata(folder.path().join("b.pde"))
            .unwrap()
            .modified()
            .unwrap()
    };
    let before = modified();
    assert_eq!(
        pdec(&folder, "fmt --check a.pde b.pde", 1),
        "would format a.pde\n"
    );
    assert_eq!(read("a.pde"), UNTIDY);
    let result = parsed(&pdec(&folder, "fmt --json c.pde a.pde b.pde absent.pde", 1));
    assert_eq!(
        result["files"],
        json!([{"file": "a.pde", "changed": true}, {"file": "b.pde", "changed": false}])
    );
    assert_eq!(result["diagnostics"][0]["line"], 2);
    assert_eq!(result["diagnostics"][1]["file"], "absent.pde");
    assert_eq!([read("a.pde"), read("c.pde")], [TIDY, broken]);
    assert_eq!(modified(), before);
    assert_eq!(pdec(&folder, "fmt --check a.pde", 0), "");
    assert_eq!(folder.path().read_dir().unwrap().count(), 3);
}

#[test]
fn fmt_filters_standard_input() {
    let here = Path::new(".");
    assert_eq!(piped(here, "fmt -", UNTIDY, 0), TIDY);
    assert_eq!(piped(here, "fmt -", "field  u\r\n", 0), "field u\r\n");
    assert_eq!(piped(here, "fmt - --check", UNTIDY, 1), "would format -\n");
    assert_eq!(
        parsed(&piped(here, "fmt - --json", UNTIDY, 0))["files"][0]["text"],
        TIDY
    );
    assert!(piped(here, "fmt -", "field (", 1).starts_with("error[unclosed-bracket]"));
    piped(here, "fmt - -", "", 2);
}

#[test]
fn fmt_keeps_encoding_and_line_ends() {
    let folder = folder_with(&[]);
    let path = folder.path().join("a.pde");
    let encodings: [fn(String) -> Vec<u8>; 4] = [
        |text| text.into(),
        |text| format!("\u{feff}{text}").into(),
        |text| {
            format!("\u{feff}{text}")
                .encode_utf16()
                .flat_map(u16::to_le_bytes)
                .collect()
        },
        |text| {
            format!("\u{feff}{text}")
                .encode_utf16()
                .flat_map(u16::to_be_bytes)
                .collect()
        },
    ];
    for encode in encodings {
        for end in ["\n", "\r\n", "\r"] {
            fs::write(&path, encode(UNTIDY.replace('\n', end))).unwrap();
            pdec(&folder, "fmt a.pde", 0);
            assert_eq!(fs::read(&path).unwrap(), encode(TIDY.replace('\n', end)));
        }
    }
}

#[test]
fn rewriting_keeps_the_bytes_of_any_encoding() {
    let folder = folder_with(&[]);
    let path = folder.path().join("a.pde");
    let spec = b"space x in [0, 1]\nfield u\nequation u = x\n";
    let every_byte = Vec::from_iter((0x80..=0xff).flat_map(|byte| [b'#', b' ', 0x82, byte, b'\n']));
    // The second is UTF-8 with one byte of Latin-1.
    for comments in [&every_byte[..], b"# \xb5m\n# voil\xc3\xa0\n"] {
        for (line, extra) in [
            ("fmt a.pde", &b"\n\n"[..]),
            ("check --fix a.pde", b"const k = 1\n"),
        ] {
            fs::write(&path, [comments, spec, extra].concat()).unwrap();
            pdec(&folder, line, 0);
            assert_eq!(fs::read(&path).unwrap(), [comments, spec].concat());
        }
    }
    let in_a_name = b"# \xb5m\nconst \xc3\xa0 = 1\n";
    fs::write(&path, in_a_name).unwrap();
    assert!(pdec(&folder, "fmt a.pde", 1).contains("save the file as UTF-8"));
    assert_eq!(fs::read(&path).unwrap(), in_a_name);
}

#[cfg(unix)]
#[test]
fn fmt_keeps_links_and_permissions() {
    use std::os::unix::fs::{PermissionsExt, symlink};
    let folder = folder_with(&[("a.pde", UNTIDY)]);
    let [file, link] = ["a.pde", "link.pde"].map(|name| folder.path().join(name));
    symlink("a.pde", &link).unwrap();
    fs::set_permissions(&file, fs::Permissions::from_mode(0o440)).unwrap();
    assert!(pdec(&folder, "fmt link.pde", 1).contains("read-only"));
    fs::set_permissions(&file, fs::Permissions::from_mode(0o640)).unwrap();
    pdec(&folder, "fmt link.pde", 0);
    assert!(link.is_symlink());
    assert_eq!(fs::read_to_string(&file).unwrap(), TIDY);
    assert_eq!(file.metadata().unwrap().permissions().mode() & 0o777, 0o640);
}

#[test]
fn new_writes_specs_that_stand_alone() {
    let folder = folder_with(&[]);
    let listed = parsed(&pdec(&folder, "new --json", 0));
    let specs = listed["specs"].as_array().unwrap();
    assert_eq!(pdec(&folder, "new", 0).lines().count(), specs.len());
    assert!(specs.iter().all(|spec| spec["summary"] != ""));
    assert_eq!(
        parsed(&pdec(&folder, "new burgers --json", 0))["files"],
        json!(["burgers.pde", "references/burgers.npz"])
    );
    assert!(!pdec(&folder, "check burgers.pde", 0).contains("built-in"));
    assert!(pdec(&folder, "new burger", 1).contains("did you mean `burgers`"));

    let [spec, data] = ["burgers.pde", "references/burgers.npz"].map(|n| folder.path().join(n));
    fs::remove_file(&spec).unwrap();
    fs::write(&data, "mine").unwrap();
    assert!(pdec(&folder, "new burgers", 1).contains("--force"));
    assert!(!spec.exists() && fs::read(&data).unwrap() == b"mine");
    pdec(&folder, "new burgers.pde --force", 0);
    assert!(spec.exists() && fs::read(&data).unwrap() != b"mine");
}

#[cfg(unix)]
#[test]
fn bash_completes_commands_flags_and_values() {
    let folder = folder_with(&[]);
    let script = pdec(&folder, "completions bash", 0)
        + r#"
        try() {
            COMP_WORDS=(pdec "$@") COMP_CWORD=$#
            _pdec pdec "${COMP_WORDS[$#]}" "${COMP_WORDS[$# - 1]}"
            echo "${COMPREPLY[@]}"
        }
        try expl; try fmt --ch; try explain --format l"#;
    let mut bash = Command::new("bash");
    bash.write_stdin(script)
        .assert()
        .stdout("explain\n--check\nlatex\n");
    pdec(&folder, "completions cmd", 2);
}

#[test]
fn explain_writes_latex_and_dot() {
    let spec = "space x in [0, 1]\nfield θ\nequation heat_flow: θ_xx = θ(x = 1)/2";
    let folder = folder_with(&[("a.pde", spec)]);
    let latex = pdec(&folder, "explain a.pde --format latex", 0);
    assert!(latex.contains(r"$\mathrm{heat\_flow}$: linear"), "{latex}");
    assert!(
        latex.contains(r"R = z_{1} - \frac{z_{2}}{2}") && latex.is_ascii(),
        "{latex}"
    );
    let dot = pdec(&folder, "explain a.pde --format dot", 0);
    for label in ["heat_flow: linear", "z1 = θ_xx", "z2 = θ(x = 1)", "/", "R"] {
        assert!(dot.contains(&format!("label=\"{label}\"")), "{dot}");
    }
    assert_eq!(dot.matches("->").count(), 5);
}

#[test]
fn explain_counts_channels_behind_an_ansatz() {
    let spec = "space x in [0, 1]\nfield u\nansatz u = x*(1 - x)*net(u)\nequation u_x = 1";
    let folder = folder_with(&[
        ("a.pde", spec),
        ("b.pde", &spec.replace("net(u)", "diff(net(u), x)")),
    ]);
    let channels = |name| {
        parsed(&pdec(&folder, &format!("explain {name} --json"), 0))["terms"][0]["channels"].clone()
    };
    assert_eq!([channels("a.pde"), channels("b.pde")], [2, 3]);
}
