// What an attachment and a connection do alike.

#include "check.h"
#include <pthread.h>

#define T HITHER_TEXT
#define RUN(store, reply, ...)                                                                                         \
  hither_command(store, (hither_bytes[]){__VA_ARGS__}, sizeof((hither_bytes[]){__VA_ARGS__}) / sizeof(hither_bytes),   \
                 reply)

static void values(hither_store *store) {
  const hither_bytes binary = {"a\0b", 3};
  char value[4] = "....";
  size_t size = 9;
  CHECK(hither_get(store, binary, value, 4, &size) == HITHER_ABSENT && size == 0);
  OK(hither_put(store, binary, binary));
  CHECK(hither_contains(store, T("a")) == HITHER_ABSENT);
  FAILS(hither_get(store, binary, value, 2, &size), HITHER_TOO_SMALL, "has 3 bytes");
  CHECK(size == 3 && value[0] == '.');
  OK(hither_get(store, binary, value, 3, &size));
  CHECK(memcmp(value, "a\0b.", 4) == 0);

  hither_view *view = NULL;
  OK(hither_get_view(store, binary, &view));
  OK(hither_delete(store, binary));
  CHECK(hither_delete(store, binary) == HITHER_ABSENT);
  CHECK(hither_view_bytes(view).size == 3 && memcmp(hither_view_bytes(view).data, "a\0b", 3) == 0);
  OK(hither_view_free(view));
  CHECK(hither_get_view(store, binary, &view) == HITHER_ABSENT && view == NULL);

  const hither_bytes nothing = {NULL, 0};
  OK(hither_put(store, nothing, nothing));
  OK(hither_get(store, nothing, NULL, 0, &size));

  hither_reply *left = NULL;
  OK(hither_put_expiring(store, T("long"), T("x"), INT64_MAX));
  OK(hither_put_expiring(store, T("brief"), T("x"), 900000));
  OK(RUN(store, &left, T("PTTL"), T("brief")));
  CHECK(hither_reply_integer(left) > 0 && hither_reply_integer(left) <= 900000);
  OK(hither_reply_free(left));
}

static void fields(hither_store *store) {
  const hither_field person[] = {{T("name"), T("Ada")}, {T("born"), T("1815")}};
  const hither_bytes names[] = {T("none"), T("born")};
  hither_reply *map = NULL;
  OK(hither_put_fields(store, T("person"), person, 2));
  OK(hither_get_fields(store, T("person"), NULL, 0, &map));
  CHECK(hither_reply_type(map) == HITHER_REPLY_MAP && hither_reply_count(map) == 4);
  CHECK(strcmp(hither_reply_bytes(hither_reply_field(map, T("name"))).data, "Ada") == 0);
  CHECK(hither_reply_field(map, T("Ada")) == NULL && hither_reply_element(map, 4) == NULL);
  OK(hither_reply_free(map));

  OK(hither_get_fields(store, T("person"), names, 2, &map));
  CHECK(hither_reply_count(map) == 2 && spells(hither_reply_bytes(hither_reply_element(map, 1)), "1815"));
  OK(hither_reply_free(map));
  OK(hither_delete_fields(store, T("person"), names, 2));
  CHECK(hither_delete_fields(store, T("person"), names, 2) == HITHER_ABSENT);
  size_t size = 0;
  FAILS(hither_get(store, T("person"), NULL, 0, &size), HITHER_COMMAND_FAILED, "WRONGTYPE");
}

static void commands(hither_store *store) {
  hither_reply *reply = NULL;
  FAILS(RUN(store, &reply, T("NOSUCH")), HITHER_COMMAND_FAILED, "unknown command");
  FAILS(hither_command(store, NULL, 0, &reply), HITHER_INVALID, "at least its name");
  CHECK(RUN(store, &reply, T("SELECT"), T("1")) == HITHER_INVALID && reply == NULL);

  const hither_bytes add[] = {T("SADD"), T("set"), T("x")};
  const hither_bytes wrong[] = {T("INCR"), T("set")};
  const hither_bytes show[] = {T("SMEMBERS"), T("set")};
  const hither_bytes pop[] = {T("BLPOP"), T("empty"), T("0")};
  const hither_words batch[] = {{add, 3}, {wrong, 2}, {show, 2}, {pop, 3}};
  for (size_t count = 3; count <= 4; count++) {
    OK(hither_batch(store, batch, count, &reply));
    CHECK(hither_reply_count(reply) == count);
    CHECK(hither_reply_integer(hither_reply_element(reply, 0)) == (count == 3));
    CHECK(hither_reply_type(hither_reply_element(reply, 1)) == HITHER_REPLY_ERROR);
    CHECK(hither_reply_type(hither_reply_element(reply, 2)) == HITHER_REPLY_SET);
    CHECK(hither_reply_type(hither_reply_element(reply, 3)) == HITHER_REPLY_NIL);
    OK(hither_reply_free(reply));
  }
  OK(hither_batch(store, batch + 3, 1, NULL));
  OK(hither_batch(store, NULL, 0, NULL));

  const hither_bytes set[] = {T("SET"), T("never"), T("x")};
  const hither_words refused[] = {{set, 3}, {set, 1}};
  FAILS(hither_batch(store, refused, 2, NULL), HITHER_COMMAND_FAILED, "wrong number");
  CHECK(hither_contains(store, T("never")) == HITHER_ABSENT);
}

static void calls(hither_store *store) {
  const hither_bytes keys[] = {T("from"), T("to"), T("unwritten")};
  const hither_bytes amount = T("3");
  hither_reply *reply = NULL;
  OK(hither_put(store, keys[0], T("10")));
  OK(hither_put(store, keys[1], T("0")));
  OK(hither_fcall(store, "transfer", keys, 2, &amount, 1, &reply));
  CHECK(hither_reply_integer(reply) == 1 && holds(store, "from", "7") && holds(store, "to", "3"));
  OK(hither_reply_free(reply));
  FAILS(hither_fcall(store, "fail", keys + 2, 1, NULL, 0, NULL), HITHER_COMMAND_FAILED, "trapped");
  CHECK(hither_contains(store, keys[2]) == HITHER_ABSENT);
}

// Adds one to a count, and then returns the status in `context`.
static hither_status count(hither_store *transaction, void *context) {
  int number = 0;
  size_t size = 0;
  hither_status status = hither_get(transaction, T("count"), &number, sizeof number, &size);
  number++;
  if (status >= 0) {
    status = hither_put(transaction, T("count"), (hither_bytes){&number, sizeof number});
  }
  return status < 0 ? status : *(hither_status *)context;
}

static void *count_often(void *store) {
  hither_status commit = HITHER_OK;
  for (int i = 0; i < 100; i++) {
    OK(hither_transaction(store, count, &commit));
  }
  OK(hither_put(store, T("counted"), T("yes")));
  return NULL;
}

static hither_status read_own_writes(hither_store *transaction, void *context) {
  (void)context;
  OK(hither_put(transaction, T("own"), T("mine")));
  CHECK(holds(transaction, "own", "mine"));
  OK(hither_delete(transaction, T("counted")));
  CHECK(hither_contains(transaction, T("counted")) == HITHER_ABSENT);
  return HITHER_OK;
}

static void transactions_and_waits(hither_store *store) {
  FAILS(hither_wait(store, T("counted"), 0, NULL), HITHER_TIMED_OUT, "timed out");
  FAILS(hither_wait(store, T("counted"), 1, NULL), HITHER_TIMED_OUT, "timed out");
  pthread_t threads[3];
  for (int i = 0; i < 3; i++) {
    CHECK(pthread_create(&threads[i], NULL, count_often, store) == 0);
  }
  hither_view *view = NULL;
  OK(hither_wait(store, T("counted"), HITHER_FOREVER, &view));
  CHECK(spells(hither_view_bytes(view), "yes"));
  OK(hither_view_free(view));
  for (int i = 0; i < 3; i++) {
    CHECK(pthread_join(threads[i], NULL) == 0);
  }

  hither_status give_up = 77;
  CHECK(hither_transaction(store, count, &give_up) == 77);
  int number = 0;
  size_t size = 0;
  OK(hither_get(store, T("count"), &number, sizeof number, &size));
  CHECK(number == 300);
  OK(hither_transaction(store, read_own_writes, NULL));
  CHECK(holds(store, "own", "mine") && hither_contains(store, T("counted")) == HITHER_ABSENT);
}

int main(int argc, char **argv) {
  CHECK(argc == 4);
  hither_store *stores[2];
  OK(hither_connect(argv[2], &stores[0]));
  OK(hither_attach(argv[1], NULL, PASSWORD, 1, &stores[1]));
  for (int i = 0; i < 2; i++) {
    values(stores[i]);
    fields(stores[i]);
    commands(stores[i]);
    calls(stores[i]);
    transactions_and_waits(stores[i]);
    CHECK(hither_sync(stores[i]) != HITHER_OK && strstr(hither_last_error(), i ? "--dir" : "appendonly") != NULL);
    OK(hither_close(stores[i]));
  }
}
