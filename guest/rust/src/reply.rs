//! How a function's result becomes a reply.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use crate::{Error, Result, abi};

/// A type that a function can return.
///
/// | Type | Reply |
/// |---|---|
/// | `()` | The status `OK` |
/// | Integers, floats, `bool` | Integer (a big number beyond `i64`), double, boolean |
/// | `String`, `&str`, `Vec<u8>`, `&[u8]`, [`Key`](crate::Key), [`Bytes`], [`Value`](crate::Value) | String |
/// | `Option` | Null for `None` |
/// | `Result` | For `Err`, the whole call fails with that error and leaves no writes |
/// | `Vec`, arrays, tuples; maps; sets | Array; map; set |
///
/// To return a type of your own, convert it into one of these and send that.
pub trait Reply {
    /// Sends exactly one reply.
    fn send(self) -> Result<()>;
}

/// A short status, such as `QUEUED`.
#[derive(Clone, Copy, Debug)]
pub struct Status<Text>(pub Text);

/// Text for a person to read as it is.
#[derive(Clone, Copy, Debug)]
pub struct Verbatim<Text>(pub Text);

/// A string reply from anything that holds bytes.
#[derive(Clone, Copy, Debug)]
pub struct Bytes<Holder>(pub Holder);

#[inline]
pub(crate) fn send_with(
    import: extern "C" fn(*const u8, usize),
    bytes: impl AsRef<[u8]>,
) -> Result<()> {
    import(bytes.as_ref().as_ptr(), bytes.as_ref().len());
    Ok(())
}

#[inline]
pub(crate) fn send_all(
    header: extern "C" fn(usize),
    mut items: impl ExactSizeIterator<Item: Reply>,
) -> Result<()> {
    header(items.len());
    items.try_for_each(Reply::send)
}

pub(crate) fn send_pairs(
    mut pairs: impl ExactSizeIterator<Item = (impl Reply, impl Reply)>,
) -> Result<()> {
    abi::reply_map(pairs.len());
    pairs.try_for_each(|(key, value)| key.send().and_then(|()| value.send()))
}

macro_rules! replies {
    ($(impl[$($generics:tt)*] $type:ty => |$value:pat_param| $body:expr;)*) => {$(
        impl<$($generics)*> Reply for $type {
            #[inline]
            fn send(self) -> Result<()> {
                let $value = self;
                $body
            }
        }
    )*};
}

replies! {
    impl[] () => |()| Status("OK").send();
    impl[T: AsRef<str>] Status<T> => |Status(text)| send_with(abi::reply_status, text.as_ref());
    impl[T: AsRef<str>] Verbatim<T> => |Verbatim(text)| send_with(abi::reply_verbatim, text.as_ref());
    impl[T: AsRef<[u8]>] Bytes<T> => |Bytes(bytes)| send_with(abi::reply_bytes, bytes);
    impl[] &str => |text| Bytes(text).send();
    impl[] String => |text| Bytes(text).send();
    impl[] &[u8] => |bytes| Bytes(bytes).send();
    impl[] Vec<u8> => |bytes| Bytes(bytes).send();
    impl[const N: usize] [u8; N] => |bytes| Bytes(bytes).send();
    impl[] bool => |value| { abi::reply_boolean(value.into()); Ok(()) };
    impl[] f64 => |value| { abi::reply_double(value); Ok(()) };
    impl[] f32 => |value| f64::from(value).send();
    impl[T: Reply] Option<T> => |value| value.map_or_else(|| { abi::reply_null(); Ok(()) }, T::send);
    impl[T: Reply, E: Into<Error>] Result<T, E> => |result| result.map_err(E::into)?.send();
    impl[T: Reply] Vec<T> => |items| send_all(abi::reply_array, items.into_iter());
    impl[T: Reply, const N: usize] [T; N] => |items| send_all(abi::reply_array, items.into_iter());
    impl[T: Reply] BTreeSet<T> => |items| send_all(abi::reply_set, items.into_iter());
    impl[T: Reply, S] HashSet<T, S> => |items| send_all(abi::reply_set, items.into_iter());
    impl[K: Reply, V: Reply] BTreeMap<K, V> => |pairs| send_pairs(pairs.into_iter());
    impl[K: Reply, V: Reply, S] HashMap<K, V, S> => |pairs| send_pairs(pairs.into_iter());
}

macro_rules! integers {
    ($($integer:ty)*) => {$(
        impl Reply for $integer {
            #[inline]
            fn send(self) -> Result<()> {
                let Some(integer) = i128::try_from(self).ok().and_then(|it| it.try_into().ok()) else {
                    return send_with(abi::reply_big_number, itoa::Buffer::new().format(self));
                };
                abi::reply_integer(integer);
                Ok(())
            }
        }
    )*};
}

// Without `u8`, so that a `Vec<u8>` can be a string.
integers!(i8 i16 i32 i64 i128 isize u16 u32 u64 u128 usize);

macro_rules! tuples {
    () => {};
    ($first:ident $($rest:ident)*) => {
        impl<$first: Reply, $($rest: Reply),*> Reply for ($first, $($rest),*) {
            #[allow(non_snake_case)]
            fn send(self) -> Result<()> {
                let ($first, $($rest),*) = self;
                abi::reply_array([stringify!($first), $(stringify!($rest)),*].len());
                $first.send()?;
                $($rest.send()?;)*
                Ok(())
            }
        }
        tuples!($($rest)*);
    };
}

tuples!(A B C D E F G H);
