//! Another attached process: this program, run again as a [puppet](super::puppet).

use std::{
    env,
    io::{BufRead, BufReader, Write},
    os::{
        fd::OwnedFd,
        unix::{net::UnixStream, process::ExitStatusExt},
    },
    process::{Child, Command, Stdio},
    time::Duration,
};

use rustix::process::{Pid, Signal, WaitOptions, kill_process, waitpid};

use super::{fixtures::Site, puppet};

pub struct Process {
    child: Child,
    line: BufReader<UnixStream>,
}

impl Process {
    /// Returns once it has attached as `user`.
    #[track_caller]
    pub fn start(site: &Site, user: &str) -> Self {
        let (ours, theirs) = UnixStream::pair().unwrap();
        ours.set_read_timeout(Some(Duration::from_secs(60)))
            .unwrap();
        let child = Command::new(env::current_exe().unwrap())
            .args(["local::puppet::obey", "--exact", "--ignored", "--nocapture"])
            .env(puppet::SOCKET, site.socket())
            .env(puppet::USER, user)
            .stdin(OwnedFd::from(theirs))
            .stdout(Stdio::null())
            .spawn()
            .unwrap();
        let line = BufReader::new(ours);
        let mut process = Self { child, line };
        assert_eq!(process.answer(), "ok");
        process
    }

    pub fn pid(&self) -> u32 {
        self.child.id()
    }

    /// Gives an order without waiting for its answer.
    pub fn tell(&mut self, order: &str) {
        let line = format!("{order}\n");
        self.line.get_ref().write_all(line.as_bytes()).unwrap();
    }

    /// The next answer, which is empty if the process has ended.
    #[track_caller]
    pub fn answer(&mut self) -> String {
        let mut answer = String::new();
        self.line.read_line(&mut answer).unwrap();
        answer.trim_end().to_owned()
    }

    #[track_caller]
    pub fn ask(&mut self, order: &str) -> String {
        self.tell(order);
        self.answer()
    }

    /// Gives an order that must succeed.
    #[track_caller]
    pub fn order(&mut self, order: &str) {
        assert_eq!(self.ask(order), "ok", "{order}");
    }

    /// Gives an order that must end the process with a segmentation fault.
    #[track_caller]
    pub fn fault(&mut self, order: &str) {
        assert_eq!(self.ask(order), "", "{order}");
        assert_eq!(self.child.wait().unwrap().signal(), Some(libc::SIGSEGV));
    }

    /// Sends `SIGKILL` to a process that must still be running.
    #[track_caller]
    pub fn kill(&mut self) {
        self.child.kill().unwrap();
        assert_eq!(self.child.wait().unwrap().signal(), Some(libc::SIGKILL));
    }

    pub fn stop(&self) {
        let pid = Pid::from_child(&self.child);
        kill_process(pid, Signal::STOP).unwrap();
        waitpid(Some(pid), WaitOptions::UNTRACED).unwrap();
    }

    pub fn resume(&self) {
        kill_process(Pid::from_child(&self.child), Signal::CONT).unwrap();
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
