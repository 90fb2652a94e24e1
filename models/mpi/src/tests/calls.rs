//! Tests the mistakes that a caller of the crate may make.

use collsim_sim_core::Bytes;

use super::job;
use crate::{Benchmark, simulate};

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
