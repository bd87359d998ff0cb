//! The command line, the client and the load generator.

mod client;
