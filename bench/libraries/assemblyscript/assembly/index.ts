// `get1` and `khop` as in examples/basics. The rate limiter is the template of `hither fn new`.

import { db, Key, Value } from "hither";

export function get1(key: Key): Value | null {
  return db.lookUp(key);
}
get1.readOnly = true;

const ID_BYTES = 4;
const node = new Uint32Array(1);
const nothing = new Uint8Array(0);

/** The bytes of all the lists within `hops` of a node. */
function walk(id: u32, hops: u32): i64 {
  node[0] = id;
  const value = db.lookUp(node);
  if (!value) return 0;
  const neighbours = new Uint32Array(hops > 0 ? value.length / ID_BYTES : 0);
  value.read(neighbours);
  value.release();
  let total = value.length as i64;
  if (hops > 1) {
    for (let index = 0; index < neighbours.length; index++) total += walk(neighbours[index], hops - 1);
  } else {
    // The last hop, which is most of the work, needs only the length of each list.
    const lengths = db.getManyInto(neighbours, ID_BYTES, nothing);
    for (let index = 0; index < lengths.length; index++) total += max(lengths[index], 0);
  }
  return total;
}

export function khop(id: u32, hops: u32): i64 {
  return walk(id, hops) / ID_BYTES;
}
khop.readOnly = true;
