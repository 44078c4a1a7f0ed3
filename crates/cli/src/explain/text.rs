//! Verdicts as rustc would print them.

use std::io;
use std::ops::Range;

use annotate_snippets::{AnnotationKind, Group, Level, Origin, Renderer, Snippet};
use heddle_report::{Outcome, Verdict};

use super::{read_source, summary};
use crate::process::shows_colour;

pub fn render(verdicts: &[Verdict]) -> String {
    let renderer = if shows_colour(&io::stdout()) { Renderer::styled() } else { Renderer::plain() };
    let mut text = String::new();
    for in_file in verdicts.chunk_by(|a, b| a.file == b.file) {
        let source = read_source(&in_file[0].file);
        for verdict in in_file {
            text += &renderer.render(&[diagnostic(verdict, &source)]);
            text += "\n\n";
        }
    }
    text + &summary(verdicts) + "\n"
}

fn diagnostic<'a>(verdict: &'a Verdict, source: &'a str) -> Group<'a> {
    let level = match verdict.verdict {
        Outcome::Optimized => Level::NOTE,
        Outcome::Unchanged => Level::INFO,
        Outcome::Rejected => Level::WARNING,
    };
    let title = level.with_name(verdict.verdict.to_string()).primary_title(&verdict.reason);
    let mut group = Group::with_title(title);
    let label = format!("in `{}`", verdict.function);
    if let Some(nest) = span(source, verdict.line, None) {
        let cause = verdict.cause_line.and_then(|line| span(source, line, verdict.cause_column));
        let cause = cause.filter(|cause| *cause != nest);
        let snippet = Snippet::source(source).path(&verdict.file);
        let snippet = snippet.annotation(AnnotationKind::Primary.span(nest).label(label));
        let cause =
            cause.map(|span| AnnotationKind::Context.span(span).label("this is in the way"));
        group = group.element(snippet.annotations(cause));
    } else {
        group = group.element(Origin::path(&verdict.file).line(verdict.line as usize));
        group = group.element(Level::NOTE.message(label));
    }

    let note = |name, text: String| Level::NOTE.with_name(name).message(printable(&text));
    let guard = (!verdict.guard.is_empty()).then(|| note("guard", verdict.guard.join("\n")));
    let loops = verdict.loops.as_ref().map(|loops| note("loops", loops.trim_end().to_owned()));
    let help = verdict.help.as_ref().map(|help| Level::HELP.message(printable(help)));
    group.elements([loops, guard, help].into_iter().flatten())
}

/// The library passes terminal escapes in messages through, and ours hold users' names.
fn printable(text: &str) -> String {
    text.replace(|letter: char| letter.is_control() && letter != '\n', " ")
}

/// The bytes of a line without its margins, or of the token at a column of it.
fn span(source: &str, line: u32, column: Option<u32>) -> Option<Range<usize>> {
    let mut lines = source.split_inclusive('\n');
    let start: usize = lines.by_ref().take(line.checked_sub(1)? as usize).map(str::len).sum();
    let text = lines.next()?.trim_end();
    let token = column.and_then(|column| {
        let offset = column.checked_sub(1)? as usize;
        let rest = text.get(offset..)?;
        let is_name = |letter: char| letter.is_alphanumeric() || letter == '_';
        let name = rest.len() - rest.trim_start_matches(is_name).len();
        Some(offset..offset + name.max(rest.chars().next()?.len_utf8()))
    });
    let within = token.unwrap_or(text.len() - text.trim_start().len()..text.len());
    Some(start + within.start..start + within.end)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spans_stay_on_characters_and_inside_the_file() {
        let source = "a\n  größe = f(x);\n";
        let text = |line, column| span(source, line, column).map(|span| &source[span]);
        assert_eq!(text(2, None), Some("größe = f(x);"));
        assert_eq!(text(2, Some(3)), Some("größe"));
        assert_eq!(text(2, Some(6)), Some("größe = f(x);"));
        assert_eq!(text(2, Some(99)), Some("größe = f(x);"));
        assert_eq!((text(0, None), text(3, None)), (None, None));
    }
}
