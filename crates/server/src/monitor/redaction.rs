//! Which words of a command may be kept. It goes by position and not by keyword, since a mistyped
//! request has its password in an unexpected place.

use hither_commands::{Route, ServerCommand, Spec};
use hither_resp::{Args, parse_integer};

/// How many of the first words hold no secret.
pub(super) fn public_words(spec: &Spec, args: Args<'_>) -> usize {
    use ServerCommand::*;
    // A function's arguments can be anything, such as a password for it to check.
    let through_keys = |count_position: usize| {
        let keys = args.get(count_position).and_then(parse_integer);
        let keys = keys.and_then(|it| usize::try_from(it).ok());
        let end = keys.map(|keys| keys.saturating_add(count_position + 1));
        end.filter(|&end| end <= args.len())
            .unwrap_or(count_position)
    };
    match spec.route {
        Route::Server(Auth | Hello) => 1,
        Route::Server(Fcall | FcallRo) => through_keys(2),
        Route::Server(FcallPlaced) => through_keys(3),
        Route::Server(TenantCreate | TenantSet | TenantRestoreWrite | ConfigSet) => 3,
        Route::Server(TenantLoginSet) => 4,
        _ => args.len(),
    }
}
