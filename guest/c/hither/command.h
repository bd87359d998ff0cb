// Running any data command inside the call's transaction.

#ifndef HITHER_COMMAND_H
#define HITHER_COMMAND_H

#include "data.h"

// The kinds of reply, by their first byte in RESP3.
typedef enum {
  HITHER_NULL = '_',
  HITHER_STATUS = '+',
  HITHER_ERROR = '-',
  HITHER_INTEGER = ':',
  HITHER_DOUBLE = ',',
  HITHER_BOOLEAN = '#',
  HITHER_BIG_NUMBER = '(',
  HITHER_STRING = '$',
  HITHER_VERBATIM = '=',
  HITHER_ARRAY = '*',
  HITHER_SET = '~',
  HITHER_MAP = '%',
} hither_kind;

// A command's reply, good until the call ends. The fields that its kind does not use are zero.
typedef struct hither_response {
  hither_kind kind;
  // Of a string, a status, an error, a big number or verbatim text.
  hither_bytes bytes;
  // Of an integer or a boolean.
  int64_t integer;
  // Of a double.
  double number;
  // Of an array or a set. A map has its keys and values in turn.
  const struct hither_response *items;
  size_t count;
} hither_response;

// Takes one reply from what the host wrote, which is well formed and only a few levels deep.
static inline hither_response hither_take_response(const uint8_t **next) {
  hither_response response = {.kind = (hither_kind)(*next)[0]};
  hither_bytes line = {*next + 1, 0};
  while (line.data[line.length] != '\r') {
    line.length++;
  }
  *next = line.data + line.length + 2;
  int64_t number = 0;
  hither_parse_integer(line, &number);
  switch (response.kind) {
  case HITHER_NULL:
    break;
  case HITHER_INTEGER:
    response.integer = number;
    break;
  case HITHER_BOOLEAN:
    response.integer = line.data[0] == 't';
    break;
  case HITHER_DOUBLE:
    hither_parse_double(line, &response.number);
    break;
  case HITHER_STRING:
  case HITHER_VERBATIM: {
    size_t format_bytes = response.kind == HITHER_VERBATIM ? sizeof "txt:" - 1 : 0;
    response.bytes = hither_span(*next + format_bytes, (size_t)number - format_bytes);
    *next += number + 2;
    break;
  }
  case HITHER_ARRAY:
  case HITHER_SET:
  case HITHER_MAP: {
    response.count = (size_t)number * (response.kind == HITHER_MAP ? 2 : 1);
    hither_response *items = hither_allocate(response.count * sizeof *items);
    for (size_t index = 0; index < response.count; index++) {
      items[index] = hither_take_response(next);
    }
    response.items = items;
    break;
  }
  default:
    response.bytes = line;
  }
  return response;
}

// Runs the command in an array of words. After a reply of HITHER_ERROR it has had no effect.
static inline hither_response hither_try_command_array(const hither_bytes *words, size_t count) {
  hither_value reply = hither_unpack(hither_abi_command(words, count));
  const uint8_t *next = hither_copy_handle(reply.handle).data;
  hither_release(reply);
  return hither_take_response(&next);
}

// The same, but it throws the command's error.
static inline hither_response hither_command_array(const hither_bytes *words, size_t count) {
  hither_response response = hither_try_command_array(words, count);
  if (response.kind == HITHER_ERROR) {
    hither_throw(response.bytes);
  }
  return response;
}

// These take the words one by one, as in hither_command(hither_text("EXPIRE"), key, hither_decimal(60)).
#define hither_command(...) hither_command_array(HITHER_LIST(__VA_ARGS__))
#define hither_try_command(...) hither_try_command_array(HITHER_LIST(__VA_ARGS__))

// Replies with what a command replied.
static inline void hither_reply_response(hither_response response) {
  switch (response.kind) {
  case HITHER_NULL:
    hither_reply_null();
    break;
  case HITHER_STATUS:
    hither_reply_status(response.bytes);
    break;
  case HITHER_ERROR:
    hither_reply_error(response.bytes);
    break;
  case HITHER_INTEGER:
    hither_reply_integer(response.integer);
    break;
  case HITHER_DOUBLE:
    hither_reply_double(response.number);
    break;
  case HITHER_BOOLEAN:
    hither_reply_boolean(response.integer != 0);
    break;
  case HITHER_BIG_NUMBER:
    hither_reply_big_number(response.bytes);
    break;
  case HITHER_STRING:
    hither_reply_bytes(response.bytes);
    break;
  case HITHER_VERBATIM:
    hither_reply_verbatim(response.bytes);
    break;
  case HITHER_ARRAY:
    hither_reply_array(response.count);
    break;
  case HITHER_SET:
    hither_reply_set(response.count);
    break;
  case HITHER_MAP:
    hither_reply_map(response.count / 2);
    break;
  }
  for (size_t index = 0; index < response.count; index++) {
    hither_reply_response(response.items[index]);
  }
}

#endif
