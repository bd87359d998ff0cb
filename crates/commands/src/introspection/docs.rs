//! `COMMAND DOCS`, from which `valkey-cli` builds its hints and its help.

use hither_resp::{Args, Writer};
use hither_store::Transaction;

use super::{
    DESCRIPTION_NS, describe_all,
    syntax::{self, Argument, Shape},
    top_level, write_status_set,
};
use crate::{Budget, Outcome, Spec, find, work::WORD_NS};

pub(crate) async fn docs(
    transaction: &mut Transaction,
    args: Args<'_>,
    out: &mut Writer,
) -> Outcome {
    let names = args.skip(2);
    if names.is_empty() {
        out.map(top_level().count());
        describe_all(describe, transaction, out).await;
        return Ok(());
    }
    let mut known = 0;
    for name in names {
        known += usize::from(find(name).is_some());
        transaction.pace(WORD_NS).await;
    }
    let mut budget = Budget::new(out);
    out.map(known);
    for name in names {
        if let Some(spec) = find(name) {
            describe(spec, out);
            budget.cover(transaction, out, 0)?;
        }
        transaction.pace(DESCRIPTION_NS).await;
    }
    Ok(())
}

fn describe(spec: &Spec, out: &mut Writer) {
    let arguments = syntax::parse(spec.syntax);
    let subcommands = spec.subcommands().count();
    out.bulk(spec.name);
    out.map(2 + usize::from(!arguments.is_empty()) + usize::from(subcommands > 0));
    write_field("summary", spec.summary, out);
    write_field("group", spec.group.name(), out);
    if !arguments.is_empty() {
        write_arguments(&arguments, &mut (0..spec.keys.len()), out);
    }
    if subcommands > 0 {
        out.bulk("subcommands");
        out.map(subcommands);
        spec.subcommands()
            .for_each(|subcommand| describe(subcommand, out));
    }
}

fn write_field(name: &str, text: &str, out: &mut Writer) {
    out.bulk(name);
    out.bulk(text);
}

/// `key_specs` holds the numbers of the key specifications that no argument has used yet.
fn write_arguments(
    arguments: &[Argument],
    key_specs: &mut std::ops::Range<usize>,
    out: &mut Writer,
) {
    out.bulk("arguments");
    out.array(arguments.len());
    for argument in arguments {
        let (name, kind) = name_and_type(argument);
        let flags = [
            (argument.optional, "optional"),
            (argument.multiple, "multiple"),
            (argument.repeats_token, "multiple_token"),
        ];
        let flags = super::chosen(&flags);
        let present = [kind == "key", argument.token.is_some(), !flags.is_empty()];
        out.map(3 + present.into_iter().map(usize::from).sum::<usize>());
        write_field("name", &name, out);
        write_field("type", kind, out);
        if kind == "key" {
            // Keys in a row may share the last specification, which is also that of a key in an option.
            out.bulk("key_spec_index");
            let last = key_specs.end.saturating_sub(1);
            let index = key_specs.next().filter(|_| argument.token.is_none());
            out.integer(index.unwrap_or(last) as i64);
        }
        if let Some(token) = argument.token {
            write_field("token", token, out);
        }
        if !flags.is_empty() {
            out.bulk("flags");
            write_status_set(&flags, out);
        }
        match &argument.shape {
            Shape::OneOf(parts) | Shape::Block(parts) => write_arguments(parts, key_specs, out),
            Shape::Value(_) | Shape::Token => write_field("display_text", &name, out),
        }
    }
}

fn name_and_type(argument: &Argument) -> (String, &'static str) {
    let named = |unnamed: &str| argument.token.unwrap_or(unnamed).to_ascii_lowercase();
    match argument.shape {
        Shape::Value(name) => (name.to_owned(), type_of_value(name)),
        Shape::Token => (named("token"), "pure-token"),
        Shape::OneOf(_) => (named("choice"), "oneof"),
        Shape::Block(_) => (named("group"), "block"),
    }
}

/// The table gives values of one type the same few names.
fn type_of_value(name: &str) -> &'static str {
    match name {
        "key" | "key1" | "key2" | "newkey" | "source" | "destination" => "key",
        "unix-time-seconds" | "unix-time-milliseconds" => "unix-time",
        "pattern" => "pattern",
        "number" | "score" | "min" | "max" | "timeout" => "double",
        "count" | "cursor" | "decrement" | "end" | "id" | "increment" | "index" | "length"
        | "limit" | "milliseconds" | "numkeys" | "numlocal" | "numreplicas" | "offset"
        | "protocol" | "rank" | "seconds" | "start" | "stop" | "weight" => "integer",
        _ => "string",
    }
}
