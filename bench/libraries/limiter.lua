#!lua name=limiter
-- The usual rate limiter for Valkey and Redis, with the same commands as that in library.js.

redis.register_function('hit', function(keys, args)
  local hits, limit = redis.call('INCR', keys[1]), tonumber(args[1])
  if hits > limit then
    return redis.error_reply('LIMIT too many requests')
  end
  if hits == 1 then
    redis.call('PEXPIRE', keys[1], args[2])
  end
  return limit - hits
end)
