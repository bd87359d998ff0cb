//! A decoded reply, encoded again.

use crate::{Cause, Result, Value, Writer};

/// Adds the reply that a command's outcome amounts to. Any other failure is returned.
pub fn outcome(outcome: Result<Value>, out: &mut Writer) -> Result<()> {
    match outcome {
        Ok(reply) => value(&reply, out),
        Err(error) if error.cause == Cause::Command => out.error(error.message),
        Err(error) => return Err(error),
    }
    Ok(())
}

/// Adds `reply` to `out`.
pub fn value(reply: &Value, out: &mut Writer) {
    match reply {
        Value::Null => out.null(),
        Value::Simple(text) => out.simple(text),
        Value::Error(text) => out.error(text),
        Value::Integer(number) => out.integer(*number),
        Value::Bulk(bytes) => out.bulk(bytes),
        Value::Verbatim(text) | Value::BigNumber(text) => out.bulk(text),
        Value::Double(number) => out.double(*number),
        Value::Boolean(truth) => out.boolean(*truth),
        Value::Array(items) | Value::Push(items) => {
            out.array(items.len());
            items.iter().for_each(|item| value(item, out));
        }
        Value::Set(items) => {
            out.set(items.len());
            items.iter().for_each(|item| value(item, out));
        }
        Value::Map(pairs) => {
            out.map(pairs.len());
            (pairs.iter().flat_map(|(name, item)| [name, item])).for_each(|item| value(item, out));
        }
    }
}
