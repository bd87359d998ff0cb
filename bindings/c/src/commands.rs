//! Commands, fields and function calls: everything that gives a reply.

use std::ffi::c_char;

use hither_handle::{Cause, Error, Handle, OwnedArgs, Protocol, Result, Value, Writer};
use hither_resp::Decoder;

use crate::{
    arguments::{Output, array, hither_bytes, push_word, push_words, text},
    reply::hither_reply,
    status::{HITHER_OK, found, hither_status, report},
    store::{handle, hither_store},
};

/// One command of a batch.
#[repr(C)]
pub struct hither_words {
    /// Its name, then its arguments.
    pub words: *const hither_bytes,
    /// How many words there are.
    pub count: usize,
}

/// One field of a hash.
#[repr(C)]
pub struct hither_field {
    /// Its name.
    pub name: hither_bytes,
    /// Its value.
    pub value: hither_bytes,
}

unsafe fn answer(
    store: *mut hither_store,
    reply: *mut *mut hither_reply,
    ask: impl FnOnce(&dyn Handle) -> Result<Value>,
) -> hither_status {
    // SAFETY: the caller's contract.
    report(|| unsafe {
        let output = Output::optional(reply);
        let value = ask(handle(store)?)?;
        Ok(output.give(|| hither_reply::root(value)))
    })
}

unsafe fn on_key(command: &str, key: hither_bytes) -> Result<OwnedArgs> {
    let mut words = OwnedArgs::from_iter([command]);
    // SAFETY: the caller's contract.
    push_word(&mut words, unsafe { key.get("key") }?)?;
    Ok(words)
}

/// Runs one command, and gives its reply unless `reply` is NULL. An attachment runs only data commands.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hither_command(
    store: *mut hither_store,
    words: *const hither_bytes,
    count: usize,
    reply: *mut *mut hither_reply,
) -> hither_status {
    // SAFETY: the caller's contract.
    unsafe {
        answer(store, reply, |store| {
            let mut command = OwnedArgs::default();
            push_words(&mut command, words, count, "words")?;
            store.command(&command)
        })
    }
}

/// Runs commands atomically, as MULTI and EXEC do, and gives an array of their replies unless `reply` is
/// NULL. One that fails has a reply of type HITHER_REPLY_ERROR, and the others still take effect.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hither_batch(
    store: *mut hither_store,
    commands: *const hither_words,
    count: usize,
    reply: *mut *mut hither_reply,
) -> hither_status {
    // SAFETY: the caller's contract.
    unsafe {
        answer(store, reply, |store| {
            let (mut batch, mut out) = (Vec::new(), Writer::new(Protocol::Resp3));
            for command in array(commands, count, "commands")? {
                let mut words = OwnedArgs::default();
                push_words(&mut words, command.words, command.count, "words")?;
                batch.push(words);
            }
            out.array(count);
            store.batch(&batch, &mut out)?;
            let replies = Decoder::default().decode(&mut &out.to_vec()[..]);
            (replies.ok().flatten())
                .ok_or_else(|| Error::new(Cause::Internal, "the replies cannot be decoded"))
        })
    }
}

/// Calls a function, as FCALL does, and gives its reply unless `reply` is NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hither_fcall(
    store: *mut hither_store,
    name: *const c_char,
    keys: *const hither_bytes,
    key_count: usize,
    args: *const hither_bytes,
    arg_count: usize,
    reply: *mut *mut hither_reply,
) -> hither_status {
    // SAFETY: the caller's contract.
    unsafe {
        answer(store, reply, |store| {
            let mut inputs = OwnedArgs::default();
            push_words(&mut inputs, keys, key_count, "keys")?;
            push_words(&mut inputs, args, arg_count, "args")?;
            store.fcall(text(name, "name")?, &inputs, key_count)
        })
    }
}

/// Sets one or more fields of the hash at `key`, and leaves its others.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hither_put_fields(
    store: *mut hither_store,
    key: hither_bytes,
    fields: *const hither_field,
    count: usize,
) -> hither_status {
    // SAFETY: the caller's contract.
    report(|| unsafe {
        let mut words = on_key("HSET", key)?;
        for field in array(fields, count, "fields")? {
            push_word(&mut words, field.name.get("name")?)?;
            push_word(&mut words, field.value.get("value")?)?;
        }
        handle(store)?.command(&words).map(|_| HITHER_OK)
    })
}

/// Gives a map of those of the named fields that exist, or of all fields if `count` is 0.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hither_get_fields(
    store: *mut hither_store,
    key: hither_bytes,
    names: *const hither_bytes,
    count: usize,
    reply: *mut *mut hither_reply,
) -> hither_status {
    // SAFETY: the caller's contract.
    unsafe {
        answer(store, reply, |store| {
            Output::required(reply, "reply")?;
            let mut words = on_key(if count == 0 { "HGETALL" } else { "HMGET" }, key)?;
            push_words(&mut words, names, count, "names")?;
            Ok(match store.command(&words)? {
                Value::Array(values) if count > 0 => {
                    let names = words
                        .args()
                        .skip(2)
                        .iter()
                        .map(|it| Value::Bulk(it.to_vec()));
                    Value::Map(names.zip(values).filter(|it| it.1 != Value::Null).collect())
                }
                all => all,
            })
        })
    }
}

/// Removes one or more fields. It returns HITHER_ABSENT if none of them existed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hither_delete_fields(
    store: *mut hither_store,
    key: hither_bytes,
    names: *const hither_bytes,
    count: usize,
) -> hither_status {
    // SAFETY: the caller's contract.
    report(|| unsafe {
        let mut words = on_key("HDEL", key)?;
        push_words(&mut words, names, count, "names")?;
        Ok(found(handle(store)?.command(&words)? != Value::Integer(0)))
    })
}
