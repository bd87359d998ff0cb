// Write Hither storage functions in AssemblyScript. See docs/assemblyscript.md.
//
// Each function that a library's entry file exports can be called with FCALL:
//
//     import { Key, db } from "hither";
//
//     export function hit(counter: Key, step: i64 = 1): i64 {
//       const count = db.getInteger(counter) + step;
//       db.put(counter, count);
//       return count;
//     }

import "./console";
import "./entry";

export { Scored } from "./collections";
export { Command } from "./command";
export { db } from "./db";
export { fail, panic } from "./errors";
export { Kind, Response } from "./response";
export { Key, Slice, Value } from "./value";
