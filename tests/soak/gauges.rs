//! What the server holds, as the kernel counts it, and whether that levels off.

use std::{fs, path::Path};

use super::stage::*;

/// Each gauge's name, and how far it may rise by chance, besides a share of its level.
const GAUGES: [(&str, u64); 6] = [
    ("MiB resident", 8),
    ("MiB in memory files", 8),
    ("descriptors", 8),
    ("mappings", 32),
    ("threads", 4),
    ("MiB on disk", (SNAPSHOT_AFTER_BYTES / MIB) as u64),
];
const ALLOWED_PERCENT: u64 = 5;

pub type Sample = [u64; GAUGES.len()];

pub fn sample(site: &Site, data: &Path) -> Sample {
    let server = &site.server;
    let process = Path::new("/proc").join(server.pid().to_string());
    let entries = |name| fs::read_dir(process.join(name)).unwrap().count() as u64;
    let mappings = fs::read_to_string(process.join("maps")).unwrap();
    // A snapshot may remove a file between the listing and the look at it.
    let files = fs::read_dir(data).unwrap().flatten();
    let disk_bytes: u64 = files.flat_map(|it| it.metadata()).map(|it| it.len()).sum();
    [
        server.resident_bytes().unwrap() / MIB as u64,
        server.memory_file_bytes().unwrap() / MIB as u64,
        entries("fd"),
        mappings.lines().count() as u64,
        entries("task"),
        disk_bytes / MIB as u64,
    ]
}

pub fn line(sample: &Sample) -> String {
    let figures = sample.iter().zip(GAUGES);
    Vec::from_iter(figures.map(|(figure, (name, _))| format!("{figure} {name}"))).join(", ")
}

/// The median of each gauge in each third of the run. Medians ignore spikes and the log's sawtooth.
fn levels(samples: &[Sample]) -> [Sample; 3] {
    assert!(samples.len() >= 30, "there are too few samples to judge");
    [0, 1, 2].map(|third| {
        let samples = &samples[samples.len() * third / 3..samples.len() * (third + 1) / 3];
        std::array::from_fn(|gauge| {
            let mut figures = Vec::from_iter(samples.iter().map(|it| it[gauge]));
            figures.sort_unstable();
            figures[figures.len() / 2]
        })
    })
}

pub fn summary(samples: &[Sample]) -> String {
    let [first, middle, last] = levels(samples).each_ref().map(line);
    format!("First third:  {first}\nMiddle third: {middle}\nLast third:   {last}")
}

/// The gauges that are higher in the last third than in the middle one. The first is for warming up.
pub fn rising(samples: &[Sample]) -> Vec<&'static str> {
    let [_, middle, last] = levels(samples);
    let rises = |&gauge: &usize| {
        last[gauge] > middle[gauge] + middle[gauge] * ALLOWED_PERCENT / 100 + GAUGES[gauge].1
    };
    Vec::from_iter((0..GAUGES.len()).filter(rises).map(|it| GAUGES[it].0))
}

/// The verdict on a run in which one gauge follows `shape` and the others stand still.
fn judge(gauge: usize, shape: fn(u64) -> u64) -> Vec<&'static str> {
    let sample = |time| std::array::from_fn(|it| if it == gauge { shape(time) } else { 100 });
    rising(&Vec::from_iter((0..240).map(sample)))
}

#[test]
fn a_leak_in_any_gauge_is_named() {
    let leaks: [fn(u64) -> u64; 4] = [
        |time| 100 + time,
        |time| 100 + time + time % 16 * 20,
        |time| 100 + time / 60 * 50,
        |time| 100 + time.saturating_sub(150) * 2,
    ];
    for (gauge, (name, _)) in GAUGES.into_iter().enumerate() {
        for leak in leaks {
            assert_eq!(judge(gauge, leak), [name]);
        }
    }
}

#[test]
fn warming_up_sawteeth_and_spikes_are_no_leaks() {
    let shapes: [fn(u64) -> u64; 5] = [
        |_| 0,
        |time| time.min(80) * 10,
        |time| 100 + time % 16 * 20,
        |time| if time > 225 { 5000 } else { 100 },
        |time| 1000 - time,
    ];
    for gauge in 0..GAUGES.len() {
        for shape in shapes {
            assert_eq!(judge(gauge, shape), [""; 0]);
        }
    }
}

#[test]
#[should_panic(expected = "too few samples")]
fn a_run_without_samples_does_not_pass() {
    rising(&[Sample::default(); 5]);
}
