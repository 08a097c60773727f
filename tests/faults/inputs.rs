//! No command replaces a file that it or its spec reads, or passes over an edit of one.

use std::fs;
use std::os::unix::fs::symlink;

use crate::support::*;

const PROBES: &str = "t,u\n0.5,0.61\n1,0.37\n";
const TRUTH: &str = "t,u\n0,1\n0.5,0.6065\n1,0.3679\n";
const READS: &str = "observe u from \"probes.csv\"\nreference from \"truth.csv\"\n";

/// A finished run of a spec that reads `probes.csv` and `truth.csv`.
fn trained_on_files() -> Folder {
    let folder = Folder::with(&format!("{DECAY}{READS}"));
    folder.write("probes.csv", PROBES);
    folder.write("truth.csv", TRUTH);
    folder.ends(0, &format!("{TINY} --optimizer adam --steps 3 --out run"));
    folder
}

/// Neither `eval` nor `export` replaces these files, which are named as from the folder `from`.
#[track_caller]
fn spares(folder: &Folder, from: &str, run: &str, files: &[&str]) {
    for file in files {
        let before = folder.read(&format!("{from}/{file}"));
        for line in [
            format!("eval {run} --grid 4 --output {file}"),
            format!("export {run} --onnx {file}"),
        ] {
            (folder.ends_after(&format!("cd {from}"), 2, &line))
                .says(&format!("`{file}` would replace"));
        }
        assert!(folder.read(&format!("{from}/{file}")) == before, "{file}");
    }
}

#[test]
fn eval_and_export_spare_the_files_of_the_spec_and_the_run() {
    let folder = trained_on_files();
    symlink("truth.csv", folder.path("link.csv")).unwrap();
    let files = ["truth.csv", "probes.csv", "link.csv", "run/history.csv"];
    spares(&folder, ".", "run", &files);
    spares(&folder, ".", MODEL, &files);
    spares(&folder, "run", ".", &["../truth.csv", "../probes.csv"]);
    folder.ends(2, "export run --onnx a.pde").says("a spec");

    // Earlier results are replaced, even under the name of a file that lies elsewhere.
    fs::create_dir(folder.path("out")).unwrap();
    for (file, grid) in [
        ("values.csv", 2),
        ("out/truth.csv", 2),
        ("out/truth.csv", 4),
    ] {
        folder.write("values.csv", "old");
        folder.ends(0, &format!("eval run --grid {grid} --output {file}"));
        assert_eq!(folder.text(file).lines().count(), 1 + grid);
    }
}

#[test]
fn a_lone_model_file_spares_its_data_too() {
    let folder = trained_on_files();
    fs::create_dir(folder.path("models")).unwrap();
    fs::rename(folder.path(MODEL), folder.path("models/lone")).unwrap();
    fs::remove_dir_all(folder.path("run")).unwrap();
    folder.write("renamed.csv", PROBES);
    spares(
        &folder,
        ".",
        "models/lone",
        &["truth.csv", "probes.csv", "renamed.csv"],
    );
    spares(
        &folder,
        "models",
        "lone",
        &["../truth.csv", "../probes.csv"],
    );

    folder.write("models/history.csv", "old");
    folder.ends(0, "eval models/lone --grid 2 --output models/history.csv");
}

#[test]
fn a_copy_of_the_whole_project_spares_its_own_data() {
    let folder = trained_on_files();
    let copy = "mkdir copy\ncp -R run a.pde probes.csv truth.csv copy";
    folder.ends_after(copy, 0, "check copy/a.pde");
    folder.write("copy/truth.csv", format!("{TRUTH}0.1,0.9048\n"));
    spares(&folder, "copy", "run", &["truth.csv", "probes.csv"]);
}

#[test]
fn reference_spares_the_files_of_the_spec() {
    let spec = "time t in [0, 1]\nspace x in [0, 2*pi] periodic\nfield u
equation u_t = u_xx\ninitial u = sin(x)\n";
    let folder = Folder::with(&format!("{spec}{READS}"));
    let data = "t,x,u\n0,1,0.84\n1,1,0.31\n";
    for file in ["probes.csv", "truth.csv"] {
        folder.write(file, data);
    }
    for file in ["probes.csv", "truth.csv"] {
        (folder.ends(2, &format!("reference a.pde --output ./{file}")))
            .says(&format!("`./{file}` would replace"));
        assert_eq!(folder.text(file), data);
    }
}

#[test]
fn force_spares_the_files_that_a_run_reads() {
    let folder = Folder::with(DECAY);
    let run = format!("{TINY} --optimizer adam --steps 1 --out . --force");
    folder.write("history.csv", PROBES);
    folder.write("config.yaml", "seed: 3 # mine\n");
    (folder.ends(1, &format!("{run} --config config.yaml"))).says("`./config.yaml` would replace");
    for statement in ["observe u from", "reference from", "table f(t) from"] {
        let columns = match statement.starts_with("table") {
            true => "{ columns = { f = \"u\" } }\noutput last = f(t = 1)",
            false => "",
        };
        folder.write(
            "a.pde",
            format!("{DECAY}{statement} \"history.csv\" {columns}\n"),
        );
        folder.ends(1, &run).says("`./history.csv` would replace");
    }
    assert_eq!(folder.text("history.csv"), PROBES);
    assert_eq!(folder.text("config.yaml"), "seed: 3 # mine\n");
    assert!(!folder.has("checkpoint.safetensors") && !folder.has(".lock"));
}

#[test]
fn resume_refuses_an_edited_spec_or_data_file() {
    let unedited = trained_on_files();
    unedited.ends(0, "resume run --steps 2");
    for (file, old, new) in [("a.pde", "-u", "-2*u"), ("probes.csv", "0.61", "0.16")] {
        let folder = trained_on_files();
        let files = folder.files();
        folder.write(file, folder.text(file).replace(old, new));
        for (setup, line) in [("", "resume run"), ("cd run", "resume . --steps 2")] {
            let said = folder.ends_after(setup, 1, line);
            said.says("error[edited]").says(&format!("{file}`"));
            assert!(said.says("`--stored-spec`").out.is_empty());
        }
        assert!(folder.files() == files);
        folder.ends(0, "resume run --steps 2 --stored-spec");
        assert!(folder.read(MODEL) == unedited.read(MODEL), "{file}");
    }
}

#[test]
fn comments_spacing_and_missing_files_are_no_edit() {
    let folder = trained_on_files();
    let spaced = folder
        .text("a.pde")
        .replace(" = ", "=")
        .replace('\n', "  # why\r\n\r\n");
    folder.write("a.pde", format!("\u{feff}# Decay\n{spaced}"));
    // Training never reads the truth.
    folder.write("truth.csv", TRUTH.replace("0.6065", "0.60653"));
    folder.ends(0, "resume run --steps 1");
    for file in ["a.pde", "probes.csv"] {
        fs::remove_file(folder.path(file)).unwrap();
        folder.ends(0, "resume run --steps 1");
    }
}
