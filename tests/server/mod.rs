//! Connections, limits, memory and tenants.
