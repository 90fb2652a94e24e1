//! Scenarios, sweeps, tuning and calibration for collsim.
