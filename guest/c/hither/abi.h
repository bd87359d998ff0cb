// The host's functions, as docs/abi.md defines them. Those named hither_abi_* have a more
// convenient form in another header.

#ifndef HITHER_ABI_H
#define HITHER_ABI_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifndef __wasm32__
#error "A Hither library is WebAssembly: build it with `hither fn build`"
#endif

// Bytes in the library's memory. Where a function may find nothing, `data` is then NULL.
typedef struct {
  const uint8_t *data;
  size_t length;
} hither_bytes;

// Bytes that stay with the host until the call ends. `handle` is negative if there are none.
typedef struct {
  uint32_t length;
  int32_t handle;
} hither_value;

typedef enum { HITHER_LOG_DEBUG, HITHER_LOG_INFO, HITHER_LOG_WARNING, HITHER_LOG_ERROR } hither_level;

#define HITHER_IMPORT(name) __attribute__((import_module("hither"), import_name(#name)))

HITHER_IMPORT(get) int64_t hither_abi_get(const void *key, size_t key_length);
HITHER_IMPORT(get_into)
int32_t hither_abi_get_into(const void *key, size_t key_length, size_t offset, void *destination, size_t capacity);
HITHER_IMPORT(get_many) size_t hither_abi_get_many(const hither_bytes *keys, size_t count, hither_value *values);
HITHER_IMPORT(get_many_into)
size_t hither_abi_get_many_into(const hither_bytes *keys, size_t count, size_t offset, void *destination,
                                size_t capacity, int32_t *lengths);
HITHER_IMPORT(read) size_t hither_abi_read(int32_t handle, size_t offset, void *destination, size_t capacity);
HITHER_IMPORT(deadline) int64_t hither_abi_deadline(int32_t handle);
HITHER_IMPORT(release) void hither_abi_release(int32_t handle);
HITHER_IMPORT(put)
void hither_abi_put(const void *key, size_t key_length, const void *value, size_t value_length, int64_t deadline_ms);
HITHER_IMPORT(put_handle)
void hither_abi_put_handle(const void *key, size_t key_length, int32_t handle, int64_t deadline_ms);
HITHER_IMPORT(delete) int32_t hither_abi_delete(const void *key, size_t key_length);
HITHER_IMPORT(command) int64_t hither_abi_command(const hither_bytes *words, size_t count);

// Milliseconds since 1970. The clock stands still during a call.
HITHER_IMPORT(now) int64_t hither_now_ms(void);
// Random bits, from a seed that the host picks for each call. They are not fit for secrets.
HITHER_IMPORT(random) uint64_t hither_random(void);

HITHER_IMPORT(log) void hither_abi_log(hither_level level, const void *text, size_t length);
HITHER_IMPORT(format_double) size_t hither_abi_format_double(double value, void *destination, size_t capacity);
HITHER_IMPORT(parse_double) int32_t hither_abi_parse_double(const void *text, size_t length, double *destination);

HITHER_IMPORT(reply_null) void hither_reply_null(void);
HITHER_IMPORT(reply_boolean) void hither_reply_boolean(bool value);
HITHER_IMPORT(reply_integer) void hither_reply_integer(int64_t value);
HITHER_IMPORT(reply_double) void hither_reply_double(double value);
// Each of these three is followed by a reply for each element. A map's keys and values alternate.
HITHER_IMPORT(reply_array) void hither_reply_array(size_t length);
HITHER_IMPORT(reply_set) void hither_reply_set(size_t length);
HITHER_IMPORT(reply_map) void hither_reply_map(size_t pairs);
HITHER_IMPORT(reply_big_number) void hither_abi_reply_big_number(const void *digits, size_t length);
HITHER_IMPORT(reply_bytes) void hither_abi_reply_bytes(const void *bytes, size_t length);
HITHER_IMPORT(reply_handle) void hither_abi_reply_handle(int32_t handle, size_t offset, size_t length);
HITHER_IMPORT(reply_status) void hither_abi_reply_status(const void *text, size_t length);
HITHER_IMPORT(reply_verbatim) void hither_abi_reply_verbatim(const void *text, size_t length);
HITHER_IMPORT(reply_error) void hither_abi_reply_error(const void *text, size_t length);
HITHER_IMPORT(fail) void hither_abi_fail(const void *text, size_t length);
HITHER_IMPORT(panic) _Noreturn void hither_abi_panic(const void *text, size_t length);

#endif
