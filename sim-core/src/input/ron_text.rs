use std::path::Path;

use ron::{Error, Options, extensions::Extensions};
use serde::{Serialize, de::DeserializeOwned};

use super::{InputError, read_text};

fn options() -> Options {
    Options::default()
        .with_default_extension(Extensions::IMPLICIT_SOME | Extensions::UNWRAP_VARIANT_NEWTYPES)
        .with_recursion_limit(64)
}

/// A value written in RON, such as that of an option. `origin` names it in errors.
pub fn from_ron<T: DeserializeOwned>(text: &str, origin: &str) -> Result<T, InputError> {
    if text.trim().is_empty() {
        return Err(InputError::new("it is empty").at(origin).fix("write a value such as (name: value)"));
    }
    let placed = |spanned: ron::error::SpannedError, field: &str| {
        let error = describe(&spanned.code);
        let error = if matches!(field, "." | "?") { error } else { error.at(field) };
        if text.contains('\n') { error.at_line(origin, spanned.span.end.line) } else { error.at(origin) }
    };
    let mut reader =
        ron::Deserializer::from_str_with_options(text, &options()).map_err(|e| placed(e, "."))?;
    let value = serde_path_to_error::deserialize(&mut reader).map_err(|error| {
        let field = error.path().to_string();
        placed(reader.span_error(error.into_inner()), &field)
    })?;
    reader.end().map_err(|error| placed(reader.span_error(error), "."))?;
    Ok(value)
}

/// The value in a RON file.
pub fn from_ron_file<T: DeserializeOwned>(path: &Path) -> Result<T, InputError> {
    from_ron(&(read_text(path)? + "\n"), &path.display().to_string())
}

/// One line of RON that [`from_ron`] reads back.
pub fn to_ron(value: &impl Serialize) -> String {
    let one_line = ron::ser::PrettyConfig::new().depth_limit(0);
    options().to_string_pretty(value, one_line).expect("settings are plain data")
}

fn describe(error: &Error) -> InputError {
    match error {
        Error::NoSuchStructField { expected, found, .. } => InputError::unknown("field", found, *expected),
        Error::NoSuchEnumVariant { expected, found, .. } => InputError::unknown("name", found, *expected),
        Error::MissingStructField { field, .. } => {
            InputError::new(format!("the field `{field}` is missing")).fix(format!("add `{field}: ...`"))
        }
        other => InputError::new(other.to_string()),
    }
}
