//! Networks, MPI and its collectives as collsim models them.

pub mod replay;
