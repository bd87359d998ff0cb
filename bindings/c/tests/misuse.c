// Mistakes that can be told give errors that name them.

#include "check.h"
#include <pthread.h>

#define T HITHER_TEXT

static void opening(const char *socket) {
  hither_store *store = (hither_store *)&store;
  FAILS(hither_attach(NULL, NULL, NULL, 0, &store), HITHER_INVALID, "`socket_path` is NULL");
  CHECK(store == NULL);
  FAILS(hither_attach(socket, NULL, PASSWORD, 0, NULL), HITHER_INVALID, "`store` is NULL");
  FAILS(hither_attach("no such socket", NULL, NULL, 0, &store), HITHER_UNREACHABLE, "no such socket");
  FAILS(hither_attach(socket, NULL, "wrong", 0, &store), HITHER_REFUSED, "WRONGPASS");
  FAILS(hither_attach(socket, "someone", NULL, 0, &store), HITHER_INVALID, "needs a password");
  FAILS(hither_attach(socket, "\xff", PASSWORD, 0, &store), HITHER_INVALID, "UTF-8");
  FAILS(hither_attach(socket, NULL, PASSWORD, 16, &store), HITHER_INVALID, "0 to 15");
  FAILS(hither_connect(NULL, &store), HITHER_INVALID, "`url` is NULL");
  FAILS(hither_connect("127.0.0.1", &store), HITHER_INVALID, "redis://");
}

static void arguments(hither_store *store) {
  const hither_bytes missing = {NULL, 3};
  const hither_bytes endless = {"x", SIZE_MAX};
  size_t size = 0;
  FAILS(hither_put(NULL, T("k"), T("v")), HITHER_INVALID, "`store` is NULL");
  FAILS(hither_put(store, missing, T("v")), HITHER_INVALID, "`key` is NULL");
  FAILS(hither_put(store, T("k"), endless), HITHER_INVALID, "`value` cannot have a size");
  FAILS(hither_put_expiring(store, T("k"), T("v"), -1), HITHER_INVALID, "positive");
  FAILS(hither_get(store, T("k"), NULL, 1, &size), HITHER_INVALID, "`destination` is NULL");
  FAILS(hither_get(store, T("k"), NULL, 0, NULL), HITHER_INVALID, "`size` is NULL");
  FAILS(hither_get_view(store, T("k"), NULL), HITHER_INVALID, "`view` is NULL");
  FAILS(hither_wait(store, T("k"), -2, NULL), HITHER_INVALID, "negative");
  FAILS(hither_command(store, NULL, 1, NULL), HITHER_INVALID, "`words` is NULL");
  FAILS(hither_command(store, &missing, 1, NULL), HITHER_INVALID, "`words` is NULL");
  FAILS(hither_fcall(store, NULL, NULL, 0, NULL, 0, NULL), HITHER_INVALID, "`name` is NULL");
  FAILS(hither_get_fields(store, T("k"), NULL, 0, NULL), HITHER_INVALID, "`reply` is NULL");
  FAILS(hither_transaction(store, NULL, NULL), HITHER_INVALID, "`body` is NULL");
  FAILS(hither_seal(NULL, NULL), HITHER_INVALID, "`buffer` is NULL");
  CHECK(hither_contains(store, T("k")) == HITHER_ABSENT);
}

static void handles(hither_store *store) {
  CHECK((hither_close(NULL) | hither_view_free(NULL) | hither_buffer_free(NULL) | hither_reply_free(NULL)) == 0);
  CHECK(hither_view_bytes(NULL).size == 0 && hither_buffer_data(NULL) == NULL && hither_reply_count(NULL) == 0);
  FAILS(hither_view_free((hither_view *)store), HITHER_INVALID, "not a live hither_view");

  const hither_bytes words[] = {T("MGET"), T("k")};
  hither_reply *reply = NULL;
  OK(hither_command(store, words, 2, &reply));
  FAILS(hither_delete((hither_store *)reply, T("k")), HITHER_INVALID, "not a live hither_store");
  FAILS(hither_reply_free((hither_reply *)hither_reply_element(reply, 0)), HITHER_INVALID, "with the whole");
  OK(hither_reply_free(reply));
}

static void *use_from_another_thread(void *transaction) {
  CHECK(hither_last_error()[0] == '\0');
  FAILS(hither_delete(transaction, T("k")), HITHER_INVALID, "belongs to the thread");
  return NULL;
}

static hither_status misbehave(hither_store *transaction, void *store) {
  hither_buffer *buffer = NULL;
  FAILS(hither_put(store, T("k"), T("v")), HITHER_INVALID, "inside its own transaction");
  FAILS(hither_close(store), HITHER_INVALID, "inside its own transaction");
  FAILS(hither_close(transaction), HITHER_INVALID, "is not closed");
  FAILS(hither_transaction(transaction, misbehave, store), HITHER_INVALID, "cannot start another");
  FAILS(hither_wait(transaction, T("k"), 0, NULL), HITHER_INVALID, "cannot wait");
  FAILS(hither_create(transaction, T("k"), 1, &buffer), HITHER_INVALID, "cannot create");
  pthread_t thread = 0;
  CHECK(pthread_create(&thread, NULL, use_from_another_thread, transaction) == 0 && pthread_join(thread, NULL) == 0);
  return hither_put(transaction, T("after"), T("still works"));
}

int main(int argc, char **argv) {
  CHECK(argc == 4);
  opening(argv[1]);
  hither_store *stores[2];
  OK(hither_connect(argv[2], &stores[0]));
  OK(hither_attach(argv[1], NULL, PASSWORD, 1, &stores[1]));
  for (int i = 0; i < 2; i++) {
    arguments(stores[i]);
    handles(stores[i]);
    OK(hither_transaction(stores[i], misbehave, stores[i]));
    CHECK(holds(stores[i], "after", "still works"));
    OK(hither_close(stores[i]));
  }
}
