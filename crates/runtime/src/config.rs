//! Wasmtime's settings. The process that compiles and the one that runs must agree on them.

use hither_limits::{KIB, functions::GUEST_STACK_BYTES};
use wasmtime::{Config, Engine, OperatorCost, WasmFeatures};

/// Room for host calls, commands included, on top of a guest's full stack.
const HOST_STACK_BYTES: usize = 512 * KIB;

/// What a guest may use. Threads and relaxed SIMD would let results differ between runs.
pub const FEATURES: WasmFeatures = WasmFeatures::WASM2
    .difference(WasmFeatures::GC_TYPES)
    .union(WasmFeatures::TAIL_CALL)
    .union(WasmFeatures::EXTENDED_CONST);

/// How a module's static data gets into the memory of each instance.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Image {
    Copied,
    /// Mapped copy-on-write, for a file descriptor and two more mappings in each instance. Tenants'
    /// modules are too many for that, but the JavaScript engine is one, and has much data.
    Shared,
}

pub fn engine(image: Image) -> wasmtime::Result<Engine> {
    let mut config = Config::new();
    config
        .wasm_features(WasmFeatures::all(), false)
        .wasm_features(FEATURES, true)
        .consume_fuel(true)
        .operator_cost(operator_cost())
        .max_wasm_stack(GUEST_STACK_BYTES)
        .async_stack_size(GUEST_STACK_BYTES + HOST_STACK_BYTES)
        // Host calls keep the address of the guest's memory.
        .memory_may_move(false)
        .memory_init_cow(image == Image::Shared)
        // Nothing shows a guest's stack, and walking a deep one would stall the worker.
        .wasm_backtrace_max_frames(None)
        .generate_address_map(false)
        .native_unwind_info(false);
    Engine::new(&config)
}

/// Brings fuel closer to time than the default of one unit for everything.
fn operator_cost() -> OperatorCost {
    let mut cost = OperatorCost::new();
    macro_rules! set {
        ($fuel:literal: $($operator:ident)*) => { $(cost.$operator = $fuel;)* };
    }
    set!(0: LocalGet LocalSet LocalTee I32Const I64Const F32Const F64Const V128Const);
    // Each of these may miss the cache.
    set!(3: I32Load I32Load8S I32Load8U I32Load16S I32Load16U F32Load F64Load V128Load);
    set!(3: I64Load I64Load8S I64Load8U I64Load16S I64Load16U I64Load32S I64Load32U);
    set!(4: Call ReturnCall BrTable);
    set!(12: I32DivS I32DivU I32RemS I32RemU I64DivS I64DivU I64RemS I64RemU);
    set!(12: F32Div F64Div F32Sqrt F64Sqrt F32x4Div F64x2Div F32x4Sqrt F64x2Sqrt);
    set!(12: CallIndirect ReturnCallIndirect TableGet TableSet);
    // These call into Wasmtime.
    set!(32: MemoryCopy MemoryFill MemoryInit DataDrop ElemDrop RefFunc);
    set!(255: MemoryGrow);
    cost
}
