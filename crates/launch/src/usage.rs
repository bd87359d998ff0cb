//! What a server has used, as the kernel counts it and not as the server reports it.

use std::{collections::HashMap, fs, io, os::unix::fs::MetadataExt, time::Duration};

use crate::Server;

impl Server {
    /// The CPU time of all its living threads. `schedstat` counts nanoseconds, where `stat` counts
    /// ticks of 10 ms.
    pub fn cpu_time(&self) -> io::Result<Duration> {
        let mut total_ns = 0;
        for task in fs::read_dir(format!("/proc/{}/task", self.pid()))? {
            // A thread may end between the listing and the read.
            if let Ok(text) = fs::read_to_string(task?.path().join("schedstat")) {
                total_ns += first_number(&text)?;
            }
        }
        Ok(Duration::from_nanos(total_ns))
    }

    /// The memory that it holds: resident pages, page tables, and every allocated page of its memory
    /// files, whether mapped or not.
    pub fn resident_bytes(&self) -> io::Result<u64> {
        let read = |name| fs::read_to_string(format!("/proc/{}/{name}", self.pid()));
        let status = read("status")? + &read("smaps_rollup")?;
        let field_bytes = |name: &str| {
            let rest = status.lines().find_map(|line| line.strip_prefix(name));
            first_number(rest.unwrap_or_default()).map(|kib| kib * 1024)
        };
        let private = field_bytes("RssAnon:")? + field_bytes("RssFile:")? + field_bytes("VmPTE:")?;
        // Unlike `RssShmem`, this counts a page once however many instances map it.
        Ok(private + field_bytes("Pss_Shmem:")?.max(self.memory_file_bytes()?))
    }

    /// The part of that which lies in memory files, such as arenas.
    pub fn memory_file_bytes(&self) -> io::Result<u64> {
        // By inode, since a file shows several times and may grow in between.
        let mut files = HashMap::new();
        // A file whose descriptor was closed still shows among the mappings, though only to root.
        for directory in ["fd", "map_files"] {
            let links = fs::read_dir(format!("/proc/{}/{directory}", self.pid()))?;
            for link in links.flatten().map(|entry| entry.path()) {
                let target = fs::read_link(&link).unwrap_or_default();
                if target.to_string_lossy().starts_with("/memfd:")
                    && let Ok(file) = fs::metadata(&link)
                {
                    files.insert(file.ino(), file.blocks() * 512);
                }
            }
        }
        Ok(files.values().sum())
    }
}

fn first_number(text: &str) -> io::Result<u64> {
    let word = text.split_whitespace().next().unwrap_or_default();
    word.parse().map_err(io::Error::other)
}
