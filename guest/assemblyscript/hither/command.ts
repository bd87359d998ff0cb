// Runs any data command inside the call's transaction.

import * as abi from "./abi";
import { decode, valueSpan } from "./bytes";
import { Kind, Response } from "./response";

/** The words of a command, from `db.command`. */
export class Command {
  private words: ArrayBuffer[] = [];

  /** Adds a word: anything that can be a key or a value. */
  add<T>(word: T): Command {
    valueSpan.set(word);
    this.words.push(valueSpan.copy());
    return this;
  }

  /** Runs it, and throws its error. */
  run(): Response {
    const response = this.tryRun();
    if (response.kind == Kind.Error) throw new Error(response.toString());
    return response;
  }

  /** Runs it. After a response of `Kind.Error` it has had no effect, and the function may go on. */
  tryRun(): Response {
    const spans = new Uint32Array(2 * this.words.length);
    for (let index = 0; index < this.words.length; index++) {
      spans[2 * index] = changetype<u32>(this.words[index]);
      spans[2 * index + 1] = this.words[index].byteLength;
    }
    const handle = (abi.command(spans.dataStart, this.words.length) >> 32) as i32;
    valueSpan.read(handle);
    abi.release(handle);
    next = valueSpan.start;
    return takeResponse();
  }
}

/** The part of the reply that is still to be read. The host wrote it, so it is well-formed RESP3. */
let next: usize = 0;

function takeResponse(): Response {
  const response = new Response(load<u8>(next));
  const line = next + 1;
  while (load<u8>(next) != 0x0d) next++;
  const length = (next - line) as i32;
  next += 2;
  switch (response.kind) {
    case Kind.Null:
      break;
    case Kind.Integer:
      response.integer = decode<i64>(line, length);
      break;
    case Kind.Boolean:
      response.integer = i64(load<u8>(line) == 0x74);
      break;
    case Kind.Double:
      response.number = decode<f64>(line, length);
      break;
    case Kind.String:
    case Kind.Verbatim: {
      const stringBytes = decode<i32>(line, length);
      const formatBytes = response.kind == Kind.Verbatim ? "txt:".length : 0;
      response.bytes = decode<Uint8Array>(next + formatBytes, stringBytes - formatBytes);
      next += stringBytes + 2;
      break;
    }
    case Kind.Array:
    case Kind.Set:
    case Kind.Map: {
      const items: Response[] = [];
      const count = decode<i32>(line, length) * (response.kind == Kind.Map ? 2 : 1);
      while (items.length < count) items.push(takeResponse());
      response.items = items;
      break;
    }
    default:
      response.bytes = decode<Uint8Array>(line, length);
  }
  return response;
}
