//! Tests the values that one-sided operations leave in a window.

use collsim_spec::MemoryCause;
use proptest::prelude::*;

use super::*;
use crate::rma::{
    Asserts, LockKind,
    conflicts::{AccessLog, MemoryAccess, Scope, Use},
    order::Order,
};

const COUNTER: Place = Place::new(0, Bytes::ZERO);

async fn assert_total(world: &Comm, window: &Window, total: i64) -> Result<()> {
    world.collective(Problem::barrier(world.size())).await;
    assert_eq!(window.load(Bytes::ZERO).await?, if world.rank() == 0 { total } else { 0 });
    Ok(())
}

/// Adds one in two steps, which is right only under mutual exclusion.
async fn increment(window: &Window) -> Result<()> {
    let old = window.value_of(&window.get(COUNTER, Bytes(8)).await?).await;
    window.put(COUNTER, Bytes(8), Some(old + 1)).await?;
    window.flush(0).await
}

#[test]
fn fetch_and_op_counts_every_rank() {
    for job in all_jobs(9) {
        assert_clean(&run(&job, |world, window| async move {
            window.lock_all(Asserts::NONE).await?;
            let first = window.fetch_and_op(COUNTER, Op::Sum, 1).await?;
            let second = window.fetch_and_op(COUNTER, Op::Sum, 1).await?;
            window.unlock_all().await?;
            assert!(window.value_of(&first).await < window.value_of(&second).await);
            assert_total(&world, &window, 18).await
        }));
    }
}

#[test]
fn atomics_act_in_order_even_if_messages_stall() {
    assert_clean(&run(&on_fabric(2, "tcp-cloud"), |world, window| async move {
        window.lock_all(Asserts::NONE).await?;
        for value in (1..500).filter(|_| world.rank() == 1) {
            window.accumulate(COUNTER, Bytes(8), Op::Replace, value).await?;
            let read = window.fetch_and_op(COUNTER, Op::Keep, 0).await?;
            window.flush(0).await?;
            assert_eq!(window.value_of(&read).await, value);
        }
        window.unlock_all().await
    }));
}

#[test]
fn an_exclusive_lock_excludes_and_a_shared_one_does_not() {
    for job in all_jobs(7) {
        assert_clean(&run(&job, |world, window| async move {
            window.lock(0, LockKind::Exclusive, Asserts::NONE).await?;
            increment(&window).await?;
            window.unlock(0).await?;
            assert_total(&world, &window, 7).await
        }));
    }
    let racy = run(&job(7), |world, window| async move {
        window.lock(0, LockKind::Shared, Asserts::NONE).await?;
        increment(&window).await?;
        window.unlock(0).await?;
        world.collective(Problem::barrier(world.size())).await;
        assert!(window.load(Bytes::ZERO).await? < 7);
        Ok(())
    });
    finding(&racy.warnings, "rma_conflict");
}

#[test]
fn a_program_can_build_a_lock_from_compare_and_swap() {
    for job in all_jobs(5) {
        assert_clean(&run(&job, |world, window| async move {
            let mutex = Place::new(1, Bytes(64));
            window.lock_all(Asserts::NONE).await?;
            while window.value_of(&window.compare_and_swap(mutex, 0, 1).await?).await != 0 {}
            increment(&window).await?;
            window.accumulate(mutex, Bytes(8), Op::Replace, 0).await?;
            window.unlock_all().await?;
            assert_total(&world, &window, 5).await
        }));
    }
}

#[test]
fn a_small_accumulate_does_not_overtake_a_large_one() {
    for job in all_jobs(2) {
        assert_clean(&run(&job, |world, window| async move {
            window.fence(Asserts::NONE).await?;
            if world.rank() == 1 {
                window.accumulate(COUNTER, WINDOW, Op::Replace, 6).await?;
                window.accumulate(COUNTER, Bytes(8), Op::Product, 7).await?;
            }
            window.fence(Asserts::NONE).await?;
            assert_total(&world, &window, 42).await
        }));
    }
}

#[test]
fn test_succeeds_only_once_a_large_put_is_in() {
    for job in all_jobs(2) {
        assert_clean(&run(&job, |world, window| async move {
            if world.rank() == 1 {
                window.start(&[0], Asserts::NONE).await?;
                window.put(COUNTER, WINDOW, Some(5)).await?;
                return window.complete().await;
            }
            window.store(Bytes(16), 9).await?;
            window.post(&[1], Asserts::NONE).await?;
            while !window.test().await? {
                world.next_news().await;
            }
            assert_eq!((window.load(Bytes::ZERO).await?, window.load(Bytes(16)).await?), (5, 0));
            Ok(())
        }));
    }
}

#[test]
fn windows_on_parts_of_the_world_are_apart_and_take_memory() {
    let program = Program(|world: Comm| async move {
        for _ in 0..2 {
            let node = world.on_my_node();
            let window = node.win_allocate(Bytes::kib(1 + u64::from(world.rank()))).await.unwrap();
            window.fence(Asserts::NONE).await.unwrap();
            window.accumulate(COUNTER, Bytes(8), Op::Sum, world.rank().into()).await.unwrap();
            window.fence(Asserts::NONE).await.unwrap();
            assert_eq!(window.load(Bytes::ZERO).await.unwrap(), [3, 0, 0, 12, 0, 0][world.rank() as usize]);
            window.free().await.unwrap();
        }
    });
    let outcome = simulate(&Job { ranks_per_node: Some(3), ..job(6) }, &program).unwrap();
    assert_clean(&outcome);
    assert_eq!(outcome.memory.by_cause[MemoryCause::Windows], Bytes::kib(6) + Bytes(320));
}

proptest! {
    #[test]
    fn the_log_agrees_with_a_comparison_of_all_pairs(
        accesses in prop::collection::vec((0..4usize, 0..200u64, 1..30u64), 1..40),
    ) {
        let (mut log, mut earlier, order) = (AccessLog::default(), Vec::<MemoryAccess>::new(), Order::default());
        for (usage, start, len) in accesses {
            let usage = [Use::Read, Use::AtomicRead, Use::AtomicWrite, Use::Write][usage];
            let (range, began) = (Bytes(start)..Bytes(start + len), order.now());
            let access = MemoryAccess { origin: 0, call: "", line: 0, time: Default::default(), usage, range, began, fetches: false, is_local: false };
            let is_atomic = |usage| matches!(usage, Use::AtomicRead | Use::AtomicWrite);
            let conflicts = earlier.iter().any(|other| {
                other.range.start < access.range.end && access.range.start < other.range.end
                    && (other.usage.writes() || usage.writes())
                    && !(is_atomic(other.usage) && is_atomic(usage))
            });
            prop_assert_eq!(log.add(Scope::Fence(1), access.clone(), began).is_some(), conflicts);
            earlier.push(access);
        }
    }
}
