(module
  (@custom "hither" "abi 1\nlibrary runner\nfunction run\nfunction run_then_trap\n"
    "function run_read_only no-writes\nfunction announce\nfunction repeat\nfunction dawdle no-writes")
  (import "hither" "read" (func $read (param i32 i32 i32 i32) (result i32)))
  (import "hither" "command" (func $command (param i32 i32) (result i64)))
  (import "hither" "reply_integer" (func $reply (param i64)))
  (memory 1)

  ;; Runs `count` arguments from `first` on as a command, and returns the handle of its reply.
  (func $run (param $first i32) (param $count i32) (result i32) (local $word i32) (local $place i32)
    (loop
      (local.set $place (i32.shl (i32.add (local.get $word) (i32.const 1)) (i32.const 8)))
      (i32.store (i32.shl (local.get $word) (i32.const 3)) (local.get $place))
      (i32.store offset=4 (i32.shl (local.get $word) (i32.const 3))
        (call $read (i32.add (local.get $first) (local.get $word)) (i32.const 0) (local.get $place) (i32.const 256)))
      (br_if 0 (i32.lt_u (local.tee $word (i32.add (local.get $word) (i32.const 1))) (local.get $count))))
    (i32.wrap_i64 (i64.shr_u (call $command (i32.const 0) (local.get $count)) (i64.const 32))))

  ;; These three run their arguments as a command.
  (func (export "fn_run") (export "fn_run_read_only") (param i32) (param $arguments i32)
    (drop (call $run (i32.const 0) (local.get $arguments)))
    (call $reply (i64.const 0)))
  (func (export "fn_run_then_trap") (param i32) (param $arguments i32)
    (drop (call $run (i32.const 0) (local.get $arguments)))
    unreachable)

  ;; Runs all but its first two arguments as a command, and then those two with its encoded reply.
  (func (export "fn_announce") (param i32) (param $arguments i32) (local $length i32)
    (local.set $length
      (call $read (call $run (i32.const 2) (i32.sub (local.get $arguments) (i32.const 2)))
        (i32.const 0) (i32.const 768) (i32.const 256)))
    (i32.store (i32.const 4) (call $read (i32.const 0) (i32.const 0) (i32.const 256) (i32.const 256)))
    (i32.store (i32.const 12) (call $read (i32.const 1) (i32.const 0) (i32.const 512) (i32.const 256)))
    (i32.store (i32.const 16) (i32.const 768))
    (i32.store (i32.const 20) (local.get $length))
    (drop (call $command (i32.const 0) (i32.const 3)))
    (call $reply (i64.const 0)))

  ;; Runs its arguments as a command a thousand times.
  (func (export "fn_repeat") (param i32) (param $arguments i32) (local $round i32)
    (loop
      (drop (call $run (i32.const 0) (local.get $arguments)))
      (br_if 0 (i32.lt_u (local.tee $round (i32.add (local.get $round) (i32.const 1))) (i32.const 1000))))
    (call $reply (i64.const 0)))

  ;; Takes some tenths of a second.
  (func (export "fn_dawdle") (param i32 i32) (local $round i32)
    (loop
      (br_if 0 (i32.lt_u (local.tee $round (i32.add (local.get $round) (i32.const 1))) (i32.const 400000000))))
    (call $reply (i64.const 0))))
