//! What `COMMAND` says, against what Valkey's says.

use hither_commands::{Group, Spec};
use hither_resp::{Protocol, Value};

use super::{
    generator::Generator,
    pair::{PROTOCOLS, Servers},
    wire::words,
};

fn shared_commands() -> impl Iterator<Item = &'static Spec> {
    let is_own = |spec: &Spec| {
        spec.group == Group::Tenant
            || spec.name.starts_with("placement")
            || spec.name == "fcall_placed"
            || matches!(
                spec.name,
                "attach" | "datagram" | "waitkey" | "function|logs"
            )
    };
    hither_commands::all().filter(move |spec| !is_own(spec))
}

/// Those of `wanted` that are in a list of names.
fn among<'a>(list: &Value, wanted: &'a str) -> Vec<&'a str> {
    let listed = |name: &&str| {
        list.as_slice()
            .unwrap()
            .iter()
            .any(|it| it.as_str() == Some(name))
    };
    wanted.split(' ').filter(listed).collect()
}

#[test]
fn arity_flags_and_key_positions_are_valkeys() {
    const FLAGS: &str =
        "write readonly denyoom fast no_auth no_mandatory_keys movablekeys blocking";
    const CATEGORIES: &str = "@keyspace @read @write @string @fast @slow @dangerous @transaction \
        @hash @list @set @sortedset @blocking";
    let servers = Servers::start();
    for protocol in PROTOCOLS {
        let mut pair = servers.connect(protocol);
        for Spec { name, .. } in shared_commands() {
            let replies = pair.each(&format!("COMMAND INFO {name}"));
            let [ours, theirs] = replies
                .each_ref()
                .map(|it| it.as_slice().unwrap()[0].as_slice().unwrap());
            let types = |fields: &[Value]| {
                fields
                    .iter()
                    .map(std::mem::discriminant)
                    .collect::<Vec<_>>()
            };
            assert_eq!(types(ours), types(theirs), "{name}");
            assert_eq!((&ours[..2], &ours[3..6]), (&theirs[..2], &theirs[3..6]));
            assert_eq!(among(&ours[2], FLAGS), among(&theirs[2], FLAGS), "{name}");
            assert_eq!(
                among(&ours[6], CATEGORIES),
                among(&theirs[6], CATEGORIES),
                "{name}"
            );
            assert_eq!(key_specs(&ours[8]), key_specs(&theirs[8]), "{name}");
        }
    }
}

/// Without the notes, which are prose.
fn key_specs(specs: &Value) -> Vec<[Option<&Value>; 3]> {
    let specs = specs.as_slice().unwrap().iter();
    specs
        .map(|spec| ["flags", "begin_search", "find_keys"].map(|name| spec.field(name)))
        .collect()
}

#[test]
fn every_command_refuses_the_same_numbers_of_words() {
    let servers = Servers::start();
    let mut pair = servers.connect(Protocol::Resp2);
    for spec in shared_commands() {
        let name = words(&spec.name.replace('|', " "));
        for count in (name.len()..8).filter(|&count| !spec.accepts(count)) {
            let mut request = name.clone();
            request.resize(count, "1".into());
            assert!(matches!(pair.pipeline(&[request])[0], Value::Error(_)));
        }
    }
}

#[test]
fn getkeys_finds_the_same_keys() {
    let servers = Servers::start();
    let mut generator = Generator::with_collections(40, 5).with_blocking();
    for protocol in PROTOCOLS {
        let mut pair = servers.connect(protocol);
        for start in ["COMMAND GETKEYS", "COMMAND GETKEYSANDFLAGS"] {
            let requests = (0..3000).map(|_| generator.request());
            // Here alone Valkey reads the number of keys as leniently as C's `atoi`.
            let is_lenient = |word: &Vec<u8>| {
                matches!(&word[..], b"1.0" | b"01" | b"+1" | b" 1" | b"1 ") || word.len() > 9
            };
            let requests = requests.filter(|request| !request.get(1).is_some_and(is_lenient));
            let requests = requests.map(|request| [words(start), request].concat());
            pair.pipeline(&requests.collect::<Vec<_>>());
            for request in "nosuch a,config,config nosuch,client id,watch a b,fcall f,fcall f 0,\
                fcall f 2 a b c,fcall_ro f 1 a,fcall f 2 a,fcall f -1 a,fcall f x a"
                .split(',')
            {
                pair.script(&format!("{start} {request}"));
            }
        }
        pair.script(
            "COMMAND INFO nosuch get|x client|nosuch; COMMAND DOCS nosuch; COMMAND LIST x
             COMMAND LIST FILTERBY; COMMAND LIST FILTERBY nosuch x; COMMAND LIST FILTERBY MODULE x
             COMMAND LIST FILTERBY ACLCAT nosuch; COMMAND LIST FILTERBY PATTERN G?T
             COMMAND LIST FILTERBY PATTERN client|seti*",
        );
    }
}

/// What a client's hints depend on: each argument's type, token and flags, and those within it.
fn outline(described: &Value) -> String {
    let arguments = described
        .field("arguments")
        .and_then(Value::as_slice)
        .unwrap_or_default();
    let outline_one = |argument: &Value| {
        let [kind, token, flags] = ["type", "token", "flags"].map(|name| argument.field(name));
        format!("{kind:?} {token:?} {flags:?} ({})\n", outline(argument))
    };
    arguments.iter().map(outline_one).collect()
}

#[test]
fn docs_give_data_commands_the_same_arguments() {
    let servers = Servers::start();
    for protocol in PROTOCOLS {
        let [ours, theirs] = servers.connect(protocol).each("COMMAND DOCS");
        // Valkey's SET has an option more than that of Redis 7.2.
        let on_keys = |spec: &&Spec| {
            use Group::*;
            matches!(spec.group, String | Hash | List | Set | SortedSet | Generic)
                && spec.name != "set"
                && !spec.is_subcommand()
        };
        for Spec { name, .. } in shared_commands().filter(on_keys) {
            let [ours, theirs] = [&ours, &theirs].map(|docs| outline(docs.field(name).unwrap()));
            assert_eq!(ours, theirs, "{name}");
        }
    }
}
