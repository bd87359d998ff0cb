// Buffers and views, and what becomes of them across a fork, a close and the server's death.

#include "check.h"
#include <signal.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

#define T HITHER_TEXT

static hither_buffer *filled(hither_store *store, const char *key) {
  hither_buffer *buffer = NULL;
  OK(hither_create(store, T(key), 5, &buffer));
  CHECK(hither_buffer_size(buffer) == 5 && (uintptr_t)hither_buffer_data(buffer) % 4096 == 0);
  memcpy(hither_buffer_data(buffer), "bytes", 5);
  return buffer;
}

static void expect_success_of(pid_t child) {
  int status = -1;
  CHECK(waitpid(child, &status, 0) == child && status == 0);
}

static void buffers(hither_store *store, hither_store *remote) {
  hither_buffer *buffer = filled(store, "sealed");
  CHECK(hither_contains(remote, T("sealed")) == HITHER_ABSENT);
  OK(hither_seal(buffer, NULL));
  CHECK(holds(remote, "sealed", "bytes"));

  OK(hither_buffer_free(filled(store, "dropped")));
  FAILS(hither_seal_expiring(filled(store, "dropped"), 0, NULL), HITHER_INVALID, "positive");
  FAILS(hither_seal_ephemeral(filled(store, "dropped"), NULL), HITHER_INVALID, "`view` is NULL");
  CHECK(hither_contains(store, T("dropped")) == HITHER_ABSENT);

  OK(hither_seal_expiring(filled(store, "brief"), 1, NULL));
  while (hither_contains(remote, T("brief")) == HITHER_OK) {
    usleep(1000);
  }

  hither_view *view = NULL;
  OK(hither_seal_ephemeral(filled(store, "held"), &view));
  OK(hither_contains(remote, T("held")));
  OK(hither_view_free(view));
  CHECK(hither_contains(remote, T("held")) == HITHER_ABSENT);

  FAILS(hither_create(store, T("huge"), (size_t)1 << 40, &buffer), HITHER_OUT_OF_MEMORY, "memory");
  CHECK(hither_create(store, T("huge"), SIZE_MAX, &buffer) == HITHER_OUT_OF_MEMORY && buffer == NULL);
  FAILS(hither_create(remote, T("remote"), 1, &buffer), HITHER_INVALID, "needs an attachment");
}

static void forks(hither_store *store, hither_store *remote) {
  hither_buffer *buffer = filled(store, "parent's");
  const pid_t child = fork();
  if (child == 0) {
    CHECK(hither_buffer_data(buffer) == NULL);
    FAILS(hither_seal(buffer, NULL), HITHER_INVALID, "child of fork");
    FAILS(hither_put(remote, T("child's"), T("no")), HITHER_INVALID, "child of fork");
    OK(hither_put(store, T("child's"), T("yes")));
    OK(hither_close(remote));
    OK(hither_close(store));
    _Exit(0);
  }
  expect_success_of(child);
  OK(hither_seal(buffer, NULL));
  CHECK(holds(remote, "child's", "yes") && holds(remote, "parent's", "bytes"));
}

// A server that has stopped reading makes each write fail, and that must not raise SIGPIPE.
static void broken_pipe(const char *beside) {
  struct sockaddr_un address = {.sun_family = AF_UNIX};
  char url[200];
  CHECK(snprintf(address.sun_path, sizeof address.sun_path, "%s.deaf", beside) > 0);
  CHECK(snprintf(url, sizeof url, "unix://%s", address.sun_path) > 0);
  const int listener = socket(AF_UNIX, SOCK_STREAM, 0);
  CHECK(bind(listener, (struct sockaddr *)&address, sizeof address) == 0 && listen(listener, 1) == 0);
  const pid_t child = fork();
  if (child == 0) {
    hither_store *store = NULL;
    CHECK(signal(SIGPIPE, SIG_DFL) != SIG_ERR);
    OK(hither_connect(url, &store));
    CHECK(hither_put(store, T("key"), T("value")) < 0);
    _Exit(0);
  }
  const int line = accept(listener, NULL, NULL);
  char hello[200];
  CHECK(close(listener) == 0 && read(line, hello, sizeof hello) > 0 && shutdown(line, SHUT_RD) == 0);
  CHECK(write(line, "%0\r\n", 4) == 4);
  expect_success_of(child);
  close(line);
}

int main(int argc, char **argv) {
  CHECK(argc == 4);
  broken_pipe(argv[1]);
  hither_store *store = NULL;
  hither_store *remote = NULL;
  OK(hither_attach(argv[1], "default", PASSWORD, 0, &store));
  OK(hither_connect(argv[2], &remote));
  buffers(store, remote);
  forks(store, remote);
  OK(hither_close(remote));

  hither_view *view = NULL;
  OK(hither_get_view(store, T("sealed"), &view));
  CHECK(kill((pid_t)strtol(argv[3], NULL, 10), SIGKILL) == 0);
  FAILS(hither_wait(store, T("never"), HITHER_FOREVER, NULL), HITHER_SERVER_GONE, "gone");
  OK(hither_close(store));
  CHECK(spells(hither_view_bytes(view), "bytes"));
  OK(hither_view_free(view));
}
