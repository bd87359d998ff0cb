//! The way from the host into a function: parameters are decoded, and the result is sent.

use crate::{Inputs, Parameter, Reply, Result, abi};

/// A function that `#[hither::function]` accepts.
#[diagnostic::on_unimplemented(
    message = "this is not the signature of a storage function",
    note = "it takes up to twelve parameters, each a `hither::Parameter` such as `Key`, `i64`, \
            `String` or `Vec<u8>`, and returns a `hither::Reply`"
)]
pub trait Function<Parameters> {
    /// Calls the function and sends its reply.
    fn run(self, inputs: Inputs) -> Result<()>;
}

macro_rules! functions {
    () => { functions!(@one); };
    ($first:ident $($rest:ident)*) => {
        functions!(@one $first $($rest)*);
        functions!($($rest)*);
    };
    (@one $($parameter:ident)*) => {
        impl<Body, Output, $($parameter),*> Function<($($parameter,)*)> for Body
        where
            Body: FnOnce($($parameter),*) -> Output,
            Output: Reply,
            $($parameter: Parameter,)*
        {
            #[inline(always)]
            #[allow(non_snake_case, unused_mut)]
            fn run(self, mut inputs: Inputs) -> Result<()> {
                $(let $parameter = $parameter::take(&mut inputs)?;)*
                inputs.finish()?;
                self($($parameter),*).send()
            }
        }
    };
}

functions!(A B C D E F G H I J K L);

/// The body of every export.
#[inline(always)]
pub fn enter<Parameters>(function: impl Function<Parameters>, keys: u32, arguments: u32) {
    if let Err(error) = function.run(Inputs::new(keys, arguments)) {
        abi::fail(error.message().as_ptr(), error.message().len());
    }
}

/// The host calls this once in each instance, before any function.
#[unsafe(no_mangle)]
extern "C" fn _initialize() {
    std::panic::set_hook(Box::new(|panic| {
        let message = panic.payload_as_str().unwrap_or("no message");
        let text = match panic.location() {
            Some(place) => format!("{message} ({}:{})", place.file(), place.line()),
            None => message.to_owned(),
        };
        abi::panic(text.as_ptr(), text.len());
    }));
}
