// Turns values into bytes for the host, and bytes from the host into values.
//
// Bytes become a string only if they are UTF-8, and a string becomes bytes only if it is Unicode.

import * as abi from "./abi";
import { Key, Value } from "./value";

/** Enough for any integer or double. */
const NUMBER_BYTES = 32;
/** As a key's length, says that its address is the handle of one of the call's inputs. */
const KEY_IS_INPUT = -1;

/** Where one value's bytes lie, until it is given the next. Reusing it saves an allocation. */
export class Span {
  start: usize = 0;
  length: i32 = 0;
  private room: ArrayBuffer = new ArrayBuffer(2 * NUMBER_BYTES);

  /** A typed array or an ArrayBuffer is not copied, so the caller must keep it alive. */
  set<T>(value: T): void {
    if (isString<T>()) {
      const text = changetype<string>(value);
      this.reserve(text.length > NUMBER_BYTES / 2 ? String.UTF8.byteLength(text) : 3 * text.length);
      const mode = String.UTF8.ErrorMode.ERROR;
      this.length = String.UTF8.encodeUnsafe(changetype<usize>(text), text.length, this.start, false, mode) as i32;
    } else if (isFloat<T>()) {
      this.reserve(NUMBER_BYTES);
      this.length = abi.formatDouble(value as f64, this.start, NUMBER_BYTES);
    } else if (isInteger<T>()) {
      const isNegative = isSigned<T>() && (value as i64) < 0;
      this.setDecimal(isNegative ? -(value as i64) : (value as u64), isNegative);
    } else if (value instanceof Key) {
      this.read(value.handle);
    } else if (value instanceof Value) {
      this.read(value.handle);
    } else if (value instanceof ArrayBuffer) {
      this.start = changetype<usize>(value);
      this.length = value.byteLength;
    } else if (isArray<T>()) {
      ERROR("An Array cannot be a key or a value: use a typed array");
    } else if (value instanceof ArrayBufferView) {
      this.start = value.dataStart;
      this.length = value.byteLength;
    } else {
      ERROR("A key or a value is a string, a number, a typed array, an ArrayBuffer, a Key or a Value");
    }
  }

  /** The same, but one of the call's own keys stays with the host. */
  setKey<T>(key: T): void {
    if (key instanceof Key) {
      this.start = key.handle;
      this.length = KEY_IS_INPUT;
    } else {
      this.set(key);
    }
  }

  /** Copies the bytes behind a handle. */
  read(handle: i32): void {
    this.length = abi.read(handle, 0, changetype<usize>(this.room), this.room.byteLength);
    if (this.reserve(this.length)) abi.read(handle, 0, this.start, this.length);
  }

  /** A copy that outlives the span. */
  copy(): ArrayBuffer {
    const buffer = new ArrayBuffer(this.length);
    memory.copy(changetype<usize>(buffer), this.start, this.length);
    return buffer;
  }

  /** Returns whether the room had to be replaced. */
  private reserve(length: i32): bool {
    const isTooSmall = length > this.room.byteLength;
    if (isTooSmall) this.room = new ArrayBuffer(length);
    this.start = changetype<usize>(this.room);
    return isTooSmall;
  }

  private setDecimal(magnitude: u64, isNegative: bool): void {
    const end = changetype<usize>(this.room) + NUMBER_BYTES;
    let start = end;
    do {
      store<u8>(--start, (0x30 + (magnitude % 10)) as u8);
      magnitude /= 10;
    } while (magnitude > 0);
    if (isNegative) store<u8>(--start, 0x2d);
    this.start = start;
    this.length = (end - start) as i32;
  }
}

/** For the key of the host call that comes next. */
export const keySpan = new Span();
/** For any other bytes that are needed only for a moment. */
export const valueSpan = new Span();

/** Why the latest `decode` failed, or null. */
export let problem: string | null = null;

/** Bytes as a string, a number in decimal, a boolean, a Uint8Array or an ArrayBuffer. It sets `problem`. */
export function decode<T>(start: usize, length: i32): T {
  problem = null;
  if (isBoolean<T>()) {
    const text = String.UTF8.decodeUnsafe(start, length);
    if (!["0", "1", "false", "true"].includes(text)) problem = "value is not 0, 1, false or true";
    return (text == "1" || text == "true") as T;
  } else if (isInteger<T>()) {
    return decodeInteger<T>(start, length);
  } else if (isFloat<T>()) {
    const number = memory.data(8, 8);
    if (!abi.parseDouble(start, length, number) || isNaN(load<f64>(number))) problem = "value is not a valid float";
    return load<f64>(number) as T;
  } else if (isString<T>()) {
    if (!isUtf8(start, start + length)) problem = "value is not UTF-8";
    return changetype<T>(String.UTF8.decodeUnsafe(start, length));
  } else if (idof<T>() == idof<ArrayBuffer>()) {
    const buffer = new ArrayBuffer(length);
    memory.copy(changetype<usize>(buffer), start, length);
    return changetype<T>(buffer);
  } else if (idof<T>() == idof<Uint8Array>()) {
    return changetype<T>(Uint8Array.wrap(decode<ArrayBuffer>(start, length)));
  }
  ERROR("Bytes can become a string, a number, a bool, a Uint8Array or an ArrayBuffer");
  return unreachable();
}

/** The same, but it throws the problem. */
export function decodeOrThrow<T>(start: usize, length: i32): T {
  const value = decode<T>(start, length);
  if (problem != null) throw new Error(problem!);
  return value;
}

function decodeInteger<T>(start: usize, length: i32): T {
  const isNegative = length > 0 && load<u8>(start) == 0x2d;
  let isValid = length > i32(isNegative);
  let magnitude: u64 = 0;
  for (let index = i32(isNegative); isValid && index < length; index++) {
    const digit = (load<u8>(start + index) as u64) - 0x30;
    isValid = digit <= 9 && magnitude <= u64.MAX_VALUE / 10 && magnitude * 10 + digit >= digit;
    magnitude = magnitude * 10 + digit;
  }
  const mostPositive = u64.MAX_VALUE >> (64 - 8 * sizeof<T>() + i32(isSigned<T>()));
  const mostNegative: u64 = isSigned<T>() ? mostPositive + 1 : 0;
  if (!isValid || magnitude > (isNegative ? mostNegative : mostPositive)) {
    problem = "value is not an integer or out of range";
  }
  return (isNegative ? -magnitude : magnitude) as T;
}

/** The standard library decodes anything, and so would alter bytes that are not UTF-8. */
function isUtf8(next: usize, end: usize): bool {
  while (next < end) {
    const first = load<u8>(next++) as u32;
    if (first < 0x80) continue;
    const following: u32 = first >= 0xf0 ? 3 : first >= 0xe0 ? 2 : 1;
    if (first < 0xc2 || first > 0xf4 || next + following > end) return false;
    let point = first & (0x3f >> following);
    for (let left = following; left > 0; left--) {
      const byte = load<u8>(next++) as u32;
      if ((byte & 0xc0) != 0x80) return false;
      point = (point << 6) | (byte & 0x3f);
    }
    const isOverlong = (following == 2 && point < 0x800) || (following == 3 && point < 0x10000);
    if (isOverlong || (point >= 0xd800 && point <= 0xdfff) || point > 0x10ffff) return false;
  }
  return true;
}
