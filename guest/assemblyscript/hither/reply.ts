// How a function's result becomes a reply. The host bounds its depth, which ends a cycle too.

import * as abi from "./abi";
import { valueSpan } from "./bytes";
import { Kind, Response } from "./response";
import { Key, Slice, Value } from "./value";

export function send<T>(value: T): void {
  if (isNullable<T>()) {
    if (changetype<usize>(value) == 0) abi.replyNull();
    else send(changetype<NonNullable<T>>(value));
  } else if (isBoolean<T>()) {
    abi.replyBoolean(value as bool);
  } else if (isFloat<T>()) {
    abi.replyDouble(value as f64);
  } else if (isInteger<T>()) {
    if (isSigned<T>() || (value as i64) >= 0) abi.replyInteger(value as i64);
    else sendResponse(Response.of(value));
  } else if (value instanceof Key) {
    abi.replyHandle(value.handle, 0, i32.MAX_VALUE);
  } else if (value instanceof Value) {
    abi.replyHandle(value.handle, 0, value.length);
  } else if (value instanceof Slice) {
    abi.replyHandle(value.handle, value.offset, value.length);
  } else if (value instanceof Response) {
    sendResponse(value);
  } else if (isArray<T>()) {
    abi.replyArray(value.length);
    for (let index = 0; index < value.length; index++) send(value[index]);
  } else if (value instanceof Set) {
    const members = value.values();
    abi.replySet(members.length);
    for (let index = 0; index < members.length; index++) send(members[index]);
  } else if (value instanceof Map) {
    const names = value.keys();
    abi.replyMap(names.length);
    for (let index = 0; index < names.length; index++) {
      send(names[index]);
      send(value.get(names[index]));
    }
  } else {
    valueSpan.set(value);
    abi.replyBytes(valueSpan.start, valueSpan.length);
  }
}

/** The reply of a function that returns nothing. */
export function sendOk(): void {
  abi.replyStatus(memory.data<u8>([0x4f, 0x4b]), 2);
}

function sendResponse(response: Response): void {
  const start = response.bytes.dataStart;
  const length = response.bytes.length;
  switch (response.kind) {
    case Kind.Status:
      abi.replyStatus(start, length);
      return;
    case Kind.Error:
      abi.replyError(start, length);
      return;
    case Kind.Integer:
      abi.replyInteger(response.integer);
      return;
    case Kind.Double:
      abi.replyDouble(response.number);
      return;
    case Kind.Boolean:
      abi.replyBoolean(response.integer != 0);
      return;
    case Kind.BigNumber:
      abi.replyBigNumber(start, length);
      return;
    case Kind.String:
      abi.replyBytes(start, length);
      return;
    case Kind.Verbatim:
      abi.replyVerbatim(start, length);
      return;
    case Kind.Array:
      abi.replyArray(response.items.length);
      break;
    case Kind.Set:
      abi.replySet(response.items.length);
      break;
    case Kind.Map:
      abi.replyMap(response.items.length / 2);
      break;
    default:
      abi.replyNull();
      return;
  }
  const items = response.items;
  for (let index = 0; index < items.length; index++) sendResponse(items[index]);
}
