//! `COMMAND` and `COMMAND INFO`, in the ten-element shape of Redis 7.

use hither_resp::{Args, Writer};
use hither_store::Transaction;

use super::{DESCRIPTION_NS, chosen, describe_all, top_level, write_status_set};
use crate::{
    Budget, Flags, Group, Outcome, Route, ServerCommand, Spec, find,
    keys::{Extent, Keys},
};

pub(crate) async fn command(
    transaction: &mut Transaction,
    args: Args<'_>,
    out: &mut Writer,
) -> Outcome {
    let names = args.skip(2);
    if names.is_empty() {
        out.array(top_level().count());
        describe_all(describe, transaction, out).await;
        return Ok(());
    }
    let mut budget = Budget::new(out);
    out.array(names.len());
    for name in names {
        match find(name) {
            Some(spec) => describe(spec, out),
            None => out.null(),
        }
        budget.cover(transaction, out, 0)?;
        transaction.pace(DESCRIPTION_NS).await;
    }
    Ok(())
}

fn describe(spec: &Spec, out: &mut Writer) {
    out.array(10);
    out.bulk(spec.name);
    out.integer(spec.arity.into());
    write_status_set(&flag_names(spec), out);
    for number in first_last_and_step(spec) {
        out.integer(number);
    }
    write_status_set(&categories(spec), out);
    // Tips tell a proxy how to spread a command over a cluster, which Hither is not.
    out.set(0);
    out.set(spec.keys.len());
    for keys in spec.keys {
        describe_keys(keys, out);
    }
    match spec.subcommands().count() {
        0 => out.set(0),
        count => out.array(count),
    }
    for subcommand in spec.subcommands() {
        describe(subcommand, out);
    }
}

fn only_reads_keys(spec: &Spec) -> bool {
    matches!(spec.route, Route::Data(_))
        && spec.flags.contains(Flags::READ)
        && !spec.flags.contains(Flags::WRITE)
}

/// Publishing needs the right to write, but changes nothing.
fn writes_data(spec: &Spec) -> bool {
    spec.flags.contains(Flags::WRITE) && spec.group != Group::PubSub
}

fn flag_names(spec: &Spec) -> Vec<&'static str> {
    let has = |flag| spec.flags.contains(flag);
    let read_only_call = spec.route == Route::Server(ServerCommand::FcallRo);
    let movable = spec
        .keys
        .iter()
        .any(|keys| matches!(keys.extent, Extent::Counted | Extent::Patterns));
    chosen(&[
        (writes_data(spec), "write"),
        (
            spec.group == Group::PubSub && spec.flags.contains(Flags::READ),
            "pubsub",
        ),
        (only_reads_keys(spec) || read_only_call, "readonly"),
        (has(Flags::GROWS), "denyoom"),
        (has(Flags::OPERATOR), "admin"),
        (has(Flags::NO_FUNCTION), "noscript"),
        (has(Flags::BLOCKS), "blocking"),
        (has(Flags::FAST), "fast"),
        (has(Flags::NO_AUTH), "no_auth"),
        (has(Flags::CALL), "no_mandatory_keys"),
        (has(Flags::NO_MULTI), "no_multi"),
        (movable, "movablekeys"),
    ])
}

/// The categories that Redis's access lists would put the command in.
pub(super) fn categories(spec: &Spec) -> Vec<&'static str> {
    let has = |flag| spec.flags.contains(flag);
    let sorts = spec
        .keys
        .iter()
        .any(|keys| matches!(keys.extent, Extent::Patterns));
    let is_container = spec.subcommands().next().is_some();
    chosen(&[
        (
            spec.group == Group::Generic && !sorts && !is_container,
            "@keyspace",
        ),
        (only_reads_keys(spec), "@read"),
        (writes_data(spec), "@write"),
        (spec.group == Group::Set || sorts, "@set"),
        (spec.group == Group::SortedSet || sorts, "@sortedset"),
        (spec.group == Group::List || sorts, "@list"),
        (spec.group == Group::Hash, "@hash"),
        (spec.group == Group::String, "@string"),
        (spec.group == Group::PubSub, "@pubsub"),
        (has(Flags::OPERATOR), "@admin"),
        (has(Flags::FAST), "@fast"),
        (!has(Flags::FAST), "@slow"),
        (has(Flags::BLOCKS), "@blocking"),
        (has(Flags::DANGEROUS), "@dangerous"),
        (spec.group == Group::Connection, "@connection"),
        (spec.group == Group::Transactions, "@transaction"),
        (spec.group == Group::Scripting, "@scripting"),
    ])
}

/// Key positions as clients knew them before Redis 7. Counted keys cannot be told this way.
fn first_last_and_step(spec: &Spec) -> [i64; 3] {
    let mut positions = [0; 3];
    for keys in spec.keys {
        let start = keys.start as i64;
        let first = if positions[0] == 0 {
            start
        } else {
            positions[0]
        };
        match keys.extent {
            Extent::Fixed(count) => positions = [first, start + count as i64 - 1, 1],
            Extent::Rest { step } => positions = [first, -1, step as i64],
            Extent::AllButLast => positions = [first, -2, 1],
            Extent::Counted | Extent::Patterns | Extent::Stored => {}
        }
    }
    positions
}

fn describe_keys(keys: &Keys, out: &mut Writer) {
    out.map(3);
    out.bulk("flags");
    write_status_set(keys.access, out);
    out.bulk("begin_search");
    match keys.extent {
        Extent::Patterns | Extent::Stored => write_rule("unknown", &[], out),
        _ => write_rule("index", &[("index", keys.start as i64)], out),
    }
    out.bulk("find_keys");
    let range = |last, step| [("lastkey", last), ("keystep", step), ("limit", 0)];
    match keys.extent {
        Extent::Fixed(count) => write_rule("range", &range(count as i64 - 1, 1), out),
        Extent::Rest { step } => write_rule("range", &range(-1, step as i64), out),
        Extent::AllButLast => write_rule("range", &range(-2, 1), out),
        Extent::Patterns | Extent::Stored => write_rule("unknown", &[], out),
        Extent::Counted => write_rule(
            "keynum",
            &[("keynumidx", 0), ("firstkey", 1), ("keystep", 1)],
            out,
        ),
    }
}

fn write_rule(kind: &str, fields: &[(&str, i64)], out: &mut Writer) {
    out.map(2);
    out.bulk("type");
    out.bulk(kind);
    out.bulk("spec");
    out.map(fields.len());
    for &(name, number) in fields {
        out.bulk(name);
        out.integer(number);
    }
}
