//! Verdicts as rustc would print them, and a profile as a table.

use std::collections::HashMap;
use std::fmt::{self, Write};
use std::io;
use std::ops::Range;

use annotate_snippets::{AnnotationKind, Group, Level, Origin, Renderer, Snippet};
use heddle_report::{Outcome, Verdict};

use super::read_source;
use super::report::{Nest, Report, loops_with_legend, percent};
use crate::process::shows_colour;

/// The ranking if there is a profile, and then a diagnostic for each nest if `has_details`.
pub fn render(report: &Report, shows_all: bool, has_details: bool) -> Result<String, fmt::Error> {
    let is_shown = |nest: &&Nest| shows_all || report.fold(nest).is_none();
    let shown: Vec<&Nest> = report.nests.iter().filter(is_shown).collect();
    let mut text = String::new();
    if let Some(total) = &report.total {
        writeln!(text, " share  seconds    plain    gain  nest")?;
        shown.iter().try_for_each(|nest| row(&mut text, nest))?;
        let (share, outside) = (total.outside_share, printable(&total.outside()));
        writeln!(
            text,
            "{:>6} {:8.3} {:17} {outside}\n",
            percent(share),
            share * total.seconds,
            ""
        )?;
    }
    let renderer = if shows_colour(&io::stdout()) { Renderer::styled() } else { Renderer::plain() };
    let mut sources = HashMap::new();
    for Nest { verdict, .. } in shown.iter().filter(|_| has_details) {
        let source = sources.entry(&verdict.file).or_insert_with(|| read_source(&verdict.file));
        writeln!(text, "{}\n", renderer.render(&[diagnostic(verdict, source)]))?;
    }
    report.remarks().iter().try_for_each(|remark| writeln!(text, "{remark}"))?;
    writeln!(text, "{}", report.summary())?;
    let folds: Vec<String> = report.folds().map(|(fold, count)| fold.counted(count)).collect();
    if !shows_all && !folds.is_empty() {
        writeln!(text, "Not shown without --all: {}", folds.join(", "))?;
    }
    Ok(text)
}

fn row(text: &mut String, nest: &Nest) -> fmt::Result {
    let (Some(timing), verdict) = (&nest.timing, &nest.verdict) else { return Ok(()) };
    let plain = timing.plain_seconds.map(|it| format!("{it:.3}")).unwrap_or_default();
    let gain = timing.speed_up.map(|it| format!("{it:.1}x")).unwrap_or_default();
    let (share, name) =
        (percent(timing.share), format!("{} in `{}`", nest.place(), verdict.function));
    writeln!(text, "{share:>6} {:8.3} {plain:>8} {gain:>7}  {}", timing.seconds, printable(&name))?;
    let cause = verdict.cause_line.filter(|&line| line != verdict.line);
    let cause = cause.map(|line| format!(" (line {line})")).unwrap_or_default();
    writeln!(text, "        {}{cause}", printable(&verdict.message()))?;
    let help = verdict.help.clone().map(|help| ("help", help));
    for (heading, finding) in nest.findings().into_iter().chain(help) {
        writeln!(text, "        {heading}: {}", printable(&finding))?;
    }
    Ok(())
}

fn diagnostic<'a>(verdict: &'a Verdict, source: &'a str) -> Group<'a> {
    let level = match verdict.verdict {
        Outcome::Optimized => Level::NOTE,
        Outcome::Unchanged => Level::INFO,
        Outcome::Rejected => Level::WARNING,
    };
    let title = level.with_name(verdict.verdict.to_string()).primary_title(&verdict.reason);
    let mut group = Group::with_title(title);
    let inside = verdict.inside_line.map(|line| format!(", inside the loop on line {line}"));
    let label = format!("in `{}`{}", verdict.function, inside.unwrap_or_default());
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
    let list = |name, lines: &[String]| (!lines.is_empty()).then(|| note(name, lines.join("\n")));
    let (guard, versions) = (list("guard", &verdict.guard), list("versions", &verdict.fast_paths));
    let loops = loops_with_legend(verdict).map(|loops| note("loops", loops));
    let help = verdict.help.as_ref().map(|help| Level::HELP.message(printable(help)));
    group.elements([loops, guard, versions, help].into_iter().flatten())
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
