/// The values on a line of a table, whatever separates them. A unit may stand apart from its number, and `#`
/// begins a comment. A comma separates if `commas_separate`, or if nothing else on the line does.
pub fn cells(line: &str, commas_separate: bool) -> Vec<String> {
    let content = line.split('#').next().unwrap_or_default();
    let split = |by_comma: bool| {
        let separates = |c: char| c.is_whitespace() || "[];\"|".contains(c) || by_comma && c == ',';
        let mut cells: Vec<String> = Vec::new();
        for word in
            content.split(separates).map(|word| word.trim_matches(',')).filter(|word| !word.is_empty())
        {
            match cells.last_mut() {
                Some(number) if word.starts_with(char::is_alphabetic) => number.push_str(word),
                _ => cells.push(word.to_owned()),
            }
        }
        cells
    };
    Some(split(commas_separate)).filter(|cells| cells.len() > 1).unwrap_or_else(|| split(true))
}
