//! Properties of the codec, and the spellings that it shares with Valkey.

mod numbers;
mod replies;
mod requests;
