//! Verdicts beside their source, on one page that needs no other file and no script.

use std::fmt::{self, Write};

use heddle_report::Verdict;
use html_escape::encode_text as escape;

use super::{picture, read_source, summary};

/// Lines shown above a nest, and at most below its first line.
const LINES_ABOVE: usize = 3;
const LINES_BELOW: usize = 24;

const HEAD: &str = concat!(
    "<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n",
    "<meta name=\"viewport\" content=\"width=device-width\">\n",
    "<meta http-equiv=\"Content-Security-Policy\" ",
    "content=\"default-src 'none'; style-src 'unsafe-inline'\">\n",
    "<title>Heddle's verdicts</title>\n<style>\n",
    include_str!("page.css"),
    "</style>\n"
);

pub fn render(verdicts: &[Verdict]) -> Result<String, fmt::Error> {
    let mut page = format!("{HEAD}<h1>{}</h1>\n", summary(verdicts));
    index(&mut page, verdicts)?;
    let mut number = 0;
    for in_file in verdicts.chunk_by(|a, b| a.file == b.file) {
        let source = read_source(&in_file[0].file);
        let lines: Vec<&str> = source.lines().collect();
        writeln!(page, "<h2>{}</h2>", escape(&in_file[0].file))?;
        for verdict in in_file {
            writeln!(page, "<section id=\"nest{number}\" class=\"{}\">", verdict.verdict)?;
            excerpt(&mut page, verdict, &lines)?;
            card(&mut page, verdict)?;
            writeln!(page, "</section>")?;
            number += 1;
        }
    }
    Ok(page + "</html>\n")
}

fn index(page: &mut String, verdicts: &[Verdict]) -> fmt::Result {
    writeln!(page, "<table>")?;
    for (number, Verdict { verdict, file, line, function, .. }) in verdicts.iter().enumerate() {
        let (file, function) = (escape(file), escape(function));
        writeln!(
            page,
            "<tr class=\"{verdict}\"><td><b>{verdict}</b></td>\
             <td><a href=\"#nest{number}\">{file}:{line}</a></td><td><code>{function}</code></td></tr>"
        )?;
    }
    writeln!(page, "</table>")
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
            _ if number == nest => "nest",
            _ if Some(number) == cause => "cause",
            _ if (nest.saturating_sub(LINES_ABOVE)..=nest + body + 1).contains(&number) => "near",
            _ => continue,
        };
        write!(page, "<span class=\"{class}\" data-line=\"{number}\">{}\n</span>", escape(line))?;
    }
    writeln!(page, "</pre>")
}

fn card(page: &mut String, verdict: &Verdict) -> fmt::Result {
    let (function, reason) = (escape(&verdict.function), prose(&verdict.reason));
    writeln!(page, "<div><h3><b>{}</b> <code>{function}</code></h3>", verdict.verdict)?;
    writeln!(page, "<p>{reason}</p>")?;
    if let Some(help) = &verdict.help {
        writeln!(page, "<h4>What would help</h4><p>{}</p>", prose(help))?;
    }
    if let Some(svg) = picture::of_tiling(&verdict.tiles) {
        writeln!(page, "<h4>Tiling</h4>{svg}")?;
    }
    if let Some(loops) = &verdict.loops {
        writeln!(page, "<h4>New loops</h4><pre>{}</pre>", escape(loops))?;
    }
    if !verdict.guard.is_empty() {
        let tests = verdict.guard.iter().map(|test| format!("<li>{}</li>", prose(test)));
        writeln!(page, "<h4>The guard tests that</h4><ul>{}</ul>", tests.collect::<String>())?;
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
