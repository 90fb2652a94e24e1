//! A deterministic simulator of MPI collectives over InfiniBand, Omni-Path and TCP.
