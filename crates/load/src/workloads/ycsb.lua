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
