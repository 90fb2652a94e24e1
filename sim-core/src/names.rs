//! Defines enums whose values users choose by name.

/// Declares an enum whose variants are read and written as the given names.
#[macro_export]
macro_rules! named_enum {
    (
        $(#[$attribute:meta])*
        $type:ident, $what:literal $(, $advise:path)? { $($(#[$variant_attribute:meta])* $variant:ident = $name:literal,)* }
    ) => {
        $(#[$attribute])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum $type {
            $($(#[$variant_attribute])* $variant,)*
        }

        impl $type {
            /// Every choice.
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            /// Its name in options, scenarios and programs.
            pub const fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)*
                }
            }
        }

        impl std::fmt::Display for $type {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad(self.name())
            }
        }

        impl std::str::FromStr for $type {
            type Err = $crate::InputError;

            fn from_str(text: &str) -> std::result::Result<Self, Self::Err> {
                let found = Self::ALL.iter().find(|choice| $crate::spells(text, choice.name()));
                found.copied().ok_or_else(|| {
                    let error = Self::Err::unknown($what, text, [$($name),*]);
                    $(let error = $advise(text, error);)?
                    error
                })
            }
        }

        $crate::serde_as_text!($type, concat!("the name of a ", $what), |choice| choice);
    };
}

/// Whether `text` is `name`, in any case and with or without its spaces, hyphens and underscores.
pub fn spells(text: &str, name: &str) -> bool {
    let letters = |word: &str| word.trim().replace([' ', '-', '_'], "").to_ascii_lowercase();
    letters(text) == letters(name)
}
