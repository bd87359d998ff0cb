//! What the parser of the command line leaves unsaid.

use std::env;

use clap::error::{ContextKind, Error, ErrorKind};

/// The variable that a refused value came from. The parser names only the flag, which nobody typed.
pub fn variable_behind(error: &Error) -> Option<String> {
    let flag = error.get(ContextKind::InvalidArg)?.to_string();
    let name = flag.strip_prefix("--")?.split([' ', '[']).next()?;
    let variable = format!("HITHER_{}", name.to_ascii_uppercase().replace('-', "_"));
    let value = error.get(ContextKind::InvalidValue)?.to_string();
    (env::var(&variable).ok()? == value).then_some(variable)
}

/// Whether a password was given with a flag that Redis's programs have and this command lacks.
pub fn is_about_a_password(error: &Error) -> bool {
    let flag = error.get(ContextKind::InvalidArg).map(ToString::to_string);
    let flags = ["--password", "--requirepass", "--pass", "-a"];
    error.kind() == ErrorKind::UnknownArgument && flag.is_some_and(|it| flags.contains(&&*it))
}

/// The name that a mistyped one was most likely meant to be.
pub fn nearest<'a>(typed: &str, names: impl Iterator<Item = &'a str>) -> &'a str {
    let likeness = |name: &&str| strsim::normalized_damerau_levenshtein(name, typed);
    let nearest = names.max_by(|one, other| likeness(one).total_cmp(&likeness(other)));
    nearest.unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use clap::{Command, CommandFactory};

    use crate::Cli;

    /// The words after `hither`, up to where the shell takes over. No example quotes a space.
    fn words(example: &str) -> Vec<&str> {
        let words = example.split_whitespace().skip_while(|&it| it != "hither");
        let words = words.take_while(|it| !["&&", "|", ">"].contains(it));
        words.map(|word| word.trim_matches('\'')).collect()
    }

    fn check(command: &Command, path: &str) {
        let help = command.get_after_help().map(ToString::to_string);
        let help = help.unwrap_or_default();
        let examples = help.lines().skip_while(|&line| line != "Examples:").skip(1);
        let examples = Vec::from_iter(examples.take_while(|line| !line.is_empty()).map(words));
        assert!(!examples.is_empty(), "`{path}` has no example");
        for example in examples {
            assert!(example.join(" ").starts_with(path), "{example:?}");
            if let Err(error) = Cli::command().try_get_matches_from(&example) {
                panic!("{example:?}: {error}");
            }
        }
        for flag in command.get_arguments() {
            let name = flag.get_id();
            assert!(
                flag.get_help().is_some(),
                "`{path}` does not explain {name}"
            );
        }
        for inner in command.get_subcommands().filter(|it| !it.is_hide_set()) {
            check(inner, &format!("{path} {}", inner.get_name()));
        }
    }

    #[test]
    fn every_subcommand_explains_its_flags_and_has_examples_that_parse() {
        Cli::command().debug_assert();
        check(&Cli::command(), "hither");
    }
}
