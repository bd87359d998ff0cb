//! Storage functions, through a real server.
