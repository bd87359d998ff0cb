import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import redis.clients.jedis.JedisPubSub;
import redis.clients.jedis.RedisClient;
import redis.clients.jedis.exceptions.JedisDataException;
import redis.clients.jedis.params.SetParams;
import redis.clients.jedis.resps.Tuple;

/** What a user of Jedis does first, with default settings: PORT LIBRARY. */
public class Workload {
  public static void main(String[] arguments) throws Exception {
    try (var client = RedisClient.create("127.0.0.1", Integer.parseInt(arguments[0]))) {
      useStrings(client);
      useFunctions(client, Files.readAllBytes(Path.of(arguments[1])));
      useCollections(client);
      waitForAJob(client);
      publishAndSubscribe(client);
    }
  }

  static void check(Object got, Object expected) {
    if (!Objects.equals(got, expected)) {
      throw new AssertionError("expected " + expected + ", got " + got);
    }
  }

  static void useStrings(RedisClient client) {
    check(client.set("alice", "100", SetParams.setParams().ex(600)), "OK");
    check(client.mget("alice", "bob"), Arrays.asList("100", null));
    try (var transaction = client.multi()) {
      transaction.incr("count");
      transaction.incr("count");
      check(transaction.exec(), List.of(1L, 2L));
    }
  }

  static void useFunctions(RedisClient client, byte[] library) {
    check(client.functionLoad(library), "basics");
    check(client.fcall("transfer", List.of("alice", "bob"), List.of("30")), 1L);
    check(client.fcallReadonly("get1", List.of("bob"), List.of()), "30");
    try {
      client.fcall("fail", List.of("bob"), List.of());
      throw new AssertionError("a function that traps gave no error");
    } catch (JedisDataException trapped) {
      check(client.get("bob"), "30");
    }
  }

  static void useCollections(RedisClient client) {
    check(client.hset("user", Map.of("name", "Ada", "visits", "1")), 2L);
    check(client.hincrBy("user", "visits", 2), 3L);
    check(client.hgetAll("user"), Map.of("name", "Ada", "visits", "3"));
    check(client.sadd("tags", "a", "b", "a"), 2L);
    check(client.smembers("tags"), Set.of("a", "b"));
    check(client.zadd("scores", Map.of("low", 1.5, "high", 20.0)), 2L);
    check(
        client.zrangeWithScores("scores", 0, -1),
        List.of(new Tuple("low", 1.5), new Tuple("high", 20.0)));
    check(client.rpush("letters", "a", "b", "c"), 3L);
    try (var pipeline = client.pipelined()) {
      var first = pipeline.lpop("letters");
      var rest = pipeline.lrange("letters", 0, -1);
      pipeline.sync();
      check(List.of(first.get(), rest.get()), List.of("a", List.of("b", "c")));
    }
  }

  static void waitForAJob(RedisClient client) throws Exception {
    check(client.blpop(0.01, "jobs"), null);
    var popped = CompletableFuture.supplyAsync(() -> client.blpop(0, "jobs"));
    while (!client.info("clients").contains("blocked_clients:1") && !popped.isDone()) {
      Thread.sleep(10);
    }
    client.rpush("jobs", "first");
    check(popped.get(), List.of("jobs", "first"));
  }

  static void publishAndSubscribe(RedisClient client) {
    var heard = new ArrayList<String>();
    var listener =
        new JedisPubSub() {
          @Override
          public void onSubscribe(String channel, int count) {
            check(client.publish(channel, "hello"), 1L);
          }

          @Override
          public void onMessage(String channel, String message) {
            heard.add(channel + ": " + message);
            unsubscribe();
          }
        };
    client.subscribe(listener, "news");
    check(heard, List.of("news: hello"));
  }
}
