//! `hither tenant`.

use std::process::Command;

use serde_json::{Value, json};

use super::{fail, succeed};
use crate::support::{Server, cli};

fn tenant(server: &Server, words: &str) -> Command {
    let mut command = cli();
    command
        .arg("tenant")
        .args(words.split(' '))
        .args(["--url", &server.url()]);
    command.env("HITHER_PASSWORD", Server::PASSWORD);
    command
}

fn tenant_json(server: &Server, words: &str) -> Value {
    succeed(tenant(server, words).arg("--json"))
        .parse()
        .unwrap()
}

/// The line that starts with `first`, with single spaces between its words.
fn line(output: &str, first: &str) -> String {
    let mut lines = output
        .lines()
        .map(|it| it.split_whitespace().collect::<Vec<_>>());
    let words = lines.find(|words| words.first() == Some(&first));
    words
        .unwrap_or_else(|| panic!("no {first} in {output}"))
        .join(" ")
}

#[test]
fn a_tenant_is_created_changed_listed_and_dropped() {
    let server = Server::with_password(&[]);
    let created = succeed(&mut tenant(&server, "create shop --memory 64mb --weight 2"));
    server
        .login("shop", created.lines().last().unwrap())
        .set("a", "b")
        .unwrap();
    let change =
        "set shop --password new --cpu-limit 50 --connections 7 --eviction allkeys-lru --attach no";
    assert_eq!(succeed(&mut tenant(&server, change)), "Changed shop.\n");
    assert_eq!(server.login("shop", "new").get("a").unwrap().unwrap(), b"b");

    let table = succeed(&mut tenant(&server, "list"));
    assert_eq!(line(&table, "shop"), "shop 64.00 MiB 2 50 7 no allkeys-lru");
    assert_eq!(
        tenant_json(&server, "list")[1]["memory_limit_bytes"],
        64 << 20
    );

    assert_eq!(tenant_json(&server, "drop shop"), json!({"name": "shop"}));
    assert_eq!(tenant_json(&server, "list").as_array().unwrap().len(), 1);
}

#[test]
fn usage_shows_each_function_to_the_operator_and_to_the_tenant() {
    let server = Server::with_password(&[]);
    succeed(&mut tenant(&server, "create shop --password p"));
    let mut shop = server.login("shop", "p");
    shop.function_load(hither_libraries::BASICS).unwrap();
    (0..3).for_each(|_| drop(shop.fcall("noop", (), ()).unwrap()));

    assert_eq!(
        tenant_json(&server, "usage shop")["functions"]["noop"]["calls"],
        3
    );
    let url = format!("redis://shop:p@{}?protocol=2", server.address());
    let own = succeed(
        cli()
            .args(["tenant", "--url", &url, "usage"])
            .env("HITHER_PASSWORD", "unused"),
    );
    assert_eq!(
        [line(&own, "name"), line(&own, "calls")],
        ["name shop", "calls 3"]
    );
    assert!(line(&own, "noop").starts_with("noop 3 "), "{own}");
}

#[test]
fn a_login_is_set_and_dropped() {
    let server = Server::with_password(&[]);
    succeed(&mut tenant(&server, "create shop"));
    let login = tenant_json(&server, "login-set shop web --role read-only");
    let options = server
        .options()
        .user("shop/web")
        .password(login["password"].as_str().unwrap());
    assert_eq!(
        options.connect().unwrap().set("a", "b").unwrap_err().code(),
        Some("NOPERM")
    );
    assert!(succeed(&mut tenant(&server, "list")).contains("web: read-only"));
    assert_eq!(
        succeed(&mut tenant(&server, "login-drop shop web")),
        "Dropped shop/web.\n"
    );
    assert_eq!(options.connect().unwrap_err().code(), Some("WRONGPASS"));
}

#[test]
fn a_password_may_come_on_standard_input() {
    let server = Server::with_password(&[]);
    let with_input = |words: &str, input: &str| {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, input).unwrap();
        let mut command = tenant(&server, &format!("{words} --password -"));
        command.stdin(file.reopen().unwrap());
        command
    };
    for (words, input, user, password) in [
        ("create shop", "one\n", "shop", "one"),
        ("set shop", "\u{feff}t w o \r\nmore", "shop", "t w o "),
        (
            "login-set shop web --role full",
            "three",
            "shop/web",
            "three",
        ),
    ] {
        succeed(&mut with_input(words, input));
        server.login(user, password);
    }
    for input in [String::new(), "x".repeat(5000)] {
        assert!(fail(&mut with_input("set shop", &input)).contains("1 to 512 bytes"));
    }
}

#[test]
fn failures_say_what_is_wrong() {
    let server = Server::with_password(&[]);
    for (words, expected) in [
        ("create a:b", "colons"),
        ("create shop --memory lots", "invalid MEMORY"),
        ("create shop --eviction random", "allkeys-lru"),
        ("set default", "--weight"),
        ("drop nobody", "nobody"),
    ] {
        let error = fail(&mut tenant(&server, words));
        assert!(error.contains(expected), "{words}: {error}");
    }
    assert!(
        fail(tenant(&server, "list").env_remove("HITHER_PASSWORD")).contains("set HITHER_PASSWORD")
    );
    assert!(
        fail(tenant(&server, "list").env("HITHER_PASSWORD", "wrong")).contains("cannot log in")
    );
    let directory = tempfile::tempdir().unwrap();
    let nowhere = format!("unix://{}/absent", directory.path().display());
    assert!(
        fail(cli().args(["tenant", "list", "--url", &nowhere])).contains("start `hither serve`")
    );
}
