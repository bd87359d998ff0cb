#!js name=my_library

/**
 * Allows `limit` hits in each window of `windowMs`, and returns how many are left.
 * @param {string[]} keys
 * @param {string[]} args
 */
export function hit([counter], [limit, windowMs]) {
  const hits = Number(db.command("INCR", counter));
  if (hits > Number(limit)) {
    console.warn(counter, "is over its limit");
    throw new Error("LIMIT too many requests");
  }
  if (hits === 1) db.command("PEXPIRE", counter, windowMs);
  return Number(limit) - hits;
}
