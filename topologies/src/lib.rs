//! Cluster topologies and their routes, for collsim.
