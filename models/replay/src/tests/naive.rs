//! Tests the LogGOPS engine on random schedules against a naive one that takes the rules word for word.

use std::{cmp::Reverse, collections::BinaryHeap, fmt::Write};

use super::*;

const RANKS: usize = 4;
const SENDS: usize = 40;

/// Each send uses one of two NICs and has no dependency, and nothing is received: this is about waiting for
/// clocks. Gives the finish times.
fn by_the_book(
    sends: &[(usize, usize, usize, u64)],
    [latency, overhead, gap, per_byte]: [u64; 4],
) -> Vec<u64> {
    let (mut cpus, mut nics) = (vec![0; RANKS], [[[0; 2]; 2]; RANKS]);
    let mut queue: BinaryHeap<_> = (0..sends.len()).map(|send| Reverse((0, send, send, false))).collect();
    let mut tickets = sends.len()..;
    while let Some(Reverse((time, ticket, send, arrives))) = queue.pop() {
        let (from, to, nic, size) = sends[send];
        let rank = if arrives { to } else { from };
        let (cpu, nic) = (&mut cpus[rank], &mut nics[rank][nic][usize::from(arrives)]);
        if time < (*cpu).max(*nic) {
            queue.push(Reverse(((*cpu).max(*nic), ticket, send, arrives)));
            continue;
        }
        *cpu = time + overhead + if arrives { (size - 1) * per_byte } else { 0 };
        *nic = time + gap + (size - 1) * per_byte;
        if !arrives {
            queue.push(Reverse((time + overhead + latency, tickets.next().unwrap(), send, true)));
        }
    }
    cpus
}

#[test]
fn waiting_in_lines_gives_the_times_of_putting_every_event_back() {
    for seed in 0..150 {
        let draws = Stream::new(seed, "crowd");
        let parameters =
            [0, 1, 2, 3].map(|which| draws.below(4, u64::MAX, which) * [7, 2, 5, 1][which as usize]);
        let (mut sends, mut text) = (Vec::new(), format!("num_ranks {RANKS}\n"));
        for from in 0..RANKS {
            writeln!(text, "rank {from} {{").unwrap();
            for _ in 0..SENDS {
                let [to, nic, size] =
                    [RANKS as u64, 2, 5].map(|bound| draws.below(bound, sends.len() as u64, bound));
                writeln!(text, "send {}b to {to} nic {nic}", size + 1).unwrap();
                sends.push((from, to as usize, nic as usize, size + 1));
            }
            text += "}\n";
        }
        let [latency, overhead, gap, per_byte] = parameters;
        let loggops = format!("L={latency},o={overhead},g={gap},G={per_byte},O=0,S=100");
        let mut goal = Goal::read(text.as_bytes(), "crowd").unwrap();
        goal.loggops = loggops.parse().unwrap();
        let outcome = simulate(&job(RANKS as u32, NetworkModel::LogGp), &goal).unwrap();
        assert_eq!(finish_ns(&outcome), by_the_book(&sends, parameters), "seed {seed}");
    }
}
