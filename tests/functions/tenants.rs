//! Libraries belong to a tenant, and everything that they use is counted against it.

use hither_libraries::BASICS;
use hither_limits::functions::INSTANCES;

use super::fixtures::*;
use crate::support::*;

/// The numbers with these names, under `path` in the tenant's own usage.
fn usage<const N: usize>(client: &mut Client, path: &[&str], names: [&str; N]) -> [i64; N] {
    let usage = client.command(("TENANT", "USAGE")).unwrap();
    let part = path
        .iter()
        .fold(&usage, |part, name| part.field(name).unwrap());
    names.map(|name| part.field(name).unwrap().as_integer().unwrap())
}

#[test]
fn tenants_share_neither_libraries_nor_data() {
    let server = Server::with_password(&[]);
    let [mut ann, mut bob] = ["ann", "bob"].map(|name| tenant(&server, name, ""));
    ann.function_load(BASICS).unwrap();
    ann.set("k", "ann's").unwrap();
    assert_eq!(
        refusal(bob.fcall("get1", "k", ())),
        "ERR Function not found"
    );
    bob.function_load(BASICS).unwrap();
    assert_eq!(bob.fcall("get1", "k", ()).unwrap(), Value::Null);
    bob.command(("FUNCTION", "FLUSH")).unwrap();
    assert_eq!(ann.fcall("get1", "k", ()).unwrap(), bulk("ann's"));

    // A connection that changes tenant in the middle of a batch leaves its library behind.
    let mut raw = raw_login(&server, "ann");
    raw.send_bytes(format!(
        "FCALL get1 1 k\r\nAUTH bob {SECRET}\r\nFCALL get1 1 k\r\n"
    ));
    let not_found = Value::Error("ERR Function not found".into());
    assert_eq!(
        [(); 3].map(|()| raw.receive()),
        [bulk("ann's"), ok(), not_found]
    );
}

#[test]
fn each_function_has_its_own_counters() {
    let server = Server::with_password(&[]);
    let client = &mut tenant(&server, "ann", "CPU-LIMIT 200");
    client.function_load(BASICS).unwrap();
    client.set("a", "100").unwrap();
    for _ in 0..3 {
        client.fcall("transfer", ("a", "b"), 10).unwrap();
    }
    client.fcall("fail", "a", ()).unwrap_err();
    client.fcall("burn", (), 0).unwrap_err();
    // A new version of the library carries on from the old one's counts.
    client.function_replace(BASICS).unwrap();

    let names = [
        "calls",
        "reads",
        "writes",
        "read_bytes",
        "written_bytes",
        "errors",
        "kills",
    ];
    assert_eq!(
        usage(client, &["functions", "transfer"], names),
        [3, 6, 6, 11, 12, 0, 0]
    );
    assert_eq!(
        usage(client, &["functions", "fail"], names),
        [1, 0, 1, 0, 23, 1, 0]
    );
    assert_eq!(
        usage(client, &["functions", "burn"], names),
        [1, 0, 0, 0, 0, 1, 1]
    );
    assert_eq!(usage(client, &["functions", "noop"], names), [0; 7]);
    assert!(usage(client, &["functions", "burn"], ["cpu_us"]) >= [200_000]);

    client.command(("FUNCTION", "FLUSH")).unwrap();
    assert_eq!(usage(client, &[], ["calls", "kills"]), [5, 1]);
}

#[test]
fn reading_four_bytes_of_a_large_value_copies_four_bytes() {
    let server = Server::with_password(&[]);
    let client = &mut tenant(&server, "ann", "");
    client.function_load(BASICS).unwrap();
    client.set("record:000000001", pattern(1 << 20)).unwrap();
    client.set("list", "record:000000001").unwrap();
    assert_eq!(integer(client.fcall("aggregate", "list", ())), 0x0302_0100);
    assert_eq!(
        usage(client, &["functions", "aggregate"], ["read_bytes"]),
        [16 + 4]
    );
}

#[test]
fn code_and_instances_are_charged_until_they_go() {
    let server = Server::with_password(&[]);
    let client = &mut tenant(&server, "ann", "");
    let used = |client: &mut Client| usage(client, &[], ["memory_bytes"])[0];
    let empty = used(client);
    // The buffer that the module arrives in goes with its connection.
    server.login("ann", SECRET).function_load(BASICS).unwrap();
    eventually("the end of that connection", || {
        usage(client, &[], ["connections"]) == [1]
    });
    let loaded = used(client);
    assert!(loaded > empty + 2 * BASICS.len() as i64);
    client.fcall("noop", (), ()).unwrap();
    assert!(used(client) > loaded + 128 * 1024);
    client.command(("FUNCTION", "DELETE", "basics")).unwrap();
    eventually("the refund", || used(client) < empty + BASICS.len() as i64);
}

#[test]
fn a_full_tenant_can_still_call_a_function_that_reads() {
    let server = Server::with_password(&[]);
    let mut client = tenant(&server, "ann", "MEMORY 8mb");
    client.function_load(BASICS).unwrap();
    let stored = (0..)
        .take_while(|key: &u32| client.set(key.to_string(), pattern(4000)).is_ok())
        .count();
    assert!(stored > 1000);
    assert_eq!(client.fcall("get1", 0, ()).unwrap(), bulk(pattern(4000)));
}

#[test]
fn more_tenants_than_instances_can_call_in_turn() {
    let (server, mut client) = serving(BASICS, &[]);
    let names: Vec<_> = (0..INSTANCES + 500)
        .map(|index| format!("tenant{index}"))
        .collect();
    let mut for_each_tenant = |add: &dyn Fn(&mut Pipeline, &str)| {
        let mut last_replies = Vec::new();
        for name in &names {
            let mut pipeline = Pipeline::new();
            add(&mut pipeline, name);
            let replies = client.pipeline(&pipeline).unwrap().into_iter();
            last_replies.extend(replies.collect::<Result<Vec<_>, _>>().unwrap().pop());
        }
        last_replies
    };
    for_each_tenant(&|pipeline, name| {
        _ = pipeline.add(("TENANT", "CREATE", name, "PASSWORD", SECRET))
    });
    for_each_tenant(&|pipeline, name| {
        pipeline
            .add(("AUTH", name, SECRET))
            .add(("FUNCTION", "LOAD", BASICS));
        pipeline
            .add(("SET", "name", name))
            .add(("FCALL", "noop", 0));
    });
    let replies = for_each_tenant(&|pipeline, name| {
        _ = pipeline
            .add(("AUTH", name, SECRET))
            .add(("FCALL", "get1", 1, "name"))
    });
    assert!(replies.into_iter().eq(names.iter().map(bulk)));

    // Only an instance reserves gibibytes of address space that it cannot touch.
    let maps = std::fs::read_to_string(format!("/proc/{}/maps", server.pid())).unwrap();
    let reserved = maps
        .lines()
        .filter(|line| line.contains("---p"))
        .filter(|line| {
            let mut ends = line
                .split(['-', ' '])
                .map(|end| u64::from_str_radix(end, 16).unwrap_or(0));
            let (start, end) = (ends.next().unwrap(), ends.next().unwrap());
            end - start > 3 << 30
        });
    assert!((INSTANCES / 2..INSTANCES + 100).contains(&reserved.count()));
}
