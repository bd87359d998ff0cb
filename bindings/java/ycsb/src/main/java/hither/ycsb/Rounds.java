package hither.ycsb;

import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.io.Reader;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Properties;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import org.apache.htrace.core.HTraceConfiguration;
import org.apache.htrace.core.Tracer;
import site.ycsb.ClientThread;
import site.ycsb.DB;
import site.ycsb.DBFactory;
import site.ycsb.Workload;
import site.ycsb.measurements.Measurements;
import site.ycsb.measurements.exporter.MeasurementsExporter;
import site.ycsb.workloads.CoreWorkload;

/**
 * Runs YCSB's own threads, workloads and measurements many times in one JVM, for the benchmarks.
 * YCSB's main class runs them once, for whole seconds, and so mostly measures the compiler in a
 * short run.
 *
 * <p>The arguments are properties, as {@code NAME=VALUE}. Each line of input is {@code RECORDS
 * THREADS MICROSECONDS FILE}, where 0 microseconds load the records. Each line of output is
 * operations a second.
 */
public final class Rounds {
  private static final Tracer TRACER =
      new Tracer.Builder("YCSB").conf(HTraceConfiguration.EMPTY).build();

  private Rounds() {}

  /** Ends with its input, or with an exception at the first operation that fails. */
  public static void main(String[] args) throws Exception {
    Properties given = new Properties();
    for (String arg : args) {
      given.setProperty(arg.split("=", 2)[0], arg.split("=", 2)[1]);
    }
    Measurements.setProperties(given);
    BufferedReader input =
        new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
    for (String line; (line = input.readLine()) != null; ) {
      String[] words = line.split(" ", 4);
      Properties properties = new Properties();
      try (Reader file = Files.newBufferedReader(Path.of(words[3]))) {
        properties.load(file);
      }
      properties.putAll(given);
      properties.setProperty("recordcount", words[0]);
      double rate = run(properties, Integer.parseInt(words[1]), Long.parseLong(words[2]));
      Measurements.getMeasurements().exportMeasurements(new FailureCheck());
      System.out.println(rate);
    }
  }

  private static double run(Properties properties, int threads, long micros) throws Exception {
    Workload workload = new CoreWorkload();
    workload.init(properties);
    boolean loads = micros == 0;
    int operations = loads ? Integer.parseInt(properties.getProperty("recordcount")) / threads : 0;
    CountDownLatch finished = new CountDownLatch(threads);
    List<ClientThread> clients = new ArrayList<>();
    for (int i = 0; i < threads; i++) {
      DB db = DBFactory.newDB(properties.getProperty("db"), properties, TRACER);
      clients.add(new ClientThread(db, !loads, workload, properties, operations, -1, finished));
    }

    long started = System.nanoTime();
    List<Thread> running = clients.stream().map(Thread::new).toList();
    running.forEach(Thread::start);
    if (!loads) {
      do {
        TimeUnit.MICROSECONDS.sleep(micros);
      } while (done(clients) == 0 && running.get(0).isAlive());
      workload.requestStop();
    }
    for (Thread thread : running) {
      thread.join();
    }
    if (finished.getCount() > 0) {
      throw new IllegalStateException("a client could not start");
    }
    return done(clients) * 1e9 / (System.nanoTime() - started);
  }

  private static long done(List<ClientThread> clients) {
    return clients.stream().mapToLong(ClientThread::getOpsDone).sum();
  }

  /** Looks through YCSB's report for any status but OK. */
  private static final class FailureCheck implements MeasurementsExporter {
    @Override
    public void write(String operation, String measurement, int count) {
      if (measurement.startsWith("Return=") && !measurement.equals("Return=OK")) {
        throw new IllegalStateException(count + " of " + operation + " had " + measurement);
      }
    }

    @Override
    public void write(String operation, String measurement, long count) {
      write(operation, measurement, (int) count);
    }

    @Override
    public void write(String operation, String measurement, double figure) {}

    @Override
    public void close() {}
  }
}
