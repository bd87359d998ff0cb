#include "hither.h"

HITHER_LIBRARY(my_library);

// Takes a counter's key, a limit and a window in milliseconds. Allows that many hits in each
// window, and returns how many are left.
HITHER_FUNCTION(hit) {
  hither_bytes counter = hither_key(0);
  int64_t limit = hither_argument_integer(0);
  int64_t window_ms = hither_argument_integer(1);

  hither_value value = hither_get(counter);
  int64_t hits = hither_to_integer(value, 0);
  if (hits >= limit) {
    hither_fail(hither_text("LIMIT too many requests"));
    return;
  }
  int64_t deadline_ms = hither_exists(value) ? hither_deadline_ms(value) : hither_now_ms() + window_ms;
  hither_put_until(counter, hither_decimal(hits + 1), deadline_ms);
  hither_reply_integer(limit - hits - 1);
}
