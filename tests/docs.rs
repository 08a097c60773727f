//! The manual's specs, settings, commands and links.
#![cfg(unix)]

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;

/// The commands of these pages are run, with a budget of one step. Those of the others take long, and are only parsed.
const RUN: [&str; 4] = ["README.md", "tutorial.md", "cli.md", "results.md"];

fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

fn pages() -> Vec<(PathBuf, String)> {
    let files = fs::read_dir(root().join("docs")).unwrap();
    let files = files.map(|entry| entry.unwrap().path());
    let files = files.filter(|path| path.extension().is_some_and(|it| it == "md"));
    let read = |path: PathBuf| (path.clone(), fs::read_to_string(path).unwrap());
    let top = ["README.md", "CHANGELOG.md"].map(|name| root().join(name));
    files.chain(top).map(read).collect()
}

/// The language and the text of each fenced block.
fn blocks(page: &str) -> impl Iterator<Item = (&str, &str)> {
    let fenced = page.split("```").skip(1).step_by(2);
    fenced.map(|block| block.split_once('\n').unwrap())
}

/// An empty folder that sees the files which the pages name.
fn workspace() -> TempDir {
    let folder = TempDir::new().unwrap();
    for (name, target) in [("examples", "examples"), ("data", "examples/data")] {
        std::os::unix::fs::symlink(root().join(target), folder.path().join(name)).unwrap();
    }
    folder
}

#[track_caller]
fn pdec(folder: &TempDir, page: &Path, arguments: &str) {
    let output = Command::new("sh")
        .args(["-c", &format!("\"$0\" {arguments}")])
        .arg(env!("CARGO_BIN_EXE_pdec"))
        .env("SLURM_ARRAY_TASK_ID", "0")
        .env("XDG_CACHE_HOME", folder.path())
        .current_dir(folder)
        .output()
        .unwrap();
    let notes = String::from_utf8_lossy(&output.stderr);
    assert!(
        output.status.success(),
        "{page:?}: pdec {arguments}\n{notes}"
    );
}

/// The same arguments, at a size that takes no time.
fn shortened(arguments: &str) -> String {
    let mut words: Vec<_> = arguments.split_whitespace().collect();
    for index in 1..words.len() {
        let short = match words[index - 1] {
            "--time" | "--steps" => ["--steps", "1"],
            "--grid" => ["--grid", "5"],
            "--modes" => ["--modes", "16"],
            _ => continue,
        };
        words[index - 1..=index].copy_from_slice(&short);
    }
    words.join(" ")
}

#[test]
fn specs_settings_and_commands_work_as_printed() {
    let mut tried = 0;
    for (page, text) in pages() {
        let name = page.file_name().unwrap().to_str().unwrap();
        let folder = workspace();
        let write = |name, text| fs::write(folder.path().join(name), text).unwrap();
        for (language, block) in blocks(&text) {
            match language {
                // The tests of the lints and of the papers read those pages' specs.
                "pde" if !["lints.md", "papers.md"].contains(&name) => {
                    if name == "README.md" {
                        pdec(&folder, &page, "new allen_cahn");
                    }
                    write("rod.pde", block);
                    pdec(&folder, &page, "check --deny-warnings rod.pde");
                }
                "yaml" if !block.starts_with("spec:") => {
                    write("settings.yaml", block);
                    pdec(
                        &folder,
                        &page,
                        "run allen_cahn --config settings.yaml --steps 1 --width 8",
                    );
                }
                "json" => drop(serde_json::from_str::<serde_json::Value>(block).expect(block)),
                "sh" => {
                    for line in block.lines() {
                        let line = line.split(['#', '|']).next().unwrap();
                        for word in line.split_whitespace().filter(|it| !it.contains('*')) {
                            let is_ours = ["examples/", "benches/", "specs/", ".ci/", ".fuzz/"];
                            if is_ours.iter().any(|start| word.starts_with(start)) {
                                assert!(root().join(word).exists(), "{name}: {word}");
                            }
                        }
                        let padded = format!(" {line}");
                        let Some((before, arguments)) = padded.split_once(" pdec ") else {
                            continue;
                        };
                        tried += 1;
                        match RUN.contains(&name) && before.is_empty() {
                            true => pdec(&folder, &page, &shortened(arguments)),
                            false => pdec(&folder, &page, &format!("{arguments} --help")),
                        }
                    }
                }
                _ => {}
            }
        }
    }
    assert!(tried > 30, "{tried}");
}

/// The anchors of a page's headings, as GitHub makes them.
fn anchors(page: &str) -> Vec<String> {
    let headings = page.lines().filter(|line| line.starts_with('#'));
    let anchor = |heading: &str| {
        let title = heading.trim_start_matches('#').trim().to_lowercase();
        let kept = |letter: &char| letter.is_alphanumeric() || " -_".contains(*letter);
        let letters: String = title.chars().filter(kept).collect();
        letters.replace(' ', "-")
    };
    headings.map(anchor).collect()
}

#[test]
fn every_link_leads_somewhere_and_the_readme_lists_every_page() {
    let readme = fs::read_to_string(root().join("README.md")).unwrap();
    for (page, text) in pages() {
        let name = page.file_name().unwrap().to_str().unwrap();
        assert!(
            page.parent() == Some(root()) || readme.contains(&format!("(docs/{name})")),
            "{name}"
        );
        let prose: String = text.split("```").step_by(2).collect();
        let prose: String = prose.split('`').step_by(2).collect();
        for link in prose.split("](").skip(1) {
            let link = link.split(')').next().unwrap();
            if link.starts_with("https://") {
                continue;
            }
            let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
            let target = page.with_file_name(if file.is_empty() { name } else { file });
            assert!(target.exists(), "{name}: {link}");
            if !anchor.is_empty() {
                let known = anchors(&fs::read_to_string(target).unwrap());
                assert!(known.iter().any(|it| it == anchor), "{name}: {link}");
            }
        }
    }
}
