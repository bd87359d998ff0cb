//! The imports with which a guest builds its reply.
//!
//! A guest never writes protocol itself, so nothing that it says can break the framing.

use std::ops::Range;

use hither_limits::functions::{FUNCTION_REPLY_BYTES, FUNCTION_TEXT_BYTES};
use hither_resp::{Protocol, Writer};

use super::{
    Host, Outcome, PIECE_BYTES,
    handles::Source,
    jobs::Job,
    reads::{clip, part},
    state::REPLY_TOO_LARGE,
};
use crate::{Data, Failure};

/// The estimated cost of formatting a double, or of pinning a value.
const SLOW_ELEMENT_NS: usize = 200;

impl<D: Data> Host<'_, D> {
    #[inline]
    pub fn reply_null(&mut self) -> Outcome {
        self.element(0, Writer::null)
    }

    pub fn reply_boolean(&mut self, value: u32) -> Outcome {
        self.element(0, |reply| reply.boolean(value != 0))
    }

    #[inline]
    pub fn reply_integer(&mut self, value: i64) -> Outcome {
        self.element(0, |reply| reply.integer(value))
    }

    pub fn reply_double(&mut self, value: f64) -> Outcome {
        self.add_work(SLOW_ELEMENT_NS);
        self.element(0, |reply| reply.double(value))
    }

    pub fn reply_array(&mut self, length: u32) -> Outcome {
        self.element(length.into(), |reply| reply.array(length as usize))
    }

    pub fn reply_set(&mut self, length: u32) -> Outcome {
        self.element(length.into(), |reply| reply.set(length as usize))
    }

    pub fn reply_map(&mut self, pairs: u32) -> Outcome {
        self.element(2 * u64::from(pairs), |reply| reply.map(pairs as usize))
    }

    pub fn reply_status(&mut self, text: u32, length: u32) -> Outcome {
        let (text, reply) = self.text_element(text, length)?;
        reply.simple(text);
        Ok(0)
    }

    pub fn reply_verbatim(&mut self, text: u32, length: u32) -> Outcome {
        let (text, reply) = self.text_element(text, length)?;
        reply.verbatim(text);
        Ok(0)
    }

    pub fn reply_big_number(&mut self, text: u32, length: u32) -> Outcome {
        let (text, reply) = self.text_element(text, length)?;
        let digits = text.strip_prefix('-').unwrap_or(text);
        if digits.is_empty() || !digits.bytes().all(|byte| byte.is_ascii_digit()) {
            return Err(Failure::Misuse(
                "replied with a big number that is not decimal",
            ));
        }
        match reply.protocol() {
            Protocol::Resp2 => reply.bulk(text),
            Protocol::Resp3 => ["(", text, "\r\n"]
                .iter()
                .for_each(|part| reply.raw(part.as_bytes())),
        }
        Ok(0)
    }

    /// As the whole reply, an error fails the call. Inside an aggregate it is only an element.
    pub fn reply_error(&mut self, text: u32, length: u32) -> Outcome {
        if self.state.shape.is_untouched() {
            return self.fail(text, length);
        }
        let text = self.error_text(text, length)?;
        self.element(0, |reply| reply.error(text))
    }

    /// The guest goes on to return normally, so its instance stays good.
    pub fn fail(&mut self, text: u32, length: u32) -> Outcome {
        let text = self.error_text(text, length)?;
        self.state.error.get_or_insert(text);
        Ok(0)
    }

    #[inline]
    pub fn reply_bytes(&mut self, bytes: u32, length: u32) -> Outcome {
        let bytes = self.state.memory.range(bytes, length)?;
        self.string(Source::Guest(bytes.start, bytes.end), 0..bytes.len())
    }

    #[inline]
    pub fn reply_handle(&mut self, handle: u32, offset: u32, length: u32) -> Outcome {
        let source = self.state.handles.get(handle)?;
        let range = clip(self.length(source), offset, length as usize);
        self.string(source, range)
    }

    #[inline(always)]
    fn element(&mut self, children: u64, write: impl FnOnce(&mut Writer)) -> Outcome {
        self.state.shape.add(children)?;
        write(self.call().reply);
        Ok(0)
    }

    fn text_element(&mut self, text: u32, length: u32) -> Result<(&str, &mut Writer), Failure> {
        if length as usize > FUNCTION_TEXT_BYTES {
            return Err(Failure::Limit(
                FUNCTION_TEXT_BYTES,
                "bytes in a reply that is text",
            ));
        }
        self.add_work(length as usize);
        self.state.shape.add(0)?;
        let (state, call) = self.parts();
        let text = str::from_utf8(state.memory.bytes(text, length)?);
        let text = text.map_err(|_| Failure::Misuse("replied with text that is not UTF-8"))?;
        Ok((text, call.reply))
    }

    /// The guest's text, with `ERR` in front unless its first word is a code in capitals.
    fn error_text(&mut self, text: u32, length: u32) -> Result<String, Failure> {
        let text = self.state.memory.message(text, length)?;
        self.add_work(SLOW_ELEMENT_NS + text.len());
        let code = text.split(' ').next().unwrap_or_default();
        let is_code =
            code.len() > 1 && code.bytes().all(|it| it.is_ascii_uppercase() || it == b'_');
        Ok(if is_code { text } else { format!("ERR {text}") })
    }

    #[inline(always)]
    fn string(&mut self, source: Source<D::Entry>, range: Range<usize>) -> Outcome {
        self.state.shape.add(0)?;
        if let Source::Stored(_) = source {
            self.call().usage.read_bytes += range.len() as u64;
        }
        if range.len() > PIECE_BYTES {
            return self.long_string(source, range);
        }
        self.call().reply.begin_bulk(range.len());
        self.copy_piece_out(source, range)?;
        self.call().reply.end_bulk();
        Ok(0)
    }

    fn long_string(&mut self, source: Source<D::Entry>, range: Range<usize>) -> Outcome {
        if let Source::Stored(entry) = source
            && let Some(attachment) = D::attach(self.call().transaction, entry, range.clone())
        {
            self.add_work(SLOW_ELEMENT_NS);
            self.call().reply.bulk_attached(attachment);
            return Ok(0);
        }
        if self.reply_size() + range.len() > FUNCTION_REPLY_BYTES {
            return Err(REPLY_TOO_LARGE);
        }
        self.defer(Job::CopyOut(source, range));
        Ok(0)
    }

    #[inline(always)]
    pub fn copy_piece_out(
        &mut self,
        source: Source<D::Entry>,
        range: Range<usize>,
    ) -> Result<(), Failure> {
        self.add_bytes(range.len());
        let (state, call) = self.parts();
        let bytes = match source {
            Source::Stored(entry) => D::bytes(call.transaction, entry),
            _ => state.unstored(call.inputs, source),
        };
        call.reply.raw(part(bytes, range)?);
        Ok(())
    }
}
