//! The order of the folders and the invariants of `docs/architecture.md`, read off the source text.

use std::fs;
use std::path::{Path, PathBuf};

/// Each module of `src/` imports only those before it.
const ORDER: &str =
    "diagnostic random files syntax settings symbolic geometry data problem analysis
    lint editor latex reference network compile cluster device linalg engine optim model plan patches train
    report results export run study spec library cli";

fn order() -> Vec<&'static str> {
    ORDER.split_whitespace().collect()
}

fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

/// A source file without its comments and its test code.
struct File {
    /// Its module's path, such as `["cli", "allocator"]`.
    module: Vec<String>,
    code: String,
}

impl File {
    fn name(&self) -> String {
        self.module.join("::")
    }

    /// Whether it is one of these modules, or inside one.
    fn is_in(&self, modules: &[&str]) -> bool {
        let name = self.name() + "::";
        (modules.iter()).any(|module| name.starts_with(&format!("{module}::")))
    }

    /// Whether the code holds `words`, other than as part of a longer name.
    fn has(&self, words: &str) -> bool {
        self.code.match_indices(words).any(|(at, _)| {
            let (before, after) = (&self.code[..at], &self.code[at + words.len()..]);
            let joins = |a: &str, b: &str| a.ends_with(is_in_name) && b.starts_with(is_in_name);
            !joins(before, words) && !joins(words, after)
        })
    }

    /// The first name of each path that starts at the crate's root.
    fn imports(&self) -> Vec<&str> {
        let up = "super::".repeat(self.module.len());
        let paths = (self.code.split("crate::").skip(1)).chain(self.code.split(&up).skip(1));
        paths.flat_map(first_names).collect()
    }
}

fn is_in_name(letter: char) -> bool {
    letter.is_alphanumeric() || letter == '_'
}

/// `a` of `a::b`, and `a` and `c` of `{a::{b}, c}`.
fn first_names(path: &str) -> Vec<&str> {
    let (mut starts, mut depth) = (vec![0], 0);
    for (at, letter) in path.char_indices() {
        depth += i32::from(letter == '{') - i32::from(letter == '}');
        match (depth, letter) {
            (..=0, _) => break,
            (1, '{' | ',') => starts.push(at + 1),
            _ => {}
        }
    }
    let name = |start: usize| {
        path[start..]
            .trim_start()
            .split(|it| !is_in_name(it))
            .next()
    };
    let names = starts.into_iter().filter_map(name);
    names.filter(|name| !name.is_empty()).collect()
}

/// Relies on `cargo fmt`, which ends an item at the indentation of its attributes.
fn without_tests(text: &str) -> String {
    let (mut code, mut lines) = (String::new(), text.lines());
    let indentation = |line: &str| line.len() - line.trim_start().len();
    let tests = ["#[cfg(test)", "#[cfg(all(test", "#[cfg(any(fuzzing, test"];
    let is_comment = |line: &str| line.trim_start().starts_with("//");
    while let Some(line) = lines.next() {
        if tests.iter().any(|it| line.trim_start().starts_with(it)) {
            lines.find(|it| {
                indentation(it) == indentation(line)
                    && it.ends_with([';', '}', ','])
                    && !is_comment(it)
            });
        } else if !is_comment(line) {
            code.extend([line, "\n"]);
        }
    }
    code
}

/// The modules that the file at `path` declares, and theirs.
fn submodules(path: &Path, parent: &[String]) -> Vec<File> {
    let code = without_tests(&fs::read_to_string(path).unwrap());
    let declared = code.lines().filter_map(|line| {
        let (visibility, name) = line.strip_suffix(';')?.split_once("mod ")?;
        (visibility.is_empty() || visibility.starts_with("pub")).then_some(name)
    });
    let mut files = Vec::new();
    for name in declared {
        let module = [parent, &[name.to_owned()]].concat();
        let folder = root().join("src").join(PathBuf::from_iter(&module));
        let paths = [folder.with_extension("rs"), folder.join("mod.rs")];
        let path = paths.iter().find(|path| path.exists()).expect(name);
        files.extend(submodules(path, &module));
        let code = without_tests(&fs::read_to_string(path).unwrap());
        files.push(File { module, code });
    }
    files
}

fn files() -> Vec<File> {
    submodules(&root().join("src/lib.rs"), &[])
}

/// Fails if a file that `is_bound` holds any of the `banned` words.
#[track_caller]
fn ban(banned: &[&str], is_bound: impl Fn(&File) -> bool) {
    let mut faults = Vec::new();
    for file in files().iter().filter(|file| is_bound(file)) {
        let found = (banned.iter()).filter(|it| file.has(it));
        faults.extend(found.map(|words| format!("{} holds `{words}`", file.name())));
    }
    assert!(faults.is_empty(), "{faults:#?}");
}

#[track_caller]
fn only_in(modules: &[&str], words: &[&str]) {
    let is_seen = |file: &File| words.iter().any(|it| file.has(it));
    assert!(files().iter().any(is_seen), "no file holds {words:?}");
    ban(words, |file| !file.is_in(modules));
}

#[track_caller]
fn never_in(modules: &[&str], words: &[&str]) {
    ban(words, |file| file.is_in(modules));
}

#[track_caller]
fn never_imports(modules: &[&str], banned: &[&str]) {
    for file in files().iter().filter(|file| file.is_in(modules)) {
        let found = file.imports().into_iter().find(|it| banned.contains(it));
        assert_eq!(found, None, "{}", file.name());
    }
}

#[test]
fn imports_are_found_in_every_form_but_not_in_tests() {
    let text = "use crate::{a::{b, c}, d};\n// crate::e\n#[cfg(test)]\nmod tests {
    use crate::f;\n}\nfn g() {\n    super::super::h::i(crate::j::K);\n    super::l();\n}\n";
    let file = File {
        module: vec!["one".to_owned(), "two".to_owned()],
        code: without_tests(text),
    };
    assert_eq!(file.imports(), ["a", "d", "j", "h"]);
}

#[test]
fn each_module_imports_only_earlier_ones() {
    let (order, mut faults) = (order(), Vec::new());
    for file in files() {
        let place = order.iter().position(|name| *name == file.module[0]);
        let place = place.unwrap_or_else(|| panic!("`{}` has no place", file.module[0]));
        let later = (file.imports().into_iter()).filter(|it| !order[..=place].contains(it));
        faults.extend(later.map(|name| format!("{} imports {name}", file.name())));
    }
    assert!(faults.is_empty(), "{faults:#?}");
}

#[test]
fn the_architecture_page_lists_the_modules_in_order() {
    let page = fs::read_to_string(root().join("docs/architecture.md")).unwrap();
    let table = page.split("\n## ").next().unwrap().lines();
    let rows = table.filter_map(|line| line.strip_prefix("| `"));
    let listed: Vec<_> = rows.flat_map(first_names).collect();
    assert_eq!(listed, order());
    let files = files();
    for name in listed {
        assert!(files.iter().any(|file| file.name() == name), "{name}");
    }
}

#[test]
fn the_front_end_knows_no_candle() {
    let mut later = order();
    later.drain(..later.iter().position(|name| *name == "device").unwrap());
    only_in(&later, &["candle_core", "candle_nn"]);
}

#[test]
fn cuda_and_mpi_stay_in_their_folders() {
    only_in(&["device"], &["cudarc"]);
    only_in(&["device", "linalg", "engine"], &["feature = \"cuda\""]);
    only_in(&["cluster"], &["mpi::", "feature = \"mpi\""]);
}

#[test]
fn unsafe_code_stays_in_three_places() {
    only_in(
        &["engine::fused", "device::cuda", "cli::allocator"],
        &["unsafe {", "unsafe fn", "unsafe impl", "unsafe extern"],
    );
}

#[test]
fn only_the_command_line_prints_or_exits() {
    let macros = ["print!", "println!", "eprint!", "eprintln!", "dbg!"];
    let streams = ["stdout(", "stderr(", "indicatif"];
    let ends = ["exit(", "process::abort"];
    only_in(&["cli"], &[&macros[..], &streams, &ends].concat());
}

#[test]
fn an_optimizer_knows_no_pde() {
    never_imports(&["optim"], &["problem", "symbolic", "geometry", "analysis"]);
}

#[test]
fn planning_and_training_know_no_truth() {
    let modules = [
        "analysis", "network", "compile", "engine", "optim", "plan", "train",
    ];
    never_imports(&modules, &["reference"]);
    never_in(&modules, &["truths", "Truth", ".exact"]);
}

/// The order keeps it from the report and the run folder.
#[test]
fn training_touches_no_file() {
    never_imports(&["train"], &["files"]);
    never_in(&["train"], &["fs::", "File", "Path", "PathBuf"]);
}

#[test]
fn choices_and_steps_read_no_clock() {
    never_in(
        &["analysis", "network", "compile", "engine", "optim", "plan"],
        &["Instant", "SystemTime"],
    );
}
