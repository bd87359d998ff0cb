//! Channels and patterns.

use hither_client::Error;

use super::{BRIEFLY, both_servers, connect, defaults, until};
use crate::support::{Protocol, Proxy, Server};

#[test]
fn messages_come_in_order_while_the_client_goes_on_working() {
    let servers = both_servers();
    let protocols = |server| [Protocol::Resp2, Protocol::Resp3].map(|it| (server, it));
    for (server, protocol) in servers.iter().flat_map(protocols) {
        let mut client = defaults(server).protocol(protocol).connect().unwrap();
        let mut subscription = client.subscribe(["a", "b"]).unwrap();
        client.command(("PUBLISH", "a", "early")).unwrap();
        subscription.psubscribe("c*").unwrap();
        subscription.unsubscribe("a").unwrap();
        for channel in ["a", "b", "cat"] {
            client.command(("PUBLISH", channel, [0_u8, 255])).unwrap();
        }
        let mut next = || {
            let message = subscription.receive().unwrap();
            (message.channel, message.pattern, message.payload)
        };
        assert_eq!(next(), ("a".into(), None, "early".into()));
        assert_eq!(next(), ("b".into(), None, vec![0, 255]));
        assert_eq!(next(), ("cat".into(), Some("c*".into()), vec![0, 255]));
        assert_eq!(subscription.receive_within(BRIEFLY).unwrap(), None);
    }
}

#[tokio::test]
async fn a_lost_connection_is_reported_once_and_the_subscriptions_come_back() {
    let server = Server::hither(&[]);
    let (proxy, publisher) = (Proxy::to(server.address()), connect(&server).await);
    let client = proxy.options().connect_async().await.unwrap();
    let mut subscription = client.psubscribe("news.*").await.unwrap();
    proxy.cut();
    assert!(matches!(subscription.receive().await, Err(Error::Lost(_))));
    let patterns = async || publisher.query::<u32>(["PUBSUB", "NUMPAT"]).await.unwrap();
    until("it has gone", async || patterns().await == 0).await;
    let (message, _) = tokio::join!(subscription.receive(), async {
        until("it is back", async || patterns().await == 1).await;
        publisher.command(("PUBLISH", "news.today", "back")).await
    });
    assert_eq!(message.unwrap().payload, b"back");
}

#[test]
fn a_refused_channel_leaves_the_others_working() {
    let server = Server::valkey(&[]);
    let mut client = defaults(&server).connect().unwrap();
    let rules = ("ACL", "SETUSER", "default", "resetchannels", "&open");
    client.command(rules).unwrap();
    let mut subscription = client.subscribe(()).unwrap();
    let error = subscription.subscribe(["secret", "open"]).unwrap_err();
    assert_eq!(error.code(), Some("NOPERM"));
    client.command(("PUBLISH", "open", "hello")).unwrap();
    assert_eq!(subscription.receive().unwrap().payload, b"hello");
}
