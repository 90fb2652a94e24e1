//! A file from `collsim deploy` gives the right data, and sends what the simulated algorithm of its name sends.

use std::collections::BTreeMap;

use super::{Desk, in_crate};

const ALGORITHMS: [&str; 7] = [
    "bruck",
    "hypercube",
    "hypercube(segment: 1000)",
    "mpich:ring",
    "recursive_doubling",
    "ring",
    "two_level",
];

/// Messages and bytes, by source and destination.
type Traffic = BTreeMap<(u64, u64), [u64; 2]>;

impl Desk {
    /// Builds `./t` with a deployed file.
    fn deployed(options: &str) -> Self {
        let desk = Self::new();
        desk.succeed(&format!("deploy allgather allgatherv {options} --out own.c"));
        desk.succeed(&format!(
            "cc -Wall -Wextra -Werror {} own.c -o t",
            in_crate("tests/programs/gathers_to_all.c")
        ));
        desk
    }

    fn traffic(&self, workload: &str, job: &str, arguments: &str) -> Traffic {
        let output = self.succeed(&format!("run {workload} {job} --detail traffic --json {arguments}"));
        let outcome: serde_json::Value = serde_json::from_str(&output).unwrap();
        let rows: Vec<[u64; 4]> = serde_json::from_value(outcome["traffic"].clone()).unwrap();
        rows.into_iter().map(|[from, to, messages, bytes]| ((from, to), [messages, bytes])).collect()
    }

    /// That of the program's second call, since the first also makes a communicator.
    fn traffic_of_call(&self, collective: &str, job: &str, counts: &str) -> Traffic {
        let [once, mut twice] = [1, 2].map(|calls| {
            self.traffic("./t", job, &format!("-- {collective} {calls} {}", counts.replace(',', " ")))
        });
        for (pair, [messages, bytes]) in once {
            twice.entry(pair).and_modify(|both| *both = [both[0] - messages, both[1] - bytes]);
        }
        twice.retain(|_, [messages, _]| *messages > 0);
        twice
    }
}

#[test]
fn deployed_code_is_right_and_has_the_traffic_of_the_simulated_algorithm() {
    for algorithm in ALGORITHMS {
        let desk = Desk::deployed(&format!("--algorithm '{algorithm}'"));
        for (job, counts) in [
            ("--ranks 2", "0,70000"),
            ("--ranks 7 --ranks-per-node 3", "8,0,0,70000,5,0,1300"),
            ("--ranks 11 --ranks-per-node 4 --placement cyclic", "0,1,2,3,0,0,40000,7,8,9,0"),
        ] {
            let simulated = |collective, data: &str| {
                desk.traffic(collective, job, &format!("--algorithm '{algorithm}' {data}"))
            };
            let uneven = simulated("allgatherv", &format!("--counts {counts}"));
            assert_eq!(desk.traffic_of_call("allgatherv", job, counts), uneven, "{algorithm} {job}");
            let even = vec!["40000"; counts.split(',').count()].join(",");
            assert_eq!(
                desk.traffic_of_call("allgather", job, &even),
                simulated("allgather", "--size 40000"),
                "{algorithm} {job}"
            );
        }
        let output = desk.succeed("run ./t --ranks 7 --ranks-per-node 3 --placement cyclic --strict");
        assert!(output.contains("right\n"), "{algorithm}: {output}");
    }
}

#[test]
fn calls_outside_the_ranges_go_to_the_library() {
    let desk = Desk::deployed("--algorithm hypercube --ranks 5..6 --size 100..200");
    for (ranks, size, algorithm) in [
        (5, 100, "hypercube"),
        (6, 200, "hypercube"),
        (4, 100, "native"),
        (7, 100, "native"),
        (5, 99, "native"),
        (5, 201, "native"),
    ] {
        let (job, counts) = (format!("--ranks {ranks}"), vec![size.to_string(); ranks].join(","));
        let simulated = desk.traffic("allgatherv", &job, &format!("--size {size} --algorithm {algorithm}"));
        assert_eq!(desk.traffic_of_call("allgatherv", &job, &counts), simulated, "{ranks} {size}");
    }
}

#[test]
fn what_has_no_code_is_refused_and_no_source_is_overwritten() {
    let desk = Desk::new();
    desk.write("program.c", "int main(void) {}\n");
    desk.assert_refused(
        "deploy allgatherv --algorithm ring --out program.c",
        "is no C file as collsim writes it",
    );
    desk.succeed("deploy allgather --algorithm bruck --out edited.c");
    desk.succeed("deploy allgatherv --algorithm ring --out edited.c");
    desk.write("edited.c", desk.read("edited.c") + "int calls;\n");
    desk.assert_refused(
        "deploy allgatherv --algorithm ring --out edited.c",
        "is no C file as collsim writes it",
    );
    desk.assert_refused("deploy bcast --algorithm ring --out own.c", "no C code for bcast");
    desk.assert_refused("deploy allgather --algorithm two_levels --out own.c", "two_level");
    desk.assert_refused("deploy allgather --algorithm 'ring(segment: 8)' --out own.c", "no parameter");
}
