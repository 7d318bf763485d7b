//! GitHub's Markdown, as for a pull request.

use foreshock_types::Finding;

use crate::document::{Block, Document, evidence, tally};
use crate::table::Table;
use crate::text::{code_spans, plural, printable};

impl Document {
    /// The report as Markdown.
    pub fn to_markdown(&self) -> String {
        let title = format!("## {}", prose(&self.title));
        let blocks = self.shown(false).into_iter().map(|block| match block {
            Block::Verdict(_, text) => format!("**{}**", prose(text)),
            Block::Heading(text) => format!("### {}", prose(text)),
            Block::Paragraph(text) | Block::Note(text) => prose(text),
            Block::List(items) => bullets(items.iter().map(|item| prose(item))),
            Block::Finding(found) => finding(found),
            Block::MoreFindings(rest) => prose(&format!("and {}", tally(rest))),
            Block::Table(rows) => table(rows),
            Block::Code(code) => fenced(code),
            Block::Chart(_) => String::new(),
        });
        std::iter::once(title).chain(blocks).collect::<Vec<_>>().join("\n\n") + "\n"
    }
}

/// Escapes what would start markup, and leaves names such as `user_id` readable in the source.
fn escaped(text: &str) -> String {
    let characters: Vec<char> = printable(text).chars().collect();
    let in_word = |index: usize| characters.get(index).is_some_and(|neighbour| neighbour.is_alphanumeric());
    let mut out = String::new();
    for (index, &character) in characters.iter().enumerate() {
        match character {
            '_' if in_word(index.wrapping_sub(1)) && in_word(index + 1) => out.push('_'),
            '\\' | '`' | '*' | '_' | '[' | ']' | '<' | '>' | '|' | '~' | '&' | '#' | '$' => {
                out.extend(['\\', character])
            }
            // No escape stops GitHub from notifying `@name`; a word joiner does.
            '@' => out.push_str("@&#8288;"),
            _ => out.push(character),
        }
    }
    out
}

fn prose(text: &str) -> String {
    let spans = code_spans(text.trim()).into_iter();
    let mut line: String =
        spans.map(|(part, is_code)| if is_code { format!("`{}`", printable(part)) } else { escaped(part) }).collect();
    // At the start of a line, these would open a list or draw a rule.
    let digits = line.bytes().take_while(u8::is_ascii_digit).count();
    let rest = &line[digits..];
    if if digits == 0 { rest.starts_with(['-', '+', '=']) } else { rest.starts_with(". ") || rest.starts_with(") ") } {
        line.insert(digits, '\\');
    }
    line
}

fn bullets(items: impl Iterator<Item = String>) -> String {
    items.map(|item| format!("- {item}")).collect::<Vec<_>>().join("\n")
}

fn finding(finding: &Finding) -> String {
    let headline = format!("**{} ({}):** {}", finding.severity, escaped(&finding.rule), prose(&finding.message));
    let fix = finding.fix.iter().map(|fix| format!("**Fix:** {}", prose(fix)));
    let lines = bullets(evidence(finding).iter().map(|line| prose(line)).chain(fix));
    let snippets =
        crate::document::snippets(finding).into_iter().flat_map(|(caption, code)| [prose(&caption), fenced(code)]);
    Vec::from_iter([format!("{headline}\n{lines}").trim_end().to_owned()].into_iter().chain(snippets)).join("\n\n")
}

fn table(table: &Table) -> String {
    let line = |cells: &Vec<String>| cells.iter().map(|cell| format!("| {} ", escaped(cell))).collect::<String>() + "|";
    let rule: String = table.numeric_columns().iter().map(|right| if *right { "|--:" } else { "|---" }).collect();
    let (rows, hidden) = table.split();
    let mut lines = vec![line(&table.header), rule + "|"];
    lines.extend(rows.iter().map(line));
    if !hidden.is_empty() {
        lines.push(format!("\nand {}", plural(hidden.len(), "more row")));
    }
    lines.join("\n")
}

fn fenced(code: &str) -> String {
    let longest_run = code.split(|character| character != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest_run.max(2) + 1);
    format!("{fence}\n{}\n{fence}", code.lines().map(printable).collect::<Vec<_>>().join("\n"))
}
