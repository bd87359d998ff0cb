// Making bytes from text and numbers, and numbers from bytes. New bytes last until the call ends.

#ifndef HITHER_BYTES_H
#define HITHER_BYTES_H

#include "memory.h"

// Enough for any integer or double.
enum { HITHER_NUMBER_BYTES = 32 };

// These bytes, not copied.
static inline hither_bytes hither_span(const void *data, size_t length) { return (hither_bytes){data, length}; }

// The bytes of a C string, not copied.
static inline hither_bytes hither_text(const char *text) { return hither_span(text, __builtin_strlen(text)); }

// An integer in decimal.
static inline hither_bytes hither_decimal(int64_t number) {
  uint8_t *end = (uint8_t *)hither_allocate(HITHER_NUMBER_BYTES) + HITHER_NUMBER_BYTES;
  uint8_t *start = end;
  uint64_t magnitude = number < 0 ? -(uint64_t)number : (uint64_t)number;
  do {
    *--start = (uint8_t)('0' + (magnitude % 10));
    magnitude /= 10;
  } while (magnitude > 0);
  if (number < 0) {
    *--start = '-';
  }
  return hither_span(start, (size_t)(end - start));
}

// A double in the fewest decimal digits that read back as it.
static inline hither_bytes hither_decimal_double(double number) {
  void *text = hither_allocate(HITHER_NUMBER_BYTES);
  return hither_span(text, hither_abi_format_double(number, text, HITHER_NUMBER_BYTES));
}

// Reads an optional minus sign and then only digits. Returns whether that is what the text is, and fits.
static inline bool hither_parse_integer(hither_bytes text, int64_t *number) {
  bool is_negative = text.length > 0 && text.data[0] == '-';
  size_t start = is_negative ? 1 : 0;
  if (text.length == start) {
    return false;
  }
  uint64_t magnitude = 0;
  for (size_t index = start; index < text.length; index++) {
    if (text.data[index] < '0' || text.data[index] > '9' || magnitude > INT64_MAX / 10) {
      return false;
    }
    magnitude = (magnitude * 10) + (text.data[index] - '0');
  }
  if (magnitude > (uint64_t)INT64_MAX + start) {
    return false;
  }
  *number = (int64_t)(is_negative ? -magnitude : magnitude);
  return true;
}

// Reads a decimal number or an infinity. Returns whether it is one.
static inline bool hither_parse_double(hither_bytes text, double *number) {
  return hither_abi_parse_double(text.data, text.length, number) != 0 && !__builtin_isnan(*number);
}

static inline bool hither_equal(hither_bytes left, hither_bytes right) {
  return left.length == right.length && memcmp(left.data, right.data, left.length) == 0;
}

// An array of `count` parts, end to end.
static inline hither_bytes hither_join_array(const hither_bytes *parts, size_t count) {
  uint64_t total = 0;
  for (size_t index = 0; index < count; index++) {
    total += parts[index].length;
  }
  uint8_t *joined = hither_allocate(total < SIZE_MAX ? (size_t)total : SIZE_MAX);
  size_t length = 0;
  for (size_t index = 0; index < count; index++) {
    __builtin_memcpy(joined + length, parts[index].data, parts[index].length);
    length += parts[index].length;
  }
  return hither_span(joined, length);
}

// Its arguments as an array of hither_bytes, and then their number.
#define HITHER_LIST(...)                                                                                               \
  (const hither_bytes[]){__VA_ARGS__}, sizeof((const hither_bytes[]){__VA_ARGS__}) / sizeof(hither_bytes)

// Any number of hither_bytes end to end, as in hither_join(hither_text("user:"), hither_decimal(id)).
#define hither_join(...) hither_join_array(HITHER_LIST(__VA_ARGS__))

// A copy of all the bytes behind a handle. One that fits the spare memory takes one host call.
static inline hither_bytes hither_copy_handle(int32_t handle) {
  size_t spare_bytes = hither_spare_bytes();
  size_t length = hither_abi_read(handle, 0, hither_heap_next, spare_bytes);
  void *data = hither_allocate(length);
  if (length > spare_bytes) {
    hither_abi_read(handle, spare_bytes, (uint8_t *)data + spare_bytes, length - spare_bytes);
  }
  return hither_span(data, length);
}

#endif
