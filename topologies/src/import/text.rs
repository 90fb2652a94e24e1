//! Splits the output of cluster tools into lines, words and numbers, for all readers of this folder.

/// What a space becomes when text is copied from a web page.
pub(super) const NO_BREAK_SPACE: char = '\u{a0}';

/// The trimmed lines with their numbers, but for those that are blank or a pasted prompt.
pub(super) fn lines(text: &str) -> impl Iterator<Item = (usize, &str)> {
    (1..).zip(text.lines().map(str::trim)).filter(|(_, line)| !line.is_empty() && !is_prompt(line))
}

/// `text` with an empty line in place of each pasted prompt.
pub(super) fn without_prompts(text: &str) -> String {
    text.lines().flat_map(|line| [if is_prompt(line) { "" } else { line }, "\n"]).collect()
}

/// Whether a line was pasted from a shell: `$ cat hosts`, `[root@admin ~]# ...`, `(base) me@login:~$ ...`.
fn is_prompt(line: &str) -> bool {
    let mut words = line.split_whitespace().skip_while(|word| word.starts_with('(') && word.ends_with(')'));
    let first = words.next().unwrap_or_default();
    let names_a_shell = first.contains('@')
        && (first.starts_with('[') || first.contains(":/") || first.ends_with(['#', '%', '>']));
    matches!(first, "%" | ">" | "PS") || first.ends_with('$') || first.contains(":~") || names_a_shell
}

/// A hexadecimal number, with or without `0x`.
pub(super) fn hex(text: &str) -> Option<u64> {
    u64::from_str_radix(text.strip_prefix("0x").or(text.strip_prefix("0X")).unwrap_or(text), 16).ok()
}

/// The first `N` words of a line, and the rest of it.
pub(super) fn split_words<const N: usize>(mut line: &str) -> ([&str; N], &str) {
    let words = std::array::from_fn(|_| {
        let start = line.trim_start();
        let (word, rest) = start.split_once(char::is_whitespace).unwrap_or((start, ""));
        line = rest;
        word
    });
    (words, line.trim())
}

/// Takes out the spaces on both sides of each `mark`.
pub(super) fn tighten(text: &str, mark: char) -> String {
    text.split(mark).map(str::trim).collect::<Vec<_>>().join(mark.encode_utf8(&mut [0; 4]))
}
