//! Reading numbers and bytes from a stream, wherever its frames happen to end.

use crate::Error;

/// The payloads of a stream's frames.
pub(crate) trait Source {
    /// Adds the next to `buffer` once its checksum holds. Returns false at the end.
    fn next(&mut self, buffer: &mut Vec<u8>) -> Result<bool, Error>;
    /// Blames the last one.
    fn damaged(&self, reason: &'static str) -> Error;
}

pub(crate) struct Input<'a> {
    source: &'a mut dyn Source,
    buffer: Vec<u8>,
    position: usize,
}

impl<'a> Input<'a> {
    pub fn new(source: &'a mut dyn Source) -> Self {
        Self {
            source,
            buffer: Vec::new(),
            position: 0,
        }
    }

    /// What has been read ahead.
    #[inline(always)]
    pub fn ahead(&self) -> &[u8] {
        &self.buffer[self.position..]
    }

    #[inline(always)]
    pub fn skip(&mut self, count: usize) {
        self.position += count;
    }

    pub fn is_at_end(&mut self) -> Result<bool, Error> {
        while self.ahead().is_empty() {
            self.buffer.clear();
            self.position = 0;
            if !self.source.next(&mut self.buffer)? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    pub fn damaged(&self, reason: &'static str) -> Error {
        self.source.damaged(reason)
    }

    /// The next bytes, at least one and at most `most`.
    #[inline]
    pub fn piece(&mut self, most: usize) -> Result<&[u8], Error> {
        if self.is_at_end()? {
            return Err(self.damaged("a record is cut short"));
        }
        let (start, count) = (self.position, most.min(self.ahead().len()));
        self.position += count;
        Ok(&self.buffer[start..start + count])
    }

    #[inline]
    pub fn number(&mut self) -> Result<u64, Error> {
        let mut number = 0;
        for shift in (0..u64::BITS).step_by(7) {
            let byte = self.piece(1)?[0];
            number |= u64::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                return Ok(number);
            }
        }
        Err(self.damaged("a number is too long"))
    }

    /// A number that may be at most `most`.
    pub fn bounded<T: TryFrom<u64>>(&mut self, most: u64) -> Result<T, Error> {
        let number = Some(self.number()?).filter(|&number| number <= most);
        (number.and_then(|it| it.try_into().ok()))
            .ok_or_else(|| self.damaged("a number is too large"))
    }

    /// Memory grows only with what is really there, whatever length is claimed.
    pub fn exactly(&mut self, length: usize) -> Result<Vec<u8>, Error> {
        let mut bytes = Vec::new();
        while bytes.len() < length {
            bytes.extend_from_slice(self.piece(length - bytes.len())?);
        }
        Ok(bytes)
    }

    pub fn bytes(&mut self, most: usize) -> Result<Vec<u8>, Error> {
        let length = self.bounded(most as u64)?;
        self.exactly(length)
    }

    pub fn array<const LENGTH: usize>(&mut self) -> Result<[u8; LENGTH], Error> {
        let bytes = self.exactly(LENGTH)?;
        Ok(std::array::from_fn(|index| bytes[index]))
    }

    pub fn text(&mut self) -> Result<String, Error> {
        let bytes = self.bytes(hither_limits::KEY_BYTES)?;
        String::from_utf8(bytes).map_err(|_| self.damaged("a name is not UTF-8"))
    }
}
