// What the tests in C and C++ share. Each program takes a socket, a URL and the server's process id.

#ifndef CHECK_H
#define CHECK_H

#include <hither/store.h>
#include <stdio.h>
#include <stdlib.h>

#define PASSWORD "secret"

// Statuses and other conditions alike end the program where they are not as expected.
#define CHECK(condition) check_at((condition), #condition, __FILE__, __LINE__)
#define OK(call) CHECK((call) == HITHER_OK)
#define FAILS(call, status, text) CHECK(failed_with((call), (status), (text)))

static inline void check_at(bool holds, const char *condition, const char *file, int line) {
  if (!holds) {
    (void)fprintf(stderr, "%s:%d: not true: %s\nthe last error: %s\n", file, line, condition, hither_last_error());
    _Exit(1);
  }
}

static inline bool failed_with(hither_status status, hither_status expected, const char *text) {
  return status == expected && strstr(hither_last_error(), text) != NULL;
}

static inline bool spells(hither_bytes bytes, const char *text) {
  return bytes.size == strlen(text) && memcmp(bytes.data, text, bytes.size) == 0;
}

static inline bool holds(hither_store *store, const char *key, const char *expected) {
  char value[64];
  size_t size = 0;
  const hither_status status = hither_get(store, HITHER_TEXT(key), value, sizeof value, &size);
  const hither_bytes found = {value, size};
  return status == HITHER_OK && spells(found, expected);
}

#endif
