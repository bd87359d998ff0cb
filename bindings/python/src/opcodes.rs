//! Which instructions an untrusted pickle may hold.
//!
//! `Unpickler.find_class` decides what a pickle can name, but not what it then does with it. `BUILD`
//! alone sets any attribute of anything, and can forge a NumPy dtype that treats data as pointers.
//! So a pickle passes only if it builds plain values, names things by `STACK_GLOBAL`, and calls them
//! by `REDUCE`. The opcodes are those of `pickletools`.

use pyo3::{prelude::*, types::PyBytes};

use crate::gil;

const FRAME: u8 = 0x95;
const NEXT_BUFFER: u8 = 0x97;
const READONLY_BUFFER: u8 = 0x98;
const STOP: u8 = b'.';
const MALFORMED: &str = "it is malformed";

enum Argument {
    Bytes(usize),
    /// A little-endian length of this many bytes, and then that much data.
    Counted(usize),
}

fn argument(opcode: u8) -> Result<Argument, &'static str> {
    Ok(match opcode {
        // MARK, POP, POP_MARK, NONE, NEWTRUE, NEWFALSE, MEMOIZE, STACK_GLOBAL, REDUCE
        b'(' | b'0' | b'1' | b'N' | 0x88 | 0x89 | 0x94 | 0x93 | b'R' => Argument::Bytes(0),
        // Tuples, lists and dictionaries
        b')' | b't' | 0x85..=0x87 | b']' | b'a' | b'e' | b'}' | b's' | b'u' => Argument::Bytes(0),
        // Sets, and the rest
        0x8f..=0x91 | NEXT_BUFFER | READONLY_BUFFER | STOP => Argument::Bytes(0),
        // PROTO, BININT1, BINGET
        0x80 | b'K' | b'h' => Argument::Bytes(1),
        // BININT2
        b'M' => Argument::Bytes(2),
        // BININT, LONG_BINGET
        b'J' | b'j' => Argument::Bytes(4),
        // BINFLOAT
        b'G' | FRAME => Argument::Bytes(8),
        // Integers, bytes and text; 0x96 is BYTEARRAY8.
        0x8a | b'C' | 0x8c => Argument::Counted(1),
        0x8b | b'B' | b'X' => Argument::Counted(4),
        0x8e | 0x8d | 0x96 => Argument::Counted(8),
        // BUILD, NEWOBJ, NEWOBJ_EX
        b'b' | 0x81 | 0x92 => return Err("it sets the state of an object"),
        _ => return Err("it holds an instruction that Hither does not write"),
    })
}

/// The position after the `length` bytes that follow a length of `width` bytes at `start`.
fn after_counted(pickle: &[u8], start: usize, width: usize) -> Option<usize> {
    let mut length = [0; 8];
    length[..width].copy_from_slice(pickle.get(start..start + width)?);
    (start + width).checked_add(u64::from_le_bytes(length).try_into().ok()?)
}

/// Leaves `checked` at the first instruction that does not pass.
fn check(pickle: &[u8], checked: &mut usize) -> Result<(), &'static str> {
    let (mut frame_end, mut previous) = (0, 0);
    loop {
        let position = *checked;
        let opcode = *pickle.get(position).ok_or(MALFORMED)?;
        let end = match argument(opcode)? {
            Argument::Bytes(count) => Some(position + 1 + count),
            Argument::Counted(width) => after_counted(pickle, position + 1, width),
        };
        let end = end.filter(|&end| end <= pickle.len()).ok_or(MALFORMED)?;
        // Python drops the rest of a frame that an instruction overruns, and would go on to read
        // instructions from what looks like data here.
        if position < frame_end && (end > frame_end || opcode == FRAME) {
            return Err(MALFORMED);
        }
        match opcode {
            STOP => return Ok(()),
            FRAME => {
                let end = after_counted(pickle, position + 1, 8);
                frame_end = end.filter(|&end| end <= pickle.len()).ok_or(MALFORMED)?;
            }
            // On anything else it would make a buffer of an array of pointers.
            READONLY_BUFFER if previous != NEXT_BUFFER => return Err(MALFORMED),
            _ => {}
        }
        (*checked, previous) = (end, opcode);
    }
}

/// Where `pickle` has an instruction for which it must not be loaded, if it has one, and why.
#[pyfunction]
pub fn check_opcodes(pickle: &Bound<'_, PyBytes>) -> Option<(usize, &'static str)> {
    let (bytes, mut checked) = (pickle.as_bytes(), 0);
    let outcome = gil::copying(pickle.py(), bytes.len(), || check(bytes, &mut checked));
    outcome.err().map(|reason| (checked, reason))
}
