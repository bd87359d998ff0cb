// The data as this call's transaction sees it: one snapshot, with the call's own writes on top.

import * as abi from "./abi";
import { decodeOrThrow, keySpan, valueSpan } from "./bytes";
import { Collections } from "./collections";
import { Command } from "./command";
import { checkOffset, Value } from "./value";

/** As many keys as the host looks up at once. */
const BATCH = 32;
/** An address and a length. */
const SPAN_BYTES = 8;
const batchSpans = memory.data(BATCH * SPAN_BYTES, 8);
const batchValues = memory.data(BATCH * 8, 8);

function lookUpPacked<K>(key: K): i64 {
  keySpan.setKey(key);
  return abi.get(keySpan.start, keySpan.length);
}

/** Copies a key's value to `valueSpan`, and returns whether there is one. */
function fetch<K>(key: K): bool {
  const packed = lookUpPacked(key);
  if (packed < 0) return false;
  valueSpan.read((packed >> 32) as i32);
  abi.release((packed >> 32) as i32);
  return true;
}

/** Lays out the spans of the keys from `first` on, as far as a batch goes, and returns their number. */
function fillBatch(keys: usize, keyBytes: i32, first: i32, total: i32): i32 {
  const count = min(total - first, BATCH);
  for (let index = 0; index < count; index++) {
    store<u32>(batchSpans + index * SPAN_BYTES, keys + (first + index) * keyBytes);
    store<u32>(batchSpans + index * SPAN_BYTES, keyBytes, 4);
  }
  return count;
}

function countKeys(runBytes: i32, keyBytes: i32): i32 {
  if (keyBytes <= 0 || runBytes % keyBytes != 0) throw new RangeError("the keys are not a run of that size");
  return runBytes / keyBytes;
}

/** Keys and values are strings, numbers (in decimal), typed arrays, ArrayBuffers, `Key`s or `Value`s. */
export class Database extends Collections {
  /** The value, without copying it. */
  lookUp<K>(key: K): Value | null {
    return Value.unpack(lookUpPacked(key));
  }

  /** A copy of the value. */
  get<K>(key: K): Uint8Array | null {
    return fetch(key) ? Uint8Array.wrap(valueSpan.copy()) : null;
  }

  /** The value as text. Throws if it is not UTF-8. */
  getString<K>(key: K): string | null {
    return fetch(key) ? decodeOrThrow<string>(valueSpan.start, valueSpan.length) : null;
  }

  /** The value as a decimal integer, or `otherwise` if the key does not exist. Throws if it is anything else. */
  getInteger<K>(key: K, otherwise: i64 = 0): i64 {
    return fetch(key) ? decodeOrThrow<i64>(valueSpan.start, valueSpan.length) : otherwise;
  }

  /** Copies from byte `offset` into a typed array as much as fits. Returns the value's whole length in bytes, or -1. */
  getInto<K, Destination extends ArrayBufferView>(key: K, destination: Destination, offset: i32 = 0): i32 {
    keySpan.setKey(key);
    return abi.getInto(
      keySpan.start,
      keySpan.length,
      checkOffset(offset),
      destination.dataStart,
      destination.byteLength,
    );
  }

  /** `lookUp` for a typed array that holds keys of `keyBytes` end to end, with their cache misses overlapped. */
  lookUpMany<Keys extends ArrayBufferView>(keys: Keys, keyBytes: i32): Array<Value | null> {
    const values = new Array<Value | null>(countKeys(keys.byteLength, keyBytes));
    for (let done = 0; done < values.length; ) {
      const found = abi.getMany(batchSpans, fillBatch(keys.dataStart, keyBytes, done, values.length), batchValues);
      for (let index = 0; index < found; index++) values[done++] = Value.unpack(load<i64>(batchValues + 8 * index));
    }
    return values;
  }

  /** The same for `getInto`. Each key gets an equal share of `destination`, which may be empty. Returns the lengths. */
  getManyInto<Keys extends ArrayBufferView, Destination extends ArrayBufferView>(
    keys: Keys,
    keyBytes: i32,
    destination: Destination,
    offset: i32 = 0,
  ): Int32Array {
    const lengths = new Int32Array(countKeys(keys.byteLength, keyBytes));
    const share = destination.byteLength / max(lengths.length, 1);
    for (let done = 0; done < lengths.length; ) {
      const count = fillBatch(keys.dataStart, keyBytes, done, lengths.length);
      const next = destination.dataStart + done * share;
      done += abi.getManyInto(batchSpans, count, checkOffset(offset), next, share, lengths.dataStart + 4 * done);
    }
    return lengths;
  }

  /** Stores a value that expires at `deadlineMs` since 1970, or never if that is 0. A `Value` is not copied in. */
  put<K, V>(key: K, value: V, deadlineMs: i64 = 0): void {
    keySpan.setKey(key);
    if (value instanceof Value) {
      abi.putHandle(keySpan.start, keySpan.length, value.handle, deadlineMs);
    } else {
      valueSpan.set(value);
      abi.put(keySpan.start, keySpan.length, valueSpan.start, valueSpan.length, deadlineMs);
    }
  }

  /** Returns whether the key existed. */
  delete<K>(key: K): bool {
    keySpan.setKey(key);
    return abi.remove(keySpan.start, keySpan.length);
  }

  /** Starts a data command, as in `db.command("EXPIRE").add(key).add(60).run()`. */
  command<Name>(name: Name): Command {
    return new Command().add(name);
  }

  /** Milliseconds since 1970. The clock stands still during a call. */
  now(): i64 {
    return abi.now();
  }

  /** Random bits, from a seed that the host picks for each call. They are not fit for secrets. */
  random(): u64 {
    return abi.random();
  }
}

export const db = new Database();
