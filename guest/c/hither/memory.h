// Memory that lasts for one call, and the few functions of <string.h> that a compiler counts on.

#ifndef HITHER_MEMORY_H
#define HITHER_MEMORY_H

#include "abi.h"

// Lets every file that includes this header bring a definition, of which the linker keeps one.
#define HITHER_SHARED __attribute__((weak))

enum { HITHER_PAGE_BYTES = 65536, HITHER_ALIGNMENT_BYTES = 16 };

// Where the linker says that static data ends.
extern uint8_t hither_heap_start[] __asm__("__heap_base");
// The first free byte.
HITHER_SHARED uint8_t *hither_heap_next = hither_heap_start;

// How much can be allocated without growing the memory.
static inline size_t hither_spare_bytes(void) {
  return (__builtin_wasm_memory_size(0) * HITHER_PAGE_BYTES) - (uintptr_t)hither_heap_next;
}

// Uninitialised memory, good until the call ends. It is never NULL: the host ends a call that asks
// for too much. It lies where a malloc would put its heap, so do not link one.
static inline void *hither_allocate(size_t size) {
  size_t spare_bytes = hither_spare_bytes();
  if (size > spare_bytes &&
      __builtin_wasm_memory_grow(0, ((size - spare_bytes - 1) / HITHER_PAGE_BYTES) + 1) == SIZE_MAX) {
    __builtin_trap();
  }
  uint8_t *start = hither_heap_next;
  hither_heap_next += __builtin_align_up(size, HITHER_ALIGNMENT_BYTES);
  return start;
}

// A place to which hither_rewind can go back.
static inline void *hither_mark(void) { return hither_heap_next; }

// Frees all that was allocated since the mark, which keeps a long loop small. That includes the
// bytes and responses that the other functions have returned.
static inline void hither_rewind(void *mark) { hither_heap_next = mark; }

// With bulk memory each of these built-ins is one instruction, and not a call of the function itself.
#ifndef __wasm_bulk_memory__
#error "Compile with -mbulk-memory, as `hither fn build` does"
#endif

HITHER_SHARED void *memcpy(void *restrict destination, const void *restrict source, size_t length) {
  return __builtin_memcpy(destination, source, length);
}

HITHER_SHARED void *memmove(void *destination, const void *source, size_t length) {
  return __builtin_memmove(destination, source, length);
}

HITHER_SHARED void *memset(void *destination, int byte, size_t length) {
  return __builtin_memset(destination, byte, length);
}

HITHER_SHARED int memcmp(const void *left, const void *right, size_t length) {
  for (size_t index = 0; index < length; index++) {
    int difference = ((const uint8_t *)left)[index] - ((const uint8_t *)right)[index];
    if (difference != 0) {
      return difference;
    }
  }
  return 0;
}

HITHER_SHARED size_t strlen(const char *text) {
  size_t length = 0;
  while (text[length] != '\0') {
    length++;
  }
  return length;
}

#endif
