//! `console`, and errors in code that was built from something else.

use base64::prelude::{BASE64_STANDARD, Engine};

use super::*;
use crate::functions::logging::logs;

pub fn the_console_shows_any_value(client: &mut Client) {
    let source = r#"console.info("loading");
    export function f() {
      const cyclic = { list: [1, "a", [[[2]]]] };
      cyclic.self = cyclic;
      console.debug("text", 1.5, -0, 2n, null, undefined, Symbol("s"), f);
      console.log(cyclic, Object.create(null), new (class Point { x = 1 })());
      console.warn(new Map([["k", new Set([1])]]), new Uint8Array(2), new Date(0), /a/g);
      console.error("%s has %d%% of %o", "it", 7.9, "all", "and more");
      console.log(new Array(1e5).fill(0), "\ud800");
      console.assert(true, "unseen");
      console.assert(false, new RangeError("far"));
      throw new Error("the lines stay");
    }"#;
    client.function_load(library(source)).unwrap();
    assert!(client.fcall("f", (), ()).is_err());
    let expected = [
        "1 info test - loading",
        "2 debug test f text 1.5 -0 2n null undefined Symbol(s) [Function f]",
        r#"3 info test f {list: [1, "a", [[...]]], self: [Circular]} {} Point {x: 1}"#,
        r#"4 warning test f Map {"k" => Set {1}} Uint8Array [0, 0] 1970-01-01T00:00:00.000Z /a/g"#,
        r#"5 error test f it has 7% of "all" and more"#,
        &format!(r"6 info test f [{}...] \xed\xa0\x80", "0, ".repeat(32)),
        "7 error test f Assertion failed: RangeError: far",
    ];
    assert_eq!(logs(client, &[]).1, expected);
    assert_json(
        client,
        "globalThis.console = 1; TextEncoder; return console",
        "1",
    );
}

pub fn typescript_errors_name_the_users_line(client: &mut Client) {
    let source = "\u{feff}\r\n#!js name=test\r\ninterface Gone {\r\n  a: number;\r\n}\r\nenum Step { One }\r\n\
        /** Also\r\n gone. */\r\nexport function f(keys: string[]): Step {\r\n  type Unused = 1;\r\n\r\n  \
        if (keys.length > 0) {\r\n        throw new Error('far');\r\n  }\r\n  return (keys[0] as any).missing;\r\n}";
    client
        .function_load(building::build_file("mine.ts", source).unwrap())
        .unwrap();
    assert_eq!(
        refusal(client.fcall("f", "k", ())),
        "ERR far (mine.ts, line 13, column 19)"
    );
    assert!(refusal(client.fcall("f", (), ())).contains("(mine.ts, line 15,"));

    let source = "#!js name=test\ntype A = 1;\ntype B = 2;\nthrow new Error('early');";
    let error = refusal(client.function_replace(building::build_file("top.ts", source).unwrap()));
    assert!(error.contains("early (top.ts, line 4,"), "{error}");
}

pub fn a_broken_source_map_counts_as_absent(client: &mut Client) {
    let mut place = |map: &str| {
        let comment =
            format!("//# sourceMappingURL=data:application/json;charset=utf-8;base64,{map}");
        let source = format!("export function f() {{ throw new Error('a') }}\n{comment}\r\n");
        client.function_replace(library(&source)).unwrap();
        refusal(client.fcall("f", (), ()))
    };
    let map = |sources, mappings| {
        BASE64_STANDARD.encode(format!(
            r#"{{"sources":{sources},"mappings":"{mappings}"}}"#
        ))
    };
    assert_eq!(
        place(&map(r#"["a","b"]"#, "AAgBA;ACDE")),
        "ERR a (b, line 16, column 3)"
    );
    for broken in [
        map("[]", ";AAAA"),
        map("7", ";AAAA"),
        map(r#"["a"]"#, ";AADA"),
        map(r#"["a"]"#, ";AA//////////A"),
        map(r#"["a"]"#, "AAAA"),
        "bm90IEpTT04=".into(),
        "!".into(),
    ] {
        assert!(place(&broken).starts_with("ERR a (line 2,"), "{broken}");
    }
}
