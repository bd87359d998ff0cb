//! Files that earlier releases wrote, which every later one must open.
//!
//! Each `format-N` holds a directory and a backup, and the commands that made them. A new format gets
//! a new one from `cargo test --test system write_the_files -- --ignored`. The old ones never change.

use std::{
    collections::BTreeMap,
    fs,
    path::{Path, PathBuf},
    sync::atomic::{AtomicBool, Ordering::SeqCst},
    thread,
};

use super::{backups::tool, fixtures::*};

const FORMATS: [&str; 1] = ["format-1"];
const MEMORY: &str = "--memory 1gb";

fn place(format: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("../../tests/durability")
        .join(format)
}

fn expand(word: &str) -> Vec<Vec<u8>> {
    if let Some(name) = word.strip_prefix('@') {
        return vec![library(name)];
    }
    match (word.split_once('*'), word.split_once("..")) {
        (Some((text, times)), _) => vec![text.repeat(times.parse().unwrap()).into()],
        (_, Some((first, end))) => (first.parse::<u32>().unwrap()..end.parse().unwrap())
            .map(|it| it.to_string().into())
            .collect(),
        _ => vec![word.into()],
    }
}

fn log_in(server: &Server, user: &str) -> Client {
    server.login(
        user,
        if user == "default" {
            Server::PASSWORD
        } else {
            SECRET
        },
    )
}

fn run_commands(server: &Server, format: &str, mut save: impl FnMut()) {
    let (text, mut clients) = (
        fs::read_to_string(place(format).join("commands.txt")).unwrap(),
        BTreeMap::new(),
    );
    for line in text.lines().filter(|line| !line.starts_with('#')) {
        let (user, command) = line.split_once(' ').unwrap();
        let client = clients.entry(user).or_insert_with(|| log_in(server, user));
        match command {
            "SAVE" => save(),
            _ => drop(
                client
                    .command(Vec::from_iter(command.split(' ').flat_map(expand)))
                    .unwrap(),
            ),
        }
    }
}

fn copy_files(from: &Path, to: &Path) {
    fs::create_dir(to).unwrap();
    for file in fs::read_dir(from).unwrap().map(Result::unwrap) {
        fs::copy(file.path(), to.join(file.file_name())).unwrap();
    }
}

#[test]
fn every_format_opens_with_all_that_its_commands_made() {
    for format in FORMATS {
        let [model, restored] = [(); 2].map(|()| Server::with_password(&words(MEMORY)));
        run_commands(&model, format, || {});
        let home = Home::new(MEMORY);
        copy_files(&place(format).join("data"), &home.data());
        fs::copy(place(format).join("backup"), home.path("backup")).unwrap();
        tool(&home, &restored, "restore backup").unwrap();
        for server in [home.start(), restored] {
            assert_eq!(
                run(&mut server.client(), "TENANT LIST"),
                run(&mut model.client(), "TENANT LIST")
            );
            for user in ["default", "shop/reader", "emptied"] {
                assert!(
                    dump(&mut log_in(&server, user)) == dump(&mut log_in(&model, user)),
                    "{format} {user}"
                );
            }
            let libraries = |server| run(&mut log_in(server, SHOP), "FUNCTION LIST WITHCODE");
            assert_eq!(libraries(&server), libraries(&model));
            run(
                &mut log_in(&server, "shop/caller"),
                "FCALL later_store 2 a b 1",
            );
        }
    }
}

#[test]
#[ignore = "it writes the files of a new format, once"]
fn write_the_files_of_the_newest_format() {
    let (format, home) = (FORMATS[FORMATS.len() - 1], Home::new(MEMORY));
    let mut server = home.start();
    // Only a key that is edited during a snapshot gets a `saved` record there. These edits cancel out.
    let save_while_editing = || {
        let (is_done, mut edits) = (AtomicBool::new(false), Pipeline::new());
        edits
            .add(words("LPUSH list passing"))
            .add(words("LPOP list"));
        let has_saved_record =
            |bytes: &Vec<u8>| bytes.windows(7).any(|it| it == b"\x08\x00\x04list");
        thread::scope(|scope| {
            scope.spawn(|| {
                let mut shop = log_in(&server, SHOP);
                while !is_done.load(SeqCst) {
                    shop.transaction(&edits).unwrap();
                }
            });
            while !home.files().values().any(has_saved_record) {
                run(&mut server.client(), "SAVE");
            }
            is_done.store(true, SeqCst);
        });
    };
    run_commands(&server, format, save_while_editing);
    tool(&home, &server, "backup backup").unwrap();
    server.stop().unwrap();
    copy_files(&home.data(), &place(format).join("data"));
    fs::copy(home.path("backup"), place(format).join("backup")).unwrap();
}
