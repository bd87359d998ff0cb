mod accounts;
mod allocator;
