//! Replies as Rust values. A conversion gives the same result under RESP2 and RESP3, and never
//! rounds, truncates or guesses: what does not fit is [`Error::Unexpected`].

use std::{
    collections::{BTreeMap, BTreeSet, HashMap, HashSet},
    hash::{BuildHasher, Hash},
};

use crate::{Error, Replies, Result, ServerError, Value};

/// A type that a reply can become.
pub trait FromValue: Sized {
    /// Converts a reply.
    fn from_value(value: Value) -> Result<Self>;

    /// How many elements in turn make one of these, where an array holds them without nesting.
    #[doc(hidden)]
    const WIDTH: usize = 1;
}

/// Converts what a client returned, as in `client.fcall("hit", key, ())?.convert::<u64>()?`.
pub trait Convert {
    /// Converts it. An error reply, however deeply it is nested, is [`Error::Server`].
    fn convert<T: FromValue>(self) -> Result<T>;
}

impl Convert for Value {
    fn convert<T: FromValue>(self) -> Result<T> {
        T::from_value(ServerError::check(self)?)
    }
}

impl Convert for Replies {
    fn convert<T: FromValue>(self) -> Result<T> {
        T::from_value(Value::Array(self.into_iter().collect::<Result<_, _>>()?))
    }
}

impl FromValue for Value {
    fn from_value(value: Value) -> Result<Self> {
        Ok(value)
    }
}

/// Any reply that is not an error.
impl FromValue for () {
    fn from_value(_: Value) -> Result<Self> {
        Ok(())
    }
}

impl<T: FromValue> FromValue for Option<T> {
    fn from_value(value: Value) -> Result<Self> {
        (value != Value::Null).then(|| value.convert()).transpose()
    }
}

/// Also 0 and 1, and the `OK` or nil of `SET` with a condition.
impl FromValue for bool {
    fn from_value(value: Value) -> Result<Self> {
        match value {
            Value::Boolean(truth) => Ok(truth),
            Value::Integer(0) | Value::Null => Ok(false),
            Value::Integer(1) => Ok(true),
            Value::Simple(status) if status == "OK" => Ok(true),
            other => Err(Error::Unexpected(other)),
        }
    }
}

impl FromValue for Vec<u8> {
    fn from_value(value: Value) -> Result<Self> {
        match value {
            Value::Bulk(bytes) => Ok(bytes),
            Value::Simple(text) | Value::Verbatim(text) | Value::BigNumber(text) => Ok(text.into()),
            Value::Integer(number) => Ok(number.to_string().into()),
            Value::Double(number) => Ok(hither_resp::format_double(number).into()),
            other => Err(Error::Unexpected(other)),
        }
    }
}

impl FromValue for String {
    fn from_value(value: Value) -> Result<Self> {
        Self::from_utf8(value.convert()?)
            .map_err(|error| Error::Unexpected(Value::Bulk(error.into_bytes())))
    }
}

macro_rules! integers {
    ($($type:ty),*) => {$(
        impl FromValue for $type {
            fn from_value(value: Value) -> Result<Self> {
                let number = match &value {
                    Value::Integer(number) => Self::try_from(*number).ok(),
                    Value::Boolean(truth) => Some(Self::from(*truth)),
                    Value::Double(number) => number.to_string().parse().ok(),
                    Value::BigNumber(digits) => digits.parse().ok(),
                    other => other.as_str().and_then(|text| text.parse().ok()),
                };
                number.ok_or(Error::Unexpected(value))
            }
        }
    )*};
}

// `u8` is left out so that a vector of them is one string and not many numbers.
integers!(i8, i16, i32, i64, i128, isize, u16, u32, u64, u128, usize);

impl FromValue for f64 {
    fn from_value(value: Value) -> Result<Self> {
        let number = match value {
            Value::Double(number) => Some(number),
            Value::Integer(whole) => Some(whole as f64).filter(|it| *it as i128 == whole.into()),
            ref other => other.as_str().and_then(|text| text.parse().ok()),
        };
        number.ok_or(Error::Unexpected(value))
    }
}

/// The elements of any aggregate. A map is its keys and values in turn, as RESP2 sends it.
fn elements(value: Value) -> Result<Vec<Value>> {
    match value {
        Value::Array(items) | Value::Set(items) | Value::Push(items) => Ok(items),
        Value::Map(pairs) => Ok(pairs.into_iter().flat_map(<[Value; 2]>::from).collect()),
        other => Err(Error::Unexpected(other)),
    }
}

/// Tuples come each in an array of its own, or end to end as in a map and in most of RESP2.
fn collect<T: FromValue, All: FromIterator<T>>(value: Value) -> Result<All> {
    let is_map = matches!(value, Value::Map(_));
    let items = elements(value)?;
    let is_nested = !is_map && items.iter().all(|item| item.as_slice().is_some());
    if T::WIDTH == 1 || is_nested {
        return items.into_iter().map(Value::convert).collect();
    }
    let (count, mut items) = (items.len().div_ceil(T::WIDTH), items.into_iter());
    (0..count)
        .map(|_| Value::Array(items.by_ref().take(T::WIDTH).collect()).convert())
        .collect()
}

impl<T: FromValue> FromValue for Vec<T> {
    fn from_value(value: Value) -> Result<Self> {
        collect(value)
    }
}

impl<T: FromValue + Ord> FromValue for BTreeSet<T> {
    fn from_value(value: Value) -> Result<Self> {
        collect(value)
    }
}

impl<T: FromValue + Eq + Hash, S: BuildHasher + Default> FromValue for HashSet<T, S> {
    fn from_value(value: Value) -> Result<Self> {
        collect(value)
    }
}

impl<K: FromValue + Ord, V: FromValue> FromValue for BTreeMap<K, V> {
    fn from_value(value: Value) -> Result<Self> {
        collect::<(K, V), _>(value)
    }
}

impl<K: FromValue + Eq + Hash, V: FromValue, S: BuildHasher + Default> FromValue
    for HashMap<K, V, S>
{
    fn from_value(value: Value) -> Result<Self> {
        collect::<(K, V), _>(value)
    }
}

macro_rules! tuples {
    () => {};
    ($first:ident $($rest:ident)*) => {
        impl<$first: FromValue, $($rest: FromValue),*> FromValue for ($first, $($rest,)*) {
            const WIDTH: usize = [stringify!($first), $(stringify!($rest)),*].len();

            #[allow(non_snake_case)]
            fn from_value(value: Value) -> Result<Self> {
                match elements(value)?.try_into() {
                    Ok::<[Value; _], _>([$first, $($rest),*]) => {
                        Ok(($first.convert()?, $($rest.convert()?,)*))
                    }
                    Err(items) => Err(Error::Unexpected(Value::Array(items))),
                }
            }
        }
        tuples!($($rest)*);
    };
}

tuples!(A B C D E F G H I J K L);

#[cfg(test)]
mod tests {
    use super::*;

    fn text(text: &str) -> Value {
        Value::Bulk(text.into())
    }

    #[test]
    fn what_does_not_fit_is_an_error() {
        assert_eq!(text("-7").convert::<i16>().unwrap(), -7);
        assert_eq!(Value::Double(3.0).convert::<u32>().unwrap(), 3);
        assert!(Value::Double(3.5).convert::<u32>().is_err());
        assert!(Value::Integer(-1).convert::<u64>().is_err());
        assert!(Value::Integer(i64::MAX).convert::<f64>().is_err());
        assert!(Value::Integer(2).convert::<bool>().is_err());
        assert!(Value::Null.convert::<String>().is_err());
        assert!(Value::Bulk(vec![255]).convert::<String>().is_err());
        let three = Value::Array(vec![text("a"); 3]);
        assert!(three.clone().convert::<(String, String)>().is_err());
        assert!(three.convert::<BTreeMap<String, String>>().is_err());
        let nested = Value::Array(vec![Value::Error("OOM full".into())]);
        assert_eq!(nested.convert::<Vec<()>>().unwrap_err().code(), Some("OOM"));
    }
}
