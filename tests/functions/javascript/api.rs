//! What `docs/javascript.md` promises a library that behaves.

use super::*;

pub fn values_become_replies(client: &mut Client) {
    let (one, two) = (Value::Integer(1), Value::Integer(2));
    let pair = Value::Map(vec![(bulk("a"), one.clone())]);
    for (expression, expected) in [
        ("undefined", Value::Null),
        ("null", Value::Null),
        ("true", Value::Boolean(true)),
        ("-0", Value::Integer(0)),
        ("2 ** 53", Value::Integer(1 << 53)),
        ("-(2 ** 63)", Value::Integer(i64::MIN)),
        ("2 ** 63", Value::Double(2f64.powi(63))),
        ("1.5", Value::Double(1.5)),
        ("-Infinity", Value::Double(f64::NEG_INFINITY)),
        ("2n ** 63n - 1n", Value::Integer(i64::MAX)),
        ("2n ** 63n", Value::BigNumber("9223372036854775808".into())),
        ("'é😀\\r\\n\\0'", bulk("é😀\r\n\0")),
        (
            "new Uint16Array([1, 2, 255]).subarray(1)",
            bulk([2, 0, 255, 0]),
        ),
        ("new ArrayBuffer(0)", bulk("")),
        ("new DataView(new Uint8Array([1, 2]).buffer, 1)", bulk([2])),
        (
            "[1, [2]]",
            Value::Array(vec![one.clone(), Value::Array(vec![two.clone()])]),
        ),
        ("({ a: 1 })", pair.clone()),
        (
            "({ a: [1] })",
            Value::Map(vec![(bulk("a"), Value::Array(vec![one.clone()]))]),
        ),
        ("new Map([['a', 1]])", pair),
        ("new Set([1, 2])", Value::Set(vec![one, two])),
        ("new Date(0)", bulk("1970-01-01T00:00:00.000Z")),
    ] {
        let reply = run(client, &format!("return {expression}"));
        assert_eq!(reply.unwrap(), expected, "{expression}");
    }
}

pub fn data_is_read_and_written(client: &mut Client) {
    client.set("long", "é".repeat(100_000)).unwrap();
    let body = "db.put('a', 'héllo'); db.put(new Uint8Array([98]), new Uint8Array([1, 2, 3]).buffer);
        const into = new Uint8Array(4); db.get('b')[0] = 9; db.put('empty', '');
        return [db.getString('a'), [...db.get('b')], db.get('no'), db.getString('no'),
          db.getInto('b', into.subarray(1), 1), [...into], db.getInto('no', into), db.get('empty').length,
          db.delete('a'), db.delete('a'), db.getString('long').length, db.get('long')[199999]]";
    let expected = r#"["héllo",[1,2,3],null,null,3,[0,2,3,0],-1,0,true,false,100000,169]"#;
    assert_json(client, body, expected);
    assert_eq!(client.get("b").unwrap(), Some(vec![1, 2, 3]));
    assert_fails(client, "db.put('a', {})", "a value must be a string");
    assert_fails(client, "db.get()", "a key must be a string");
    assert_fails(client, "db.getInto('a', [])", "must be a typed array");
    assert_fails(
        client,
        "db.getInto('a', new Uint8Array(1), -1)",
        "an offset",
    );
}

pub fn commands_join_the_transaction(client: &mut Client) {
    let body = "db.put('n', '1'); let error;
        try { db.command('INCRBY', 'n', 'x') } catch (thrown) { error = thrown.message }
        return [db.command('INCRBY', 'n', 2), db.command('SET', 's', 'é'), db.command('MGET', 's', 'no'),
          typeof db.command('INCRBY', 'big', 2n ** 60n), error]";
    let expected = r#"[3,"OK",["é",null],"bigint","ERR value is not an integer or out of range"]"#;
    assert_json(client, body, expected);
    assert_fails(client, "db.command('INCR', 's')", "out of range (line 3,");
}

pub fn the_language_is_modern(client: &mut Client) {
    let body = r"class A { #x = 2; get x() { return this.#x ** 3 } }
        const depth = (n) => n && 1 + depth(n - 1);
        const bytes = new TextEncoder().encode('\ufeffa😀'), decoder = new TextDecoder();
        const pieces = [...bytes].map((byte) => decoder.decode(Uint8Array.of(byte), { stream: true }));
        return [new A().x, null?.a ?? 'b', /(?<n>\d+)/u.exec('a12').groups.n, `${10n ** 20n}`, 0.1 + 0.2,
          JSON.parse('[3, 1]').toSorted(), depth(200), bytes.length, pieces.join(''),
          new TextEncoder().encodeInto('aé', new Uint8Array(2))]";
    let expected = r#"[8,"b","12","100000000000000000000",0.30000000000000004,[1,3],200,8,"a😀",{"read":1,"written":1}]"#;
    assert_json(client, body, expected);
    // Twice what an instance may hold, in cycles that only the collector can free.
    let garbage =
        "for (let i = 0; i < 128; i++) { const a = { bytes: new Uint8Array(1 << 20) }; a.a = a }";
    assert_eq!(run(client, garbage).unwrap(), Value::Null);
}

pub fn asynchronous_work_ends_with_its_call(client: &mut Client) {
    let body = "Promise.resolve().then(() => db.put('later', 'yes'));
        try { await Promise.reject(1) } catch {}
        return await Promise.all([1, (async () => 2)()])";
    assert_json(client, body, "[1,2]");
    assert_eq!(client.get("later").unwrap(), Some(b"yes".to_vec()));
    let left_over = "Promise.resolve().then(() => db.put('trace', '2')); throw new Error('first')";
    assert_fails(client, left_over, "ERR first");
    assert_fails(client, "Promise.reject(new Error('unseen'))", "ERR unseen");
    assert_fails(client, "return new Promise(() => {})", "nothing can settle");
    assert_fails(client, "return [Promise.resolve()]", "must be awaited");
}

pub fn time_and_chance_come_from_the_host(client: &mut Client) {
    let body = "const start = Date.now(); for (let i = 0; i < 1e5; i++);
        return [start === db.now(), +new Date() === start, start > 1.7e12]";
    assert_json(client, body, "[true,true,true]");
    // Each of these runs in a new instance.
    let [first, second] = [(); 2].map(|()| run(client, "return Math.random()").unwrap());
    assert!(matches!(first, Value::Double(0.0..1.0)) && first != second);
}

pub fn a_library_is_listed_and_keeps_its_globals(client: &mut Client) {
    let mut source = library(
        "let calls = await 0; export const unrelated = 1;
        export const Count = () => ++calls;
        export function apply(keys, args) { return [keys, args].join('|') }
        export function peek() { db.put('a', 'b') }
        peek.readOnly = apply.readOnly = true;",
    );
    source.extend((0..253).map(|n| format!("export const z{n} = () => {n};")));
    assert_eq!(client.function_load(&source).unwrap(), "test");
    assert_eq!(
        [(); 2].map(|()| integer(client.fcall("count", (), ()))),
        [1, 2]
    );
    assert!((0..253).all(|n| integer(client.fcall(&format!("z{n}"), (), ())) == n));
    assert_eq!(
        client.fcall_ro("apply", ("a", "b"), "c").unwrap(),
        bulk("a,b|c")
    );
    assert!(refusal(client.fcall("peek", (), ())).contains("read-only"));
    assert!(refusal(client.fcall_ro("count", (), ())).contains("write flag"));

    let Value::Array(listed) = client.command(("FUNCTION", "LIST", "WITHCODE")).unwrap() else {
        panic!("the list is not an array");
    };
    assert_eq!(listed[0].field("engine"), Some(&bulk("JS")));
    assert_eq!(listed[0].field("library_code"), Some(&bulk(&source)));
    let stats = client.command(("FUNCTION", "STATS")).unwrap();
    let path = ["engines", "JS", "functions_count"].iter();
    assert_eq!(
        path.fold(&stats, |part, name| part.field(name).unwrap()),
        &Value::Integer(256)
    );
}

pub fn the_examples_work(client: &mut Client) {
    client
        .function_load(include_str!("../../../examples/shredder.js"))
        .unwrap();
    for (node, neighbours) in [(1u32, &[2u32, 3][..]), (2, &[3]), (3, &[1, 2, 4])] {
        let value: Vec<u8> = neighbours.iter().flat_map(|it| it.to_le_bytes()).collect();
        client.set(node.to_le_bytes(), value).unwrap();
    }
    assert_eq!(
        [0, 1, 2].map(|k| integer(client.fcall_ro("k_hop", (), (1, k)))),
        [2, 6, 12]
    );
    assert_eq!(integer(client.fcall_ro("projection", (), 2)), 3);
    assert_eq!(integer(client.fcall_ro("list_traversal", (), (1, 2))), 3);
    assert_eq!(
        client.fcall_ro("list_traversal", (), (4, 2)).unwrap(),
        Value::Null
    );

    let manual = include_str!("../../../docs/functions.md");
    let limiter = manual
        .split("```js\n")
        .nth(1)
        .unwrap()
        .split("```")
        .next()
        .unwrap();
    client.function_load(limiter).unwrap();
    let mut hit = || client.fcall("hit", "user:7", (2, 600_000));
    assert_eq!([integer(hit()), integer(hit())], [1, 0]);
    assert_eq!(
        refusal(hit()),
        "LIMIT too many requests (line 6, column 15)"
    );
}

pub fn concurrent_calls_lose_no_update(server: &Server) {
    let source = "export function add([key]) {
        const count = Number(db.getString(key) ?? 0);
        for (let i = 0; i < 2000; i++);
        db.put(key, String(count + 1));
    }";
    server.client().function_replace(library(source)).unwrap();
    std::thread::scope(|scope| {
        for mut client in [(); 4].map(|()| server.client()) {
            scope.spawn(move || (0..50).for_each(|_| _ = client.fcall("add", "n", ()).unwrap()));
        }
    });
    assert_eq!(server.client().get("n").unwrap(), Some(b"200".to_vec()));
}
