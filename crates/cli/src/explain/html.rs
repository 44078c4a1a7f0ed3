//! The nests as a table that sorts and filters, on one page that needs no other file.
//!
//! Each row opens to show the nest's source and the rest of its verdict.

use std::collections::HashMap;
use std::fmt::{self, Write};

use heddle_report::{Outcome, Verdict};
use html_escape::encode_text as escape;

use super::report::{Fold, Nest, Report, loops_with_legend, percent};
use super::{picture, read_source};

/// Lines shown above a nest, and at most below its first line.
const LINES_ABOVE: usize = 3;
const LINES_BELOW: usize = 24;

const HEAD: &str = concat!(
    "<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n",
    "<meta name=\"viewport\" content=\"width=device-width\">\n",
    "<meta http-equiv=\"Content-Security-Policy\" ",
    "content=\"default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'\">\n",
    "<title>Heddle's verdicts</title>\n<style>\n",
    include_str!("page.css"),
    "</style>\n"
);
const FOOT: &str = concat!("<script>\n", include_str!("page.js"), "</script>\n</html>\n");

pub fn render(report: &Report, shows_all: bool) -> Result<String, fmt::Error> {
    let mut page = format!("{HEAD}<h1>{}</h1>\n", report.summary());
    overview(&mut page, report)?;
    filters(&mut page, report, shows_all)?;

    let times = ["Share", "Seconds", "Plain", "Gain"].map(|name| (name, "number"));
    let words = ["Verdict", "Nest", "Reason"].map(|name| (name, "words"));
    write!(page, "<table><thead><tr>")?;
    for (name, kind) in times.into_iter().filter(|_| report.total.is_some()).chain(words) {
        write!(page, "<th class=\"{kind} {}\"><button>{name}</button></th>", name.to_lowercase())?;
    }
    writeln!(page, "</tr></thead>")?;
    let timings = report.nests.iter().filter_map(|nest| nest.timing.as_ref());
    let times = timings.flat_map(|timing| [timing.seconds, timing.plain_seconds.unwrap_or(0.0)]);
    let longest = times.fold(f64::EPSILON, f64::max);
    let mut sources = HashMap::new();
    for nest in &report.nests {
        let fold = report.fold(nest);
        let hidden = if fold.is_some() && !shows_all { " hidden" } else { "" };
        let (outcome, fold) = (nest.verdict.verdict, fold.map_or("", class_of));
        write!(page, "<tbody class=\"{outcome}\" data-fold=\"{fold}\"{hidden}>")?;
        row(&mut page, nest, longest)?;
        let file = &nest.verdict.file;
        let source = sources.entry(file).or_insert_with(|| read_source(file));
        write!(page, "<tr class=\"details\" hidden><td colspan=\"7\"><section>")?;
        excerpt(&mut page, &nest.verdict, &source.lines().collect::<Vec<_>>())?;
        card(&mut page, nest)?;
        writeln!(page, "</section></td></tr></tbody>")?;
    }
    Ok(page + "</table>\n" + FOOT)
}

fn class_of(fold: Fold) -> &'static str {
    match fold {
        Fold::Dependency => "dependency",
        Fold::Single => "single",
        Fold::Cold => "cold",
    }
}

/// The whole run as one bar, cut up by verdict.
fn overview(page: &mut String, report: &Report) -> fmt::Result {
    let Some(total) = &report.total else { return Ok(()) };
    writeln!(page, "<p>{}</p>", prose(&report.remarks().join(" ")))?;
    let by_outcome = [Outcome::Optimized, Outcome::Unchanged, Outcome::Rejected].map(|outcome| {
        let nests = report.nests.iter().filter(|nest| nest.verdict.verdict == outcome);
        (outcome.to_string(), outcome.to_string(), nests.map(Nest::share).sum::<f64>().abs())
    });
    let outside = [("outside".to_owned(), prose(&total.outside()), total.outside_share)];
    let parts = [&by_outcome[..], &outside].concat();
    write!(page, "<div class=\"run\">")?;
    for (class, _, share) in &parts {
        write!(page, "<i class=\"{class}\" style=\"width:{}\"></i>", percent(*share))?;
    }
    write!(page, "</div><p class=\"legend\">")?;
    for (class, words, share) in &parts {
        write!(page, "<span class=\"{class}\"><b>{}</b> {words}</span> ", percent(*share))?;
    }
    if total.has_plain_runs {
        write!(
            page,
            "<span class=\"optimized\"><i class=\"without\"></i> time without Heddle</span>"
        )?;
    }
    writeln!(page, "</p>")
}

fn filters(page: &mut String, report: &Report, shows_all: bool) -> fmt::Result {
    let hint = "Filter by file, function or reason";
    write!(page, "<nav><input type=\"search\" placeholder=\"{hint}\" aria-label=\"{hint}\">")?;
    let mut choice = |name: &str, is_on: bool, label: &str| {
        let checked = if is_on { " checked" } else { "" };
        write!(page, "<label><input type=\"checkbox\" name=\"{name}\"{checked}> {label}</label>")
    };
    for outcome in ["optimized", "unchanged", "rejected"] {
        choice(outcome, true, outcome)?;
    }
    for (fold, count) in report.folds() {
        choice(class_of(fold), shows_all, &fold.counted(count))?;
    }
    writeln!(page, "<output></output></nav>")
}

/// A full bar stands for the `longest` seconds.
fn row(page: &mut String, nest: &Nest, longest: f64) -> fmt::Result {
    write!(page, "<tr class=\"nest\" tabindex=\"0\" aria-expanded=\"false\">")?;
    if let Some(timing) = &nest.timing {
        let (share, shown) = (timing.share, percent(timing.share));
        write!(page, "<td class=\"number share\" data-key=\"{share}\">")?;
        let [with, without] =
            [timing.seconds, timing.plain_seconds.unwrap_or(0.0)].map(|it| percent(it / longest));
        write!(page, "<span class=\"bar\"><i class=\"without\" style=\"width:{without}\"></i>")?;
        write!(page, "<i style=\"width:{with}\"></i></span>{shown}</td>")?;
        let seconds: fn(f64) -> String = |it| format!("{it:.3}");
        for (class, number, show) in [
            ("seconds", Some(timing.seconds), seconds),
            ("plain", timing.plain_seconds, seconds),
            ("gain", timing.speed_up, |it| format!("{it:.1}×")),
        ] {
            let (key, shown) = (number.unwrap_or(-1.0), number.map(show).unwrap_or_default());
            write!(page, "<td class=\"number {class}\" data-key=\"{key}\">{shown}</td>")?;
        }
    }
    let Verdict { verdict, function, reason, .. } = &nest.verdict;
    let (place, function) = (nest.place(), escape(function));
    write!(page, "<td><b>{verdict}</b></td>")?;
    write!(page, "<td class=\"place\">{} <code>{function}</code></td>", escape(&place))?;
    write!(page, "<td>{}", prose(reason))?;
    for (heading, text) in nest.findings().iter().filter(|(heading, _)| *heading != "loop") {
        write!(
            page,
            " <small class=\"{}\">{heading}: {}</small>",
            heading.to_lowercase(),
            prose(text)
        )?;
    }
    writeln!(page, "</td></tr>")
}

/// The nest's lines, as far as their indentation tells, with a few around them.
fn excerpt(page: &mut String, verdict: &Verdict, lines: &[&str]) -> fmt::Result {
    let nest = verdict.line as usize;
    let Some(first) = nest.checked_sub(1).and_then(|index| lines.get(index)) else {
        return writeln!(page, "<p>The source is not available.</p>");
    };
    let margin = |line: &str| line.len() - line.trim_start().len();
    let is_inside = |line: &&&str| line.trim().is_empty() || margin(line) > margin(first);
    let body = lines[nest..].iter().take(LINES_BELOW).take_while(is_inside).count();
    let cause = verdict.cause_line.map(|line| line as usize);

    write!(page, "<pre class=\"source\">")?;
    for (line, number) in lines.iter().zip(1..) {
        let class = match number {
            _ if number == nest => "start",
            _ if Some(number) == cause => "cause",
            _ if (nest.saturating_sub(LINES_ABOVE)..=nest + body + 1).contains(&number) => "near",
            _ => continue,
        };
        write!(page, "<span class=\"{class}\" data-line=\"{number}\">{}\n</span>", escape(line))?;
    }
    writeln!(page, "</pre>")
}

fn card(page: &mut String, nest: &Nest) -> fmt::Result {
    let verdict = &nest.verdict;
    let (function, file, line) = (escape(&verdict.function), escape(&verdict.file), verdict.line);
    write!(page, "<div><h4>Where</h4><p>{file}:{line}, in <code>{function}</code>")?;
    if let Some(outer) = verdict.inside_line {
        write!(page, ", inside the loop on line {outer}")?;
    }
    writeln!(page, "</p>")?;
    if let Some(help) = &verdict.help {
        writeln!(page, "<h4>What would help</h4><p>{}</p>", prose(help))?;
    }
    if let Some(svg) = picture::of_tiling(&verdict.tiles) {
        writeln!(page, "<h4>Tiling</h4>{svg}")?;
    }
    if let Some(loops) = &loops_with_legend(verdict) {
        writeln!(page, "<h4>New loops</h4><pre>{}</pre>", escape(loops))?;
    }
    let lists = [("The guard tests that", &verdict.guard), ("Versions", &verdict.fast_paths)];
    for (heading, lines) in lists.into_iter().filter(|(_, lines)| !lines.is_empty()) {
        let items = lines.iter().map(|line| format!("<li>{}</li>", prose(line)));
        writeln!(page, "<h4>{heading}</h4><ul>{}</ul>", items.collect::<String>())?;
    }
    writeln!(page, "</div>")
}

/// Escapes `text`, and sets what stands between backquotes as code.
fn prose(text: &str) -> String {
    let part = |(index, part): (usize, &str)| match index % 2 {
        0 => escape(part).into_owned(),
        _ => format!("<code>{}</code>", escape(part)),
    };
    text.split('`').enumerate().map(part).collect()
}
