//! Each experiment of `make bench`, at a tiny size. They must give figures; whether those meet their
//! targets is for the benchmarks to say.

use std::time::Duration;

use hither_bench::{EXPERIMENTS, Settings};

use crate::support::BINARY;

fn gives_results(name: &str, targets: usize) {
    let settings = Settings {
        hither: BINARY.into(),
        seconds: Duration::from_millis(30),
        rounds: 1,
        keys: 2000,
        tenants: 12,
        idle_tenants: 12,
        graph: None,
    };
    let experiment = EXPERIMENTS.iter().find(|it| it.name == name).unwrap();
    let table = experiment.run(&settings).unwrap();
    assert_eq!(table.checks().count(), targets, "{table}");
    let text = table.to_string();
    assert!(!text.contains("NaN") && !text.contains("inf"), "{text}");
}

macro_rules! experiments {
    ($($name:ident: $targets:literal),*) => {
        $(
            #[test]
            fn $name() {
                gives_results(stringify!($name), $targets);
            }
        )*

        #[test]
        fn none_is_left_out() {
            let names: Vec<_> = EXPERIMENTS.iter().map(|it| it.name).collect();
            assert_eq!(names, [$(stringify!($name)),*]);
        }
    };
}

experiments!(
    commands: 4, functions: 2, khop: 1, memory: 1, scale: 3, ycsb: 4, density: 3, neighbour: 2, weights: 2, skew: 0
);
