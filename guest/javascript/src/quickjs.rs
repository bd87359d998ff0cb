//! The instance's one QuickJS context, which lives as long as the instance.

use std::{
    cell::{Cell, RefCell},
    ffi::{CStr, c_void},
    ptr::null_mut,
};

use rquickjs_sys::*;

use crate::{
    allocator,
    value::{Result, Thrown, Value},
};

/// Leaves room below for the frames that QuickJS does not check.
const SCRIPT_STACK_BYTES: size_t = 224 * 1024;

thread_local! {
    static CONTEXT: Cell<*mut JSContext> = const { Cell::new(null_mut()) };
    /// Rejected promises that have no handler yet.
    static UNHANDLED: RefCell<Vec<Value>> = const { RefCell::new(Vec::new()) };
}

/// Valid from [`start`] on, before which nothing else in this crate runs.
#[inline]
pub fn context() -> *mut JSContext {
    CONTEXT.get()
}

pub fn start() {
    // SAFETY: Each pointer is checked before it is used, and QuickJS copies the table.
    unsafe {
        let runtime = JS_NewRuntime2(&allocator::FUNCTIONS, null_mut());
        assert!(!runtime.is_null());
        JS_SetMaxStackSize(runtime, SCRIPT_STACK_BYTES);
        JS_SetHostPromiseRejectionTracker(runtime, Some(track_rejection), null_mut());
        CONTEXT.set(JS_NewContext(runtime));
    }
    assert!(!context().is_null());
}

extern "C" fn track_rejection(
    _: *mut JSContext,
    promise: JSValue,
    _reason: JSValue,
    is_handled: bool,
    _: *mut c_void,
) {
    UNHANDLED.with_borrow_mut(|promises| match is_handled {
        true => promises.retain(|other| other.raw() != promise),
        // SAFETY: QuickJS lends a live promise.
        false => promises.push(unsafe { Value::share(promise) }),
    });
}

/// `source` ends with a zero byte, which is not part of it.
fn evaluate(source: &[u8], file: &CStr, flags: u32) -> Result<Value> {
    assert_eq!(source.last(), Some(&0));
    let (text, length) = (source.as_ptr().cast(), source.len() as size_t - 1);
    // SAFETY: Both strings are terminated, and the result is ours.
    unsafe {
        Value::own(JS_Eval(
            context(),
            text,
            length,
            file.as_ptr(),
            flags as i32,
        ))
    }
}

/// Returns the value of the script's last expression.
pub fn run_script(source: &[u8], file: &CStr) -> Result<Value> {
    evaluate(source, file, JS_EVAL_TYPE_GLOBAL | JS_EVAL_FLAG_STRICT)
}

/// `text` ends with a zero byte, which is not part of it.
pub fn parse_json(text: &[u8]) -> Result<Value> {
    assert_eq!(text.last(), Some(&0));
    let (start, length) = (text.as_ptr().cast(), text.len() as size_t - 1);
    // SAFETY: Both strings are terminated, and the result is ours.
    unsafe { Value::own(JS_ParseJSON(context(), start, length, c"JSON".as_ptr())) }
}

/// Runs a module to its end, and returns its exports.
pub fn run_module(source: &[u8], file: &CStr) -> Result<Value> {
    let flags = JS_EVAL_TYPE_MODULE | JS_EVAL_FLAG_COMPILE_ONLY;
    let module = evaluate(source, file, flags)?.into_raw();
    // SAFETY: This is a compiled module, which the context keeps alive. Both results are ours.
    unsafe {
        let definition = JS_VALUE_GET_PTR(module).cast();
        settle(Value::own(JS_EvalFunction(context(), module))?)?;
        finish()?;
        Value::own(JS_GetModuleNamespace(context(), definition))
    }
}

/// Runs every job that is queued, even after one has thrown, so that none is left for another call.
fn run_jobs() -> Result<()> {
    let mut thrown = None;
    loop {
        // SAFETY: The context is live, and the second argument is only written.
        match unsafe { JS_ExecutePendingJob(JS_GetRuntime(context()), &mut null_mut()) } {
            0 => return thrown.map_or(Ok(()), Err),
            1.. => {}
            _ => thrown = thrown.or(Some(Thrown::pending())),
        }
    }
}

/// What a promise comes to. Any other value is itself.
#[allow(non_upper_case_globals, reason = "the names are QuickJS's")]
pub fn settle(value: Value) -> Result<Value> {
    if value.tag() != JS_TAG_OBJECT || !value.is(JS_IsPromise) {
        return Ok(value);
    }
    run_jobs()?;
    // SAFETY: The value is a live promise.
    match unsafe { JS_PromiseState(context(), value.raw()) } {
        JSPromiseStateEnum_JS_PROMISE_FULFILLED => outcome(&value),
        JSPromiseStateEnum_JS_PROMISE_REJECTED => Err(Thrown(outcome(&value)?)),
        _ => Err(Thrown::error(
            "a promise was awaited that nothing can settle",
        )),
    }
}

fn outcome(promise: &Value) -> Result<Value> {
    // SAFETY: The value is live, and the result is ours.
    unsafe { Value::own(JS_PromiseResult(context(), promise.raw())) }
}

/// Ends a call's asynchronous work. A rejection that nobody handled is an error.
#[inline]
pub fn finish() -> Result<()> {
    // SAFETY: The context is live.
    let has_jobs = unsafe { JS_IsJobPending(JS_GetRuntime(context())) };
    match has_jobs || UNHANDLED.with_borrow(|promises| !promises.is_empty()) {
        true => finish_promises(),
        false => Ok(()),
    }
}

#[inline(never)]
fn finish_promises() -> Result<()> {
    let jobs = run_jobs();
    match UNHANDLED.take().first() {
        Some(promise) => Err(Thrown(outcome(promise)?)),
        None => jobs,
    }
}
