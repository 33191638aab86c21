//! Tables and numbers as text.

/// A table with aligned columns, after an empty line. It is nothing if it has no rows.
pub fn table(headings: &[&str], rows: impl IntoIterator<Item = Vec<String>>) -> String {
    let head = Vec::from_iter(headings.iter().map(|&heading| heading.to_owned()));
    let mut lines = Vec::from_iter([head].into_iter().chain(rows));
    if lines.len() == 1 {
        return String::new();
    }
    let width = |column: usize| lines.iter().map(|line| line[column].chars().count()).max();
    let widths = Vec::from_iter((0..headings.len()).filter_map(width));
    lines.insert(1, widths.iter().map(|&width| "-".repeat(width)).collect());
    lines.iter().fold("\n".to_owned(), |text, line| {
        let cells = line.iter().zip(&widths).map(|(cell, &width)| format!("{cell:width$}"));
        text + "| " + &Vec::from_iter(cells).join(" | ") + " |\n"
    })
}

/// Three significant digits, with no exponent.
pub fn digits(value: f64) -> String {
    let decimals = (2.0 - value.abs().log10().floor()).clamp(0.0, 3.0) as usize;
    format!("{value:.decimals$}")
}

pub fn count(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
