//! The types that a setting can have.

use std::{net::SocketAddr, path::PathBuf, time::Duration};

use secrecy::SecretString;
use url::Url;

pub trait FromSetting: Sized {
    /// Reads trimmed, non-blank text. The error says what the setting takes, and never quotes the text.
    fn parse(text: &str) -> Result<Self, String>;

    /// The value of a setting that is unset and has no default.
    fn unset() -> Option<Self> {
        None
    }
}

/// Picks among named choices, in any letter case.
pub fn one_of<T: Clone>(text: &str, choices: &[(&str, T)]) -> Result<T, String> {
    let chosen = choices.iter().find(|(name, _)| name.eq_ignore_ascii_case(text));
    chosen.map(|(_, value)| value.clone()).ok_or_else(|| {
        let names: Vec<_> = choices.iter().map(|(name, _)| *name).collect();
        format!("one of {}", names.join(", "))
    })
}

impl<T: FromSetting> FromSetting for Option<T> {
    fn parse(text: &str) -> Result<Self, String> {
        T::parse(text).map(Some)
    }

    fn unset() -> Option<Self> {
        Some(None)
    }
}

impl<T: FromSetting> FromSetting for Vec<T> {
    fn parse(text: &str) -> Result<Self, String> {
        let items = text.split(',').map(str::trim).filter(|item| !item.is_empty());
        items
            .map(T::parse)
            .collect::<Result<_, _>>()
            .map_err(|each| format!("a comma-separated list, each {each}"))
    }

    fn unset() -> Option<Self> {
        Some(Vec::new())
    }
}

impl FromSetting for bool {
    fn parse(text: &str) -> Result<Self, String> {
        match text.to_ascii_lowercase().as_str() {
            "1" | "true" | "yes" | "on" => Ok(true),
            "0" | "false" | "no" | "off" => Ok(false),
            _ => Err("true, yes, on or 1; or false, no, off or 0".into()),
        }
    }
}

impl FromSetting for SecretString {
    fn parse(text: &str) -> Result<Self, String> {
        Ok(text.into())
    }
}

impl FromSetting for Url {
    fn parse(text: &str) -> Result<Self, String> {
        let url = text.parse::<Url>().ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        url.ok_or_else(|| "a URL that starts with http:// or https://".into())
    }
}

/// A whole, positive number of seconds.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Seconds(pub Duration);

impl FromSetting for Seconds {
    fn parse(text: &str) -> Result<Self, String> {
        match text.parse::<u32>() {
            Ok(seconds @ 1..) => Ok(Self(Duration::from_secs(seconds.into()))),
            _ => Err("a whole number of seconds, from 1 to 4294967295".into()),
        }
    }
}

macro_rules! from_str {
    ($($type:ty: $takes:literal,)+) => {$(
        impl FromSetting for $type {
            fn parse(text: &str) -> Result<Self, String> {
                text.parse().map_err(|_| $takes.into())
            }
        }
    )+};
}

from_str! {
    String: "text",
    PathBuf: "a path",
    u16: "a whole number, up to 65535",
    u32: "a whole number",
    u64: "a whole number",
    std::num::NonZeroU32: "a whole number, at least 1",
    SocketAddr: "an IP address and a port, such as 127.0.0.1:8000",
}
