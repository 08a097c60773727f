//! How much memory this process may have. Only Linux tells.

use std::fs::read_to_string;
use std::path::Path;

/// The least of the free memory and the container's limits, in bytes.
pub fn memory() -> Option<f64> {
    let free = number_after("/proc/meminfo", "MemAvailable:").map(|kibibytes| kibibytes * 1024.0);
    let groups = read_to_string("/proc/self/cgroup").unwrap_or_default();
    let limits = container_limits(Path::new("/sys/fs/cgroup"), &groups);
    free.into_iter().chain(limits).reduce(f64::min)
}

/// What `ulimit -v` allows, in bytes.
pub fn address_space() -> Option<f64> {
    number_after("/proc/self/limits", "Max address space")
}

fn number_after(file: &str, key: &str) -> Option<f64> {
    let text = read_to_string(file).ok()?;
    let (_, rest) = text.split_once(key)?;
    rest.split_whitespace().next()?.parse().ok()
}

/// The limits of these control groups and of those above them, in both versions.
fn container_limits(root: &Path, groups: &str) -> Vec<f64> {
    let mut limits = Vec::new();
    for line in groups.lines() {
        let (root, file, group) = match line.splitn(3, ':').collect::<Vec<_>>()[..] {
            [_, "", group] => (root.to_owned(), "memory.max", group),
            [_, "memory", group] => (root.join("memory"), "memory.limit_in_bytes", group),
            _ => continue,
        };
        for group in Path::new(group.trim_start_matches('/')).ancestors() {
            let text = read_to_string(root.join(group).join(file)).unwrap_or_default();
            limits.extend(text.trim().parse::<f64>());
        }
    }
    limits
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn a_container_is_bound_by_every_group_above_it() {
        let root = tempfile::tempdir().unwrap();
        for (file, text) in [
            ("memory.max", "9000\n"),
            ("job/memory.max", "500\n"),
            ("job/step/memory.max", "max\n"),
            ("other/memory.max", "1\n"),
            ("memory/memory.limit_in_bytes", "700\n"),
        ] {
            let path = root.path().join(file);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, text).unwrap();
        }
        assert_eq!(
            container_limits(root.path(), "0::/job/step\n"),
            [500.0, 9000.0]
        );
        // Inside a container, the group's own path is not mounted.
        let first_version = "5:cpu:/other\n4:memory:/docker/abc\n";
        assert_eq!(container_limits(root.path(), first_version), [700.0]);
    }
}
