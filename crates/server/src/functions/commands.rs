//! The subcommands of `FUNCTION`, with the replies and errors of Valkey 9.1.
//!
//! Each takes the whole request. The transaction need not have begun: it only paces the work.

use std::time::Duration;

use hither_commands::{Budget, Error, Glob, Keyword, flush_mode};
use hither_limits::KIB;
use hither_resp::{Args, Writer, parse_integer};
use hither_store::{Charge, Transaction};

use super::{Caller, libraries::Library, log::LogLine};

const WEBASSEMBLY: &str = "WASM";
const JAVASCRIPT: &str = "JS";

fn engine(library: &Library) -> &'static str {
    match library.pool.code().is_script() {
        true => JAVASCRIPT,
        false => WEBASSEMBLY,
    }
}

impl Caller {
    /// `FUNCTION LOAD`. It waits for a compiler, so release the transaction first.
    pub async fn function_load(
        &mut self,
        transaction: &mut Transaction,
        args: Args<'_>,
        cpu_limit: Duration,
        out: &mut Writer,
    ) -> Result<(), Error> {
        self.release();
        let (options, payload) = (args.take(args.len() - 1).skip(2), args.at(args.len() - 1));
        for option in options {
            if !option.eq_ignore_ascii_case(b"replace") {
                return Err(Error::quoting("ERR Unknown option given: ", option, ""));
            }
            transaction.pace(10).await;
        }
        hither_runtime::check_format(payload)
            .map_err(|refusal| Error::new(format!("ERR {refusal}")))?;

        let mut charge = Charge::new(self.libraries.account.clone());
        charge
            .resize(payload.len())
            .map_err(hither_store::Error::from)?;
        let mut module = Vec::with_capacity(payload.len());
        for piece in payload.chunks(16 * KIB) {
            module.extend_from_slice(piece);
            transaction.pace(piece.len() / 2).await;
        }
        transaction.unlock();
        let replace = !options.is_empty();
        out.bulk(
            self.libraries
                .load(module, charge, replace, cpu_limit)
                .await?,
        );
        Ok(())
    }

    /// `FUNCTION LIST`.
    pub async fn function_list(
        &mut self,
        transaction: &mut Transaction,
        args: Args<'_>,
        out: &mut Writer,
    ) -> Result<(), Error> {
        let (mut pattern, mut with_code) = (None, false);
        let mut words = args.skip(2).iter();
        while let Some(word) = words.next() {
            match Keyword::new(word).name() {
                b"withcode" if !with_code => with_code = true,
                b"libraryname" if pattern.is_none() => {
                    let missing = || Error::new("ERR library name argument was not given");
                    pattern = Some(words.next().ok_or_else(missing)?);
                }
                _ => return Err(Error::quoting("ERR Unknown argument ", word, "")),
            }
        }
        let mut chosen = Vec::new();
        for library in self.libraries.list() {
            let (glob, name) = (
                Glob::ignoring_case(pattern.unwrap_or(b"*")),
                &library.manifest().library,
            );
            if glob.matches(transaction, name.as_bytes()).await {
                chosen.push(library);
            }
        }
        let mut budget = Budget::new(out);
        out.array(chosen.len());
        for library in chosen {
            out.map(3 + usize::from(with_code));
            describe(&library, out);
            budget.cover(transaction, out, 0)?;
            transaction.pace(100 * library.usage.len()).await;
            if with_code {
                out.bulk("library_code");
                budget
                    .bulk(transaction, library.pool.code().source(), out)
                    .await?;
            }
        }
        Ok(())
    }

    /// `FUNCTION DELETE`.
    pub fn function_delete(&mut self, args: Args<'_>, out: &mut Writer) -> Result<(), Error> {
        self.release();
        let name = args
            .at(2)
            .get(..args.at(2).len().min(KIB))
            .and_then(|name| str::from_utf8(name).ok());
        if !name.is_some_and(|name| self.libraries.delete(name)) {
            return Err(Error::new("ERR Library not found"));
        }
        out.ok();
        Ok(())
    }

    /// `FUNCTION FLUSH`.
    pub fn function_flush(&mut self, args: Args<'_>, out: &mut Writer) -> Result<(), Error> {
        if args.len() > 3 {
            let before = "ERR unknown subcommand or wrong number of arguments for '";
            return Err(Error::quoting(before, args.at(1), "'. Try FUNCTION HELP."));
        }
        flush_mode(args.skip(2))
            .map_err(|_| Error::new("ERR FUNCTION FLUSH only supports SYNC|ASYNC option"))?;
        self.release();
        self.libraries.flush();
        out.ok();
        Ok(())
    }

    /// `FUNCTION LOGS`.
    pub async fn function_logs(
        &mut self,
        transaction: &mut Transaction,
        args: Args<'_>,
        out: &mut Writer,
    ) -> Result<(), Error> {
        let (mut after, mut count) = (None, None);
        let mut words = args.skip(2).iter();
        while let Some(word) = words.next() {
            let option = match Keyword::new(word).name() {
                b"after" if after.is_none() => &mut after,
                b"count" if count.is_none() => &mut count,
                _ => return Err(Error::quoting("ERR Unknown argument ", word, "")),
            };
            let number = words.next().and_then(parse_integer).filter(|&it| it >= 0);
            let refusal = || Error::quoting("ERR ", word, " needs a whole number from 0 up");
            *option = Some(number.ok_or_else(refusal)? as u64);
        }
        let (last_id, lines) = self.libraries.log.after(after.unwrap_or(0));
        let lines = &lines[count.map_or(0, |count| lines.len().saturating_sub(count as usize))..];
        let mut budget = Budget::new(out);
        out.map(2);
        out.bulk("last_id");
        out.integer(last_id as i64);
        out.bulk("lines");
        out.array(lines.len());
        for line in lines {
            describe_line(line, out);
            budget.cover(transaction, out, 0)?;
            transaction.pace(200 + line.message.len() / 2).await;
        }
        Ok(())
    }

    /// `FUNCTION STATS`. No call ever holds up the server, so none is reported as running.
    pub fn function_stats(&self, out: &mut Writer) {
        let libraries = self.libraries.list();
        // The JavaScript engine exists only for those who use it.
        let engines = match libraries.iter().any(|it| engine(it) == JAVASCRIPT) {
            true => &[WEBASSEMBLY, JAVASCRIPT][..],
            false => &[WEBASSEMBLY],
        };
        out.map(2);
        out.bulk("running_script");
        out.null();
        out.bulk("engines");
        out.map(engines.len());
        for &name in engines {
            let own = libraries.iter().filter(|it| engine(it) == name);
            out.bulk(name);
            out.map(2);
            out.bulk("libraries_count");
            out.integer(own.clone().count() as i64);
            out.bulk("functions_count");
            out.integer(own.map(|library| library.usage.len() as i64).sum());
        }
    }
}

/// The three pairs that every library has in `FUNCTION LIST`.
fn describe(library: &Library, out: &mut Writer) {
    let manifest = library.manifest();
    for word in [
        "library_name",
        &manifest.library,
        "engine",
        engine(library),
        "functions",
    ] {
        out.bulk(word);
    }
    out.array(manifest.functions.len());
    for function in &manifest.functions {
        out.map(3);
        for word in ["name", &function.name, "description"] {
            out.bulk(word);
        }
        out.null();
        out.bulk("flags");
        out.set(function.flags().len());
        function.flags().iter().for_each(|flag| out.simple(flag));
    }
}

fn describe_line(line: &LogLine, out: &mut Writer) {
    out.map(6);
    for (name, number) in [("id", line.id), ("time_ms", line.time_ms)] {
        out.bulk(name);
        out.integer(number as i64);
    }
    for (name, text) in [
        ("level", Some(line.level.name())),
        ("library", Some(&*line.library)),
        ("function", line.function.as_deref()),
        ("message", Some(&*line.message)),
    ] {
        out.bulk(name);
        match text {
            Some(text) => out.bulk(text),
            None => out.null(),
        }
    }
}
