//! When the programs of the ranks begin: at once, after a late start-up, or when their sleeping node wakes.

use collsim_sim_core::Due;

use super::engine::Engine;
use crate::{
    Comm, Rank, Workload,
    ids::Node,
    transport::{Presence, TaskId},
};

impl Engine {
    /// Runs each program that does not sleep up to its first wait.
    pub(super) fn start(&mut self, workload: &dyn Workload) {
        let mut world = self.runtime.world.borrow_mut();
        world.choose_way();
        self.unstarted = world.own_ranks.len();
        let mut ranks = world.own_ranks.clone();
        if let Some(node) = self.initiator.map(|rank| world.node_of(rank)) {
            ranks = if world.own_nodes.contains(&node.0) { world.wake_node(node) } else { 0..0 };
        } else {
            world.open_transports(ranks.clone());
        }
        for rank in ranks.map(Rank) {
            if world.start_up(rank) && !world.ranks[rank].halted {
                drop(world);
                if !self.has_room() {
                    return;
                }
                self.start_rank(workload, rank);
                world = self.runtime.world.borrow_mut();
            }
        }
        world.running = None;
    }

    #[inline(always)]
    fn start_rank(&mut self, workload: &dyn Workload, rank: Rank) {
        let mut world = self.runtime.world.borrow_mut();
        let program = world.program_of(rank);
        world.running = Some(program);
        drop(world);
        self.begin_program(workload, rank, program);
        self.poll(program);
        while self.runtime.world.borrow().has_runnable() {
            let Some(task) = self.runtime.world.borrow_mut().next_runnable() else { break };
            self.place_new_tasks(workload, task);
            self.poll(task);
        }
    }

    /// Runs the programs of a node that sleeps up to their first waits.
    fn wake(&mut self, workload: &dyn Workload, node: Node) {
        let mut world = self.runtime.world.borrow_mut();
        world.begin_waking();
        let ranks = world.wake_node(node);
        drop(world);
        ranks.for_each(|rank| self.start_rank(workload, Rank(rank)));
        self.runtime.world.borrow_mut().end_waking();
    }

    /// Wakes the node that `due` is for, and goes on with that event.
    #[inline(never)]
    pub(super) fn wake_for(&mut self, workload: &dyn Workload, due: Due) {
        let mut world = self.runtime.world.borrow_mut();
        let node = world.node_for(&due);
        if world.nodes.presence(node) == Presence::Retired {
            world.queue.take(due);
            return world.give_up();
        }
        drop(world);
        self.wake(workload, node);
        let task = self.runtime.world.borrow_mut().hand_over(due);
        task.into_iter().for_each(|task| self.poll(task));
    }

    /// Wakes the nodes that no event has reached.
    pub(super) fn wake_the_rest(&mut self, workload: &dyn Workload) {
        let nodes = self.runtime.world.borrow().own_nodes.clone();
        for node in nodes.map(Node) {
            if self.unstarted == 0 || self.runtime.world.borrow().failure.is_some() {
                return;
            }
            if self.runtime.world.borrow().nodes.presence(node) == Presence::Asleep {
                self.wake(workload, node);
            }
        }
    }

    #[inline(always)]
    fn begin_program(&mut self, workload: &dyn Workload, rank: Rank, task: TaskId) {
        self.unstarted -= 1;
        self.runtime.world.borrow_mut().ranks[rank].has_begun = true;
        self.tasks.place(task.0, workload.start(Comm::new(self.everyone.clone(), rank.0)));
    }

    /// Takes over the tasks that were spawned, and makes `task` if it is a program that has not begun.
    #[inline(never)]
    pub(super) fn place_new_tasks(&mut self, workload: &dyn Workload, task: TaskId) {
        let mut world = self.runtime.world.borrow_mut();
        while let Some((id, spawned)) = world.spawned.pop() {
            self.tasks.place(id.0, spawned);
        }
        let starter = world.rank_of(task).filter(|&rank| !world.ranks[rank].has_begun);
        drop(world);
        if let Some(rank) = starter {
            self.begin_program(workload, rank, task);
        }
    }
}
