//! Replies in RESP3, read where they lie, so that the load costs little beside the server.

use hither_resp::parse_integer;

/// What is left to read of a reply. Each method returns nothing if something else comes next.
#[derive(Clone, Copy, Debug)]
pub struct Reply<'a>(pub(crate) &'a [u8]);

impl<'a> Reply<'a> {
    /// Takes the first reply off `input`, if it is whole.
    pub(crate) fn take(input: &mut &'a [u8]) -> Option<Self> {
        let (mut rest, mut due) = (Self(input), 1);
        while due > 0 {
            due -= 1;
            match *rest.0.first()? {
                b'$' => drop(rest.bulk()?),
                b'*' => due += rest.array()?,
                b'%' => due += 2 * rest.map()?,
                other => drop(rest.line(other)?),
            }
        }
        input.split_off(..input.len() - rest.0.len()).map(Self)
    }

    pub(crate) fn integer(&mut self) -> Option<i64> {
        parse_integer(self.line(b':')?)
    }

    pub(crate) fn bulk(&mut self) -> Option<&'a [u8]> {
        let length = self.length(b'$')?;
        Some(&self.0.split_off(..length + 2)?[..length])
    }

    /// The length of an array, whose elements follow.
    pub(crate) fn array(&mut self) -> Option<usize> {
        self.length(b'*')
    }

    /// The pairs of a map, which follow.
    pub(crate) fn map(&mut self) -> Option<usize> {
        self.length(b'%')
    }

    #[inline]
    fn length(&mut self, sigil: u8) -> Option<usize> {
        parse_integer(self.line(sigil)?)?.try_into().ok()
    }

    #[inline]
    fn line(&mut self, sigil: u8) -> Option<&'a [u8]> {
        let line = self.0.strip_prefix(&[sigil])?;
        let (line, rest) = line.split_at(line.iter().position(|&byte| byte == b'\r')?);
        self.0 = rest.get(2..)?;
        Some(line)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reply_is_taken_only_when_whole() {
        let whole = b"*3\r\n:-7\r\n%1\r\n$3\r\n\r\n*\r\n_\r\n*0\r\n";
        for length in 0..whole.len() {
            assert!(Reply::take(&mut &whole[..length]).is_none());
        }
        let input = [&whole[..], b"+OK\r\n"].concat();
        let mut input = &input[..];
        let mut reply = Reply::take(&mut input).unwrap();
        assert_eq!((reply.0, input), (&whole[..], &b"+OK\r\n"[..]));
        assert_eq!((reply.array(), reply.bulk()), (Some(3), None));
        assert_eq!((reply.integer(), reply.map()), (Some(-7), Some(1)));
        assert_eq!(reply.bulk(), Some(&b"\r\n*"[..]));
    }
}
