//! A library in each language, replaced again and again under its callers.

use std::{thread, time::Duration};

use hither_client::Convert;

use super::stage::*;
use crate::functions::languages;

const CALLS_AT_ONCE: u64 = 16;
const REDEPLOY_AFTER: Duration = Duration::from_secs(5);

/// The same library in other bytes, so that no cache has it.
pub fn revised(library: &[u8]) -> Vec<u8> {
    let revision = format!("{:016x}", fastrand::u64(..));
    // A comment, or a custom section of 17 bytes whose name is 16 long.
    let start: &[u8] = match library.starts_with(b"#!js") {
        true => b"\n// ",
        false => &[0, 17, 16],
    };
    [library, start, revision.as_bytes()].concat()
}

/// The part's name is its language.
pub fn call_and_redeploy(role: &Role<'_>) -> Legacy {
    let (name, directory) = (role.name, tempfile::tempdir().unwrap());
    let library = std::fs::read(languages::build_in(directory.path(), name)).unwrap();
    let mut client = role.tenant(PATIENT);
    let mut deployer = patient_client(role.site(), name);
    let mut deploy = || deployer.function_replace(revised(&library)).unwrap();
    deploy();

    let (mut count, mut goes_on) = (0, true);
    while goes_on {
        thread::scope(|scope| {
            let (deployment, started) = (scope.spawn(&mut deploy), std::time::Instant::now());
            while goes_on && !(deployment.is_finished() && started.elapsed() > REDEPLOY_AFTER) {
                count = call(&mut client, count);
                rest(10);
                goes_on = role.goes_on();
            }
        });
    }
    save(&mut client);
    Box::new(move |site| {
        let reply = patient_client(site, name).fcall_ro("fetch", "count", ());
        assert_eq!(reply.unwrap(), bulk(count.to_string()), "{name}");
    })
}

/// Compiling the engine of JavaScript may outlast a client's usual patience.
fn patient_client(site: &Site, name: &str) -> Client {
    let options = site.server.options().user(name).password(SECRET);
    options.timeout(None).connect().unwrap()
}

/// Returns what the counter has reached.
fn call(client: &mut Client, count: u64) -> u64 {
    let bumps = Pipeline::from_iter((0..CALLS_AT_ONCE).map(|_| ("FCALL", "bump", 1, "count")));
    let counts: Vec<u64> = client.pipeline(&bumps).unwrap().convert().unwrap();
    assert_eq!(counts, Vec::from_iter(count + 1..=count + CALLS_AT_ONCE));

    let value = pattern(fastrand::usize(..64 * KIB) >> fastrand::u8(..12));
    client.fcall("store", "value", &value).unwrap();
    assert!(client.fcall_ro("fetch", "value", ()).unwrap() == bulk(&value));
    match fastrand::u8(..32) {
        // A trap costs the instance, and must leave no write.
        0 => {
            assert_has(refusal(client.fcall("misbehave", (), "crash")), "purpose");
            assert_eq!(client.get("trace").unwrap(), None);
        }
        1 => drop(client.fcall_ro("say", (), "a line for the log").unwrap()),
        _ => {}
    }
    count + CALLS_AT_ONCE
}
