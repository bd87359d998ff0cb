//! The remote client. Both forms run the same [`Request`] on a [`Link`]: the blocking one on the
//! calling thread, and asyncio's on threads that answer through a [`Mailbox`].

mod link;
mod mailbox;
mod request;
mod unforked;

pub use link::Link;
pub use mailbox::Mailbox;
pub use request::Request;
