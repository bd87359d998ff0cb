// The way from the host into a function. Only the code that transform.mjs writes uses it.

import * as abi from "./abi";
import { decode, problem, valueSpan } from "./bytes";
import { fail, panic } from "./errors";
import { Key, Value } from "./value";

export { send, sendOk } from "./reply";

/** Where it is noted that a call has begun. A variable would not do, since `abort` is compiled before any exists. */
function calledFlag(): usize {
  return memory.data(1);
}

// The call's inputs are handles from 0 up: first its keys, then its arguments.
let nextKey = 0;
let keysEnd = 0;
let nextArgument = 0;
let argumentsEnd = 0;

export function begin(keyCount: i32, argumentCount: i32): void {
  store<bool>(calledFlag(), true);
  nextKey = 0;
  keysEnd = nextArgument = keyCount;
  argumentsEnd = keyCount + argumentCount;
}

/** Makes `Math.random` follow the call's seed, and not the instance's history. */
export function reseed(): void {
  NativeMath.seedRandom(abi.random());
}

function isKey<T>(): bool {
  if (isReference<T>()) return idof<NonNullable<T>>() == idof<Key>();
  else return false;
}

/** Whether an input is left for a parameter of this type. */
export function has<T>(): bool {
  return isKey<T>() ? nextKey < keysEnd : nextArgument < argumentsEnd;
}

/** The next parameter. One that is nullable may be left out, and an array takes all that are left. */
export function take<T>(): T {
  if (!isReference<T>()) {
    return takeArgument<T>();
  } else if (isNullable<T>()) {
    return has<T>() ? take<NonNullable<T>>() : changetype<T>(0);
  } else if (isArray<T>()) {
    const rest = instantiate<T>(0);
    while (has<valueof<T>>()) rest.push(take<valueof<T>>());
    return rest;
  } else if (idof<T>() == idof<Key>()) {
    if (nextKey == keysEnd) throw new Error(`missing key ${keysEnd + 1}`);
    return changetype<T>(new Key(nextKey++));
  } else if (idof<T>() == idof<Value>()) {
    const handle = takeHandle();
    return changetype<T>(new Value(handle, abi.read(handle, 0, 0, 0)));
  } else {
    return takeArgument<T>();
  }
}

/** Refuses inputs that no parameter took. */
export function finish(): void {
  if (nextKey < keysEnd) throw new Error(`unexpected key ${nextKey + 1}`);
  if (nextArgument < argumentsEnd) throw new Error(`unexpected argument ${nextArgument - keysEnd + 1}`);
}

function takeHandle(): i32 {
  if (nextArgument == argumentsEnd) throw new Error(`missing argument ${argumentsEnd - keysEnd + 1}`);
  return nextArgument++;
}

function takeArgument<T>(): T {
  valueSpan.read(takeHandle());
  const value = decode<T>(valueSpan.start, valueSpan.length);
  if (problem != null) throw new Error(`argument ${nextArgument - keysEnd}: ${problem!}`);
  return value;
}

/** What `throw` and a failed `assert` become. The compiler traps right after it. */
export function abort(message: string | null = null, file: string | null = null, line: u32 = 0, column: u32 = 0): void {
  let text = message == null ? "an assertion failed" : message;
  // A place in this package would tell the library's author nothing.
  if (file != null && !file.startsWith("~lib/hither/")) text += ` (${file}, line ${line}, column ${column})`;
  if (load<bool>(calledFlag())) fail(text);
  else panic(text);
}

/** The standard library asks for it if `Math.random` runs before any `reseed`. */
export function seed(): f64 {
  return reinterpret<f64>(abi.random());
}
