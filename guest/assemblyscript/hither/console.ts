// Takes the place of the standard library's `console`, which needs a JavaScript host.

import * as abi from "./abi";

function write(level: i32, message: string): void {
  const text = String.UTF8.encode(message);
  abi.log(level, changetype<usize>(text), text.byteLength);
}

/** Lines for `hither fn logs`. They stay in the log even if the call fails. */
export namespace console {
  export function debug(message: string = ""): void {
    write(0, message);
  }

  export function log(message: string = ""): void {
    write(1, message);
  }

  export function info(message: string = ""): void {
    write(1, message);
  }

  export function warn(message: string = ""): void {
    write(2, message);
  }

  export function error(message: string = ""): void {
    write(3, message);
  }
}
