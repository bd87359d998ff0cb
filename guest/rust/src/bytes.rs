//! Conversions between Rust's types and the store's bytes. Numbers are decimal text, as in Redis.

use crate::{Error, Result};

/// A type that can be read from an argument or a stored value.
pub trait Decode: Sized {
    /// Reads it from `bytes`.
    fn decode(bytes: &[u8]) -> Result<Self>;

    /// The same, for a type that can keep the buffer.
    fn decode_owned(bytes: Vec<u8>) -> Result<Self> {
        Self::decode(&bytes)
    }
}

/// A type that can be a key, a stored value or a word of a command.
pub trait Encode {
    /// Its bytes, built in `scratch` unless it already has them.
    fn encode<'a>(&'a self, scratch: &'a mut Scratch) -> &'a [u8];

    /// Its handle, if the host has it as one of the call's inputs.
    #[doc(hidden)]
    #[inline]
    fn input_handle(&self) -> Option<u32> {
        None
    }
}

/// Room in which to encode one value.
#[derive(Default)]
pub struct Scratch {
    digits: itoa::Buffer,
    /// Empty at first.
    pub bytes: Vec<u8>,
}

impl Decode for Vec<u8> {
    fn decode(bytes: &[u8]) -> Result<Self> {
        Ok(bytes.to_vec())
    }

    fn decode_owned(bytes: Vec<u8>) -> Result<Self> {
        Ok(bytes)
    }
}

impl Decode for String {
    fn decode(bytes: &[u8]) -> Result<Self> {
        Self::decode_owned(bytes.to_vec())
    }

    fn decode_owned(bytes: Vec<u8>) -> Result<Self> {
        Self::from_utf8(bytes).map_err(|_| "value is not UTF-8".into())
    }
}

impl<const N: usize> Decode for [u8; N] {
    fn decode(bytes: &[u8]) -> Result<Self> {
        Self::try_from(bytes).map_err(|_| format!("value is not {N} bytes long").into())
    }
}

impl Decode for bool {
    fn decode(bytes: &[u8]) -> Result<Self> {
        match bytes {
            b"1" | b"true" => Ok(true),
            b"0" | b"false" => Ok(false),
            _ => Err("value is not 0, 1, false or true".into()),
        }
    }
}

/// Splits an optional minus sign from at least one digit.
#[inline]
fn sign_and_magnitude(bytes: &[u8]) -> Option<(bool, u64)> {
    let digits = bytes.strip_prefix(b"-").unwrap_or(bytes);
    let mut magnitude = 0u64;
    for digit in digits.iter().map(|byte| byte.wrapping_sub(b'0')) {
        // WebAssembly has no overflow flag, so this is much cheaper than `checked_mul`.
        if digit > 9 || magnitude > u64::MAX / 10 {
            return None;
        }
        magnitude = (magnitude * 10).checked_add(digit.into())?;
    }
    (!digits.is_empty()).then_some((digits.len() < bytes.len(), magnitude))
}

macro_rules! integers {
    ($($integer:ty)*) => {$(
        impl Decode for $integer {
            #[inline]
            fn decode(bytes: &[u8]) -> Result<Self> {
                let number = sign_and_magnitude(bytes).and_then(|parts| match parts {
                    (false, magnitude) => magnitude.try_into().ok(),
                    (true, magnitude) => 0i64.checked_sub_unsigned(magnitude)?.try_into().ok(),
                });
                number.ok_or_else(|| Error::from("value is not an integer or out of range"))
            }
        }

        impl Encode for $integer {
            #[inline]
            fn encode<'a>(&'a self, scratch: &'a mut Scratch) -> &'a [u8] {
                scratch.digits.format(*self).as_bytes()
            }
        }
    )*};
}

integers!(i8 i16 i32 i64 isize u8 u16 u32 u64 usize);

macro_rules! floats {
    ($($float:ty)*) => {$(
        impl Decode for $float {
            fn decode(bytes: &[u8]) -> Result<Self> {
                let number = str::from_utf8(bytes).ok().and_then(|text| text.parse::<Self>().ok());
                let number = number.filter(|number| !number.is_nan());
                number.ok_or_else(|| Error::from("value is not a valid float"))
            }
        }

        impl Encode for $float {
            fn encode<'a>(&'a self, scratch: &'a mut Scratch) -> &'a [u8] {
                scratch.bytes = self.to_string().into_bytes();
                &scratch.bytes
            }
        }
    )*};
}

floats!(f32 f64);

macro_rules! strings {
    ($($string:ty),*) => {$(
        impl Encode for $string {
            #[inline]
            fn encode<'a>(&'a self, _: &'a mut Scratch) -> &'a [u8] {
                self.as_ref()
            }
        }
    )*};
}

strings!(str, String, [u8], Vec<u8>);

impl<const N: usize> Encode for [u8; N] {
    #[inline]
    fn encode<'a>(&'a self, _: &'a mut Scratch) -> &'a [u8] {
        self
    }
}

impl<T: Encode + ?Sized> Encode for &T {
    #[inline]
    fn encode<'a>(&'a self, scratch: &'a mut Scratch) -> &'a [u8] {
        (**self).encode(scratch)
    }

    #[inline]
    fn input_handle(&self) -> Option<u32> {
        (**self).input_handle()
    }
}
