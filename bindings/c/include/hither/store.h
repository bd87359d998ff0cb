// Hither for C: attach to a server's shared memory, or connect to it.
//
// A function that can fail returns a status. A negative one is an error, which hither_last_error()
// describes. A handle that such a function was to give is then NULL. Pointers may be NULL only where
// that is said, and none is kept after the call. A store, a view and a reply may be shared between
// threads, until it is closed or freed.

#ifndef HITHER_STORE_H
#define HITHER_STORE_H

// cbindgen writes this file from bindings/c/src.

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

// The bytes of a string that ends with a NUL, without the NUL. It evaluates its argument twice.
#ifdef __cplusplus
#define HITHER_TEXT(text) (hither_bytes{(text), strlen(text)})
#else
#define HITHER_TEXT(text) ((hither_bytes){(text), strlen(text)})
#endif

// A timeout that never ends.
#define HITHER_FOREVER -1

// Writable shared memory, aligned to a page, that nobody sees until it is sealed.
typedef struct hither_buffer hither_buffer;

// A reply, or a part of one that lasts as long as the whole. The functions that read one take NULL
// for a nil reply, and give 0 or nothing for a reply of another type.
typedef struct hither_reply hither_reply;

// A tenant's keys: an attachment, a connection, or the handle that a transaction's body is given.
typedef struct hither_store hither_store;

// A value that stays as it is until the view is freed, whatever happens to its key, its store or the
// server. It lies in read-only shared memory, but is a copy on a connection and in a transaction.
typedef struct hither_view hither_view;

// How a call ended. Later versions may add negative values.
typedef int32_t hither_status;

// A key, a value or a word of a command. `data` may be NULL if `size` is 0.
typedef struct hither_bytes {
  // Where they start.
  const void *data;
  // How many there are.
  size_t size;
} hither_bytes;

// One command of a batch.
typedef struct hither_words {
  // Its name, then its arguments.
  const struct hither_bytes *words;
  // How many words there are.
  size_t count;
} hither_words;

// One field of a hash.
typedef struct hither_field {
  // Its name.
  struct hither_bytes name;
  // Its value.
  struct hither_bytes value;
} hither_field;

// The type of a reply.
typedef int32_t hither_type;

// The body of a transaction. It works through `transaction`, which lasts until it returns. HITHER_OK
// commits, and any other value writes nothing. It must return: no longjmp, and no C++ exception.
typedef hither_status (*hither_body)(struct hither_store *transaction, void *context);

// Nothing.
#define HITHER_REPLY_NIL 0

// Any bytes, or a status such as "OK".
#define HITHER_REPLY_STRING 1

// A signed number of 64 bits.
#define HITHER_REPLY_INTEGER 2

// A floating-point number.
#define HITHER_REPLY_DOUBLE 3

// True or false, read as the integer 1 or 0.
#define HITHER_REPLY_BOOLEAN 4

// Elements in order.
#define HITHER_REPLY_ARRAY 5

// Elements in no particular order.
#define HITHER_REPLY_SET 6

// Elements that are names and values in turn.
#define HITHER_REPLY_MAP 7

// An error inside another reply, read as a string.
#define HITHER_REPLY_ERROR 8

// It worked.
#define HITHER_OK 0

// There is no such key.
#define HITHER_ABSENT 1

// An argument cannot be used, or this handle cannot do that.
#define HITHER_INVALID -1

// No server answers, and nothing was sent.
#define HITHER_UNREACHABLE -2

// The server refused the login or the attachment.
#define HITHER_REFUSED -3

// The server of this attachment has stopped. Views stay readable.
#define HITHER_SERVER_GONE -4

// The tenant is full, or has too many views and buffers.
#define HITHER_OUT_OF_MEMORY -5

// The key did not appear in time.
#define HITHER_TIMED_OUT -6

// A command or a function failed. The message is its error reply, such as "WRONGTYPE ...".
#define HITHER_COMMAND_FAILED -7

// Another attached process has held the writer lock for seconds.
#define HITHER_BUSY -8

// The request was cut off, and may or may not have taken effect.
#define HITHER_OUTCOME_UNKNOWN -9

// The tenant's memory has been overwritten.
#define HITHER_CORRUPT -10

// This attempt at a transaction cannot go on. Return from the body, which is then run again.
#define HITHER_RETRY -11

// A system call failed.
#define HITHER_SYSTEM -12

// A bug in Hither.
#define HITHER_INTERNAL -13

// The value does not fit the space that was given.
#define HITHER_TOO_SMALL -14

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// Gives a buffer that is to become the value of `key`. It starts with whatever the tenant last kept
// there. It needs an attachment.
hither_status hither_create(struct hither_store *store,
                            struct hither_bytes key,
                            size_t size,
                            struct hither_buffer **buffer);

// The buffer's memory, until it is sealed or freed. It is NULL if `buffer` is, and in a child of fork.
void *hither_buffer_data(struct hither_buffer *buffer);

// The size of that memory.
size_t hither_buffer_size(const struct hither_buffer *buffer);

// Makes the buffer its key's value, and gives a view of that unless `view` is NULL. Like the other two
// ways to seal, it frees the buffer whether or not it succeeds.
hither_status hither_seal(struct hither_buffer *buffer, struct hither_view **view);

// The same, for a key that expires.
hither_status hither_seal_expiring(struct hither_buffer *buffer, int64_t ttl_ms, struct hither_view **view);

// The same, for a key that goes when the last view of this value is freed or its process dies.
// `view` must not be NULL.
hither_status hither_seal_ephemeral(struct hither_buffer *buffer, struct hither_view **view);

// Frees a buffer without sealing it. `buffer` may be NULL.
hither_status hither_buffer_free(struct hither_buffer *buffer);

// Runs one command, and gives its reply unless `reply` is NULL. An attachment runs only data commands.
hither_status hither_command(struct hither_store *store,
                             const struct hither_bytes *words,
                             size_t count,
                             struct hither_reply **reply);

// Runs commands atomically, as MULTI and EXEC do, and gives an array of their replies unless `reply` is
// NULL. One that fails has a reply of type HITHER_REPLY_ERROR, and the others still take effect.
hither_status hither_batch(struct hither_store *store,
                           const struct hither_words *commands,
                           size_t count,
                           struct hither_reply **reply);

// Calls a function, as FCALL does, and gives its reply unless `reply` is NULL.
hither_status hither_fcall(struct hither_store *store,
                           const char *name,
                           const struct hither_bytes *keys,
                           size_t key_count,
                           const struct hither_bytes *args,
                           size_t arg_count,
                           struct hither_reply **reply);

// Sets one or more fields of the hash at `key`, and leaves its others.
hither_status hither_put_fields(struct hither_store *store,
                                struct hither_bytes key,
                                const struct hither_field *fields,
                                size_t count);

// Gives a map of those of the named fields that exist, or of all fields if `count` is 0.
hither_status hither_get_fields(struct hither_store *store,
                                struct hither_bytes key,
                                const struct hither_bytes *names,
                                size_t count,
                                struct hither_reply **reply);

// Removes one or more fields. It returns HITHER_ABSENT if none of them existed.
hither_status hither_delete_fields(struct hither_store *store,
                                   struct hither_bytes key,
                                   const struct hither_bytes *names,
                                   size_t count);

// Sets `key` to a copy of `value`.
hither_status hither_put(struct hither_store *store, struct hither_bytes key, struct hither_bytes value);

// The same, for a key that expires.
hither_status hither_put_expiring(struct hither_store *store,
                                  struct hither_bytes key,
                                  struct hither_bytes value,
                                  int64_t ttl_ms);

// Copies the value of `key` to `destination`, and sets `*size` to its size. If that is more than
// `capacity` it copies nothing, and returns HITHER_TOO_SMALL. It returns HITHER_ABSENT if there is no value.
hither_status hither_get(struct hither_store *store,
                         struct hither_bytes key,
                         void *destination,
                         size_t capacity,
                         size_t *size);

// Returns HITHER_OK if `key` exists, and HITHER_ABSENT if not.
hither_status hither_contains(struct hither_store *store, struct hither_bytes key);

// Removes `key`. It returns HITHER_ABSENT if there was none.
hither_status hither_delete(struct hither_store *store, struct hither_bytes key);

// Waits until the writes so far are on the server's disk. It fails if the server has no `--dir`.
hither_status hither_sync(struct hither_store *store);

// The reply's type.
hither_type hither_reply_type(const struct hither_reply *reply);

// The bytes of a string or an error. A NUL follows them, and is not counted.
struct hither_bytes hither_reply_bytes(const struct hither_reply *reply);

// The value of an integer or a boolean.
int64_t hither_reply_integer(const struct hither_reply *reply);

// The value of a double, or the nearest to that of an integer.
double hither_reply_double(const struct hither_reply *reply);

// The number of elements. A map has two for each entry.
size_t hither_reply_count(const struct hither_reply *reply);

// One element, or NULL past the last.
const struct hither_reply *hither_reply_element(const struct hither_reply *reply, size_t index);

// The value under `name` in a map, or NULL if there is none.
const struct hither_reply *hither_reply_field(const struct hither_reply *reply, struct hither_bytes name);

// Frees a whole reply. `reply` may be NULL.
hither_status hither_reply_free(struct hither_reply *reply);

// Describes this thread's latest error. It is never NULL, and lasts until the thread's next error.
const char *hither_last_error(void);

// The library's version, such as "0.1.0".
const char *hither_version(void);

// Attaches to the server on this Unix socket, in one of the tenant's numbered keyspaces.
// `user` may be NULL for "default", and `password` too if the server has none.
hither_status hither_attach(const char *socket_path,
                            const char *user,
                            const char *password,
                            uint32_t keyspace,
                            struct hither_store **store);

// Connects to a redis://, rediss:// or unix:// URL, which also holds the login and any options.
hither_status hither_connect(const char *url, struct hither_store **store);

// Frees a store, which no thread may be using. Its views and buffers stay valid. `store` may be NULL.
hither_status hither_close(struct hither_store *store);

// Runs `body` atomically, again after each conflict, and returns what it returned last.
// `context` is passed on, and may be NULL.
hither_status hither_transaction(struct hither_store *store, hither_body body, void *context);

// Gives a view of the value of `key`, or returns HITHER_ABSENT.
hither_status hither_get_view(struct hither_store *store, struct hither_bytes key, struct hither_view **view);

// Sleeps until `key` exists, and gives a view of its value unless `view` is NULL. Signals do not end it.
hither_status hither_wait(struct hither_store *store,
                          struct hither_bytes key,
                          int64_t timeout_ms,
                          struct hither_view **view);

// The view's bytes. There are none if `view` is NULL.
struct hither_bytes hither_view_bytes(const struct hither_view *view);

// Frees a view. `view` may be NULL.
hither_status hither_view_free(struct hither_view *view);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* HITHER_STORE_H */
