#!lua name=ycsb
-- The `ycsb` library, for Valkey and Redis.

redis.register_function{
  function_name = 'ycsb_read',
  flags = {'no-writes'},
  callback = function(keys)
    return redis.call('GET', keys[1])
  end,
}

redis.register_function('ycsb_update', function(keys, args)
  redis.call('SET', keys[1], args[1])
  return 1
end)

redis.register_function('ycsb_modify', function(keys, args)
  return redis.call('SET', keys[1], args[1], 'GET')
end)

redis.register_function('ycsb_insert', function(keys, args)
  redis.call('SET', keys[2], args[1])
  redis.call('ZADD', keys[1], 0, keys[2])
  return 1
end)

redis.register_function{
  function_name = 'ycsb_scan',
  flags = {'no-writes'},
  callback = function(keys, args)
    local found = redis.call('ZRANGE', keys[1], '[' .. keys[2], '+', 'BYLEX', 'LIMIT', 0, args[1])
    return #found > 0 and redis.call('MGET', unpack(found)) or found
  end,
}
