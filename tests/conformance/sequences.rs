//! Random sequences of every data command.

use hither_commands::{DataCommand, Route};
use hither_resp::Protocol;

use super::{
    collection_patterns::{BLOCKING_PATTERNS, COLLECTION_PATTERNS},
    generator::{Generator, PATTERNS},
    pair::Servers,
    wire::Request,
};

fn run(protocol: Protocol, mut generator: Generator, requests: usize, deepest_pipeline: usize) {
    let servers = Servers::start();
    let mut pair = servers.connect(protocol);
    let mut sent = 0;
    while sent < requests {
        let depth = generator.rng.usize(1..=deepest_pipeline);
        let pipeline: Vec<Request> = (0..depth).map(|_| generator.request()).collect();
        pair.pipeline(&pipeline);
        sent += depth;
        if generator.rng.usize(..200) < depth {
            pair.pipeline(&generator.inventory());
        }
    }
    pair.pipeline(&generator.inventory());
}

#[test]
fn single_requests_in_resp2() {
    run(Protocol::Resp2, Generator::new(1), 4_000, 1);
}

#[test]
fn single_requests_in_resp3() {
    run(Protocol::Resp3, Generator::new(2), 4_000, 1);
}

#[test]
fn pipelines_in_resp2() {
    run(Protocol::Resp2, Generator::new(3), 25_000, 100);
}

#[test]
fn pipelines_in_resp3() {
    run(Protocol::Resp3, Generator::new(4), 25_000, 100);
}

#[test]
fn small_collections_in_resp2() {
    run(
        Protocol::Resp2,
        Generator::with_collections(5, 20),
        25_000,
        60,
    );
}

#[test]
fn small_collections_in_resp3() {
    run(
        Protocol::Resp3,
        Generator::with_collections(6, 20),
        25_000,
        60,
    );
}

#[test]
fn collections_that_become_trees_in_resp2() {
    run(
        Protocol::Resp2,
        Generator::with_collections(7, 400),
        15_000,
        60,
    );
}

#[test]
fn collections_that_become_trees_in_resp3() {
    run(
        Protocol::Resp3,
        Generator::with_collections(8, 3000),
        6_000,
        60,
    );
}

#[test]
fn every_command_on_keys_has_a_pattern() {
    for spec in hither_commands::all() {
        // Subcommands tell how Hither stores a value, which is not how Valkey does.
        if matches!(spec.route, Route::Data(command) if !matches!(command, DataCommand::Keyless(_) | DataCommand::PubSub(_)))
            && !spec.is_subcommand()
        {
            let named = |start: &str| start.split(' ').next() == Some(&spec.name.to_uppercase());
            assert!(
                [PATTERNS, COLLECTION_PATTERNS, BLOCKING_PATTERNS]
                    .concat()
                    .iter()
                    .any(|pattern| named(pattern.1)),
                "{}",
                spec.name
            );
        }
    }
}
