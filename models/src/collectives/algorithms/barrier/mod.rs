pub(super) mod dissemination;
