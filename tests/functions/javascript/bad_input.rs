//! Libraries that are wrong or that run away.

use super::*;

pub fn a_refused_library_leaves_the_old_one(client: &mut Client) {
    client
        .function_load(library("export const f = () => 1"))
        .unwrap();
    let many: String = (0..257)
        .map(|n| format!("export function f{n}() {{}}"))
        .collect();
    for (source, cause) in [
        (library("\nlet a = );"), "ERR SyntaxError: "),
        (library("\nlet a = );"), "(line 3, column 9)"),
        (library("throw new Error('no')"), "ERR no (line 2,"),
        (library("function f() {}"), "No functions registered"),
        (library("export default () => 1"), "default export"),
        (library("export function $f() {}"), "can only contain"),
        (
            library("export function f() {}; export function F() {}"),
            "already exists",
        ),
        (library("import 'fs'"), "could not load module"),
        (library("db.get('a')"), "only inside a function"),
        (library("Date.now()"), "only inside a function"),
        (library("await new Promise(() => {})"), "nothing can settle"),
        (library(&"[".repeat(100_000)), "stack"),
        (library(&many), "more than 256 functions"),
        ("#!js\nlet a".into(), "Library name was not given"),
        ("#!js name=a-b\n".into(), "can only contain"),
        (
            "#!js name=a b=c\n".into(),
            "Invalid metadata value given: b=c",
        ),
        ("export function f() {}".into(), "#!js name=LIBRARY"),
    ] {
        let error = refusal(client.function_replace(&source));
        assert!(error.contains(cause), "{cause}: {error}");
        assert_eq!(integer(client.fcall("f", (), ())), 1);
    }
    let error = refusal(client.function_replace(b"#!js name=test\n\n'\xe9'"));
    assert_eq!(error, "ERR The library's source is not UTF-8 (line 3)");
}

pub fn any_editors_file_loads(client: &mut Client) {
    let source = "\u{feff}\r\n \r\n#!js  name=test \r\nexport function f() {\r\n  null.x;\r\n}\r\n";
    for source in [source.to_owned(), source.replace('\n', "")] {
        assert_eq!(client.function_replace(source).unwrap(), "test");
        assert!(refusal(client.fcall("f", (), ())).contains("(line 5,"));
    }
}

pub fn errors_name_their_line(client: &mut Client) {
    assert_fails(
        client,
        "\nthrow new RangeError('far')",
        "ERR RangeError: far (line 4,",
    );
    assert_fails(client, "missing()", "missing is not defined (line 3,");
    assert_fails(client, "return new Error('given')", "ERR given (line 3,");
    assert_fails(client, "throw 'plain'", "ERR plain");
    assert_fails(client, "throw Object.create(null)", "has no text");
    assert_fails(client, "throw new Error('é'.repeat(1e5))", "é (line 3,");
    assert_fails(client, r"throw new Error('a\r\n+OK\r\n')", "ERR a  +OK");
    assert_fails(client, "return [1, Symbol()]", "a symbol cannot be a reply");
    assert_fails(
        client,
        "return { get a() { throw new Error('late') } }",
        "ERR late",
    );
}

pub fn runaways_leave_no_writes(client: &mut Client) {
    for (body, cause) in [
        ("const g = () => 1 + g(); g()", "stack"),
        ("JSON.parse('['.repeat(1e6))", "stack"),
        ("const a = []; a.push(a); return a", "levels of nesting"),
        ("const a = {}; a.a = a; return a", "levels of nesting"),
        (
            "let a = []; for (let i = 0; i < 1e4; i++) a = [a]; return a",
            "levels of nesting",
        ),
        (
            "const a = []; for (;;) a.push(new Uint8Array(1 << 16))",
            "memory limit",
        ),
        ("try { new ArrayBuffer(1 << 30) } catch {}", "memory limit"),
    ] {
        assert_fails(client, body, cause);
    }
}

pub fn endless_work_is_stopped(client: &mut Client) {
    for body in [
        "for (;;) try { for (;;); } catch {}",
        "/(a+)+$/.test('a'.repeat(100) + '!')",
        "(async () => { for (;;) await 0 })()",
    ] {
        assert_fails(client, body, "CPU time limit of 200 ms");
    }
    assert!(refusal(client.function_replace(library("for (;;);"))).contains("CPU time limit"));
    assert_eq!(integer(client.fcall("next", (), ())), 7);
}

pub fn the_quota_holds(client: &mut Client) {
    assert_fails(client, "new Uint8Array(16 << 20)", "OOM");
}

pub fn bytes_are_never_altered(client: &mut Client) {
    let bytes = b"\xff\0\xed\xa0\x80";
    client.set("raw", bytes).unwrap();
    assert_fails(client, "db.getString('raw')", "not UTF-8");
    assert_fails(client, "db.command('GET', 'raw')", "not UTF-8");
    assert_fails(
        client,
        "new TextDecoder('utf-8', { fatal: true }).decode(db.get('raw'))",
        "not UTF-8",
    );
    assert_fails(client, r"db.put('a', '\ud800')", "surrogate");
    assert_fails(client, r"return '\ud800'", "surrogate");

    let source = "export const text = () => 1;
        export const raw = (keys, args) => [args[0], db.command('GET', keys[0])];
        raw.binary = true;";
    client.function_replace(library(source)).unwrap();
    assert!(refusal(client.fcall("text", (), &bytes[..])).contains("not UTF-8"));
    let reply = client.fcall("raw", "raw", &bytes[..]).unwrap();
    assert_eq!(reply, Value::Array(vec![bulk(bytes), bulk(bytes)]));
}
