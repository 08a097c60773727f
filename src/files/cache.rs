//! Results that are slow to make, kept on the disk.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::{env, fs};

use crate::diagnostic::Result;

/// The folder `pdec/NAME` of the user's cache home, if there is such a home.
pub fn folder(name: &str) -> Option<PathBuf> {
    let stated = |name| {
        env::var_os(name)
            .filter(|path| !path.is_empty())
            .map(PathBuf::from)
    };
    let home = stated("XDG_CACHE_HOME").or_else(|| Some(stated("HOME")?.join(".cache")))?;
    Some(home.join("pdec").join(name))
}

/// What `make` gives, or gave before for this key. A file holds the checksum of the rest, the key
/// and the result. One that cannot be read or written costs only time.
pub fn cached(
    folder: Option<&Path>,
    key: &str,
    make: impl FnOnce() -> Result<Vec<u8>>,
) -> Result<Vec<u8>> {
    let Some(folder) = folder else { return make() };
    let file = folder.join(format!("{:016x}", hash(&key)));
    let heading = format!("{}\n{key}\n", key.len()).into_bytes();
    let checksum = |rest: &[u8]| format!("{:08x}\n", crc32fast::hash(rest)).into_bytes();
    let stored = fs::read(&file).unwrap_or_default();
    let whole = stored.split_at_checked(checksum(&[]).len());
    let whole = whole.filter(|(sum, rest)| *sum == checksum(rest));
    if let Some(result) = whole.and_then(|(_, rest)| rest.strip_prefix(heading.as_slice())) {
        return Ok(result.to_vec());
    }
    let result = make()?;
    let rest = [heading.as_slice(), &result].concat();
    if fs::create_dir_all(folder).is_ok() {
        let _ = super::write_atomically(&file, |out| {
            out.write_all(&[checksum(&rest), rest].concat())
        });
    }
    Ok(result)
}

/// The same in every process of one build.
pub fn hash(value: &impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_whole_file_is_used_and_a_damaged_one_replaced() {
        let folder = tempfile::tempdir().unwrap();
        let get = |folder: &Path, key, made: &str| {
            String::from_utf8(cached(Some(folder), key, || Ok(made.into())).unwrap()).unwrap()
        };
        let folder = folder.path();
        assert_eq!(get(folder, "a", "first"), "first");
        assert_eq!(get(folder, "a", "second"), "first");
        let file = folder.read_dir().unwrap().next().unwrap().unwrap().path();
        let damaged = fs::read_to_string(&file).unwrap().replace("first", "fir");
        fs::write(&file, damaged).unwrap();
        assert_eq!(get(folder, "a", "third"), "third");
        assert_eq!(get(folder, "b", "fourth"), "fourth");
        assert_eq!(get(&file.join("under"), "a", "fifth"), "fifth");
    }
}
