// Bytes that stay with the host until the function asks for them. They are good only during the call.

import * as abi from "./abi";
import { decodeOrThrow, valueSpan } from "./bytes";

/** One of the call's keys. Passing it to `db` or returning it does not copy its bytes in. */
export class Key {
  constructor(readonly handle: i32) {}

  /** Its bytes as a string, a number in decimal, a Uint8Array or an ArrayBuffer. Throws if they are not one. */
  decode<T>(): T {
    valueSpan.read(this.handle);
    return decodeOrThrow<T>(valueSpan.start, valueSpan.length);
  }

  toString(): string {
    return this.decode<string>();
  }
}

/** A stored value or an argument. Getting one copies nothing, and later writes to its key do not change it. */
export class Value {
  constructor(
    readonly handle: i32,
    /** In bytes. */
    readonly length: i32,
  ) {}

  /** From the host's encoding of a handle and a length. */
  static unpack(packed: i64): Value | null {
    return packed < 0 ? null : new Value((packed >> 32) as i32, packed as i32);
  }

  /** When its key expires, in milliseconds since 1970, or 0 for never. */
  get deadlineMs(): i64 {
    return abi.deadline(this.handle);
  }

  /** Copies from byte `offset` into a typed array as much as fits, and returns how many bytes that was. */
  read<Destination extends ArrayBufferView>(destination: Destination, offset: i32 = 0): i32 {
    abi.read(this.handle, checkOffset(offset), destination.dataStart, destination.byteLength);
    return min(max(this.length - offset, 0), destination.byteLength);
  }

  /** Its bytes as a string, a number in decimal, a Uint8Array or an ArrayBuffer. Throws if they are not one. */
  decode<T>(): T {
    valueSpan.read(this.handle);
    return decodeOrThrow<T>(valueSpan.start, valueSpan.length);
  }

  /** A reply of as much of this range as the value has. */
  slice(start: i32, end: i32 = i32.MAX_VALUE): Slice {
    return new Slice(this.handle, checkOffset(start), max(end, start) - start);
  }

  /** Frees it before the call ends, which only a call that looks up very many values needs. */
  release(): void {
    abi.release(this.handle);
  }
}

/** Part of a value, to be returned. */
export class Slice {
  constructor(
    readonly handle: i32,
    readonly offset: i32,
    readonly length: i32,
  ) {}
}

export function checkOffset(offset: i32): i32 {
  if (offset < 0) throw new RangeError("an offset cannot be negative");
  return offset;
}
