//! Random sequences of every data command.

use hither_commands::{DataCommand, Route};
use hither_resp::Protocol;

use super::{
    generator::{Generator, PATTERNS},
    pair::Servers,
    wire::Request,
};

fn run(protocol: Protocol, stream: u64, requests: usize, deepest_pipeline: usize) {
    let servers = Servers::start();
    let mut pair = servers.connect(protocol);
    let mut generator = Generator::new(stream);
    let mut sent = 0;
    while sent < requests {
        let depth = generator.rng.usize(1..=deepest_pipeline);
        let pipeline: Vec<Request> = (0..depth).map(|_| generator.request()).collect();
        pair.pipeline(&pipeline);
        sent += depth;
        if generator.rng.usize(..200) < depth {
            pair.pipeline(&Generator::inventory());
        }
    }
    pair.pipeline(&Generator::inventory());
}

#[test]
fn single_requests_in_resp2() {
    run(Protocol::Resp2, 1, 4_000, 1);
}

#[test]
fn single_requests_in_resp3() {
    run(Protocol::Resp3, 2, 4_000, 1);
}

#[test]
fn pipelines_in_resp2() {
    run(Protocol::Resp2, 3, 25_000, 100);
}

#[test]
fn pipelines_in_resp3() {
    run(Protocol::Resp3, 4, 25_000, 100);
}

#[test]
fn every_command_on_keys_has_a_pattern() {
    for spec in hither_commands::all() {
        if matches!(spec.route, Route::Data(command) if !matches!(command, DataCommand::Keyless(_)))
        {
            let named = |start: &str| start.split(' ').next() == Some(&spec.name.to_uppercase());
            assert!(
                PATTERNS.iter().any(|pattern| named(pattern.1)),
                "{}",
                spec.name
            );
        }
    }
}
