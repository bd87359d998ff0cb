package hither.ycsb;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.File;
import java.io.IOException;
import java.net.Socket;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.Vector;
import org.newsclub.net.unix.AFUNIXSocket;
import org.newsclub.net.unix.AFUNIXSocketAddress;
import redis.clients.jedis.CommandArguments;
import redis.clients.jedis.Connection;
import redis.clients.jedis.Protocol.Command;
import redis.clients.jedis.exceptions.JedisConnectionException;
import redis.clients.jedis.exceptions.JedisException;
import site.ycsb.ByteArrayByteIterator;
import site.ycsb.ByteIterator;
import site.ycsb.DBException;
import site.ycsb.Status;

/**
 * YCSB on Valkey's Unix socket, valkey.socket, to compare with. It uses the lowest layer of Jedis,
 * which converts no reply. An insert is one round trip, and a scan of any length is two.
 */
public final class ValkeyClient extends Records {
  private Connection connection;

  @Override
  public void init() throws DBException {
    File socket = new File(required("valkey.socket"));
    try {
      connection = new Connection(() -> open(socket));
      connection.connect();
    } catch (JedisException failure) {
      throw new DBException("cannot connect to " + socket, failure);
    }
  }

  @Override
  public void cleanup() {
    connection.close();
  }

  @Override
  public Status read(
      String table, String key, Set<String> fields, Map<String, ByteIterator> result) {
    try {
      String[] names = names(fields);
      askFields(record(table, key).getBytes(UTF_8), names);
      copy(connection.getOne(), names, result);
      return result.isEmpty() ? Status.NOT_FOUND : Status.OK;
    } catch (JedisException failure) {
      return failed(failure);
    }
  }

  @Override
  public Status scan(
      String table,
      String start,
      int count,
      Set<String> fields,
      Vector<HashMap<String, ByteIterator>> result) {
    try {
      connection.sendCommand(
          Command.ZRANGE,
          table,
          "[" + record(table, start),
          "+",
          "BYLEX",
          "LIMIT",
          "0",
          Integer.toString(count));
      List<byte[]> keys = connection.getBinaryMultiBulkReply();
      String[] names = names(fields);
      keys.forEach(key -> askFields(key, names));
      for (Object reply : receive(keys.size())) {
        HashMap<String, ByteIterator> row = new HashMap<>();
        copy(reply, names, row);
        result.add(row);
      }
      return keys.isEmpty() ? Status.NOT_FOUND : Status.OK;
    } catch (JedisException failure) {
      return failed(failure);
    }
  }

  @Override
  public Status update(String table, String key, Map<String, ByteIterator> values) {
    try {
      sendFields(record(table, key), values);
      connection.getOne();
      return Status.OK;
    } catch (JedisException failure) {
      return failed(failure);
    }
  }

  @Override
  public Status insert(String table, String key, Map<String, ByteIterator> values) {
    String record = record(table, key);
    try {
      sendFields(record, values);
      connection.sendCommand(Command.ZADD, table, "0", record);
      receive(2);
      return Status.OK;
    } catch (JedisException failure) {
      return failed(failure);
    }
  }

  @Override
  public Status delete(String table, String key) {
    String record = record(table, key);
    try {
      connection.sendCommand(Command.DEL, record);
      connection.sendCommand(Command.ZREM, table, record);
      return receive(2).contains(1L) ? Status.OK : Status.NOT_FOUND;
    } catch (JedisException failure) {
      return failed(failure);
    }
  }

  private static Socket open(File socket) {
    try {
      return AFUNIXSocket.connectTo(AFUNIXSocketAddress.of(socket));
    } catch (IOException failure) {
      throw new JedisConnectionException(failure);
    }
  }

  /** The replies of a pipeline, in which Jedis leaves errors in place. */
  private List<Object> receive(int count) {
    List<Object> replies = connection.getMany(count);
    for (Object reply : replies) {
      if (reply instanceof JedisException failure) {
        throw failure;
      }
    }
    return replies;
  }

  private void sendFields(String record, Map<String, ByteIterator> values) {
    CommandArguments words = new CommandArguments(Command.HSET).add(record);
    values.forEach((name, value) -> words.add(name).add(value.toArray()));
    connection.sendCommand(words);
  }

  private void askFields(byte[] record, String[] names) {
    CommandArguments words =
        new CommandArguments(names.length == 0 ? Command.HGETALL : Command.HMGET).add(record);
    for (String name : names) {
      words.add(name);
    }
    connection.sendCommand(words);
  }

  private static void copy(Object reply, String[] names, Map<String, ByteIterator> row) {
    List<?> items = (List<?>) reply;
    for (int i = 0; i < items.size(); i++) {
      String name = names.length == 0 ? new String((byte[]) items.get(i++), UTF_8) : names[i];
      if (items.get(i) instanceof byte[] value) {
        row.put(name, new ByteArrayByteIterator(value));
      }
    }
  }
}
