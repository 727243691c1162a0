//! Secrets that their own shape gives away.

use std::{ops::Range, sync::LazyLock};

use regex::bytes::Regex;

/// No private key is longer.
const LONGEST_KEY: usize = 16 << 10;

fn pattern(source: &str) -> Regex {
    Regex::new(&format!("(?-u){source}")).expect("the pattern is valid")
}

/// Credentials that their issuers made recognisable.
static ISSUED: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r"\b(?:eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*|(?:AKIA|ASIA)[A-Z0-9]{16}\b|gh[pousr]_\w{20,}|github_pat_\w{20,}",
        r"|glpat-[\w-]{16,}|xox[abeprs]-[\w-]{10,}|xapp-[\w-]{10,}|sk-[\w-]{20,}|[sr]k_live_\w{12,}|AIza[\w-]{30,}",
        r"|hvs\.[\w-]{20,}|ya29\.[\w.-]{20,}|hooks\.slack\.com/services/[\w/]+)",
    ))
});

/// Command lines and DSNs whose password has no name. The first group that matches is the secret.
static UNNAMED: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?:mysql|mariadb)[^\n]*? -p(\S+)|curl [^\n]*?(?:-u|--user) \S+?:(\S+)|redis-cli [^\n]*?-a (\S+)|:([^\s:]+)@(?:tcp|unix)\(",
    )
});

pub(super) fn takes_a_password(text: &str) -> bool {
    ["mysql", "mariadb", "curl ", "redis-cli", "@tcp(", "@unix("].iter().any(|sign| text.contains(sign))
}

pub(super) fn secrets(text: &str) -> Vec<Range<usize>> {
    if text.len() < 15 {
        return Vec::new();
    }
    // A pod may be called sk-something, but no part of its name is as long as a key's.
    let is_a_name = |found: &str| {
        found.starts_with("sk-")
            && found.split('-').all(|part| part.len() < 20 && part == part.to_lowercase())
    };
    let mut found: Vec<_> = ISSUED
        .find_iter(text.as_bytes())
        .map(|issued| issued.range())
        .filter(|at| !is_a_name(&text[at.clone()]))
        .collect();
    if takes_a_password(text) {
        let matches = UNNAMED.captures_iter(text.as_bytes());
        found.extend(matches.filter_map(|groups| Some(groups.iter().skip(1).flatten().next()?.range())));
    }
    found.extend(private_keys(text));
    found
}

/// A key with both its marks is hidden whole. One that was cut is hidden as far as its lines of base64 go.
fn private_keys(text: &str) -> Vec<Range<usize>> {
    let is_base64 = |line: &&str| {
        line.len() >= 20
            && line.trim().bytes().all(|byte| byte.is_ascii_alphanumeric() || b"+/=_-".contains(&byte))
    };
    let marks = text.match_indices("PRIVATE KEY").filter_map(|(at, _)| {
        let window = text.ceil_char_boundary(at.saturating_sub(32));
        let start = window + text[window..at].rfind("-----")?;
        let end = at + text[at..text.floor_char_boundary(at + 32)].find("-----")? + 5;
        Some((text[start..].starts_with("-----BEGIN"), start..end))
    });
    let (mut marks, mut keys) = (marks.peekable(), Vec::new());
    while let Some((begins, mark)) = marks.next() {
        keys.push(
            match marks
                .next_if(|(next_begins, next)| begins && !next_begins && next.end - mark.start < LONGEST_KEY)
            {
                Some((_, end)) => mark.start..end.end,
                None if begins => {
                    let mut lines = text[mark.end..].split_inclusive('\n');
                    let rest = lines
                        .next()
                        .filter(|rest| rest.trim().is_empty() || rest.starts_with("\\n"))
                        .map_or(0, str::len);
                    let body = if rest == 0 {
                        0
                    } else {
                        rest + lines.take_while(is_base64).map(str::len).sum::<usize>()
                    };
                    mark.end..mark.end + text[mark.end..mark.end + body].trim_end().len()
                }
                None => {
                    // The last line of a key is short.
                    let lines = text[..mark.start].split_inclusive('\n').rev().enumerate();
                    let body = lines.take_while(|(position, line)| {
                        is_base64(line) || (*position == 0 && !line.contains(' '))
                    });
                    mark.start - body.map(|(_, line)| line.len()).sum::<usize>()..mark.start
                }
            },
        );
    }
    keys
}
