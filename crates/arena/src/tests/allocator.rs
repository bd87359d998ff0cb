use hither_limits::MIB;

use crate::{
    Account, Arena, Audit, Extent, HugePages, Offset, ROOT, Urgency, WriterLock, rounded_bytes,
};

fn locked_arena(capacity_bytes: usize) -> (Arena, WriterLock) {
    let arena = Arena::create(capacity_bytes, Account::standalone(1 << 40)).unwrap();
    let lock = arena.timeline().try_lock().unwrap();
    (arena, lock)
}

fn give_all_back(arena: &Arena, lock: &mut WriterLock) {
    arena.drain_quick_lists(lock, usize::MAX);
    while let Some(surplus) = arena.take_surplus(lock) {
        arena.give_back(surplus, &mut HugePages::default());
    }
    arena.sweep_orphans(lock, usize::MAX);
}

#[test]
fn random_steps_keep_the_books_and_dropped_steps_leave_no_trace() {
    for seed in 0..8 {
        let mut random = fastrand::Rng::with_seed(seed);
        let (arena, mut lock) = locked_arena(8 * MIB);
        let mut expected = Audit::default();
        for round in 0..6000 {
            let finish = random.u8(..) > 40;
            let mut step = arena.step(&mut lock);
            let bytes = 8 + random.usize(..8 << random.clone().u32(..14));
            // Phases of growth and of shrinking reach both a full arena and an empty one.
            if random.bool() && random.bool() || round / 1500 % 2 == 0 && random.bool() {
                let Ok(fresh) = step.allocate(bytes, Urgency::Data) else {
                    continue;
                };
                step.fill_bytes(fresh, 0, &vec![0xa5; bytes]);
                if finish {
                    assert_eq!(
                        expected.blocks.insert(fresh.offset(), rounded_bytes(bytes)),
                        None
                    );
                }
            } else if let Some((&block, &bytes)) = random.choice(&expected.blocks) {
                assert_eq!(arena.bytes(block, 8), [0xa5; 8]);
                step.free(block, bytes);
                if finish {
                    expected.blocks.remove(&block);
                }
            }
            if finish {
                step.finish()
            } else {
                drop(step)
            }
            if round % 250 == 0 {
                assert_eq!(arena.audit(&lock).as_ref(), Ok(&expected), "seed {seed}");
                give_all_back(&arena, &mut lock);
            }
        }
    }
}

#[test]
fn memory_freed_as_small_blocks_serves_one_large_value() {
    let (arena, mut lock) = locked_arena(8 * MIB);
    let mut blocks = Vec::new();
    loop {
        let mut step = arena.step(&mut lock);
        let Ok(fresh) = step.allocate(160, Urgency::Data) else {
            break;
        };
        blocks.push(fresh.offset());
        step.finish();
    }
    assert!(blocks.len() * 160 > 7 * MIB);
    assert!(
        arena
            .step(&mut lock)
            .allocate(64, Urgency::Essential)
            .is_ok()
    );
    blocks.sort();
    for (index, &block) in blocks.iter().enumerate() {
        let mut step = arena.step(&mut lock);
        step.free(block, 160);
        step.finish();
        if index == blocks.len() / 2 {
            give_all_back(&arena, &mut lock);
        }
    }
    arena.drain_quick_lists(&mut lock, usize::MAX);
    while arena.join_free_runs(&mut lock) {}
    assert!(
        arena
            .step(&mut lock)
            .allocate_extent(7 * MIB, 0, Urgency::Data)
            .is_ok()
    );
}

#[test]
fn an_extent_lives_until_its_last_reference_and_its_last_pin_are_gone() {
    let (arena, mut lock) = locked_arena(8 * MIB);
    let empty = arena.usage().used_bytes;
    let mut step = arena.step(&mut lock);
    let extent: Extent = step.allocate_extent(MIB, 2 * MIB, Urgency::Data).unwrap();
    step.share_extent(extent);
    let pin = arena.pin(extent.0, true).unwrap();
    step.finish();
    assert!(arena.claim_tail(extent, MIB, MIB + 1));
    assert!(!arena.claim_tail(extent, MIB, MIB + 1));
    assert!(!arena.claim_tail(extent, MIB + 1, 2 * MIB + 1));

    let pinned = arena.pinned(&lock);
    let mut step = arena.step(&mut lock);
    step.release_extent(extent, &pinned);
    step.finish();
    arena.sweep_orphans(&mut lock, 10);
    assert!(arena.usage().used_bytes > empty + 2 * MIB);
    assert!(arena.unpin(pin));
    arena.sweep_orphans(&mut lock, 10);
    assert_eq!(arena.usage().used_bytes, empty);
    assert_eq!(arena.audit(&lock), Ok(Audit::default()));
}

#[test]
fn repair_undoes_a_step_whose_process_died() {
    let (arena, mut lock) = locked_arena(2 * MIB);
    let mut step = arena.step(&mut lock);
    let fresh = step.allocate(100, Urgency::Data).unwrap();
    step.set(ROOT, 7);
    step.publish(ROOT.word(1), 2, fresh.offset().0);
    std::mem::forget(step);
    assert_eq!(arena.load(ROOT), 7);
    arena.repair_step(&mut lock);
    assert_eq!([0, 1, 2].map(|word| arena.load(ROOT.word(word))), [0; 3]);
    assert_eq!(arena.audit(&lock), Ok(Audit::default()));
}

#[test]
fn an_offset_out_of_range_marks_the_arena_corrupt() {
    let (arena, _lock) = locked_arena(2 * MIB);
    assert_eq!(arena.bytes(Offset(2 * MIB as u64 - 4), 4).len(), 4);
    assert!(!arena.is_corrupt());
    assert!(arena.bytes(Offset(u64::MAX), 4).is_empty());
    assert!(arena.is_corrupt());
}
