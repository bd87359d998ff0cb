//! The hardware and the peer that a figure was measured with.

use std::{fs, process::Command};

use anyhow::{Context, Result};

/// One sentence that names the processor, the memory, the kernel and Valkey's version.
pub fn describe_machine() -> Result<String> {
    let processors = fs::read_to_string("/proc/cpuinfo")?;
    let model = processors
        .lines()
        .find_map(|line| line.strip_prefix("model name"));
    let model = model.map_or(std::env::consts::ARCH, |it| {
        it.trim_start_matches([' ', '\t', ':'])
    });
    let kind = if processors.contains(" hypervisor") {
        "virtual cores"
    } else {
        "cores"
    };
    let cores = std::thread::available_parallelism()?;
    let system = rustix::system::sysinfo();
    let memory_gib = system.totalram as f64 * f64::from(system.mem_unit) / f64::from(1 << 30);
    let release = fs::read_to_string("/proc/sys/kernel/osrelease")?;
    let kernel = release.trim().split('-').next().unwrap_or_default();
    let valkey = Command::new(hither_launch::valkey_program("valkey-server")?)
        .arg("--version")
        .output()?;
    let valkey = String::from_utf8_lossy(&valkey.stdout);
    let version = valkey.split(' ').find_map(|word| word.strip_prefix("v="));
    let version = version.context("valkey-server does not give its version")?;
    Ok(format!(
        "{cores} {kind} of {model}, {memory_gib:.0} GiB, Linux {kernel}, beside Valkey {version}."
    ))
}
