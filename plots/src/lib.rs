//! Figures and report pages for collsim.
