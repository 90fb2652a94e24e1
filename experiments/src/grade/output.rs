//! Compares what a program has printed with what is expected.

use collsim_models::Outcome;
use collsim_sim_core::excerpt;

/// Those of standard output that are graded: rank 0's in their order, then rank 1's, and so on.
pub(super) fn graded_lines(outcome: &Outcome, marker: &str) -> Vec<String> {
    let mut printed: Vec<_> = outcome.printed.iter().collect();
    printed.sort_by_key(|line| line.rank);
    graded(printed.into_iter().map(|line| &line.text), marker)
}

pub(super) fn graded<'a>(texts: impl Iterator<Item = &'a String>, marker: &str) -> Vec<String> {
    let lines = texts.flat_map(|text| text.lines());
    let marks = words(marker);
    let is_marked = |line: &str| {
        line.contains(marker) || words(line).windows(marks.len().max(1)).any(|part| part == marks)
    };
    lines.filter(|line| is_marked(line) && !line.trim().is_empty()).map(str::to_owned).collect()
}

/// The first difference, if there is one.
pub(super) fn difference(printed: &[String], expected: &[String], tolerance: f64) -> Option<String> {
    let same = printed.iter().zip(expected).take_while(|(one, other)| agree(one, other, tolerance)).count();
    let quoted = |lines: &[String]| lines.get(same).map(|line| format!("`{}`", excerpt(line.trim())));
    let number = same + 1;
    match (quoted(printed), quoted(expected)) {
        (Some(got), Some(wanted)) => {
            Some(format!("line {number} of its output is {got}, and should be {wanted}"))
        }
        (None, Some(wanted)) => {
            Some(format!("line {number} of its output is missing, and should be {wanted}"))
        }
        (Some(got), None) => Some(format!("line {number} of its output, {got}, is one too many")),
        (None, None) => None,
    }
}

/// Languages space their words and write their numbers differently.
fn agree(one: &str, other: &str, tolerance: f64) -> bool {
    let (one, other) = (words(one), words(other));
    let same = |(one, other): (&&str, &&str)| {
        let near = |one: f64, other: f64| (one - other).abs() <= tolerance * other.abs() && other.is_finite();
        match (one.parse::<i128>(), other.parse::<i128>()) {
            (Ok(one), Ok(other)) if tolerance == 0.0 => one == other,
            _ => one == other || number(one).zip(number(other)).is_some_and(|(a, b)| near(a, b)),
        }
    };
    one.len() == other.len() && one.iter().zip(&other).all(same)
}

/// It may end a sentence, or have Fortran's exponent.
fn number(word: &str) -> Option<f64> {
    word.strip_suffix('.').unwrap_or(word).replace(['D', 'd'], "e").parse().ok()
}

/// A mark of punctuation is a word of its own.
fn words(line: &str) -> Vec<&str> {
    const MARKS: [char; 11] = [',', ';', ':', '=', '(', ')', '[', ']', '/', '!', '%'];
    let pieces = line.split_whitespace().flat_map(|word| word.split_inclusive(MARKS));
    let halves = pieces.flat_map(|piece| <[_; 2]>::from(piece.split_at(piece.trim_end_matches(MARKS).len())));
    halves.filter(|word| !word.is_empty()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spacing_does_not_decide_which_lines_are_graded() {
        let lines = ["sum=6", "sum  = 6", "checksums: 2", "time = 3"].map(String::from);
        assert_eq!(graded(lines.iter(), "sum ="), lines[..2]);
    }

    #[test]
    fn numbers_are_compared_as_numbers_and_words_as_words() {
        for (one, other, tolerance, expected) in [
            ("sum=6.000000, rank\t1", "sum = 6 , rank 1", 0.0, true),
            ("3.1416", "3.14159265", 1e-5, true),
            ("3.1416", "3.14159265", 1e-7, false),
            ("9007199254740993", "9007199254740992", 0.0, false),
            ("1 2", "12", 0.0, false),
            ("Sum 6", "sum 6", 0.0, false),
            ("5", "inf", 0.1, false),
            ("The sum is 6.0.", "The sum is 6.", 0.0, true),
            ("0.75D+02 6.", "75.0 6.0", 0.0, true),
        ] {
            assert_eq!(agree(one, other, tolerance), expected, "{one}");
        }
    }
}
