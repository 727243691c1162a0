//! What people in one thread share: the words that everyone there can read.

use orrery_core::digest;
use serde::{Deserialize, Serialize};

pub(crate) const REMEMBERED: u32 = 100;
const REMARK_BYTES: usize = 4000;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Remark {
    pub(crate) voice: Voice,
    pub(crate) name: String,
    pub(crate) text: String,
}

/// People are known here by the service's id for them.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Voice {
    /// Answering that person or, if it is empty, telling all.
    Orrery(String),
    Asking(String),
    /// Speaking, but not to Orrery.
    Aside(String),
}

impl Remark {
    pub(crate) fn new(voice: Voice, name: &str, text: &str) -> Self {
        let text = orrery_engine::without_secrets(text).unwrap_or_else(|| text.into());
        Self { voice, name: name.into(), text: digest::cut(&text, REMARK_BYTES) }
    }

    pub(crate) fn of_orrery(to: String, text: &str) -> Self {
        Self::new(Voice::Orrery(to), "Orrery", text)
    }

    fn speaker(&self) -> Option<&str> {
        match &self.voice {
            Voice::Asking(person) | Voice::Aside(person) => Some(person),
            Voice::Orrery(_) => None,
        }
    }
}

/// A thread's last remarks, as one person stands to them.
pub(crate) struct Seat<'a> {
    pub(crate) remarks: &'a [Remark],
    pub(crate) person: &'a str,
}

impl Seat<'_> {
    fn is_own_question(&self, remark: &Remark) -> bool {
        matches!(&remark.voice, Voice::Asking(asker) if asker == self.person)
    }

    /// Whether they were the last to speak, and spoke to Orrery, so that a follow-up needs no mention.
    pub(crate) fn has_the_floor(&self) -> bool {
        self.remarks
            .iter()
            .rfind(|remark| remark.speaker().is_some())
            .is_some_and(|last| self.is_own_question(last))
    }

    pub(crate) fn others_have_spoken(&self) -> bool {
        self.remarks.len() >= REMEMBERED as usize
            || self.remarks.iter().filter_map(Remark::speaker).any(|speaker| speaker != self.person)
    }

    /// What has been said since they last asked, and is not in their own conversation.
    pub(crate) fn news(&self) -> Option<String> {
        let since =
            self.remarks.iter().rposition(|remark| self.is_own_question(remark)).map_or(0, |own| own + 1);
        let unheard = self.remarks[since..]
            .iter()
            .filter(|remark| !matches!(&remark.voice, Voice::Orrery(to) if to == self.person));
        let lines: Vec<_> = unheard.map(|remark| format!("{}: {}", remark.name, remark.text)).collect();
        (!lines.is_empty()).then(|| format!("Said in this thread:\n{}", lines.join("\n")))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_person_hears_once_what_the_others_said_and_were_told() {
        let said = |voice: fn(String) -> Voice, who: &str, text| Remark::new(voice(who.into()), who, text);
        let remarks = [
            said(Voice::Asking, "a", "why?"),
            Remark::of_orrery("a".into(), "memory"),
            said(Voice::Asking, "b", "with DB_PASSWORD=hunter2?"),
            Remark::of_orrery("b".into(), "no"),
        ];
        let seat = |person, count| Seat { remarks: &remarks[..count], person };

        assert_eq!(seat("a", 2).news(), None);
        assert_eq!(seat("b", 2).news().unwrap(), "Said in this thread:\na: why?\nOrrery: memory");
        let later = seat("a", 4).news().unwrap();
        assert!(
            later.ends_with("Orrery: no") && !later.contains("hunter2") && !later.contains("memory"),
            "{later}"
        );
        assert_eq!([2, 4].map(|count| seat("a", count).has_the_floor()), [true, false]);
        assert_eq!([2, 4].map(|count| seat("a", count).others_have_spoken()), [false, true]);
    }
}
