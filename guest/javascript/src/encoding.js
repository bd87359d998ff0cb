// TextEncoder and TextDecoder, as the Encoding Standard has them for UTF-8.
({ encode, decode }) => {
  const bytesOf = (input) => {
    if (ArrayBuffer.isView(input)) return new Uint8Array(input.buffer, input.byteOffset, input.byteLength);
    if (input instanceof ArrayBuffer) return new Uint8Array(input);
    throw new TypeError("the input must be a typed array, a DataView or an ArrayBuffer");
  };
  const isContinuation = (byte) => (byte & 0xc0) === 0x80;

  // Where a character starts that the bytes end in the middle of, or else their length.
  const wholeLength = (bytes) => {
    for (let have = 1; have <= 3 && have <= bytes.length; have++) {
      const byte = bytes[bytes.length - have];
      if (isContinuation(byte)) continue;
      const need = byte > 0xf4 ? 1 : byte >= 0xf0 ? 4 : byte >= 0xe0 ? 3 : byte >= 0xc2 ? 2 : 1;
      return have < need ? bytes.length - have : bytes.length;
    }
    return bytes.length;
  };

  class TextEncoder {
    encoding = "utf-8";

    encode(text = "") {
      return encode(`${text}`.toWellFormed());
    }

    encodeInto(text, destination) {
      const bytes = this.encode(text);
      let written = Math.min(bytes.length, destination.length);
      while (written < bytes.length && isContinuation(bytes[written])) written--;
      const part = bytes.subarray(0, written);
      destination.set(part);
      return { read: decode(part).length, written };
    }
  }

  class TextDecoder {
    encoding = "utf-8";
    #rest = null;
    #hasStarted = false;

    constructor(label = "utf-8", { fatal = false, ignoreBOM = false } = {}) {
      if (!["utf-8", "utf8"].includes(`${label}`.trim().toLowerCase())) {
        throw new RangeError(`the only encoding is utf-8, not ${label}`);
      }
      this.fatal = !!fatal;
      this.ignoreBOM = !!ignoreBOM;
    }

    decode(input = new Uint8Array(), { stream = false } = {}) {
      let bytes = bytesOf(input);
      if (this.#rest?.length) {
        const joined = new Uint8Array(this.#rest.length + bytes.length);
        joined.set(this.#rest);
        joined.set(bytes, this.#rest.length);
        bytes = joined;
      }
      const end = stream ? wholeLength(bytes) : bytes.length;
      const keepsMark = this.ignoreBOM || this.#hasStarted;
      this.#rest = stream ? bytes.slice(end) : null;
      this.#hasStarted = stream && (this.#hasStarted || end > 0);
      const text = decode(bytes.subarray(0, end), this.fatal);
      return !keepsMark && text[0] === "\ufeff" ? text.slice(1) : text;
    }
  }

  return { TextEncoder, TextDecoder };
};
