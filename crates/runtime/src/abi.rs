//! The names and signatures that a guest sees. `docs/abi.md` gives their meaning.

use wasmparser::ValType::{self, F64, I32, I64};

/// The version of the ABI.
pub const VERSION: &str = "1";
/// The module from which a guest imports, and the name of the custom section with its manifest.
pub const NAMESPACE: &str = "hither";
/// A function `name` is the export `fn_name`.
pub const ENTRY_PREFIX: &str = "fn_";
/// An optional export that runs once in each instance.
pub const INITIALIZE: &str = "_initialize";

/// As the length of a key, says that its address is the handle of one of the call's inputs.
pub const KEY_IS_INPUT: u32 = u32::MAX;

// These exist only in the JavaScript engine. Its entries are `fn_00` to `fn_ff`, one for each
// position in a library's manifest.

/// The export that makes room for a library's source, and returns its address.
pub const SCRIPT_RESERVE: &str = "script_reserve";
/// The export that runs that source, and returns the span of its manifest's `function` lines.
pub const SCRIPT_START: &str = "script_start";

const _: () = assert!(hither_limits::functions::LIBRARY_FUNCTIONS <= 0x100);

// These exist only in the rewritten module.

/// The import that finishes deferred work, and yields.
pub const SETTLE: &str = "settle";
/// The import that follows each entry. It returns the counts of keys and arguments for another
/// call of it, in the high and the low half, or -1.
pub const NEXT: &str = "next";
/// Starts the name of every export that is added to a module.
pub const RESERVED_PREFIX: &str = "hither:";
/// The export of the guest's memory.
pub const MEMORY: &str = "hither:memory";
/// The export of the guest's start function.
pub const START: &str = "hither:start";

/// Each import's name, parameters and results.
pub const IMPORTS: &[(&str, &[ValType], &[ValType])] = &[
    ("get", &[I32; 2], &[I64]),
    ("get_into", &[I32; 5], &[I32]),
    ("get_many", &[I32; 3], &[I32]),
    ("get_many_into", &[I32; 6], &[I32]),
    ("read", &[I32; 4], &[I32]),
    ("deadline", &[I32], &[I64]),
    ("release", &[I32], &[]),
    ("put", &[I32, I32, I32, I32, I64], &[]),
    ("put_handle", &[I32, I32, I32, I64], &[]),
    ("delete", &[I32; 2], &[I32]),
    ("command", &[I32; 2], &[I64]),
    ("now", &[], &[I64]),
    ("random", &[], &[I64]),
    ("reply_null", &[], &[]),
    ("reply_boolean", &[I32], &[]),
    ("reply_integer", &[I64], &[]),
    ("reply_double", &[F64], &[]),
    ("reply_big_number", &[I32; 2], &[]),
    ("reply_bytes", &[I32; 2], &[]),
    ("reply_handle", &[I32; 3], &[]),
    ("reply_status", &[I32; 2], &[]),
    ("reply_verbatim", &[I32; 2], &[]),
    ("reply_error", &[I32; 2], &[]),
    ("reply_array", &[I32], &[]),
    ("reply_set", &[I32], &[]),
    ("reply_map", &[I32], &[]),
    ("fail", &[I32; 2], &[]),
    ("panic", &[I32; 2], &[]),
    ("log", &[I32; 3], &[]),
    ("format_double", &[F64, I32, I32], &[I32]),
    ("parse_double", &[I32; 3], &[I32]),
];
