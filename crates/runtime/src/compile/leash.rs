//! Finds the places in a function where the fuel must be looked at, beyond Wasmtime's own looks at
//! the start of each function and loop.
//!
//! It follows the instructions in order and keeps the longest way to each since the last look. Only
//! loops are branched to backwards, so one pass finds that exactly. An interpreter's cases thus get
//! no look of their own, however many there are.

use wasmparser::Operator;

/// The most instructions between two looks.
const STRAIGHT_INSTRUCTIONS: usize = 2_000;
/// The most from a call's return to the function's own, since thousands of frames may return in a row.
const RETURN_INSTRUCTIONS: usize = 64;

/// The longest ways to a place, in instructions. `None` is less than any, and says that there is none.
#[derive(Clone, Copy, Default)]
struct Way {
    from_look: Option<usize>,
    /// From a call's return, with no look in between.
    from_return: Option<usize>,
}

impl Way {
    const LOOKED: Self = Self {
        from_look: Some(0),
        from_return: None,
    };

    fn join(&mut self, other: Self) {
        self.from_look = self.from_look.max(other.from_look);
        self.from_return = self.from_return.max(other.from_return);
    }
}

#[derive(Default)]
struct Block {
    is_loop: bool,
    /// The branches to its end.
    exits: Way,
    /// The way past the first arm of an `if`.
    skip: Way,
}

pub struct Leash {
    way: Way,
    blocks: Vec<Block>,
}

impl Default for Leash {
    fn default() -> Self {
        Self {
            way: Way::LOOKED,
            blocks: Vec::new(),
        }
    }
}

impl Leash {
    /// Takes the next instruction of a valid function, and returns whether a look must come before it.
    pub fn is_out_before(&mut self, operator: &Operator<'_>, imports: u32) -> bool {
        let is_out = self.way.from_look >= Some(STRAIGHT_INSTRUCTIONS)
            || (self.way.from_return > Some(RETURN_INSTRUCTIONS) && self.may_return(operator));
        if is_out {
            self.way = Way::LOOKED;
        }
        // A block's start or end is no instruction of the machine's.
        if !matches!(operator, Operator::Block { .. } | Operator::End) {
            let Way {
                from_look,
                from_return,
            } = &mut self.way;
            from_look.iter_mut().for_each(|count| *count += 1);
            from_return.iter_mut().for_each(|count| *count += 1);
        }
        self.follow(operator, imports);
        is_out
    }

    fn may_return(&self, operator: &Operator<'_>) -> bool {
        let mut leaves = matches!(operator, Operator::Return)
            || (matches!(operator, Operator::End) && self.blocks.is_empty());
        for_each_target(operator, |depth| leaves |= depth == self.blocks.len());
        leaves
    }

    fn follow(&mut self, operator: &Operator<'_>, imports: u32) {
        for_each_target(operator, |depth| {
            if let Some(block) = self.blocks.iter_mut().nth_back(depth)
                && !block.is_loop
            {
                block.exits.join(self.way);
            }
        });
        match *operator {
            Operator::Block { .. } => self.blocks.push(Block::default()),
            Operator::If { .. } => self.blocks.push(Block {
                skip: self.way,
                ..Block::default()
            }),
            Operator::Loop { .. } => {
                self.way = Way::LOOKED;
                self.blocks.push(Block {
                    is_loop: true,
                    ..Block::default()
                });
            }
            Operator::Else => {
                if let Some(block) = self.blocks.last_mut() {
                    block.exits.join(self.way);
                    self.way = std::mem::take(&mut block.skip);
                }
            }
            Operator::End => {
                let block = self.blocks.pop().unwrap_or_default();
                self.way.join(block.exits);
                self.way.join(block.skip);
            }
            Operator::Br { .. }
            | Operator::BrTable { .. }
            | Operator::Return
            | Operator::ReturnCall { .. }
            | Operator::ReturnCallIndirect { .. }
            | Operator::Unreachable => self.way = Way::default(),
            Operator::Call { function_index } if function_index < imports => {}
            // The callee has looked, and has run no further than any function may before it returned.
            Operator::Call { .. } | Operator::CallIndirect { .. } => {
                (self.way.from_look, self.way.from_return) = (Some(0), Some(0));
            }
            _ => {}
        }
    }
}

/// Gives `visit` the depth of each label that `operator` may branch to.
fn for_each_target(operator: &Operator<'_>, mut visit: impl FnMut(usize)) {
    match operator {
        Operator::Br { relative_depth } | Operator::BrIf { relative_depth } => {
            visit(*relative_depth as usize);
        }
        Operator::BrTable { targets } => {
            let depths = targets.targets().flatten().chain([targets.default()]);
            depths.for_each(|depth| visit(depth as usize));
        }
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use wasmparser::{Parser, Payload};

    use super::*;

    /// How many looks a function with this body gets. `WORK` stands for 1,200 instructions.
    fn looks(body: &str) -> usize {
        let body = body.replace("WORK", &"(drop (i32.const 0))".repeat(600));
        let module = wat::parse_str(format!("(module (func $f (param i32) {body}))")).unwrap();
        let mut leash = Leash::default();
        let count = |payload| match payload {
            Ok(Payload::CodeSectionEntry(body)) => (body.get_operators_reader().unwrap())
                .into_iter()
                .filter(|operator| leash.is_out_before(operator.as_ref().unwrap(), 0))
                .count(),
            _ => 0,
        };
        Parser::new(0).parse_all(&module).map(count).sum()
    }

    #[test]
    fn only_a_long_way_gets_a_look() {
        assert_eq!(looks("WORK"), 0);
        assert_eq!(looks("WORK WORK WORK WORK"), 2);
        assert_eq!(looks("WORK (loop) WORK"), 0);
        assert_eq!(looks("(if (local.get 0) (then WORK) (else WORK))"), 0);
        assert_eq!(looks("(if (local.get 0) (then WORK) (else)) WORK"), 1);
        let cases =
            "(block (block (block (br_table 0 1 2 (local.get 0))) WORK (br 2)) WORK (br 1))";
        assert_eq!(looks(&format!("(loop {cases} WORK (br 0))")), 0);
    }

    #[test]
    fn no_branch_gets_past_a_look() {
        assert_eq!(looks("WORK (if (local.get 0) (then (loop))) WORK"), 1);
        assert_eq!(
            looks("WORK (if (local.get 0) (then (loop)) (else)) WORK"),
            1
        );
        assert_eq!(looks("WORK (block (br_if 0 (local.get 0)) (loop)) WORK"), 1);
        assert_eq!(
            looks("WORK (block (block (br_table 1 0 (local.get 0))) (loop)) WORK"),
            1
        );
    }

    #[test]
    fn each_long_way_out_of_a_recursion_gets_a_look() {
        let call = "(call $f (local.get 0))";
        assert_eq!(looks(call), 0);
        assert_eq!(looks(&format!("(loop {call} WORK (br 0))")), 0);
        for exit in [
            "",
            "(return) (loop)",
            "(br_if 0 (local.get 0)) (loop)",
            "(block (br_table 0 1 (local.get 0))) (loop)",
            "(block (br_if 0 (local.get 0)) (loop))",
        ] {
            assert_eq!(looks(&format!("{call} WORK {exit}")), 1, "{exit}");
        }
    }
}
