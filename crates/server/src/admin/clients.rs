//! The `CLIENT` commands. They reach only the connections of the caller's own tenant.

use std::{collections::BTreeSet, sync::atomic::Ordering::Relaxed};

use hither_commands::{Budget, Error, Keyword};
use hither_limits::connections::{CLIENT_IDS, CLIENT_NAME_BYTES, NAME_BYTES};
use hither_resp::{Args, Protocol, parse_integer};

use super::Admin;
use crate::{
    channels::Family,
    tenants::{Card, OPERATOR, Release, Role},
};

/// Checks a connection's name. `CLIENT LIST` separates its fields by spaces and its lines by breaks.
pub(crate) fn client_name(word: &[u8]) -> Result<String, Error> {
    printable("Client names", word)
}

fn printable(what: &str, word: &[u8]) -> Result<String, Error> {
    if word.len() > CLIENT_NAME_BYTES {
        return Err(Error::new(format!(
            "ERR {what} cannot be longer than {CLIENT_NAME_BYTES} bytes."
        )));
    }
    if !word.iter().all(u8::is_ascii_graphic) {
        return Err(Error::new(format!(
            "ERR {what} cannot contain spaces, newlines or special characters."
        )));
    }
    Ok(String::from_utf8_lossy(word).into_owned())
}

/// One line of `CLIENT LIST`, with the fields that clients expect of Redis. Arguments lie in
/// the input buffer and replies in one output buffer, so `argv-mem` and `obl` are zero.
pub(super) fn describe(card: &Card) -> String {
    let details = card.details.lock();
    let queued = card.queued.load(Relaxed);
    let (pending, unsent) = (
        card.memory.pending.load(Relaxed),
        card.memory.unsent.load(Relaxed),
    );
    let inbox = details.inbox.upgrade();
    let [sub, psub, ssub] = [Family::Channel, Family::Pattern, Family::Shard]
        .map(|family| inbox.as_ref().map_or(0, |it| it.subscriptions(family)));
    let (messages, message_bytes) = inbox.map_or((0, 0), |it| (it.len(), it.held_bytes()));
    let flags = [
        (sub + psub + ssub > 0, 'P'),
        (queued >= 0, 'x'),
        (card.blockage.is_blocked(), 'b'),
    ];
    let flags: String = flags
        .into_iter()
        .filter_map(|(is_set, flag)| is_set.then_some(flag))
        .collect();
    let command = hither_commands::all().nth(card.command.load(Relaxed));
    format!(
        "id={} addr={} laddr={} fd={} name={} age={} idle={} flags={} db={} sub={sub} psub={psub} ssub={ssub} multi={queued} \
         qbuf={pending} qbuf-free={} argv-mem=0 multi-mem={} obl=0 oll={messages} omem={} tot-mem={} events={} cmd={} user={} redir=-1 \
         resp={} lib-name={} lib-ver={}\n",
        card.id,
        card.ends.peer,
        card.ends.local,
        card.ends.descriptor,
        details.name,
        card.opened.elapsed().as_secs(),
        card.task.idle().as_secs(),
        if flags.is_empty() { "N" } else { &flags },
        card.keyspace.load(Relaxed),
        card.memory.input.load(Relaxed).saturating_sub(pending),
        card.memory.queued.load(Relaxed),
        unsent + message_bytes,
        card.memory.total.load(Relaxed) + message_bytes,
        if unsent > 0 { "w" } else { "r" },
        command.map_or("NULL", |spec| spec.name),
        details.user,
        if details.protocol == Protocol::Resp3 {
            3
        } else {
            2
        },
        details.library_name,
        details.library_version,
    )
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Type {
    Normal,
    Subscriber,
    /// No connection is of these.
    Replication,
}

impl Type {
    fn of(card: &Card) -> Self {
        let inbox = card.details.lock().inbox.upgrade();
        match inbox.is_some_and(|it| it.is_subscribed()) {
            true => Self::Subscriber,
            false => Self::Normal,
        }
    }
}

/// Which connections a command is about.
#[derive(Default)]
struct Filter<'a> {
    ids: BTreeSet<u64>,
    kind: Option<Type>,
    user: Option<&'a [u8]>,
    peer: Option<&'a [u8]>,
    local: Option<&'a [u8]>,
    skipped_id: Option<u64>,
}

impl Filter<'_> {
    fn accepts(&self, card: &Card) -> bool {
        let is =
            |wanted: Option<&[u8]>, actual: &str| wanted.is_none_or(|it| it == actual.as_bytes());
        (self.ids.is_empty() || self.ids.contains(&card.id))
            && self.kind.is_none_or(|kind| kind == Type::of(card))
            && self.skipped_id != Some(card.id)
            && is(self.peer, &card.ends.peer)
            && is(self.local, &card.ends.local)
            && is(self.user, &card.details.lock().user)
    }
}

impl Admin<'_> {
    pub(super) fn client_set_name(&mut self, args: Args<'_>) -> Result<(), Error> {
        self.card.details.lock().name = client_name(args.at(2))?;
        self.out.ok();
        Ok(())
    }

    pub(super) fn client_get_name(&mut self) {
        match self.card.details.lock().name.as_str() {
            "" => self.out.null(),
            name => self.out.bulk(name),
        }
    }

    pub(super) fn client_set_info(&mut self, args: Args<'_>) -> Result<(), Error> {
        let details = &mut *self.card.details.lock();
        let field = match Keyword::new(args.at(2)).name() {
            b"lib-name" => &mut details.library_name,
            b"lib-ver" => &mut details.library_version,
            _ => return Err(Error::quoting("ERR Unrecognized option '", args.at(2), "'")),
        };
        *field = printable(&String::from_utf8_lossy(args.at(2)), args.at(3))?;
        self.out.ok();
        Ok(())
    }

    pub(super) async fn client_list(&mut self, args: Args<'_>) -> Result<(), Error> {
        let filter = self.filter(args.skip(2), None).await?;
        let (start, mut budget) = (self.out.mark(), Budget::new(self.out));
        let (mut after, mut length) = (0, 0);
        while let Some(card) = self.tenant.next_client(after) {
            if filter.accepts(&card) {
                let line = describe(&card);
                length += line.len();
                self.out.raw(line.as_bytes());
                budget.cover(self.transaction, self.out, 0)?;
            }
            after = card.id;
            self.transaction.pace(2000).await;
        }
        self.out.finish_verbatim(start, length);
        Ok(())
    }

    pub(super) async fn client_kill(&mut self, args: Args<'_>) -> Result<(), Error> {
        let by_address = args.len() == 3;
        let filter = match by_address {
            true => Filter {
                peer: Some(args.at(2)),
                ..Filter::default()
            },
            false => self.filter(args.skip(2), Some(self.card.id)).await?,
        };
        let (mut killed, mut after) = (0, 0);
        while let Some(card) = self.tenant.next_client(after) {
            if filter.accepts(&card) && self.may_disturb(&card) {
                killed += 1;
                match card.id == self.card.id {
                    true => card.leaving.store(true, Relaxed),
                    false => self.tenant.expel(&card),
                }
            }
            after = card.id;
            self.transaction.pace(1000).await;
        }
        match (by_address, killed) {
            (true, 0) => return Err(Error::new("ERR No such client")),
            (true, _) => self.out.ok(),
            (false, _) => self.out.integer(killed),
        }
        Ok(())
    }

    pub(super) async fn client_unblock(&mut self, args: Args<'_>) -> Result<(), Error> {
        if args.len() > 4 {
            return Err(super::misused(args, "CLIENT"));
        }
        let how = match args.get(3).map(Keyword::new).as_ref().map(Keyword::name) {
            None | Some(b"timeout") => Release::Timeout,
            Some(b"error") => Release::Error,
            Some(_) => {
                return Err(Error::new(
                    "ERR CLIENT UNBLOCK reason should be TIMEOUT or ERROR",
                ));
            }
        };
        let id = hither_commands::integer(args.at(2))?;
        let card = u64::try_from(id).ok().and_then(|id| {
            self.tenant
                .next_client(id.checked_sub(1)?)
                .filter(|card| card.id == id)
        });
        let mut was_blocked = false;
        if let Some(card) = card.filter(|card| self.may_disturb(card)) {
            was_blocked = card.blockage.release(how).await;
            card.task.nudge();
        }
        self.out.integer(was_blocked.into());
        Ok(())
    }

    /// A further login of the operator's tenant is not the operator.
    fn may_disturb(&self, card: &Card) -> bool {
        self.role == Role::Operator || card.details.lock().user != OPERATOR
    }

    async fn filter<'a>(
        &mut self,
        mut rest: Args<'a>,
        skipped_id: Option<u64>,
    ) -> Result<Filter<'a>, Error> {
        let mut filter = Filter {
            skipped_id,
            ..Filter::default()
        };
        while !rest.is_empty() {
            let (option, value) = (
                Keyword::new(rest.at(0)),
                rest.get(1).ok_or_else(Error::syntax)?,
            );
            let mut used = 2;
            match (option.name(), Keyword::new(value).name()) {
                (b"id", _) => used = 1 + self.read_ids(rest.skip(1), &mut filter.ids)?,
                (b"type", b"normal") => filter.kind = Some(Type::Normal),
                (b"type", b"pubsub") => filter.kind = Some(Type::Subscriber),
                (b"type", b"master" | b"primary" | b"slave" | b"replica") => {
                    filter.kind = Some(Type::Replication)
                }
                (b"type", _) => {
                    return Err(Error::quoting("ERR Unknown client type '", value, "'"));
                }
                (b"user", _) if self.is_own_user(value) => filter.user = Some(value),
                (b"user", _) => return Err(Error::quoting("ERR No such user '", value, "'")),
                (b"addr", _) => filter.peer = Some(value),
                (b"laddr", _) => filter.local = Some(value),
                (b"skipme", b"yes") => filter.skipped_id = Some(self.card.id),
                (b"skipme", b"no") => filter.skipped_id = None,
                _ => return Err(Error::syntax()),
            }
            rest = rest.skip(used);
            self.transaction.pace(100 * used).await;
        }
        Ok(filter)
    }

    /// Takes the numbers at the start of `words`, and returns how many there were.
    fn read_ids(&self, words: Args<'_>, ids: &mut BTreeSet<u64>) -> Result<usize, Error> {
        let mut count = 0;
        for id in words.iter().map_while(parse_integer) {
            let positive = u64::try_from(id).ok().filter(|&id| id > 0);
            ids.insert(
                positive.ok_or_else(|| Error::new("ERR client-id should be greater than 0"))?,
            );
            count += 1;
            if count.max(ids.len()) > CLIENT_IDS {
                return Err(Error::new(format!(
                    "ERR a command names at most {CLIENT_IDS} connections"
                )));
            }
        }
        if count == 0 {
            Err(Error::syntax())
        } else {
            Ok(count)
        }
    }

    fn is_own_user(&self, user: &[u8]) -> bool {
        match user.strip_prefix(self.tenant.name.as_bytes()) {
            Some([]) => true,
            Some([b'/', login @ ..]) if login.len() <= NAME_BYTES => {
                str::from_utf8(login).is_ok_and(|login| self.tenant.login(login).is_some())
            }
            _ => false,
        }
    }
}
