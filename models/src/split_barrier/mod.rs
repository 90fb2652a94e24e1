//! Named split-phase barriers.
