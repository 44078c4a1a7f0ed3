//! Matches a file that was not exported from this very model, such as one of Polly's, by what its
//! statements do.
//!
//! Polly numbers arrays in the order of the IR, counts each loop from zero and flattens
//! `a[512][512]`, so no position or spelling can be trusted. Parameters and counters are settled by
//! comparing domains, and then arrays by comparing the addresses of their accesses. What is left
//! over is the user's edit, and is taken only if it can be read in just one way.

mod addresses;
mod edits;
mod frames;
mod listing;
mod pairing;

use heddle_isl::Context;
use heddle_plan::Plan;
use heddle_scop::Scop;

use crate::import::Matched;
use crate::{At, Document, Imported, Origins, Refusal, schedule};
use frames::Frame;
use listing::Listing;
use pairing::{Pairing, Search};

/// The steps that all searches for one file may take.
const STEPS: usize = 200_000;

/// Applies `document` to `scop`.
pub(crate) fn import(
    document: &Document,
    isl: &Context,
    scop: &Scop,
    origins: &Origins,
) -> Result<Imported, Refusal> {
    let listing = Listing::read(document, isl)?;
    let frames = frames::fitting(isl, scop, &listing)?;
    let accesses = scop.statements.iter().map(|statement| statement.accesses().count()).sum();
    let mut steps = STEPS;
    for edits in 0..=accesses {
        let mut readings: Vec<Imported> = Vec::new();
        for frame in &frames {
            let pairings = Search::new(frame, &listing, origins).pairings(edits, &mut steps);
            for pairing in pairings.ok_or("it can be matched in too many ways").at("statements")? {
                let reading = apply(document, frame, &listing, origins, &pairing)?;
                // With no edit only the order is taken, and the checker judges that.
                if edits == 0 {
                    return Ok(reading);
                }
                if readings.first().is_some_and(|first| first.scop != reading.scop) {
                    let (statement, access) = pairing.edits[0].place;
                    return Err(AMBIGUOUS).at(&field(statement, access));
                }
                readings.push(reading);
            }
        }
        if let Some(reading) = readings.pop() {
            return Ok(reading);
        }
    }
    Err(UNMATCHED).at("statements")
}

const AMBIGUOUS: &str = "it is none of the nest's accesses, and could replace more than one; \
                         make this change in the file that --export-jscop writes";
const UNMATCHED: &str = "their accesses are not those of the nest; --export-jscop shows its model";

fn apply(
    document: &Document,
    frame: &Frame,
    listing: &Listing,
    origins: &Origins,
    pairing: &Pairing,
) -> Result<Imported, Refusal> {
    let mut matched: Matched = frame.matched.clone();
    edits::apply(document, listing, origins, pairing, &mut matched)?;
    let mut times = Vec::new();
    for (id, &place) in matched.scop.statement_ids().zip(&pairing.statements) {
        let field = format!("statements[{place}].schedule");
        let time = matched.relation(id, &document.statements[place].schedule);
        times.push((time.and_then(|time| matched.function(id, &time)).at(&field)?, field));
    }
    let tree = schedule::tree(&matched.scop, &times)?;
    Ok(Imported { plan: Plan::new(&matched.scop, tree), scop: matched.scop })
}

fn field(statement: usize, access: usize) -> String {
    format!("statements[{statement}].accesses[{access}].relation")
}
