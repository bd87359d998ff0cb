// The functions that ../conformance.cases calls. The other files here have more of them.

#include "hither.h"

HITHER_LIBRARY(conformance);
HITHER_SERVER_ONLY();

HITHER_READ_ONLY_FUNCTION(inputs) {
  hither_reply_array(2);
  hither_reply_array(hither_key_count());
  for (size_t index = 0; index < hither_key_count(); index++) {
    hither_reply_bytes(hither_key(index));
  }
  hither_reply_array(hither_argument_count());
  for (size_t index = 0; index < hither_argument_count(); index++) {
    hither_reply_bytes(hither_argument(index));
  }
}

HITHER_READ_ONLY_FUNCTION(add) {
  int64_t first = hither_argument_integer(0);
  hither_reply_integer(first + (hither_argument_count() > 1 ? hither_argument_integer(1) : 1));
}

HITHER_FUNCTION(halve) {
  hither_put(hither_text("half"), hither_decimal_double(hither_argument_double(0) / 2));
  double stored = 0;
  hither_parse_double(hither_get_bytes(hither_text("half")), &stored);
  hither_reply_double(stored);
}

HITHER_READ_ONLY_FUNCTION(shapes) {
  hither_reply_array(8);
  hither_reply_null();
  hither_reply_boolean(true);
  hither_reply_integer(-7);
  hither_reply_double(1.5);
  hither_reply_bytes(hither_text("é😀"));
  hither_reply_big_number(hither_text("18446744073709551615"));
  hither_reply_set(1);
  hither_reply_bytes(hither_text("member"));
  hither_reply_map(1);
  hither_reply_bytes(hither_text("name"));
  hither_reply_array(2);
  hither_reply_integer(1);
  hither_reply_integer(2);
}

HITHER_READ_ONLY_FUNCTION(fetch) { hither_reply_value(hither_get(hither_key(0))); }

HITHER_FUNCTION(store) {
  hither_put_value(hither_key(0), hither_argument_value(0), HITHER_NEVER);
  hither_reply_integer(hither_get(hither_key(0)).length);
}

HITHER_FUNCTION(remove) { hither_reply_boolean(hither_delete(hither_key(0))); }

HITHER_READ_ONLY_FUNCTION(part) {
  uint8_t buffer[4];
  size_t offset = (size_t)hither_argument_integer(0);
  hither_reply_array(2);
  hither_reply_integer(hither_get_into(hither_key(0), offset, buffer, sizeof buffer));
  hither_reply_bytes(hither_span(buffer, hither_read(hither_get(hither_key(0)), offset, buffer, sizeof buffer)));
}

HITHER_FUNCTION(duplicate) {
  hither_value value = hither_get(hither_key(0));
  hither_bytes bytes = hither_copy(value);
  hither_put(hither_key(1), bytes);
  hither_put_value(hither_key(2), value, HITHER_NEVER);
  hither_reply_integer(value.length);
}

HITHER_FUNCTION(bump) {
  hither_bytes key = hither_key(0);
  int64_t count = hither_get_integer(key, 0) + 1;
  hither_put_until(key, hither_decimal(count), hither_deadline_ms(hither_get(key)));
  hither_reply_integer(count);
}

// Each byte is a key. Returns the sum of their values' lengths, and each value's first byte.
HITHER_READ_ONLY_FUNCTION(total) {
  hither_bytes run = hither_argument(0);
  hither_bytes *keys = hither_allocate(run.length * sizeof *keys);
  hither_value *values = hither_allocate(run.length * sizeof *values);
  int32_t *lengths = hither_allocate(run.length * sizeof *lengths);
  uint8_t *firsts = memset(hither_allocate(run.length), '-', run.length);
  for (size_t index = 0; index < run.length; index++) {
    keys[index] = hither_span(run.data + index, 1);
  }
  hither_get_many(keys, run.length, values);
  hither_get_many_into(keys, run.length, 0, firsts, 1, lengths);
  int64_t sum = 0;
  for (size_t index = 0; index < run.length; index++) {
    sum += hither_exists(values[index]) ? values[index].length : 0;
  }
  hither_reply_array(2);
  hither_reply_integer(sum);
  hither_reply_bytes(hither_span(firsts, run.length));
}

HITHER_FUNCTION(run) {
  hither_bytes *words = hither_allocate(hither_argument_count() * sizeof *words);
  for (size_t index = 0; index < hither_argument_count(); index++) {
    words[index] = hither_argument(index);
  }
  hither_reply_response(hither_command_array(words, hither_argument_count()));
}

HITHER_READ_ONLY_FUNCTION(surroundings) {
  int64_t start_ms = hither_now_ms();
  uint64_t first = hither_random();
  hither_reply_array(2);
  hither_reply_boolean(start_ms > 1700000000000 && start_ms == hither_now_ms());
  hither_reply_boolean(first != hither_random());
}

HITHER_READ_ONLY_FUNCTION(count) {
  static int64_t calls;
  hither_reply_integer(++calls);
}

// Allocates twice what an instance may hold, and returns how many mebibytes that was.
HITHER_READ_ONLY_FUNCTION(churn) {
  int64_t mebibytes = 0;
  for (; mebibytes < 128; mebibytes++) {
    void *mark = hither_mark();
    memset(hither_allocate(1U << 20U), 1, 1U << 20U);
    hither_rewind(mark);
  }
  hither_reply_integer(mebibytes);
}

HITHER_READ_ONLY_FUNCTION(say) {
  hither_log(HITHER_LOG_WARNING, hither_argument(0));
  hither_reply_ok();
}
