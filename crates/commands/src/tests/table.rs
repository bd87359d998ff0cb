//! The table and the lookup.

use hither_limits::MIB;
use hither_resp::{OwnedArgs, Value};

use super::{Session, words};
use crate::{COMMAND_COUNT, Flags, Route, all, execute, find, lookup};

#[test]
fn every_row_is_found_in_any_case() {
    assert_eq!(all().len(), COMMAND_COUNT);
    for (index, spec) in all().enumerate() {
        assert_eq!(spec.index, index);
        for name in [spec.name.to_owned(), spec.name.to_uppercase()] {
            assert_eq!(
                find(name.as_bytes()).unwrap().index,
                index,
                "{name} is declared twice"
            );
            if spec.subcommands().next().is_none() {
                let padded = name.split('|').chain(std::iter::repeat("x"));
                let request: OwnedArgs = padded.take(spec.arity.unsigned_abs().into()).collect();
                assert_eq!(lookup(request.args()).unwrap().index, index);
            }
        }
    }
}

#[test]
fn no_other_word_finds_a_row() {
    let check = |word: &[u8]| {
        let found = find(word).map(|spec| spec.name.as_bytes());
        assert!(
            found.is_none_or(|name| name.eq_ignore_ascii_case(word)),
            "{word:?}"
        );
    };
    for spec in all() {
        let name = spec.name.as_bytes();
        check(&name.repeat(2));
        for position in 0..name.len() {
            check(&name[..position]);
            for byte in 0..=u8::MAX {
                check(&[&name[..position], &[byte], &name[position..]].concat());
                check(&[&name[..position], &[byte], &name[position + 1..]].concat());
            }
        }
    }
}

#[test]
fn only_the_intended_commands_are_open_or_reserved() {
    let with = |flag| {
        let specs = all().filter(|spec| spec.flags.contains(flag));
        specs.map(|spec| spec.name).collect::<Vec<_>>().join(" ")
    };
    assert_eq!(with(Flags::NO_AUTH), "auth hello quit reset");
    assert_eq!(
        with(Flags::OPERATOR),
        "save bgsave bgrewriteaof shutdown tenant|create tenant|set tenant|drop tenant|reset tenant|list tenant|login-set tenant|login-drop \
         tenant|backup tenant|backup-read tenant|restore-write tenant|restore"
    );
    for spec in all() {
        let on_keys = !spec.keys.is_empty() && !spec.flags.contains(Flags::CALL);
        assert!(
            !on_keys || spec.flags.contains(Flags::READ),
            "{}",
            spec.name
        );
        assert!(matches!(spec.route, Route::Data(_)) || !spec.allowed_in_function());
    }
}

#[test]
fn keys_are_found_where_they_stand() {
    for (line, keys) in [
        ("GET a", "a"),
        ("MSET a 1 b 2", "a b"),
        ("RENAME a b", "a b"),
        ("FCALL f 2 a b c", "a b"),
        ("FCALL f 0 a", ""),
        ("FCALL f 1", ""),
        ("PING a", ""),
    ] {
        let request = words(line);
        let (args, keys) = (request.args(), words(keys));
        let spec = lookup(args).unwrap();
        assert!(spec.keys(args).eq(keys.args()), "{line}");
        assert_eq!(spec.first_key(args), keys.args().get(0), "{line}");
    }
}

#[test]
fn lua_commands_point_to_functions() {
    for line in ["EVAL script 0", "evalsha", "SCRIPT LOAD x"] {
        let text = lookup(words(line).args()).unwrap_err().to_string();
        assert!(text.starts_with("ERR unknown command"), "{text}");
        assert!(text.contains("FUNCTION LOAD") && text.contains("docs/functions.md"));
    }
}

#[test]
fn the_listings_agree_with_each_other() {
    let mut session = Session::new(16 * MIB);
    let mut length = |line| session.run(line).unwrap().as_slice().unwrap().len();
    assert_eq!(length("COMMAND LIST"), COMMAND_COUNT);
    assert_eq!(length("COMMAND LIST FILTERBY ACLCAT Transaction"), 5);
    let count = length("COMMAND");
    assert_eq!(
        session.run("COMMAND COUNT"),
        Ok(Value::Integer(count as i64))
    );
    assert!(matches!(session.run("COMMAND DOCS"), Ok(Value::Map(docs)) if docs.len() == count));
}

#[test]
fn help_shows_each_subcommand() {
    let help = Session::new(16 * MIB).run("config HELP").unwrap();
    let lines: Vec<_> = help
        .as_slice()
        .unwrap()
        .iter()
        .filter_map(Value::as_str)
        .collect();
    assert_eq!(
        lines[..2],
        ["CONFIG has these subcommands:", "GET pattern [pattern ...]"]
    );
    assert_eq!(
        lines[lines.len() - 2..],
        ["HELP", "    Lists the subcommands."]
    );
}

#[test]
fn the_future_of_a_command_stays_small() {
    let (mut session, request) = (Session::new(16 * MIB), words("GET a"));
    let Route::Data(command) = lookup(request.args()).unwrap().route else {
        panic!("GET is a data command");
    };
    let future = execute(
        command,
        &mut session.transaction,
        request.args(),
        &mut session.out,
    );
    let bytes = size_of_val(&future);
    assert!(
        bytes <= 768,
        "{bytes} bytes for every connection: make the new handler `boxed`"
    );
}
