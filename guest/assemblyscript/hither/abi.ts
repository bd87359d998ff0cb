// The host's functions, as docs/abi.md defines them.

// @ts-ignore: decorator
@external("hither", "get")
export declare function get(key: usize, keyLength: i32): i64;

// @ts-ignore: decorator
@external("hither", "get_into")
export declare function getInto(key: usize, keyLength: i32, offset: i32, destination: usize, capacity: i32): i32;

// @ts-ignore: decorator
@external("hither", "get_many")
export declare function getMany(keys: usize, count: i32, values: usize): i32;

// @ts-ignore: decorator
@external("hither", "get_many_into")
export declare function getManyInto(keys: usize, count: i32, offset: i32, destination: usize, capacity: i32, lengths: usize): i32;

// @ts-ignore: decorator
@external("hither", "read")
export declare function read(handle: i32, offset: i32, destination: usize, capacity: i32): i32;

// @ts-ignore: decorator
@external("hither", "deadline")
export declare function deadline(handle: i32): i64;

// @ts-ignore: decorator
@external("hither", "release")
export declare function release(handle: i32): void;

// @ts-ignore: decorator
@external("hither", "put")
export declare function put(key: usize, keyLength: i32, value: usize, valueLength: i32, deadlineMs: i64): void;

// @ts-ignore: decorator
@external("hither", "put_handle")
export declare function putHandle(key: usize, keyLength: i32, handle: i32, deadlineMs: i64): void;

// @ts-ignore: decorator
@external("hither", "delete")
export declare function remove(key: usize, keyLength: i32): bool;

// @ts-ignore: decorator
@external("hither", "command")
export declare function command(words: usize, count: i32): i64;

// @ts-ignore: decorator
@external("hither", "now")
export declare function now(): i64;

// @ts-ignore: decorator
@external("hither", "random")
export declare function random(): u64;

// @ts-ignore: decorator
@external("hither", "log")
export declare function log(level: i32, text: usize, length: i32): void;

// @ts-ignore: decorator
@external("hither", "format_double")
export declare function formatDouble(value: f64, destination: usize, capacity: i32): i32;

// @ts-ignore: decorator
@external("hither", "parse_double")
export declare function parseDouble(text: usize, length: i32, destination: usize): bool;

// @ts-ignore: decorator
@external("hither", "reply_null")
export declare function replyNull(): void;

// @ts-ignore: decorator
@external("hither", "reply_boolean")
export declare function replyBoolean(value: bool): void;

// @ts-ignore: decorator
@external("hither", "reply_integer")
export declare function replyInteger(value: i64): void;

// @ts-ignore: decorator
@external("hither", "reply_double")
export declare function replyDouble(value: f64): void;

// @ts-ignore: decorator
@external("hither", "reply_big_number")
export declare function replyBigNumber(digits: usize, length: i32): void;

// @ts-ignore: decorator
@external("hither", "reply_bytes")
export declare function replyBytes(bytes: usize, length: i32): void;

// @ts-ignore: decorator
@external("hither", "reply_handle")
export declare function replyHandle(handle: i32, offset: i32, length: i32): void;

// @ts-ignore: decorator
@external("hither", "reply_status")
export declare function replyStatus(text: usize, length: i32): void;

// @ts-ignore: decorator
@external("hither", "reply_verbatim")
export declare function replyVerbatim(text: usize, length: i32): void;

// @ts-ignore: decorator
@external("hither", "reply_error")
export declare function replyError(text: usize, length: i32): void;

// @ts-ignore: decorator
@external("hither", "reply_array")
export declare function replyArray(length: i32): void;

// @ts-ignore: decorator
@external("hither", "reply_set")
export declare function replySet(length: i32): void;

// @ts-ignore: decorator
@external("hither", "reply_map")
export declare function replyMap(pairs: i32): void;

// @ts-ignore: decorator
@external("hither", "fail")
export declare function fail(text: usize, length: i32): void;

// @ts-ignore: decorator
@external("hither", "panic")
export declare function panic(text: usize, length: i32): void;
