// The common commands on hashes, lists, sets and sorted sets. hither_command runs the others.
//
// Each is the command of its name, and throws that command's error, as on a key of another kind.
// Positions are inclusive, and negative ones count from the end. Where there is no such field or
// element, the `data` of the result is NULL.

#ifndef HITHER_COLLECTIONS_H
#define HITHER_COLLECTIONS_H

#include "command.h"

#define HITHER_RUN(name, ...) hither_command(hither_text(#name), __VA_ARGS__)

static inline hither_bytes hither_hget(hither_bytes key, hither_bytes field) {
  return HITHER_RUN(HGET, key, field).bytes;
}

// Returns whether the field is new.
static inline bool hither_hset(hither_bytes key, hither_bytes field, hither_bytes value) {
  return HITHER_RUN(HSET, key, field, value).integer != 0;
}

// Returns whether the field existed.
static inline bool hither_hdel(hither_bytes key, hither_bytes field) {
  return HITHER_RUN(HDEL, key, field).integer != 0;
}

// Returns the sum.
static inline int64_t hither_hincrby(hither_bytes key, hither_bytes field, int64_t amount) {
  return HITHER_RUN(HINCRBY, key, field, hither_decimal(amount)).integer;
}

static inline int64_t hither_hlen(hither_bytes key) { return HITHER_RUN(HLEN, key).integer; }

// Its items are the fields and their values in turn.
static inline hither_response hither_hgetall(hither_bytes key) { return HITHER_RUN(HGETALL, key); }

// Each push returns the list's new length.
static inline int64_t hither_lpush(hither_bytes key, hither_bytes element) {
  return HITHER_RUN(LPUSH, key, element).integer;
}

static inline int64_t hither_rpush(hither_bytes key, hither_bytes element) {
  return HITHER_RUN(RPUSH, key, element).integer;
}

static inline hither_bytes hither_lpop(hither_bytes key) { return HITHER_RUN(LPOP, key).bytes; }

static inline hither_bytes hither_rpop(hither_bytes key) { return HITHER_RUN(RPOP, key).bytes; }

static inline hither_response hither_lrange(hither_bytes key, int64_t start, int64_t stop) {
  return HITHER_RUN(LRANGE, key, hither_decimal(start), hither_decimal(stop));
}

static inline int64_t hither_llen(hither_bytes key) { return HITHER_RUN(LLEN, key).integer; }

// Returns whether the member is new.
static inline bool hither_sadd(hither_bytes key, hither_bytes member) {
  return HITHER_RUN(SADD, key, member).integer != 0;
}

// Returns whether it was a member.
static inline bool hither_srem(hither_bytes key, hither_bytes member) {
  return HITHER_RUN(SREM, key, member).integer != 0;
}

static inline bool hither_sismember(hither_bytes key, hither_bytes member) {
  return HITHER_RUN(SISMEMBER, key, member).integer != 0;
}

static inline hither_response hither_smembers(hither_bytes key) { return HITHER_RUN(SMEMBERS, key); }

static inline int64_t hither_scard(hither_bytes key) { return HITHER_RUN(SCARD, key).integer; }

// Returns whether the member is new.
static inline bool hither_zadd(hither_bytes key, double score, hither_bytes member) {
  return HITHER_RUN(ZADD, key, hither_decimal_double(score), member).integer != 0;
}

// Returns the new score.
static inline double hither_zincrby(hither_bytes key, double amount, hither_bytes member) {
  return HITHER_RUN(ZINCRBY, key, hither_decimal_double(amount), member).number;
}

// Returns whether it was a member.
static inline bool hither_zrem(hither_bytes key, hither_bytes member) {
  return HITHER_RUN(ZREM, key, member).integer != 0;
}

// NaN if it is not a member.
static inline double hither_zscore(hither_bytes key, hither_bytes member) {
  hither_response score = HITHER_RUN(ZSCORE, key, member);
  return score.kind == HITHER_DOUBLE ? score.number : __builtin_nan("");
}

static inline int64_t hither_zcard(hither_bytes key) { return HITHER_RUN(ZCARD, key).integer; }

// Each item has two of its own: a member and its score.
static inline hither_response hither_zrange(hither_bytes key, int64_t start, int64_t stop) {
  return HITHER_RUN(ZRANGE, key, hither_decimal(start), hither_decimal(stop), hither_text("WITHSCORES"));
}

#undef HITHER_RUN

#endif
