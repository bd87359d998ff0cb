//! A client that ruins its own arena takes only its own tenant out of service.

use std::{fs::File, os::unix::fs::FileExt, thread};

use fastrand::Rng;
use rustix::fs::{FallocateFlags, fallocate};

use super::{fixtures::*, wire::Grant};

const QUOTA_BYTES: usize = 8 * MIB;
/// Where the words end that say whose turn it is, and the allocator's and the index's begin.
const LOCKS_END: u64 = 192;

fn punch(arena: &File, offset: usize, length: usize) {
    let flags = FallocateFlags::PUNCH_HOLE | FallocateFlags::KEEP_SIZE;
    fallocate(arena, flags, offset as u64, length as u64).unwrap();
}

fn scribble(arena: &File, offset: usize, length: usize, random: &mut Rng) {
    let mut bytes = vec![0; length];
    random.fill(&mut bytes);
    arena.write_all_at(&bytes, offset as u64).unwrap();
}

#[test]
fn a_corrupt_tenant_gets_errors_until_it_is_reset() {
    let ruins: [fn(&File); 2] = [
        |arena| scribble(arena, 0, QUOTA_BYTES, &mut Rng::with_seed(1)),
        |arena| punch(arena, 0, QUOTA_BYTES),
    ];
    for ruin in ruins {
        let site = Site::with("MEMORY 8mb");
        let (mut remote, mut process) = (site.remote(), site.process());
        let mut bank = tenant(&site.server, "bank", "ATTACH yes");
        remote.function_load(hither_libraries::BASICS).unwrap();
        remote.set("key", "value").unwrap();
        ruin(&Grant::new(&site, SHOP).arena);

        for line in ["GET key", "SET key 1", "FCALL get1 1 key", "WAITKEY key 0"] {
            assert_has(refused(&mut remote, line), "TENANT RESET");
        }
        assert_has(process.ask("get key"), "TENANT RESET");
        assert_has(process.ask("put key value"), "TENANT RESET");
        assert_has(failure(site.options(SHOP).attach()), "TENANT RESET");
        assert_eq!(info(&mut remote, "memory_corrupt"), 1);
        assert_eq!(number(&mut bank, "INCR key"), 1);
        assert_starts(refused(&mut remote, "TENANT RESET shop"), "NOPERM");

        site.manage("TENANT RESET shop");
        assert_eq!(info(&mut remote, "memory_corrupt"), 0);
        assert_eq!(number(&mut remote, "DBSIZE"), 0);
        process.order("put key anew");
        assert_eq!(text(&mut remote, "FCALL get1 1 key"), "anew");
    }
}

#[test]
fn no_word_of_the_header_can_keep_requests_or_the_operator_waiting() {
    let site = Site::new();
    let damage = |offset: u64, value: u64| {
        let name = format!("word-{offset}-{value}");
        let mut remote = tenant(&site.server, &name, "ATTACH yes MEMORY 4mb");
        remote.set("key", "value").unwrap();
        let (store, grant) = (
            site.options(&name).attach().unwrap(),
            Grant::new(&site, &name),
        );
        grant
            .arena
            .write_all_at(&value.to_le_bytes(), offset)
            .unwrap();
        thread::scope(|scope| {
            // Any outcome will do, as long as each comes.
            scope.spawn(|| drop(store.put("key", "local")));
            let mut pipeline = Pipeline::new();
            pipeline.add(("GET", "key")).add(("SET", "key", "remote"));
            assert_eq!(remote.pipeline(&pipeline).unwrap().len(), 2);
        });
        site.manage(&format!("TENANT SET {name} ATTACH no"));
        site.manage(&format!("TENANT RESET {name}"));
        assert_eq!(number(&mut remote, "INCR key"), 1);
    };
    // A damaged lock costs seconds of waiting, so all wait together.
    thread::scope(|scope| {
        for offset in (0..LOCKS_END).step_by(8) {
            for value in [1, u64::MAX] {
                scope.spawn(move || damage(offset, value));
            }
        }
    });
    assert!(!site.server.log().contains("panicked"));
}

#[test]
fn damage_anywhere_never_crashes_or_stalls_the_server() {
    let site = Site::with("MEMORY 8mb EVICTION allkeys-lru");
    let mut bank = tenant(&site.server, "bank", "");
    for seed in 0..40 {
        let (mut random, mut remote) = (Rng::with_seed(seed), site.remote());
        for_each(&mut remote, 0..500, |key| {
            (
                "SET",
                key,
                pattern(key * key % 20_011 / 8),
                "PX",
                1 + key * 9,
            )
        });
        let grant = Grant::new(&site, SHOP);
        let length = grant.arena.metadata().unwrap().len() as usize;
        for _ in 0..1 << (seed % 8) {
            // The rest of the header, the data, and the page table.
            let regions = [
                LOCKS_END as usize..8 * KIB,
                512 * KIB..2 * MIB,
                length - 64 * KIB..length - 64,
            ];
            let offset = random.choice(regions).map(|it| random.usize(it)).unwrap();
            match random.u8(..4) {
                0 => punch(&grant.arena, offset.max(4096) & !4095, 4096),
                _ => scribble(&grant.arena, offset, random.usize(1..64), &mut random),
            }
        }
        drop(grant);

        let mut pipeline = Pipeline::new();
        for key in (0..500).step_by(7) {
            pipeline.add(("GET", key)).add(("APPEND", key + 1, "more"));
            pipeline.add(("DEL", key + 2));
        }
        pipeline.add(("SETRANGE", "large", 6 * MIB, "x"));
        pipeline.add(("KEYS", "*")).add("INFO").add("FLUSHALL");
        // Any reply will do, as long as each comes.
        assert_eq!(remote.pipeline(&pipeline).unwrap().len(), pipeline.len());
        assert_eq!(number(&mut bank, "INCR rounds"), seed as usize + 1);
        site.manage("TENANT RESET shop");
    }
    assert!(!site.server.log().contains("panicked"));
    site.await_clients(0);
}
