#!js name=shredder
// The three storage functions of the Shredder paper (Zhang et al., SoCC 2019).
// A key is a 32-bit id and a value a run of them, all little-endian. Arguments are decimal.

// These are reused by every call, so that a lookup allocates nothing.
const key = new Uint32Array(1);
const head = new Uint32Array(1);

// Reads the start of a node's value into `head`, and returns how many ids the value holds.
function peek(id) {
  key[0] = id;
  return Math.max(db.getInto(key, head), 0) >> 2;
}

function hop(id, k) {
  let sum = peek(id);
  if (k > 0 && sum > 0) {
    const friends = new Uint32Array(sum);
    db.getInto(key, friends);
    for (const friend of friends) sum += hop(friend, k - 1);
  }
  return sum;
}

// Listing 1: the lengths of the friend lists within `k` hops, added up.
export function k_hop(_, [id, k]) {
  return hop(Number(id), Number(k));
}

// Listing 2: the first integer of a value.
export function projection(_, [id]) {
  return peek(Number(id)) > 0 ? head[0] : null;
}

// Listing 3: the node that is `length` links along a list, or null if the list ends sooner.
export function list_traversal(_, [start, length]) {
  let id = Number(start);
  for (let left = Number(length); left > 0; left--) {
    if (peek(id) === 0) return null;
    id = head[0];
  }
  return id;
}

k_hop.readOnly = projection.readOnly = list_traversal.readOnly = true;
