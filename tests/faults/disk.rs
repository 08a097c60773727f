//! Full disks and folders that take no files.

use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;

use crate::support::*;

fn has_full_device() -> bool {
    let found = Path::new("/dev/full").exists();
    if !found {
        eprintln!("skipped: there is no /dev/full");
    }
    found
}

/// Makes the next write of a file find a full disk. False while that file is being written.
fn fill(folder: &Folder, name: &str) -> bool {
    symlink("/dev/full", folder.path(&format!("{name}.partial"))).is_ok()
}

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
    if !has_full_device() {
        return;
    }
    let folder = Folder::with(DECAY);
    let mut process = folder.training("");
    process.reaches(|| fill(&folder, CHECKPOINT));
    process.reaches(|| folder.text("err.txt").contains("warning[write]"));
    folder.ends(0, "eval run --grid 2");

    assert!(fill(&folder, MODEL));
    process.signal("TERM");
    (process.ends(1))
        .says("the last checkpoint is kept")
        .says("error[write]: cannot write `run/model.safetensors`");
    assert!(!folder.has(MODEL) && !folder.has(SUMMARY));
    folder.ends(0, "resume run --steps 1");
}

#[test]
fn failed_plots_cost_no_result() {
    if !has_full_device() {
        return;
    }
    let folder = Folder::with(DECAY);
    let process = folder.training("");
    assert!(fill(&folder, "run/solution.png"));
    process.signal("TERM");
    process.ends(130).says("cannot write `run/solution.png`");
    assert!(folder.has(SUMMARY) && !folder.has("run/solution.png"));
    folder.ends(0, &format!("eval {MODEL} --grid 2"));
}
