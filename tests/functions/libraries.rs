//! `FUNCTION LOAD`, `LIST`, `DELETE`, `FLUSH` and `STATS`.

use hither_libraries::BASICS;

use super::fixtures::*;
use crate::support::*;

/// The same library, with the engine's name and the code blanked out.
fn without_engine(reply: Value) -> Value {
    match reply {
        Value::Bulk(text) if [&b"LUA"[..], b"WASM"].contains(&&*text) => bulk("engine"),
        Value::Bulk(code) if code.starts_with(b"#!lua") || code.starts_with(b"\0asm") => {
            bulk("code")
        }
        Value::Array(items) => Value::Array(items.into_iter().map(without_engine).collect()),
        Value::Map(pairs) => Value::Map(
            pairs
                .into_iter()
                .map(|(key, value)| (without_engine(key), without_engine(value)))
                .collect(),
        ),
        other => other,
    }
}

#[test]
fn replies_and_errors_are_valkeys() {
    let lua = |library: &str, function: &str, answer: i64| {
        let function = format!("function_name='{function}', flags={{'no-writes'}}");
        let body = format!(
            "server.register_function{{{function}, callback=function() return {answer} end}}"
        );
        format!("#!lua name={library}\n{body}").into_bytes()
    };
    let script = "FUNCTION LIST; FUNCTION STATS; FCALL f 0; FUNCTION LOAD one/f/1; FUNCTION LOAD one/g/2; \
        FUNCTION LOAD ONE/F/2; FUNCTION LOAD soon one/f/2; FCALL F 0; FCALL_RO f 0 x; FCALL f x; FCALL f -1; \
        FCALL f 2 k; FCALL g x; FUNCTION LIST; FUNCTION LIST withcode; FUNCTION LIST WITHCODE WITHCODE; \
        FUNCTION LIST LIBRARYNAME; FUNCTION LOAD replace one/g/3; FCALL f 0; FCALL g 0; FUNCTION LOAD two/f/4; \
        FUNCTION LOAD REPLACE two/g/5; FCALL f 0; FUNCTION LIST LIBRARYNAME T*; FUNCTION LIST LIBRARYNAME x; \
        FUNCTION STATS; FUNCTION DELETE ONE; FUNCTION DELETE one; FCALL g 0; FLUSHALL; FCALL f 0; \
        FUNCTION FLUSH soon; FUNCTION FLUSH SYNC soon; FUNCTION FLUSH async; FCALL f 0; FUNCTION LIST";
    let (hither, valkey) = (Server::hither(&[]), Server::valkey(&[]));
    for protocol in ["2", "3"] {
        let (mut ours, mut theirs) = (hither.raw(), valkey.raw());
        ours.call(&["HELLO", protocol]);
        theirs.call(&["HELLO", protocol]);
        for request in script.split("; ") {
            let call = |raw: &mut Raw, make: &dyn Fn(&str, &str, i64) -> Vec<u8>| {
                let words =
                    request
                        .split(' ')
                        .map(|word| match word.split('/').collect::<Vec<_>>()[..] {
                            [library, function, answer] => {
                                make(library, function, answer.parse().unwrap())
                            }
                            _ => word.into(),
                        });
                without_engine(raw.call(&words.collect::<Vec<_>>()))
            };
            assert_eq!(
                call(&mut ours, &constant),
                call(&mut theirs, &lua),
                "{request}"
            );
        }
    }
}

#[test]
fn the_code_comes_back_as_it_was_loaded() {
    let (_server, mut client) = serving(BASICS, &[]);
    let list = client.command(("FUNCTION", "LIST", "WITHCODE")).unwrap();
    assert!(list.as_slice().unwrap()[0].field("library_code") == Some(&bulk(BASICS)));
    let error = refusal(client.fcall_ro("transfer", ("a", "b"), 1));
    assert_eq!(
        error,
        "ERR Can not execute a script with write flag using *_ro command."
    );
}

#[test]
fn a_bad_module_is_refused_and_the_old_version_stays() {
    let (_server, mut client) = serving(&constant("one", "f", 1), &[]);
    let module = |abi: u32, items: &str| {
        let manifest = format!(r#"(@custom "hither" "abi {abi}\nlibrary one\nfunction f")"#);
        wat::parse_str(format!(
            r#"(module {manifest} {items} (memory 1) (func (export "fn_f") (param i32 i32)))"#
        ))
        .unwrap()
    };
    let cases = [
        (
            b"#!lua name=one\nreturn 1".to_vec(),
            "ERR Engine 'lua' not found. Functions are WebAssembly",
        ),
        (
            BASICS[..BASICS.len() / 2].to_vec(),
            "ERR Invalid WebAssembly module",
        ),
        (
            [&b"\0asm"[..], &vec![0; 9 << 20]].concat(),
            "ERR The library is larger than 8 MiB",
        ),
        (module(2, ""), "ERR The library needs ABI version 2"),
        (
            module(1, r#"(import "env" "open" (func))"#),
            "ERR The module imports 'env.open'",
        ),
        (
            module(1, r#"(import "hither" "get" (func))"#),
            "ERR The import 'hither.get' has the signature",
        ),
        (
            module(1, "(func $start (unreachable)) (start $start)"),
            "ERR function trapped",
        ),
        (
            module(1, r#"(data (i32.const 65536) "x")"#),
            "ERR function trapped",
        ),
        (
            module(1, "(func $start (loop (br 0))) (start $start)"),
            "ERR function exceeded its CPU time limit",
        ),
    ];
    for (module, start) in cases {
        let error = refusal(client.function_replace(module));
        assert!(error.starts_with(start), "{error}");
        assert_eq!(integer(client.fcall("f", (), ())), 1);
    }
}

#[test]
fn a_call_in_flight_finishes_on_the_code_that_it_started_with() {
    let server = Server::with_password(&["--workers", "1"]);
    let mut client = tenant(&server, "ann", "CPU-LIMIT 60000");
    client.function_load(constant("one", "f", 1)).unwrap();
    // The server has the new version compiled already, so that replacing takes no time.
    server
        .client()
        .function_load(constant("one", "f", 2))
        .unwrap();

    let mut raw = raw_login(&server, "ann");
    raw.send_bytes("SET started 1\r\nFCALL f 7 a b c d e f g\r\n");
    eventually("the start of the call", || {
        client.get("started").unwrap().is_some()
    });
    client.function_replace(constant("one", "f", 2)).unwrap();
    assert_eq!(integer(client.fcall("f", (), ())), 2);
    raw.send(&["FCALL", "f", "0"]);
    assert_eq!(
        [(); 3].map(|()| raw.receive()),
        [ok(), Value::Integer(1), Value::Integer(2)]
    );
}

#[test]
fn a_tenant_has_a_bounded_number_of_libraries() {
    let server = Server::hither(&[]);
    let mut client = server.client();
    let library =
        |index: i64, answer| constant(&format!("library{index}"), &format!("f{index}"), answer);
    for index in 0..64 {
        client.function_load(library(index, index)).unwrap();
    }
    assert_eq!(
        refusal(client.function_load(library(64, 0))),
        "ERR A tenant can have at most 64 libraries"
    );
    client.function_replace(library(0, -1)).unwrap();

    let mut pipeline = Pipeline::new();
    (0..64).for_each(|index| _ = pipeline.add(("FCALL", format!("f{index}"), 0)));
    let answers = client
        .pipeline(&pipeline)
        .unwrap()
        .into_iter()
        .map(|reply| reply.unwrap().as_integer().unwrap());
    assert!(answers.eq([-1].into_iter().chain(1..64)));
}
