//! Runs a workload on a job, to a verdict.

mod conclusion;
mod engine;

use std::sync::Arc;

use collsim_sim_core::InputError;

use crate::{Demand, Job, Outcome, Planner, Workload, diagnosis};

/// Simulates `workload` on `job`. A hang or an MPI error is an outcome; only bad input is an error.
pub fn simulate(job: &Job, workload: &dyn Workload) -> Result<Outcome, InputError> {
    if let Some(outcome) = workload.by_own_rules(job) {
        return outcome;
    }
    let cluster = Arc::new(job.cluster()?);
    let planner = Planner::new(job, cluster.ranks.max_ranks_per_node())?;
    check_budget(job, cluster.ranks.nodes(), &workload.demand(job, cluster.ranks.nodes(), &planner)?)?;
    let mut engine = engine::Engine::new(job, cluster.clone(), planner);
    engine.run(workload);
    let mut outcome = conclusion::conclude(job, &engine);
    workload.conclude(&engine.first_comm(), &mut outcome)?;
    if let Some(job) = diagnosis::job_without_buffering(job, &engine.runtime, &mut outcome) {
        drop(engine);
        let planner = Planner::new(&job, cluster.ranks.max_ranks_per_node())?;
        let mut engine = engine::Engine::new(&job, cluster, planner);
        engine.runtime.world.borrow_mut().unbuffered = true;
        engine.run(workload);
        if !engine.out_of_time {
            diagnosis::warn_of_buffering(&engine.runtime, &mut outcome);
        }
    }
    Ok(outcome)
}

/// What `workload` would ask of the simulator, with the refusals of [`simulate`], but without running it.
pub fn estimate(job: &Job, workload: &dyn Workload) -> Result<Demand, InputError> {
    let cluster = job.cluster()?;
    let planner = Planner::new(job, cluster.ranks.max_ranks_per_node())?;
    let demand = workload.demand(job, cluster.ranks.nodes(), &planner)?;
    check_budget(job, cluster.ranks.nodes(), &demand).map(|()| demand)
}

fn check_budget(job: &Job, nodes: u32, demand: &Demand) -> Result<(), InputError> {
    if demand.messages <= job.limits.messages {
        return crate::network::admit(job, nodes, demand);
    }
    let mut cause = format!(
        "this run would simulate {:.2e} messages, and the limit is {:.2e}",
        demand.messages as f64, job.limits.messages as f64
    );
    if let Some(cost) = demand.cost {
        cause += &format!(
            "; the algorithm's closed form, which is no simulation, gives {}",
            cost.time_on(&job.fabric)
        );
    }
    Err(InputError::new(cause)
        .fix("use fewer ranks or an algorithm with P log P messages, or raise --max-messages"))
}
