//! Workloads recorded for other simulators.
