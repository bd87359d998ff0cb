//! Replies compared with those of a real `valkey-server`.
