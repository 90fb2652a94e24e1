//! Holds the critical path against the run's time, against closed forms, and against how that time answers to a change.

use collsim_network::NetworkModel;
use collsim_sim_core::{Bytes, Time, random::Stream};
use collsim_spec::{Collective, Fabric, Library, Rank, fabric::LogGops};

use super::{Dice, bytes, collective, ideal_job, job, longest, program, with_faults};
use crate::{Benchmark, Cause, CriticalPath, Job, Noise, Outcome, simulate};

fn recording(mut job: Job) -> Job {
    job.detail.path = true;
    job
}

fn path(outcome: &Outcome) -> &CriticalPath {
    outcome.critical_path.as_ref().unwrap()
}

fn nanoseconds(outcome: &Outcome) -> Vec<(&'static str, u64)> {
    let causes =
        path(outcome).by_cause.iter().map(|(cause, time)| (cause.name(), (time.as_ps() + 500) / 1000));
    causes.filter(|cause| cause.1 > 0).collect()
}

#[test]
fn the_parts_add_up_to_the_time_and_recording_changes_nothing() {
    let fabrics: Vec<_> = Fabric::presets().map(|name| Fabric::load(name).unwrap()).collect();
    let (cases, mut finished) =
        (std::env::var("COLLSIM_CASES").map_or(500, |cases| cases.parse().unwrap()), 0);
    for seed in 0..cases {
        let mut dice = Dice(Stream::new(seed, "paths"), 0);
        let mut job = Job { seed, ..job(2 + dice.below(11) as u32) };
        (job.fabric, job.model, job.library) =
            (dice.pick(&fabrics), dice.pick(NetworkModel::ALL), dice.pick(Library::ALL));
        (job.ranks_per_node, job.cold) = (dice.pick(&[None, Some(3), Some(12)]), dice.below(5) == 0);
        job.topology = "FatTree(hosts_per_leaf: 2, uplinks: 1)".parse().unwrap();
        job.faults = (0..dice.below(3) / 2).map(|_| dice.fault()).collect();
        job.noise = (0..dice.below(2)).map(|_| dice.pick(Noise::KINDS).example.parse().unwrap()).collect();
        let workload = dice.workload(&mut job);
        let Ok(plain) = simulate(&job, &*workload) else { continue };
        (job.detail.path, job.detail.load) = (true, dice.below(2) == 0);
        let mut outcome = simulate(&job, &*workload).unwrap();
        assert_eq!(outcome.critical_path.is_some(), plain.time.is_some(), "seed {seed}");
        if let Some(path) = &outcome.critical_path {
            let totals = [
                path.by_cause.total(),
                path.steps.iter().map(|step| step.by_cause.total()).sum(),
                path.phases.iter().map(|phase| phase.time).sum(),
                path.slowest.ranks[0].time,
            ];
            assert_eq!(totals, [longest(&plain); 4], "seed {seed}");
            let (contention, waits) = (path.contention, path.by_cause[Cause::Contention]);
            assert_eq!(contention.links + contention.nics + contention.memory, waits, "seed {seed}");
            assert!(path.held_up_by.iter().all(|holdup| holdup.time <= waits), "seed {seed}");
            let is_quiet = job.faults.is_empty()
                && job.noise.is_empty()
                && !job.cold
                && !job.fabric.link.stalls.are_possible();
            assert!(!is_quiet || path.by_cause[Cause::Noise] == Time::ZERO, "seed {seed}");
            finished += 1;
        }
        outcome.keep_only(Default::default());
        assert_eq!(outcome, plain, "seed {seed}");
    }
    assert!(finished > cases / 2);
}

/// If a critical path holds n latencies, then a latency that is a little longer costs at least n times that, and one that
/// is a little shorter saves at most as much. The same holds for overheads.
#[test]
fn the_path_foretells_what_a_change_of_the_machine_costs() {
    const RANKS: u32 = 6;
    let machine = |latency: u64, overhead: u64| {
        let mut job = recording(Job { model: NetworkModel::LogGp, ..job(RANKS) });
        let text = format!("L={latency},o={overhead},g=0,G=0.37,O=0,S=1000");
        text.parse::<LogGops>().unwrap().apply_to(&mut job.fabric);
        job
    };
    let cases = [
        (Collective::Bcast, "binomial"),
        (Collective::Allgather, "ring"),
        (Collective::Allgather, "bruck"),
        (Collective::Allreduce, "rabenseifner"),
        (Collective::Alltoall, "pairwise"),
        (Collective::Scan, "linear"),
    ];
    for ((kind, algorithm), size) in cases.into_iter().flat_map(|case| [96, 24_000].map(|size| (case, size)))
    {
        let run = |latency, overhead| collective(machine(latency, overhead), kind, algorithm, size);
        let outcome = run(10_007, 1009);
        let changes = [
            (Cause::Latency, 10_007, [(10_006, 1009), (10_008, 1009)]),
            (Cause::Overhead, 1009, [(10_007, 1008), (10_007, 1010)]),
        ];
        for (cause, each, machines) in changes {
            let [less, more] =
                machines.map(|(latency, overhead)| longest(&run(latency, overhead)).as_ns_f64());
            let (time, count) =
                (longest(&outcome).as_ns_f64(), path(&outcome).by_cause[cause].as_ns_f64() / f64::from(each));
            assert!(
                time - less - 0.01 <= count && count <= more - time + 0.01,
                "{algorithm} {size} {cause}: {count} {less} {time} {more}"
            );
        }
    }
}

#[test]
fn a_message_has_the_parts_of_its_closed_form() {
    for model in [NetworkModel::LogGp, NetworkModel::Flow] {
        let bcast =
            |size| collective(recording(Job { model, ..ideal_job(2) }), Collective::Bcast, "linear", size);
        assert_eq!(nanoseconds(&bcast(800)), [("overhead", 200), ("latency", 1000), ("transfer", 800)]);
        assert_eq!(nanoseconds(&bcast(8000)), [("overhead", 400), ("latency", 3000), ("transfer", 8000)]);
    }
}

#[test]
fn a_slow_core_adds_noise_and_nothing_else() {
    let job = with_faults(recording(ideal_job(2)), &["SlowCores(ranks: \"0\", factor: 4.0)"]);
    let outcome = collective(job, Collective::Bcast, "linear", 800);
    assert_eq!(
        nanoseconds(&outcome),
        [("overhead", 200), ("latency", 1000), ("transfer", 800), ("noise", 300)]
    );
}

#[test]
fn the_path_goes_through_the_late_rank_however_the_other_waits() {
    for (size, way) in [8, 8000].into_iter().flat_map(|size| [0, 1, 2, 3].map(|way| (size, way))) {
        let outcome = program(&recording(ideal_job(2)), |comm| async move {
            let (is_late, peer) = (comm.rank() == 0, 1 - comm.rank());
            if is_late {
                comm.compute(Time::from_us(50)).await;
            }
            match (is_late, way) {
                (true, 0..3) | (false, 3) => _ = comm.ssend(bytes(size), peer).await,
                (false, 1) => {
                    let request = comm.irecv(bytes(size), peer);
                    while !comm.test(&request).await {}
                    comm.wait(request).await;
                }
                (false, 2) => {
                    comm.probe(peer).await;
                    comm.recv(bytes(size), peer).await;
                }
                _ => _ = comm.recv(bytes(size), peer).await,
            }
            if !is_late {
                comm.compute(Time::from_us(20)).await;
            }
        });
        let path = path(&outcome);
        assert_eq!(
            (path.by_cause[Cause::Compute], path.slowest.ranks[0].rank),
            (Time::from_us(70), Rank(1)),
            "{size} {way}"
        );
        assert!(path.by_cause[Cause::Overhead] < Time::from_us(1), "{size} {way}");
    }
}

#[test]
fn steps_and_phases_are_those_of_the_algorithm() {
    let outcome = collective(recording(job(16)), Collective::Allreduce, "rabenseifner", 1 << 20);
    let steps: Vec<_> = path(&outcome).steps.iter().map(|step| (&*step.phase, step.bytes.0 >> 10)).collect();
    let halving = [512, 256, 128, 64].map(|size| ("reduce_scatter", size));
    assert_eq!(steps, [halving, [64, 128, 256, 512].map(|size| ("allgather", size))].concat());
    for (kind, algorithm, steps) in
        [(Collective::Barrier, "dissemination", 7), (Collective::Allgather, "ring", 127)]
    {
        let size = if kind == Collective::Barrier { 0 } else { 8 };
        assert_eq!(path(&collective(recording(job(128)), kind, algorithm, size)).step_count(), steps);
    }
}

#[test]
fn a_long_path_takes_little_room() {
    let outcome = program(&recording(ideal_job(2)), |comm| async move {
        for round in 0..20_000 {
            comm.enter(if round % 2 == 0 { "even" } else { "odd" });
            comm.sendrecv(bytes(0), 1 - comm.rank(), bytes(0), 1 - comm.rank()).await;
        }
    });
    assert!(path(&outcome).step_count() == 20_000 && path(&outcome).steps.len() < 500);
}

#[test]
fn what_is_shared_is_named() {
    let mut thin = recording(job(8));
    thin.topology = "FatTree(hosts_per_leaf: 4, uplinks: 1)".parse().unwrap();
    thin.detail.load = true;
    let outcome = collective(thin, Collective::Alltoall, "pairwise", 1 << 20);
    let uplinks: Vec<_> = outcome.network.links.iter().take(4).map(|link| &link.name).collect();
    assert!(
        path(&outcome).largest == Cause::Contention && uplinks.contains(&&path(&outcome).held_up_by[0].name)
    );
    // The busiest link of each moment carries no less than the busiest of the whole run.
    let load = &outcome.network.load;
    let lengths = load
        .iter()
        .scan(Time::ZERO, |last, sample| Some(sample.until - std::mem::replace(last, sample.until)));
    let busy: f64 =
        load.iter().zip(lengths).map(|(sample, length)| sample.busiest * length.as_secs_f64()).sum();
    assert!((outcome.network.links[0].utilisation..1.0).contains(&(busy / outcome.end.as_secs_f64())));

    let outcome = collective(
        recording(Job { ranks_per_node: Some(32), ..job(32) }),
        Collective::Allgather,
        "ring",
        4 << 20,
    );
    assert_eq!(path(&outcome).held_up_by[0].kind, "memory");
}

#[test]
fn timed_calls_leave_out_the_barriers_between_them() {
    let mut job = recording(ideal_job(8));
    job.force(Collective::Allreduce, "recursive_doubling".parse().unwrap());
    let mut benchmark = Benchmark::even(Collective::Allreduce, 8, Bytes(800));
    let once = simulate(&job, &benchmark).unwrap();
    benchmark.iterations = Some(3);
    assert_eq!(path(&simulate(&job, &benchmark).unwrap()).steps, path(&once).steps);
}

#[test]
fn a_timeline_knows_that_a_single_copy_within_a_node_was_awaited() {
    let mut job = Job { ranks_per_node: Some(2), ..Job::new(2) };
    job.detail.timeline = true;
    let gather = simulate(&job, &Benchmark::even(Collective::Gather, 2, Bytes::mib(1))).unwrap();
    let bcast = simulate(&job, &Benchmark::even(Collective::Bcast, 2, Bytes::mib(1))).unwrap();
    let awaited = |outcome: Outcome| outcome.timeline.unwrap().messages.last().unwrap().awaited;
    // The root of the gather first copies its own block.
    assert_eq!((awaited(bcast), awaited(gather)), (true, false));
}

#[test]
fn what_a_fault_adds_to_a_rendezvous_is_noise() {
    for (fabric, fault) in [
        ("edr", r#"DropRoute(from: 0, to: 1, until: "1ms")"#),
        ("tcp", r#"DropRoute(from: 0, to: 1, until: "1ms")"#),
        ("tcp", r#"SlowCores(ranks: "0-1", factor: 100)"#),
    ] {
        let job = Job { fabric: Fabric::load(fabric).unwrap(), library: Library::Mpich40, ..Job::new(2) };
        let outcome =
            collective(recording(with_faults(job, &[fault])), Collective::Gather, "binomial", 1 << 20);
        let causes = &path(&outcome).by_cause;
        assert!(causes[Cause::Noise] > causes.total().scaled(0.9), "{fabric} {fault}: {causes:?}");
    }
}
