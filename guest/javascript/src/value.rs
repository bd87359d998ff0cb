//! A safe handle on a JavaScript value.

use std::{
    ffi::CStr,
    mem::ManuallyDrop,
    ptr::{null, null_mut},
};

use rquickjs_sys::*;

use crate::quickjs::context;

/// The items of an array of up to this length are gathered on the stack.
const FEW_ITEMS: usize = 4;

/// One counted reference to a live value.
#[repr(transparent)]
pub struct Value(JSValue);

/// What JavaScript threw.
pub struct Thrown(pub Value);

pub type Result<T> = std::result::Result<T, Thrown>;

impl Thrown {
    /// Takes the exception that QuickJS has just reported.
    #[cold]
    pub fn pending() -> Self {
        // SAFETY: The context is live, and the result is ours.
        Self(Value(unsafe { JS_GetException(context()) }))
    }

    #[cold]
    pub fn error(message: &str) -> Self {
        // SAFETY: The context is live, and the result is ours.
        let error = unsafe { Value::own(JS_NewError(context())) };
        let error = error.and_then(|error| {
            error.define(Value::string("message")?, Value::string(message)?)?;
            Ok(error)
        });
        error.map_or_else(|thrown| thrown, Self)
    }

    #[cold]
    pub fn type_error(message: &str) -> Self {
        let (format, length) = (c"%.*s".as_ptr(), message.len() as i32);
        // SAFETY: The arguments match the format.
        unsafe { JS_ThrowTypeError(context(), format, length, message.as_ptr()) };
        Self::pending()
    }

    /// Throws it again, from a function that QuickJS called.
    pub fn raise(self) -> JSValue {
        // SAFETY: The reference is handed over.
        unsafe { JS_Throw(context(), self.0.into_raw()) }
    }
}

/// Most text is short and ASCII, for which the general check is several times slower.
#[inline]
fn is_utf8(bytes: &[u8]) -> bool {
    bytes.is_ascii() || str::from_utf8(bytes).is_ok()
}

fn check(status: i32) -> Result<()> {
    match status {
        0.. => Ok(()),
        _ => Err(Thrown::pending()),
    }
}

impl Value {
    pub const NULL: Self = Self(JS_NULL);
    pub const UNDEFINED: Self = Self(JS_UNDEFINED);

    /// # Safety
    /// `raw` must be a reference that the caller owns, or the mark of an exception.
    #[inline]
    pub unsafe fn own(raw: JSValue) -> Result<Self> {
        match raw {
            JS_EXCEPTION => Err(Thrown::pending()),
            _ => Ok(Self(raw)),
        }
    }

    /// # Safety
    /// `raw` must be live.
    pub unsafe fn share(raw: JSValue) -> Self {
        // SAFETY: Promised by the caller.
        Self(unsafe { JS_DupValue(context(), raw) })
    }

    pub fn raw(&self) -> JSValue {
        self.0
    }

    pub fn into_raw(self) -> JSValue {
        ManuallyDrop::new(self).0
    }

    pub fn boolean(value: bool) -> Self {
        Self(if value { JS_TRUE } else { JS_FALSE })
    }

    #[inline]
    pub fn small_integer(value: i32) -> Self {
        Self(JS_MKVAL(JS_TAG_INT, value))
    }

    pub fn number(value: f64) -> Self {
        // SAFETY: The context is live.
        Self(unsafe { JS_NewNumber(context(), value) })
    }

    /// A number, or a `BigInt` where a number would not be exact.
    pub fn integer(value: i64) -> Result<Self> {
        if let Ok(small) = value.try_into() {
            return Ok(Self::small_integer(small));
        }
        if value.unsigned_abs() < 1 << f64::MANTISSA_DIGITS {
            return Ok(Self::number(value as f64));
        }
        // SAFETY: The result is ours.
        unsafe { Self::own(JS_NewBigInt64(context(), value)) }
    }

    pub fn string(text: &str) -> Result<Self> {
        Self::checked_string(text.as_bytes())
    }

    /// A string, if the bytes are UTF-8.
    #[inline]
    pub fn text(bytes: &[u8]) -> Option<Result<Self>> {
        is_utf8(bytes).then(|| Self::checked_string(bytes))
    }

    #[inline]
    fn checked_string(text: &[u8]) -> Result<Self> {
        let (start, length) = (text.as_ptr().cast(), text.len() as size_t);
        // SAFETY: The text is copied, and the result is ours.
        unsafe { Self::own(JS_NewStringLen(context(), start, length)) }
    }

    /// A new `Uint8Array`, filled by `fill`.
    pub fn byte_array(length: usize, fill: impl FnOnce(&mut [u8])) -> Result<Self> {
        // SAFETY: With no bytes to copy, QuickJS gives zeros. Nothing else can reach them yet.
        unsafe {
            let array = Self::own(JS_NewUint8ArrayCopy(context(), null(), length as size_t))?;
            if let Some(bytes) = array.buffer()? {
                fill(&mut *bytes);
            }
            Ok(array)
        }
    }

    #[inline]
    pub fn array(items: impl ExactSizeIterator<Item = Result<Self>>) -> Result<Self> {
        let count = items.len();
        if count > FEW_ITEMS {
            return Self::array_taking(&mut items.collect::<Result<Vec<_>>>()?);
        }
        let mut few = [Self::UNDEFINED; FEW_ITEMS];
        for (place, item) in few.iter_mut().zip(items) {
            place.0 = item?.into_raw();
        }
        let array = Self::array_taking(&mut few[..count]);
        std::mem::forget(few);
        array
    }

    /// Leaves `undefined` in place of each item.
    #[inline]
    fn array_taking(items: &mut [Self]) -> Result<Self> {
        // SAFETY: QuickJS takes over the references even if it fails, so their places forget them.
        unsafe {
            let array = JS_NewArrayFrom(context(), items.len() as i32, items.as_ptr().cast());
            items.iter_mut().for_each(|place| place.0 = JS_UNDEFINED);
            Self::own(array)
        }
    }

    pub fn object() -> Result<Self> {
        // SAFETY: The result is ours.
        unsafe { Self::own(JS_NewObject(context())) }
    }

    pub fn function(name: &CStr, function: JSCFunction) -> Result<Self> {
        let kind = JSCFunctionEnum_JS_CFUNC_generic;
        // SAFETY: The function is of that kind, and the result is ours.
        unsafe {
            Self::own(JS_NewCFunction2(
                context(),
                function,
                name.as_ptr(),
                0,
                kind,
                0,
            ))
        }
    }

    pub fn tag(&self) -> i32 {
        // SAFETY: The value is live.
        unsafe { JS_VALUE_GET_NORM_TAG(self.0) }
    }

    /// Applies one of QuickJS's tests of a value's class.
    pub fn is(&self, test: unsafe extern "C" fn(JSValue) -> bool) -> bool {
        // SAFETY: The value is live.
        unsafe { test(self.0) }
    }

    pub fn is_function(&self) -> bool {
        // SAFETY: The value is live.
        unsafe { JS_IsFunction(context(), self.0) }
    }

    pub fn is_truthy(&self) -> bool {
        // SAFETY: The value is live.
        unsafe { JS_ToBool(context(), self.0) > 0 }
    }

    pub fn as_number(&self) -> Option<f64> {
        match self.tag() {
            // SAFETY: The tag says what the value holds.
            JS_TAG_INT => Some(unsafe { JS_VALUE_GET_INT(self.0) }.into()),
            // SAFETY: The tag says what the value holds.
            JS_TAG_FLOAT64 => Some(unsafe { JS_VALUE_GET_FLOAT64(self.0) }),
            _ => None,
        }
    }

    /// Lends the value as `String(value)` would give it. Half a surrogate pair is not UTF-8.
    pub fn with_wtf8<T>(&self, visit: impl FnOnce(&[u8]) -> Result<T>) -> Result<T> {
        let mut length = 0;
        // SAFETY: The text has that length, and lives until it is freed.
        unsafe {
            let text = JS_ToCStringLen2(context(), &mut length, self.0, false);
            if text.is_null() {
                return Err(Thrown::pending());
            }
            let result = visit(std::slice::from_raw_parts(text.cast(), length as usize));
            JS_FreeCString(context(), text);
            result
        }
    }

    /// For messages and names, never for data.
    pub fn to_text(&self) -> Result<String> {
        self.with_wtf8(|text| Ok(String::from_utf8_lossy(text).into_owned()))
    }

    /// The bytes of a typed array or an `ArrayBuffer`, which stay put until JavaScript next runs.
    pub fn buffer(&self) -> Result<Option<*mut [u8]>> {
        let (mut offset, mut length, mut whole) = (0, 0, 0);
        // SAFETY: QuickJS refuses a view that is out of its buffer's bounds, and a detached buffer.
        unsafe {
            let kind = JS_GetTypedArrayType(self.0);
            let start = if kind == JSTypedArrayEnum_JS_TYPED_ARRAY_UINT8 as i32 {
                JS_GetUint8Array(context(), &mut length, self.0)
            } else if kind >= 0 {
                let buffer =
                    JS_GetTypedArrayBuffer(context(), self.0, &mut offset, &mut length, null_mut());
                JS_GetArrayBuffer(context(), &mut whole, Self::own(buffer)?.0)
            } else if JS_IsArrayBuffer(self.0) {
                JS_GetArrayBuffer(context(), &mut length, self.0)
            } else {
                return Ok(None);
            };
            if start.is_null() {
                return Err(Thrown::pending());
            }
            let start = start.add(offset as usize);
            Ok(Some(std::ptr::slice_from_raw_parts_mut(
                start,
                length as usize,
            )))
        }
    }

    /// Lends the bytes of a string, a typed array or an `ArrayBuffer`, to code that runs no
    /// JavaScript. `what` names the value in an error.
    pub fn with_bytes<T>(&self, what: &str, visit: impl FnOnce(&[u8]) -> Result<T>) -> Result<T> {
        let refusal = |cause| Err(Thrown::type_error(&format!("{what} {cause}")));
        if matches!(self.tag(), JS_TAG_STRING | JS_TAG_STRING_ROPE) {
            return self.with_wtf8(|text| match is_utf8(text) {
                true => visit(text),
                false => refusal("has half of a surrogate pair, which UTF-8 cannot hold"),
            });
        }
        match self.buffer()? {
            // SAFETY: No JavaScript runs during the visit.
            Some(bytes) => visit(unsafe { &*bytes }),
            None => refusal("must be a string, a typed array or an ArrayBuffer"),
        }
    }

    pub fn get(&self, name: &CStr) -> Result<Self> {
        // SAFETY: The value is live, and the result is ours.
        unsafe { Self::own(JS_GetPropertyStr(context(), self.0, name.as_ptr())) }
    }

    pub fn at(&self, index: u32) -> Result<Self> {
        // SAFETY: The value is live, and the result is ours.
        unsafe { Self::own(JS_GetPropertyUint32(context(), self.0, index)) }
    }

    pub fn length(&self) -> Result<u32> {
        let mut length = 0;
        // SAFETY: The value is live.
        check(unsafe { JS_GetLength(context(), self.0, &mut length) })?;
        Ok(length.try_into().unwrap_or(u32::MAX))
    }

    /// Adds a property of its own, whatever its name and whatever the prototype has.
    pub fn define(&self, name: Self, value: Self) -> Result<()> {
        // SAFETY: The values are live, `value` is handed over, and the atom is freed once.
        check(unsafe {
            let (atom, flags) = (JS_ValueToAtom(context(), name.0), JS_PROP_C_W_E as i32);
            let status = JS_DefinePropertyValue(context(), self.0, atom, value.into_raw(), flags);
            JS_FreeAtom(context(), atom);
            status
        })
    }

    pub fn call(&self, arguments: &[Self]) -> Result<Self> {
        let (count, start) = (arguments.len() as i32, arguments.as_ptr().cast_mut().cast());
        // SAFETY: `JS_Call` only reads its arguments, and the result is ours.
        unsafe { Self::own(JS_Call(context(), self.0, JS_UNDEFINED, count, start)) }
    }
}

impl Clone for Value {
    fn clone(&self) -> Self {
        // SAFETY: The value is live.
        unsafe { Self::share(self.0) }
    }
}

impl Drop for Value {
    #[inline]
    fn drop(&mut self) {
        // SAFETY: This gives up the reference that it owns. The test saves most values a call.
        unsafe {
            if JS_VALUE_HAS_REF_COUNT(self.0) {
                JS_FreeValue(context(), self.0);
            }
        }
    }
}
