//! How a call's keys and arguments become a function's parameters.
//!
//! A call with too few or too many of either, or with one that does not decode, gets an error that
//! says which, and the function does not run.

use std::ops::Range;

use crate::{Decode, Error, Key, Result, Value, value};

/// A type that a function can take.
///
/// [`Key`] and [`Keys`] come from the call's keys, and everything else from its arguments, each in
/// order. An `Option` may be left out by the caller.
pub trait Parameter: Sized {
    /// Whether it comes from the keys.
    const IS_KEY: bool = false;

    /// Takes it from the inputs that are left.
    fn take(inputs: &mut Inputs) -> Result<Self>;
}

/// The keys and arguments that no parameter has taken yet.
pub struct Inputs {
    keys: Range<u32>,
    arguments: Range<u32>,
}

impl Inputs {
    #[inline]
    pub(crate) fn new(keys: u32, arguments: u32) -> Self {
        Self {
            keys: 0..keys,
            arguments: keys..keys + arguments,
        }
    }

    #[inline]
    pub(crate) fn finish(self) -> Result<()> {
        if !self.keys.is_empty() {
            return Err(problem("unexpected key", self.keys.start, None));
        }
        if !self.arguments.is_empty() {
            let index = self.arguments.start - self.keys.end;
            return Err(problem("unexpected argument", index, None));
        }
        Ok(())
    }

    #[inline]
    fn next_argument(&mut self) -> Result<u32> {
        let index = self.arguments.start - self.keys.end;
        let handle = self.arguments.next();
        handle.ok_or_else(|| problem("missing argument", index, None))
    }

    #[inline]
    fn has<T: Parameter>(&self) -> bool {
        !if T::IS_KEY {
            &self.keys
        } else {
            &self.arguments
        }
        .is_empty()
    }
}

#[cold]
fn problem(what: &str, index: u32, cause: Option<Error>) -> Error {
    match cause {
        Some(cause) => format!("{what} {}: {}", index + 1, cause.message()).into(),
        None => format!("{what} {}", index + 1).into(),
    }
}

impl Parameter for Key {
    const IS_KEY: bool = true;

    #[inline(always)]
    fn take(inputs: &mut Inputs) -> Result<Self> {
        match inputs.keys.next() {
            Some(handle) => Ok(Self::new(handle)),
            None => Err(problem("missing key", inputs.keys.end, None)),
        }
    }
}

/// All the keys that are left, as an iterator.
#[derive(Clone, Debug)]
pub struct Keys(Range<u32>);

impl Iterator for Keys {
    type Item = Key;

    #[inline]
    fn next(&mut self) -> Option<Key> {
        self.0.next().map(Key::new)
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        self.0.size_hint()
    }
}

impl ExactSizeIterator for Keys {}

impl Parameter for Keys {
    const IS_KEY: bool = true;

    #[inline]
    fn take(inputs: &mut Inputs) -> Result<Self> {
        let keys = inputs.keys.clone();
        inputs.keys.start = keys.end;
        Ok(Self(keys))
    }
}

/// All the arguments that are left.
#[derive(Clone, Debug)]
pub struct Rest<T>(pub Vec<T>);

impl<T: Parameter> Parameter for Rest<T> {
    const IS_KEY: bool = T::IS_KEY;

    fn take(inputs: &mut Inputs) -> Result<Self> {
        let items = std::iter::from_fn(|| <Option<T> as Parameter>::take(inputs).transpose());
        items.collect::<Result<_>>().map(Self)
    }
}

impl<T: Parameter> Parameter for Option<T> {
    const IS_KEY: bool = T::IS_KEY;

    #[inline]
    fn take(inputs: &mut Inputs) -> Result<Self> {
        inputs.has::<T>().then(|| T::take(inputs)).transpose()
    }
}

impl Parameter for Value {
    #[inline]
    fn take(inputs: &mut Inputs) -> Result<Self> {
        inputs.next_argument().map(Self::argument)
    }
}

impl<T: Decode> Parameter for T {
    #[inline]
    fn take(inputs: &mut Inputs) -> Result<Self> {
        let handle = inputs.next_argument()?;
        let index = handle - inputs.keys.end;
        value::decode(handle).map_err(|cause| problem("argument", index, Some(cause)))
    }
}
