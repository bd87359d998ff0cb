//! From a request to its row of the table, through a hash table that is built at compile time.
//!
//! Finding a command allocates nothing and looks at no more than sixteen bytes of a word.

use hither_resp::Args;

use crate::{COMMAND_COUNT, Error, Spec, table::TABLE};

const SLOT_BITS: u32 = 10;
const SLOT_COUNT: usize = 1 << SLOT_BITS;
const LONGEST_NAME_BYTES: usize = 16;
/// Stands for an empty slot, and for the parent of a command that has none.
const NO_ROW: u16 = u16::MAX;
const CASE_BITS: u64 = u64::from_ne_bytes([0x20; 8]);

const LUA_COMMANDS: [&str; 5] = ["eval", "eval_ro", "evalsha", "evalsha_ro", "script"];

/// One row's own word, in a form that compares in a few instructions.
#[derive(Clone, Copy)]
struct Name {
    packed: [u64; 2],
    /// The case bit of each byte that is a letter.
    letters: [u64; 2],
    length: u8,
    has_subcommands: bool,
    parent: u16,
}

static NAMES: [Name; COMMAND_COUNT] = {
    let mut names = [Name::of(&TABLE[0]); COMMAND_COUNT];
    let mut row = 0;
    while row < COMMAND_COUNT {
        names[row] = Name::of(&TABLE[row]);
        row += 1;
    }
    while row > 0 {
        row -= 1;
        if names[row].parent != NO_ROW {
            names[names[row].parent as usize].has_subcommands = true;
        }
    }
    names
};

static SLOTS: [u16; SLOT_COUNT] = {
    assert!(COMMAND_COUNT <= SLOT_COUNT / 2);
    let mut slots = [NO_ROW; SLOT_COUNT];
    let mut row = 0;
    while row < COMMAND_COUNT {
        let mut slot = first_slot(NAMES[row].packed, NAMES[row].parent);
        while slots[slot] != NO_ROW {
            slot = (slot + 1) % SLOT_COUNT;
        }
        slots[slot] = row as u16;
        row += 1;
    }
    slots
};

/// The commands that most requests name. Comparing with constants lets the processor predict the
/// row and run ahead, where the hash table makes it wait for three loads in a row.
const FREQUENT: [(Name, &Spec); 3] = [frequent("get"), frequent("set"), frequent("fcall")];

const fn frequent(name: &str) -> (Name, &'static Spec) {
    let spec = &TABLE[row_named(name.as_bytes()) as usize];
    (Name::of(spec), spec)
}

impl Name {
    #[inline(always)]
    fn is(&self, word: &[u8]) -> bool {
        usize::from(self.length) == word.len() && {
            let [head, tail] = pack(word);
            head | self.letters[0] == self.packed[0] && tail | self.letters[1] == self.packed[1]
        }
    }

    const fn of(spec: &Spec) -> Self {
        let name = spec.name.as_bytes();
        let mut start = name.len();
        while start > 0 && name[start - 1] != b'|' {
            start -= 1;
        }
        let word = name.split_at(start).1;
        let mut letters = [0; LONGEST_NAME_BYTES];
        let mut index = 0;
        while index < word.len() {
            letters[index] = word[index] ^ word[index].to_ascii_uppercase();
            index += 1;
        }
        Self {
            packed: pack(word),
            letters: pack(letters.split_at(word.len()).0),
            length: word.len() as u8,
            has_subcommands: false,
            parent: match start {
                0 => NO_ROW,
                _ => row_named(name.split_at(start - 1).0),
            },
        }
    }
}

const fn row_named(name: &[u8]) -> u16 {
    let mut row = 0;
    while !TABLE[row].name.as_bytes().eq_ignore_ascii_case(name) {
        row += 1;
    }
    row as u16
}

/// Two loads that overlap. With its length they determine a word of up to sixteen bytes.
#[inline(always)]
const fn pack(word: &[u8]) -> [u64; 2] {
    if let (Some(head), Some(tail)) = (word.first_chunk(), word.last_chunk()) {
        return [u64::from_le_bytes(*head), u64::from_le_bytes(*tail)];
    }
    if let (Some(head), Some(tail)) = (word.first_chunk(), word.last_chunk()) {
        return [
            u32::from_le_bytes(*head) as u64,
            u32::from_le_bytes(*tail) as u64,
        ];
    }
    if let (Some(head), Some(tail)) = (word.first_chunk(), word.last_chunk()) {
        return [
            u16::from_le_bytes(*head) as u64,
            u16::from_le_bytes(*tail) as u64,
        ];
    }
    [if word.is_empty() { 0 } else { word[0] as u64 }, 0]
}

#[inline(always)]
const fn first_slot([head, tail]: [u64; 2], parent: u16) -> usize {
    let mixed = (head | CASE_BITS) ^ (tail | CASE_BITS).rotate_left(29) ^ parent as u64;
    (mixed.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (u64::BITS - SLOT_BITS)) as usize
}

#[inline(always)]
fn find_row(word: &[u8], parent: u16) -> Option<usize> {
    let mut slot = first_slot(pack(word), parent);
    loop {
        let row = usize::from(SLOTS[slot]);
        let name = NAMES.get(row)?;
        if name.is(word) && name.parent == parent {
            return Some(row);
        }
        slot = (slot + 1) % SLOT_COUNT;
    }
}

/// The row that a request names, whatever its number of words.
#[inline(always)]
pub(crate) fn resolve(args: Args<'_>) -> Option<&'static Spec> {
    let mut row = find_row(args.get(0)?, NO_ROW)?;
    if NAMES[row].has_subcommands && args.len() > 1 {
        row = find_row(args.at(1), row as u16)?;
    }
    Some(&TABLE[row])
}

/// The command or subcommand that a request names, if it has the right number of words.
#[inline(always)]
pub fn lookup(args: Args<'_>) -> Result<&'static Spec, Error> {
    let word = args.get(0).unwrap_or_default();
    for (name, spec) in FREQUENT {
        if name.is(word) && spec.accepts(args.len()) {
            return Ok(spec);
        }
    }
    lookup_any(args)
}

fn lookup_any(args: Args<'_>) -> Result<&'static Spec, Error> {
    match resolve(args) {
        Some(spec) if spec.accepts(args.len()) => Ok(spec),
        Some(spec) => Err(Error::arity(spec.name)),
        None => Err(unknown(args)),
    }
}

/// The row with a name such as `get` or `client|list`, in any case.
pub fn find(name: &[u8]) -> Option<&'static Spec> {
    let mut start = name.iter().take(LONGEST_NAME_BYTES + 1);
    let row = match start.position(|&byte| byte == b'|') {
        None => find_row(name, NO_ROW)?,
        Some(bar) => find_row(&name[bar + 1..], find_row(&name[..bar], NO_ROW)? as u16)?,
    };
    Some(&TABLE[row])
}

pub(crate) fn subcommands(parent: usize) -> impl Iterator<Item = &'static Spec> {
    let rows = if NAMES[parent].has_subcommands {
        &TABLE[..]
    } else {
        &[]
    };
    rows.iter()
        .filter(move |spec| usize::from(NAMES[spec.index].parent) == parent)
}

#[cold]
fn unknown(args: Args<'_>) -> Error {
    let word = args.get(0).unwrap_or_default();
    if let Some(row) = find_row(word, NO_ROW) {
        return Error::unknown_subcommand(TABLE[row].name, args.at(1));
    }
    match LUA_COMMANDS
        .iter()
        .find(|name| name.as_bytes().eq_ignore_ascii_case(word))
    {
        // It starts as any unknown command's error does, which is what clients test for.
        Some(name) => Error::new(format!(
            "ERR unknown command '{name}': Hither runs no Lua. Load JavaScript or WebAssembly with \
             FUNCTION LOAD and call it with FCALL; see docs/functions.md"
        )),
        None => Error::unknown_command(word, args.skip(1)),
    }
}
