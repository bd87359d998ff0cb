//! `SLOWLOG`.

use hither_limits::monitoring::{SLOW_LOG_BYTES, SLOW_LOGS_IN_QUOTA};

use super::fixtures::*;

const EVERYTHING: [&str; 2] = ["--slowlog-log-slower-than", "0"];

fn entries(client: &mut Client) -> Vec<Vec<Value>> {
    let all = run(client, "SLOWLOG GET -1");
    let all = all.as_slice().unwrap().iter().rev();
    all.map(|it| it.as_slice().unwrap().to_vec()).collect()
}

/// The oldest first.
fn commands(client: &mut Client) -> Vec<String> {
    entries(client).iter().map(|it| flattened(&it[3])).collect()
}

#[test]
fn entries_and_errors_are_valkeys() {
    let [ours, theirs] = [Server::hither(&EVERYTHING), Server::valkey(&EVERYTHING)].map(|server| {
        let mut client = server.client();
        run(&mut client, "CLIENT SETNAME me");
        run(&mut client, "SLOWLOG RESET");
        let mut pipeline = Pipeline::new();
        pipeline
            .add(("SET", "a", "x".repeat(128)))
            .add(("SET", "a", "x".repeat(129)));
        pipeline
            .add(("GET", "a"))
            .add(("LPUSH", "a", "wrong type"))
            .add(["NOSUCH"]);
        for count in [30, 31, 40] {
            pipeline.add([vec!["RPUSH", "list"], vec!["y"; count]].concat());
        }
        client.pipeline(&pipeline).unwrap();
        let all = entries(&mut client);
        let first_id = all[0][0].as_integer().unwrap();
        let outline = |it: &Vec<Value>| {
            assert!(it[1].as_integer().unwrap() > 1_700_000_000 && it[2].as_integer().is_some());
            assert_starts(it[4].as_str().unwrap(), "127.0.0.1:");
            (
                it.len(),
                it[0].as_integer().unwrap() - first_id,
                it[3].clone(),
                it[5].clone(),
            )
        };
        let outlines = Vec::from_iter(all.iter().map(outline));
        let errors = ["GET -2", "GET x", "GET 1 2", "LEN 1"]
            .map(|it| refused(&mut client, &format!("SLOWLOG {it}")));
        let lengths = ["", "0", "2"].map(|it| {
            run(&mut client, &format!("SLOWLOG GET {it}"))
                .as_slice()
                .unwrap()
                .len()
        });
        (
            outlines,
            errors,
            lengths,
            number(&mut client, "SLOWLOG LEN"),
        )
    });
    assert_eq!(ours, theirs);
}

#[test]
fn a_long_call_is_kept_for_its_own_tenant_and_sleeping_is_not_slow() {
    let server = Server::with_password(&["--slowlog-log-slower-than", "400000"]);
    let [mut ann, mut bob] = ["ann", "bob"].map(|name| tenant(&server, name, "CPU-LIMIT 450"));
    spin(&mut ann, "1 key");
    run(&mut ann, "BLPOP nothing 0.5");
    run(&mut ann, "WAITKEY nothing 0.5");
    assert_eq!(commands(&mut ann), ["[FCALL spin 1 key]"]);
    assert!(entries(&mut ann)[0][2].as_integer().unwrap() >= 450_000);
    assert_eq!(number(&mut bob, "SLOWLOG LEN"), 0);
    run(&mut bob, "SLOWLOG RESET");
    assert_eq!(number(&mut ann, "SLOWLOG LEN"), 1);
}

#[test]
fn no_password_is_kept_wherever_it_stands() {
    let server = Server::with_password(&EVERYTHING);
    let mut raw = server.raw();
    let lines = "AUTH PASSWORD; AUTH hush; AUTH ann hush; HELLO 3 AUTH ann hush; HELLO hush; \
        TENANT CREATE ann PASSWORD hush; TENANT SET ann PASWORD hush; TENANT CREATE bob hush; \
        TENANT LOGIN-SET ann web ROLE full PASSWORD hush; TENANT RESTORE-WRITE 0 hush; \
        CONFIG SET requirepass hush; FCALL check 1 user hush; FCALL_RO check 9 hush; FCALL check hush; \
        FCALL_PLACED a check 1 user hush";
    for line in lines.replacen("PASSWORD", Server::PASSWORD, 1).split(';') {
        raw.call(&words(line));
    }
    let kept = commands(&mut server.client()).join("\n");
    assert!(
        !kept.contains("hush") && !kept.contains(Server::PASSWORD),
        "{kept}"
    );
    assert_eq!(kept.matches("[AUTH (redacted)").count(), 2, "{kept}");
    assert_has(&kept, "[TENANT CREATE ann (redacted) (redacted)]");
    assert_has(&kept, "[FCALL check 1 user (redacted)]");
}

#[test]
fn only_the_operator_sees_which_tenants_it_has_named() {
    let server = Server::with_password(&EVERYTHING);
    let mut operator = server.client();
    for line in [
        &format!("TENANT LOGIN-SET default guest ROLE read-only PASSWORD {SECRET}"),
        "TENANT CREATE ann",
        "TENANT USAGE ann",
        "TENANT DROP ann",
    ] {
        run(&mut operator, line);
    }
    let seen = commands(&mut server.login("default/guest", SECRET)).join("\n");
    assert!(!seen.contains("ann"), "{seen}");
    assert_has(&seen, "[TENANT DROP (redacted)]");
    assert_has(commands(&mut operator).join("\n"), "[TENANT DROP ann]");
}

#[test]
fn the_settings_change_live() {
    let server = Server::with_password(&["--slowlog-log-slower-than", "-1"]);
    let (mut operator, mut ann) = (server.client(), tenant(&server, "ann", "CPU-LIMIT 20"));
    spin(&mut ann, "0");
    run(&mut operator, "CONFIG SET slowlog-log-slower-than 0");
    ["GET a", "GET b", "GET c"]
        .into_iter()
        .for_each(|it| _ = run(&mut ann, it));
    run(&mut operator, "CONFIG SET slowlog-log-slower-than -1");
    assert_eq!(commands(&mut ann), ["[GET a]", "[GET b]", "[GET c]"]);
    run(&mut operator, "CONFIG SET slowlog-max-len 1");
    assert_eq!(commands(&mut ann), ["[GET c]"]);
}

#[test]
fn the_log_is_bounded_and_charged() {
    let server = Server::with_password(&[&EVERYTHING[..], &["--slowlog-max-len", "1000"]].concat());
    let request = [vec!["MGET".to_owned()], vec!["k".repeat(128); 31]].concat();
    for (name, quota_bytes, most_bytes) in [
        ("large", 64 * MIB, SLOW_LOG_BYTES),
        ("small", 2 * MIB, 2 * MIB / SLOW_LOGS_IN_QUOTA),
    ] {
        let mut client = tenant(&server, name, &format!("MEMORY {quota_bytes}"));
        (0..200).for_each(|_| _ = client.command(&request).unwrap());
        let kept_bytes = number(&mut client, "SLOWLOG LEN") * 31 * 128;
        assert!(
            (most_bytes / 2..most_bytes).contains(&kept_bytes),
            "{kept_bytes}"
        );
        let full_bytes = usage(&mut client, name, "memory_bytes");
        run(&mut client, "SLOWLOG RESET");
        assert!(usage(&mut client, name, "memory_bytes") < full_bytes - most_bytes / 2);
    }
}

#[test]
fn a_login_sees_and_clears_only_what_its_role_allows() {
    let server = Server::with_password(&[]);
    tenant(&server, "ann", "");
    let [mut reader, mut caller] = ["read-only", "call-only"].map(|role| {
        run(
            &mut server.client(),
            &format!("TENANT LOGIN-SET ann {role} ROLE {role} PASSWORD {SECRET}"),
        );
        server.login(&format!("ann/{role}"), SECRET)
    });
    run(&mut reader, "SLOWLOG GET");
    assert_starts(refused(&mut reader, "SLOWLOG RESET"), "NOPERM");
    assert_starts(refused(&mut reader, "LATENCY RESET"), "NOPERM");
    assert_starts(refused(&mut caller, "SLOWLOG GET"), "NOPERM");
}
