// The methods of `db` for hashes, lists, sets and sorted sets. Each is the command of its name.
({ command }) => {
  const run =
    (name) =>
    (...words) =>
      command(name, ...words);
  const test = (name) => (key, member) => command(name, key, member) === 1;
  const byRank = (name) => (key, start, stop) => command(name, key, start, stop, "WITHSCORES");
  const byScore =
    (name) =>
    (key, from, to, limit = -1) =>
      command(name, key, from, to, "WITHSCORES", "LIMIT", 0, limit);
  const pop = (name) => (key) => command(name, key, 1)[0] ?? null;

  const methods = {
    hset: (key, ...words) => {
      if (words.length !== 1 || typeof words[0] !== "object") return command("hset", key, ...words);
      const pairs = words[0] instanceof Map ? [...words[0]] : Object.entries(words[0]);
      return command("hset", key, ...pairs.flat());
    },
    hexists: test("hexists"),
    sismember: test("sismember"),
    ltrim: (key, start, stop) => void command("ltrim", key, start, stop),
    zrange: byRank("zrange"),
    zrevrange: byRank("zrevrange"),
    zrangebyscore: byScore("zrangebyscore"),
    zrevrangebyscore: byScore("zrevrangebyscore"),
    zpopmin: pop("zpopmin"),
    zpopmax: pop("zpopmax"),
  };
  const plain = `hget hdel hincrby hlen hgetall lpush rpush lpop rpop lindex lrange llen sadd srem smembers scard
    zadd zincrby zrem zscore zrank zcard zremrangebyscore`;
  for (const name of plain.match(/\w+/g)) methods[name] = run(name);
  return methods;
};
