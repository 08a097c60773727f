//! Full disks and folders that take no files.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;

use crate::support::*;

#[test]
fn a_folder_that_cannot_be_written_is_found_before_training() {
    let folder = Folder::with(DECAY);
    for out in ["a.pde", "a.pde --force", "a.pde/run"] {
        (folder.ends(1, &format!("{TINY} --out {out}"))).says("`a.pde` is a file");
    }
    assert_eq!(folder.text("a.pde"), DECAY);

    (folder.ends_after("ulimit -f 1", 1, &format!("{TINY} {ENDLESS}")))
        .says("cannot write `run/checkpoint.safetensors`");
    assert_eq!(
        folder.files().into_keys().collect::<Vec<_>>(),
        [folder.path("run/.lock")]
    );

    fs::create_dir(folder.path("closed")).unwrap();
    fs::set_permissions(folder.path("closed"), Permissions::from_mode(0o555)).unwrap();
    if fs::write(folder.path("closed/probe"), "").is_ok() {
        return eprintln!("skipped: this user may write anywhere");
    }
    (folder.ends(1, &format!("{TINY} --out closed/run"))).says("cannot write `closed/run`");
}

#[test]
fn a_failed_checkpoint_warns_and_a_failed_final_save_fails() {
    let folder = Folder::with(DECAY);
    let mut process = folder.training("");
    // Room for its messages, but for no model.
    if !process.limit_files(2000) {
        return eprintln!("skipped: there is no `prlimit`");
    }
    process.reaches(|| folder.text("err.txt").contains(CHECKPOINT));
    folder.ends(0, "eval run --grid 2");

    process.signal("TERM");
    (process.ends(1))
        .says("the last checkpoint is kept")
        .says("error[write]: cannot write `run/model.safetensors`");
    assert!(!folder.has(MODEL) && !folder.has(SUMMARY));
    folder.ends(0, "resume run --steps 1");
}

#[test]
fn failed_plots_cost_no_result() {
    let folder = Folder::with(DECAY);
    let process = folder.training("");
    fs::create_dir(folder.path("run/solution.png")).unwrap();
    process.signal("TERM");
    process.ends(130).says("cannot write `run/solution.png`");
    assert!(folder.has(SUMMARY) && folder.has("run/report.html"));
    folder.ends(0, &format!("eval {MODEL} --grid 2"));
}

#[test]
fn the_old_run_stays_whole_until_the_new_one_has_a_checkpoint() {
    let folder = Folder::trained();
    let files = folder.files();
    let forced = format!("{TINY} --optimizer adam --steps 5 --out run --force --json");
    for line in [&forced, "resume run --steps 1"] {
        (folder.ends_after("ulimit -f 4", 1, line))
            .says("cannot write `run/checkpoint.safetensors`");
        assert!(folder.files() == files, "{line}");
    }

    folder.write("run/notes.txt", "mine");
    assert_eq!(folder.ends(0, &forced).json()["steps"], 5);
    assert_eq!(folder.rows(), 1 + 6);
    assert_eq!(folder.text("run/notes.txt"), "mine");
}
