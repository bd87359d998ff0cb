//! One line of the log. No text in it can end the line, pass for a field or steer a terminal.

use std::{
    fmt::{self, Write},
    time::SystemTime,
};

use hither_limits::operations::LOG_FIELD_BYTES;
use hither_server::LogFormat;
use serde_json::Value;
use tracing::{
    Event, Level,
    field::{Field, Visit},
};

pub struct Line {
    time: SystemTime,
    pub level: Level,
    pub message: String,
    fields: Vec<(&'static str, Value)>,
}

impl Line {
    pub fn new(level: Level, message: impl Into<String>) -> Self {
        Self {
            time: SystemTime::now(),
            level,
            message: message.into(),
            fields: Vec::new(),
        }
    }

    pub fn of(event: &Event<'_>) -> Self {
        let mut line = Self::new(*event.metadata().level(), "");
        event.record(&mut line);
        line
    }

    /// Adds a field, unless its value is null.
    pub fn with(mut self, name: &'static str, value: impl Into<Value>) -> Self {
        let field = Some((name, value.into()));
        self.fields.extend(field.filter(|it| !it.1.is_null()));
        self
    }

    /// With its line break.
    pub fn render(&self, format: LogFormat) -> String {
        // The formatter refuses a clock that is set before 1970.
        let time = humantime::format_rfc3339_millis(self.time.max(SystemTime::UNIX_EPOCH));
        let fields = self.fields.iter();
        let text = match format {
            LogFormat::Text => {
                let fields = fields.map(|(name, value)| match value.as_str() {
                    Some(word) if is_bare(word) => format!(" {name}={word}"),
                    _ => format!(" {name}={value}"),
                });
                let (level, message) = (self.level.as_str(), &self.message);
                format!("{time} {level:5} {message}{}", String::from_iter(fields))
            }
            LogFormat::Json => {
                let fields = fields.map(|(name, value)| format!(",\"{name}\":{value}"));
                format!(
                    r#"{{"time":"{time}","level":"{}","message":{}{}}}"#,
                    self.level.as_str().to_ascii_lowercase(),
                    Value::from(&*self.message),
                    String::from_iter(fields)
                )
            }
        };
        escaped(&text) + "\n"
    }
}

fn is_bare(word: &str) -> bool {
    let is_plain = |byte: u8| byte.is_ascii_graphic() && !b"\"'=\\".contains(&byte);
    !word.is_empty() && word.bytes().all(is_plain)
}

/// Writes whatever is not printable as JSON would, so that JSON stays what it was.
fn escaped(text: &str) -> String {
    let mut safe = String::with_capacity(text.len());
    for character in text.chars() {
        if character.escape_debug().len() == 1 || "\"'\\".contains(character) {
            safe.push(character);
        } else {
            for unit in character.encode_utf16(&mut [0; 2]) {
                let _ = write!(safe, "\\u{unit:04x}");
            }
        }
    }
    safe
}

/// Stops the formatting once it is full, so that a huge value costs no more than a small one.
#[derive(Default)]
struct Bounded(String);

impl Write for Bounded {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        let kept = text.floor_char_boundary(LOG_FIELD_BYTES.saturating_sub(self.0.len()));
        self.0.push_str(&text[..kept]);
        (kept == text.len()).then_some(()).ok_or(fmt::Error)
    }
}

impl Visit for Line {
    fn record_debug(&mut self, field: &Field, value: &dyn fmt::Debug) {
        let mut text = Bounded::default();
        if write!(text, "{value:?}").is_err() {
            text.0 += "...";
        }
        match field.name() {
            "message" => self.message = text.0,
            name => self.fields.push((name, text.0.into())),
        }
    }

    fn record_str(&mut self, field: &Field, value: &str) {
        self.record_debug(field, &format_args!("{value}"));
    }

    fn record_u64(&mut self, field: &Field, value: u64) {
        self.fields.push((field.name(), value.into()));
    }

    fn record_i64(&mut self, field: &Field, value: i64) {
        self.fields.push((field.name(), value.into()));
    }

    fn record_f64(&mut self, field: &Field, value: f64) {
        self.fields.push((field.name(), value.into()));
    }

    fn record_bool(&mut self, field: &Field, value: bool) {
        self.fields.push((field.name(), value.into()));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const HOSTILE: &str = "a\n2026 ERROR\r\x1b[2J\u{85}\u{2028}\u{202e}\u{e0001}\" é b=\\";

    fn line() -> Line {
        let mut line = Line::new(Level::WARN, HOSTILE);
        line.time = SystemTime::UNIX_EPOCH;
        line.with("name", HOSTILE).with("port", 7).with("at", "a:1")
    }

    #[test]
    fn text_cannot_end_its_line_or_its_field() {
        assert_eq!(
            line().render(LogFormat::Text),
            concat!(
                r#"1970-01-01T00:00:00.000Z WARN  a\u000a2026 ERROR\u000d\u001b[2J\u0085\u2028\u202e\udb40\udc01" é b=\ "#,
                r#"name="a\n2026 ERROR\r\u001b[2J\u0085\u2028\u202e\udb40\udc01\" é b=\\" port=7 at=a:1"#,
                "\n"
            )
        );
    }

    #[test]
    fn json_reads_back_as_it_was() {
        let text = line().render(LogFormat::Json);
        assert!(
            text.trim_end()
                .chars()
                .all(|it| it == 'é' || (' '..='~').contains(&it))
        );
        let expected = serde_json::json!({
            "time": "1970-01-01T00:00:00.000Z", "level": "warn", "message": HOSTILE,
            "name": HOSTILE, "port": 7, "at": "a:1",
        });
        assert_eq!(serde_json::from_str::<Value>(&text).unwrap(), expected);
    }

    #[test]
    fn a_long_field_is_cut_between_characters() {
        let mut text = Bounded::default();
        assert!(write!(text, "a{}", "é".repeat(LOG_FIELD_BYTES)).is_err());
        assert_eq!(text.0.len(), LOG_FIELD_BYTES - 1);
    }
}
