//! What a caller of the crate may get wrong.

use collsim_sim_core::Bytes;

use super::job;
use crate::{Benchmark, Collective, Registry, program::LuaAlgorithm, simulate};

#[test]
fn a_table_of_counts_with_the_wrong_shape_or_a_split_element_is_refused() {
    let refusal = |benchmark: &Benchmark| simulate(&job(3), benchmark).unwrap_err().to_string();
    for len in [0, 6, 8, 12] {
        assert!(refusal(&Benchmark::pairwise(3, &vec![Bytes(8); len])).starts_with("counts"), "{len}");
    }
    let mut benchmark = Benchmark::pairwise(3, &[8, 8, 8, 0, 4, 0, 8, 8, 8].map(Bytes));
    benchmark.problem.element = Bytes(8);
    assert!(refusal(&benchmark).contains("4 B is no whole number"));
}

#[test]
fn an_algorithm_is_not_hidden_by_a_name_that_differs_in_case() {
    let mut registry = Registry::default();
    registry.add(
        Collective::Bcast,
        "Ring",
        LuaAlgorithm::from_text("r.lua", "function run(call) end").unwrap(),
    );
    let found = ["Ring", "ring", "RING"].map(|name| registry.find(Collective::Bcast, name).unwrap().name());
    assert_eq!(found, ["Ring", "ring", "ring"]);
}
