//! `transaction` and `watch`.

use std::thread;

use hither_client::{Convert, Error};

use super::{both_servers, connect, defaults};
use crate::support::Pipeline;

#[tokio::test]
async fn a_transaction_runs_whole_or_names_the_command_that_stopped_it() {
    for server in both_servers() {
        let client = connect(&server).await;
        let mut commands = Pipeline::new();
        commands.add(("INCR", "n")).add(("GET", "n"));
        let replies = client.transaction(&commands).await.unwrap();
        assert_eq!(replies.convert::<(u32, String)>().unwrap(), (1, "1".into()));

        let error = client
            .transaction(commands.add("NONSENSE"))
            .await
            .unwrap_err();
        assert!(error.to_string().contains("NONSENSE"), "{error}");
        let nested = client.transaction(commands.add("EXEC")).await;
        assert!(matches!(nested, Err(Error::Misuse(_))));
        assert_eq!(client.query::<u32>(("GET", "n")).await.unwrap(), 1);
        assert_eq!(client.transaction(&Pipeline::new()).await.unwrap(), []);
    }
}

#[tokio::test]
async fn a_watch_sees_the_writes_of_its_own_client_and_leaves_nothing_to_the_next() {
    for server in both_servers() {
        let client = connect(&server).await;
        let increment: Pipeline = [("INCR", "n")].into_iter().collect();
        let watch = client.watch("n").await.unwrap();
        client.set("n", "5").await.unwrap();
        assert_eq!(watch.commit(&increment).await.unwrap(), None);

        client.watch("other").await.unwrap().cancel().await;
        drop(client.watch("other").await.unwrap());
        let strayed = client.watch("other").await.unwrap();
        strayed.command(("SELECT", 1)).await.unwrap();
        strayed.cancel().await;
        let spent = client.watch("n").await.unwrap();
        spent.transaction(&Pipeline::new()).await.unwrap();
        assert!(matches!(
            spent.commit(&increment).await,
            Err(Error::Misuse(_))
        ));
        let watch = client.watch("n").await.unwrap();
        client.set("other", "changed").await.unwrap();
        let replies = watch.commit(&increment).await.unwrap().unwrap();
        assert_eq!(replies.convert::<(u32,)>().unwrap(), (6,));
    }
}

#[test]
fn threads_that_read_and_then_write_under_a_watch_lose_no_update() {
    for server in both_servers() {
        let mut client = defaults(&server).connect().unwrap();
        client.set("n", "0").unwrap();
        thread::scope(|scope| {
            for mut client in vec![client.clone(); 4] {
                scope.spawn(move || {
                    let mut done = 0;
                    while done < 25 {
                        let mut watch = client.watch("n").unwrap();
                        let next = watch.query::<u32>(("GET", "n")).unwrap() + 1;
                        let outcome = watch.commit(Pipeline::new().add(("SET", "n", next)));
                        done += u32::from(outcome.unwrap().is_some());
                    }
                });
            }
        });
        assert_eq!(client.query::<u32>(("GET", "n")).unwrap(), 100);
        let list: String = client.query(["CLIENT", "LIST"]).unwrap();
        assert!((2..=5).contains(&list.lines().count()), "{list}");
    }
}
