//! The longest common subsequence of two stored strings, by the bit-parallel method of Crochemore,
//! Iliopoulos, Pinzon and Reid.
//!
//! The classic table has a number for each pair of prefixes, and along a row that number grows by
//! at most one. So one bit for each cell is enough, and one addition fills 64 cells.

use hither_store::{Entry, Transaction};

const BLOCK_COLUMNS: usize = u64::BITS as usize;
const ROWS_BETWEEN_YIELDS: usize = 2048;
const ROW_NS: usize = 6;
const STEP_NS: usize = 20;

/// Bytes that are adjacent in both strings and belong to the subsequence.
#[derive(Clone, Copy)]
pub(super) struct Run {
    pub starts: [usize; 2],
    pub length: usize,
}

/// The table, with a row for each byte of the first string and a column for each of the second.
pub(super) struct Table {
    strings: [Entry; 2],
    /// For each block of columns, a word for each row. A bit is clear where the number grows.
    words: Vec<u64>,
    /// What the previous block's addition carried out of each row.
    carries: Vec<bool>,
    pub length: usize,
}

impl Table {
    /// The memory that [`Self::fill`] takes.
    pub fn bytes(strings: [Entry; 2], traceable: bool) -> usize {
        let rows = if strings[1].is_empty() {
            0
        } else {
            strings[0].len()
        };
        Self::word_count(strings, traceable) * size_of::<u64>() + rows
    }

    fn word_count(strings: [Entry; 2], traceable: bool) -> usize {
        usize::from(traceable) * strings[0].len() * strings[1].len().div_ceil(BLOCK_COLUMNS)
    }

    /// Finds the length. Only a `traceable` table keeps what [`Self::runs`] needs.
    pub async fn fill(transaction: &mut Transaction, strings: [Entry; 2], traceable: bool) -> Self {
        let mut table = Self {
            strings,
            words: Vec::with_capacity(Self::word_count(strings, traceable)),
            carries: Vec::with_capacity(Self::bytes(strings, false)),
            length: 0,
        };
        for column in (0..strings[1].len()).step_by(BLOCK_COLUMNS) {
            table.fill_block(transaction, column, traceable).await;
        }
        table
    }

    async fn fill_block(&mut self, transaction: &mut Transaction, column: usize, traceable: bool) {
        let mut columns_of = [0u64; 256];
        let block = transaction.bytes(self.strings[1])[column..]
            .iter()
            .take(BLOCK_COLUMNS);
        for (bit, &byte) in block.enumerate() {
            columns_of[usize::from(byte)] |= 1 << bit;
        }
        transaction.pace(BLOCK_COLUMNS * ROW_NS).await;

        let mut word = u64::MAX;
        for start in (0..self.strings[0].len()).step_by(ROWS_BETWEEN_YIELDS) {
            let end = self.strings[0].len().min(start + ROWS_BETWEEN_YIELDS);
            self.carries.resize(self.carries.len().max(end), false);
            let rows = &transaction.bytes(self.strings[0])[start..end];
            for (&byte, carry) in rows.iter().zip(&mut self.carries[start..end]) {
                let matches = columns_of[usize::from(byte)];
                let (sum, carried) = word.carrying_add(word & matches, *carry);
                (word, *carry) = (sum | (word & !matches), carried);
                if traceable {
                    self.words.push(word);
                }
            }
            transaction.pace((end - start) * ROW_NS).await;
        }
        self.length += word.count_zeros() as usize;
    }

    /// The subsequence, last run first. Of several equally long ones it is the one that Redis picks.
    pub async fn runs(&self, transaction: &mut Transaction) -> Vec<Run> {
        let mut runs = Vec::<Run>::new();
        let [mut rows, mut columns] = self.strings.map(|string| string.len());
        while rows > 0 && columns > 0 {
            let (row, column) = (rows - 1, columns - 1);
            if transaction.bytes(self.strings[0])[row] == transaction.bytes(self.strings[1])[column]
            {
                let length = runs
                    .pop_if(|run| run.starts == [rows, columns])
                    .map_or(0, |run| run.length);
                runs.push(Run {
                    starts: [row, column],
                    length: length + 1,
                });
                (rows, columns) = (row, column);
            } else if self.grows_at(row, column) {
                rows = row;
            } else {
                columns = column;
            }
            transaction.pace(STEP_NS).await;
        }
        runs
    }

    fn grows_at(&self, row: usize, column: usize) -> bool {
        let word = self.words[column / BLOCK_COLUMNS * self.strings[0].len() + row];
        word & (1 << (column % BLOCK_COLUMNS)) == 0
    }
}
