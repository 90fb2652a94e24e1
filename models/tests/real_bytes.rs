//! Real bytes through each built-in algorithm, held against the definition of its collective.

use collsim_models::{
    Benchmark, CallerBuffers, Collective, Comm, Datatype, ErrorClass, Job, Layout, Library, NetworkModel,
    Operation, Problem, Program, Span, Verdict, Verification, estimate, simulate,
};
use collsim_sim_core::Bytes;

const ELEMENT: usize = 8;

/// Element `index` of what `rank` gives.
fn element(rank: usize, index: usize) -> u64 {
    collsim_sim_core::random::mix((rank as u64) << 32 | index as u64)
}

fn bytes(elements: impl IntoIterator<Item = u64>) -> Vec<u8> {
    elements.into_iter().flat_map(u64::to_le_bytes).collect()
}

fn elementwise(combine: impl Fn([u8; 8], [u8; 8]) -> [u8; 8] + 'static) -> Operation {
    Operation::new(move |first, second| {
        for (first, second) in first.as_chunks().0.iter().zip(second.as_chunks_mut().0) {
            *second = combine(*first, *second);
        }
    })
}

/// Composes two maps `x -> a x + b`, which does not commute.
fn compose(first: u64, second: u64) -> u64 {
    let ((a, b), (c, d)) =
        ((first as u32 | 1, (first >> 32) as u32), (second as u32 | 1, (second >> 32) as u32));
    u64::from(a.wrapping_mul(c)) | u64::from(c.wrapping_mul(b).wrapping_add(d)) << 32
}

/// What MPI promises `me`, if each block has `count` elements, and how many elements it gives.
fn definition(problem: &Problem, me: usize, count: usize, combine: fn(u64, u64) -> u64) -> (usize, Vec<u64>) {
    use Collective::*;
    let (ranks, root) = (problem.ranks() as usize, problem.root as usize);
    let block = |rank, block| (0..count).map(move |index| element(rank, block * count + index));
    let reduced = |upto, block| {
        (0..count)
            .map(|index| (0..upto).map(|rank| element(rank, block * count + index)).reduce(combine).unwrap())
            .collect()
    };
    match problem.collective {
        Barrier => (0, Vec::new()),
        Bcast => (count, block(root, 0).collect()),
        Gather | Gatherv | Reduce if me != root => (count, Vec::new()),
        Allgather | Allgatherv | Gather | Gatherv => {
            (count, (0..ranks).flat_map(|rank| block(rank, 0)).collect())
        }
        Scatter | Scatterv => (if me == root { ranks * count } else { 0 }, block(root, me).collect()),
        Alltoall | Alltoallv | Alltoallw => {
            (ranks * count, (0..ranks).flat_map(|rank| block(rank, me)).collect())
        }
        Allreduce | Reduce => (count, reduced(ranks, 0)),
        Scan => (count, reduced(me + 1, 0)),
        Exscan if me == 0 => (count, Vec::new()),
        Exscan => (count, reduced(me, 0)),
        ReduceScatter | ReduceScatterBlock => (ranks * count, reduced(ranks, me)),
    }
}

async fn check(world: Comm, problem: Problem, count: usize) {
    use Collective::*;
    let (me, is_root) = (world.rank() as usize, world.rank() == problem.root);
    let combine = if problem.commutative { u64::wrapping_add } else { compose };
    let (gives, expected) = definition(&problem, me, count, combine);
    let (given, expected) = (bytes((0..gives).map(|index| element(me, index))), bytes(expected));
    let (send, recv) = (world.buffer(&given), world.buffer(&vec![0; given.len().max(expected.len())]));
    let mut buffers = CallerBuffers::new(*send, *recv);
    buffers.operation =
        Some(elementwise(move |a, b| combine(u64::from_le_bytes(a), u64::from_le_bytes(b)).to_le_bytes()));
    let is_in_place = problem.in_place && (is_root || !problem.collective.has_root());
    match problem.collective {
        Scatter | Scatterv if is_in_place => buffers.recv = Span::EMPTY,
        _ if is_in_place || problem.collective == Bcast => {
            let gathers = matches!(problem.collective, Allgather | Allgatherv | Gather | Gatherv);
            world.store(recv.skip(Bytes(if gathers { me * count * ELEMENT } else { 0 } as u64)), &given);
            buffers.send = Span::EMPTY;
        }
        _ => {}
    }
    let result = buffers.recv.take(Bytes(expected.len() as u64));
    world.collective_on(problem.clone(), buffers).await;
    assert!(result.is_empty() || world.load(result) == expected, "rank {me} of {problem:?}");
}

#[test]
fn every_built_in_algorithm_gives_the_bytes_of_the_definition() {
    let (plain, mut checked) =
        (Job { ranks_per_node: Some(2), model: NetworkModel::LogGp, ..Job::new(1) }, 0);
    for entry in plain.registry.entries() {
        for (ranks, count, in_place, commutative) in
            [(8, 700, false, true), (6, 9, true, true), (7, 9, false, false)]
        {
            let library =
                if entry.name().starts_with("mpich") { Library::Mpich40 } else { Library::OpenMpi41 };
            let (mut job, collective) = (Job { ranks, library, ..plain.clone() }, entry.collective());
            job.force(collective, entry.name().parse().unwrap());
            let size = if collective == Collective::Barrier { 0 } else { (count * ELEMENT) as u64 };
            let mut benchmark = Benchmark::even(collective, ranks, Bytes(size));
            let problem = &mut benchmark.problem;
            problem.in_place = in_place && collective.allows_in_place();
            problem.commutative = commutative || !collective.reduces();
            problem.root = if collective.has_root() { ranks - 2 } else { 0 };
            // Some algorithms refuse such a call, and some of the libraries' are known to get it wrong.
            if estimate(&job, &benchmark).is_err()
                || simulate(&job, &benchmark).unwrap().verdict != Verdict::Completed
            {
                continue;
            }
            let outcome =
                simulate(&job, &Program(|world| check(world, benchmark.problem.clone(), count))).unwrap();
            assert_eq!(outcome.verdict, Verdict::Completed, "{} {:?}", entry.name(), outcome.causes);
            checked += 1;
        }
    }
    assert!(checked > 2 * plain.registry.entries().len(), "{checked}");
}

#[test]
fn mirrored_blocks_come_out_right_and_are_all_followed_at_scale() {
    let (collective, mut job) = (Collective::ReduceScatterBlock, Job::new(64));
    job.force(collective, "openmpi:butterfly".parse().unwrap());
    let mut problem = Benchmark::even(collective, 64, Bytes(3 * ELEMENT as u64)).problem;
    problem.commutative = false;
    let outcome = simulate(&job, &Program(|world| check(world, problem.clone(), 3))).unwrap();
    assert_eq!(outcome.verdict, Verdict::Completed, "{:?}", outcome.causes);
    let large = simulate(&Job { ranks: 4096, ..job }, &Benchmark::even(collective, 4096, Bytes(8))).unwrap();
    assert_eq!((large.verdict, large.verification), (Verdict::Completed, Verification::Hashed));
}

#[test]
fn the_order_of_a_floating_point_sum_is_the_algorithms() {
    let sums = |algorithm: &str| {
        let (mut job, (sender, results)) = (Job::new(4), std::sync::mpsc::channel());
        job.force(Collective::Allreduce, algorithm.parse().unwrap());
        let program = Program(|world: Comm| {
            let sender = sender.clone();
            async move {
                let terms = (0..100).map(|index| (element(world.rank() as usize, index) as f64).to_bits());
                let (send, recv) = (world.buffer(&bytes(terms)), world.buffer(&[0; 800]));
                let sum = elementwise(|a, b| (f64::from_le_bytes(a) + f64::from_le_bytes(b)).to_le_bytes());
                let buffers = CallerBuffers { operation: Some(sum), ..CallerBuffers::new(*send, *recv) };
                let problem = Problem::new(Collective::Allreduce, Layout::even(4, Bytes(800)));
                world.wait(world.start_collective_on(problem, buffers)).await;
                sender.send(world.load(*recv)).unwrap();
            }
        });
        simulate(&job, &program).unwrap();
        results.recv().unwrap()
    };
    let term = |rank, index| element(rank, index) as f64;
    let pairs = (0..100)
        .map(|index| ((term(0, index) + term(1, index)) + (term(2, index) + term(3, index))).to_bits());
    assert_eq!(sums("recursive_doubling"), bytes(pairs));
    assert_ne!(sums("ring"), sums("recursive_doubling"));
}

#[test]
fn displacements_and_datatypes_leave_their_gaps_alone() {
    let program = Program(|world: Comm| async move {
        let (byte, me) = (Datatype::plain(Bytes(1)), world.rank() as u8);
        // Every other byte goes out, and the blocks arrive in reverse order with gaps between them.
        let (send, recv) = (world.buffer(&[me, 0, 10 + me]), world.buffer(&[99; 9]));
        let given = world.typed(*send, &byte.vector(2, 1, 2));
        let blocks = world.typed(*recv, &byte.indexed([(6, 2), (3, 2), (0, 2)]));
        let problem = Problem::new(Collective::Allgatherv, Layout::even(3, Bytes(2)));
        world.collective_on(problem, CallerBuffers::new(*given, *blocks)).await;
        assert_eq!(world.load(*recv), [2, 12, 99, 1, 11, 99, 0, 10, 99]);

        let column = world.typed(*recv, &byte.resized(Bytes(3)).contiguous(2));
        world.sendrecv(*given, world.ahead(1), *column, world.behind(1)).await;
        let from = world.behind(1) as u8;
        assert_eq!(world.load(*recv), [from, 12, 99, 10 + from, 11, 99, 0, 10, 99]);
    });
    assert_eq!(simulate(&Job::new(3), &program).unwrap().verdict, Verdict::Completed);
}

#[test]
fn a_buffer_that_is_too_short_is_an_error() {
    for (send_len, recv_len) in [(3, 8), (4, 7)] {
        let program = Program(|world: Comm| async move {
            let (send, recv) = (world.buffer(&vec![1; send_len]), world.buffer(&vec![0; recv_len]));
            let problem = Problem::new(Collective::Allgather, Layout::even(2, Bytes(4)));
            world.collective_on(problem, CallerBuffers::new(*send, *recv)).await;
        });
        assert_eq!(simulate(&Job::new(2), &program).unwrap().error.unwrap().class, ErrorClass::BUFFER);
    }
}
