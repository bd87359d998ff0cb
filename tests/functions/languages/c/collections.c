#include "hither.h"

HITHER_FUNCTION(hashes) {
  hither_bytes key = hither_key(0);
  hither_reply_array(7);
  hither_reply_boolean(hither_hset(key, hither_text("f"), hither_text("v")));
  hither_reply_integer(hither_hincrby(key, hither_text("n"), 9007199254740993));
  hither_reply_bytes(hither_hget(key, hither_text("f")));
  hither_reply_bytes(hither_hget(key, hither_text("none")));
  hither_reply_integer(hither_hlen(key));
  hither_reply_boolean(hither_hdel(key, hither_text("f")));
  hither_reply_response(hither_hgetall(key));
}

HITHER_FUNCTION(lists) {
  hither_bytes key = hither_key(0);
  hither_reply_array(6);
  hither_reply_bytes(hither_lpop(key));
  hither_reply_integer(hither_rpush(key, hither_text("b")));
  hither_reply_integer(hither_lpush(key, hither_text("a")));
  hither_reply_response(hither_lrange(key, 0, -1));
  hither_reply_bytes(hither_rpop(key));
  hither_reply_integer(hither_llen(key));
}

HITHER_FUNCTION(sets) {
  hither_bytes key = hither_key(0);
  hither_reply_array(6);
  hither_reply_boolean(hither_sadd(key, hither_text("a")));
  hither_reply_boolean(hither_sismember(key, hither_text("old")));
  hither_reply_boolean(hither_srem(key, hither_text("old")));
  hither_reply_boolean(hither_sismember(key, hither_text("old")));
  hither_response members = hither_smembers(key);
  members.kind = HITHER_ARRAY;
  hither_reply_response(members);
  hither_reply_integer(hither_scard(key));
}

static void reply_score(double score) {
  if (__builtin_isnan(score)) {
    hither_reply_null();
  } else {
    hither_reply_double(score);
  }
}

HITHER_FUNCTION(scores) {
  hither_bytes key = hither_key(0);
  hither_reply_array(7);
  hither_reply_boolean(hither_zadd(key, 0.1, hither_text("a")));
  reply_score(hither_zincrby(key, 0.2, hither_text("a")));
  hither_reply_boolean(hither_zrem(key, hither_text("old")));
  reply_score(hither_zscore(key, hither_text("old")));
  reply_score(hither_zscore(key, hither_text("a")));
  hither_reply_response(hither_zrange(key, 0, 0));
  hither_reply_integer(hither_zcard(key));
}
