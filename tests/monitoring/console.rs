//! The routes behind the console's page.

use serde_json::Value as Json;

use super::fixtures::*;

/// The replies after that to the login.
fn replies(http: &Http, lines: &str) -> String {
    let request = lines.replace("; ", "\r\n") + "\r\n";
    let answer = page(http).post(COMMANDS, request.as_bytes()).unwrap().body;
    let after_hello = answer
        .split_once("modules\r\n*0\r\n")
        .map(|it| it.1.to_owned());
    after_hello.unwrap_or(answer)
}

fn view(http: &Http, route: &str) -> Json {
    let answer = body(&page(http), &format!("/api/{route}"));
    serde_json::from_str::<Json>(&answer).unwrap()["view"].take()
}

#[test]
fn commands_have_the_permissions_and_the_quotas_of_their_login() {
    let directory = tempfile::tempdir().unwrap();
    let (server, operator) = serving(&[
        "--socket",
        directory.path().join("socket").to_str().unwrap(),
    ]);
    let _first = tenant(&server, "ann", "MEMORY 8mb ATTACH yes");
    let [full, reader, caller] = ["full", "read-only", "call-only"].map(|role| {
        run(
            &mut server.client(),
            &format!("TENANT LOGIN-SET ann {role} ROLE {role} PASSWORD {SECRET}"),
        );
        operator.login(&format!("ann/{role}"), SECRET)
    });
    assert_eq!(
        replies(&full, "SET a 1; CLIENT GETNAME"),
        "+OK\r\n$7\r\nconsole\r\n"
    );
    assert_eq!(replies(&operator, "GET a"), "_\r\n");
    assert_starts(replies(&reader, "GET a; DEL a"), "$1\r\n1\r\n-NOPERM");
    assert_starts(replies(&caller, "GET a"), "-NOPERM");
    assert_starts(replies(&full, "TENANT LIST"), "-NOPERM");
    assert_has(
        replies(&full, "ATTACH 1 hidden"),
        "only on the server's Unix socket",
    );

    // Nothing outlasts its request.
    assert_eq!(replies(&full, "BLPOP none 0"), "");
    assert_has(replies(&full, "SUBSCRIBE news"), "subscribe");
    replies(&full, "MULTI; SET a 2");
    assert_eq!(replies(&full, "GET a"), "$1\r\n1\r\n");

    run(&mut server.client(), "TENANT SET ann CONNECTIONS 1");
    assert_has(
        replies(&full, "GET a"),
        "tenant 'ann' may have 1 connections",
    );
}

#[test]
fn large_requests_and_replies_pass() {
    let (_server, http) = serving(&[]);
    let (mut request, value) = (Vec::new(), "v".repeat(3 * MIB));
    hither_resp::encode_request(&mut request, &["ECHO", &value]);
    let answer = page(&http).post(COMMANDS, &request.repeat(2)).unwrap();
    assert!(
        answer
            .body
            .ends_with(&format!("${}\r\n{value}\r\n", value.len()).repeat(2))
    );
}

#[test]
fn the_figures_are_scoped_like_the_login() {
    let (server, operator) = serving(&[]);
    for name in ["ann", "bob"] {
        tenant(&server, name, "")
            .function_load(library(name, 1))
            .unwrap();
    }
    let ann = page(&operator.login("ann", SECRET));
    let tenants = |http: &Http, route: &str| {
        let rows = view(http, route)["rows"].as_array().unwrap().clone();
        std::collections::BTreeSet::from_iter(
            rows.iter()
                .map(|it| it["tenant"].as_str().unwrap().to_owned()),
        )
    };
    for route in ["overview", "functions"] {
        assert!(tenants(&operator, route).contains("bob"));
        assert_eq!(tenants(&ann, route), ["ann".to_owned()].into());
        assert_eq!(
            tenants(&operator, &format!("{route}?tenant=bob")),
            ["bob".to_owned()].into()
        );
    }
    for route in ["overview", "functions", "attached"] {
        assert_eq!(status(&ann, &format!("/api/{route}?tenant=bob")), 403);
    }
}

#[test]
fn among_many_tenants_the_busy_one_gets_a_line() {
    let (server, http) = serving(&[]);
    for_each(&mut server.client(), 0..200, |it| {
        ("TENANT", "CREATE", format!("t{it}"), "MEMORY", "1mb")
    });
    let (mut busy, mut overview) = (tenant(&server, "zed", ""), Json::Null);
    eventually("a sample with rates", || {
        for_each(&mut busy, 0..100, |it| ("GET", it));
        overview = view(&http, "overview");
        overview["total"]["commands_per_second"].as_f64() > Some(0.0)
    });
    let rows = overview["rows"].as_array().unwrap();
    let row = rows.iter().find(|it| it["tenant"] == "zed").unwrap();
    assert!(overview["tenants"] == 202 && rows.len() < 100);
    assert_eq!(
        row["commands_per_second"],
        overview["total"]["commands_per_second"]
    );
    let chart = overview["charts"]["latency"].as_str().unwrap();
    assert_has(chart.to_lowercase(), row["colour"].as_str().unwrap());
}
