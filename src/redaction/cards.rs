//! Finding card numbers in text.

use std::ops::Range;

const MOST_DIGITS: usize = 19;
/// The first six digits name only the card's issuer.
const HARMLESS_DIGITS: usize = 6;
/// What may stand between groups of digits, as typed, pasted or put in a URL. The longest come first.
const SEPARATORS: &[&str] = &[
    " - ", "%20", "  ", " ", "\t", "\u{a0}", "\u{202f}", "-", "–", "+",
];

/// The spans of the card numbers in `text`, and of the start of one that `…` cuts short.
pub(super) fn find(text: &str) -> impl Iterator<Item = Range<usize>> {
    let bytes = text.as_bytes();
    let starts_number = move |&at: &usize| {
        // The digits after a decimal point would pass the check one time in ten.
        let continues_number = matches!(bytes[..at], [.., b'0'..=b'9'] | [.., b'0'..=b'9', b'.']);
        let follows_url_escape = matches!(bytes[..at], [.., b'%', _, _]);
        bytes[at].is_ascii_digit() && (!continues_number || follows_url_escape)
    };
    let starts = (0..bytes.len()).filter(starts_number);
    starts.filter_map(|start| Some(start..start + card_length(&text[start..])?))
}

/// The length of the longest card number that starts `text`, in groups or not.
fn card_length(text: &str) -> Option<usize> {
    let separators: &[&str] = if is_dotted(text) { &["."] } else { SEPARATORS };
    let (mut digits, mut rest, mut length) = (Vec::new(), text, None);
    while let [digit @ b'0'..=b'9', ..] = rest.as_bytes()
        && digits.len() < MOST_DIGITS
    {
        digits.push(digit - b'0');
        rest = &rest[1..];
        if rest.starts_with(|c: char| c.is_ascii_digit()) {
            continue;
        }
        let end = text.len() - rest.len();
        let next_group = separators.iter().find_map(|it| rest.strip_prefix(it));
        rest = next_group.unwrap_or(rest);
        let is_cut = rest.starts_with('…') && digits.len() > HARMLESS_DIGITS;
        if fewest_digits(&digits)
            .is_some_and(|fewest| is_cut || (digits.len() >= fewest && passes_luhn_check(&digits)))
        {
            length = Some(end);
        }
    }
    length
}

/// Whether `text` starts like `4111.1111`. A card's second group has at most six digits, so a
/// decimal fraction is either too long for one or too short for a whole card number.
fn is_dotted(text: &str) -> bool {
    matches!(text.as_bytes(), [_, _, _, _, b'.', second @ ..]
        if second.iter().take(7).take_while(|it| it.is_ascii_digit()).count() < 7)
}

/// The shortest number of the issuers with this prefix. Timestamps and dates have no such prefix.
fn fewest_digits(digits: &[u8]) -> Option<usize> {
    match digits {
        [2, 2..=7, ..] => Some(16),
        [3..=6, ..] => Some(13),
        _ => None,
    }
}

fn passes_luhn_check(digits: &[u8]) -> bool {
    let weighted = digits.iter().rev().zip([1, 2].into_iter().cycle());
    let products = weighted.map(|(digit, weight)| u32::from(digit * weight));
    let sum: u32 = products.map(|product| product / 10 + product % 10).sum();
    sum.is_multiple_of(10)
}
