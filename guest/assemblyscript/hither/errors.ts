// The ways in which a function fails, apart from `throw`.

import * as abi from "./abi";

/**
 * Once the function returns, with whatever value, the caller gets this error and the call leaves no
 * writes. Unlike `throw` it keeps the instance, and so suits everyday errors.
 */
export function fail(message: string): void {
  const text = String.UTF8.encode(message);
  abi.fail(changetype<usize>(text), text.byteLength);
}

/** Ends the call at once, and logs the message as a fault of the library. */
export function panic(message: string): void {
  const text = String.UTF8.encode(message);
  abi.panic(changetype<usize>(text), text.byteLength);
}
