//! The figures that an operator bills from.

use super::fixtures::*;

#[test]
fn commands_keys_and_bytes_are_counted_exactly() {
    let server = Server::with_password(&[]);
    let operator = &mut server.client();
    for name in ["ann", "bob"] {
        run(operator, &format!("TENANT CREATE {name} PASSWORD {SECRET}"));
    }
    let names = [
        "commands",
        "reads",
        "writes",
        "errors",
        "bytes_in",
        "bytes_out",
    ];
    let mut figures = |tenant| names.map(|name| usage(operator, tenant, name));
    let mut raw = raw_login(&server, "ann");
    eventually("the counting of the login", || {
        figures("ann") == [1, 0, 0, 0, 0, 5]
    });

    let requests = "SET a 1\r\nMSET b 2 c 3\r\nMGET a b z\r\nGET z\r\nGET\r\nPING\r\n";
    let replies = "+OK\r\n+OK\r\n*3\r\n$1\r\n1\r\n$1\r\n2\r\n$-1\r\n$-1\r\n\
        -ERR wrong number of arguments for 'get' command\r\n+PONG\r\n";
    raw.send_bytes(requests);
    assert_eq!(raw.receive_bytes(replies.len()), replies.as_bytes());
    eventually("the counting of the requests", || {
        figures("ann") == [6, 4, 3, 1, requests.len(), 5 + replies.len()]
    });
    assert_eq!(figures("bob"), [0; 6]);

    let client = &mut server.login("ann", SECRET);
    let names = [
        "keyspace_hits",
        "keyspace_misses",
        "total_connections_received",
        "connected_clients",
    ];
    assert_eq!(names.map(|name| info(client, name)), [2, 2, 2, 2]);
    run(client, "EXPIRE a 100000");
    assert!(text(client, "INFO keyspace").contains("db0:keys=3,expires=1,"));
    assert_eq!(
        run(client, "TENANT USAGE").field("name"),
        Some(&bulk("ann"))
    );
    assert_starts(refused(client, "TENANT USAGE bob"), "NOPERM");
    assert_starts(refused(client, "TENANT USAGE nobody"), "NOPERM");
}

#[test]
fn memory_counts_records_queued_commands_and_requests_on_their_way() {
    let server = Server::with_password(&[]);
    let (mut client, operator) = (tenant(&server, "ann", ""), &mut server.client());
    let mut becomes = |mebibytes: usize| {
        eventually(&format!("{mebibytes} MiB"), || {
            usage(operator, "ann", "memory_bytes") / MIB == mebibytes
        });
    };
    client.set("k", pattern(3 * MIB)).unwrap();
    becomes(3);
    run(&mut client, "MULTI");
    client.command(("SET", "other", pattern(2 * MIB))).unwrap();
    becomes(5);
    let mut raw = raw_login(&server, "ann");
    raw.send_bytes([&b"*2\r\n$4\r\nECHO\r\n$9000000\r\n"[..], &pattern(4 * MIB)].concat());
    becomes(9);
    drop((raw, client));
    becomes(3);
    assert_eq!(usage(operator, "ann", "data_bytes") / MIB, 3);
}

#[test]
fn time_is_billed_to_whoever_is_logged_in() {
    let server = Server::with_password(&["--workers", "1"]);
    let (mut client, operator) = (
        tenant(&server, "ann", "CPU-LIMIT 100"),
        &mut server.client(),
    );
    let before_us = usage(operator, "ann", "cpu_us");
    client.function_load(spinner(0)).unwrap();
    let loaded_us = usage(operator, "ann", "cpu_us");
    assert!(loaded_us > before_us + 500, "compiling is billed");
    refused(&mut client, "FCALL spin 0");
    eventually("the bill for the call", || {
        usage(operator, "ann", "cpu_us") >= loaded_us + 100_000
    });

    let mut raw = raw_login(&server, "ann");
    raw.call(&["RESET"]);
    let mut is_billed_for_refusals = || {
        let before_us = usage(operator, "ann", "cpu_us");
        assert_eq!(raw.call(&["AUTH", "ann", SECRET]), ok());
        raw.call(&["RESET"]);
        let logged_out_us = usage(operator, "ann", "cpu_us");
        assert!(logged_out_us >= before_us);
        (0..200).for_each(|_| assert_starts(error_text(raw.call(&["GET", "k"])), "NOAUTH"));
        usage(operator, "ann", "cpu_us") > logged_out_us
    };
    eventually("requests that cost the tenant nothing", || {
        !is_billed_for_refusals()
    });
}
