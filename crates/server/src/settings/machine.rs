//! What the machine has.

use std::{fs, path::Path};

/// The machine's memory, or the lowest limit of this process's control group and those above it.
pub(super) fn available_bytes() -> usize {
    let system = rustix::system::sysinfo();
    let groups = fs::read_to_string("/proc/self/cgroup").unwrap_or_default();
    let limits = groups.lines().flat_map(|line| {
        let (root, file, group) = match line.splitn(3, ':').collect::<Vec<_>>()[..] {
            [_, "memory", group] => ("/sys/fs/cgroup/memory", "memory.limit_in_bytes", group),
            [_, "", group] => ("/sys/fs/cgroup", "memory.max", group),
            _ => ("/sys/fs/cgroup", "memory.max", ""),
        };
        Path::new(group.trim_start_matches('/'))
            .ancestors()
            .filter_map(move |group| {
                fs::read_to_string(Path::new(root).join(group).join(file))
                    .ok()?
                    .trim()
                    .parse()
                    .ok()
            })
    });
    limits.fold(
        system.totalram as usize * system.mem_unit as usize,
        usize::min,
    )
}
