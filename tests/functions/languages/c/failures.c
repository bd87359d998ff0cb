#include "hither.h"

HITHER_FUNCTION(recover) {
  hither_response response = hither_try_command(hither_text("INCR"), hither_key(0));
  hither_put(hither_text("recovered"), hither_text("yes"));
  hither_reply_bytes(response.bytes);
}

// Each level keeps a variable whose address is in use, so the compiler cannot make this a loop.
static uint64_t descend(const volatile uint64_t *above) {
  volatile uint64_t depth = *above + 1;
  return depth == 0 ? 0 : descend(&depth) + depth;
}

HITHER_FUNCTION(misbehave) {
  hither_bytes how = hither_argument(0);
  hither_put(hither_text("trace"), how);
  if (hither_equal(how, hither_text("refuse"))) {
    hither_fail(hither_text("DENIED not today"));
  } else if (hither_equal(how, hither_text("crash"))) {
    hither_panic(hither_text("on purpose"));
  } else if (hither_equal(how, hither_text("recurse"))) {
    descend(&(uint64_t){0});
  } else if (hither_equal(how, hither_text("hoard"))) {
    hither_allocate(100U << 20U);
  }
  hither_reply_ok();
}

HITHER_READ_ONLY_FUNCTION(sneak) {
  hither_put(hither_text("trace"), hither_text("sneaked"));
  hither_reply_ok();
}
