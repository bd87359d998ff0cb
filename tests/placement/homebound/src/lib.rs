//! A library whose calls stay on the server.

hither::server_only!();

#[hither::function(read_only)]
fn secret() -> i64 {
    42
}
