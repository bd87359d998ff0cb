#!js name=languages
// `get1` and `khop` as in examples/basics, and `hit` as in the template of `hither fn new`.

export const get1 = (keys) => db.get(keys[0]);
get1.readOnly = true;

export function hit(keys, args) {
  const hits = Number(db.command("INCR", keys[0]));
  const left = Number(args[0]) - hits;
  if (left < 0) throw new Error("LIMIT too many requests");
  if (hits === 1) db.command("PEXPIRE", keys[0], args[1]);
  return left;
}

// These are reused by every call, so that a lookup allocates nothing.
const key = new Uint32Array(1);
const nothing = new Uint8Array(0);
const lists = [];

function walk(id, k) {
  key[0] = id;
  let list = lists[k] ?? new Uint32Array(0);
  const bytes = db.getInto(key, list);
  if (bytes <= 0) return 0;
  if (bytes > list.byteLength) {
    list = lists[k] = new Uint32Array(bytes >> 2);
    db.getInto(key, list);
  }
  let total = bytes;
  if (k > 1) {
    for (let index = 0; index < bytes >> 2; index++) total += walk(list[index], k - 1);
  } else if (k === 1) {
    // The last hop, which is most of the work, needs only the length of each list.
    for (let index = 0; index < bytes >> 2; index++) {
      key[0] = list[index];
      const length = db.getInto(key, nothing);
      if (length > 0) total += length;
    }
  }
  return total;
}

export const khop = (_, args) => walk(Number(args[0]), Number(args[1])) / 4;
khop.readOnly = true;
