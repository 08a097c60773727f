//! File names as one file states them for another.

use std::path::{Component, Path, PathBuf};

use crate::diagnostic::nearest;

/// The file that `written` names from `folder`. A backslash separates folders on every system.
pub fn resolve(folder: &Path, written: &str) -> PathBuf {
    let path = folder.join(written);
    if written.contains('\\') && !path.exists() {
        return folder.join(written.replace('\\', "/"));
    }
    path
}

/// A file that exists and that `written` may mean: in another letter case, with an extension that
/// Windows hides, or misspelt. Only names that pass `wanted` count as misspelt.
pub fn similar(folder: &Path, written: &Path, wanted: fn(&str) -> bool) -> Option<PathBuf> {
    let mut meant = PathBuf::new();
    for part in Path::new(&written.to_str()?.replace('\\', "/")).components() {
        let here = Path::new(".").join(folder).join(&meant);
        if !matches!(part, Component::Normal(_)) || here.join(part).exists() {
            meant.push(part);
            continue;
        }
        let entries = here.read_dir().ok()?.flatten().take(10_000);
        let mut names: Vec<String> = entries
            .filter_map(|entry| entry.file_name().into_string().ok())
            .collect();
        names.sort();
        let part = part.as_os_str().to_str()?.to_lowercase();
        let same = names.iter().find(|name| name.to_lowercase() == part);
        let files = || names.iter().filter(|name| here.join(name).is_file());
        let stem = |name: &str| Some(name.rsplit_once('.')?.0.to_lowercase());
        let longer = || files().find(|name| stem(name).as_ref() == Some(&part));
        let misspelt = || nearest(&part, files().filter(|name| wanted(name)));
        meant.push(same.or_else(longer).or_else(misspelt)?);
    }
    (meant != written && folder.join(&meant).is_file()).then_some(meant)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_from_windows_are_found_or_suggested() {
        let root = tempfile::tempdir().unwrap();
        let root = root.path();
        std::fs::create_dir(root.join("sub")).unwrap();
        for name in ["sub/o.csv", "sub/p.csv.txt"] {
            std::fs::write(root.join(name), "").unwrap();
        }
        assert_eq!(resolve(root, "sub\\o.csv"), root.join("sub/o.csv"));
        let meant = |written: &str| similar(root, Path::new(written), |_| true);
        assert_eq!(meant("sub/p.csv").unwrap(), Path::new("sub/p.csv.txt"));
        assert_eq!(meant("sub/o.cvs").unwrap(), Path::new("sub/o.csv"));
        assert_eq!(meant("other/o.csv"), None);
        if !root.join("SUB").exists() {
            assert_eq!(meant("SUB\\O.CSV").unwrap(), Path::new("sub/o.csv"));
        }
    }
}
