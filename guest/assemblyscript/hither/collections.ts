// The methods of `db` for the common commands on hashes, lists, sets and sorted sets.
//
// Each is the command of its name, and throws that command's error, as on a key of another kind.
// Positions are inclusive, and negative ones count from the end. They take anything that can be a
// value, and give text: for other bytes, use `db.command`.

import { Command } from "./command";
import { Response } from "./response";

function on<K>(name: string, key: K): Command {
  return new Command().add(name).add(key);
}

function textOrNull(response: Response): string | null {
  return response.isNull ? null : response.toString();
}

function texts(response: Response): string[] {
  return response.items.map<string>((item) => item.toString());
}

/** A member of a sorted set. */
export class Scored {
  constructor(
    readonly member: string,
    readonly score: f64,
  ) {}
}

export class Collections {
  hget<K, F>(key: K, field: F): string | null {
    return textOrNull(on("HGET", key).add(field).run());
  }

  /** Returns whether the field is new. */
  hset<K, F, V>(key: K, field: F, value: V): bool {
    return on("HSET", key).add(field).add(value).run().integer != 0;
  }

  /** Returns whether the field existed. */
  hdel<K, F>(key: K, field: F): bool {
    return on("HDEL", key).add(field).run().integer != 0;
  }

  /** Returns the sum. */
  hincrby<K, F>(key: K, field: F, amount: i64): i64 {
    return on("HINCRBY", key).add(field).add(amount).run().integer;
  }

  hlen<K>(key: K): i64 {
    return on("HLEN", key).run().integer;
  }

  hgetall<K>(key: K): Map<string, string> {
    const words = texts(on("HGETALL", key).run());
    const fields = new Map<string, string>();
    for (let index = 0; index < words.length; index += 2) fields.set(words[index], words[index + 1]);
    return fields;
  }

  /** Returns the list's new length. */
  lpush<K, E>(key: K, element: E): i64 {
    return on("LPUSH", key).add(element).run().integer;
  }

  /** Returns the list's new length. */
  rpush<K, E>(key: K, element: E): i64 {
    return on("RPUSH", key).add(element).run().integer;
  }

  lpop<K>(key: K): string | null {
    return textOrNull(on("LPOP", key).run());
  }

  rpop<K>(key: K): string | null {
    return textOrNull(on("RPOP", key).run());
  }

  lrange<K>(key: K, start: i64, stop: i64): string[] {
    return texts(on("LRANGE", key).add(start).add(stop).run());
  }

  llen<K>(key: K): i64 {
    return on("LLEN", key).run().integer;
  }

  /** Returns whether the member is new. */
  sadd<K, M>(key: K, member: M): bool {
    return on("SADD", key).add(member).run().integer != 0;
  }

  /** Returns whether it was a member. */
  srem<K, M>(key: K, member: M): bool {
    return on("SREM", key).add(member).run().integer != 0;
  }

  sismember<K, M>(key: K, member: M): bool {
    return on("SISMEMBER", key).add(member).run().integer != 0;
  }

  smembers<K>(key: K): string[] {
    return texts(on("SMEMBERS", key).run());
  }

  scard<K>(key: K): i64 {
    return on("SCARD", key).run().integer;
  }

  /** Returns whether the member is new. */
  zadd<K, M>(key: K, score: f64, member: M): bool {
    return on("ZADD", key).add(score).add(member).run().integer != 0;
  }

  /** Returns the new score. */
  zincrby<K, M>(key: K, amount: f64, member: M): f64 {
    return on("ZINCRBY", key).add(amount).add(member).run().number;
  }

  /** Returns whether it was a member. */
  zrem<K, M>(key: K, member: M): bool {
    return on("ZREM", key).add(member).run().integer != 0;
  }

  /** NaN if it is not a member. */
  zscore<K, M>(key: K, member: M): f64 {
    const score = on("ZSCORE", key).add(member).run();
    return score.isNull ? NaN : score.number;
  }

  zcard<K>(key: K): i64 {
    return on("ZCARD", key).run().integer;
  }

  zrange<K>(key: K, start: i64, stop: i64): Scored[] {
    const pairs = on("ZRANGE", key).add(start).add(stop).add("WITHSCORES").run().items;
    return pairs.map<Scored>((pair) => new Scored(pair.items[0].toString(), pair.items[1].number));
  }
}
