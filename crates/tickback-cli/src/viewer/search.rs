//! Finding entities by id, by text, by a field's value, or by how they compare.

use std::cmp::Ordering;

use tickback::PersistentId;
use tickback::inspect::{Row, Value, ValueKind};

use super::frame::{Frame, View};
use crate::fields::{self, clipped};

/// How much of one entity a search reads, so that huge values cannot stall it.
const SEARCHED_BYTES: usize = 4096;
const SEARCHED_PARTS: usize = 4096;
const SIGNS: [char; 4] = ['=', '<', '>', '!'];

pub struct Found {
    /// Positions in id order. `None` if the answer cannot be known.
    pub positions: Option<Vec<usize>>,
    /// What the user should know before trusting the result.
    pub remark: Option<String>,
}

enum Term<'a> {
    Id(PersistentId),
    DiffersFrom(&'a Frame),
    Text(String),
    Field { name: String, accepted: &'static [Option<Ordering>], value: String },
}

pub fn summary(row: Row<'_>, limit: usize) -> String {
    let text = std::fmt::from_fn(|f| {
        row.values().try_for_each(|(ty, value)| write!(f, "{} {value}  ", ty.name()))
    });
    clipped(text, limit)
}

/// The entities that match every word.
pub fn search(view: View<'_>, query: &str) -> Found {
    let terms = words(&query.to_lowercase()).into_iter().map(|word| term(view, word)).collect();
    let terms: Vec<_> = match terms {
        Ok(terms) => terms,
        Err(remark) => return Found { positions: None, remark: Some(remark) },
    };
    let mut positions: Vec<usize> = (0..view.frame.snapshot.entity_count()).collect();
    let (mut undecided, mut remark) = (0, None);
    for term in &terms {
        let (had_any, mut has_field) = (!positions.is_empty(), false);
        positions.retain(|position| {
            let verdict =
                view.frame.nth(*position).and_then(|row| term.matches(row, &mut has_field));
            undecided += usize::from(verdict.is_none());
            verdict == Some(true)
        });
        if let Term::Field { name, .. } = term
            && had_any
            && !has_field
        {
            remark = Some(format!("None of these entities has a field {name}."));
        }
    }
    if undecided > 0 {
        remark =
            Some(format!("Too large to search whole, so they may match too: {undecided} more."));
    }
    Found { positions: Some(positions), remark }
}

/// Quotes keep words together, and so does a comparison with spaces around its sign.
fn words(query: &str) -> Vec<String> {
    let mut is_quoted = false;
    let pieces = query.split(|c: char| {
        is_quoted ^= c == '"';
        c.is_whitespace() && !is_quoted
    });
    let mut words: Vec<String> = Vec::new();
    for piece in pieces.filter(|piece| !piece.is_empty()) {
        let starts_with_sign = piece.starts_with(['=', '<', '>']) || piece.starts_with("!=");
        match words.last_mut() {
            Some(last) if starts_with_sign || last.ends_with(['=', '<', '>']) => {
                last.push_str(piece)
            }
            _ => words.push(piece.into()),
        }
    }
    words
}

fn term(view: View<'_>, word: String) -> Result<Term<'_>, String> {
    use Ordering::{Equal, Greater, Less};
    let compared =
        |frame: Option<_>, remark: &str| frame.map(Term::DiffersFrom).ok_or(remark.into());
    match &*word {
        "is:changed" => {
            return compared(
                view.previous,
                "What changed is unknown: this state or the one before it is not stored.",
            );
        }
        "is:different" => {
            return compared(
                view.other,
                "What differs is unknown: there is no other state of this moment.",
            );
        }
        _ if word.starts_with("is:") => return Err("Write is:changed or is:different.".into()),
        _ if word.starts_with('#') => {
            return word.parse().map(Term::Id).map_err(|error| format!("{error}."));
        }
        _ => {}
    }
    let text = || Ok(Term::Text(word.trim_matches('"').into()));
    let Some(at) = word.find(SIGNS).filter(|at| *at > 0 && !word.starts_with('"')) else {
        return text();
    };
    let value = word[at..].trim_start_matches(SIGNS);
    let (name, sign) = (&word[..at], &word[at..word.len() - value.len()]);
    let accepted: &[_] = match sign {
        "=" | "==" => &[Some(Equal)],
        "!=" => &[Some(Less), Some(Greater), None],
        "<" => &[Some(Less)],
        "<=" => &[Some(Less), Some(Equal)],
        ">" => &[Some(Greater)],
        ">=" => &[Some(Greater), Some(Equal)],
        "!" => return text(),
        _ => return Err(format!("{sign} is not one of =, !=, <, <=, > and >=.")),
    };
    if value.is_empty() || (sign.starts_with(['<', '>']) && value.parse::<f64>().is_err()) {
        return Err(format!("{name}{sign} needs a value after it, such as 98 or -1.5."));
    }
    Ok(Term::Field { name: name.into(), accepted, value: value.trim_matches('"').into() })
}

impl Term<'_> {
    /// `None` if what was read does not match, but there is more.
    fn matches(&self, row: Row<'_>, has_field: &mut bool) -> Option<bool> {
        match self {
            Self::Id(id) => Some(row.id() == *id),
            Self::DiffersFrom(frame) => Some(frame.differs_from(row)),
            Self::Text(word) => {
                let text = summary(row, SEARCHED_BYTES);
                let is_match = row.id().to_string() == *word || text.to_lowercase().contains(word);
                (is_match || !text.ends_with('…')).then_some(is_match)
            }
            Self::Field { name, accepted, value: wanted } => {
                let (mut is_match, mut is_whole) = (false, true);
                for (ty, value) in row.values() {
                    let mut budget = SEARCHED_PARTS;
                    is_whole &= fields::walk(value, &mut ty.name().into(), &mut |path, value| {
                        if is_named(&path.to_lowercase(), name) {
                            *has_field = true;
                            is_match |=
                                order(value, wanted).is_some_and(|order| accepted.contains(&order));
                        }
                        budget -= 1;
                        !is_match && budget > 0
                    });
                }
                (is_match || is_whole).then_some(is_match)
            }
        }
    }
}

/// Whether `name` is the end of `path`. A list's name also stands for its items, and a newtype's for its field.
fn is_named(path: &str, name: &str) -> bool {
    let list = path.strip_suffix(']').and_then(|path| Some(path.rsplit_once('[')?.0));
    let ends = [Some(path), list, path.strip_suffix(".0")].into_iter().flatten();
    ends.filter_map(|path| path.strip_suffix(name))
        .any(|before| before.is_empty() || before.ends_with('.'))
}

/// How `value` stands to the text: `Some(None)` for unequal with no order, `None` for a value with parts.
fn order(value: Value<'_>, wanted: &str) -> Option<Option<Ordering>> {
    // Each number is compared in its own type, so that 0.1 finds an `f32` and no large integer is rounded.
    let exact = match value.kind() {
        ValueKind::Unsigned(own) => wanted.parse().ok().map(|wanted| own.cmp(&wanted)),
        ValueKind::Signed(own) => wanted.parse().ok().map(|wanted| own.cmp(&wanted)),
        ValueKind::F32(own) => {
            wanted.parse::<f32>().ok().and_then(|wanted| own.partial_cmp(&wanted))
        }
        _ => None,
    };
    let by_number =
        exact.or_else(|| fields::number(value)?.partial_cmp(&wanted.parse::<f64>().ok()?));
    let is_equal = match value.kind() {
        _ if by_number.is_some() => return Some(by_number),
        ValueKind::Struct(_) | ValueKind::List(_) | ValueKind::Set(_) | ValueKind::Map(_) => {
            return None;
        }
        ValueKind::Id(id) => wanted.parse() == Ok(id),
        ValueKind::Text(text) | ValueKind::Variant(text, _) => text.to_lowercase() == wanted,
        ValueKind::Char(own) => own.to_lowercase().eq(wanted.chars()),
        _ => value.to_string().to_lowercase() == wanted,
    };
    Some(is_equal.then_some(Ordering::Equal))
}
