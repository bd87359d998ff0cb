//! Each experiment of `make bench`, at a tiny size. They must give figures; whether those meet their
//! targets is for the benchmarks to say.
//!
//! They measure the `hither` binary that `cargo test --workspace` or `cargo build --workspace` left.

use std::{collections::BTreeSet, fs, path::Path, process::Command};

use hither_bench::EXPERIMENTS;

const PROGRAM: &str = env!("CARGO_BIN_EXE_hither-bench");
const TINY: &str = "--seconds 0.03 --rounds 1 --keys 2000 --tenants 12 --idle-tenants 12 --object-bytes 3000000 --time-limit 1800";

fn gives_results(name: &str, targets: usize) {
    let directory = tempfile::tempdir().unwrap();
    let page = directory.path().join("page.md");
    fs::write(&page, format!("<!-- begin {name} --><!-- end {name} -->")).unwrap();
    let mut command = Command::new(PROGRAM);
    command
        .arg(name)
        .args(TINY.split(' '))
        .arg("--write")
        .arg(&page);
    let package = Path::new(PROGRAM).with_file_name("python");
    command.arg("--python-package").arg(package);
    let hither = Path::new(PROGRAM).with_file_name("hither");
    let output = command.arg("--hither").arg(hither).output().unwrap();
    assert!(
        output.status.success(),
        "{}",
        String::from_utf8_lossy(&output.stderr)
    );

    let page = fs::read_to_string(page).unwrap();
    assert!(
        page.contains("|---") && !page.contains("NaN") && !page.contains("| inf"),
        "{page}"
    );
    if page.contains("Not run on this machine") {
        assert!(std::env::var_os("TESTS_MAY_NOT_SKIP").is_none(), "{page}");
        return eprintln!("skipped {name}: {page}");
    }
    for image in page.split("](").skip(1) {
        let path = directory.path().join(image.split(')').next().unwrap());
        assert!(fs::read_to_string(path).unwrap().starts_with("<svg"));
    }
    let [met, missed] = ["| yes |", "| NO  |"].map(|verdict| page.matches(verdict).count());
    assert_eq!(met + missed, targets, "{page}");
    let summary = format!("{met} of {targets} targets met.\n");
    assert!(output.stdout.ends_with(summary.as_bytes()), "{output:?}");
}

#[test]
fn an_experiment_that_fails_or_hangs_costs_no_other() {
    let hither = Path::new(PROGRAM).with_file_name("hither");
    let run = |flags: &str| {
        let mut command = Command::new(PROGRAM);
        let output = command
            .args(flags.split(' '))
            .arg("--hither")
            .arg(&hither)
            .output()
            .unwrap();
        assert!(!output.status.success());
        [output.stdout, output.stderr].map(|it| String::from_utf8(it).unwrap())
    };
    let [tables, errors] = run(&format!("khop,memory --graph absent.txt {TINY}"));
    assert!(errors.ends_with("no result from: khop\n"), "{errors}");
    assert!(tables.contains("| Each key "), "{tables}");
    let [_, errors] = run("client,memory --keys 8 --seconds 600 --time-limit 0.5");
    assert_eq!(errors.matches("stopped after 500ms").count(), 2, "{errors}");
}

macro_rules! experiments {
    ($($(#[$attribute:meta])* $name:ident: $targets:literal,)*) => {
        $(
            #[test]
            $(#[$attribute])*
            fn $name() {
                gives_results(stringify!($name), $targets);
            }
        )*

        #[test]
        fn none_is_left_out() {
            let names: BTreeSet<_> = EXPERIMENTS.iter().map(|it| it.name).collect();
            assert_eq!(names, BTreeSet::from([$(stringify!($name)),*]));
        }
    };
}

// Each experiment, and the number of its targets.
experiments!(
    commands: 4,
    functions: 3,
    khop: 2,
    languages: 9,
    scripts: 2,
    aggregation: 1,
    aggregation_compute: 0,
    tao: 1,
    tao_lists: 5,
    projection: 0,
    tree_traversal: 0,
    list_traversal: 0,
    hops: 2,
    hops_mixed: 0,
    inference: 2,
    classifiers: 0,
    bcrypt: 0,
    memory: 1,
    scale: 3,
    collections: 16,
    collection_sizes: 8,
    collection_memory: 8,
    collection_neighbour: 2,
    waits: 6,
    import: 0,
    fsync: 4,
    restart: 2,
    snapshot: 3,
    latency: 0,
    workers: 0,
    ycsb: 4,
    tenant_sweep: 0,
    long_calls: 0,
    endless_calls: 0,
    density: 3,
    neighbour: 2,
    weights: 2,
    skew: 0,
    bypass: 8,
    bypass_lists: 0,
    client: 0,
    placement: 19,
    mix: 5,
    varied: 0,
    position: 0,
    adapting: 4,
    shipping: 0,
    aborts: 0,
    monitoring: 3,
    local: 6,
    object_sizes: 0,
    sharing: 2,
    recovery: 0,
    sealing: 0,
    java: 6,
    #[ignore = "needs the wheel: make test-python"] python: 8,
    #[ignore = "needs the wheel: make test-python"] tree_search: 3,
    #[ignore = "needs the wheel: make test-python"] trainer: 5,
);
