//! Settings given as `name=value`.

use super::{JournalMode, Settings, Synchronous};

impl Settings {
    /// Applies `name=value`. A pragma that has a field of its own sets that, so that the checks know of it.
    pub(crate) fn set_pragma(&mut self, pragma: &str) -> Result<(), String> {
        let (name, value) = pragma.split_once('=').ok_or("expected NAME=VALUE")?;
        let name = name.trim().to_ascii_lowercase();
        let name = name.strip_prefix("main.").unwrap_or(&name);
        let bare = value.trim().trim_matches(['\'', '"']).to_ascii_lowercase();
        let needs = |what: &str| format!("{name} must be {what}");
        let count = || bare.parse::<u32>().map_err(|_| needs("a whole number"));
        match name {
            "journal_mode" => {
                let mode = journal_mode(&bare);
                self.journal_mode =
                    mode.ok_or_else(|| needs("wal, delete, truncate or persist"))?;
            }
            "synchronous" => {
                let mode = Synchronous::parse(&bare);
                self.synchronous = mode.ok_or_else(|| needs("off, normal, full or extra"))?;
            }
            "page_size" => {
                let is_legal = |size: &u32| size.is_power_of_two() && (512..=65536).contains(size);
                let size = count().ok().filter(is_legal);
                self.page_size = size.ok_or_else(|| needs("a power of two from 512 to 65536"))?;
            }
            // A negative size is in KiB, and is passed on as it stands.
            "cache_size" if !bare.parse::<i32>().is_ok_and(i32::is_negative) => {
                self.cache_pages = count()?;
            }
            "busy_timeout" => self.busy_timeout_ms = count()?,
            "wal_autocheckpoint" => self.autocheckpoint_frames = count()?,
            "foreign_keys" => {
                self.foreign_keys = switch(&bare).ok_or_else(|| needs("on or off"))?;
                self.guesses_foreign_keys = false;
            }
            _ if is_word(name) && !bare.is_empty() && !value.contains([';', '\0']) => {
                self.pragmas.push(format!("{name}={}", value.trim()));
            }
            _ => return Err("expected NAME=VALUE".into()),
        }
        Ok(())
    }

    /// What `name=value` comes to, so that two spellings of one value are equal.
    pub(crate) fn meaning_of(pragma: &str) -> Result<Self, String> {
        let mut settings = Self::default();
        settings.set_pragma(pragma)?;
        for pragma in &mut settings.pragmas {
            let (name, value) = pragma.split_once('=').unwrap_or_default();
            let bare = value.trim_matches(['\'', '"']).to_ascii_lowercase();
            *pragma = format!("{name}={}", switch(&bare).map_or(bare, |is_on| is_on.to_string()));
        }
        Ok(settings)
    }
}

fn journal_mode(name: &str) -> Option<JournalMode> {
    use JournalMode::{Delete, Persist, Truncate, Wal};
    [Wal, Delete, Truncate, Persist].into_iter().find(|mode| mode.name() == name)
}

fn switch(value: &str) -> Option<bool> {
    match value {
        "1" | "on" | "true" | "yes" => Some(true),
        "0" | "off" | "false" | "no" => Some(false),
        _ => None,
    }
}

fn is_word(name: &str) -> bool {
    !name.is_empty() && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
}
