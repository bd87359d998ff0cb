//! `TENANT LIST` and `TENANT USAGE`.

use hither_commands::{Budget, Error};
use hither_resp::{Args, Writer};

use super::Admin;
use crate::{
    executor::Executor,
    functions::FunctionUsage,
    tenants::{Role, Tenant, eviction_name},
};

fn write_numbers(out: &mut Writer, numbers: &[(&str, u64)]) {
    for &(name, number) in numbers {
        out.bulk(name);
        out.integer(number as i64);
    }
}

fn write_settings(out: &mut Writer, tenant: &Tenant) {
    let (quotas, logins) = (tenant.quotas(), tenant.logins());
    let numbers = [
        ("memory_limit_bytes", quotas.memory_bytes as u64),
        ("weight", quotas.weight.into()),
        ("cpu_limit_ms", quotas.cpu_limit_ms.into()),
        ("connection_limit", quotas.connections.into()),
    ];
    out.map(numbers.len() + 4);
    out.bulk("name");
    out.bulk(&tenant.name);
    write_numbers(out, &numbers);
    let attach = if quotas.attach { "yes" } else { "no" };
    [
        "attach",
        attach,
        "eviction",
        eviction_name(quotas.eviction),
        "logins",
    ]
    .into_iter()
    .for_each(|it| out.bulk(it));
    out.map(logins.len());
    for (name, login) in logins {
        out.bulk(name);
        out.bulk(login.role.name());
    }
}

fn write_function(out: &mut Writer, name: &str, usage: FunctionUsage) {
    let numbers = [
        ("calls", usage.calls),
        ("cpu_us", usage.cpu_ns / 1000),
        ("reads", usage.data.reads),
        ("writes", usage.data.writes),
        ("read_bytes", usage.data.read_bytes),
        ("written_bytes", usage.data.written_bytes),
        ("errors", usage.errors),
        ("kills", usage.kills),
    ];
    out.bulk(name);
    out.map(numbers.len());
    write_numbers(out, &numbers);
}

fn totals(tenant: &Tenant, executor: &Executor) -> [(&'static str, u64); 17] {
    let (total, functions, store) = (
        tenant.usage.total(),
        tenant.libraries.total_usage(),
        tenant.store(),
    );
    let (expired, evicted) = store.removed_keys();
    [
        ("cpu_us", tenant.cpu_time(executor).as_micros() as u64),
        ("function_cpu_us", functions.cpu_ns / 1000),
        ("commands", total.commands),
        ("calls", functions.calls),
        ("reads", total.hits + total.misses),
        ("writes", total.writes),
        ("bytes_in", total.bytes_in),
        ("bytes_out", total.bytes_out),
        ("memory_bytes", tenant.account.used_bytes() as u64),
        ("data_bytes", store.usage().used_bytes as u64),
        ("memory_limit_bytes", tenant.account.quota_bytes() as u64),
        ("connections", tenant.connections() as u64),
        ("errors", total.errors),
        ("kills", functions.kills),
        ("conflicts", total.conflicts),
        ("expired_keys", expired),
        ("evicted_keys", evicted),
    ]
}

impl Admin<'_> {
    pub(super) async fn tenant_list(&mut self) -> Result<(), Error> {
        let (mut budget, array) = (Budget::new(self.out), self.out.defer_array());
        let (mut last, mut count) = (String::new(), 0);
        while let Some(tenant) = self.shared.tenants.after(&last) {
            write_settings(self.out, &tenant);
            budget.cover(self.transaction, self.out, 0)?;
            (last, count) = (tenant.name.clone(), count + 1);
            self.transaction.pace(1000).await;
        }
        self.out.finish_array(array, count);
        Ok(())
    }

    pub(super) async fn tenant_usage(&mut self, args: Args<'_>) -> Result<(), Error> {
        let tenant = match args.get(2) {
            _ if args.len() > 3 => return Err(Error::arity("tenant|usage")),
            Some(name) if self.role == Role::Operator => self.find_tenant(name)?,
            Some(name) if name != self.tenant.name.as_bytes() => {
                return Err(Error::new(
                    "NOPERM only the operator may see another tenant's usage",
                ));
            }
            _ => self.tenant.clone(),
        };
        let (totals, mut budget) = (
            totals(&tenant, &self.shared.executor),
            Budget::new(self.out),
        );
        self.out.map(totals.len() + 2);
        self.out.bulk("name");
        self.out.bulk(&tenant.name);
        write_numbers(self.out, &totals);
        self.out.bulk("functions");
        let (header, mut count) = (self.out.mark(), 0);
        for (name, usage) in tenant.libraries.usage() {
            write_function(self.out, &name, usage);
            budget.cover(self.transaction, self.out, 0)?;
            count += 1;
            self.transaction.pace(1000).await;
        }
        let mut map = Writer::new(self.out.protocol());
        map.map(count);
        self.out.insert(header, map.to_vec());
        Ok(())
    }
}
