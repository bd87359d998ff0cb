//! Turns what a function returned into its reply.
//!
//! The host bounds a reply's depth and size, which ends the walk over a cyclic value too.

use hither::abi;
use rquickjs_sys::*;

use crate::{
    errors,
    value::{Result, Thrown, Value},
};

/// The first whole number that does not fit an `i64`.
const INTEGER_END: f64 = -(i64::MIN as f64);

/// `flatten` is the prelude's.
pub fn send(value: &Value, flatten: &Value) -> Result<()> {
    if let Some(number) = value.as_number() {
        match number.fract() == 0.0 && (-INTEGER_END..INTEGER_END).contains(&number) {
            true => abi::reply_integer(number as i64),
            false => abi::reply_double(number),
        }
        return Ok(());
    }
    match value.tag() {
        JS_TAG_NULL | JS_TAG_UNDEFINED => abi::reply_null(),
        JS_TAG_BOOL => abi::reply_boolean(value.is_truthy().into()),
        JS_TAG_STRING | JS_TAG_STRING_ROPE => send_bytes(value)?,
        JS_TAG_BIG_INT | JS_TAG_SHORT_BIG_INT => {
            let digits = value.to_text()?;
            match digits.parse() {
                Ok(integer) => abi::reply_integer(integer),
                Err(_) => abi::reply_big_number(digits.as_ptr(), digits.len()),
            }
        }
        JS_TAG_OBJECT => send_object(value, flatten)?,
        _ => return Err(Thrown::type_error("a symbol cannot be a reply")),
    }
    Ok(())
}

fn send_bytes(value: &Value) -> Result<()> {
    value.with_bytes("the reply", |bytes| {
        abi::reply_bytes(bytes.as_ptr(), bytes.len());
        Ok(())
    })
}

fn send_object(object: &Value, flatten: &Value) -> Result<()> {
    if object.is(JS_IsArray) {
        return send_items(object, flatten, |count| abi::reply_array(count));
    }
    if object.buffer()?.is_some() {
        return send_bytes(object);
    }
    if object.is(JS_IsError) {
        let text = errors::describe(&Thrown(object.clone()));
        abi::reply_error(text.as_ptr(), text.len());
        return Ok(());
    }
    if object.is_function() {
        return Err(Thrown::type_error("a function cannot be a reply"));
    }
    if object.is(JS_IsPromise) {
        return Err(Thrown::type_error(
            "a promise inside a reply must be awaited",
        ));
    }
    let flat = flatten.call(std::slice::from_ref(object))?;
    if !flat.is(JS_IsArray) {
        send_bytes(&flat)
    } else if object.is(JS_IsSet) {
        send_items(&flat, flatten, |count| abi::reply_set(count))
    } else {
        send_items(&flat, flatten, |count| abi::reply_map(count / 2))
    }
}

fn send_items(items: &Value, flatten: &Value, begin: fn(usize)) -> Result<()> {
    let count = items.length()?;
    begin(count as usize);
    (0..count).try_for_each(|index| send(&items.at(index)?, flatten))
}
