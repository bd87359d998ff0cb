//! What a connection's commands have made of it, so that its replacement can be made the same.

use crate::{
    Options, Protocol, Value,
    nature::{Change, Settings},
};

pub(super) struct Session {
    pub options: Options,
    pub revision: u64,
    is_watching: bool,
    /// While a `MULTI` is open: how many commands it holds, and the settings that `EXEC` will
    /// change, each with its position.
    multi: Option<(usize, Vec<(usize, Settings)>)>,
}

impl Session {
    pub fn new(options: Options) -> Self {
        Self {
            options,
            revision: 0,
            is_watching: false,
            multi: None,
        }
    }

    pub fn is_in_transaction(&self) -> bool {
        self.is_watching || self.multi.is_some()
    }

    /// Takes note of one command's reply.
    pub fn observe(&mut self, change: Option<&Change>, reply: &Value) {
        let has_failed = matches!(reply, Value::Error(_));
        match (change, &mut self.multi) {
            (Some(Change::Exec), Some(_)) => self.execute(reply.as_slice().unwrap_or_default()),
            _ if has_failed => {}
            (Some(Change::Discard), _) => self.end_transaction(),
            (Some(Change::Reset), _) => self.reset(),
            (change, Some((length, changes))) => {
                if let Some(Change::Settings(settings)) = change {
                    changes.push((*length, Settings::clone(settings)));
                }
                *length += 1;
            }
            (Some(Change::Multi), None) => self.multi = Some(Default::default()),
            (Some(Change::Watch), None) => self.is_watching = true,
            (Some(Change::Unwatch), None) => self.is_watching = false,
            (Some(Change::Settings(settings)), None) => self.apply(Settings::clone(settings)),
            (Some(Change::Exec | Change::Token | Change::Other) | None, None) => {}
        }
    }

    pub fn end_transaction(&mut self) {
        self.execute(&[]);
    }

    fn execute(&mut self, replies: &[Value]) {
        self.is_watching = false;
        for (position, settings) in self.multi.take().unwrap_or_default().1 {
            if !matches!(replies.get(position), None | Some(Value::Error(_))) {
                self.apply(settings);
            }
        }
    }

    fn reset(&mut self) {
        self.end_transaction();
        let options = &mut self.options;
        (options.user, options.password, options.name) = (None, None, None);
        (options.database, options.protocol) = (0, Protocol::Resp2);
        self.revision += 1;
    }

    fn apply(&mut self, settings: Settings) {
        let options = &mut self.options;
        options.database = settings.database.unwrap_or(options.database);
        options.protocol = settings.protocol.unwrap_or(options.protocol);
        options.name = settings.name.or(options.name.take());
        if let Some((user, password)) = settings.login {
            (options.user, options.password) = (user, Some(password));
        }
        self.revision += 1;
    }
}
