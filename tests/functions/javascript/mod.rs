//! Libraries in JavaScript. Compiling the engine is slow in this profile, so the cases share one
//! server, on which each has a tenant of its own.

mod api;
mod bad_input;
mod building;
mod collections;
mod reporting;

use super::fixtures::*;
use crate::support::*;

macro_rules! cases {
    ($($case:path,)*) => { [$((stringify!($case), $case as fn(&mut Client)),)*] };
}

#[test]
fn javascript_libraries() {
    let server = Server::with_password(&[]);
    // The first load compiles the engine, which on a busy machine outlasts a client's patience.
    let mut operator = server.options().timeout(None).connect().unwrap();
    operator
        .function_load(library("export function f() {}"))
        .unwrap();

    let cases = cases![
        api::values_become_replies,
        api::data_is_read_and_written,
        api::commands_join_the_transaction,
        api::the_language_is_modern,
        api::asynchronous_work_ends_with_its_call,
        api::time_and_chance_come_from_the_host,
        api::a_library_is_listed_and_keeps_its_globals,
        api::the_examples_work,
        collections::helpers_give_typed_replies,
        bad_input::a_refused_library_leaves_the_old_one,
        bad_input::any_editors_file_loads,
        bad_input::errors_name_their_line,
        bad_input::runaways_leave_no_writes,
        bad_input::bytes_are_never_altered,
        building::typescript_is_stripped_and_loads,
        reporting::the_console_shows_any_value,
        reporting::typescript_errors_name_the_users_line,
        reporting::a_broken_source_map_counts_as_absent,
    ];
    let fails = |&(name, case): &(&str, fn(&mut Client))| {
        let mut client = tenant(&server, &name.replace("::", "-"), "CPU-LIMIT 20000");
        std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| case(&mut client))).is_err()
    };
    let failed: Vec<_> = cases.into_iter().filter(fails).map(|it| it.0).collect();
    assert!(failed.is_empty(), "{failed:?}");

    bad_input::endless_work_is_stopped(&mut tenant(&server, "hasty", "CPU-LIMIT 200"));
    bad_input::the_quota_holds(&mut tenant(&server, "small", "MEMORY 8mb"));
    api::concurrent_calls_lose_no_update(&server);
}

fn library(source: &str) -> String {
    format!("#!js name=test\n{source}")
}

/// Runs `body`, which starts on line 3, as a function with no keys or arguments.
fn run(client: &mut Client, body: &str) -> hither_client::Result<Value> {
    let source = format!("export async function f() {{\n{body}\n}}");
    client.function_replace(library(&source)).unwrap();
    client.fcall("f", (), ())
}

/// Asserts that `body` returns something whose JSON is `expected`.
#[track_caller]
fn assert_json(client: &mut Client, body: &str, expected: &str) {
    let reply = run(
        client,
        &format!("return JSON.stringify(await (async () => {{ {body} }})())"),
    );
    let Value::Bulk(text) = reply.unwrap() else {
        panic!("{body} returned no JSON");
    };
    assert_eq!(String::from_utf8(text).unwrap(), expected, "{body}");
}

/// Asserts that `body` fails with `cause`, leaves no write, and that the next call works.
#[track_caller]
fn assert_fails(client: &mut Client, body: &str, cause: &str) {
    let source = format!(
        "export function f() {{ db.put('trace', '1');\n{body}\n}}\nexport const next = () => 7;"
    );
    client.function_replace(library(&source)).unwrap();
    let error = refusal(client.fcall("f", (), ()));
    assert!(error.contains(cause), "{body}: {error}");
    assert_eq!(integer(client.fcall("next", (), ())), 7);
    assert_eq!(client.get("trace").unwrap(), None);
}
