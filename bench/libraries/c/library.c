// `get1` and `khop` as in examples/basics. The rate limiter is the template of `hither fn new`.

#include "hither.h"

HITHER_LIBRARY(languages);

HITHER_READ_ONLY_FUNCTION(get1) { hither_reply_value(hither_get(hither_key(0))); }

enum { ID_BYTES = 4 };

// The bytes of all the lists within `hops` of a node.
static int64_t walk(hither_bytes node, int64_t hops) {
  void *mark = hither_mark();
  hither_bytes list = hither_get_bytes(node);
  size_t count = hops > 0 ? list.length / ID_BYTES : 0;
  hither_bytes *neighbours = hither_allocate(count * sizeof *neighbours);
  for (size_t index = 0; index < count; index++) {
    neighbours[index] = hither_span(list.data + (index * ID_BYTES), ID_BYTES);
  }
  int64_t total = list.length;
  if (hops > 1) {
    for (size_t index = 0; index < count; index++) {
      total += walk(neighbours[index], hops - 1);
    }
  } else {
    // The last hop, which is most of the work, needs only the length of each list.
    int32_t *lengths = hither_allocate(count * sizeof *lengths);
    hither_get_many_into(neighbours, count, 0, NULL, 0, lengths);
    for (size_t index = 0; index < count; index++) {
      total += lengths[index] > 0 ? lengths[index] : 0;
    }
  }
  hither_rewind(mark);
  return total;
}

HITHER_READ_ONLY_FUNCTION(khop) {
  uint32_t node = (uint32_t)hither_argument_integer(0);
  hither_reply_integer(walk(hither_span(&node, ID_BYTES), hither_argument_integer(1)) / ID_BYTES);
}
