#!js name=my_library

/** Allows `args[0]` hits in each window of `args[1]` milliseconds, and returns how many are left. */
export function hit(keys: string[], args: string[]): number {
  const hits = db.command("INCR", keys[0]) as number;
  const left = Number(args[0]) - hits;
  if (left < 0) {
    console.warn(keys[0], "is over its limit");
    throw new Error("LIMIT too many requests");
  }
  if (hits === 1) db.command("PEXPIRE", keys[0], args[1]);
  return left;
}
