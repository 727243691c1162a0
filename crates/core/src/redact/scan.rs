//! Finds the secrets in free text: by the name in front of them, or by their own shape.

use std::{ops::Range, sync::LazyLock};

use regex::bytes::Regex;

use super::names::is_secret;

/// No name is longer, and the bound keeps a scan linear.
const LONGEST_NAME: usize = 80;

fn pattern(source: &str) -> Regex {
    Regex::new(&format!("(?-u){source}")).expect("the pattern is valid")
}

/// Credentials that their issuers made recognisable.
static ISSUED: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r"\b(?:eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*|(?:AKIA|ASIA)[A-Z0-9]{16}\b|gh[pousr]_\w{20,}|github_pat_\w{20,}",
        r"|glpat-[\w-]{16,}|xox[abeprs]-[\w-]{10,}|xapp-[\w-]{10,}|sk-[\w-]{20,}|[sr]k_live_\w{12,}|AIza[\w-]{30,}",
        r"|hvs\.[\w-]{20,}|ya29\.[\w.-]{20,}|hooks\.slack\.com/services/[\w/]+)",
        r"|-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----(?s:.*?)(?:-----END [A-Z ]*-----|\z)",
    ))
});

/// The ranges to hide, ordered by their start. They may overlap.
pub(super) fn secrets(text: &str) -> Vec<Range<usize>> {
    let mut found = Vec::new();
    if text.len() >= 15 {
        found.extend(ISSUED.find_iter(text.as_bytes()).map(|issued| issued.range()));
    }
    let mut hidden_until = 0;
    for (at, byte) in text.bytes().enumerate() {
        let secret = match byte {
            b':' | b'=' | b' ' if at < hidden_until => None,
            b':' if text[at..].starts_with("://") => url_password(text, at + 3),
            b':' | b'=' => assigned(text, at),
            b' ' => after_word(text, at),
            _ => None,
        };
        if let Some(secret) = secret.filter(|secret| !secret.is_empty()) {
            hidden_until = secret.end;
            found.push(secret);
        }
    }
    found.sort_by_key(|secret| secret.start);
    found
}

/// The name that ends at `end`, past any closing quote, and the text before it.
fn name_before(text: &str, end: usize) -> (&str, &str) {
    let is_part_of_name = |byte: &u8| byte.is_ascii_alphanumeric() || b"_-.".contains(byte);
    let padding =
        text[..end].bytes().rev().take(LONGEST_NAME).take_while(|byte| b"\"'\\ ]".contains(byte)).count();
    let end = end - padding;
    let length = text[..end].bytes().rev().take(LONGEST_NAME).take_while(is_part_of_name).count();
    (&text[end - length..end], &text[..end - length])
}

/// `NAME=value`, `name: value` and `"name": "value"`, also when that JSON is itself inside a string.
fn assigned(text: &str, separator: usize) -> Option<Range<usize>> {
    let (name, before) = name_before(text, separator);
    if !(is_secret(name) || (name == "value" && follows_secret_name(before))) {
        return None;
    }
    let after = text[separator + 1..].trim_start_matches('>').trim_start_matches([' ', '\t']);
    let start = text.len() - after.len();
    let spaced = start > separator + 1;
    if spaced && text.as_bytes()[separator] == b'=' && !text[..separator].ends_with(' ') {
        return None;
    }
    let lowercase_name = name.to_ascii_lowercase();
    if lowercase_name.ends_with("authorization") || lowercase_name.ends_with("cookie") {
        // A header's value has spaces in it.
        return quoted(text, start).or_else(|| Some(until(text, start, b"\r\n\"'\\")));
    }
    let value = value_at(text, start)?;
    // "cannot fetch token: connection refused" is a sentence.
    let is_sentence = spaced
        && matches!(name, "token" | "secret" | "Secret" | "credentials" | "key")
        && before.strip_suffix(' ').is_some_and(|words| words.ends_with(char::is_alphabetic))
        && text[value.clone()].bytes().all(|byte| byte.is_ascii_lowercase())
        && text[value.end..].starts_with(' ');
    (!is_sentence && !matches!(&text[value.clone()], "true" | "false" | "null" | "YES)" | "NO)"))
        .then_some(value)
}

/// Whether the text ends with the first half of `name: DB_PASSWORD, value: …`.
fn follows_secret_name(before: &str) -> bool {
    let gap =
        before.bytes().rev().take(LONGEST_NAME).take_while(|byte| b"\"'\\, \r\n".contains(byte)).count();
    let (name, before) = name_before(before, before.len() - gap);
    is_secret(name) && before.trim_end_matches(['"', '\'', '\\', ' ']).ends_with([':', '='])
}

/// `--password value` and `Bearer value`.
fn after_word(text: &str, space: usize) -> Option<Range<usize>> {
    if !text.as_bytes()[..space].last()?.is_ascii_alphabetic() {
        return None;
    }
    let (word, _) = name_before(text, space);
    if word.starts_with("--") && is_secret(word) {
        return value_at(text, space + 1).filter(|value| !text[value.clone()].starts_with('-'));
    }
    let is_word = |value: &str| {
        value.len() < 16 && value.trim_end_matches('.').bytes().all(|b| b.is_ascii_alphabetic())
    };
    word.eq_ignore_ascii_case("bearer")
        .then(|| value_at(text, space + 1))?
        .filter(|value| !is_word(&text[value.clone()]))
}

/// The password in `scheme://user:password@host`.
fn url_password(text: &str, start: usize) -> Option<Range<usize>> {
    let user = until(text, start, b":/@ \t\r\n\"'");
    let password = text[user.end..].starts_with(':').then(|| user.end + 1)?;
    let window = &text[password..text.floor_char_boundary(password + 256)];
    let rest = &window[until(window, 0, b" \t\r\n\"'")];
    let authority = rest.split('/').next()?;
    // A password may hold a slash, but digits before the slash are a port.
    let is_port = authority.bytes().all(|byte| byte.is_ascii_digit());
    let length = authority.rfind('@').or_else(|| rest.find('@').filter(|_| !is_port))?;
    Some(password..password + length)
}

fn value_at(text: &str, start: usize) -> Option<Range<usize>> {
    let rest = &text[start..];
    let is_structure = rest.starts_with("{\"") || rest.starts_with("{\\") || rest.starts_with("{}");
    if is_structure || rest.starts_with(super::MARKER) {
        return None;
    }
    if rest.starts_with("[\"") {
        return Some(until(text, start + 1, b"]\r\n"));
    }
    quoted(text, start).or_else(|| {
        let value = until(text, start, b" \t\r\n\"'");
        Some(start..start + text[value].trim_end_matches([',', ';', '}', '\\']).len())
    })
}

/// The inside of the quotes that open at `start`. If they never close, it is the rest of the line.
fn quoted(text: &str, start: usize) -> Option<Range<usize>> {
    let bytes = text.as_bytes();
    let escapes = bytes[start..].iter().take_while(|byte| **byte == b'\\').count();
    let quote = *bytes.get(start + escapes).filter(|byte| b"\"'".contains(byte))?;
    let inside = start + escapes + 1;
    let mut backslashes = 0;
    for (at, &byte) in bytes.iter().enumerate().skip(inside) {
        // Each level of nesting doubles the backslashes that belong to the value.
        if byte == quote && backslashes % (2 * escapes + 2) == escapes {
            return Some(inside..at - escapes);
        }
        if byte == b'\n' {
            return Some(inside..at);
        }
        backslashes = if byte == b'\\' { backslashes + 1 } else { 0 };
    }
    Some(inside..text.len())
}

fn until(text: &str, start: usize, stops: &[u8]) -> Range<usize> {
    start..start + text[start..].bytes().take_while(|byte| !stops.contains(byte)).count()
}
