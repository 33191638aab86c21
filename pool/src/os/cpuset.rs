//! The CPUs that Linux grants a process, whatever masks its threads have set within them.

use std::fs;
use std::path::Path;

pub(super) const IS_SUPPORTED: bool =
    cfg!(all(any(target_os = "linux", target_os = "android"), not(any(loom, miri))));

/// The CPUs of the process's cpuset, or else all that are online, in ascending order.
pub(super) fn granted() -> Option<Vec<usize>> {
    if IS_SUPPORTED { granted_by(&|path| fs::read_to_string(path).ok()) } else { None }
}

fn granted_by(read: &dyn Fn(&Path) -> Option<String>) -> Option<Vec<usize>> {
    // Each line is `number:controllers:path`. That of version 2 of cgroups names no controller.
    let of_cgroup = |line: &str| {
        let (root, file, path) = match line.split_once(':')?.1.split_once(":/")? {
            ("", path) => ("/sys/fs/cgroup", "cpuset.cpus.effective", path),
            ("cpuset", path) => ("/sys/fs/cgroup/cpuset", "cpuset.effective_cpus", path),
            _ => return None,
        };
        // A cgroup may leave the controller to an ancestor, and a container may see only its own.
        Path::new(path).ancestors().find_map(|path| read(&Path::new(root).join(path).join(file)))
    };
    let of_cpuset =
        read(Path::new("/proc/self/cgroup")).and_then(|it| it.lines().find_map(of_cgroup));
    parse(&of_cpuset.or_else(|| read(Path::new("/sys/devices/system/cpu/online")))?)
}

/// Reads a list such as `0-3,8`.
fn parse(list: &str) -> Option<Vec<usize>> {
    let mut cpus = Vec::new();
    for range in list.trim().split(',') {
        let (first, last) = range.split_once('-').unwrap_or((range, range));
        cpus.extend((first.parse::<u16>().ok()?..=last.parse().ok()?).map(usize::from));
    }
    Some(cpus)
}

/// Keeps this thread to `cpus`, or with `None`, to whatever the process is granted at any time.
#[cfg(any(target_os = "linux", target_os = "android"))]
pub(super) fn keep_this_thread_to(cpus: Option<&[usize]>) {
    // SAFETY: the type is an array of integers.
    let mut set: libc::cpu_set_t = unsafe { std::mem::zeroed() };
    for cpu in 0..8 * size_of_val(&set) {
        if cpus.is_none_or(|cpus| cpus.contains(&cpu)) {
            // SAFETY: the set has a bit with this number.
            unsafe { libc::CPU_SET(cpu, &mut set) };
        }
    }
    // SAFETY: the size is that of the set, which the call only reads.
    unsafe { libc::sched_setaffinity(0, size_of_val(&set), &set) };
}

#[cfg(not(any(target_os = "linux", target_os = "android")))]
pub(super) fn keep_this_thread_to(_: Option<&[usize]>) {}

#[cfg(test)]
mod tests {
    use super::*;

    fn granted_with(cgroups: &str, file: &str, list: &str) -> Option<Vec<usize>> {
        let online = ("/sys/devices/system/cpu/online", "0-1\n");
        let files = [("/proc/self/cgroup", cgroups), (file, list), online];
        granted_by(&|path| Some(files.iter().find(|file| path == Path::new(file.0))?.1.to_owned()))
    }

    #[test]
    fn the_nearest_cpuset_of_either_version_counts() {
        let parents = "/sys/fs/cgroup/pod/cpuset.cpus.effective";
        assert_eq!(granted_with("0::/pod/app\n", parents, "2-4,7\n"), Some(vec![2, 3, 4, 7]));
        let own = "/sys/fs/cgroup/cpuset/cpuset.effective_cpus";
        assert_eq!(granted_with("4:cpu:/\n3:cpuset:/box\n0::/\n", own, "5\n"), Some(vec![5]));
        assert_eq!(granted_with("0::/other\n", parents, "5\n"), Some(vec![0, 1]));
        assert_eq!(granted_with("0::/pod\n", parents, "\n"), None);
    }
}
