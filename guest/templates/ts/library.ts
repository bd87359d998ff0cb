#!js name=my_library

/** Allows `limit` hits in each window of `windowMs`, and returns how many are left. */
export function hit([counter]: string[], [limit, windowMs]: string[]): number {
  const hits = db.command("INCR", counter) as number;
  if (hits > Number(limit)) {
    console.warn(counter, "is over its limit");
    throw new Error("LIMIT too many requests");
  }
  if (hits === 1) db.command("PEXPIRE", counter, windowMs);
  return Number(limit) - hits;
}
