//! Signals that ask a run to stop, and a second run in its folder.

use std::fs::File;

use crate::support::*;

#[test]
fn a_signal_saves_the_last_step_and_says_how_to_go_on() {
    let is_linux = cfg!(target_os = "linux");
    let ignored = Folder::with("")
        .command("kill -s HUP $$", "--version")
        .output()
        .unwrap();
    let hangs_up = is_linux && !ignored.status.success();
    for signal in ["INT", "TERM"].into_iter().chain(hangs_up.then_some("HUP")) {
        let folder = Folder::with(DECAY);
        let process = folder.training("");
        process.signal(signal);
        let summary = process.ends(130).says("to go on: pdec resume run").json();
        assert_eq!(summary["status"], "interrupted");
        let later = folder.ends(0, "resume run --steps 2 --json").json();
        assert_eq!(later["steps"], summary["steps"].as_u64().unwrap() + 2);
    }
}

#[test]
fn a_run_under_nohup_outlives_its_terminal() {
    let folder = Folder::with(DECAY);
    let mut process = folder.training("trap '' HUP");
    process.signal("HUP");
    let rows = folder.rows();
    process.reaches(|| folder.rows() > rows + 3);
}

#[test]
fn a_signal_before_training_ends_the_command_and_writes_nothing() {
    let folder = Folder::with(DECAY);
    let mut process = folder.start("mkfifo slow.pde", "run slow.pde --out run");
    process.reaches(|| folder.has("slow.pde"));
    // This returns once the command reads its spec, which then never comes.
    let _writer = File::create(folder.path("slow.pde")).unwrap();
    process.signal("INT");
    process.ends(130).says("nothing was written");
    assert!(!folder.has("run"));
}

#[test]
fn a_second_run_in_a_folder_is_refused() {
    let folder = Folder::with(DECAY);
    let mut process = folder.training("");
    let run = format!("{TINY} --steps 1 --out run");
    for line in [&run, &format!("{run} --force"), "resume run"] {
        folder.ends(1, line).says("another run is using it");
    }
    folder.ends(0, "eval run --grid 2");
    process.reaches(|| true);
    drop(process);

    folder.write("run/notes.txt", "mine");
    folder.ends(1, &run).says("--force");
    folder.ends(0, &format!("{run} --force"));
    assert_eq!(folder.text("run/notes.txt"), "mine");
}
