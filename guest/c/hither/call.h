// Declaring a library and its functions, and a call's inputs, reply and log.

#ifndef HITHER_CALL_H
#define HITHER_CALL_H

#include "bytes.h"

// Adds a line to the module's manifest.
#define HITHER_MANIFEST(line) __asm__(".section .custom_section.hither,\"\",@\n.ascii \"" line "\\n\"\n.text")

// Names the library. Write it once, in any of its files.
#define HITHER_LIBRARY(name) HITHER_MANIFEST("abi 1\\nlibrary " #name)

// Keeps the library's calls on the server, so that no client is ever sent its code.
#define HITHER_SERVER_ONLY() HITHER_MANIFEST("placement server")

// Starts a function that FCALL can call. Its body follows, and must reply once or fail.
#define HITHER_FUNCTION(name) HITHER_ENTRY(name, "")

// The same for a function that never writes, which is cheaper to call and open to FCALL_RO.
#define HITHER_READ_ONLY_FUNCTION(name) HITHER_ENTRY(name, " no-writes")

#define HITHER_ENTRY(name, flags)                                                                                      \
  HITHER_MANIFEST("function " #name flags);                                                                            \
  static void hither_body_##name(void);                                                                                \
  __attribute__((export_name("fn_" #name))) void hither_entry_##name(size_t keys, size_t arguments) {                  \
    hither_inputs = (hither_input_counts){keys, arguments};                                                            \
    hither_rewind(hither_heap_start);                                                                                  \
    hither_body_##name();                                                                                              \
  }                                                                                                                    \
  static void hither_body_##name(void)

typedef struct {
  size_t keys;
  size_t arguments;
} hither_input_counts;

HITHER_SHARED hither_input_counts hither_inputs;

// Once the function returns, the caller gets this error and the call leaves no writes. Text that
// does not start with a code in capitals gets the code ERR.
static inline void hither_fail(hither_bytes text) { hither_abi_fail(text.data, text.length); }

// Fails at once, from any depth. It costs the instance, so prefer hither_fail for everyday errors.
static inline _Noreturn void hither_throw(hither_bytes text) {
  hither_fail(text);
  __builtin_trap();
}

// Ends the call at once, and logs the message as a fault of the library.
static inline _Noreturn void hither_panic(hither_bytes text) { hither_abi_panic(text.data, text.length); }

// Adds a line for `hither fn logs`. It stays in the log even if the call fails.
static inline void hither_log(hither_level level, hither_bytes text) { hither_abi_log(level, text.data, text.length); }

static inline size_t hither_key_count(void) { return hither_inputs.keys; }

static inline size_t hither_argument_count(void) { return hither_inputs.arguments; }

__attribute__((cold)) static inline _Noreturn void hither_refuse_input(const char *before, size_t index,
                                                                       const char *after) {
  hither_throw(hither_join(hither_text(before), hither_decimal((int64_t)index + 1), hither_text(after)));
}

// The key at this index, from 0. This and the functions for arguments throw if there is none.
static inline hither_bytes hither_key(size_t index) {
  if (index >= hither_inputs.keys) {
    hither_refuse_input("missing key ", index, "");
  }
  return hither_copy_handle((int32_t)index);
}

static inline int32_t hither_argument_handle(size_t index) {
  if (index >= hither_inputs.arguments) {
    hither_refuse_input("missing argument ", index, "");
  }
  return (int32_t)(hither_inputs.keys + index);
}

static inline hither_bytes hither_argument(size_t index) { return hither_copy_handle(hither_argument_handle(index)); }

// An argument whose bytes stay with the host.
static inline hither_value hither_argument_value(size_t index) {
  int32_t handle = hither_argument_handle(index);
  return (hither_value){hither_abi_read(handle, 0, NULL, 0), handle};
}

// Throws if the argument is not an integer.
static inline int64_t hither_argument_integer(size_t index) {
  int64_t number = 0;
  if (!hither_parse_integer(hither_argument(index), &number)) {
    hither_refuse_input("argument ", index, ": value is not an integer or out of range");
  }
  return number;
}

// Throws if the argument is not a number.
static inline double hither_argument_double(size_t index) {
  double number = 0;
  if (!hither_parse_double(hither_argument(index), &number)) {
    hither_refuse_input("argument ", index, ": value is not a valid float");
  }
  return number;
}

// A string, or null if `data` is NULL. The replies that take no bytes are in abi.h.
static inline void hither_reply_bytes(hither_bytes bytes) {
  if (bytes.data == NULL) {
    hither_reply_null();
  } else {
    hither_abi_reply_bytes(bytes.data, bytes.length);
  }
}

// As much of this range as the value has, or null if there is no value. The bytes stay with the host.
static inline void hither_reply_range(hither_value value, size_t offset, size_t length) {
  if (value.handle < 0) {
    hither_reply_null();
  } else {
    hither_abi_reply_handle(value.handle, offset, length);
  }
}

static inline void hither_reply_value(hither_value value) { hither_reply_range(value, 0, value.length); }

static inline void hither_reply_status(hither_bytes text) { hither_abi_reply_status(text.data, text.length); }

static inline void hither_reply_ok(void) { hither_reply_status(hither_text("OK")); }

static inline void hither_reply_verbatim(hither_bytes text) { hither_abi_reply_verbatim(text.data, text.length); }

static inline void hither_reply_big_number(hither_bytes digits) {
  hither_abi_reply_big_number(digits.data, digits.length);
}

// An error as an element of an aggregate. As the whole reply it is hither_fail.
static inline void hither_reply_error(hither_bytes text) { hither_abi_reply_error(text.data, text.length); }

#endif
