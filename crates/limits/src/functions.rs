//! The bounds on libraries and their calls.

use crate::{GIB, KIB, MIB};

// Libraries.

/// A WebAssembly module, or the source of a JavaScript library.
pub const MODULE_BYTES: usize = 8 * MIB;
/// The `#!js` line of a JavaScript library, with the blank lines before it.
pub const SCRIPT_HEADER_BYTES: usize = 4 * KIB;
/// The machine code of one module.
pub const COMPILED_BYTES: usize = 32 * MIB;
/// Imports, exports or globals of one module.
pub const MODULE_ITEMS: usize = 4096;
/// A passive data segment, which one instruction can copy whole.
pub const PASSIVE_SEGMENT_BYTES: usize = 64 * KIB;
/// Libraries of one tenant.
pub const LIBRARIES: usize = 64;
/// Functions in one library.
pub const LIBRARY_FUNCTIONS: usize = 256;
/// The name of a library or a function.
pub const NAME_BYTES: usize = 64;

// Compiling.

/// CPU time to compile one module.
pub const COMPILE_CPU_SECONDS: usize = 10;
/// Time on the clock to compile one module, however busy the machine is.
pub const COMPILE_WALL_SECONDS: usize = 120;
/// Time to compile the JavaScript engine, which a server does once.
pub const ENGINE_COMPILE_SECONDS: usize = 600;
/// Memory to compile one module.
pub const COMPILE_MEMORY_BYTES: usize = GIB;
/// Modules that compile at a time, each for a different tenant.
pub const COMPILERS: usize = 4;
/// Loads of one tenant that wait to be compiled.
pub const QUEUED_LOADS: usize = 64;

// Calls.

/// The linear memory of one instance.
pub const GUEST_MEMORY_BYTES: usize = 64 * MIB;
/// The call stack of one instance.
pub const GUEST_STACK_BYTES: usize = 256 * KIB;
/// Elements in the table of one instance.
pub const TABLE_ELEMENTS: usize = 16_384;
/// Handles that one call holds at a time, beyond its keys and arguments.
pub const HANDLES: usize = 65_536;
/// What a call copies into its reply. Also the replies to commands that it holds at a time, and
/// the words of one such command.
pub const FUNCTION_REPLY_BYTES: usize = 64 * MIB;
/// How deeply the reply of a function may nest.
pub const FUNCTION_REPLY_DEPTH: usize = 32;
/// A status, a big number or verbatim text from a function. Errors and panic messages are cut to it.
pub const FUNCTION_TEXT_BYTES: usize = 16 * KIB;
/// Calls of one tenant that run at a time. Further calls wait their turn.
pub const CONCURRENT_CALLS: usize = 64;

// The log of one tenant's functions. Lines beyond these bounds are dropped or cut, without an error.

/// The text of one line.
pub const LOG_LINE_BYTES: usize = 2 * KIB;
/// Lines in each second, over time.
pub const LOG_LINES_PER_SECOND: usize = 100;
/// Lines at once, after a quiet spell.
pub const LOG_BURST_LINES: usize = 500;
/// The memory of the lines that are kept. The oldest give way.
pub const LOG_BYTES: usize = 256 * KIB;

// The whole server. Linux allows a process 65,530 memory mappings by default.

/// Instances that are kept, with four mappings (six for JavaScript) and 4 GiB of address space each. When all are busy,
/// a tenant may still run one call.
pub const INSTANCES: usize = 4096;
/// Modules that are kept mapped for making instances. Others are mapped again when called.
pub const MAPPED_MODULES: usize = 1024;
/// The memory of one library's idle instances, beyond the first.
pub const SPARE_INSTANCE_BYTES: usize = 32 * MIB;
/// Pieces of slow work, such as unmapping an instance, that wait for a background thread.
pub const BACKGROUND_JOBS: usize = 1024;
