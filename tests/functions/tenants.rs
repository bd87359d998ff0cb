//! Functions among tenants.
