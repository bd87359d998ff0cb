//! One heap, the C library's, for both Rust and QuickJS.

use std::{
    alloc::{GlobalAlloc, Layout},
    ffi::c_void,
};

use rquickjs_sys::{JSMallocFunctions, size_t};

unsafe extern "C" {
    safe fn malloc(size: size_t) -> *mut c_void;
    safe fn calloc(count: size_t, size: size_t) -> *mut c_void;
    safe fn aligned_alloc(alignment: usize, size: usize) -> *mut c_void;
    fn realloc(block: *mut c_void, size: size_t) -> *mut c_void;
    fn free(block: *mut c_void);
    fn malloc_usable_size(block: *const c_void) -> size_t;
}

struct Heap;

#[global_allocator]
static HEAP: Heap = Heap;

// SAFETY: `aligned_alloc` gives a fresh block of that size and alignment, or null.
unsafe impl GlobalAlloc for Heap {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        aligned_alloc(layout.align(), layout.pad_to_align().size()).cast()
    }

    unsafe fn dealloc(&self, block: *mut u8, _: Layout) {
        // SAFETY: The block came from `alloc`.
        unsafe { free(block.cast()) }
    }
}

/// QuickJS's own table cannot tell a block's size on this target, so its collector would not see
/// how much garbage there is.
pub const FUNCTIONS: JSMallocFunctions = JSMallocFunctions {
    js_calloc: Some(allocate_zeroed),
    js_malloc: Some(allocate),
    js_free: Some(release),
    js_realloc: Some(resize),
    js_malloc_usable_size: Some(malloc_usable_size),
};

extern "C" fn allocate_zeroed(_: *mut c_void, count: size_t, size: size_t) -> *mut c_void {
    calloc(count, size)
}

extern "C" fn allocate(_: *mut c_void, size: size_t) -> *mut c_void {
    malloc(size)
}

unsafe extern "C" fn release(_: *mut c_void, block: *mut c_void) {
    // SAFETY: QuickJS passes null or a block from these functions.
    unsafe { free(block) }
}

unsafe extern "C" fn resize(_: *mut c_void, block: *mut c_void, size: size_t) -> *mut c_void {
    // SAFETY: QuickJS passes null or a block from these functions.
    unsafe { realloc(block, size) }
}
