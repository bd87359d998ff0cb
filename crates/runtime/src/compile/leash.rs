//! Finds the places in a function where the fuel must be looked at, beyond Wasmtime's own.
//!
//! It follows the instructions in order and keeps the position by which the next look is due. A
//! branch may skip any look inside a block, so the end of a block keeps the earliest due position
//! that was seen in it. That overestimates every path, and a needless look costs one comparison.

use wasmparser::Operator;

/// The most instructions between two looks.
const STRAIGHT_INSTRUCTIONS: usize = 2_000;
/// The most after a call has returned, since thousands of frames may return in a row.
const RETURN_INSTRUCTIONS: usize = 64;

pub struct Leash {
    position: usize,
    due: usize,
    /// For each open block, the earliest due position on any way out of it.
    blocks: Vec<usize>,
}

impl Default for Leash {
    fn default() -> Self {
        Self {
            position: 0,
            due: STRAIGHT_INSTRUCTIONS,
            blocks: Vec::new(),
        }
    }
}

impl Leash {
    /// Takes the next instruction, and returns whether a look must come before it.
    pub fn is_out_before(&mut self, operator: &Operator<'_>, imports: u32) -> bool {
        self.position += 1;
        let is_out = self.position > self.due;
        if is_out || matches!(operator, Operator::Loop { .. }) {
            self.due = self.position + STRAIGHT_INSTRUCTIONS;
        }
        match *operator {
            Operator::Block { .. } | Operator::If { .. } | Operator::Loop { .. } => {
                self.blocks.push(self.due);
            }
            Operator::Else => self.due = self.blocks.last().copied().unwrap_or(self.due),
            Operator::End => self.bring_forward_to_block_end(),
            Operator::Call { function_index } if function_index < imports => {}
            Operator::Call { .. } | Operator::CallIndirect { .. } => {
                self.bring_forward(self.position + RETURN_INSTRUCTIONS);
            }
            _ => {}
        }
        is_out
    }

    fn bring_forward_to_block_end(&mut self) {
        if let Some(earliest) = self.blocks.pop() {
            self.bring_forward(earliest);
        }
    }

    fn bring_forward(&mut self, due: usize) {
        self.due = self.due.min(due);
        if let Some(earliest) = self.blocks.last_mut() {
            *earliest = due.min(*earliest);
        }
    }
}
