import { db, fail, Key } from "hither";

/** Allows `limit` hits in each window of `windowMs`, and returns how many are left. */
export function hit(counter: Key, limit: i64, windowMs: u32): i64 {
  const value = db.lookUp(counter);
  const hits = value ? value.decode<i64>() : 0;
  if (hits >= limit) {
    fail("LIMIT too many requests");
    return 0;
  }
  db.put(counter, hits + 1, value ? value.deadlineMs : db.now() + windowMs);
  return limit - hits - 1;
}
