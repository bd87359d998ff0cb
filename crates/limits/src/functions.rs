//! The bounds on libraries and their calls.
