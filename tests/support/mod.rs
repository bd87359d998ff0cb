//! Real servers that a test starts and stops.
