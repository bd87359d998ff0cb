//! Where each command of a connection that has logged in goes.

use std::time::Duration;

use hither_commands::{Error, Route, ServerCommand, Spec};
use hither_limits::connections::{COMPILE_CREDIT_MS, COMPILE_TURN_MS};
use hither_resp::{Args, Writer};
use hither_store::Mode;

use super::{member::Member, placed::Deploying};
use crate::{admin::Admin, executor::within};

impl Member {
    /// Runs, or queues, a command that its login allows. An error leaves no reply and no writes.
    #[inline]
    pub async fn run(
        &mut self,
        spec: &'static Spec,
        args: Args<'_>,
        out: &mut Writer,
    ) -> Result<(), Error> {
        use ServerCommand::{
            Discard, Exec, Fcall, FcallRo, FunctionDelete, FunctionFlush, FunctionLoad,
        };
        match spec.route {
            Route::Server(Exec) => Box::pin(self.exec(out)).await,
            Route::Server(Discard) => self.discard(out),
            _ if self.multi.is_open() => Box::pin(self.enqueue(spec, args, out)).await,
            Route::Data(command) => self.run_data(spec, command, args, out).await,
            Route::Server(Fcall | FcallRo) => self.call(spec, args, out).await,
            Route::Server(ServerCommand::FcallPlaced) => self.placed_call(args, out).await,
            Route::Server(ServerCommand::PlacementFetch) => self.placed_fetch(args, out).await,
            Route::Server(ServerCommand::PlacementCommit) => self.placed_commit(args, out).await,
            Route::Server(command) => {
                self.end_batch();
                let deploys = matches!(command, FunctionLoad | FunctionDelete | FunctionFlush);
                let _deploying = deploys.then(|| Deploying(self.seat.tenant.clone()));
                let mark = out.mark();
                if command == ServerCommand::Info {
                    self.transaction.begin(Mode::ReadOnly).await;
                }
                let result = Box::pin(self.run_server_command(command, args, out)).await;
                self.transaction.abort();
                result.inspect_err(|_| out.rewind(mark))
            }
        }
    }

    /// Runs a command that is no transaction by itself. Inside `EXEC` it may run more than once, so
    /// the table keeps those out of `MULTI` for which that would show.
    pub async fn run_server_command(
        &mut self,
        command: ServerCommand,
        args: Args<'_>,
        out: &mut Writer,
    ) -> Result<(), Error> {
        let Self {
            transaction,
            caller,
            seat,
            ..
        } = self;
        match command {
            ServerCommand::Datagram => return self.open_link(out).await,
            ServerCommand::Multi => self.multi.open(),
            ServerCommand::Watch => self.watch(args).await?,
            ServerCommand::Unwatch => self.multi.discard(),
            ServerCommand::FunctionLoad => return self.function_load(args, out).await,
            ServerCommand::FunctionList => {
                return caller.function_list(transaction, args, out).await;
            }
            ServerCommand::FunctionLogs => {
                return caller.function_logs(transaction, args, out).await;
            }
            ServerCommand::PlacementFunction => {
                let tenant = &seat.tenant;
                return tenant.libraries.locate(args.at(2), tenant.cpu_limit(), out);
            }
            ServerCommand::PlacementLibrary => {
                return seat.tenant.libraries.send_library(args.at(2), out);
            }
            ServerCommand::PlacementStats => {
                return seat
                    .tenant
                    .libraries
                    .placement_stats(transaction, out)
                    .await;
            }
            ServerCommand::FunctionDelete => return caller.function_delete(args, out),
            ServerCommand::FunctionFlush => return caller.function_flush(args, out),
            // As in Redis, nothing blocks inside a transaction.
            ServerCommand::WaitKey => {
                hither_commands::timeout(args.at(2))?;
                out.integer(transaction.get(args.at(1)).is_some().into());
                return Ok(());
            }
            ServerCommand::FunctionStats => {
                caller.function_stats(out);
                return Ok(());
            }
            _ => {
                let (shared, tenant, card, role) =
                    (&*self.shared, &seat.tenant, &self.card, self.role);
                return Admin {
                    shared,
                    tenant,
                    card,
                    role,
                    transaction,
                    out,
                    transfer: &mut self.durable.transfer,
                    waited_losses: &mut self.durable.waited_losses,
                }
                .run(command, args)
                .await;
            }
        }
        out.ok();
        Ok(())
    }

    /// Compiling happens away from the scheduler, so it is the next load that waits for its turn.
    async fn function_load(&mut self, args: Args<'_>, out: &mut Writer) -> Result<(), Error> {
        let (executor, tenant) = (&self.shared.executor, &self.seat.tenant);
        let turn =
            executor.await_repayment(&tenant.share, Duration::from_millis(COMPILE_CREDIT_MS));
        within(Duration::from_millis(COMPILE_TURN_MS), turn).await;
        let load = self
            .caller
            .function_load(&mut self.transaction, args, tenant.cpu_limit(), out);
        let result = load.await;
        tenant.bill_compiling(executor);
        result
    }
}
