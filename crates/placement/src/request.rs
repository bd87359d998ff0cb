//! A call as the application gave it, and the encoding of requests.

use hither_resp::OwnedArgs;

/// Where a call is to run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Policy {
    /// On the server, unless that is overloaded and this process is not.
    Adaptive,
    /// On the server.
    Server,
    /// Here, if it can.
    Client,
}

/// Words as RESP bulk strings, end to end.
#[derive(Clone, Copy, Debug)]
pub struct Encoded<'a> {
    /// The encoding.
    pub bytes: &'a [u8],
    /// How many words it holds.
    pub count: usize,
}

/// One call.
#[derive(Clone, Copy, Debug)]
pub struct Call<'a> {
    /// The function.
    pub name: &'a str,
    /// Its keys.
    pub keys: Encoded<'a>,
    /// Its arguments.
    pub args: Encoded<'a>,
    /// Whether the function must be one that never writes, as for `FCALL_RO`.
    pub must_not_write: bool,
    /// Where it is to run.
    pub policy: Policy,
    /// Whether the server is to send along the values that it has read.
    pub ships_reads: bool,
}

impl Call<'_> {
    /// As `FCALL` or `FCALL_RO`.
    pub(crate) fn plain(&self) -> Vec<u8> {
        match self.must_not_write {
            true => self.request(&[b"FCALL_RO"]),
            false => self.request(&[b"FCALL"]),
        }
    }

    /// As `FCALL_PLACED`, with the letter of a policy.
    pub(crate) fn placed(&self, letter: u8) -> Vec<u8> {
        let terms: &[u8] = match (self.must_not_write, self.ships_reads) {
            (false, true) => &[letter],
            (true, true) => &[letter, b'r'],
            (false, false) => &[letter, b'b'],
            (true, false) => &[letter, b'r', b'b'],
        };
        self.request(&[b"FCALL_PLACED", terms])
    }

    #[inline]
    fn request(&self, head: &[&[u8]]) -> Vec<u8> {
        let (keys, args) = (self.keys, self.args);
        let bytes = self.name.len() + keys.bytes.len() + args.bytes.len();
        let mut request = Request::new(head.len() + 2 + keys.count + args.count, bytes);
        head.iter().for_each(|word| request.word(word));
        request.word(self.name.as_bytes());
        request.number(keys.count as i64);
        request.0.extend_from_slice(keys.bytes);
        request.0.extend_from_slice(args.bytes);
        request.0
    }

    /// The keys and then the arguments, as the sandbox takes them.
    pub(crate) fn inputs(&self) -> OwnedArgs {
        let words = |mut rest: &'_ [u8], inputs: &mut OwnedArgs| {
            while let Some(end) = rest.iter().position(|&byte| byte == b'\r') {
                let length = hither_resp::parse_integer(&rest[1..end]).unwrap_or(0) as usize;
                inputs.push(&rest[end + 2..][..length]);
                rest = &rest[end + length + 4..];
            }
        };
        let mut inputs = OwnedArgs::default();
        words(self.keys.bytes, &mut inputs);
        words(self.args.bytes, &mut inputs);
        inputs
    }
}

/// A request, or a run of its words, that is being encoded.
#[derive(Default)]
pub(crate) struct Request(pub Vec<u8>);

impl Request {
    /// Starts a request of `words` words, which hold about `bytes` beyond the usual few.
    #[inline]
    pub fn new(words: usize, bytes: usize) -> Self {
        let mut request = Self(Vec::with_capacity(bytes + 96));
        request.header(b'*', words);
        request
    }

    #[inline]
    fn header(&mut self, sigil: u8, length: usize) {
        self.0.push(sigil);
        self.0
            .extend_from_slice(itoa::Buffer::new().format(length).as_bytes());
        self.0.extend_from_slice(b"\r\n");
    }

    #[inline]
    pub fn word(&mut self, word: &[u8]) {
        self.header(b'$', word.len());
        self.0.extend_from_slice(word);
        self.0.extend_from_slice(b"\r\n");
    }

    #[inline]
    pub fn number(&mut self, number: i64) {
        self.word(itoa::Buffer::new().format(number).as_bytes());
    }
}
