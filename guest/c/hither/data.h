// The data as this call's transaction sees it: one snapshot, with the call's own writes on top.
//
// Keys need no declaring. Where the store cannot go on, as when memory is full or a read-only
// function writes, the host ends the call, so nothing here returns an error.

#ifndef HITHER_DATA_H
#define HITHER_DATA_H

#include "call.h"

// As a deadline, which is otherwise in milliseconds since 1970.
enum { HITHER_NEVER = 0 };

static inline hither_value hither_unpack(int64_t packed) {
  return (hither_value){(uint32_t)packed, (int32_t)((uint64_t)packed >> 32U)};
}

// The value of a key, without copying it. Later writes to the key do not change it.
static inline hither_value hither_get(hither_bytes key) { return hither_unpack(hither_abi_get(key.data, key.length)); }

static inline bool hither_exists(hither_value value) { return value.handle >= 0; }

// Frees the handle before the call ends, which only a call that gets very many values needs.
static inline void hither_release(hither_value value) {
  if (hither_exists(value)) {
    hither_abi_release(value.handle);
  }
}

// Copies from byte `offset` as much as fits, and returns how much that was.
static inline size_t hither_read(hither_value value, size_t offset, void *destination, size_t capacity) {
  if (!hither_exists(value) || offset >= value.length) {
    return 0;
  }
  hither_abi_read(value.handle, offset, destination, capacity);
  return value.length - offset < capacity ? value.length - offset : capacity;
}

// A copy of all the bytes, whose `data` is NULL if there is no value.
static inline hither_bytes hither_copy(hither_value value) {
  return hither_exists(value) ? hither_copy_handle(value.handle) : hither_span(NULL, 0);
}

// The value as a decimal integer, or `otherwise` if there is none. Throws if it is anything else.
static inline int64_t hither_to_integer(hither_value value, int64_t otherwise) {
  if (!hither_exists(value)) {
    return otherwise;
  }
  void *mark = hither_mark();
  int64_t number = 0;
  if (!hither_parse_integer(hither_copy(value), &number)) {
    hither_throw(hither_text("value is not an integer or out of range"));
  }
  hither_rewind(mark);
  return number;
}

// When the value's key expires, or HITHER_NEVER.
static inline int64_t hither_deadline_ms(hither_value value) {
  return hither_exists(value) ? hither_abi_deadline(value.handle) : HITHER_NEVER;
}

// A copy of a key's value, whose `data` is NULL if the key does not exist.
static inline hither_bytes hither_get_bytes(hither_bytes key) {
  hither_value value = hither_get(key);
  hither_bytes bytes = hither_copy(value);
  hither_release(value);
  return bytes;
}

// A key's value as a decimal integer, or `otherwise` if the key does not exist.
static inline int64_t hither_get_integer(hither_bytes key, int64_t otherwise) {
  hither_value value = hither_get(key);
  int64_t number = hither_to_integer(value, otherwise);
  hither_release(value);
  return number;
}

// Copies from byte `offset` of the value as much as fits. Returns its whole length, or -1.
static inline int32_t hither_get_into(hither_bytes key, size_t offset, void *destination, size_t capacity) {
  return hither_abi_get_into(key.data, key.length, offset, destination, capacity);
}

// hither_get for each of `count` keys, with their cache misses overlapped.
static inline void hither_get_many(const hither_bytes *keys, size_t count, hither_value *values) {
  for (size_t done = 0; done < count;) {
    done += hither_abi_get_many(keys + done, count - done, values + done);
  }
}

// The same for hither_get_into. Key i goes to `destination + i * capacity`, and its result to `lengths[i]`.
static inline void hither_get_many_into(const hither_bytes *keys, size_t count, size_t offset, void *destination,
                                        size_t capacity, int32_t *lengths) {
  for (size_t done = 0; done < count;) {
    void *next = capacity > 0 ? (uint8_t *)destination + (done * capacity) : NULL;
    done += hither_abi_get_many_into(keys + done, count - done, offset, next, capacity, lengths + done);
  }
}

// Stores a value that expires at the deadline. One that has passed deletes the key.
static inline void hither_put_until(hither_bytes key, hither_bytes value, int64_t deadline_ms) {
  hither_abi_put(key.data, key.length, value.data, value.length, deadline_ms);
}

// Stores a value. As after SET, the key does not expire.
static inline void hither_put(hither_bytes key, hither_bytes value) { hither_put_until(key, value, HITHER_NEVER); }

// Stores an argument or another key's value, which must exist, without copying it in.
static inline void hither_put_value(hither_bytes key, hither_value value, int64_t deadline_ms) {
  hither_abi_put_handle(key.data, key.length, value.handle, deadline_ms);
}

// Returns whether the key existed.
static inline bool hither_delete(hither_bytes key) { return hither_abi_delete(key.data, key.length) != 0; }

#endif
