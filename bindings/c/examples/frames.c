#include <hither/store.h>
#include <stdio.h>
#include <stdlib.h>

static void check(hither_status status) {
  if (status < 0) {
    (void)fprintf(stderr, "%s\n", hither_last_error());
    exit(1);
  }
}

int main(int argc, char **argv) {
  hither_store *store = NULL;
  check(hither_attach(argc > 1 ? argv[1] : "/tmp/hither.sock", NULL, NULL, 0, &store));

  hither_buffer *buffer = NULL;
  check(hither_create(store, HITHER_TEXT("frame"), (size_t)1920 * 1080, &buffer));
  memset(hither_buffer_data(buffer), 1, hither_buffer_size(buffer));
  check(hither_seal(buffer, NULL));

  // Another process would read it in the same way, with no copy.
  hither_view *view = NULL;
  check(hither_wait(store, HITHER_TEXT("frame"), 10000, &view));
  const hither_bytes frame = hither_view_bytes(view);
  long sum = 0;
  for (size_t i = 0; i < frame.size; i++) {
    sum += ((const unsigned char *)frame.data)[i];
  }
  hither_view_free(view);

  hither_reply *count = NULL;
  const hither_bytes words[] = {HITHER_TEXT("INCR"), HITHER_TEXT("frames")};
  check(hither_command(store, words, 2, &count));
  printf("The sum is %ld. Frames so far: %lld\n", sum, (long long)hither_reply_integer(count));
  hither_reply_free(count);
  hither_close(store);
}
