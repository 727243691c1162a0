//! Finds the secrets in free text, mostly by the name in front of them.

use std::ops::Range;

use super::names::is_secret;

/// No name is longer, and the bound keeps a scan linear.
const LONGEST_NAME: usize = 80;

/// The ranges to hide, ordered by their start. They may overlap.
pub(super) fn secrets(text: &str) -> Vec<Range<usize>> {
    let mut found = super::shapes::secrets(text);
    let mut hidden_until = 0;
    for (at, byte) in text.bytes().enumerate() {
        let secret = match byte {
            b':' | b'=' | b' ' | b'>' if at < hidden_until => None,
            b':' if text[at..].starts_with("://") => url_password(text, at + 3),
            b':' | b'=' => assigned(text, at),
            b' ' => after_word(text, at),
            b'>' => in_element(text, at),
            _ => None,
        };
        if let Some(secret) = secret.filter(|secret| !secret.is_empty()) {
            hidden_until = secret.end;
            found.push(secret);
        }
    }
    found.retain(|secret| !secret.is_empty());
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
    let indent = indentation(before);
    let is_keyed = matches!(name, "pass" | "auth") && (indent.is_some() || before.ends_with('"'));
    if !(is_secret(name) || is_keyed || (name == "value" && follows_secret_name(before))) {
        return None;
    }
    let after = text[separator + 1..].trim_start_matches('>').trim_start_matches([' ', '\t']);
    let (start, is_colon) = (text.len() - after.len(), text.as_bytes()[separator] == b':');
    let is_spaced = start > separator + 1;
    let word = &text[until(text, start, b" \t\r\n")];
    if is_colon && matches!(word, "" | "|" | "|-" | "|+" | ">" | ">-" | ">+") {
        return block(text, start, indent?, !word.is_empty());
    }
    // In `A= B=1`, A is empty.
    if is_spaced && !is_colon && !text[..separator].ends_with(' ') && word.trim_end_matches('=').contains('=')
    {
        return None;
    }
    let lower = name.to_ascii_lowercase();
    let is_header = lower.ends_with("authorization") || (is_colon && lower.ends_with("cookie"));
    // "cannot fetch token: connection refused" is a sentence.
    let is_sentence = is_spaced
        && is_colon
        && matches!(&*lower, "token" | "secret" | "credentials" | "authorization")
        && before.strip_suffix(' ').is_some_and(|words| words.ends_with(char::is_alphabetic))
        && !(word.len() >= 8 && word.contains(|letter: char| letter.is_ascii_digit()))
        && !matches!(word, "Bearer" | "Basic");
    let value = match value_at(text, start)? {
        _ if is_sentence => return None,
        _ if is_header && quoted(text, start).is_none() => until(text, start, b"\r\n\"'\\"),
        // A line of YAML or of a properties file is all value.
        bare if bare.start == start && is_spaced && indent.is_some() => {
            start..start + text[until(text, start, b"\r\n")].split(" #").next()?.trim_end().len()
        }
        bare if bare.start == start && before.ends_with(['?', '&']) => until(&text[..bare.end], start, b"&"),
        value => value,
    };
    (!matches!(&text[value.clone()], "true" | "false" | "null" | "YES)" | "NO)")).then_some(value)
}

/// How far a name is indented, if it begins its line.
fn indentation(before: &str) -> Option<usize> {
    let width = before.bytes().rev().take(LONGEST_NAME).take_while(|byte| b" \t-".contains(byte)).count();
    matches!(before[..before.len() - width].bytes().next_back(), None | Some(b'\n')).then_some(width)
}

/// The lines under a YAML key: a block of text, or a list. A nested map has names of its own.
fn block(text: &str, start: usize, indent: usize, is_text: bool) -> Option<Range<usize>> {
    let first = start + text[start..].find('\n')? + 1;
    let belongs = |line: &&str| {
        let (depth, is_item) = (line.len() - line.trim_start().len(), line.trim_start().starts_with("- "));
        if is_text { depth > indent } else { depth >= indent && is_item && !line.contains(": ") }
    };
    let body = &text
        [first..first + text[first..].split_inclusive('\n').take_while(belongs).map(str::len).sum::<usize>()];
    Some(first + body.len() - body.trim_start().len()..first + body.trim_end().len())
}

/// `<password>value</password>`.
fn in_element(text: &str, close: usize) -> Option<Range<usize>> {
    let (name, before) = name_before(text, close);
    (before.ends_with('<') && is_secret(name))
        .then(|| until(text, close + 1, b"<\r\n"))
        .filter(|value| text[value.end..].starts_with("</"))
}

/// Whether the text ends with the first half of `name: DB_PASSWORD, value: …`.
fn follows_secret_name(before: &str) -> bool {
    let gap =
        before.bytes().rev().take(LONGEST_NAME).take_while(|byte| b"\"'\\, \r\n".contains(byte)).count();
    let (name, before) = name_before(before, before.len() - gap);
    is_secret(name) && before.trim_end_matches(['"', '\'', '\\', ' ']).ends_with([':', '='])
}

/// `--password value`, `Bearer value`, `PASSWORD 'value'` and a directive such as `requirepass value`.
fn after_word(text: &str, space: usize) -> Option<Range<usize>> {
    if !text.as_bytes()[..space].last()?.is_ascii_alphabetic() {
        return None;
    }
    let (word, before) = name_before(text, space);
    if word.eq_ignore_ascii_case("password") && text[space + 1..].starts_with('\'') {
        return quoted(text, space + 1);
    }
    if indentation(before).is_some()
        && is_secret(word)
        && !matches!(&*word.to_ascii_lowercase(), "secret" | "token" | "credentials" | "authorization")
    {
        let value = value_at(text, space + 1).filter(|value| !text[value.clone()].starts_with(['=', ':']));
        let ends_the_line = |value: &Range<usize>| {
            matches!(
                text[value.end..].trim_start_matches(['"', ';']).bytes().next(),
                None | Some(b'\r' | b'\n')
            )
        };
        if let Some(value) = value.filter(ends_the_line) {
            return Some(value);
        }
    }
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
    // A long user with no password is a key.
    if user.len() >= 20 && text[user.end..].starts_with('@') {
        return Some(user);
    }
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
    let is_bytes = rest.starts_with("b'") || rest.starts_with("b\"");
    quoted(text, start + usize::from(is_bytes)).or_else(|| {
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
