//! The few calls into the JVM, and the one way from Rust's results and panics to exceptions.

use std::{ffi::c_void, mem::MaybeUninit, ops::Deref, ptr};

use hither_handle::{Cause, Error, Result, catching};
use jni_sys::{JNIEnv, JNINativeInterface__1_4, jbyteArray, jclass, jint, jlong, jobject, jvalue};

/// The longest array that every JVM can make.
const ARRAY_BYTES: usize = jint::MAX as usize - 8;
/// Up to this size, an array is copied to the stack.
const SHORT_BYTES: usize = 256;

/// The JVM, as the running native method sees it.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Java(*mut JNIEnv);

/// Declares native methods of `hither.Native`, whose bodies give a `Result`.
macro_rules! natives {
    ($(fn $name:ident($java:ident, $class:pat $(, $argument:ident: $type:ty)*) -> $output:ty $body:block)*) => {$(
        #[unsafe(export_name = concat!("Java_hither_Native_", stringify!($name)))]
        #[allow(non_snake_case, unused_unsafe)]
        pub unsafe extern "system" fn $name($java: Java, class: jni_sys::jclass $(, $argument: $type)*) -> $output {
            let $class = class;
            // SAFETY: the crate's contract.
            unsafe { $java.report(class, || $body) }
        }
    )*};
}
pub(crate) use natives;

/// A copy of an array.
#[allow(clippy::large_enum_variant, reason = "it is there to avoid the heap")]
pub enum Bytes {
    Short([MaybeUninit<u8>; SHORT_BYTES], usize),
    Long(Vec<u8>),
}

impl Deref for Bytes {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        match self {
            // SAFETY: `Java::bytes` has filled so many.
            Self::Short(bytes, length) => unsafe { bytes[..*length].assume_init_ref() },
            Self::Long(bytes) => bytes,
        }
    }
}

impl Java {
    fn table(&self) -> &JNINativeInterface__1_4 {
        // SAFETY: a `Java` is only ever the first argument of a native method.
        unsafe { &(**self.0).v1_4 }
    }

    /// Runs the body of a native method. Java ignores the result of one that throws.
    #[inline(always)]
    pub unsafe fn report<T: Default>(self, class: jclass, work: impl FnOnce() -> Result<T>) -> T {
        catching(work).unwrap_or_else(|error| {
            // SAFETY: the class is `Native`.
            unsafe { self.throw(class, &error) };
            T::default()
        })
    }

    #[cold]
    unsafe fn throw(self, class: jclass, error: &Error) {
        if self.is_throwing() {
            return;
        }
        let Ok(message) = self.array(error.message.as_bytes()) else {
            return;
        };
        // SAFETY: `Native.fail` has this signature.
        unsafe {
            let method = (self.table().GetStaticMethodID)(
                self.0,
                class,
                c"fail".as_ptr(),
                c"(I[B)V".as_ptr(),
            );
            let arguments = [
                jvalue {
                    i: error.cause as jint,
                },
                jvalue { l: message },
            ];
            if !method.is_null() {
                (self.table().CallStaticVoidMethodA)(self.0, class, method, arguments.as_ptr());
            }
        }
    }

    pub fn is_throwing(self) -> bool {
        // SAFETY: this may be called at any time.
        unsafe { (self.table().ExceptionCheck)(self.0) }
    }

    /// Calls `Native.attempt`, and returns false if that throws.
    pub unsafe fn attempt(self, class: jclass, body: jobject, address: jlong) -> bool {
        if self.is_throwing() {
            return false;
        }
        let signature = c"(Ljava/util/function/LongPredicate;J)Z";
        // SAFETY: the class is `Native`, whose method has this signature.
        unsafe {
            let method = (self.table().GetStaticMethodID)(
                self.0,
                class,
                c"attempt".as_ptr(),
                signature.as_ptr(),
            );
            let arguments = [jvalue { l: body }, jvalue { j: address }];
            let commits = !method.is_null()
                && (self.table().CallStaticBooleanMethodA)(
                    self.0,
                    class,
                    method,
                    arguments.as_ptr(),
                );
            !self.is_throwing() && commits
        }
    }

    /// Copies a range that lies within `array`.
    #[inline]
    pub unsafe fn copy_from(self, array: jbyteArray, start: jint, length: jint, to: *mut u8) {
        // SAFETY: the caller has room for it.
        unsafe { (self.table().GetByteArrayRegion)(self.0, array, start, length, to.cast()) };
    }

    /// A copy of a range that lies within `array`.
    #[inline]
    pub unsafe fn bytes(self, array: jbyteArray, start: jint, length: jint) -> Result<Bytes> {
        let count = length as usize;
        // SAFETY: there is room for `count` bytes, which the copy fills.
        unsafe {
            if count <= SHORT_BYTES {
                let mut bytes = [MaybeUninit::uninit(); SHORT_BYTES];
                self.copy_from(array, start, length, bytes.as_mut_ptr().cast());
                return Ok(Bytes::Short(bytes, count));
            }
            let mut bytes = Vec::new();
            (bytes.try_reserve_exact(count))
                .map_err(|it| Error::new(Cause::System, it.to_string()))?;
            self.copy_from(array, start, length, bytes.as_mut_ptr());
            bytes.set_len(count);
            Ok(Bytes::Long(bytes))
        }
    }

    #[inline]
    pub unsafe fn whole(self, array: jbyteArray) -> Result<Bytes> {
        // SAFETY: it is an array of bytes.
        unsafe { self.bytes(array, 0, (self.table().GetArrayLength)(self.0, array)) }
    }

    /// The text in an array of UTF-8 that may be null.
    pub unsafe fn text(self, array: jbyteArray) -> Result<Option<String>> {
        // SAFETY: it is an array of bytes.
        let bytes = (!array.is_null())
            .then(|| unsafe { self.whole(array) })
            .transpose()?;
        Ok(bytes.map(|it| String::from_utf8_lossy(&it).into_owned()))
    }

    pub fn array(self, bytes: &[u8]) -> Result<jbyteArray> {
        self.joined(bytes.len(), [bytes])
    }

    /// A new array that holds the pieces, which have `length` bytes in all.
    #[inline]
    pub fn joined<'a>(
        self,
        length: usize,
        pieces: impl IntoIterator<Item = &'a [u8]>,
    ) -> Result<jbyteArray> {
        if length > ARRAY_BYTES {
            return Err(Error::invalid(format!(
                "{length} bytes do not fit an array; read them through a view"
            )));
        }
        // SAFETY: the JVM checks each range against the array.
        unsafe {
            let (array, mut start) = (
                made((self.table().NewByteArray)(self.0, length as jint))?,
                0,
            );
            for piece in pieces {
                (self.table().SetByteArrayRegion)(
                    self.0,
                    array,
                    start,
                    piece.len() as jint,
                    piece.as_ptr().cast(),
                );
                start += piece.len() as jint;
            }
            Ok(array)
        }
    }

    /// A direct buffer over memory that outlives it.
    pub unsafe fn buffer(self, start: *const u8, length: jint) -> Result<jobject> {
        let start = start.cast::<c_void>().cast_mut();
        // SAFETY: the caller's promise.
        made(unsafe { (self.table().NewDirectByteBuffer)(self.0, start, length.into()) })
    }

    /// A range that lies within a direct buffer.
    pub unsafe fn direct<'a>(self, buffer: jobject, start: jint, length: jint) -> Result<&'a [u8]> {
        // SAFETY: the reference keeps the buffer's memory until the native method returns.
        unsafe {
            let memory = (self.table().GetDirectBufferAddress)(self.0, buffer).cast::<u8>();
            match memory.is_null() {
                true if length == 0 => Ok(&[]),
                true => Err(Error::invalid(
                    "the JVM gives no access to this buffer's memory",
                )),
                false => Ok(&*ptr::slice_from_raw_parts(
                    memory.add(start as usize),
                    length as usize,
                )),
            }
        }
    }
}

/// Null means that an `OutOfMemoryError` is pending, which is thrown in place of this error.
fn made(object: jobject) -> Result<jobject> {
    (!object.is_null())
        .then_some(object)
        .ok_or_else(|| Error::new(Cause::System, "the JVM cannot make an object"))
}

/// Hands an object to Java, which frees it with [`take`].
pub fn give<T>(object: T) -> jlong {
    Box::into_raw(Box::new(object)) as jlong
}

pub unsafe fn take<T>(address: jlong) -> T {
    // SAFETY: it came from `give`, and Java uses it no more.
    *unsafe { Box::from_raw(address as *mut T) }
}

#[inline]
pub unsafe fn at<'a, T>(address: jlong) -> &'a T {
    // SAFETY: the crate's contract.
    unsafe { &*(address as *const T) }
}
