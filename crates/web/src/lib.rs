//! Internal to Hither, with no stable API: the metrics port.

#![forbid(unsafe_code)]
