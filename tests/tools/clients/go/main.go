// What a user of go-redis does first, with default settings: PORT LIBRARY.
package main

import (
	"context"
	"errors"
	"log"
	"os"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"
)

var ctx = context.Background()

func must[T any](value T, err error) T {
	if err != nil {
		log.Panic(err)
	}
	return value
}

func check[T any](got, expected T) {
	if !reflect.DeepEqual(got, expected) {
		log.Panicf("expected %#v, got %#v", expected, got)
	}
}

func main() {
	client := redis.NewClient(&redis.Options{Addr: "127.0.0.1:" + os.Args[1]})
	useStrings(client)
	useFunctions(client, must(os.ReadFile(os.Args[2])))
	useCollections(client)
	waitForAJob(client)
	publishAndSubscribe(client)
}

func useStrings(client *redis.Client) {
	check(must(client.Set(ctx, "alice", 100, 10*time.Minute).Result()), "OK")
	check(must(client.MGet(ctx, "alice", "bob").Result()), []any{"100", nil})
	transaction := client.TxPipeline()
	first, second := transaction.Incr(ctx, "count"), transaction.Incr(ctx, "count")
	must(transaction.Exec(ctx))
	check([]int64{first.Val(), second.Val()}, []int64{1, 2})
}

func useFunctions(client *redis.Client, library []byte) {
	check(must(client.FunctionLoad(ctx, string(library)).Result()), "basics")
	check(must(client.FCall(ctx, "transfer", []string{"alice", "bob"}, 30).Int()), 1)
	check(must(client.FCallRO(ctx, "get1", []string{"bob"}).Text()), "30")
	check(client.FCall(ctx, "fail", []string{"bob"}).Err() != nil, true)
}

func useCollections(client *redis.Client) {
	check(must(client.HSet(ctx, "user", "name", "Ada", "visits", 1).Result()), 2)
	check(must(client.HIncrBy(ctx, "user", "visits", 2).Result()), 3)
	check(must(client.HGetAll(ctx, "user").Result()), map[string]string{"name": "Ada", "visits": "3"})
	check(must(client.SAdd(ctx, "tags", "a", "b", "a").Result()), 2)
	check(slices.Sorted(slices.Values(must(client.SMembers(ctx, "tags").Result()))), []string{"a", "b"})
	scores := []redis.Z{{Member: "low", Score: 1.5}, {Member: "high", Score: 20}}
	check(must(client.ZAdd(ctx, "scores", scores...).Result()), 2)
	check(must(client.ZRangeWithScores(ctx, "scores", 0, -1).Result()), scores)
	check(must(client.RPush(ctx, "letters", "a", "b", "c").Result()), 3)
	pipeline := client.Pipeline()
	first, rest := pipeline.LPop(ctx, "letters"), pipeline.LRange(ctx, "letters", 0, -1)
	must(pipeline.Exec(ctx))
	check(append(rest.Val(), first.Val()), []string{"b", "c", "a"})
}

func waitForAJob(client *redis.Client) {
	check(errors.Is(client.BLPop(ctx, time.Second, "jobs").Err(), redis.Nil), true)
	popped := make(chan []string)
	go func() { popped <- must(client.BLPop(ctx, 0, "jobs").Result()) }()
	for !strings.Contains(must(client.Info(ctx, "clients").Result()), "blocked_clients:1") {
		time.Sleep(10 * time.Millisecond)
	}
	must(client.RPush(ctx, "jobs", "first").Result())
	check(<-popped, []string{"jobs", "first"})
}

func publishAndSubscribe(client *redis.Client) {
	subscriber := client.Subscribe(ctx, "news")
	check(subscriber.PSubscribe(ctx, "n*"), nil)
	for count := range 2 {
		check(must(subscriber.Receive(ctx)).(*redis.Subscription).Count, count+1)
	}
	check(must(client.Publish(ctx, "news", "hello").Result()), 2)
	for _, pattern := range []string{"", "n*"} {
		check(*<-subscriber.Channel(), redis.Message{Channel: "news", Pattern: pattern, Payload: "hello"})
	}
	check(subscriber.Close(), nil)
}
