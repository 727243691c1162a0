//! Settings files: `NAME=value` lines, taken literally, so that a `$` in a password stays a `$`.

use std::path::Path;

use crate::SettingError;

/// A text file that a setting names, without its byte-order mark.
pub fn read_text(path: &Path) -> Result<String, SettingError> {
    let text = std::fs::read_to_string(path).map_err(|error| {
        SettingError::new(path.display().to_string(), format!("must be a readable UTF-8 file ({error})"))
    })?;
    Ok(text.trim_start_matches('\u{feff}').to_owned())
}

pub(crate) fn read_pairs(path: &Path) -> Result<Vec<(String, String)>, SettingError> {
    let text = read_text(path)?;
    let text = text.replace("\r\n", "\n");
    let lines = text.split(['\n', '\r']).map(str::trim).zip(1..);
    lines
        .filter(|(line, _)| !line.is_empty() && !line.starts_with('#'))
        .map(|(line, number)| {
            pair(line).ok_or_else(|| {
                let place = format!("{}, line {number}", path.display());
                SettingError::new(place, "must be NAME=value on one line, with any quotes closed")
            })
        })
        .collect()
}

fn pair(line: &str) -> Option<(String, String)> {
    let (name, raw) = line.strip_prefix("export ").unwrap_or(line).split_once('=')?;
    let name = name.trim();
    if name.is_empty() || !name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_') {
        return None;
    }
    let value = match raw.trim_start().chars().next() {
        Some(quote @ ('"' | '\'')) => {
            let inside = &raw.trim_start()[1..];
            let closes = |(end, _): &(usize, &str)| {
                let rest = inside[end + 1..].trim_start();
                rest.is_empty() || rest.starts_with('#')
            };
            &inside[..inside.match_indices(quote).find(closes)?.0]
        }
        _ => raw.split(" #").next()?.trim(),
    };
    Some((name.to_ascii_uppercase(), value.to_owned()))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: &str) -> Result<Vec<(String, String)>, SettingError> {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, text).unwrap();
        read_pairs(file.path())
    }

    #[test]
    fn a_file_saved_on_windows_reads_like_a_clean_one() {
        let saved = read("\u{feff}# keys\r\n\r\nexport A = 1 # one\r\nb=\"two words\" # it's two\r\n");
        assert_eq!(saved, read("A=1\nB=two words"));
        assert_eq!(saved, read("# keys\rA=1\rB=two words"));
    }

    #[test]
    fn values_are_literal() {
        let pairs = read("A=pa$word#1\nB={\"k\": \"v\"}\nC='{\"k\": \"it's\"}'").unwrap();
        let values: Vec<_> = pairs.iter().map(|(_, value)| value.as_str()).collect();
        assert_eq!(values, ["pa$word#1", r#"{"k": "v"}"#, r#"{"k": "it's"}"#]);
    }

    #[test]
    fn a_broken_line_is_named_by_number_and_not_quoted() {
        let message = read("A=1\nKEY='hunter2").unwrap_err().to_string();
        assert!(message.contains("line 2") && !message.contains("hunter2"), "{message}");
    }

    #[test]
    fn fuzzed_lines_give_a_plain_name_or_nothing() {
        orrery_testkit::fuzz(&["export A='b c' # d", r#"B_2="x\"y\n""#, "C=a#b"], |line| {
            assert!(pair(line).is_none_or(|(name, _)| !name.is_empty() && !name.contains(['=', ' '])));
        });
    }
}
