//! The guest that runs a JavaScript library on QuickJS. `docs/javascript.md` describes what the
//! library sees.
//!
//! The host compiles this module once. Into each instance it copies one library's source, at the
//! address from `script_reserve`, and calls `script_start`. After that the export `fn_XX` runs the
//! function at that position, in hexadecimal, of the library's manifest.
//!
//! Isolation, preemption and limits are the sandbox's work, and rest on nothing in here.

mod allocator;
mod api;
mod command;
mod errors;
mod library;
mod quickjs;
mod reply;
mod source_map;
mod value;

use std::cell::Cell;

thread_local! {
    static SOURCE: Cell<Vec<u8>> = const { Cell::new(Vec::new()) };
}

unsafe extern "C" {
    /// Unless the module calls this itself, the linker sets the C library up and down around every export.
    safe fn __wasm_call_ctors();
}

#[unsafe(no_mangle)]
extern "C" fn script_reserve(length: usize) -> *mut u8 {
    __wasm_call_ctors();
    // QuickJS wants a zero byte after the source.
    let mut source = vec![0; length + 1];
    let address = source.as_mut_ptr();
    SOURCE.set(source);
    address
}

/// Returns the span of the manifest's `function` lines, or panics with the cause.
#[unsafe(no_mangle)]
extern "C" fn script_start() -> u64 {
    quickjs::start();
    let manifest = library::load(SOURCE.take()).unwrap_or_else(|cause| errors::stop(&cause));
    let manifest = manifest.leak();
    (manifest.len() as u64) << 32 | manifest.as_ptr() as u64
}

/// Every module needs a manifest, though the host puts the library's in its place.
#[used]
#[unsafe(link_section = "hither")]
static MANIFEST: [u8; 37] = *b"abi 1\nlibrary javascript\nfunction 00\n";

macro_rules! entries {
    ($($high:literal)*) => {$(
        entries!(@each $high; "0" "1" "2" "3" "4" "5" "6" "7" "8" "9" "a" "b" "c" "d" "e" "f");
    )*};
    (@each $high:literal; $($low:literal)*) => {$(
        const _: () = {
            #[unsafe(export_name = concat!("fn_", $high, $low))]
            extern "C" fn entry(keys: u32, arguments: u32) {
                library::call(const { position(concat!($high, $low)) }, keys, arguments);
            }
        };
    )*};
}

const fn position(digits: &str) -> usize {
    match usize::from_str_radix(digits, 16) {
        Ok(position) => position,
        Err(_) => panic!("the name of an entry is hexadecimal"),
    }
}

entries!("0" "1" "2" "3" "4" "5" "6" "7" "8" "9" "a" "b" "c" "d" "e" "f");
