#!lua name=basics
-- The functions of `basics` that the workloads call, for Valkey and Redis. Each makes as few
-- `redis.call`s as it can, since those are most of the cost.

local function register(name, callback)
  redis.register_function{function_name = name, callback = callback, flags = {'no-writes'}}
end

register('noop', function()
  return 0
end)

register('get1', function(keys)
  return redis.call('GET', keys[1])
end)

register('aggregate', function(keys)
  local call, sub, decode = redis.call, string.sub, struct.unpack
  local list, members, sum = call('GET', keys[1]), {}, 0
  for index = 1, #list / 16 do
    members[index] = sub(list, index * 16 - 15, index * 16)
  end
  local values = call('MGET', unpack(members))
  for index = 1, #values do
    sum = sum + decode('<I4', values[index])
  end
  return sum
end)

-- On the last hop one MGET beats a STRLEN for each neighbour, although it copies their lists.
-- `unpack` fails beyond some thousands of values, so an MGET takes at most a thousand keys.
local function walk(call, sub, key, hops)
  local neighbours = call('GET', key) or ''
  local bytes = #neighbours
  if hops == 1 then
    for skipped = 0, #neighbours - 1, 4000 do
      local keys = {}
      for index = 1, math.min(#neighbours - skipped, 4000) / 4 do
        keys[index] = sub(neighbours, skipped + index * 4 - 3, skipped + index * 4)
      end
      local lists = call('MGET', unpack(keys))
      for index = 1, #lists do
        bytes = bytes + #lists[index]
      end
    end
  elseif hops > 1 then
    for start = 1, #neighbours, 4 do
      bytes = bytes + walk(call, sub, sub(neighbours, start, start + 3), hops - 1)
    end
  end
  return bytes
end

register('khop', function(_, args)
  return walk(redis.call, string.sub, struct.pack('<I4', tonumber(args[1])), tonumber(args[2])) / 4
end)

-- Lua has no 64-bit integers, so this takes time as the real `burn` does but has another result.
register('burn', function(_, args)
  local left, state = tonumber(args[1]), 1
  repeat
    state, left = state * 48271 % 2147483647, left - 1
  until left == 0
  return state
end)
