//! Makes the error for a setting whose value is not allowed.

use collsim_sim_core::InputError;

/// The error for a `field` whose value cannot be taken.
pub fn refuse<T>(field: &str, cause: impl Into<String>, fix: impl Into<String>) -> Result<T, InputError> {
    Err(InputError::new(cause).at(field).fix(fix))
}
