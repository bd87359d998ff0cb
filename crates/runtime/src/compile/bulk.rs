//! Functions that stand in for `memory.fill` and `memory.copy`, which Wasmtime never interrupts.
//! They take the same three operands and work in pieces, so the guest can yield between any two.

use hither_limits::functions::GUEST_MEMORY_BYTES;
use wasm_encoder::{BlockType::Empty, Function, InstructionSink, MemArg};

use crate::host::PIECE_BYTES;

const PIECE: i32 = PIECE_BYTES as i32;

// The parameters. For a fill, the source is the byte.
const DESTINATION: u32 = 0;
const SOURCE: u32 = 1;
const LENGTH: u32 = 2;

pub fn fill() -> Function {
    let mut function = Function::new([]);
    let code = &mut function.instructions();
    while_long(code, |code| {
        code.local_get(DESTINATION)
            .local_get(SOURCE)
            .i32_const(PIECE)
            .memory_fill(0);
        add(code, DESTINATION, PIECE);
        add(code, LENGTH, -PIECE);
    });
    operands(code).memory_fill(0).end();
    function
}

pub fn copy() -> Function {
    let mut function = Function::new([]);
    let code = &mut function.instructions();
    copy_tiny(code);
    // What is short is done at once. So is what cannot fit in memory: it traps before it copies,
    // and in the loops an address could wrap around.
    code.local_get(LENGTH).i32_const(PIECE).i32_le_u();
    code.local_get(DESTINATION).local_get(LENGTH).i32_or();
    code.i32_const(2 * GUEST_MEMORY_BYTES as i32)
        .i32_ge_u()
        .i32_or();
    operands(code.if_(Empty)).memory_copy(0, 0).return_().end();

    // Where the ranges overlap, no piece may overwrite bytes that are still to be copied.
    code.local_get(DESTINATION)
        .local_get(SOURCE)
        .i32_le_u()
        .if_(Empty);
    while_long(code, |code| {
        code.local_get(DESTINATION)
            .local_get(SOURCE)
            .i32_const(PIECE)
            .memory_copy(0, 0);
        add(code, DESTINATION, PIECE);
        add(code, SOURCE, PIECE);
        add(code, LENGTH, -PIECE);
    });
    code.else_();
    while_long(code, |code| {
        add(code, LENGTH, -PIECE);
        code.local_get(DESTINATION).local_get(LENGTH).i32_add();
        code.local_get(SOURCE).local_get(LENGTH).i32_add();
        code.i32_const(PIECE).memory_copy(0, 0);
    });
    operands(code.end()).memory_copy(0, 0).end();
    function
}

/// Copies 4 to 32 bytes and returns, without the call into Wasmtime that costs several times as much.
/// It takes the first and the last word, which may overlap, and loads both before it stores either.
fn copy_tiny(code: &mut InstructionSink<'_>) {
    const ANYWHERE: MemArg = MemArg {
        offset: 0,
        align: 0,
        memory_index: 0,
    };
    for word_bytes in [16, 8, 4] {
        code.local_get(LENGTH).i32_const(word_bytes).i32_sub();
        code.i32_const(word_bytes).i32_le_u().if_(Empty);
        // An address of the last word can wrap around only if that of the first is out of bounds.
        for is_last in [true, false] {
            for start in [DESTINATION, SOURCE] {
                code.local_get(start);
                if is_last {
                    code.local_get(LENGTH)
                        .i32_add()
                        .i32_const(word_bytes)
                        .i32_sub();
                }
            }
            match word_bytes {
                16 => code.v128_load(ANYWHERE),
                8 => code.i64_load(ANYWHERE),
                _ => code.i32_load(ANYWHERE),
            };
        }
        for _ in 0..2 {
            match word_bytes {
                16 => code.v128_store(ANYWHERE),
                8 => code.i64_store(ANYWHERE),
                _ => code.i32_store(ANYWHERE),
            };
        }
        code.return_().end();
    }
}

fn operands<'a, 'b>(code: &'a mut InstructionSink<'b>) -> &'a mut InstructionSink<'b> {
    code.local_get(DESTINATION)
        .local_get(SOURCE)
        .local_get(LENGTH)
}

fn add(code: &mut InstructionSink<'_>, local: u32, amount: i32) {
    code.local_get(local)
        .i32_const(amount)
        .i32_add()
        .local_set(local);
}

/// Repeats `body` while more than one piece is left.
fn while_long(code: &mut InstructionSink<'_>, body: impl FnOnce(&mut InstructionSink<'_>)) {
    code.loop_(Empty);
    code.local_get(LENGTH)
        .i32_const(PIECE)
        .i32_gt_u()
        .if_(Empty);
    body(code);
    code.br(1).end().end();
}
