//! Every way to log in, and what each role may do.

use hither_commands::Flags;
use hither_libraries::BASICS;
use hither_limits::connections::{LOGINS, NAME_BYTES, PASSWORD_BYTES};

use super::fixtures::*;

/// Who a new connection is after this request, or the code of the error.
fn user_after(server: &Server, request: &[&str]) -> String {
    let mut raw = server.raw();
    if let Value::Error(text) = raw.call(request) {
        assert_starts(error_text(raw.call(&["GET", "k"])), "NOAUTH");
        return words(&text)[0].to_owned();
    }
    let description = raw.call(&["CLIENT", "INFO"]);
    let mut fields = description.as_str().unwrap().split(' ');
    fields
        .find_map(|field| field.strip_prefix("user="))
        .unwrap()
        .to_owned()
}

#[test]
fn each_form_of_login_works_up_to_the_longest_names_and_passwords() {
    let server = Server::with_password(&[]);
    let operator = &mut server.client();
    let (name, long) = ("n".repeat(NAME_BYTES), "p:".repeat(PASSWORD_BYTES / 2));
    run(operator, &format!("TENANT CREATE ann PASSWORD {SECRET}"));
    run(operator, &format!("TENANT CREATE {name} PASSWORD {long}"));
    run(
        operator,
        &format!("TENANT LOGIN-SET {name} {name} ROLE full PASSWORD {long}"),
    );
    let further = format!("{name}/{name}");
    let logins = [
        ("default", Server::PASSWORD),
        ("ann", SECRET),
        (&name, &long),
        (&further, &long),
    ];
    for (user, right) in logins {
        let wrong = [&right[..right.len() - 1], &format!("{right}\0"), ""].map(str::to_owned);
        let attempts = wrong.iter().map(|password| (&**password, "WRONGPASS"));
        for (password, expected) in attempts.chain([(right, user)]) {
            let joined = format!("{user}:{password}");
            let forms: [&[&str]; 3] = [
                &["AUTH", user, password],
                &["HELLO", "3", "AUTH", user, password],
                &["AUTH", &joined],
            ];
            std::thread::scope(|scope| {
                for form in forms {
                    scope.spawn(|| assert_eq!(user_after(&server, form), expected));
                }
            });
        }
    }
    assert_eq!(user_after(&server, &["AUTH", Server::PASSWORD]), "default");
    assert_eq!(user_after(&server, &["AUTH", SECRET]), "WRONGPASS");
    assert_eq!(
        user_after(&server, &["AUTH", "ann", Server::PASSWORD]),
        "WRONGPASS"
    );
}

#[test]
fn the_operators_own_password_is_tried_first() {
    let server = Server::start(Launch::hither(BINARY).password(format!("ann:{SECRET}")));
    tenant(&server, "ann", "");
    assert_eq!(
        user_after(&server, &["AUTH", &format!("ann:{SECRET}")]),
        "default"
    );
}

#[test]
fn a_connection_changes_tenant_and_a_failed_login_changes_nothing() {
    let server = Server::with_password(&[]);
    for name in ["ann", "bob"] {
        tenant(&server, name, "").set("k", name).unwrap();
    }
    let mut raw = server.raw();
    raw.send_bytes(format!(
        "AUTH ann {SECRET}\r\nGET k\r\nAUTH bob no\r\nGET k\r\nAUTH bob {SECRET}\r\nGET k\r\nRESET\r\nGET k\r\n"
    ));
    let replies = [(); 8].map(|()| match raw.receive() {
        Value::Error(text) => words(&text)[0].to_owned(),
        other => other.as_str().unwrap().to_owned(),
    });
    assert_eq!(
        replies.join(" "),
        "OK ann WRONGPASS ann OK bob RESET NOAUTH"
    );
}

#[test]
fn read_only_and_call_only_logins_get_only_what_their_roles_allow() {
    let server = Server::with_password(&[]);
    let mut owner = tenant(&server, "ann", "");
    owner.function_load(BASICS).unwrap();
    owner.set("a", "10").unwrap();
    let [(mut reader, reader_raw), (mut caller, caller_raw)] =
        ["read-only", "call-only"].map(|role| {
            let password = text(
                &mut server.client(),
                &format!("TENANT LOGIN-SET ann {role} ROLE {role}"),
            );
            let (user, mut raw) = (format!("ann/{role}"), server.raw());
            assert_eq!(raw.call(&["AUTH", &user, &password]), ok());
            (server.login(&user, &password), raw)
        });
    assert_eq!(number(&mut caller, "FCALL transfer 2 a b 3"), 1);
    assert_eq!(
        [
            run(&mut reader, "GET a"),
            run(&mut reader, "FCALL get1 1 b")
        ],
        [bulk("7"), bulk("3")]
    );
    assert_starts(
        refused(&mut reader, "FCALL transfer 2 a b 3"),
        "NOPERM This login is read-only",
    );
    assert_starts(refused(&mut caller, "FUNCTION LIST"), "NOPERM");

    let forbidden = [
        (&mut reader, reader_raw, Flags::WRITE),
        (&mut caller, caller_raw, Flags::WRITE | Flags::READ),
    ];
    for (client, mut raw, flags) in forbidden {
        let is_forbidden =
            |spec: &&hither_commands::Spec| spec.flags.intersects(flags | Flags::OPERATOR);
        for spec in hither_commands::all().filter(is_forbidden) {
            let mut request = Vec::from_iter(spec.name.split('|'));
            request.resize(spec.arity.unsigned_abs().into(), "a");
            // The client itself would refuse to send a subscription.
            let reply = format!("{:?}", raw.call(&request));
            assert!(reply.starts_with("Error(\"NOPERM User ann/"), "{reply}");
        }
        assert_starts(refused(client, "CLIENT KILL USER ann"), "NOPERM");
        run(client, "MULTI");
        assert_starts(refused(client, "DEL a"), "NOPERM");
        assert_starts(refused(client, "EXEC"), "EXECABORT");
    }
    run(&mut reader, "MULTI");
    run(&mut reader, "FCALL transfer 2 a b 3");
    assert!(format!("{:?}", run(&mut reader, "EXEC")).contains("NOPERM"));
    assert_eq!(run(&mut owner, "GET a"), bulk("7"));
}

#[test]
fn a_new_password_spares_open_connections_but_a_new_role_closes_them() {
    let server = Server::with_password(&[]);
    let (mut owner, operator) = (tenant(&server, "ann", ""), &mut server.client());
    run(
        operator,
        &format!("TENANT LOGIN-SET ann web ROLE full PASSWORD {SECRET}"),
    );
    let mut web = raw_login(&server, "ann/web");
    run(operator, "TENANT SET ann PASSWORD new");
    assert_eq!(user_after(&server, &["AUTH", "ann", SECRET]), "WRONGPASS");
    assert_eq!(user_after(&server, &["AUTH", "ann", "new"]), "ann");
    assert_eq!(web.call(&["PING"]), pong());

    assert_eq!(
        run(operator, "TENANT LOGIN-SET ann web ROLE read-only"),
        ok()
    );
    assert_eq!(web.receive_until_closed(), "");
    let mut web = raw_login(&server, "ann/web");
    run(operator, "TENANT LOGIN-DROP ann web");
    assert_eq!(web.receive_until_closed(), "");
    assert_eq!(
        user_after(&server, &["AUTH", "ann/web", SECRET]),
        "WRONGPASS"
    );
    assert_eq!(run(&mut owner, "PING"), pong());

    for_each(operator, 0..LOGINS, |login| {
        ("TENANT", "LOGIN-SET", "ann", login, "ROLE", "full")
    });
    assert_starts(
        refused(operator, "TENANT LOGIN-SET ann web ROLE full"),
        "ERR a tenant has at most",
    );
}

#[test]
fn a_further_login_of_the_default_tenant_is_not_the_operator() {
    let server = Server::with_password(&[]);
    let operator = &mut server.client();
    let password = text(operator, "TENANT LOGIN-SET default app ROLE full");
    let app = &mut server.login("default/app", &password);
    app.set("k", "shared").unwrap();
    assert_starts(refused(app, "TENANT LIST"), "NOPERM");
    assert_eq!(run(app, "CONFIG GET socket"), Value::Map(vec![]));
    assert_eq!(number(app, "CLIENT KILL USER default"), 0);
    assert_eq!(run(operator, "GET k"), bulk("shared"));
}

#[test]
fn no_password_is_logged_or_shown() {
    let mut server = Server::with_password(&[]);
    let operator = &mut server.client();
    let generated = text(operator, "TENANT CREATE bob");
    let mut shown = String::new();
    let lines = [
        "TENANT CREATE ann PASSWORD hunter2",
        "TENANT CREATE ann PASSWORD hunter2",
        "TENANT CREATE cat hunter2",
        "TENANT SET ann PASSWORD hunter2 WEIGHT hunter2",
        "TENANT SET ann PASSWORD hunter2",
        "TENANT LOGIN-SET ann web ROLE full PASSWORD hunter2",
        "AUTH hunter2",
        "AUTH nobody hunter2",
        "HELLO 3 AUTH bob hunter2",
        "TENANT LIST",
        "TENANT USAGE ann",
        "CONFIG GET *",
        "CLIENT LIST",
        "INFO",
        "TENANT DROP ann",
    ];
    for line in lines {
        shown += &match operator.command(words(line)) {
            Ok(reply) => flattened(&reply),
            Err(error) => error.to_string(),
        };
    }
    server.stop().unwrap();
    shown += &server.log();
    assert!(shown.contains("created a tenant tenant=ann") && shown.contains("noeviction"));
    for password in ["hunter2", &generated, Server::PASSWORD] {
        assert!(!shown.contains(password), "{shown}");
    }
}
